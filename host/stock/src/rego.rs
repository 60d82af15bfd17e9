//! Recognizes the sources that need the interpreter of Rego.

use plimsoll_runtime::Source;
use serde_json::Value;

pub(crate) fn is_in(source: &Source) -> bool {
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
