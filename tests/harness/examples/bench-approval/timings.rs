//! When requests arrived and were approved, from the API server's audit log.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_harness::ControlPlane;
use serde_json::Value;

use crate::{Outcome, REQUESTS};

/// When each request of a round arrived and was approved, in seconds. It fails unless each
/// has one approval, which was written once.
pub(crate) fn timings(plane: &ControlPlane, round: &str, count: usize) -> Outcome<Vec<(f64, f64)>> {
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

/// The seconds that a burst took.
pub(crate) struct Burst {
    /// From the first arrival to the last approval.
    pub(crate) took: f64,
    sending: f64,
    longest_pause: f64,
}

impl Burst {
    pub(crate) fn of(timings: &[(f64, f64)]) -> Self {
        let (mut arrivals, mut verdicts): (Vec<_>, Vec<_>) = timings.iter().copied().unzip();
        arrivals.sort_by(f64::total_cmp);
        verdicts.sort_by(f64::total_cmp);
        let since_start = |times: &[f64]| times[times.len() - 1] - arrivals[0];
        let longest_pause = verdicts.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        Self { took: since_start(&verdicts), sending: since_start(&arrivals), longest_pause }
    }
}

impl std::fmt::Display for Burst {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { took, sending, longest_pause } = self;
        write!(f, "{took:.2} s (sent in {sending:.2} s; longest pause {longest_pause:.1} s)")
    }
}
