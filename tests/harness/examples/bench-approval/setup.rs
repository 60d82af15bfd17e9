//! The cluster's objects, and the requests.

use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::ControlPlane;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair, PKCS_ECDSA_P256_SHA256};
use serde_json::{Value, json};

use crate::{BURST, Outcome};

pub(crate) const GROUP: &str = "system:bootstrappers";

/// A built-in module, and the signer whose requests it decides.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Approver {
    module: &'static str,
    signer: &'static str,
}

pub(crate) const CLIENT: Approver =
    Approver { module: "kubelet-client", signer: "kubernetes.io/kube-apiserver-client-kubelet" };
pub(crate) const SERVING: Approver =
    Approver { module: "kubelet-serving", signer: "kubernetes.io/kubelet-serving" };

/// Gives both approvers what they look for: Machines for ours, and a role for Kubernetes' own.
pub(crate) fn prepare(plane: &ControlPlane) -> Outcome {
    for Approver { module, .. } in [CLIENT, SERVING] {
        let roles = format!("../../deploy/rbac/signers/{module}.yaml");
        let roles = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(roles))?;
        plimsoll_yaml::read_all(&roles)?.iter().for_each(|role| drop(plane.apply(&role.value)));
    }
    let rbac = "rbac.authorization.k8s.io";
    for role in [
        "system:node-bootstrapper",
        "system:certificates.k8s.io:certificatesigningrequests:nodeclient",
    ] {
        plane.apply(&json!({
            "apiVersion": format!("{rbac}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": {"name": format!("requesters-{role}")},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": rbac, "kind": "Group", "name": GROUP}],
        }));
    }
    plane.apply(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "bootstrap.kubernetes.io/token",
        "metadata": {"namespace": "kube-system", "name": "bootstrap-token-abcdef"},
        "stringData": {
            "token-id": "abcdef",
            "token-secret": "0123456789abcdef",
            "usage-bootstrap-authentication": "true",
        },
    }));
    let machine = |index| {
        let kubernetes = json!({"orchestratorVersion": "1.34.3", "maxPods": 110});
        let entry =
            json!({"name": format!("node-{index}"), "properties": {"kubernetes": kubernetes}});
        (format!("node-{index}.json"), entry.to_string().into())
    };
    plane.apply(&json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": "kube-system", "name": "aks-flex-machines"},
        "data": Value::Object((0..BURST).map(machine).collect()),
    }));
    Ok(())
}

/// A Node for each Machine, with as much in its status as a kubelet reports.
pub(crate) fn nodes() -> Vec<Value> {
    let image = |n| json!({"names": [format!("registry.example.com/shop/app@sha256:{n:064}")], "sizeBytes": n});
    let node = |index| {
        let addresses = [json!({"type": "InternalIP", "address": address(index)})];
        let status = json!({"addresses": addresses, "images": Vec::from_iter((0..40).map(image))});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("node-{index}")}, "status": status})
    };
    (0..BURST).map(node).collect()
}

fn address(index: usize) -> String {
    format!("10.1.{}.{}", index / 250, index % 250 + 1)
}

impl Approver {
    /// Creates the Module, and returns its path once it is in effect.
    pub(crate) fn install(self, plane: &ControlPlane) -> String {
        let within = |kind| json!({"kind": kind, "namespaces": ["kube-system"]});
        let grants = json!({"signers": [self.signer], "read": [within("ConfigMap"), within("Secret"), {"kind": "Node"}]});
        let mut module = json!({
            "apiVersion": "plimsoll.dev/v1alpha1",
            "kind": "Module",
            "metadata": {"name": self.module},
            "spec": {"source": {"builtin": self.module}, "grants": grants},
        });
        if self == SERVING {
            module["spec"]["settings"] = json!({"bypassDnsResolution": true});
        }
        let path = plane.path(&plane.apply(&module));
        plane.await_condition(&path, "Ready", "Active");
        path
    }

    /// One request for each of the first `count` nodes.
    pub(crate) fn requests(self, round: &str, count: usize) -> Outcome<Vec<Value>> {
        let request = |index| {
            let names = Vec::from_iter((self == SERVING).then(|| address(index)));
            let mut params = CertificateParams::new(names)?;
            params.distinguished_name = DistinguishedName::new();
            params.distinguished_name.push(DnType::OrganizationName, "system:nodes");
            params.distinguished_name.push(DnType::CommonName, format!("system:node:node-{index}"));
            // A kubelet's keys are on this curve, and rcgen's own default is slower to verify.
            let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
            let pem = params.serialize_request(&key)?.pem()?;
            let usage = if self == SERVING { "server auth" } else { "client auth" };
            Ok(json!({
                "apiVersion": "certificates.k8s.io/v1",
                "kind": "CertificateSigningRequest",
                "metadata": {"name": format!("{round}-{index}")},
                "spec": {"signerName": self.signer, "request": STANDARD.encode(pem), "usages": ["digital signature", usage]},
            }))
        };
        (0..count).map(request).collect()
    }
}
