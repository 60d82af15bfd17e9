//! The binary operators that evaluate both sides.

use std::cmp::Ordering;

use cel::common::ast::operators as names;

use crate::{Arena, Error, Outcome, Value, Value::*, library::time, value::bytes_equal};

pub(crate) const OVERFLOW: Error<'_> = Error("integer overflow");
pub(crate) const UNSIGNED_OVERFLOW: Error<'_> = Error("unsigned integer overflow");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            names::EQUALS => Self::Equal,
            names::NOT_EQUALS => Self::NotEqual,
            names::LESS => Self::Less,
            names::LESS_EQUALS => Self::LessOrEqual,
            names::GREATER => Self::Greater,
            names::GREATER_EQUALS => Self::GreaterOrEqual,
            names::IN => Self::In,
            names::ADD => Self::Add,
            names::SUBSTRACT => Self::Subtract,
            names::MULTIPLY => Self::Multiply,
            names::DIVIDE => Self::Divide,
            names::MODULO => Self::Remainder,
            _ => return None,
        })
    }

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::In => "in",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }

    pub(crate) fn returns_bool(self) -> bool {
        !matches!(
            self,
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Remainder
        )
    }

    /// The result of the most common comparisons, without the call that [`Self::apply`] takes.
    #[inline(always)]
    pub(crate) fn shortcut(self, left: &Value<'_>, right: &Value<'_>) -> Option<bool> {
        let when_equal = match self {
            Self::Equal => true,
            Self::NotEqual => false,
            _ => return None,
        };
        let is_equal = match (left, right) {
            (Str(a), Str(b)) => bytes_equal(a.as_bytes(), b.as_bytes()),
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (_, Null) => matches!(left, Null),
            _ => return None,
        };
        Some(is_equal == when_equal)
    }

    #[inline(never)]
    pub(crate) fn apply<'a>(
        self,
        arena: &'a Arena,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Outcome<'a> {
        let order = || compare(&left, &right).map_err(|error| self.explain(&left, error));
        Ok(Bool(match self {
            Self::Equal if is_incomparable(&left, &right) => return Err(Error::NO_OVERLOAD),
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => order()?.is_lt(),
            Self::LessOrEqual => order()?.is_le(),
            Self::Greater => order()?.is_gt(),
            Self::GreaterOrEqual => order()?.is_ge(),
            Self::In => match right {
                List(items) => items.contains(&left),
                Map(map) => map.get(&left).is_some(),
                _ => return Err(Error::NO_OVERLOAD),
            },
            _ => return self.arithmetic(arena, left, right),
        }))
    }

    fn arithmetic<'a>(self, arena: &'a Arena, left: Value<'a>, right: Value<'a>) -> Outcome<'a> {
        use Operator::{Add, Divide, Multiply, Remainder, Subtract};
        let int = |result: Option<i64>| result.map(Int).ok_or(OVERFLOW);
        let uint = |result: Option<u64>| result.map(Uint).ok_or(UNSIGNED_OVERFLOW);
        let duration = |result: Option<i64>| result.map(Duration).ok_or(OVERFLOW);
        match (self, left, right) {
            (Divide, Int(_), Int(0)) | (Divide, Uint(_), Uint(0)) => Err(Error("division by zero")),
            (Remainder, Int(_), Int(0)) | (Remainder, Uint(_), Uint(0)) => {
                Err(Error("modulus by zero"))
            }
            (Add, Int(a), Int(b)) => int(a.checked_add(b)),
            (Subtract, Int(a), Int(b)) => int(a.checked_sub(b)),
            (Multiply, Int(a), Int(b)) => int(a.checked_mul(b)),
            (Divide, Int(a), Int(b)) => int(a.checked_div(b)),
            (Remainder, Int(a), Int(b)) => int(a.checked_rem(b)),
            (Add, Uint(a), Uint(b)) => uint(a.checked_add(b)),
            (Subtract, Uint(a), Uint(b)) => uint(a.checked_sub(b)),
            (Multiply, Uint(a), Uint(b)) => uint(a.checked_mul(b)),
            (Divide, Uint(a), Uint(b)) => uint(a.checked_div(b)),
            (Remainder, Uint(a), Uint(b)) => uint(a.checked_rem(b)),
            (Add, Double(a), Double(b)) => Ok(Double(a + b)),
            (Subtract, Double(a), Double(b)) => Ok(Double(a - b)),
            (Multiply, Double(a), Double(b)) => Ok(Double(a * b)),
            (Divide, Double(a), Double(b)) => Ok(Double(a / b)),
            (Add, Str(a), Str(b)) => {
                let mut joined =
                    bumpalo::collections::String::with_capacity_in(a.len() + b.len(), arena);
                joined.push_str(a);
                joined.push_str(b);
                Ok(Str(joined.into_bump_str()))
            }
            (Add, Bytes(a), Bytes(b)) => Ok(Bytes(concat(arena, a, b))),
            (Add, List(a), List(b)) => Ok(List(concat(arena, a, b))),
            (Add, Duration(a), Duration(b)) => duration(a.checked_add(b)),
            (Subtract, Duration(a), Duration(b)) => duration(a.checked_sub(b)),
            (Add, Timestamp(seconds, nanos, zone), Duration(span))
            | (Add, Duration(span), Timestamp(seconds, nanos, zone)) => {
                time::timestamp(time::nanos(seconds, nanos) + i128::from(span), zone)
            }
            (Subtract, Timestamp(seconds, nanos, zone), Duration(span)) => {
                time::timestamp(time::nanos(seconds, nanos) - i128::from(span), zone)
            }
            (Subtract, Timestamp(a, x, _), Timestamp(b, y, _)) => {
                duration((time::nanos(a, x) - time::nanos(b, y)).try_into().ok())
            }
            _ => Err(self.explain(&left, Error::NO_OVERLOAD)),
        }
    }

    /// The API server names the operator if its left side has no such operation at all.
    #[cold]
    fn explain(self, left: &Value<'_>, error: Error<'static>) -> Error<'static> {
        match (self, left) {
            (Self::Add, List(_)) => error,
            (_, Null | Map(_) | List(_) | Optional(_)) => Error(match self {
                Self::Less => "no such overload: _<_",
                Self::LessOrEqual => "no such overload: _<=_",
                Self::Greater => "no such overload: _>_",
                Self::GreaterOrEqual => "no such overload: _>=_",
                Self::Add => "no such overload: _+_",
                Self::Subtract => "no such overload: _-_",
                Self::Multiply => "no such overload: _*_",
                Self::Divide => "no such overload: _/_",
                Self::Remainder => "no such overload: _%_",
                Self::Equal | Self::NotEqual | Self::In => error.0,
            }),
            _ => error,
        }
    }
}

/// Kubernetes' own types refuse `==` with another type, where CEL's are just unequal.
fn is_incomparable(left: &Value<'_>, right: &Value<'_>) -> bool {
    matches!(left, Quantity(_) | Url(_) | Ip(_) | Cidr(_) | Semver(_) | Format(_))
        && !matches!(right, Null)
        && left.type_name() != right.type_name()
}

fn compare(left: &Value<'_>, right: &Value<'_>) -> Result<Ordering, Error<'static>> {
    left.order(right).ok_or_else(|| match (left.as_double(), right.as_double()) {
        (Some(_), Some(_)) => Error("NaN values cannot be ordered"),
        _ => Error::NO_OVERLOAD,
    })
}

fn concat<'a, T: Copy>(arena: &'a Arena, a: &'a [T], b: &'a [T]) -> &'a [T] {
    match (a, b) {
        (only, []) | ([], only) => only,
        _ => arena.alloc_slice_fill_with(a.len() + b.len(), |i| {
            a.get(i).copied().unwrap_or_else(|| b[i - a.len()])
        }),
    }
}
