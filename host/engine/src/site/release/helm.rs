//! Reads Helm's record of a release, in order to take the release over.

use std::{collections::BTreeMap, io::Read};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::{Diagnostic, facts::Query, selector::LabelSelector};
use plimsoll_runtime::{Loaded, settings::Settings};
use serde_json::{Map, Value};

use super::{record::secret_text, surroundings::Surroundings};
use crate::{
    json::{items, label, text},
    site::{PlanError, PlanErrorKind},
};

/// A record is at most 1 MiB when compressed, and real ones grow about tenfold.
const MAX_RECORD_BYTES: u64 = 64 << 20;

/// The latest revision that Helm has made.
pub(super) struct HelmRelease {
    pub(super) revision: u32,
    pub(super) unix_seconds: Option<i64>,
    /// Whether it is deployed, and has the same version of the chart and the same values.
    pub(super) is_identical: bool,
    pub(super) objects: Vec<Value>,
}

/// The labels of the Secrets in which Helm records the release `name`.
pub fn helm_record_labels(name: &str) -> BTreeMap<String, String> {
    [("owner".into(), "helm".into()), ("name".into(), name.into())].into()
}

impl HelmRelease {
    /// `None` if Helm has no such release.
    pub(super) fn read(
        cluster: &Surroundings<'_>,
        [name, namespace]: [&str; 2],
        chart: &Loaded,
        values: &Settings,
    ) -> Result<Option<Self>, PlanError> {
        if let Some(grant) =
            chart.grants().find_map(|it| it.lacks_apply("", "Secret", Some(namespace), namespace))
        {
            let problem =
                Diagnostic::new("`takeOver` deletes Helm's Secrets, which is not granted")
                    .with_help(format!("add `{grant}` to the Module's `spec.grants.apply`"));
            return Err(PlanError::new(PlanErrorKind::NotGranted, problem));
        }
        let records = cluster.get(&Query::List {
            api_version: "v1".into(),
            kind: "Secret".into(),
            namespace: Some(namespace.into()),
            label_selector: LabelSelector {
                match_labels: helm_record_labels(name),
                ..LabelSelector::default()
            },
        })?;
        let revision_of =
            |secret: &Value| label(secret, "version").and_then(|it| it.parse::<u32>().ok());
        let records = records.unwrap_or_default();
        let latest = items(&records)
            .iter()
            .filter_map(|it| Some((revision_of(it)?, it)))
            .max_by_key(|it| it.0);
        let Some((revision, secret)) = latest else { return Ok(None) };
        let refuse = |problem: String, help: String| {
            let problem =
                Diagnostic::new(format!("the Helm release `{namespace}/{name}` {problem}"));
            PlanError::new(PlanErrorKind::Conflict, problem.with_help(help))
        };
        let status = label(secret, "status").unwrap_or_default();
        match status {
            "uninstalled" => return Ok(None),
            "deployed" | "failed" => {}
            _ => return Err(refuse(format!("is `{status}`"), "let Helm finish first".into())),
        }
        let record = unpack(secret).ok_or_else(|| {
            refuse(
                "has a record that cannot be read".into(),
                format!("see `helm -n {namespace} status {name}`"),
            )
        })?;
        let config = record["config"].as_object().cloned().unwrap_or_default();
        let mut lacking = Vec::new();
        find_lacking(&config, values, "", &mut lacking);
        if let Some(first) = lacking.first() {
            // Dropping a value by accident could delete a volume's claim or change a password.
            let more = if lacking.len() > 1 {
                format!(" and {} more", lacking.len() - 1)
            } else {
                String::new()
            };
            return Err(refuse(
                format!("has values that the component lacks: `{first}`{more}"),
                format!(
                    "copy `helm -n {namespace} get values {name}` into the Module's `spec.settings`"
                ),
            ));
        }
        let (own, stored) = (chart.module().manifest(), &record["chart"]["metadata"]);
        let is_same_chart = stored["name"] == own.name && stored["version"] == own.version;
        let documents = plimsoll_yaml::split(text(&record["manifest"]));
        let objects = documents
            .iter()
            .filter_map(|it| Some(plimsoll_yaml::helm::read(it.text()).ok()??.value));
        let deployed_at = text(&record["info"]["last_deployed"]).parse::<jiff::Timestamp>();
        Ok(Some(Self {
            revision,
            unix_seconds: deployed_at.ok().map(jiff::Timestamp::as_second),
            is_identical: status == "deployed" && is_same_chart && config == *values,
            objects: objects.collect(),
        }))
    }
}

fn unpack(secret: &Value) -> Option<Value> {
    let (packed, mut json) = (STANDARD.decode(secret_text(secret, "release")?).ok()?, Vec::new());
    flate2::read::GzDecoder::new(&packed[..]).take(MAX_RECORD_BYTES).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

/// Adds the paths that `theirs` sets and `ours` does not.
fn find_lacking(
    theirs: &Map<String, Value>,
    ours: &Settings,
    prefix: &str,
    found: &mut Vec<String>,
) {
    for (key, value) in theirs {
        match (value, ours.get(key)) {
            (Value::Object(theirs), Some(Value::Object(ours))) => {
                find_lacking(theirs, ours, &format!("{prefix}{key}."), found);
            }
            (_, None) => found.push(format!("{prefix}{key}")),
            _ => {}
        }
    }
}
