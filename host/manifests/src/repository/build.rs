//! Builds one folder, or else reads its resources as they are written.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_defaults::tree::text;
use serde_json::{Map, Value, json};

use super::{
    graph::{self, Layer},
    kustomization::{Kustomization, Reference, Role, Target},
    kustomize::Kustomize,
    local_copy,
    output::{Output, in_namespace, scanned},
    plan::{Job, Plan},
    scan::Found,
    skipped::{Reason, Skipped},
};
use crate::{Object, files::Origin, paths, provenance::Patch};

/// The fields of a kustomization that add objects, and change none.
const ADDING: [&str; 5] =
    ["resources", "bases", "configMapGenerator", "secretGenerator", "generatorOptions"];

pub(super) struct Outcome {
    pub(super) found: Found,
    /// Whether kustomize made the objects.
    pub(super) is_built: bool,
    /// The resource files that the objects stand for.
    pub(super) resources: Vec<PathBuf>,
    /// The kustomizations that were reached, and the patches that were applied.
    pub(super) used: Vec<PathBuf>,
}

struct Build<'a> {
    plan: &'a Plan<'a>,
    job: &'a Job,
    layers: Vec<Layer<'a>>,
    kustomize: Option<&'a Kustomize>,
    /// The name of the folder in reports.
    name: Arc<str>,
}

pub(super) fn run<'a>(
    plan: &'a Plan<'a>,
    job: &'a Job,
    kustomize: Option<&'a Kustomize>,
) -> Outcome {
    let name = plan.name(&job.destination.folder);
    let build = Build { plan, job, layers: plan.layers(job), kustomize, name };
    let mut used: Vec<_> = build.kustomizations().map(|it| it.file.clone()).collect();
    let mut found = build.obstacles();
    let built = build.attempt(&mut found);
    let is_built = built.is_some();
    if is_built {
        let patches = build.kustomizations().flat_map(|it| graph::files(it, Role::Patch));
        used.extend(patches.map(Path::to_owned));
    }
    found.append(built.unwrap_or_else(|| build.as_written()));
    if let Some(namespace) = &job.destination.default_namespace {
        let place =
            |it: Object| if it.namespace.is_some() { it } else { in_namespace(it, namespace) };
        found.objects = found.objects.into_iter().map(place).collect();
    }
    let resources = build.resources().map(|(file, _)| file.to_owned()).collect();
    Outcome { found, is_built, resources, used }
}

impl<'a> Build<'a> {
    fn kustomizations(&self) -> impl Iterator<Item = &'a Kustomization> {
        self.layers.iter().map(|layer| layer.kustomization)
    }

    fn references(&self) -> impl Iterator<Item = (&'a Kustomization, &'a Reference)> {
        self.kustomizations().flat_map(|it| it.references.iter().map(move |entry| (it, entry)))
    }

    /// The resource files, each with the namespace that a kustomization gives it.
    fn resources(&self) -> impl Iterator<Item = (&'a Path, &'a str)> {
        let plain = self.job.resources.iter().filter(|it| self.plan.graph.get(it).is_none());
        let listed = self.layers.iter().flat_map(|Layer { kustomization, namespace }| {
            graph::files(kustomization, Role::Resource).map(|file| (file, *namespace))
        });
        plain.map(|file| (file.as_path(), "")).chain(listed)
    }

    /// Why the build cannot use `reference`.
    fn unavailable(&self, reference: &Reference) -> Option<Reason> {
        match reference.target {
            Target::Unavailable(Reason::RemoteBase)
                if self.kustomize.is_some_and(Kustomize::may_fetch) =>
            {
                None
            }
            Target::Unavailable(reason) => Some(reason),
            _ => None,
        }
    }

    /// The entries that have to be left out, and those that are mistakes.
    fn obstacles(&self) -> Found {
        let mut found = Found::default();
        for kustomization in self.kustomizations() {
            let name = self.plan.name(&kustomization.file);
            found.problems.extend(kustomization.problem.clone().map(|mut problem| {
                problem.position.iter_mut().for_each(|it| it.file = name.to_string());
                problem
            }));
            for reference in &kustomization.references {
                let position = kustomization.position(&name, &reference.pointer);
                if let Some(reason) = self.unavailable(reference) {
                    found.skipped.push(Skipped::new(&name, reason).at(position.line));
                } else if reference.target == Target::Missing {
                    let written = kustomization.written(&reference.pointer);
                    let written = written.split_once('=').map_or(written, |(_, path)| path);
                    let help = "if an earlier step makes it, list it in `.gitignore`";
                    let problem =
                        Diagnostic::new(format!("there is no file or folder `{written}`"));
                    found.problems.push(problem.at(position).with_help(help));
                }
            }
        }
        found
    }

    /// The built objects. If there are none, adds the reason to `found`.
    fn attempt(&self, found: &mut Found) -> Option<Found> {
        let overlay = &self.job.destination.overlay;
        if self.layers.is_empty() && overlay.is_empty() {
            return None;
        }
        let root = self.plan.graph.get(&self.job.destination.folder);
        let file = root.map_or(self.name.clone(), |it| self.plan.name(&it.file));
        let unbuilt = |cause: &str| Skipped::new(&file, Reason::NotBuilt).because(cause);
        // Hidden folders hold caches and other tools' copies, which must not fail a run.
        let listed = root.and_then(|it| self.plan.files.get(&it.file));
        let is_hidden = listed.is_some_and(|it| it.origin == Origin::Hidden);
        if let Some(problem) = found.problems.first() {
            found.skipped.push(unbuilt(&problem.message));
            found.problems.retain(|_| !is_hidden);
            return None;
        }
        let Some(kustomize) = self.kustomize else {
            found.skipped.push(unbuilt("there is no `kustomize` or `kubectl`"));
            return None;
        };
        let is_outdated = self.kustomizations().any(Kustomization::has_bare_patches);
        let is_copied = is_outdated || !found.skipped.is_empty();
        let cause = match self.build(kustomize, overlay, is_copied) {
            Ok(mut built) => {
                built.notes.extend(is_outdated.then(|| {
                    format!("`{}` has bare paths in `patches`, which need kustomize 4", self.name)
                }));
                return Some(built);
            }
            Err(cause) => cause,
        };
        found.skipped.push(unbuilt(&cause));
        // Only a failure of the user's own kustomization, as it is, is certainly a mistake.
        let namespace = overlay.iter().filter(|(key, _)| *key == "namespace");
        let bare: Map<_, _> = namespace.map(|(key, it)| (key.clone(), it.clone())).collect();
        let is_own = root.is_some()
            && self.job.destination.components.is_empty()
            && (bare == *overlay || self.build(kustomize, &bare, is_copied).is_err());
        let is_too_old = cause.contains("buildMetadata");
        let written = self.as_written();
        let has_templates = written
            .skipped
            .iter()
            .any(|it| matches!(it.reason, Reason::Template | Reason::ChartTemplate));
        if !is_own || is_copied || is_hidden || is_too_old || has_templates {
            let name = &self.name;
            found.notes.push(format!(
                "`{name}` does not build here, so its resources are checked as written: {cause}"
            ));
        } else if written.problems.is_empty() {
            let help =
                format!("`kustomize build {}` says more; `--exclude` leaves it out", self.name);
            let problem = Diagnostic::new(format!("the kustomization does not build: {cause}"));
            found.problems.push(problem.at(Position::new(&*file, 1, 0)).with_help(help));
        }
        None
    }

    /// Runs kustomize on a kustomization in a scratch folder, which lists the job's resources and
    /// asks for the origin of each object.
    fn build(
        &self,
        kustomize: &Kustomize,
        overlay: &Map<String, Value>,
        is_copied: bool,
    ) -> Result<Found, String> {
        let failed = |error: io::Error| format!("cannot write to a temporary folder: {error}");
        let scratch = tempfile::tempdir().map_err(failed)?;
        let [wrapper, copy] = ["build", "copy"].map(|it| paths::real(scratch.path()).join(it));
        self.prepare(&wrapper, is_copied.then_some(&copy), overlay).map_err(failed)?;
        let destination = &self.job.destination;
        let leaves_folder = self.leaves_folder();
        let has_files = self.job.resources.iter().any(|it| self.plan.graph.get(it).is_none());
        let is_unrestricted = (leaves_folder || has_files) && self.stays_in_repository();
        let bytes = kustomize.build(&wrapper, is_unrestricted).map_err(|cause| {
            cause.replace(&*copy.to_string_lossy(), "").replace(&*wrapper.to_string_lossy(), ".")
        })?;
        let output = Output { plan: self.plan, destination, wrapper: &wrapper, copy: &copy };
        let mut found = output.read(&bytes)?;
        if leaves_folder && !destination.is_unrestricted {
            let flag = "--load-restrictor LoadRestrictionsNone";
            found
                .notes
                .push(format!("`{}` builds only with `{flag}`, which was assumed", self.name));
        }
        let patches = self.patches();
        let is_changing =
            |it: &Reference| it.role != Role::Resource && !it.pointer.contains("enerator");
        let is_incomplete =
            self.references().any(|(_, it)| self.unavailable(it).is_some() && is_changing(it));
        for object in &mut found.objects {
            let provenance = object.provenance_mut();
            provenance.kustomization = Some(self.name.clone());
            (provenance.patches, provenance.is_incomplete) = (Some(patches.clone()), is_incomplete);
        }
        Ok(found)
    }

    fn prepare(
        &self,
        wrapper: &Path,
        copy: Option<&Path>,
        overlay: &Map<String, Value>,
    ) -> io::Result<()> {
        if let Some(copy) = copy {
            for kustomization in self.kustomizations() {
                local_copy::copy(copy, kustomization, |it| self.unavailable(it).is_some())?;
            }
            self.resources().try_for_each(|(file, _)| local_copy::copy_file(copy, file))?;
        }
        // kustomize takes no absolute path to a folder.
        let way = |path: &PathBuf| {
            let path = copy.map_or(path.clone(), |copy| local_copy::place(copy, path));
            paths::relative(&path, wrapper).to_string_lossy().into_owned()
        };
        let mut kustomization = Value::Object(overlay.clone());
        kustomization["resources"] = self.job.resources.iter().map(way).collect();
        kustomization["components"] = self.job.destination.components.iter().map(way).collect();
        kustomization["buildMetadata"] = json!(["originAnnotations"]);
        fs::create_dir(wrapper)?;
        fs::write(wrapper.join("kustomization.yaml"), plimsoll_yaml::to_string(&kustomization))
    }

    /// Each file that a kustomization loads, with that kustomization's folder.
    fn loaded(&self) -> impl Iterator<Item = (&'a Path, &'a PathBuf)> {
        self.references().flat_map(|(kustomization, reference)| {
            let (own, inputs) = match &reference.target {
                Target::File(file) => (Some(file), &reference.inputs[..]),
                Target::Inline => (None, &reference.inputs[..]),
                _ => (None, &[][..]),
            };
            own.into_iter().chain(inputs).map(|file| (kustomization.folder(), file))
        })
    }

    fn leaves_folder(&self) -> bool {
        self.loaded().any(|(folder, file)| !file.starts_with(folder))
    }

    /// kustomize's restriction is lifted only if no file of the rest of the machine is loaded.
    fn stays_in_repository(&self) -> bool {
        let repository = paths::repository_of(&self.job.destination.folder);
        let arguments = || self.plan.arguments.iter().map(|(real, _)| real.as_path());
        let is_inside =
            |file: &Path| repository.into_iter().chain(arguments()).any(|it| file.starts_with(it));
        let mut inputs = self.references().flat_map(|(_, reference)| &reference.inputs);
        self.loaded().all(|(folder, file)| file.starts_with(folder) || is_inside(file))
            && inputs.all(|file| is_inside(file))
    }

    fn patches(&self) -> Arc<[Patch]> {
        let patch = |kustomization: &Kustomization, reference: &Reference| {
            let (entry, _) = reference
                .pointer
                .rsplit_once("/pat")
                .filter(|(it, _)| !it.is_empty())
                .unwrap_or_default();
            let target = kustomization.value.pointer(entry).and_then(|it| it.get("target"));
            let target = target.map(|it| ["kind", "name"].map(|key| text(&it[key]).to_owned()));
            let (file, inline) = match &reference.target {
                Target::File(file) => (file, None),
                Target::Inline => (&kustomization.file, Some(reference.pointer.clone())),
                _ => return None,
            };
            Some(Patch { file: self.plan.name(file), inline, target })
        };
        let of = |it: &'a Kustomization| {
            let patches = it.references.iter().rev().filter(|it| it.role == Role::Patch);
            patches.filter_map(move |reference| patch(it, reference))
        };
        self.kustomizations().flat_map(of).collect()
    }

    /// The resources with only their namespace and variables applied.
    fn as_written(&self) -> Found {
        let destination = &self.job.destination;
        let is_incomplete = !destination.overlay.is_empty()
            || self.kustomizations().any(|it| it.has_fields_beside(&ADDING));
        let outermost = destination.overlay.get("namespace").and_then(Value::as_str);
        let mut all = Found::default();
        for (path, namespace) in self.resources() {
            let mut found = scanned(self.plan, path).into_found();
            let namespace = outermost.unwrap_or(namespace);
            let deployed = |mut object: Object| {
                if let Some(variables) = &destination.variables {
                    let mut value = object.value();
                    variables.apply(&mut value);
                    object = object.with_value(&value);
                }
                object.provenance_mut().is_incomplete = is_incomplete;
                if namespace.is_empty() { object } else { in_namespace(object, namespace) }
            };
            found.objects = found.objects.into_iter().map(deployed).collect();
            all.append(found);
        }
        all
    }
}
