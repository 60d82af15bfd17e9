//! Stores loaded versions in the cluster, so that they survive the loss of a registry or a file.
//!
//! A version is a record and the pieces of its module, each a Blob named by its SHA-256. Modules
//! with the same guest share that guest's pieces.

use std::{
    collections::{BTreeSet, HashMap},
    io::{Read, Write},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Preconditions},
};
use plimsoll_engine::site::{ComponentSpec, sha256};
use plimsoll_kube::api::{self, ApiError, Mirror};
use plimsoll_registry::Origin;
use plimsoll_runtime::{Module, ModuleSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{sync::Mutex, time::Instant};

pub(crate) const DEFINITION: &str = include_str!("blob.yaml");
const FORMAT: u32 = 1;
/// In base64 this fits etcd's 1.5 MiB, even if it does not compress.
const PIECE_BYTES: usize = 768 << 10;
/// The largest uncompressed Blob. A record holds a spec, which etcd also limits.
const MAX_CONTENT: u64 = 8 << 20;
/// The longest time between two garbage collections, which also delete Blobs that others created.
pub(crate) const GC_INTERVAL: Duration = Duration::from_secs(600);

/// Everything needed to load a version, apart from its module's bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    format: u32,
    /// Without a mode or a candidate.
    pub(crate) spec: ModuleSpec,
    #[serde(default, skip_serializing_if = "ComponentSpec::is_empty")]
    pub(crate) component: ComponentSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
    /// The names of the module's Blobs. Empty for a built-in module, which comes from the binary.
    pieces: Vec<String>,
}

fn pieces(module: &Module) -> impl Iterator<Item = &[u8]> {
    let [guest, source] = module.parts();
    guest.chunks(PIECE_BYTES).chain(source.chunks(PIECE_BYTES))
}

/// The content of `blob`, if its hash matches the Blob's name.
fn unpack(blob: &DynamicObject) -> Option<Vec<u8>> {
    let (packed, mut content) = (STANDARD.decode(blob.data["gzip"].as_str()?).ok()?, Vec::new());
    GzDecoder::new(&packed[..]).take(MAX_CONTENT).read_to_end(&mut content).ok()?;
    (sha256(&content) == blob.name_any()).then_some(content)
}

fn blob_error(name: &str, how: &str) -> ApiError {
    ApiError::new(format!("the Blob `{name}` {how}"))
}

impl Record {
    pub(crate) fn new(
        spec: &ModuleSpec,
        component: ComponentSpec,
        module: &Module,
        origin: Option<Origin>,
    ) -> Self {
        let pieces = pieces(module).filter(|_| spec.source.builtin.is_none()).map(sha256).collect();
        let spec = ModuleSpec { mode: Default::default(), candidate: None, ..spec.clone() };
        Self { format: FORMAT, spec, component, origin, pieces }
    }

    fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// The name of the record's Blob.
    pub(crate) fn name(&self) -> String {
        sha256(self.encode())
    }
}

/// Reads the archive, on any replica.
#[derive(Clone)]
pub(crate) struct Archive(Api<DynamicObject>);

/// Writes the archive. It lasts for one term as leader, since another leader may change Blobs.
pub(crate) struct ArchiveWriter {
    archive: Archive,
    /// The `resourceVersion` of each Blob, watched to detect deletions and edits.
    pub(crate) blobs: Mirror<String>,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    /// The `resourceVersion` at which each Blob was written, or read and found intact.
    verified: HashMap<String, String>,
    /// The versions in use, by record name. With the module, a lost Blob can be rewritten.
    versions: HashMap<String, (Record, Option<Module>)>,
    /// The records in use at the last garbage collection, and its time.
    last_gc: Option<(BTreeSet<String>, Instant)>,
}

/// Why a version is not in the archive.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ArchiveError {
    #[error(transparent)]
    Failed(#[from] ApiError),
    #[error("the Blob `{0}` is missing or damaged, and its content is not in memory")]
    Lost(String),
}

fn resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "Blob"))
}

impl Archive {
    pub(crate) fn new(client: Client) -> Self {
        Self(Api::all_with(client, &resource()))
    }

    /// The record called `name`, and its module's bytes. No signature has been checked yet.
    pub(crate) async fn open(&self, name: &str) -> Result<(Record, Vec<u8>), ApiError> {
        let (record, mut bytes) = (self.record(name).await?, Vec::new());
        for piece in &record.pieces {
            bytes.extend(self.read(piece).await?);
            if bytes.len() > Module::MAX_BYTES {
                return Err(blob_error(name, "lists too many pieces"));
            }
        }
        Ok((record, bytes))
    }

    async fn record(&self, name: &str) -> Result<Record, ApiError> {
        let record = serde_json::from_slice::<Record>(&self.read(name).await?).ok();
        let record = record.filter(|it| it.format == FORMAT);
        record.ok_or_else(|| blob_error(name, "is of a later version of Plimsoll"))
    }

    async fn read(&self, name: &str) -> Result<Vec<u8>, ApiError> {
        unpack(&api::call(self.0.get(name)).await?).ok_or_else(|| blob_error(name, "is damaged"))
    }

    pub(crate) fn writer(&self) -> ArchiveWriter {
        let blobs = api::mirror(api::raw_metadata(&self.0), |it| it.resource_version());
        ArchiveWriter { archive: self.clone(), blobs, cache: Mutex::default() }
    }
}

impl ArchiveWriter {
    /// Stores `record` and its module, or repairs their Blobs.
    pub(crate) async fn store(&self, record: &Record, module: &Module) -> Result<(), ArchiveError> {
        let (name, module) = (record.name(), module.clone());
        self.cache.lock().await.versions.insert(name.clone(), (record.clone(), Some(module)));
        self.store_named(&name).await
    }

    /// Like [`Self::store`], for a version that this process may never have loaded. The record is
    /// stored last, so that it never refers to a missing piece.
    pub(crate) async fn store_named(&self, name: &str) -> Result<(), ArchiveError> {
        let cache = &mut *self.cache.lock().await;
        if !cache.versions.contains_key(name) {
            self.store_blob(name, None, cache).await?;
            cache.versions.insert(name.into(), (self.archive.record(name).await?, None));
        }
        let (record, module) = cache.versions[name].clone();
        let contents: Vec<_> = module.iter().flat_map(pieces).collect();
        for (index, piece) in record.pieces.iter().enumerate() {
            self.store_blob(piece, contents.get(index).copied(), cache).await?;
        }
        self.store_blob(name, Some(&record.encode()), cache).await
    }

    async fn store_blob(
        &self,
        name: &str,
        content: Option<&[u8]>,
        cache: &mut Cache,
    ) -> Result<(), ArchiveError> {
        let seen = self.blobs.borrow().as_ref().map(|all| all.get(name).cloned());
        let found = match (seen, cache.verified.get(name)) {
            (Some(Some(seen)), Some(verified)) if *seen == *verified => return Ok(()),
            (Some(None), None) => None,
            // The watch may be stale, so ask the API server.
            _ => api::call(self.archive.0.get_opt(name)).await?,
        };
        cache.verified.remove(name);
        let blob = match (found, content) {
            (Some(blob), _) if unpack(&blob).is_some() => blob,
            (_, None) => return Err(ArchiveError::Lost(name.into())),
            (found, Some(content)) => {
                if let Some(damaged) = found {
                    let only = Preconditions { uid: damaged.uid(), resource_version: None };
                    let params = DeleteParams::default().preconditions(only);
                    api::call(self.archive.0.delete_opt(name, &params)).await?;
                }
                self.create(name, content.to_vec()).await?
            }
        };
        cache.verified.extend(blob.resource_version().map(|version| (name.into(), version)));
        Ok(())
    }

    async fn create(&self, name: &str, content: Vec<u8>) -> Result<DynamicObject, ApiError> {
        let packed = tokio::task::spawn_blocking(move || {
            let mut packer = GzEncoder::new(Vec::new(), Compression::default());
            packer.write_all(&content).and_then(|()| packer.finish())
        });
        let Ok(Ok(packed)) = packed.await else {
            return Err(blob_error(name, "cannot be compressed"));
        };
        let mut blob = DynamicObject::new(name, &resource());
        blob.data = json!({"gzip": STANDARD.encode(packed)});
        blob.labels_mut().extend(api::labels());
        api::call(self.archive.0.create(&api::post_params(), &blob)).await
    }

    /// Deletes every Blob that neither the records called `stored` nor those in `loaded` need.
    pub(crate) async fn collect_garbage(
        &self,
        stored: BTreeSet<String>,
        loaded: &[&Record],
    ) -> Result<(), ApiError> {
        let (mut cache, archive) = (self.cache.lock().await, &self.archive);
        let in_memory: BTreeSet<_> = loaded.iter().map(|record| record.name()).collect();
        let records = &stored | &in_memory;
        if let Some((known, at)) = &mut cache.last_gc
            && known.is_subset(&records)
            && at.elapsed() < GC_INTERVAL
        {
            *known = records;
            return Ok(());
        }
        let listed = api::call(archive.0.list_metadata(&ListParams::default())).await?;
        let blobs: BTreeSet<_> = listed.iter().map(ResourceExt::name_any).collect();
        cache.versions.retain(|name, _| records.contains(name));
        let mut needed: BTreeSet<_> = loaded.iter().flat_map(|it| it.pieces.clone()).collect();
        for name in &stored - &in_memory {
            match cache.versions.get(&name) {
                Some((record, _)) => needed.extend(record.pieces.clone()),
                None if blobs.contains(&name) => needed.extend(archive.record(&name).await?.pieces),
                None => {}
            }
        }
        for name in &(&blobs - &needed) - &records {
            api::call(archive.0.delete_opt(&name, &DeleteParams::default())).await?;
            cache.verified.remove(&name);
        }
        cache.last_gc = Some((records, Instant::now()));
        Ok(())
    }
}
