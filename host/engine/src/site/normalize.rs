//! Rewrites a rendered object so that server-side apply accepts it, and a repeat changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::Diagnostic;
use serde_json::{Value, json};

use super::{hash::template_pointer, key::ObjectKey};
use crate::json::{items_mut, remove, text};

/// Whether a custom kind is namespaced, by group and kind.
pub(super) type Scopes = BTreeMap<(String, String), bool>;

type Checked = Result<(), Diagnostic>;

/// Fields that the server sets. In an apply they would be preconditions, or be refused.
const SERVER_FIELDS: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

pub(super) fn normalize(object: &mut Value, namespace: &str, scopes: &Scopes) -> Checked {
    let key = ObjectKey::of(object);
    remove(object, "status");
    normalize_metadata(object)?;
    let builtin = plimsoll_manifests::builtin_kind(&key.group, &key.kind).map(|it| it.namespaced);
    match builtin.or_else(|| scopes.get(&(key.group.clone(), key.kind.clone())).copied()) {
        Some(true) if key.namespace.is_empty() => {
            object["metadata"]["namespace"] = namespace.into()
        }
        Some(false) => drop(remove(&mut object["metadata"], "namespace")),
        _ => {}
    }
    // The group, version, namespace and name become parts of a URL.
    let (group, version) =
        text(&object["apiVersion"]).rsplit_once('/').unwrap_or(("", text(&object["apiVersion"])));
    let is_plain =
        |part: &str| part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b));
    if ![group, version, &key.namespace].into_iter().all(|it| is_plain(it) && !it.starts_with('.'))
        || key.name.contains(['/', '%'])
        || matches!(&*key.name, "." | "..")
    {
        return Err(Diagnostic::new("its `apiVersion`, namespace or name cannot be one"));
    }

    match key.group_kind() {
        ("", "Secret") => encode_strings(object)?,
        ("", "Service") => normalize_ports(object.pointer_mut("/spec/ports"), "port")?,
        ("rbac.authorization.k8s.io", "ClusterRole") if object["aggregationRule"].is_object() => {
            remove(object, "rules");
        }
        ("apps", "Deployment") => avoid_surge_on_host_network(object),
        _ => {}
    }
    match object.pointer_mut(template_pointer(&key)) {
        Some(template) if key.is_workload() => normalize_pod(template),
        _ => Ok(()),
    }
}

/// Drops empty fields too: the server does not store them, so every apply would be a change.
fn normalize_metadata(holder: &mut Value) -> Checked {
    let Some(metadata) = holder.get_mut("metadata").filter(|it| !it.is_null()) else {
        return Ok(());
    };
    let Some(fields) = metadata.as_object_mut() else {
        return Err(Diagnostic::new("`metadata` must be a map"));
    };
    fields.retain(|name, value| {
        !SERVER_FIELDS.contains(&name.as_str())
            && !value.is_null()
            && *value != json!({})
            && *value != json!([])
    });
    match ["labels", "annotations"]
        .iter()
        .find(|it| fields.get(**it).is_some_and(|it| !it.is_object()))
    {
        Some(field) => Err(Diagnostic::new(format!("`metadata.{field}` must be a map"))),
        None => Ok(()),
    }
}

/// `stringData` is never stored, so its keys could be neither compared nor removed.
fn encode_strings(secret: &mut Value) -> Checked {
    let malformed = || Diagnostic::new("`data` and `stringData` must be maps of strings");
    let strings = match remove(secret, "stringData") {
        Value::Null => return Ok(()),
        Value::Object(strings) if secret["data"].is_null() || secret["data"].is_object() => strings,
        _ => return Err(malformed()),
    };
    for (name, value) in strings {
        secret["data"][name] = STANDARD.encode(value.as_str().ok_or_else(malformed)?).into();
    }
    Ok(())
}

/// On the host network a surge Pod cannot start, because the old Pod holds its ports.
fn avoid_surge_on_host_network(deployment: &mut Value) {
    let spec = &deployment["spec"];
    if spec["template"]["spec"]["hostNetwork"] == true && spec["strategy"].is_null() {
        deployment["spec"]["strategy"] =
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}});
    }
}

fn normalize_pod(pod: &mut Value) -> Checked {
    normalize_metadata(pod)?;
    for list in ["/spec/initContainers", "/spec/containers"] {
        for container in items_mut(pod.pointer_mut(list)) {
            normalize_ports(container.get_mut("ports"), "containerPort")?;
            let mut names = BTreeSet::new();
            for variable in items_mut(container.get_mut("env")) {
                let name = text(&variable["name"]);
                if !names.insert(name.to_owned()) {
                    return Err(Diagnostic::new(format!(
                        "a container sets `{name}` twice in `env`"
                    )));
                }
            }
        }
    }
    Ok(())
}

fn normalize_ports(ports: Option<&mut Value>, number: &str) -> Checked {
    let mut seen = BTreeSet::new();
    for port in items_mut(ports).iter_mut().filter(|port| port.is_object()) {
        if port["protocol"].is_null() {
            port["protocol"] = "TCP".into();
        }
        let name = format!("{}/{}", port[number], text(&port["protocol"]));
        if !seen.insert(name.clone()) {
            return Err(Diagnostic::new(format!("the port `{name}` is listed twice")));
        }
    }
    Ok(())
}
