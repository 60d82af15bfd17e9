//! Compares the cost of expressions with the API server's.
//!
//! The API server reveals a cost only by refusing what is above its limit. So each expression is
//! padded to cost exactly the limit by Plimsoll's count, and then one more.

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::support::*;

/// Costs 996,004 and a few, at almost no work.
const BULK: &str = "object.data.bulk.contains(object.data.bulk)";
/// Costs one more for every ten characters of `data.pad`.
const PAD: &str = "object.data.pad.startsWith('')";

struct Case {
    /// What the case is about, for a failure's message.
    title: String,
    policy: Value,
    limit: u64,
}

impl Case {
    fn new(index: usize, title: &str, limit: u64, spec: Value) -> Self {
        let name = format!("cost-{index}");
        let mut rule = rule("", "configmaps", "CREATE");
        rule["resourceNames"] = json!([name]);
        let mut policy = policy(&name, &[rule], "true", "it does not hold");
        spec.as_object().unwrap().iter().for_each(|(key, it)| policy["spec"][key] = it.clone());
        Self { title: title.into(), policy, limit }
    }

    fn name(&self) -> &str {
        self.policy["metadata"]["name"].as_str().unwrap()
    }

    fn object(&self, padding: u64) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": self.name(),
                "namespace": "default",
                "labels": {"app": "web", "tier": "front"},
                "finalizers": ["example.com/a", "example.com/b", "example.com/c"],
            },
            "data": {
                "bulk": "b".repeat(9980),
                "pad": "p".repeat(padding as usize * 10),
                "word": "plimsoll",
                "key": "word",
                "count": "12",
                "empty": "",
                "accents": "é".repeat(24),
                "long": "the quick brown fox jumps over the lazy dog and on",
            },
        })
    }
}

fn cases() -> Vec<Case> {
    let each = |expressions: Vec<String>| {
        let item = |(index, text)| json!({"name": format!("n{index}"), "expression": text});
        Vec::from_iter(expressions.into_iter().enumerate().map(item))
    };
    let variables = json!([
        {"name": "names", "expression": "['a', 'b', 'c']"},
        {"name": "size", "expression": "size(object.data)"},
    ]);
    let mut specs = Vec::new();
    for expression in include_str!("expressions.txt").lines() {
        let validations = json!([{"expression": format!("{BULK} && {PAD} && ({expression})")}]);
        specs.push((
            expression,
            1_000_000,
            json!({"variables": variables, "validations": validations}),
        ));
    }
    let check =
        "authorizer.group('').resource('pods').labelSelector('app=web').check('get').allowed()";
    let expression = format!(
        "{check} == {check} && object.data.bulk.contains(object.data.bulk.substring(7030)) && {PAD}"
    );
    specs.push(("the authorizer", 1_000_000, json!({"validations": [{"expression": expression}]})));

    let costly = json!([{"name": "costly", "expression": format!("{BULK} && {PAD}")}]);
    let validations = json!([{"expression": "variables.costly"}]);
    specs.push(("a variable", 1_000_000, json!({"variables": costly, "validations": validations})));

    let mut validations = vec![json!({"expression": BULK}); 8];
    let message = "string(variables.bulk)";
    validations.push(
        json!({"expression": format!("variables.bulk && {PAD}"), "messageExpression": message}),
    );
    let bulk = json!([{"name": "bulk", "expression": BULK}]);
    specs.push((
        "validations and messages",
        10_000_000,
        json!({"variables": bulk, "validations": validations}),
    ));

    let half = format!("object.data.bulk.contains(object.data.bulk.substring(4980)) && {PAD}");
    specs.push((
        "match conditions",
        2_500_000,
        json!({"matchConditions": each(vec![BULK.into(), BULK.into(), half])}),
    ));
    let case = |(index, (title, limit, spec))| Case::new(index, title, limit, spec);
    specs.into_iter().enumerate().map(case).collect()
}

fn results(stage: &Stage, command: &str, objects: &[Value]) -> Vec<Value> {
    stage.files.write("objects.yaml", yaml(objects));
    let (code, out, errors) = stage.run(&format!("{command} -m policies.yaml --live --as admin --as-group system:masters -o json objects.yaml"));
    assert_eq!(code, Some(0), "{errors}{out:.2000}");
    serde_json::from_str::<Value>(&out).unwrap()["results"].as_array().unwrap().clone()
}

/// The cost that counts towards the case's limit.
fn counted(case: &Case, explanation: &Value) -> u64 {
    let policies = explanation["policies"].as_array().unwrap();
    let run = &policies.iter().find(|it| it["policy"] == case.name()).unwrap()["runs"][0];
    let costs =
        run["expressions"].as_array().unwrap().iter().map(|it| it["cost"].as_u64().unwrap());
    if case.limit == 1_000_000 { costs.max().unwrap() } else { run["cost"].as_u64().unwrap() }
}

#[test]
fn check_warns_exactly_where_the_api_server_stops_an_expression() {
    let (stage, cases) = (Stage::new(), cases());
    let documents =
        Vec::from_iter(cases.iter().flat_map(|it| [it.policy.clone(), binding(it.name(), "Deny")]));
    documents.iter().for_each(|document| _ = stage.apply(document));
    stage.files.write("policies.yaml", yaml(&documents));

    let unpadded = Vec::from_iter(cases.iter().map(|case| case.object(0)));
    let explained = results(&stage, "explain", &unpadded);
    let room = Vec::from_iter(
        cases.iter().zip(&explained).map(|(case, it)| case.limit - counted(case, it)),
    );
    let is_stopped = |case: &Case, padding| {
        let refusal = stage.dry_run(&case.object(padding)).refusal();
        refusal
            .inspect(|it| {
                assert!(
                    it.contains("cost limit") || it.contains("cost budget"),
                    "{}: {it}",
                    case.title
                )
            })
            .is_some()
    };
    let last = cases.len() - 1;
    await_value("the policies", || is_stopped(&cases[last], room[last] + 1000), |it| *it);

    let mut wrong = Vec::new();
    for (case, &room) in cases.iter().zip(&room) {
        if is_stopped(case, room) || !is_stopped(case, room + 1) {
            let paddings = Vec::from_iter(0..room + 2000);
            let allowed = paddings.partition_point(|padding| !is_stopped(case, *padding)) as i64;
            wrong.push(format!(
                "the server counts {:+}: {}",
                room as i64 + 1 - allowed,
                case.title
            ));
        }
    }
    documents.iter().for_each(|document| _ = stage.delete(&stage.path(document)));
    assert!(wrong.is_empty(), "{wrong:#?}");

    for extra in [0, 1] {
        let objects =
            Vec::from_iter(cases.iter().zip(&room).map(|(case, room)| case.object(room + extra)));
        for (case, result) in cases.iter().zip(results(&stage, "check", &objects)) {
            let warns = result["warnings"].to_string().contains("Kubernetes' own CEL would stop");
            assert_eq!(warns, extra == 1, "{}", case.title);
        }
    }
}
