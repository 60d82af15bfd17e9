//! The variables and functions that a policy's expressions see.

use plimsoll_cel::{Arena, Error, Function, Host, Outcome, Scope, Value, Variable};

use crate::{authorizer, policy::Policy, request::Request};

/// Supplies lazy variables and functions to one policy's expressions.
#[derive(Clone, Copy)]
pub(crate) struct PolicyHost<'r, 'a> {
    pub(crate) request: &'r Request<'a>,
    pub(crate) policy: &'r Policy,
    /// False for messages and audit annotations, where the API server has no authorizer.
    pub(crate) has_authorizer: bool,
}

/// A variable is built or fetched only when an expression reads it.
impl<'a> Host<'a> for PolicyHost<'_, 'a> {
    fn variable(&self, variable: Variable, _: &'a Arena) -> Outcome<'a> {
        let request = self.request;
        match self.policy.inputs.authorizers.iter().position(|known| *known == variable) {
            Some(index) if self.has_authorizer => Ok(authorizer::variables(request)[index]),
            Some(_) => Err(Error("no such attribute(s): authorizer")),
            None if !request.target.is_namespaced() => Ok(Value::Null),
            None => request.namespace().or(Err(Error("the namespace is not known yet"))),
        }
    }

    fn call(&self, function: Function, arguments: &[Value<'a>], _: &'a Arena) -> Outcome<'a> {
        match self.policy.functions.find(function) {
            Some(declared) => (declared.run)(self, arguments).unwrap_or(Err(Error::NO_OVERLOAD)),
            None => self.policy.inputs.authorizer.call(self.request, function, arguments),
        }
    }
}

impl<'a> PolicyHost<'_, 'a> {
    pub(crate) fn scope(&self, object: Value<'a>, params: Value<'a>) -> Scope<'a, '_> {
        let (request, inputs) = (self.request, &self.policy.inputs);
        let mut scope = Scope::with_host(&self.policy.env, request.arena, self);
        scope.set(inputs.object, object);
        scope.set(inputs.old_object, request.old_object);
        scope.set(inputs.request, request.value);
        scope.set(inputs.params, params);
        scope
    }
}
