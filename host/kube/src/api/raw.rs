//! Objects that are parsed one at a time, so that an unreadable one fails no list and no watch.
//!
//! The API server stores objects that nest 10,000 levels deep, and the JSON parser stops at 128.

use std::{borrow::Cow, collections::BTreeMap, fmt, marker::PhantomData};

use kube::{
    Api, Resource,
    api::{DynamicObject, ObjectMeta},
    core::{DynamicResourceScope, PartialObjectMeta},
};
use plimsoll_engine::json::UNREADABLE;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Value, value::RawValue};

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// An object of the type `K`, of which only the metadata has been parsed.
pub struct RawObject<K> {
    /// The metadata without `managedFields`, which can nest as deeply as the object.
    pub metadata: ObjectMeta,
    json: Box<RawValue>,
    kind: PhantomData<fn() -> K>,
}

/// The same collection as `api`, with objects that are not parsed yet.
pub fn raw<K: Resource + Clone>(api: &Api<K>) -> Api<RawObject<K>> {
    Api::all_with(api.clone().into_client(), &api.resource_url().into())
}

/// The same collection as `api`, for which the API server sends only metadata.
pub fn raw_metadata<K: Resource + Clone>(
    api: &Api<K>,
) -> Api<RawObject<PartialObjectMeta<DynamicObject>>> {
    Api::all_with(api.clone().into_client(), &api.resource_url().into())
}

impl<K> RawObject<K> {
    /// The object's top-level fields, each as unparsed JSON.
    pub fn members(&self) -> Members<'_> {
        members(&self.json)
    }
}

impl<K: DeserializeOwned> RawObject<K> {
    /// Parses the object. `None` if it nests too deeply or does not fit the type.
    pub fn parse(&self) -> Option<K> {
        serde_json::from_str(self.json.get()).ok()
    }

    /// Parses as much of the object as it can. A field such as `spec.settings` that nests too
    /// deeply is replaced by a string, so the result must not be written back.
    pub fn outline(&self) -> Option<K> {
        self.outline_to(2)
    }

    /// An [outline](Self::outline) that keeps the readable siblings of a deep field for 12 levels,
    /// which is as deep as any caller reads.
    pub fn detailed_outline(&self) -> Option<K> {
        self.outline_to(12)
    }

    fn outline_to(&self, levels: u8) -> Option<K> {
        self.parse().or_else(|| {
            let mut object = outline(&self.json, levels);
            object["metadata"] = serde_json::to_value(&self.metadata).ok()?;
            serde_json::from_value(object).ok()
        })
    }
}

/// The first four steps of the path to a field that an outline left out, such as `spec.settings`.
pub fn unreadable_part(outline: &Value) -> Option<String> {
    let path = path_to_unreadable(outline)?;
    Some(path.into_iter().rev().take(4).collect::<Vec<_>>().join("."))
}

/// Returns the path innermost step first. It skips lists, because an outline never enters one.
fn path_to_unreadable(value: &Value) -> Option<Vec<&str>> {
    let Some(fields) = value.as_object() else { return (value == UNREADABLE).then(Vec::new) };
    fields.iter().find_map(|(name, inner)| {
        let mut path = path_to_unreadable(inner)?;
        path.push(name);
        Some(path)
    })
}

fn members(json: &RawValue) -> Members<'_> {
    serde_json::from_str(json.get()).unwrap_or_default()
}

fn outline(json: &RawValue, levels: u8) -> Value {
    serde_json::from_str(json.get()).unwrap_or_else(|_| match members(json) {
        members if levels == 0 || members.is_empty() => UNREADABLE.into(),
        members => members.into_iter().map(|(key, it)| (key, outline(it, levels - 1))).collect(),
    })
}

impl<'de, K> Deserialize<'de> for RawObject<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(borrow, default)]
            metadata: Members<'a>,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let metadata = serde_json::from_str(json.get()).and_then(|Head { mut metadata }| {
            metadata.remove("managedFields");
            serde_json::from_str(&serde_json::to_string(&metadata)?)
        });
        Ok(Self { metadata: metadata.map_err(D::Error::custom)?, json, kind: PhantomData })
    }
}

impl<K> Clone for RawObject<K> {
    fn clone(&self) -> Self {
        Self { metadata: self.metadata.clone(), json: self.json.clone(), kind: PhantomData }
    }
}

impl<K> fmt::Debug for RawObject<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The content is left out, because it may be a Secret's.
        write!(f, "RawObject({:?})", self.metadata.name)
    }
}

/// The dynamic type is the collection's URL, because an [`Api`] exposes nothing else.
impl<K: Resource> Resource for RawObject<K> {
    type DynamicType = String;
    type Scope = DynamicResourceScope;

    fn url_path(url: &String, _: Option<&str>) -> String {
        url.clone()
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn kind(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn group(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn version(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use kube::{api::ObjectList, core::WatchEvent};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_deep_object_is_outlined_and_its_neighbours_are_read() {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(10_000), "}".repeat(10_000));
        let object = |name: &str, part: &str| {
            let metadata =
                format!(r#"{{"name":"{name}","managedFields":[{{"fieldsV1":{part}}}]}}"#);
            format!(r#"{{"metadata":{metadata},"spec":{{"mode":"monitor","settings":{part}}}}}"#)
        };
        let list = format!(r#"{{"items":[{},{}]}}"#, object("deep", &deep), object("flat", "{}"));
        let list: ObjectList<RawObject<DynamicObject>> = serde_json::from_str(&list).unwrap();
        assert!(list.items[0].parse().is_none());
        let outline = list.items[0].outline().unwrap();
        assert_eq!(outline.metadata.name.as_deref(), Some("deep"));
        assert_eq!(outline.data["spec"], json!({"mode": "monitor", "settings": UNREADABLE}));
        assert_eq!(list.items[1].parse().unwrap().data["spec"]["settings"], json!({}));

        let event = format!(r#"{{"type":"ADDED","object":{}}}"#, object("deep", &deep));
        let event: WatchEvent<RawObject<DynamicObject>> = serde_json::from_str(&event).unwrap();
        assert!(matches!(event, WatchEvent::Added(_)));
    }
}
