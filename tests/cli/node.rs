//! `node normalize` and `node diff`. The rules' own cases are in the modules' `tests/`.

use serde_json::json;

use crate::shell::{Shell, corpus, repository};

pub(crate) const TOKEN: &str = "abcdef.0123456789abcdef";

pub(crate) const AKS: &str = r#"{
  "version": "v1",
  "kubernetes_version": "1.33.2",
  "bootstrapping_config": {"tls_bootstrapping_token": "abcdef.0123456789abcdef"},
  "auth_config": {"service_principal_secret": "hunter2"},
  "newField": {"keptAs": [1, null]},
  "kubelet_config": {
    "kubelet_flags": {"--max-pods": "30", "--cloud-config": "/etc/azure.json", "--kube-reserved": "memory=1Gi,cpu=1"},
    "kubelet_node_labels": {"b": "2", "a": "1"}
  }
}"#;

const TEMPLATE: &str = "\
# Workers
kind: MachineDeployment
apiVersion: cluster.x-k8s.io/v1beta2
spec:
  template:
    spec:
      version: v1.34.1
      bootstrap: {configRef: {name: workers}}
---
kind: KubeadmConfigTemplate
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
metadata: {name: workers}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: '{{ ds.meta_data.hostname }}'
          kubeletExtraArgs:
          - name: cloud-config
            value: /etc/cloud.conf
          # Why we have these
          - name: feature-gates
            value: 'CPUManager=true,MemoryQoS=false' # and this
          - name: node-labels
            value: pool=${POOL}
      files: []
";

#[test]
fn the_built_in_modules_pass_their_cases() {
    for module in ["policies/node", "policies/node-aks"] {
        Shell::with(&[]).pipe(&["test", &repository(module)], b"").exits(0);
    }
}

#[test]
fn edits_in_place_and_keeps_comments_order_and_other_documents() {
    let shell = Shell::with(&[("a.yaml", TEMPLATE)]);
    let ran = shell.run("node normalize a.yaml").exits(0).says(
        "a.yaml:20:13: removed flag `--cloud-config`: the kubelet rejects it from 1.34; \
         use `--cloud-provider=external` [removed-flag]",
    );
    let expected = TEMPLATE
        .replace("          - name: cloud-config\n            value: /etc/cloud.conf\n", "")
        .replace("'CPUManager=true,MemoryQoS=false'", "MemoryQoS=false");
    assert_eq!(ran.stdout, expected);

    assert_eq!(shell.run("node normalize --check a.yaml").exits(1).stdout, "");
    shell.write("b.yaml", &ran.stdout);
    assert_eq!(shell.run("node normalize --check b.yaml").exits(0).stderr, "");

    shell.write("c.yaml", format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n")));
    assert_eq!(shell.run("node normalize c.yaml").exits(0).stdout, expected);
}

#[test]
fn says_so_when_anchors_keep_it_from_editing_in_place() {
    let file = "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfig\n\
                metadata:\n  labels: &shared {cloud-config: a, v: '2'}\n\
                spec:\n  joinConfiguration:\n    nodeRegistration:\n      kubeletExtraArgs: *shared\n";
    let ran = Shell::with(&[("a.yaml", file)]).run("node normalize -k 1.34 a.yaml").exits(0);
    ran.says("without its comments")
        .prints("labels:\n    cloud-config: a\n")
        .prints("  kubeletExtraArgs:\n        v: \"2\"\n");
}

#[test]
fn edits_files_of_flags_and_of_variables() {
    let shell = Shell::with(&[
        ("flags", "# ours\n--network-plugin cni \\\n--v=2 \\\n--cloud-config=/a\n"),
        ("env", "A=1\nKUBELET_KUBEADM_ARGS=\"--container-runtime=remote --v=2\" # ours\n"),
        ("bare", "KUBELET_FLAGS=--v=2 --network-plugin=cni --max-pods=3\nB=2\n"),
    ]);
    let normalized = |file| shell.run(&format!("node normalize -k 1.34 {file}")).exits(0).stdout;
    assert_eq!(normalized("flags"), "# ours\n--v=2\n");
    assert_eq!(normalized("env"), "A=1\nKUBELET_KUBEADM_ARGS=\"--v=2\" # ours\n");
    assert_eq!(normalized("bare"), "KUBELET_FLAGS=--v=2 --max-pods=3\nB=2\n");
}

#[test]
fn keeps_what_it_does_not_know_of_a_message() {
    let ran = Shell::with(&[("a.json", AKS)]).run("node normalize -m builtin:node-aks a.json");
    assert_eq!(ran.exits(0).json(), serde_json::from_str::<serde_json::Value>(AKS).unwrap());
}

#[test]
fn tells_unreadable_input_from_a_refusal() {
    let shell = Shell::with(&[("a", "--v=2"), ("pod.yaml", "kind: Pod"), ("cut.json", "{\"a\":")]);
    shell.run("node normalize a").exits(2).says("does not say its Kubernetes version");
    shell.run("node normalize -k one a").exits(2).says("`one` is not a Kubernetes version");
    shell.run("node normalize pod.yaml").exits(2).says("has no node configuration");
    shell.run("node normalize cut.json").exits(2).says("cut.json:1:");
    shell.run("node normalize -m builtin:node-aks cut.json").exits(1).says("cut.json:1:");
    shell.write("old.yaml", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: JoinConfiguration");
    shell.run("node normalize old.yaml").exits(2).says("does not know `JoinConfiguration` in");
    shell.write("big", vec![b'#'; (4 << 20) + 1]);
    shell.run("node normalize big").exits(2).says("larger than 4 MiB");
}

#[test]
fn a_module_alone_adds_a_kubernetes_release() {
    let shell = Shell::with(&[("a", "--max-pods=30 --feature-gates=Warp=true --v=2")]);
    shell.run("new node next").exits(0);
    shell.run("test next").exits(0);
    shell.write(
        "next/rules/1.99.yaml",
        "format: 1\nversions: {newest: '1.99'}\n\
         flags: {max-pods: {removed: '1.99'}, warp-factor: {type: percent, added: '1.99'}}\n\
         gates: {Warp: {removed: '1.99'}}\n\
         rules:\n\
         - {name: warp, from: '1.99', when: \"!('warp-factor' in flags)\", reason: it is required,\n   \
            compute: {flags.warp-factor: minor - 90}}\n",
    );
    shell.run("build next -o next.wasm").exits(0);
    let ran = shell.run("node normalize -m next.wasm -k 1.99 a").exits(0).never_shows("newer than");
    assert_eq!(ran.says("[warp]").stdout, "--v=2 --warp-factor=9");
    shell.run("node normalize -m next.wasm -k 1.98 --check a").exits(0);
    shell.run("node normalize -k 1.99 --check a").exits(0).says("1.99 is newer than 1.35");
}

#[test]
fn refuses_a_broken_rule_file_at_its_place() {
    let shell = Shell::with(&[("a", "--v=2")]);
    shell.run("new node m").exits(0);
    for (file, message) in [
        ("format: 2", "must say `format: 1`"),
        ("format: 1\nflag: {}", "did you mean `flags`"),
        ("format: 1\nflags: {a: {removed: 1.30}}", "a version needs quotes"),
        ("format: 1\nflags: {a: {type: percnt}}", "did you mean `percent`"),
        ("format: 1\nrules: [{name: a, when: flgs.a, warn: b}]", "x.yaml:2:25"),
        ("format: 1\nrules: [{name: a, remove: [flags.v]}]", "needs a `reason`"),
        ("format: 1\nrules: [{name: a, when: flags.b == 1, warn: c}]", "rule `a` at rules/x.yaml"),
        (
            "format: 1\nrules: [{name: a, reason: b, compute: {flags.v: int(flags.v) + 1}}]",
            "still change the configuration after 8 passes",
        ),
    ] {
        shell.write("m/rules/x.yaml", file);
        shell.run("node normalize -m m -k 1.34 a").exits(2).says(message);
    }
}

#[test]
fn compares_by_meaning_and_shows_no_secret() {
    let same = json!({
        "version": "v1", "kubernetesVersion": "v1.33.2", "newField": {"keptAs": [1, null]},
        "bootstrappingConfig": {"tlsBootstrappingToken": TOKEN},
        "authConfig": {"servicePrincipalSecret": "hunter2"},
        "kubeletConfig": {
            "enableKubeletConfigFile": false,
            "kubeletFlags": {
                "--max-pods": "30", "--cloud-config": "/etc/azure.json",
                "--kube-reserved": "cpu=1000m,memory=1024Mi", "--node-labels": "a=1,b=2",
            },
        },
    });
    let other =
        AKS.replace("\"30\"", "\"50\"").replace("hunter2", "hunter3").replace("abcdef.", "ghijkl.");
    let shell = Shell::with(&[("a", AKS), ("same", &same.to_string()), ("other", &other)]);
    assert_eq!(shell.run("node diff a same").exits(0).stdout, "");
    assert_eq!(
        shell.run("node diff a other").exits(1).stdout,
        "differs         --max-pods: `30` -> `50`\n\
         differs         auth_config.service_principal_secret\n\
         differs         bootstrapping_config.tls_bootstrapping_token\n"
    );

    let misplaced = AKS.replace("\"30\"", &format!("\"{TOKEN}\"")).replace("\"hunter2\"", "987654");
    shell.write("bad", misplaced);
    for command in ["node normalize bad", "node diff a bad", "node normalize -o json bad"] {
        shell.run(command).exits(1).never_shows(TOKEN).never_shows("987654");
    }
}

#[test]
fn compares_with_a_legacy_environment_by_name_alone() {
    let legacy = format!(
        "KUBERNETES_VERSION=1.33.2 ADMINUSER=azureuser HYPERKUBE_URL=x TLS_BOOTSTRAP_TOKEN=\"{TOKEN}\"\n\
         SERVICE_PRINCIPAL_FILE_CONTENT=hunter2\n\
         KUBELET_FLAGS=\"--max-pods=30 --kube-reserved=cpu=1,memory=1Gi --cloud-config=/etc/azure.json\"\n\
         export KUBELET_NODE_LABELS='b=2,a=1'; /bin/bash /opt/provision.sh\n"
    );
    let other = legacy.replace("=30", "=77").replace("abcdef.", "ghijkl.") + "EXTRA=1\n";
    let shell = Shell::with(&[("a", AKS), ("same.env", &legacy), ("other.env", &other)]);
    assert_eq!(shell.run("node diff a same.env").exits(0).stdout, "");
    assert_eq!(
        shell.run("node diff a other.env").exits(1).stdout,
        "only-in-second  EXTRA\n\
         differs         KUBELET_FLAGS --max-pods\n\
         differs         TLS_BOOTSTRAP_TOKEN\n"
    );

    // "a=1\nb=2\n" and "b = 2\na=1\n".
    shell.write("x.env", "SYSCTL_CONTENT=YT0xCmI9Mgo=");
    shell.write("y.env", "SYSCTL_CONTENT=\"YiA9IDIKYT0xCg==\"");
    shell.run("node diff x.env y.env").exits(0);
}

#[test]
fn plans_an_upgrade() {
    let shell = Shell::with(&[("a", AKS), ("b", "--feature-gates=SidecarContainers=false")]);
    assert_eq!(shell.run("node diff a --to-version 1.33").exits(0).stdout, "");
    shell.run("node diff a --to-version 1.34").exits(1).prints("removed flag `--cloud-config`");
    shell.run("node diff b --to-version 1.33").exits(1).says("locked to `true` since 1.33");
}

#[test]
#[ignore = "needs PLIMSOLL_CORPUS"]
fn real_files_come_through_unharmed() {
    let shell = Shell::with(&[]);
    for name in [
        "aks-kubelet-hardening.json",
        "aks-kubelet-server-tls.json",
        "eks-kubelet.json",
        "eks-kubelet-drop-in.json",
        "eks-nodeconfig-flags.yaml",
        "minikube-1.30-v1beta3.yaml",
        "minikube-1.34-v1beta4.yaml",
    ] {
        let text = std::fs::read_to_string(corpus(&format!("node/{name}"))).unwrap();
        shell.write("a", &text);
        assert_eq!(shell.run("node normalize -k 1.34 a").exits(0).stdout, text, "{name}");
    }
    shell.write("a", std::fs::read(corpus("node/kubeadm-join-v1beta3.yaml")).unwrap());
    shell.run("node normalize -k 1.34 a").exits(1).says("`metadata` is not a known field");
    let aks = |name: &str| {
        let path = corpus(&format!("node/{name}")).display().to_string();
        shell.pipe(&["node", "normalize", "-m", "builtin:node-aks", &path], b"")
    };
    assert_eq!(
        aks("aks-nodeconfig-fields-missing.json").exits(0).json()["cluster_config"]["vm_type"],
        "VM_TYPE_VMSS"
    );
    aks("aks-nodeconfig-fields-unexpected.json").exits(0).prints("unexpected_new_value2");
    aks("kubeadm-kubelet-duplicate-key.yaml").exits(1).says("duplicate key `address`");
}
