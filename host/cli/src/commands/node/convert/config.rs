//! Turns one KubeadmConfig or KubeadmConfigTemplate into Plimsoll's kind.

use plimsoll_contract::Diagnostic;
use plimsoll_engine::json::{items, label, text};
use serde_json::{Value, json};

use super::{
    editor::child,
    file::{File, Object},
    placeholders,
};
use crate::output::Level;

pub(super) const KUBEADM_GROUP: &str = "bootstrap.cluster.x-k8s.io";
pub(super) const GROUP: &str = "plimsoll.dev";
pub(super) const API_VERSION: &str = "plimsoll.dev/v1alpha1";
pub(super) const OPT_IN: &str = "plimsoll.dev/node-configs=allowed";
const JOIN: &str = "joinConfiguration";
/// The metadata that ties an exported object to the one in its cluster.
const SERVER_METADATA: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "ownerReferences",
    "finalizers",
];

pub(super) fn new_kind(kind: &str) -> Option<&'static str> {
    match kind {
        "KubeadmConfig" => Some("NodeConfig"),
        "KubeadmConfigTemplate" => Some("NodeConfigTemplate"),
        _ => None,
    }
}

/// Where a field of the spec goes, as a relative JSON pointer.
pub(super) fn new_field(field: &str) -> Option<&str> {
    match field {
        "files" | "users" | "diskSetup" | "mounts" | "ntp" | "bootCommands" | "verbosity"
        | "ignition" | "format" => Some(field),
        "preKubeadmCommands" => Some("preCommands"),
        "postKubeadmCommands" => Some("postCommands"),
        // In this wrapper, the module picks the API version that the machine's kubeadm reads.
        JOIN => Some("configuration/spec/joinConfiguration"),
        _ => None,
    }
}

pub(super) fn spec_pointer(config: &Object) -> &'static str {
    if config.kind() == "KubeadmConfig" { "/spec" } else { "/spec/template/spec" }
}

/// Why no NodeConfig can take the place of `config`.
pub(super) fn obstacle(config: &Object, is_control_plane: bool) -> Option<&'static str> {
    let spec = config.get(spec_pointer(config));
    let has_drive =
        |file: &Value| matches!(text(&file["path"]).as_bytes(), [_, b':', b'/' | b'\\', ..]);
    let socket = text(&spec[JOIN]["nodeRegistration"]["criSocket"]);
    if !["/v1beta1", "/v1beta2"].iter().any(|it| text(&config.value["apiVersion"]).ends_with(it)) {
        Some("its API version is neither v1beta1 nor v1beta2")
    } else if socket.starts_with("npipe:") || items(&spec["files"]).iter().any(has_drive) {
        Some("it is for Windows, and Plimsoll writes data for Linux")
    } else if is_control_plane && !spec["initConfiguration"].is_null() && spec[JOIN].is_null() {
        Some("it creates a control plane, and a NodeConfig only joins one")
    } else if [config.get("/spec"), config.get("/spec/template"), spec]
        .iter()
        .any(|it| !it.is_object() && !it.is_null())
    {
        Some("its spec is not a map")
    } else {
        None
    }
}

/// One object under conversion. Pointers are relative to its spec.
pub(super) struct Conversion<'a> {
    pub(super) file: &'a mut File,
    pub(super) config: &'a Object,
}

impl<'a> Conversion<'a> {
    /// Converts the object, and returns its new spec. `schema` is that of a NodeConfig's spec.
    pub(super) fn run(mut self, is_control_plane: bool, schema: &Value) -> Value {
        let (config, spec, at) = (self.config, self.old(""), self.in_document(""));
        self.convert_envelope();
        let is_control_plane = is_control_plane || !spec[JOIN]["controlPlane"].is_null();
        for (field, value) in spec.as_object().into_iter().flatten() {
            match (new_field(field), field.as_str()) {
                (Some(new), "preKubeadmCommands" | "postKubeadmCommands") => {
                    self.file.editor(config).rename(&at, field, new);
                }
                (Some(_), _) => {}
                (None, _) if value.is_null() || *value == json!({}) || *value == false => {
                    self.remove("", field)
                }
                (None, "clusterConfiguration" | "initConfiguration") => {
                    self.lose("", field, "only `kubeadm init` reads it, and a NodeConfig joins");
                }
                (None, "useExperimentalRetryJoin") => {
                    self.lose("", field, "kubeadm retries by itself")
                }
                (None, _) => self.lose("", field, "a NodeConfig has no such field"),
            }
        }
        let commands = ["preKubeadmCommands", "postKubeadmCommands"];
        if let Some(field) = commands.iter().find(|it| !items(&spec[**it]).is_empty())
            && spec["format"] != "ignition"
        {
            let note = Diagnostic::new(
                "a command that fails now stops the rest, and the join too if it comes before",
            )
            .with_help("end a command that may fail with `|| true`");
            self.file.report(Level::Note, config, &self.in_object(&format!("/{field}")), note);
        }
        if spec["format"] == "cloud-config" {
            self.file.editor(config).set(&format!("{at}/format"), "cloud-init");
        } else if placeholders::is_anywhere_in(&spec["format"]) {
            let message =
                "`format` is a placeholder, and a NodeConfig calls `cloud-config` `cloud-init`";
            self.warn("/format", message.into(), "change the variable's value");
        }
        (0..items(&spec["files"]).len())
            .for_each(|index| self.convert_file(&format!("/files/{index}")));
        for index in 0..items(&spec["users"]).len() {
            self.check_secret(&format!("/users/{index}/passwdFrom/secret"));
        }
        let join = self.convert_discovery();
        let control_plane =
            is_control_plane.then(|| self.control_plane(join["enabled"] == false)).flatten();

        let editor = self.file.editor(config);
        if spec[JOIN].is_null() {
            editor.insert(&at, JOIN, json!({}));
        }
        let wrapper = json!({"apiVersion": config.value["apiVersion"], "kind": "KubeadmConfig"});
        editor.wrap(&at, JOIN, "configuration", wrapper);
        for (field, value) in
            [("join", Some(join).filter(|it| !it.is_null())), ("controlPlane", control_plane)]
        {
            value.into_iter().for_each(|value| editor.insert(&at, field, value));
        }
        let new = editor.get(&at).clone();
        self.check_schema("", &new, schema);
        self.file.editor(config).get(&at).clone()
    }

    fn convert_envelope(&mut self) {
        let (config, root) = (self.config, &self.config.root);
        let editor = self.file.editor(config);
        editor.set(&format!("{root}/apiVersion"), API_VERSION);
        editor.set(&format!("{root}/kind"), new_kind(config.kind()).unwrap_or_default());
        editor.remove(root, "status");
        for field in SERVER_METADATA {
            editor.remove(&format!("{root}/metadata"), field);
        }
        let last_applied = "kubectl.kubernetes.io/last-applied-configuration";
        editor.remove(&format!("{root}/metadata/annotations"), last_applied);
        // Cluster API lets an empty spec be left out.
        let mut parent = root.clone();
        for key in spec_pointer(config).split('/').skip(1) {
            if editor.get(&child(&parent, key)).is_null() {
                editor.insert(&parent, key, json!({}));
            }
            parent = child(&parent, key);
        }
    }

    fn convert_file(&mut self, at: &str) {
        let entry = self.old(at);
        match text(&entry["contentFormat"]) {
            "" | "Raw" => self.remove(at, "contentFormat"),
            _ => self.lose(
                at,
                "contentFormat",
                "the content is written as it is, so fill in its Go template",
            ),
        }
        if entry.is_object() && !entry["contentFrom"].is_null() {
            self.check_secret(&format!("{at}/contentFrom/secret"));
            if entry["content"] == "" {
                self.remove(at, "content");
            }
            // For content from a Secret, a NodeConfig's default is stricter.
            if entry["permissions"].is_null() {
                let at = self.in_document(at);
                self.file.editor(self.config).insert(&at, "permissions", json!("0644"));
            }
        }
    }

    /// Asks for the label on the Secret that is named at `at`, unless the file shows that it has it.
    fn check_secret(&mut self, at: &str) {
        let Some(name) = self.old(at)["name"].as_str() else { return };
        let namespace = self.config.get("/metadata/namespace");
        let (key, value) = OPT_IN.split_once('=').unwrap_or_default();
        let is_labelled = |it: &Object| {
            it.kind() == "Secret"
                && it.name() == name
                && it.may_be_in(namespace)
                && label(&it.value, key) == Some(value)
        };
        if !self.file.objects.iter().any(is_labelled) {
            let message =
                format!("a NodeConfig may read the Secret `{name}` only if it has a label");
            self.warn(
                at,
                message,
                &format!("once it exists, run `kubectl label secret {name} {OPT_IN}`"),
            );
        }
    }

    /// Returns the NodeConfig's `join`, or null for the default.
    fn convert_discovery(&mut self) -> Value {
        let at = "/joinConfiguration/discovery";
        let (discovery, token_at) = (self.old(at), format!("{at}/bootstrapToken"));
        if !discovery["file"].is_null() {
            return json!({"enabled": false});
        }
        let token = &discovery["bootstrapToken"];
        for (parent, field) in [
            (at, "tlsBootstrapToken"),
            (&token_at, "token"),
            (&token_at, "caCertHashes"),
            (&token_at, "unsafeSkipCAVerification"),
        ] {
            match &self.old(parent)[field] {
                Value::Null | Value::Bool(false) => {}
                _ => self.lose(
                    parent,
                    field,
                    "the operator creates the token, and pins the cluster's CA",
                ),
            }
        }
        let endpoint = token["apiServerEndpoint"].as_str().filter(|it| !it.is_empty());
        self.remove(at, "bootstrapToken");
        endpoint.map_or(Value::Null, |endpoint| json!({"apiServerEndpoint": endpoint}))
    }

    /// Returns the NodeConfig's `controlPlane`, unless the default will do.
    fn control_plane(&mut self, has_no_token: bool) -> Option<Value> {
        let message = "a control plane machine gets the cluster's certificates only if their Secrets have a label";
        let help = "give them `plimsoll.dev/node-configs=control-plane`; the NodeConfig's status names them";
        self.warn("", message.into(), help);
        let (cluster, mut paths) = (self.old("/clusterConfiguration"), json!({}));
        if !text(&cluster["certificatesDir"]).is_empty() {
            paths["certificatesDir"] = cluster["certificatesDir"].clone();
        }
        let etcd = &cluster["etcd"]["external"];
        for field in
            ["caFile", "certFile", "keyFile"].into_iter().filter(|it| etcd[*it].is_string())
        {
            paths["externalEtcd"][field] = etcd[field].clone();
        }
        Some(paths).filter(|paths| has_no_token || *paths != json!({}))
    }

    /// Removes the fields that the API server would drop, and reports the values that it would refuse.
    fn check_schema(&mut self, at: &str, value: &Value, schema: &Value) {
        let is_right = match text(&schema["type"]) {
            "object" => value.is_object(),
            "array" => value.is_array(),
            "string" => value.is_string(),
            "integer" => value.is_i64(),
            "boolean" => value.is_boolean(),
            _ => return,
        };
        let allowed = items(&schema["enum"]);
        let problem = match value {
            Value::Null => return,
            Value::String(it) if placeholders::is_in(it) => return,
            _ if !is_right => Some(format!("must be of the type {}", text(&schema["type"]))),
            _ if !allowed.is_empty() && !allowed.contains(value) => {
                Some(format!("must be one of {}", schema["enum"]))
            }
            _ => (items(&schema["required"]).iter().map(text).find(|it| value[*it].is_null()))
                .map(|missing| format!("needs `{missing}`")),
        };
        if let Some(problem) = problem {
            let found = Diagnostic::new(format!("`{}` {problem}", dotted(at)));
            self.file.report(Level::Error, self.config, &self.in_object(at), found);
        }
        for (index, item) in items(value).iter().enumerate() {
            self.check_schema(&format!("{at}/{index}"), item, &schema["items"]);
        }
        for (key, field) in value.as_object().filter(|_| is_right).into_iter().flatten() {
            match schema["properties"].get(key) {
                Some(schema) => self.check_schema(&child(at, key), field, schema),
                None => self.lose(at, key, "a NodeConfig has no such field"),
            }
        }
    }

    fn old(&self, at: &str) -> &'a Value {
        self.config.get(&self.in_object(at))
    }

    fn in_object(&self, at: &str) -> String {
        format!("{}{at}", spec_pointer(self.config))
    }

    fn in_document(&self, at: &str) -> String {
        format!("{}{}", self.config.root, self.in_object(at))
    }

    fn remove(&mut self, parent: &str, key: &str) {
        let parent = self.in_document(parent);
        self.file.editor(self.config).remove(&parent, key);
    }

    fn lose(&mut self, parent: &str, key: &str, why: &str) {
        self.remove(parent, key);
        let at = child(parent, key);
        self.warn(&at, format!("`{}` is lost", dotted(&at)), why);
    }

    fn warn(&mut self, at: &str, message: String, help: &str) {
        self.file.warn(self.config, &self.in_object(at), message, help);
    }
}

/// A JSON pointer as a path for people, such as `files[0].path`.
fn dotted(pointer: &str) -> String {
    let step = |key: &str| match key.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", key.replace("~1", "/").replace("~0", "~")),
    };
    pointer.split('/').skip(1).map(step).collect::<String>().trim_start_matches('.').into()
}
