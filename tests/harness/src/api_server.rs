//! etcd and kube-apiserver.

use std::{ops::Deref, path::PathBuf, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{Authority, Client, Process, Scratch, http::Reply, process::free_address};

pub(crate) const ON_LOOPBACK: &str =
    "--bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none";

/// An API server without controllers. It dereferences to an administrator's [`Client`].
pub struct ApiServer {
    pub(crate) admin: Client,
    /// The API server and etcd, each with its arguments. They are dropped before their folder.
    pub(crate) servers: Vec<(&'static str, String, Process)>,
    pub(crate) files: Files,
}

pub(crate) struct Files {
    pub(crate) folder: Scratch,
    authority: Authority,
    url: String,
}

impl Files {
    pub(crate) fn kubeconfig(&self, name: &str, user: &Value) -> PathBuf {
        let authority = STANDARD.encode(self.authority.credentials().certificate);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": {"server": self.url, "certificate-authority-data": authority}}],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        });
        self.folder.write(&format!("{name}.kubeconfig"), config.to_string())
    }

    pub(crate) fn kubeconfig_for(&self, user: &str, group: &str) -> PathBuf {
        let credentials = self.authority.client(user, group);
        let login = json!({
            "client-certificate-data": STANDARD.encode(credentials.certificate),
            "client-key-data": STANDARD.encode(credentials.key),
        });
        self.kubeconfig(&user.replace(':', "-"), &login)
    }

    pub(crate) fn start(&self, program: &str, arguments: &str) -> Process {
        Process::start(
            Command::new(program)
                .args(arguments.split_whitespace())
                .current_dir(self.folder.path())
                // The user's proxy settings must not apply between programs on loopback.
                .env_clear()
                .env("PATH", std::env::var_os("PATH").unwrap_or_default())
                .env("ETCD_UNSUPPORTED_ARCH", "arm64")
                // Memory is cheaper here than the time that collecting it takes.
                .env("GOGC", "300"),
        )
    }
}

impl ApiServer {
    /// Starts `program`, which may be of any release, on loopback. It ends when it is dropped.
    pub fn start(program: &str, flags: &str) -> Self {
        Self::launch(program, &["127.0.0.1"], &format!("{ON_LOOPBACK} {flags}"))
    }

    /// `names` go in the API server's certificate, and `flags` must say where it listens.
    pub(crate) fn launch(program: &str, names: &[&str], flags: &str) -> Self {
        let [etcd, peer, api] = [(); 3].map(|()| free_address());
        let files = Files {
            folder: Scratch::default(),
            authority: Authority::new("cluster"),
            url: format!("https://{api}"),
        };
        for (name, credentials) in
            [("ca", files.authority.credentials()), ("server", files.authority.server_for(names))]
        {
            files.folder.write(&format!("{name}.crt"), credentials.certificate);
            files.folder.write(&format!("{name}.key"), credentials.key);
        }
        let tokens = rcgen::KeyPair::generate().unwrap();
        files.folder.write("tokens.key", tokens.serialize_pem());
        files.folder.write("tokens.pub", tokens.public_key_pem());
        let writes = json!({"level": "Metadata", "verbs": ["create", "update", "patch", "delete"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [writes]});
        files.folder.write("audit.json", policy.to_string());

        let store_flags = format!(
            "--data-dir etcd
                 --listen-client-urls http://{etcd} --advertise-client-urls http://{etcd}
                 --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer}
                 --initial-cluster default=http://{peer}"
        );
        let store = files.start("etcd", &store_flags);
        store.await_that("etcd to listen", || std::net::TcpStream::connect(etcd));
        let server_flags = format!(
                "--etcd-servers http://{etcd} --secure-port {} {flags}
                 --service-cluster-ip-range 10.96.0.0/16 --allow-privileged
                 --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt
                 --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction
                 --enable-bootstrap-token-auth --service-account-issuer https://{api}
                 --service-account-key-file tokens.pub --service-account-signing-key-file tokens.key
                 --audit-policy-file audit.json --audit-log-path audit.log",
                api.port()
            );
        let server = files.start(program, &server_flags);
        let admin = Client::new(&files.kubeconfig_for("admin", "system:masters"));
        server.await_that("the API server", || exists(&admin, "/readyz"));
        let servers = vec![("kube-apiserver", server_flags, server), ("etcd", store_flags, store)];
        Self { admin, servers, files }
    }
}

impl Deref for ApiServer {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

pub(crate) fn exists(client: &Client, path: &str) -> Result<(), kube::Result<Reply>> {
    match client.try_send("GET", path, "json", &Value::Null) {
        Ok(reply) if reply.is_success() => Ok(()),
        other => Err(other),
    }
}
