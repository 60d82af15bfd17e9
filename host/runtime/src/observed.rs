//! The calls of a loaded module, and who hears of them.

use std::sync::{Arc, OnceLock, PoisonError, RwLock, Weak};

use plimsoll_contract::{admission, csr, node, render};
use serde_json::Value;

use crate::{
    Call, Fact, Facts, Fault, Input, Loaded, Observer, Output, RenderError, call::Witness,
    redact::Words, settings::Settings,
};

/// Who hears of one module's calls.
#[derive(Default)]
pub(crate) struct Audience {
    /// The runtime's observer, which hears only of modules that have a name.
    log: Option<Arc<dyn Observer>>,
    name: OnceLock<String>,
    watchers: RwLock<Vec<Weak<dyn Observer>>>,
}

impl Audience {
    pub(crate) fn new(log: Option<Arc<dyn Observer>>) -> Self {
        Self { log, ..Self::default() }
    }

    /// The same log and name, for a copy of the module.
    pub(crate) fn for_copy(&self) -> Self {
        Self { log: self.log.clone(), name: self.name.clone(), ..Self::default() }
    }
}

impl Loaded {
    /// Tells the runtime's observer of this module's calls from now on, under `name`.
    pub fn record_as(&self, name: &str) {
        self.audience.name.get_or_init(|| name.to_owned());
    }

    /// The name that [`Self::record_as`] gave it.
    pub fn recorded_name(&self) -> Option<&str> {
        self.audience.name.get().map(String::as_str)
    }

    /// Tells `observer` of this module's calls, for as long as the observer lives.
    pub fn watch(&self, observer: Weak<dyn Observer>) {
        let mut watchers = self.audience.watchers.write().unwrap_or_else(PoisonError::into_inner);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(observer);
    }

    /// Judges `request`, the JSON of an AdmissionRequest.
    pub fn admit(
        &self,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
        facts: &dyn Facts,
    ) -> Result<admission::Answer, Fault> {
        self.observed(
            facts,
            |facts| self.run_admission(request, phase, options, facts),
            || Input::Admission { request: request.into(), phase, options: options.clone() },
            |result| result.clone().map(Output::Admission),
        )
    }

    /// What [`Self::admit`] would answer, if that takes no fact and about a millisecond. So it
    /// may run where nothing may block. An attempt that gives `None` counts for nothing.
    pub fn admit_briefly(
        &self,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
    ) -> Option<admission::Answer> {
        let answer = self.run_admission_briefly(request, phase, options)?;
        Some(self.observed(
            &crate::NoFacts,
            |_| answer,
            || Input::Admission { request: request.into(), phase, options: options.clone() },
            |answer| Ok(Output::Admission(answer.clone())),
        ))
    }

    /// Judges `request`, the JSON of a CertificateSigningRequest, at `now`, an RFC 3339 time.
    pub fn decide(
        &self,
        request: &str,
        now: &str,
        facts: &dyn Facts,
    ) -> Result<csr::Verdict, Fault> {
        self.observed(
            facts,
            |facts| self.run_csr(request, now, facts),
            || Input::Csr { request: request.into(), now: now.into() },
            |result| result.clone().map(Output::Csr),
        )
    }

    /// Does what `request` says with `inputs`, node configurations as they were saved.
    pub fn configure(
        &self,
        request: &node::Request,
        inputs: &[node::File],
        facts: &dyn Facts,
    ) -> Result<node::Answer, Fault> {
        self.observed(
            facts,
            |facts| self.run_node(request, inputs, facts),
            || Input::Node { request: request.clone().into(), files: inputs.into() },
            |result| result.clone().map(Output::Node),
        )
    }

    /// Renders into `namespace`, with `overrides` on top of the settings.
    pub fn render(
        &self,
        namespace: &str,
        cluster: &render::Cluster,
        site: Option<&Value>,
        overrides: &Settings,
        facts: &dyn Facts,
    ) -> Result<render::Answer, RenderError> {
        self.observed(
            facts,
            |facts| self.run_render(namespace, cluster, site, overrides, facts),
            || Input::Render {
                namespace: namespace.into(),
                cluster: cluster.clone(),
                site: site.cloned(),
                overrides: overrides.clone(),
            },
            |result| rendered(result.clone()),
        )
    }

    /// Answers `input` as a trial, of which no observer hears.
    pub fn call(&self, input: &Input, facts: &dyn Facts) -> Result<Output, Fault> {
        let witness = Witness::new(facts);
        let mut result = self.run(input, &witness);
        self.redact(&mut result, || input.clone(), || witness.facts());
        result
    }

    fn run(&self, input: &Input, facts: &dyn Facts) -> Result<Output, Fault> {
        match input {
            Input::Admission { request, phase, options } => {
                self.run_admission(request, *phase, options, facts).map(Output::Admission)
            }
            Input::Csr { request, now } => self.run_csr(request, now, facts).map(Output::Csr),
            Input::Node { request, files } => {
                self.run_node(request, files, facts).map(Output::Node)
            }
            Input::Render { namespace, cluster, site, overrides } => {
                rendered(self.run_render(namespace, cluster, site.as_ref(), overrides, facts))
            }
        }
    }

    /// Takes the call's secrets out of the module's words, before anyone can show them.
    pub(crate) fn redact(
        &self,
        result: &mut impl Words,
        input: impl Fn() -> Input,
        facts: impl Fn() -> Vec<Fact>,
    ) {
        if result.words().is_empty() {
            return;
        }
        let mut redactor = self.redactor().clone();
        redactor.learn_input(&input());
        redactor.learn_facts(&facts());
        result.objects().iter().for_each(|object| redactor.learn(object));
        result.words().into_iter().for_each(|text| redactor.redact(text));
    }

    fn observed<R: Words>(
        &self,
        facts: &dyn Facts,
        run: impl FnOnce(&dyn Facts) -> R,
        input: impl Fn() -> Input,
        outcome: impl FnOnce(&R) -> Result<Output, Fault>,
    ) -> R {
        let witness = Witness::new(facts);
        let mut result = run(&witness);
        self.redact(&mut result, &input, || witness.facts());
        self.notify(|| Call { input: input(), facts: witness.facts(), outcome: outcome(&result) });
        result
    }

    /// Those who want to hear of one call.
    fn listeners(&self) -> Vec<Arc<dyn Observer>> {
        let Audience { log, name, watchers } = &self.audience;
        let watchers = watchers.read().unwrap_or_else(PoisonError::into_inner);
        let log = log.iter().filter(|_| name.get().is_some()).cloned();
        let all = log.chain(watchers.iter().filter_map(Weak::upgrade));
        all.filter(|observer| observer.wants(self.module().manifest().kind)).collect()
    }

    pub(crate) fn notify(&self, call: impl FnOnce() -> Call) {
        let listeners = self.listeners();
        if !listeners.is_empty() {
            let call = Arc::new(call());
            listeners.iter().for_each(|observer| observer.observe(self, call.clone()));
        }
    }
}

fn rendered(result: Result<render::Answer, RenderError>) -> Result<Output, Fault> {
    match result {
        Ok(answer) => Ok(Output::Render(answer)),
        Err(RenderError::Values(problems)) => Ok(Output::Unfit(problems)),
        Err(RenderError::Fault(fault)) => Err(fault),
    }
}
