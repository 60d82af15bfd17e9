//! What `.name` selects in a value, and what `range` visits.

use std::{rc::Rc, vec};

use bstr::ByteSlice;

use crate::{Str, Type, Value};

/// The field or map entry `name`. Methods are the executor's to find.
pub(crate) fn field(receiver: &Value, name: &[u8], has_arguments: bool) -> Result<Value, String> {
    let exported = || name.to_str().ok().filter(|it| it.starts_with(char::is_uppercase));
    let found = match receiver {
        Value::Untyped => return Ok(Value::Untyped),
        Value::Nil => return Err(format!("cannot read `.{}` of nil", name.as_bstr())),
        Value::Map(map) => Some(map.get_or_zero(name)),
        _ => exported().and_then(|name| receiver.field(name)).cloned(),
    };
    match found {
        None => Err(format!("cannot read `.{}` of type {}", name.as_bstr(), receiver.ty().name)),
        Some(_) if has_arguments => {
            Err(format!("`.{}` is given arguments, but is not a method", name.as_bstr()))
        }
        Some(value) => Ok(value),
    }
}

/// The keys and values that a `range` has yet to visit.
pub(crate) enum Items {
    Count(std::ops::Range<i64>, &'static Type),
    List(Rc<Vec<Value>>, usize),
    Map(vec::IntoIter<(Str, Value)>),
}

impl Items {
    /// `None` if there is nothing to visit.
    pub(crate) fn of(value: &Value, has_key: bool) -> Result<Option<Self>, String> {
        let items = match (value, value.items()) {
            (Value::Nil | Value::Untyped, _) => return Ok(None),
            (Value::Int(..), _) if has_key => {
                return Err("a `range` over a number has only one variable".into());
            }
            (Value::Int(end, ty), _) => return Ok((*end > 0).then_some(Self::Count(0..*end, ty))),
            (Value::Map(map), _) => Self::Map(map.pairs().into_iter()),
            (_, Some(items)) => Self::List(items, 0),
            _ => return Err(format!("cannot `range` over type {}", value.ty().name)),
        };
        Ok(value.is_true().then_some(items))
    }
}

impl Iterator for Items {
    type Item = (Value, Value);

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Count(numbers, ty) => {
                numbers.next().map(|it| (Value::int(it), Value::Int(it, ty)))
            }
            Self::List(items, index) => {
                let item = (Value::int(*index as i64), items.get(*index)?.clone());
                *index += 1;
                Some(item)
            }
            Self::Map(entries) => entries.next().map(|(key, value)| (key.into(), value)),
        }
    }
}
