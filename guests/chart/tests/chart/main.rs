//! The guest for charts, run natively and compared with Helm.

#![cfg(test)]

mod generated;
mod generator;
mod refusals;
mod seeded;
mod values;

use std::{collections::BTreeMap, fs, process::Command};

use plimsoll_chart::Helm;
use plimsoll_sdk::{
    Diagnostic, Facts, Stop,
    contract::chart::{Capabilities, Details, Fact, Release, Seed},
    render::{Renderer, Request},
};
use serde_json::{Value, json};

/// A chart, and what it is rendered with.
#[derive(Clone)]
struct Chart {
    files: BTreeMap<String, String>,
    values: Value,
    release: Release,
    seed: Seed,
}

impl Chart {
    fn new(files: &[(&str, &str)]) -> Self {
        let (mut release, mut seed) = (Release::default(), Seed::default());
        (release.name, release.unix_seconds, seed.secret) =
            ("demo".into(), 1_767_225_600, "seed".into());
        let chart = Self { files: BTreeMap::new(), values: json!({}), release, seed };
        let chart = chart.with("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
        files.iter().fold(chart, |chart, (path, text)| chart.with(path, text))
    }

    fn with(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    fn given(self, values: Value) -> Self {
        Self { values, ..self }
    }

    /// The facts that the host gives every chart.
    fn facts(&self) -> Facts {
        let (mut facts, mut capabilities) = (Facts::default(), Capabilities::default());
        capabilities.kubernetes_version = "1.34.3".into();
        facts.insert(&Fact::Release.query(), Some(json!(self.release).to_string()));
        facts.insert(&Fact::Capabilities.query(), Some(json!(capabilities).to_string()));
        facts.insert(&Fact::Seed.query(), Some(json!(self.seed).to_string()));
        facts
    }

    fn render_with(&self, facts: &Facts) -> Result<(Vec<Value>, Details), Stop> {
        let (chart, _) = Helm::load(self.files.clone().into_iter().collect())?;
        let request =
            Request { values: self.values.clone(), namespace: "shop".into(), ..Request::default() };
        chart.render_with_details(request, facts).map(|(answer, details)| (answer.objects, details))
    }

    fn render(&self) -> Result<Vec<Value>, Diagnostic> {
        match self.render_with(&self.facts()) {
            Ok((objects, _)) => Ok(objects),
            Err(Stop::Error(mut problems)) => Err(problems.remove(0)),
            Err(Stop::Missing) => panic!("a fact is missing"),
        }
    }

    /// The objects of `helm template`, or its error.
    fn helm(&self) -> Result<Vec<Value>, String> {
        let folder = tempfile::tempdir().unwrap();
        let (chart, values) = (folder.path().join("chart"), folder.path().join("values.json"));
        for (path, text) in &self.files {
            fs::create_dir_all(chart.join(path).parent().unwrap()).unwrap();
            fs::write(chart.join(path), text).unwrap();
        }
        fs::write(&values, self.values.to_string()).unwrap();
        let mut helm = Command::new("helm");
        helm.args(
            "template demo -n shop --kube-version 1.34.3 --include-crds --skip-tests -f".split(' '),
        );
        let output =
            helm.args([values, chart]).env("TZ", "UTC").output().expect("`./dev` provides helm");
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        let text = String::from_utf8(output.stdout).unwrap();
        let read =
            |chunk: &plimsoll_yaml::Chunk<'_>| plimsoll_yaml::helm::read(chunk.text()).unwrap();
        Ok(plimsoll_yaml::split(&text).iter().filter_map(read).map(|it| it.value).collect())
    }

    /// The objects, which must be Helm's too.
    #[track_caller]
    fn agreed(&self) -> Vec<Value> {
        let objects = self.render().unwrap();
        assert_eq!(objects, self.helm().unwrap());
        objects
    }

    /// The error as one line. Helm must refuse the chart too.
    #[track_caller]
    fn refusal(&self) -> String {
        assert!(self.helm().is_err(), "Helm takes {:?}", self.files);
        self.render().unwrap_err().to_string()
    }
}

/// One seed for each `per_seed` cases. `PLIMSOLL_CASES` and `PLIMSOLL_SEED` ask for more, or others.
fn seeds(cases: u64, per_seed: u64) -> std::ops::Range<u64> {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = number("PLIMSOLL_SEED", 0);
    first..first + number("PLIMSOLL_CASES", cases).div_ceil(per_seed)
}

/// A template of a ConfigMap whose `data` is `entries`.
fn config_map(name: &str, entries: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name} }}\ndata:\n  {}\n",
        entries.replace('\n', "\n  ")
    )
}
