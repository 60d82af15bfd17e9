//! The versions of a CRD, apart from the insides of their schemas.

use std::collections::HashSet;

use plimsoll_defaults::tree;

use crate::{
    custom::{field_path, schema::Schema},
    error::Cause,
    field::Field,
    syntax::{dns_1035_label, ensure},
};

const MAX_WARNING_BYTES: usize = 256;
const MAX_SELECTABLE_FIELDS: usize = 8;

/// The keywords that the root of a schema cannot have beside the `status` subresource, since the
/// schema of `status` alone could not be derived from them.
const NOT_WITH_STATUS: [&str; 14] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "default",
    "enum",
    "maxProperties",
    "minProperties",
    "not",
    "nullable",
    "oneOf",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
];

/// Whether all versions have the same `name`. The server then treats it as a field of `spec`.
fn is_shared(spec: Field<'_>, name: &str) -> bool {
    let versions = tree::items(&spec.value["versions"]);
    versions.windows(2).all(|pair| pair[0][name] == pair[1][name])
}

/// The field `name` of each version, under the path that the server gives it.
fn each<'a>(spec: Field<'a>, name: &'a str, shared_name: &'a str) -> Vec<Field<'a>> {
    let fields = spec.get("versions").items().map(|version| version.get(name));
    match is_shared(spec, name) {
        true => fields.take(1).map(|field| field.shown_as(spec.get(shared_name))).collect(),
        false => fields.collect(),
    }
}

/// The root of each different schema.
pub(super) fn schemas(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    each(spec, "schema", "validation").into_iter().filter_map(|it| it.optional("openAPIV3Schema"))
}

pub(super) fn check(spec: Field<'_>) {
    let has_one_schema = is_shared(spec, "schema");
    let shares_fields = is_shared(spec, "selectableFields");
    for version in spec.get("versions").items() {
        version.get("name").matches(dns_1035_label);
        deprecation(version);
        let schema = version.get("schema");
        let Some(root) = schema.optional("openAPIV3Schema") else {
            schema.get("openAPIV3Schema").required("each version needs a schema");
            continue;
        };
        if version.get("subresources").has("status") {
            let shared = spec.get("validation").get("openAPIV3Schema");
            root_with_status(if has_one_schema { root.shown_as(shared) } else { root });
        }
        let Some(fields) = version.optional("selectableFields") else { continue };
        let shown =
            if shares_fields { fields.shown_as(spec.get("selectableFields")) } else { fields };
        match has_one_schema == shares_fields {
            true => selectable_fields(shown, Schema(root.value)),
            false => shown.invalid("the versions must have the same schema if, and only if, they have the same selectable fields"),
        }
    }
    for subresources in each(spec, "subresources", "subresources") {
        subresources.optional("scale").into_iter().for_each(scale);
    }
    let columns = "additionalPrinterColumns";
    each(spec, columns, columns).into_iter().flat_map(Field::items).for_each(column);
}

fn deprecation(version: Field<'_>) {
    let Some(warning) = version.optional("deprecationWarning") else { return };
    if !version.get("deprecated").is_true() {
        warning.invalid("only a deprecated version may have one");
    } else if !(1..=MAX_WARNING_BYTES).contains(&warning.len()) {
        warning.invalid(format!("must have 1 to {MAX_WARNING_BYTES} bytes"));
    } else if warning.text().contains(|c: char| c.is_control() || c.is_whitespace() && c != ' ') {
        warning.invalid("must be one line of printable characters");
    }
}

fn root_with_status(root: Field<'_>) {
    if let Some(keyword) = NOT_WITH_STATUS.into_iter().find(|keyword| root.has(keyword)) {
        let rule = format!("may not have `{keyword}` at the root beside the `status` subresource");
        root.get(keyword).shown_as(root).invalid(rule);
    }
}

fn scale(scale: Field<'_>) {
    let under = |path: Option<Field<'_>>, parents: &[&str]| {
        if let Some(path) =
            path.filter(|path| !parents.iter().any(|it| path.text().starts_with(it)))
        {
            path.invalid(format!("must be a path that starts with `{}`", parents.join("` or `")));
        }
    };
    under(scale.get("specReplicasPath").require(), &[".spec."]);
    under(scale.get("statusReplicasPath").require(), &[".status."]);
    under(scale.get("labelSelectorPath").non_empty(), &[".spec.", ".status."]);
}

fn column(column: Field<'_>) {
    const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
    const FORMATS: [&str; 8] =
        ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
    column.get("name").require();
    column.get("type").require_one_of(&TYPES);
    column.get("format").one_of(&FORMATS);
    let path = column.get("jsonPath").shown_as(column.get("JSONPath"));
    path.require_matching(|path| ensure(path.starts_with('.'), "must start with `.`"));
}

fn selectable_fields(fields: Field<'_>, schema: Schema<'_>) {
    let mut seen = HashSet::new();
    for path in fields.items().filter_map(|field| field.get("jsonPath").require()) {
        let target =
            field_path::resolve(path.text(), schema).filter(|_| !path.text().contains('['));
        let Some(target) = target else {
            path.invalid("must be the path of a field of the schema, such as `.spec.color`");
            continue;
        };
        if target.keys.first().is_some_and(|key| key == "metadata") {
            path.invalid("may not be a field of `metadata`");
        }
        if !matches!(target.schema.text("type"), "boolean" | "integer" | "string") {
            path.invalid("must be a string, a boolean or an integer");
        }
        path.unique(&mut seen, target.shown);
    }
    if seen.len() > MAX_SELECTABLE_FIELDS {
        fields.report(Cause::TooMany, format!("may have at most {MAX_SELECTABLE_FIELDS} items"));
    }
}
