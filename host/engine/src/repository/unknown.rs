//! Sets aside the verdicts that depend on values which another tool has yet to fill in.

use std::collections::BTreeSet;

use plimsoll_contract::admission::Action;
use plimsoll_manifests::{Cause, FieldError, Object, Reason, Skipped, UnknownValue};

use crate::admission::{Finding, pipeline::AdmissionResult};

/// How many fields of one object are named.
const MAX_FIELDS: usize = 5;

/// Whether `inner` is `outer` or lies inside it, and if so how many steps deep.
fn depth_in(inner: &str, outer: &str) -> Option<usize> {
    let rest = inner.strip_prefix(outer).filter(|it| it.is_empty() || it.starts_with('/'))?;
    Some(rest.matches('/').count())
}

/// Whether `error` may be gone once `value` is known.
fn depends_on(error: &FieldError, value: &UnknownValue) -> bool {
    match (depth_in(&error.pointer, &value.pointer), depth_in(&value.pointer, &error.pointer)) {
        _ if error.cause == Cause::NotServed => false,
        // A misspelt key is a mistake whatever its value is.
        (Some(_), _) => !error.is_about_key || value.is_key,
        // The API server names the map or the list for a mistake in one of its entries.
        (_, Some(1)) => !error.is_about_key && (error.cause == Cause::Invalid || value.is_removed),
        _ => false,
    }
}

/// Drops the API server's errors about unknown values, and returns those values. If a build that
/// did not run may complete the object, turns the errors about what is missing into warnings.
pub(super) fn drop_errors<'a>(
    result: &mut AdmissionResult,
    object: &'a Object,
) -> Vec<&'a UnknownValue> {
    let provenance = object.provenance();
    let mut used: Vec<_> =
        provenance.unknown.iter().filter(|it| it.is_removed || it.is_encrypted).collect();
    // The API server copies some values, such as a Namespace's name into a label.
    let is_needed = !provenance.unknown.is_empty() && !result.request.errors.is_empty();
    let (written, checked) =
        if is_needed { (object.value(), result.request.object()) } else { Default::default() };
    let is_copy = |error: &FieldError, value: &UnknownValue| {
        let original = written.pointer(&value.pointer).filter(|it| it.is_string());
        !error.is_about_key && original.is_some() && original == checked.pointer(&error.pointer)
    };
    result.request.errors.retain(|error| {
        if let Some(value) = provenance
            .unknown
            .iter()
            .find(|value| depends_on(error, value) || is_copy(error, value))
        {
            used.push(value);
            return false;
        }
        let is_about_labels =
            ["/selector", "/template/metadata/labels"].iter().any(|it| error.pointer.contains(it));
        let is_missing =
            matches!(error.cause, Cause::Required | Cause::NotFound) || is_about_labels;
        let may_change =
            provenance.is_incomplete && is_missing && error.cause != Cause::UnknownField;
        let warning =
            || format!("invalid, unless the build that did not run changes this: {error}");
        result.warnings.extend(may_change.then(warning));
        !may_change
    });
    used
}

/// Drops the modules' violations about fields that the object was checked without, and lists
/// `values` as not checked.
pub(super) fn account(finding: &mut Finding<'_>, object: &Object, values: &[&UnknownValue]) {
    let count = finding.violations.len();
    finding.violations.retain(|found| {
        let mut removed = values.iter().filter(|value| value.is_removed);
        !removed.any(|value| found.pointer.as_deref() == Some(&value.pointer))
    });
    if finding.violations.len() < count && finding.faults.is_empty() {
        finding.allowed = finding.violations.iter().all(|it| it.violation.action != Action::Deny);
    }
    for (is_encrypted, reason) in
        [(false, Reason::PlaceholderFields), (true, Reason::EncryptedFields)]
    {
        let of_kind = values.iter().filter(|value| value.is_encrypted == is_encrypted);
        let pointers: BTreeSet<_> = of_kind.map(|it| it.pointer.as_str()).collect();
        let name =
            |pointer: &&str| pointer[1..].replace('/', ".").replace("~1", "/").replace("~0", "~");
        let fields: Vec<_> = pointers.iter().take(MAX_FIELDS).map(name).collect();
        let more = if pointers.len() > MAX_FIELDS { " and more" } else { "" };
        if !fields.is_empty() {
            let detail = format!("{}: {}{more}", finding.subject(), fields.join(", "));
            finding
                .unchecked
                .push(Skipped::new(&object.file, reason).at(object.line).because(detail));
        }
    }
}
