//! `DNSAnswers`, a kind that exists only among offline facts. Nothing here uses the network.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    sync::Arc,
};

use plimsoll_defaults::tree::{entries, items, text};
use serde_json::{Value, json};

pub(crate) const GROUP: &str = "plimsoll.dev";
pub(crate) const KIND: &str = "DNSAnswers";

/// Validates a `DNSAnswers` object, and normalizes its names and addresses.
pub(crate) fn normalize(json: &str) -> Result<Arc<str>, String> {
    let mut object: Value = serde_json::from_str(json).unwrap_or_default();
    let given = object["answers"].as_object();
    let given = given.ok_or("`answers` must be a map from names to lists of addresses")?;
    let mut answers = BTreeMap::<_, Vec<IpAddr>>::new();
    for (name, addresses) in given {
        let parse =
            |address: &Value| Some(address.as_str()?.parse::<IpAddr>().ok()?.to_canonical());
        let addresses: Vec<_> = (addresses.as_array())
            .and_then(|list| list.iter().map(parse).collect())
            .ok_or_else(|| format!("the answer for `{name}` must be a list of IP addresses"))?;
        answers.entry(normalize_name(name)).or_default().extend(addresses);
    }
    object["answers"] = json!(answers);
    Ok(object.to_string().into())
}

/// The addresses of each name, from all `DNSAnswers` objects.
#[derive(Debug, Default)]
pub(crate) struct Answers(BTreeMap<String, BTreeSet<String>>);

impl Answers {
    /// Adds an object that [`normalize`] has returned.
    pub(crate) fn add(&mut self, json: &str) {
        let object: Value = serde_json::from_str(json).unwrap_or_default();
        for (name, addresses) in entries(&object["answers"]) {
            let addresses = items(addresses).iter().map(|address| text(address).to_owned());
            self.0.entry(name.clone()).or_default().extend(addresses);
        }
    }

    pub(crate) fn resolve(&self, name: &str) -> Option<Arc<str>> {
        let addresses =
            self.0.get(&normalize_name(name)).filter(|addresses| !addresses.is_empty())?;
        Some(json!(addresses).to_string().into())
    }
}

fn normalize_name(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_in_any_case_and_with_a_final_dot() {
        let first =
            normalize(r#"{"answers": {"N1.example.": ["FD00:0::5"], "gone": []}}"#).unwrap();
        let second = normalize(r#"{"answers": {"n1.example": ["::ffff:10.0.0.5"]}}"#).unwrap();
        let mut answers = Answers::default();
        answers.add(&first);
        answers.add(&second);
        let resolve = |name| answers.resolve(name);
        assert_eq!(resolve("n1.EXAMPLE").as_deref(), Some(r#"["10.0.0.5","fd00::5"]"#));
        assert_eq!(resolve("gone"), None);
        assert_eq!(resolve("n2.example"), None);
    }

    #[test]
    fn refuses_an_answer_that_is_not_an_address() {
        let error = normalize(r#"{"answers": {"n1": ["10.0.0"]}}"#).unwrap_err();
        assert_eq!(error, "the answer for `n1` must be a list of IP addresses");
    }
}
