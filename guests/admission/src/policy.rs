//! Policies as they are after loading: checked, compiled, and joined with their bindings
//! and settings.

use std::rc::Rc;

use plimsoll_cel::{Env, Function, Program, Value, Variable};
use plimsoll_sdk::{
    Position,
    admission::{Action, FailurePolicy, Phase, ReinvocationPolicy},
    contract::selector::LabelSelector,
};

use crate::{authorizer, exemption::Exemption, matching::Matcher};

#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) name: String,
    pub(crate) phase: Phase,
    pub(crate) source: Position,
    pub(crate) failure_policy: FailurePolicy,
    pub(crate) constraints: Matcher,
    pub(crate) param_kind: Option<ParamKind>,
    pub(crate) env: Env,
    pub(crate) inputs: Inputs,
    pub(crate) variables: Vec<VariableSource>,
    pub(crate) conditions: Vec<Expression>,
    pub(crate) validations: Vec<Validation>,
    pub(crate) annotations: Vec<(String, Expression)>,
    pub(crate) mutations: Vec<Mutation>,
    pub(crate) reinvocation: ReinvocationPolicy,
    /// Sorted by name. If the source has no binding for the policy, this holds one unnamed default.
    /// It is empty if the settings leave the policy no effect.
    pub(crate) bindings: Vec<Binding>,
    pub(crate) exemptions: Vec<Rc<Exemption>>,
    /// The setting whose value is `off`, if that is why there is no binding.
    pub(crate) turned_off_by: Option<String>,
}

/// A variable as it is written. Its program is in the policy's `env`.
#[derive(Debug)]
pub(crate) struct VariableSource {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) source: Position,
}

/// The variables and functions that the API server gives a policy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inputs {
    pub(crate) object: Variable,
    pub(crate) old_object: Variable,
    pub(crate) request: Variable,
    pub(crate) namespace: Variable,
    pub(crate) params: Variable,
    /// `authorizer` and `authorizer.requestResource`.
    pub(crate) authorizers: [Variable; 2],
    pub(crate) authorizer: authorizer::Library,
    pub(crate) escape_key: Function,
}

#[derive(Debug)]
pub(crate) struct Mutation {
    pub(crate) patch_type: PatchType,
    pub(crate) expression: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PatchType {
    ApplyConfiguration,
    JsonPatch,
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) text: String,
    pub(crate) program: Program,
    /// Where its text is, which a YAML alias can put in another policy.
    pub(crate) source: Position,
    /// The position that reports give, which is always inside the policy.
    pub(crate) site: Position,
    /// Its name, key or index in its list.
    pub(crate) name: String,
}

#[derive(Debug)]
pub(crate) struct Validation {
    pub(crate) test: Expression,
    pub(crate) message_expression: Option<Expression>,
    pub(crate) message: Option<String>,
    pub(crate) reason: Option<String>,
}

#[derive(Debug)]
pub(crate) struct ParamKind {
    pub(crate) api_version: String,
    pub(crate) kind: String,
}

impl ParamKind {
    /// Whether `params` is the module's own settings.
    pub(crate) fn is_settings(&self) -> bool {
        self.api_version == "plimsoll.dev/v1alpha1" && self.kind == "Settings"
    }
}

#[derive(Debug, Default)]
pub(crate) struct Binding {
    pub(crate) name: Option<String>,
    pub(crate) source: Position,
    pub(crate) resources: Matcher,
    pub(crate) params: Params,
    pub(crate) actions: Vec<Action>,
    /// Whether the settings chose the actions. If so, configuration errors use those actions too.
    pub(crate) set_by_settings: bool,
}

impl Binding {
    /// Whether the policy's `paramKind` must be served. It need not if the settings give the
    /// params.
    pub(crate) fn needs_param_kind(&self) -> bool {
        self.name.is_some() && !matches!(self.params, Params::Fixed(Value::Map(_)))
    }
}

/// Where a binding's `params` come from.
#[derive(Debug)]
pub(crate) enum Params {
    /// Known at load, or null.
    Fixed(Value<'static>),
    Referenced(ParamRef),
}

impl Default for Params {
    fn default() -> Self {
        Self::Fixed(Value::Null)
    }
}

#[derive(Debug)]
pub(crate) struct ParamRef {
    /// `None` to use the selector.
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) selector: LabelSelector,
    pub(crate) deny_if_missing: bool,
}

impl Policy {
    /// Whether an expression reads `namespaceObject`. Match conditions do not count: there it is
    /// null.
    pub(crate) fn reads_namespace(&self) -> bool {
        self.expressions().any(|expression| expression.program.reads(self.inputs.namespace))
    }

    pub(crate) fn reads_authorizer(&self) -> bool {
        self.expressions().chain(&self.conditions).any(|it| self.inputs.uses_authorizer(it))
    }

    /// Every expression except the match conditions.
    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let validations =
            self.validations.iter().flat_map(|v| [Some(&v.test), v.message_expression.as_ref()]);
        let annotations = self.annotations.iter().map(|(_, value)| value);
        let mutations = self.mutations.iter().map(|mutation| &mutation.expression);
        validations.flatten().chain(annotations).chain(mutations)
    }
}

impl Inputs {
    pub(crate) fn uses_authorizer(&self, expression: &Expression) -> bool {
        self.authorizers.iter().any(|variable| expression.program.reads(*variable))
    }
}
