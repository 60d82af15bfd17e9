//! Compares csr, node and render modules, each of which answers independently of the others.

use jiff::Timestamp;
use plimsoll_contract::{node, render};
use plimsoll_decisions::Finding;
use plimsoll_manifests::Object;
use plimsoll_runtime::{
    ChartInputs, Facts, Fault, Input, Output, RecordingFacts, Scope, redact::Redactor,
    settings::Settings,
};
use serde_json::Value;

use super::pair::{Reply, VersionPair};
use crate::{
    admission::CheckInputs,
    csr,
    engine::Engine,
    modules::LoadedModule,
    site::{Component, Destination, PlanErrorKind, Site, with_defaults},
};

/// The file, the line and the name of one input.
type Label = (String, u32, String);

/// What the comparisons of one module share.
pub(super) struct Comparer<'a> {
    pub(super) engine: &'a Engine,
    pub(super) inputs: &'a CheckInputs,
    pub(super) pairs: &'a [VersionPair],
    pub(super) pair: &'a VersionPair,
}

fn label(object: &Object, what: &str) -> Label {
    (object.file.to_string(), object.line, format!("{what} {}", object.name))
}

impl Comparer<'_> {
    /// Sends each of `inputs` to both versions. `ask` gives `None` if a version does not match an
    /// input, and `learn` teaches a redactor the secrets of an input.
    fn compare<T: Sync>(
        &self,
        inputs: &[(Label, T)],
        learn: impl Fn(&mut Redactor, &T) + Sync,
        ask: impl Fn(&LoadedModule, &T, &dyn Facts) -> Option<Result<Output, Fault>> + Sync,
    ) -> Vec<Finding> {
        // Both versions of a chart get one seed, so that only their own changes show.
        let (pair, charts) =
            (self.pair, self.engine.charts.clone().unwrap_or_else(ChartInputs::repeatable));
        let finding = |((file, line, subject), input): &(Label, T)| {
            let mut replies = Vec::new();
            let reply = |side: &Option<LoadedModule>| {
                let layered = self.inputs.layered_facts();
                let facts = charts.over(&layered);
                let facts = RecordingFacts::new(&facts);
                let answer = side.as_ref().and_then(|module| ask(module, input, &facts));
                replies.extend(facts.into_replies());
                Reply { answer, missing: layered.missing.into_inner() }
            };
            let outcome = pair.outcome(pair.sides.each_ref().map(reply))?.redacted(|| {
                let mut redactor = Redactor::default();
                pair.sides.iter().flatten().for_each(|it| redactor.merge(it.loaded.redactor()));
                learn(&mut redactor, input);
                redactor.learn_facts(&replies);
                redactor
            });
            let (file, subject) = (file.clone(), subject.clone());
            Some(Finding { file, line: (*line).into(), subject, outcome })
        };
        self.engine.map("comparing", inputs, finding).into_iter().flatten().collect()
    }

    fn compare_calls(&self, inputs: &[(Label, Input)]) -> Vec<Finding> {
        self.compare(inputs, Redactor::learn_input, |it, input, facts| {
            Some(it.loaded.call(input, facts))
        })
    }

    pub(super) fn requests(&self, objects: &[Object], now: Timestamp) -> Vec<Finding> {
        let pending = |object: &Object| {
            // Clear the status, because every version ignores a request that is already decided.
            let mut request = object.value();
            request["status"] = Value::Object(Default::default());
            (label(object, "request"), request)
        };
        let requests: Vec<_> =
            objects.iter().filter(|it| csr::is_request(it)).map(pending).collect();
        self.compare(&requests, Redactor::learn, |module, request, facts| {
            Some(csr::ask(&module.loaded, request, now, facts)?.map(Output::Csr))
        })
    }

    pub(super) fn nodes(&self, files: &[node::File], request: &node::Request) -> Vec<Finding> {
        let input = |file: &node::File| {
            let input = Input::Node { request: request.clone().into(), files: vec![file.clone()] };
            ((file.path.clone(), 0, String::new()), input)
        };
        self.compare_calls(&Vec::from_iter(files.iter().map(input)))
    }

    pub(super) fn renders(&self, sites: &[&Object], place: &Destination) -> Vec<Finding> {
        let Some(first) = sites.first() else {
            let Destination { namespace, cluster } = place.clone();
            let label = (String::new(), 0, format!("namespace {namespace}"));
            let input =
                Input::Render { namespace, cluster, site: None, overrides: Settings::new() };
            return self.compare_calls(&[(label, input)]);
        };
        let learn = |redactor: &mut Redactor, sites: &&[&Object]| {
            sites.iter().for_each(|site| redactor.learn(&site.value()));
        };
        let plan = |module: &LoadedModule, sites: &[&Object], facts: &dyn Facts| {
            // Any module of the same version of the set may have the Sites' CRD.
            let is_new = self.pair.sides[1].as_ref().is_some_and(|it| std::ptr::eq(it, module));
            let set = || self.pairs.iter().filter_map(|it| it.sides[usize::from(is_new)].as_ref());
            let site =
                |it: &&Object| Site::new(&with_defaults(it.value(), set().map(|it| &it.loaded)));
            let component =
                Component { name: &module.named.name, loaded: &module.loaded, facts, place };
            component
                .placed(module.named.component())
                .deploy(&Vec::from_iter(sites.iter().map(site)))
        };
        let render = |module: &LoadedModule, sites: &&[&Object], facts: &dyn Facts| {
            Some(Ok(match plan(module, sites, facts) {
                Ok(all) if !all.is_wanted() && all.objects().is_empty() => return None,
                Ok(all) => Output::Render(render::Answer {
                    objects: all.objects(),
                    warnings: all.warnings,
                }),
                Err(error) => Output::Unfit(error.diagnostics),
            }))
        };
        let all = [((first.file.to_string(), 0, "all Sites".into()), sites)];
        let is_per_site = |it: &LoadedModule| it.loaded.module().manifest().scope == Scope::PerSite;
        if !self.pair.sides.iter().flatten().all(is_per_site) {
            return self.compare(&all, learn, render);
        }
        let each: Vec<_> = sites.chunks(1).map(|one| (label(one[0], "Site"), one)).collect();
        // A conflict between Sites shows only when they are planned together.
        let conflicts = self.compare(&all, learn, |module, sites, facts| {
            let error = plan(module, sites, facts).err()?;
            (error.kind() == PlanErrorKind::Conflict)
                .then_some(Ok(Output::Unfit(error.diagnostics)))
        });
        self.compare(&each, learn, render).into_iter().chain(conflicts).collect()
    }
}
