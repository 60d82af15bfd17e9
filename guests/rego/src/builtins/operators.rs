//! The functions that stand for operators and loops in a rewritten module.

use regorus::Value;

use super::{Builtin, array};

pub(crate) const PLUS: &str = "internal.plus";
pub(crate) const MINUS: &str = "internal.minus";
pub(crate) const TIMES: &str = "internal.times";
pub(crate) const DIVIDE: &str = "internal.divide";
pub(crate) const REMAINDER: &str = "internal.remainder";
pub(crate) const AND: &str = "internal.and";
pub(crate) const OR: &str = "internal.or";
/// Gives its argument, if that is an array, a set or an object.
pub(crate) const COLLECTION: &str = "internal.collection";
/// Gives an array of each path in its argument, with the value there.
pub(crate) const WALK: &str = "internal.walk";

pub(super) const BUILTINS: &[Builtin] = &[
    (PLUS, 2, |a| Some(a[0].as_number().ok()?.add(a[1].as_number().ok()?).ok()?.into())),
    (MINUS, 2, |a| match (&a[0], &a[1]) {
        (Value::Set(one), Value::Set(other)) => Some(one.difference(other).into()),
        (Value::Number(one), Value::Number(other)) => Some(one.sub(other).ok()?.into()),
        _ => None,
    }),
    (TIMES, 2, |a| Some(a[0].as_number().ok()?.mul(a[1].as_number().ok()?).ok()?.into())),
    (DIVIDE, 2, |a| {
        Some(a[0].as_number().ok()?.clone().divide(a[1].as_number().ok()?).ok()?.into())
    }),
    (REMAINDER, 2, |a| {
        Some(a[0].as_number().ok()?.clone().modulo(a[1].as_number().ok()?).ok()?.into())
    }),
    (AND, 2, |a| Some(a[0].as_set().ok()?.intersection(a[1].as_set().ok()?).into())),
    (OR, 2, |a| Some(a[0].as_set().ok()?.union(a[1].as_set().ok()?).into())),
    (COLLECTION, 1, |a| {
        matches!(a[0], Value::Array(_) | Value::Set(_) | Value::Object(_)).then(|| a[0].clone())
    }),
    (WALK, 1, |a| {
        let mut found = Vec::new();
        walk(&a[0], &mut Vec::new(), &mut found);
        Some(found.into())
    }),
];

fn walk(value: &Value, path: &mut Vec<Value>, found: &mut Vec<Value>) {
    found.push(array([path.clone().into(), value.clone()]));
    let children: Vec<(Value, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, it)| (index.into(), it)).collect()
        }
        Value::Set(items) => items.iter_sorted().map(|it| (it.clone(), it)).collect(),
        Value::Object(fields) => fields.iter_sorted().map(|(key, it)| (key.clone(), it)).collect(),
        _ => return,
    };
    for (key, child) in children {
        path.push(key);
        walk(child, path, found);
        path.pop();
    }
}
