//! Reading rule files: `base/`, then `rules/`, each in the order of its paths.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use plimsoll_cel::{CompileError, did_you_mean};
use plimsoll_sdk::{Diagnostic, Position, Source};
use plimsoll_yaml::Document;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Expressions, Flag, KUBELET, Rule, Rules, Scalar, Scope, Target, Template, Type, Versions,
};
use crate::{
    path::{self, Path},
    version::Release,
};

const FORMAT: u64 = 1;
const SECTIONS: [&str; 15] = [
    "format",
    "versions",
    "refuseUnreadable",
    "types",
    "flags",
    "gates",
    "releases",
    "defaults",
    "programs",
    "documents",
    "clouds",
    "environment",
    "variables",
    "rules",
    "templates",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
struct Definition {
    name: String,
    expression: String,
}

struct Loader {
    rules: Rules,
    /// Each table's entries so far, since a later file may add to one.
    tables: Value,
    /// The type names in use and their positions, to resolve once every file is read.
    type_references: Vec<(String, Position)>,
    rule_names: BTreeSet<String>,
    problems: Vec<Diagnostic>,
}

#[derive(Clone, Copy)]
struct File<'a> {
    name: &'a str,
    document: &'a Document,
}

impl File<'_> {
    fn at(&self, path: &Path) -> Position {
        let at = self.document.locate_key(&path.pointer());
        Position::new(self.name, at.line, at.column)
    }

    fn problem(&self, path: &Path, problem: &str) -> Diagnostic {
        Diagnostic::new(format!("in `{path}`, {problem}")).at(self.at(path))
    }
}

impl Rules {
    pub(crate) fn load(source: &Source, settings: Value) -> Result<Self, Vec<Diagnostic>> {
        let scalar = |scalar| Type { scalar, ..Type::default() };
        let types = [
            ("string", Scalar::String),
            ("boolean", Scalar::Boolean),
            ("integer", Scalar::Integer),
            ("number", Scalar::Number),
            ("any", Scalar::Any),
        ];
        let rules = Self {
            settings,
            versions: Versions::default(),
            refuse_unreadable: false,
            types: types.map(|(name, kind)| (name.into(), scalar(kind))).into(),
            flags: BTreeMap::new(),
            gates: BTreeMap::new(),
            releases: BTreeMap::new(),
            gate_defaults: RefCell::default(),
            defaults: BTreeMap::new(),
            programs: BTreeMap::new(),
            documents: BTreeMap::new(),
            clouds: BTreeMap::new(),
            environment: BTreeMap::new(),
            rules: Vec::new(),
            templates: Vec::new(),
            expressions: Expressions::new(),
        };
        let mut loader = Loader {
            rules,
            tables: Value::Null,
            type_references: Vec::new(),
            rule_names: BTreeSet::new(),
            problems: Vec::new(),
        };
        for (name, bytes) in source.iter() {
            let is_yaml = [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
            if !is_yaml || name == "module.yaml" || name.starts_with("values.") {
                continue;
            }
            if !name.starts_with("base/") && !name.starts_with("rules/") {
                let problem =
                    Diagnostic::new("this file is outside `rules/`, so it would be ignored");
                loader.problems.push(problem.at(Position::new(name, 0, 0)));
                continue;
            }
            match plimsoll_yaml::read_all(bytes) {
                Ok(all) => all.iter().for_each(|document| loader.file(File { name, document })),
                Err(error) => loader.problems.push(error.diagnostic(name)),
            }
        }
        loader.finish()
    }
}

impl Loader {
    fn file(&mut self, file: File<'_>) {
        let root = &file.document.value;
        if root["format"] != FORMAT {
            let problem = Diagnostic::new(format!("a rule file must say `format: {FORMAT}`"));
            return self.problems.push(problem.at(file.at(&"format".into())));
        }
        for key in root.as_object().into_iter().flatten().map(|(key, _)| key) {
            if !SECTIONS.contains(&key.as_str()) {
                let problem = Diagnostic::new(format!("`{key}` is not a section of a rule file"));
                let problem = problem.at(file.at(&Path::default().child(key)));
                self.problems.push(Diagnostic { help: did_you_mean(key, SECTIONS), ..problem });
            }
        }
        if let Some(versions) = self.merged(file, &"versions".into()) {
            self.rules.versions = versions;
        }
        if let Some(refuse) = self.merged(file, &"refuseUnreadable".into()) {
            self.rules.refuse_unreadable = refuse;
        }
        for (at, Definition { name, expression }) in self.list(file, "variables") {
            let result = self.rules.expressions.define(&name, &expression);
            self.compiled(file, &at.child("expression"), result);
        }
        self.tables(file);
        for (at, rule) in self.list::<Rule>(file, "rules") {
            self.rule(file, &at, rule);
        }
        let mut templates = Vec::new();
        for (at, template) in self.list::<Template>(file, "templates") {
            self.template(file, &at, &template);
            templates.push((template, file.at(&at)));
        }
        self.rules.templates.splice(0..0, templates);
    }

    fn tables(&mut self, file: File<'_>) {
        for (name, at, it) in self.table::<Type>(file, "types") {
            self.compile(file, &at, &["check", "meaning"]);
            let fields = it.fields.iter().flat_map(BTreeMap::values);
            let used = fields.chain(&it.items).chain(&it.keys).chain(&it.values);
            let position = file.at(&at);
            self.type_references.extend(used.map(|name| (name.clone(), position.clone())));
            self.rules.types.insert(name, it);
        }
        for (name, at, it) in self.table::<Flag>(file, "flags") {
            self.type_references.extend(it.type_name.clone().map(|name| (name, file.at(&at))));
            self.rules.flags.insert(name.trim_start_matches('-').into(), it);
        }
        for (name, at, it) in self.table::<super::Gate>(file, "gates") {
            if it.locked.is_some() != it.to.is_some() {
                self.problems.push(file.problem(&at, "`locked` and `to` go together"));
            }
            self.rules.gates.insert(name, it);
        }
        for (name, at, it) in self.table(file, "releases") {
            match Release::try_from(Value::String(name)) {
                Ok(release) => _ = self.rules.releases.insert(release, it),
                Err(problem) => self.problems.push(file.problem(&at, problem)),
            }
        }
        for (name, _, it) in self.table(file, "defaults") {
            self.rules.defaults.insert(name, it);
        }
        for (name, at, it) in self.table::<super::Program>(file, "programs") {
            self.type_references.extend(it.flags.values().map(|name| (name.clone(), file.at(&at))));
            self.rules.programs.insert(name, it);
        }
        for (name, at, it) in self.table::<super::Layout>(file, "documents") {
            self.type_references.extend(it.type_name.clone().map(|name| (name, file.at(&at))));
            self.type_references
                .extend(it.beside.values().map(|name| (name.clone(), file.at(&at))));
            self.rules.documents.insert(name, it);
        }
        for (name, _, it) in self.table(file, "clouds") {
            self.rules.clouds.insert(name, it);
        }
        for (name, at, it) in self.table(file, "environment") {
            self.compile(file, &at, &["value", "meaning", "omits"]);
            self.rules.environment.insert(name, it);
        }
    }

    fn rule(&mut self, file: File<'_>, at: &Path, rule: Rule) {
        self.compile(file, at, &["when", "detail"]);
        let computed = at.child("compute");
        for (target, _) in
            computed.get(&file.document.value).and_then(Value::as_object).into_iter().flatten()
        {
            self.compile(file, &computed, &[target]);
        }
        let edits = rule.targets().next().is_some();
        let typed = [&rule.require, &rule.advise];
        let types = typed.iter().flat_map(|types| types.values());
        self.type_references.extend(types.map(|name| (name.clone(), file.at(at))));
        let [requires, advises] = typed.map(|types| !types.is_empty());
        let actions = [edits, rule.refuse.is_some(), rule.warn.is_some(), requires, advises];
        let is_misplaced = |target: &Target| {
            matches!(target, Target::Document(_)) != (rule.scope == Scope::Document)
        };
        let problem = if rule.name.is_empty() {
            "a rule needs a `name`"
        } else if self.rule_names.contains(&rule.name) {
            "another rule has this name"
        } else if actions.iter().filter(|action| **action).count() != 1 {
            "a rule does one thing: `refuse`, `warn`, `require`, `advise`, or edits (`set`, `compute`, `remove`, `tidy`)"
        } else if edits && rule.reason.is_none() {
            "a rule that edits needs a `reason`"
        } else if rule.targets().any(is_misplaced) {
            "rules of `scope: document` edit `document.` targets, and no other rule does"
        } else if rule.targets().any(|target| matches!(target, Target::Kubeadm(_))) {
            "a `kubeadm.` target cannot be edited"
        } else if rule.tidy.iter().any(|target| !matches!(target, Target::Flag(_))) {
            "only flags can be tidied"
        } else {
            self.rule_names.insert(rule.name.clone());
            return self.rules.rules.push((rule, file.at(at)));
        };
        self.problems.push(file.problem(at, problem));
    }

    fn template(&mut self, file: File<'_>, at: &Path, template: &Template) {
        self.compile(file, at, &["when"]);
        for index in 0..template.files.len() {
            self.compile(file, &at.child("files").child(index), &["when", "content"]);
        }
        for index in 0..template.commands.len() {
            self.compile(file, &at.child("commands"), &[&index.to_string()]);
        }
        if template.name.is_empty() || template.checked.is_empty() {
            self.problems.push(file.problem(at, "a template needs `name` and `checked`"));
        }
    }

    /// Compiles the expressions that the file has at these keys of `parent`.
    fn compile(&mut self, file: File<'_>, parent: &Path, keys: &[&str]) {
        for at in keys.iter().map(|key| parent.child(key)) {
            if let Some(source) = at.get(&file.document.value).and_then(Value::as_str) {
                let result = self.rules.expressions.compile(source);
                self.compiled(file, &at, result);
            }
        }
    }

    fn compiled(&mut self, file: File<'_>, at: &Path, result: Result<(), CompileError>) {
        if let Err(CompileError { message, offset, help }) = result {
            let at = file.document.locate_offset(&at.pointer(), offset);
            let position = Some(Position::new(file.name, at.line, at.column));
            self.problems.push(Diagnostic { message, position, help });
        }
    }

    /// The entry at `at`, merged over the same entry of earlier files.
    fn merged<T: DeserializeOwned>(&mut self, file: File<'_>, at: &Path) -> Option<T> {
        let mut value = at.get(&self.tables).cloned().unwrap_or_default();
        path::merge(&mut value, at.get(&file.document.value)?);
        let entry = self.parse(file, at, &value)?;
        at.set(&mut self.tables, value);
        Some(entry)
    }

    fn table<T: DeserializeOwned>(
        &mut self,
        file: File<'_>,
        section: &str,
    ) -> Vec<(String, Path, T)> {
        let section = Path::from(section);
        let Some(value) = section.get(&file.document.value) else { return Vec::new() };
        let entries: BTreeMap<String, Value> =
            self.parse(file, &section, value).unwrap_or_default();
        let entry = |(name, value): (String, Value)| {
            let at = section.child(&name);
            let entry = match value {
                Value::Null => self.parse(file, &at, &value),
                _ => self.merged(file, &at),
            };
            Some((name, at, entry?))
        };
        entries.into_iter().filter_map(entry).collect()
    }

    fn list<T: DeserializeOwned>(&mut self, file: File<'_>, section: &str) -> Vec<(Path, T)> {
        let section = Path::from(section);
        let Some(value) = section.get(&file.document.value) else { return Vec::new() };
        let items: Vec<Value> = self.parse(file, &section, value).unwrap_or_default();
        let item = |(index, item)| {
            let at = section.child(index);
            self.parse(file, &at, item).map(|item| (at, item))
        };
        items.iter().enumerate().filter_map(item).collect()
    }

    fn parse<T: DeserializeOwned>(
        &mut self,
        file: File<'_>,
        at: &Path,
        value: &Value,
    ) -> Option<T> {
        let problem = |error: serde_json::Error| {
            let error = error.to_string().replace("usize", "a size").replace("i64", "an integer");
            self.problems
                .push(file.problem(at, &error.replace("unknown variant", "unknown value")));
        };
        T::deserialize(value).map_err(problem).ok()
    }

    /// Gives each of the kubelet's flags that only a release's table has the type that it has there.
    fn add_derived_flags(&mut self) {
        let Rules { releases, flags, types, .. } = &mut self.rules;
        let kubelets = releases.values().rev().filter_map(|table| table.programs.get(KUBELET));
        for (of, names) in kubelets.flat_map(|kubelet| &kubelet.flags) {
            let type_name = Some(Type::name_for_go(of)).filter(|name| types.contains_key(name));
            for name in names.iter() {
                let new = || Flag { type_name: type_name.clone(), ..Flag::default() };
                flags.entry(name.into()).or_insert_with(new).is_derived = true;
            }
        }
    }

    fn finish(mut self) -> Result<Rules, Vec<Diagnostic>> {
        self.add_derived_flags();
        while let Some((name, at)) = self.type_references.pop() {
            if self.rules.types.contains_key(&name) {
                continue;
            }
            if let Some(item) = name.strip_suffix(" list") {
                self.type_references.push((item.into(), at));
                let list = Type { items: Some(item.into()), ..Type::default() };
                self.rules.types.insert(name, list);
            } else if let Some(value) = name.strip_suffix(" map") {
                self.type_references.push((value.into(), at));
                let map = Type { values: Some(value.into()), ..Type::default() };
                self.rules.types.insert(name, map);
            } else {
                let help = did_you_mean(&name, self.rules.types.keys().map(String::as_str));
                let problem = Diagnostic::new(format!("there is no type `{name}`")).at(at);
                self.problems.push(Diagnostic { help, ..problem });
            }
        }
        for name in self.rules.flags.keys().filter(|name| self.rules.flag_type(name).is_none()) {
            let message = format!("flag `{name}` names a field that `KubeletConfiguration` lacks");
            self.problems.push(Diagnostic::new(message));
        }
        if self.rules.documents.is_empty() && self.problems.is_empty() {
            self.problems.push(
                Diagnostic::new(
                    "the module describes no kind of document, so it could read nothing",
                )
                .with_help("copy `base/` from a folder that `plimsoll new node` makes"),
            );
        }
        if self.problems.is_empty() { Ok(self.rules) } else { Err(self.problems) }
    }
}
