//! Serving certificates, and what happens around any verdict.

use std::thread;

use serde_json::{Value, json};

use super::{request::*, support::*};
use crate::support::*;

const VERDICTS: &str = "plimsoll_csr_verdicts_total";

#[test]
fn approves_a_nodes_own_names_denies_others_and_leaves_the_rest_alone() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    let mut module = serving_module();
    module["spec"]["settings"]["ignoreNonSystemNode"] = true.into();
    stage.activate(&module);
    let node = stage.node("n1");

    let unclaimed =
        submit(&node, &Request::kubelet("n1").with("signerName", json!("example.com/other")));
    let installer = stage.login("system:serviceaccount:db:installer", BOOTSTRAP_GROUP);
    let foreign = submit(&installer, &Request::serving("n1", &["db.svc"]));
    operator.await_metric("plimsoll_csr_decisions_total", &["\"ignore\""], 1.0);

    let own = || Request::serving("n1", &["n1", "10.0.0.5"]);
    let plain = submit(&node, &own());
    let approved = stage.await_verdict(&plain, "Approved", "node-serving");
    assert_eq!(
        approved["message"],
        "plimsoll: module `kubelet-serving`, rule `node-serving`: node `n1` asks for its own names and addresses"
    );
    stage.await_certificate(&plain);
    let mut odd =
        own().with("usages", json!(["digital signature", "key encipherment", "server auth"]));
    odd.object["metadata"] = json!({"name": "Odd_name ?#é"});
    let path = format!("{REQUESTS}/Odd_name%20%3F%23%C3%A9");
    submit(&node, &odd);
    stage.await_object(&path, |found| found["status"]["conditions"][0]["type"] == "Approved");

    let outside = submit(&node, &Request::serving("n1", &["n1", "192.0.2.5"]));
    stage.await_verdict(&outside, "Denied", "ip-address-not-allowed");
    let borrowed = submit(&stage.node("a"), &Request::serving("a", &["auth.nodes.example.com"]));
    stage.await_verdict(&borrowed, "Denied", "dns-name-not-owned");

    operator.await_metric(VERDICTS, &["\"approve\""], 2.0);
    operator.await_metric(VERDICTS, &["\"deny\""], 2.0);
    operator.await_metric("plimsoll_csr_pending", &[SERVING], 1.0);
    for untouched in [unclaimed, foreign] {
        stage.assert_pending(&untouched);
        assert_eq!(stage.events(&untouched), [] as [Value; 0]);
    }
}

#[test]
fn waits_while_a_node_has_no_addresses_and_approves_once_they_match() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    let mut module = serving_module();
    module["spec"]["settings"]["requireNodeAddresses"] = true.into();
    module["spec"]["grants"]["read"] = json!([{"kind": "Node"}]);
    stage.activate(&module);
    stage.give(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "late"}}));

    let request = submit(&stage.node("late"), &Request::serving("late", &["10.0.0.5"]));
    stage.await_event(&request, "Waiting", "rule `node-addresses-pending`");
    stage.assert_pending(&request);
    let addresses =
        json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.0.0.5"}]}});
    stage.patch("/api/v1/nodes/late/status", &addresses).success();
    stage.await_verdict(&request, "Approved", "node-serving");
    assert_eq!(stage.events(&request).len(), 1);
    operator.await_metric("plimsoll_csr_pending", &[], 0.0);
}

#[test]
fn a_module_with_no_grant_for_nodes_gives_no_node_what_is_anothers() {
    let stage = ApprovalStage::new();
    let _operator = stage.operator(&[]);
    let mut module = serving_module();
    module["spec"]["settings"]["bypassHostnameCheck"] = true.into();
    module["spec"]["grants"]["read"] = json!([]);
    stage.activate(&module);
    let addresses = json!([{"type": "InternalDNS", "address": "Host-7.Nodes.Example.com."}]);
    let status = json!({"status": {"addresses": addresses}});
    stage.give(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "rival"}}));
    stage.patch("/api/v1/nodes/rival/status", &status).success();

    let node = stage.node("n1");
    let ask = |name| submit(&node, &Request::serving("n1", &[name]));
    stage.await_verdict(&ask("Rival.nodes.example.com"), "Denied", "another-nodes-name");
    stage.await_verdict(&ask("10.96.0.1"), "Denied", "api-server-name");
    stage.await_verdict(&ask("N1.nodes.example.com"), "Approved", "node-serving");
    let disputed = ask("host-7.nodes.example.com");
    stage.await_event(&disputed, "Waiting", "is an address of node `rival`");
    stage.assert_pending(&disputed);
}

#[test]
fn a_missing_right_is_named_at_load_and_when_it_is_taken_away() {
    let stage = ApprovalStage::new();
    let _operator = stage.operator(&[]);
    // Even a monitored module reads Nodes.
    let mut reading = roles("kubelet-serving");
    reading[0]["rules"].as_array_mut().unwrap().remove(0);
    reading.iter().for_each(|object| stage.give(object));
    stage.await_loss(json!({"verb": "approve", "group": "certificates.k8s.io", "resource": "signers", "name": SERVING}));
    let mut module = serving_module();
    module["spec"]["mode"] = "monitor".into();
    stage.apply(&module);
    stage.await_ready("kubelet-serving", "Active");
    stage.set_mode("kubelet-serving", "enforce");
    let forbidden = stage.await_ready("kubelet-serving", "SignerForbidden");
    let right = "`approve` on `signers` named `kubernetes.io/kubelet-serving`";
    assert_contains(&condition(&forbidden, "Ready")["message"], right);
    assert_eq!(forbidden["status"]["active"]["mode"], "monitor");

    let mut role = roles("kubelet-serving").remove(0);
    stage.apply(&role);
    stage.await_ready("kubelet-serving", "Active");

    let mut name_signer = |name: &str| {
        role["rules"][0]["resourceNames"] = json!([name]);
        stage.apply(&role);
    };
    name_signer("example.com/other");
    stage.await_loss(json!({"verb": "approve", "group": "certificates.k8s.io", "resource": "signers", "name": SERVING}));
    let request = submit(&stage.node("n1"), &Request::serving("n1", &["n1"]));
    stage.await_event(&request, "VerdictNotWritten", right);
    stage.assert_pending(&request);
    name_signer("kubernetes.io/*");
    stage.await_verdict(&request, "Approved", "node-serving");
}

#[test]
fn monitor_mode_writes_no_verdict_and_counts_where_it_agrees() {
    let stage = ApprovalStage::new();
    let operator = stage.operator(&[]);
    stage.activate(&serving_module());
    let node = stage.node("n1");
    let ask = |name| submit(&node, &Request::serving("n1", &[name]));
    stage.await_verdict(&ask("n1"), "Approved", "node-serving");

    // The mode takes effect at once, before the operator's watch reports it.
    stage.set_mode("kubelet-serving", "monitor");
    let [approved, denied, disputed, left] = ["n1", "n2", "n3", "n1"].map(ask);
    operator.await_metric("plimsoll_csr_decisions_total", &["\"monitor\""], 4.0);
    assert_eq!(operator.await_log("would deny")["rule"], "dns-name-not-owned");
    stage.decide(&approved, "Approved", "fine");
    stage.decide(&denied, "Denied", "not fine");
    stage.decide(&disputed, "Approved", "close enough");

    let comparisons = "plimsoll_csr_comparisons_total";
    operator.await_metric(comparisons, &["\"monitor\"", "\"agree\""], 2.0);
    operator.await_metric(comparisons, &["\"monitor\"", "\"disagree\""], 1.0);
    assert_eq!(
        stage.await_event(&disputed, "MonitorDiffers", "")["message"],
        "the request was approved (Other: close enough); module `kubelet-serving` says deny by \
         rule `dns-name-not-owned`: `n3` is not a name of node `n1`"
    );
    for request in [&approved, &denied, &disputed, &left] {
        assert_eq!(stage.attempts(request), [] as [u64; 0]);
    }

    stage.set_mode("kubelet-serving", "enforce");
    stage.await_verdict(&left, "Approved", "node-serving");
}

#[test]
fn a_mass_renewal_is_approved_once_each_though_the_leader_dies() {
    const NODES: usize = 104;
    let stage = ApprovalStage::new();
    let flags = ["--lease-duration=5s"];
    let leader = stage.replica(&flags);
    leader.await_metric("plimsoll_leader", &[], 1.0);
    let _follower = stage.replica(&flags);
    stage.activate(&documented("kubelet-client"));

    let nodes: Vec<_> =
        (0..NODES).map(|n| (format!("mass-{n}"), stage.node(&format!("mass-{n}")))).collect();
    let renew = |(name, client): &(String, _)| submit(client, &Request::kubelet(name));
    let renew_all = |nodes: &[(String, _)]| -> Vec<_> {
        thread::scope(|scope| {
            let shares = nodes
                .chunks(13)
                .map(|share| scope.spawn(|| share.iter().map(renew).collect::<Vec<_>>()));
            shares.collect::<Vec<_>>().into_iter().flat_map(|share| share.join().unwrap()).collect()
        })
    };
    let mut requests = renew_all(&nodes[..NODES / 2]);
    stage.await_verdict(&requests[0], "Approved", "node-renewal");
    drop(leader);
    requests.extend(renew_all(&nodes[NODES / 2..]));

    for request in &requests {
        stage.await_verdict(request, "Approved", "node-renewal");
    }
    // A write whose sender died can be stored, and yet be logged as failed.
    let writes = stage.operator_writes();
    for request in &requests {
        let successes = writes.iter().filter(|write| {
            write["objectRef"]["name"] == **request && write["responseStatus"]["code"] == 200
        });
        assert!(successes.count() <= 1, "{request} was written twice");
    }
}
