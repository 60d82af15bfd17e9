//! How fast `daemon-credentials` approves: one request, a thousand, and a thousand while
//! the leader dies. Every time comes from the API server's audit log.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    error::Error,
    path::{self, Path},
    process::Command,
    thread,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{Balancer, Client, ControlPlane, Scratch, Server, await_value};
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const BURST: usize = 1000;
const LONE: usize = 50;
/// Clients that send a burst side by side.
const SENDERS: usize = 50;
const GROUP: &str = "system:bootstrappers:aks-flex-node";
const SIGNER: &str = "kubernetes.io/kube-apiserver-client";
const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

fn main() -> Outcome {
    let plimsoll = path::absolute(env::args_os().nth(1).ok_or("usage: bench-approval PLIMSOLL")?)?;
    let (plane, service, cache) = (ControlPlane::start(), Balancer::default(), Scratch::default());
    let replica = || {
        let mut command = Command::new(&plimsoll);
        command.env("PLIMSOLL_CACHE_DIR", cache.path());
        Server::replica(command, &plane, &service, &[]).ready()
    };
    let leader = replica();
    leader.await_metric("plimsoll_leader", &[], 1.0);
    prepare(&plane)?;
    let follower = replica();
    let daemon = plane.login("system:bootstrap:abcdef", GROUP);
    let approved = |replica: &Server| replica.metric("plimsoll_csr_verdicts_total", &[]) as usize;

    for (done, request) in requests("lone", LONE)?.iter().enumerate() {
        daemon.create(request).success();
        await_value("a verdict", || approved(&leader), |count| *count > done);
    }
    let mut waits: Vec<_> = timings(&plane, "lone", LONE)?.iter().map(|(a, b)| b - a).collect();
    waits.sort_by(f64::total_cmp);
    let [median, slowest] = [LONE / 2, LONE - 1].map(|index| waits[index] * 1000.0);
    println!("a lone request: median {median:.1} ms, slowest of {LONE} {slowest:.1} ms");

    send(&daemon, &requests("burst", BURST)?, || ());
    await_value("the verdicts", || approved(&leader), |count| *count == LONE + BURST);
    summarize(&format!("{BURST} at once"), &timings(&plane, "burst", BURST)?);

    // The signer shares the cores, so let it finish first.
    await_value("the certificates", || unsigned(&plane), |count| *count == 0);
    send(&daemon, &requests("kill", BURST)?, || {
        await_value("half", || approved(&leader), |count| *count >= LONE + BURST + BURST / 2);
        drop(leader);
    });
    follower.await_metric("plimsoll_leader", &[], 1.0);
    await_value("the certificates", || unsigned(&plane), |count| *count == 0);
    let title = format!("{BURST} at once, the leader killed with {} left", approved(&follower));
    summarize(&title, &timings(&plane, "kill", BURST)?);
    Ok(())
}

fn prepare(plane: &ControlPlane) -> Outcome {
    let roles = "../../deploy/rbac/signers/daemon-credentials.yaml";
    let roles = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(roles))?;
    plimsoll_yaml::read_all(&roles)?.iter().for_each(|role| drop(plane.apply(&role.value)));
    let rbac = "rbac.authorization.k8s.io";
    plane.apply(&json!({
        "apiVersion": format!("{rbac}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "requesters"},
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "system:node-bootstrapper"},
        "subjects": [{"apiGroup": rbac, "kind": "Group", "name": GROUP}],
    }));
    plane.apply(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "bootstrap.kubernetes.io/token",
        "metadata": {"namespace": "kube-system", "name": "bootstrap-token-abcdef"},
        "stringData": {
            "token-id": "abcdef",
            "token-secret": "0123456789abcdef",
            "usage-bootstrap-authentication": "true",
            "auth-extra-groups": GROUP,
        },
    }));
    let machine = |index| {
        let kubernetes = json!({"orchestratorVersion": "1.34.3", "maxPods": 110});
        let entry =
            json!({"name": format!("node-{index}"), "properties": {"kubernetes": kubernetes}});
        (format!("node-{index}.json"), entry.to_string().into())
    };
    plane.apply(&json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": "kube-system", "name": "aks-flex-machines"},
        "data": Value::Object((0..BURST).map(machine).collect()),
    }));
    let read =
        ["ConfigMap", "Secret"].map(|kind| json!({"kind": kind, "namespaces": ["kube-system"]}));
    let module = json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "Module",
        "metadata": {"name": "daemon-credentials"},
        "spec": {"source": {"builtin": "daemon-credentials"}, "grants": {"signers": [SIGNER], "read": read}},
    });
    plane.apply(&module);
    plane.await_condition(&plane.path(&module), "Ready", "Active");
    Ok(())
}

fn requests(round: &str, count: usize) -> Outcome<Vec<Value>> {
    let request = |index| {
        let mut subject = DistinguishedName::new();
        subject.push(DnType::OrganizationName, "system:nodes");
        // A second organization, which `rcgen` keeps only under another name.
        subject.push(DnType::CustomDnType(vec![2, 5, 4, 10]), "aks-flex-node-daemons");
        subject.push(DnType::CommonName, format!("system:node:node-{index}"));
        let mut params = CertificateParams::default();
        params.distinguished_name = subject;
        let pem = params.serialize_request(&KeyPair::generate()?)?.pem()?;
        Ok(json!({
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {"name": format!("{round}-{index}")},
            "spec": {"signerName": SIGNER, "request": STANDARD.encode(pem), "usages": ["digital signature", "client auth"]},
        }))
    };
    (0..count).map(request).collect()
}

fn send(client: &Client, requests: &[Value], meanwhile: impl FnOnce()) {
    thread::scope(|scope| {
        for share in requests.chunks(requests.len().div_ceil(SENDERS)) {
            scope.spawn(|| share.iter().for_each(|request| drop(client.create(request).success())));
        }
        meanwhile();
    });
}

/// Call it seldom, since the response is large enough to slow what is measured.
fn unsigned(plane: &ControlPlane) -> usize {
    thread::sleep(std::time::Duration::from_secs(3));
    let list = plane.get(REQUESTS).success();
    let items = list["items"].as_array().into_iter().flatten();
    items.filter(|request| request["status"]["certificate"].is_null()).count()
}

/// When each request of a round arrived and was approved, in seconds. It fails unless each
/// has one approval, which was written once.
fn timings(plane: &ControlPlane, round: &str, count: usize) -> Outcome<Vec<(f64, f64)>> {
    let list = plane.get(REQUESTS).success();
    let is_in_round = |name: &Value| name.as_str().is_some_and(|name| name.starts_with(round));
    let approved = list["items"].as_array().into_iter().flatten().filter(|request| {
        let conditions = request["status"]["conditions"].as_array();
        is_in_round(&request["metadata"]["name"])
            && conditions.is_some_and(|all| all.len() == 1 && all[0]["type"] == "Approved")
    });
    if approved.count() != count {
        return Err(format!("not every request of the round `{round}` is approved").into());
    }

    let (mut arrived, mut ended, mut written) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    let (log, mut origin) = (plane.audit_log(), None);
    for event in log.iter().filter(|event| is_in_round(&event["objectRef"]["name"])) {
        let name = event["objectRef"]["name"].as_str().unwrap_or_default();
        let mut time = |field| {
            let seconds = time_of_day(&event[field]).ok_or("the audit log has an odd time")?;
            // A run can pass midnight.
            let since = seconds - *origin.get_or_insert(seconds);
            Ok::<_, &str>(if since < -43_200.0 { since + 86_400.0 } else { since })
        };
        if event["verb"] == "create" {
            arrived.insert(name, time("requestReceivedTimestamp")?);
        } else if event["objectRef"]["subresource"] == "approval" {
            // A write whose sender was killed can be stored, and yet be logged as failed.
            ended.insert(name, time("stageTimestamp")?);
            if event["responseStatus"]["code"] == 200 && !written.insert(name) {
                return Err(format!("request `{name}` was approved twice").into());
            }
        }
    }
    if !arrived.keys().eq(ended.keys()) || arrived.len() != count {
        return Err(format!("the audit log lacks a part of the round `{round}`").into());
    }
    Ok(arrived.into_values().zip(ended.into_values()).collect())
}

fn time_of_day(timestamp: &Value) -> Option<f64> {
    let (_, time) = timestamp.as_str()?.trim_end_matches('Z').split_once('T')?;
    time.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))
}

fn summarize(title: &str, timings: &[(f64, f64)]) {
    let (mut arrivals, mut verdicts): (Vec<_>, Vec<_>) = timings.iter().copied().unzip();
    arrivals.sort_by(f64::total_cmp);
    verdicts.sort_by(f64::total_cmp);
    let since_start = |times: &[f64]| times[times.len() - 1] - arrivals[0];
    let pause = verdicts.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
    println!(
        "{title}: each approved once, in {:.1} s (sent in {:.1} s; longest pause {pause:.1} s)",
        since_start(&verdicts),
        since_start(&arrivals),
    );
}
