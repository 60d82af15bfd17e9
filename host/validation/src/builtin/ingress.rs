//! Ingresses and IngressClasses.

use serde_json::Value;

use super::numbers::port;
use crate::{
    field::Field,
    syntax::{
        dns_1035_label, dns_label, dns_subdomain, domain_prefixed_path, ensure, parse_legacy_ip,
        path_segment, port_name,
    },
};

pub(super) fn ingress(ingress: Field<'_>, old: &Value) {
    let spec = ingress.get("spec");
    if !spec.has("rules") && !spec.has("defaultBackend") {
        spec.invalid("must have `rules` or a `defaultBackend`");
    }
    spec.optional("defaultBackend").into_iter().for_each(backend);
    let class = spec.get("ingressClassName");
    class.unset_or_matches(dns_subdomain);
    let annotations = ingress.get("metadata").shown_as(ingress).get("annotations");
    let annotation = annotations.get("kubernetes.io/ingress.class");
    if old.is_null() && class.is_set() && annotation.is_set() && annotation.value != class.value {
        annotation.invalid("must be the same as `spec.ingressClassName`");
    }
    for tls in spec.get("tls").items() {
        tls.get("hosts").items().for_each(|name| name.matches(host));
        tls.get("secretName").empty_or_matches(dns_subdomain);
    }
    for rule in spec.get("rules").items() {
        rule.get("host").empty_or_matches(|name| {
            ensure(parse_legacy_ip(name).is_none(), "must be a DNS name, not an IP address")?;
            host(name)
        });
        let paths = rule.optional("http").and_then(|http| http.get("paths").require());
        paths.into_iter().flat_map(Field::items).for_each(path);
    }
}

fn host(name: &str) -> Result<(), &'static str> {
    let rest = name.strip_prefix("*.").unwrap_or(name);
    ensure(!rest.contains('*'), "a wildcard must be the whole first label, as in `*.example.com`")?;
    ensure(name.len() <= 253, "may have at most 253 characters")?;
    dns_subdomain(rest)
}

fn path(entry: Field<'_>) {
    let (kind, path) = (entry.get("pathType"), entry.get("path"));
    kind.require_one_of(&["Exact", "ImplementationSpecific", "Prefix"]);
    let absolute = |path: &str| ensure(path.starts_with('/'), "must start with `/`");
    match kind.text() {
        "Exact" | "Prefix" => {
            path.matches(absolute);
            path.matches(|path| {
                let has_step =
                    ["//", "/./", "/../", "%2f", "%2F"].iter().any(|it| path.contains(it));
                ensure(
                    !has_step && !path.ends_with("/..") && !path.ends_with("/."),
                    "may not have `//`, `%2F`, or `.` or `..` as a step",
                )
            });
        }
        "ImplementationSpecific" => path.empty_or_matches(absolute),
        _ => {}
    }
    if kind.is_set() {
        backend(entry.get("backend"));
    }
}

fn backend(backend: Field<'_>) {
    match (backend.optional("service"), backend.optional("resource")) {
        (None, Some(resource)) => reference(resource),
        (Some(service), None) => {
            service.get("name").require_matching(dns_1035_label);
            let target = service.get("port");
            if target.has("name") == target.has("number") {
                return target
                    .shown_as(backend)
                    .invalid("the Service's port must have exactly one of `name` and `number`");
            }
            target.get("name").unset_or_matches(port_name);
            port(target.get("number"));
        }
        _ => backend.invalid("must have exactly one of `service` and `resource`"),
    }
}

fn reference(reference: Field<'_>) {
    reference.get("apiGroup").unset_or_matches(dns_subdomain);
    reference.get("kind").require_matching(path_segment);
    reference.get("name").require_matching(path_segment);
}

pub(super) fn ingress_class(class: Field<'_>, old: &Value) {
    let spec = class.get("spec");
    let controller = spec.get("controller");
    controller.require_matching(domain_prefixed_path);
    controller.max_len(250);
    if !old.is_null() {
        controller.immutable(&old["spec"]["controller"]);
    }
    let Some(parameters) = spec.optional("parameters") else { return };
    reference(parameters);
    let (scope, namespace) = (parameters.get("scope"), parameters.get("namespace"));
    scope.one_of(&["Cluster", "Namespace"]);
    match scope.text() {
        "Cluster" => namespace.forbid("may not be set when the scope is `Cluster`"),
        "Namespace" => namespace.require_matching(dns_label),
        _ => {}
    }
}
