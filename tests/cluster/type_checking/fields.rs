//! The fields that the API server calls undefined in a policy's `status.typeChecking`.

use fastrand::Rng;
use plimsoll_cel::check::policy::{Concern, Reviewer};
use plimsoll_defaults::{Layout, Shape};
use plimsoll_harness::Cluster;
use serde_json::json;

use super::grammar::{cases, rows, seeded};
use crate::support::policy;

/// The kinds that one policy matches, each as its version, name and resource.
const MATCHED: [&[[&str; 3]]; 6] = [
    &[["v1", "Pod", "pods"]],
    &[["v1", "Service", "services"]],
    &[["networking.k8s.io/v1", "Ingress", "ingresses"]],
    &[["autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"]],
    &[["v1", "Pod", "pods"], ["apps/v1", "Deployment", "deployments"]],
    &[["batch/v1", "CronJob", "cronjobs"], ["apps/v1", "StatefulSet", "statefulsets"]],
];

/// The API server's checker leaves out quantities and fields without a type, so it calls them
/// undefined although they are there during evaluation.
fn is_left_out(shape: &Shape<Layout>) -> bool {
    match shape {
        Shape::List(inner) | Shape::Map(inner) => is_left_out(inner),
        _ => matches!(shape, Shape::Quantity | Shape::Any),
    }
}

/// An expression that reads a random field of `from`, which `path` selects. It may be misspelt.
fn reading(random: &mut Rng, path: &str, from: Layout) -> String {
    let names = from.field_names().filter(|name| !is_left_out(&from.field(name).unwrap()));
    let names: Vec<_> = names.collect();
    let Some(name) = random.choice(names) else { return "true".into() };
    match from.field(name).unwrap() {
        Shape::Struct(inner) if random.usize(..8) > 0 => {
            return reading(random, &format!("{path}.{name}"), inner);
        }
        Shape::List(item) if let Shape::Struct(inner) = *item => {
            return match random.bool() {
                true => format!("{path}.{name}.all(it, {})", reading(random, "it", inner)),
                false => reading(random, &format!("{path}.{name}[0]"), inner),
            };
        }
        _ => {}
    }
    let name = match random.usize(..4) {
        0 => format!("{name}s"),
        1 => name.to_lowercase(),
        _ => name.into(),
    };
    match random.bool() {
        true => format!("has({path}.{name})"),
        false => format!("{path}.?{name}.hasValue()"),
    }
}

#[test]
fn a_field_is_a_mistake_if_the_api_server_finds_it_in_no_matched_kind() {
    let (cluster, mut random) = (Cluster::borrow(), seeded());
    let (per_policy, mut total, mut mistakes) = (20, 0, 0);
    for (round, kinds) in MATCHED.iter().cycle().take(cases(120).div_ceil(per_policy)).enumerate() {
        let rule = |[version, _, resource]: &[&str; 3]| {
            let (group, version) = version.split_once('/').unwrap_or(("", version));
            json!({"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": ["CREATE"]})
        };
        let mut object =
            policy(&format!("fields-{round}"), &Vec::from_iter(kinds.iter().map(rule)), "", "");
        object["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "Secret"});
        let mut expression = |index: usize| {
            let [version, kind, _] = kinds[index % kinds.len()];
            let (root, layout) = match index % 7 {
                0 => ("params", Layout::find("v1", "Secret")),
                1 => ("oldObject", Layout::find(version, kind)),
                _ => ("object", Layout::find(version, kind)),
            };
            reading(&mut random, root, layout.unwrap())
        };
        let texts: Vec<_> = (0..per_policy).map(&mut expression).collect();
        object["spec"]["validations"] = texts.iter().map(|it| json!({"expression": it})).collect();

        // Without a binding, the policy affects no other test.
        cluster.create(&object).success();
        let path = cluster.path(&object);
        let stored = cluster.await_object(&path, |it| it["status"]["observedGeneration"] == 1);
        cluster.delete(&path).success();
        let listed = stored["status"]["typeChecking"]["expressionWarnings"].as_array();
        let ours = Reviewer::new(true).review(&object["spec"]);
        for (index, text) in texts.iter().enumerate() {
            let field = format!("spec.validations[{index}].expression");
            let warning = listed.into_iter().flatten().find(|it| it["fieldRef"] == field);
            let warning = warning.map_or("", |it| it["warning"].as_str().unwrap());
            let is_in_none = kinds.iter().all(|it| warning.contains(&format!("Kind={}:", it[1])));
            let found = ours.iter().find(|it| it.index == index);
            assert!(found.is_none_or(|it| it.concern == Concern::Mistake), "{text}: {found:?}");
            assert_eq!(found.is_some(), is_in_none, "{text}: {found:?}, but: {warning}");
            (total, mistakes) = (total + 1, mistakes + usize::from(is_in_none));
        }
    }
    println!("both find an undefined field in {mistakes} of {total} expressions");
    assert!((total / 10..total * 9 / 10).contains(&mistakes), "{mistakes} of {total}");
}

#[test]
fn each_built_in_kind_is_found_by_the_name_of_its_resource() {
    let mut count = 0;
    for row in rows(include_str!("../../../common/defaults/src/kinds.txt")) {
        let [group, kind, resource, ..] = row.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        for layout in Layout::kinds(group.trim_start_matches('-')) {
            assert_eq!(layout.is_served_as(resource), layout.kind() == kind, "{row}: {layout:?}");
            count += usize::from(layout.kind() == kind);
        }
    }
    assert!(count > 50, "only {count} kinds were found");
}
