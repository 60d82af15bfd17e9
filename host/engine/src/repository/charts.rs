//! Renders the Helm charts of a repository, so that their objects are checked like any other.

use std::path::{Path, PathBuf};

use plimsoll_contract::{
    Diagnostic,
    chart::{Details, METADATA_FILE, REFUSAL, SCHEMA_FILE},
    render::Answer,
};
use plimsoll_manifests::{ReadOptions, Repository};
use plimsoll_runtime::{ChartInputs, NoFacts, settings::Settings};

use crate::{
    engine::Engine,
    error::{Error, Result},
    modules::NamedModule,
    site::{Destination, PlanError},
};

impl Engine {
    pub(super) fn render_charts(&self, repository: &mut Repository, options: &ReadOptions) {
        let folders =
            Vec::from_iter(repository.charts.iter().filter(|it| has_content(it)).cloned());
        if folders.is_empty() {
            return;
        }
        let mut inputs = self.charts.clone().unwrap_or_else(ChartInputs::repeatable);
        inputs.release.locates_fields = true;
        let render = |folder: &PathBuf| self.render_chart(folder, options, &inputs);
        // The first compiles the guest, which uses every thread that the others would block.
        let first = render(&folders[0]);
        let rest = self.map("rendering charts", &folders[1..], render);
        for (folder, result) in folders.iter().zip([first].into_iter().chain(rest)) {
            let problems = match result {
                Ok((answer, details)) => {
                    repository
                        .add_rendered(folder, answer.objects.into_iter().zip(details.origins));
                    continue;
                }
                Err(Error(problems)) => {
                    Vec::from_iter(problems.into_iter().map(|it| it.diagnostic))
                }
            };
            let is_named =
                repository.paths.iter().any(|it| it == folder || it.parent() == Some(folder));
            let shown = folder.strip_prefix(".").unwrap_or(folder).display();
            match problems.first().filter(|_| !is_named && problems.iter().all(lacks_input)) {
                Some(first) => {
                    repository.notes.push(format!("the chart `{shown}` is not checked: {first}"))
                }
                None => repository.problems.extend(problems),
            }
        }
    }

    fn render_chart(
        &self,
        folder: &Path,
        options: &ReadOptions,
        inputs: &ChartInputs,
    ) -> Result<(Answer, Details)> {
        let named = NamedModule::from_path(&folder.join(METADATA_FILE))?;
        let loaded = self
            .load_leniently(&named, &options.chart_values)
            .map_err(|it| named.explain(it.diagnostics))?;
        let Destination { namespace, cluster } =
            Destination::new(options.chart_namespace.clone(), false, None);
        let rendered = loaded.render_with_details(
            &namespace,
            &cluster,
            None,
            &Settings::new(),
            &inputs.over(&NoFacts),
        );
        rendered.map_err(|error| named.explain(PlanError::from(error).diagnostics))
    }
}

/// Whether a chart could render anything. A `Chart.yaml` alone may just lie beside manifests.
fn has_content(folder: &Path) -> bool {
    let metadata = std::fs::read_to_string(folder.join(METADATA_FILE)).unwrap_or_default();
    ["templates", "crds", "charts", "requirements.yaml"].iter().any(|it| folder.join(it).exists())
        || metadata.contains("dependencies")
}

/// Whether a chart may be sound, and only lacks values, its dependencies or another Kubernetes.
fn lacks_input(problem: &Diagnostic) -> bool {
    let is_in = |file| problem.position.as_ref().is_some_and(|at| at.file.ends_with(file));
    problem.message.starts_with(REFUSAL)
        || [SCHEMA_FILE, METADATA_FILE, "requirements.yaml"].into_iter().any(is_in)
}
