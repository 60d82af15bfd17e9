//! One object, and where it was written.

use std::sync::Arc;

use plimsoll_contract::{Position, facts::group};
use plimsoll_defaults::tree::{map_at, set, take};
use serde_json::Value;

use crate::{builtin_kind, nulls::without_nulls};

/// A Kubernetes object. It is kept as text, which is a tenth the size of a tree.
#[derive(Clone, Debug)]
pub struct Object {
    /// The file that it came from.
    pub file: Arc<str>,
    /// The line on which it starts.
    pub line: u32,
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// The namespace that it names, if any.
    pub namespace: Option<String>,
    /// Its name, or else its `generateName`.
    pub name: String,
    /// Whether the server is to generate its name.
    pub is_unnamed: bool,
    json: Arc<str>,
}

/// Why a value is not an object, with the JSON pointer of the part to blame.
pub(crate) struct Misshapen {
    pub(crate) pointer: String,
    pub(crate) message: String,
}

impl Object {
    /// The object that `value` is, or what is wrong with it.
    pub fn new(file: Arc<str>, line: u32, value: &Value) -> Result<Self, String> {
        Self::check(file, line, value).map_err(|problem| problem.message)
    }

    pub(crate) fn check(file: Arc<str>, line: u32, value: &Value) -> Result<Self, Misshapen> {
        let wrong = |pointer: &str, problem: &str| Misshapen {
            pointer: pointer.into(),
            message: format!("`{}` {problem}", pointer[1..].replace('/', ".")),
        };
        let text = |pointer| match value.pointer(pointer) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
            Some(_) => Err(wrong(pointer, "must be a string")),
        };
        let map = |pointer| match value.pointer(pointer) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::Object(map)) => Ok(Some(map)),
            Some(_) => Err(wrong(pointer, "must be a map")),
        };
        let required = |pointer| text(pointer)?.ok_or_else(|| wrong(pointer, "is missing"));
        let (api_version, kind) = (required("/apiVersion")?, required("/kind")?);
        map("/metadata")?;
        // kubectl and the API server read `/v1` as the core group's `v1`.
        if let Some(version) = api_version.strip_prefix('/').filter(|it| !it.contains('/')) {
            let mut value = value.clone();
            value["apiVersion"] = version.into();
            return Self::check(file, line, &value);
        }
        // The API server refuses these before any policy runs.
        for (pointer, noun) in
            [("/metadata/labels", "label"), ("/metadata/annotations", "annotation")]
        {
            let mut entries = map(pointer)?.into_iter().flatten();
            if let Some((key, _)) =
                entries.find(|(_, value)| !value.is_string() && !value.is_null())
            {
                return Err(Misshapen {
                    pointer: format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                    message: format!(
                        "the {noun} `{key}` must be a string; put its value in quotes"
                    ),
                });
            }
        }
        let decoded = builtin_kind(group(&api_version), &kind).and_then(|_| without_nulls(value));
        Ok(Self {
            file,
            line,
            api_version,
            kind,
            namespace: text("/metadata/namespace")?,
            name: text("/metadata/name")?.or(text("/metadata/generateName")?).unwrap_or_default(),
            is_unnamed: text("/metadata/name")?.is_none(),
            json: serde_json::to_string(decoded.as_ref().unwrap_or(value))
                .unwrap_or_default()
                .into(),
        })
    }

    /// The group of its `apiVersion`.
    pub fn group(&self) -> &str {
        group(&self.api_version)
    }

    /// Whether it is of this group and kind, in any version.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    /// Where it starts.
    pub fn position(&self) -> Position {
        Position::new(&*self.file, self.line, 0)
    }

    /// The object as it was written, but for the nulls of a built-in kind.
    pub fn value(&self) -> Value {
        // It was serialized from a tree that is within the parser's depth.
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Whether admitting other objects can depend on this one, without any policy asking for it.
    pub fn is_context(&self) -> bool {
        [
            ("", "LimitRange"),
            ("", "Namespace"),
            ("", "ServiceAccount"),
            ("apiextensions.k8s.io", "CustomResourceDefinition"),
            ("networking.k8s.io", "IngressClass"),
            ("node.k8s.io", "RuntimeClass"),
            ("scheduling.k8s.io", "PriorityClass"),
            ("storage.k8s.io", "StorageClass"),
        ]
        .contains(&(self.group(), &self.kind))
    }

    /// The object as the API server has it: in `namespace`, or in none.
    pub(crate) fn value_in(&self, namespace: Option<&str>) -> Value {
        let mut value = self.value();
        let metadata = map_at(&mut value, "metadata");
        match namespace {
            Some(namespace) => set(metadata, "namespace", namespace),
            None => drop(take(metadata, "namespace")),
        }
        if self.is("", "Namespace") && !self.is_unnamed {
            set(map_at(metadata, "labels"), "kubernetes.io/metadata.name", self.name.as_str());
        }
        value
    }
}
