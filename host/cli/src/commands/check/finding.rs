//! What all the modules say about one object.

use std::collections::BTreeMap;

use plimsoll_contract::{
    Position,
    admission::{Action, Exempted, FailurePolicy, Mutated, Violation},
    facts::Query,
};
use plimsoll_manifests::Object;
use plimsoll_runtime::{
    Mode,
    redact::{HIDDEN, Marks, Redactor},
};
use serde::Serialize;
use serde_json::Value;

use super::stage::Outcome;
use crate::{
    failure::Status,
    modules::Running,
    verdict::{Judgement, Verdict},
};

/// What stands for a module when the API server itself has something to say.
pub(crate) const API_SERVER: &str = "kubernetes";
const MARKS: Marks = Marks { changed: [HIDDEN, "(hidden, changed)"], alone: [HIDDEN; 2] };

/// One entry of `results` in `-o json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Finding<'a> {
    #[serde(flatten)]
    pub(crate) origin: Origin<'a>,
    pub(crate) kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
    #[serde(skip_serializing_if = "is_creation")]
    operation: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    sub_resource: String,
    pub(crate) allowed: bool,
    /// Whether any module's rules name this kind of request.
    pub(crate) matched: bool,
    pub(crate) violations: Vec<Broken<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) faults: Vec<Faulted<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) missing_facts: Vec<Query>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exempt: Option<Exempt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exemptions: Vec<Of<'a, Exempted>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) mutations: Vec<Changed<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<json_patch::Patch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Value>,
    /// Whether the mutate phase changed the object.
    #[serde(skip)]
    pub(crate) mutated: bool,
    /// That change as a unified diff, if it is to be shown; empty if it is only monitored.
    #[serde(skip)]
    pub(crate) diff: Option<String>,
    /// The group, and what was assumed about a kind of it that has no CRD.
    #[serde(skip)]
    pub(super) guess: Option<(String, String)>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum Origin<'a> {
    File { file: &'a str, line: u32 },
    Cluster { api_version: String, uid: String },
}

/// How much to keep of what mutation did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Names,
    Diff,
    PatchAndObject,
}

#[derive(Serialize)]
pub(crate) struct Broken<'a> {
    pub(crate) module: &'a str,
    #[serde(flatten)]
    pub(crate) violation: Violation,
    /// Set where monitor mode has lowered the action to `audit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) monitored: Option<Action>,
    /// The module, and where the rule is inside it.
    #[serde(skip)]
    pub(crate) rule: Option<(&'a Running, Position)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Faulted<'a> {
    pub(crate) module: &'a str,
    pub(crate) fault: &'static str,
    pub(crate) message: String,
    pub(crate) failure_policy: FailurePolicy,
}

#[derive(Serialize)]
pub(crate) struct Exempt {
    reason: &'static str,
    pub(crate) message: String,
}

#[derive(Serialize)]
pub(crate) struct Changed<'a> {
    module: &'a str,
    #[serde(flatten)]
    pub(crate) by: Mutated,
    /// Whether monitor mode kept the patch from being applied.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) monitored: bool,
}

#[derive(Serialize)]
struct Of<'a, T> {
    module: &'a str,
    #[serde(flatten)]
    item: T,
}

fn is_creation(operation: &str) -> bool {
    operation == "CREATE"
}

impl<'a> From<&'a Object> for Origin<'a> {
    fn from(object: &'a Object) -> Self {
        Self::File { file: &object.file, line: object.line }
    }
}

impl<'a> Finding<'a> {
    pub(crate) fn new(
        origin: Origin<'a>,
        modules: &[&'a Running],
        outcome: Outcome,
        detail: Detail,
    ) -> Self {
        let mut redactor = match outcome.has_words() || detail != Detail::Names {
            true => outcome.redactor(modules.iter().map(|module| &module.loaded)),
            false => Redactor::default(),
        };
        let Outcome { judgement, missing, exemption, .. } = outcome;
        let (request, target) = (&judgement.request.head, judgement.request.head.target());
        let guess = || {
            let scope = if target.is_namespaced() { "namespaced" } else { "cluster-scoped" };
            let (kind, resource) = (&request.kind, target.resource);
            (target.group.into(), format!("{kind} is taken as the {scope} resource `{resource}`"))
        };
        let mut finding = Self {
            origin,
            kind: request.kind.clone(),
            namespace: request.namespace().map(str::to_owned),
            name: request.name.clone(),
            operation: target.operation.into(),
            sub_resource: target.subresource.into(),
            allowed: judgement.is_allowed(),
            matched: !judgement.is_unmatched(),
            missing_facts: missing,
            exempt: exemption.map(|exemption| Exempt {
                reason: exemption.name,
                message: format!("the operator exempts {}", exemption.why),
            }),
            object: (detail == Detail::PatchAndObject).then(|| judgement.object()).flatten(),
            mutated: judgement.mutation.is_some(),
            guess: request.guessed.then(guess),
            violations: Vec::new(),
            warnings: Vec::new(),
            audit_annotations: BTreeMap::new(),
            faults: Vec::new(),
            exemptions: Vec::new(),
            mutations: Vec::new(),
            patch: None,
            diff: None,
        };
        let Judgement { verdicts, refusal, warnings, mutation, .. } = judgement;
        finding.warnings = warnings;
        for (running, verdict) in modules.iter().zip(verdicts) {
            finding.add(running, verdict);
        }
        finding.violations.extend(refusal.map(|(plugin, message)| Broken {
            module: API_SERVER,
            violation: Violation {
                reason: Some("Forbidden".into()),
                ..Violation::new(plugin, Action::Deny, message)
            },
            monitored: None,
            rule: None,
        }));
        finding.redact(&redactor);
        finding.show(mutation, detail, &mut redactor);
        finding
    }

    fn add(&mut self, running: &'a Running, verdict: Verdict) {
        let named = &running.named;
        let (module, monitor) = (named.name.as_str(), named.mode == Mode::Monitor);
        for answer in verdict.answers {
            for mut violation in answer.violations {
                let inside = violation.source.take();
                violation.source = inside.as_ref().map(|position| named.locate(position));
                let monitored =
                    monitor.then(|| std::mem::replace(&mut violation.action, Action::Audit));
                let rule = inside.map(|position| (running, position));
                self.violations.push(Broken { module, violation, monitored, rule });
            }
            for mut by in answer.mutations {
                by.source = by.source.map(|position| named.locate(&position));
                self.mutations.push(Changed { module, by, monitored: monitor });
            }
            self.exemptions.extend(answer.exemptions.into_iter().map(|item| Of { module, item }));
            self.warnings.extend(answer.warnings);
            self.audit_annotations.extend(answer.audit_annotations);
        }
        self.faults.extend(verdict.faults.into_iter().map(|(fault, policy)| Faulted {
            module,
            fault: fault.label(),
            message: fault.to_string(),
            failure_policy: if monitor { FailurePolicy::Ignore } else { policy },
        }));
    }

    /// Every format is made from a finding, so none can show what is removed here.
    fn redact(&mut self, redactor: &Redactor) {
        let messages = self.violations.iter_mut().map(|broken| &mut broken.violation.message);
        let faults = self.faults.iter_mut().map(|fault| &mut fault.message);
        let others = self.warnings.iter_mut().chain(self.audit_annotations.values_mut());
        messages.chain(faults).chain(others).for_each(|text| redactor.redact(text));
    }

    fn show(&mut self, mutation: Option<(Value, Value)>, detail: Detail, redactor: &mut Redactor) {
        if detail == Detail::Names {
            return;
        }
        let (before, after) = mutation.unwrap_or_default();
        let [before, after] = redactor.show_pair([&before, &after], MARKS);
        if detail == Detail::PatchAndObject {
            self.object = self.object.as_ref().map(|object| redactor.show(object));
            self.patch = Some(json_patch::diff(&before, &after));
        } else if self.mutated || self.mutations.iter().any(|changed| changed.monitored) {
            let [before, after] = [&before, &after].map(plimsoll_yaml::to_string);
            self.diff = Some(crate::text_diff::unified(&before, &after));
        }
    }

    pub(crate) fn status(&self) -> Status {
        match self.allowed {
            _ if !self.faults.is_empty() => Status::Failed,
            true => Status::Clean,
            false => Status::Findings,
        }
    }

    /// The file and the line on which the object starts, unless it is in a cluster.
    pub(crate) fn position(&self) -> Option<Position> {
        match self.origin {
            Origin::File { file, line } => Some(Position::new(file, line, 0)),
            Origin::Cluster { .. } => None,
        }
    }

    pub(crate) fn subject(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{} {namespace}/{}", self.kind, self.name),
            None => format!("{} {}", self.kind, self.name),
        }
    }
}
