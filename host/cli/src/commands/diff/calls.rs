//! The kinds of module that answer on their own: csr, node and render.

use jiff::Timestamp;
use plimsoll_contract::{node, render};
use plimsoll_decisions::{Finding, claims};
use plimsoll_engine::site::{Component, Destination, Site};
use plimsoll_manifests::Object;
use plimsoll_runtime::{
    Facts, Fault, Input, Output, Scope, Witness, redact::Redactor, settings::Settings,
};
use rayon::prelude::*;
use serde_json::Value;

use super::pair::{Pair, Reply};
use crate::{
    commands::{
        check::stage::{Asking, World},
        csr::is_request,
    },
    modules::Running,
    progress,
};

/// One input: where it is, and what it is called.
type Label = (String, u32, String);

/// An input, whose secrets the answers can hold.
trait Question: Sync {
    fn teach(&self, redactor: &mut Redactor);
}

impl Question for Input {
    fn teach(&self, redactor: &mut Redactor) {
        redactor.learn_input(self);
    }
}

impl Question for String {
    fn teach(&self, redactor: &mut Redactor) {
        redactor.learn_text(self);
    }
}

impl Question for &[&Object] {
    fn teach(&self, redactor: &mut Redactor) {
        self.iter().for_each(|site| redactor.learn(&site.value()));
    }
}

/// Puts each of `inputs` to both versions. `ask` gives `None` if an input is not for a version.
fn compare<T: Question>(
    pair: &Pair,
    world: &World,
    inputs: &[(Label, T)],
    ask: impl Fn(&Running, &T, &dyn Facts) -> Option<Result<Output, Fault>> + Sync,
) -> Vec<Finding> {
    progress::show("comparing", inputs.len(), |progress| {
        let finding = |((file, line, subject), input): &(Label, T)| {
            progress.step();
            let mut replies = Vec::new();
            let reply = |side: &Option<Running>| {
                let asking = Asking::new(world);
                let facts = Witness::new(&asking);
                let answer = side.as_ref().and_then(|module| ask(module, input, &facts));
                replies.extend(facts.into_replies());
                Reply { answer, missing: asking.into_missing() }
            };
            let outcome = pair.outcome(pair.sides.each_ref().map(reply))?.redacted(|| {
                let mut redactor = Redactor::default();
                pair.sides.iter().flatten().for_each(|it| redactor.merge(it.loaded.redactor()));
                input.teach(&mut redactor);
                redactor.learn_facts(&replies);
                redactor
            });
            let (file, subject) = (file.clone(), subject.clone());
            Some(Finding { file, line: (*line).into(), subject, outcome })
        };
        inputs.par_iter().filter_map(finding).collect()
    })
}

fn label(object: &Object, what: &str) -> Label {
    (object.file.to_string(), object.line, format!("{what} {}", object.name))
}

pub(super) fn requests(
    pair: &Pair,
    world: &World,
    objects: &[Object],
    now: Timestamp,
) -> Vec<Finding> {
    let pending = |object: &Object| {
        // Any version would leave a decided request alone, which shows nothing.
        let mut request = object.value();
        request["status"] = Value::Object(Default::default());
        (label(object, "request"), request.to_string())
    };
    let requests: Vec<_> = objects.iter().filter(|it| is_request(it)).map(pending).collect();
    compare(pair, world, &requests, |Running { loaded, .. }, request, facts| {
        let input = Input::Csr { request: request.clone(), now: now.to_string() };
        claims(loaded, request).then(|| loaded.call(&input, facts))
    })
}

pub(super) fn nodes(
    pair: &Pair,
    world: &World,
    files: &[node::File],
    request: &node::Request,
) -> Vec<Finding> {
    let input = |file: &node::File| {
        let input = Input::Node { request: request.clone().into(), files: vec![file.clone()] };
        ((file.path.clone(), 0, String::new()), input)
    };
    let inputs: Vec<_> = files.iter().map(input).collect();
    compare(pair, world, &inputs, |module, input, facts| Some(module.loaded.call(input, facts)))
}

pub(super) fn renders(
    pair: &Pair,
    world: &World,
    sites: &[&Object],
    place: &Destination,
) -> Vec<Finding> {
    let Some(first) = sites.first() else {
        let Destination { namespace, cluster } = place.clone();
        let label = (String::new(), 0, format!("namespace {namespace}"));
        let input = Input::Render { namespace, cluster, site: None, overrides: Settings::new() };
        let ask = |module: &Running, input: &Input, facts: &dyn Facts| {
            Some(module.loaded.call(input, facts))
        };
        return compare(pair, world, &[(label, input)], ask);
    };
    let is_per_site = |module: &Running| module.loaded.module().manifest().scope == Scope::PerSite;
    let inputs: Vec<_> = match pair.sides.iter().flatten().all(is_per_site) {
        true => sites.chunks(1).map(|one| (label(one[0], "Site"), one)).collect(),
        // One render serves them all.
        false => vec![((first.file.to_string(), 0, "all Sites".into()), sites)],
    };
    compare(pair, world, &inputs, |module, sites, facts| {
        let component =
            Component { name: &module.named.name, loaded: &module.loaded, facts, place };
        let site = |object: &&Object| {
            let mut site = object.value();
            component.fill_defaults(&mut site);
            Site::new(&site)
        };
        let sites: Vec<_> = sites.iter().map(site).collect();
        Some(Ok(match component.deploy(&sites) {
            Ok(all) if !all.is_wanted() && all.objects().is_empty() => return None,
            Ok(all) => {
                Output::Render(render::Answer { objects: all.objects(), warnings: all.warnings })
            }
            Err(refusal) => Output::Unfit(refusal.diagnostics),
        }))
    })
}
