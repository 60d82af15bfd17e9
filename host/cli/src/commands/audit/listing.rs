//! The resources that the modules match, and their objects a page at a time.

use futures::StreamExt;
use kube::api::DynamicObject;
use plimsoll_contract::Diagnostic;
use plimsoll_engine::LoadedModule;
use plimsoll_kube::{api::RawObject, discovery::Served, listing};
use serde_json::{Value, json};

use super::report;
use crate::{Error, Result, commands::kube::Live};

pub(super) struct Resource {
    pub(super) kind: String,
    pub(super) plural: String,
    served: Served,
}

/// An object, or why it cannot be read.
pub(super) type Listed = Result<Value, Diagnostic>;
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
    let resource = |served: Served| Resource {
        kind: served.resource.kind.clone(),
        plural: served.resource.plural.clone(),
        served,
    };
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
        let api = self.served.api(&live.client, namespace.unwrap_or_default());
        let mut pages = Box::pin(listing::pages(&api, size.into()));
        std::iter::from_fn(move || live.block_on(pages.next())).map(|page| {
            let (objects, remaining) = page.map_err(|error| {
                Diagnostic::new(format!("cannot list `{}`: {error}", self.plural))
            })?;
            let objects = objects.iter().map(|object| self.complete(object));
            Ok((objects.filter(|it| !it.as_ref().is_ok_and(report::is_own)).collect(), remaining))
        })
    }

    /// Parses an object and adds its type, which a list leaves out of its items.
    fn complete(&self, listed: &RawObject<DynamicObject>) -> Listed {
        let mut object = json!(listed.parse().ok_or_else(|| {
            let name = listed.metadata.name.as_deref().unwrap_or_default();
            Diagnostic::new(format!("cannot judge {} `{name}`: it nests too deeply", self.kind))
        })?);
        (object["apiVersion"], object["kind"]) =
            (json!(self.served.resource.api_version), json!(self.kind));
        Ok(object)
    }
}
