//! A case for a render module.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use plimsoll_manifests::Cluster;
use plimsoll_runtime::{
    ChartInputs, Loaded, Scope,
    redact::{DiffMarkers, Redactor},
};
use plimsoll_yaml::Field;
use serde_json::{Value, json};

use super::fields::{COMMON_FIELDS, CaseField, Outcome, Read};
use crate::{
    error::Result,
    files::write_atomically,
    modules::NamedModule,
    site::{self, Destination, PlanError, PlanErrorKind, Site},
    text::{to_yaml, unified_diff},
};

/// What every case sees as `cluster.apiServerEndpoint`.
const ENDPOINT: &str = "https://api.example.com:6443";

pub(super) struct RenderCase {
    namespace: Option<String>,
    site: Option<Value>,
    chart: Box<ChartInputs>,
    expect: Expect,
}

enum Expect {
    Snapshot(PathBuf),
    /// A part of the error's text.
    Error(String),
}

impl RenderCase {
    pub(super) fn read(case: &Field<'_>) -> Read<Self> {
        case.only(
            &[
                &COMMON_FIELDS[..],
                &["namespace", "site", "release", "kubernetesVersion", "apiVersions"],
            ]
            .concat(),
        )?;
        let expect = case.required("expect")?;
        expect.only(&["snapshot", "error"])?;
        let expect = match (expect.optional("snapshot"), expect.optional_string("error")?) {
            (Some(file), None) => {
                // `--update` writes to this path, and the source may be untrusted.
                let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                if !Path::new(file.string()?).components().all(is_plain) {
                    return Err(file.error("must be a path inside `tests/`"));
                }
                Expect::Snapshot(file.path()?)
            }
            (None, Some(part)) => Expect::Error(part),
            _ => return Err(expect.error("needs exactly one of `snapshot` and `error`")),
        };
        let mut chart = Box::new(ChartInputs::repeatable());
        (chart.release.name, chart.release.has_cluster) =
            (case.optional_string("release")?.unwrap_or_default(), true);
        if let Some(version) = case.optional_string("kubernetesVersion")? {
            chart.capabilities.kubernetes_version = version;
        }
        for version in
            case.optional("apiVersions").map(|it| it.items()).transpose()?.into_iter().flatten()
        {
            chart.capabilities.api_versions.push(version.string()?.into());
        }
        Ok(Self {
            chart,
            namespace: case.optional_string("namespace")?,
            site: case
                .optional("site")
                .map(|site| site.object())
                .transpose()?
                .map(|site| site.value()),
            expect,
        })
    }

    pub(super) fn run(
        &self,
        named: &NamedModule,
        module: &Loaded,
        cluster: &Cluster,
        update: bool,
        redactor: &mut Redactor,
    ) -> Result<Outcome> {
        self.site.iter().for_each(|site| redactor.learn(site));
        let errors = match (self.render(&named.name, module, cluster), &self.expect) {
            (Ok(objects), Expect::Snapshot(path)) => {
                return compare(path, &objects, update, redactor);
            }
            (Ok(_), Expect::Error(part)) => {
                let line = format!("expected an error that says `{part}`, but it rendered");
                return Ok(Outcome::Differs(vec![line]));
            }
            (Err(error), _) if error.kind() == PlanErrorKind::RenderFault => {
                return Err(named.explain(error.diagnostics));
            }
            (Err(error), _) => named.explain(error.diagnostics).0,
        };
        let errors: Vec<_> = errors.iter().map(|report| report.diagnostic.to_string()).collect();
        let headline = match &self.expect {
            Expect::Error(part) if errors.iter().any(|error| error.contains(part)) => {
                return Ok(Outcome::Passed);
            }
            Expect::Error(part) => format!("expected an error that says `{part}`, but got:"),
            Expect::Snapshot(_) => "expected it to render, but got:".into(),
        };
        Ok(Outcome::Differs([vec![headline], errors].concat()))
    }

    /// The objects as the templates yield them, which is what a snapshot holds. For a Site they
    /// get the operator's input, and must pass its planner too.
    fn render(
        &self,
        name: &str,
        loaded: &Loaded,
        facts: &Cluster,
    ) -> Result<Vec<Value>, PlanError> {
        let place = &Destination::new(self.namespace.clone(), false, Some(ENDPOINT.into()));
        let facts = &self.chart.over(facts);
        let component = site::Component { name, loaded, facts, place };
        let given = self.site.clone().map(|it| Site::new(&site::with_defaults(it, [loaded])));
        let values = given.as_ref().map(|site| site.overrides(name)).unwrap_or_default();
        let site = given.as_ref().filter(|_| component.scope() == Scope::PerSite);
        if given.is_some() {
            component.definitions()?;
            component.plan(site, &values)?;
        }
        let view = site.map(Site::view);
        Ok(loaded.render(&place.namespace, &place.cluster, view, &values, facts)?.objects)
    }
}

/// Both lists of objects as YAML without secrets, in which a secret that changed still differs.
fn redacted_pair(sides: [&[Value]; 2], redactor: &mut Redactor) -> [String; 2] {
    sides.into_iter().flatten().for_each(|object| redactor.learn(object));
    let key = |it: &Value| {
        json!([it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]]).to_string()
    };
    [0, 1].map(|side| {
        let others: HashMap<_, _> = sides[1 - side].iter().map(|it| (key(it), it)).collect();
        let show = |object: &Value| {
            let mut pair = [object, others.get(&key(object)).copied().unwrap_or(&Value::Null)];
            pair.rotate_left(side);
            redactor.show_pair(pair, DiffMarkers::OLD_AND_NEW)[side].take()
        };
        to_yaml(&sides[side].iter().map(show).collect::<Vec<_>>())
    })
}

/// Compares by meaning, so that a formatter or a comment in a snapshot fails nothing.
fn compare(
    path: &Path,
    objects: &[Value],
    update: bool,
    redactor: &mut Redactor,
) -> Result<Outcome> {
    let read = || -> Read<Vec<Value>> {
        let (name, bytes) = plimsoll_manifests::read_file(path)?;
        let documents = plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))?;
        Ok(documents.into_iter().map(|document| document.value).collect())
    };
    let rendered = to_yaml(objects);
    let advice = "if this is right, run `plimsoll test --update`".to_owned();
    let stored = read();
    if stored.as_ref().is_ok_and(|stored| stored.iter().any(|value| value.get("cases").is_some())) {
        let problem = format!("`{}` holds cases, so it cannot be a snapshot", path.display());
        return Ok(Outcome::Differs(vec![problem]));
    }
    Ok(match stored {
        Ok(stored) if to_yaml(&stored) == rendered => Outcome::Passed,
        _ if update => {
            write_atomically(path, rendered.as_bytes())?;
            Outcome::Updated
        }
        Ok(stored) => {
            let [stored, rendered] = redacted_pair([&stored, objects], redactor);
            let hunks = unified_diff(&stored, &rendered);
            let diff = format!("--- {}\n+++ rendered\n{hunks}", path.display());
            Outcome::Differs(diff.lines().map(str::to_owned).chain([advice]).collect())
        }
        Err(_) if !path.exists() => Outcome::Differs(vec![format!(
            "there is no snapshot `{}`; `plimsoll test --update` writes it",
            path.display()
        )]),
        Err(problem) => return Err(problem.into()),
    })
}
