//! `./dev bench approval`: how fast the kubelets' certificates are approved, beside
//! kube-controller-manager's own approver. Every time comes from the API server's audit log.

mod setup;
mod timings;

use std::{env, error::Error, path, process::Command, thread, time::Duration};

use plimsoll_harness::{Balancer, Client, ControlPlane, Scratch, Server, await_value};
use serde_json::Value;

use self::{
    setup::{CLIENT, GROUP, SERVING},
    timings::{Burst, timings},
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const BURST: usize = 1000;
const LONE: usize = 50;
const ROUNDS: usize = 3;
/// Clients that send a burst side by side.
const SENDERS: usize = 50;
const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

fn main() -> Outcome {
    let plimsoll = path::absolute(env::args_os().nth(1).ok_or("usage: bench-approval PLIMSOLL")?)?;
    let plane = ControlPlane::without_approver();
    let (service, cache) = (Balancer::default(), Scratch::default());
    let replica = || {
        let mut command = Command::new(&plimsoll);
        command.env("PLIMSOLL_CACHE_DIR", cache.path());
        Server::replica(command, &plane, &service, &[]).ready()
    };
    let leader = replica();
    leader.await_metric("plimsoll_leader", &[], 1.0);
    setup::prepare(&plane)?;
    let follower = replica();
    let machine = plane.login("system:bootstrap:abcdef", GROUP);
    let approved = |replica: &Server| replica.metric("plimsoll_csr_verdicts_total", &[]) as usize;
    println!("| Work | Result |\n|---|---|");

    compare(&plane, &machine)?;

    let module = CLIENT.install(&plane);
    let mut waits =
        Vec::from_iter(one_by_one(&plane, &machine, "lone", LONE)?.iter().map(|(a, b)| b - a));
    waits.sort_by(f64::total_cmp);
    let [median, slowest] = [LONE / 2, LONE - 1].map(|index| waits[index] * 1000.0);
    println!("| A lone request, of {LONE} | Median {median:.1} ms, slowest {slowest:.1} ms |");

    let before = approved(&leader);
    send(
        &CLIENT.requests("kill", BURST)?,
        |_| &machine,
        || {
            await_value("half", || approved(&leader), |count| *count >= before + BURST / 2);
            drop(leader);
        },
    );
    let burst = Burst::of(&finish(&plane, "kill", BURST)?);
    println!("| {BURST} at once, the leader killed with {} left | {burst} |", approved(&follower));
    plane.delete(&module).success();

    send(&setup::nodes(), |_| &plane, || ());
    SERVING.install(&plane);
    let login = |index| plane.login(&format!("system:node:node-{index}"), "system:nodes");
    let kubelets = Vec::from_iter((0..BURST).map(login));
    send(&SERVING.requests("serving", BURST)?, |index| &kubelets[index], || ());
    let burst = Burst::of(&finish(&plane, "serving", BURST)?);
    println!("| {BURST} serving certificates at once, among {BURST} Nodes | {burst} |");
    Ok(())
}

/// Gives the same bursts to each approver in turn, while the other is stopped.
fn compare(plane: &ControlPlane, machine: &Client) -> Outcome {
    let burst = |round: String| {
        eprintln!("approving: {round}");
        // This also shows that the approver has started.
        one_by_one(plane, machine, &format!("first-{round}"), 1)?;
        send(&CLIENT.requests(&round, BURST)?, |_| machine, || ());
        finish(plane, &round, BURST).map(|timings| Burst::of(&timings))
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        let approver = plane.start_approver();
        theirs.push(burst(format!("kubernetes-{round}"))?);
        drop(approver);
        let module = CLIENT.install(plane);
        ours.push(burst(format!("plimsoll-{round}"))?);
        plane.delete(&module).success();
    }
    let [our, their] = [ours, theirs].map(|mut bursts| {
        bursts.sort_by(|a, b| a.took.total_cmp(&b.took));
        bursts.swap_remove(ROUNDS / 2)
    });
    println!("| {BURST} at once | {our}: {:.2} times as fast |", their.took / our.took);
    println!("| The same, by kube-controller-manager | {their} |");
    Ok(())
}

fn one_by_one(
    plane: &ControlPlane,
    client: &Client,
    round: &str,
    count: usize,
) -> Outcome<Vec<(f64, f64)>> {
    for request in CLIENT.requests(round, count)? {
        let path = plane.path(&client.create(&request).success());
        plane.await_object(&path, |it| it["status"]["certificate"].is_string());
    }
    finish(plane, round, count)
}

/// Creates `objects`, each with the client for its index.
fn send<'a>(
    objects: &[Value],
    client: impl Fn(usize) -> &'a Client + Sync,
    meanwhile: impl FnOnce(),
) {
    let create = |(index, object)| drop(client(index).create(object).success());
    thread::scope(|scope| {
        for first in 0..SENDERS {
            scope.spawn(move || {
                objects.iter().enumerate().skip(first).step_by(SENDERS).for_each(create)
            });
        }
        meanwhile();
    });
}

/// Waits until a round's requests are signed, deletes them, and returns their timings.
fn finish(plane: &ControlPlane, round: &str, count: usize) -> Outcome<Vec<(f64, f64)>> {
    let unsigned = || {
        // The response is large enough to slow what is measured, so ask seldom.
        thread::sleep(Duration::from_millis(3) * count as u32);
        let list = plane.get(REQUESTS).success();
        let items = list["items"].as_array().into_iter().flatten();
        items.filter(|request| request["status"]["certificate"].is_null()).count()
    };
    await_value("the certificates", unsigned, |count| *count == 0);
    let timings = timings(plane, round, count);
    plane.delete(REQUESTS).success();
    timings
}
