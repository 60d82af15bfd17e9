//! A machine that boots with cloud-init, beside a control plane that it can join with kubeadm.

use std::{fs, ops::Deref, path::Path, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    ControlPlane, KIT, Process, Registry, Scratch,
    node::{self, ADDRESS, run},
    succeed,
};

const BOOTSTRAPPERS: &str = "system:bootstrappers";
/// An `/etc` of the machine's own, with the links that some programs are reached through.
const NEW_ETC: &str = "
    mkdir -p /run/etc/cloud && cd /run/etc
    if [ -d /etc/alternatives ]; then cp -R /etc/alternatives .; fi
    cp /etc/os-release .
    echo root:x:0:0::/root:/bin/sh >passwd
    echo root:x:0: >group
    echo 127.0.0.1 localhost >hosts
    mount --bind /run/etc /etc
";
/// The seed folder is the only datasource, so cloud-init asks no metadata service.
const CLOUD_CONFIG: &str = "
datasource_list: [NoCloud]
network: {config: disabled}
system_info: {distro: debian}
log_cfgs:
  - |
    [loggers]
    keys=root
    [handlers]
    keys=
    [formatters]
    keys=
    [logger_root]
    level=ERROR
    handlers=
cloud_init_modules: [bootcmd, write-files]
cloud_config_modules: [runcmd]
cloud_final_modules: [scripts-user]
";

/// A machine with containerd, and a [`ControlPlane`] without nodes, to which it dereferences.
///
/// The cluster has what `kubeadm init` leaves for joining nodes, except for the roles by which
/// kube-controller-manager approves their certificates.
pub struct NewMachine {
    _runtime: (Process, Registry),
    plane: ControlPlane,
    files: Scratch,
}

impl NewMachine {
    /// The machine's address.
    pub const ADDRESS: &str = ADDRESS;

    /// Starts both. Only an isolated test may call this.
    pub fn start() -> Self {
        let (files, registry, runtime) = node::start_machine();
        succeed(Command::new("sh").args(["-ec", NEW_ETC]));
        fs::write("/etc/cloud/cloud.cfg", CLOUD_CONFIG).unwrap();
        let plane = ControlPlane::launch(
            &["127.0.0.1", ADDRESS],
            &format!("--advertise-address {ADDRESS}"),
        );
        let this = Self { _runtime: (runtime, registry), plane, files };
        this.publish_configuration();
        this
    }

    /// The API server's `HOST:PORT`.
    pub fn endpoint(&self) -> String {
        let config = fs::read_to_string(self.folder().join("admin.kubeconfig")).unwrap();
        let config: Value = config.parse().unwrap();
        let server = config["clusters"][0]["cluster"]["server"].as_str().unwrap();
        server.replace("https://127.0.0.1", ADDRESS)
    }

    /// The hash of the cluster's authority, as `kubeadm join` takes it.
    pub fn authority_hash(&self) -> String {
        // A public key in PEM is the base64 of what kubeadm hashes.
        let key = fs::read_to_string(self.folder().join("ca.key")).unwrap();
        let public = rcgen::KeyPair::from_pem(&key).unwrap().public_key_pem();
        let encoded: String = public.lines().filter(|line| !line.starts_with('-')).collect();
        let file = self.files.write("authority.der", STANDARD.decode(encoded).unwrap());
        format!("sha256:{}", &run(&format!("sha256sum {}", file.display()))[..64])
    }

    fn publish_configuration(&self) {
        let authority = STANDARD.encode(fs::read(self.folder().join("ca.crt")).unwrap());
        let server = json!({"server": format!("https://{}", self.endpoint()), "certificate-authority-data": authority});
        let discovery = json!({"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": server}]});
        let version = self.get("/version").success()["gitVersion"].take();
        let cluster = json!({"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
            "kubernetesVersion": version, "controlPlaneEndpoint": self.endpoint()});
        let mut kubelet = node::kubelet();
        kubelet["cgroupDriver"] = json!("cgroupfs");
        for (namespace, name, key, document) in [
            ("kube-public", "cluster-info", "kubeconfig", discovery),
            ("kube-system", "kubeadm-config", "ClusterConfiguration", cluster),
            ("kube-system", "kubelet-config", "kubelet", kubelet),
        ] {
            let metadata = json!({"namespace": namespace, "name": name});
            self.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: document.to_string()}}));
        }
        let read = "create role joining --verb get --resource configmaps --resource-name";
        let bind = "create rolebinding joining --role joining";
        for line in [
            format!("-n kube-public {read} cluster-info"),
            format!("-n kube-public {bind} --user system:anonymous"),
            format!("-n kube-system {read} kubeadm-config --resource-name kubelet-config"),
            format!("-n kube-system {bind} --group {BOOTSTRAPPERS} --group system:nodes"),
            "create clusterrole get-nodes --verb get --resource nodes".into(),
            format!(
                "create clusterrolebinding get-nodes --clusterrole get-nodes --group {BOOTSTRAPPERS}"
            ),
            format!(
                "create clusterrolebinding requests --clusterrole system:node-bootstrapper --group {BOOTSTRAPPERS}"
            ),
        ] {
            succeed(self.kubectl().args(line.split(' ')));
        }
    }

    /// Runs every stage of cloud-init, which must succeed, and returns the running kubelet.
    ///
    /// There is no systemd, so this starts the kubelet as kubeadm's unit would, once kubeadm has
    /// written its files.
    pub fn boot(&self, user_data: &str, meta_data: &Value) -> Process {
        let seed = Path::new("/var/lib/cloud/seed/nocloud");
        fs::create_dir_all(seed).unwrap();
        fs::write(seed.join("user-data"), user_data).unwrap();
        fs::write(seed.join("meta-data"), meta_data.to_string()).unwrap();
        let stages =
            "for stage in 'init --local' init 'modules --mode config' 'modules --mode final'
                      do \"$0\" -B -m cloudinit.cmd.main $stage; done";
        let mut command = Command::new("sh");
        command.args(["-ec", stages, &format!("{KIT}/python/bin/python3")]);
        let cloud_init =
            Process::start(command.env("PYTHONPATH", format!("{KIT}/python/cloud-init")));

        cloud_init.await_that("kubeadm to start the kubelet", || {
            cloud_init.log().contains("Starting the kubelet").then_some(()).ok_or("not yet")
        });
        let environment = fs::read_to_string("/var/lib/kubelet/kubeadm-flags.env").unwrap();
        let flags =
            environment.trim().trim_start_matches("KUBELET_KUBEADM_ARGS=").trim_matches('"');
        let unit = "--bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf
                    --kubeconfig /etc/kubernetes/kubelet.conf --config /var/lib/kubelet/config.yaml";
        let words = unit.split_whitespace().chain(flags.split_whitespace());
        let kubelet = Process::start(Command::new("kubelet").args(words));
        let status =
            kubelet.await_that("cloud-init to end", || cloud_init.exit_status().ok_or("not yet"));
        assert!(status.success(), "cloud-init failed");
        kubelet
    }
}

impl Deref for NewMachine {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}
