//! Gatekeeper's `suite.yaml`, as `gator verify` runs it.

use std::collections::BTreeSet;

use plimsoll_contract::{
    admission::{EnforcementPoint, Options, Phase},
    facts::split_api_version,
};
use plimsoll_runtime::Loaded;
use plimsoll_yaml::Field;
use regex::Regex;
use serde_json::{Value, json};

use super::{
    facts::WrittenFacts,
    results::{SuiteFile, SuiteResult},
};
use crate::{error::Result, text::count};

pub(super) fn run(file: &SuiteFile<'_>, result: &mut SuiteResult) -> Result<()> {
    let is_run = |level: &Field<'_>| level.value["skip"] != true;
    for test in file.root.list("tests")?.iter().filter(|test| is_run(&file.root) && is_run(test)) {
        let name = |case: &Field<'_>| {
            [test, case].map(|it| it.value["name"].as_str().unwrap_or_default()).join("/")
        };
        if test.value["invalid"] == true {
            let name = test.value["name"].as_str().unwrap_or_default();
            if name.contains(file.filter) {
                let paths = [
                    file.path(&test.required("template")?)?,
                    file.path(&test.required("constraint")?)?,
                ];
                let loads = file.load(&paths, vec![sync_set(&[])]).is_ok();
                let differences =
                    Vec::from_iter(loads.then(|| "expected the Constraint to be invalid".into()));
                result.add(name.into(), test, Some(Ok(differences)));
            }
            continue;
        }
        let mut cases = test.list("cases")?;
        cases.retain(|case| is_run(case) && name(case).contains(file.filter));
        if cases.is_empty() {
            continue;
        }
        let loaded = load(file, test, &cases).map_err(|error| result.errors.push(error)).ok();
        for case in &cases {
            result.add(
                name(case),
                case,
                loaded.as_ref().map(|loaded| differences(file, loaded, case)),
            );
        }
    }
    Ok(())
}

fn load(file: &SuiteFile<'_>, test: &Field<'_>, cases: &[Field<'_>]) -> Result<Loaded> {
    if let Some(expansion) = test.optional("expansion") {
        let help = "Plimsoll does not derive Pods from workloads for Gatekeeper's Constraints";
        return Err(expansion.error("cannot be run").with_help(help).into());
    }
    // A case whose inventory cannot be read reports that itself.
    let inventory = Vec::from_iter(
        cases.iter().flat_map(|it| file.listed(it, "inventory").unwrap_or_default()),
    );
    let paths =
        [file.path(&test.required("template")?)?, file.path(&test.required("constraint")?)?];
    file.load(&paths, vec![sync_set(&inventory)])
}

/// A file that puts the kinds of `objects` in the inventory, since gator syncs whatever a case lists.
fn sync_set(objects: &[Value]) -> (String, Vec<u8>) {
    let kinds = BTreeSet::from_iter(objects.iter().map(type_of));
    let kinds = kinds
        .into_iter()
        .map(|[group, version, kind]| json!({"group": group, "version": version, "kind": kind}));
    let set = json!({
        "apiVersion": "syncset.gatekeeper.sh/v1alpha1",
        "kind": "SyncSet",
        "metadata": {"name": "suite"},
        "spec": {"gvks": Vec::from_iter(kinds)},
    });
    ("inventory-of-the-suite.json".into(), set.to_string().into())
}

/// The group, version and kind.
fn type_of(object: &Value) -> [&str; 3] {
    let (group, version) = split_api_version(object["apiVersion"].as_str().unwrap_or_default());
    [group, version, object["kind"].as_str().unwrap_or_default()]
}

/// An AdmissionReview's request, or for any other object a request with no operation and no user.
fn request(object: &Value) -> Value {
    let mut request =
        json!({"uid": "", "operation": "", "userInfo": {}, "object": null, "oldObject": null});
    let own = match type_of(object) {
        ["admission.k8s.io", _, "AdmissionReview"] => object["request"].clone(),
        [group, version, kind] => json!({
            "kind": {"group": group, "version": version, "kind": kind},
            "name": object["metadata"]["name"],
            "namespace": object["metadata"]["namespace"],
            "object": object,
        }),
    };
    let written = own.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    written.for_each(|(key, value)| request[key] = value.clone());
    request[EnforcementPoint::FIELD] = json!(EnforcementPoint::Test);
    request
}

fn differences(file: &SuiteFile<'_>, loaded: &Loaded, case: &Field<'_>) -> Result<Vec<String>> {
    let field = case.required("object")?;
    let [object] = &file.documents(&field)?[..] else {
        return Err(field.error("must name a file with exactly one object").into());
    };
    let (request, inventory) = (request(object).to_string(), file.listed(case, "inventory")?);
    let answer =
        loaded.admit(&request, Phase::Validate, &Options::default(), &WrittenFacts(&inventory));
    let violations = answer
        .map_err(|fault| field.error(&format!("cannot be judged: the module {fault}")))?
        .violations;
    // A result that has two actions is one violation to gator.
    let messages = violations
        .iter()
        .filter(|it| it.action == violations[0].action)
        .map(|it| it.message.as_str());
    let messages = Vec::from_iter(messages);

    let assertions = case.list("assertions")?;
    if assertions.is_empty() {
        return Err(case.error("has no `assertions`").into());
    }
    let mut differences = Vec::new();
    for assertion in &assertions {
        differences.extend(difference(assertion, &messages)?);
    }
    if !differences.is_empty() {
        differences.extend(messages.iter().map(|message| format!("found: {message}")));
    }
    Ok(differences)
}

fn difference(assertion: &Field<'_>, messages: &[&str]) -> Result<Option<String>> {
    assertion.only(&["message", "violations"])?;
    let pattern = assertion.value["message"].as_str().unwrap_or_default();
    let regex = Regex::new(pattern)
        .map_err(|_| assertion.child("message").error("is not a regular expression"))?;
    let found = messages.iter().filter(|message| regex.is_match(message)).count();
    let field = assertion.child("violations");
    let (holds, wanted) = match (field.value, field.value.as_u64()) {
        (_, Some(exact)) => (found as u64 == exact, count(exact as usize, "violation")),
        (value, _) if value.is_null() || *value == true || value == "yes" => {
            (found > 0, "a violation".into())
        }
        (value, _) if *value == false || value == "no" => (found == 0, "no violation".into()),
        _ => return Err(field.error("must be a number, `yes` or `no`").into()),
    };
    let matching =
        if pattern.is_empty() { String::new() } else { format!(" matching `{pattern}`") };
    Ok((!holds).then(|| format!("expected {wanted}{matching}, but found {found}")))
}
