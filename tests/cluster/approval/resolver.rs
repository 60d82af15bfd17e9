//! DNS answers from the test's own server. Delaying an answer pauses the operator between reading a
//! request and writing its verdict, which is where races happen.

use std::{
    collections::HashMap,
    net::UdpSocket,
    process::Command,
    sync::{Arc, Condvar, Mutex},
    thread,
};

use plimsoll_harness::{Server, await_value};
use serde_json::{Value, json};

use super::{request::*, support::*};
use crate::{machines::proxy::in_own_network, support::plimsoll};

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Address([u8; 4]),
    Failure,
    /// The server does not answer yet.
    Held,
}

#[derive(Default)]
struct Zone {
    /// Any other name does not exist.
    answers: Mutex<HashMap<String, Answer>>,
    changed: Condvar,
    asked: Mutex<Vec<String>>,
}

impl Zone {
    /// Serves on the loopback of the test's own network.
    fn serve() -> Arc<Self> {
        let (zone, socket) =
            (Arc::<Self>::default(), Arc::new(UdpSocket::bind("127.0.0.1:53").unwrap()));
        let served = zone.clone();
        thread::spawn(move || {
            let mut query = [0; 512];
            while let Ok((length, client)) = socket.recv_from(&mut query) {
                let (zone, socket) = (served.clone(), socket.clone());
                thread::spawn(move || socket.send_to(&zone.reply(&query[..length]), client));
            }
        });
        zone
    }

    fn reply(&self, query: &[u8]) -> Vec<u8> {
        let (mut labels, mut at) = (Vec::new(), 12);
        while query[at] != 0 {
            let end = at + 1 + usize::from(query[at]);
            labels.push(String::from_utf8_lossy(&query[at + 1..end]));
            at = end;
        }
        let (name, wants_ipv4) = (labels.join("."), query[at + 1..at + 3] == [0, 1]);
        self.asked.lock().unwrap().push(name.clone());
        let is_held = |answers: &mut HashMap<_, _>| answers.get(&name) == Some(&Answer::Held);
        let answers = self.changed.wait_while(self.answers.lock().unwrap(), is_held).unwrap();
        let (code, address) = match answers.get(&name) {
            Some(Answer::Address(address)) => (0, wants_ipv4.then_some(address)),
            Some(_) => (2, None),
            None => (3, None),
        };
        let header = [0x81, 0x80 | code, 0, 1, 0, address.is_some().into(), 0, 0, 0, 0];
        let mut reply = [&query[..2], &header, &query[12..at + 5]].concat();
        if let Some(address) = address {
            // The question's name, A, IN, no time to live, four bytes.
            reply.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4].iter().chain(address));
        }
        reply
    }

    fn set(&self, host: &str, answer: Answer) {
        self.answers.lock().unwrap().insert(format!("{host}.nodes.example.com"), answer);
        self.changed.notify_all();
    }

    /// Runs `meanwhile` on the request that `submit` makes, while the operator is deciding it.
    fn interrupt(
        &self,
        host: &str,
        submit: impl FnOnce() -> String,
        meanwhile: impl FnOnce(&str),
    ) -> String {
        self.set(host, Answer::Held);
        let request = submit();
        let asked = || self.asked.lock().unwrap().clone();
        await_value("the lookup", asked, |all| all.contains(&format!("{host}.nodes.example.com")));
        meanwhile(&request);
        self.set(host, Answer::Address([10, 0, 0, 5]));
        request
    }
}

/// An operator in its own mount namespace, where only the test's zone resolves names.
fn operator_of_the_zone(stage: &ApprovalStage) -> Server {
    let options = "nameserver 127.0.0.1\nsearch nodes.example.com\noptions timeout:30 attempts:1\n";
    stage.files.write("resolv.conf", options);
    stage.files.write("nsswitch.conf", "hosts: dns\n");
    let script = r#"for file in resolv.conf nsswitch.conf; do mount --bind $file /etc/$file; done
                    [ ! -d /run/nscd ] || mount -t tmpfs none /run/nscd
                    exec "$@""#;
    let (plain, mut command) = (plimsoll(), Command::new("unshare"));
    command
        .args(["--mount", "--propagation=private", "sh", "-ec", script, "sh"])
        .arg(plain.get_program())
        .envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(stage.files.path());
    Server::replica(command, stage, &stage.service, &[]).ready()
}

/// These are one test, since each test in its own network starts a control plane.
#[test]
fn lookups_and_races() {
    in_own_network(|| {
        let stage = ApprovalStage::new();
        let zone = Zone::serve();
        let operator = operator_of_the_zone(&stage);
        stage.activate(&documented("kubelet-serving"));

        a_verdict_of_an_earlier_leader_is_not_written_again(&stage, &zone, &operator);
        a_request_that_is_edited_or_deleted_meanwhile_is_no_error(&stage, &zone, &operator);
        another_approvers_denial_stands_and_both_verdicts_are_told(&stage, &zone, &operator);
        only_no_such_name_denies(&stage, &zone);
    });
}

fn ask(stage: &ApprovalStage, node: &str) -> String {
    submit(&stage.node(node), &Request::serving(node, &[node, "10.0.0.5"]))
}

fn a_verdict_of_an_earlier_leader_is_not_written_again(
    stage: &ApprovalStage,
    zone: &Zone,
    operator: &Server,
) {
    let approve = |request: &str| stage.decide(request, "Approved", "plimsoll: rule `earlier`");
    let request = zone.interrupt("twice", || ask(stage, "twice"), approve);
    await_value("the second write", || stage.attempts(&request), |codes| codes == &[409]);
    operator.await_metric("plimsoll_csr_pending", &[], 0.0);
    let conditions = stage.conditions(&request);
    assert_eq!((conditions.len(), &conditions[0]["reason"]), (1, &json!("Other")));
    assert_eq!(stage.events(&request), [] as [Value; 0]);
    assert!(!operator.log().contains("cannot write"), "{}", operator.log());
}

fn a_request_that_is_edited_or_deleted_meanwhile_is_no_error(
    stage: &ApprovalStage,
    zone: &Zone,
    operator: &Server,
) {
    let delete = |request: &str| drop(stage.delete(&format!("{REQUESTS}/{request}")).success());
    zone.interrupt("deleted", || ask(stage, "deleted"), delete);
    let label = json!({"metadata": {"labels": {"seen": "yes"}}});
    let edit =
        |request: &str| drop(stage.patch(&format!("{REQUESTS}/{request}"), &label).success());
    let edited = zone.interrupt("edited", || ask(stage, "edited"), edit);
    stage.await_verdict(&edited, "Approved", "node-serving");
    operator.await_metric("plimsoll_csr_pending", &[], 0.0);
    assert!(!operator.log().contains("cannot write"), "{}", operator.log());
}

fn another_approvers_denial_stands_and_both_verdicts_are_told(
    stage: &ApprovalStage,
    zone: &Zone,
    operator: &Server,
) {
    let mut module = documented("daemon-credentials");
    module["spec"]["settings"] = json!({});
    stage.activate(&module);
    let rules = json!({
        "facts": [{"name": "dns", "type": "dns"}],
        "rules": [{"name": "slow", "condition": "size(facts.dns.lookup('raced')) > 0", "decision": "ignore", "message": "slow"}],
    });
    let mut slow = stage.write_module("slow", CLIENT, rules);
    slow["spec"]["grants"]["dns"] = true.into();
    stage.activate(&slow);
    stage.machines(&["flex-1"]);
    stage.token("raced1", json!({}));

    let daemon = stage.login("system:bootstrap:raced1", BOOTSTRAP_GROUP);
    let deny = |request: &str| stage.decide(request, "Denied", "the token lacks a label");
    let request = zone.interrupt("raced", || submit(&daemon, &Request::daemon("flex-1")), deny);
    let event = stage.await_event(&request, "DecidedElsewhere", "");
    assert_eq!(event["type"], "Warning");
    assert_eq!(
        event["message"],
        "the request was already denied (Other: the token lacks a label); module \
         `daemon-credentials` says approve by rule `daemon-bootstrap`: token `raced1` may join \
         Machine `flex-1`"
    );
    operator.await_metric("plimsoll_csr_comparisons_total", &["\"enforce\"", "\"disagree\""], 1.0);
    operator.await_metric("plimsoll_csr_pending", &[], 0.0);
    await_value("the one write", || stage.attempts(&request), |codes| codes == &[409]);
    let conditions = stage.conditions(&request);
    assert_eq!((conditions.len(), &conditions[0]["type"]), (1, &json!("Denied")));
}

fn only_no_such_name_denies(stage: &ApprovalStage, zone: &Zone) {
    zone.set("silent", Answer::Held);
    zone.set("failing", Answer::Failure);
    zone.set("good", Answer::Address([10, 0, 0, 5]));
    zone.set("moved", Answer::Address([10, 0, 0, 6]));
    let [silent, failing, good, moved, missing] = ["silent", "failing", "good", "moved", "missing"]
        .map(|node| {
            let name = format!("{node}.nodes.example.com");
            submit(&stage.node(node), &Request::serving(node, &[&name, "10.0.0.5"]))
        });
    stage.await_verdict(&good, "Approved", "node-serving");
    stage.await_verdict(&moved, "Denied", "ip-address-not-resolved");
    stage.await_verdict(&missing, "Denied", "dns-name-not-resolved");

    stage.await_event(&failing, "ModuleFault", "the resolver failed");
    stage.assert_pending(&failing);
    zone.set("failing", Answer::Address([10, 0, 0, 5]));
    stage.await_event(&silent, "ModuleFault", "the resolver did not answer in time");
    stage.assert_pending(&silent);
    zone.set("silent", Answer::Address([10, 0, 0, 5]));
    for request in [failing, silent] {
        stage.await_verdict(&request, "Approved", "node-serving");
    }
}
