//! Decides a rollout's next status from the health of its Sites.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use plimsoll_engine::site::{OnFailure, RolloutSpec, Site, sha256};
use serde_json::json;

use crate::{
    shared::{
        conditions,
        rollout_status::{RolloutPhase, RolloutStatus},
    },
    sites::progress::Progress,
};

/// A Site that enables the component.
pub(super) struct Member<'a> {
    pub(super) site: &'a Site,
    /// `None` until the Site has been reconciled as it is now.
    pub(super) progress: Option<&'a Progress>,
}

/// What is known at one moment.
pub(super) struct Step<'a> {
    pub(super) spec: &'a RolloutSpec,
    pub(super) members: Vec<Member<'a>>,
    /// If not, as for a singleton, all Sites form one wave.
    pub(super) is_divisible: bool,
    pub(super) is_paused: bool,
    pub(super) now: Timestamp,
    /// No timeout begins earlier, because nothing may have been applied before.
    pub(super) leading_since: Timestamp,
}

enum Verdict {
    Passed,
    Waiting(String),
    Failed(String),
}

impl Step<'_> {
    pub(super) fn advance(&self, old: &RolloutStatus) -> RolloutStatus {
        let mut status = old.clone();
        let hash = &sha256(json!(self.spec).to_string())[..12];
        if status.spec_hash != hash {
            (status.phase, status.wave) = (RolloutPhase::Progressing, 0);
            status.spec_hash = hash.into();
        }
        if status.phase != RolloutPhase::Progressing {
            return status;
        }
        status.sites = self.members.len();
        let verdict = if self.is_paused {
            (status.waiting_since, status.healthy_since) = (None, None);
            Verdict::Waiting("paused, since the Module is in monitor mode".into())
        } else if status.wave == 0 {
            Verdict::Passed
        } else {
            self.judge(&mut status)
        };
        let message = match verdict {
            Verdict::Passed => self.begin_next_wave(&mut status),
            Verdict::Waiting(message) => message,
            Verdict::Failed(message) if self.spec.on_failure == OnFailure::RollBack => {
                end(&mut status, RolloutPhase::RolledBack);
                message
            }
            Verdict::Failed(message) => {
                end(&mut status, RolloutPhase::Halted);
                message
            }
        };
        RolloutStatus { message: conditions::message(&message), ..status }
    }

    /// The updated Sites that are not excused. Those of earlier waves must stay healthy too.
    fn judged(&self, status: &RolloutStatus) -> Vec<&Member<'_>> {
        let names = &names(&status.updated) - &names(&status.excused);
        self.members.iter().filter(|it| names.contains(it.site.name())).collect()
    }

    fn judge(&self, status: &mut RolloutStatus) -> Verdict {
        let (mut unhealthy, mut unknown) = (Vec::new(), Vec::new());
        for Member { site, progress } in self.judged(status) {
            match progress.filter(|it| it.revision == status.to.revision) {
                Some(progress) if progress.outcome.reason.is_ready() => {}
                Some(progress) => unhealthy.push(progress),
                None => unknown.push(site.name()),
            }
        }
        let describe = |it: &Progress| format!("Site `{}`: {}", it.site.name(), it.outcome.message);
        if let Some(failed) = unhealthy.iter().find(|it| it.outcome.reason.needs_a_change()) {
            return Verdict::Failed(describe(failed));
        }
        if !unhealthy.is_empty() {
            status.relapsed |= status.healthy_since.take().is_some();
        }
        // The wait for another component says nothing about this version.
        if let Some(held) = unhealthy.iter().find(|it| it.is_held) {
            status.waiting_since = None;
            return Verdict::Waiting(describe(held));
        }
        let since = status.waiting_since.get_or_insert(MicroTime(self.now)).0;
        let (timeout, healthy_for) = (self.spec.timeout(), self.spec.healthy_for());
        let awaited = (unhealthy.first().copied().map(describe))
            .or_else(|| unknown.first().map(|name| format!("Site `{name}`: being applied")));
        let Some(awaited) = awaited else {
            let since = status.healthy_since.get_or_insert(MicroTime(self.now)).0;
            return match self.has_passed(healthy_for, since) {
                true => Verdict::Passed,
                false => Verdict::Waiting(format!("must stay healthy for {}", text(healthy_for))),
            };
        };
        // A Site that is edited while its wave is being watched needs time to recover.
        let allowed = if status.relapsed { timeout + healthy_for } else { timeout };
        if status.healthy_since.is_none() && self.has_passed(allowed, since.max(self.leading_since))
        {
            return Verdict::Failed(format!("not healthy after {}: {awaited}", text(allowed)));
        }
        Verdict::Waiting(awaited)
    }

    fn has_passed(&self, time: Duration, since: Timestamp) -> bool {
        Duration::try_from(self.now.duration_since(since)).unwrap_or_default() >= time
    }

    /// Begins the next wave that has a Site, or completes the rollout. Returns the message.
    fn begin_next_wave(&self, status: &mut RolloutStatus) -> String {
        let sites = self.members.iter().map(|it| it.site);
        let waves = if self.is_divisible { self.spec.divide(sites) } else { vec![sites.collect()] };
        let Some(index) = (status.wave..waves.len()).find(|it| !waves[*it].is_empty()) else {
            end(status, RolloutPhase::Complete);
            return format!("every Site has version {}", status.to.version);
        };
        // A Site that was created or relabelled after its wave began joins this one.
        let due: HashSet<_> = waves[..=index].iter().flatten().map(|it| it.name()).collect();
        let new = &due - &names(&status.updated);
        let joining = Vec::from_iter(self.members.iter().filter(|it| new.contains(it.site.name())));
        if let Some(Member { site, .. }) = joining.iter().find(|it| it.progress.is_none()) {
            return format!(
                "Site `{}`: its health before the change is not known yet",
                site.name()
            );
        }
        // A Site that a superseded version broke is not excused: this version is meant to mend it.
        let was_unhealthy = |it: &Progress| {
            it.revision == status.from.revision && !it.outcome.reason.is_ready() && !it.is_held
        };
        let name = |it: &&Member<'_>| it.site.name().to_owned();
        let excused = joining.iter().filter(|it| it.progress.is_some_and(was_unhealthy));
        let excused: Vec<_> = excused.map(name).collect();
        // Some Site has to show that the version works.
        if excused.len() < joining.len() || !self.judged(status).is_empty() {
            status.excused.extend(excused);
        }
        status.updated.extend(joining.iter().map(name));
        status.updated.sort();
        let waiting: HashSet<_> = self.members.iter().map(|it| it.site.name()).collect();
        status.superseded.retain_mut(|it| {
            it.sites.retain(|site| waiting.contains(&**site) && !due.contains(&**site));
            !it.sites.is_empty()
        });
        status.waves = waves.iter().rposition(|it| !it.is_empty()).unwrap_or(index) + 1;
        (status.wave, status.waiting_since) = (index + 1, Some(MicroTime(self.now)));
        (status.healthy_since, status.relapsed) = (None, false);
        "being applied".into()
    }
}

fn end(status: &mut RolloutStatus, phase: RolloutPhase) {
    (status.phase, status.waiting_since) = (phase, None);
    (status.healthy_since, status.relapsed) = (None, false);
    if phase != RolloutPhase::Halted {
        (status.updated, status.excused, status.superseded) = Default::default();
    }
}

fn names(sites: &[String]) -> HashSet<&str> {
    sites.iter().map(String::as_str).collect()
}

fn text(time: Duration) -> String {
    format!("{:#}", jiff::SignedDuration::try_from(time).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::sites::outcome::Reason::{self, *};

    /// A rollout from `old` to `new` over the Sites `a` to `d`, which begin healthy.
    struct Trial {
        spec: RolloutSpec,
        sites: Vec<Progress>,
        status: RolloutStatus,
        leading_since: i64,
    }

    fn healthy(name: &str) -> Progress {
        let site = Site::new(&json!({"metadata": {"name": name}}));
        Progress { site, revision: "old".into(), outcome: Reconciled.because(""), is_held: false }
    }

    impl Trial {
        fn new(spec: Value) -> Self {
            let mut status = RolloutStatus::default();
            (status.from.revision, status.to.revision) = ("old".into(), "new".into());
            let (spec, sites) = (serde_json::from_value(spec).unwrap(), ["a", "b", "c", "d"]);
            Self { spec, sites: sites.map(healthy).into(), status, leading_since: 0 }
        }

        fn report(&mut self, index: usize, revision: &str, reason: Reason) {
            let site = &mut self.sites[index];
            (site.revision, site.outcome) = (revision.into(), reason.because("why"));
        }

        /// Advances at `second`, and returns the phase, the wave and the updated Sites.
        fn at(&mut self, second: i64) -> String {
            let members = self.sites.iter().map(|it| Member { site: &it.site, progress: Some(it) });
            let step = Step {
                spec: &self.spec,
                members: members.collect(),
                is_divisible: true,
                is_paused: false,
                now: Timestamp::from_second(second).unwrap(),
                leading_since: Timestamp::from_second(self.leading_since).unwrap(),
            };
            self.status = step.advance(&self.status);
            format!("{:?} {} {}", self.status.phase, self.status.wave, self.status.updated.concat())
        }
    }

    #[test]
    fn an_empty_wave_is_skipped_and_a_late_site_joins_the_next() {
        let nobody = json!({"selector": {"matchLabels": {"ring": "none"}}});
        let mut trial = Trial::new(json!({"waves": [nobody, {"share": "20%"}, {"share": "20%"}]}));
        assert_eq!(trial.at(0), "Progressing 2 a");
        trial.sites.extend([healthy("0")]);
        assert_eq!(trial.at(1), "Progressing 2 a");
        trial.report(0, "new", Reconciled);
        assert_eq!(trial.at(2), "Progressing 3 0a");
        trial.sites.pop();
        assert_eq!(trial.at(3), "Progressing 4 0abcd");
    }

    #[test]
    fn a_site_that_was_unhealthy_is_excused_unless_no_other_is_judged() {
        let mut trial = Trial::new(json!({"waves": [{"share": "25%"}]}));
        [0, 1].into_iter().for_each(|site| trial.report(site, "old", RolloutFailed));
        assert_eq!(trial.at(0), "Progressing 1 a");
        assert!(trial.status.excused.is_empty());
        trial.report(0, "new", Reconciled);
        assert_eq!(trial.at(1), "Progressing 2 abcd");
        assert_eq!(trial.status.excused, ["b"]);
        trial.report(1, "new", RolloutFailed);
        [2, 3].into_iter().for_each(|site| trial.report(site, "new", Reconciled));
        assert_eq!(trial.at(2), "Complete 2 ");
    }

    #[test]
    fn the_timeout_counts_neither_downtime_nor_the_wait_for_a_dependency() {
        let mut trial = Trial::new(json!({"waves": [{"share": "25%"}], "timeout": "1m"}));
        trial.at(0);
        trial.report(0, "new", Progressing);
        trial.leading_since = 100;
        assert_eq!(trial.at(159), "Progressing 1 a");
        trial.sites[0].is_held = true;
        assert_eq!(trial.at(500), "Progressing 1 a");
        trial.sites[0].is_held = false;
        assert_eq!([trial.at(600), trial.at(659)], ["Progressing 1 a"; 2]);
        assert_eq!(trial.at(660), "Halted 1 a");
        assert_eq!(trial.status.message, "not healthy after 1m: Site `a`: why");
    }

    #[test]
    fn a_wave_that_keeps_relapsing_fails_and_is_retried_only_when_the_spec_changes() {
        let spec = json!({"waves": [{"share": "25%"}], "timeout": "10s", "healthyFor": "30s", "onFailure": "RollBack"});
        let mut trial = Trial::new(spec);
        trial.at(0);
        for (second, reason) in [(1, Reconciled), (30, Progressing), (31, Reconciled)] {
            trial.report(0, "new", reason);
            assert_eq!(trial.at(second), "Progressing 1 a");
        }
        trial.report(0, "new", Progressing);
        assert_eq!(trial.at(45), "RolledBack 1 ");
        trial.report(0, "old", Reconciled);
        assert_eq!(trial.at(9000), "RolledBack 1 ");
        trial.spec.timeout = Some("1m".into());
        assert_eq!(trial.at(9001), "Progressing 1 a");
    }

    #[test]
    fn a_late_failure_of_an_earlier_wave_halts_the_rest() {
        let mut trial = Trial::new(json!({"waves": [{"share": "25%"}, {"share": "25%"}]}));
        trial.at(0);
        trial.report(0, "new", Reconciled);
        assert_eq!(trial.at(1), "Progressing 2 ab");
        trial.report(0, "new", RolloutFailed);
        assert_eq!(trial.at(2), "Halted 2 ab");
        assert_eq!(trial.status.message, "Site `a`: why");
    }
}
