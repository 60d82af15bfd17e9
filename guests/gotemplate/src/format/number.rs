//! Numbers as `fmt` prints them.

use super::printer::Flags;

/// No `float64` has more digits after its point, and Rust refuses a far larger precision.
const MAX_PRECISION: usize = 1100;

fn sign(is_negative: bool, flags: Flags) -> &'static str {
    match (is_negative, flags.plus, flags.space) {
        (true, ..) => "-",
        (_, true, _) => "+",
        (.., true) => " ",
        _ => "",
    }
}

fn zeros_before(digits: &str, width: usize) -> String {
    "0".repeat(width.saturating_sub(digits.len())) + digits
}

/// The width to which the flag `0` fills the digits after `sign`.
fn zero_width(flags: Flags, sign: &str) -> usize {
    flags.width.filter(|_| flags.zero).unwrap_or(0).saturating_sub(sign.len())
}

pub(super) fn integer(number: i64, verb: char, flags: Flags) -> String {
    if number == 0 && flags.precision == Some(0) {
        return String::new();
    }
    let (magnitude, sign) = (number.unsigned_abs(), sign(number < 0, flags));
    let (digits, prefix) = match verb {
        'b' => (format!("{magnitude:b}"), "0b"),
        'o' | 'O' => (format!("{magnitude:o}"), "0"),
        'x' => (format!("{magnitude:x}"), "0x"),
        'X' => (format!("{magnitude:X}"), "0X"),
        _ => (magnitude.to_string(), ""),
    };
    let digits = zeros_before(&digits, flags.precision.unwrap_or(zero_width(flags, sign)));
    let has_prefix = flags.sharp && !(prefix == "0" && digits.starts_with('0'));
    [sign, if verb == 'O' { "0o" } else { "" }, if has_prefix { prefix } else { "" }, &digits]
        .concat()
}

pub(super) fn float(number: f64, verb: char, flags: Flags) -> String {
    let (magnitude, precision) = (number.abs(), flags.precision.map(|it| it.min(MAX_PRECISION)));
    let sign = sign(number.is_sign_negative() && !number.is_nan(), flags);
    let mut digits = match verb.to_ascii_lowercase() {
        _ if number.is_nan() => return format!("{sign}NaN"),
        _ if number.is_infinite() => {
            return format!("{}Inf", if sign.is_empty() { "+" } else { sign });
        }
        'f' => format!("{magnitude:.0$}", precision.unwrap_or(6)),
        'e' => go_exponent(&format!("{magnitude:.0$e}", precision.unwrap_or(6))),
        'b' | 'x' => binary(magnitude, verb == 'b'),
        _ => general(magnitude, precision),
    };
    if flags.sharp && verb != 'b' {
        let is_general = matches!(verb, 'v' | 'g' | 'G' | 'x');
        digits = with_point(&digits, if is_general { precision.unwrap_or(6) } else { 0 });
    }
    if verb.is_uppercase() {
        digits.make_ascii_uppercase();
    }
    [sign, &zeros_before(&digits, zero_width(flags, sign))].concat()
}

/// `strconv.FormatFloat(number, 'g', -1, 64)`, which is also `%v`.
pub fn shortest_float(number: f64) -> String {
    float(number, 'g', Flags::default())
}

/// Go's exponents have a sign and two digits.
fn go_exponent(scientific: &str) -> String {
    let (digits, exponent) = split_exponent(scientific);
    format!("{digits}e{exponent:+03}")
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    let (digits, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    (digits, exponent.parse().unwrap_or_default())
}

/// `%g`: as `%e` for a large or small exponent, and else as `%f`, without trailing zeros.
fn general(magnitude: f64, precision: Option<usize>) -> String {
    let precision = precision.map(|digits| digits.max(1));
    let scientific = match precision {
        Some(digits) => format!("{magnitude:.0$e}", digits - 1),
        None => format!("{magnitude:e}"),
    };
    let (digits, exponent) = split_exponent(&scientific);
    let digits = if digits.contains('.') { digits.trim_end_matches('0') } else { digits };
    let digits = digits.trim_end_matches('.');
    if exponent < -4 || exponent >= precision.map_or(6, |it| it as i32) {
        return format!("{digits}e{exponent:+03}");
    }
    let decimals = (digits.len().saturating_sub(2) as i32 - exponent).max(0);
    format!("{magnitude:.0$}", decimals as usize)
}

/// `%b` or `%x`: with a power of two.
fn binary(magnitude: f64, is_decimal: bool) -> String {
    const FRACTION_BITS: i32 = 52;
    let (bits, one) = (magnitude.to_bits(), 1 << FRACTION_BITS);
    let (fraction, biased) = (bits % one, (bits / one) as i32);
    let (whole, exponent) = (u64::from(biased > 0), biased.max(1) - 1023);
    if is_decimal {
        return format!("{}p{:+}", whole * one + fraction, exponent - FRACTION_BITS);
    }
    let digits = format!("{whole}.{fraction:013x}");
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    format!("0x{digits}p{:+03}", if bits == 0 { 0 } else { exponent })
}

/// The flag `#`: a point, and zeros up to `significant` digits.
fn with_point(number: &str, significant: usize) -> String {
    let mark = if number.starts_with("0x") { 'p' } else { 'e' };
    let (digits, exponent) = number.split_at(number.find(mark).unwrap_or(number.len()));
    let present = digits.replace('.', "").trim_start_matches('0').len().max(1);
    let point = if digits.contains('.') { "" } else { "." };
    [digits, point, &"0".repeat(significant.saturating_sub(present)), exponent].concat()
}
