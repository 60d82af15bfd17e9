//! What Flux's Kustomizations and Argo CD's Applications say about the folders that they deploy.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use plimsoll_defaults::tree::{entries, items, text};
use serde_json::{Map, Value, json};

use super::{charts, placeholders::is_encrypted, templates::has_placeholder, variables::Variables};
use crate::{Object, files::name, paths};

const FLUX: &str = "kustomize.toolkit.fluxcd.io";

/// A folder to build, and what the tool that deploys it adds.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Destination {
    /// A real path.
    pub(super) folder: PathBuf,
    /// Fields of a kustomization, to apply on top of the folder.
    pub(super) overlay: Map<String, Value>,
    pub(super) components: Vec<PathBuf>,
    /// The namespace of the objects that have none.
    pub(super) default_namespace: Option<String>,
    pub(super) variables: Option<Variables>,
    /// Whether a folder with no kustomization stands for its subfolders too.
    pub(super) is_recursive: bool,
    /// Whether files may be loaded from outside a kustomization's folder, as Flux allows.
    pub(super) is_unrestricted: bool,
}

/// What one source of a deployer says. Several sources may have the same destination.
pub(super) struct Source {
    pub(super) destination: Destination,
    /// The components that have no folder, as they are written.
    pub(super) missing_components: Vec<String>,
    /// Whether it names this repository. Otherwise only its path suggests it.
    pub(super) is_certain: bool,
}

impl Destination {
    pub(super) fn is_plain(&self) -> bool {
        let has_context = self.default_namespace.is_some() || self.variables.is_some();
        self.overlay.is_empty() && self.components.is_empty() && !has_context
    }
}

pub(super) fn is_deployer(object: &Object) -> bool {
    object.is(FLUX, "Kustomization")
        || ["Application", "ApplicationSet"].iter().any(|kind| object.is("argoproj.io", kind))
}

/// Whether `object` installs a chart, whose objects are not checked.
pub(super) fn is_release(object: &Object) -> bool {
    object.is("helm.toolkit.fluxcd.io", "HelmRelease")
}

/// Each source of each deployer among `objects`. It is `None` unless it is a folder of manifests
/// in the deployer's own repository.
pub(super) fn sources<'a>(objects: &[&'a Object]) -> Vec<(&'a Object, Option<Source>)> {
    let mut named = Named::new();
    for object in objects {
        let name = if object.kind == "ArtifactGenerator" { "" } else { object.name.as_str() };
        named.entry((&object.kind, name)).or_default().push(object);
    }
    let of = |&object: &&'a Object| {
        let spec = &object.value()["spec"];
        let sources = items(&spec["sources"]).iter().chain(spec.get("source"));
        let sources = match object.kind.as_str() {
            "Kustomization" => vec![flux(object, spec, &named)],
            "Application" => sources.map(|source| argo(object, spec, source)).collect(),
            _ => vec![None],
        };
        sources.into_iter().map(move |source| (object, source))
    };
    objects.iter().filter(|object| is_deployer(object)).flat_map(of).collect()
}

/// Objects by kind and name.
type Named<'a> = HashMap<(&'a str, &'a str), Vec<&'a Object>>;

/// The objects of a kind and name that are nearest to `object`, since each cluster has its own.
fn nearest(named: &Named<'_>, key: (&str, &str), object: &Object) -> Vec<Value> {
    let shared = |other: &Object| {
        other.file.split('/').zip(object.file.split('/')).take_while(|(a, b)| a == b).count()
    };
    let all = named.get(&key).map(Vec::as_slice).unwrap_or_default();
    let most = all.iter().map(|other| shared(other)).max();
    all.iter().filter(|other| Some(shared(other)) == most).map(|other| other.value()).collect()
}

fn flux(object: &Object, spec: &Value, named: &Named<'_>) -> Option<Source> {
    let [kind, source] = ["kind", "name"].map(|key| text(&spec["sourceRef"][key]));
    let mut path = inside(text(&spec["path"]))?;
    let (folder, is_certain) = if kind == "ExternalArtifact" {
        let generators = nearest(named, ("ArtifactGenerator", ""), object);
        path = generators.iter().find_map(|it| before_copying(it, source, &path))?;
        // An artifact may hold more than this one folder.
        (find_folder(object, &path, |_| true)?.0, false)
    } else {
        let declared =
            nearest(named, (kind, source), object).into_iter().next().unwrap_or_default();
        // `flux bootstrap` gives this name to the repository that it writes to.
        let is_source = |root: &Path| {
            source == "flux-system" || is_clone_of(root, text(&declared["spec"]["url"]))
        };
        let (folder, is_certain) = find_folder(object, &path, is_source)?;
        (folder, is_certain && declared["spec"]["include"].is_null())
    };
    let mut overlay = copied(spec, &["patches", "images", "namePrefix", "nameSuffix"]);
    overlay.extend(spec.get("targetNamespace").map(|it| ("namespace".into(), it.clone())));
    let common = &spec["commonMetadata"];
    overlay.extend(common.get("labels").map(|it| ("labels".into(), json!([{"pairs": it}]))));
    overlay.extend(common.get("annotations").map(|it| ("commonAnnotations".into(), it.clone())));
    let (components, missing_components) = components(&folder, spec);
    let destination = Destination {
        components,
        folder,
        overlay,
        default_namespace: None,
        variables: spec.get("postBuild").map(|it| variables(object, it, named)),
        is_recursive: true,
        is_unrestricted: true,
    };
    Some(Source { destination, missing_components, is_certain })
}

/// The path in the repository that an ArtifactGenerator copies to `path` of `artifact`.
fn before_copying(generator: &Value, artifact: &str, path: &Path) -> Option<PathBuf> {
    let artifacts = items(&generator["spec"]["artifacts"]);
    let copies = items(&artifacts.iter().find(|it| it["name"] == artifact)?["copy"]);
    copies.iter().rev().find_map(|copy| {
        let (_, from) = text(&copy["from"]).strip_suffix("**")?.split_once('/')?;
        let (_, to) = text(&copy["to"]).split_once('/')?;
        Some(inside(from)?.join(path.strip_prefix(to).ok()?))
    })
}

/// Values from Secrets are left unknown, so that none can reach a report.
fn variables(object: &Object, post_build: &Value, named: &Named<'_>) -> Variables {
    let mut all = Variables::default();
    let mut add = |map: &Value, is_secret: bool| {
        let known = |value: &&str| !is_secret && !is_encrypted(value);
        let values = entries(map)
            .map(|(name, value)| (name.clone(), value.as_str().filter(known).map(Into::into)));
        all.values.extend(values);
    };
    let mut has_other_sources = false;
    for from in items(&post_build["substituteFrom"]) {
        match &nearest(named, (text(&from["kind"]), text(&from["name"])), object)[..] {
            [only] => ["data", "stringData"]
                .iter()
                .for_each(|key| add(&only[key], from["kind"] == "Secret")),
            _ => has_other_sources = true,
        }
    }
    add(&post_build["substitute"], false);
    Variables { has_other_sources, ..all }
}

fn argo(object: &Object, spec: &Value, source: &Value) -> Option<Source> {
    let path = inside(source["path"].as_str()?)?;
    let url = text(&source["repoURL"]);
    let (folder, is_certain) = find_folder(object, &path, |root| is_clone_of(root, url))?;
    if charts::is_chart(&folder) || source.get("plugin").is_some() {
        return None;
    }
    let kustomize = &source["kustomize"];
    let fields = [
        "commonAnnotations",
        "commonLabels",
        "namePrefix",
        "nameSuffix",
        "namespace",
        "patches",
        "replicas",
    ];
    let mut overlay = copied(kustomize, &fields);
    let images: Vec<_> = items(&kustomize["images"]).iter().map(|it| image(text(it))).collect();
    overlay.extend((!images.is_empty()).then(|| ("images".into(), images.into())));
    let namespace = spec["destination"]["namespace"].as_str().filter(|it| !it.is_empty());
    let (components, missing_components) = components(&folder, kustomize);
    let destination = Destination {
        components,
        folder,
        overlay,
        default_namespace: namespace.map(str::to_owned),
        variables: None,
        is_recursive: source["directory"]["recurse"] == true,
        is_unrestricted: false,
    };
    Some(Source { destination, missing_components, is_certain })
}

/// An entry of a kustomization's `images`, from `[OLD=]NAME[:TAG][@DIGEST]`.
fn image(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, it)| (new, Some(it)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((new, None), |(name, tag)| (name, Some(tag)));
    json!({"name": old.unwrap_or(name), "newName": name, "newTag": tag, "digest": digest})
}

/// A patch keeps only the keys that both tools read, since kustomize would fetch a URL in a `path`.
fn copied(from: &Value, keys: &[&str]) -> Map<String, Value> {
    let only = |from: &Value, keys: &[&str]| -> Map<_, _> {
        keys.iter().filter_map(|key| Some(((*key).to_owned(), from.get(key)?.clone()))).collect()
    };
    let mut fields = only(from, keys);
    if let Some(patches) = fields.get_mut("patches") {
        let inline = items(patches).iter().filter(|it| it.get("patch").is_some());
        *patches = inline.map(|it| only(it, &["options", "patch", "target"])).collect();
    }
    fields
}

/// The folders of the components, and the entries that ought to have one and do not.
fn components(folder: &Path, spec: &Value) -> (Vec<PathBuf>, Vec<String>) {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for written in items(&spec["components"]).iter().map(text) {
        let component = paths::real(&folder.join(written));
        let may_be_missing = spec["ignoreMissingComponents"] == true
            || has_placeholder(written)
            || written.contains([':', '@']);
        match component.is_dir() {
            true => found.push(component),
            false => missing.extend((!may_be_missing).then(|| written.to_owned())),
        }
    }
    (found, missing)
}

/// `path` without its leading `/` and `./`, unless it leads upwards.
fn inside(path: &str) -> Option<PathBuf> {
    let steps = || path.split('/').filter(|step| !["", "."].contains(step));
    steps().all(|step| step != "..").then(|| steps().collect())
}

/// The folder at `path` from the root of the repository that `object` is in, and whether that root
/// `is_source`. Without a `.git`, the root is the nearest folder that has such a path.
fn find_folder(
    object: &Object,
    path: &Path,
    is_source: impl Fn(&Path) -> bool,
) -> Option<(PathBuf, bool)> {
    let file = paths::real(Path::new(&*object.file));
    let root = match paths::repository_of(&file) {
        Some(root) => root,
        None if path.as_os_str().is_empty() => return None,
        None => paths::up_to_repository(file.parent()?).find(|root| root.join(path).is_dir())?,
    };
    let folder = paths::real(&root.join(path));
    let is_certain = is_source(root);
    // Forks and mirrors have other URLs, so a path of several steps is evidence enough.
    (folder.is_dir() && (is_certain || path.components().count() > 1))
        .then_some((folder, is_certain))
}

/// Whether `url` ends in the name of the repository at `root`, or in that of one of its remotes.
fn is_clone_of(root: &Path, url: &str) -> bool {
    let repository = |url: &str| {
        let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
        url.rsplit(['/', ':']).next().unwrap_or_default().to_ascii_lowercase()
    };
    let config = fs::read_to_string(root.join(".git/config")).unwrap_or_default();
    let remotes = config.lines().filter_map(|line| line.trim().strip_prefix("url = "));
    let mut names = remotes.map(repository).chain([name(root).to_ascii_lowercase()]);
    names.any(|name| name == repository(url))
}
