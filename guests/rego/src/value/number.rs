//! Arithmetic. OPA has more digits than a double, so that `1.1 * 1000` is `1100` there. To get
//! the same, fractions are computed as the decimals that they print as, while those fit.

use std::cmp::Ordering;

use crate::{Arena, Value};

/// Every whole number below this is exact as a double.
const EXACT: f64 = (1_u64 << 53) as f64;

/// Digits, and the power of ten that they are multiplied by.
type Decimal = (i128, i32);

impl<'a> Value<'a> {
    /// A whole number.
    pub fn whole(arena: &'a Arena, number: i128) -> Self {
        number.try_into().map_or_else(|_| Self::Big(arena.alloc(number)), Self::Int)
    }

    /// A number, if it is finite.
    pub fn float(arena: &'a Arena, number: f64) -> Option<Self> {
        number.is_finite().then(|| match number.fract() == 0.0 {
            false => Self::Float(number),
            true if number.abs() < EXACT => Self::Int(number as i64),
            true => {
                number.to_string().parse().map_or(Self::Float(number), |it| Self::whole(arena, it))
            }
        })
    }

    pub(crate) fn as_whole(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::Big(number) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            Self::Int(number) => Some(number as f64),
            _ => Some(self.as_whole()? as f64),
        }
    }

    fn as_decimal(&self) -> Option<Decimal> {
        let Self::Float(number) = self else { return Some((self.as_whole()?, 0)) };
        let text = format!("{number:e}");
        let (digits, power) = text.split_once('e')?;
        let (first, rest) = digits.split_once('.').unwrap_or((digits, ""));
        Some(([first, rest].concat().parse().ok()?, power.parse::<i32>().ok()? - rest.len() as i32))
    }
}

pub(crate) fn parse<'a>(arena: &'a Arena, text: &str) -> Option<Value<'a>> {
    let large = || text.parse().ok().map(|it| Value::whole(arena, it));
    let fraction = || Value::float(arena, text.parse().ok()?);
    text.parse().ok().map(Value::Int).or_else(large).or_else(fraction)
}

/// `None` unless both are numbers.
pub(super) fn order(one: &Value<'_>, other: &Value<'_>) -> Option<Ordering> {
    match (one.as_whole(), other.as_whole()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => one.as_float()?.partial_cmp(&other.as_float()?),
    }
}

/// The digits of both at one power of ten, and that power.
fn aligned(one: Decimal, other: Decimal) -> Option<(i128, i128, i32)> {
    let power = one.1.min(other.1);
    let scaled = |it: Decimal| it.0.checked_mul(10_i128.checked_pow(it.1.abs_diff(power))?);
    Some((scaled(one)?, scaled(other)?, power))
}

/// One operation in each of the three precisions. The first that has a result gives it.
#[inline]
fn compute<'a>(
    arena: &'a Arena,
    [one, other]: [Value<'a>; 2],
    small: fn(i64, i64) -> Option<i64>,
    exact: fn(Decimal, Decimal) -> Option<Decimal>,
    rounded: fn(f64, f64) -> f64,
) -> Option<Value<'a>> {
    if let Some(result) = one.int().zip(other.int()).and_then(|(a, b)| small(a, b)) {
        return Some(result.into());
    }
    match exact(one.as_decimal()?, other.as_decimal()?) {
        Some((digits, 0)) => Some(Value::whole(arena, digits)),
        Some((digits, power)) => parse(arena, &format!("{digits}e{power}")),
        None => Value::float(arena, rounded(one.as_float()?, other.as_float()?)),
    }
}

pub(crate) fn add<'a>(arena: &'a Arena, one: Value<'a>, other: Value<'a>) -> Option<Value<'a>> {
    let exact = |a, b| aligned(a, b).and_then(|(a, b, power)| Some((a.checked_add(b)?, power)));
    compute(arena, [one, other], i64::checked_add, exact, |a, b| a + b)
}

pub(crate) fn subtract<'a>(
    arena: &'a Arena,
    one: Value<'a>,
    other: Value<'a>,
) -> Option<Value<'a>> {
    let exact = |a, b| aligned(a, b).and_then(|(a, b, power)| Some((a.checked_sub(b)?, power)));
    compute(arena, [one, other], i64::checked_sub, exact, |a, b| a - b)
}

pub(crate) fn multiply<'a>(
    arena: &'a Arena,
    one: Value<'a>,
    other: Value<'a>,
) -> Option<Value<'a>> {
    let exact = |a: Decimal, b: Decimal| Some((a.0.checked_mul(b.0)?, a.1 + b.1));
    compute(arena, [one, other], i64::checked_mul, exact, |a, b| a * b)
}

pub(crate) fn divide<'a>(arena: &'a Arena, one: Value<'a>, other: Value<'a>) -> Option<Value<'a>> {
    let small = |a: i64, b| (a.checked_rem(b)? == 0).then(|| a / b);
    let exact = |a, b| {
        let (a, b, _) = aligned(a, b)?;
        if a.checked_rem(b)? == 0 {
            return Some((a / b, 0));
        }
        // With all the places that fit, the quotient has more digits than a double.
        let places = 37_u32.checked_sub(a.unsigned_abs().ilog10())?;
        let digits = a * 10_i128.pow(places) / b;
        (digits.unsigned_abs() > u64::MAX.into()).then_some((digits, -(places as i32)))
    };
    compute(arena, [one, other], small, exact, |a, b| a / b)
}
