//! CEL's `math` extension, and Kyverno's rounding to a precision.

use std::cmp::Ordering;

use plimsoll_cel::{Error, Outcome, Value};

use super::{Declared, function};

const MANY: &[usize] = &[1, 2, 3, 4, 5, 6, 7, 8];

pub(super) const FUNCTIONS: &[Declared] = &[
    function("math.greatest", MANY, |_, a| extreme(a, Ordering::Greater)),
    function("math.least", MANY, |_, a| extreme(a, Ordering::Less)),
    function("math.ceil", &[1], |_, a| rounded(a[0], f64::ceil)),
    function("math.floor", &[1], |_, a| rounded(a[0], f64::floor)),
    function("math.trunc", &[1], |_, a| rounded(a[0], f64::trunc)),
    function("math.round", &[1, 2], |_, a| match a[1..] {
        [] => rounded(a[0], f64::round),
        [Value::Int(digits)] => {
            let shift = 10_f64.powi(digits.try_into().ok()?);
            rounded(a[0], |it| (it * shift).round() / shift)
        }
        _ => None,
    }),
    function("math.sqrt", &[1], |_, a| Some(Ok(Value::Double(number(a[0])?.sqrt())))),
    function("math.isNaN", &[1], |_, a| Some(Ok(Value::Bool(double(a[0])?.is_nan())))),
    function("math.isInf", &[1], |_, a| Some(Ok(Value::Bool(double(a[0])?.is_infinite())))),
    function("math.isFinite", &[1], |_, a| Some(Ok(Value::Bool(double(a[0])?.is_finite())))),
    function("math.abs", &[1], |_, a| match a[0] {
        Value::Int(it) => Some(it.checked_abs().map(Value::Int).ok_or(Error("integer overflow"))),
        Value::Uint(_) => Some(Ok(a[0])),
        other => rounded(other, f64::abs),
    }),
    function("math.sign", &[1], |_, a| match a[0] {
        Value::Int(it) => Some(Ok(Value::Int(it.signum()))),
        Value::Uint(it) => Some(Ok(Value::Uint(it.min(1)))),
        other => rounded(other, |it| if it == 0.0 { 0.0 } else { it.signum() }),
    }),
    function("math.bitAnd", &[2], |_, a| bits(a, |x, y| x & y)),
    function("math.bitOr", &[2], |_, a| bits(a, |x, y| x | y)),
    function("math.bitXor", &[2], |_, a| bits(a, |x, y| x ^ y)),
    function("math.bitNot", &[1], |_, a| bits(&[a[0], a[0]], |x, _| !x)),
    function("math.bitShiftLeft", &[2], |_, a| shift(a, u64::unbounded_shl)),
    function("math.bitShiftRight", &[2], |_, a| shift(a, u64::unbounded_shr)),
];

fn double(value: Value<'_>) -> Option<f64> {
    if let Value::Double(number) = value { Some(number) } else { None }
}

fn number(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Int(it) => Some(it as f64),
        Value::Uint(it) => Some(it as f64),
        other => double(other),
    }
}

fn rounded<'a>(value: Value<'a>, round: impl Fn(f64) -> f64) -> Option<Outcome<'a>> {
    Some(Ok(Value::Double(round(double(value)?))))
}

fn extreme<'a>(arguments: &[Value<'a>], wanted: Ordering) -> Option<Outcome<'a>> {
    let all = if let [Value::List(items)] = arguments { items } else { arguments };
    let Some(mut best) = all.first().copied() else { return Some(Err(Error("the list is empty"))) };
    for value in all {
        let order = match (*value, best) {
            (Value::Int(one), Value::Int(other)) => Some(one.cmp(&other)),
            (one, other) => number(one)?.partial_cmp(&number(other)?),
        };
        if order == Some(wanted) {
            best = *value;
        }
    }
    Some(Ok(best))
}

fn bits<'a>(arguments: &[Value<'a>], combine: impl Fn(u64, u64) -> u64) -> Option<Outcome<'a>> {
    Some(Ok(match *arguments {
        [Value::Int(x), Value::Int(y)] => Value::Int(combine(x as u64, y as u64) as i64),
        [Value::Uint(x), Value::Uint(y)] => Value::Uint(combine(x, y)),
        _ => return None,
    }))
}

fn shift<'a>(arguments: &[Value<'a>], by: fn(u64, u32) -> u64) -> Option<Outcome<'a>> {
    let Value::Int(count) = arguments[1] else { return None };
    match u32::try_from(count.min(64)) {
        Ok(count) => bits(&[arguments[0]; 2], |x, _| by(x, count)),
        Err(_) => Some(Err(Error("negative offset"))),
    }
}
