//! Users, disks, mounts, NTP, Secrets, taints and the control plane.

use serde_json::{Value, json};

use crate::machine::*;

fn setup() -> Value {
    json!({
        "users": [{"name": "a.b", "groups": "docker, wheel", "homeDir": "/home/a", "lockPassword": false,
            "passwd": "hash", "sudo": "ALL=(ALL) ALL", "sshAuthorizedKeys": ["key: #1"]}],
        "diskSetup": {
            "partitions": [{"device": "/dev/sdb", "layout": true, "overwrite": false, "tableType": "gpt"}],
            "filesystems": [{"device": "/dev/sdb1", "filesystem": "ext4", "label": "data", "extraOpts": ["-F"]}],
        },
        "mounts": [["LABEL=data", "/var/lib/my-data", "ext4", "noatime"]],
        "ntp": {"enabled": true, "servers": ["time.example"]},
        "verbosity": 5,
    })
}

fn taint(key: &str) -> Value {
    json!({"key": key, "effect": "NoSchedule"})
}

#[test]
fn cloud_init_gets_the_setup_from_the_input_or_the_request() {
    let job = Job::spec(setup());
    assert_eq!(job.text("cloud-init"), Job::of("--v=2").asking(json!({"setup": setup()})).text("cloud-init").replace(
        "    nodeRegistration:\n      kubeletExtraArgs:\n      - name: v\n        value: \"2\"\n", ""));
    let config = job.boot();
    let user = json!({"name": "a.b", "groups": "docker, wheel", "homedir": "/home/a", "lock_passwd": false,
        "passwd": "hash", "sudo": "ALL=(ALL) ALL", "ssh_authorized_keys": ["key: #1"]});
    assert_eq!(config["users"], json!([user]));
    assert_eq!(
        config["disk_setup"],
        json!({"/dev/sdb": {"layout": true, "overwrite": false, "table_type": "gpt"}})
    );
    assert_eq!(
        config["fs_setup"],
        json!([{"device": "/dev/sdb1", "filesystem": "ext4", "label": "data", "extra_opts": ["-F"]}])
    );
    assert_eq!([&config["mounts"], &config["ntp"]], [&setup()["mounts"], &setup()["ntp"]]);
    assert!(config["files"][SCRIPT].as_str().unwrap().contains("kubeadm.yaml --v=5\n"));

    let shares = json!([{"percentage": 80}, {"percentage": 20, "partitionType": "LinuxSwap"}]);
    let job = Job::spec(
        json!({"diskSetup": {"partitions": [{"device": "/dev/sdb", "diskLayout": shares}]}}),
    );
    assert_eq!(job.boot()["disk_setup"]["/dev/sdb"]["layout"], json!([80, [20, 82]]));
}

#[test]
fn ignition_gets_the_setup() {
    let config = Job::spec(setup()).ignition();
    let user = json!({"name": "a.b", "groups": ["docker", "wheel"], "homeDir": "/home/a", "passwordHash": "hash", "sshAuthorizedKeys": ["key: #1"]});
    assert_eq!(config["passwd"]["users"], json!([user]));
    assert_eq!(
        config["storage"]["disks"],
        json!([{"device": "/dev/sdb", "wipeTable": false, "partitions": [{"number": 1}]}])
    );
    assert_eq!(
        config["storage"]["filesystems"],
        json!([{"device": "/dev/sdb1", "format": "ext4", "label": "data", "options": ["-F"]}])
    );
    let units = &config["systemd"]["units"];
    assert_eq!(
        [&units[0]["name"], &units[1]["name"]],
        [r"var-lib-my\x2ddata.mount", "ntpd.service"]
    );
    let mount = "[Mount]\nWhat=/dev/disk/by-label/data\nWhere=/var/lib/my-data\nType=ext4\nOptions=noatime\n";
    assert!(units[0]["contents"].as_str().unwrap().starts_with(mount));
    assert_eq!(ignition_file(&config, "/etc/sudoers.d/a_b"), "a.b ALL=(ALL) ALL\n");
    assert!(ignition_file(&config, "/etc/ntp.conf").starts_with("server time.example\n"));
    let logins = ignition_file(&config, "/etc/ssh/sshd_config.d/20-plimsoll-passwords.conf");
    assert_eq!(logins, "Match User a.b\n  PasswordAuthentication yes\n");
}

#[test]
fn refuses_what_it_cannot_set_up() {
    let disk = |list: &str, key: &str, value: &str| {
        let mut entry = json!({"device": "/dev/sdb", key: value});
        if list == "filesystems" {
            entry["filesystem"] = json!("ext4");
        }
        json!({"diskSetup": {list: [entry]}})
    };
    for (format, spec, reason) in [
        ("cloud-init", json!({"user": []}), "did you mean `users`?"),
        ("cloud-init", json!({"users": [{"shell": "/bin/sh"}]}), "needs `name`"),
        ("cloud-init", json!({"users": "${USERS}"}), "`users` must be a list"),
        ("cloud-init", json!({"users": "a"}), "`users` must be a list"),
        ("cloud-init", json!({"useExperimentalRetryJoin": true}), "has removed that script"),
        (
            "cloud-init",
            json!({"files": [{"path": "/a", "contentFormat": "Template"}]}),
            "is a Go template",
        ),
        ("cloud-init", json!({"files": [{"path": "C:/k/a.ps1"}]}), "is for Windows"),
        (
            "cloud-init",
            json!({"joinConfiguration": {"nodeRegistration": {"criSocket": "npipe:////./pipe/a"}}}),
            "is for Windows",
        ),
        (
            "cloud-init",
            json!({"joinConfiguration": {"timeouts": {"discoverSeconds": 1}}}),
            "is not a known field",
        ),
        ("ignition", json!({"bootCommands": ["true"]}), "Ignition has no such step"),
        (
            "ignition",
            json!({"users": [{"name": "a", "inactive": true}]}),
            "`users[0].inactive` has no equivalent",
        ),
        ("ignition", json!({"mounts": [["data", "/data"]]}), "names no device"),
        ("ignition", disk("partitions", "tableType", "mbr"), "must be `gpt`"),
        ("ignition", disk("filesystems", "replaceFS", "ntfs"), "replaceFS` has no equivalent"),
        ("ignition", disk("filesystems", "device", "ephemeral0.1"), "has no aliases"),
    ] {
        Job::spec(spec).is_refused(format, reason);
    }
    let job = Job::of("--v=2").without_token().asking(json!({"setup": {"ntp": {"enabled": true}}}));
    job.is_refused("kubelet-flags", "no place for `ntp`");
    Job { inputs: Job::spec(json!({})).inputs, ..job }
        .is_refused("boothook", "cannot set up `ntp`");
}

#[test]
fn refuses_an_input_that_has_no_joining_node() {
    let first = Job::spec(json!({"initConfiguration": {}, "joinConfiguration": null}));
    first.without_token().is_refused("cloud-init", "starts a cluster");
}

#[test]
#[should_panic(expected = "no configuration for their nodes")]
fn a_managed_pool_is_an_error() {
    Job::of("{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachinePool}").answer("cloud-init");
}

#[test]
fn a_flag_that_takes_one_entry_at_a_time_stays_repeated() {
    let repeated = "--cpu-manager-policy-options=full-pcpus-only=true \
                    --cpu-manager-policy-options=distribute-cpus-across-numa=false";
    let others = "--cpu-manager-policy=static --reserved-cpus=0 --feature-gates=CPUManagerPolicyAlphaOptions=true";
    let job = Job::of(&format!("{others} {repeated}"));
    assert!(job.text("kubelet-flags").contains(repeated));
    assert_eq!(job.text("kubeadm").matches("name: cpu-manager-policy-options").count(), 2);
    Job { version: "1.30", ..job }.is_refused("kubeadm", "must be repeated");
}

#[test]
fn the_input_may_name_the_format() {
    let job = Job::spec(json!({"format": "ignition"}));
    assert_eq!(job.text(""), job.text("ignition"));
    assert!(job.warnings("cloud-init").contains("`format` is for ignition"));
    assert!(Job::spec(json!({})).text("").starts_with("#cloud-config"));
}

#[test]
fn owners_that_cloud_init_cannot_look_up_and_special_modes_are_set_by_the_script() {
    let file = |path, owner, mode| json!({"path": path, "owner": owner, "permissions": mode});
    let files =
        [file("/a", "1000:1000", "4755"), file("/b", "new", "0600"), file("/c", "daemon", "0600")];
    let job = Job::spec(json!({"files": files, "users": [{"name": "new"}]}));
    let config = job.boot();
    let start =
        "#!/bin/sh\nset -e\nchown -- 1000:1000 /a\nchmod 4755 /a\nchown -- new /b\nkubeadm ";
    assert!(config["files"][SCRIPT].as_str().unwrap().starts_with(start));
    let owners: Vec<_> =
        config["write_files"].as_array().unwrap().iter().filter_map(|it| it.get("owner")).collect();
    assert_eq!(owners, ["daemon"]);
    assert!(ignition_file(&job.ignition(), SCRIPT).contains("\nchmod 4755 /a\n"));
}

#[test]
fn secrets_in_the_input_supply_files_and_passwords() {
    let from = |key: &str| json!({"secret": {"name": "keys", "key": key}});
    let spec = |key: &str| json!({"files": [{"path": "/a", "contentFrom": from(key)}], "users": [{"name": "a", "passwdFrom": from("hash")}]});
    let secret = "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {file: dGV4dA==}, stringData: {hash: x}}";
    let with_secret = |key| Job::of(&(Job::spec(spec(key)).inputs.remove(0) + secret));
    let config = with_secret("file").boot();
    assert_eq!([&config["files"]["/a"], &config["users"][0]["passwd"]], ["text", "x"]);
    with_secret("other").is_refused("cloud-init", "has no key `other`");
    Job::spec(spec("file"))
        .is_refused("cloud-init", "the Secret `keys`, which is not in the input");
}

#[test]
fn taints_are_added_to_those_that_the_node_would_have() {
    let (new, own, role) =
        (taint("new"), taint("own"), taint("node-role.kubernetes.io/control-plane"));
    for (registration, control_plane, expected) in [
        (json!({}), false, json!([new])),
        (json!({"taints": [own, new]}), false, json!([own, new])),
        (json!({}), true, json!([role, new])),
        (json!({"taints": []}), true, json!([new])),
    ] {
        let job = Job::spec(json!({"joinConfiguration": {"nodeRegistration": registration}}));
        let join = job.asking(json!({"taints": [new], "controlPlane": control_plane})).join();
        assert_eq!(join["nodeRegistration"]["taints"], expected);
        assert_eq!(join["controlPlane"].is_object(), control_plane);
    }
    let job = Job::of("--register-with-taints=own:NoSchedule").asking(json!({"taints": [new]}));
    let both = "own:NoSchedule,new:NoSchedule";
    assert_eq!(job.join()["nodeRegistration"]["kubeletExtraArgs"][0]["value"], both);
    assert_eq!(job.text("kubelet-flags"), format!("--register-with-taints={both}\n"));
    assert_eq!(
        yaml(&json!(job.text("kubelet-config")))["registerWithTaints"].as_array().unwrap().len(),
        2
    );
    job.asking(json!({"taints": [{"key": "a"}]})).is_refused("kubeadm", "needs `effect`");

    let aks = Job::of(r#"{"version": "v1"}"#).without_token().asking(json!({"taints": [new]}));
    assert!(aks.warnings("cloud-init").contains("no place for the taint `new`"));
    aks.asking(json!({"controlPlane": true}))
        .is_refused("cloud-init", "cannot join a control plane");
}

#[test]
fn a_control_plane_node_is_told_if_it_lacks_the_keys() {
    let asked = json!({"controlPlane": true});
    let bare = Job { inputs: Vec::new(), ..Job::of("") }.asking(asked.clone());
    assert!(bare.warnings("cloud-init").contains("needs the cluster's keys"));
    assert_eq!(yaml(&bare.boot()["files"][KUBEADM])["controlPlane"], json!({}));
    let job = Job::spec(json!({"files": [{"path": "/etc/kubernetes/pki/ca.key"}]})).asking(asked);
    assert_eq!(job.warnings("cloud-init"), "");
}

#[test]
fn timeouts_in_seconds_become_durations() {
    let timeouts = json!({"discoverySeconds": 900, "tlsBootstrapSeconds": 600});
    let job = Job::spec(json!({"joinConfiguration": {"timeouts": timeouts}}));
    assert_eq!(job.join()["timeouts"], json!({"discovery": "900s", "tlsBootstrap": "600s"}));
    let old = Job { version: "1.30", ..job };
    assert_eq!(old.join()["discovery"]["timeout"], "900s");
    assert!(old.warnings("kubeadm").contains("leaves out `timeouts`"));
}

#[test]
fn a_described_kubeconfig_is_written_for_discovery() {
    let job = |cluster: Value| {
        let config = json!({"cluster": cluster, "user": {"exec": {"command": "login"}}});
        let discovery = json!({"file": {"kubeConfigPath": "/etc/discovery", "kubeConfig": config}});
        Job::spec(json!({"joinConfiguration": {"discovery": discovery}})).without_token()
    };
    let files =
        job(json!({"server": "https://a", "certificateAuthorityData": "Y2E="})).boot()["files"]
            .take();
    assert_eq!(
        yaml(&files[KUBEADM])["discovery"],
        json!({"file": {"kubeConfigPath": "/etc/discovery"}})
    );
    let config = yaml(&files["/etc/discovery"]);
    assert_eq!(
        config["clusters"][0]["cluster"],
        json!({"server": "https://a", "certificate-authority-data": "Y2E="})
    );
    assert_eq!(config["users"][0]["user"]["exec"]["command"], "login");
    job(json!({})).is_refused("cloud-init", "the cluster's `server`");
}

#[test]
fn kubeadms_file_alone_cannot_carry_a_kubelet_configuration() {
    let job = Job::of(
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 30\n",
    );
    assert!(job.warnings("kubeadm").contains("ignores the KubeletConfiguration"));
    assert_eq!(job.warnings("cloud-init"), "");
}
