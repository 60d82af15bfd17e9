//! `Chart.yaml`, and what templates see of it as `.Chart`.

use std::collections::BTreeSet;

use plimsoll_gotemplate::{Map, Value, format::shortest_float, literal::is_printable, types};
use plimsoll_sdk::{Diagnostic, Position};
use plimsoll_semver::Version;
use plimsoll_yaml::Document;
use serde_json::Value as Json;

use crate::convert;

const TEXTS: [&str; 10] = [
    "Name",
    "Home",
    "Version",
    "Description",
    "Icon",
    "Condition",
    "Tags",
    "AppVersion",
    "KubeVersion",
    "Type",
];

pub(crate) struct Metadata {
    /// `.Chart`, without the fields that depend on which subcharts are enabled.
    fields: Map,
    pub(crate) name: String,
    pub(crate) version: Version,
    pub(crate) kubernetes_range: String,
    pub(crate) is_library: bool,
    /// Whether it has the first format, whose dependencies are in `requirements.yaml`.
    pub(crate) is_first_format: bool,
    /// Helm treats a chart without the field differently from one whose list is empty.
    pub(crate) dependencies: Option<Vec<Dependency>>,
}

pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) range: String,
    repository: String,
    pub(crate) condition: String,
    pub(crate) tags: Vec<String>,
    /// Each path in the subchart's values, and where in the parent's it is copied to.
    pub(crate) imports: Vec<(String, String)>,
    alias: String,
    pub(crate) position: Position,
}

/// A map in a file. As in Go, the case of its keys does not matter.
#[derive(Clone)]
struct Fields<'a> {
    file: &'a str,
    document: &'a Document,
    pointer: String,
}

impl<'a> Fields<'a> {
    fn json(&self) -> &'a Json {
        self.document.value.pointer(&self.pointer).unwrap_or(&Json::Null)
    }

    fn at(&self, step: &str) -> Self {
        let mut keys = self.json().as_object().into_iter().flat_map(|it| it.keys());
        let key = keys.rfind(|key| key.eq_ignore_ascii_case(step)).map_or(step, String::as_str);
        Self { pointer: format!("{}/{key}", self.pointer), ..*self }
    }

    fn position(&self) -> Position {
        let at = self.document.locate(&self.pointer);
        Position::new(self.file, at.line, at.column)
    }

    fn error<T>(&self, problem: &str) -> Result<T, Diagnostic> {
        let path = self.pointer.trim_start_matches('/').replace('/', ".");
        Err(Diagnostic::new(format!("`{path}` {problem}")).at(self.position()))
    }

    /// A scalar as text, without the characters that cannot be printed.
    fn text(&self) -> Result<String, Diagnostic> {
        let Some(text) = scalar_text(self.json()) else { return self.error("must be a string") };
        let spaced = text.chars().map(|it| if it.is_whitespace() { ' ' } else { it });
        Ok(spaced.filter(|it| is_printable(*it)).collect())
    }

    fn list<T>(&self, read: impl Fn(&Self) -> Result<T, Diagnostic>) -> Result<Vec<T>, Diagnostic> {
        match self.json() {
            Json::Null => Ok(Vec::new()),
            Json::Array(items) => {
                (0..items.len()).map(|index| read(&self.at(&index.to_string()))).collect()
            }
            _ => self.error("must be a list"),
        }
    }

    fn texts(&self, names: &[&str]) -> Result<Map, Diagnostic> {
        if !self.json().is_object() {
            return self.error("must be a map");
        }
        names
            .iter()
            .map(|name| Ok((name.as_bytes().into(), self.at(name).text()?.into())))
            .collect()
    }
}

/// Where Go expects a string, it takes a number or a boolean for its text.
pub(crate) fn scalar_text(json: &Json) -> Option<String> {
    match json {
        Json::Null => Some(String::new()),
        Json::String(text) => Some(text.clone()),
        // It keeps only the digits of a `float32`.
        Json::Number(number) if number.is_f64() => {
            Some(shortest_float((number.as_f64()? as f32).to_string().parse().ok()?))
        }
        Json::Bool(_) | Json::Number(_) => Some(json.to_string()),
        Json::Array(_) | Json::Object(_) => None,
    }
}

impl Metadata {
    /// Each argument is a file's path and its content.
    pub(crate) fn read(
        chart: (&str, &Document),
        requirements: Option<(&str, &Document)>,
    ) -> Result<Self, Diagnostic> {
        let root = |(file, document)| Fields { file, document, pointer: String::new() };
        let (chart, requirements) = (root(chart), requirements.map(root));
        let fields = chart.texts(&TEXTS)?;
        let format =
            Some(chart.at("apiVersion").text()?).filter(|it| !it.is_empty()).unwrap_or("v1".into());
        let (name, kind) = (chart.at("name").text()?, chart.at("type").text()?);
        let Some(version) = Version::parse(&chart.at("version").text()?) else {
            return chart.at("version").error("must be a version, such as `1.2.3`");
        };
        if !matches!(&*format, "v1" | "v2") {
            return chart.at("apiVersion").error("must be `v1` or `v2`");
        } else if matches!(&*name, "" | "." | "..") || name.contains('/') {
            return chart.at("name").error("must be a name without `/`");
        } else if !matches!(&*kind, "" | "application" | "library") {
            return chart.at("type").error("must be `application` or `library`");
        }
        fields.set("APIVersion", format.as_str());
        fields.set("Deprecated", *chart.at("deprecated").json() == true);
        fields.set("Annotations", annotations(&chart.at("annotations"))?);
        for name in ["Sources", "Keywords"] {
            fields.set(name, Value::list(&types::LIST, chart.at(name).list(Fields::text)?));
        }
        let maintainers = chart.at("maintainers").list(|it| it.texts(&["Name", "Email", "URL"]))?;
        fields.set("Maintainers", Value::list(&types::LIST, maintainers));

        let lists = requirements.iter().chain([&chart]).map(|file| file.at("dependencies"));
        let list = lists.into_iter().find(|list| !list.json().is_null());
        let dependencies = list.map(|list| list.list(Dependency::read)).transpose()?;
        let mut names = BTreeSet::new();
        if let Some(second) =
            dependencies.iter().flatten().find(|it| !names.insert(it.local_name()))
        {
            let message = format!("two dependencies are called `{}`", second.local_name());
            return Err(Diagnostic::new(message)
                .at(second.position.clone())
                .with_help("give one an `alias`"));
        }
        let kubernetes_range = chart.at("kubeVersion").text()?;
        let (is_library, is_first_format) = (kind == "library", format == "v1");
        Ok(Self {
            fields,
            name,
            version,
            kubernetes_range,
            is_library,
            is_first_format,
            dependencies,
        })
    }

    /// `.Chart` for a chart that is known as `name`.
    pub(crate) fn to_value(&self, name: &str, enabled: &[&Dependency], is_root: bool) -> Value {
        let fields = Map::from_iter(self.fields.pairs());
        fields.set("Name", name);
        fields.set("IsRoot", is_root);
        fields.set("Dependencies", Value::list(&types::LIST, enabled.iter().map(|it| it.to_map())));
        fields.into()
    }
}

fn annotations(fields: &Fields<'_>) -> Result<Map, Diagnostic> {
    let entry =
        |(key, value): (&String, &Json)| Some((key.as_bytes().into(), scalar_text(value)?.into()));
    match fields.json().as_object().and_then(|all| all.iter().map(entry).collect::<Option<Map>>()) {
        Some(map) => Ok(map.typed(&types::STRING_MAP)),
        None if fields.json().is_null() => Ok(Map::default().typed(&types::NIL_STRING_MAP)),
        None => fields.error("must be a map of strings"),
    }
}

impl Dependency {
    fn read(fields: &Fields<'_>) -> Result<Self, Diagnostic> {
        fields.texts(&[])?;
        let (text, alias) = (|key| fields.at(key).text(), fields.at("alias"));
        if !alias.text()?.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it == '-') {
            return alias.error("may have only letters, digits, `_` and `-`");
        }
        let import = |entry: &Fields<'_>| match entry.json().is_object() {
            true => Ok((entry.at("child").text()?, entry.at("parent").text()?)),
            false => Ok((format!("exports.{}", entry.text()?), ".".into())),
        };
        Ok(Self {
            name: text("name")?,
            range: text("version")?,
            repository: text("repository")?,
            condition: text("condition")?,
            tags: fields.at("tags").list(Fields::text)?,
            imports: fields.at("import-values").list(import)?,
            alias: alias.text()?,
            position: fields.position(),
        })
    }

    /// The name of the subchart in its parent's values and templates.
    pub(crate) fn local_name(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    fn to_map(&self) -> Map {
        let import = |(child, parent): &(String, String)| {
            convert::map([("child", child.as_str().into()), ("parent", parent.as_str().into())])
                .typed(&types::STRING_MAP)
        };
        convert::map([
            ("Name", self.local_name().into()),
            ("Version", self.range.as_str().into()),
            ("Repository", self.repository.as_str().into()),
            ("Condition", self.condition.as_str().into()),
            ("Tags", Value::list(&types::LIST, self.tags.iter().map(String::as_str))),
            ("Enabled", true.into()),
            ("ImportValues", Value::list(&types::LIST, self.imports.iter().map(import))),
            ("Alias", self.alias.as_str().into()),
        ])
    }
}
