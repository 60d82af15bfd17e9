//! A `Module`'s `spec.rollout`, and the waves into which it divides Sites.

use std::time::Duration;

use plimsoll_contract::selector::{LabelSelector, Operator};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::resource::Site;

/// The same as a Deployment's default `progressDeadlineSeconds`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DURATION: &str = "^([0-9]{1,4}h)?([0-9]{1,4}m)?([0-9]{1,5}s)?$";

/// How a new version of a component reaches Sites.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutSpec {
    /// The waves, in order. A Site is in the first that takes it, and the Sites in none form a last one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub waves: Vec<Wave>,
    /// What happens when a wave fails.
    pub on_failure: OnFailure,
    /// How long a wave may take to become healthy, such as `90s` or `1h30m`. The default is `10m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION))]
    pub timeout: Option<String>,
    /// How long a wave must stay healthy before the next begins. The default is `0s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION))]
    pub healthy_for: Option<String>,
}

/// Some of the Sites that no earlier wave has taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Wave {
    /// Takes the Sites whose labels match.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "selector_schema")]
    pub selector: Option<LabelSelector>,
    /// Takes this share of all Sites that enable the component, such as `10%`, rounded up and in order of name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^(100|[1-9][0-9]?)%$"))]
    pub share: Option<String>,
}

/// What happens when a wave fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum OnFailure {
    /// Every Site keeps the version that it has.
    #[default]
    Halt,
    /// Every Site returns to the last version that was rolled out completely.
    RollBack,
}

impl RolloutSpec {
    /// How long a wave may take to become healthy.
    pub fn timeout(&self) -> Duration {
        self.timeout.as_deref().and_then(duration).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// How long a wave must stay healthy.
    pub fn healthy_for(&self) -> Duration {
        self.healthy_for.as_deref().and_then(duration).unwrap_or_default()
    }

    /// Says what is wrong, if anything is.
    pub fn check(&self) -> Result<(), String> {
        for (field, text) in [("timeout", &self.timeout), ("healthyFor", &self.healthy_for)] {
            if text.as_deref().is_some_and(|text| duration(text).is_none()) {
                return Err(format!("`spec.rollout.{field}` must be a duration such as `1h30m`"));
            }
        }
        if self.timeout().is_zero() {
            return Err("`spec.rollout.timeout` must be longer than `0s`".into());
        }
        self.waves.iter().enumerate().try_for_each(|(index, wave)| {
            wave.check().map_err(|problem| format!("in `spec.rollout.waves[{index}]`, {problem}"))
        })
    }

    /// The Sites of each wave, which may be none, and then any that are left.
    pub fn divide<'a>(&self, sites: impl IntoIterator<Item = &'a Site>) -> Vec<Vec<&'a Site>> {
        let mut left = Vec::from_iter(sites);
        left.sort_by_key(|site| site.name());
        let total = left.len();
        let take = |wave: &Wave| match &wave.selector {
            Some(selector) => {
                let is_selected = |site: &mut &Site| {
                    selector.matches(|key| site.view()["metadata"]["labels"][key].as_str())
                };
                left.extract_if(.., is_selected).collect()
            }
            None => {
                let count = (total * wave.percent().unwrap_or(0)).div_ceil(100);
                left.drain(..count.min(left.len())).collect()
            }
        };
        let mut waves: Vec<Vec<_>> = self.waves.iter().map(take).collect();
        waves.extend((!left.is_empty()).then_some(left));
        waves
    }
}

impl Wave {
    /// The error message for a wave that sets neither or both of its fields.
    pub const RULE: &str = "give exactly one of `selector` and `share`";

    fn percent(&self) -> Option<usize> {
        let percent = self.share.as_ref()?.strip_suffix('%')?.parse().ok();
        percent.filter(|it| (1..=100).contains(it))
    }

    fn check(&self) -> Result<(), &'static str> {
        match (&self.selector, &self.share) {
            (None, Some(_)) => {
                self.percent().map(drop).ok_or("`share` must be from `1%` to `100%`")
            }
            (Some(selector), None) => {
                let is_valid = selector.match_expressions.iter().all(|it| {
                    matches!(it.operator, Operator::In | Operator::NotIn) != it.values.is_empty()
                });
                let rule = "`In` and `NotIn` need `values`, and the other operators take none";
                is_valid.then_some(()).ok_or(rule)
            }
            _ => Err(Self::RULE),
        }
    }
}

/// Parses what [`DURATION`] matches, apart from the empty string.
fn duration(text: &str) -> Option<Duration> {
    let (mut rest, mut seconds) = (text, 0);
    for (unit, length) in [('h', 3600), ('m', 60), ('s', 1)] {
        if let Some((count, after)) = rest.split_once(unit) {
            (rest, seconds) = (after, seconds + length * u64::from(count.parse::<u32>().ok()?));
        }
    }
    (rest.is_empty() && !text.is_empty()).then(|| Duration::from_secs(seconds))
}

fn selector_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "properties": {
            "matchLabels": {
                "description": "Labels that a Site must have, with these values.",
                "type": "object",
                "additionalProperties": {"type": "string"},
            },
            "matchExpressions": {
                "description": "Further requirements, all of which must hold.",
                "type": "array",
                "items": {
                    "type": "object",
                    "required": ["key", "operator"],
                    "properties": {
                        "key": {"description": "The label.", "type": "string"},
                        "operator": {
                            "description": "How the label relates to `values`.",
                            "type": "string",
                            "enum": ["In", "NotIn", "Exists", "DoesNotExist"],
                        },
                        "values": {
                            "description": "Empty for `Exists` and `DoesNotExist`.",
                            "type": "array",
                            "items": {"type": "string"},
                        },
                    },
                },
            },
        },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(value: Value) -> RolloutSpec {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn a_site_is_in_the_first_wave_that_takes_it_and_shares_round_up() {
        let site = |name: &str| {
            let ring = if name == "d" { "canary" } else { "main" };
            Site::new(&json!({"metadata": {"name": name, "labels": {"ring": ring}}}))
        };
        let sites = ["e", "d", "c", "b", "a"].map(site);
        let ring = |name| json!({"selector": {"matchLabels": {"ring": name}}});
        let divide = |waves: Value| -> Vec<String> {
            let waves = spec(json!({"waves": waves})).divide(&sites);
            waves.iter().map(|wave| wave.iter().map(|it| it.name()).collect()).collect()
        };
        let waves = json!([ring("canary"), ring("none"), {"share": "21%"}]);
        assert_eq!(divide(waves), ["d", "", "ab", "ce"]);
        assert_eq!(divide(json!([{"share": "1%"}, {"share": "100%"}])), ["a", "bcde"]);
        assert_eq!(divide(json!([])), ["abcde"]);
    }

    #[test]
    fn names_the_field_that_is_wrong() {
        let bare = json!({"matchExpressions": [{"key": "ring", "operator": "In"}]});
        for (value, problem) in [
            (json!({"waves": [{}]}), "waves[0]`, give exactly one"),
            (json!({"waves": [{"share": "5%"}, {"share": "0%"}]}), "waves[1]`, `share` must be"),
            (json!({"waves": [{"selector": bare}]}), "`In` and `NotIn` need `values`"),
            (json!({"timeout": "0s"}), "timeout` must be longer"),
            (json!({"healthyFor": "10"}), "healthyFor` must be a duration"),
        ] {
            let found = spec(value).check().unwrap_err();
            assert!(found.contains(problem), "{found}");
        }
        assert_eq!(spec(json!({"timeout": "1h2m3s"})).timeout().as_secs(), 3723);
    }
}
