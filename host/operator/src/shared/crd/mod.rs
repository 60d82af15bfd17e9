//! Installs, compares and repairs CustomResourceDefinitions without harming stored objects.

mod compare;
mod install;
mod own;
mod repair;

use plimsoll_engine::{
    json::{items, text},
    site::ObjectKey,
};
use plimsoll_kube::{discovery::Served, objects::Remote};
use serde_json::Value;

pub(crate) use self::{
    compare::{Loss, Severity, losses},
    install::install,
    own::{generated, read_definitions},
    repair::{covers, repair},
};

/// The version to read objects in: the storage version if served, which needs no conversion.
pub(crate) fn served(definition: &Value) -> Option<Served> {
    let spec = &definition["spec"];
    let versions = items(&spec["versions"]).iter().filter(|it| it["served"] == true);
    let version = text(&versions.max_by_key(|it| it["storage"] == true)?["name"]);
    let [kind, plural] = ["kind", "plural"].map(|name| text(&spec["names"][name]));
    let api_version = format!("{}/{version}", text(&spec["group"]));
    Some(Served::new(&api_version, kind, plural, spec["scope"] == "Namespaced"))
}

/// False only if the API server confirms that `definition` has no objects.
pub(crate) async fn may_hold_objects(remote: &Remote, definition: &Value) -> bool {
    let Some(served) = served(definition) else { return true };
    let all = ObjectKey::new(&served.resource.group, &served.resource.kind, "", "");
    remote.at(&served, &all).is_empty().await != Ok(true)
}
