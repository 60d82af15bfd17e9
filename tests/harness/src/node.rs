//! A control plane with one node, on which Pods run.

use std::{
    fs, net::TcpStream, ops::Deref, os::unix::net::UnixStream, path::PathBuf, process::Command,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{ControlPlane, KIT, Process, Registry, Scratch, is_isolated, succeed};

const NODE: &str = "only";
/// The node's address, which is also the API server's.
pub(crate) const ADDRESS: &str = "10.200.0.1";
const PODS: &str = "10.201.0.0/24";
/// The first address of the control plane's range for Services.
const KUBERNETES: &str = "10.96.0.1";

/// Where Pods of the two critical priority classes may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CriticalPods {
    /// In every namespace.
    Anywhere,
    /// Only under a ResourceQuota for their class, as on GKE.
    UnderQuota,
}

/// A kubelet, containerd, the scheduler, kube-proxy and a registry around a [`ControlPlane`], to
/// which it dereferences.
///
/// There is no DNS, and there are no cgroups, so a container's resources are not limited.
pub struct PodCluster {
    _node: [Process; 4],
    /// The node pulls images named `registry.example.com/…` from this registry.
    pub registry: Registry,
    plane: ControlPlane,
    _files: Scratch,
}

/// Runs a line of words, which must succeed.
pub(crate) fn run(line: &str) -> String {
    let mut words = line.split_whitespace();
    succeed(Command::new(words.next().unwrap()).args(words))
}

/// Gives the isolated machine a network, and starts a container runtime with its registry.
pub(crate) fn start_machine() -> (Scratch, Registry, Process) {
    assert!(is_isolated(), "a node would reconfigure this machine");
    run("ip link set lo up");
    // Services need some route before kube-proxy's rules see their packets.
    run("ip link add uplink up type bridge");
    run(&format!("ip address add {ADDRESS}/24 dev uplink"));
    run("ip route add default dev uplink");

    let (files, registry) = (Scratch::default(), Registry::start());
    push_pause_image(&files, &registry);
    let runtime = containerd(&files, &registry);
    (files, registry, runtime)
}

impl PodCluster {
    /// Starts a cluster, and waits until its node takes Pods. Only an isolated test may call this.
    pub fn start(critical: CriticalPods) -> Self {
        let (files, registry, runtime) = start_machine();
        let admission = files.write("admission.json", admission(critical).to_string());
        let flags = format!(
            "--advertise-address {ADDRESS} --admission-control-config-file {}",
            admission.display()
        );
        let plane = ControlPlane::launch(&["127.0.0.1", ADDRESS, KUBERNETES], &flags);

        let start = |program: &str, (user, group): (&str, &str), flags: &str| {
            let mut command = Command::new(program);
            command.arg("--kubeconfig").arg(plane.kubeconfig(user, group));
            Process::start(command.args(flags.split_whitespace()))
        };
        let config = files.write("kubelet.json", kubelet().to_string());
        let kubelet = start(
            "kubelet",
            (&format!("system:node:{NODE}"), "system:nodes"),
            &format!(
                "--config {} --hostname-override {NODE} --node-ip {ADDRESS}",
                config.display()
            ),
        );
        let scheduler = start(
            "kube-scheduler",
            ("system:kube-scheduler", "control-plane"),
            "--secure-port 0 --leader-elect=false",
        );
        // The zeros keep kube-proxy from writing kernel settings that only the machine's root may
        // write.
        let proxy = start(
            "kube-proxy",
            ("system:kube-proxy", "control-plane"),
            &format!(
                "--proxy-mode nftables --hostname-override {NODE} --cluster-cidr {PODS}
                 --conntrack-max-per-core 0
                 --conntrack-tcp-timeout-close-wait 0 --conntrack-tcp-timeout-established 0"
            ),
        );
        kubelet.await_that("the node", || {
            let node = plane.get(&format!("/api/v1/nodes/{NODE}"));
            let is_open = node.is_success() && node.json()["spec"]["taints"].is_null();
            if is_open { Ok(()) } else { Err(node) }
        });
        proxy.await_that("the route to the API server", || {
            let address = format!("{KUBERNETES}:443").parse().unwrap();
            TcpStream::connect_timeout(&address, Duration::from_secs(1))
        });
        Self { _node: [proxy, scheduler, kubelet, runtime], registry, plane, _files: files }
    }

    /// Sends SIGKILL to a Pod's first container, without telling the kubelet.
    pub fn kill(&self, pod: &Value) {
        let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap();
        let id = id.trim_start_matches("containerd://");
        run(&format!("ctr --namespace k8s.io tasks kill --signal SIGKILL {id}"));
    }

    /// Drops what the API server sends to this port of any Pod, as a cloud's firewall would.
    pub fn block(&self, port: u16) {
        let rule = format!("ip daddr {PODS} tcp dport {port} drop");
        let chain = format!("chain out {{ type filter hook postrouting priority 0; {rule}; }}");
        succeed(Command::new("nft").arg(format!("table ip firewall {{ {chain}; }}")));
    }

    /// What every container has printed, by the path of its log. A deleted Pod's is soon gone.
    pub fn logs(&self) -> Vec<(String, String)> {
        let entries = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
        };
        let files = entries("/var/log/pods".into()).flat_map(entries).flat_map(entries);
        let read =
            |path: PathBuf| Some((path.display().to_string(), fs::read_to_string(path).ok()?));
        files.filter_map(read).collect()
    }
}

/// Pushes the image that holds each Pod's namespaces open.
fn push_pause_image(files: &Scratch, registry: &Registry) {
    let layer = files.path().join("pause.tar").display().to_string();
    let image = format!("{}/pause", registry.address);
    let busybox = run("which busybox");
    run(&format!(
        "tar -cf {layer} --mode 755 -C {} busybox",
        busybox.trim().trim_end_matches("busybox")
    ));
    run(&format!("crane append --oci-empty-base -f {layer} -t {image}:layer"));
    let architecture = run("dpkg --print-architecture");
    run(&format!(
        "crane mutate {image}:layer -t {image}:1 --entrypoint /busybox,sleep,infinity
         --set-platform linux/{architecture}"
    ));
}

fn containerd(files: &Scratch, registry: &Registry) -> Process {
    let server = format!("server = 'http://{}'\n[host]", registry.address);
    files.write("hosts/registry.example.com/hosts.toml", server);
    let link = json!({"type": "ptp", "ipam": {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]}});
    let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [link]});
    files.write("cni/pods.conflist", network.to_string());
    // The features that are switched off here are unavailable in a user namespace.
    let config = format!(
        r#"
        version = 2
        plugins."io.containerd.internal.v1.opt".path = "/run/containerd-opt"
        [plugins."io.containerd.grpc.v1.cri"]
        cni.bin_dir = "{KIT}/node/usr/lib/cni"
        cni.conf_dir = "{folder}/cni"
        disable_apparmor = true
        disable_cgroup = true
        registry.config_path = "{folder}/hosts"
        restrict_oom_score_adj = true
        sandbox_image = "registry.example.com/pause:1"
        "#,
        folder = files.path().display()
    );
    let config = files.write("containerd.toml", config);
    let process = Process::start(Command::new("containerd").arg("--config").arg(config));
    process.await_that("containerd", || UnixStream::connect("/run/containerd/containerd.sock"));
    process
}

/// What a kubelet needs in a user namespace.
pub(crate) fn kubelet() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupsPerQOS": false,
        // kubeadm would drop an empty list.
        "enforceNodeAllocatable": ["none"],
        "makeIPTablesUtilChains": false,
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        // The machine's swap, disks and name servers must not affect the test.
        "failSwapOn": false,
        "localStorageCapacityIsolation": false,
        "evictionHard": {"memory.available": "0%"},
        "resolvConf": "",
        // By default a changed ConfigMap takes a minute to arrive, and a ready node 10 s.
        "syncFrequency": "3s",
        "nodeStatusUpdateFrequency": "2s",
    })
}

fn admission(critical: CriticalPods) -> Value {
    let classes = ["system-cluster-critical", "system-node-critical"];
    let scope = json!({"scopeName": "PriorityClass", "operator": "In", "values": classes});
    let limited = (critical == CriticalPods::UnderQuota)
        .then(|| json!({"resource": "pods", "matchScopes": [scope]}));
    let version = "apiserver.config.k8s.io/v1";
    let quota = json!({"apiVersion": version, "kind": "ResourceQuotaConfiguration", "limitedResources": Vec::from_iter(limited)});
    json!({"apiVersion": version, "kind": "AdmissionConfiguration", "plugins": [{"name": "ResourceQuota", "configuration": quota}]})
}

impl Deref for PodCluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Drop for PodCluster {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let state =
            self.kubectl().args(["get", "pods,events", "-A", "--request-timeout=10s"]).output();
        eprintln!("{}", String::from_utf8_lossy(&state.map(|it| it.stdout).unwrap_or_default()));
        for (path, log) in self.logs() {
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- the end of {path}\n{}",
                lines[lines.len().saturating_sub(40)..].join("\n")
            );
        }
    }
}
