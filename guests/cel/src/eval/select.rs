//! Selecting fields and elements.

use super::Scope;
use crate::{
    Error, Outcome, Value,
    node::{Key, Node, Step},
    trace::Observer,
};

impl<'a> Scope<'a, '_> {
    /// From the first optional on, a missing key gives an empty optional instead of an error.
    #[inline(never)]
    pub(super) fn path<'p>(
        &mut self,
        root: &'p Node,
        steps: &'p [Step],
        observer: &mut impl Observer<'a, 'p>,
    ) -> Outcome<'a> {
        let first = match root {
            Node::Variable(variable) if observer.tracer().is_none() => {
                self.variable(*variable, None, observer)
            }
            _ => self.joined(root, observer),
        };
        let (mut value, mut optional) = match first? {
            none @ Value::Optional(None) => return Ok(none),
            Value::Optional(Some(value)) => (*value, true),
            value => (value, false),
        };
        for step in steps {
            optional |= step.optional;
            let found = match (&step.key, value) {
                (Key::Field(name), Value::Map(map)) => map.field(name),
                (Key::Field(name), _) => index(value, Value::Str(name))?,
                (Key::Computed(key), _) => index(value, self.joined(key, observer)?)?,
            };
            observer.charge(|| u64::from(found.is_some() || !optional));
            value = match found {
                Some(found) => found,
                None if optional => return Ok(Value::Optional(None)),
                None => return Err(self.missing(value, &step.key)),
            };
        }
        Ok(if optional { Value::optional(self.arena, Some(value)) } else { value })
    }

    /// The error for a missing key. It quotes only a literal key: a computed one may be secret.
    #[cold]
    #[inline(never)]
    fn missing(&self, container: Value<'a>, key: &Key) -> Error<'a> {
        let problem =
            if let Value::List(_) = container { "index out of bounds" } else { "no such key" };
        let literal = match key {
            Key::Field(name) => Some(Value::Str(name)),
            Key::Computed(node) => node.constant(),
        };
        match literal {
            Some(Value::Str(name)) => Error::format(self.arena, format_args!("{problem}: {name}")),
            Some(Value::Int(index)) => {
                Error::format(self.arena, format_args!("{problem}: {index}"))
            }
            Some(Value::Bool(key)) => Error::format(self.arena, format_args!("{problem}: {key}")),
            _ => Error(problem),
        }
    }
}

pub(super) fn has<'a>(operand: Value<'a>, field: &'a str) -> Outcome<'a> {
    let found = match operand {
        Value::Map(map) => map.field(field),
        Value::Optional(Some(value)) => index(*value, Value::Str(field))?,
        _ => index(operand, Value::Str(field))?,
    };
    Ok(Value::Bool(found.is_some()))
}

/// `container[key]`. A value that is not a container has no keys.
#[inline(never)]
pub(crate) fn index<'a>(
    container: Value<'a>,
    key: Value<'a>,
) -> Result<Option<Value<'a>>, Error<'a>> {
    let position = match (container, key) {
        (Value::List(_), Value::Int(index)) => usize::try_from(index).ok(),
        (Value::List(_), Value::Uint(index)) => usize::try_from(index).ok(),
        (Value::List(_), Value::Double(index)) if index.fract() == 0.0 => {
            (index >= 0.0).then_some(index as usize)
        }
        (Value::List(_), Value::Str(_)) => {
            return Err(Error("unsupported index type 'string' in list"));
        }
        (Value::List(_), _) => return Err(Error("unsupported index value in list")),
        (_, Value::Str(_) | Value::Int(_) | Value::Uint(_) | Value::Bool(_) | Value::Double(_)) => {
            None
        }
        _ => return Err(Error("invalid qualifier type")),
    };
    Ok(match container {
        Value::List(items) => position.and_then(|position| items.get(position)).copied(),
        Value::Map(map) => map.get(&key),
        Value::Object(object) => object.fields.get(&key),
        _ => None,
    })
}
