//! The stock csr guest: an ordered list of CEL rules over a parsed certificate request.

mod functions;
mod load;
mod pkcs10;
mod request;
mod rule;

use plimsoll_cel::{Arena, Env, Scope, Value, Variable, json};
use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    csr::{Approver, Decision, Description, Details, Options, Verdict},
};

use crate::{
    functions::{FunctionHost, Functions},
    pkcs10::Pkcs10,
    request::Object,
    rule::Rule,
};

plimsoll_sdk::export_csr!(Rules);

/// A loaded `rules.yaml`.
pub struct Rules {
    env: Env,
    variables: Variables,
    functions: Functions,
    settings: Value<'static>,
    signers: Vec<String>,
    rules: Vec<Rule>,
}

struct Variables {
    settings: Variable,
    object: Variable,
    request: Variable,
    requester: Variable,
    now: Variable,
}

impl Approver for Rules {
    fn load(
        source: Source,
        settings: serde_json::Value,
    ) -> Result<(Self, Description), Vec<Diagnostic>> {
        load::load(&source, &settings)
    }

    fn decide(
        &self,
        request: &str,
        now: &str,
        _: &Options,
        facts: &Facts,
    ) -> Result<Verdict, Stop> {
        let arena = Arena::new();
        let object = json::parse(&arena, request)
            .map(Object)
            .map_err(|error| Diagnostic::new(format!("the request cannot be read: {error}")))?;
        let signer = object.text("spec.signerName")?;
        if !self.signers.iter().any(|claimed| claimed == signer) {
            return Ok(ignore(
                "signer-not-claimed",
                &format!("the module does not claim `{signer}`"),
            ));
        }
        if let Some(state) = object.final_state() {
            return Ok(ignore("already-decided", &format!("the request is already {state}")));
        }
        let now = (self.functions.timestamp(&arena, now))
            .map_err(|_| Diagnostic::new("the time is not in RFC 3339 form"))?;
        let parsed = Pkcs10::read(&arena, object.text("spec.request")?);
        let evaluate = |signature_valid| {
            let host = FunctionHost::new(&self.functions, facts);
            let mut scope = Scope::with_host(&self.env, &arena, &host);
            scope.set(self.variables.settings, self.settings);
            scope.set(self.variables.object, object.0);
            scope.set(self.variables.request, object.request(&arena, &parsed, signature_valid)?);
            scope.set(self.variables.requester, object.requester(&arena)?);
            scope.set(self.variables.now, now);
            self.first_match(&mut scope, &host, parsed.is_ok())
        };
        // Verifying the signature costs far more than the rules, and the API server never stores a
        // bad one. So rounds that only gather facts assume it is valid, and the last round checks
        // it.
        let Ok(pkcs10) = &parsed else { return evaluate(false) };
        match evaluate(true) {
            Err(Stop::Missing) => Err(Stop::Missing),
            outcome if pkcs10.verify() => outcome,
            _ => evaluate(false),
        }
    }
}

impl Rules {
    fn first_match(
        &self,
        scope: &mut Scope<'_, '_>,
        host: &FunctionHost<'_>,
        parsed: bool,
    ) -> Result<Verdict, Stop> {
        for rule in &self.rules {
            let outcome = rule.apply(scope);
            // No later rule runs, so a request that this one refuses causes no further lookup.
            host.check()?;
            let Some(verdict) = outcome? else { continue };
            // An unparsed request has empty lists, so it would pass any check like "all names are
            // ...".
            if verdict.decision == Decision::Approve && !parsed {
                let problem = rule.problem("approves a request that cannot be parsed");
                return Err(problem
                    .with_help("decide on `!request.parsed` in an earlier rule")
                    .into());
            }
            return Ok(verdict);
        }
        Ok(ignore("no-rule-matched", "no rule matches the request"))
    }
}

fn ignore(reason: &str, message: &str) -> Verdict {
    let (reason, message) = (reason.into(), rule::one_line(message));
    Verdict { decision: Decision::Ignore, reason, message, details: Details::default() }
}
