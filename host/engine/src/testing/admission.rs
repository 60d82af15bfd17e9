//! A case for an admission module.

use jiff::Timestamp;
use plimsoll_contract::{
    Diagnostic,
    admission::{Action, Violation},
};
use plimsoll_manifests::{Change, Cluster, KubernetesVersion, Object, Server};
use plimsoll_runtime::{Loaded, Mode, TimedFacts, redact::Redactor};
use plimsoll_yaml::Field;
use serde_json::Value;

use super::{
    coverage::Coverage,
    fields::{COMMON_FIELDS, CaseField, Outcome, Read},
};
use crate::{
    admission::{
        ModuleViolation, clock_at,
        dispatch::ModuleResult,
        parse_moment,
        pipeline::{AdmissionResult, ModuleRef, Pipeline},
    },
    error::Result,
};

const FIELDS: [&str; 9] = [
    "defaults",
    "object",
    "oldObject",
    "operation",
    "subResource",
    "namespace",
    "userInfo",
    "now",
    "validate",
];

pub(super) struct AdmissionCase {
    object: Object,
    old: Option<Object>,
    operation: String,
    subresource: String,
    namespace: String,
    user: Option<Value>,
    now: Option<Timestamp>,
    defaults: bool,
    /// Whether the API server's own validation can deny the object.
    validate: bool,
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

impl AdmissionCase {
    pub(super) fn read(case: &Field<'_>) -> Read<Self> {
        case.only(&[&COMMON_FIELDS[..], &FIELDS].concat())?;
        let old = case.optional("oldObject").map(|old| old.object()).transpose()?;
        let usual = if old.is_some() { "UPDATE" } else { "CREATE" };
        let operation = case.optional_string("operation")?.unwrap_or_else(|| usual.into());
        let object = match &old {
            Some(old) if operation == "DELETE" => old.clone(),
            _ => case.required("object")?.object()?,
        };
        let expect = case.required("expect")?;
        expect.only(&["allowed", "violations", "object"])?;
        let violations = expect
            .optional("violations")
            .map(|list| list.items()?.iter().map(Expected::read).collect());
        let now = |now: Field<'_>| {
            parse_moment(now.string()?).map_err(|help| now.error("is not a time").with_help(help))
        };
        Ok(Self {
            object,
            old,
            operation,
            subresource: case.optional_string("subResource")?.unwrap_or_default(),
            namespace: case.optional_string("namespace")?.unwrap_or_else(|| "default".into()),
            user: case
                .optional("userInfo")
                .map(|user| user.map().cloned().map(Value::from))
                .transpose()?,
            defaults: case.optional("defaults").map_or(Ok(true), |flag| flag.boolean())?,
            validate: case.optional("validate").map_or(Ok(false), |flag| flag.boolean())?,
            now: case.optional("now").map(now).transpose()?,
            result: expect
                .optional("object")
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
        let server = Server::new(cluster).defaults(self.defaults);
        let server =
            &if self.validate { server.validating(KubernetesVersion::default()) } else { server };
        let facts = &TimedFacts::new(cluster, clock_at(self.now));
        let admitted = Pipeline {
            server,
            facts,
            stored: false,
            continue_after_refusal: false,
            trace: true,
            inquiry: None,
        }
        .run(&[ModuleRef { name: "", loaded: module, mode: Mode::Enforce }], &self.object, change)
        .map_err(|rejection| place(rejection.to_string()))?;
        let AdmissionResult { mut modules, refusal, mut request, .. } = admitted;
        if let Some((_, why)) = refusal {
            return Err(
                place(format!("the API server would refuse the object itself: {why}")).into()
            );
        }
        let result = modules.pop().unwrap_or(ModuleResult::new(Mode::Enforce));
        coverage.add(module, &result);
        // Under `failurePolicy: Fail` a fault could be mistaken for the denial that a case expects.
        if let Some((_, fault)) = result.faults.first() {
            return Err(place(format!("the module {fault}")).into());
        }
        let invalid = Vec::from_iter(request.errors.drain(..).map(ModuleViolation::from));
        let denials = result.answers.iter().flat_map(|(_, it)| &it.violations);
        let found: Vec<_> = invalid.iter().map(|it| &it.violation).chain(denials).collect();
        let mut differences = Vec::new();
        if (result.is_allowed() && invalid.is_empty()) != self.allowed {
            differences.push(String::from(match self.allowed {
                true => "expected it to be allowed, but it was denied",
                false if result.is_unmatched() => {
                    "expected a denial, but no rule matches the request"
                }
                false => "expected a denial, but it was allowed",
            }));
        }
        let (missing, unexpected) = match &self.violations {
            Some(expected) => match_violations(expected, &found),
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

/// A map may have more fields than are expected, and an expected null means that the field is absent.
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
                .map_err(|_| action.error("must be `deny`, `warn` or `audit`"))
        };
        Ok(Self {
            policy: field.required("policy")?.string()?.to_owned(),
            action: field.optional("action").map(action).transpose()?,
            message: field.optional_string("message")?,
        })
    }

    fn matches(&self, violation: &Violation) -> bool {
        self.policy == violation.policy
            && self.action.is_none_or(|action| action == violation.action)
            && self.message.as_ref().is_none_or(|part| violation.message.contains(part))
    }
}

/// Finds a maximum matching between expectations and violations, so that their order does not
/// matter. Returns the unmatched ones of each.
fn match_violations<'a>(
    expected: &'a [Expected],
    found: &[&'a Violation],
) -> (Vec<&'a Expected>, Vec<&'a Violation>) {
    /// Assigns a violation to `wanted`, and reassigns earlier expectations if that is necessary.
    fn assign<'a>(
        wanted: &'a Expected,
        found: &[&Violation],
        assigned: &mut [Option<&'a Expected>],
        tried: &mut [bool],
    ) -> bool {
        (0..found.len()).any(|index| {
            let free = wanted.matches(found[index])
                && !std::mem::replace(&mut tried[index], true)
                && assigned[index].is_none_or(|other| assign(other, found, assigned, tried));
            if free {
                assigned[index] = Some(wanted);
            }
            free
        })
    }
    let mut assigned = vec![None; found.len()];
    let unassigned = |wanted: &&'a Expected| {
        !assign(wanted, found, &mut assigned, &mut vec![false; found.len()])
    };
    let missing = expected.iter().filter(unassigned).collect();
    let unexpected = found.iter().zip(&assigned).filter(|(_, assign)| assign.is_none());
    (missing, unexpected.map(|(violation, _)| *violation).collect())
}
