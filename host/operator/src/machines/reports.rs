//! The queue of status reports that have yet to be written to the API server.
//!
//! Anyone who reaches the endpoint can send reports, so the queue holds one small report for each
//! Machine, a newer report replaces an older one, and writes are rate-limited.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::Timestamp;
use plimsoll_kube::api::{Backoff, locked};
use prometheus_client::metrics::counter::Counter;
use tokio::{
    sync::Notify,
    time::{Instant, MissedTickBehavior},
};

use super::status::{Report, Statuses};
use crate::shared::metrics::{Family, Metrics};

/// Twice the nodes of the largest cluster that Kubernetes supports.
const MAX_WAITING: usize = 10_000;
/// The shortest interval between two writes by one replica.
const WRITE_INTERVAL: Duration = Duration::from_millis(50);
/// The shortest interval between two writes for one Machine.
const PER_MACHINE_INTERVAL: Duration = Duration::from_secs(1);

/// The reports that wait to be written, with their times of arrival.
pub(super) struct ReportQueue {
    waiting: Mutex<BTreeMap<String, (Report, Timestamp)>>,
    arrived: Notify,
    results: Family<Counter, 1>,
}

impl ReportQueue {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let help = "Status reports from agents";
        let results = metrics.family("machine_reports", help, ["result"], Counter::default);
        Self { waiting: Mutex::default(), arrived: Notify::new(), results }
    }

    pub(super) fn count(&self, result: &'static str) {
        self.results.with([result]).inc();
    }

    pub(super) fn put(&self, machine: &str, mut report: Report) {
        let mut waiting = locked(&self.waiting);
        if let Some((older, _)) = waiting.remove(machine) {
            self.count("superseded");
            report = report.merged_over(older);
        } else if waiting.len() >= MAX_WAITING {
            return self.count("overloaded");
        }
        waiting.insert(machine.into(), (report, Timestamp::now()));
        self.arrived.notify_one();
    }

    /// Writes the queued reports, visiting the Machines round-robin.
    pub(super) async fn run_writer(self: Arc<Self>, statuses: Statuses) {
        let (mut pace, mut backoff) = (tokio::time::interval(WRITE_INTERVAL), Backoff::default());
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let machines: Vec<_> = locked(&self.waiting).keys().cloned().collect();
            if machines.is_empty() {
                self.arrived.notified().await;
                continue;
            }
            let next_round = Instant::now() + PER_MACHINE_INTERVAL;
            for machine in machines {
                pace.tick().await;
                if self.write(&statuses, &machine).await {
                    backoff.reset();
                } else {
                    backoff.wait().await;
                }
            }
            tokio::time::sleep_until(next_round).await;
        }
    }

    /// Writes one report, which stays queued until it is stored. Returns false to back off.
    async fn write(&self, statuses: &Statuses, machine: &str) -> bool {
        let Some(sent) = locked(&self.waiting).get(machine).cloned() else { return true };
        let result = match statuses.write(machine, sent.0.clone(), sent.1).await {
            Ok(()) => "stored",
            Err(error) if error.is_conflict() => return true,
            Err(error) => {
                tracing::warn!(machine, %error, "cannot store a Machine's status");
                if !matches!(error.code, Some(400 | 422)) {
                    return false;
                }
                "refused"
            }
        };
        let mut waiting = locked(&self.waiting);
        if waiting.get(machine) == Some(&sent) {
            waiting.remove(machine);
            self.count(result);
        }
        true
    }

    /// Waits until every report is written.
    pub(super) async fn drained(&self) {
        while !locked(&self.waiting).is_empty() {
            tokio::time::sleep(WRITE_INTERVAL).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn report(status: Value) -> Report {
        Report::parse(json!({"properties": {"status": status}}).to_string().as_bytes()).unwrap()
    }

    #[test]
    fn a_new_state_keeps_the_version_and_drops_the_message() {
        let failed =
            json!({"provisioningState": "Failed", "observedSettingsVersion": "1", "message": "no"});
        assert_eq!(report(json!({})).merged_over(report(failed.clone())), report(failed.clone()));
        let merged = report(json!({"provisioningState": "Succeeded"})).merged_over(report(failed));
        let expected = json!({"provisioningState": "Succeeded", "observedSettingsVersion": "1"});
        assert_eq!(json!(merged), expected);
    }

    #[test]
    fn a_message_is_cut_only_beyond_its_limit() {
        let kept = |text: String| report(json!({"message": text})).message.unwrap();
        assert_eq!(kept("é".repeat(1024)), "é".repeat(1024));
        assert_eq!(kept("é".repeat(1025)), "é".repeat(1023) + "…");
        assert_eq!(kept("a\n\x1b[2J\u{202e}b".into()), "a  [2J b");
    }

    #[test]
    fn a_full_queue_refuses_new_machines_but_not_newer_reports() {
        let metrics = Metrics::new();
        let queue = ReportQueue::new(&metrics);
        (0..=MAX_WAITING).for_each(|n| queue.put(&n.to_string(), Report::default()));
        queue.put("0", report(json!({"message": "newer"})));
        assert_eq!(locked(&queue.waiting).len(), MAX_WAITING);
        assert_eq!(locked(&queue.waiting)["0"].0.message.as_deref(), Some("newer"));
        assert!(metrics.encode().unwrap().contains("{result=\"overloaded\"} 1\n"));
    }
}
