//! Functions on arrays and sets, most of them from Rego v0.

use std::collections::BTreeSet;

use regorus::Value;

use super::{Builtin, array, items};

pub(super) const BUILTINS: &[Builtin] = &[
    ("all", 1, |a| Some(items(&a[0])?.iter().all(|it| **it == Value::Bool(true)).into())),
    ("any", 1, |a| Some(items(&a[0])?.iter().any(|it| **it == Value::Bool(true)).into())),
    ("array.flatten", 1, |a| {
        let inner = |item: &Value| item.as_array().map_or(vec![item.clone()], |it| it.to_vec());
        Some(array(a[0].as_array().ok()?.iter().flat_map(inner)))
    }),
    ("cast_array", 1, |a| Some(array(items(&a[0])?.into_iter().cloned()))),
    ("cast_boolean", 1, |a| matches!(a[0], Value::Bool(_)).then(|| a[0].clone())),
    ("cast_null", 1, |a| matches!(a[0], Value::Null).then(|| a[0].clone())),
    ("cast_object", 1, |a| matches!(a[0], Value::Object(_)).then(|| a[0].clone())),
    ("cast_set", 1, |a| Some(BTreeSet::from_iter(items(&a[0])?.into_iter().cloned()).into())),
    ("cast_string", 1, |a| matches!(a[0], Value::String(_)).then(|| a[0].clone())),
    ("set_diff", 2, |a| Some(a[0].as_set().ok()?.difference(a[1].as_set().ok()?).into())),
];
