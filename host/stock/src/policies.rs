//! Recognizes the policies of other engines, whose guests are larger.

use plimsoll_runtime::Source;
use serde_json::Value;

/// Whether `source` may have policies of Kyverno or Constraints of Gatekeeper.
pub(crate) fn has_foreign(source: &Source) -> bool {
    let texts = source.files().values().filter_map(|bytes| str::from_utf8(bytes).ok());
    texts
        .into_iter()
        .any(|it| it.contains("policies.kyverno.io/v1") || it.contains("constraints.gatekeeper.sh"))
}

pub(crate) fn has_rego(source: &Source) -> bool {
    source.files().iter().any(|(path, bytes)| path.ends_with(".rego") || has_template(bytes))
}

fn has_template(bytes: &[u8]) -> bool {
    // Most sources have none, and should not be parsed for it.
    str::from_utf8(bytes).is_ok_and(|text| text.contains("templates.gatekeeper.sh"))
        && plimsoll_yaml::read_all_utf8(bytes)
            .is_ok_and(|all| all.iter().any(|it| runs_rego(&it.value)))
}

/// Whether `object`, or an item of it, is a template whose Rego runs. CEL goes first, if it has both.
fn runs_rego(object: &Value) -> bool {
    let target = &object["spec"]["targets"][0];
    let mut engines = target["code"].as_array().into_iter().flatten();
    target.is_object() && !engines.any(|it| it["engine"] == "K8sNativeValidation")
        || object["items"].as_array().is_some_and(|items| items.iter().any(runs_rego))
}
