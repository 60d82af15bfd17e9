//! Turns manifests into requests, and sends them through the admission pipeline.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use plimsoll_contract::{Diagnostic, admission::inspect::Inquiry, facts::Query};
use plimsoll_manifests::{Change, Cluster, KubernetesVersion, Object, RequestAttributes, Server};
use plimsoll_runtime::{Fact, Facts, Loaded, LookupError, RecordingFacts, redact::Redactor};
use serde_json::Value;

use super::{
    facts::{LayeredFacts, clock_at},
    old::OldObjects,
    pipeline::{AdmissionResult, ModuleRef, Pipeline},
};
use crate::{
    engine::{Engine, Level},
    error::Result,
    exemptions::{Exemption, Exemptions},
    modules::{LoadedModule, facts::assumed_facts, facts_from_manifests},
};

/// Which request each manifest stands for, and where facts come from.
///
/// The default is `kubectl create` in the namespace `default` of an empty cluster.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Manifests that stand in for the cluster: Namespaces, parameters, CRDs, RBAC.
    pub facts: Vec<Object>,
    /// Answers the queries that [`Self::facts`] cannot.
    pub live: Option<Arc<dyn Facts + Send + Sync>>,
    /// The objects as they are now. A manifest that has one here is an update.
    pub old: Option<Vec<Object>>,
    /// The namespace of objects that name none.
    pub namespace: Option<String>,
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`; by default it depends on [`Self::old`].
    pub operation: Option<String>,
    /// The subresource that each object is sent to; empty for none.
    pub subresource: String,
    /// The request's `userInfo`.
    pub user: Option<Value>,
    /// The requests that the operator would never receive.
    pub exemptions: Exemptions,
    /// Whether to leave out what the API server adds to an object, and its validation.
    pub no_defaults: bool,
    /// The release of Kubernetes whose API server must take the objects.
    pub kubernetes_version: KubernetesVersion,
    /// Whether the objects are already stored. They are then only validated, and their requests
    /// have the enforcement point `audit`.
    pub stored: bool,
    /// Whether to leave out the API server's validation, where only the modules' answers count.
    pub(crate) no_validation: bool,
    /// Whether to run the validating policies even if an admission plugin or a mutation has refused
    /// the object. With a baseline, a known refusal would otherwise hide new ones.
    pub continue_after_refusal: bool,
    /// The time that decides whether an exemption has expired; by default the present.
    pub now: Option<Timestamp>,
}

/// [`CheckOptions`], with their manifests indexed.
pub struct CheckInputs {
    options: CheckOptions,
    cluster: Cluster,
    old: Option<OldObjects>,
}

/// Checks objects one at a time. Threads may share one checker.
pub struct Checker<'a> {
    pub(super) inputs: &'a CheckInputs,
    server: Server<'a>,
}

/// The result for one object. It is not redacted; a [`Finding`](super::Finding) is.
pub struct CheckOutcome {
    pub(crate) result: AdmissionResult,
    /// The queries that nobody supplied a fact for.
    pub(crate) missing: Vec<Query>,
    /// The replies that the modules were given.
    pub(super) facts: Vec<Fact>,
    /// Why the operator would never receive the request.
    pub(super) exemption: Option<Exemption>,
}

impl Engine {
    /// Prepares to check `objects` against `modules`.
    pub fn check_inputs<'m>(
        &self,
        modules: impl IntoIterator<Item = &'m LoadedModule>,
        objects: &[Object],
        mut options: CheckOptions,
    ) -> Result<CheckInputs> {
        // Applying the manifests would create Namespaces and CRDs before the objects in them.
        let defined: BTreeSet<_> =
            objects.iter().filter(|it| it.is_definition()).map(|it| &it.name).collect();
        let is_replaced = |it: &&Object| it.is_definition() && defined.contains(&it.name);
        let context =
            objects.iter().chain(options.old.iter().flatten().filter(|it| !is_replaced(it)));
        let context = context.filter(|object| object.is_context()).cloned().collect();
        let cluster = facts_from_manifests(&std::mem::take(&mut options.facts), modules, context)?;
        let old = options.old.take().map(|old| OldObjects::new(old, options.namespace(), &cluster));
        let old = old.transpose()?;
        if let Some(note) = old.as_ref().and_then(|old| old.left_over(objects, &cluster)) {
            self.report(Level::Note, note);
        }
        Ok(CheckInputs { options, cluster, old })
    }
}

impl CheckOptions {
    fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }
}

impl CheckInputs {
    /// Prepares to audit the objects of the cluster that `live` reads. Every fact comes from there,
    /// so a module's own parameter files are not used.
    pub fn for_audit(live: Arc<dyn Facts + Send + Sync>, options: CheckOptions) -> Self {
        let options = CheckOptions { live: Some(live), no_defaults: true, stored: true, ..options };
        Self { options, cluster: Cluster::default(), old: None }
    }

    /// A checker, which collects the assumptions of all objects that it checks.
    pub fn checker(&self) -> Checker<'_> {
        let server = Server::new(&self.cluster).defaults(!self.options.no_defaults);
        let server = match self.options.no_validation {
            true => server,
            false => server.validating(self.options.kubernetes_version),
        };
        let server = match &self.options.live {
            Some(live) => server.live(&**live),
            None => server,
        };
        Checker { inputs: self, server }
    }

    /// The facts that modules see.
    pub fn facts(&self) -> impl Facts {
        self.layered_facts()
    }

    pub(crate) fn layered_facts(&self) -> LayeredFacts<'_> {
        let (files, live) = (&self.cluster, self.options.live.as_deref());
        LayeredFacts { files, live, clock: clock_at(self.options.now), missing: Default::default() }
    }

    fn exemption(&self, head: &RequestAttributes) -> Option<Exemption> {
        let user = head.user();
        let groups = user["groups"].as_array().into_iter().flatten();
        let groups: Vec<_> = groups.filter_map(Value::as_str).map(str::to_owned).collect();
        let name = user["username"].as_str().unwrap_or_default();
        self.options.exemptions.reason(&head.target(), &head.name, name, &groups)
    }

    /// The operation on `object`, and the old object.
    fn change(&self, object: &Object) -> Result<(&str, Option<Object>), String> {
        let old = self.old.as_ref().and_then(|old| old.of(object, &self.cluster)).cloned();
        let usual = if old.is_some() { "UPDATE" } else { "CREATE" };
        let operation = self.options.operation.as_deref().unwrap_or(usual);
        if old.is_some() || !matches!(operation, "UPDATE" | "DELETE") {
            return Ok((operation, old));
        }
        let (Object { kind, name, .. }, verb) = (object, operation.to_lowercase());
        match &self.options.live {
            Some(live) => match self.stored(&**live, object).map_err(|error| error.0)? {
                None => Err(format!("the cluster has no {kind} `{name}` to {verb}")),
                stored => Ok((operation, stored)),
            },
            None if self.old.is_some() && operation == "UPDATE" => {
                Err(format!("`--old` has no {kind} `{name}` to {verb}"))
            }
            None => Ok((operation, None)),
        }
    }

    fn stored(&self, live: &dyn Facts, object: &Object) -> Result<Option<Object>, LookupError> {
        let (api_version, kind) = (object.api_version.clone(), object.kind.clone());
        let read = |query| {
            let json = live.resolve(&query)?;
            Ok::<_, LookupError>(json.and_then(|json| serde_json::from_str::<Value>(&json).ok()))
        };
        let served = read(Query::Kind { api_version: api_version.clone(), kind: kind.clone() })?;
        let namespace = (served.is_some_and(|served| served["namespaced"] == true))
            .then(|| object.namespace.as_deref().unwrap_or(self.options.namespace()).into());
        let stored =
            read(Query::Object { api_version, kind, namespace, name: object.name.clone() })?;
        let placed = |stored| Object::new(object.file.clone(), object.line, &stored);
        stored.map(placed).transpose().map_err(LookupError)
    }
}

impl Checker<'_> {
    /// Sends `object` through the API server's defaults and all of `modules`.
    pub fn check<'m>(
        &self,
        modules: impl IntoIterator<Item = &'m LoadedModule>,
        object: &Object,
    ) -> Result<CheckOutcome, Diagnostic> {
        self.run(&Vec::from_iter(modules), object, false)
    }

    /// [`Self::check`]. With `explain`, the inspections say why each policy did what it did.
    pub(super) fn run(
        &self,
        modules: &[&LoadedModule],
        object: &Object,
        explain: bool,
    ) -> Result<CheckOutcome, Diagnostic> {
        let called = Vec::from_iter(modules.iter().copied().map(ModuleRef::from));
        let inquiry = Inquiry { explain, trial: None, unix_seconds: None };
        let mut outcome = self.send(&called, object, Some(inquiry))?;
        self.gather_remarks(modules, &mut outcome.result);
        Ok(outcome)
    }

    /// Sends `object` through the pipeline. Without an `inquiry`, modules give only their verdicts.
    pub(super) fn send(
        &self,
        modules: &[ModuleRef<'_>],
        object: &Object,
        inquiry: Option<Inquiry>,
    ) -> Result<CheckOutcome, Diagnostic> {
        let (inputs, options) = (self.inputs, &self.inputs.options);
        let locate = |problem: String| {
            Diagnostic::new(Redactor::of(&object.value()).message(&problem)).at(object.position())
        };
        let (operation, old) = match object.is("admission.k8s.io", "AdmissionReview") {
            true => ("CREATE", None),
            false => inputs.change(object).map_err(locate)?,
        };
        let change = Change {
            operation,
            subresource: &options.subresource,
            default_namespace: options.namespace(),
            old: old.as_ref(),
            user: options.user.as_ref(),
        };
        let layered = inputs.layered_facts();
        let facts = RecordingFacts::new(&layered);
        let unix_seconds = Some(layered.clock.unix_seconds);
        let inquiry = inquiry.map(|inquiry| Inquiry { unix_seconds, ..inquiry });
        let pipeline = Pipeline {
            server: &self.server,
            facts: &facts,
            stored: options.stored,
            continue_after_refusal: options.continue_after_refusal,
            trace: inquiry.as_ref().is_some_and(|it| it.explain),
            inquiry: inquiry.as_ref(),
        };
        let result = pipeline.run(modules, object, change).map_err(|it| locate(it.to_string()))?;
        let exemption = inputs.exemption(&result.request.head).filter(|_| !result.is_unmatched());
        let facts = facts.into_replies();
        Ok(CheckOutcome { result, missing: layered.missing.into_inner(), facts, exemption })
    }

    /// Makes the inspections' warnings the object's, and their notes the run's.
    fn gather_remarks(&self, modules: &[&LoadedModule], result: &mut AdmissionResult) {
        for (LoadedModule { named, loaded }, found) in modules.iter().copied().zip(&result.modules)
        {
            for (_, inspection) in &found.inspections {
                for Diagnostic { message, position, .. } in &inspection.warnings {
                    let place = position.as_ref().map(|it| format!(" ({})", named.locate(it)));
                    result.warnings.push(format!("{message}{}", place.unwrap_or_default()));
                }
                for note in &inspection.notes {
                    self.note(format!(
                        "module `{}`: {}",
                        named.name,
                        loaded.redactor().message(note)
                    ));
                }
            }
        }
    }

    /// Adds to [`Self::notes`], once.
    pub(super) fn note(&self, note: String) {
        self.server.assume(note);
    }

    /// What the results so far assume about the cluster.
    pub fn notes(&self) -> Vec<String> {
        let source = if self.inputs.options.live.is_some() { "the cluster" } else { "`--facts`" };
        [assumed_facts(&self.inputs.cluster, source), self.server.assumptions()].concat()
    }
}

impl CheckOutcome {
    /// The JSON of the AdmissionRequest that the validating policies saw.
    pub fn request(&self) -> &str {
        &self.result.request.json
    }

    /// Knows the secrets of the request, of the facts, and of the settings of `modules`.
    pub(crate) fn redactor<'a>(&self, modules: impl IntoIterator<Item = &'a Loaded>) -> Redactor {
        let mut redactor = Redactor::default();
        modules.into_iter().for_each(|module| redactor.merge(module.redactor()));
        redactor.learn_text(self.request());
        self.result.mutation.iter().for_each(|(before, _)| redactor.learn(before));
        redactor.learn_facts(&self.facts);
        redactor
    }

    /// Whether there is any message, which could quote a secret.
    pub(super) fn has_messages(&self) -> bool {
        let AdmissionResult { request, modules, refusal, warnings, .. } = &self.result;
        let mut answers = modules.iter().flat_map(|it| &it.answers).map(|(_, answer)| answer);
        refusal.is_some()
            || !request.errors.is_empty()
            || !warnings.is_empty()
            || modules.iter().any(|result| !result.faults.is_empty())
            || answers
                .any(|it| it.violations.len() + it.warnings.len() + it.audit_annotations.len() > 0)
    }
}
