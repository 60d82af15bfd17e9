//! `plimsoll diff`.

use std::path::PathBuf;

use plimsoll_contract::node;
use plimsoll_engine::{DiffOptions, MODULE_FORMS};
use plimsoll_operator::sites::parse_endpoint;
use plimsoll_runtime::Kind;

use super::{check::input::ReadFlags, comparison::ReportFlags};
use crate::{
    Result,
    flags::{self, SettingsFlags, request::RequestFlags},
};

/// Show what two versions of a module decide differently
///
/// Both are given the same manifests, certificate requests, Sites or node files. Sets of Module
/// manifests are paired by name. Exits 1 if any decision changes or is undetermined.
#[derive(clap::Args)]
#[command(
    mut_arg("now", |flag| flag.help("Decide at this date or time, such as 2030-01-31T12:00:00Z [default: the present]")),
    mut_arg("kubernetes_version", |flag| flag.short('k').value_parser(clap::value_parser!(String)).help("For node modules and charts: the version to configure or render for [default: each file's own, or 1.34]"))
)]
pub(crate) struct Diff {
    #[arg(id = "old-module", value_name = "OLD", help = MODULE_FORMS)]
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

    /// For node modules: compare this format of `node render`, not the normalized file
    #[arg(long)]
    format: Option<String>,

    /// For render modules: what templates see as cluster.apiServerEndpoint
    #[arg(long, value_name = "URL", value_parser = parse_endpoint)]
    api_server_endpoint: Option<String>,

    #[command(flatten)]
    input: ReadFlags,

    #[command(flatten)]
    request: RequestFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

fn kind(text: &str) -> Result<Kind, &'static str> {
    let known = Kind::ALL.into_iter().find(|kind| kind.as_str() == text);
    known.ok_or("expected admission, csr, node or render")
}

impl Diff {
    pub(crate) fn run(self) -> Result {
        let sources = [self.old, self.new];
        flags::check_stdin_once(
            &[&self.paths, &self.settings.values, &self.request.paths()],
            &sources,
        )?;
        let render = |format| node::Render { formats: vec![format], ..node::Render::default() };
        let (mut options, engine) =
            (DiffOptions::default(), self.request.apply(self.settings.engine()?));
        (options.kind, options.read) = (self.kind, self.input.options(&self.paths)?);
        (options.settings, options.check) = (self.settings.read()?, self.request.options()?);
        options.node.kubernetes_version = self.request.kubernetes_version;
        options.node.render = self.format.map(render);
        options.namespace = self.request.namespace;
        options.api_server_endpoint = self.api_server_endpoint;
        options.examples = self.report.examples.into();
        let sources = sources.each_ref().map(String::as_str);
        self.report.print(&engine.diff(sources, &self.paths, options)?)
    }
}
