//! The Machine document, as agents read it.

use std::collections::BTreeSet;

use plimsoll_engine::site::sha256;
use serde::Serialize;
use serde_json::{Map, Value};

enum Shape {
    Text,
    Integer,
    TextList,
    TextMap,
    /// The fields are sorted by name, so that equal Machines serialize to equal bytes.
    Fields(&'static [(&'static str, Shape)]),
}

const KUBELET_CONFIG: Shape = Shape::Fields(&[
    ("imageGcHighThreshold", Shape::Integer),
    ("imageGcLowThreshold", Shape::Integer),
]);

const KUBERNETES: Shape = Shape::Fields(&[
    ("currentOrchestratorVersion", Shape::Text),
    ("kubeletConfig", KUBELET_CONFIG),
    ("maxPods", Shape::Integer),
    ("nodeLabels", Shape::TextMap),
    ("nodeTaints", Shape::TextList),
    ("orchestratorVersion", Shape::Text),
]);

const PROPERTIES: Shape = Shape::Fields(&[
    ("eTag", Shape::Text),
    ("kubernetes", KUBERNETES),
    ("provisioningState", Shape::Text),
]);

const MACHINE: Shape = Shape::Fields(&[
    ("id", Shape::Text),
    ("name", Shape::Text),
    ("properties", PROPERTIES),
    ("type", Shape::Text),
]);

/// Why a document is not a valid Machine. The message names a field, never a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

impl Shape {
    /// Drops unknown fields and nulls, and checks the rest.
    fn filter(&self, value: &Value, path: &str) -> Result<Value, Malformed> {
        let field = |name: &str, shape: &Self| {
            let value = value.get(name).filter(|value| !value.is_null())?;
            let path = if path.is_empty() { name.into() } else { format!("{path}.{name}") };
            Some(shape.filter(value, &path).map(|kept| (name.to_owned(), kept)))
        };
        let expected = |what| match path {
            "" => Err(Malformed(format!("it is not {what}"))),
            _ => Err(Malformed(format!("`{path}` is not {what}"))),
        };
        let is_integer = value.as_i64().is_some_and(|n| i32::try_from(n).is_ok());
        match (self, value) {
            (Self::Text, Value::String(_)) => Ok(value.clone()),
            (Self::Text, _) => expected("a string"),
            (Self::Integer, _) if is_integer => Ok(value.clone()),
            (Self::Integer, _) => expected("a 32-bit integer"),
            (Self::TextList, Value::Array(items)) => {
                let items = items.iter().enumerate().filter(|(_, item)| !item.is_null());
                items.map(|(i, item)| Self::Text.filter(item, &format!("{path}[{i}]"))).collect()
            }
            (Self::TextList, _) => expected("a list"),
            (Self::TextMap, Value::Object(map)) => {
                let names: BTreeSet<_> = map.keys().collect();
                names.into_iter().filter_map(|name| field(name, &Self::Text)).collect()
            }
            (Self::Fields(fields), Value::Object(_)) => {
                fields.iter().filter_map(|(name, shape)| field(name, shape)).collect()
            }
            (Self::TextMap | Self::Fields(_), _) => expected("an object"),
        }
    }
}

/// A node's goal state, with only the fields that agents know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Machine(Value);

impl Machine {
    /// Reads a Machine from a parsed document.
    pub fn new(document: &Value) -> Result<Self, Malformed> {
        MACHINE.filter(document, "").map(Self)
    }

    pub(super) fn parse(json: &[u8]) -> Result<Self, Malformed> {
        if json.starts_with("\u{feff}".as_bytes()) {
            return Err(Malformed("it starts with a byte order mark".into()));
        }
        Self::new(&serde_json::from_slice(json).map_err(|error| {
            Malformed(format!("it is not JSON, at {}:{}", error.line(), error.column()))
        })?)
    }

    /// Sets the eTag to a hash of the goal, unless the document already has one.
    ///
    /// A new eTag makes an agent rebuild its node, so the formula must never change.
    pub(super) fn with_etag(mut self) -> Self {
        if self.text("/properties/eTag").is_none() {
            self.0["properties"]["eTag"] = sha256(self.goal().to_string())[..32].into();
        }
        self
    }

    /// The Machine's `properties.kubernetes`, or an empty object.
    pub fn goal(&self) -> Value {
        self.0.pointer("/properties/kubernetes").cloned().unwrap_or_else(|| Map::new().into())
    }

    /// The version that the node should run.
    pub fn kubernetes_version(&self) -> Option<&str> {
        self.text("/properties/kubernetes/orchestratorVersion")
            .or_else(|| self.text("/properties/kubernetes/currentOrchestratorVersion"))
    }

    /// What an agent compares to notice a change: the eTag, or else the Kubernetes version.
    pub fn settings_version(&self) -> Option<&str> {
        self.text("/properties/eTag").or_else(|| self.kubernetes_version())
    }

    /// The Machine as JSON.
    pub fn json(&self) -> &Value {
        &self.0
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tag(json: &str) -> String {
        Machine::parse(json.as_bytes()).unwrap().with_etag().settings_version().unwrap().into()
    }

    #[test]
    fn a_derived_etag_depends_only_on_the_goal() {
        let first =
            tag(r#"{"properties":{"kubernetes":{"maxPods":1,"nodeLabels":{"a":"","b":""}}}}"#);
        // The start of the SHA-256 of `{"maxPods":1,"nodeLabels":{"a":"","b":""}}`.
        assert_eq!(first, "52e67eb27eefd0e2a87a373ac3b4b218");
        let restyled = "{\"name\": \"n\", \"properties\": {\"eTag\": \"\", \"provisioningState\": \"Failed\",\r\n
            \"kubernetes\": {\"nodeLabels\": {\"b\": \"\", \"a\": \"\"}, \"nodeTaints\": null, \"maxPods\": 1, \"x\": 1}}}";
        assert_eq!(tag(restyled), first);
        let changed = r#"{"properties":{"kubernetes":{"maxPods":1,"nodeLabels":{"a":""}}}}"#;
        assert_ne!(tag(changed), first);
        assert_eq!(tag("{}"), tag(r#"{"properties":{"kubernetes":{}}}"#));
        assert_eq!(tag(r#"{"properties":{"eTag":"mine"}}"#), "mine");
    }

    #[test]
    fn a_malformed_machine_is_explained_by_its_field() {
        let problem = |json: &str| Machine::parse(json.as_bytes()).unwrap_err().to_string();
        assert_eq!(problem("name: n1"), "it is not JSON, at 1:2");
        assert_eq!(problem("\u{feff}{}"), "it starts with a byte order mark");
        assert_eq!([problem("null"), problem("[]")], ["it is not an object"; 2]);
        assert_eq!(problem(r#"{"properties":{"eTag":7}}"#), "`properties.eTag` is not a string");
        for (goal, expected) in [
            (r#"{"maxPods":2147483648}"#, "maxPods` is not a 32-bit integer"),
            (r#"{"maxPods":1.0}"#, "maxPods` is not a 32-bit integer"),
            (r#"{"nodeLabels":{"a":true}}"#, "nodeLabels.a` is not a string"),
            (r#"{"nodeTaints":["a",{}]}"#, "nodeTaints[1]` is not a string"),
            (r#"{"nodeTaints":"a"}"#, "nodeTaints` is not a list"),
            (r#"{"kubeletConfig":[]}"#, "kubeletConfig` is not an object"),
        ] {
            let found = problem(&format!(r#"{{"properties":{{"kubernetes":{goal}}}}}"#));
            assert_eq!(found, format!("`properties.kubernetes.{expected}"));
        }
    }

    #[test]
    fn versions_fall_back_as_they_do_in_agents() {
        let goal = json!({"orchestratorVersion": "", "currentOrchestratorVersion": "1.33.0"});
        let machine = Machine::new(&json!({"properties": {"kubernetes": goal}})).unwrap();
        assert_eq!([machine.kubernetes_version(), machine.settings_version()], [Some("1.33.0"); 2]);
    }
}
