//! Custom resources and CRDs with one field changed, put to the API server's dry run and to Plimsoll.
//!
//! `PLIMSOLL_CASES` and `PLIMSOLL_SEED` ask for more cases, and for others.

mod breaking;
mod live;
mod verdicts;

use fastrand::Rng;
use plimsoll_harness::{Client, Cluster, await_value, seeded};
use serde_json::{Value, json};

use self::{
    breaking::Breaker,
    verdicts::{Case, compare},
};

fn read(yaml: &str) -> Vec<Value> {
    plimsoll_yaml::read_all(yaml.as_bytes()).unwrap().into_iter().map(|it| it.value).collect()
}

fn breaker(values: &str, additions: &str) -> Breaker {
    let mut all = read(include_str!("breaking.yaml")).remove(0);
    let random = Rng::with_seed(seeded::seed());
    Breaker { random, values: all[values].take(), additions: all[additions].take() }
}

/// Creates `object`, and returns it as it is stored, without what only slows a request down.
fn store(client: &Client, object: &Value) -> Value {
    let mut stored = client.create(object).success();
    stored["metadata"].as_object_mut().unwrap().remove("managedFields");
    stored
}

/// One change to `object`, as a creation or else as an update of `old`.
fn case(client: &Client, breaker: &mut Breaker, object: &Value, old: Option<&Value>) -> Case {
    let is_fixed = |pointer: &str| match old {
        _ if matches!(pointer, "/apiVersion" | "/kind") => true,
        Some(_) => pointer.starts_with("/metadata") || pointer.starts_with("/status"),
        None => false,
    };
    let (changed_object, changed) = breaker.change(old.unwrap_or(object), is_fixed);
    let collection = client.path(object).rsplit_once('/').unwrap().0.to_owned();
    Case { object: changed_object, old: old.cloned(), collection, changed }
}

/// `crd` with only the keywords that give its objects their shape.
fn loosened(crd: &Value) -> Value {
    fn loosen(schema: &mut Value) {
        let Some(schema) = schema.as_object_mut() else { return };
        let kept = "additionalProperties default items nullable properties type x-kubernetes-embedded-resource \
                    x-kubernetes-int-or-string x-kubernetes-preserve-unknown-fields";
        schema.retain(|keyword, _| kept.split_whitespace().any(|it| it == keyword));
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(fields)) => fields.values_mut().for_each(loosen),
                ("additionalProperties" | "items", inner) => loosen(inner),
                _ => {}
            }
        }
    }
    let mut crd = crd.clone();
    loosen(&mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
    crd
}

#[test]
fn custom_resources_get_the_api_servers_verdict() {
    let (cluster, mut breaker) = (Cluster::borrow(), breaker("values", "additions"));
    let (definitions, objects) =
        (read(include_str!("definitions.yaml")), read(include_str!("objects.yaml")));
    let wanted = seeded::cases(1200);
    let mut cases = Vec::new();
    for (crd, object) in definitions.iter().zip(&objects) {
        // Under a looser CRD, the server stores objects whose mistakes an update may keep.
        cluster.apply(&loosened(crd));
        let mut stored = Vec::new();
        for number in 0..wanted / 40 {
            let mut old = case(&cluster, &mut breaker, object, None).object;
            old["metadata"] = json!({"name": format!("f{number}")});
            let has_content = old["spec"].is_object() == object["spec"].is_object();
            if has_content && cluster.dry_run(&old).is_success() {
                stored.push(store(&cluster, &old));
            }
        }
        let mut valid = object.clone();
        valid["metadata"]["name"] = "fine".into();
        let valid = store(&cluster, &valid);

        cluster.apply(crd);
        let mut empty = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
        (empty["metadata"], empty["date"]) = (json!({"name": "empty"}), json!("never"));
        await_value("the strict CRD", || cluster.dry_run(&empty).code, |code| *code == 422);
        for number in 0..wanted / 3 {
            let old =
                [None, None, Some(&valid), breaker.random.choice(&stored)][number as usize % 4];
            cases.push(case(&cluster, &mut breaker, object, old));
        }
    }
    compare(&cluster, &definitions, &cases, 0);
    definitions.iter().for_each(|crd| drop(cluster.delete(&cluster.path(crd))));
}

#[test]
fn definitions_get_the_api_servers_verdict() {
    let (cluster, mut breaker) =
        (Cluster::borrow(), breaker("definitionValues", "definitionAdditions"));
    let in_group =
        |name| read(&include_str!("definitions.yaml").replace("pottery.", &format!("{name}.")));
    let (mut cases, stored) = (Vec::new(), in_group("stored"));
    for (new, crd) in in_group("new").iter().zip(&stored) {
        cluster.apply(crd);
        let is_established =
            |it: &Value| it["status"]["conditions"].to_string().contains("InitialNamesAccepted");
        let mut old = cluster.await_object(&cluster.path(crd), is_established);
        old["metadata"].as_object_mut().unwrap().remove("managedFields");
        for number in 0..seeded::cases(400) / 4 {
            cases.push(case(&cluster, &mut breaker, new, (number % 5 == 0).then_some(&old)));
        }
    }
    // docs/reference/custom-resources.md lists the known differences.
    compare(&cluster, &[], &cases, cases.len() / 100);
    stored.iter().for_each(|crd| drop(cluster.delete(&cluster.path(crd))));
}
