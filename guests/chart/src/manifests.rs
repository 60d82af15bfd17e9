//! Splits rendered text into objects, and orders them as `helm template` does.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use plimsoll_gotemplate::{Rendered, Template, Value};
use plimsoll_sdk::{
    Diagnostic, Position,
    contract::chart::{Details, Origin},
};
use plimsoll_yaml::{Document, Location, helm};
use serde_json::{Value as Json, json};

use crate::{functions::remove_no_value, metadata::scalar_text, values::Instance};

const KINDS: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume \
    PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding \
    ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service DaemonSet Pod \
    ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob \
    IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Definitions,
    Ordinary,
    Hooks,
}

/// Where an object goes: its group, its kind's rank, its kind, and its template's name.
type Order = (Group, usize, String, String);

pub(crate) struct Manifests {
    locates_fields: bool,
    /// Each object is JSON text.
    objects: Vec<(Order, String, Origin)>,
    warnings: Vec<Diagnostic>,
}

/// Finds where in a file a line and column of its rendered text come from.
struct SourceMap<'a> {
    file: &'a str,
    source: &'a [u8],
    rendered: &'a Rendered,
    /// The offsets at which the lines of the rendered text start, and those of the source.
    lines: std::cell::OnceCell<[Vec<usize>; 2]>,
}

impl SourceMap<'_> {
    fn position(&self, Location { line, column }: Location) -> Position {
        let starts =
            |text: &[u8]| [0].into_iter().chain(text.find_iter("\n").map(|at| at + 1)).collect();
        let [rendered, source] =
            self.lines.get_or_init(|| [starts(&self.rendered.text), starts(self.source)]);
        let start =
            rendered.get((line as usize).saturating_sub(1)).or(rendered.last()).unwrap_or(&0);
        let (offset, pieces) = (start + (column as usize).saturating_sub(1), &self.rendered.pieces);
        let at = match pieces[..pieces.partition_point(|piece| piece.0 <= offset)].last() {
            Some((start, at, true)) => at + offset - start,
            Some((_, at, false)) => *at,
            None => 0,
        };
        let line = source.partition_point(|start| *start <= at);
        Position::new(self.file, line as u32, (at - source[line - 1]) as u32 + 1)
    }
}

/// Each document of `text`, with where it starts. Helm splits at any line that starts with `---`.
fn documents(text: &str) -> impl Iterator<Item = (&str, Location)> {
    let starts = text.as_bytes().find_iter("\n---").map(|at| at + 1);
    let mut starts = [text.len() - text.trim_start().len()].into_iter().chain(starts).peekable();
    let (mut counted, mut line) = (0, 1);
    std::iter::from_fn(move || {
        let start = starts.next()?;
        while starts.next_if(|next| *next <= start).is_some() {}
        let part = &text[start..starts.peek().copied().unwrap_or(text.len())];
        let document = part.strip_prefix("---").unwrap_or(part).trim_start();
        let at = start + part.len() - document.len();
        line += text.as_bytes()[counted..at].find_iter("\n").count() as u32;
        counted = at;
        let column = text[..at].rsplit('\n').next().unwrap_or_default().len() as u32 + 1;
        Some((
            if starts.peek().is_some() { document.trim_ascii_end() } else { document },
            Location { line, column },
        ))
    })
}

/// Where `inner` is in the whole text, if its document begins at `start`.
fn shifted(inner: Location, start: Location) -> Location {
    let column = if inner.line <= 1 { inner.column + start.column - 1 } else { inner.column };
    Location { line: inner.line.max(1) + start.line - 1, column }
}

impl Manifests {
    pub(crate) fn new(locates_fields: bool) -> Self {
        Self { locates_fields, objects: Vec::new(), warnings: Vec::new() }
    }

    /// Adds the `crds/` of `instance` and its subcharts, which are not templates.
    pub(crate) fn add_definitions(&mut self, instance: &Instance<'_>) -> Result<(), Diagnostic> {
        for (name, content) in instance.chart.files.pairs() {
            let is_manifest = [".yaml", ".yml", ".json"]
                .iter()
                .any(|it| name.to_ascii_lowercase().ends_with_str(it));
            let (Value::Bytes(bytes), true) = (content, name.starts_with(b"crds/") && is_manifest)
            else {
                continue;
            };
            let file = format!("{}{}", instance.chart.folder, name.as_bstr());
            let text = plimsoll_yaml::decode_utf8(&bytes).map_err(|it| it.diagnostic(&file))?;
            for chunk in plimsoll_yaml::split(&text) {
                let start = Location { line: chunk.line(), column: 1 };
                let locate = |inner| {
                    let at = shifted(inner, start);
                    Position::new(&file, at.line, at.column)
                };
                let text = chunk.text().strip_suffix('\n').unwrap_or(chunk.text());
                let order = |_: &Json| Some((Group::Definitions, 0, String::new(), String::new()));
                self.add_document(text, &file, &locate, &order)?;
            }
        }
        instance.children.iter().try_for_each(|child| self.add_definitions(child))
    }

    /// Adds the objects that the template `name` has rendered.
    pub(crate) fn add(
        &mut self,
        name: &str,
        template: &Template,
        rendered: Rendered,
    ) -> Result<(), Diagnostic> {
        let (file, source) = (template.file(), template.text());
        let map = SourceMap { file, source, rendered: &rendered, lines: Default::default() };
        let text = String::from_utf8(remove_no_value(rendered.text.clone())).map_err(|_| {
            Diagnostic::new("the rendered text is not UTF-8").at(Position::new(file, 0, 0))
        })?;
        for (text, start) in documents(&text) {
            let locate = |inner| map.position(shifted(inner, start));
            self.add_document(text, file, &locate, &|header| order(header, name))?;
        }
        Ok(())
    }

    /// Adds the objects of a document, unless `order` has no place for its header.
    fn add_document(
        &mut self,
        text: &str,
        file: &str,
        locate: &dyn Fn(Location) -> Position,
        order: &dyn Fn(&Json) -> Option<Order>,
    ) -> Result<(), Diagnostic> {
        // Helm adds a line break, which counts if the document ends in a block scalar.
        let text = [text, "\n"].concat();
        if let Some((object, header)) = (!self.locates_fields).then(|| ordinary(&text)).flatten() {
            if let Some(order) = order(&header) {
                let mut origin = Origin::default();
                (origin.file, origin.is_in_crds) = (file.into(), order.0 == Group::Definitions);
                self.objects.push((order, object, origin));
            }
        } else if let Some(document) = parse(&text, locate)?
            && let Some(order) = order(&document.value)
        {
            self.push(order, document, locate);
        }
        Ok(())
    }

    fn push(
        &mut self,
        order: Order,
        mut document: Document,
        locate: &dyn Fn(Location) -> Position,
    ) {
        let mut whole = document.value.take();
        let is_list = whole["kind"].as_str().is_some_and(|it| it.ends_with("List"))
            && whole.get("items").is_some();
        let items = match is_list.then(|| whole["items"].take()) {
            Some(Json::Array(items)) => (0..).map(|at| format!("/items/{at}")).zip(items).collect(),
            Some(_) => Vec::new(),
            None => vec![(String::new(), whole)],
        };
        for (pointer, object) in items {
            let (mut origin, at) = (Origin::default(), || locate(document.locate(&pointer)));
            let has_name = ["/metadata/name", "/metadata/generateName"]
                .iter()
                .any(|it| object.pointer(it).is_some());
            if !has_name || object.get("apiVersion").is_none() || object.get("kind").is_none() {
                let message =
                    "this object lacks its `apiVersion`, `kind` or name, so it cannot be installed";
                self.warnings.push(Diagnostic::new(message).at(at()));
            }
            (origin.file, origin.is_in_crds) = (at().file, order.0 == Group::Definitions);
            if self.locates_fields {
                let locate =
                    |inner: &str| locate(document.locate_key(&format!("{pointer}{inner}")));
                // The schema of a CRD has thousands of fields, and few findings.
                let depth =
                    if object["kind"] == "CustomResourceDefinition" { 4 } else { usize::MAX };
                locate_fields(&object, String::new(), depth, &locate, &mut origin.fields);
            }
            self.objects.push((order.clone(), object.to_string(), origin));
        }
    }

    /// The JSON of the answer, with `details` and the objects' origins.
    pub(crate) fn finish(mut self, mut details: Details) -> String {
        self.objects.sort_by(|one, other| one.0.cmp(&other.0));
        let objects: Vec<_>;
        (objects, details.origins) = self.objects.into_iter().map(|it| (it.1, it.2)).unzip();
        let mut rest = json!(details);
        rest["warnings"] = json!(self.warnings);
        let rest = rest.to_string();
        let mut parts = vec![r#"{"objects":["#];
        parts.extend(objects.iter().flat_map(|object| [",", object]).skip(1));
        parts.extend(["],", &rest["{".len()..]]);
        parts.concat()
    }
}

/// Where an object of the template `name` goes. A hook that is not for a release goes nowhere.
fn order(header: &Json, name: &str) -> Option<Order> {
    let kind = scalar_text(&header["kind"]).unwrap_or_default();
    let rank = KINDS.split(' ').position(|it| it == kind).unwrap_or(usize::MAX);
    let group = match header["metadata"]["annotations"].get("helm.sh/hook") {
        None => Group::Ordinary,
        Some(events) => is_for_release(events).then_some(Group::Hooks)?,
    };
    Some((group, rank, kind, name.into()))
}

/// The JSON and the header of a document that is one object, if there is nothing to say about it.
/// Building a tree would take most of the time of a chart with large CRDs.
fn ordinary(text: &str) -> Option<(String, Json)> {
    let (object, header) = helm::to_json(text, &["apiVersion", "kind", "metadata"])?;
    let header = Json::from(header);
    let has_plain_annotations = match &header["metadata"]["annotations"] {
        Json::Object(all) => !all.values().any(|it| it.is_array() || it.is_object()),
        other => other.is_null(),
    };
    let is_named = header["apiVersion"].is_string() && header["metadata"]["name"].is_string();
    let is_single = !header["kind"].as_str()?.ends_with("List");
    (is_named && is_single && has_plain_annotations).then_some((object, header))
}

/// Reads a document, and refuses one whose header Helm cannot read.
fn parse(
    text: &str,
    locate: &dyn Fn(Location) -> Position,
) -> Result<Option<Document>, Diagnostic> {
    let invalid = |problem: &str, at| {
        Diagnostic::new(format!("the rendered YAML is invalid: {problem}")).at(locate(at))
    };
    let read = helm::read(text)
        .map_err(|it| invalid(&it.message, Location { line: it.line, column: it.column }));
    let Some(document) = read? else { return Ok(None) };
    let refuse = |pointer: &str, what: &str| {
        let name = pointer.rsplit('/').next().filter(|it| !it.is_empty());
        let name = name.map_or("a document".into(), |it| format!("`{}`", it.replace("~1", "/")));
        Err(invalid(&format!("{name} must be {what}"), document.locate(pointer)))
    };
    let field = |pointer| document.value.pointer(pointer).filter(|it| !it.is_null());
    if let Some(pointer) = ["", "/metadata", "/metadata/annotations"]
        .into_iter()
        .find(|it| field(it).is_some_and(|it| !it.is_object()))
    {
        return refuse(pointer, "a map");
    }
    let annotations =
        field("/metadata/annotations").and_then(Json::as_object).into_iter().flatten();
    let annotations = annotations
        .map(|(key, it)| (format!("/metadata/annotations/{}", key.replace('/', "~1")), it));
    let header = ["/apiVersion", "/kind", "/metadata/name"]
        .into_iter()
        .filter_map(|it| Some((it.to_owned(), field(it)?)));
    match header.chain(annotations).find(|(_, value)| value.is_array() || value.is_object()) {
        Some((pointer, _)) => refuse(&pointer, "a string"),
        None => Ok(Some(document)),
    }
}

/// Whether a hook belongs to a release's life. Tests do not, and Helm drops a hook of an unknown event.
fn is_for_release(events: &Json) -> bool {
    let is_known = |event: &str| {
        let action = event.strip_prefix("pre-").or_else(|| event.strip_prefix("post-"));
        matches!(action, Some("install" | "upgrade" | "rollback" | "delete"))
    };
    events
        .as_str()
        .is_some_and(|all| all.split(',').all(|it| is_known(&it.trim().to_ascii_lowercase())))
}

fn locate_fields(
    value: &Json,
    pointer: String,
    depth: usize,
    locate: &dyn Fn(&str) -> Position,
    fields: &mut BTreeMap<String, (u32, u32)>,
) {
    let entries = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, it)| (index.to_string(), it));
    for (step, inner) in entries.chain(items).filter(|_| depth > 0) {
        locate_fields(inner, format!("{pointer}/{step}"), depth - 1, locate, fields);
    }
    let at = locate(&pointer);
    fields.insert(pointer, (at.line, at.column));
}
