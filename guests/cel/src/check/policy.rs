//! Checks every expression of an admission policy, given as JSON.

use std::rc::Rc;

use serde_json::Value;

use super::{
    checked::Checked,
    declarations::{Declarations, Dialect},
    inputs::{self, Variables},
    kinds::{self, Kinds},
    least_cost::{Lengths, least_cost},
    parsed::Parsed,
    signatures::{AUTHORIZER, RESOURCE_CHECK},
    types::Type,
};
use crate::{
    CompileError,
    trace::{CONDITIONS_LIMIT, EVALUATION_LIMIT, EXPRESSION_LIMIT},
};

/// Where a policy has expressions: the list, and the field of each item. Later ones may use the
/// variables.
const ROLES: [(Role, &str, &[&str]); 7] = [
    (Role::Condition, "matchConditions", &["expression"]),
    (Role::Variable, "variables", &["expression"]),
    (Role::Validation, "validations", &["expression"]),
    (Role::Message, "validations", &["messageExpression"]),
    (Role::Annotation, "auditAnnotations", &["valueExpression"]),
    (Role::Configuration, "mutations", &["applyConfiguration", "expression"]),
    (Role::Patch, "mutations", &["jsonPatch", "expression"]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Condition,
    Variable,
    Validation,
    Message,
    Annotation,
    Configuration,
    Patch,
}

/// What is wrong with an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// The API server refuses to create the policy.
    Refused,
    /// The API server takes it, but it selects a field that no matched kind has, or it uses a
    /// field as another type.
    Mistake,
    /// The API server takes it, but stops every evaluation that would pass at a limit on cost.
    Cost,
}

/// A problem in one expression of a policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What follows from the problem.
    pub concern: Concern,
    /// The list in `spec` that has the expression, such as `validations`.
    pub list: &'static str,
    /// The index in that list.
    pub index: usize,
    /// The keys that lead from that item to the expression, such as `messageExpression`.
    pub keys: &'static [&'static str],
    /// The problem, and its offset in the expression.
    pub error: CompileError,
}

/// Why the API server would refuse the expressions in `spec`, which is that of a validating or a
/// mutating policy. A webhook, with its `matchConditions`, can be given too.
pub fn refusals(spec: &Value) -> Vec<Finding> {
    let mut found = run(spec, Some(Pass::for_server(spec, false)), None);
    found.retain(|finding| finding.concern == Concern::Refused);
    found
}

/// Finds every problem in the expressions of policies that have compiled.
pub struct Reviewer {
    portable: bool,
    kinds: Kinds,
}

impl Reviewer {
    /// If the policies are not `portable`, no API server will run them, so only a
    /// [`Concern::Mistake`] is reported.
    pub fn new(portable: bool) -> Self {
        Self { portable, kinds: Kinds::default() }
    }

    /// The problems of the policy whose `spec` is given.
    pub fn review(&mut self, spec: &Value) -> Vec<Finding> {
        let rules = spec["matchConstraints"]["resourceRules"].as_array();
        let object = self.kinds.matched(rules.map_or(&[], Vec::as_slice));
        let params = kinds::parameters(&spec["paramKind"]);
        let lenient = Pass::new(Dialect::Lenient, object, Some(params));
        run(spec, self.portable.then(|| Pass::for_server(spec, true)), Some(lenient))
    }
}

/// [`Reviewer::review`] for a single policy.
pub fn review(spec: &Value, portable: bool) -> Vec<Finding> {
    Reviewer::new(portable).review(spec)
}

fn run(spec: &Value, mut server: Option<Pass>, mut lenient: Option<Pass>) -> Vec<Finding> {
    let (mut found, mut lengths) = (Vec::new(), Lengths::new());
    for (role, list, keys) in ROLES {
        let mut spent = 0;
        server.iter_mut().chain(&mut lenient).for_each(|pass| pass.enter(role));
        for (index, item) in spec[list].as_array().into_iter().flatten().enumerate() {
            let text = keys.iter().fold(item, |value, key| &value[key]).as_str();
            let Some(text) = text.filter(|text| !text.trim().is_empty()) else { continue };
            let name = item["name"].as_str().filter(|_| role == Role::Variable);
            let mut errors = Vec::new();
            match Parsed::new(text) {
                Ok(parsed) => {
                    if let Some(checked) = server.as_mut().map(|it| it.check(&parsed, name)) {
                        errors.extend(refused(&checked, role).map(|it| (Concern::Refused, it)));
                        let least = least_cost(&checked.root, &lengths);
                        lengths.extend(name.map(|name| (name, least.items)));
                        let is_test = matches!(role, Role::Condition | Role::Validation);
                        let least = if is_test { least.to_pass() } else { least.any() };
                        let error = excess(role, least, &mut spent, parsed.start());
                        errors.extend(error.map(|it| (Concern::Cost, it)));
                    }
                    if let Some(checked) = lenient.as_mut().map(|it| it.check(&parsed, name)) {
                        for error in checked.errors() {
                            if errors.iter().all(|known| known.1.offset != error.offset) {
                                errors.push((Concern::Mistake, error.clone()));
                            }
                        }
                    }
                }
                Err(error) => {
                    let passes = server.iter_mut().chain(&mut lenient);
                    passes.for_each(|pass| pass.define(name, Type::Dyn));
                    errors.push((Concern::Refused, error));
                }
            }
            let finding = |(concern, error)| Finding { concern, list, index, keys, error };
            found.extend(errors.into_iter().map(finding));
        }
    }
    found
}

fn refused(checked: &Checked<'_>, role: Role) -> impl Iterator<Item = CompileError> {
    let expected = match role {
        Role::Variable => Vec::new(),
        Role::Condition | Role::Validation => vec![Type::Bool],
        Role::Message => vec![Type::String],
        Role::Annotation => vec![Type::String, Type::Null],
        Role::Configuration => Vec::from_iter(inputs::patch_type(inputs::OBJECT)),
        Role::Patch => Vec::from_iter(inputs::patch_type(inputs::JSON_PATCH).map(Type::list)),
    };
    let result = checked.require(&expected).filter(|_| checked.errors().is_empty());
    checked.errors().iter().cloned().chain(result)
}

/// An error if `cost` is over the limit, or is the first to take the `spent` of its role over it.
fn excess(role: Role, cost: u64, spent: &mut u64, offset: usize) -> Option<CompileError> {
    let (budget, together) = match role {
        Role::Condition => (CONDITIONS_LIMIT, "the match conditions up to here cost"),
        Role::Validation => (EVALUATION_LIMIT, "the validations up to here cost"),
        _ => (u64::MAX, ""),
    };
    let (subject, cost, limit) = if cost > EXPRESSION_LIMIT {
        ("this expression costs", cost, EXPRESSION_LIMIT)
    } else {
        *spent += cost;
        (*spent > budget && *spent - cost <= budget).then_some((together, *spent, budget))?
    };
    let help = "an authorizer's `check` costs 350000, and nested macros multiply their lengths";
    let message = format!("{subject} at least {cost}, but the API server stops at {limit}");
    Some(CompileError { message, offset, help: Some(help.into()) })
}

/// The declarations of one dialect, as they change from one expression of a policy to the next.
struct Pass {
    declared: Declarations,
    variables: Rc<Variables>,
}

impl Pass {
    fn new(dialect: Dialect, object: Type, params: Option<Type>) -> Self {
        let mut declared = Declarations::new(dialect);
        declared.variable("object", object.clone());
        declared.variable("oldObject", object);
        declared.variable("request", inputs::request());
        declared.variable("namespaceObject", inputs::namespace());
        declared.variables.extend(params.map(|of| ("params".into(), of)));
        Self { declared, variables: Rc::default() }
    }

    fn for_server(spec: &Value, is_compiled: bool) -> Self {
        let params = spec["paramKind"].is_object().then_some(Type::Dyn);
        let mut pass = Self::new(Dialect::New, Type::Dyn, params);
        pass.declared.is_compiled = is_compiled;
        pass
    }

    fn enter(&mut self, role: Role) {
        let authorizers =
            [("authorizer", AUTHORIZER), ("authorizer.requestResource", RESOURCE_CHECK)];
        for (name, of) in authorizers {
            match role {
                Role::Message => _ = self.declared.variables.remove(name),
                _ => self.declared.variable(name, of.plain()),
            }
        }
        self.declared.has_patches = matches!(role, Role::Configuration | Role::Patch);
    }

    /// Checks an expression, and declares it as the variable `name` if that is given.
    fn check<'t>(&mut self, parsed: &'t Parsed<'t>, name: Option<&str>) -> Checked<'t> {
        let checked = self.declared.check(parsed);
        let of = match self.declared.dialect {
            Dialect::Lenient => checked.result().clone(),
            _ if checked.errors().is_empty() => inputs::remembered(checked.result()),
            _ => Type::Unknown,
        };
        self.define(name, of);
        checked
    }

    fn define(&mut self, name: Option<&str>, of: Type) {
        if let Some(name) = name {
            self.variables.add(name, of);
            // The name `variables` is declared only in a policy that has some.
            self.declared.variable("variables", Type::structure(self.variables.clone()));
        }
    }
}
