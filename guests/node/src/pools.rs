//! Which objects of an input configure the same nodes, and what those nodes are called.

use std::collections::BTreeMap;

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::{Diagnostic, node};
use serde_json::Value;

use crate::{
    input::{Input, ObjectPath},
    kubelet, path, report,
    rules::{KUBELET_TYPE, Layout},
    version::Version,
};

/// How many names a message lists.
const MAX_LISTED: usize = 20;

pub(crate) struct Pool {
    /// Unique in the input.
    name: String,
    /// The object that the pool is known by.
    main: usize,
    /// In the order of the file.
    objects: Vec<usize>,
    /// Whether it is made of kubeadm's own documents.
    is_kubeadm: bool,
}

/// Whether documents of this layout set anything on a node, rather than only give its version.
pub(crate) fn configures(layout: &Layout) -> bool {
    !layout.kubelets.is_empty() || !layout.other_arguments.is_empty()
}

pub(crate) fn all(input: &Input<'_>) -> Vec<Pool> {
    let has_kubeadm = input.objects.iter().any(|it| it.layout.is_some() && it.is_kubeadm());
    let (mut pools, mut open) = (Vec::<Pool>::new(), None::<usize>);
    for (index, object) in input.objects.iter().enumerate() {
        if !object.layout.is_some_and(|layout| configures(layout) || object.is_kubeadm()) {
            continue;
        }
        let is_kubeadm = has_kubeadm
            && object.holder.is_none()
            && (object.is_kubeadm() || object.kind == KUBELET_TYPE);
        // kubeadm takes one document of each kind, so a second one begins another pool.
        let has_room = |at: &usize| {
            is_kubeadm && pools[*at].objects.iter().all(|it| input.objects[*it].kind != object.kind)
        };
        if let Some(at) = open.filter(has_room) {
            let pool = &mut pools[at];
            pool.objects.push(index);
            if !has_phase(input, pool.main) && has_phase(input, index) {
                pool.main = index;
            }
            continue;
        }
        open = if is_kubeadm { Some(pools.len()) } else { open };
        pools.push(Pool { name: String::new(), main: index, objects: vec![index], is_kubeadm });
    }
    name(input, &mut pools);
    pools
}

fn has_phase(input: &Input<'_>, object: usize) -> bool {
    input.objects[object].layout.is_some_and(|it| it.kubelets.iter().any(|it| it.kubeadm.is_some()))
}

fn metadata<'a>(input: &'a Input<'_>, object: usize, key: &str) -> Option<&'a str> {
    shown(&input.outer(object).value["metadata"][key])
}

fn shown(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty() && report::may_show(text))
}

/// A pool goes by its object's name, or else its file's. Where that is not unique, the namespace or
/// the kind comes first, or a number follows.
fn name(input: &Input<'_>, pools: &mut [Pool]) {
    let stem = std::path::Path::new(&input.name).file_stem().unwrap_or_default().to_string_lossy();
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for pool in pools {
        namesakes
            .entry(metadata(input, pool.main, "name").unwrap_or(&stem))
            .or_default()
            .push(pool);
    }
    for (name, mut pools) in namesakes {
        let namespace = |pool: &Pool| metadata(input, pool.main, "namespace");
        let kind = |pool: &Pool| input.outer(pool.main).kind.as_str();
        let namespaces_differ = pools.iter().any(|it| namespace(it) != namespace(pools[0]));
        let kinds_differ = pools.iter().any(|it| kind(it) != kind(pools[0]));
        let mut counts = BTreeMap::new();
        for pool in &mut pools {
            let parts =
                [namespace(pool).filter(|_| namespaces_differ), kinds_differ.then(|| kind(pool))];
            let full = parts.into_iter().flatten().chain([name]).collect::<Vec<_>>().join("/");
            pool.name = match *counts.entry(full.clone()).and_modify(|it| *it += 1).or_insert(1) {
                1 => full,
                number => format!("{full}#{number}"),
            };
        }
    }
}

/// The kind, if it is given, and the name of the configuration that `object` gives a version to.
fn target<'a>(input: &'a Input<'_>, object: usize) -> Option<(Option<&'a str>, &'a str)> {
    let object = &input.objects[object];
    let name = object.layout?.version_for.as_ref()?;
    let kind = path::Path(name.0.split_last()?.1.to_vec()).child("kind");
    Some((kind.get(&object.value).and_then(shown), shown(name.get(&object.value)?)?))
}

fn refers_to(input: &Input<'_>, object: usize, pool: &Pool) -> bool {
    let namespaces = [object, pool.main].map(|it| metadata(input, it, "namespace"));
    target(input, object).is_some_and(|(kind, name)| {
        Some(name) == metadata(input, pool.main, "name")
            && kind.is_none_or(|kind| kind == input.outer(pool.main).kind)
            && (namespaces.contains(&None) || namespaces[0] == namespaces[1])
    })
}

/// The error for an input that has several pools where one is needed.
pub(crate) fn too_many(input: &Input<'_>, pools: &[Pool]) -> Diagnostic {
    let message = format!("the file configures {} kinds of node, but one is needed", pools.len());
    let second = pools.get(1).map_or(0, |pool| pool.main);
    let problem = Diagnostic::new(message).at(input.locate(&ObjectPath::root(second)).1);
    problem.with_help(format!("choose with `--pool`: {}", listed(pools)))
}

fn listed(pools: &[Pool]) -> String {
    let more = if pools.len() > MAX_LISTED { " and more" } else { "" };
    report::list(pools.iter().take(MAX_LISTED).map(|pool| &pool.name)) + more
}

/// Leaves in `input` only the pool called `wanted`, or the one that the object of that name refers
/// to. Other objects become unknown kinds. Returns the version that the whole input gave the pool.
pub(crate) fn narrow(input: &mut Input<'_>, wanted: &str) -> Result<Option<Version>, Diagnostic> {
    let (pools, objects) = (all(input), 0..input.objects.len());
    let named = objects.clone().filter(|it| metadata(input, *it, "name") == Some(wanted));
    let used_by = |user| Some((pools.iter().find(|pool| refers_to(input, user, pool))?, user));
    let users: Vec<_> = named.filter_map(used_by).collect();
    let (pool, versioned) = match (pools.iter().find(|pool| pool.name == wanted), &users[..]) {
        (Some(pool), [(used, user)]) if used.main == pool.main => (pool, *user),
        (Some(pool), _) => (pool, pool.main),
        (None, [only]) => *only,
        (None, _) => {
            let help = did_you_mean(wanted, pools.iter().map(|pool| pool.name.as_str()));
            let help = help.unwrap_or_else(|| format!("choose one of {}", listed(&pools)));
            let name = report::quote(wanted, "of that name");
            return Err(Diagnostic::new(format!("the file has no pool {name}")).with_help(help));
        }
    };
    let version = kubelet::version(input, versioned, None);
    // A kubeadm document that the pool lacks, such as the one KubeletConfiguration, is shared.
    let lacks = |index: &usize| {
        pool.objects.iter().all(|own| input.objects[*own].kind != input.objects[*index].kind)
    };
    let others = pools.iter().filter(|other| pool.is_kubeadm && other.is_kubeadm);
    let shared: Vec<_> = others.flat_map(|other| &other.objects).copied().filter(lacks).collect();
    let is_kept = |it: &usize| {
        pool.objects.contains(it) || shared.contains(it) || refers_to(input, *it, pool)
    };
    for index in objects.filter(|it| !is_kept(it)).collect::<Vec<_>>() {
        input.objects[index].layout = None;
    }
    Ok(version)
}

/// The input's pools, as the host sees them.
pub(crate) fn describe(input: &Input<'_>) -> Vec<node::Pool> {
    let stated = kubelet::stated_versions(input);
    let start = |object: usize| input.locate(&ObjectPath::root(object)).1;
    let describe = |pool: Pool| {
        let mut it = node::Pool::default();
        it.kind.clone_from(&input.outer(pool.main).kind);
        let holder = input.objects[pool.main].holder;
        let own = holder.iter().chain(&pool.objects).find_map(|index| own_version(input, *index));
        it.version = own.or_else(|| version_at(input, stated[pool.main].as_ref()?));
        it.position = holder.or(pool.objects.first().copied()).map(start);
        let last = pool.objects.last().copied().unwrap_or(pool.main);
        let next = (last + 1 < input.objects.len()).then(|| start(last + 1).line);
        // In JSON, the next object can start on the line on which this one ends.
        let is_json = input.objects[last].syntax == "json";
        it.last_line =
            next.map(|line| line.saturating_sub((!is_json).into()).max(start(last).line));
        it.object_name = metadata(input, pool.main, "name").map(Into::into);
        it.namespace = metadata(input, pool.main, "namespace").map(Into::into);
        it.name = pool.name;
        it
    };
    all(input).into_iter().map(describe).collect()
}

/// The objects that give a version to a configuration, which may be in another file.
pub(crate) fn references(input: &Input<'_>) -> Vec<node::Pool> {
    let reference = |object: usize| {
        let (kind, name) = target(input, object)?;
        let mut it = node::Pool::default();
        it.is_reference = true;
        it.name = metadata(input, object, "name").unwrap_or_default().into();
        (it.kind, it.object_name) = (kind.unwrap_or_default().into(), Some(name.into()));
        it.namespace = metadata(input, object, "namespace").map(Into::into);
        it.version = own_version(input, object);
        it.position = Some(input.locate(&ObjectPath::root(object)).1);
        Some(it)
    };
    (0..input.objects.len()).filter_map(reference).collect()
}

fn own_version(input: &Input<'_>, object: usize) -> Option<String> {
    version_at(input, &ObjectPath { object, path: input.objects[object].layout?.version.clone()? })
}

/// `MAJOR.MINOR.PATCH` for a version or a placeholder's default, and otherwise the text as written.
fn version_at(input: &Input<'_>, at: &ObjectPath) -> Option<String> {
    let value = input.get(at).filter(|value| *value != "")?;
    let parse = |text: &str| {
        let inside = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        let default = inside.and_then(|inside| Some(inside.split_once(['=', '-'])?.1));
        Version::parse(default.unwrap_or(text).trim_matches('"'))
    };
    let version = value.as_str().and_then(parse).map(|version| version.to_string());
    let text = version.unwrap_or_else(|| path::text(value));
    Some(if report::may_show(&text) { text } else { "(hidden)".into() })
}
