//! The `NodeConfig` and `NodeConfigTemplate` resources.

use std::collections::BTreeMap;

use kube::{CustomResource, api::ApiResource};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    certificates::ControlPlane,
    provider::KUBEADM_GROUP,
    references::{ContentFrom, KEY, NAME, SecretKey, SecretName},
    setup::Setup,
    status::Status,
};
use crate::shared::crd::generated;

/// Leaves room for the suffix of the Secret's name.
const MAX_NAME: usize = 238;

/// The configuration that a machine boots with.
#[derive(Clone, Debug, Default, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "plimsoll.dev",
    version = "v1alpha1",
    kind = "NodeConfig",
    namespaced,
    category = "plimsoll",
    category = "cluster-api",
    doc = "A node's configuration, which the Plimsoll operator turns into bootstrap data.",
    status = "Status",
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name": "Secret", "type": "string", "jsonPath": ".status.dataSecretName"}"#,
    printcolumn = r#"{"name": "Joined", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"NodeJoined\")].status"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "priority": 1, "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub(super) struct Spec {
    /// The name of the `node` Module that renders the data. The default is `node`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) module: Option<String>,
    /// The module's input: either one document, or the text of a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "anything")]
    pub(super) configuration: Option<Value>,
    /// Defaults to the version of the Machine or MachinePool, else to that in `configuration`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) kubernetes_version: Option<String>,
    /// The format of the data. The default is `cloud-init`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["cloud-init", "ignition", "boothook"]))]
    pub(super) format: Option<String>,
    /// The cloud whose size limit the data must meet, such as `aws`, `azure` or `gcp`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cloud: Option<String>,
    /// Never compress the data, for an infrastructure provider that cannot pass on gzip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) text_only: Option<bool>,
    /// Where the node gets the module, to check its configuration before the kubelet starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) verify_with: Option<String>,
    /// More files to write on the node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub(super) files: Vec<File>,
    /// Shell commands to run before the node is configured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pre_commands: Vec<String>,
    /// Shell commands to run after the node is configured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) post_commands: Vec<String>,
    #[serde(flatten)]
    pub(super) setup: Setup,
    /// For a control plane Machine, where the cluster's certificates go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) control_plane: Option<ControlPlane>,
    /// A Secret whose key `userData` is delivered, byte for byte, instead of generated data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) user_data_secret: Option<SecretName>,
    /// Do not wait for a Machine or MachinePool of Cluster API.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) standalone: Option<bool>,
    /// The settings of the join token. Under Cluster API, a token is created by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) join: Option<Join>,
}

/// A file for the node.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.content) || !has(self.contentFrom)",
    "message": "give only one of `content` and `contentFrom`",
}]))]
pub(super) struct File {
    /// The file's absolute path.
    pub(super) path: String,
    /// The file's content, as text unless `encoding` is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) content: Option<String>,
    /// The source of the content, as an alternative to `content`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) content_from: Option<ContentFrom>,
    /// The encoding of the content: `base64`, `gzip+base64`, or for a Secret also `gzip`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) encoding: Option<String>,
    /// The mode, in octal. The default is `0644`, or `0600` for content from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) permissions: Option<String>,
    /// The owner, as `USER` or `USER:GROUP`. The default is root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) owner: Option<String>,
    /// Append to the file instead of replacing it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) append: Option<bool>,
}

/// The join token, and the cluster that it is for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Join {
    /// If `false`, no token is created and the configuration's discovery settings are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) enabled: Option<bool>,
    /// The cluster's kubeconfig, in a Secret with the label `plimsoll.dev/node-configs: allowed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) kubeconfig_secret: Option<SecretKey>,
    /// Join the cluster that the operator runs in, if the operator allows that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) own_cluster: Option<bool>,
    /// The `HOST:PORT` that the node joins. Defaults to the Cluster's, else the kubeconfig's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(
        length(max = 260),
        regex(pattern = r"^([-.a-zA-Z0-9]+|\[[.:a-fA-F0-9]+\]):[0-9]{1,5}$")
    )]
    pub(super) api_server_endpoint: Option<String>,
    /// The one Node that a standalone NodeConfig is for. The token is revoked when it joins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), regex(pattern = NAME))]
    pub(super) node_name: Option<String>,
    /// The token's groups, which the operator must allow. The default is kubeadm's group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    pub(super) groups: Option<Vec<String>>,
}

impl Spec {
    pub(super) fn is_standalone(&self) -> bool {
        self.standalone == Some(true)
    }

    pub(super) fn format(&self) -> &str {
        self.format.as_deref().unwrap_or("cloud-init")
    }

    pub(super) fn node_name(&self) -> Option<&str> {
        self.join.as_ref()?.node_name.as_deref()
    }

    pub(super) fn groups(&self) -> Vec<String> {
        let given = self.join.as_ref().and_then(|join| join.groups.clone());
        given.unwrap_or_else(|| vec![KUBEADM_GROUP.into()])
    }

    pub(super) fn needs_token(&self) -> bool {
        self.user_data_secret.is_none()
            && self.join.as_ref().map_or(!self.is_standalone(), |join| join.enabled != Some(false))
    }
}

/// A template for NodeConfigs.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "plimsoll.dev",
    version = "v1alpha1",
    kind = "NodeConfigTemplate",
    namespaced,
    category = "plimsoll",
    category = "cluster-api",
    doc = "A template from which Cluster API creates a NodeConfig for each Machine of a set."
)]
pub(super) struct TemplateSpec {
    /// The metadata and the spec of each NodeConfig.
    template: Template,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Template {
    /// The labels and annotations of each NodeConfig.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<TemplateMetadata>,
    /// The spec of each NodeConfig.
    spec: Spec,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct TemplateMetadata {
    /// The labels.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, String>,
    /// The annotations.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
}

fn anything(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

pub(super) fn node_configs() -> ApiResource {
    ApiResource::erase::<NodeConfig>(&())
}

pub(crate) fn definitions() -> Vec<Value> {
    let add_rules =
        |parent: &mut Value| parent["properties"]["spec"]["x-kubernetes-validations"] = rules();
    let config = generated::<NodeConfig>(Some(MAX_NAME), add_rules);
    let template = generated::<NodeConfigTemplate>(Some(MAX_NAME), |schema| {
        let template = &mut schema["properties"]["spec"]["properties"]["template"];
        add_rules(template);
        // A ClusterClass's template holds a name such as `replace_me` until it is patched.
        for (list, field) in [("files", "contentFrom"), ("users", "passwdFrom")] {
            let source = &mut template["properties"]["spec"]["properties"][list]["items"]["properties"]
                [field];
            source["properties"]["secret"]["properties"]["name"]["pattern"] = KEY.into();
        }
    });
    let mut all = vec![config, template];
    for definition in &mut all {
        let labels = &mut definition["metadata"]["labels"];
        // The version that meets each of Cluster API's contracts.
        labels["cluster.x-k8s.io/v1beta1"] = "v1alpha1".into();
        labels["cluster.x-k8s.io/v1beta2"] = "v1alpha1".into();
        // `clusterctl move` only moves the kinds that have this label.
        labels["clusterctl.cluster.x-k8s.io"] = "".into();
    }
    all
}

fn rules() -> Value {
    let standalone = "has(self.standalone) && self.standalone";
    let own = "has(self.join.ownCluster) && self.join.ownCluster";
    let off = "has(self.join.enabled) && !self.join.enabled";
    let named = "has(self.join.kubeconfigSecret)";
    let rule = |rule: String, message: &str| json!({"rule": format!("!has(self.join) || {rule}"), "message": message});
    json!([
        rule(
            format!("({standalone}) || !({named} || {own} || has(self.join.nodeName))"),
            "`join.kubeconfigSecret`, `join.ownCluster` and `join.nodeName` need `standalone: true`",
        ),
        rule(
            format!("!({standalone}) || ({off}) || {named} != ({own})"),
            "give exactly one of `join.kubeconfigSecret` and `join.ownCluster`",
        ),
        rule(
            format!("!({own}) || has(self.join.apiServerEndpoint)"),
            "`join.ownCluster` needs `join.apiServerEndpoint`",
        ),
        {
            "rule": format!("!has(self.controlPlane) || !({standalone})"),
            "message": "`controlPlane` is for a Machine of Cluster API, so it excludes `standalone: true`",
        },
    ])
}
