//! Resource quantities: comparing, adding, and Kubernetes' canonical form.

use std::{borrow::Cow, cmp::Ordering, fmt};

use serde_json::Value;

use crate::quantity_syntax::{BINARY, DECIMAL, NANO, Notation, QuantityParts};

const MILLI: i64 = -3;

/// An amount such as `500m` or `1.5Gi`: `digits` times ten to the `power`. It holds up to 38 digits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    digits: i128,
    power: i64,
    notation: Notation,
}

impl Quantity {
    /// Parses `value`. Anything that is not a quantity gives zero.
    pub fn of(value: &Value) -> Self {
        value.as_str().and_then(parse).and_then(|parts| amount(&parts)).unwrap_or_default()
    }

    /// The canonical form of `value`, if it is a quantity. With `round`, it is rounded up to
    /// thousandths.
    pub(crate) fn canonicalize(value: &Value, round: bool) -> Option<String> {
        let text = match value {
            Value::String(text) => Cow::Borrowed(text.trim()),
            Value::Number(number) if !number.is_f64() => number.to_string().into(),
            // Format a float as kubectl does.
            _ => match value.as_f64()? {
                n if n == 0.0 || (1e-6..1e21).contains(&n.abs()) => n.to_string().into(),
                n if n.abs() < 1.0 => format!("{n:e}").into(),
                n => format!("{n:e}").replace('e', "e+").into(),
            },
        };
        let (parts, min_power) = (parse(&text)?, if round { MILLI } else { NANO });
        Some(match amount(&parts) {
            Some(amount) if !looks_canonical(&parts, min_power) => {
                amount.round_up(min_power).to_string()
            }
            _ => text.into_owned(),
        })
    }

    /// The sum, in the notation of the first of the two that is not zero.
    pub fn plus(self, other: Self) -> Self {
        let power = self.power.min(other.power);
        let sum = || self.digits_at(power)?.checked_add(other.digits_at(power)?);
        match sum() {
            _ if self.digits == 0 => other,
            Some(digits) => Self { digits, power, ..self },
            // The smaller term is below the precision of the larger.
            None => self.max(other),
        }
    }

    /// Whether it is more than zero.
    pub fn is_positive(self) -> bool {
        self.digits > 0
    }

    /// The amount in thousandths, rounded away from zero, if that fits.
    pub fn thousandths(self) -> Option<i128> {
        self.round_up(MILLI).digits_at(MILLI)
    }

    /// The digits of the same amount at a `power` that is no higher, if they fit.
    fn digits_at(self, power: i64) -> Option<i128> {
        if self.digits == 0 {
            return Some(0);
        }
        self.digits.checked_mul(10i128.checked_pow((self.power - power).try_into().ok()?)?)
    }

    /// Rounds away from zero, to a multiple of ten to the `power`.
    fn round_up(self, power: i64) -> Self {
        if self.power >= power {
            return self;
        }
        let unit = u32::try_from(power - self.power).ok().and_then(|n| 10u128.checked_pow(n));
        let size = self.digits.unsigned_abs().div_ceil(unit.unwrap_or(u128::MAX));
        Self { digits: size as i128 * self.digits.signum(), power, ..self }
    }
}

/// The parts of `text`, if it is a quantity whose exponent fits in 32 bits.
fn parse(text: &str) -> Option<QuantityParts<'_>> {
    QuantityParts::parse(text).ok().filter(|parts| i32::try_from(parts.exponent).is_ok())
}

/// The amount that `parts` denote, or `None` if it has too many digits.
fn amount(parts: &QuantityParts<'_>) -> Option<Quantity> {
    let fraction = parts.fraction.trim_end_matches('0');
    let digits = (parts.whole.bytes().chain(fraction.bytes()))
        .try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    let (notation, power) = (parts.notation, -(fraction.len() as i64));
    let mut amount = Quantity { digits, power, notation };
    if notation == Notation::Binary {
        amount.digits = digits.checked_mul(1 << parts.exponent)?;
        amount = amount.min(Quantity { digits: i64::MAX.into(), power: 0, notation });
    } else {
        amount.power += parts.exponent;
    }
    amount.digits *= if parts.negative { -1 } else { 1 };
    Some(amount.round_up(NANO))
}

/// The API server's own quick test for text to keep as it is written, such as `+1` and `1.500`.
fn looks_canonical(parts: &QuantityParts<'_>, min_power: i64) -> bool {
    let (whole, fraction) = (parts.whole.trim_start_matches('0'), parts.fraction);
    if parts.notation == Notation::Binary {
        return parts.fits_int64() && whole.parse::<u64>().is_ok_and(|number| number % 8 != 0);
    }
    let power = parts.exponent - fraction.len() as i64;
    let zeros = whole.bytes().chain(fraction.bytes()).rev().take_while(|d| *d == b'0').count();
    parts.fits_int64() && power >= min_power && power % 3 == 0 && !whole.is_empty() && zeros < 3
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mut digits, mut power, notation } = *self;
        if digits == 0 {
            return f.write_str("0");
        }
        while digits % 10 == 0 {
            (digits, power) = (digits / 10, power + 1);
        }
        if notation == Notation::Binary
            && let Some(whole) = (Self { digits, power, notation }).digits_at(0)
            && whole.abs() >= 1024
        {
            let index = (whole.trailing_zeros() as usize / 10).min(BINARY.len() - 1);
            return write!(f, "{}{}", whole >> (10 * index), BINARY[index]);
        }
        let zeros = power.rem_euclid(3);
        write!(f, "{digits}{}", "0".repeat(zeros as usize))?;
        match power - zeros {
            0 => Ok(()),
            power if notation == Notation::Exponent => write!(f, "e{power}"),
            // Above `E` the API server also writes no suffix.
            power => f.write_str(DECIMAL.get(((power - NANO) / 3) as usize).unwrap_or(&"")),
        }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        let power = self.power.min(other.power);
        match (self.digits_at(power), other.digits_at(power)) {
            (Some(left), Some(right)) => left.cmp(&right),
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}
