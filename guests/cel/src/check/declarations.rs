//! The variables that an expression may use, and the rules that it is checked by.

use std::collections::BTreeMap;

use super::types::Type;

/// Whose rules an expression is checked by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Those of Kubernetes 1.34 for an expression that is being created or changed.
    New,
    /// Those for an expression that is already stored, which may also use `slice`, `flatten`,
    /// `sort`, `sortBy`, `distinct`, `reverse` and `lists.range`.
    Stored,
    /// Only what goes wrong during evaluation is an error: a field that no value has, a call that
    /// must fail, or a comparison of values that cannot be equal.
    Lenient,
}

/// The libraries of Kubernetes 1.34, and the types of the caller's variables.
#[derive(Clone, Debug)]
pub struct Declarations {
    pub(super) dialect: Dialect,
    pub(super) variables: BTreeMap<String, Type>,
    /// Whether `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey` exist, as in a mutation.
    pub(super) has_patches: bool,
    /// Whether the expression is known to compile, so that its patterns need no second look.
    pub(super) is_compiled: bool,
}

impl Declarations {
    /// The libraries, and no variables.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, variables: BTreeMap::new(), has_patches: false, is_compiled: false }
    }

    /// Declares a variable, or changes its type. The name may have dots.
    pub fn variable(&mut self, name: &str, of: Type) {
        self.variables.insert(name.into(), of);
    }

    /// Whether the name of a variable starts with `root` and a dot.
    pub(super) fn has_group(&self, root: &str) -> bool {
        let is_member =
            |name: &String| name.strip_prefix(root).is_some_and(|it| it.starts_with('.'));
        self.variables.keys().any(is_member)
    }
}
