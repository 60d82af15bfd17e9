//! Makes a source of the policies that a cluster has, and says which it could not take.

use std::{collections::BTreeMap, path::Path};

use plimsoll_contract::{Diagnostic, facts::group};
use plimsoll_runtime::{Description, Grants, LoadError, Setup, Source};
use serde_json::{Map, Value, json};

use crate::{engine::Engine, error::Result};

const NATIVE_GROUP: &str = "admissionregistration.k8s.io";
/// The kinds that policies refer to. They are not policies themselves.
const SUPPORTING: [&str; 7] = [
    "Config",
    "ConstraintTemplate",
    "GlobalContextEntry",
    "MutatingAdmissionPolicyBinding",
    "PolicyException",
    "SyncSet",
    "ValidatingAdmissionPolicyBinding",
];

/// Whether objects of this kind say what a cluster admits, rather than record what an engine did.
pub fn is_policy_kind(group: &str, kind: &str) -> bool {
    match group {
        NATIVE_GROUP => kind.contains("AdmissionPolicy"),
        "kyverno.io" | "policies.kyverno.io" => {
            kind.ends_with("Policy") || SUPPORTING.contains(&kind)
        }
        "status.gatekeeper.sh" | "connection.gatekeeper.sh" => false,
        _ => group.ends_with(".gatekeeper.sh"),
    }
}

/// The result of [`Engine::import`].
#[derive(Default)]
#[non_exhaustive]
pub struct Import {
    /// The source's files by path. Empty if no policy could be taken.
    pub files: BTreeMap<String, String>,
    /// What the module declares, unless it has no files.
    pub description: Option<Description>,
    /// Each object that is not in the source, as its kind and name, with the reason.
    pub left_out: Vec<(String, Diagnostic)>,
}

/// The objects that are still to be taken, by the path of their file.
struct Candidates {
    objects: BTreeMap<String, Value>,
    left_out: Vec<(String, Diagnostic)>,
}

impl Engine {
    /// Makes the source of a module called `name` from a cluster's `objects`.
    ///
    /// Kyverno heeds only the PolicyExceptions of namespaces that its administrator chose, since anyone
    /// else could exempt anything. So only those in `exception_namespaces` are taken; `*` is all.
    pub fn import(
        &self,
        name: &str,
        objects: Vec<Value>,
        exception_namespaces: &[String],
    ) -> Result<Import> {
        let objects = objects
            .into_iter()
            .filter(|it| !is_generated(it))
            .map(|it| (path_of(&it), as_written(it)));
        let mut candidates = Candidates { objects: objects.collect(), left_out: Vec::new() };
        candidates.leave_out(|_, object| {
            let is_heeded = exception_namespaces
                .iter()
                .any(|it| it == "*" || object["metadata"]["namespace"] == **it);
            let help =
                "name the namespaces whose exceptions Kyverno heeds with `--exception-namespace`";
            (object["kind"] == "PolicyException" && !is_heeded).then(|| {
                Diagnostic::new("its namespace is not trusted for exceptions").with_help(help)
            })
        });
        // Leaving one object out can make another unusable, so this goes on until the rest loads.
        loop {
            candidates.leave_out_unbound();
            if candidates.objects.values().all(is_supporting) {
                return Ok(Import { left_out: candidates.left_out, ..Import::default() });
            }
            let (files, before) = (candidates.files(name), candidates.objects.len());
            let loaded = self.task("loading the policies", || self.describe(&files));
            match &loaded {
                Ok(description) => candidates.leave_out_skipped(description),
                Err(error) => {
                    candidates.leave_out(|path, object| reason(&error.diagnostics, path, object))
                }
            }
            if candidates.objects.len() == before {
                return Ok(Import {
                    files,
                    description: Some(loaded?),
                    left_out: candidates.left_out,
                });
            }
        }
    }

    fn describe(&self, files: &BTreeMap<String, String>) -> Result<Description, LoadError> {
        let source = Source::new(
            files.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes())),
        )?;
        let setup = Setup { grants: Grants::unrestricted(), ..Setup::default() };
        let loaded = self.runtime.load(&plimsoll_stock::build(&source, Path::new(""))?, &setup)?;
        Ok(loaded.description().clone())
    }
}

impl Candidates {
    fn files(&self, name: &str) -> BTreeMap<String, String> {
        let name = plimsoll_yaml::to_string(&name.into());
        let manifest = format!("name: {}\nversion: 0.1.0\nkind: admission\n", name.trim_end());
        let objects =
            self.objects.iter().map(|(path, it)| (path.clone(), plimsoll_yaml::to_string(it)));
        objects.chain([("module.yaml".into(), manifest)]).collect()
    }

    fn leave_out(&mut self, reason: impl Fn(&str, &Value) -> Option<Diagnostic>) {
        self.objects.retain(|path, object| {
            let Some(reason) = reason(path, object) else { return true };
            let label = format!("{} `{}`", text(&object["kind"]), qualified_name(object, "/"));
            self.left_out.push((label, Diagnostic { position: None, ..reason }));
            false
        });
    }

    /// In a cluster a policy without a binding does nothing, but in a module it applies everywhere.
    fn leave_out_unbound(&mut self) {
        let target = |it: &Value| {
            Some((
                text(&it["kind"]).strip_suffix("Binding")?.to_owned(),
                it["spec"]["policyName"].clone(),
            ))
        };
        let bound = Vec::from_iter(self.objects.values().filter_map(target));
        self.leave_out(|_, object| {
            let own = (text(&object["kind"]).to_owned(), object["metadata"]["name"].clone());
            (own.0.ends_with("AdmissionPolicy") && !bound.contains(&own))
                .then(|| Diagnostic::new("it has no binding, and so no effect"))
        });
    }

    fn leave_out_skipped(&mut self, description: &Description) {
        let Description::Admission(description) = description else { return };
        let loaded = Vec::from_iter(
            description.policies.iter().filter_map(|it| Some(&*it.source.as_ref()?.file)),
        );
        self.leave_out(|path, object| {
            let is_legacy_exception = object["kind"] == "PolicyException"
                && group(text(&object["apiVersion"])) == "kyverno.io";
            let is_kept = loaded.contains(&path) || is_supporting(object) && !is_legacy_exception;
            let found = || reason(&description.warnings, path, object);
            (!is_kept).then(|| found().unwrap_or_else(|| Diagnostic::new("it has no effect")))
        });
    }
}

/// The diagnostic that is about `object`, whose file is `path`. One that names it goes first, since a
/// Constraint's may be in its template's file.
fn reason(diagnostics: &[Diagnostic], path: &str, object: &Value) -> Option<Diagnostic> {
    let name = format!("{}` is skipped: ", text(&object["metadata"]["name"]));
    let is_constraint = group(text(&object["apiVersion"])) == "constraints.gatekeeper.sh";
    let is_here = |it: &Diagnostic| it.position.as_ref().is_some_and(|at| at.file == path);
    let named = diagnostics.iter().filter(|it| is_constraint || is_here(it)).find_map(|it| {
        let (_, cause) = it.message.split_once(&name).filter(|it| it.0.ends_with(['`', '/']))?;
        Some(Diagnostic { message: cause.into(), ..it.clone() })
    });
    named.or_else(|| diagnostics.iter().find(|it| is_here(it)).cloned())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_supporting(object: &Value) -> bool {
    SUPPORTING.contains(&text(&object["kind"]))
}

/// Kyverno and Gatekeeper can make Kubernetes' policies from their own, which would then run twice.
fn is_generated(object: &Value) -> bool {
    let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    group(text(&object["apiVersion"])) == NATIVE_GROUP
        && owners.any(|it| is_policy_kind(group(text(&it["apiVersion"])), text(&it["kind"])))
}

fn qualified_name(object: &Value, separator: &str) -> String {
    let parts =
        ["namespace", "name"].into_iter().filter_map(|key| object["metadata"][key].as_str());
    Vec::from_iter(parts).join(separator)
}

fn path_of(object: &Value) -> String {
    let (group, kind) = (group(text(&object["apiVersion"])), text(&object["kind"]));
    format!("{group}/{kind}/{}.yaml", qualified_name(object, "_"))
}

/// `object` without what the API server and kubectl have added.
fn as_written(mut object: Value) -> Value {
    let mut metadata = object["metadata"].take();
    if let Some(annotations) = metadata["annotations"].as_object_mut() {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    let kept = ["name", "namespace", "labels", "annotations"]
        .map(|key| (key.to_owned(), metadata[key].take()));
    let kept = kept.into_iter().filter(|(_, value)| !value.is_null() && *value != json!({}));
    object["metadata"] = Map::from_iter(kept).into();
    object.as_object_mut().map(|fields| fields.remove("status"));
    object
}
