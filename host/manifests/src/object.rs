//! A Kubernetes object and its position in a file.

use std::sync::Arc;

use plimsoll_contract::{Position, facts::group};
use plimsoll_defaults::tree::{map_at, set, take};
use serde_json::Value;

use crate::{builtin_kind, nulls::without_nulls, provenance::Provenance};

/// A Kubernetes object from a manifest, with its file and line. [`Self::value`] gives its content,
/// which is stored as JSON text because that takes a tenth of the memory of a tree.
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
    /// Its `metadata.namespace`, if set.
    pub namespace: Option<String>,
    /// Its name, or else its `generateName`.
    pub name: String,
    /// Whether it has no `metadata.name`, so that the API server would generate one.
    pub is_unnamed: bool,
    json: Arc<str>,
    /// Its JSON pointer in its document, which is empty unless it is an item of a list.
    pub(crate) pointer: Box<str>,
    provenance: Option<Arc<Provenance>>,
}

/// Why a value is not a valid object, with the JSON pointer of the invalid field.
pub(crate) struct MalformedField {
    pub(crate) pointer: String,
    pub(crate) message: String,
}

impl Object {
    /// Checks the type and metadata of `value`, which starts at `line` of `file`.
    pub fn new(file: Arc<str>, line: u32, value: &Value) -> Result<Self, String> {
        Self::check(file, line, value).map_err(|problem| problem.message)
    }

    pub(crate) fn check(file: Arc<str>, line: u32, value: &Value) -> Result<Self, MalformedField> {
        let wrong = |pointer: &str, problem: &str| MalformedField {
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
        let maps = [("/metadata/labels", "label"), ("/metadata/annotations", "annotation")];
        for (pointer, noun) in maps {
            let mut entries = map(pointer)?.into_iter().flatten();
            if let Some((key, _)) = entries.find(|(_, it)| !it.is_string() && !it.is_null()) {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                let message =
                    format!("the {noun} `{key}` must be a string; put its value in quotes");
                return Err(MalformedField { pointer, message });
            }
        }
        let decoded = builtin_kind(group(&api_version), &kind).and_then(|_| without_nulls(value));
        let json = serde_json::to_string(decoded.as_ref().unwrap_or(value));
        Ok(Self {
            file,
            line,
            api_version,
            kind,
            namespace: text("/metadata/namespace")?,
            name: text("/metadata/name")?.or(text("/metadata/generateName")?).unwrap_or_default(),
            is_unnamed: text("/metadata/name")?.is_none(),
            json: json.unwrap_or_default().into(),
            pointer: Box::default(),
            provenance: None,
        })
    }

    /// An object from the same place, with other content. Stays as it is if `value` is malformed.
    pub(crate) fn with_value(self, value: &Value) -> Self {
        match Self::check(self.file.clone(), self.line, value) {
            Ok(changed) => Self { pointer: self.pointer, provenance: self.provenance, ..changed },
            Err(_) => self,
        }
    }

    /// What a [`Repository`](crate::Repository) knows about how the object came to be.
    pub fn provenance(&self) -> &Provenance {
        static PLAIN: Provenance = Provenance::PLAIN;
        self.provenance.as_deref().unwrap_or(&PLAIN)
    }

    pub(crate) fn provenance_mut(&mut self) -> &mut Provenance {
        Arc::make_mut(self.provenance.get_or_insert_with(|| Provenance::PLAIN.into()))
    }

    /// The object as compact JSON with sorted keys.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The group of its `apiVersion`.
    pub fn group(&self) -> &str {
        group(&self.api_version)
    }

    /// Whether it is of this group and kind, in any version.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    /// The file and line at which the object starts.
    pub fn position(&self) -> Position {
        Position::new(&*self.file, self.line, 0)
    }

    /// The object as it was written, except that a built-in kind has its nulls removed.
    pub fn value(&self) -> Value {
        // It was serialized from a tree that is within the parser's depth.
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Whether it is a CustomResourceDefinition.
    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether the API server itself consults objects of this kind when it admits others.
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

    /// The object with its namespace set to `namespace`, or removed, as the API server does.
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
