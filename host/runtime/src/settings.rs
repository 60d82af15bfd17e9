//! Merging settings as Helm merges values.
//!
//! Maps merge key by key; any other value, including a list, replaces. The user's layers are merged
//! first, and the result is merged over the defaults, where a `null` removes its key.

use serde_json::{Map, Value};

/// A module's parameters, like Helm's values.
pub type Settings = Map<String, Value>;

/// Merges `upper` over `lower`, keeping nulls.
pub fn stack(lower: &mut Settings, upper: &Settings) {
    for (key, value) in upper {
        match (lower.get_mut(key), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => stack(lower, upper),
            _ => drop(lower.insert(key.clone(), value.clone())),
        }
    }
}

/// Merges `settings` over `defaults`. A null removes its key.
pub(crate) fn apply(defaults: &mut Settings, settings: &Settings) {
    for (key, value) in settings {
        match (defaults.get_mut(key), value) {
            (_, Value::Null) => drop(defaults.remove(key)),
            (Some(Value::Object(defaults)), Value::Object(settings)) => apply(defaults, settings),
            (_, Value::Object(settings)) => {
                let mut fresh = Settings::new();
                apply(&mut fresh, settings);
                defaults.insert(key.clone(), fresh.into());
            }
            _ => drop(defaults.insert(key.clone(), value.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(defaults: Value, layers: &[Value]) -> Value {
        let mut settings = Settings::new();
        for layer in layers {
            stack(&mut settings, layer.as_object().unwrap());
        }
        let mut values = defaults.as_object().unwrap().clone();
        apply(&mut values, &settings);
        values.into()
    }

    #[test]
    fn maps_merge_and_lists_replace() {
        let defaults = json!({"a": {"x": 1, "y": 2}, "l": [1, 2]});
        let values = merged(defaults, &[json!({"a": {"y": 3}, "l": [9]})]);
        assert_eq!(values, json!({"a": {"x": 1, "y": 3}, "l": [9]}));
    }

    #[test]
    fn null_removes_a_key_at_any_depth_but_a_default_may_be_null() {
        let layer = json!({"a": {"x": null}, "new": {"z": null}, "l": [null]});
        let values = merged(json!({"a": {"x": 1, "y": 2}, "d": null}), &[layer]);
        assert_eq!(values, json!({"a": {"y": 2}, "d": null, "new": {}, "l": [null]}));
    }

    #[test]
    fn a_later_layer_overrides_a_null() {
        let layers = [json!({"a": null}), json!({"a": {"y": 2}})];
        assert_eq!(merged(json!({"a": {"x": 1}}), &layers), json!({"a": {"x": 1, "y": 2}}));
    }
}
