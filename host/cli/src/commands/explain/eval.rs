//! `plimsoll eval`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_engine::{
    Status,
    admission::{EvalOptions, Evaluation, Origin},
};
use serde_json::Value;

use super::{
    input::{Input, InputFlags},
    values::{self, line},
};
use crate::{
    Result,
    output::{self, Format},
};

/// A list or map whose JSON is longer goes on lines of its own.
const MAX_INLINE_BYTES: usize = 80;

/// Evaluate a CEL expression on manifests, as a policy would see them
#[derive(clap::Args)]
pub(crate) struct Eval {
    /// Such as 'object.spec.containers.map(c, c.image)'
    #[arg(value_name = "EXPRESSION")]
    expression: String,

    /// Give the expression the variables and parameters of this policy of a module
    #[arg(long, value_name = "NAME", requires = "modules")]
    policy: Option<String>,

    /// A YAML or JSON file with the value of params
    #[arg(long, value_name = "FILE", conflicts_with = "policy")]
    params: Option<PathBuf>,

    /// Also print the value of each part of the expression
    #[arg(long)]
    steps: bool,

    #[command(flatten)]
    input: InputFlags,
}

impl Eval {
    pub(crate) fn run(self) -> Result {
        let engine = self.input.request.apply(self.input.settings.engine()?);
        let Input { modules, repository, request } =
            self.input.read(&engine, self.params.as_slice())?;
        let mut options = EvalOptions::default();
        options.params = self.params.as_deref().map(read_params).transpose()?;
        (options.policy, options.objects) = (self.policy, self.input.objects);
        let report = engine.eval(&self.expression, &modules, &repository, &request, &options)?;
        match self.input.output {
            Format::Json => output::json(&report)?,
            Format::Text => output::results(|out| {
                report.results.iter().try_for_each(|it| write(it, self.steps, out))
            })?,
        }
        output::notes(report.notes);
        let has_error = report.results.iter().any(|it| it.shown.error.is_some());
        Ok(output::errors(report.problems).max(if has_error {
            Status::Findings
        } else {
            Status::Clean
        }))
    }
}

fn read_params(path: &Path) -> Result<Value> {
    let (name, bytes) = plimsoll_manifests::read_file(path)?;
    let documents = plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))?;
    match &documents[..] {
        [document] if document.value.is_object() => Ok(document.value.clone()),
        _ => Err(Diagnostic::new("parameters must be one map or object")
            .at(Position::new(name, 0, 0))
            .into()),
    }
}

fn write(evaluation: &Evaluation<'_>, steps: bool, out: &mut dyn Write) -> io::Result<()> {
    let Evaluation { kind, name, shown, cost, .. } = evaluation;
    let place = match evaluation.origin {
        Origin::File { file, line } => format!("{file}:{line}: "),
        Origin::Cluster { .. } => String::new(),
    };
    let namespace = evaluation.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
    let binding =
        evaluation.binding.as_ref().map(|it| format!("binding {it}, ")).unwrap_or_default();
    let heading = format!("{place}{kind} {namespace}{name} ({binding}cost {cost}):");
    let result = values::result(shown);
    if result.len() > MAX_INLINE_BYTES && (shown.value.is_object() || shown.value.is_array()) {
        line(0, &heading, out)?;
        format!("{:#}", shown.value).lines().try_for_each(|it| line(1, it, out))?;
    } else {
        line(0, &format!("{heading} {result}"), out)?;
    }
    if steps || shown.error.is_some() {
        values::write_steps(&evaluation.steps, 1, out)?;
        evaluation.variables.iter().try_for_each(|it| values::write_expression(it, 1, out))?;
    }
    evaluation.warnings.iter().try_for_each(|it| line(1, &format!("warning: {it}"), out))
}
