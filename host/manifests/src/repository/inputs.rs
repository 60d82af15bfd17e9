//! Everything that one job's build reads, and the run of kustomize on it.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_defaults::tree::{items, text};
use serde_json::{Map, Value, json};

use super::{
    graph::{self, Layer},
    kustomization::{Kustomization, Reference, Role, Target},
    kustomize::Kustomize,
    local_copy,
    output::{Output, scanned},
    plan::{Job, Plan},
    scan::Found,
    skipped::Reason,
};
use crate::{paths, provenance::Patch};

pub(super) struct Inputs<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) job: &'a Job,
    /// The resource files to leave out, because another tool has yet to fill them in.
    pub(super) templates: HashSet<&'a Path>,
    layers: Vec<Layer<'a>>,
    may_fetch: bool,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, job: &'a Job, may_fetch: bool) -> Self {
        Self { plan, job, templates: HashSet::new(), layers: plan.layers(job), may_fetch }
    }

    /// The name of the folder in reports.
    pub(super) fn name(&self) -> Arc<str> {
        self.plan.name(&self.job.destination.folder)
    }

    pub(super) fn kustomizations(&self) -> impl Iterator<Item = &'a Kustomization> {
        self.layers.iter().map(|layer| layer.kustomization)
    }

    fn references(&self) -> impl Iterator<Item = (&'a Kustomization, &'a Reference)> {
        self.kustomizations().flat_map(|it| it.references.iter().map(move |entry| (it, entry)))
    }

    /// The resource files, each with the namespace that a kustomization gives it.
    pub(super) fn resources(&self) -> impl Iterator<Item = (&'a Path, &'a str)> {
        let plain = self.job.resources.iter().filter(|it| self.plan.graph.get(it).is_none());
        let listed = self.layers.iter().flat_map(|Layer { kustomization, namespace }| {
            graph::files(kustomization, Role::Resource).map(|file| (file, *namespace))
        });
        plain.map(|file| (file.as_path(), "")).chain(listed)
    }

    /// Why the build cannot use `reference`.
    pub(super) fn unavailable(&self, reference: &Reference) -> Option<Reason> {
        match reference.target {
            Target::Unavailable(Reason::RemoteBase) if self.may_fetch => None,
            Target::Unavailable(reason) => Some(reason),
            _ => None,
        }
    }

    fn is_left_out(&self, reference: &Reference) -> bool {
        self.unavailable(reference).is_some()
            || matches!(&reference.target, Target::File(file) if self.templates.contains(&**file))
    }

    /// The role of each entry that the build leaves out.
    pub(super) fn left_out(&self) -> impl Iterator<Item = Role> {
        let entries = self.references().filter(|(_, it)| self.is_left_out(it));
        entries.map(|(_, it)| it.role).chain(self.templates.iter().map(|_| Role::Resource))
    }

    /// Whether the build might succeed with all of its entries. A missing object or value alone
    /// fails only the fields that copy from one object to another.
    pub(super) fn may_fail_for_what_is_left_out(&self, cause: &str) -> bool {
        let copies_values = self.kustomizations().any(|it| {
            ["replacements", "transformers", "vars"]
                .iter()
                .any(|key| !items(&it.value[key]).is_empty())
        });
        let is_duplicate = cause.contains("already registered id");
        !is_duplicate && self.left_out().any(|role| copies_values || role.changes_objects())
    }

    /// Whether the repository itself has the object that `generator` merges into.
    fn has_object_of(&self, generator: &Value) -> bool {
        let name = text(&generator["name"]);
        let is_creating =
            |it: &Value| it["name"] == name && matches!(text(&it["behavior"]), "" | "create");
        let generates = |it: &Kustomization| {
            ["configMapGenerator", "secretGenerator"]
                .iter()
                .flat_map(|key| items(&it.value[key]))
                .any(is_creating)
        };
        let holds = |(file, _)| {
            let file = scanned(self.plan, file);
            file.objects().any(|it| it.name == name && ["ConfigMap", "Secret"].contains(&&*it.kind))
        };
        self.kustomizations().any(generates) || self.resources().any(holds)
    }

    /// Runs kustomize on a kustomization in a scratch folder, which lists the job's resources and
    /// asks for the origin of each object.
    pub(super) fn build(
        &self,
        kustomize: &Kustomize,
        overlay: &Map<String, Value>,
        components: &[PathBuf],
    ) -> Result<Found, String> {
        let is_outdated = self.kustomizations().any(Kustomization::has_bare_patches);
        let is_copied = is_outdated
            || self.left_out().next().is_some()
            || self.kustomizations().any(|it| it.is_respelt);
        let failed = |error: io::Error| format!("cannot write to a temporary folder: {error}");
        let scratch = tempfile::tempdir().map_err(failed)?;
        let [wrapper, copy] = ["build", "copy"].map(|it| paths::real(scratch.path()).join(it));
        self.prepare(&wrapper, is_copied.then_some(&copy), overlay, components).map_err(failed)?;
        let destination = &self.job.destination;
        let leaves_folder = self.leaves_folder();
        let has_files = self.job.resources.iter().any(|it| self.plan.graph.get(it).is_none());
        let is_unrestricted = (leaves_folder || has_files) && self.stays_in_repository();
        let bytes = kustomize.build(&wrapper, is_unrestricted).map_err(|cause| {
            cause.replace(&*copy.to_string_lossy(), "").replace(&*wrapper.to_string_lossy(), ".")
        })?;
        let output = Output { plan: self.plan, destination, wrapper: &wrapper, copy: &copy };
        let mut found = output.read(&bytes)?;
        let name = self.name();
        if is_outdated {
            found
                .notes
                .push(format!("`{name}` has bare paths in `patches`, which need kustomize 4"));
        }
        if leaves_folder && !destination.is_unrestricted {
            let flag = "--load-restrictor LoadRestrictionsNone";
            found.notes.push(format!("`{name}` builds only with `{flag}`, which was assumed"));
        }
        let patches = self.patches();
        let is_incomplete = self.left_out().any(Role::changes_objects);
        for object in &mut found.objects {
            let provenance = object.provenance_mut();
            provenance.kustomization = Some(name.clone());
            (provenance.patches, provenance.is_incomplete) = (Some(patches.clone()), is_incomplete);
        }
        Ok(found)
    }

    fn prepare(
        &self,
        wrapper: &Path,
        copy: Option<&Path>,
        overlay: &Map<String, Value>,
        components: &[PathBuf],
    ) -> io::Result<()> {
        if let Some(copy) = copy {
            let lacks_objects = self.left_out().any(Role::adds_objects);
            let (is_left_out, has_object) =
                (|it: &_| self.is_left_out(it), |it: &_| self.has_object_of(it));
            for kustomization in self.kustomizations() {
                local_copy::copy(copy, kustomization, is_left_out, lacks_objects, has_object)?;
            }
            self.resources().try_for_each(|(file, _)| local_copy::copy_file(copy, file))?;
        }
        // kustomize takes no absolute path to a folder.
        let way = |path: &PathBuf| {
            let path = copy.map_or(path.clone(), |copy| local_copy::place(copy, path));
            paths::relative(&path, wrapper).to_string_lossy().into_owned()
        };
        let mut kustomization = Value::Object(overlay.clone());
        kustomization["resources"] = self
            .job
            .resources
            .iter()
            .filter(|it| !self.templates.contains(it.as_path()))
            .map(way)
            .collect();
        kustomization["components"] = components.iter().map(way).collect();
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
            let target =
                kustomization.value.pointer(reference.entry()).and_then(|it| it.get("target"));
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
}
