//! What all the modules say about one object.

use std::collections::BTreeMap;

use plimsoll_contract::{
    Position,
    admission::{Action, Exempted, FailurePolicy, Mutated},
    facts::Query,
};
use plimsoll_manifests::{Object, Skipped, Template};
use plimsoll_runtime::{
    Mode,
    redact::{DiffMarkers, Redactor},
};
use serde::Serialize;
use serde_json::Value;

use super::{
    checker::CheckOutcome, dispatch::ModuleResult, pipeline::AdmissionResult,
    violation::ModuleViolation,
};
use crate::{error::Status, modules::LoadedModule, text::unified_diff};

/// The redacted result for one object. As JSON it is one entry of `check -o json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding<'a> {
    /// Where the object came from.
    #[serde(flatten)]
    pub origin: Origin<'a>,
    /// The folder whose build made the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kustomization: Option<&'a str>,
    /// The file of the Flux or Argo CD resource that deploys the object, if that adds anything.
    #[serde(skip)]
    pub(crate) deployer: Option<&'a str>,
    /// The template that a `# Source:` comment above the object names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<&'a str>,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
    #[serde(skip_serializing_if = "is_creation")]
    operation: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    sub_resource: String,
    /// Whether a cluster would admit the object.
    pub allowed: bool,
    /// Why the object does not fail the run, although a cluster would refuse it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerated: Option<Tolerance>,
    /// Whether any module's rules name this kind of request.
    pub matched: bool,
    /// The rules that the object breaks.
    pub violations: Vec<ModuleViolation<'a>>,
    /// The warnings that the sender would get.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<String, String>,
    /// The calls that had no answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<ModuleFault<'a>>,
    /// The queries that nobody supplied a fact for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_facts: Vec<Query>,
    /// Set if the operator would never receive this request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exempt: Option<Exempt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exemptions: Vec<WithModule<'a, Exempted>>,
    /// The mutations that changed the object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutations: Vec<ModuleMutation<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<json_patch::Patch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Value>,
    /// Whether the mutate phase changed the object.
    #[serde(skip)]
    pub mutated: bool,
    /// That change as a unified diff, if it is to be shown; empty if it is only monitored.
    #[serde(skip)]
    pub diff: Option<String>,
    /// The group, and what was assumed about a kind of it that has no CRD.
    #[serde(skip)]
    pub(super) guess: Option<(String, String)>,
    /// Whether there was any module to match the request.
    #[serde(skip)]
    pub(super) has_modules: bool,
    /// Whether the modules' denials do not count, because the operator would exempt the object.
    #[serde(skip)]
    pub(crate) passes_as_exempt: bool,
    /// For an object in a stream, the template to send the reader to.
    #[serde(skip)]
    pub(crate) written_in: Option<Template>,
    /// For each violation of the API server, its field in a form that survives reordered lists.
    #[serde(skip)]
    pub(crate) stable_fields: BTreeMap<String, String>,
    /// The fields that could not be checked.
    #[serde(skip)]
    pub(crate) unchecked: Vec<Skipped>,
}

/// Why a denied object does not fail the run.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Tolerance {
    /// The baseline lists each denial.
    Baseline,
    /// The operator would exempt the object, and the API server itself has no objection.
    Exempt,
}

impl ModuleViolation<'_> {
    /// Whether the API server itself reports this, rather than a module.
    pub fn is_from_api_server(&self) -> bool {
        self.module == "kubernetes" && self.rule.is_none()
    }
}

/// Where an object came from.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the fields are named as in Kubernetes")]
pub enum Origin<'a> {
    /// A file, and the line on which the object starts.
    File { file: &'a str, line: u32 },
    /// An object that is stored in a cluster.
    Cluster { api_version: String, uid: String },
}

/// How much a finding says about mutations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only the policies that changed the object.
    Names,
    /// Also a unified diff.
    Diff,
    /// Also the JSON Patch and the final object.
    PatchAndObject,
}

/// A call that had no answer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModuleFault<'a> {
    /// The module's name.
    pub module: &'a str,
    /// The kind of fault, such as `out-of-fuel`.
    pub fault: &'static str,
    /// A message that continues the words "the module".
    pub message: String,
    /// What a cluster would do with the request.
    pub failure_policy: FailurePolicy,
}

/// Why the operator would never receive a request.
#[derive(Serialize)]
pub struct Exempt {
    reason: &'static str,
    /// The explanation.
    pub message: String,
}

/// A mutation, and the module that made it.
#[derive(Serialize)]
pub struct ModuleMutation<'a> {
    module: &'a str,
    /// The policy and the rule.
    #[serde(flatten)]
    pub by: Mutated,
    /// Whether monitor mode kept the patch from being applied.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub monitored: bool,
}

#[derive(Serialize)]
struct WithModule<'a, T> {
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
    /// Redacts `outcome`. `modules` are those that the object was checked against.
    pub fn new(
        origin: Origin<'a>,
        modules: &'a [LoadedModule],
        outcome: CheckOutcome,
        detail: Detail,
    ) -> Self {
        let mut redactor = match outcome.has_messages() || detail != Detail::Names {
            true => outcome.redactor(modules.iter().map(|module| &module.loaded)),
            false => Redactor::default(),
        };
        let CheckOutcome { result, missing, exemption, .. } = outcome;
        let (request, target) = (&result.request.head, result.request.head.target());
        let guess = || {
            let scope = if target.is_namespaced() { "namespaced" } else { "cluster-scoped" };
            let (kind, resource) = (&request.kind, target.resource);
            (target.group.into(), format!("{kind} is taken as the {scope} resource `{resource}`"))
        };
        let mut finding = Self {
            origin,
            kustomization: None,
            deployer: None,
            template: None,
            tolerated: None,
            has_modules: !modules.is_empty(),
            passes_as_exempt: false,
            written_in: None,
            stable_fields: BTreeMap::new(),
            unchecked: Vec::new(),
            kind: request.kind.clone(),
            namespace: request.namespace().map(str::to_owned),
            name: request.name.clone(),
            operation: target.operation.into(),
            sub_resource: target.subresource.into(),
            allowed: result.is_allowed(),
            matched: !result.is_unmatched(),
            missing_facts: missing,
            exempt: exemption.map(|exemption| Exempt {
                reason: exemption.name,
                message: format!("the operator exempts {}", exemption.why),
            }),
            object: (detail == Detail::PatchAndObject)
                .then(|| result.request.object())
                .filter(|it| !it.is_null()),
            mutated: result.mutation.is_some(),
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
        let AdmissionResult { request, modules: results, refusal, warnings, mutation } = result;
        finding.warnings = warnings;
        finding.violations.extend(request.errors.into_iter().map(ModuleViolation::from));
        for (loaded, result) in modules.iter().zip(results) {
            finding.add(loaded, result);
        }
        finding.violations.extend(refusal.map(ModuleViolation::of_plugin));
        finding.redact(&redactor);
        finding.add_mutation(mutation, detail, &mut redactor);
        finding
    }

    fn add(&mut self, loaded: &'a LoadedModule, result: ModuleResult) {
        let named = &loaded.named;
        let (module, monitor) = (named.name.as_str(), named.mode == Mode::Monitor);
        self.violations.extend(ModuleViolation::of_module(loaded, &result));
        for (_, answer) in result.answers {
            for mut by in answer.mutations {
                by.source = by.source.map(|position| named.locate(&position));
                self.mutations.push(ModuleMutation { module, by, monitored: monitor });
            }
            self.exemptions
                .extend(answer.exemptions.into_iter().map(|item| WithModule { module, item }));
            self.warnings.extend(answer.warnings);
            self.audit_annotations.extend(answer.audit_annotations);
        }
        self.faults.extend(result.faults.into_iter().map(|(call, fault)| ModuleFault {
            module,
            fault: fault.label(),
            message: fault.to_string(),
            failure_policy: if monitor { FailurePolicy::Ignore } else { call.failure_policy },
        }));
    }

    /// Every output format is made from a finding, so this one redaction covers them all.
    fn redact(&mut self, redactor: &Redactor) {
        let messages = self.violations.iter_mut().map(|it| &mut it.violation.message);
        let faults = self.faults.iter_mut().map(|fault| &mut fault.message);
        let others = self.warnings.iter_mut().chain(self.audit_annotations.values_mut());
        messages.chain(faults).chain(others).for_each(|text| redactor.redact(text));
    }

    fn add_mutation(
        &mut self,
        mutation: Option<(Value, Value)>,
        detail: Detail,
        redactor: &mut Redactor,
    ) {
        if detail == Detail::Names {
            return;
        }
        let (before, after) = mutation.unwrap_or_default();
        let [before, after] = redactor.show_pair([&before, &after], DiffMarkers::CHANGED);
        if detail == Detail::PatchAndObject {
            self.object = self.object.as_ref().map(|object| redactor.show(object));
            self.patch = Some(json_patch::diff(&before, &after));
        } else if self.mutated || self.mutations.iter().any(|changed| changed.monitored) {
            let [before, after] = [&before, &after].map(plimsoll_yaml::to_string);
            self.diff = Some(unified_diff(&before, &after));
        }
    }

    /// A fault counts as a failure even where the object is allowed.
    pub fn status(&self) -> Status {
        match self.allowed || self.tolerated.is_some() {
            _ if !self.faults.is_empty() => Status::Failed,
            true => Status::Clean,
            false => Status::Findings,
        }
    }

    /// Whether `found` is a denial that the operator would never get to make.
    pub fn is_exempt_from(&self, found: &ModuleViolation<'_>) -> bool {
        self.passes_as_exempt && !found.is_from_api_server()
    }

    /// Sets [`Self::tolerated`], after violations have been marked.
    pub(crate) fn settle(&mut self) {
        let denials = || self.violations.iter().filter(|it| it.violation.action == Action::Deny);
        let is_tolerated = denials().all(|it| it.baselined || self.is_exempt_from(it));
        self.tolerated = match denials().any(|it| it.baselined) {
            _ if self.allowed || !is_tolerated || !self.faults.is_empty() => None,
            true => Some(Tolerance::Baseline),
            false => self.passes_as_exempt.then_some(Tolerance::Exempt),
        };
    }

    /// Where a reader should look for `found`, or for the object: at the field if that is known,
    /// and in the template if the object came through a pipe.
    pub fn place(&self, found: Option<&ModuleViolation<'_>>) -> Option<Position> {
        let pointer = found.and_then(|it| it.pointer.as_deref()).unwrap_or_default();
        let in_template = self.written_in.as_ref().map(|it| it.position(&self.kind, pointer));
        in_template.or_else(|| found?.location.clone()).or_else(|| self.position())
    }

    /// The file and the line on which the object starts, unless it is in a cluster.
    pub fn position(&self) -> Option<Position> {
        match self.origin {
            Origin::File { file, line } => Some(Position::new(file, line, 0)),
            Origin::Cluster { .. } => None,
        }
    }

    /// Such as `Pod shop/web`.
    pub fn subject(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{} {namespace}/{}", self.kind, self.name),
            None => format!("{} {}", self.kind, self.name),
        }
    }
}
