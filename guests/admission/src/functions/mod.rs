//! The functions that policies have beside CEL's libraries and the authorizer.

mod encoding;
mod image;
mod kyverno;
mod lookup;
mod math;
mod resource;

use std::{collections::BTreeSet, rc::Rc};

use plimsoll_cel::{Arena, Env, Error, Function, Outcome, Value, json};
use plimsoll_sdk::{Missing, contract::facts::Want};

pub(crate) use self::{lookup::has_lookup, resource::GlobalEntry};
use crate::{host::PolicyHost, policy::Policy};

/// What native policies have.
pub(crate) const NATIVE: &[&[Declared]] = &[lookup::FUNCTIONS];
/// What Kyverno's policies have.
pub(crate) const KYVERNO: &[&[Declared]] = &[
    encoding::FUNCTIONS,
    image::FUNCTIONS,
    kyverno::FUNCTIONS,
    math::FUNCTIONS,
    resource::FUNCTIONS,
];
/// What mutations have in addition.
pub(crate) const MUTATING: &[&[Declared]] =
    &[&[function("jsonpatch.escapeKey", &[1], |host, a| {
        text(host, &a[0].as_str()?.replace('~', "~0").replace('/', "~1"))
    })]];

/// The result of a call, or `None` for arguments of other types.
type Run = for<'a> fn(&PolicyHost<'_, 'a>, &[Value<'a>]) -> Option<Outcome<'a>>;
/// What a call needs, judging by the arguments that are known at load.
type Inspect = fn(&Policy, &[Option<Value<'static>>]) -> Need;

/// What a call needs from outside the request.
pub(crate) enum Need {
    Nothing,
    Fact(Want),
    /// It can run, but the author should know this. The second text is the advice.
    Caution(String, &'static str),
    /// What a module cannot have, and the way out.
    Unavailable(&'static str),
    /// The call can never work. The second text is the advice.
    Mistake(String, &'static str),
}

#[derive(Debug)]
pub(crate) struct Declared {
    pub(crate) name: &'static str,
    is_method: bool,
    /// Each number of arguments that it takes, without a method's receiver.
    arities: &'static [usize],
    pub(crate) run: Run,
    pub(crate) inspect: Inspect,
}

const fn function(name: &'static str, arities: &'static [usize], run: Run) -> Declared {
    Declared { name, is_method: false, arities, run, inspect: |_, _| Need::Nothing }
}

const fn method(name: &'static str, arities: &'static [usize], run: Run) -> Declared {
    Declared { is_method: true, ..function(name, arities, run) }
}

impl Declared {
    const fn needing(self, inspect: Inspect) -> Self {
        Self { inspect, ..self }
    }
}

/// The functions that have been declared in an environment.
#[derive(Clone, Debug, Default)]
pub(crate) struct Functions(Rc<Vec<(Function, &'static Declared)>>);

impl Functions {
    pub(crate) fn declare(&mut self, env: &mut Env, tables: &[&'static [Declared]]) {
        for declared in tables.iter().copied().flatten() {
            let declare = if declared.is_method { Env::method } else { Env::function };
            // Kyverno has each function that starts with a capital in lower case too.
            let (library, own) =
                declared.name.split_at(declared.name.rfind('.').map_or(0, |at| at + 1));
            let lower = format!("{library}{}{}", own[..1].to_ascii_lowercase(), &own[1..]);
            for name in BTreeSet::from([declared.name, &lower]) {
                let each = declared.arities.iter().map(|it| (declare(env, name, *it), declared));
                Rc::make_mut(&mut self.0).extend(each);
            }
        }
    }

    pub(crate) fn find(&self, function: Function) -> Option<&'static Declared> {
        self.0.iter().find(|(known, _)| *known == function).map(|(_, declared)| *declared)
    }
}

fn text<'a>(host: &PolicyHost<'_, 'a>, text: &str) -> Option<Outcome<'a>> {
    Some(Ok(Value::string(host.request.arena, text)))
}

fn from_json<'a>(arena: &'a Arena, text: &str) -> Outcome<'a> {
    json::parse(arena, arena.alloc_str(text)).or(Err(Error("the text is not JSON")))
}

/// The answer is discarded after this error, and the call repeated with the fact.
fn not_yet(Missing: Missing) -> Error<'static> {
    Error("the fact is not known yet")
}
