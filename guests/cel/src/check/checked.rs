//! The result of checking an expression.

use super::{
    bounds::Bounds,
    checker::Checker,
    cost::{self, Sizes},
    declarations::{Declarations, Dialect},
    parsed::Parsed,
    tree::Node,
    types::Type,
};
use crate::CompileError;

/// An expression's type and errors.
pub struct Checked<'t> {
    pub(super) root: Node<'t>,
    errors: Vec<CompileError>,
    start: usize,
}

impl Declarations {
    /// Infers the type of an expression, and finds its errors.
    pub fn check<'t>(&self, parsed: &'t Parsed<'t>) -> Checked<'t> {
        let mut checker = Checker::new(self, parsed);
        let mut root = checker.node(&parsed.tree);
        checker.finish(&mut root);
        if checker.errors.is_empty() && self.dialect != Dialect::Lenient {
            checker.check_literals(&root, false);
        }
        checker.errors.sort_by_key(|error| error.offset);
        Checked { root, errors: checker.errors, start: parsed.start() }
    }
}

impl Checked<'_> {
    /// The first errors, in the order of the text.
    pub fn errors(&self) -> &[CompileError] {
        &self.errors
    }

    /// The type of the whole expression.
    pub fn result(&self) -> &Type {
        &self.root.of
    }

    /// An error, unless the result has exactly one of the types `expected`. As in the API server,
    /// `dyn` is not enough.
    pub fn require(&self, expected: &[Type]) -> Option<CompileError> {
        let (found, first) = (self.result(), expected.first()?);
        if expected.contains(found) || *found == Type::Unknown {
            return None;
        }
        let help = match (found, first) {
            (Type::Dyn, Type::Bool) => Some("add `== true`"),
            (Type::Dyn, Type::String) => Some("wrap it in `string(...)`"),
            (Type::Optional(_), _) => Some("unwrap it with `.orValue(...)`"),
            _ => None,
        };
        Some(CompileError {
            message: format!("the result must be known to be `{first}`, but is `{found}`"),
            offset: self.start,
            help: help.map(String::from),
        })
    }

    /// The API server's estimate of what one evaluation costs. It is meaningful only for an
    /// expression without errors.
    pub fn cost(&self, sizes: Sizes<'_>) -> Bounds {
        cost::estimate(&self.root, sizes)
    }
}
