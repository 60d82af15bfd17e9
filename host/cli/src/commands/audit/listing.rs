//! Which of a cluster's resources the modules want, and their objects a page at a time.

use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use plimsoll_contract::{
    Diagnostic,
    admission::{Phase, Route, Target},
    facts::split_api_version,
};
use plimsoll_kube::api::{RawObject, raw};
use serde_json::{Value, json};

use super::report;
use crate::{
    commands::check::live::{Live, explain},
    failure::{Failure, Result},
    modules::Running,
};

pub(super) struct Resource {
    api_version: String,
    pub(super) kind: String,
    pub(super) plural: String,
    namespaced: bool,
}

/// An object, or why it cannot be read.
pub(super) type Listed = std::result::Result<Value, Diagnostic>;
/// Some objects, and about how many follow.
type Page = std::result::Result<(Vec<Listed>, usize), Diagnostic>;

/// Each resource whose creation some module validates, and the groups that could not be read.
pub(super) fn resources(
    live: &Live,
    modules: &[Running],
    only_namespaced: bool,
) -> Result<(Vec<Resource>, Vec<Diagnostic>)> {
    let routes = modules.iter().flat_map(|module| module.loaded.description().routes());
    let routes: Vec<&Route> = routes.filter(|route| route.phase == Phase::Validate).collect();
    let rules = || routes.iter().flat_map(|route| &route.rules);
    let groups = live.call(live.client.list_api_groups());
    let groups = groups
        .map_err(|error| Failure::new(format!("cannot list the API groups: {}", explain(error))))?;
    // A group's versions come in the server's order of preference.
    let versions =
        groups.groups.into_iter().flat_map(|group| group.versions).map(|it| it.group_version);
    let (mut found, mut problems) = (Vec::<(Resource, bool)>::new(), Vec::new());
    for api_version in ["v1".to_owned()].into_iter().chain(versions) {
        let (group, version) = split_api_version(&api_version);
        if !rules().flat_map(|rule| &rule.api_groups).any(|name| name == "*" || name == group) {
            continue;
        }
        let listed = match group {
            "" => live.call(live.client.list_core_api_resources(version)),
            _ => live.call(live.client.list_api_group_resources(&api_version)),
        };
        let unread = |error| {
            problems
                .push(Diagnostic::new(format!("cannot read `{api_version}`: {}", explain(error))))
        };
        for served in listed.map_err(unread).into_iter().flat_map(|list| list.resources) {
            let namespace = if served.namespaced { "any" } else { "" };
            let target = Target {
                operation: "CREATE",
                group,
                version,
                resource: &served.name,
                subresource: "",
                namespace,
            };
            let has = |verb| served.verbs.iter().any(|known| known == verb);
            if !has("list")
                || !has("create")
                || (only_namespaced && !served.namespaced)
                || !routes.iter().any(|it| it.matches(&target))
            {
                continue;
            }
            // One version is read: the first that a rule names, so that the server converts to it.
            let is_named = rules().any(|rule| rule.matches(&target));
            let is_same = |(known, _): &(Resource, bool)| {
                known.plural == served.name && split_api_version(&known.api_version).0 == group
            };
            if found.iter().filter(|it| is_same(it)).all(|(_, was_named)| is_named && !was_named) {
                found.retain(|it| !is_same(it));
                let (api_version, namespaced) = (api_version.clone(), served.namespaced);
                found.push((
                    Resource { api_version, kind: served.kind, plural: served.name, namespaced },
                    is_named,
                ));
            }
        }
    }
    Ok((found.into_iter().map(|(resource, _)| resource).collect(), problems))
}

impl Resource {
    /// An error is the last page.
    pub(super) fn pages<'a>(
        &'a self,
        live: &'a Live,
        namespace: Option<&str>,
        size: u16,
    ) -> impl Iterator<Item = Page> + 'a {
        let (group, version) = split_api_version(&self.api_version);
        let resource = ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(group, version, &self.kind),
            &self.plural,
        );
        let api: Api<DynamicObject> = match namespace.filter(|_| self.namespaced) {
            Some(namespace) => Api::namespaced_with(live.client.clone(), namespace, &resource),
            None => Api::all_with(live.client.clone(), &resource),
        };
        let api = raw(&api);
        let mut next = Some(ListParams::default().limit(size.into()));
        std::iter::from_fn(move || {
            let params = next.take()?;
            let mut go_on = |token: Option<String>| {
                next =
                    token.filter(|it| !it.is_empty()).map(|it| params.clone().continue_token(&it));
                next.is_some()
            };
            let error = match live.call(api.list(&params)) {
                Ok(list) => {
                    go_on(list.metadata.continue_);
                    let remaining = list.metadata.remaining_item_count.unwrap_or_default();
                    let objects = list.items.iter().map(|object| self.complete(object));
                    let objects =
                        objects.filter(|it| !it.as_ref().is_ok_and(report::is_own)).collect();
                    return Some(Ok((objects, remaining.try_into().unwrap_or_default())));
                }
                Err(error) => error,
            };
            // A long audit outlives its snapshot. The server then offers the rest as it is now.
            if let kube::Error::Api(status) = &error
                && status.code == 410
                && go_on(status.metadata.as_ref().and_then(|it| it.continue_.clone()))
            {
                return Some(Ok((Vec::new(), 0)));
            }
            Some(Err(Diagnostic::new(format!("cannot list `{}`: {}", self.plural, explain(error)))))
        })
    }

    /// A list leaves the type out of its items.
    fn complete(&self, listed: &RawObject<DynamicObject>) -> Listed {
        let mut object = json!(listed.parse().ok_or_else(|| {
            let name = listed.metadata.name.as_deref().unwrap_or_default();
            Diagnostic::new(format!("cannot judge {} `{name}`: it nests too deeply", self.kind))
        })?);
        (object["apiVersion"], object["kind"]) = (json!(self.api_version), json!(self.kind));
        Ok(object)
    }
}
