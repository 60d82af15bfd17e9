//! Certificate requests: what each module decides, and which decision prevails.
//!
//! [`Engine::decide`] is the place to start. The operator shares [`ModuleDecision`] with it.

use jiff::Timestamp;
use plimsoll_contract::{
    Diagnostic,
    csr::{Decision, Details, Verdict},
};
use plimsoll_manifests::Object;
use plimsoll_runtime::{Facts, Fault, Loaded, Mode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{
    engine::{Engine, Level},
    error::{Error, Result, Status},
    modules::{LoadedModule, NamedModule},
    text::count,
};

/// What one module decides about one request.
#[derive(Clone, Debug, Serialize)]
pub struct ModuleDecision {
    /// The module's name.
    pub module: String,
    /// Whether the decision takes effect.
    pub mode: Mode,
    /// The decision and its reason.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Set if the module had no answer.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "fault_label")]
    pub fault: Option<Fault>,
}

/// The result for one request. As JSON it is one entry of `csr -o json`.
#[derive(Serialize)]
pub struct CsrOutcome<'a> {
    /// The file that holds the request.
    pub file: &'a str,
    /// The line on which the request starts.
    pub line: u32,
    /// The request's name.
    pub name: &'a str,
    /// The decision that prevails.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The module that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// One decision for each module that claims the signer.
    pub verdicts: Vec<ModuleDecision>,
}

/// The result of [`Engine::decide`].
#[derive(Serialize)]
pub struct CsrReport<'a> {
    /// One outcome for each request that could be read.
    pub results: Vec<CsrOutcome<'a>>,
    /// The requests that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
}

fn fault_label<S: Serializer>(fault: &Option<Fault>, serializer: S) -> Result<S::Ok, S::Error> {
    fault.as_ref().map(Fault::label).serialize(serializer)
}

fn verdict(decision: Decision, reason: &str, message: String) -> Verdict {
    Verdict { decision, reason: reason.into(), message, details: Details::default() }
}

impl ModuleDecision {
    /// Takes a module's answer. A fault counts as `wait`: the module might have denied the request,
    /// so no other module's approval may prevail.
    pub fn new(module: &str, mode: Mode, answer: Result<Verdict, Fault>) -> Self {
        let (verdict, fault) = match answer {
            Ok(verdict) => (verdict, None),
            Err(it) => (verdict(Decision::Wait, "fault", format!("the module {it}")), Some(it)),
        };
        Self { module: module.into(), mode, verdict, fault }
    }

    /// The decision that prevails among those of enforced modules: deny beats wait, wait beats
    /// approve, and approve beats ignore. Of equal decisions, the first prevails.
    pub fn prevailing<'a>(all: impl DoubleEndedIterator<Item = &'a Self>) -> Option<&'a Self> {
        all.rev().max_by_key(|it| it.verdict.decision)
    }

    /// Whether the decision can never be taken back once it is written.
    pub fn is_final(&self) -> bool {
        matches!(self.verdict.decision, Decision::Approve | Decision::Deny)
    }
}

impl CsrOutcome<'_> {
    /// A fault counts as a failure, and a denial as a finding.
    pub fn status(&self) -> Status {
        match self.verdict.decision {
            _ if self.verdicts.iter().any(|it| it.fault.is_some()) => Status::Failed,
            Decision::Deny => Status::Findings,
            _ => Status::Clean,
        }
    }
}

/// Parses the time at which to decide. The error is advice for the user.
pub fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let time = text.parse().ok().filter(|time| *time >= Timestamp::UNIX_EPOCH);
    time.ok_or("write an RFC 3339 time with its zone, such as `2030-01-31T12:00:00Z`")
}

pub(crate) fn is_request(object: &Object) -> bool {
    object.is("certificates.k8s.io", "CertificateSigningRequest")
}

/// What `loaded` answers, or `None` if it does not claim the request's signer.
pub(crate) fn ask(
    loaded: &Loaded,
    request: &Value,
    now: Timestamp,
    facts: &dyn Facts,
) -> Option<Result<Verdict, Fault>> {
    let is_claimed = loaded.claims(request["spec"]["signerName"].as_str()?);
    is_claimed.then(|| loaded.decide(&request.to_string(), &now.to_string(), facts))
}

impl Engine {
    /// Says what the csr `modules` would decide at `now` about the CertificateSigningRequests among
    /// `objects`. With `as_pending`, a decision that a request already has is disregarded.
    pub fn decide<'a>(
        &self,
        modules: &[LoadedModule],
        objects: &'a [Object],
        facts: &(dyn Facts + Sync),
        now: Timestamp,
        as_pending: bool,
    ) -> CsrReport<'a> {
        let (mut requests, mut errors) = (Vec::new(), Vec::new());
        for object in objects.iter().filter(|object| is_request(object)) {
            match read_request(object, as_pending) {
                Ok(request) => requests.push((object, request)),
                Err(problem) => errors.push(problem),
            }
        }
        let others = objects.len() - requests.len() - errors.len();
        if others == objects.len() {
            errors.push(Diagnostic::new("found no CertificateSigningRequest").with_help(
                "`kubectl get csr -o yaml` prints them; a PEM file alone does not say who asks",
            ));
        }
        let decide = |(object, request): &(&'a Object, Value)| {
            self.decide_one(modules, object, request, facts, now)
        };
        let results = self.map("deciding", &requests, decide);

        // These notes explain results that come from the input's form rather than from the rules.
        let note = |n, noun, (before, after), help: &str| {
            let message = format!("{before} {} {after}", count(n, noun));
            (n > 0).then(|| self.report(Level::Note, Diagnostic::new(message).with_help(help)))
        };
        note(others, "object", ("skipped", "of other kinds"), "facts go in `--facts`");
        let anonymous = requests.iter().filter(|(_, it)| it["spec"]["username"].is_null()).count();
        let help = "the API server fills in the requester; offline, write `spec.username` and `spec.groups`";
        note(anonymous, "request", ("found", "with no `spec.username`"), help);
        let decided = results.iter().filter(|it| it.verdict.reason == "already-decided").count();
        let help = "`--as-pending` decides them again";
        note(decided, "request", ("ignored", "already decided"), help);
        CsrReport { results, errors }
    }

    fn decide_one<'a>(
        &self,
        modules: &[LoadedModule],
        object: &'a Object,
        request: &Value,
        facts: &dyn Facts,
        now: Timestamp,
    ) -> CsrOutcome<'a> {
        let decide = |LoadedModule { named, loaded }: &LoadedModule| {
            let answer = ask(loaded, request, now, facts)?;
            let mut decision = ModuleDecision::new(&named.name, named.mode, answer);
            let source = &mut decision.verdict.details.source;
            *source = source.as_ref().map(|position| named.locate(position));
            let problems = decision.fault.iter().flat_map(|it| explain(named, object, it).0);
            problems.for_each(|problem| self.reporter.report(Level::Error, &problem));
            Some((named.deployed.then(|| named.name.clone()), decision))
        };
        let decisions: Vec<_> = modules.iter().filter_map(decide).collect();
        // The operator takes Modules in the order of their names, which breaks ties.
        let mut in_order: Vec<_> =
            decisions.iter().filter(|(_, it)| it.mode == Mode::Enforce).collect();
        in_order.sort_by_key(|(name, _)| name);
        let prevailing = ModuleDecision::prevailing(in_order.into_iter().map(|(_, it)| it));
        let ignored = |reason, message| verdict(Decision::Ignore, reason, message);
        let verdict = match prevailing {
            Some(decision) => decision.verdict.clone(),
            None if decisions.is_empty() => {
                let signer = request["spec"]["signerName"].as_str().unwrap_or_default();
                ignored("signer-not-claimed", format!("no module claims `{signer}`"))
            }
            None => ignored("monitor-mode", "every module that claims it only monitors".into()),
        };
        let module = prevailing.map(|decision| decision.module.clone());
        let verdicts = decisions.into_iter().map(|(_, decision)| decision).collect();
        let (file, line, name) = (&*object.file, object.line, object.name.as_str());
        CsrOutcome { file, line, name, verdict, module, verdicts }
    }
}

/// Points at the rule that failed if the guest names one, and otherwise at the request.
fn explain(named: &NamedModule, request: &Object, fault: &Fault) -> Error {
    let about = |problem: &str| format!("on request `{}`, {problem}", request.name);
    match fault {
        Fault::Error(all) if all.iter().all(|one| one.position.is_some()) => named.explain(
            all.iter().map(|it| Diagnostic { message: about(&it.message), ..it.clone() }).collect(),
        ),
        _ => Diagnostic::new(about(&format!("module `{}` {fault}", named.name)))
            .at(request.position())
            .into(),
    }
}

fn read_request(object: &Object, as_pending: bool) -> Result<Value, Diagnostic> {
    let mut request = object.value();
    for field in ["signerName", "request"] {
        if request["spec"][field].as_str().is_none_or(str::is_empty) {
            let message = format!("request `{}` needs a string in `spec.{field}`", object.name);
            return Err(Diagnostic::new(message).at(object.position()));
        }
    }
    if request["spec"]["request"].as_str().is_some_and(|text| text.contains("-----BEGIN")) {
        let message = format!("in request `{}`, `spec.request` is PEM, not base64", object.name);
        return Err(Diagnostic::new(message)
            .at(object.position())
            .with_help("encode it with `base64`"));
    }
    if as_pending {
        request["status"] = json!({});
    }
    Ok(request)
}
