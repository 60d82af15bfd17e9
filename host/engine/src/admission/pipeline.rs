//! What the API server would do with one manifest, without an API server.
//!
//! ```text
//! manifest ──▶ defaults and admission plugins ──▶ mutation ──▶ validation
//! ```

use std::{
    cell::RefCell,
    pin::pin,
    task::{Context, Poll, Waker},
};

use plimsoll_contract::admission::{
    Answer, EnforcementPoint, Options, Phase, RequestInfo, Route,
    inspect::{Inquiry, Inspection},
};
use plimsoll_manifests::{Change, Object, Rejection, Request, RequestAttributes, Server};
use plimsoll_runtime::{Facts, Fault, Input, Loaded, Mode, Output};
use serde::Deserialize;
use serde_json::Value;

use super::dispatch::{self, Call, ModuleResult, Mutation, Webhook};
use crate::modules::LoadedModule;

/// The parts of a module that admission depends on.
#[derive(Clone, Copy)]
pub(crate) struct ModuleRef<'a> {
    pub(crate) name: &'a str,
    pub(crate) loaded: &'a Loaded,
    pub(crate) mode: Mode,
}

impl<'a> From<&'a LoadedModule> for ModuleRef<'a> {
    fn from(LoadedModule { named, loaded }: &'a LoadedModule) -> Self {
        Self { name: &named.name, loaded, mode: named.mode }
    }
}

/// Everything that happened to one request.
pub(crate) struct AdmissionResult {
    /// The request after mutation.
    pub(crate) request: Request,
    /// One result for each module, in the order in which the modules were given.
    pub(crate) modules: Vec<ModuleResult>,
    /// The API server's own admission plugin that refuses the request, and its message.
    pub(crate) refusal: Option<(&'static str, String)>,
    /// The API server's own warnings.
    pub(crate) warnings: Vec<String>,
    /// The object before and after the mutate phase, if that changed it.
    pub(crate) mutation: Option<(Value, Value)>,
}

pub(crate) struct Pipeline<'a> {
    pub(crate) server: &'a Server<'a>,
    pub(crate) facts: &'a dyn Facts,
    /// Whether this is an audit: objects are already stored, and get no defaults and no mutation.
    pub(crate) stored: bool,
    /// Whether the validate phase runs even if the request is already refused.
    pub(crate) continue_after_refusal: bool,
    /// Whether answers list the outcome of each rule.
    pub(crate) trace: bool,
    /// What to ask the modules beside their answers.
    pub(crate) inquiry: Option<&'a Inquiry>,
}

/// A module that is called on this thread.
struct LocalWebhook<'a> {
    pipeline: &'a Pipeline<'a>,
    module: ModuleRef<'a>,
    head: &'a RequestAttributes,
    info: &'a RequestInfo,
    /// One for each call that had an answer, in order.
    inspections: RefCell<Vec<(Call, Inspection)>>,
}

impl Webhook for LocalWebhook<'_> {
    type Request = String;
    type Error = Fault;

    fn name(&self) -> &str {
        self.module.name
    }

    fn routes(&self, phase: Phase) -> Vec<&Route> {
        let routes = self.info.routes(self.module.loaded.description().routes(), phase);
        let target = self.head.target();
        if routes.iter().any(|route| !route.rules.iter().any(|rule| rule.matches(&target))) {
            self.pipeline.server.assume(format!(
                "a rule wants {} in another version than `{}`; a cluster converts the object, but here it is not",
                self.head.kind, target.version
            ));
        }
        routes
    }

    async fn call(&self, call: &Call, request: &String) -> Result<Answer, Fault> {
        let options = Options { policies: Some(call.policies.clone()), trace: self.pipeline.trace };
        let (loaded, facts) = (self.module.loaded, self.pipeline.facts);
        let admit = || match self.pipeline.stored {
            true => admit_unobserved(loaded, request, call.phase, &options, facts),
            false => loaded.admit(request, call.phase, &options, facts),
        };
        let Some(inquiry) = self.pipeline.inquiry else { return admit() };
        let (answer, inspection) = match loaded
            .inspect(request, call.phase, &options, inquiry, facts)
        {
            Ok(inspected) => inspected,
            // The extra work may be what exceeded a limit, so a call without it decides.
            Err(fault) => {
                let note = format!(
                    "for some objects it gives only the verdict, because with fields and cost it {fault}"
                );
                (admit()?, Inspection { notes: vec![note], ..Inspection::default() })
            }
        };
        self.inspections.borrow_mut().push((call.clone(), inspection));
        Ok(answer)
    }
}

/// An audit decides nothing, so its calls must reach neither the decision log nor a candidate.
fn admit_unobserved(
    loaded: &Loaded,
    request: &str,
    phase: Phase,
    options: &Options,
    facts: &dyn Facts,
) -> Result<Answer, Fault> {
    let input = Input::Admission { request: request.into(), phase, options: options.clone() };
    match loaded.call(&input, facts)? {
        Output::Admission(answer) => Ok(answer),
        _ => Err(Fault::Malformed("it is not an admission verdict".into())),
    }
}

impl Pipeline<'_> {
    /// Fails if the API server could not read the request, or a fact about it is unknown.
    pub(crate) fn run(
        &self,
        modules: &[ModuleRef<'_>],
        object: &Object,
        change: Change<'_>,
    ) -> Result<AdmissionResult, Rejection> {
        let mut results: Vec<_> = modules.iter().map(|it| ModuleResult::new(it.mode)).collect();
        let received = match self.stored {
            true => self.server.take_as_written(object, change),
            false => self.server.receive(object, change),
        };
        let (mut admission, rejection) = match received {
            Ok(admission) => (admission, None),
            Err(unusable @ Rejection::Unusable(_)) => return Err(unusable),
            // Reports still have to say which request was refused.
            Err(refused) => (self.server.take_as_written(object, change)?, Some(refused)),
        };
        if self.stored {
            admission.set_enforcement_point(EnforcementPoint::Audit);
        }
        let head = &admission.head().clone();
        let info = &request_info(head, object);
        let webhook = |&module| LocalWebhook {
            pipeline: self,
            module,
            head,
            info,
            inspections: RefCell::default(),
        };
        let webhooks: Vec<_> = modules.iter().map(webhook).collect();
        let Mutation { before, rejection, .. } = match self.stored || rejection.is_some() {
            true => Mutation { rejection, ..Mutation::default() },
            false => run_to_end(dispatch::mutate(&webhooks, &mut admission, &mut results)),
        };
        let refusal = match rejection {
            Some(Rejection::Forbidden { plugin, message }) => Some((plugin, message)),
            Some(unusable) => return Err(unusable),
            None => None,
        };
        let before = before.filter(|before| before != admission.object());
        let mutation = before.map(|before| (before, admission.object().clone()));
        let warnings = admission.warnings().to_vec();
        let request = admission.finish();
        let warnings = [warnings, request.warnings.clone()].concat();
        let mut all = AdmissionResult { request, modules: results, refusal, warnings, mutation };
        // A cluster stops at an invalid object. Going on saves the user a second round of fixes.
        if all.is_admitted() || self.continue_after_refusal {
            for (webhook, result) in webhooks.iter().zip(&mut all.modules) {
                run_to_end(dispatch::validate(webhook, &all.request.json, result));
            }
        }
        for (webhook, result) in webhooks.into_iter().zip(&mut all.modules) {
            result.inspections = webhook.inspections.into_inner();
        }
        Ok(all)
    }
}

/// Only an AdmissionReview can hold a request that was sent in another version.
pub(super) fn request_info(head: &RequestAttributes, object: &Object) -> RequestInfo {
    let mut info = RequestInfo::from(head.target());
    if object.is("admission.k8s.io", "AdmissionReview") {
        let request = &object.value()["request"];
        info.request_resource = Deserialize::deserialize(&request["requestResource"]).ok();
        info.request_sub_resource = request["requestSubResource"].as_str().map(Into::into);
    }
    info
}

/// A [`LocalWebhook`] blocks instead of waiting, so its futures need no executor.
fn run_to_end<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

impl AdmissionResult {
    pub(crate) fn is_allowed(&self) -> bool {
        self.request.errors.is_empty() && self.is_admitted()
    }

    /// Whether the admission plugins and the modules allow the request.
    fn is_admitted(&self) -> bool {
        self.refusal.is_none() && self.modules.iter().all(ModuleResult::admits)
    }

    pub(crate) fn is_unmatched(&self) -> bool {
        self.modules.iter().all(ModuleResult::is_unmatched)
    }
}
