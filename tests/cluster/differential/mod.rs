//! Generated policies and objects, put to the API server's own admission policies and to `check`.
//!
//! `PLIMSOLL_CASES` and `PLIMSOLL_SEED` ask for more cases, and for others.

mod grammar;

use std::{collections::BTreeMap, fs};

use plimsoll_harness::{
    Client, ControlPlane, Scratch, await_value, eventually, http::Reply, seeded,
};
use serde_json::{Value, json};

use self::grammar::Grammar;
use crate::support::*;

const FACTS: &str = include_str!("facts.yaml");
/// How many sets of policies are in force at a time. Each selects objects by its own label.
const GROUPS: usize = 100;
const OBJECTS_PER_GROUP: usize = 6;
const USERS: [(&str, &str); 2] = [("admin", "system:masters"), ("developer", "developers")];

struct Case {
    policies: Vec<Value>,
    object: Value,
    /// For an update or a deletion, the object to be created first.
    old: Option<Value>,
    operation: &'static str,
    user: usize,
}

/// A rule of the grammar for objects, and the policies for them.
fn group(grammar: &mut Grammar, name: &str) -> (&'static str, Vec<Value>) {
    let family =
        ["pod", "pod", "workload", "anything", "anything", "widget"][grammar.random.usize(..6)];
    let path: &[_] = if family == "workload" { &["spec", "template", "spec"] } else { &["spec"] };
    let opening = |depth| format!("{}: Object.{}{{", path[depth - 1], path[..depth].join("."));
    let reinvocation = if grammar.random.bool() { "IfNeeded" } else { "Never" };
    let mutation = match (family, reinvocation) {
        // A known difference: when admission plugins change a Pod, a webhook runs more often.
        ("pod", "IfNeeded") => "<idempotentMutation>",
        ("widget", _) => "<widgetMutation>",
        _ => "<anyMutation>",
    };
    for (rule, text) in [
        ("reinvocation", reinvocation.into()),
        ("case", name.into()),
        ("spec", format!("object.{}", path.join("."))),
        ("type", format!("Object.{}", path.join("."))),
        ("pointer", format!("/{}", path.join("/"))),
        ("open", format!("Object{{{}", (1..=path.len()).map(opening).collect::<String>())),
        ("close", "}".repeat(path.len() + 1)),
        ("mutation", mutation.into()),
    ] {
        grammar.define(rule, &text);
    }
    let rules: &[_] = [&["validating"][..], &["mutating"], &["mutating", "validating"]]
        [grammar.random.usize(..3)];
    (family, rules.iter().flat_map(|rule| grammar.make(rule).as_array().unwrap().clone()).collect())
}

fn cases(grammar: &mut Grammar, name: &str) -> Vec<Case> {
    let (family, policies) = group(grammar, name);
    let case = |index| {
        grammar.define("name", &format!("{name}-{index}"));
        let (object, user) = (grammar.make(family), grammar.random.usize(..USERS.len()));
        // No controller writes to these kinds, or creates other objects from them.
        let is_quiet =
            ["ConfigMap", "CronJob", "NetworkPolicy", "PodTemplate", "Role", "Service", "Widget"];
        let can_exist = is_quiet.iter().any(|kind| object["kind"] == *kind);
        let operation = if can_exist {
            ["CREATE", "UPDATE", "DELETE"][grammar.random.usize(..3)]
        } else {
            "CREATE"
        };
        let old = (operation != "CREATE").then(|| {
            let mut others = std::iter::repeat_with(|| grammar.make(family));
            let mut old = others.find(|other| other["kind"] == object["kind"]).unwrap();
            old["metadata"]["namespace"] = object["metadata"]["namespace"].clone();
            // An address, once it is allocated, limits what a Service can become.
            if old["kind"] == "Service" {
                old["spec"] = object["spec"].clone();
            }
            old
        });
        Case { policies: policies.clone(), object, old, operation, user }
    };
    (0..OBJECTS_PER_GROUP).map(case).collect()
}

/// Waits until the API server obeys every policy that it has stored, of both sorts.
fn catch_up(cluster: &ControlPlane, round: &str) {
    let mut marker = policy("marker", &[rule("", "configmaps", "CREATE")], "params == null", round);
    marker["spec"]["matchConstraints"]["objectSelector"] =
        json!({"matchLabels": {"marker": round}});
    marker["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let mut bound = binding("marker", "Deny");
    bound["spec"]["paramRef"] =
        json!({"name": "limits", "namespace": "plain", "parameterNotFoundAction": "Deny"});
    bound["spec"]["matchResources"] = json!({"objectSelector": {"matchLabels": {"marker": round}}});
    let label = format!("Object{{metadata: Object.metadata{{labels: {{'marker': '{round}'}}}}}}");
    let mut mutating = mutation("marker", &[rule("", "configmaps", "CREATE")], &label);
    mutating["spec"]["matchConstraints"]["objectSelector"] =
        json!({"matchLabels": {"probe": round}});
    mutating["spec"]["paramKind"] = marker["spec"]["paramKind"].clone();
    let mut mutating_bound = mutation_binding("marker");
    mutating_bound["spec"]["paramRef"] = bound["spec"]["paramRef"].clone();
    mutating_bound["spec"]["matchResources"] =
        json!({"objectSelector": {"matchLabels": {"probe": round}}});
    for object in [marker, bound, mutating, mutating_bound] {
        cluster.apply(&object);
    }
    let mut probe = config_map(&[]);
    probe["metadata"]["labels"] = json!({"probe": round});
    let is_marked =
        |refusal: &Option<String>| refusal.as_ref().is_some_and(|it| it.ends_with(round));
    await_value("the policies to be in force", || cluster.dry_run(&probe).refusal(), is_marked);
}

fn ask_server(client: &Client, case: &Case) -> Reply {
    let path = || format!("{}?dryRun=All", client.path(&case.object));
    // The API server refuses a mutation until it has the kind's schema.
    eventually("an answer", || {
        let reply = match case.operation {
            "CREATE" => client.dry_run(&case.object),
            "UPDATE" => client.send("PUT", &path(), &case.object),
            _ => client.delete(&path()),
        };
        if reply.code == 503 { Err(reply) } else { Ok(reply) }
    })
}

/// The results for `cases`, which share an operation and a user.
fn ask_check(files: &Scratch, cases: &[&Case]) -> Vec<Value> {
    let (operation, (user, group)) = (cases[0].operation, USERS[cases[0].user]);
    files.write(
        "objects.yaml",
        yaml(&cases.iter().map(|case| case.object.clone()).collect::<Vec<_>>()),
    );
    let mut check = plimsoll();
    check.current_dir(files.path()).args([
        "check",
        "-m",
        "policies.yaml",
        "--facts",
        "facts.yaml",
        "objects.yaml",
    ]);
    check.args([
        "-o",
        "json",
        "--show-mutations",
        "--operation",
        operation,
        "--as",
        user,
        "--as-group",
        group,
    ]);
    if operation != "CREATE" {
        files.write(
            "old.yaml",
            yaml(&cases.iter().filter_map(|case| case.old.clone()).collect::<Vec<_>>()),
        );
        check.args(["--old", "old.yaml"]);
    }
    let output = check.output().unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 1)),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    report["results"].as_array().unwrap().clone()
}

/// The comparable part of a message: errors are worded differently, and `check` quotes no values.
fn gist(message: &str) -> &str {
    message.find(" resulted in error").map_or(message, |end| &message[..end])
}

/// The kind of outcome, or how the API server and `check` disagree.
fn compare(case: &Case, reply: &Reply, result: &Value) -> Result<&'static str, String> {
    // These requests are not strict, so that what is left of an unknown field is compared too.
    let all = result["violations"].as_array().unwrap();
    let violations: Vec<_> = all.iter().filter(|it| it["policy"] != "unknown-field").collect();
    let is_refused = violations.iter().any(|it| it["action"] == "deny");
    let said = |action: &str| -> Vec<_> {
        let with = violations.iter().filter(|violation| violation["action"] == action);
        with.map(|violation| gist(violation["message"].as_str().unwrap())).collect()
    };
    let prefix = case.object["metadata"]["generateName"].as_str().unwrap_or("\n");
    let unnamed = |message: &str| message.split(prefix).next().map(str::to_owned);
    if let Some(refusal) = reply.refusal() {
        let by_policy = refusal.split_once(" denied request: ");
        return match (by_policy, is_refused) {
            (Some((by, message)), true) if by.contains("ValidatingAdmissionPolicy") => {
                (unnamed(said("deny")[0]) == unnamed(gist(message)))
                    .then_some("denied")
                    .ok_or("the messages differ".into())
            }
            (None, _) if reply.code == 422 || reply.code == 403 => Ok("invalid"),
            (_, true) => Ok("not mutable"),
            (_, false) => Err("only the server refuses it".into()),
        };
    }
    if is_refused {
        return Err("only `check` refuses it".into());
    }
    let warned =
        reply.warnings.iter().filter(|it| it.contains("ValidatingAdmissionPolicy")).count();
    let mut warnings = said("warn");
    warnings.dedup();
    if !(warnings.len()..=said("warn").len()).contains(&warned) {
        return Err("the warnings differ".into());
    }
    if case.operation != "DELETE" {
        let [served, checked] = [reply.json(), result["object"].clone()].map(without_allocations);
        if served != checked {
            let [there, back] = [(&served, &checked), (&checked, &served)]
                .map(|(a, b)| json!(json_patch::diff(a, b)));
            return Err(format!("from the server's object to ours: {there}, and back: {back}"));
        }
    }
    Ok(if result["mutations"].is_array() { "mutated" } else { "allowed" })
}

/// Runs one set of policies, and returns how each case went.
fn round(
    cluster: &ControlPlane,
    grammar: &mut Grammar,
    number: usize,
) -> Vec<Result<&'static str, String>> {
    let groups: Vec<_> =
        (0..GROUPS).map(|index| cases(grammar, &format!("r{number}-{index}"))).collect();
    let policies: Vec<_> = groups.iter().flat_map(|cases| cases[0].policies.clone()).collect();
    let mut cases: Vec<_> = groups.into_iter().flatten().collect();
    cases.retain_mut(|case| {
        let Some(old) = &mut case.old else { return true };
        let reply = cluster.create(old);
        if reply.is_success() {
            *old = reply.json();
            case.object["metadata"]["resourceVersion"] = old["metadata"]["resourceVersion"].clone();
        }
        reply.is_success()
    });
    for policy in &policies {
        let reply = cluster.create(policy);
        assert!(reply.is_success(), "{policy}: {reply:?}");
    }
    catch_up(cluster, &format!("round-{number}"));
    let files = Scratch::default();
    files.write("facts.yaml", FACTS);
    files.write("policies.yaml", yaml(&policies));
    let clients = USERS.map(|(user, group)| cluster.login(user, group));
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    cases
        .iter()
        .for_each(|case| batches.entry((case.operation, case.user)).or_default().push(case));
    let mut outcomes = Vec::new();
    for batch in batches.values() {
        let results = ask_check(&files, batch);
        assert_eq!(results.len(), batch.len());
        for (case, result) in batch.iter().zip(results) {
            let reply = ask_server(&clients[case.user], case);
            outcomes.push(compare(case, &reply, &result).map_err(|how| {
                let (policies, object, refusal) = (json!(case.policies), &case.object, reply.refusal());
                let request = format!("{} by {}", case.operation, USERS[case.user].0);
                format!("{how}\n  {request}: {object}\n  {policies}\n  server: {refusal:?}\n  check: {}", result["violations"])
            }));
        }
    }
    for kind in ["v1/validating", "v1beta1/mutating"] {
        for resource in ["policies", "policybindings"] {
            cluster
                .delete(&format!("/apis/admissionregistration.k8s.io/{kind}admission{resource}"))
                .success();
        }
    }
    // There are few node ports.
    catch_up(cluster, &format!("after-{number}"));
    for namespace in ["plain", "limited"] {
        cluster.delete(&format!("/api/v1/namespaces/{namespace}/services")).success();
    }
    outcomes
}

#[test]
fn check_agrees_with_the_api_server_on_generated_policies_and_objects() {
    let (wanted, seed) = (seeded::cases(500), seeded::seed());
    // A control plane of its own, since default classes would change what other tests create.
    let cluster = ControlPlane::start();
    let facts = plimsoll_yaml::read_one(FACTS.as_bytes()).unwrap().unwrap().value;
    for fact in facts["items"].as_array().unwrap() {
        match fact["kind"] == "Namespace" {
            true => {
                cluster.namespace(fact["metadata"]["name"].as_str().unwrap());
                cluster.apply(fact);
            }
            false => drop(cluster.create(fact).success()),
        }
    }
    let (mut grammar, mut counts, mut wrong) =
        (Grammar::new(seed), BTreeMap::<_, u64>::new(), Vec::new());
    // An object that the server's own validation refuses never reaches a validating policy.
    let compared = |counts: &BTreeMap<&str, u64>| {
        counts.iter().filter(|it| *it.0 != "invalid").map(|it| it.1).sum::<u64>()
    };
    for number in 0.. {
        for outcome in round(&cluster, &mut grammar, number) {
            outcome
                .map_or_else(|how| wrong.push(how), |sort| *counts.entry(sort).or_default() += 1);
        }
        eprintln!("seed {seed}: {} of {wanted} cases agree: {counts:?}", compared(&counts));
        if compared(&counts) >= wanted || wrong.len() >= 20 {
            break;
        }
    }
    let report = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("disagreements.txt");
    fs::write(&report, wrong.join("\n")).unwrap();
    assert!(
        wrong.is_empty(),
        "{} disagree; all are in {}. The first: {}",
        wrong.len(),
        report.display(),
        wrong[0]
    );
    for sort in ["allowed", "denied", "mutated", "not mutable"] {
        assert!(counts[sort] * 50 > wanted, "too few cases are {sort}: {counts:?}");
    }
}
