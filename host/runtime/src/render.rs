//! Calling a render module, which may be a Helm chart.

use plimsoll_contract::{
    Diagnostic,
    chart::{self, Details, SCHEMA_FILE},
    render::{Answer, Cluster, Identity, Request},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    ChartInputs, Facts, Fault, Input, Kind, Loaded, NoFacts, RenderError,
    invoke::{parse, render_output, to_json},
    rounds::Rounds,
    settings::Settings,
};

impl Loaded {
    /// A render module's values with `overrides` on top of the settings, if they fit its schema.
    /// Those of a chart lack its defaults.
    pub fn values(&self, overrides: &Settings) -> Result<Value, Vec<Diagnostic>> {
        if self.module().is_chart() {
            let mut inputs = ChartInputs::repeatable();
            inputs.release.only_values = true;
            let (module, cluster) = (self.unobserved(), Cluster::default());
            // Any other failure is not the values' alone, and shows when the chart is rendered.
            if let Err(RenderError::Values(problems)) =
                module.render("", &cluster, None, overrides, &inputs.over(&NoFacts))
            {
                return Err(problems);
            }
        }
        self.request_values(overrides)
    }

    /// Runs a render module for `namespace`, with `overrides` on top of the settings. A chart gets
    /// the [`ChartInputs`] that `facts` have, or else new ones.
    pub fn render(
        &self,
        namespace: &str,
        cluster: &Cluster,
        site: Option<&Value>,
        overrides: &Settings,
        facts: &dyn Facts,
    ) -> Result<Answer, RenderError> {
        self.render_with_details(namespace, cluster, site, overrides, facts)
            .map(|(answer, _)| answer)
    }

    /// [`Self::render`], with what a chart tells about its objects.
    pub fn render_with_details(
        &self,
        namespace: &str,
        cluster: &Cluster,
        site: Option<&Value>,
        overrides: &Settings,
        facts: &dyn Facts,
    ) -> Result<(Answer, Details), RenderError> {
        let (manifest, is_chart) = (self.module().manifest(), self.module().is_chart());
        let run = |rounds: &mut Rounds, inputs: Option<&ChartInputs>| {
            let sandbox = self.sandbox(Kind::Render)?;
            let request = to_json(&Request {
                values: self.request_values(overrides).map_err(RenderError::Values)?,
                namespace: namespace.to_owned(),
                module: Identity { name: manifest.name.clone(), version: manifest.version.clone() },
                site: site.cloned(),
                cluster: cluster.clone(),
            });
            let of_chart = inputs.map(|inputs| inputs.over(facts));
            let facts = of_chart.as_ref().map_or(facts, |it| it as &dyn Facts);
            for fact in [chart::Fact::Release, chart::Fact::Capabilities, chart::Fact::Seed] {
                inputs.map_or(Ok(()), |_| rounds.offer(fact.query(), facts))?;
            }
            let json =
                rounds.run(facts, |facts, deadline| sandbox.call((&*request, facts), deadline));
            read_answer(json, is_chart)
        };
        let input = || Input::Render {
            namespace: namespace.into(),
            cluster: cluster.clone(),
            site: site.cloned(),
            overrides: overrides.clone(),
        };
        let inputs = is_chart.then(|| ChartInputs::of(facts)).transpose()?.map(ChartInputs::named);
        let mut rounds = self.rounds();
        let (answer, details) = match run(&mut rounds, inputs.as_ref()) {
            Ok((answer, details)) => (Ok(answer), details),
            Err(error) => (Err(error), Details::default()),
        };
        // Observers get a render with the public seed. That keeps generated secrets out of logs,
        // wherever a chart puts them, and lets a replay give the same answer.
        let mut reporter = self;
        let unobserved;
        if let Some(inputs) = inputs.filter(|_| details.uses_seed && !self.observers().is_empty()) {
            let (mut rounds, inputs) =
                (self.rounds(), ChartInputs { seed: ChartInputs::repeatable().seed, ..inputs });
            let stand_in = run(&mut rounds, Some(&inputs)).map(|(answer, _)| answer);
            drop(self.finish(stand_in, &rounds, input, render_output));
            unobserved = self.unobserved();
            reporter = &unobserved;
        }
        Ok((reporter.finish(answer, &rounds, input, render_output)?, details))
    }
}

/// An [`Answer`] and its details. The objects may be megabytes, which `flatten` would copy.
#[derive(Deserialize)]
struct ChartAnswer {
    objects: Vec<Value>,
    #[serde(default)]
    warnings: Vec<Diagnostic>,
    #[serde(flatten)]
    details: Details,
}

fn read_answer(
    json: Result<String, Fault>,
    is_chart: bool,
) -> Result<(Answer, Details), RenderError> {
    let is_about_values =
        |it: &Diagnostic| it.position.as_ref().is_some_and(|at| at.file.ends_with(SCHEMA_FILE));
    let json = json.map_err(|fault| match fault {
        Fault::Error(problems) if is_chart && problems.iter().all(is_about_values) => {
            RenderError::Values(problems)
        }
        other => other.into(),
    })?;
    // `helm template` prints an object without a name, and a chart's guest warns of it.
    if is_chart {
        let ChartAnswer { objects, warnings, details } = parse("the result", &json)?;
        return Ok((Answer { objects, warnings }, details));
    }
    let answer: Answer = parse("the result", &json)?;
    for (index, object) in answer.objects.iter().enumerate() {
        for field in ["/apiVersion", "/kind", "/metadata/name"] {
            if object.pointer(field).and_then(Value::as_str).is_none_or(str::is_empty) {
                let field = field[1..].replace('/', ".");
                return Err(
                    Fault::Malformed(format!("object {} has no `{field}`", index + 1)).into()
                );
            }
        }
    }
    Ok((answer, Details::default()))
}
