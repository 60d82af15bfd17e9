//! The admission plugins that are on by default and change objects. Each may run twice.

use plimsoll_defaults::tree::{entries, fill, items, items_mut, map_at, push, set, text};
use serde_json::{Value, json};

use super::{
    classes::Classes,
    lookup::{Lookup, Rejection},
};
use crate::request::RequestAttributes;

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const TOKEN_VOLUME: &str = "kube-api-access-";
/// Replaces the random suffix of a generated name.
pub(super) const SUFFIX: &str = "xxxxx";

type Outcome = Result<(), Rejection>;

/// Runs the plugins. `old` is the object that `object` replaces, or null.
pub(super) fn admit(
    lookup: &Lookup<'_>,
    classes: &Classes,
    head: &RequestAttributes,
    object: &mut Value,
    old: &Value,
) -> Outcome {
    let (api_version, kind) = head.object_type();
    match (api_version.as_str(), kind.as_str()) {
        ("v1", "Pod") => {
            limits(lookup, head.namespace(), object)?;
            service_account(lookup, head.namespace(), object, old)?;
            let spec = map_at(object, "spec");
            priority(lookup, classes, spec)?;
            tolerations(spec);
            runtime_class(lookup, spec)?;
        }
        ("v1", "PersistentVolumeClaim") => {
            if !has_annotation(object, "volume.beta.kubernetes.io/storage-class") {
                fill(map_at(object, "spec"), "storageClassName", classes.default_storage(lookup)?);
            }
            add_finalizer(object, "kubernetes.io/pvc-protection");
        }
        ("v1", "PersistentVolume") => add_finalizer(object, "kubernetes.io/pv-protection"),
        ("v1", "Node") if old.is_null() => {
            let taint = json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"});
            add_once(map_at(object, "spec"), "taints", taint);
        }
        ("networking.k8s.io/v1", "Ingress")
            if !has_annotation(object, "kubernetes.io/ingress.class") =>
        {
            fill(map_at(object, "spec"), "ingressClassName", classes.default_ingress(lookup)?);
        }
        _ => {}
    }
    Ok(())
}

fn has_annotation(object: &Value, key: &str) -> bool {
    object["metadata"]["annotations"].get(key).is_some()
}

fn add_finalizer(object: &mut Value, name: &str) {
    add_once(map_at(object, "metadata"), "finalizers", name.into());
}

pub(super) fn add_once(parent: &mut Value, list: &str, item: Value) {
    if !items(&parent[list]).contains(&item) {
        push(parent, list, item);
    }
}

/// Rejects the request if a live cluster lacks the object. Offline, records an assumption instead.
fn missing_object(
    lookup: &Lookup<'_>,
    kind: &'static str,
    name: &str,
    assumption: &str,
) -> Outcome {
    if lookup.live.is_some() {
        // The other plugins are named after the kind that they look up.
        let plugin = if kind == "PriorityClass" { "Priority" } else { kind };
        let message = format!("there is no {kind} `{name}`");
        return Err(Rejection::Forbidden { plugin, message });
    }
    lookup.assume(format!("not in `--facts`, so taken {assumption}: {kind} `{name}`"));
    Ok(())
}

fn limits(lookup: &Lookup<'_>, namespace: Option<&str>, pod: &mut Value) -> Outcome {
    for range in lookup.list("v1", "LimitRange", namespace)? {
        let limits = items(&range["spec"]["limits"]).iter().filter(|it| it["type"] == "Container");
        let defaults = |key: &'static str| -> std::collections::BTreeMap<_, _> {
            limits.clone().flat_map(|limit| entries(&limit[key])).collect()
        };
        let sides = [("request", defaults("defaultRequest")), ("limit", defaults("default"))];
        let mut notes = Vec::new();
        for (list, noun) in [("containers", "container"), ("initContainers", "init container")] {
            for container in items_mut(map_at(pod, "spec"), list) {
                for (side, defaults) in &sides {
                    let (key, mut added) = (format!("{side}s"), Vec::new());
                    for (name, amount) in defaults {
                        if container["resources"][&key].get(name).is_none() {
                            let amounts = map_at(map_at(container, "resources"), &key);
                            set(amounts, name, (*amount).clone());
                            added.push(name.as_str());
                        }
                    }
                    if !added.is_empty() {
                        let name = text(&container["name"]);
                        notes.push(format!("{} {side} for {noun} {name}", added.join(", ")));
                    }
                }
            }
        }
        if !notes.is_empty() {
            let note = format!("LimitRanger plugin set: {}", notes.join("; "));
            set(map_at(map_at(pod, "metadata"), "annotations"), "kubernetes.io/limit-ranger", note);
        }
    }
    Ok(())
}

fn service_account(
    lookup: &Lookup<'_>,
    namespace: Option<&str>,
    pod: &mut Value,
    old: &Value,
) -> Outcome {
    if has_annotation(pod, "kubernetes.io/config.mirror") {
        return Ok(());
    }
    let spec = map_at(pod, "spec");
    fill(spec, "serviceAccountName", "default");
    let name = text(&spec["serviceAccountName"]).to_owned();
    set(spec, "serviceAccount", name.as_str());
    let account = lookup.get("v1", "ServiceAccount", namespace, &name)?;
    // Every namespace gets `default`, even one that the manifests are about to create.
    if account.is_none() && name != "default" {
        let name = format!("{}/{name}", namespace.unwrap_or_default());
        missing_object(lookup, "ServiceAccount", &name, "to exist, with no settings")?;
    }
    let account = account.unwrap_or_default();
    let mounts =
        [&*spec, &account].iter().find_map(|it| it["automountServiceAccountToken"].as_bool());
    if mounts != Some(false) {
        mount_token(spec, &old["spec"]);
    }
    fill(spec, "imagePullSecrets", account["imagePullSecrets"].clone());
    Ok(())
}

fn mount_token(spec: &mut Value, old: &Value) {
    let find = |spec: &Value| {
        let mut names = items(&spec["volumes"]).iter().map(|volume| text(&volume["name"]));
        names.find(|name| name.starts_with(TOKEN_VOLUME)).map(String::from)
    };
    let own = find(spec);
    let name = own.clone().or_else(|| find(old));
    let name = name.unwrap_or_else(|| format!("{TOKEN_VOLUME}{SUFFIX}"));
    let mut is_used = false;
    for list in ["initContainers", "containers"] {
        for container in items_mut(spec, list) {
            if items(&container["volumeMounts"]).iter().all(|it| it["mountPath"] != TOKEN_PATH) {
                let mount = json!({"name": name, "readOnly": true, "mountPath": TOKEN_PATH});
                push(container, "volumeMounts", mount);
                is_used = true;
            }
        }
    }
    if is_used && own.is_none() {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
        ]);
        let volume = json!({"name": name, "projected": {"sources": sources, "defaultMode": 0o644}});
        push(spec, "volumes", volume);
    }
}

fn priority(lookup: &Lookup<'_>, classes: &Classes, spec: &mut Value) -> Outcome {
    let classes = classes.priorities(lookup)?;
    let class = match text(&spec["priorityClassName"]) {
        "" => classes.default.clone(),
        "system-cluster-critical" => json!({"value": 2_000_000_000}),
        "system-node-critical" => json!({"value": 2_000_001_000}),
        name => match classes.named(name) {
            Some(class) => class.clone(),
            None => {
                missing_object(lookup, "PriorityClass", name, "to have the value 0")?;
                json!({"value": spec["priority"], "preemptionPolicy": spec["preemptionPolicy"]})
            }
        },
    };
    fill(spec, "priorityClassName", class["metadata"]["name"].clone());
    let value = class["value"].as_i64().unwrap_or_default();
    let preemption = class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority");
    for (field, value) in [("priority", json!(value)), ("preemptionPolicy", json!(preemption))] {
        fill(spec, field, value.clone());
        if spec[field] != value {
            let message = format!(
                "`spec.{field}` must be left out, or be {value} as its PriorityClass has it"
            );
            return Err(Rejection::Forbidden { plugin: "Priority", message });
        }
    }
    Ok(())
}

fn tolerations(spec: &mut Value) {
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value| {
            [key, ""].contains(&text(&it["key"]))
                && ["NoExecute", ""].contains(&text(&it["effect"]))
        };
        if !items(&spec["tolerations"]).iter().any(covers) {
            let toleration = json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            push(spec, "tolerations", toleration);
        }
    }
}

fn runtime_class(lookup: &Lookup<'_>, spec: &mut Value) -> Outcome {
    let Some(name) = spec["runtimeClassName"].as_str() else {
        let message = "`spec.overhead` comes from a RuntimeClass, and the Pod has none".into();
        let refusal = Rejection::Forbidden { plugin: "RuntimeClass", message };
        return if spec["overhead"].is_null() { Ok(()) } else { Err(refusal) };
    };
    let Some(class) = lookup.get("node.k8s.io/v1", "RuntimeClass", None, name)? else {
        return missing_object(lookup, "RuntimeClass", name, "to add nothing to its Pods");
    };
    let conflict = |field| {
        let message = format!("`spec.{field}` conflicts with the Pod's RuntimeClass");
        Err(Rejection::Forbidden { plugin: "RuntimeClass", message })
    };
    fill(spec, "overhead", class["overhead"]["podFixed"].clone());
    if spec["overhead"] != class["overhead"]["podFixed"] {
        return conflict("overhead");
    }
    for (key, value) in entries(&class["scheduling"]["nodeSelector"]) {
        fill(map_at(spec, "nodeSelector"), key, value.clone());
        if spec["nodeSelector"][key] != *value {
            return conflict("nodeSelector");
        }
    }
    if class.get("scheduling").is_some() {
        let all =
            [items(&spec["tolerations"]), items(&class["scheduling"]["tolerations"])].concat();
        let mut merged = Vec::<Value>::new();
        for (index, toleration) in all.iter().enumerate() {
            let later = all[index + 1..].iter().filter(|other| *other != toleration);
            if !merged.iter().chain(later).any(|other| covers_toleration(other, toleration)) {
                merged.push(toleration.clone());
            }
        }
        set(spec, "tolerations", merged);
    }
    Ok(())
}

/// Whether `wide` tolerates every taint that `narrow` does, and for as long.
fn covers_toleration(wide: &Value, narrow: &Value) -> bool {
    let (is_any, seconds) =
        (wide["operator"] == "Exists", |it: &Value| it["tolerationSeconds"].as_i64());
    let lasts = wide["effect"] != "NoExecute"
        || seconds(wide).is_none_or(|wide| seconds(narrow).is_some_and(|narrow| narrow <= wide));
    wide == narrow
        || (wide["key"] == narrow["key"] || wide["key"].is_null() && is_any)
            && (wide["effect"].is_null() || wide["effect"] == narrow["effect"])
            && lasts
            && (is_any || narrow["operator"] == "Equal" && wide["value"] == narrow["value"])
}
