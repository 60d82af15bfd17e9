//! `plimsoll node convert`.

use serde_json::{Value, json};

use crate::shell::{Ran, Shell};

const OLD: &str = r#"# Workers
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-md
spec:
  replicas: ${WORKERS:=2}
  template:
    spec:
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: "KubeadmConfigTemplate", name: ${CLUSTER_NAME}-md}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-md
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          # Azure's name for the machine.
          name: '{{ ds.meta_data["local_hostname"] }}'
          kubeletExtraArgs:
            max-pods: "${MAX_PODS}"

      # These run first.
      preKubeadmCommands:
      - echo $${HOME}
      format: cloud-config
      verbosity: ${VERBOSITY:=2}
      files:
      - contentFormat: Raw
        path: /etc/ca.pem
        encoding: base64
        content: ${CA_B64:=""}
"#;

fn convert(text: &str) -> Ran {
    Shell::with(&[("old.yaml", text)]).run("node convert old.yaml")
}

fn objects(ran: &Ran) -> Vec<Value> {
    plimsoll_yaml::read_all(ran.stdout.as_bytes()).unwrap().into_iter().map(|it| it.value).collect()
}

fn config(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfig", "metadata": {"name": name}, "spec": spec})
}

fn template(name: &str, spec: Value) -> Value {
    let mut template = config(name, json!({"template": {"spec": spec}}));
    template["kind"] = "KubeadmConfigTemplate".into();
    template
}

fn machine(name: &str) -> Value {
    let target =
        json!({"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": "KubeadmConfig", "name": name});
    let spec = json!({"version": "v1.34.1", "bootstrap": {"configRef": target}});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": {"name": name}, "spec": spec})
}

fn yaml(all: &[Value]) -> String {
    plimsoll_engine::text::to_yaml(all)
}

#[test]
fn a_template_keeps_its_placeholders_quotes_and_comments() {
    let join =
        &OLD[OLD.find("      joinConfiguration").unwrap()..OLD.find("\n      # These").unwrap()];
    let wrapped: String = join.lines().flat_map(|line| ["    ", line, "\n"]).collect();
    let head = "      configuration:\n        apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\n        kind: KubeadmConfig\n        spec:\n";
    let expected = OLD
        .replace("bootstrap.cluster.x-k8s.io/v1beta1", "plimsoll.dev/v1alpha1")
        .replace("KubeadmConfigTemplate", "NodeConfigTemplate")
        .replace("preKubeadmCommands", "preCommands")
        .replace("cloud-config", "cloud-init")
        .replace("contentFormat: Raw\n        ", "")
        .replace(join, &format!("{head}{wrapped}"));
    assert_eq!(
        convert(OLD)
            .exits(0)
            .says("a command that fails now stops the rest")
            .says("converted 1 of 1 object; nothing is lost")
            .stdout,
        expected
    );
}

#[test]
fn a_document_that_is_written_anew_keeps_the_quotes_that_matter() {
    let flow = r#"{apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfig, metadata: {name: a},
  spec: {verbosity: ${LEVEL}, users: [{name: "${USER}"}]}}"#;
    convert(flow)
        .exits(0)
        .says("written anew")
        .prints("verbosity: ${LEVEL}\n")
        .prints("name: \"${USER}\"\n");

    let list = json!({"apiVersion": "v1", "kind": "List", "items": [machine("a"), config("a", Value::Null)]});
    for text in [list.to_string(), yaml(&[list])] {
        let items = objects(&convert(&text).exits(0))[0]["items"].take();
        let target = json!({"apiGroup": "plimsoll.dev", "kind": "NodeConfig", "name": "a"});
        assert_eq!(items[0]["spec"]["bootstrap"]["configRef"], target);
        assert_eq!(items[1]["spec"]["configuration"]["spec"], json!({"joinConfiguration": {}}));
    }
    let stream = format!("{}\n{}\n{}\n", machine("a"), config("a", json!({})), machine("b"));
    let ran = convert(&stream).exits(1).says("the KubeadmConfig `b` is not in this file");
    assert_eq!(objects(&ran)[2], machine("b"));
}

#[test]
fn each_loss_and_each_step_that_is_left_is_listed() {
    let token = json!({"token": "abcdef.0123456789abcdef", "apiServerEndpoint": "lb.example:443"});
    let from = |name| json!({"secret": {"name": name, "key": "k"}});
    let mut old = config(
        "a",
        json!({
            "clusterConfiguration": {"certificatesDir": "/pki"},
            "useExperimentalRetryJoin": true,
            "joinConfiguration": {"controlPlane": {}, "discovery": {"bootstrapToken": token}},
            "files": [{"path": "/a", "contentFrom": from("open"), "contentFormat": "Template"}],
            "users": [{"name": "ops", "passwdFrom": from("closed"), "uid": 7}],
            "ntp": {"enabled": "yes"},
        }),
    );
    (old["status"], old["metadata"]["uid"]) = (json!({"ready": true}), json!("1"));
    let labels = json!({"plimsoll.dev/node-configs": "allowed"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "open", "labels": labels}});
    let mut ran = convert(&yaml(&[old, secret])).exits(1);
    for lost in [
        "clusterConfiguration",
        "useExperimentalRetryJoin",
        "joinConfiguration.discovery.bootstrapToken.token",
        "files[0].contentFormat",
        "users[0].uid",
    ] {
        ran = ran.says(&format!("KubeadmConfig `a`: `{lost}` is lost"));
    }
    let ran = (ran.says("kubectl label secret closed plimsoll.dev/node-configs=allowed"))
        .says("plimsoll.dev/node-configs=control-plane")
        .says("`ntp.enabled` must be of the type boolean")
        .says("nothing in this file refers to it")
        .never_shows("label secret open")
        .never_shows("0123456789abcdef");
    let new = objects(&ran).remove(0);
    assert_eq!((&new["metadata"], &new["status"]), (&json!({"name": "a"}), &Value::Null));
    assert_eq!(new["spec"]["join"], json!({"apiServerEndpoint": "lb.example:443"}));
    assert_eq!(new["spec"]["controlPlane"], json!({"certificatesDir": "/pki"}));
    assert_eq!(
        new["spec"]["files"],
        json!([{"path": "/a", "contentFrom": from("open"), "permissions": "0644"}])
    );
}

#[test]
fn what_the_module_would_refuse_is_listed_and_what_cannot_work_is_left() {
    let arguments = json!([{"name": "max-pods", "value": "many"}]);
    let wrong = config(
        "a",
        json!({"joinConfiguration": {"nodeRegistration": {"kubeletExtraArgs": arguments}}}),
    );
    convert(&yaml(&[machine("a"), wrong]))
        .exits(1)
        .says("error: KubeadmConfig `a`: ")
        .says("max-pods");

    let windows = yaml(&[machine("w"), config("w", json!({"files": [{"path": "C:/k/a.json"}]}))]);
    assert_eq!(
        convert(&windows).exits(1).says("it is for Windows").says("converted 0 of 1").stdout,
        windows
    );

    let (mut here, mut there) = (machine("a"), config("a", json!({})));
    (here["metadata"]["namespace"], there["metadata"]["namespace"]) = (json!("x"), json!("y"));
    assert_eq!(objects(&convert(&yaml(&[here.clone(), there])).exits(1))[0], here);

    convert(&yaml(&[machine("a")])).exits(2).says("has no KubeadmConfigTemplate or KubeadmConfig");
    assert_eq!(convert("kind: KubeadmConfig\nspec: [").exits(2).says("old.yaml:").stdout, "");
}

#[test]
fn a_cluster_class_follows_with_its_patches() {
    let kind = json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfigTemplate"});
    let with = |field: &str, value: Value| {
        let mut reference = kind.clone();
        reference[field] = value;
        reference
    };
    let class =
        |name| json!({"class": name, "bootstrap": {"templateRef": with("name", json!(name))}});
    let definition = |name, fields: &[&str]| {
        let patch = |field| json!({"op": "add", "path": format!("/spec/template/spec/{field}"), "value": []});
        let selector = with("matchResources", json!({"machineDeploymentClass": {"names": [name]}}));
        json!({"selector": selector, "jsonPatches": fields.iter().map(patch).collect::<Vec<_>>()})
    };
    let fields = ["preKubeadmCommands/-", "joinConfiguration/skipPhases", "initConfiguration"];
    let definitions =
        [definition("lin*", &fields), definition("windows", &[]), definition("*", &[])];
    let spec = json!({"workers": {"machineDeployments": [class("linux"), class("windows")]}, "patches": [{"name": "p", "definitions": definitions}]});
    let old = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "ClusterClass", "metadata": {"name": "c"}, "spec": spec});
    let windows = template("windows", json!({"files": [{"path": "C:/a"}]}));
    let ran = (convert(&yaml(&[old, template("linux", json!({})), windows])).exits(1))
        .says("the patch of `/spec/template/spec/initConfiguration` does not fit")
        .says("also selects a template that is not converted");
    let new = objects(&ran)[0]["spec"].take();
    let classes = &new["workers"]["machineDeployments"];
    assert_eq!(classes[0]["bootstrap"]["templateRef"]["kind"], "NodeConfigTemplate");
    assert_eq!(classes[1], class("windows"));
    let [linux, rest @ ..] = &new["patches"][0]["definitions"].as_array().unwrap()[..] else {
        panic!()
    };
    assert_eq!(rest, &definitions[1..]);
    assert_eq!(linux["selector"]["apiVersion"], "plimsoll.dev/v1alpha1");
    assert_eq!(linux["jsonPatches"][0]["path"], "/spec/template/spec/preCommands/-");
    assert_eq!(
        linux["jsonPatches"][1]["path"],
        "/spec/template/spec/configuration/spec/joinConfiguration/skipPhases"
    );
}
