//! The resources that the modules match, and their objects a page at a time.

use futures::StreamExt;
use kube::{ResourceExt, api::DynamicObject};
use plimsoll_contract::Diagnostic;
use plimsoll_engine::LoadedModule;
use plimsoll_kube::{api::RawObject, discovery::Served, listing};
use plimsoll_manifests::Object;

use crate::{Error, Result, commands::kube::Live};

pub(super) struct Resource {
    pub(super) plural: String,
    served: Served,
}

/// An object and its UID, or why it cannot be read.
pub(super) type Listed = Result<(Object, String), Diagnostic>;
/// Some objects, and about how many follow.
type Page = Result<(Vec<Listed>, usize), Diagnostic>;

/// Each resource whose creation some module validates, and the groups that could not be read.
pub(super) fn resources(
    live: &Live,
    modules: &[LoadedModule],
    only_namespaced: bool,
) -> Result<(Vec<Resource>, Vec<Diagnostic>)> {
    let routes = modules.iter().flat_map(|module| module.loaded.description().routes());
    let found = live.block_on(listing::matched_kinds(live.client.clone(), routes.collect()));
    let found =
        found.map_err(|error| Error::new(format!("cannot list the API groups: {error}")))?;
    let kinds = found.kinds.into_iter().filter(|it| it.namespaced || !only_namespaced);
    let resource = |served: Served| Resource { plural: served.resource.plural.clone(), served };
    let problem = |(version, error)| Diagnostic::new(format!("cannot read `{version}`: {error}"));
    Ok((kinds.map(resource).collect(), found.errors.into_iter().map(problem).collect()))
}

impl Resource {
    /// The pages of its objects. An error ends them.
    pub(super) fn pages<'a>(
        &'a self,
        live: &'a Live,
        namespace: Option<&str>,
        size: u16,
    ) -> impl Iterator<Item = Page> + 'a {
        let namespace = namespace.unwrap_or_default();
        let mut pages =
            Box::pin(listing::audited(&live.client, &self.served, namespace, size.into()));
        std::iter::from_fn(move || live.block_on(pages.next())).map(|page| {
            let (objects, remaining) = page.map_err(|error| {
                Diagnostic::new(format!("cannot list `{}`: {error}", self.plural))
            })?;
            Ok((objects.iter().map(|object| self.complete(object)).collect(), remaining))
        })
    }

    fn complete(&self, listed: &RawObject<DynamicObject>) -> Listed {
        let object = listing::complete(&self.served, listed)
            .map_err(|problem| self.cannot_judge(&listed.name_any(), &problem))?;
        Ok((object, listed.uid().unwrap_or_default()))
    }

    pub(super) fn cannot_judge(&self, name: &str, problem: &str) -> Diagnostic {
        Diagnostic::new(format!("cannot judge {} `{name}`: {problem}", self.served.resource.kind))
    }
}
