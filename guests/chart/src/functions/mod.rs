//! The functions of Sprig 3.3 and Helm 4.2, and the methods of Helm's objects.

mod case;
mod crypto;
mod dicts;
mod encoding;
mod helm;
mod lists;
mod math;
mod patterns;
mod random;
mod strings;
mod time;
mod url;
mod versions;

use std::{collections::HashMap, sync::LazyLock};

use foldhash::fast::FixedState;
use plimsoll_gotemplate::{
    Args, Caller, Error, Library, MAX_TEXT_BYTES, Outcome, Param, Signature, Value, format,
};
use plimsoll_sdk::contract::chart::REFUSAL;

pub(crate) use self::helm::remove_no_value;
use crate::context::Context;

type Result<T = Value> = std::result::Result<T, String>;

/// The most items that a function may make up. Each takes 16 bytes.
const MAX_ITEMS: usize = 2_000_000;

/// A function. Its name may list several, separated by spaces.
#[derive(Clone, Copy)]
struct Function {
    signature: Signature,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    Pure(fn(Args<'_>) -> Result),
    /// It depends on the release, or on the place of its call.
    Contextual(fn(Args<'_>, &Context<'_>, &Caller<'_>) -> Result),
    /// It runs a template.
    Template(fn(Args<'_>, &Functions<'_>) -> std::result::Result<Outcome, Error>),
}

const fn pure(
    name: &'static str,
    params: &'static [Param],
    body: fn(Args<'_>) -> Result,
) -> Function {
    Function { signature: Signature { name, params, rest: None }, body: Body::Pure(body) }
}

const fn contextual(
    name: &'static str,
    params: &'static [Param],
    body: fn(Args<'_>, &Context<'_>, &Caller<'_>) -> Result,
) -> Function {
    Function { signature: Signature { name, params, rest: None }, body: Body::Contextual(body) }
}

impl Function {
    /// The same function, taking any number of further arguments.
    const fn and_any(mut self, rest: Param) -> Self {
        self.signature.rest = Some(rest);
        self
    }
}

type Indices = HashMap<&'static str, usize, FixedState>;

static ALL: LazyLock<(Vec<Function>, Indices)> = LazyLock::new(|| {
    let tables = [
        case::ALL,
        crypto::ALL,
        dicts::ALL,
        encoding::ALL,
        helm::ALL,
        lists::ALL,
        math::ALL,
        patterns::ALL,
        random::ALL,
        strings::ALL,
        time::ALL,
        url::ALL,
        versions::ALL,
    ];
    let by_name = |function: &'static Function| {
        let named =
            |name| Function { signature: Signature { name, ..function.signature }, ..*function };
        function.signature.name.split(' ').map(named)
    };
    let all: Vec<_> = tables.into_iter().flatten().flat_map(by_name).collect();
    let indices = all.iter().enumerate().map(|(index, it)| (it.signature.name, index)).collect();
    (all, indices)
});

/// The functions of one render. Without a context, templates can be compiled but not run.
pub(crate) struct Functions<'a>(pub(crate) Option<&'a Context<'a>>);

impl Library for Functions<'_> {
    fn signature(&self, index: usize) -> &Signature {
        &ALL.0[index].signature
    }

    fn find(&self, name: &str) -> Option<usize> {
        ALL.1.get(name).copied()
    }

    fn call(
        &self,
        index: usize,
        args: Args<'_>,
        caller: &Caller<'_>,
    ) -> std::result::Result<Outcome, Error> {
        let Function { signature, body } = &ALL.0[index];
        let result = match (body, self.0) {
            (Body::Pure(body), _) => body(args),
            (Body::Contextual(body), Some(context)) => body(args, context, caller),
            (Body::Contextual(_), None) => Err("there is no release".into()),
            (Body::Template(body), _) => return body(args, self),
        };
        result.map(Outcome::Value).map_err(|message| match signature.name {
            // Their messages are the chart's own.
            "fail" | "required" => format!("{REFUSAL}{message}").into(),
            name => format!("`{name}`: {message}").into(),
        })
    }
}

/// A value as Sprig's `toString` gives it.
fn to_text(value: &Value) -> Result<Vec<u8>> {
    match value {
        Value::Str(text) | Value::Bytes(text) => Ok(text.to_vec()),
        _ => format::print(std::slice::from_ref(value), false),
    }
}

/// The length of `count` pieces of `size` bytes, if a text may be that long.
fn text_length(count: i64, size: usize) -> Result<usize> {
    let count = u64::try_from(count).map_err(|_| "the count is negative")?;
    let length = count.checked_mul(size as u64).filter(|it| *it <= MAX_TEXT_BYTES as u64);
    let too_long = || format!("the text would be longer than {} MiB", MAX_TEXT_BYTES >> 20);
    length.map(|it| it as usize).ok_or_else(too_long)
}
