//! A case for a render module.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use plimsoll_contract::render;
use plimsoll_manifests::Cluster;
use plimsoll_operator::sites::Site;
use plimsoll_runtime::{
    Fault, Loaded, RenderError,
    redact::{Marks, Redactor},
};
use serde_json::{Value, json};

use super::{
    COMMON_FIELDS, Outcome,
    fields::{Field, Read},
};
use crate::{
    commands::{
        build::write_whole,
        render::{diagnostics, to_yaml},
    },
    failure::Result,
    modules::Named,
};

/// What every case sees as `cluster.apiServerEndpoint`.
const ENDPOINT: &str = "https://api.example.com:6443";

pub(super) struct Render {
    namespace: String,
    site: Option<Value>,
    expect: Expect,
}

enum Expect {
    Snapshot(PathBuf),
    /// A part of the error's text.
    Error(String),
}

impl Render {
    pub(super) fn read(case: &Field<'_>) -> Read<Self> {
        case.only(&[&COMMON_FIELDS[..], &["namespace", "site"]].concat())?;
        let expect = case.required("expect")?;
        expect.only(&["snapshot", "error"])?;
        let expect = match (expect.get("snapshot"), expect.optional_text("error")?) {
            (Some(file), None) => {
                // `--update` writes there, perhaps for a source that someone else wrote.
                let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                if !Path::new(file.text()?).components().all(is_plain) {
                    return Err(file.problem("must be a path inside `tests/`"));
                }
                Expect::Snapshot(file.path()?)
            }
            (None, Some(part)) => Expect::Error(part),
            _ => return Err(expect.problem("needs exactly one of `snapshot` and `error`")),
        };
        Ok(Self {
            namespace: case.optional_text("namespace")?.unwrap_or_else(|| "default".into()),
            site: case.get("site").map(|site| site.object()).transpose()?.map(|site| site.value()),
            expect,
        })
    }

    pub(super) fn run(
        &self,
        named: &Named,
        module: &Loaded,
        cluster: &Cluster,
        update: bool,
        redactor: &mut Redactor,
    ) -> Result<Outcome> {
        self.site.iter().for_each(|site| redactor.learn(site));
        let site = self.site.as_ref().map(Site::new);
        let overrides = site.as_ref().map(|site| site.overrides(&named.name)).unwrap_or_default();
        let known = render::Cluster { api_server_endpoint: Some(ENDPOINT.into()) };
        let errors = match module.render(
            &self.namespace,
            &known,
            site.as_ref().map(Site::view),
            &overrides,
            cluster,
        ) {
            Ok(answer) => {
                return match &self.expect {
                    Expect::Snapshot(path) => compare(path, &answer.objects, update, redactor),
                    Expect::Error(part) => Ok(Outcome::Differs(vec![format!(
                        "expected an error that says `{part}`, but it rendered"
                    )])),
                };
            }
            Err(error @ (RenderError::Values(_) | RenderError::Fault(Fault::Error(_)))) => {
                named.explain(diagnostics(error)).0
            }
            Err(error) => return Err(named.explain(diagnostics(error))),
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
}

/// Both lists of objects as YAML without secrets, in which a secret that changed still differs.
fn shown(sides: [&[Value]; 2], redactor: &mut Redactor) -> [String; 2] {
    sides.into_iter().flatten().for_each(|object| redactor.learn(object));
    let key = |it: &Value| {
        json!([it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]]).to_string()
    };
    [0, 1].map(|side| {
        let others: HashMap<_, _> = sides[1 - side].iter().map(|it| (key(it), it)).collect();
        let show = |object: &Value| {
            let mut pair = [object, others.get(&key(object)).copied().unwrap_or(&Value::Null)];
            pair.rotate_left(side);
            redactor.show_pair(pair, Marks::OLD_AND_NEW)[side].take()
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
            write_whole(path, rendered.as_bytes())?;
            Outcome::Updated
        }
        Ok(stored) => {
            let [stored, rendered] = shown([&stored, objects], redactor);
            let hunks = crate::text_diff::unified(&stored, &rendered);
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
