//! A CRD's names, its list of versions and its conversion, and the order of the schemas' checks.

use std::collections::HashSet;

use plimsoll_cel::check::Dialect;
use plimsoll_defaults::tree::{items, text};
use serde_json::Value;

use super::{expressions, keywords, structural, version};
use crate::{
    builtin::webhook_client,
    custom::{programs, structure::kind_name},
    error::FieldError,
    field::{self, Field},
    metadata::object_metadata,
    syntax::{dns_1035_label, dns_subdomain, ensure},
    versions::KubernetesVersion,
};

const APPROVAL: &str = "api-approved.kubernetes.io";

/// Validates a decoded CRD of `apiextensions.k8s.io/v1`. `old` is `null` unless it is an update.
pub fn validate_definition(
    crd: &Value,
    old: &Value,
    release: KubernetesVersion,
) -> Vec<FieldError> {
    let mut errors = field::validate(crd, |crd| {
        object_metadata(crd, old, dns_subdomain);
        names(crd, old);
        approval(crd, old);
        versions(crd.get("spec"));
        conversion(crd.get("spec"), old);
        if !old.is_null() {
            update(crd, old);
        }
    });
    // A stored expression, and any in a later release, may use more functions.
    let is_new = old.is_null() && release <= KubernetesVersion::default();
    let dialect = if is_new { Dialect::New } else { Dialect::Stored };
    let schemas = schema_errors(crd, dialect);
    // A CRD that an older release has stored with such mistakes can still be updated.
    let was_stored = !old["metadata"]["resourceVersion"].is_null();
    if !schemas.is_empty() && (!was_stored || schema_errors(old, dialect).is_empty()) {
        errors.extend(schemas);
    }
    errors
}

/// Each step assumes that the earlier ones have passed.
fn schema_errors(crd: &Value, dialect: Dialect) -> Vec<FieldError> {
    let step = |check: &dyn Fn(Field<'_>)| {
        field::validate(crd, |crd| version::schemas(crd.get("spec")).for_each(check))
    };
    let mut errors = step(&keywords::check);
    if !errors.iter().any(keywords::is_unsupported) {
        errors.extend(step(&structural::check));
    }
    if errors.is_empty() {
        errors = step(&|root| expressions::check(root, dialect));
    }
    if errors.is_empty() {
        errors = step(&keywords::defaults);
    }
    errors
}

fn names(crd: Field<'_>, old: &Value) {
    let (spec, name) = (crd.get("spec"), crd.get("metadata").get("name"));
    let (group, names) = (spec.get("group"), spec.get("names"));
    let expected = format!("{}.{}", names.get("plural").text(), group.text());
    if old.is_null() && !name.is_empty() && name.text() != expected {
        name.invalid("must be `spec.names.plural`, a dot and `spec.group`");
    }
    group.require_matching(|group| {
        dns_subdomain(group)?;
        ensure(group.contains('.'), "must be a domain with at least one dot")
    });
    spec.get("scope").require_one_of(&["Cluster", "Namespaced"]);
    ["plural", "singular"].iter().for_each(|it| names.get(it).require_matching(dns_1035_label));
    let (kind, list_kind) = (names.get("kind"), names.get("listKind"));
    [kind, list_kind].into_iter().filter_map(Field::require).for_each(kind_name);
    if !kind.is_empty() && kind.value == list_kind.value {
        list_kind.invalid("must differ from `kind`");
    }
    for list in ["shortNames", "categories"] {
        names.get(list).items().for_each(|name| name.matches(dns_1035_label));
    }
    let preserve = spec.get("preserveUnknownFields");
    if preserve.is_true() && old["spec"]["preserveUnknownFields"] != true {
        preserve
            .invalid("may not be true; set `x-kubernetes-preserve-unknown-fields` in the schema");
    }
}

#[derive(PartialEq)]
enum Approval {
    Given,
    Missing,
    Malformed,
}

/// The groups of the Kubernetes project need an annotation that names their review.
fn approval(crd: Field<'_>, old: &Value) {
    let group = format!(".{}", crd.get("spec").get("group").text());
    let state = |annotation: &Value| match text(annotation) {
        "" => Approval::Missing,
        reason if reason.starts_with("unapproved") => Approval::Given,
        url if programs::holds("url(self).getHost() != ''", url) => Approval::Given,
        _ => Approval::Malformed,
    };
    let annotation = crd.get("metadata").get("annotations").key(APPROVAL);
    let found = state(annotation.value);
    let is_kept = !old.is_null() && found == state(&old["metadata"]["annotations"][APPROVAL]);
    let rule = "a group of the Kubernetes project needs the URL of its review, or a reason that starts with `unapproved`";
    match found {
        _ if is_kept || ![".k8s.io", ".kubernetes.io"].iter().any(|it| group.ends_with(it)) => {}
        Approval::Missing => annotation.required(rule),
        Approval::Malformed => annotation.invalid(rule),
        Approval::Given => {}
    }
}

fn versions(spec: Field<'_>) {
    let versions = spec.get("versions");
    version::check(spec);
    let mut seen = HashSet::new();
    for name in versions.items().map(|version| version.get("name")) {
        if !seen.insert(name.text()) {
            name.shown_as(versions).invalid("two versions have the same name");
        }
    }
    if versions.items().filter(|it| it.get("storage").is_true()).count() != 1 {
        versions.invalid("exactly one version must have `storage: true`");
    }
}

fn conversion(spec: Field<'_>, old: &Value) {
    let conversion = spec.get("conversion");
    let (strategy, webhook) = (conversion.get("strategy"), conversion.get("webhook"));
    let client = webhook.get("clientConfig").shown_as(conversion.get("webhookClientConfig"));
    let reviews = "conversionReviewVersions";
    let reviews = webhook.get(reviews).shown_as(conversion.get(reviews));
    strategy.require_one_of(&["None", "Webhook"]);
    if strategy.text() != "Webhook" {
        let rule = "only the strategy `Webhook` takes it";
        client.forbid(rule);
        return reviews.non_empty().into_iter().for_each(|it| it.forbidden(rule));
    }
    match client.is_set() {
        true => webhook_client(client),
        false => client.required("the strategy `Webhook` needs it"),
    }
    let mut seen = HashSet::new();
    for review in reviews.require().into_iter().flat_map(Field::items) {
        match seen.insert(review.text()) {
            true => review.matches(dns_1035_label),
            false => review.invalid("an earlier item has the same"),
        }
    }
    let is_kept =
        *reviews.value == old["spec"]["conversion"]["webhook"]["conversionReviewVersions"];
    if !reviews.is_empty() && !is_kept && !seen.contains("v1") && !seen.contains("v1beta1") {
        reviews.invalid("must include `v1` or `v1beta1`");
    }
}

fn update(crd: Field<'_>, old: &Value) {
    let (spec, old_spec) = (crd.get("spec"), &old["spec"]);
    ["group", "scope"].iter().for_each(|name| spec.get(name).immutable(&old_spec[name]));
    for name in ["kind", "plural"] {
        spec.get("names").get(name).immutable(&old_spec["names"][name]);
    }
    let stored: Vec<_> = match items(&old["status"]["storedVersions"]) {
        [] => {
            let storage = items(&old_spec["versions"]).iter().filter(|it| it["storage"] == true);
            storage.map(|version| &version["name"]).collect()
        }
        listed => listed.iter().collect(),
    };
    let versions = spec.get("versions");
    for (index, name) in stored.into_iter().enumerate() {
        if !versions.items().any(|version| version.value["name"] == *name) {
            let shown = crd.get("status").get("storedVersions").item(index);
            versions.shown_as(shown).invalid("a version in which objects were stored must stay in `spec.versions` until they are migrated");
        }
    }
}
