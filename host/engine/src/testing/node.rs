//! A case for a node module.

use plimsoll_contract::{
    Diagnostic,
    node::{Answer, File, Render, Request},
};
use plimsoll_manifests::Cluster;
use plimsoll_runtime::{Loaded, redact::Redactor};
use plimsoll_yaml::Field;
use serde_json::Value;

use super::fields::{COMMON_FIELDS, CaseField, Outcome, Read};
use crate::{error::Result, node::explain};

pub(super) struct NodeCase {
    request: Request,
    input: File,
    /// The rules that change something, in order.
    changes: Option<Vec<String>>,
    output: Option<Value>,
    contains: Vec<String>,
    refusal: Option<String>,
    warning: Option<String>,
}

impl NodeCase {
    pub(super) fn read(case: &Field<'_>) -> Read<Self> {
        let own = ["input", "file", "kubernetesVersion", "format", "cloud"];
        case.only(&[&COMMON_FIELDS[..], &own].concat())?;
        let (path, content) = match (case.optional("input"), case.optional("file")) {
            (Some(input), None) => match input.value {
                Value::String(text) => ("input".into(), text.clone().into_bytes()),
                other => ("input".into(), format!("{other:#}").into_bytes()),
            },
            (None, Some(file)) => plimsoll_manifests::read_file(&file.path()?)?,
            _ => return Err(case.error("needs exactly one of `input` and `file`")),
        };
        let cloud = case.optional_string("cloud")?;
        let render = match case.optional_string("format")? {
            Some(format) => Some(Render { formats: vec![format], cloud, ..Render::default() }),
            None if cloud.is_some() => return Err(case.error("needs a `format` for its `cloud`")),
            None => None,
        };
        let kubernetes_version = case.optional_string("kubernetesVersion")?;

        let expect = case.required("expect")?;
        expect.only(&["changes", "output", "contains", "refusal", "warning"])?;
        let texts = |key| {
            let list =
                |it: Field<'_>| it.items()?.iter().map(|it| Ok(it.string()?.into())).collect();
            expect.optional(key).map(list).transpose() as Read<Option<Vec<String>>>
        };
        Ok(Self {
            request: Request { kubernetes_version, render, diff: None },
            input: File { path, content },
            changes: texts("changes")?,
            output: expect.optional("output").map(|output| output.value.clone()),
            contains: texts("contains")?.unwrap_or_default(),
            refusal: expect.optional_string("refusal")?,
            warning: expect.optional_string("warning")?,
        })
    }

    pub(super) fn run(
        &self,
        module: &Loaded,
        cluster: &Cluster,
        redactor: &mut Redactor,
    ) -> Result<Outcome> {
        let inputs = std::slice::from_ref(&self.input);
        let Answer { details, files } =
            module.configure(&self.request, inputs, cluster).map_err(explain)?;
        let mut lines = Vec::new();
        let mut expect = |what: &str, part: &Option<String>, all: &[Diagnostic]| {
            let all: Vec<_> = all.iter().map(ToString::to_string).collect();
            match part {
                Some(part) if all.iter().any(|it| it.contains(part)) => return,
                Some(part) => lines.push(format!("expected a {what} that says `{part}`")),
                None => {}
            }
            lines.extend(all.iter().map(|it| format!("got the {what}: {it}")));
        };
        expect("refusal", &self.refusal, &details.refusals);
        expect("warning", &self.warning, &details.warnings);

        let mut changes: Vec<_> = details.changes.iter().map(|it| it.rule.clone()).collect();
        changes.dedup();
        if let Some(expected) = self.changes.as_ref().filter(|expected| **expected != changes) {
            let (expected, got) = (expected.join(", "), changes.join(", "));
            lines.push(format!("expected changes by [{expected}], but got them by [{got}]"));
        }
        let output = files.first().map(|file| &file.content[..]).unwrap_or_default();
        let text = String::from_utf8_lossy(output);
        let is_expected = match &self.output {
            None => true,
            Some(Value::String(expected)) => expected.trim() == text.trim(),
            Some(expected) => plimsoll_yaml::read_one(output)
                .ok()
                .flatten()
                .is_some_and(|it| it.value == *expected),
        };
        let lacking: Vec<_> = self.contains.iter().filter(|part| !text.contains(*part)).collect();
        lines.extend(lacking.iter().map(|part| format!("expected the output to contain `{part}`")));
        if !is_expected || !lacking.is_empty() {
            lines.push("the output is not as expected:".into());
            let mut text = text.into_owned();
            redactor.learn_text(&String::from_utf8_lossy(&self.input.content));
            redactor.mask_text(&mut text);
            lines.extend(text.lines().map(|line| format!("  {line}")));
        }
        Ok(if lines.is_empty() { Outcome::Passed } else { Outcome::Differs(lines) })
    }
}
