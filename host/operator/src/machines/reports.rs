//! Status reports on their way to the API server.
//!
//! Anyone who reaches the endpoint can send them, so each Machine has one small
//! slot, a newer report overwrites an older one, and writing is paced.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::Timestamp;
use plimsoll_kube::api::{Backoff, locked};
use tokio::{
    sync::Notify,
    time::{Instant, MissedTickBehavior},
};

use super::{
    metrics::Counters,
    status::{Report, Statuses},
};

/// Twice the nodes of the largest cluster that Kubernetes supports.
const MAX_WAITING: usize = 10_000;
/// Between any two writes of one replica.
const WRITE_INTERVAL: Duration = Duration::from_millis(50);
/// Between two writes for one Machine.
const PER_MACHINE_INTERVAL: Duration = Duration::from_secs(1);

/// The reports that wait to be written, with their times of arrival.
pub(super) struct Inbox {
    waiting: Mutex<BTreeMap<String, (Report, Timestamp)>>,
    arrived: Notify,
    counters: Counters,
}

impl Inbox {
    pub(super) fn new(counters: Counters) -> Self {
        Self { waiting: Mutex::default(), arrived: Notify::new(), counters }
    }

    pub(super) fn put(&self, machine: &str, mut report: Report) {
        let mut waiting = locked(&self.waiting);
        if let Some((older, _)) = waiting.remove(machine) {
            self.counters.report("superseded");
            report = report.merged_over(older);
        } else if waiting.len() >= MAX_WAITING {
            return self.counters.report("overloaded");
        }
        waiting.insert(machine.into(), (report, Timestamp::now()));
        self.arrived.notify_one();
    }

    /// Writes reports as they come, each Machine's in its turn.
    pub(super) async fn deliver(self: Arc<Self>, statuses: Statuses) {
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

    /// A report stays in the inbox until it is stored. Says whether the API server is well.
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
            self.counters.report(result);
        }
        true
    }

    /// Waits until every report is written.
    pub(super) async fn emptied(&self) {
        while !locked(&self.waiting).is_empty() {
            tokio::time::sleep(WRITE_INTERVAL).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::shared::metrics::Metrics;

    fn report(status: Value) -> Report {
        Report::parse(json!({"properties": {"status": status}}).to_string().as_bytes()).unwrap()
    }

    #[test]
    fn a_new_state_keeps_the_version_and_drops_the_message() {
        let failed =
            json!({"provisioningState": "Failed", "observedSettingsVersion": "1", "message": "no"});
        assert_eq!(report(json!({})).merged_over(report(failed.clone())), report(failed.clone()));
        assert_eq!(
            json!(report(json!({"provisioningState": "Succeeded"})).merged_over(report(failed))),
            json!({"provisioningState": "Succeeded", "observedSettingsVersion": "1"})
        );
    }

    #[test]
    fn a_message_is_cut_only_beyond_its_limit() {
        let kept = |text: String| report(json!({"message": text})).message.unwrap();
        assert_eq!(kept("é".repeat(1024)), "é".repeat(1024));
        assert_eq!(kept("é".repeat(1025)), "é".repeat(1023) + "…");
        assert_eq!(kept("a\n\x1b[2J\u{202e}b".into()), "a  [2J b");
    }

    #[test]
    fn a_full_inbox_refuses_new_machines_but_not_newer_reports() {
        let metrics = Metrics::new();
        let inbox = Inbox::new(Counters::new(&metrics));
        (0..=MAX_WAITING).for_each(|n| inbox.put(&n.to_string(), Report::default()));
        inbox.put("0", report(json!({"message": "newer"})));
        assert_eq!(locked(&inbox.waiting).len(), MAX_WAITING);
        assert_eq!(locked(&inbox.waiting)["0"].0.message.as_deref(), Some("newer"));
        assert!(metrics.encode().unwrap().contains("{result=\"overloaded\"} 1\n"));
    }
}
