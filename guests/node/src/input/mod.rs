//! Reads an input file into objects, and writes edited objects back in the file's own format.

mod align;
mod environment;
mod json;
mod locate;
mod splice;
pub(crate) mod unit;
pub(crate) mod user_data;
pub(crate) mod words;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use plimsoll_sdk::{Diagnostic, Position, node::File};
use plimsoll_yaml::Document;
use serde_json::{Value, json};

pub(crate) use self::locate::ObjectPath;
use self::user_data::{NODE_CONFIG, UserData};
use crate::{
    path::Path,
    protobuf,
    report::{self, Report},
    rules::{Content, KUBELET_TYPE, Layout, Rules},
};

/// The largest input, in bytes: sixteen times what any cloud accepts.
const MAX_BYTES: usize = 4 << 20;

pub(crate) const NO_CONFIGURATION: &str = "the file has no node configuration";

/// The kinds of the two inputs that are not YAML.
pub(crate) const FLAGS: &str = "KubeletFlags";
pub(crate) const ENVIRONMENT: &str = "Environment";

pub(crate) struct Input<'r> {
    pub(crate) name: String,
    /// The decoded text, with LF line ends.
    text: String,
    /// Each document of a YAML or JSON file, and where its text is.
    documents: Vec<(Range<usize>, Document)>,
    pub(crate) objects: Vec<Object<'r>>,
    /// What gives the variables their values, if the file is an environment file or a unit.
    assignments: Vec<environment::Assignment>,
    index: locate::Index,
    /// What the objects were read from, if the file is EKS user data. It has no `documents` then.
    pub(crate) user_data: Option<Box<UserData<'r>>>,
}

#[derive(Clone)]
pub(crate) struct Object<'r> {
    pub(crate) value: Value,
    pub(crate) kind: String,
    /// `json`, `yaml` or `text`.
    pub(crate) syntax: &'static str,
    /// `None` for an unknown kind, which is passed through unchanged.
    pub(crate) layout: Option<&'r Layout>,
    /// The object in one of whose fields this one is.
    pub(crate) holder: Option<usize>,
    document: usize,
    /// The object's path in its document, which is empty unless it is in a List or has a holder.
    root: Path,
}

impl Object<'_> {
    /// Whether it is of this kind, in an API version that the module knows.
    pub(crate) fn is_a(&self, kind: &str) -> bool {
        self.kind == kind && self.layout.is_some_and(|layout| layout.holds.is_none())
    }

    pub(crate) fn is_in_list(&self) -> bool {
        !self.root.0.is_empty()
    }

    /// Whether it is one of kubeadm's own kinds.
    pub(crate) fn is_kubeadm(&self) -> bool {
        self.value["apiVersion"].as_str().is_some_and(|it| it.starts_with("kubeadm.k8s.io/"))
    }
}

impl<'r> Input<'r> {
    /// An input with no settings, for a node that only joins.
    pub(crate) fn empty(rules: &'r Rules) -> Result<Self, Diagnostic> {
        let mut input = Self::new("the configuration", "");
        input.add_text(rules, FLAGS, json!({"flags": ""}))?;
        Ok(input)
    }

    fn new(name: &str, text: &str) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
            documents: Vec::new(),
            objects: Vec::new(),
            assignments: Vec::new(),
            index: locate::Index::default(),
            user_data: None,
        }
    }

    pub(crate) fn read(rules: &'r Rules, file: &File) -> Result<Self, Diagnostic> {
        let whole = |message: String| Diagnostic::new(message).at(Position::new(&file.path, 0, 0));
        if file.content.len() > MAX_BYTES {
            return Err(whole(format!("the configuration is larger than {} MiB", MAX_BYTES >> 20)));
        }
        if let Some(input) = Self::from_user_data(rules, file)? {
            return Ok(input);
        }
        let text = plimsoll_yaml::decode(&file.content).map_err(|e| e.diagnostic(&file.path))?;
        let mut input = Self::new(&file.path, &text);
        let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#');
        let first = input.text.lines().map(str::trim).find(is_content).unwrap_or_default();
        let after_dash = first.trim_start_matches(['"', '\'']).strip_prefix('-');
        let name = after_dash.map(|rest| rest.strip_prefix('-').unwrap_or(rest));
        if rules.holders(Content::Variables).any(|name| file.path.ends_with(name)) {
            // A feature file has no quoting and may be empty. Only `diff` reads its lines.
            input.add_text(rules, ENVIRONMENT, json!({}))?;
        } else if input.is_unit() {
            input.assignments = unit::read(rules, &input.text)
                .map_err(|(at, problem)| problem.at(input.position_of(at)))?;
            if input.assignments.is_empty() {
                let help = "a unit needs the kubelet's flags, in `Environment=` or `ExecStart=`";
                return Err(whole(NO_CONFIGURATION.into()).with_help(help));
            }
            input.add_text(rules, ENVIRONMENT, environment::values(&input.assignments))?;
        } else if name.is_some_and(|name| name.starts_with(char::is_alphabetic)) {
            input.add_text(rules, FLAGS, json!({"flags": input.text}))?;
        } else if environment::is_meant(&input.text, first, |it| rules.environment.contains_key(it))
        {
            input.assignments = environment::read(&input.text).map_err(|at| {
                Diagnostic::new("a quote is never closed").at(input.position_of(at))
            })?;
            input.add_text(rules, ENVIRONMENT, environment::values(&input.assignments))?;
        } else {
            input.add_documents(rules)?;
        }
        if input.is_split_node_config() {
            return Self::from_split_node_config(rules, file);
        }
        if input.objects.is_empty() {
            return Err(whole("the configuration is empty".into()));
        }
        if input.objects.iter().all(|object| object.layout.is_none()) {
            let kinds =
                rules.documents.values().filter(|it| !it.kubelets.is_empty() || it.holds.is_some());
            let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
            for layout in kinds {
                let group = layout.api_versions.first().and_then(|it| it.split('/').next());
                group
                    .into_iter()
                    .for_each(|it| groups.entry(it).or_default().extend(&layout.kinds));
            }
            let kinds = groups.iter().map(|(group, it)| format!("{} in {group}", report::list(it)));
            return Err(whole(NO_CONFIGURATION.into()).with_help(format!(
                "check its `apiVersion` and `kind`; the module reads {}",
                Vec::from_iter(kinds).join("; ")
            )));
        }
        Ok(input)
    }

    fn add_text(&mut self, rules: &'r Rules, kind: &str, value: Value) -> Result<(), Diagnostic> {
        let layout = rules.documents.values().find(|it| it.kinds.iter().any(|known| known == kind));
        layout.ok_or_else(|| Diagnostic::new(format!("the module does not describe `{kind}`")))?;
        let root = Path::default();
        self.objects.push(Object {
            value,
            kind: kind.into(),
            syntax: "text",
            layout,
            holder: None,
            document: 0,
            root,
        });
        Ok(())
    }

    fn add_documents(&mut self, rules: &'r Rules) -> Result<(), Diagnostic> {
        for chunk in plimsoll_yaml::split(&self.text) {
            let start = chunk.text().as_ptr().addr() - self.text.as_ptr().addr();
            for document in chunk.parse().map_err(|error| error.diagnostic(&self.name))? {
                self.documents.push((start..start + chunk.text().len(), document));
            }
        }
        for (index, (span, document)) in self.documents.iter().enumerate() {
            let text = &self.text[span.clone()];
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
            let is_list =
                document.value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
            let roots = match document.value["items"].as_array().filter(|_| is_list) {
                Some(items) => (0..items.len()).map(|at| Path::from("items").child(at)).collect(),
                None => vec![Path::default()],
            };
            let mut roots: Vec<_> = roots.into_iter().rev().map(|root| (root, None)).collect();
            while let Some((root, holder)) = roots.pop() {
                let value = root.get(&document.value).cloned().unwrap_or_default();
                let at = document.locate(&root.pointer());
                let (kind, layout) = identify(rules, &value)
                    .map_err(|problem| problem.at(Position::new(&self.name, at.line, at.column)))?;
                if !is_json && root.0.is_empty() && self.is_read_as_json(span, &kind, layout) {
                    json::check(text, &self.name, self.position_of(span.start).line)?;
                }
                let syntax = if is_json { "json" } else { "yaml" };
                let held = layout.and_then(|it| it.holds.as_ref()).filter(|_| holder.is_none());
                let held = held.filter(|path| path.get(&value).is_some_and(Value::is_object));
                roots.extend(held.map(|path| (root.join(path), Some(self.objects.len()))));
                let document = index;
                self.objects.push(Object { value, kind, syntax, layout, holder, document, root });
            }
        }
        Ok(())
    }

    /// Whether the program that the document at `span` is for would give it to a JSON parser.
    fn is_read_as_json(&self, span: &Range<usize>, kind: &str, layout: Option<&Layout>) -> bool {
        let mut lines = self.text[span.clone()].lines().map(str::trim_start);
        match layout {
            Some(layout) if layout.protobuf => lines
                .find(|it| !it.is_empty() && !it.starts_with('#'))
                .is_some_and(|it| it.starts_with('{')),
            Some(layout) if layout.holds.is_some() => false,
            // nodeadm and the kubelet go by the file's first character.
            Some(_) if [NODE_CONFIG, KUBELET_TYPE].contains(&kind) && self.documents.len() == 1 => {
                let inside = self.text.trim_start().strip_prefix('{');
                // A kubelet's settings in YAML's braces are not meant as JSON, and can be rendered.
                inside.is_some_and(|it| kind == NODE_CONFIG || it.trim_start().starts_with('"'))
            }
            _ => false,
        }
    }

    /// The object whose kind and name others know this one by.
    pub(crate) fn outer(&self, object: usize) -> &Object<'r> {
        &self.objects[self.objects[object].holder.unwrap_or(object)]
    }

    /// The object as JSON's reader sees it, if it is a whole JSON document. YAML's reader takes
    /// `2.0` for the integer 2.
    pub(crate) fn as_json(&self, object: usize) -> Option<Value> {
        let object = Some(&self.objects[object]).filter(|it| it.root.0.is_empty())?;
        serde_json::from_str(self.text.get(self.documents.get(object.document)?.0.clone())?).ok()
    }

    pub(crate) fn is_environment(&self) -> bool {
        self.objects.iter().any(|object| object.kind == ENVIRONMENT && object.syntax == "text")
    }

    pub(crate) fn is_unit(&self) -> bool {
        unit::is_meant(&self.text)
    }

    /// Reports the problems that only the file's own text shows.
    pub(crate) fn report(&self, rules: &Rules, report: &mut Report) {
        match &self.user_data {
            Some(data) => data.report(rules, report),
            None => user_data::embedded::check(self, |problem| problem, report),
        }
    }

    /// The file with the edits made to its objects, in any base64 or gzip that it came in.
    pub(crate) fn to_bytes(&self, report: &mut Report) -> Vec<u8> {
        let plain = self.to_plain_bytes(report);
        match &self.user_data {
            Some(data) => data.encode(plain),
            None => plain,
        }
    }

    /// Like [`Self::print`], but keeps the parts of user data that are not text.
    pub(crate) fn to_plain_bytes(&self, report: &mut Report) -> Vec<u8> {
        match &self.user_data {
            Some(data) => data.print(&self.objects, report),
            None => self.print(report).into_bytes(),
        }
    }

    /// The file's text, with the edits made to its objects.
    pub(crate) fn print(&self, report: &mut Report) -> String {
        match &self.objects[..] {
            _ if self.user_data.is_some() => {
                String::from_utf8_lossy(&self.to_plain_bytes(report)).into()
            }
            [object] if self.is_environment() => {
                let text = environment::write(&self.text, &self.assignments, &object.value);
                if self.is_unit() && unit::comments(&text) < unit::comments(&self.text) {
                    let message = "the comments among the edited flags are not kept";
                    report.warn(Diagnostic::new(message).at(Position::new(&self.name, 0, 0)));
                }
                text
            }
            [object] if object.syntax == "text" => crate::path::text(&object.value["flags"]),
            objects => self.print_documents(objects, report),
        }
    }

    fn print_documents(&self, objects: &[Object<'_>], report: &mut Report) -> String {
        let (mut out, mut done) = (String::new(), 0);
        for objects in objects.chunk_by(|a, b| a.document == b.document) {
            let (span, document) = &self.documents[objects[0].document];
            let mut new = document.value.clone();
            for object in objects {
                object.root.set(&mut new, object.value.clone());
            }
            let is_json = objects[0].syntax == "json";
            // Protobuf's JSON is always rewritten canonically, so equal messages give equal files.
            let is_canonical = is_json && objects[0].layout.is_some_and(|layout| layout.protobuf);
            if (new == document.value && !is_canonical) || span.start < done {
                continue;
            }
            let text = &self.text[span.clone()];
            let spliced = if is_canonical { None } else { splice::splice(text, &new) };
            out.push_str(&self.text[done..span.start]);
            out.push_str(&spliced.unwrap_or_else(|| {
                if is_json {
                    return format!("{new:#}\n");
                }
                let message = "this document cannot be edited in place, so it is written out \
                               again without its comments and anchors";
                report.warn(Diagnostic::new(message).at(Position::new(
                    &self.name,
                    document.line,
                    0,
                )));
                let marker = if text.starts_with("---") { "---\n" } else { "" };
                format!("{marker}{}", plimsoll_yaml::to_string(&new))
            }));
            done = span.end;
        }
        out + &self.text[done..]
    }
}

/// Whether `value` has the layout's API group in any version, or has none.
pub(crate) fn is_in_group(layout: &Layout, value: &Value) -> bool {
    let given = value["apiVersion"].as_str().map(|it| it.split('/').next());
    layout.api_versions.iter().any(|known| given.is_none_or(|it| it == known.split('/').next()))
}

fn identify<'r>(
    rules: &'r Rules,
    value: &Value,
) -> Result<(String, Option<&'r Layout>), Diagnostic> {
    let Some(map) = value.as_object() else {
        return Err(Diagnostic::new("the configuration is not a JSON object or a YAML map"));
    };
    let (api_version, kind) = (value["apiVersion"].as_str(), value["kind"].as_str());
    let Some(kind) = kind else {
        if map.is_empty() {
            return Err(Diagnostic::new("the configuration is empty"));
        }
        // A protobuf message has no `kind`, so recognize it by its fields.
        let layout = rules.documents.values().filter(|layout| layout.protobuf).find(|layout| {
            let of = rules.type_named(layout.type_name.as_deref().unwrap_or_default());
            map.keys().any(|key| protobuf::field(rules, of, key).is_some())
        });
        let kind = layout.and_then(|layout| layout.kinds.first()).cloned();
        return Ok((kind.unwrap_or_default(), layout));
    };
    let group = |api_version: &str| api_version.split('/').next().map(str::to_owned);
    let mut known = Vec::new();
    for layout in rules.documents.values().filter(|it| it.kinds.iter().any(|known| known == kind)) {
        if layout.api_versions.iter().any(|known| Some(&known[..]) == api_version) {
            return Ok((kind.into(), Some(layout)));
        }
        let is_same_group =
            |known: &&String| api_version.is_none_or(|given| group(given) == group(known));
        known.extend(
            layout
                .api_versions
                .iter()
                .filter(|_| !layout.kubelets.is_empty())
                .filter(is_same_group),
        );
    }
    if known.is_empty() {
        let layouts = rules.documents.values().filter(|layout| is_in_group(layout, value));
        let mut kinds = layouts.flat_map(|layout| &layout.kinds);
        return match kinds.find(|it| *it != kind && it.eq_ignore_ascii_case(kind)) {
            Some(meant) => Err(Diagnostic::new(format!("`{kind}` is not a known kind"))
                .with_help(format!("did you mean `{meant}`?"))),
            None => Ok((kind.into(), None)),
        };
    }
    // An unknown version of a known kind is an error: passing it through would look like success.
    let message = match api_version {
        Some(given) => format!("the module does not know `{kind}` in `{given}`"),
        None => format!("the `{kind}` has no `apiVersion`"),
    };
    Err(Diagnostic::new(message).with_help(format!("it knows {}", report::list(known))))
}
