//! One rule, and its evaluation on a request.

use plimsoll_cel::{Program, Scope, Value};
use plimsoll_sdk::{
    Diagnostic, Position,
    csr::{Decision, Details, Verdict},
};

/// A message may quote the requester, and ends up in a condition and an Event.
const MAX_MESSAGE_BYTES: usize = 1000;

pub(crate) const DECISIONS: [Decision; 4] =
    [Decision::Approve, Decision::Deny, Decision::Wait, Decision::Ignore];

pub(crate) struct Rule {
    pub(crate) name: String,
    pub(crate) position: Position,
    /// Without one, the rule always matches.
    pub(crate) condition: Option<Expression>,
    pub(crate) decision: Text,
    pub(crate) message: Text,
    pub(crate) retry_after_seconds: Option<u32>,
}

pub(crate) struct Expression {
    pub(crate) program: Program,
    /// Such as "`condition` of rule `too-long`".
    pub(crate) label: String,
    pub(crate) position: Position,
}

/// A literal field `x`, or the field `xExpression` that computes it.
pub(crate) enum Text {
    Literal(String),
    Computed(Expression),
}

impl Expression {
    pub(crate) fn problem(&self, problem: &str) -> Diagnostic {
        Diagnostic::new(format!("{} {problem}", self.label)).at(self.position.clone())
    }

    pub(crate) fn eval<'a>(&self, scope: &mut Scope<'a, '_>) -> Result<Value<'a>, Diagnostic> {
        scope.eval(&self.program).map_err(|error| self.problem(&format!("failed: {error}")))
    }

    pub(crate) fn is_true(&self, scope: &mut Scope<'_, '_>) -> Result<bool, Diagnostic> {
        match self.eval(scope)? {
            Value::Bool(value) => Ok(value),
            other => Err(self.type_error(other.type_name(), "bool")),
        }
    }

    pub(crate) fn type_error(&self, found: &str, expected: &str) -> Diagnostic {
        self.problem(&format!("must be of type `{expected}`, but is of type `{found}`"))
    }
}

impl Text {
    pub(crate) fn eval(&self, scope: &mut Scope<'_, '_>) -> Result<String, Diagnostic> {
        match self {
            Self::Literal(text) => Ok(text.clone()),
            Self::Computed(expression) => match expression.eval(scope)? {
                Value::Str(text) => Ok(text.into()),
                other => Err(expression.type_error(other.type_name(), "string")),
            },
        }
    }
}

impl Rule {
    /// The verdict, if the rule matches. An error is never treated as "no match", or a broken deny
    /// rule would let a later rule approve.
    pub(crate) fn apply(&self, scope: &mut Scope<'_, '_>) -> Result<Option<Verdict>, Diagnostic> {
        if let Some(condition) = &self.condition
            && !condition.is_true(scope)?
        {
            return Ok(None);
        }
        let word = self.decision.eval(scope)?;
        let decision = DECISIONS.into_iter().find(|known| known.as_str() == word);
        let decision = decision
            .ok_or_else(|| self.problem("must decide `approve`, `deny`, `wait` or `ignore`"))?;
        Ok(Some(Verdict {
            decision,
            reason: self.name.clone(),
            message: one_line(&self.message.eval(scope)?),
            details: Details {
                source: Some(self.position.clone()),
                retry_after_seconds: self
                    .retry_after_seconds
                    .filter(|_| decision == Decision::Wait),
            },
        }))
    }

    pub(crate) fn problem(&self, problem: &str) -> Diagnostic {
        Diagnostic::new(format!("rule `{}` {problem}", self.name)).at(self.position.clone())
    }
}

pub(crate) fn one_line(message: &str) -> String {
    let mut line = String::new();
    for character in message.trim().chars() {
        match character {
            _ if line.len() >= MAX_MESSAGE_BYTES => return line + "…",
            '\n' => line.push(' '),
            _ if character.is_control() => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line
}
