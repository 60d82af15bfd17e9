//! Nodes calling the endpoint through the API server's service proxy.

use std::{path::Path, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{Process, await_value};
use serde_json::{Value, json};

use super::{
    proxy::{
        LISTEN, PROXY, address_of, cluster_entry, deploy, in_own_network, kubeconfig, kubectl,
        publish, put_machine, stand_in,
    },
    support::{ABSENT, Ran, as_admin, client, outcome, run, service_account},
};
use crate::support::{Stage, assert_refused};

fn machine(version: &str, tag: &str) -> Value {
    json!({"properties": {"eTag": tag, "kubernetes": {"orchestratorVersion": version}}})
}

/// A joining node, which has a token, the API server's address and its CA.
struct Node<'a> {
    stage: &'a Stage,
    token: String,
    flags: [String; 2],
}

impl<'a> Node<'a> {
    fn new(stage: &'a Stage) -> Self {
        let token = run(as_admin(stage, &mut client(&["token", "create"]))).success().trim().into();
        let cluster = cluster_entry(stage);
        let authority = STANDARD.decode(cluster["certificate-authority-data"].as_str().unwrap());
        let authority = stage.files.write("ca.crt", authority.unwrap());
        let flags = [
            format!("--server={}", cluster["server"].as_str().unwrap()),
            format!("--certificate-authority={}", authority.display()),
        ];
        Self { stage, token, flags }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = client(&["machine"]);
        command.args(arguments).args(&self.flags);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let ran = run(self.command(arguments).env("PLIMSOLL_TOKEN", &self.token));
        assert!(!format!("{ran:?}").contains(&self.token[7..]));
        ran
    }
}

/// These are one test, since each network needs a control plane of its own.
#[test]
fn nodes_reach_their_machines_through_the_service_proxy() {
    in_own_network(|| {
        let stage = Stage::new();
        let replicas = [stage.operator(&[LISTEN]), stage.replica(&[LISTEN])];
        put_machine(&stage, "n1", &machine("1.34.3", "v1"));
        let node = Node::new(&stage);

        the_proxys_own_errors_are_no_deletion(&node, &replicas[0]);
        publish(&stage, &[&replicas[0], &replicas[1]]);
        a_token_reads_and_ensures(&node);
        a_certificate_may_do_what_agents_do(&stage);
        await_value(
            "both replicas to have served",
            || {
                stage.get(&format!("{PROXY}/machines/n1")).success();
                replicas.each_ref().map(|it| it.metric("plimsoll_machine_requests_total", &[]))
            },
            |counts| counts.iter().all(|count| *count > 0.0),
        );
        credentials_come_from_files_too(&node);
        a_refused_offer_is_followed_by_another_read(&node);
        a_node_waits_for_its_machine(&node);
        the_endpoint_also_runs_alone(&node);
    });
}

fn the_proxys_own_errors_are_no_deletion(node: &Node, replica: &Process) {
    let await_failure = |reason: &str| {
        await_value(reason, || node.run(&["get", "n1"]), |ran| ran.stderr.contains(reason))
            .fails(2, reason);
    };
    await_failure("cannot get resource \"services/proxy\"");
    deploy(node.stage, "machines/agents.yaml");
    await_failure("cannot reach the Machine endpoint: ");
    node.run(&["get", "n1"]).fails(2, "\"aks-flex-controller\" not found (404)");

    // This is why the endpoint must run in `kube-system`.
    let address = address_of(replica, "machines");
    node.stage.namespace("plimsoll-system");
    let pod = stand_in(node.stage, "plimsoll-system", address);
    let metadata = json!({"namespace": "kube-system", "name": "aks-flex-controller"});
    let ports = json!([{"name": "http", "port": 80}]);
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}});
    node.stage.create(&service).success();
    let target = json!({"kind": "Pod", "namespace": "plimsoll-system", "name": pod});
    let subsets = json!([{"addresses": [{"ip": address.ip(), "targetRef": target}], "ports": [{"name": "http", "port": address.port()}]}]);
    let endpoints =
        json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": subsets});
    node.stage.create(&endpoints).success();
    await_failure("no endpoints available");
}

fn a_token_reads_and_ensures(node: &Node) {
    let shown = node.run(&["get", "n1"]).success();
    assert!(shown.starts_with("name: n1\nsettingsVersion: v1\nkubernetesVersion: "), "{shown}");
    assert_eq!(
        serde_json::from_str::<Value>(&node.run(&["get", "n1", "-o=json"]).success()).unwrap(),
        json!({"name": "n1", "settingsVersion": "v1", "kubernetesVersion": "1.34.3", "machine": machine("1.34.3", "v1")})
    );
    node.run(&["get", "n2"]).fails(1, "there is no Machine `n2`");
    node.run(&["get", "../n1"]).fails(2, "lowercase letters");

    assert_eq!(node.run(&["ensure", "n1", "--kubernetes-version=1.34.3"]).success(), "v1\n");
    node.run(&["ensure", "n1", "--kubernetes-version=1.35.0"])
        .fails(1, "Machine `n1` has Kubernetes version `1.34.3`, not `1.35.0`");
    node.run(&["ensure", "n2", "--kubernetes-version=1.34.3"]).fails(1, "there is no Machine `n2`");
    let ensure = |goal: &str| {
        let file = node.stage.files.write("goal.yaml", goal);
        node.run(&["ensure", "n1", "-f", file.to_str().unwrap()])
    };
    let goal =
        "\u{feff}properties:\r\n  eTag: local\r\n  kubernetes: {orchestratorVersion: 1.34.3}\r\n";
    assert_eq!(ensure(goal).success(), "v1\n");
    ensure(&goal.replace("1.34.3", "1.34")).fails(2, "orchestratorVersion` is not a string");
    ensure("{}").fails(2, "the goal has no Kubernetes version");

    put_machine(node.stage, "broken", &json!([]));
    node.run(&["get", "broken"]).fails(2, "the Machine endpoint failed");
    // A path that the proxy passes on, but the endpoint does not have.
    node.run(&["get", "n1", &format!("--endpoint={PROXY}/v1")]).fails(2, "no such path (404)");
}

fn a_certificate_may_do_what_agents_do(stage: &Stage) {
    let daemon = stage.login("system:node:n1", "aks-flex-node-daemons");
    let path = format!("{PROXY}/machines/n1");
    assert_eq!(outcome(&daemon.get(&path)), "v1");
    assert_eq!(outcome(&daemon.send("PUT", &path, &machine("1.35.0", "v2"))), "v1");
    assert_eq!(outcome(&daemon.get(&format!("{PROXY}/machines/n2"))), ABSENT);
    let report = json!({"properties": {"status": {"provisioningState": "Succeeded"}}});
    assert_eq!(daemon.patch(&format!("{path}/status"), &report).code, 204);
    stage.await_object(
        "/apis/plimsoll.dev/v1alpha1/namespaces/kube-system/machinestatuses/n1",
        |found| found["status"]["provisioningState"] == "Succeeded",
    );
    assert_refused(&daemon.send("POST", &path, &json!({})), "cannot create resource");
    assert_refused(&stage.login("system:node:n1", "others").get(&path), "cannot get resource");
}

fn credentials_come_from_files_too(node: &Node) {
    let (stage, ensure) = (node.stage, ["ensure", "n1", "--kubernetes-version=1.34.3"]);
    let file = stage.files.write("token", format!("\u{feff}{}\r\n", node.token));
    let with_file = |file: &Path| run(node.command(&ensure).arg("--token-file").arg(file));
    assert_eq!(with_file(&file).success(), "v1\n");
    let wrong = with_file(&stage.files.write("wrong", "abcdef.0123456789abcdef"));
    wrong.fails(2, "does not accept the credentials");
    let pasted = with_file(&stage.files.write("pasted", "token: abcdef.0123456789abcdef"));
    pasted.fails(2, "a token is one word");
    assert!(!format!("{wrong:?}{pasted:?}").contains("0123456789"));

    let bootstrap = kubeconfig(stage, &stage.files, "bootstrap", &json!({"token": node.token}));
    let by_kubeconfig = || client(&[&["machine"][..], &ensure].concat());
    assert_eq!(run(by_kubeconfig().arg("--kubeconfig").arg(bootstrap)).success(), "v1\n");
    // A token replaces the kubeconfig's own certificate, which would otherwise win.
    run(as_admin(stage, &mut by_kubeconfig()).env("PLIMSOLL_TOKEN", "abcdef.0123456789abcdef"))
        .fails(2, "does not accept the credentials");

    let admin = run(stage.kubectl().args(["config", "view", "--raw", "-o=json"])).success();
    let admin = serde_json::from_str::<Value>(&admin).unwrap()["users"][0]["user"].take();
    let mut command = node.command(&ensure);
    for name in ["client-certificate", "client-key"] {
        let pem = STANDARD.decode(admin[format!("{name}-data")].as_str().unwrap()).unwrap();
        command.arg(format!("--{name}")).arg(stage.files.write(name, pem));
    }
    assert_eq!(run(&mut command).success(), "v1\n");
}

fn a_refused_offer_is_followed_by_another_read(node: &Node) {
    let (stage, group) = (node.stage, "--group=system:bootstrappers:readers");
    let create = |words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        kubectl(stage, &[&["create", "-n=kube-system"], &words[..]].concat())
    };
    create("role readers --verb=get --resource=services/proxy");
    create(&format!("rolebinding readers --role=readers {group}"));
    let token = run(as_admin(stage, &mut client(&["token", "create", group]))).success();
    let reader = Node { stage, token: token.trim().into(), flags: node.flags.clone() };
    reader.run(&["get", "n1", "--wait=1m"]).success();
    reader.run(&["ensure", "n1", "--kubernetes-version=1.35.0"]).fails(1, "not `1.35.0`");
}

/// A node can boot before its Machine is written.
fn a_node_waits_for_its_machine(node: &Node) {
    let offers = || {
        let log = node.stage.audit_log();
        log.iter().filter(|event| event["requestURI"] == format!("{PROXY}/machines/late")).count()
    };
    let mut command = node.command(&["ensure", "late", "--kubernetes-version=1.34.3", "--wait=2m"]);
    let waiting = Process::start(command.env("PLIMSOLL_TOKEN", &node.token));
    await_value("two attempts", offers, |count| *count >= 2);
    put_machine(node.stage, "late", &machine("1.34.3", "v9"));
    assert!(waiting.await_exit().success());
    assert_eq!(waiting.log(), "v9\n");
}

fn the_endpoint_also_runs_alone(node: &Node) {
    let stage = node.stage;
    deploy(stage, "machines/standalone.yaml");
    let deployment = "/apis/apps/v1/namespaces/kube-system/deployments/plimsoll-machines";
    let mut pod = stage.get(deployment).success()["spec"]["template"]["spec"].take();
    let arguments: Vec<String> =
        serde_json::from_value(pod["containers"][0]["args"].take()).unwrap();
    let user = service_account(stage, "kube-system", pod["serviceAccountName"].as_str().unwrap());
    let alone = Process::start(
        client(&[])
            .args(arguments)
            .arg("--log-format=json")
            .env("KUBECONFIG", kubeconfig(stage, &stage.files, "alone", &user)),
    );
    assert_eq!(address_of(&alone, "machines").port(), 8080);
    publish(stage, &[&alone]);
    node.run(&["get", "n1", "--wait=1m"]).success();
    put_machine(stage, "n1", &Value::Null);
    await_value("the deletion", || node.run(&["get", "n1"]), |ran| ran.code == 1)
        .fails(1, "there is no Machine `n1`");
}
