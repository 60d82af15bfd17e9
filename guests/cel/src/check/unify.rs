//! Decides whether one type fits another, and infers type parameters on the way.
//!
//! The rules are those of cel-go, the API server's implementation, including the cases where the
//! order of the operands changes the result.

use std::{cell::Cell, mem::discriminant};

use super::types::Type;

/// A type can double in size with each macro, so one question visits at most this many parts.
/// A larger type counts as `dyn`.
const MAX_STEPS: usize = 600;

#[derive(Default)]
pub(super) struct Unifier {
    /// What each [`Type::Parameter`] stands for.
    bound: Vec<Option<Type>>,
    /// The earlier values of what the current question has bound, to restore if the answer is no.
    undo: Vec<(usize, Option<Type>)>,
    steps: Cell<usize>,
    /// Whether types fit whenever their values could: null fits any type, and a struct is a map.
    pub(super) is_lenient: bool,
    /// Whether a parameter that meets two unrelated types becomes `dyn`.
    pub(super) widens: bool,
}

impl Unifier {
    pub(super) fn parameter(&mut self) -> Type {
        self.bound.push(None);
        Type::Parameter(self.bound.len() - 1)
    }

    /// Whether each pair fits. If one does not, nothing is inferred.
    pub(super) fn fit<'a>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'a Type, &'a Type)>,
    ) -> bool {
        self.steps.set(0);
        let fits = pairs.into_iter().all(|(a, b)| self.fits(a, b));
        while let Some((parameter, earlier)) = self.undo.pop() {
            if !fits {
                self.bound[parameter] = earlier;
            }
        }
        fits
    }

    /// The type of a literal's items, given that of the earlier ones and that of the next.
    pub(super) fn join(&mut self, earlier: &Type, next: &Type) -> Type {
        if self.fit([(earlier, next)]) { self.more_general(earlier, next) } else { Type::Dyn }
    }

    /// `of` with what is known of its parameters.
    pub(super) fn resolve(&self, of: &Type) -> Type {
        self.bounded(of, false)
    }

    /// [`Self::resolve`], with `dyn` for the parameters that remain.
    pub(super) fn finish(&self, of: &Type) -> Type {
        self.bounded(of, true)
    }

    fn bounded(&self, of: &Type, is_final: bool) -> Type {
        self.steps.set(0);
        let resolved = self.substitute(of, is_final);
        if self.is_exhausted() { Type::Dyn } else { resolved }
    }

    fn is_exhausted(&self) -> bool {
        self.steps.set(self.steps.get() + 1);
        self.steps.get() > MAX_STEPS
    }

    fn substitute(&self, of: &Type, is_final: bool) -> Type {
        match of {
            _ if self.is_exhausted() => Type::Dyn,
            Type::Parameter(parameter) => match &self.bound[*parameter] {
                Some(bound) => self.substitute(bound, is_final),
                None if is_final => Type::Dyn,
                None => of.clone(),
            },
            _ => of.with_parts(|part| self.substitute(part, is_final)),
        }
    }

    fn fits(&mut self, a: &Type, b: &Type) -> bool {
        use Type::*;
        if self.is_exhausted() {
            return true;
        }
        if let Parameter(parameter) = *b {
            if self.bind(parameter, a) {
                return true;
            } else if self.bound[parameter].is_some() {
                return false;
            }
        }
        match (a, b) {
            (Parameter(parameter), _) => self.bind(*parameter, b),
            // The items of a `dyn` list may be anything, whatever it is later joined with.
            (Dyn | Unknown, other) if self.is_lenient => {
                other.parts().all(|part| self.fits(&Dyn, part))
            }
            (Dyn | Unknown, _) | (_, Dyn | Unknown) | (Meta(_), Meta(_)) => true,
            (Null, other) | (other, Null) => {
                self.is_lenient
                    || matches!(
                        other,
                        Null | Optional(_) | Library(_) | Struct(_) | Duration | Timestamp
                    )
            }
            (List(a), List(b)) | (Optional(a), Optional(b)) => self.fits(a, b),
            (Map(a, x), Map(b, y)) => self.fits(a, b) && self.fits(x, y),
            (Struct(_), Struct(_)) if self.is_lenient => true,
            (Struct(_), Map(key, value)) | (Map(key, value), Struct(_)) if self.is_lenient => {
                self.fits(&String, key) && self.fits(&Dyn, value)
            }
            _ => a == b,
        }
    }

    /// Makes `parameter` stand for `to`, or for a type that also covers what it stood for.
    fn bind(&mut self, parameter: usize, to: &Type) -> bool {
        let general = match self.bound[parameter].clone() {
            _ if *to == Type::Parameter(parameter) => return true,
            None if self.mentions(to, parameter) => return self.widens || self.is_exhausted(),
            None => to.clone(),
            Some(bound) if bound == *to => return true,
            Some(bound) if self.fits(to, &bound) => self.more_general(to, &bound),
            Some(bound) if self.widens || self.is_lenient && self.are_comparable(to, &bound) => {
                self.more_general(to, &bound)
            }
            Some(_) => return false,
        };
        if !self.mentions(&general, parameter) {
            self.undo.push((parameter, self.bound[parameter].replace(general)));
        }
        true
    }

    /// Whether values of two different types can be equal, as numbers can.
    fn are_comparable(&self, a: &Type, b: &Type) -> bool {
        let (a, b) = (self.substitute(a, true), self.substitute(b, true));
        let is_collection = matches!(a, Type::List(_) | Type::Map(..));
        a.is_number() && b.is_number() || is_collection && discriminant(&a) == discriminant(&b)
    }

    fn mentions(&self, of: &Type, parameter: usize) -> bool {
        match of {
            _ if self.is_exhausted() => true,
            Type::Parameter(other) => {
                *other == parameter
                    || self.bound[*other].as_ref().is_some_and(|it| self.mentions(it, parameter))
            }
            _ => of.parts().any(|part| self.mentions(part, parameter)),
        }
    }

    fn more_general(&self, a: &Type, b: &Type) -> Type {
        match self.is_lenient {
            true => self.substitute(a, false).either(&self.substitute(b, false)),
            false if is_as_general(a, b) => a.clone(),
            false => b.clone(),
        }
    }
}

fn is_as_general(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Dyn | Type::Parameter(_), _) | (Type::Meta(_), Type::Meta(_)) => true,
        _ if discriminant(a) != discriminant(b) => false,
        (Type::List(_) | Type::Map(..) | Type::Optional(_), _) => {
            a.parts().zip(b.parts()).all(|(a, b)| is_as_general(a, b))
        }
        _ => a == b,
    }
}
