//! Finds the Kubernetes versions that each pool runs, across files.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use plimsoll_contract::{Position, node::Pool};

use super::survey::{NodeFile, Survey};

/// A version that a pool runs. A template that several MachineDeployments use can have several.
#[derive(Clone, Default)]
pub(super) struct Running {
    /// As it is written, which may be a placeholder.
    pub(super) written: Option<String>,
    /// The object that gives it, if that is not part of the pool.
    pub(super) from: Option<Position>,
    /// Whether it is only the version of the other pools in the folder.
    pub(super) is_assumed: bool,
    is_given: bool,
}

impl Running {
    /// The version, unless it is missing, a placeholder or a label such as `stable`.
    pub(super) fn known(&self) -> Option<&str> {
        // The module lists a version as `MAJOR.MINOR.PATCH`.
        let is_version =
            |text: &&str| text.starts_with(char::is_numeric) && text.matches('.').count() >= 2;
        self.written.as_deref().filter(|text| self.is_given || is_version(text))
    }
}

/// For each file, for each of its pools, the versions that it runs: at least one.
pub(super) type Versions = Vec<Vec<Vec<Running>>>;

/// `given` overrides every version. Adds a note for each reference to a pool that is not there.
pub(super) fn resolve(survey: &Survey, given: Option<&str>, notes: &mut Vec<String>) -> Versions {
    let (users, common) = (users(survey, notes), common(survey));
    let of = |file: usize, index: usize, pool: &Pool| {
        if let Some(given) = given {
            return vec![Running {
                written: Some(given.into()),
                is_given: true,
                ..Running::default()
            }];
        }
        let mut all = BTreeMap::new();
        for user in users.get(&(file, index)).into_iter().flatten() {
            if let Some(version) = &user.version {
                all.entry(version).or_insert_with(|| stated_by(user));
            }
        }
        let alone = match common.get(folder(&survey.0[file])) {
            _ if !all.is_empty() => return all.into_values().collect(),
            Some(Some(other)) if pool.version.is_none() => {
                Running { is_assumed: true, ..stated_by(other) }
            }
            _ => Running { written: pool.version.clone(), ..Running::default() },
        };
        vec![alone]
    };
    let in_file = |(file, it): (usize, &NodeFile)| {
        it.pools.iter().enumerate().map(|(index, pool)| of(file, index, pool)).collect()
    };
    survey.0.iter().enumerate().map(in_file).collect()
}

fn stated_by(object: &Pool) -> Running {
    Running { written: object.version.clone(), from: object.position.clone(), ..Running::default() }
}

fn folder(file: &NodeFile) -> &Path {
    Path::new(&file.file.path).parent().unwrap_or(Path::new(""))
}

/// For each folder, an object that states the one version on which all of its files agree.
fn common(survey: &Survey) -> HashMap<&Path, Option<&Pool>> {
    let mut common = HashMap::new();
    for file in &survey.0 {
        for object in file.references.iter().chain(&file.pools).filter(|it| it.version.is_some()) {
            let first = common.entry(folder(file)).or_insert(Some(object));
            *first = first.filter(|first| first.version == object.version);
        }
    }
    common
}

/// The objects that refer to each pool, by the indexes of its file and of the pool.
fn users<'s>(
    survey: &'s Survey,
    notes: &mut Vec<String>,
) -> HashMap<(usize, usize), Vec<&'s Pool>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (file, it) in survey.0.iter().enumerate() {
        for (index, pool) in it.pools.iter().enumerate() {
            by_name.entry(&pool.object_name).or_default().push((file, index, pool));
        }
    }
    let (mut users, mut missing) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new());
    for own in &survey.0 {
        // Clusters in different folders reuse names, so the nearest pool of a name is meant.
        let nearness = |file: usize| {
            let [a, b] = [own, &survey.0[file]].map(|it| Path::new(&it.file.path).components());
            let shared = a.zip(b.clone()).take_while(|(a, b)| a == b).count();
            (shared, std::cmp::Reverse(b.count()))
        };
        for user in &own.references {
            let namesakes = by_name.get(&user.object_name).into_iter().flatten();
            let found: Vec<_> = namesakes.filter(|(.., pool)| refers_to(user, pool)).collect();
            let nearest = found.iter().map(|(file, ..)| nearness(*file)).max();
            missing.extend(nearest.is_none().then(|| not_found(user)));
            for (file, index, _) in found.into_iter().filter(|it| Some(nearness(it.0)) == nearest) {
                users.entry((*file, *index)).or_default().push(user);
            }
        }
    }
    notes.extend(missing);
    users
}

fn refers_to(user: &Pool, pool: &Pool) -> bool {
    (user.kind.is_empty() || user.kind == pool.kind)
        && user.namespace.as_ref().zip(pool.namespace.as_ref()).is_none_or(|(a, b)| a == b)
}

fn not_found(user: &Pool) -> String {
    let (place, name) = (user.position.clone().unwrap_or_default(), &user.name);
    let kind = if user.kind.is_empty() { "configuration" } else { &user.kind };
    format!(
        "{place}: the nodes of `{name}` are not checked: their {kind} `{}` is not in these files, \
         or is of a kind that the module does not read",
        user.object_name.as_deref().unwrap_or_default()
    )
}
