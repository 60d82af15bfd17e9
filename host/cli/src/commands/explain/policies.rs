//! `plimsoll explain`.

use plimsoll_engine::admission::ExplainFilter;

use super::{
    input::{Input, InputFlags},
    text,
};
use crate::{
    Result,
    output::{self, Format},
};

/// Show why each policy matches an object or does not, and how it comes to its verdict
#[derive(clap::Args)]
pub(crate) struct Explain {
    /// Only this policy, with its values even if it passes; * and ? are wildcards
    #[arg(long = "policy", value_name = "NAME")]
    policies: Vec<String>,

    #[command(flatten)]
    input: InputFlags,
}

impl Explain {
    pub(crate) fn run(self) -> Result {
        let engine = self.input.request.apply(self.input.settings.engine()?);
        let Input { modules, repository, request } = self.input.read(&engine, &[])?;
        let mut filter = ExplainFilter::default();
        (filter.policies, filter.objects) = (self.policies, self.input.objects);
        let report = engine.explain(&modules, &repository, &request, &filter)?;
        match self.input.output {
            Format::Json => output::json(&report)?,
            Format::Text => output::results(|out| {
                let is_full = !filter.policies.is_empty();
                report.results.iter().try_for_each(|it| text::write(it, is_full, out))
            })?,
        }
        output::notes(report.notes);
        let statuses = report.results.iter().map(|it| it.finding.status());
        Ok(statuses.fold(output::errors(report.problems), Ord::max))
    }
}
