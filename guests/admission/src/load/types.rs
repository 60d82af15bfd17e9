//! Warnings from the type checker.

use std::collections::BTreeMap;

use plimsoll_cel::check::policy::{Concern, Finding, Reviewer};
use plimsoll_sdk::{Diagnostic, Source};

use super::reader::Reader;
use crate::functions::has_lookup;

/// Checking stops after this many warnings, or this much text in the policies. A source that loads
/// without the check must not run into the limits on fuel and output because of it.
const MAX_WARNINGS: usize = 2000;
const MAX_BYTES: usize = 4 << 20;

/// Checks the expressions of `policies`, all of which have compiled.
pub(super) fn check<'p>(source: &Source, policies: impl Iterator<Item = &'p Reader<'p>>) {
    let (mut reviewer, mut warnings, mut bytes) = (Reviewer::new(is_portable(source)), 0, 0);
    for object in policies {
        let spec = object.get("spec");
        bytes += text_bytes(spec.value);
        if warnings >= MAX_WARNINGS || bytes > MAX_BYTES {
            let message =
                "types were not checked in this policy, or in those whose names sort later";
            let help = format!(
                "checking stops after {MAX_WARNINGS} warnings or {} MiB of policies",
                MAX_BYTES >> 20
            );
            return object.get("metadata").get("name").warn(message.into(), &help);
        }
        // Listing the items once keeps the work linear in a policy with many findings.
        let mut lists = BTreeMap::new();
        let is_checkable = |it: &Finding| {
            let field =
                it.keys.iter().fold(&spec.value[it.list][it.index], |value, key| &value[key]);
            !field.as_str().is_some_and(has_lookup)
        };
        for finding in
            reviewer.review(spec.value).into_iter().filter(is_checkable).take(MAX_WARNINGS)
        {
            let items = lists.entry(finding.list).or_insert_with(|| spec.get(finding.list).items());
            let warning = warning(&items[finding.index], finding);
            object.diagnostics.warnings.borrow_mut().push(warning);
            warnings += 1;
        }
    }
}

/// Whether the policies are meant for an API server too, as they are unless `module.yaml` says no.
fn is_portable(source: &Source) -> bool {
    let read = |content| plimsoll_yaml::read_all_utf8(content).ok()?.pop();
    source.get("module.yaml").and_then(read).is_none_or(|it| it.value["portable"] != false)
}

fn text_bytes(value: &serde_json::Value) -> usize {
    match value {
        serde_json::Value::Array(items) => items.iter().map(text_bytes).sum(),
        serde_json::Value::Object(fields) => fields.values().map(text_bytes).sum(),
        other => other.as_str().map_or(0, str::len),
    }
}

fn warning(item: &Reader<'_>, Finding { concern, keys, error, .. }: Finding) -> Diagnostic {
    let field = keys.iter().fold(item.clone(), |field, key| field.get(key));
    let message = match concern {
        Concern::Refused => {
            format!("the API server would refuse this expression: {}", error.message)
        }
        Concern::Mistake | Concern::Cost => error.message,
    };
    Diagnostic { message, position: field.offset_position(error.offset), help: error.help }
}
