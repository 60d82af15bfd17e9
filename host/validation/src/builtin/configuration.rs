//! ConfigMaps, Secrets and Namespaces.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_defaults::tree;
use serde_json::Value;

use crate::{
    error::Cause,
    field::Field,
    syntax::{data_key, qualified_name},
};

const MAX_DATA_BYTES: usize = 1 << 20;

/// The size of what a base64 field holds.
fn decoded_len(field: Field<'_>) -> usize {
    field.text().trim_end_matches('=').len() * 3 / 4
}

/// Checks the keys of the maps `names`, and that an update of an immutable object keeps them.
fn data(object: Field<'_>, old: &Value, names: &[&'static str]) {
    for name in names {
        object.get(name).entries().for_each(|(key, value)| value.key_matches(key, data_key));
    }
    if old["immutable"] == true {
        for name in
            names.iter().chain(&["immutable"]).filter(|name| object.value[name] != old[name])
        {
            object.get(name).forbidden("may not change once `immutable` is true");
        }
    }
}

fn size(data: Field<'_>, bytes: usize) {
    if bytes > MAX_DATA_BYTES {
        data.report(
            Cause::TooLong,
            format!("the values may have at most {MAX_DATA_BYTES} bytes in all"),
        );
    }
}

pub(super) fn config_map(object: Field<'_>, old: &Value) {
    data(object, old, &["data", "binaryData"]);
    let (texts, binaries) = (object.get("data"), object.get("binaryData"));
    for (_, value) in texts.entries().filter(|(key, _)| binaries.has(key)) {
        value.invalid("`binaryData` has the same key");
    }
    let sizes = texts
        .entries()
        .map(|(_, it)| it.len())
        .chain(binaries.entries().map(|(_, it)| decoded_len(it)));
    size(texts, sizes.sum());
}

pub(super) fn secret(secret: Field<'_>, old: &Value) {
    data(secret, old, &["data"]);
    let (kind, values) = (secret.get("type"), secret.get("data"));
    size(values, values.entries().map(|(_, value)| decoded_len(value)).sum());
    if !old.is_null() {
        kind.immutable(&old["type"]);
    }
    let why = "a Secret of this type needs it";
    let need = |key| {
        values.key(key).if_set().or_else(|| {
            values.key(key).required(why);
            None
        })
    };
    match kind.text().strip_prefix("kubernetes.io/") {
        Some("service-account-token") => {
            secret
                .get("metadata")
                .get("annotations")
                .key("kubernetes.io/service-account.name")
                .require();
        }
        Some("dockercfg") => need(".dockercfg").into_iter().for_each(json_object),
        Some("dockerconfigjson") => need(".dockerconfigjson").into_iter().for_each(json_object),
        Some("basic-auth") if !values.has("username") && !values.has("password") => {
            values.key("username").required("a Secret of this type needs `username` or `password`");
        }
        Some("ssh-auth") if values.key("ssh-privatekey").is_empty() => {
            values.key("ssh-privatekey").required(why)
        }
        Some("tls") => ["tls.crt", "tls.key"].into_iter().for_each(|key| {
            need(key);
        }),
        _ => {}
    }
}

fn json_object(field: Field<'_>) {
    let bytes = BASE64_STANDARD.decode(field.text()).unwrap_or_default();
    let json = serde_json::from_str::<Value>(&String::from_utf8_lossy(&bytes));
    if !json.is_ok_and(|json| json.is_object() || json.is_null()) {
        field.invalid("must hold a JSON object");
    }
}

pub(super) fn namespace(namespace: Field<'_>, old: &Value) {
    let finalizers = namespace.get("spec").get("finalizers");
    let is_new = |name: &Field<'_>| !tree::items(&old["spec"]["finalizers"]).contains(name.value);
    for name in finalizers.items().filter(is_new).map(|name| name.shown_as(finalizers)) {
        name.matches(qualified_name);
        finalizer(name);
    }
    let labels = namespace.get("metadata").get("labels").entries();
    labels.for_each(|(key, label)| pod_security_label(key, label));
}

/// The admission plugin PodSecurity, which is on by default, refuses a label that it cannot read.
fn pod_security_label(key: &str, label: Field<'_>) {
    const MODES: [&str; 3] = ["audit", "enforce", "warn"];
    let Some(name) = key.strip_prefix("pod-security.kubernetes.io/").filter(|_| label.since(23))
    else {
        return;
    };
    if MODES.contains(&name) && !["baseline", "privileged", "restricted"].contains(&label.text()) {
        label.invalid("must be `privileged`, `baseline` or `restricted`");
    }
    let is_minor = |it: &str| it.parse::<u32>().is_ok_and(|minor| minor.to_string() == it);
    let is_version =
        label.text() == "latest" || label.text().strip_prefix("v1.").is_some_and(is_minor);
    if name.strip_suffix("-version").is_some_and(|mode| MODES.contains(&mode)) && !is_version {
        label.invalid("must be `latest`, or a release such as `v1.34`");
    }
}

pub(super) fn finalizer(name: Field<'_>) {
    if !name.text().contains('/')
        && !matches!(name.text(), "kubernetes" | "orphan" | "foregroundDeletion")
    {
        name.invalid("a finalizer needs a domain, such as `example.com/cleanup`");
    }
}
