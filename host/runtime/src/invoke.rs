//! Calling a loaded module: one method for each kind of module. Renders are in `render`.

use std::sync::Arc;

use plimsoll_contract::{admission, csr, node, render};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Call, Facts, Fault, Input, Kind, Loaded, Output, RenderError,
    redact::Messages,
    rounds::Rounds,
    sandbox::wit::{self, Outcome},
};

impl Loaded {
    /// Runs an admission module on `request`, the JSON of an AdmissionRequest.
    ///
    /// An exemption with an expiry applies only if `facts` has the time: see [`crate::TimedFacts`].
    pub fn admit(
        &self,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
        facts: &dyn Facts,
    ) -> Result<admission::Answer, Fault> {
        let mut rounds = self.rounds();
        let json = self.run_admission(&mut rounds, request, phase, &to_json(options), facts);
        let result = json.and_then(|json| self.parse_verdict(&json, phase));
        self.finish_admission(result, &rounds, request, phase, options)
    }

    /// The JSON of an admission guest's answer.
    pub(crate) fn run_admission(
        &self,
        rounds: &mut Rounds,
        request: &str,
        phase: admission::Phase,
        options: &str,
        facts: &dyn Facts,
    ) -> Result<String, Fault> {
        rounds.run(facts, |facts, deadline| {
            let arguments = (request, wit::Phase::from(phase), options, facts);
            self.sandbox(Kind::Admission)?.call(arguments, deadline)
        })
    }

    /// The answer of [`Self::admit`], if it needs no facts and takes about a millisecond. This
    /// is safe to call where blocking is not. `None` has no effect: call `admit` instead.
    pub fn admit_briefly(
        &self,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
    ) -> Option<admission::Answer> {
        let (rounds, options_json) = (self.rounds(), to_json(options));
        let arguments = (request, wit::Phase::from(phase), &*options_json, rounds.facts());
        let outcome = self.sandbox(Kind::Admission).ok()?.call_briefly(arguments)?;
        let Outcome::<String>::Answer(json) = outcome else { return None };
        let answer = self.parse_verdict(&json, phase).ok()?;
        self.finish_admission(Ok(answer), &rounds, request, phase, options).ok()
    }

    /// Runs a csr module on `request`, the JSON of a CertificateSigningRequest. `now` is the time
    /// that the module sees, in RFC 3339.
    pub fn decide(
        &self,
        request: &str,
        now: &str,
        facts: &dyn Facts,
    ) -> Result<csr::Verdict, Fault> {
        let (mut rounds, options) = (self.rounds(), to_json(&csr::Options::default()));
        let verdict = rounds.run(facts, |facts, deadline| {
            self.sandbox(Kind::Csr)?.call((request, now, &*options, facts), deadline)
        });
        let result = verdict.and_then(|wit::Verdict { decision, reason, message, details }| {
            let details = parse("the verdict's details", &details)?;
            Ok(csr::Verdict { decision: decision.into(), reason, message, details })
        });
        let input = || Input::Csr { request: request.into(), now: now.into() };
        self.finish(result, &rounds, input, |result| result.map(Output::Csr))
    }

    /// Runs a node module on `inputs`, the node's configuration files. `request` picks the task.
    pub fn configure(
        &self,
        request: &node::Request,
        inputs: &[node::File],
        facts: &dyn Facts,
    ) -> Result<node::Answer, Fault> {
        let outcome = self.configure_with(request, &node::Options::default(), inputs, facts)?;
        Ok(outcome.answer)
    }

    /// As [`Self::configure`], with options. Observers see neither the options nor the pools.
    pub fn configure_with(
        &self,
        request: &node::Request,
        options: &node::Options,
        inputs: &[node::File],
        facts: &dyn Facts,
    ) -> Result<node::Outcome, Fault> {
        let whole = node::RequestJson { request: request.clone(), options: options.clone() };
        let (mut rounds, request_json) = (self.rounds(), to_json(&whole));
        let lower = |node::File { path, content }| wit::File { path, content };
        let files: Vec<_> = inputs.iter().cloned().map(lower).collect();
        let product = rounds.run(facts, |facts, deadline| {
            self.sandbox(Kind::Node)?.call((&*request_json, &files[..], facts), deadline)
        });
        let mut result = product.and_then(|wit::Product { details, files }| {
            let lift = |wit::File { path, content }| node::File { path, content };
            let files = files.into_iter().map(lift).collect();
            Ok(node::Outcome::from_parts(parse("the product's details", &details)?, files))
        });
        if !options.setup.is_empty() {
            // `finish` learns only the secrets of the input, which does not hold the options.
            let mut redactor = self.redactor().clone();
            redactor.learn(&options.setup.clone().into());
            result.messages().into_iter().for_each(|text| redactor.redact(text));
        }
        let input = || Input::Node { request: request.clone().into(), files: inputs.into() };
        self.finish(result, &rounds, input, |result| result.map(|it| Output::Node(it.answer)))
    }

    /// Runs a module of any kind on `input`, without notifying any [`crate::Observer`].
    pub fn call(&self, input: &Input, facts: &dyn Facts) -> Result<Output, Fault> {
        let module = self.unobserved();
        match input {
            Input::Admission { request, phase, options } => {
                module.admit(request, *phase, options, facts).map(Output::Admission)
            }
            Input::Csr { request, now } => module.decide(request, now, facts).map(Output::Csr),
            Input::Node { request, files } => {
                module.configure(request, files, facts).map(Output::Node)
            }
            Input::Render { namespace, cluster, site, overrides } => {
                render_output(module.render(namespace, cluster, site.as_ref(), overrides, facts))
            }
        }
    }

    /// Parses an admission guest's answer, and checks it against the contract and the grants.
    pub(crate) fn parse_verdict(
        &self,
        json: &str,
        phase: admission::Phase,
    ) -> Result<admission::Answer, Fault> {
        let answer: admission::Answer = parse("the verdict", json)?;
        let denies = answer.violations.iter().any(|v| v.action == admission::Action::Deny);
        if answer.allowed == denies {
            return Err(Fault::Malformed("`allowed` contradicts the violations".into()));
        }
        if phase == admission::Phase::Validate && !answer.patch.is_empty() {
            return Err(Fault::Malformed("it has a patch in the validate phase".into()));
        }
        if !answer.patch.is_empty() && !self.grants().all(|grants| grants.mutate) {
            return Err(Fault::Malformed("it has a patch, but is not granted `mutate`".into()));
        }
        Ok(answer)
    }

    pub(crate) fn finish_admission(
        &self,
        result: Result<admission::Answer, Fault>,
        rounds: &Rounds,
        request: &str,
        phase: admission::Phase,
        options: &admission::Options,
    ) -> Result<admission::Answer, Fault> {
        let input =
            || Input::Admission { request: request.into(), phase, options: options.clone() };
        self.finish(result, rounds, input, |result| result.map(Output::Admission))
    }

    /// Redacts the call's secrets from the module's messages, then notifies the observers.
    pub(crate) fn finish<R: Messages + Clone>(
        &self,
        mut result: R,
        rounds: &Rounds,
        input: impl Fn() -> Input,
        to_output: impl FnOnce(R) -> Result<Output, Fault>,
    ) -> R {
        if !result.messages().is_empty() {
            let mut redactor = self.redactor().clone();
            redactor.learn_input(&input());
            redactor.learn_facts(&rounds.known());
            result.objects().iter().for_each(|object| redactor.learn(object));
            result.messages().into_iter().for_each(|text| redactor.redact(text));
        }
        let observers = self.observers();
        if !observers.is_empty() {
            let outcome = to_output(result.clone());
            let call = Arc::new(Call { input: input(), facts: rounds.known(), outcome });
            observers.iter().for_each(|observer| observer.observe(self, call.clone()));
        }
        result
    }
}

pub(crate) fn render_output(result: Result<render::Answer, RenderError>) -> Result<Output, Fault> {
    match result {
        Ok(answer) => Ok(Output::Render(answer)),
        Err(RenderError::Values(problems)) => Ok(Output::Unfit(problems)),
        Err(RenderError::Fault(fault)) => Err(fault),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Fault> {
    // A struct would also be read from an array, which the contract does not allow.
    if json.trim_start().starts_with('[') {
        return Err(Fault::Malformed(format!("{what} is not a JSON object")));
    }
    serde_json::from_str(json).map_err(|error| Fault::unreadable(what, &error))
}

/// The contract's types have only string keys, so they always serialize.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
