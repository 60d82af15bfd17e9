//! Text for people: counts, YAML streams and diffs.

pub use plimsoll_decisions::unified_diff;

/// "1 object", "2 objects".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `objects` as a stream of YAML documents.
pub fn to_yaml(objects: &[serde_json::Value]) -> String {
    objects.iter().flat_map(|object| ["---\n".into(), plimsoll_yaml::to_string(object)]).collect()
}
