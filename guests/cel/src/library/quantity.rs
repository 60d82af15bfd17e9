//! Resource quantities, such as `100m` and `1.5Gi`.

use std::cmp::Ordering;

use plimsoll_defaults::{Notation, QuantityError, QuantityParts};

use crate::{Arena, Error, Outcome, Value, Value::*};

const NANO: i32 = -9;
/// An `i128` holds this many digits, with room to add two of them.
const MAX_DIGITS: usize = 37;
const MALFORMED: Error<'_> = Error(
    "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
);

overloads! { arena;
    function "quantity"(Str(text)) => wrap(arena, Amount::parse(text)?);
    function "isQuantity"(Str(text)) => Ok(Bool(Amount::parse(text).is_ok()));
    function "sign"(Quantity(amount)) => Ok(Int(amount.digits.signum() as i64));
    method "isInteger"(Quantity(amount)) => Ok(Bool(amount.as_integer().is_some()));
    method "asInteger"(Quantity(amount)) => amount.as_integer().map(Int).ok_or(Error("cannot convert value to integer"));
    method "asApproximateFloat"(Quantity(amount)) => Ok(Double(amount.as_double()));
    method "add"(Quantity(a), Quantity(b)) => wrap(arena, a.add(*b, 1));
    method "add"(Quantity(a), Int(b)) => wrap(arena, a.add(b.into(), 1));
    method "sub"(Quantity(a), Quantity(b)) => wrap(arena, a.add(*b, -1));
    method "sub"(Quantity(a), Int(b)) => wrap(arena, a.add(b.into(), -1));
    method "compareTo"(Quantity(a), Quantity(b)) => Ok(Int(a.compare(b) as i64));
    method "isLessThan"(Quantity(a), Quantity(b)) => Ok(Bool(a.compare(b).is_lt()));
    method "isGreaterThan"(Quantity(a), Quantity(b)) => Ok(Bool(a.compare(b).is_gt()));
}

fn wrap(arena: &Arena, amount: Amount) -> Outcome<'_> {
    Ok(Value::Quantity(arena.alloc(amount)))
}

/// A resource quantity: `digits` times ten to the `power`.
#[derive(Clone, Copy, Debug)]
pub struct Amount {
    digits: i128,
    power: i32,
    /// Whether Kubernetes would store it in 64 bits. If not, `isInteger` is always false.
    compact: bool,
}

impl From<i64> for Amount {
    fn from(number: i64) -> Self {
        Self { digits: number.into(), power: 0, compact: true }
    }
}

/// A plain decimal number, unless that would be very long.
impl std::fmt::Display for Amount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (sign, places) = (if self.digits < 0 { "-" } else { "" }, self.power.unsigned_abs());
        let (digits, width) = (self.digits.unsigned_abs(), places as usize);
        match self.power {
            _ if digits == 0 => f.write_str("0"),
            0..=18 => write!(f, "{sign}{digits}{}", "0".repeat(width)),
            -18..0 => {
                let unit = 10u128.pow(places);
                let text = format!("{sign}{}.{:0width$}", digits / unit, digits % unit);
                f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
            }
            power => write!(f, "{sign}{digits}e{power}"),
        }
    }
}

impl Amount {
    fn parse(text: &str) -> Result<Self, Error<'static>> {
        let parts = QuantityParts::parse(text).map_err(|error| match error {
            QuantityError::Format => MALFORMED,
            QuantityError::Suffix => Error("unable to parse quantity's suffix"),
        })?;
        let QuantityParts { negative, whole, fraction, notation, exponent } = parts;
        // Kubernetes truncates the exponent to 32 bits too.
        let exponent = exponent as i32;
        let (power, shift) =
            if notation == Notation::Binary { (0, exponent) } else { (exponent, 0) };
        let mut power = power.saturating_sub(fraction.len() as i32);
        let compact = parts.fits_int64() && power >= NANO;
        if !compact && whole.is_empty() && fraction.is_empty() {
            return Err(Error("unable to parse numeric part of quantity"));
        }

        let (mut digits, mut inexact) = (0i128, false);
        let full = 10i128.pow(MAX_DIGITS as u32 - 1) >> shift;
        for digit in whole.bytes().chain(fraction.bytes()) {
            if digits < full {
                digits = digits * 10 + i128::from(digit - b'0');
            } else {
                power = power.saturating_add(1);
                inexact |= digit != b'0';
            }
        }
        let mut amount = Self { digits: (digits + i128::from(inexact)) << shift, power, compact };
        if !compact {
            amount = amount.in_nanos();
            if shift > 0 && amount.compare(&i64::MAX.into()).is_gt() {
                amount = Self { compact, ..i64::MAX.into() };
            }
        }
        Ok(Self { digits: if negative { -amount.digits } else { amount.digits }, ..amount })
    }

    /// Rounds a magnitude up to a whole number of billionths.
    fn in_nanos(self) -> Self {
        let digits = if self.power < NANO {
            let unit = 10u128.checked_pow(self.power.abs_diff(NANO)).unwrap_or(u128::MAX);
            Some(self.digits.unsigned_abs().div_ceil(unit) as i128)
        } else {
            self.digits_at(NANO)
        };
        digits.map_or(self, |digits| Self { digits, power: NANO, ..self })
    }

    /// The digits of the same amount at a `power` that is no higher, if they fit.
    fn digits_at(&self, power: i32) -> Option<i128> {
        match self.digits {
            0 => Some(0),
            digits => digits.checked_mul(10i128.checked_pow(self.power.abs_diff(power))?),
        }
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let power = self.power.min(other.power);
        match (self.digits_at(power), other.digits_at(power)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }

    fn add(self, other: Self, sign: i128) -> Self {
        let other = Self { digits: other.digits * sign, ..other };
        let compact = self.compact && other.compact;
        let (mut fine, coarse) =
            if self.power <= other.power { (self, other) } else { (other, self) };
        loop {
            match (self.digits, other.digits, fine.digits) {
                (_, 0, _) => return Self { compact, ..self },
                (0, _, _) => return Self { compact, ..other },
                (_, _, 0) => return Self { compact: false, ..coarse },
                _ => {}
            }
            if let Some(digits) =
                coarse.digits_at(fine.power).and_then(|digits| digits.checked_add(fine.digits))
            {
                return Self {
                    digits,
                    power: fine.power,
                    compact: compact && i64::try_from(digits).is_ok(),
                };
            }
            if fine.power >= coarse.power {
                let digits = coarse.digits / 10 + fine.digits / 10;
                return Self { digits, power: fine.power.saturating_add(1), compact: false };
            }
            fine = Self { digits: fine.digits / 10, power: fine.power + 1, compact: false };
        }
    }

    fn as_integer(&self) -> Option<i64> {
        (self.compact && self.power >= 0).then(|| self.digits_at(0)?.try_into().ok())?
    }

    /// Rounds as Kubernetes does, by multiplying with the nearest double to the power of ten.
    fn as_double(&self) -> f64 {
        let ten_to = |power: u32| format!("1e{power}").parse().unwrap_or(f64::INFINITY);
        let scale = ten_to(self.power.unsigned_abs());
        self.digits as f64 * if self.power < 0 { 1.0 / scale } else { scale }
    }
}
