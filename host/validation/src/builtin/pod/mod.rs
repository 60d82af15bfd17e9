//! Pods, and the templates of Pods.

mod annotations;
mod container;
mod environment;
mod probes;
mod scheduling;
mod security;
mod spec;
mod update;
mod volumes;

use serde_json::Value;

pub(super) use self::scheduling::{TAINT_EFFECTS, tolerations};
use crate::{field::Field, metadata};

pub(super) fn pod(pod: Field<'_>, old: &Value) {
    let spec = pod.get("spec");
    annotations::annotations(pod.get("metadata").get("annotations"), spec, old.is_null());
    spec::spec(spec, None);
    for image in container::containers(spec).map(|container| container.get("image")) {
        if image.text().trim() != image.text() {
            image.invalid("may not start or end with white space");
        }
    }
    if !old.is_null() {
        return update::update(pod, old);
    }
    spec.get("ephemeralContainers").forbid("a new Pod has none; add them with `kubectl debug`");
    if spec.has("schedulingGates") {
        spec.get("nodeName").forbid("may not be set while the Pod has `schedulingGates`");
    }
}

/// `claims` is set for a StatefulSet, and names the volumes that it adds to each Pod.
pub(super) fn template(template: Field<'_>, claims: Option<&[&str]>) {
    let (metadata, spec) = (template.get("metadata").shown_as(template), template.get("spec"));
    metadata::labels(metadata.get("labels"));
    metadata::annotations(metadata.get("annotations"));
    annotations::annotations(metadata.get("annotations"), spec, true);
    // Before 1.34, a StatefulSet's spec for its Pods was checked only when they were created.
    if claims.is_some() && !spec.since(34) {
        return;
    }
    spec::spec(spec, claims);
    spec.get("ephemeralContainers").forbid("a template may have none");
}
