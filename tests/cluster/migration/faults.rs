//! Crashes and failing requests, none of which changes the final state.

use std::{
    process::{Child, Stdio},
    sync::{Arc, Mutex},
};

use plimsoll_harness::{Client, Exchange, seeded};
use serde_json::Value;

use super::world::*;

fn is_write(exchange: &Exchange) -> bool {
    exchange.method != "GET" && !exchange.path.contains("dryRun")
}

/// A pass keeps nothing in memory, so this visits the state after each write in turn.
#[test]
fn a_process_that_is_killed_after_every_write_loses_nothing_and_comes_to_the_same_end() {
    let world = World::new();
    let (running, writes) = (Arc::new(Mutex::new(None::<Child>)), Arc::new(Mutex::new(Vec::new())));
    world.gateway.handle({
        let (running, writes) = (running.clone(), writes.clone());
        move |exchange| {
            let response = exchange.pass();
            if is_write(exchange) {
                let body: Value = serde_json::from_slice(&exchange.body).unwrap();
                writes.lock().unwrap().push((exchange.method.clone(), body));
                running.lock().unwrap().as_mut().unwrap().kill().unwrap();
            }
            response
        }
    });
    let mut kills = 0;
    loop {
        let mut command = world.command("run --timeout=2m");
        let started = command.stdout(Stdio::null()).stderr(Stdio::null());
        running.lock().map(|mut it| *it = Some(started.spawn().unwrap())).unwrap();
        let ended = || running.lock().unwrap().as_mut().unwrap().try_wait().unwrap();
        let status =
            plimsoll_harness::await_value("the process to end", ended, Option::is_some).unwrap();
        assert_nothing_is_lost(&world);
        match status.code() {
            None => kills += 1,
            code => break assert_eq!(code, Some(0)),
        }
    }
    world.assert_migrated();
    let writes = writes.lock().unwrap();
    assert!(kills == writes.len() && kills > 45, "{kills} kills, {} writes", writes.len());
    for (method, body) in writes.iter() {
        match method.as_str() {
            "DELETE" => assert!(
                ["uid", "resourceVersion"]
                    .iter()
                    .all(|it| body["preconditions"][it].as_str().is_some_and(|it| !it.is_empty())),
                "{body}"
            ),
            "PATCH" => assert_says(&body.to_string(), "/metadata/resourceVersion"),
            _ => assert_eq!(method, "POST"),
        }
    }
}

#[test]
fn requests_that_fail_at_seeded_points_lose_nothing_and_change_no_end() {
    let seed = seeded::seed();
    let (world, random) = (World::new(), Mutex::new(fastrand::Rng::with_seed(seed)));
    let (client, log) = (Client::clone(&world), Arc::new(Mutex::new(Vec::new())));
    let faults = log.clone();
    world.gateway.handle(move |exchange| {
        // A pass reads far more often than it writes.
        let fault = random.lock().unwrap().u32(..if is_write(exchange) { 12 } else { 1500 });
        let status = |code| {
            let body = format!(
                r#"{{"kind":"Status","status":"Failure","code":{code},"message":"injected"}}"#
            );
            Exchange::reply(code, "content-type: application/json", &body)
        };
        let response = match fault {
            0 => status(500),
            1 => Vec::new(),
            // The request takes effect, and the response is lost.
            2 => exchange.pass()[..12].to_vec(),
            3 if is_write(exchange) => status(409),
            // A load balancer's 404, for an object that exists.
            3 => Exchange::reply(404, "content-type: text/plain", "404 page not found"),
            _ => return exchange.pass(),
        };
        let is_whole = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            assert_nothing_is_lost(&client)
        }));
        faults.lock().unwrap().push(is_whole.is_ok());
        response
    });
    let said = world.migrate("run --timeout=3m", 0);
    assert_says(&said, "injected");
    world.assert_migrated();
    let log = log.lock().unwrap();
    assert!(log.len() > 15 && !log.contains(&false), "seed {seed}: {log:?}");
}

#[test]
fn a_read_that_fails_is_never_taken_for_an_absence() {
    let world = World::new();
    world.migrate("run --stop-after=reap", 0);
    // Mistaking any of these for empty would let something be deleted.
    for (unreadable, kept) in [
        (SLICES.to_owned(), OLD_DEFINITION.to_owned()),
        (OLD_SITES.into(), OLD_DEFINITION.into()),
        ("/apis/net.unbounded-cloud.io/v1alpha1".into(), OLD_DEFINITION.into()),
        (MACHINES.into(), format!("/api/v1/namespaces/{KUBE}")),
        (at(KUBE, "secrets"), format!("/api/v1/namespaces/{KUBE}")),
        (at(KUBE, "persistentvolumeclaims"), format!("/api/v1/namespaces/{KUBE}")),
    ] {
        let path = unreadable.clone();
        world.gateway.handle(move |exchange| {
            match exchange.path.split('?').next() == Some(&path) {
                true => Exchange::reply(404, "content-type: text/plain", "404 page not found"),
                false => exchange.pass(),
            }
        });
        world.await_obstacles(&["does not serve"]);
        assert!(world.has(&kept), "{kept} went without {unreadable}");
    }
}
