//! The steps of validating a custom resource, in the server's order.

use plimsoll_contract::facts::group;
use plimsoll_defaults::tree;
use serde_json::{Value, json};

use super::{
    change::Change,
    kind::CustomKind,
    openapi,
    rules::Rules,
    schema::{PRESERVE_UNKNOWN, Schema, integer},
    structure,
};
use crate::{
    error::{Cause, FieldError},
    field::{self, Field},
    metadata::object_metadata,
    syntax,
};

/// The result of validating a custom resource.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Why the API server refuses it.
    pub errors: Vec<FieldError>,
    /// The failures that an update is forgiven, because it leaves the value as it was.
    pub warnings: Vec<String>,
    /// Each rule and pattern that could not be applied, with the reason.
    pub unchecked: Vec<String>,
}

impl CustomKind {
    /// Validates an object that is pruned and defaulted. `old` is `null` unless it is an update.
    pub fn validate(&self, object: &Value, old: &Value) -> Report {
        let schema = Schema(self.unpruned_schema.as_ref().unwrap_or(&self.schema));
        let change = (!old.is_null()).then_some(Change { schema, new: object, old });
        let (mut rules, mut unchecked) = (Rules::default(), Vec::new());
        let errors = field::validate(object, |root| {
            object_metadata(root, old, syntax::dns_subdomain);
            let findings = openapi::check(root, schema, change);
            let patterns = findings.unusable_patterns.iter();
            unchecked.extend(patterns.map(|it| format!("the pattern `{it}` does not compile")));
            let has_right_types = findings.report();
            scale(root, &self.scale);
            let has_resources = structure::embedded_resources(root, schema);
            // An object that already has repeated items may keep them, and gain more.
            if field::validate(old, |old| structure::unique_items(old, schema)).is_empty() {
                structure::unique_items(root, schema);
            }
            if has_right_types && has_resources {
                rules.check(root, schema, change, &|| false);
            }
        });
        let forgiven = field::validate(object, |root| {
            if rules.has_forgiven {
                Rules::of_forgiven().check(root, schema, change, &|| false);
            }
        });
        unchecked.extend(rules.unevaluated);
        Report { errors, warnings: forgiven.iter().map(ToString::to_string).collect(), unchecked }
    }
}

/// Checks the fields that the `scale` subresource reads.
fn scale(root: Field<'_>, paths: &Value) {
    for (keyword, path) in tree::entries(paths) {
        let Some(names) = tree::text(path).strip_prefix('.') else { continue };
        let field = names.split('.').fold(root, Field::get).shown_as(root.get(tree::text(path)));
        let (fits, wanted) = match keyword.as_str() {
            "labelSelectorPath" => (field.value.is_string(), "a string"),
            _ => {
                let is_count =
                    integer(field.value).is_some_and(|it| (0..=i32::MAX.into()).contains(&it));
                (is_count, "an integer between 0 and 2147483647")
            }
        };
        if !fits && !is_absent(root.value, names) {
            field.invalid(format!("must be {wanted}, for the `scale` subresource"));
        }
    }
}

/// Whether the dotted `path` leads through maps to a missing key, or into a `null`.
fn is_absent(value: &Value, path: &str) -> bool {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    match (value.get(name), rest) {
        (None, _) => value.is_object() || value.is_null(),
        (Some(child), rest) => rest.is_some_and(|rest| is_absent(child, rest)),
    }
}

/// Validates only the metadata of an object whose schema is unknown.
///
/// Other tools' files also have an `apiVersion` and a `kind`. They have no metadata, or fields in it
/// that are nothing like Kubernetes' own, and get no errors.
pub fn validate_metadata(object: &Value, old: &Value, is_builtin: bool) -> Vec<FieldError> {
    const ADDED_BY_SERVER: [&str; 4] = ["creationTimestamp", "generation", "namespace", "uid"];
    let mut decoded = json!({"metadata": object["metadata"]});
    let schema = json!({PRESERVE_UNKNOWN: true});
    let mut errors: Vec<_> = match plimsoll_defaults::Schema::Custom(&schema).decode(&mut decoded) {
        Ok(unknown) => unknown.into_iter().map(FieldError::from).collect(),
        Err(malformed) => {
            let (path, pointer, detail) = ("metadata".into(), malformed.pointer, malformed.message);
            return vec![FieldError {
                path,
                pointer,
                cause: Cause::Invalid,
                detail,
                is_about_key: false,
            }];
        }
    };
    let is_bare =
        tree::entries(&object["metadata"]).all(|(key, _)| ADDED_BY_SERVER.contains(&&**key));
    // A CRD's group has a dot. Backstage has Kubernetes' form, but its own rules for names.
    let own_group = group(tree::text(&object["apiVersion"]));
    let is_other_tool = !own_group.contains('.') || own_group.ends_with("backstage.io");
    if !is_builtin
        && (is_bare || is_other_tool || errors.iter().any(|unknown| unknown.detail.is_empty()))
    {
        return Vec::new();
    }
    // OpenShift serves many of its kinds without CRDs, and allows names such as `system:admin`.
    let has_own_names = is_builtin || own_group.ends_with(".openshift.io");
    let name = if has_own_names { syntax::path_segment } else { syntax::dns_subdomain };
    errors.extend(field::validate(&decoded, |object| object_metadata(object, old, name)));
    errors
}
