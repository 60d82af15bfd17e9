//! The cluster's root keys, which a machine needs to join the control plane.

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::node::ExtraFile;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    problem::Result,
    secrets::{self, Secrets},
};

const DEFAULT_FOLDER: &str = "/etc/kubernetes/pki";

/// Where a control plane machine keeps the cluster's certificates.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ControlPlane {
    /// The same as in the cluster's ClusterConfiguration. The default is `/etc/kubernetes/pki`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    certificates_dir: Option<String>,
    /// For a cluster with an external etcd, the paths in its ClusterConfiguration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    external_etcd: Option<ExternalEtcd>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExternalEtcd {
    /// Where the certificate of etcd's CA is written.
    ca_file: String,
    /// Where the API server's client certificate is written.
    cert_file: String,
    /// Where that certificate's key is written.
    key_file: String,
}

impl ControlPlane {
    /// The files, from the Secrets in which Cluster API keeps the certificates of `cluster`.
    pub(super) async fn files(&self, secrets: &Secrets, cluster: &str) -> Result<Vec<ExtraFile>> {
        let wanted = self.paths();
        let names: Vec<_> =
            wanted.iter().map(|(suffix, ..)| format!("{cluster}-{suffix}")).collect();
        let found = secrets.for_control_plane(&names).await?;
        let mut files = Vec::new();
        for (secret, (_, certificate, key)) in found.iter().zip(wanted) {
            let parts = [(Some(certificate), "tls.crt", "0640"), (key, "tls.key", "0600")];
            for (path, entry, permissions) in parts {
                let Some(path) = path else { continue };
                files.push(ExtraFile {
                    path,
                    content: STANDARD.encode(secrets::filled_value(secret, entry)?),
                    encoding: Some("base64".into()),
                    permissions: Some(permissions.into()),
                    ..ExtraFile::default()
                });
            }
        }
        Ok(files)
    }

    /// The suffix of each Secret's name, and the paths of its certificate and its key.
    fn paths(&self) -> Vec<(&'static str, String, Option<String>)> {
        let folder = self.certificates_dir.as_deref().filter(|it| !it.is_empty());
        let folder = folder.unwrap_or(DEFAULT_FOLDER).trim_end_matches('/');
        let pair = |suffix, certificate: &str, key: &str| {
            (suffix, format!("{folder}/{certificate}"), Some(format!("{folder}/{key}")))
        };
        let mut all = vec![
            pair("ca", "ca.crt", "ca.key"),
            pair("sa", "sa.pub", "sa.key"),
            pair("proxy", "front-proxy-ca.crt", "front-proxy-ca.key"),
        ];
        match self.external_etcd.clone() {
            None => all.push(pair("etcd", "etcd/ca.crt", "etcd/ca.key")),
            Some(ExternalEtcd { ca_file, cert_file, key_file }) => all.extend([
                ("etcd", ca_file, None),
                ("apiserver-etcd-client", cert_file, Some(key_file)),
            ]),
        }
        all
    }
}
