//! What the API server does to an object around the webhooks, without an API server.
//!
//! ```text
//! decode, default ──▶ admission plugins ──▶ (mutation) ──▶ prepare for storage ──▶ (validation)
//! ```

mod classes;
mod plugins;
mod pod;
mod prepare;
mod subresource;

use std::{
    collections::BTreeSet,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use plimsoll_contract::facts::Query;
use plimsoll_defaults::{Schema, tree};
use plimsoll_runtime::Facts;
use serde_json::Value;

use crate::{Change, Cluster, Object, Request, request::Head};

/// Enough to tell the user what to supply.
const MAX_ASSUMPTIONS: usize = 20;

/// The API server of a [`Cluster`].
pub struct Server<'a> {
    cluster: &'a Cluster,
    defaults: bool,
    live: Option<&'a (dyn Facts + Sync)>,
    assumptions: Mutex<BTreeSet<String>>,
    classes: classes::Classes,
}

/// Why a request gets to no policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// It cannot be decoded, or a fact about it cannot be looked up.
    Unusable(String),
    /// One of the API server's own admission plugins refuses it.
    Forbidden {
        /// Such as `ServiceAccount`.
        plugin: &'static str,
        /// Why.
        message: String,
    },
}

/// A request in its mutate phase.
pub struct Admission<'a> {
    server: &'a Server<'a>,
    head: Head,
    object: Value,
    old: Value,
    /// The CRD's, for a kind that is not built in.
    definition: Option<Arc<Value>>,
    /// False for an AdmissionReview, which has been through all this, and without defaults.
    is_processed: bool,
    warnings: Vec<String>,
}

impl<'a> Server<'a> {
    /// One that fills in defaults, and knows only `cluster`.
    pub fn new(cluster: &'a Cluster) -> Self {
        let (assumptions, classes) = Default::default();
        Self { cluster, defaults: true, live: None, assumptions, classes }
    }

    /// Whether it does anything to an object, beside giving it a namespace.
    pub fn defaults(self, defaults: bool) -> Self {
        Self { defaults, ..self }
    }

    /// Asks `live` for what the cluster's manifests lack. What is not there either is absent.
    pub fn live(self, live: &'a (dyn Facts + Sync)) -> Self {
        Self { live: Some(live), ..self }
    }

    /// What it has taken for granted so far.
    pub fn assumptions(&self) -> Vec<String> {
        self.assumptions.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Adds to [`Self::assumptions`].
    pub fn assume(&self, assumption: String) {
        let mut all = self.assumptions.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() < MAX_ASSUMPTIONS {
            all.insert(assumption);
        }
    }

    /// Takes the request for `change` to `object`; or, if that is an AdmissionReview, its own.
    pub fn receive(&self, object: &Object, change: Change<'_>) -> Result<Admission<'_>, Rejection> {
        let mut admission = self.take_as_written(object, change)?;
        if self.defaults && !object.is("admission.k8s.io", "AdmissionReview") {
            admission.process()?;
        }
        Ok(admission)
    }

    /// The request with its objects exactly as they are given.
    pub fn take_as_written(
        &self,
        object: &Object,
        change: Change<'_>,
    ) -> Result<Admission<'_>, Rejection> {
        let (head, object, old) = match object.is("admission.k8s.io", "AdmissionReview") {
            true => Head::in_review(object.value())?,
            false => {
                let mut head = Head::new(object, change, self.served(object)?)?;
                let placed = |object: &Object| object.value_in(head.namespace());
                let old = || placed(change.old.unwrap_or(object));
                let mut objects = match change.operation {
                    "DELETE" => [Value::Null, old()],
                    "UPDATE" => [placed(object), old()],
                    _ => [placed(object), Value::Null],
                };
                subresource::convert(&mut head, &mut objects);
                let [object, old] = objects;
                (head, object, old)
            }
        };
        let (definition, warnings) = Default::default();
        Ok(Admission { server: self, head, object, old, definition, is_processed: false, warnings })
    }

    fn served(
        &self,
        object: &Object,
    ) -> Result<Option<plimsoll_contract::facts::Served>, Rejection> {
        if let Some(served) = self.cluster.served(object.group(), &object.kind) {
            return Ok(Some(served));
        }
        let (api_version, kind) = (object.api_version.clone(), object.kind.clone());
        let served = self.ask_live(&Query::Kind { api_version, kind })?;
        Ok(served.and_then(|served| serde_json::from_value(served).ok()))
    }

    fn ask_live(&self, query: &Query) -> Result<Option<Value>, Rejection> {
        let Some(live) = self.live else { return Ok(None) };
        let failed = |error| format!("cannot look up {query}: {error}");
        Ok(live.resolve(query).map_err(failed)?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// An object that an admission plugin looks up.
    fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Rejection> {
        let (api_version, kind, namespace) =
            (api_version.into(), kind.into(), namespace.map(String::from));
        let query = Query::Object { api_version, kind, namespace, name: name.into() };
        match self.cluster.supplied(&query) {
            Some(json) => Ok(serde_json::from_str(&json).ok()),
            None => self.ask_live(&query),
        }
    }

    /// The objects that an admission plugin lists, by name.
    fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, Rejection> {
        let (api_version, kind, namespace) =
            (api_version.into(), kind.into(), namespace.map(String::from));
        let query =
            Query::List { api_version, kind, namespace, label_selector: Default::default() };
        let supplied =
            self.cluster.supplied(&query).and_then(|json| serde_json::from_str(&json).ok());
        let lists = [supplied, self.ask_live(&query)?];
        let mut all: Vec<_> = lists.iter().flatten().flat_map(tree::items).cloned().collect();
        all.sort_by(|a, b| name_of(a).cmp(name_of(b)));
        all.dedup_by(|a, b| name_of(a) == name_of(b));
        Ok(all)
    }
}

fn name_of(object: &Value) -> &str {
    tree::text(&object["metadata"]["name"])
}

/// Whether `object` was read from a cluster, rather than written for one.
fn is_stored(object: &Value) -> bool {
    object["metadata"]["uid"].is_string()
}

impl Admission<'_> {
    fn process(&mut self) -> Result<(), Rejection> {
        self.is_processed = true;
        let (api_version, kind) = self.head.object_type();
        if plimsoll_defaults::Builtin::find(&api_version, &kind).is_none() {
            self.definition = match self.server.cluster.schema(&api_version, &kind) {
                None => self.server.ask_live(&Query::Schema { api_version, kind })?.map(Arc::new),
                supplied => supplied,
            };
        }
        let mut old = self.old.take();
        if !old.is_null() {
            self.decode(&mut old).map_err(|problem| format!("in the old object, {problem}"))?;
            if !is_stored(&old) {
                plugins::admit(self.server, &self.head, &mut old, &Value::Null)?;
                prepare::create(&self.head, self.schema(), &mut old);
            }
        }
        let mut object = self.object.take();
        if !object.is_null() {
            let help = "; `--no-defaults` judges a manifest as it is written";
            let unknown = self.decode(&mut object).map_err(|problem| problem + help)?;
            self.warnings.extend(unknown.iter().map(|path| format!("unknown field \"{path}\"")));
            if self.head.is_creation() {
                prepare::wipe(&mut object);
            }
        }
        (self.object, self.old) = (object, old);
        self.run_plugins()
    }

    /// `kubectl apply` keeps what the plugins once added, so an update that was written by hand
    /// gets that too.
    fn run_plugins(&mut self) -> Result<(), Rejection> {
        match self.is_processed && !self.object.is_null() && !is_stored(&self.object) {
            true => plugins::admit(self.server, &self.head, &mut self.object, &self.old),
            false => Ok(()),
        }
    }

    fn schema(&self) -> Schema<'_> {
        let (api_version, kind) = self.head.object_type();
        crate::cluster::schema_of(&api_version, &kind, self.definition.as_deref())
    }

    fn decode(&self, object: &mut Value) -> Result<Vec<String>, String> {
        self.schema().apply(object).map_err(|problem| problem.message)
    }

    /// The request so far, without its objects.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The request as a mutating webhook would get it now.
    pub fn request(&self) -> Request {
        Request::new(self.head.clone(), &self.object, &self.old)
    }

    /// The object so far.
    pub fn object(&self) -> &Value {
        &self.object
    }

    /// What the API server would warn of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Applies a webhook's patch, and says whether that changed the object.
    pub fn patch(&mut self, patch: &[Value]) -> Result<bool, String> {
        let patch: json_patch::Patch =
            serde_json::from_value(patch.into()).map_err(|_| "it is not a JSON Patch")?;
        let mut object = self.object.clone();
        json_patch::patch(&mut object, &patch).map_err(|error| {
            format!("operation {} does not apply: {}", error.operation, error.kind)
        })?;
        if self.is_processed {
            self.schema().reapply(&mut object).map_err(|problem| problem.message)?;
        }
        Ok(std::mem::replace(&mut self.object, object) != self.object)
    }

    /// Runs the admission plugins again after a mutation, and says whether they changed anything.
    pub fn reinvoke(&mut self) -> Result<bool, Rejection> {
        let before = self.object.clone();
        self.run_plugins()?;
        Ok(before != self.object)
    }

    /// The request as validation sees it.
    pub fn finish(mut self) -> Request {
        if self.is_processed && !self.object.is_null() {
            let mut object = self.object.take();
            match self.old.is_null() {
                true => prepare::create(&self.head, self.schema(), &mut object),
                false => prepare::update(&self.head, self.schema(), &mut object, &self.old),
            }
            self.head.rename(name_of(&object));
            self.object = object;
        }
        let is_custom = self.is_processed && self.definition.is_some() && !self.object.is_null();
        let mut pruned = is_custom.then(|| self.object.clone());
        pruned.take_if(|object| self.decode(object).is_err());
        Request { pruned, ..Request::new(self.head, &self.object, &self.old) }
    }
}

impl From<String> for Rejection {
    fn from(message: String) -> Self {
        Self::Unusable(message)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unusable(message) | Self::Forbidden { message, .. }) = self;
        f.write_str(message)
    }
}
