//! The functions of CEL and of Kubernetes' libraries, as tables of overloads.

use std::fmt::Write;

use crate::{Arena, Error, Outcome, Value};

/// One row for each overload: its style, its name, patterns for its arguments (a method's
/// receiver first) and its result.
macro_rules! overloads {
    ($arena:ident; $($style:ident $name:literal ($($argument:pat),*) => $result:expr;)*) => {
        pub(super) static OVERLOADS: &[super::Overload] = &[$(super::Overload {
            name: $name,
            method: overloads!(@$style),
            arity: <[&str]>::len(&[$(stringify!($argument)),*]),
            run: |$arena, arguments| match *arguments {
                [$($argument),*] => Some(super::attempt($arena, || $result)),
                _ => None,
            },
        }),*];
    };
    (@method) => { true };
    (@function) => { false };
}

mod formats;
mod lists;
mod net;
mod printf;
mod quantity;
mod semver;
mod standard;
mod strings;
pub(crate) mod time;
mod url;

pub(crate) use self::{lists::sort_by_keys, strings::Search};
pub(crate) use self::{net::Prefix, quantity::Amount, semver::Version, url::Parts};

#[derive(Debug)]
pub(crate) struct Overload {
    pub(crate) name: &'static str,
    pub(crate) method: bool,
    /// The number of arguments, including a method's receiver.
    pub(crate) arity: usize,
    /// Gives `None` for arguments of other types.
    pub(crate) run: for<'a> fn(&'a Arena, &[Value<'a>]) -> Option<Outcome<'a>>,
}

pub(crate) fn overloads<'o>() -> impl Iterator<Item = &'o Overload> {
    [
        standard::OVERLOADS,
        strings::OVERLOADS,
        lists::OVERLOADS,
        time::OVERLOADS,
        quantity::OVERLOADS,
        url::OVERLOADS,
        net::OVERLOADS,
        semver::OVERLOADS,
        formats::OVERLOADS,
    ]
    .into_iter()
    .flatten()
}

/// Lets a row of [`overloads!`] use `?`.
#[inline(always)]
fn attempt<'a>(_: &'a Arena, row: impl FnOnce() -> Outcome<'a>) -> Outcome<'a> {
    row()
}

#[cold]
pub(crate) fn no_overload<'a>(arena: &'a Arena, name: &str, arguments: &[Value<'a>]) -> Error<'a> {
    match name {
        "-_" if matches!(arguments, [Value::Null | Value::Map(_) | Value::List(_)]) => {
            Error("no such overload: -_")
        }
        "-_" | "startsWith" | "endsWith" | "contains" | "matches" => Error::NO_OVERLOAD,
        "size" => Error("no such overload: size"),
        _ => {
            let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
            Error::format(arena, format_args!("no such overload: {name}({})", types.join(", ")))
        }
    }
}

/// The text of a value that JSON has no form for, such as a quantity or a timestamp.
pub(crate) fn text_of(value: Value<'_>) -> Option<String> {
    Some(match value {
        Value::Bytes(bytes) => bytes.escape_ascii().to_string(),
        Value::Quantity(amount) => amount.to_string(),
        Value::Url(parts) => parts.to_string(),
        Value::Ip(address) => address.to_string(),
        Value::Cidr(prefix) => prefix.to_string(),
        Value::Semver(version) => version.to_string(),
        Value::Format(name) => name.into(),
        _ => standard::to_string(&Arena::new(), value).ok()?.as_str()?.into(),
    })
}

/// A string that is built in `arena`.
fn print<'a>(arena: &'a Arena, text: impl std::fmt::Display) -> Value<'a> {
    let mut printed = bumpalo::collections::String::new_in(arena);
    let _ = write!(printed, "{text}");
    Value::Str(printed.into_bump_str())
}

fn count<'a>(count: usize) -> Outcome<'a> {
    Ok(Value::Int(count as i64))
}
