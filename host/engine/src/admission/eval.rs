//! Tries an expression on objects, in the guest that runs policies.

use std::path::Path;

use plimsoll_contract::{
    Diagnostic,
    admission::{
        Options, Phase,
        inspect::{ExplainedExpression, Inquiry, Shown, Step, TRIAL_FILE, Trial},
    },
};
use plimsoll_manifests::Object;
use plimsoll_runtime::{Fault, Grants, ModuleSpec, RecordingFacts, settings::Settings};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    batch::Batch,
    checker::{CheckOptions, Checker},
    explain::no_such,
    finding::Origin,
    hidden::HiddenValues,
};
use crate::{
    engine::Engine,
    error::{Error, Problem, Result},
    modules::{LoadedModule, NamedModule},
};

/// The name of the policy that stands in when the user names none.
const BLANK_POLICY: &str = "eval";

/// What an expression sees beside the request.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct EvalOptions {
    /// A policy of the modules, whose `variables` and `params` the expression gets.
    pub policy: Option<String>,
    /// The value of `params`, if there is no such policy.
    pub params: Option<Value>,
    /// Patterns for the objects to use, as in [`ExplainFilter`](super::ExplainFilter).
    pub objects: Vec<String>,
}

/// The redacted result for one object and one parameter object: an entry of `eval -o json`.
#[derive(Serialize)]
pub struct Evaluation<'a> {
    /// Where the object came from.
    #[serde(flatten)]
    pub origin: Origin<'a>,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
    /// The policy's binding that gave the parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    /// The expression, and its value or its error.
    #[serde(flatten)]
    pub shown: Shown,
    /// What the API server would charge for it and for its variables.
    pub cost: u64,
    /// Its parts, outermost first.
    pub steps: Vec<Step>,
    /// The variables that it read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<ExplainedExpression>,
    /// A cost that the API server would not allow, or a fact that nobody supplied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The result of [`Engine::eval`].
#[derive(Serialize)]
pub struct EvalReport<'a> {
    /// In the order of the objects.
    pub results: Vec<Evaluation<'a>>,
    /// The objects that the API server could not read, or for which the guest has no answer.
    #[serde(rename = "errors", skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Diagnostic>,
    /// What the results assume about the cluster, and what the type checker says of the expression.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The module that evaluates the expression, and what it is asked.
struct Question<'m> {
    module: &'m LoadedModule,
    phase: Phase,
    inquiry: Inquiry,
}

enum Unanswered {
    /// The expression does not compile, so no object has an answer.
    Expression(Diagnostic),
    Object(Diagnostic),
}

impl Engine {
    pub(crate) fn eval_batches<'a>(
        &self,
        expression: &str,
        modules: &[LoadedModule],
        batches: &[Batch<'a>],
        request: &CheckOptions,
        options: &EvalOptions,
    ) -> Result<EvalReport<'a>> {
        let blank;
        let (module, phase, policy) = match &options.policy {
            Some(name) => {
                find_policy(modules, name).map(|(module, phase)| (module, phase, &**name))?
            }
            None => {
                blank = self.blank_module(options.params.as_ref())?;
                (&blank, Phase::Validate, BLANK_POLICY)
            }
        };
        let trial = Trial { policy: policy.into(), expression: expression.into() };
        let question = Question {
            module,
            phase,
            inquiry: Inquiry { trial: Some(trial), ..Inquiry::default() },
        };
        let (all, notes) =
            self.map_batches("evaluating", modules, batches, request, |checker, object| {
                checker.eval(modules, object, &question)
            })?;
        let (mut results, mut problems) = (Vec::new(), Vec::new());
        for result in all {
            match result {
                Ok(evaluations) => results.extend(evaluations),
                Err(Unanswered::Object(problem)) => problems.push(problem),
                Err(Unanswered::Expression(problem)) => {
                    return Err(point_at(expression, problem, options));
                }
            }
        }
        Ok(EvalReport { results, problems, notes })
    }

    /// A module with one policy that does nothing, and has `params`.
    fn blank_module(&self, params: Option<&Value>) -> Result<LoadedModule> {
        let any = json!(["*"]);
        let rule =
            json!({"apiGroups": any, "apiVersions": any, "operations": any, "resources": any});
        let mut spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}]});
        let mut settings = Settings::new();
        if let Some(params) = params {
            spec["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
            settings.insert("policies".into(), json!({BLANK_POLICY: {"params": params}}));
        }
        let policy = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingAdmissionPolicy",
            "metadata": {"name": BLANK_POLICY},
            "spec": spec,
        });
        let module = plimsoll_stock::open_file(Path::new("eval.json"), policy.to_string().into())?;
        let mut named = NamedModule::archived(BLANK_POLICY.into(), module, &ModuleSpec::default())?;
        named.setup.grants = Grants::unrestricted();
        let loaded =
            self.try_load(&named, &settings).map_err(|it| named.explain(it.diagnostics))?;
        Ok(LoadedModule { named, loaded })
    }
}

impl Checker<'_> {
    fn eval<'a>(
        &self,
        modules: &[LoadedModule],
        object: &'a Object,
        Question { module, phase, inquiry }: &Question<'_>,
    ) -> Result<Vec<Evaluation<'a>>, Unanswered> {
        let unanswered =
            |message: String| Unanswered::Object(Diagnostic::new(message).at(object.position()));
        let mut outcome = self.check(modules, object).map_err(Unanswered::Object)?;
        let layered = self.inputs.layered_facts();
        let (facts, options) =
            (RecordingFacts::new(&layered), Options { policies: Some(Vec::new()), trace: false });
        let mut inspection =
            match module.loaded.inspect(outcome.request(), *phase, &options, inquiry, &facts) {
                Ok((_, inspection)) => inspection,
                Err(Fault::Error(mut errors)) if errors.first().is_some_and(is_in_expression) => {
                    return Err(Unanswered::Expression(errors.remove(0)));
                }
                Err(fault) => return Err(unanswered(format!("the expression {fault}"))),
            };
        let Some(mut policy) = inspection.policies.pop() else {
            let problem = Diagnostic::new(format!(
                "module `{}` cannot evaluate other expressions",
                module.named.name
            ));
            return Err(Unanswered::Expression(
                problem.with_help("if an older Plimsoll built it, build it again"),
            ));
        };
        inspection.notes.into_iter().for_each(|note| self.note(note));
        outcome.facts.extend(facts.into_replies());
        let loaded = Vec::from_iter(modules.iter().chain([*module]).map(|it| &it.loaded));
        HiddenValues::of(&outcome, &loaded).redact(&mut policy);

        let mut warnings = Vec::from_iter(inspection.warnings.into_iter().map(|it| it.message));
        warnings.extend(
            layered.missing.take().iter().map(|query| format!("`--facts` does not have {query}")),
        );
        let head = &outcome.result.request.head;
        let evaluations = policy.runs.into_iter().map(|mut run| {
            let Some(ExplainedExpression { shown, steps, .. }) = run.expressions.pop() else {
                let reason = run.reason.unwrap_or_default();
                return Err(unanswered(format!(
                    "policy `{}` has no `params`: {reason}",
                    policy.policy
                )));
            };
            let sources = run.expressions.iter_mut().filter_map(|it| it.source.as_mut());
            sources.for_each(|source| *source = module.named.locate(source));
            Ok(Evaluation {
                origin: object.into(),
                kind: head.kind.clone(),
                namespace: head.namespace().map(str::to_owned),
                name: head.name.clone(),
                binding: run.binding,
                shown,
                cost: run.cost,
                steps,
                variables: run.expressions,
                warnings: warnings.clone(),
            })
        });
        evaluations.collect()
    }
}

/// Where a mutating and a validating policy share the name, the validating one is meant.
fn find_policy<'m>(modules: &'m [LoadedModule], name: &str) -> Result<(&'m LoadedModule, Phase)> {
    let all = || {
        let routes = modules.iter().flat_map(|module| {
            module.loaded.description().routes().iter().map(move |it| (module, it))
        });
        routes.flat_map(|(module, route)| {
            route.policies.iter().map(move |it| (module, route.phase, it.as_str()))
        })
    };
    let found = all()
        .filter(|(.., policy)| *policy == name)
        .min_by_key(|(_, phase, _)| *phase != Phase::Validate);
    found
        .map(|(module, phase, _)| (module, phase))
        .ok_or_else(|| no_such("active policy", name, all().map(|it| it.2)))
}

fn is_in_expression(error: &Diagnostic) -> bool {
    error.position.as_ref().is_some_and(|position| position.file == TRIAL_FILE)
}

/// Adds the line of `expression` at which `diagnostic` points.
fn point_at(expression: &str, mut diagnostic: Diagnostic, options: &EvalOptions) -> Error {
    let advice = [
        (
            "undeclared name `params`",
            "give `--params FILE`, or name a policy with `-m` and `--policy`",
        ),
        ("undeclared name `variables`", "name the policy that has them, with `-m` and `--policy`"),
    ];
    let advice = advice.into_iter().find(|(message, _)| diagnostic.message == *message);
    if let (Some((_, help)), None) = (advice, &options.policy) {
        diagnostic.help = Some(help.into());
    }
    let line = diagnostic.position.as_ref().and_then(|it| (it.line as usize).checked_sub(1));
    let excerpt = line.and_then(|line| expression.lines().nth(line)).map(str::to_owned);
    Error(vec![Problem { diagnostic, excerpt }])
}
