//! One audit of some modules: lists each kind that they match once, and judges it page by page.
//!
//! All of this blocks. It holds one page of objects, and each module's [`Findings`] and drafts.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Client, ResourceExt, api::DynamicObject};
use plimsoll_contract::admission::Route;
use plimsoll_engine::{
    Object,
    admission::{
        CheckInputs, CheckOptions,
        audit::{AuditCause, AuditResult},
    },
    exemptions::Exemptions,
};
use plimsoll_kube::{
    api::RawObject,
    discovery::Served,
    listing::{self, Catalog},
};
use tokio::runtime::Handle;

use super::{
    facts::PageFacts,
    findings::{Findings, Gap},
    pace::Pace,
    reports::content::{Drafts, Reports},
    schedule::Subject,
};

/// Small enough that the API server encodes a page of Pods in some milliseconds.
const PAGE_SIZE: u32 = 100;
/// The faults that can take a call's whole time limit.
const SLOW_FAULTS: [&str; 3] = ["fuel", "timeout", "lookup"];
/// After this many in a row a module leaves a kind, or it would hold up the others for hours.
const MAX_SLOW_FAULTS: usize = 10;
/// Keeps statuses and reports small, however long a message or a policy's name is.
const MAX_TEXT_BYTES: usize = 512;

/// The finished audit of one module.
pub(super) struct Audit {
    pub(super) subject: Arc<Subject>,
    pub(super) findings: Findings,
    /// `None` unless reports are asked for.
    pub(super) reports: Option<Reports>,
    pub(super) took: Duration,
}

pub(super) struct Scan {
    pub(super) client: Client,
    pub(super) exemptions: Arc<Exemptions>,
    /// The runtime of `client`.
    pub(super) own: Handle,
    /// The runtime of the modules' facts.
    pub(super) operator: Handle,
    pub(super) pace: Pace,
}

/// The audit of one module, while it runs.
struct Progress {
    subject: Arc<Subject>,
    /// The kinds that it has still to judge.
    kinds: Vec<Served>,
    slow_faults: usize,
    findings: Findings,
    drafts: Option<Drafts>,
}

/// An object, or why it cannot be read.
type Stored = (ObjectReference, Result<Object, String>);

impl Scan {
    pub(super) fn run(mut self, subjects: Vec<Arc<Subject>>, has_reports: bool) -> Vec<Audit> {
        let started = Instant::now();
        let mut all = self.plan(subjects, has_reports);
        while let Some(kind) = all.iter().find_map(|it| it.kinds.first().cloned()) {
            self.audit_kind(&kind, &mut all);
            all.iter_mut().for_each(|it| it.leave(&kind));
        }
        all.retain(|it| !it.subject.outdated.is_cancelled());
        let finish = |Progress { subject, findings, drafts, .. }| {
            let reports = drafts.map(Drafts::finish);
            Audit { subject, findings, reports, took: started.elapsed() }
        };
        all.into_iter().map(finish).collect()
    }

    /// Finds each module's kinds on their own, so that its counts do not depend on the others.
    fn plan(&self, subjects: Vec<Arc<Subject>>, has_reports: bool) -> Vec<Progress> {
        let all: Vec<_> = subjects.iter().flat_map(|it| routes(it)).collect();
        let catalog = self.own.block_on(Catalog::read(self.client.clone(), &all));
        let plan = |subject: &Arc<Subject>| {
            let mut findings = Findings::default();
            let mut matched = match &catalog {
                Ok(catalog) => catalog.matched(&routes(subject)),
                Err(error) => listing::MatchedKinds {
                    kinds: vec![],
                    errors: vec![("*".into(), error.clone())],
                },
            };
            for (api_version, error) in matched.errors {
                findings.add_gap(api_version, Gap::Discovery(error));
            }
            matched.kinds.retain(|kind| !self.is_exempt(kind, "", ""));
            let drafts = has_reports.then(|| Drafts::new(subject.name(), &subject.uid));
            let (subject, kinds) = (subject.clone(), matched.kinds);
            Progress { subject, kinds, slow_faults: 0, findings, drafts }
        };
        subjects.iter().map(plan).collect()
    }

    /// Without a namespace and a name, whether every object of `kind` is exempt.
    fn is_exempt(&self, kind: &Served, namespace: &str, name: &str) -> bool {
        self.exemptions.reason(&listing::creation(kind, namespace), name, "", &[]).is_some()
    }

    fn audit_kind(&mut self, kind: &Served, all: &mut [Progress]) {
        let mut pages = pin!(listing::audited(&self.client, kind, "", PAGE_SIZE));
        while all.iter().any(|it| it.wants(kind)) {
            let Some(page) = self.own.block_on(pages.next()) else { return };
            self.pace.rest();
            let wanting = all.iter_mut().filter(|it| it.wants(kind));
            match page {
                Ok((listed, _)) => {
                    let page: Vec<_> =
                        listed.into_iter().filter_map(|it| self.read(kind, &it)).collect();
                    wanting.for_each(|progress| self.judge(kind, &page, progress));
                }
                // The kind has been removed since it was discovered, and its objects with it.
                Err(error) if error.is_not_found() => {}
                Err(error) => {
                    wanting
                        .for_each(|it| it.findings.add_gap(name(kind), Gap::List(error.clone())));
                }
            }
        }
    }

    /// `None` for an object that is exempt.
    fn read(&mut self, kind: &Served, listed: &RawObject<DynamicObject>) -> Option<Stored> {
        let (namespace, name) = (listed.namespace(), listed.name_any());
        if self.is_exempt(kind, namespace.as_deref().unwrap_or_default(), &name) {
            return None;
        }
        self.pace.rest();
        let reference = ObjectReference {
            api_version: Some(kind.resource.api_version.clone()),
            kind: Some(kind.resource.kind.clone()),
            namespace,
            name: Some(name),
            uid: listed.uid(),
            ..ObjectReference::default()
        };
        Some((reference, listing::complete(kind, listed)))
    }

    fn judge(&mut self, kind: &Served, page: &[Stored], progress: &mut Progress) {
        let version = progress.subject.version.clone();
        let facts = PageFacts::new(version.cluster.clone(), self.operator.clone(), kind);
        let inputs = CheckInputs::for_audit(Arc::new(facts), CheckOptions::default());
        let checker = inputs.checker();
        for (reference, object) in page {
            if !progress.wants(kind) {
                return;
            }
            let judge = |object| checker.audit(&version.loaded, object).map_err(|it| it.message);
            let results = object.as_ref().map_err(String::clone).and_then(judge);
            let results = results.unwrap_or_else(|problem| vec![AuditResult::unreadable(&problem)]);
            progress.add(kind, reference, results);
            self.pace.rest();
        }
    }
}

impl Progress {
    fn wants(&self, kind: &Served) -> bool {
        self.kinds.contains(kind) && !self.subject.outdated.is_cancelled()
    }

    fn leave(&mut self, kind: &Served) {
        self.kinds.retain(|other| other != kind);
        self.slow_faults = 0;
    }

    fn add(&mut self, kind: &Served, object: &ObjectReference, mut results: Vec<AuditResult>) {
        for AuditResult { cause, message, .. } in &mut results {
            shorten(message);
            if let AuditCause::Violation(policy, _) = cause {
                shorten(policy);
            }
        }
        self.findings.add(object, &results, |policy| self.subject.version.policy_label(policy));
        if let Some(drafts) = &mut self.drafts {
            results.iter().for_each(|result| drafts.add(object, result));
        }
        let is_slow = |it: &AuditResult| matches!(it.cause, AuditCause::Fault(fault) if SLOW_FAULTS.contains(&fault));
        self.slow_faults = if results.iter().any(is_slow) { self.slow_faults + 1 } else { 0 };
        if self.slow_faults == MAX_SLOW_FAULTS {
            self.findings.add_gap(name(kind), Gap::Faults(MAX_SLOW_FAULTS));
            self.leave(kind);
        }
    }
}

fn routes(subject: &Subject) -> Vec<&Route> {
    subject.version.loaded.description().routes().iter().collect()
}

/// The resource as kubectl names it, such as `deployments.apps`.
fn name(Served { resource, .. }: &Served) -> String {
    match resource.group.as_str() {
        "" => resource.plural.clone(),
        group => format!("{}.{group}", resource.plural),
    }
}

fn shorten(text: &mut String) {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES - '…'.len_utf8()));
        text.push('…');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_beyond_the_limit_is_cut_between_characters() {
        let shortened = |count| {
            let mut text = "é".repeat(count);
            shorten(&mut text);
            text
        };
        assert_eq!(shortened(256), "é".repeat(256));
        assert_eq!(shortened(257), "é".repeat(254) + "…");
    }
}
