//! A case for an admission module.

use plimsoll_contract::{
    Diagnostic,
    admission::{Action, Violation},
};
use plimsoll_manifests::{Change, Cluster, Object, Server};
use plimsoll_runtime::{Loaded, Mode, redact::Redactor};
use serde_json::Value;

use super::{
    COMMON_FIELDS, Coverage, Outcome,
    fields::{Field, Read},
};
use crate::{
    failure::Result,
    verdict::{Judge, Judgement, Pipeline},
};

const FIELDS: [&str; 7] =
    ["defaults", "object", "oldObject", "operation", "subResource", "namespace", "userInfo"];

pub(super) struct Admit {
    object: Object,
    old: Option<Object>,
    operation: String,
    subresource: String,
    namespace: String,
    user: Option<Value>,
    defaults: bool,
    allowed: bool,
    /// Fields that the final object must have.
    result: Option<Value>,
    violations: Option<Vec<Expected>>,
}

struct Expected {
    policy: String,
    action: Option<Action>,
    message: Option<String>,
}

impl Admit {
    pub(super) fn read(case: &Field<'_>) -> Read<Self> {
        case.only(&[&COMMON_FIELDS[..], &FIELDS].concat())?;
        let old = case.get("oldObject").map(|old| old.object()).transpose()?;
        let usual = if old.is_some() { "UPDATE" } else { "CREATE" };
        let operation = case.optional_text("operation")?.unwrap_or_else(|| usual.into());
        let object = match &old {
            Some(old) if operation == "DELETE" => old.clone(),
            _ => case.required("object")?.object()?,
        };
        let expect = case.required("expect")?;
        expect.only(&["allowed", "violations", "object"])?;
        let violations =
            expect.get("violations").map(|list| list.list()?.iter().map(Expected::read).collect());
        Ok(Self {
            object,
            old,
            operation,
            subresource: case.optional_text("subResource")?.unwrap_or_default(),
            namespace: case.optional_text("namespace")?.unwrap_or_else(|| "default".into()),
            user: case
                .get("userInfo")
                .map(|user| user.map().cloned().map(Value::from))
                .transpose()?,
            defaults: case.get("defaults").map_or(Ok(true), |flag| flag.boolean())?,
            result: expect
                .get("object")
                .map(|it| it.map().cloned().map(Value::from))
                .transpose()?,
            allowed: expect.required("allowed")?.boolean()?,
            violations: violations.transpose()?,
        })
    }

    pub(super) fn run(
        &self,
        module: &Loaded,
        cluster: &Cluster,
        coverage: &mut Coverage,
        redactor: &mut Redactor,
    ) -> Result<Outcome> {
        self.old.iter().chain([&self.object]).for_each(|object| redactor.learn(&object.value()));
        let change = Change {
            operation: &self.operation,
            subresource: &self.subresource,
            default_namespace: &self.namespace,
            old: self.old.as_ref(),
            user: self.user.as_ref(),
        };
        let place = |message: String| Diagnostic::new(message).at(self.object.position());
        let server = &Server::new(cluster).defaults(self.defaults);
        let judgement = Pipeline { server, facts: cluster, stored: false, trace: true }
            .run(&[Judge { name: "", loaded: module, mode: Mode::Enforce }], &self.object, change)
            .map_err(|rejection| place(rejection.to_string()))?;
        let Judgement { verdicts, refusal, request, .. } = judgement;
        if let Some((_, why)) = refusal {
            return Err(
                place(format!("the API server would refuse the object itself: {why}")).into()
            );
        }
        let verdict = verdicts.into_iter().next().unwrap_or_default();
        coverage.add(module, &verdict);
        // Under `failurePolicy: Fail` a fault would pass for the denial that a case expects.
        if let Some((fault, _)) = verdict.faults.first() {
            return Err(place(format!("the module {fault}")).into());
        }
        let found: Vec<_> = verdict.answers.iter().flat_map(|answer| &answer.violations).collect();
        let mut differences = Vec::new();
        if verdict.is_allowed() != self.allowed {
            differences.push(String::from(match self.allowed {
                true => "expected it to be allowed, but it was denied",
                false if verdict.is_unmatched() => {
                    "expected a denial, but no rule matches the request"
                }
                false => "expected a denial, but it was allowed",
            }));
        }
        let (missing, unexpected) = match &self.violations {
            Some(expected) => pair_off(expected, &found),
            None if differences.is_empty() => Default::default(),
            None => (Vec::new(), found),
        };
        differences.extend(missing.into_iter().map(|Expected { policy, action, message }| {
            let action = action.map_or("a violation", Action::as_str);
            let message =
                message.as_ref().map(|text| format!(" that says `{text}`")).unwrap_or_default();
            format!("missing: {action} from {policy}{message}")
        }));
        differences.extend(unexpected.into_iter().map(
            |Violation { policy, action, message, .. }| {
                format!("unexpected: {} from {policy}: {message}", action.as_str())
            },
        ));
        if let Some(expected) = &self.result {
            let found = request.object();
            redactor.mask_objects(&self.object.kind, &mut expected.clone());
            redactor.learn(&found);
            compare(expected, &found, "object", &mut differences);
        }
        Ok(if differences.is_empty() { Outcome::Passed } else { Outcome::Differs(differences) })
    }
}

/// A map may have more fields than are expected, and a null stands for a field that it lacks.
fn compare(expected: &Value, found: &Value, path: &str, differences: &mut Vec<String>) {
    match (expected, found) {
        (Value::Object(fields), Value::Object(_)) => {
            for (key, value) in fields {
                compare(value, &found[key], &format!("{path}.{key}"), differences);
            }
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            for (index, (wanted, item)) in wanted.iter().zip(items).enumerate() {
                compare(wanted, item, &format!("{path}[{index}]"), differences);
            }
        }
        _ if expected == found => {}
        _ if path.starts_with("object.data") => differences.push(format!("`{path}` differs")),
        _ => differences.push(format!("`{path}`: expected {expected}, but found {found}")),
    }
}

impl Expected {
    fn read(field: &Field<'_>) -> Read<Self> {
        field.only(&["policy", "action", "message"])?;
        let action = |action: Field<'_>| {
            serde_json::from_value(action.value.clone())
                .map_err(|_| action.problem("must be `deny`, `warn` or `audit`"))
        };
        Ok(Self {
            policy: field.required("policy")?.text()?.to_owned(),
            action: field.get("action").map(action).transpose()?,
            message: field.optional_text("message")?,
        })
    }

    fn fits(&self, violation: &Violation) -> bool {
        self.policy == violation.policy
            && self.action.is_none_or(|action| action == violation.action)
            && self.message.as_ref().is_none_or(|part| violation.message.contains(part))
    }
}

/// Pairs as many expectations with violations as can be, in whatever order they are
/// written, and returns what is left of each.
fn pair_off<'a>(
    expected: &'a [Expected],
    found: &[&'a Violation],
) -> (Vec<&'a Expected>, Vec<&'a Violation>) {
    /// Finds `wanted` a violation, moving earlier expectations on to others if it must.
    fn seat<'a>(
        wanted: &'a Expected,
        found: &[&Violation],
        seats: &mut [Option<&'a Expected>],
        tried: &mut [bool],
    ) -> bool {
        (0..found.len()).any(|index| {
            let free = wanted.fits(found[index])
                && !std::mem::replace(&mut tried[index], true)
                && seats[index].is_none_or(|other| seat(other, found, seats, tried));
            if free {
                seats[index] = Some(wanted);
            }
            free
        })
    }
    let mut seats = vec![None; found.len()];
    let unseated =
        |wanted: &&'a Expected| !seat(wanted, found, &mut seats, &mut vec![false; found.len()]);
    let missing = expected.iter().filter(unseated).collect();
    let unexpected = found.iter().zip(&seats).filter(|(_, seat)| seat.is_none());
    (missing, unexpected.map(|(violation, _)| *violation).collect())
}
