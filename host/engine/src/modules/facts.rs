//! Facts from manifests on disk.

use plimsoll_contract::{Diagnostic, facts::Query};
use plimsoll_manifests::{Cluster, Object};

use super::named::LoadedModule;
use crate::{
    engine::{Engine, Level},
    error::Result,
};

/// The facts that `modules` see offline: `facts`, and then for whatever those do not define,
/// `fallbacks` and the parameter objects in the modules' own files.
pub fn facts_from_manifests<'m>(
    facts: &[Object],
    modules: impl IntoIterator<Item = &'m LoadedModule>,
    mut fallbacks: Vec<Object>,
) -> Result<Cluster> {
    for LoadedModule { named, loaded } in modules {
        fallbacks.extend(named.own_facts(loaded.description().facts()));
    }
    Ok(Cluster::new(facts, &fallbacks)?)
}

impl Engine {
    /// Reports the facts that modules asked `cluster` for, and that it had to assume.
    pub fn report_assumed_facts(&self, cluster: &Cluster) {
        for note in assumed_facts(cluster, "`--facts`") {
            self.report(Level::Note, Diagnostic::new(note));
        }
    }
}

/// Notes on what was assumed about the facts that are not in `source`.
pub(crate) fn assumed_facts(cluster: &Cluster, source: &str) -> Vec<String> {
    const SHOWN: usize = 5;
    let is_namespace = |q: &Query| matches!(q, Query::Object { kind, .. } if kind == "Namespace");
    let (namespaces, others) = cluster.unsupplied().into_iter().partition(is_namespace);
    let note = |(queries, taken): (Vec<Query>, &str)| {
        let names: Vec<_> = queries.iter().take(SHOWN).map(ToString::to_string).collect();
        let more = if queries.len() > SHOWN { " and more" } else { "" };
        (!names.is_empty())
            .then(|| format!("not in {source}, so taken {taken}: {}{more}", names.join(", ")))
    };
    let kinds = [(namespaces, "as newly created, unlabelled"), (others, "as absent")];
    kinds.into_iter().filter_map(note).collect()
}
