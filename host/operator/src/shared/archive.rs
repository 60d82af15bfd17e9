//! Versions that have served, kept in the cluster so that they outlive registries and disks.
//!
//! A version is a record and the pieces of its module, each a Blob named by its SHA-256. Modules
//! on one guest share that guest's pieces.

use std::{
    collections::{BTreeSet, HashMap},
    io::{Read, Write},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Preconditions},
};
use plimsoll_kube::api::{self, ApiError, Mirror};
use plimsoll_registry::Origin;
use plimsoll_runtime::{Digest, Module, ModuleSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{sync::Mutex, time::Instant};

pub(crate) const DEFINITION: &str = include_str!("blob.yaml");
const FORMAT: u32 = 1;
/// In base64 this fits etcd's 1.5 MiB, even if it does not compress.
const PIECE_BYTES: usize = 768 << 10;
/// What a Blob may expand to. A record holds a spec, which etcd also limits.
const MAX_CONTENT: u64 = 8 << 20;
/// How soon a Blob that someone else created is swept away.
pub(crate) const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

/// All that loading a version takes, beside its module's bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    format: u32,
    /// Without a mode or a candidate.
    pub(crate) spec: ModuleSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
    /// None for a built-in module, which follows the host.
    pieces: Vec<String>,
}

fn pieces(module: &Module) -> impl Iterator<Item = &[u8]> {
    let [guest, source] = module.parts();
    guest.chunks(PIECE_BYTES).chain(source.chunks(PIECE_BYTES))
}

fn name(content: &[u8]) -> String {
    Digest::of(content).hex()
}

/// The content of `blob`, if it is what the name says.
fn unpack(blob: &DynamicObject) -> Option<Vec<u8>> {
    let (packed, mut content) = (STANDARD.decode(blob.data["gzip"].as_str()?).ok()?, Vec::new());
    GzDecoder::new(&packed[..]).take(MAX_CONTENT).read_to_end(&mut content).ok()?;
    (name(&content) == blob.name_any()).then_some(content)
}

fn damaged(name: &str, how: &str) -> ApiError {
    ApiError::new(format!("the Blob `{name}` {how}"))
}

impl Record {
    pub(crate) fn new(spec: &ModuleSpec, module: &Module, origin: Option<Origin>) -> Self {
        let pieces = pieces(module).filter(|_| spec.source.builtin.is_none()).map(name).collect();
        let spec = ModuleSpec { mode: Default::default(), candidate: None, ..spec.clone() };
        Self { format: FORMAT, spec, origin, pieces }
    }

    fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// The name of its Blob.
    pub(crate) fn name(&self) -> String {
        name(&self.encode())
    }
}

/// Read on every replica, and written on the leader.
#[derive(Clone)]
pub(crate) struct Archive {
    api: Api<DynamicObject>,
    resource: ApiResource,
    state: Arc<Mutex<ArchiveState>>,
}

/// The `resourceVersion` of each Blob, as a watch has it.
pub(crate) type Stored = Mirror<String>;

/// What the leader knows of the archive.
#[derive(Default)]
struct ArchiveState {
    /// The `resourceVersion` at which each Blob was written, or read and found whole.
    verified: HashMap<String, String>,
    /// The versions that are still needed, by their records' names. With its module, a version
    /// can be stored again.
    versions: HashMap<String, (Record, Option<Module>)>,
    /// The records that were to be kept at the last sweep, and when that was.
    swept: Option<(BTreeSet<String>, Instant)>,
}

/// Why a version is not in the archive.
#[derive(Debug)]
pub(crate) enum ArchiveError {
    /// A Blob cannot be read or written.
    Failed(ApiError),
    /// This Blob is missing or damaged, and its content is not at hand.
    Lost(String),
}

impl From<ApiError> for ArchiveError {
    fn from(error: ApiError) -> Self {
        Self::Failed(error)
    }
}

impl Archive {
    pub(crate) fn new(client: Client) -> Self {
        let resource =
            ApiResource::from_gvk(&GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "Blob"));
        Self { api: Api::all_with(client, &resource), resource, state: Arc::default() }
    }

    /// The record called `name`, and its module's bytes, for which nothing has vouched yet.
    pub(crate) async fn open(&self, name: &str) -> Result<(Record, Vec<u8>), ApiError> {
        let (record, mut bytes) = (self.record(name).await?, Vec::new());
        for piece in &record.pieces {
            bytes.extend(self.read(piece).await?);
            if bytes.len() > Module::MAX_BYTES {
                return Err(damaged(name, "lists too many pieces"));
            }
        }
        Ok((record, bytes))
    }

    async fn record(&self, name: &str) -> Result<Record, ApiError> {
        let record = serde_json::from_slice(&self.read(name).await?).ok();
        record
            .filter(|it: &Record| it.format == FORMAT)
            .ok_or_else(|| damaged(name, "is of a later version of Plimsoll"))
    }

    async fn read(&self, wanted: &str) -> Result<Vec<u8>, ApiError> {
        let blob = api::call(self.api.get(wanted)).await?;
        unpack(&blob).ok_or_else(|| damaged(wanted, "is damaged"))
    }

    /// Starts the watch by which the leader notices a Blob that is deleted or edited.
    pub(crate) fn watch(&self) -> Stored {
        api::mirror(api::raw_metadata(&self.api), |blob| blob.metadata.resource_version.clone())
    }

    /// Makes sure that `record` and its module are stored whole.
    pub(crate) async fn store(
        &self,
        record: &Record,
        module: &Module,
        stored: &Stored,
    ) -> Result<(), ArchiveError> {
        let (name, module) = (record.name(), module.clone());
        self.state.lock().await.versions.insert(name.clone(), (record.clone(), Some(module)));
        self.store_named(&name, stored).await
    }

    /// The same for the record called `name`, which this process may never have loaded. The
    /// record is stored last, so that it never lacks a piece.
    pub(crate) async fn store_named(
        &self,
        name: &str,
        stored: &Stored,
    ) -> Result<(), ArchiveError> {
        let state = &mut *self.state.lock().await;
        let (record, module) = match state.versions.get(name).cloned() {
            Some(known) => known,
            None => {
                self.store_blob(name, None, stored, state).await?;
                let record = self.record(name).await?;
                state.versions.insert(name.into(), (record.clone(), None));
                (record, None)
            }
        };
        let contents: Vec<_> = module.iter().flat_map(pieces).collect();
        for (index, piece) in record.pieces.iter().enumerate() {
            self.store_blob(piece, contents.get(index).copied(), stored, state).await?;
        }
        self.store_blob(name, Some(&record.encode()), stored, state).await
    }

    async fn store_blob(
        &self,
        name: &str,
        content: Option<&[u8]>,
        stored: &Stored,
        state: &mut ArchiveState,
    ) -> Result<(), ArchiveError> {
        let seen = stored.borrow().as_ref().map(|all| all.get(name).cloned());
        let found = match (seen, state.verified.get(name)) {
            (Some(Some(seen)), Some(verified)) if *seen == *verified => return Ok(()),
            (Some(None), None) => None,
            // The watch may only be behind.
            _ => api::call(self.api.get_opt(name)).await?,
        };
        state.verified.remove(name);
        let blob = match (found, content) {
            (Some(blob), _) if unpack(&blob).is_some() => blob,
            (_, None) => return Err(ArchiveError::Lost(name.into())),
            (found, Some(content)) => {
                if let Some(damaged) = found {
                    let only = Preconditions { uid: damaged.uid(), resource_version: None };
                    let params =
                        DeleteParams { preconditions: Some(only), ..DeleteParams::default() };
                    api::call(self.api.delete_opt(name, &params)).await?;
                }
                self.create(name, content.to_vec()).await?
            }
        };
        state.verified.extend(blob.resource_version().map(|version| (name.into(), version)));
        Ok(())
    }

    async fn create(&self, name: &str, content: Vec<u8>) -> Result<DynamicObject, ApiError> {
        let packed = tokio::task::spawn_blocking(move || {
            let mut packer = GzEncoder::new(Vec::new(), Compression::default());
            packer.write_all(&content).and_then(|()| packer.finish())
        });
        let packed = packed.await.ok().and_then(Result::ok);
        let packed = packed.ok_or_else(|| damaged(name, "cannot be compressed"))?;
        let mut blob =
            DynamicObject::new(name, &self.resource).data(json!({"gzip": STANDARD.encode(packed)}));
        blob.labels_mut().extend(api::labels());
        api::call(self.api.create(&api::post_params(), &blob)).await
    }

    /// Forgets what another leader may have changed since.
    pub(crate) async fn reset(&self) {
        *self.state.lock().await = ArchiveState::default();
    }

    /// Deletes every Blob that neither the records called `stored` nor those in `loaded` need.
    pub(crate) async fn sweep(
        &self,
        stored: BTreeSet<String>,
        loaded: &[&Record],
    ) -> Result<(), ApiError> {
        let (mut state, mut needed) = (self.state.lock().await, BTreeSet::new());
        let in_memory: BTreeSet<_> = loaded.iter().map(|record| record.name()).collect();
        let records = &stored | &in_memory;
        if state
            .swept
            .as_ref()
            .is_some_and(|(known, at)| known.is_subset(&records) && at.elapsed() < SWEEP_INTERVAL)
        {
            state.swept.iter_mut().for_each(|(known, _)| known.clone_from(&records));
            return Ok(());
        }
        let listed = api::call(self.api.list_metadata(&ListParams::default())).await?;
        let blobs: BTreeSet<_> = listed.iter().map(ResourceExt::name_any).collect();
        state.versions.retain(|name, _| records.contains(name));
        needed.extend(loaded.iter().flat_map(|record| record.pieces.clone()));
        for name in &stored - &in_memory {
            match state.versions.get(&name) {
                Some((record, _)) => needed.extend(record.pieces.clone()),
                None if blobs.contains(&name) => needed.extend(self.record(&name).await?.pieces),
                None => {}
            }
        }
        for name in &(&blobs - &needed) - &records {
            api::call(self.api.delete_opt(&name, &DeleteParams::default())).await?;
            state.verified.remove(&name);
        }
        state.swept = Some((records, Instant::now()));
        Ok(())
    }
}
