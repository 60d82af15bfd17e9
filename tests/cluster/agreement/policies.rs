//! Generates admission policies and requests.
//!
//! Policies read and write only labels. Offline, an object is not converted to another version of
//! its resource, and labels are the same in every version.

use fastrand::Rng;
use serde_json::{Value, json};

use super::run::{COSTLY, pick};
use crate::support::{binding, mutation, mutation_binding, policy};

/// Each namespace has its name as its label `tier`.
const NAMESPACES: [&str; 2] = ["gold", "iron"];
const KEYS: [&str; 2] = ["team", "zone"];
const VALUES: [&str; 3] = ["a", "b", "c"];
const LABELS: &str = "(object != null ? object : oldObject).metadata.labels";

/// The Namespaces, and the parameters in each.
pub(super) fn facts() -> Vec<Value> {
    let facts = |(name, refused): (&str, &str)| {
        let metadata = json!({"namespace": name, "name": "limits"});
        [
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"tier": name}}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"refused": refused}}),
        ]
    };
    NAMESPACES.into_iter().zip(VALUES).flat_map(facts).collect()
}

/// A policy and its binding.
#[derive(Clone)]
pub(super) struct Policy {
    pub(super) policy: Value,
    pub(super) binding: Value,
}

impl Policy {
    /// Its messages have `version` in them. It may read the labels that `mutators` write.
    pub(super) fn validating(
        random: &mut Rng,
        name: &str,
        version: &str,
        mutators: &[String],
    ) -> Self {
        let (label, value) = (label(random, mutators), pick(random, &VALUES));
        let has_parameters = random.u8(..4) == 0;
        let test = match random.u8(..8) {
            _ if has_parameters => format!("{label} != params.data.refused"),
            0 => format!("{label} != '{value}' || {LABELS}.absent_in_{version} == ''"),
            _ => format!("!{label}.endsWith('{value}')"),
        };
        let mut policy = policy(name, &[], &maybe_costly(random, name, &test), "");
        policy["spec"]["validations"][0] = json!({
            "expression": policy["spec"]["validations"][0]["expression"],
            "messageExpression": format!("'{version} saw ' + {label}"),
        });
        let mut binding = binding(name, pick(random, &["Deny", "Deny", "Warn", "Audit"]));
        if has_parameters {
            policy["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
            binding["spec"]["paramRef"] =
                json!({"name": "limits", "parameterNotFoundAction": "Deny"});
        }
        Self { policy, binding }.matching(random, &["CREATE", "UPDATE", "DELETE", "*"])
    }

    /// It writes only the label of its own name, and never overwrites what it wrote. So the final
    /// object shows each call, and what that call saw of the other `mutators`.
    pub(super) fn mutating(random: &mut Rng, name: &str, mutators: &[String]) -> Self {
        let others: Vec<_> = mutators.iter().filter(|other| *other != name).cloned().collect();
        let value = match random.u8(..3) {
            0 => format!("'old{}'", pick(random, &VALUES)),
            _ => format!(
                "{LABELS}[?'{name}'].orValue('old') + string(size({}))",
                label(random, &others)
            ),
        };
        let value = format!("({}) ? {value} : ''", maybe_costly(random, name, "true"));
        let expression = match random.bool() {
            true => {
                format!("[JSONPatch{{op: 'add', path: '/metadata/labels/{name}', value: {value}}}]")
            }
            false => {
                format!("Object{{metadata: Object.metadata{{labels: {{'{name}': {value}}}}}}}")
            }
        };
        let mut policy = mutation(name, &[], &expression);
        policy["spec"]["reinvocationPolicy"] = pick(random, &["Never", "IfNeeded"]).into();
        Self { policy, binding: mutation_binding(name) }.matching(random, &["CREATE", "*", "*"])
    }

    /// This mutating policy, writing another value wherever it runs.
    pub(super) fn with_new_value(&self) -> Self {
        let policy = self.policy.to_string().replace("'old", "'newer").parse().unwrap();
        Self { policy, binding: self.binding.clone() }
    }

    /// The choices are few, so that some policies share a webhook.
    fn matching(mut self, random: &mut Rng, operations: &[&str]) -> Self {
        let operation = pick(random, &[operations, &["*"]].concat());
        let rule = |group: &str, version: &str, resource: &str| json!({"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": [operation]});
        let config_maps = rule("", "v1", "configmaps");
        let autoscalers =
            rule("autoscaling", pick(random, &["v1", "v2"]), "horizontalpodautoscalers");
        let rules = match random.u8(..4) {
            0 => vec![config_maps],
            1 => vec![autoscalers],
            _ => vec![config_maps, autoscalers],
        };
        let spec = &mut self.policy["spec"];
        spec["failurePolicy"] = pick(random, &["Fail", "Ignore"]).into();
        spec["matchConstraints"] =
            json!({"resourceRules": rules, "matchPolicy": pick(random, &["Exact", "Equivalent"])});
        let selecting = match random.bool() {
            true => &mut spec["matchConstraints"],
            false => &mut self.binding["spec"]["matchResources"],
        };
        match random.u8(..6) {
            0 => {
                let tier = pick(random, &NAMESPACES);
                selecting["namespaceSelector"] = json!({"matchLabels": {"tier": tier}});
            }
            1 => {
                let (key, value) = (pick(random, &KEYS), pick(random, &VALUES));
                let requirement = json!({"key": key, "operator": "NotIn", "values": [value]});
                selecting["objectSelector"] = json!({"matchExpressions": [requirement]});
            }
            _ => {}
        }
        self
    }

    pub(super) fn name(&self) -> &str {
        self.policy["metadata"]["name"].as_str().unwrap()
    }
}

/// An expression for a label that the client or one of `mutators` may have set.
fn label(random: &mut Rng, mutators: &[String]) -> String {
    let key = if random.bool() { pick(random, &KEYS) } else { random.choice(mutators).unwrap() };
    format!("{LABELS}[?'{key}'].orValue('')")
}

/// `test`, or an expression like it that runs out of fuel on some of the requests marked `costly`.
fn maybe_costly(random: &mut Rng, name: &str, test: &str) -> String {
    match random.bool() {
        true => test.into(),
        false => {
            let mark = name.chars().last().unwrap();
            format!("{LABELS}[?'costly'].orValue('') == '{mark}' ? {COSTLY} : ({test})")
        }
    }
}

/// What a client asks of the API server.
pub(super) struct Request {
    pub(super) name: String,
    pub(super) operation: &'static str,
    /// Null for a deletion.
    pub(super) object: Value,
    /// Null for a creation.
    pub(super) old: Value,
    /// The version that its AdmissionReview is converted to, as it is for an `Equivalent` webhook.
    pub(super) converted_to: Option<&'static str>,
}

impl Request {
    pub(super) fn new(random: &mut Rng, index: usize) -> Self {
        let (name, namespace) = (format!("request-{index}"), pick(random, &NAMESPACES));
        let operation = pick(random, &["CREATE", "CREATE", "UPDATE", "DELETE"]);
        let (version, converted_to) = match random.u8(..10) {
            0..4 => ("v1", None),
            4 => ("autoscaling/v1", None),
            5 => ("autoscaling/v2", None),
            6 | 7 => ("autoscaling/v1", Some("autoscaling/v2")),
            _ => ("autoscaling/v2", Some("autoscaling/v1")),
        };
        let kind = if index % 20 == 19 { "" } else { version };
        let converted_to = converted_to.filter(|_| !kind.is_empty());
        let costly = (random.u8(..4) == 0).then(|| random.u8(..3).to_string());
        let mut object = || {
            let mut labels: Value = KEYS.iter().map(|key| (*key, pick(random, &VALUES))).collect();
            costly.iter().for_each(|mark| labels["costly"] = mark.as_str().into());
            object(kind, json!({"namespace": namespace, "name": name, "labels": labels}))
        };
        let (object, old) = match operation {
            "CREATE" => (object(), Value::Null),
            "UPDATE" => (object(), object()),
            _ => (Value::Null, object()),
        };
        Self { name, operation, object, old, converted_to }
    }

    /// The new object, or the old one of a deletion.
    pub(super) fn subject(&self) -> &Value {
        if self.object.is_null() { &self.old } else { &self.object }
    }

    pub(super) fn may_fault(&self) -> bool {
        self.subject()["metadata"]["labels"].get("costly").is_some()
    }

    /// A manifest where one can stand for the request, and otherwise its AdmissionReview.
    pub(super) fn input(&self) -> Value {
        let is_plain = self.operation == "CREATE" && self.converted_to.is_none();
        if is_plain { self.object.clone() } else { self.review() }
    }

    pub(super) fn review(&self) -> Value {
        let convert = |sent: &Value| match self.converted_to {
            Some(version) if !sent.is_null() => object(version, sent["metadata"].clone()),
            _ => sent.clone(),
        };
        let names = |object: &Value| {
            let (api_version, kind) = (object["apiVersion"].as_str().unwrap(), &object["kind"]);
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            let resource = format!("{}s", kind.as_str().unwrap().to_lowercase());
            (
                json!({"group": group, "version": version, "kind": kind}),
                json!({"group": group, "version": version, "resource": resource}),
            )
        };
        let (sent, presented) = (names(self.subject()), names(&convert(self.subject())));
        json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": {
                "uid": self.name,
                "operation": self.operation,
                "namespace": self.subject()["metadata"]["namespace"],
                "name": self.name,
                "requestKind": sent.0,
                "requestResource": sent.1,
                "kind": presented.0,
                "resource": presented.1,
                "userInfo": {"username": "admin"},
                "object": convert(&self.object),
                "oldObject": convert(&self.old),
            },
        })
    }
}

/// An object with all of its defaults: a ConfigMap for `v1`, a HorizontalPodAutoscaler for a
/// version of `autoscaling`, and otherwise a ServiceAccount, which no policy matches.
fn object(api_version: &str, metadata: Value) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let mut spec = json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 3});
    match api_version {
        "autoscaling/v1" => spec["targetCPUUtilizationPercentage"] = 50.into(),
        "autoscaling/v2" => {
            let target = json!({"type": "Utilization", "averageUtilization": 50});
            spec["metrics"] =
                json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]);
        }
        "v1" => {
            return json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"size": "1"}});
        }
        _ => return json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
    }
    json!({"apiVersion": api_version, "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
}
