//! Builds one folder, or else reads its resources as they are written.

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, Position};
use serde_json::{Map, Value};

use super::{
    graph,
    inputs::Inputs,
    kustomization::{Kustomization, Role, Target},
    kustomize::Kustomize,
    output::{in_namespace, scanned},
    plan::{Deployer, Job, Plan},
    scan::{Found, Part},
    skipped::{Reason, Skipped},
    templates::has_placeholder,
};
use crate::Object;

/// The fields of a kustomization that cannot supply a missing field, a label or a selector.
const NOT_COMPLETING: [&str; 13] = [
    "bases",
    "buildMetadata",
    "commonAnnotations",
    "configMapGenerator",
    "generatorOptions",
    "images",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "replicas",
    "resources",
    "secretGenerator",
    "sortOptions",
];

pub(super) struct Outcome {
    pub(super) found: Found,
    /// Whether kustomize made the objects.
    pub(super) is_built: bool,
    /// The resource files that the objects stand for.
    pub(super) resources: Vec<PathBuf>,
    /// The kustomizations that were reached, and the patches that were applied.
    pub(super) used: Vec<PathBuf>,
}

pub(super) fn run<'a>(
    plan: &'a Plan<'a>,
    job: &'a Job,
    kustomize: Option<&'a Kustomize>,
) -> Outcome {
    let mut inputs = Inputs::new(plan, job, kustomize.is_some_and(Kustomize::may_fetch));
    let mut used: Vec<_> = inputs.kustomizations().map(|it| it.file.clone()).collect();
    let mut found = obstacles(&inputs);
    let built = attempt(&mut inputs, kustomize, &mut found);
    let is_built = built.is_some();
    if is_built {
        let patches = inputs.kustomizations().flat_map(|it| graph::files(it, Role::Patch));
        used.extend(patches.map(Path::to_owned));
    }
    found.append(built.unwrap_or_else(|| as_written(&inputs, |_| true)));
    if let Some(namespace) = &job.destination.default_namespace {
        let place =
            |it: Object| if it.namespace.is_some() { it } else { in_namespace(it, namespace) };
        found.objects = found.objects.into_iter().map(place).collect();
    }
    if let Some(deployer) = job.deployer.as_ref().filter(|_| !job.destination.is_plain()) {
        let file = Some(deployer.position.file.as_str().into());
        found.objects.iter_mut().for_each(|it| it.provenance_mut().deployer.clone_from(&file));
    }
    let resources = inputs.resources().map(|(file, _)| file.to_owned()).collect();
    Outcome { found, is_built, resources, used }
}

/// The entries that have to be left out, and those that are mistakes.
fn obstacles(inputs: &Inputs<'_>) -> Found {
    let mut found = Found::default();
    for kustomization in inputs.kustomizations() {
        let name = inputs.plan.name(&kustomization.file);
        found.problems.extend(kustomization.problem.clone().map(|mut problem| {
            problem.position.iter_mut().for_each(|it| it.file = name.to_string());
            problem
        }));
        for reference in &kustomization.references {
            let position = kustomization.position(&name, &reference.pointer);
            if let Some(reason) = inputs.unavailable(reference) {
                found.skipped.push(Skipped::new(&name, reason).at(position.line));
            } else if reference.target == Target::Missing {
                let written = kustomization.written(&reference.pointer);
                let written = written.split_once('=').map_or(written, |(_, path)| path);
                let help = "if an earlier step makes it, list it in `.gitignore`";
                let problem = Diagnostic::new(format!("there is no file or folder `{written}`"));
                found.problems.push(problem.at(position).with_help(help));
            }
        }
    }
    found
}

/// The built objects. If there are none, adds the reason to `found`.
fn attempt(
    inputs: &mut Inputs<'_>,
    kustomize: Option<&Kustomize>,
    found: &mut Found,
) -> Option<Found> {
    let (plan, destination) = (inputs.plan, &inputs.job.destination);
    if inputs.kustomizations().next().is_none() && destination.overlay.is_empty() {
        return None;
    }
    let root = plan.graph.get(&destination.folder);
    let (name, file) = (inputs.name(), root.map_or(inputs.name(), |it| plan.name(&it.file)));
    let unbuilt = |cause: &str| Skipped::new(&file, Reason::NotBuilt).because(cause);
    // Hidden folders hold caches and other tools' copies, which must not fail a run.
    let is_hidden = root.is_some_and(|it| plan.is_hidden(it));
    if let Some(problem) = found.problems.first() {
        found.skipped.push(unbuilt(&problem.message));
        found.problems.retain(|_| !is_hidden);
        return None;
    }
    let Some(kustomize) = kustomize else {
        found.skipped.push(unbuilt("there is no `kustomize` or `kubectl`"));
        return None;
    };
    let mut cause = match build_without_templates(inputs, kustomize) {
        Ok(built) => return Some(built),
        Err(cause) => cause,
    };
    // A build without what Flux or Argo CD adds shows whose mistake it is.
    let mut bare: Map<_, _> = destination.overlay.clone();
    bare.retain(|key, _| key == "namespace");
    if bare != destination.overlay || !destination.components.is_empty() {
        match inputs.build(kustomize, &bare, &[]) {
            Ok(built) => return Some(with_failed_additions(inputs, built, &cause)),
            Err(own) => cause = own,
        }
    }
    found.skipped.push(unbuilt(&cause));
    let is_too_old = cause.contains("buildMetadata");
    // Without a kustomization, the list of resources is only a guess at what the tool would take.
    if root.is_none() || is_hidden || is_too_old || inputs.may_fail_for_what_is_left_out(&cause) {
        found.notes.push(format!(
            "`{name}` does not build here, so its resources are checked as written: {cause}"
        ));
    } else if as_written(inputs, |_| true).problems.is_empty() {
        let help = format!("`kustomize build {name}` says more; `--exclude` leaves it out");
        let problem = Diagnostic::new(format!("the kustomization does not build: {cause}"));
        found.problems.push(problem.at(Position::new(&*file, 1, 0)).with_help(help));
    }
    None
}

/// If the build fails, tries again without the resource files that another tool has yet to fill in.
fn build_without_templates(
    inputs: &mut Inputs<'_>,
    kustomize: &Kustomize,
) -> Result<Found, String> {
    let destination = &inputs.job.destination;
    let build =
        |it: &Inputs<'_>| it.build(kustomize, &destination.overlay, &destination.components);
    build(inputs).or_else(|cause| {
        let files = inputs.resources().map(|(file, _)| file);
        inputs.templates = files
            .filter(|it| scanned(inputs.plan, it).parts.iter().any(Part::is_template))
            .collect();
        if inputs.templates.is_empty() {
            return Err(cause);
        }
        let mut built = build(inputs)?;
        built.append(as_written(inputs, |file| inputs.templates.contains(file)));
        Ok(built)
    })
}

/// `built` lacks what Flux or Argo CD adds to the folder, since that fails for `cause`.
fn with_failed_additions(inputs: &Inputs<'_>, mut built: Found, cause: &str) -> Found {
    let Job { destination, deployer, .. } = inputs.job;
    let Some(Deployer { position, is_certain }) = deployer else { return built };
    built.append(as_written(inputs, |file| inputs.templates.contains(file)));
    built.objects.iter_mut().for_each(|it| it.provenance_mut().is_incomplete = true);
    built
        .skipped
        .push(Skipped::new(&position.file, Reason::NotBuilt).at(position.line).because(cause));
    let name = inputs.name();
    let has_variables = has_placeholder(&Value::from(destination.overlay.clone()).to_string());
    if *is_certain && !has_variables && inputs.left_out().next().is_none() {
        let message = format!("`{name}` does not build with what this resource adds: {cause}");
        built.problems.push(Diagnostic::new(message).at(position.clone()));
    } else {
        let file = &position.file;
        built.notes.push(format!(
            "`{name}` is checked without what `{file}` adds, which does not build here: {cause}"
        ));
    }
    built
}

/// The selected resource files, with only their namespace and variables applied.
fn as_written(inputs: &Inputs<'_>, is_selected: impl Fn(&Path) -> bool) -> Found {
    let destination = &inputs.job.destination;
    let is_completing = |it: &Kustomization| it.has_fields_beside(&NOT_COMPLETING);
    let is_incomplete = destination.overlay.keys().any(|key| !NOT_COMPLETING.contains(&&**key))
        || inputs.kustomizations().any(is_completing);
    let outermost = destination.overlay.get("namespace").and_then(Value::as_str);
    let mut all = Found::default();
    for (path, namespace) in inputs.resources().filter(|(path, _)| is_selected(path)) {
        let mut found = scanned(inputs.plan, path).into_found();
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
