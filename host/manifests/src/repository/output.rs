//! Reads what kustomize printed, and traces each object to the place where it is written.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::Position;
use plimsoll_defaults::tree::{self, text};
use serde_json::Value;

use super::{
    gitops::Destination,
    plan::Plan,
    scan::{self, File, Found, Part},
    skipped::Skipped,
};
use crate::{Object, builtin_kind, files::Origin, paths, read::read_file};

const ORIGIN: &str = "config.kubernetes.io/origin";

/// The objects of one file, by kind and then by name.
type ByKind = HashMap<String, HashMap<String, Vec<Object>>>;

pub(super) struct Output<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) destination: &'a Destination,
    /// The folder that was built, from which kustomize gives its paths.
    pub(super) wrapper: &'a Path,
    /// The root of the local copy, if one was built.
    pub(super) copy: &'a Path,
}

/// The file at the real `path`, which need not be among the listed ones.
pub(super) fn scanned(plan: &Plan<'_>, path: &Path) -> File {
    if let Some(listed) = plan.files.get(path) {
        return File::clone(listed);
    }
    let (name, origin) = (plan.name(path), Origin::InFolder);
    match read_file(path) {
        Ok((_, bytes)) => File::scan(path.to_owned(), name, origin, &bytes),
        Err(problem) => {
            File { path: path.to_owned(), name, origin, parts: vec![Part::Broken(problem)] }
        }
    }
}

/// Gives `object` the namespace that it is deployed to, unless it is cluster-scoped.
pub(super) fn in_namespace(object: Object, namespace: &str) -> Object {
    let served = builtin_kind(object.group(), &object.kind);
    if !served.map_or(!object.kind.starts_with("Cluster"), |served| served.namespaced) {
        return object;
    }
    let mut value = object.value();
    tree::set(tree::map_at(&mut value, "metadata"), "namespace", namespace);
    object.with_value(&value)
}

impl Output<'_> {
    pub(super) fn read(&self, bytes: &[u8]) -> Result<Found, String> {
        let documents = plimsoll_yaml::read_all(bytes)
            .map_err(|error| format!("its output cannot be read: {}", error.message))?;
        let (mut found, mut sources) = (Found::default(), HashMap::new());
        for mut document in documents {
            let origin = take_origin(&mut document.value);
            let (file, line, pointer) = self.trace(&origin, &document.value, &mut sources);
            self.destination.variables.iter().for_each(|it| it.apply(&mut document.value));
            for part in scan::parts(&file, &document, Origin::Argument) {
                match part {
                    Part::Object(mut object) => {
                        (object.line, object.pointer) = (line, pointer.clone());
                        found.objects.push(object);
                    }
                    Part::Skipped(reason, _) => {
                        found.skipped.push(Skipped::new(&file, reason).at(line));
                    }
                    Part::Broken(problem) | Part::Malformed(problem) | Part::Other(problem, _) => {
                        found.problems.push(problem.at(Position::new(&*file, line, 0)));
                    }
                }
            }
        }
        Ok(found)
    }

    /// The file, the line and the pointer of what `built` was made from.
    fn trace(
        &self,
        origin: &Value,
        built: &Value,
        sources: &mut HashMap<PathBuf, ByKind>,
    ) -> (Arc<str>, u32, Box<str>) {
        let path = origin["path"].as_str().or(origin["configuredIn"].as_str());
        let path = path.filter(|_| origin.get("repo").is_none()).and_then(|it| self.real(it));
        let root = self.plan.graph.get(&self.destination.folder).map(|it| it.file.clone());
        let path = path.or(root).unwrap_or_else(|| self.destination.folder.clone());
        let (file, name) = (self.plan.name(&path), text(&built["metadata"]["name"]));
        if let Some(kustomization) = path.parent().and_then(|it| self.plan.graph.get(it))
            && kustomization.file == path
        {
            let field =
                if built["kind"] == "Secret" { "secretGenerator" } else { "configMapGenerator" };
            let generators = tree::items(&kustomization.value[field]).iter().enumerate();
            let generators = generators.filter(|(_, it)| name.contains(text(&it["name"])));
            let own = generators.max_by_key(|(_, it)| text(&it["name"]).len());
            let pointer = own.map(|(index, _)| format!("/{field}/{index}")).unwrap_or_default();
            let line = kustomization.position(&file, &pointer).line;
            return (file, line, pointer.into());
        }
        let by_kind = sources.entry(path).or_insert_with_key(|path| index(self.plan, path));
        let source = by_kind.get(text(&built["kind"])).and_then(|by_name| {
            // A build adds prefixes and suffixes, and the longest name that fits is the likeliest.
            let fitting = by_name.iter().filter(|(written, _)| name.contains(written.as_str()));
            let same = by_name.get(name).or_else(|| {
                fitting.max_by_key(|(written, _)| (written.len(), *written)).map(|(_, same)| same)
            });
            let same = same.or_else(|| by_name.values().min_by_key(|same| same[0].line))?;
            let namespace = built["metadata"]["namespace"].as_str();
            same.iter().min_by_key(|it| {
                (
                    built["apiVersion"] != it.api_version.as_str(),
                    it.namespace.as_deref() != namespace,
                )
            })
        });
        source.map_or((file.clone(), 1, Box::default()), |it| (file, it.line, it.pointer.clone()))
    }

    fn real(&self, path: &str) -> Option<PathBuf> {
        let path = paths::absolute(&self.wrapper.join(path));
        let original =
            path.strip_prefix(self.copy).map_or(path.clone(), |it| Path::new("/").join(it));
        original.canonicalize().ok()
    }
}

fn index(plan: &Plan<'_>, path: &Path) -> ByKind {
    let mut by_kind = ByKind::new();
    for part in scanned(plan, path).parts {
        if let Part::Object(object) = part {
            let by_name = by_kind.entry(object.kind.clone()).or_default();
            by_name.entry(object.name.clone()).or_default().push(object);
        }
    }
    by_kind
}

/// Removes the annotation that says where an object is from, and returns its content.
fn take_origin(object: &mut Value) -> Value {
    let Some(metadata) = object.get_mut("metadata") else { return Value::Null };
    let Some(annotations) = metadata.get_mut("annotations") else { return Value::Null };
    let origin = tree::take(annotations, ORIGIN);
    if tree::entries(annotations).next().is_none() {
        tree::take(metadata, "annotations");
    }
    let document = plimsoll_yaml::read_one(text(&origin).as_bytes()).ok().flatten();
    document.map(|document| document.value).unwrap_or_default()
}
