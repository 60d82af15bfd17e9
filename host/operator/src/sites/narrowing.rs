//! Whether a component may replace a live CRD with its own.

use plimsoll_engine::{
    json::{items, text},
    site::DesiredObject,
};
use plimsoll_kube::objects::Remote;
use serde_json::Value;

use super::{
    outcome::{Reason, Result},
    ownership::{self, Ownership, conflict},
};
use crate::shared::{
    crd::{self, Loss, Severity},
    text::first_names,
};

const MAX_LOSSES_SHOWN: usize = 5;

fn describe(losses: &[Loss]) -> String {
    first_names(&Vec::from_iter(losses.iter().map(|it| it.what.clone())), MAX_LOSSES_SHOWN)
}

/// Why the CRD `live` must not become `after`, if there is a reason. The refusal is an error unless
/// the component also works with `live`, as it does after a rollback from an added field.
pub(super) async fn refusal_reason(
    remote: &Remote,
    desired: &DesiredObject,
    owner: Ownership,
    live: &Value,
    after: &Value,
) -> Result<Option<String>> {
    let is_allowed = desired.options.allow_narrowing
        || live["metadata"]["annotations"]["plimsoll.dev/allow-narrowing"] == "true";
    let mut losses = crd::losses(live, after);
    if is_allowed || losses.is_empty() {
        return Ok(None);
    }
    let key = &desired.key;
    let why = if owner == Ownership::Adopted && !ownership::may_adopt(desired, live) {
        format!(
            "{key} is not the component's, whose own would {} (to use it as it is, annotate its \
             template with `plimsoll.dev/preserve: \"true\"`; to replace it, either one with \
             `plimsoll.dev/adopt: \"true\"`)",
            describe(&losses)
        )
    } else {
        losses.retain(|it| it.harm > Severity::Relaxes);
        if losses.is_empty() || !crd::may_hold_objects(remote, live).await {
            return Ok(None);
        }
        format!(
            "{key} may hold objects, and applying it would {} (to go ahead, annotate it or its \
             template with `plimsoll.dev/allow-narrowing: \"true\"`)",
            describe(&losses)
        )
    };
    // Otherwise the API server would silently prune fields that the component writes.
    match crd::losses(&desired.object(), live).first() {
        Some(loss) if loss.harm == Severity::Loses => Reason::Conflict.stop(why),
        _ => Ok(Some(why)),
    }
}

/// A preserved CRD may have any schema, but must serve the versions of its template.
pub(super) fn check_preserved(desired: &DesiredObject, live: &Value) -> Result<()> {
    let served = |definition: &Value| -> Vec<String> {
        let versions = items(&definition["spec"]["versions"]).iter();
        versions.filter(|it| it["served"] == true).map(|it| text(&it["name"]).into()).collect()
    };
    let (key, present) = (&desired.key, served(live));
    match served(&desired.object()).into_iter().find(|it| !present.contains(it)) {
        Some(name) => conflict(key, &format!("is preserved, but does not serve `{name}`")),
        None => Ok(()),
    }
}
