//! The reference of resource fields, made from the CRDs' schemas.

use serde_json::Value;

use super::markdown::{inline, sentence, table};

/// An object with this many fields is listed once, and its other uses refer to that place.
const SHARED_FIELDS: usize = 4;

/// The schema keywords that constrain a value, and their names in the manual.
const CONSTRAINTS: [(&str, &str); 7] = [
    ("minimum", "Minimum"),
    ("maximum", "Maximum"),
    ("minLength", "Minimum length"),
    ("maxLength", "Maximum length"),
    ("minItems", "Minimum items"),
    ("maxItems", "Maximum items"),
    ("pattern", "Pattern"),
];

struct Field<'a> {
    kind: &'a str,
    /// Such as `spec.grants.read[].kind`.
    path: String,
    schema: &'a Value,
    required: bool,
}

/// The schema that holds a field's own fields, and what leads to it in a path.
fn element(schema: &Value) -> (&Value, &'static str) {
    match (&schema["items"], &schema["additionalProperties"]) {
        (items @ Value::Object(_), _) => (items, "[]"),
        (_, values @ Value::Object(_)) => (values, ".*"),
        _ => (schema, ""),
    }
}

fn collect<'a>(kind: &'a str, prefix: &str, parent: &'a Value, fields: &mut Vec<Field<'a>>) {
    for (name, schema) in parent["properties"].as_object().into_iter().flatten() {
        let required =
            parent["required"].as_array().is_some_and(|all| all.contains(&name[..].into()));
        let (inner, step) = element(schema);
        fields.push(Field { kind, path: format!("{prefix}{name}"), schema, required });
        collect(kind, &format!("{prefix}{name}{step}."), inner, fields);
    }
}

/// The least nested field that has the same fields as `field`, if that is another one.
fn listed_at<'a>(field: &Field<'_>, all: &'a [Field<'a>]) -> Option<&'a Field<'a>> {
    let own = &element(field.schema).0["properties"];
    own.as_object().filter(|fields| fields.len() >= SHARED_FIELDS)?;
    let alike = all.iter().filter(|other| element(other.schema).0["properties"] == *own);
    let first = alike.min_by_key(|other| other.path.split('.').count())?;
    ((first.kind, &first.path) != (field.kind, &field.path)).then_some(first)
}

fn type_name(schema: &Value) -> String {
    match element(schema) {
        (items, "[]") => format!("list of {}", type_name(items)),
        (values, ".*") => format!("map of {}", type_name(values)),
        _ => schema["type"].as_str().unwrap_or("any").into(),
    }
}

fn code(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => format!("`{text}`"),
        Value::Number(number) => format!("`{}`", number.as_f64().unwrap()),
        other => format!("`{other}`"),
    }
}

fn description(schema: &Value) -> String {
    let mut text = sentence(&inline(schema["description"].as_str().unwrap_or_default()));
    if let Some(values) = schema["enum"].as_array() {
        let values: Vec<_> = values.iter().filter(|it| !it.is_null()).map(code).collect();
        text += &format!(" One of {}.", values.join(", "));
    }
    for (keyword, label) in CONSTRAINTS {
        if let Some(value) = schema.get(keyword) {
            text += &format!(" {label}: {}.", code(value));
        }
    }
    for rule in schema["x-kubernetes-validations"].as_array().into_iter().flatten() {
        let message = rule["message"].as_str().map_or_else(|| code(&rule["rule"]), inline);
        text += &format!(" Validation: {}", sentence(&message));
    }
    text
}

fn rows(kind: &str, all: &[Field<'_>]) -> Vec<[String; 4]> {
    let (mut rows, mut skipped) = (Vec::new(), None::<String>);
    for field in all.iter().filter(|field| field.kind == kind) {
        if skipped.as_ref().is_some_and(|prefix| field.path.starts_with(prefix)) {
            continue;
        }
        let mut text = description(field.schema);
        if let Some(Field { kind, path, .. }) = listed_at(field, all) {
            text += &format!(" Same fields as `{path}` of [{kind}](#{}).", kind.to_lowercase());
            skipped = Some(format!("{}{}.", field.path, element(field.schema).1));
        }
        let default = match &field.schema["default"] {
            _ if field.required => "required".into(),
            // The defaults of an object are in the rows of its fields.
            Value::Null | Value::Object(_) => String::new(),
            default => code(default),
        };
        rows.push([format!("`{}`", field.path), type_name(field.schema), default, text]);
    }
    rows
}

pub(super) fn page(definitions: &[Value]) -> String {
    let mut kinds = Vec::new();
    for spec in definitions.iter().map(|definition| &definition["spec"]) {
        let [version] = spec["versions"].as_array().unwrap().as_slice() else {
            panic!("this page shows only one version of each kind");
        };
        kinds.push((spec["names"]["kind"].as_str().unwrap(), spec, version));
    }
    // Module comes first, since other kinds reuse its fields.
    kinds.sort_by_key(|(kind, ..)| (*kind != "Module", *kind));
    let mut fields = Vec::new();
    for (kind, _, version) in &kinds {
        collect(kind, "", &version["schema"]["openAPIV3Schema"], &mut fields);
    }
    let mut page = String::new();
    for (kind, spec, version) in kinds {
        let [group, name] = [&spec["group"], &version["name"]].map(|it| it.as_str().unwrap());
        let scope = if spec["scope"] == "Cluster" { "cluster-scoped" } else { "namespaced" };
        let about = description(&version["schema"]["openAPIV3Schema"]);
        page += &format!("## {kind}\n\n{about}\n\n`{group}/{name}`, {scope}.\n\n");
        page += &table(["Field", "Type", "Default", "Description"], &rows(kind, &fields));
    }
    page
}
