//! Policies as they are after loading: checked, compiled, and joined with their bindings
//! and settings.

use std::rc::Rc;

use plimsoll_cel::{Env, HostCall, Program, Value, Variable};
use plimsoll_sdk::{
    Position,
    admission::{Action, EnforcementPoint, FailurePolicy, Phase, ReinvocationPolicy},
    contract::{facts::Want, selector::LabelSelector},
};

use crate::{
    authorizer,
    constraint::ConstraintMatch,
    exemption::{Exemption, Expiry},
    functions::{Functions, GlobalEntry},
    matching::Matcher,
    rego::RegoCheck,
    request::Request,
};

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
    pub(crate) dialect: Dialect,
    /// The functions of `env` that are not the authorizer's.
    pub(crate) functions: Functions,
    /// What runs in place of validations.
    pub(crate) rego: Option<Box<dyn RegoCheck>>,
    /// The copies that Kyverno makes for Pod controllers. They have this policy's bindings.
    pub(crate) generated: Vec<Policy>,
    /// The facts that its lookups and its Rego need.
    pub(crate) wants: Vec<Want>,
}

/// Whose rules a policy follows.
#[derive(Debug)]
pub(crate) enum Dialect {
    Kubernetes,
    Kyverno(Kyverno),
    Gatekeeper(ConstraintMatch),
    Conftest,
}

#[derive(Debug)]
pub(crate) struct Kyverno {
    /// The namespace of a namespaced policy.
    pub(crate) namespace: Option<String>,
    pub(crate) exceptions: Vec<Exception>,
    /// `exceptions`, which holds the images and values that they allow.
    pub(crate) allowed: Variable,
    pub(crate) global_entries: Rc<[GlobalEntry]>,
    /// Whether an apply configuration may replace atomic lists and maps.
    pub(crate) server_side_apply: bool,
}

/// A PolicyException. With neither images nor values, it exempts from the whole policy.
#[derive(Debug)]
pub(crate) struct Exception {
    pub(crate) name: String,
    pub(crate) conditions: Vec<Expression>,
    pub(crate) images: Vec<String>,
    pub(crate) values: Vec<String>,
    pub(crate) reports_pass: bool,
    pub(crate) expiry: Option<Expiry>,
}

/// A variable as it is written. Its program is in the policy's `env`.
#[derive(Debug)]
pub(crate) struct VariableSource {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) source: Position,
    pub(crate) calls: Vec<HostCall>,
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
    /// Where it does not apply.
    pub(crate) off_at: Vec<EnforcementPoint>,
}

impl Binding {
    /// A binding that has no object of its own. Without `actions`, it takes the default action.
    pub(crate) fn unnamed(source: &Position, actions: Vec<Action>) -> Self {
        let (source, set_by_settings) = (source.clone(), actions.is_empty());
        Self { source, actions, set_by_settings, ..Self::default() }
    }

    pub(crate) fn applies_at(&self, point: EnforcementPoint) -> bool {
        !self.off_at.contains(&point)
    }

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
    pub(crate) fn is_native(&self) -> bool {
        matches!(self.dialect, Dialect::Kubernetes)
    }

    pub(crate) fn kyverno(&self) -> Option<&Kyverno> {
        if let Dialect::Kyverno(kyverno) = &self.dialect { Some(kyverno) } else { None }
    }

    /// The copy that was generated for the request's resource, or else the policy itself.
    pub(crate) fn variant_for(&self, request: &Request<'_>) -> &Self {
        let is_for = |copy: &&Self| copy.constraints.matches_object(request) != Ok(false);
        self.generated.iter().find(is_for).unwrap_or(self)
    }

    /// Whether an expression reads `namespaceObject`. Only Kyverno's match conditions count: in
    /// others it is null.
    pub(crate) fn reads_namespace(&self) -> bool {
        let conditions = self.all_conditions().filter(|_| self.kyverno().is_some());
        self.expressions().chain(conditions).any(|it| it.program.reads(self.inputs.namespace))
    }

    /// Each call of a declared function, with the place of its expression.
    pub(crate) fn calls(&self) -> impl Iterator<Item = (&HostCall, &Position)> {
        let expressions = self.expressions().chain(self.all_conditions());
        let variables = self.variables.iter().map(|it| (&it.calls[..], &it.source));
        let all = variables.chain(expressions.map(|it| (it.program.calls(), &it.source)));
        all.flat_map(|(calls, source)| calls.iter().map(move |call| (call, source)))
    }

    fn all_conditions(&self) -> impl Iterator<Item = &Expression> {
        let exceptions = self.kyverno().into_iter().flat_map(|it| &it.exceptions);
        self.conditions.iter().chain(exceptions.flat_map(|it| &it.conditions))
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
