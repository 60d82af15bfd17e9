//! One rule that an object breaks: a module's, or the API server's own.

use plimsoll_contract::{
    Position,
    admission::{Action, Violation},
};
use plimsoll_manifests::{Cause, FieldError};
use plimsoll_runtime::Mode;
use serde::Serialize;

use super::dispatch::ModuleResult;
use crate::modules::LoadedModule;

/// The module name under which the API server's own refusals are reported.
const API_SERVER: &str = "kubernetes";

/// A violation, and the module that reported it.
#[derive(Serialize)]
pub struct ModuleViolation<'a> {
    /// The module's name.
    pub module: &'a str,
    /// The policy and its message.
    #[serde(flatten)]
    pub violation: Violation,
    /// Set where monitor mode has lowered the action to `audit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monitored: Option<Action>,
    /// The field at fault, such as `spec.containers[0].image`, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The JSON pointer of that field in the final object, which need not have it.
    #[serde(skip)]
    pub pointer: Option<String>,
    /// Where that field is in the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Position>,
    /// Whether a baseline lists the violation, so that it does not fail the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub baselined: bool,
    /// The module, and where the rule is inside it.
    #[serde(skip)]
    pub rule: Option<(&'a LoadedModule, Position)>,
}

impl<'a> ModuleViolation<'a> {
    fn new(module: &'a str, violation: Violation) -> Self {
        let (monitored, field, pointer, location, baselined, rule) = Default::default();
        Self { module, violation, monitored, field, pointer, location, baselined, rule }
    }

    /// The violations in the answers of `loaded`.
    pub(super) fn of_module(loaded: &'a LoadedModule, result: &ModuleResult) -> Vec<Self> {
        let named = &loaded.named;
        let place = |mut violation: Violation| {
            let inside = violation.source.take();
            violation.source = inside.as_ref().map(|position| named.locate(position));
            let monitored = (named.mode == Mode::Monitor)
                .then(|| std::mem::replace(&mut violation.action, Action::Audit));
            let rule = inside.map(|position| (loaded, position));
            Self { monitored, rule, ..Self::new(&named.name, violation) }
        };
        let mut all = Vec::new();
        for (index, (_, answer)) in result.answers.iter().enumerate() {
            let first = all.len();
            all.extend(answer.violations.iter().cloned().map(place));
            for found in result.inspections.get(index).iter().flat_map(|(_, it)| &it.fields) {
                if let Some(violation) = all[first..].get_mut(found.violation) {
                    violation.field = Some(found.field.clone());
                    violation.pointer = Some(found.pointer.clone());
                }
            }
        }
        all
    }

    /// The refusal by one of the API server's admission plugins.
    pub(super) fn of_plugin((plugin, message): (&str, String)) -> Self {
        let violation = Violation::new(plugin, Action::Deny, message);
        Self::new(API_SERVER, Violation { reason: Some("Forbidden".into()), ..violation })
    }
}

impl From<FieldError> for ModuleViolation<'_> {
    fn from(error: FieldError) -> Self {
        let mut violation = Violation::new(error.cause.rule(), Action::Deny, error.to_string());
        violation.reason = match error.cause {
            Cause::UnknownField => Some("BadRequest".into()),
            Cause::NotServed => Some("NotFound".into()),
            _ => None,
        };
        let field = Some(error.path).filter(|path| !path.is_empty());
        Self { field, pointer: Some(error.pointer), ..Self::new(API_SERVER, violation) }
    }
}
