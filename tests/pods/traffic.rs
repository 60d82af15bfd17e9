//! Requests whose verdicts are known, sent through the API server while Pods start and stop.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use plimsoll_harness::{PodCluster, await_value, http::Reply};
use serde_json::{Value, json};

use crate::support::declare;

const CLIENTS: usize = 8;
/// How many correct answers in a row show that the operator is serving.
const STREAK: usize = 200;

/// An object, and the text of its expected denial, if it is to be denied.
pub(crate) struct Case(pub(crate) Value, pub(crate) Option<&'static str>);

impl Case {
    fn is_met_by(&self, reply: &Reply) -> bool {
        match self.1 {
            // A warning would mean that a fault was ignored.
            None => reply.is_success() && reply.warnings.is_empty(),
            Some(words) => reply.code < 500 && reply.text.contains(words),
        }
    }

    /// Waits until the API server gives the verdict.
    #[track_caller]
    pub(crate) fn await_verdict(&self, cluster: &PodCluster) {
        await_value("the verdict", || cluster.dry_run(&self.0), |reply| self.is_met_by(reply));
    }
}

pub(crate) fn config_map(key: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "shop"}, "data": {key: ""}})
}

fn pod(privileged: bool) -> Value {
    let container =
        json!({"name": "a", "image": "a", "securityContext": {"privileged": privileged}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "shop"}, "spec": {"containers": [container]}})
}

/// Waits until the Modules `rules` and `pod-security` give their verdicts, and returns those.
pub(crate) fn await_cases(cluster: &PodCluster) -> Vec<Case> {
    cluster.namespace("shop");
    let labels = json!({"metadata": {"labels": {"reserves": "owner"}}});
    cluster.patch("/api/v1/namespaces/shop", &labels).success();
    let all = vec![
        Case(config_map("owner"), Some("the key is reserved")),
        Case(config_map("colour"), None),
        Case(pod(true), Some("privileged")),
        Case(pod(false), None),
    ];
    all.iter().for_each(|case| case.await_verdict(cluster));
    all
}

/// Declares those two Modules, and returns their cases.
pub(crate) fn enforce(cluster: &PodCluster) -> Vec<Case> {
    declare(cluster, "rules", json!({"source": {"file": "/modules/rules"}}));
    declare(cluster, "pod-security", json!({"source": {"builtin": "pod-security"}}));
    await_cases(cluster)
}

#[derive(Debug, Default)]
struct Counts {
    sent: usize,
    streak: usize,
    misses: Vec<Reply>,
}

/// Sends `cases` from before `work` until the answers are right again after it, and returns
/// every answer that was not the case's verdict.
pub(crate) fn misses_during(
    cluster: &PodCluster,
    cases: &[Case],
    work: impl FnOnce(),
) -> Vec<Reply> {
    /// Stops the clients even if `work` panics.
    struct Running<'a>(&'a AtomicBool);
    impl Drop for Running<'_> {
        fn drop(&mut self) {
            self.0.store(false, Ordering::Relaxed);
        }
    }
    let (is_running, tally) = (&AtomicBool::new(true), &Mutex::new(Counts::default()));
    let client = |first: usize| {
        let turns = cases.iter().cycle().skip(first);
        for case in turns.take_while(|_| is_running.load(Ordering::Relaxed)) {
            let reply = cluster.dry_run(&case.0);
            let mut tally = tally.lock().unwrap();
            (tally.sent, tally.streak) = (tally.sent + 1, tally.streak + 1);
            if !case.is_met_by(&reply) {
                tally.streak = 0;
                tally.misses.push(reply);
            }
            drop(tally);
            // Leaves some of the cores to the Pods that are starting.
            thread::sleep(Duration::from_millis(50));
        }
    };
    let await_streak = || {
        tally.lock().unwrap().streak = 0;
        await_value("right answers", || tally.lock().unwrap().streak, |streak| *streak >= STREAK);
    };
    thread::scope(|scope| {
        let _running = Running(is_running);
        for first in 0..CLIENTS {
            scope.spawn(move || client(first));
        }
        await_streak();
        // Until now, one replica may have lagged behind the test's set-up.
        tally.lock().unwrap().misses.clear();
        work();
        await_streak();
    });
    let Counts { sent, misses, .. } = std::mem::take(&mut *tally.lock().unwrap());
    println!("{} of {sent} requests missed their verdict", misses.len());
    misses
}

/// Fails if one request of those sent during `work` fails, or gets the wrong verdict.
#[track_caller]
pub(crate) fn assert_undisturbed(cluster: &PodCluster, cases: &[Case], work: impl FnOnce()) {
    let misses = misses_during(cluster, cases, work);
    assert!(misses.is_empty(), "{:#?}", &misses[..misses.len().min(10)]);
}
