//! The syntax tree, and its parser. Each `at` is an offset in the file.

mod rules;
mod scanner;
mod statements;
mod terms;

use self::scanner::Parser;
use crate::{Arena, Problem, Value, Version, problem::Source};

pub(crate) struct Module {
    pub(crate) package: Vec<&'static str>,
    /// Each alias, and the path that it stands for, which starts with `data` or `input`.
    pub(crate) imports: Vec<(&'static str, Vec<&'static str>)>,
    pub(crate) rules: Vec<Rule>,
}

/// One definition of a rule or a function.
#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) at: usize,
    pub(crate) name: &'static str,
    /// What follows the name, as in `name.a[b]`.
    pub(crate) keys: Vec<Term>,
    pub(crate) arguments: Vec<Term>,
    /// Whether the value is a member of a set.
    pub(crate) is_member: bool,
    pub(crate) is_default: bool,
    /// The value and the body, and then those of each `else`.
    pub(crate) branches: Vec<(Term, Body)>,
}

pub(crate) type Body = Vec<Statement>;

#[derive(Clone)]
pub(crate) struct Statement {
    pub(crate) claim: Claim,
    /// The target and the value of each `with`.
    pub(crate) changes: Vec<(Term, Term)>,
}

#[derive(Clone)]
pub(crate) enum Claim {
    Holds(Term),
    /// `a = b`.
    Unify(Term, Term),
    /// `a := b`.
    Assign(Term, Term),
    Not(Box<Claim>),
    /// `not` after `import future.keywords.not`, which negates the evaluation of its operands too.
    Never(Body),
    /// `some a, b`.
    Declare(Vec<Term>),
    /// `some key, value in collection`.
    Some(Loop),
    Every(Loop, Body),
}

#[derive(Clone)]
pub(crate) struct Loop {
    pub(crate) key: Option<Term>,
    pub(crate) value: Term,
    pub(crate) collection: Term,
}

#[derive(Clone)]
pub(crate) struct Term {
    pub(crate) at: usize,
    pub(crate) form: Form,
}

#[derive(Clone)]
pub(crate) enum Form {
    Constant(Value<'static>),
    Name(&'static str),
    /// A term and the keys after it.
    Chain(Box<Term>, Vec<Term>),
    Call(Vec<&'static str>, Vec<Term>),
    /// A call of a built-in function that no rule can hide.
    Operator(&'static str, Vec<Term>),
    Array(Vec<Term>),
    Set(Vec<Term>),
    Object(Vec<(Term, Term)>),
    /// The terms are the value, or the key and the value.
    Comprehension(Collection, Vec<Term>, Body),
}

/// What a comprehension makes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Collection {
    Array,
    Set,
    Object,
    /// The one value of an expression in a template string.
    Part,
}

impl Term {
    pub(crate) fn constant(&self) -> Option<Value<'static>> {
        if let Form::Constant(value) = self.form { Some(value) } else { None }
    }

    /// The parts of a chain such as `a.b["c"]`, if all are written out.
    pub(crate) fn names(&self) -> Option<Vec<&'static str>> {
        match &self.form {
            Form::Name(name) => Some(vec![name]),
            Form::Chain(start, keys) => {
                let keys = keys.iter().map(|key| key.constant()?.text());
                start.names()?.into_iter().map(Some).chain(keys).collect()
            }
            _ => None,
        }
    }
}

/// Without a version, the first in which the file can be parsed. If there is none, the error is that
/// of the version that got furthest.
pub(crate) fn parse(
    arena: &'static Arena,
    source: &Source,
    version: Option<Version>,
) -> Result<Module, Problem> {
    let parse_as = |version| {
        let mut parser = Parser::new(arena, source, version);
        parser.module().map_err(|_| parser.problem())
    };
    match parse_as(version.unwrap_or(Version::V1)) {
        Err(newer) if version.is_none() => parse_as(Version::V0)
            .map_err(|older| if older.place > newer.place { older } else { newer }),
        parsed => parsed,
    }
}
