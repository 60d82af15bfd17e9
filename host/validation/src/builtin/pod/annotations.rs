//! The annotations of a Pod that the API server interprets.

use std::{cell::LazyCell, collections::HashMap};

use super::container::containers;
use crate::{
    field::Field,
    syntax::{descending_path, ensure},
};

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";

/// `is_new` says whether the annotations must also agree with the fields that replaced them.
pub(super) fn annotations(annotations: Field<'_>, spec: Field<'_>, is_new: bool) {
    let by_name = LazyCell::new(|| {
        let mut by_name = HashMap::new();
        for container in containers(spec).chain(spec.get("ephemeralContainers").items()) {
            by_name.entry(container.get("name").text()).or_insert(container);
        }
        by_name
    });
    let named = |name: &str| by_name.get(name).copied();
    for (key, annotation) in annotations.entries() {
        let context = spec.get("securityContext");
        let profile = if let Some(name) = key.strip_prefix(APP_ARMOR) {
            annotation.matches(app_armor_profile);
            let Some(container) = named(name) else {
                annotation.invalid("the Pod has no container of this name");
                continue;
            };
            let own = container.get("securityContext").optional("appArmorProfile");
            own.or(context.optional("appArmorProfile"))
                .filter(|_| spec.value["os"]["name"] != "windows")
        } else if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) {
            annotation.shown_as(annotations.get(key)).matches(seccomp_profile);
            let owner = key.strip_prefix(CONTAINER_SECCOMP).map_or(Some(spec), named);
            owner.and_then(|owner| owner.get("securityContext").optional("seccompProfile"))
        } else {
            other(key, annotation, spec);
            None
        };
        profile.filter(|_| is_new).into_iter().for_each(|it| agree(it, annotation.text()));
    }
}

fn other(key: &str, annotation: Field<'_>, spec: Field<'_>) {
    let text = annotation.text();
    match key {
        "controller.kubernetes.io/pod-deletion-cost" => {
            if text.parse::<i32>().is_err() || text.starts_with(['+', '0']) && text != "0" {
                annotation.invalid("must be an integer of at most 32 bits");
            }
        }
        "kubernetes.io/config.mirror" if !spec.has("nodeName") => {
            annotation.invalid("a mirror Pod needs `nodeName`");
        }
        _ => {}
    }
}

fn app_armor_profile(text: &str) -> Result<(), &'static str> {
    ensure(
        matches!(text, "" | "runtime/default" | "unconfined") || text.starts_with("localhost/"),
        "must be `runtime/default`, `unconfined` or `localhost/NAME`",
    )
}

fn seccomp_profile(text: &str) -> Result<(), &'static str> {
    match text.strip_prefix("localhost/") {
        Some(path) => descending_path(path),
        None => ensure(
            matches!(text, "runtime/default" | "docker/default" | "unconfined"),
            "must be `runtime/default`, `unconfined` or `localhost/PATH`",
        ),
    }
}

fn agree(profile: Field<'_>, annotation: &str) {
    let (kind, name) = (profile.get("type"), profile.get("localhostProfile"));
    let wrong = match (kind.text(), annotation.strip_prefix("localhost/")) {
        ("Localhost", Some(path)) if path != name.text() => name,
        ("Localhost", None) => kind,
        ("Unconfined", _) if annotation != "unconfined" => kind,
        ("RuntimeDefault", _) if !matches!(annotation, "runtime/default" | "docker/default") => {
            kind
        }
        _ => return,
    };
    wrong.forbidden("must agree with the Pod's annotation for the same profile");
}
