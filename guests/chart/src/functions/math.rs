//! Sprig's functions for numbers. Most take any value, and use 0 for one that is no number.

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use bstr::ByteSlice;
use plimsoll_gotemplate::{
    Args,
    Param::{Any, Float, Int, Text},
    Value, literal, types,
};

use super::{Function, MAX_ITEMS, Result, pure, to_text};

/// The decimal places of a quotient.
const DIVISION_PLACES: i64 = 16;
const BY_ZERO: &str = "division by zero";

pub(super) static ALL: &[Function] = &[
    pure("int", &[Any], |args| Ok(Value::int(integer(&args[0])))),
    pure("int64", &[Any], |args| Ok(Value::int64(integer(&args[0])))),
    pure("float64", &[Any], |args| Ok(float(&args[0]).into())),
    pure("atoi", &[Text], |args| {
        let number = args.text(0).to_str_lossy().parse::<i128>().unwrap_or_default();
        Ok(Value::int(number.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }),
    pure("toDecimal", &[Any], |args| {
        Ok(Value::int64(i64::from_str_radix(&to_text(&args[0])?.to_str_lossy(), 8).unwrap_or(0)))
    }),
    pure("add1", &[Any], |args| Ok(Value::int64(integer(&args[0]).wrapping_add(1)))),
    pure("add", &[], |args| fold(args, i64::wrapping_add)).and_any(Any),
    pure("sub", &[Any, Any], |args| fold(args, i64::wrapping_sub)),
    pure("mul", &[Any], |args| fold(args, i64::wrapping_mul)).and_any(Any),
    pure("div", &[Any, Any], |args| divide(args, i64::wrapping_div)),
    pure("mod", &[Any, Any], |args| divide(args, i64::wrapping_rem)),
    pure("max biggest", &[Any], |args| fold(args, i64::max)).and_any(Any),
    pure("min", &[Any], |args| fold(args, i64::min)).and_any(Any),
    pure("maxf", &[Any], |args| Ok(args.iter().map(float).fold(f64::NAN, f64::max).into()))
        .and_any(Any),
    pure("minf", &[Any], |args| Ok(args.iter().map(float).fold(f64::NAN, f64::min).into()))
        .and_any(Any),
    pure("add1f", &[Any], |args| decimal(&[args[0].clone(), 1.0.into()], |a, b| Some(a + b))),
    pure("addf", &[], |args| decimal(&args, |a, b| Some(a + b))).and_any(Any),
    pure("subf", &[Any], |args| decimal(&args, |a, b| Some(a - b))).and_any(Any),
    pure("mulf", &[Any], |args| decimal(&args, |a, b| Some(a * b))).and_any(Any),
    pure("divf", &[Any], |args| {
        decimal(&args, |a, b| {
            (!b.is_zero()).then(|| (a / b).with_scale_round(DIVISION_PLACES, RoundingMode::HalfUp))
        })
    })
    .and_any(Any),
    pure("floor", &[Any], |args| Ok(float(&args[0]).floor().into())),
    pure("ceil", &[Any], |args| Ok(float(&args[0]).ceil().into())),
    pure("round", &[Any, Int], |args| {
        let scale = 10_f64.powi(args.int(1).clamp(-400, 400) as i32);
        let scaled = float(&args[0]) * scale;
        let is_up = scaled.fract() >= args.get(2).map_or(0.5, float);
        Ok((if is_up { scaled.ceil() } else { scaled.floor() } / scale).into())
    })
    .and_any(Float),
    pure("until", &[Int], |args| numbers(0, args.int(0), if args.int(0) < 0 { -1 } else { 1 })),
    pure("untilStep", &[Int, Int, Int], |args| numbers(args.int(0), args.int(1), args.int(2))),
    pure("seq", &[], sequence).and_any(Int),
];

pub(super) fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(number, _) => *number,
        Value::Bool(value) => (*value).into(),
        Value::Float(number) if number.abs() < i64::MAX as f64 => *number as i64,
        // What Go gives on x86-64 for a number that does not fit.
        Value::Float(_) => i64::MIN,
        Value::Str(text) => {
            let text = text.to_str_lossy();
            let whole =
                text.trim_end_matches('0').strip_suffix('.').filter(|_| text.ends_with('0'));
            literal::parse_integer(whole.unwrap_or(&text))
                .and_then(|it| it.try_into().ok())
                .unwrap_or(0)
        }
        _ => 0,
    }
}

fn float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Str(text) => literal::parse_float(&text.to_str_lossy()).unwrap_or(0.0),
        _ => integer(value) as f64,
    }
}

fn fold(args: Args<'_>, operation: fn(i64, i64) -> i64) -> Result {
    Ok(Value::int64(args.iter().map(integer).reduce(operation).unwrap_or(0)))
}

fn divide(args: Args<'_>, operation: fn(i64, i64) -> i64) -> Result {
    if integer(&args[1]) == 0 { Err(BY_ZERO.into()) } else { fold(args, operation) }
}

/// Sprig computes in decimals, so that 0.1 + 0.2 is 0.3.
fn decimal(
    values: &[Value],
    operation: fn(BigDecimal, BigDecimal) -> Option<BigDecimal>,
) -> Result {
    let read = |value| format!("{:e}", float(value)).parse().map_err(|_| "a number is not finite");
    let mut result = values.first().map_or(Ok(BigDecimal::zero()), read)?;
    for value in values.iter().skip(1) {
        result = operation(result, read(value)?).ok_or(BY_ZERO)?;
    }
    Ok(result.to_scientific_notation().parse::<f64>().unwrap_or_default().into())
}

fn numbers(start: i64, stop: i64, step: i64) -> Result {
    let is_towards = step != 0 && (stop < start) == (step < 0);
    let count = if is_towards { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    if count > MAX_ITEMS as u64 {
        return Err(format!("the list would have more than {MAX_ITEMS} items"));
    }
    let number = |index: i64| Value::int(start.wrapping_add(index.wrapping_mul(step)));
    Ok(Value::list(&types::INTS, (0..count as i64).map(number)))
}

fn sequence(args: Args<'_>) -> Result {
    let (start, step, end) = match args.iter().map(Value::integer).collect::<Vec<_>>()[..] {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let list = to_text(&numbers(start, end.wrapping_add(direction), step.unwrap_or(direction))?)?;
    Ok(list[1..list.len() - 1].into())
}
