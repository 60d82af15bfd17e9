//! `plimsoll diff`.

mod admission;
mod calls;
mod pair;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use plimsoll_contract::{Diagnostic, node, render};
use plimsoll_engine::site::Destination;
use plimsoll_manifests::{Manifests, Object};
use plimsoll_operator::sites::parse_endpoint;
use plimsoll_runtime::Kind;

use self::pair::Pair;
use super::{
    check::RequestFlags,
    csr,
    replay::{self, report::ReportFlags},
};
use crate::{
    failure::{Failure, Result, Status},
    modules::{self, SettingsFlags},
    output::{self, Level},
    progress,
};

/// Show what two versions of a module decide differently
///
/// Both are given the same manifests, certificate requests, Sites or node files. Sets of Module
/// manifests are paired by name. Exits 1 if any decision changes or is undetermined.
#[derive(clap::Args)]
pub(crate) struct Diff {
    #[arg(id = "old-module", value_name = "OLD", help = modules::HELP)]
    old: String,

    /// The version to compare with it
    #[arg(value_name = "NEW")]
    new: String,

    /// The input: files, folders, or - for standard input; a render module needs none
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Compare only the modules of this kind: admission, csr, node or render
    #[arg(long, value_parser = kind)]
    kind: Option<Kind>,

    #[command(flatten)]
    report: ReportFlags,

    /// For csr modules: decide at this time, such as 2030-01-31T12:00:00Z [default: the present]
    #[arg(long, value_name = "TIME", value_parser = csr::time)]
    now: Option<Timestamp>,

    /// For node modules: the version to configure for [default: each file's own]
    #[arg(short, long, value_name = "VERSION")]
    kubernetes_version: Option<String>,

    /// For node modules: compare this format of `node render`, not the normalized file
    #[arg(long)]
    format: Option<String>,

    /// For render modules: what templates see as cluster.apiServerEndpoint
    #[arg(long, value_name = "URL", value_parser = parse_endpoint)]
    api_server_endpoint: Option<String>,

    #[command(flatten)]
    request: RequestFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

fn kind(text: &str) -> std::result::Result<Kind, &'static str> {
    let known = Kind::ALL.into_iter().find(|kind| kind.as_str() == text);
    known.ok_or("expected admission, csr, node or render")
}

impl Diff {
    pub(crate) fn run(self) -> Result {
        let paths = self.paths.iter().chain(&self.settings.values).map(PathBuf::as_path);
        modules::check_stdin_once(
            paths.chain(self.request.paths()).chain([&self.old, &self.new].map(Path::new)),
        )?;
        let (runtime, settings) = (modules::runtime()?, self.settings.read()?);
        let mut pairs = pair::load(&runtime, [&self.old, &self.new], self.kind, &settings)?;
        let all_are = |pairs: &[Pair], kind| pairs.iter().all(|pair| pair.kind == kind);
        if self.paths.is_empty() && !all_are(&pairs, Kind::Render) {
            let help = "name manifests, certificate requests or node files after the two modules";
            return Err(Failure::with_help("there is no input to compare the modules on", help));
        }
        // Node files are not manifests, so one input cannot serve both.
        let is_node = all_are(&pairs, Kind::Node);
        for pair in pairs.extract_if(.., |pair| !is_node && pair.kind == Kind::Node) {
            let skipped = Diagnostic::new(format!("skipped the node module `{}`", pair.name));
            output::note(Level::Warning, skipped.with_help("compare it with `--kind node`"));
        }
        let (files, Manifests { objects, mut problems, .. }) = match is_node {
            true => (self.node_files()?, Manifests::default()),
            false => (Vec::new(), progress::show("reading", 0, |_| Manifests::read(&self.paths))),
        };
        if !self.paths.is_empty() && files.is_empty() && objects.is_empty() && problems.is_empty() {
            return Err(Failure::new("found no input to compare the modules on"));
        }

        let running: Vec<_> = pairs.iter().flat_map(|pair| pair.sides.iter().flatten()).collect();
        let world = self.request.world(&running, &objects)?;
        let stage = world.stage();
        let mut admitted = admission::compare(&pairs, &stage, &objects, &mut problems).into_iter();
        let is_site = |object: &&Object| object.kind == "Site" || all_are(&pairs, Kind::Render);
        let sites: Vec<_> = objects.iter().filter(is_site).collect();
        let now = self.now.unwrap_or_else(Timestamp::now);
        let mut sections = Vec::new();
        for pair in &pairs {
            let findings = match pair.kind {
                Kind::Admission => admitted.next().unwrap_or_default(),
                Kind::Csr => calls::requests(pair, &world, &objects, now),
                Kind::Node => calls::nodes(pair, &world, &files, &self.node_request()),
                Kind::Render => calls::renders(pair, &world, &sites, &self.place(&sites)),
            };
            let mut tally = self.report.tally();
            findings.iter().for_each(|finding| tally.add(finding));
            sections.push(pair.section(tally));
        }

        if sections.iter().all(|section| section.tally.counts.decisions == 0) {
            problems.push(Diagnostic::new("neither version decides about any of the input"));
        }
        let status = self.report.print(&sections)?;
        let status = if problems.is_empty() { status } else { Status::Failed };
        Failure::from(problems).report();
        stage.notes().into_iter().for_each(|note| output::note(Level::Note, Diagnostic::new(note)));
        Ok(status)
    }

    fn node_files(&self) -> Result<Vec<node::File>> {
        let read = |path: PathBuf| {
            let (path, content) = plimsoll_manifests::read_file(&path)?;
            Ok(node::File { path, content })
        };
        replay::files(&self.paths)?.into_iter().map(read).collect()
    }

    fn node_request(&self) -> node::Request {
        let render = |format| node::Render { formats: vec![format], ..node::Render::default() };
        node::Request {
            kubernetes_version: self.kubernetes_version.clone(),
            render: self.format.clone().map(render),
            diff: None,
        }
    }

    /// As `render` has it.
    fn place(&self, sites: &[&Object]) -> Destination {
        let home = if sites.is_empty() { "default" } else { "plimsoll-system" };
        Destination {
            namespace: self.request.namespace.as_deref().unwrap_or(home).into(),
            cluster: render::Cluster { api_server_endpoint: self.api_server_endpoint.clone() },
        }
    }
}
