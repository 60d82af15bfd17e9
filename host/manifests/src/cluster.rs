//! A set of manifests that answers queries as if it were a cluster.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use plimsoll_contract::{
    Diagnostic,
    facts::{Access, Query, Served, group},
};
use plimsoll_defaults::{Builtin, Schema, tree};
use plimsoll_runtime::{Facts, LookupError};
use serde_json::{Value, json};

use crate::{
    Manifests, Object, builtin_kind,
    definitions::Definitions,
    dns,
    kinds::{guess_resource, known_kind, misspelling},
    rbac::Rbac,
    stored::KindStore,
};

/// How many unanswered queries are recorded, so that a long-lived server does not grow.
const MAX_UNSUPPLIED: usize = 100;

/// [`Facts`] from manifests: a cluster with only these objects, in which every Namespace exists.
#[derive(Debug, Default)]
pub struct Cluster {
    /// By group and kind. No version is converted to another.
    kinds: BTreeMap<(String, String), KindStore>,
    pub(crate) definitions: Definitions,
    rbac: Rbac,
    dns: dns::Answers,
    unsupplied: Mutex<BTreeSet<Query>>,
}

impl Cluster {
    /// The cluster with the objects in `paths`, which are files or folders.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, Vec<Diagnostic>> {
        Self::new(&Manifests::read(paths).into_objects()?, &[])
    }

    /// The cluster with `facts`, plus each object of `fallbacks` that `facts` do not define.
    pub fn new(facts: &[Object], fallbacks: &[Object]) -> Result<Self, Vec<Diagnostic>> {
        let mut cluster = Self::default();
        let all = || facts.iter().chain(fallbacks);
        let key = |object: &Object| (object.group().to_owned(), object.kind.clone());
        let mut definitions = Definitions::default();
        for (index, crd) in all().enumerate() {
            if crd.is_definition()
                && let Some(definition) = definitions.add(crd, index < facts.len())
            {
                let key = (definition.group.clone(), definition.kind.clone());
                cluster.kinds.entry(key).or_insert(KindStore::new(definition.served.clone(), true));
            }
        }
        let in_namespaces: BTreeSet<_> =
            all().filter(|it| it.namespace.is_some()).map(|it| (it.group(), &it.kind)).collect();
        let mut problems = Vec::new();
        for (index, object) in all().enumerate() {
            let definition = definitions.schema(&object.api_version, &object.kind);
            let stored = cluster.kinds.entry(key(object)).or_insert_with(|| {
                if let Some(served) = known_kind(object.group(), &object.kind) {
                    return KindStore::new(served, true);
                }
                let namespaced = in_namespaces.contains(&(object.group(), &object.kind));
                KindStore::new(Served { resource: guess_resource(&object.kind), namespaced }, false)
            });
            // No query would ever match a misspelt kind.
            if !stored.is_known
                && index < facts.len()
                && let Some(problem) = misspelling(object.group(), &object.kind)
            {
                problems.push(Diagnostic::new(problem).at(object.position()));
                continue;
            }
            let namespace =
                stored.served.namespaced.then(|| object.namespace.as_deref().unwrap_or("default"));
            let json = match as_stored(object, namespace, definition) {
                Ok(json) => json,
                // This manifest is also an input, so its problem is reported when it is checked.
                Err(_) if index >= facts.len() && object.is_context() => continue,
                Err(problem) => {
                    let message = format!("in {} `{}`, {problem}", object.kind, object.name);
                    problems.push(Diagnostic::new(message).at(object.position()));
                    continue;
                }
            };
            match stored.objects.entry((namespace.unwrap_or_default().into(), object.name.clone()))
            {
                Entry::Vacant(entry) => {
                    if object.is(dns::GROUP, dns::KIND) {
                        cluster.dns.add(&json);
                    }
                    entry.insert(json);
                    problems.extend(cluster.rbac.add(object, namespace.map(String::from)).err());
                }
                Entry::Occupied(entry) if index < facts.len() && *entry.get() != json => {
                    let (kind, name) = (&object.kind, &object.name);
                    let message = format!("the facts already have another {kind} `{name}`");
                    problems.push(Diagnostic::new(message).at(object.position()));
                }
                Entry::Occupied(_) => {}
            }
        }
        if problems.is_empty() { Ok(Self { definitions, ..cluster }) } else { Err(problems) }
    }

    /// The resource name and scope of a built-in kind, or of one whose CRD is among the facts.
    pub fn served(&self, group: &str, kind: &str) -> Option<Served> {
        builtin_kind(group, kind).or_else(|| {
            let stored = self.kinds.get(&(group.to_owned(), kind.to_owned()))?;
            stored.is_known.then(|| stored.served.clone())
        })
    }

    /// Whether the manifests have no information about `query`.
    pub fn lacks(&self, query: &Query) -> bool {
        match query {
            Query::List { api_version, kind, .. } => {
                self.stored(api_version, kind).is_none_or(|stored| stored.objects.is_empty())
            }
            Query::AccessReview { spec } => !self.rbac.can_answer(spec),
            Query::Object { .. }
            | Query::Kind { .. }
            | Query::Schema { .. }
            | Query::Dns { .. } => self.find(query).is_none(),
        }
    }

    /// The reply to `query`, or `None` if the manifests have no information about it.
    pub fn supplied(&self, query: &Query) -> Option<Arc<str>> {
        if self.lacks(query) { None } else { self.find(query) }
    }

    /// The first queries that the manifests could not answer. They may explain a verdict.
    pub fn unsupplied(&self) -> Vec<Query> {
        self.unsupplied.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    fn stored(&self, api_version: &str, kind: &str) -> Option<&KindStore> {
        self.kinds.get(&(group(api_version).to_owned(), kind.to_owned()))
    }

    fn kind(&self, api_version: &str, kind: &str) -> Option<Served> {
        let stored = self.stored(api_version, kind).map(|stored| stored.served.clone());
        stored.or_else(|| builtin_kind(group(api_version), kind))
    }

    /// The reply to a query for a kind that names its resource.
    fn kind_of_resource(&self, group: &str, resource: &str) -> Option<String> {
        let stored = self
            .kinds
            .iter()
            .map(|((group, kind), it)| (group.as_str(), kind.as_str(), it.served.clone()));
        let builtin = plimsoll_defaults::builtin_kinds();
        let builtin =
            builtin.filter_map(|it| Some((it.group, it.kind, builtin_kind(it.group, it.kind)?)));
        let mut all = stored.chain(builtin);
        let (_, kind, served) = all.find(|it| it.0 == group && it.2.resource == resource)?;
        Some(served.with_kind(kind))
    }

    fn find(&self, query: &Query) -> Option<Arc<str>> {
        match query {
            Query::Object { api_version, kind, namespace, name } => {
                let key = (namespace.clone().unwrap_or_default(), name.clone());
                self.stored(api_version, kind)?.objects.get(&key).cloned()
            }
            Query::List { api_version, kind, namespace, label_selector } => {
                self.kind(api_version, kind)?;
                let Some(stored) = self.stored(api_version, kind) else { return Some("[]".into()) };
                Some(stored.list(namespace.as_deref(), label_selector))
            }
            Query::Kind { api_version, kind } => match self.kind(api_version, kind) {
                Some(served) => Some(json!(served).to_string().into()),
                None => self.kind_of_resource(group(api_version), kind).map(Arc::from),
            },
            Query::Schema { api_version, kind } => {
                Some(self.definitions.schema(api_version, kind)?.to_string().into())
            }
            Query::AccessReview { spec } => {
                Some(json!(Access { allowed: self.rbac.allows(spec) }).to_string().into())
            }
            Query::Dns { name } => self.dns.resolve(name),
        }
    }
}

impl Facts for Cluster {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        if let Some(found) = self.find(query) {
            return Ok(Some(found));
        }
        let mut unsupplied = self.unsupplied.lock().unwrap_or_else(PoisonError::into_inner);
        if unsupplied.len() < MAX_UNSUPPLIED && plimsoll_contract::chart::Fact::of(query).is_none()
        {
            unsupplied.insert(query.clone());
        }
        Ok(match query {
            Query::Object { name, .. } if *query == Query::namespace(name) => {
                Some(new_namespace(name).to_string().into())
            }
            _ => None,
        })
    }
}

pub(crate) fn schema_of<'a>(
    api_version: &str,
    kind: &str,
    definition: Option<&'a Value>,
) -> Schema<'a> {
    let builtin = Builtin::find(api_version, kind).map(Schema::Builtin);
    builtin.or(definition.map(Schema::Custom)).unwrap_or(Schema::Unknown)
}

/// `object` as the API server would store it, with defaults. No error quotes a value.
fn as_stored(
    object: &Object,
    namespace: Option<&str>,
    definition: Option<&Value>,
) -> Result<Arc<str>, String> {
    let mut value = object.value_in(namespace);
    if object.is(dns::GROUP, dns::KIND) {
        return dns::normalize(&value.to_string());
    }
    let schema = schema_of(&object.api_version, &object.kind, definition);
    schema.apply(&mut value).map_err(|problem| problem.message)?;
    if object.is("", "Namespace") {
        tree::fill(tree::map_at(&mut value, "spec"), "finalizers", vec!["kubernetes"]);
    }
    Ok(value.to_string().into())
}

/// The object that `kubectl create namespace` creates.
fn new_namespace(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": name, "labels": {"kubernetes.io/metadata.name": name}},
        "spec": {"finalizers": ["kubernetes"]},
        "status": {"phase": "Active"},
    })
}
