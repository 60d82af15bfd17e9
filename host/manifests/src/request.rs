//! The AdmissionRequest that the API server would make for a manifest.

use plimsoll_contract::{
    admission::{EnforcementPoint, NAMESPACE_OMITTED, Target},
    facts::{Served, split_api_version},
};
use plimsoll_defaults::tree::{take, text};
use plimsoll_validation::FieldError;
use serde_json::{Value, json};

use crate::{
    Object,
    kinds::{guess_resource, misspelling},
};

const OPERATIONS: [&str; 4] = ["CREATE", "UPDATE", "DELETE", "CONNECT"];

/// The operation to simulate on an object.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    pub operation: &'a str,
    /// Empty for the resource itself.
    pub subresource: &'a str,
    /// The namespace of an object that does not set one.
    pub default_namespace: &'a str,
    /// The object that an update replaces.
    pub old: Option<&'a Object>,
    /// The request's `userInfo`.
    pub user: Option<&'a Value>,
}

impl<'a> Change<'a> {
    /// A plain `kubectl create -n NAMESPACE`.
    pub fn create(default_namespace: &'a str) -> Self {
        Self { operation: "CREATE", subresource: "", default_namespace, old: None, user: None }
    }
}

/// The `userInfo` of a request by `kubectl --as NAME --as-group GROUP...`.
pub fn user_info(name: &str, groups: &[String]) -> Value {
    let mut groups = groups.to_vec();
    let account = name.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'));
    if let Some((namespace, _)) = account.filter(|_| groups.is_empty()) {
        groups =
            vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
    }
    let known = ["system:authenticated", "system:unauthenticated"];
    if !groups.iter().any(|group| known.contains(&group.as_str())) {
        groups.push(known[usize::from(name == "system:anonymous")].into());
    }
    json!({"username": name, "groups": groups})
}

/// The attributes of an AdmissionRequest: everything except its objects.
#[derive(Clone, Debug)]
pub struct RequestAttributes {
    /// The kind in the manifest.
    pub kind: String,
    /// The object's name, or else its `generateName`.
    pub name: String,
    /// Whether the resource's name and scope are guesses, because its CRD was not supplied.
    pub guessed: bool,
    fields: Value,
}

/// An AdmissionRequest, ready to pass to a module.
#[derive(Clone, Debug)]
pub struct Request {
    /// The whole request, as JSON.
    pub json: String,
    /// The request's attributes, for matching and reporting.
    pub head: RequestAttributes,
    /// Why the API server's own validation refuses the object, if that is turned on.
    pub errors: Vec<FieldError>,
    /// The warnings of that validation, which follow those of [`Admission`](crate::Admission).
    pub warnings: Vec<String>,
    /// The object as it is stored, if pruning makes that differ from what validation sees.
    pub(crate) pruned: Option<Value>,
}

impl Request {
    pub(crate) fn new(head: RequestAttributes, object: &Value, old: &Value) -> Self {
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Whole<'a> {
            #[serde(flatten)]
            head: &'a Value,
            object: &'a Value,
            old_object: &'a Value,
        }
        let whole = Whole { head: &head.fields, object, old_object: old };
        let json = serde_json::to_string(&whole).unwrap_or_default();
        Self { json, head, errors: Vec::new(), warnings: Vec::new(), pruned: None }
    }

    /// The new object, as it is stored; null for a deletion.
    pub fn object(&self) -> Value {
        let sent = || take(&mut serde_json::from_str(&self.json).unwrap_or_default(), "object");
        self.pruned.clone().unwrap_or_else(sent)
    }
}

impl RequestAttributes {
    /// `served` is the resource name and scope of the object's kind, if known.
    pub(crate) fn new(
        object: &Object,
        change: Change<'_>,
        served: Option<Served>,
    ) -> Result<Self, String> {
        check_operation(change.operation)?;
        let (group, version) = split_api_version(&object.api_version);
        let guessed = served.is_none();
        if guessed && let Some(problem) = misspelling(group, &object.kind) {
            return Err(problem);
        }
        let Served { resource, namespaced } = served.unwrap_or_else(|| Served {
            resource: guess_resource(&object.kind),
            namespaced: object.namespace.is_some()
                || object.kind.strip_prefix("Cluster").is_none_or(str::is_empty),
        });
        let own_namespace =
            namespaced.then(|| object.namespace.as_deref().unwrap_or(change.default_namespace));
        let namespace =
            if object.is("", "Namespace") { Some(object.name.as_str()) } else { own_namespace };

        let kind = json!({"group": group, "version": version, "kind": object.kind});
        let gvr = json!({"group": group, "version": version, "resource": resource});
        let default_user = || user_info("plimsoll", &[]);
        let options = |kind| json!({"apiVersion": "meta.k8s.io/v1", "kind": kind});
        let mut head = json!({
            "uid": "00000000-0000-0000-0000-000000000000",
            "kind": kind, "requestKind": kind,
            "resource": gvr, "requestResource": gvr,
            "operation": change.operation,
            "userInfo": change.user.cloned().unwrap_or_else(default_user),
            "dryRun": false,
            "options": match change.operation {
                "CREATE" => options("CreateOptions"),
                "UPDATE" => options("UpdateOptions"),
                "DELETE" => options("DeleteOptions"),
                _ => Value::Null,
            },
        });
        if !object.is_unnamed {
            head["name"] = object.name.as_str().into();
        }
        if let Some(namespace) = namespace {
            head["namespace"] = namespace.into();
        }
        if !change.subresource.is_empty() {
            head["subResource"] = change.subresource.into();
            head["requestSubResource"] = change.subresource.into();
        }
        Ok(Self { kind: object.kind.clone(), name: object.name.clone(), guessed, fields: head })
    }

    /// The attributes of an AdmissionReview's request, and its new and old objects.
    pub(crate) fn from_review(mut review: Value) -> Result<(Self, Value, Value), String> {
        let mut request = take(&mut review, "request");
        let text = |pointer| request.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        // Without these no rule would match, and that must not look like a pass.
        for pointer in ["/operation", "/resource/resource", "/resource/version"] {
            if text(pointer).is_empty() {
                let field = pointer.replace('/', ".");
                return Err(format!("the AdmissionReview has no `request{field}`"));
            }
        }
        check_operation(text("/operation"))?;
        let first = |pointers: [&'static str; 3]| {
            pointers.map(text).into_iter().find(|text| !text.is_empty()).unwrap_or_default().into()
        };
        let kind = first(["/kind/kind", "/object/kind", "/oldObject/kind"]);
        let name = first(["/name", "/object/metadata/name", "/object/metadata/generateName"]);
        let [object, old] = ["object", "oldObject"].map(|key| take(&mut request, key));
        Ok((Self { kind, name, guessed: false, fields: request }, object, old))
    }

    /// The fields that admission rules match on.
    pub fn target(&self) -> Target<'_> {
        let resource = &self.fields["resource"];
        Target {
            operation: text(&self.fields["operation"]),
            group: text(&resource["group"]),
            version: text(&resource["version"]),
            resource: text(&resource["resource"]),
            subresource: text(&self.fields["subResource"]),
            namespace: text(&self.fields["namespace"]),
        }
    }

    /// The object's namespace, unless it is cluster-scoped.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.target()).filter(Target::is_namespaced).map(|target| target.namespace)
    }

    /// The request's `userInfo`.
    pub fn user(&self) -> &Value {
        &self.fields["userInfo"]
    }

    pub(crate) fn is_creation(&self) -> bool {
        self.fields["operation"] == "CREATE"
    }

    /// The `apiVersion` and the `kind` of the request's objects.
    pub(crate) fn object_type(&self) -> (String, String) {
        let [group, version, kind] =
            ["group", "version", "kind"].map(|key| text(&self.fields["kind"][key]));
        (if group.is_empty() { version.into() } else { format!("{group}/{version}") }, kind.into())
    }

    /// Converts the new and old objects, if requests to the subresource hold another kind.
    pub(crate) fn convert_for_subresource(&mut self, objects: [&mut Value; 2]) {
        let target = self.target();
        let (group, kind) = match (target.resource, target.subresource) {
            (_, "scale") => ("autoscaling", "Scale"),
            ("pods", "eviction") => ("policy", "Eviction"),
            ("pods", "attach") => ("", "PodAttachOptions"),
            ("pods", "exec") => ("", "PodExecOptions"),
            ("pods", "portforward") => ("", "PodPortForwardOptions"),
            ("pods", "proxy") => ("", "PodProxyOptions"),
            _ => return,
        };
        for field in ["kind", "requestKind"] {
            self.fields[field] = json!({"group": group, "version": "v1", "kind": kind});
        }
        for object in objects.into_iter().filter(|object| !object.is_null()) {
            let mut converted = json!({"apiVersion": self.object_type().0, "kind": kind});
            if !group.is_empty() {
                let [name, namespace] = ["name", "namespace"].map(|key| &object["metadata"][key]);
                converted["metadata"] = json!({"name": name, "namespace": namespace});
            }
            if kind == "Scale" {
                converted["spec"] =
                    json!({"replicas": object["spec"]["replicas"].as_i64().unwrap_or(1)});
            }
            *object = converted;
        }
    }

    pub(crate) fn has_other_object_kind(&self) -> bool {
        self.fields["kind"]["kind"] != self.kind
    }

    pub(crate) fn set_enforcement_point(&mut self, point: EnforcementPoint) {
        self.fields[EnforcementPoint::FIELD] = json!(point);
    }

    pub(crate) fn mark_namespace_omitted(&mut self) {
        self.fields[NAMESPACE_OMITTED] = true.into();
    }

    /// Sets the generated name on a request that has none.
    pub(crate) fn rename(&mut self, name: &str) {
        if !name.is_empty() {
            plimsoll_defaults::tree::fill(&mut self.fields, "name", name);
        }
    }
}

fn check_operation(operation: &str) -> Result<(), String> {
    if OPERATIONS.contains(&operation) {
        return Ok(());
    }
    Err(format!("the operation is `{operation}`, but must be one of {}", OPERATIONS.join(", ")))
}
