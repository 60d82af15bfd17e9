//! What an offline host can learn about an answer: fields at fault, cost, and the way to it.
//!
//! The host adds an [`Inquiry`] to the options as `inquiry`, and the guest adds an [`Inspection`]
//! to the answer as `inspection`. A guest may ignore it. The answer itself must not change.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Phase;
use crate::{Diagnostic, Position};

/// A string in a [`Shown`] keeps at least this many characters before it is cut.
pub const SHOWN_CHARS: usize = 200;
/// Marks where a string, list or map in a [`Shown`] is cut.
pub const ELLIPSIS: &str = "…";
/// The file name in the position of an error in a [`Trial`]'s expression.
pub const TRIAL_FILE: &str = "expression";

/// The default asks for fields and warnings only.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inquiry {
    /// Whether to fill [`Inspection::policies`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub explain: bool,
    /// An expression to evaluate instead of any policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// The time for [`Inspection::notes`], in seconds since 1970. An answer must not depend on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unix_seconds: Option<i64>,
}

/// An expression that is not part of the module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The policy of the call's phase whose variables and parameters it sees.
    pub policy: String,
    /// Its text.
    pub expression: String,
}

/// The reply to an [`Inquiry`]. It can quote secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inspection {
    /// The fields at fault, in the order of their violations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<OffendingField>,
    /// About this request, such as a cost that the API server would not allow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// About the module, such as an exemption that has expired.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Each time that a policy was considered, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<ExplainedPolicy>,
}

/// The field that a violation is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OffendingField {
    /// The index in the answer's violations.
    pub violation: usize,
    /// Such as `spec.containers[1].image`.
    pub field: String,
    /// The same field as a JSON pointer into the object, or the old object for a deletion.
    pub pointer: String,
}

/// What became of a policy or of one of its runs. A policy has the greatest of its runs'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    /// The settings turn it off.
    Off,
    /// It does not apply to the request.
    #[default]
    Unmatched,
    /// It applies, but an exemption covers the request.
    Exempt,
    /// It applies, but the request is refused before its turn.
    NotReached,
    /// Every validation holds, or no mutation has anything to change.
    Passed,
    /// It changes the object.
    Mutated,
    /// A validation does not hold.
    Failed,
    /// It cannot be evaluated. A host also reads a conclusion that is newer than itself as this.
    #[serde(other)]
    Error,
}

/// Why a policy did what it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExplainedPolicy {
    /// The policy's name.
    pub policy: String,
    /// When it runs.
    pub phase: Phase,
    /// Where it is, in the module's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Position>,
    /// What became of it.
    pub conclusion: Conclusion,
    /// Why it applies to the request or does not, a line each.
    pub reasons: Vec<String>,
    /// One for each binding and parameter object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
}

/// A policy with one binding and one parameter object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Run {
    /// The binding's name, unless the policy has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    /// Where `params` came from, such as "ConfigMap `shop/limits`".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    /// What became of it.
    pub conclusion: Conclusion,
    /// Why it was skipped, or what went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the API server would charge for all of it.
    pub cost: u64,
    /// In the order in which they got their values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expressions: Vec<ExplainedExpression>,
    /// The strings and numbers from which values were computed, cut like those of a [`Shown`].
    /// If one is secret, the host hides computed values. `None` if they are too many to list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operands: Option<Vec<String>>,
}

/// An expression that was evaluated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExplainedExpression {
    /// `matchCondition`, `variable`, `validation`, `auditAnnotation`, `mutation` or `expression`.
    pub role: String,
    /// Its name, key or index.
    pub name: String,
    /// Where it is, in the module's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Position>,
    /// Its text and its result.
    #[serde(flatten)]
    pub shown: Shown,
    /// What the API server would charge for it, without the variables that it reads.
    pub cost: u64,
    /// Its parts, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

/// A part of an expression, the element that a loop's variable stands for, or a remark.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// A step explains the nearest one before it that is less deep.
    pub depth: u32,
    /// Its text and its result. A remark has neither a type nor an error.
    #[serde(flatten)]
    pub shown: Shown,
}

/// Some CEL and its result, cut to a size that a person can read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    /// The CEL.
    pub text: String,
    /// The result's type in CEL.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// The result. An optional is its content or null, and any other type that JSON lacks is text.
    pub value: Value,
    /// Why there is no result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Where the value is, if it is a field of the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

/// `text`, or its first `chars` characters and an [`ELLIPSIS`].
pub fn cut(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => [&text[..end], ELLIPSIS].concat(),
        None => text.into(),
    }
}
