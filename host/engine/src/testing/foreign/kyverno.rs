//! Kyverno's `kyverno-test.yaml`, as `kyverno test` runs it.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_contract::{
    admission::{
        EnforcementPoint, Options, Phase, Violation,
        inspect::{Conclusion, ExplainedPolicy, Inquiry},
    },
    facts::{Served, split_api_version},
};
use plimsoll_manifests::{builtin_kind, guess_resource};
use plimsoll_runtime::{Fault, Loaded};
use plimsoll_yaml::Field;
use serde_json::{Value, json};

use super::{
    facts::WrittenFacts,
    results::{SuiteFile, SuiteResult},
};
use crate::error::{Error, Result};

/// The ends of the names of cases that pass whatever they expect, as they do in Kyverno.
const UNMATCHED: &str = " (not checked: the policy does not match)";
const UNLISTED: &str = " (not checked: `patchedResources` lacks it)";

/// What all results of one test share.
struct Test {
    resources: Vec<Value>,
    facts: Vec<Value>,
    user: Value,
    operation: String,
}

/// What all the policies made of one resource.
struct Judged {
    policies: Vec<ExplainedPolicy>,
    violations: Vec<Violation>,
    patched: Value,
}

pub(super) fn run(file: &SuiteFile<'_>, result: &mut SuiteResult) -> Result<()> {
    let test = Test::read(file)?;
    let mut wanted = Vec::new();
    let expectations = file.root.required("results")?.items()?;
    for expectation in &expectations {
        let policy = expectation.required("policy")?.text()?;
        let expected =
            expectation.required("result")?.one_of(&["pass", "fail", "skip", "error", "warn"])?;
        for at in test.select(expectation) {
            let name = format!("{policy}: {} is {expected}", describe(&test.resources[at]));
            wanted.extend(name.contains(file.filter).then_some((
                name,
                expectation,
                policy,
                expected,
                at,
            )));
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let paths = [file.root.required("policies")?.items()?, file.root.list("exceptions")?].concat();
    let paths = Error::collect(paths.iter().map(|it| Ok(file.path(it)?)))?;
    let loaded = file.load(&paths, Vec::new()).map_err(|error| result.errors.push(error)).ok();

    let mut judged = BTreeMap::new();
    for (mut name, expectation, policy, expected, at) in wanted {
        let operation = expectation.value["operation"].as_str().unwrap_or(&test.operation);
        let outcome = loaded.as_ref().map(|loaded| {
            let judged =
                judged.entry((at, operation)).or_insert_with(|| test.judge(loaded, at, operation));
            let judged = judged.as_ref().map_err(|fault| {
                expectation.error(&format!("cannot be run: the module {fault}"))
            })?;
            let own_name = |name: &str| name.rsplit('/').next().map(str::to_owned);
            let Some(explained) =
                judged.policies.iter().find(|it| own_name(&it.policy) == own_name(policy))
            else {
                return Ok(vec![format!("no policy `{policy}` is loaded")]);
            };
            let patched = expected_patch(file, expectation, &judged.patched)?;
            let (Some(found), Ok(patched)) = (verdict(explained), patched) else {
                result.unchecked += 1;
                name += if verdict(explained).is_none() { UNMATCHED } else { UNLISTED };
                return Ok(Vec::new());
            };
            let mut differences = Vec::new();
            if found != expected {
                differences.push(format!("expected {expected}, but the result is {found}"));
                let own = judged.violations.iter().filter(|it| it.policy == explained.policy);
                differences.extend(own.map(|it| it.message.clone()).take(1));
            }
            differences.extend(patched.and_then(|it| patch_difference(&it, &judged.patched)));
            Ok(differences)
        });
        result.add(name, expectation, outcome);
    }
    Ok(())
}

/// Kyverno's word for what became of a policy, unless it does not match.
fn verdict(policy: &ExplainedPolicy) -> Option<&'static str> {
    Some(match policy.conclusion {
        Conclusion::Unmatched if policy.runs.is_empty() => return None,
        Conclusion::Passed | Conclusion::Mutated => "pass",
        Conclusion::Failed => "fail",
        Conclusion::Error => "error",
        Conclusion::Off | Conclusion::Unmatched | Conclusion::Exempt | Conclusion::NotReached => {
            "skip"
        }
    })
}

/// An object's kind, namespace and name.
fn identity(object: &Value) -> [&str; 3] {
    let metadata = &object["metadata"];
    [&object["kind"], &metadata["namespace"], &metadata["name"]]
        .map(|it| it.as_str().unwrap_or_default())
}

fn describe(object: &Value) -> String {
    match identity(object) {
        [kind, "", name] => format!("{kind} {name}"),
        [kind, namespace, name] => format!("{kind} {namespace}/{name}"),
    }
}

fn served(object: &Value) -> Served {
    let (group, _) = split_api_version(object["apiVersion"].as_str().unwrap_or_default());
    let kind = identity(object)[0];
    builtin_kind(group, kind)
        .unwrap_or_else(|| Served { resource: guess_resource(kind), namespaced: true })
}

/// `object` in the namespace `default`, if it should have one and has none.
fn placed(mut object: Value) -> Value {
    if served(&object).namespaced
        && identity(&object)[1].is_empty()
        && object["metadata"].is_object()
    {
        object["metadata"]["namespace"] = "default".into();
    }
    object
}

impl Test {
    fn read(file: &SuiteFile<'_>) -> Result<Self> {
        let root = &file.root;
        let first = |key| -> Result<Value> {
            let documents = root.optional(key).map(|field| file.documents(&field)).transpose()?;
            Ok(documents.into_iter().flatten().next().unwrap_or_default())
        };
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let values = root
            .optional("values")
            .map_or_else(|| first("variables"), |it| Ok(it.value.clone()))?;
        let mut resources = Vec::from_iter(file.listed(root, "resources")?.into_iter().map(placed));
        // Kyverno keeps the first of the resources that have one name.
        let mut seen = BTreeSet::new();
        resources.retain(|it| seen.insert((it["apiVersion"].to_string(), describe(it))));

        let namespace = |metadata: &Value| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let mut facts =
            Vec::from_iter(list(&values["namespaces"]).iter().map(|it| namespace(&it["metadata"])));
        facts.extend(list(&values["namespaceSelector"]).iter().map(namespace));
        facts.extend(resources.iter().filter(|it| it["kind"] == "Namespace").cloned());
        facts.extend(list(&first("context")?["spec"]["resources"]));
        facts.extend(file.listed(root, "paramResources")?.into_iter().map(placed));
        for cluster in file.listed(root, "clusterResources")? {
            facts.extend(list(&cluster["spec"]["resources"]));
        }
        let user = first("userinfo")?.get("userInfo").cloned().unwrap_or_else(|| json!({}));
        let operation =
            values["globalValues"]["request.operation"].as_str().unwrap_or("CREATE").into();
        Ok(Self { resources, facts, user, operation })
    }

    /// The resources that an expectation names, whatever their kind. If there is none, it is for all.
    fn select(&self, expectation: &Field<'_>) -> Vec<usize> {
        let list = |key| expectation.value[key].as_array().into_iter().flatten();
        let names = Vec::from_iter(
            list("resources")
                .chain(list("resourceSpecs").map(|it| &it["name"]))
                // Older files name one resource.
                .chain([&expectation.value["resource"]])
                .filter_map(Value::as_str),
        );
        let is_named = |at: &usize| {
            let [_, namespace, name] = identity(&self.resources[*at]);
            names
                .iter()
                .any(|it| it.split_once('/').map_or(*it == name, |it| it == (namespace, name)))
        };
        let named = Vec::from_iter((0..self.resources.len()).filter(is_named));
        if named.is_empty() { Vec::from_iter(0..self.resources.len()) } else { named }
    }

    /// Mutates the resource, and validates the result.
    fn judge(&self, loaded: &Loaded, at: usize, operation: &str) -> Result<Judged, Fault> {
        let inquiry = Inquiry { explain: true, ..Inquiry::default() };
        let mut judged = Judged {
            policies: Vec::new(),
            violations: Vec::new(),
            patched: self.resources[at].clone(),
        };
        for phase in [Phase::Mutate, Phase::Validate] {
            let request = self.request(&judged.patched, operation).to_string();
            let (answer, inspection) = loaded.inspect(
                &request,
                phase,
                &Options::default(),
                &inquiry,
                &WrittenFacts(&self.facts),
            )?;
            let patch = serde_json::from_value::<json_patch::Patch>(answer.patch.into()).ok();
            let applied =
                patch.and_then(|patch| json_patch::patch(&mut judged.patched, &patch).ok());
            applied.ok_or_else(|| Fault::Malformed("its patch does not apply".into()))?;
            judged.policies.extend(inspection.policies);
            judged.violations.extend(answer.violations);
        }
        Ok(judged)
    }

    fn request(&self, object: &Value, operation: &str) -> Value {
        let (group, version) = split_api_version(object["apiVersion"].as_str().unwrap_or_default());
        let [kind, namespace, name] = identity(object);
        let resource =
            json!({"group": group, "version": version, "resource": served(object).resource});
        let namespace = if kind == "Namespace" { name } else { namespace };
        let kind = json!({"group": group, "version": version, "kind": kind});
        json!({
            "uid": "",
            "kind": kind,
            "requestKind": kind,
            "resource": resource,
            "requestResource": resource,
            "name": name,
            "namespace": namespace,
            "operation": operation,
            "userInfo": self.user,
            "object": (operation != "DELETE").then_some(object),
            "oldObject": (operation != "CREATE").then_some(object),
            "dryRun": false,
            EnforcementPoint::FIELD: EnforcementPoint::Test,
        })
    }
}

/// The expectation has patched objects, but not this one.
struct Unlisted;

/// What `patched` should be, if the expectation says so.
fn expected_patch(
    file: &SuiteFile<'_>,
    expectation: &Field<'_>,
    patched: &Value,
) -> Result<Result<Option<Value>, Unlisted>> {
    let field =
        expectation.optional("patchedResources").or(expectation.optional("patchedResource"));
    let Some(field) = field else { return Ok(Ok(None)) };
    let mut all = file.documents(&field)?.into_iter().map(placed);
    Ok(all.find(|it| identity(it) == identity(patched)).map(Some).ok_or(Unlisted))
}

/// Where `patched` differs from `expected`. No value is quoted, since it may be secret.
fn patch_difference(expected: &Value, patched: &Value) -> Option<String> {
    let [expected, found] = [expected, patched].map(|it| without_empty(it).unwrap_or_default());
    let patch = json_patch::diff(&expected, &found);
    let paths = Vec::from_iter(patch.iter().map(|step| step.path().as_str()));
    (!paths.is_empty()).then(|| format!("the patched object differs at {}", paths.join(", ")))
}

/// `value` without nulls, empty maps and empty lists, which Kyverno does not compare.
fn without_empty(value: &Value) -> Option<Value> {
    let tidied = match value {
        Value::Array(items) => items.iter().filter_map(without_empty).collect(),
        Value::Object(fields) => Value::Object(
            fields.iter().filter_map(|(key, it)| Some((key.clone(), without_empty(it)?))).collect(),
        ),
        other => other.clone(),
    };
    Some(tidied).filter(|it| !it.is_null() && *it != json!([]) && *it != json!({}))
}
