//! Chooses what to build, and says what each file is to the builds.
//!
//! A kustomization is built if it is named as an argument, if Flux or Argo CD deploys it, or if no
//! other one uses it. A base is checked through its overlays, since it need not be whole.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Bound,
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position};

use super::{
    gitops::{self, Destination, Source},
    graph::{self, Graph, Layer},
    kustomization::{Kustomization, Role, Target, is_kustomization_name},
    scan::File,
    skipped::{Reason, Skipped},
};
use crate::{files::Origin, paths};

/// One run of kustomize, or one folder of plain manifests that a tool deploys.
pub(super) struct Job {
    pub(super) destination: Destination,
    /// The folders with a kustomization and the plain files that the destination stands for.
    pub(super) resources: Vec<PathBuf>,
    pub(super) deployer: Option<Deployer>,
}

/// The resource of Flux or Argo CD that deploys a folder.
#[derive(Clone)]
pub(super) struct Deployer {
    pub(super) position: Position,
    /// See [`Source::is_certain`].
    pub(super) is_certain: bool,
}

/// Every path here is a real one.
#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) graph: Graph,
    pub(super) jobs: Vec<Job>,
    /// The files that were listed.
    pub(super) files: BTreeMap<PathBuf, &'a File>,
    /// The files that some kustomization uses, but none as a resource.
    pub(super) inputs: HashMap<PathBuf, Role>,
    /// The sources of Flux and Argo CD that are not among the listed files.
    pub(super) other_sources: Vec<Skipped>,
    /// The mistakes in the resources of Flux and Argo CD.
    pub(super) problems: Vec<Diagnostic>,
    /// The arguments, with the names under which they were given.
    pub(super) arguments: Vec<(PathBuf, &'a Path)>,
}

impl<'a> Plan<'a> {
    /// `arguments` are the files and folders that `files` were listed from.
    pub(super) fn new(files: &'a [File], arguments: &[&'a Path]) -> Self {
        let mut plan = Self::default();
        // A kustomization above an argument is not built, but it shows which files are patches.
        let is_file = |path: &Path| !path.is_dir();
        let folders =
            arguments.iter().filter_map(|it| if is_file(it) { it.parent() } else { Some(*it) });
        for folder in folders.collect::<HashSet<_>>() {
            paths::up_to_repository(&paths::real(folder)).for_each(|it| plan.graph.load(it));
        }
        let is_listed = |file: &&File| is_kustomization_name(&file.path);
        let listed = files.iter().filter(is_listed).filter(|it| it.objects().next().is_none());
        let listed: Vec<_> = listed.map(|file| paths::real(file.folder())).collect();
        listed.iter().for_each(|folder| plan.graph.load(folder));
        let has_deployers = files.iter().flat_map(File::objects).any(gitops::is_deployer);
        if plan.graph.all().next().is_none() && !has_deployers {
            return plan;
        }
        plan.arguments = arguments.iter().map(|path| (paths::real(path), *path)).collect();
        plan.files = files.iter().rev().map(|file| (paths::real(&file.path), file)).collect();
        plan.find_inputs();
        if has_deployers {
            plan.add_destinations();
        }
        plan.add_roots(&listed);
        plan.find_inputs();
        plan
    }

    fn find_inputs(&mut self) {
        let mut inputs = HashMap::new();
        for reference in self.graph.all().flat_map(|it| &it.references) {
            inputs.extend(reference.inputs.iter().map(|file| (file.clone(), Role::Data)));
            if let Target::File(file) = &reference.target {
                inputs.insert(file.clone(), reference.role);
            }
        }
        let is_input = |it: &&Kustomization| inputs.contains_key(&it.file);
        let ordinary: Vec<_> = self.graph.all().filter(|it| !is_input(it)).collect();
        for file in ordinary.into_iter().flat_map(|it| graph::files(it, Role::Resource)) {
            inputs.remove(file);
        }
        inputs.values_mut().filter(|it| **it == Role::Resource).for_each(|it| *it = Role::Data);
        self.inputs = inputs;
    }

    /// The distinct destinations that are among the listed files, each with one of its deployers.
    fn destinations(&mut self) -> Vec<(Destination, Deployer)> {
        let whole = self.files.iter().filter(|(path, _)| !self.inputs.contains_key(*path));
        let objects: Vec<_> = whole.flat_map(|(_, file)| file.objects()).collect();
        let mut by_folder = BTreeMap::<_, Vec<(Destination, Deployer)>>::new();
        for (object, source) in gitops::sources(&objects) {
            let Some(Source { destination, missing_components, is_certain }) =
                source.filter(|it| self.below(&it.destination.folder).next().is_some())
            else {
                let skipped = Skipped::new(&object.file, Reason::GitopsSource).at(object.line);
                self.other_sources
                    .push(skipped.because(format!("{} {}", object.kind, object.name)));
                continue;
            };
            for missing in missing_components.iter().filter(|_| is_certain) {
                let folder = self.name(&destination.folder);
                let message = format!("there is no component `{missing}`, counted from `{folder}`");
                self.problems.push(Diagnostic::new(message).at(object.position()));
            }
            let deployer = Deployer { position: object.position(), is_certain };
            let same_folder = by_folder.entry(destination.folder.clone()).or_default();
            match same_folder.iter_mut().find(|(other, _)| *other == destination) {
                // A failed build is an error only for a deployer that is certain.
                Some((_, first)) if is_certain && !first.is_certain => *first = deployer,
                Some(_) => {}
                None => same_folder.push((destination, deployer)),
            }
        }
        by_folder.into_values().flatten().collect()
    }

    fn add_destinations(&mut self) {
        for (destination, deployer) in self.destinations() {
            let deployer = Some(deployer);
            destination.components.iter().for_each(|folder| self.graph.load(folder));
            let mut resources = self.resources(&destination);
            // Plain files that are deployed as they are need no job.
            resources.retain(|path| !destination.is_plain() || self.graph.get(path).is_some());
            match destination.is_plain() {
                true => self.jobs.extend(resources.into_iter().map(|folder| Job {
                    destination: Destination { folder: folder.clone(), ..destination.clone() },
                    resources: vec![folder],
                    deployer: deployer.clone(),
                })),
                false if resources.is_empty() && destination.components.is_empty() => {}
                false => self.jobs.push(Job { destination, resources, deployer }),
            }
        }
    }

    fn below<'p>(&'p self, folder: &'p Path) -> impl Iterator<Item = (&'p PathBuf, &'p &'a File)> {
        let from = self.files.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from.take_while(move |(path, _)| path.starts_with(folder))
    }

    /// Like Flux, takes a subfolder that has a kustomization as a whole.
    fn resources(&self, Destination { folder, is_recursive, .. }: &Destination) -> Vec<PathBuf> {
        let mut resources = Vec::new();
        for (path, file) in self.below(folder) {
            let parents = path.ancestors().skip(1).take_while(|it| it.starts_with(folder));
            let is_reached = |it: &Path| *is_recursive || it == folder;
            match parents.filter_map(|it| self.graph.get(it)).last() {
                Some(outermost) if outermost.file == *path && outermost.is_buildable() => {
                    resources.extend(Some(outermost.folder()).filter(|it| is_reached(it)));
                }
                None if file.objects().next().is_some() && !self.inputs.contains_key(path) => {
                    resources.extend(path.parent().is_some_and(is_reached).then_some(&**path));
                }
                _ => {}
            }
        }
        resources.into_iter().map(Path::to_owned).collect()
    }

    fn add_roots(&mut self, listed: &[PathBuf]) {
        let named: HashSet<_> = self.arguments.iter().map(|(path, _)| path.as_path()).collect();
        let candidates = listed.iter().filter_map(|folder| self.graph.get(folder));
        let candidates: Vec<_> = candidates
            .filter(|it| it.is_buildable() && !self.inputs.contains_key(&it.file))
            .collect();
        let deployed = || self.jobs.iter().flat_map(Job::folders);
        let reach = |folders: Vec<&'_ Path>| -> HashSet<PathBuf> {
            let layers = self.graph.layers(folders.into_iter());
            layers.iter().map(|layer| layer.kustomization.folder().to_owned()).collect()
        };
        // A copy in a hidden folder does not stand in for a base that everyone sees.
        let [used_by_visible, used] = [false, true].map(|with_hidden| {
            let users = candidates.iter().filter(|it| with_hidden || !self.is_hidden(it));
            reach(users.flat_map(|it| graph::bases(it)).chain(deployed()).collect())
        });
        let mut taken: HashSet<_> = deployed().collect();
        let is_named =
            |it: &Kustomization| named.contains(it.folder()) || named.contains(&*it.file);
        let is_root = |it: &&&Kustomization| {
            let used = if self.is_hidden(it) { &used } else { &used_by_visible };
            is_named(it) || !used.contains(it.folder())
        };
        let mut roots: Vec<_> = candidates.iter().filter(is_root).map(|it| it.folder()).collect();
        // Kustomizations that use each other in a circle have no root. kustomize reports the circle.
        let reached = reach(roots.iter().copied().chain(deployed()).collect());
        roots.extend(candidates.iter().map(|it| it.folder()).filter(|it| !reached.contains(*it)));
        roots.retain(|folder| taken.insert(folder));
        let job = |folder: &Path| Job {
            destination: Destination { folder: folder.to_owned(), ..Destination::default() },
            resources: vec![folder.to_owned()],
            deployer: None,
        };
        let jobs: Vec<_> = roots.into_iter().map(job).collect();
        self.jobs.extend(jobs);
        self.jobs.sort_by(|a, b| a.destination.folder.cmp(&b.destination.folder));
        self.jobs.dedup_by(|a, b| a.destination == b.destination);
    }

    pub(super) fn is_hidden(&self, kustomization: &Kustomization) -> bool {
        self.files.get(&kustomization.file).is_some_and(|file| file.origin == Origin::Hidden)
    }

    /// The kustomizations that `job` builds, each before its bases.
    pub(super) fn layers<'p>(&'p self, job: &'p Job) -> Vec<Layer<'p>> {
        self.graph.layers(job.folders())
    }

    /// The name of a file or folder in reports: by way of an argument, if it is below one.
    pub(super) fn name(&self, path: &Path) -> Arc<str> {
        if let Some(file) = self.files.get(path) {
            return file.name.clone();
        }
        let below = |(real, given): &(PathBuf, &Path)| match path.strip_prefix(real).ok()? {
            rest if rest.as_os_str().is_empty() => Some(given.components().collect()),
            rest => Some(given.join(rest)),
        };
        let name = self.arguments.iter().find_map(below).unwrap_or_else(|| paths::from_here(path));
        name.to_string_lossy().into()
    }
}

impl Job {
    /// The paths that may have a kustomization.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.resources.iter().chain(&self.destination.components).map(PathBuf::as_path)
    }
}
