//! `plimsoll audit`.

mod deployed;
mod listing;
mod report;

use std::path::Path;

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::{Cluster, Object};
use plimsoll_runtime::Kind;
use rayon::prelude::*;

use self::{
    listing::{Listed, Resource},
    report::{Format, Printer},
};
use super::{
    check::{
        SenderFlags,
        finding::{Detail, Finding, Origin},
        live::Live,
        stage::{Stage, World},
        tally::Tally,
    },
    kube::KubeFlags,
};
use crate::{
    failure::{Failure, Result, Status},
    modules::{self, Running, SettingsFlags},
    output::{self, Level, count},
    progress::{self, Progress},
};

/// Report which of a cluster's objects its admission modules would deny today
///
/// Each object is validated as if it were being created as it is stored. Nothing is written.
#[derive(clap::Args)]
pub(crate) struct Audit {
    /// Use this module instead of the cluster's Modules; it is named as for `check`
    #[arg(short, long = "module", value_name = "MODULE")]
    modules: Vec<String>,

    /// Read only this namespace [default: all, and the cluster-scoped objects]
    #[arg(short, long, value_parser = modules::namespace)]
    namespace: Option<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// How many objects to read, and hold in memory, at a time
    #[arg(long, value_name = "COUNT", default_value_t = 250, value_parser = clap::value_parser!(u16).range(1..))]
    chunk_size: u16,

    #[command(flatten)]
    sender: SenderFlags,

    #[command(flatten)]
    kube: KubeFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

/// An audit under way.
struct Run<'a> {
    stage: Stage<'a>,
    modules: Vec<&'a Running>,
    printer: Printer,
    tally: Tally,
    exempt: usize,
}

impl Audit {
    pub(crate) fn run(self) -> Result {
        let files = self.settings.values.iter().map(|path| path.as_path());
        modules::check_stdin_once(files.chain(self.modules.iter().map(Path::new)))?;
        let (runtime, settings) = (modules::runtime()?, self.settings.read()?);
        let live = Live::connect(&self.kube)?;
        let loaded = match self.modules.is_empty() {
            true => deployed::load(&live, &runtime, &settings)?,
            false => modules::load_all(&runtime, &self.modules, Kind::Admission, &settings)?,
        };
        let (resources, mut problems) =
            listing::resources(&live, &loaded, self.namespace.is_some())?;
        let world = World {
            cluster: Cluster::default(),
            live: Some(live),
            defaults: false,
            stored: true,
            namespace: "default".into(),
            operation: None,
            subresource: String::new(),
            old: None,
            user: self.sender.user(),
            exemptions: self.sender.exemptions(),
        };
        let (stage, modules, printer) =
            (world.stage(), loaded.iter().collect(), Printer::new(self.output));
        let mut run = Run { stage, modules, printer, tally: Tally::default(), exempt: 0 };
        progress::show("auditing", 0, |progress| {
            for (resource, live) in
                resources.iter().flat_map(|it| Some(it).zip(world.live.as_ref()))
            {
                progress.begin(&format!("auditing {}", resource.plural));
                let pages = resource.pages(live, self.namespace.as_deref(), self.chunk_size);
                for page in pages {
                    match page {
                        Ok((objects, remaining)) => {
                            progress.remaining(objects.len() + remaining);
                            problems.extend(run.page(resource, objects, progress)?);
                        }
                        Err(problem) => problems.push(problem),
                    }
                }
            }
            Ok::<_, Failure>(())
        })?;
        run.printer.finish(&run.tally, &problems)?;
        let status = if problems.is_empty() { run.tally.status() } else { Status::Failed };
        Failure::from(problems).report();
        run.stage
            .notes()
            .into_iter()
            .for_each(|note| output::note(Level::Note, Diagnostic::new(note)));
        let mut summary = format!("audited {}: {}", count(run.tally.total(), "object"), run.tally);
        if run.exempt > 0 {
            summary += &format!("; skipped {} that the operator exempts", run.exempt);
        }
        output::say(&summary);
        Ok(status)
    }
}

impl Run<'_> {
    /// Judges and prints one page, and returns what could not be judged.
    fn page(
        &mut self,
        resource: &Resource,
        page: Vec<Listed>,
        progress: &Progress,
    ) -> Result<Vec<Diagnostic>> {
        let (stage, modules) = (&self.stage, &self.modules);
        let judge = |listed: Listed| {
            progress.step();
            let value = listed?;
            let place = |problem: String| {
                let name = value["metadata"]["name"].as_str().unwrap_or_default();
                Diagnostic::new(format!("cannot judge {} `{name}`: {problem}", resource.kind))
            };
            let object = Object::new("".into(), 0, &value).map_err(place)?;
            let outcome =
                stage.judge(modules, &object).map_err(|problem| place(problem.message))?;
            let uid = value["metadata"]["uid"].as_str().unwrap_or_default().into();
            let origin = Origin::Cluster { api_version: object.api_version, uid };
            Ok(Finding::new(origin, modules, outcome, Detail::Names))
        };
        let judged: Vec<std::result::Result<_, Diagnostic>> =
            page.into_par_iter().map(judge).collect();
        let (mut findings, mut problems) = (Vec::new(), Vec::new());
        for result in judged {
            match result {
                Ok(finding) if finding.exempt.is_some() => self.exempt += 1,
                Ok(finding) => {
                    self.tally.add(&finding);
                    findings.push(finding);
                }
                Err(problem) => problems.push(problem),
            }
        }
        progress.aside(|| self.printer.print(&findings))?;
        Ok(problems)
    }
}
