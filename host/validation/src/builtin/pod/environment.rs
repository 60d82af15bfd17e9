//! Environment variables, and the references to a Pod's own fields that volumes share with them.

use crate::{
    builtin::resources::is_huge_pages,
    field::{Field, Syntax},
    syntax::{complete_prefix, data_key, dns_subdomain, ensure, qualified_name},
};

const VARIABLE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const SOURCES: [&str; 4] = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"];
const BYTE_DIVISORS: &[&str] =
    &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub(super) fn variables(container: Field<'_>) {
    for variable in container.get("env").items() {
        variable.get("name").require_matching(name_syntax(variable));
        let Some(source) = variable.optional("valueFrom") else { continue };
        if SOURCES.iter().filter(|name| source.has(name)).count() != 1 {
            source.invalid(format!("must have exactly one of `{}`", SOURCES.join("`, `")));
        } else if variable.has("value") {
            source.invalid("may not be set beside `value`");
        }
        // `spec.host` is the former name of `spec.nodeName`.
        if let Some(reference) =
            source.optional("fieldRef").filter(|it| it.value["fieldPath"] != "spec.host")
        {
            field_reference(reference, VARIABLE_FIELDS);
        }
        source.optional("resourceFieldRef").into_iter().for_each(resource_reference);
        for reference in
            ["configMapKeyRef", "secretKeyRef"].into_iter().filter_map(|it| source.optional(it))
        {
            reference.get("name").matches(dns_subdomain);
            reference.get("key").require_matching(data_key);
        }
    }
    let sources = container.get("envFrom");
    for source in sources.items() {
        source.get("prefix").empty_or_matches(name_syntax(source));
        if source.has("configMapRef") == source.has("secretRef") {
            source
                .shown_as(sources)
                .invalid("must have exactly one of `configMapRef` and `secretRef`");
        }
        let references =
            ["configMapRef", "secretRef"].into_iter().filter_map(|it| source.optional(it));
        for name in references.filter_map(|reference| reference.get("name").require()) {
            name.text_matches(&complete_prefix(name.text()), dns_subdomain);
        }
    }
}

fn name_syntax(field: Field<'_>) -> Syntax {
    if field.since(32) { variable_name } else { strict_variable_name }
}

fn strict_variable_name(text: &str) -> Result<(), &'static str> {
    let has_others = text.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    ensure(
        !has_others
            && !text.starts_with(|c: char| c.is_ascii_digit())
            && !text.starts_with("..")
            && text != ".",
        "before Kubernetes 1.32, a variable's name must be letters, digits, `_`, `-` and `.`, with no digit first",
    )
}

fn variable_name(text: &str) -> Result<(), &'static str> {
    ensure(
        text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'='),
        "a variable's name must be printable ASCII characters other than `=`",
    )
}

pub(super) fn field_reference(reference: Field<'_>, fields: &[&str]) {
    let Some(path) = reference.get("fieldPath").require() else { return };
    if reference.value["apiVersion"] != "v1" {
        return reference.get("apiVersion").shown_as(path).invalid("`apiVersion` must be `v1`");
    }
    match path.text().strip_suffix("']").and_then(|text| text.split_once("['")) {
        Some(("metadata.labels", key)) => {
            path.shown_as(reference).text_matches(key, qualified_name)
        }
        Some(("metadata.annotations", key)) => {
            path.shown_as(reference).text_matches(&key.to_lowercase(), qualified_name);
        }
        Some(_) => path.invalid("only `metadata.labels` and `metadata.annotations` take a key"),
        None => path.one_of(fields),
    }
}

pub(super) fn resource_reference(reference: Field<'_>) {
    let Some(resource) = reference.get("resource").require() else { return };
    let divisors = match resource.text().split_once('.') {
        Some(("limits" | "requests", "cpu")) => &["1", "1m"],
        Some(("limits" | "requests", "memory" | "ephemeral-storage")) => BYTE_DIVISORS,
        Some(("limits" | "requests", name)) if is_huge_pages(name) => BYTE_DIVISORS,
        _ => {
            return resource.one_of(&[
                "limits.cpu",
                "limits.memory",
                "limits.ephemeral-storage",
                "requests.cpu",
                "requests.memory",
                "requests.ephemeral-storage",
            ]);
        }
    };
    let divisor = reference.get("divisor");
    if divisor.text() != "0" {
        divisor.one_of(divisors);
    }
}
