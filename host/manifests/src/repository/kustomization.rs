//! Reads one kustomization, for the files and folders that it names.

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_defaults::tree::{items, text};
use plimsoll_yaml::Document;
use serde_json::Value;

use super::{charts, exclude::is_ignored_by_git, skipped::Reason, templates::has_placeholder};
use crate::{files::name, paths, read::read_file};

/// The name without an extension, which a plain listing of manifests leaves out.
pub(super) const BARE_NAME: &str = "Kustomization";
const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", BARE_NAME];

/// The fields that hold paths. A `*` stands for each item of a list.
const FIELDS: [(&str, Role); 22] = [
    ("/bases/*", Role::Resource),
    ("/resources/*", Role::Resource),
    ("/components/*", Role::Component),
    ("/patchesStrategicMerge/*", Role::Patch),
    ("/patches/*", Role::Patch),
    ("/patches/*/path", Role::Patch),
    ("/patches/*/patch", Role::Patch),
    ("/patchesJson6902/*/path", Role::Patch),
    ("/patchesJson6902/*/patch", Role::Patch),
    ("/generators/*", Role::Generator),
    ("/transformers/*", Role::Transformer),
    ("/validators/*", Role::Transformer),
    ("/configMapGenerator/*/files/*", Role::ConfigData),
    ("/configMapGenerator/*/envs/*", Role::ConfigData),
    ("/configMapGenerator/*/env", Role::ConfigData),
    ("/secretGenerator/*/files/*", Role::SecretData),
    ("/secretGenerator/*/envs/*", Role::SecretData),
    ("/secretGenerator/*/env", Role::SecretData),
    ("/configurations/*", Role::Data),
    ("/crds/*", Role::Data),
    ("/replacements/*/path", Role::Data),
    ("/openapi/path", Role::Data),
];

/// The fields that hold paths in the configuration of a built-in generator or transformer.
const PLUGIN_FIELDS: [&str; 7] =
    ["/path", "/paths/*", "/files/*", "/envs/*", "/env", "/replacements/*/path", "/targetFilePath"];

/// The fields that run Helm.
const HELM_FIELDS: [&str; 2] = ["helmCharts", "helmChartInflationGenerator"];

/// The other keys that are read here.
const OTHER_KEYS: [&str; 6] = ["apiVersion", "behavior", "kind", "namespace", "target", "vars"];

/// How deep folders of plugin configuration may nest.
const MAX_PLUGIN_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Resource,
    Component,
    Patch,
    /// The configuration of a generator.
    Generator,
    /// The configuration of a transformer or a validator.
    Transformer,
    /// A schema, or other settings for the build.
    Data,
    /// The content of a generated ConfigMap.
    ConfigData,
    /// The content of a generated Secret.
    SecretData,
}

impl Role {
    fn is_plugin(self) -> bool {
        matches!(self, Self::Generator | Self::Transformer)
    }

    pub(super) fn adds_objects(self) -> bool {
        matches!(self, Self::Resource | Self::Component | Self::Generator | Self::Transformer)
    }

    /// Whether it can change the objects that other entries add.
    pub(super) fn changes_objects(self) -> bool {
        matches!(self, Self::Component | Self::Patch | Self::Transformer | Self::Data)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Target {
    File(PathBuf),
    Folder(PathBuf),
    /// The entry holds its content itself.
    Inline,
    /// Something that a build here cannot use.
    Unavailable(Reason),
    Missing,
}

/// An entry that names something. Its paths are real ones.
pub(super) struct Reference {
    pub(super) pointer: String,
    pub(super) role: Role,
    pub(super) target: Target,
    /// For a plugin, the files that its configuration consists of or names.
    pub(super) inputs: Vec<PathBuf>,
}

impl Reference {
    /// The pointer of the whole entry, of which the path or the patch may be one field.
    pub(super) fn entry(&self) -> &str {
        self.pointer.trim_end_matches("/path").trim_end_matches("/patch")
    }
}

pub(super) struct Kustomization {
    pub(super) file: PathBuf,
    pub(super) value: Value,
    /// Whether the file has a key in another case than [`Self::value`] has it.
    pub(super) is_respelt: bool,
    document: Option<Document>,
    pub(super) references: Vec<Reference>,
    /// Why the file cannot be read.
    pub(super) problem: Option<Diagnostic>,
}

pub(super) fn is_kustomization_name(path: &Path) -> bool {
    NAMES.contains(&&*name(path))
}

impl Kustomization {
    /// The kustomization of `folder`, which is a real path.
    pub(super) fn read(folder: &Path) -> Option<Self> {
        let mut kustomization = Self::parse(folder)?;
        let mut references = Vec::new();
        for (field, role) in FIELDS {
            for (pointer, written) in strings(&kustomization.value, field) {
                let mut target = resolve(folder, &pointer, written, role);
                let mut inputs = Vec::new();
                if role.is_plugin()
                    && let Err(reason) = inspect_plugin(folder, &target, written, 0, &mut inputs)
                {
                    target = Target::Unavailable(reason);
                }
                references.push(Reference { pointer, role, target, inputs });
            }
        }
        for field in HELM_FIELDS {
            references.extend((0..items(&kustomization.value[field]).len()).map(|index| {
                Reference {
                    pointer: format!("/{field}/{index}"),
                    role: Role::Resource,
                    target: Target::Unavailable(Reason::Plugin),
                    inputs: Vec::new(),
                }
            }));
        }
        kustomization.references = references;
        Some(kustomization)
    }

    fn parse(folder: &Path) -> Option<Self> {
        let file = NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())?;
        let read = read_file(&paths::from_here(&file)).and_then(|(name, bytes)| {
            plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))
        });
        let (mut document, problem) = match read {
            Ok(documents) => (documents.into_iter().next(), None),
            Err(problem) => (None, Some(problem)),
        };
        let mut value = document.as_mut().map(|it| it.value.take()).unwrap_or_default();
        let is_respelt = respell_keys(&mut value, 1);
        // Flux's resource of the same kind is sometimes kept under the same file name.
        let api_version = text(&value["apiVersion"]);
        let is_own = api_version.is_empty() || api_version.starts_with("kustomize.config.k8s.io/");
        is_own.then_some(Self {
            file,
            value,
            is_respelt,
            document,
            references: Vec::new(),
            problem,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Whether it can be built alone, which a component or an empty kustomization cannot.
    pub(super) fn is_buildable(&self) -> bool {
        self.value["kind"] != "Component" && (self.problem.is_some() || self.has_fields_beside(&[]))
    }

    /// Whether it has a field other than `apiVersion`, `kind`, `metadata` and `others`.
    pub(super) fn has_fields_beside(&self, others: &[&str]) -> bool {
        let is_known = |key: &str| {
            ["apiVersion", "kind", "metadata"].iter().chain(others).any(|it| *it == key)
        };
        let is_set =
            |value: &Value| !value.is_null() && value.as_array().is_none_or(|it| !it.is_empty());
        plimsoll_defaults::tree::entries(&self.value).any(|(key, it)| !is_known(key) && is_set(it))
    }

    /// Whether `patches` lists bare paths, which kustomize 5 no longer reads.
    pub(super) fn has_bare_patches(&self) -> bool {
        items(&self.value["patches"]).iter().any(Value::is_string)
    }

    /// Where the entry at `pointer` is, in the file called `name`.
    pub(super) fn position(&self, name: &str, pointer: &str) -> Position {
        let at = self.document.as_ref().map(|it| it.locate(pointer)).unwrap_or_default();
        Position::new(name, at.line.max(1), at.column)
    }

    /// The path as it is written at `pointer`.
    pub(super) fn written(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).map(text).unwrap_or_default()
    }
}

/// Gives the keys of `value`, and of the maps `depth` levels below it, their usual case. Returns
/// whether any had another. kustomize ignores case, so `Resources` fetches a URL as `resources` does.
fn respell_keys(value: &mut Value, depth: usize) -> bool {
    let fold = |key: &str| key.to_uppercase().to_lowercase();
    let usual = |key: &str| {
        let paths = FIELDS.iter().map(|(path, _)| *path).chain(PLUGIN_FIELDS);
        let mut known = paths.flat_map(|it| it.split('/')).chain(HELM_FIELDS).chain(OTHER_KEYS);
        let folded = fold(key);
        known.find(|it| it.eq_ignore_ascii_case(&folded)).filter(|it| *it != key)
    };
    let Value::Object(map) = value else { return false };
    let others: Vec<_> = map.keys().filter_map(|key| Some((key.clone(), usual(key)?))).collect();
    let mut is_respelt = !others.is_empty();
    for (key, usual) in others {
        let child = map.remove(&key).unwrap_or_default();
        map.entry(usual).or_insert(child);
    }
    for child in map.values_mut().filter(|_| depth > 0) {
        let children = match child {
            Value::Array(items) => items.as_mut_slice(),
            child => std::slice::from_mut(child),
        };
        children.iter_mut().for_each(|it| is_respelt |= respell_keys(it, depth - 1));
    }
    is_respelt
}

/// The strings that `field` selects in `value`, with their pointers.
fn strings<'v>(value: &'v Value, field: &str) -> Vec<(String, &'v str)> {
    let mut found = vec![(String::new(), value)];
    for step in field.split('/').skip(1) {
        let children = |(pointer, value): (String, &'v Value)| -> Vec<_> {
            let item = |(index, item)| (format!("{pointer}/{index}"), item);
            match step {
                "*" => items(value).iter().enumerate().map(item).collect(),
                key => Vec::from_iter(value.get(key).map(|it| (format!("{pointer}/{key}"), it))),
            }
        };
        found = found.into_iter().flat_map(children).collect();
    }
    found.into_iter().filter_map(|(pointer, value)| Some((pointer, value.as_str()?))).collect()
}

fn resolve(folder: &Path, pointer: &str, written: &str, role: Role) -> Target {
    let may_be_inline = (role == Role::Patch || role.is_plugin()) && !pointer.ends_with("/path");
    let is_content = written.trim().contains('\n') || written.starts_with('{');
    if pointer.ends_with("/patch") || (may_be_inline && is_content) {
        return Target::Inline;
    }
    // A generator's file may be written as `KEY=PATH`.
    let keyed = written.split_once('=').filter(|_| pointer.contains("/files/"));
    let written = keyed.map_or(written, |(_, path)| path);
    let (host, _) = written.split_once(['/', ':']).unwrap_or_default();
    let is_host = host.eq_ignore_ascii_case("github.com") || host.contains('@');
    if is_host || written.contains("://") || written.to_ascii_lowercase().starts_with("git::") {
        return Target::Unavailable(Reason::RemoteBase);
    }
    let path = paths::real(&folder.join(written));
    if path.is_dir() {
        Target::Folder(path)
    } else if path.is_file() {
        Target::File(path)
    } else if role == Role::SecretData
        || has_placeholder(written)
        || charts::is_chart(folder)
        || is_ignored_by_git(&path)
    {
        Target::Unavailable(Reason::GeneratedFile)
    } else {
        Target::Missing
    }
}

/// Collects the files of a plugin's configuration, or says why kustomize could not run it here.
fn inspect_plugin(
    folder: &Path,
    target: &Target,
    written: &str,
    depth: usize,
    inputs: &mut Vec<PathBuf>,
) -> Result<(), Reason> {
    let bytes = match target {
        Target::Inline => written.into(),
        Target::File(file) => {
            inputs.push(file.clone());
            read_file(file).map(|(_, bytes)| bytes).unwrap_or_default()
        }
        Target::Folder(_) if depth == MAX_PLUGIN_DEPTH => return Err(Reason::Plugin),
        Target::Folder(inner) => {
            let Some(kustomization) = Kustomization::parse(inner) else { return Ok(()) };
            if kustomization.is_respelt {
                return Err(Reason::Plugin);
            }
            for (field, role) in FIELDS {
                for (pointer, written) in strings(&kustomization.value, field) {
                    let target = resolve(inner, &pointer, written, role);
                    inspect_plugin(folder, &target, written, depth + 1, inputs)?;
                }
            }
            inputs.push(kustomization.file);
            return Ok(());
        }
        Target::Unavailable(reason) => return Err(*reason),
        Target::Missing => return Ok(()),
    };
    for Document { mut value, .. } in plimsoll_yaml::read_all(&bytes).unwrap_or_default() {
        // A build reads this file as it is written, so its paths must be the ones found below.
        let depth = usize::from(value["kind"] == "ReplacementTransformer");
        let is_respelt = respell_keys(&mut value, depth);
        let is_helm = value["kind"] == "HelmChartInflationGenerator";
        if is_respelt || is_helm || value.get("apiVersion").is_some_and(|it| it != "builtin") {
            return Err(Reason::Plugin);
        }
        for (pointer, written) in PLUGIN_FIELDS.iter().flat_map(|field| strings(&value, field)) {
            match resolve(folder, &pointer, written, Role::Data) {
                Target::File(file) => inputs.push(file),
                Target::Unavailable(reason) => return Err(reason),
                _ => {}
            }
        }
    }
    Ok(())
}
