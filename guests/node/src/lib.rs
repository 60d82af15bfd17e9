//! The stock node guest. It reads and writes the configuration formats and bootstrap data. What is
//! valid in each Kubernetes release comes from the module's rule files.
//!
//! ```text
//! bytes --input--> objects --normalize--> objects --+--print---> the input's own format
//!                                                   +--render--> flags, files, bootstrap data
//!                                                   +--diff----> differences
//! ```

mod diff;
mod discarded;
mod flags;
mod input;
mod kubelet;
mod normalize;
mod path;
mod placeholders;
mod pools;
mod protobuf;
mod recognize;
mod render;
mod report;
mod resolved;
mod rules;
mod types;
mod version;

use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    node::{self, Answer, Configurator, Description, File, Outcome, Request},
};
use serde_json::Value;

use crate::{input::Input, normalize::Options, report::Report, rules::Rules, version::Version};

/// A module's rules.
pub struct Node(Rules);

impl Configurator for Node {
    fn load(source: Source, settings: Value) -> Result<(Self, Description), Vec<Diagnostic>> {
        let rules = Rules::load(&source, settings)?;
        let description = Description {
            oldest_version: rules.versions.oldest.as_ref().map(ToString::to_string),
            newest_version: rules.versions.newest.as_ref().map(ToString::to_string),
            ..Description::default()
        };
        Ok((Self(rules), description))
    }

    fn configure(
        &self,
        request: Request,
        inputs: Vec<File>,
        facts: &Facts,
    ) -> Result<Answer, Stop> {
        Ok(self.configure_with(request, node::Options::default(), inputs, facts)?.answer)
    }

    fn configure_with(
        &self,
        request: Request,
        options: node::Options,
        inputs: Vec<File>,
        _: &Facts,
    ) -> Result<Outcome, Stop> {
        if options.list_pools {
            request.kubernetes_version.as_deref().map(Version::requested).transpose()?;
            return Ok(Outcome::new(Answer::default(), self.list_pools(&inputs)?));
        }
        let mut report = Report::default();
        let inputs = self.read(&inputs, &mut report)?;
        let pools = inputs.iter().flat_map(pools::describe).collect();
        let files = self.run(&request, &options, inputs, &mut report)?;
        Ok(Outcome::new(report.answer(files), pools))
    }
}

impl Node {
    fn list_pools(&self, files: &[File]) -> Result<Vec<node::Pool>, Diagnostic> {
        let mut found = Vec::new();
        for file in files {
            if let Some(input) = recognize::read(&self.0, file)? {
                found.extend(pools::describe(&input));
                found.extend(pools::references(&input));
            }
        }
        Ok(found)
    }

    fn read(&self, files: &[File], report: &mut Report) -> Result<Vec<Input<'_>>, Diagnostic> {
        let mut inputs = Vec::new();
        for file in files {
            match Input::read(&self.0, file) {
                Ok(input) => inputs.push(input),
                Err(problem) if self.0.refuse_unreadable => report.refuse(problem),
                Err(problem) => return Err(problem),
            }
        }
        Ok(inputs)
    }

    fn run<'r>(
        &'r self,
        request: &Request,
        options: &node::Options,
        mut inputs: Vec<Input<'r>>,
        report: &mut Report,
    ) -> Result<Vec<File>, Diagnostic> {
        let rules = &self.0;
        let version = request.kubernetes_version.as_deref().map(Version::requested).transpose()?;
        if report.is_refused() {
            return Ok(Vec::new());
        }
        if let Some(diff) = &request.diff {
            return diff::run(rules, inputs, version, diff, report).map(|()| Vec::new());
        }
        let mut input = match (inputs.pop(), inputs.is_empty()) {
            (Some(input), true) => input,
            (None, _) if request.render.is_some() => Input::empty(rules)?,
            _ => return Err(Diagnostic::new("exactly one configuration is needed")),
        };
        let stated =
            options.pool.as_ref().map(|pool| pools::narrow(&mut input, pool)).transpose()?;
        let version = version.or(stated.flatten());
        let render =
            request.render.as_ref().map(|it| render::ValidRequest::new(rules, it, options));
        let render = render.transpose()?;
        let join = request.render.as_ref().and_then(|render| render.join.as_ref());
        let options = Options { version, join, needs_version: true };
        normalize::run(rules, &mut input, &options, report)?;
        if render.is_none() {
            render::cluster_api_pools::check(rules, &input, report);
        }
        match render {
            _ if report.is_refused() => Ok(Vec::new()),
            Some(job) => job.run(&input, options.version.as_ref(), report),
            None => {
                let content = input.to_bytes(report);
                Ok(vec![File { path: input.name.clone(), content }])
            }
        }
    }
}

plimsoll_sdk::export_node!(Node);
