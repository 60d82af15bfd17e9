//! `check`, `serve`, `test`, `diff`, `replay` and the operator's webhooks agree about requests.
//!
//! `check` is compared with each of the others, since its report has the most detail.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use fastrand::Rng;
use plimsoll_harness::{Server, await_value, http, http::Reply};
use serde_json::{Value, json};

use super::{
    policies::{Policy, Request, facts},
    run::{Changes, FUEL, Run, items, random, rounds, text},
};
use crate::support::{module, plimsoll, rule, without_allocations, yaml};

const REQUESTS: usize = 60;
/// The API server calls `rules-extra` before `rules`, since it sorts their webhooks' names.
const MODULES: [&str; 3] = ["base", "rules", "rules-extra"];

#[derive(Clone)]
struct Module {
    name: &'static str,
    is_monitored: bool,
    validating: Vec<Policy>,
    mutating: Vec<Policy>,
}

/// What a client and the audit log learn of one request. Each message starts with its policy's
/// name, except that of a fault, which is cut to the module and the cause.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    allowed: bool,
    denials: BTreeSet<String>,
    warnings: BTreeSet<String>,
    /// The violations whose action is `Audit`, and the denials of a module in monitor mode.
    audited: BTreeSet<String>,
    /// Null if the request is denied, or a deletion.
    object: Value,
}

#[test]
fn every_entry_point_gives_a_request_the_same_answer() {
    let (run, mut random) = (Run::new(), random());
    run.allow_operator(
        "parameters",
        json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["watch", "list", "get"]}),
    );
    let requests: Vec<_> = (0..REQUESTS).map(|index| Request::new(&mut random, index)).collect();
    let stored = requests.iter().map(|request| request.old.clone()).filter(Value::is_object);
    facts().into_iter().chain(stored).for_each(|object| drop(run.create(&object).success()));
    run.write("facts.yaml", &facts());
    run.write("requests.yaml", &requests.iter().map(Request::input).collect::<Vec<_>>());

    for round in rounds(4, REQUESTS) {
        let (old, new) = generate(&mut random, round);
        let deployed = write(&run, "old", &old, "");
        write(&run, "commented", &old, "# Only a comment is new.\n");
        write(&run, "new", &new, "");
        let [before, after] =
            ["old.yaml", "new.yaml"].map(|modules| check(&run, modules, "requests.yaml"));
        let checked = || requests.iter().zip(&before);
        checked().for_each(|(request, result)| cover(&run, &old, request, result));

        let logs = ["serve", "operator"].map(|server| format!("{server}-{round}.log"));
        let [modules, facts, log] = ["old.yaml", "facts.yaml", &logs[0]].map(|it| run.absolute(it));
        let flags = ["-m", &modules, "--facts", &facts, "--decision-log", &log];
        let server = Server::serve(plimsoll(), &flags).ready();
        for (request, result) in checked() {
            let what = format!("`serve` against `check` on {}", request.input());
            run.compare(&what, served(&server, request), Outcome::of_check(result, &old));
        }
        server.stop();

        let operator = run.deploy(&deployed, &logs[1], &[]);
        await_webhooks(&run, round);
        compare_cluster(&run, &old, checked());
        run.undeploy(&deployed, operator);

        old.iter().for_each(|module| compare_test(&run, module, &requests));
        compare_changes(&run, &logs, &before, &after);
        let policies = [&old, &new].into_iter().flatten().flat_map(Module::documents);
        run.end_round(round, &deployed.into_iter().chain(policies).collect::<Vec<_>>());
    }
    run.assert_covered(&[
        "allowed",
        "matched by no rule",
        "CREATE denied",
        "UPDATE denied",
        "DELETE denied",
        "denied by several modules",
        "warned",
        "audited",
        "a denial in monitor mode",
        "a mutation in monitor mode",
        "mutated by several modules",
        "a mutation was reinvoked",
        "a fault denies",
        "an Ignore policy denies beside a fault",
        "an ignored fault beside a mutation",
        "a parameter decides",
        "a namespace selector matches",
        "an object selector matches",
        "Exact matches a converted request",
        "Equivalent matches another version",
        "a case passes",
        "a violation changes",
        "the object changes",
        "nothing changes",
        "a converted request changes",
    ]);
}

/// Some modules in no particular order, and their next version. The round decides how many of
/// them mutate, and how many are in monitor mode.
fn generate(random: &mut Rng, round: usize) -> (Vec<Module>, Vec<Module>) {
    let mutators = |module: &str| (0..3).map(|index| format!("{module}-m{index}")).collect();
    let all: Vec<String> = MODULES.map::<_, Vec<_>>(mutators).concat();
    let mut names = MODULES;
    random.shuffle(&mut names);
    let monitored = &names[..[0, 0, 1, 2][round % 4]];
    let mut old = Vec::from(MODULES.map(|name| {
        Module {
            name,
            is_monitored: monitored.contains(&name),
            validating: (0..3)
                .map(|index| Policy::validating(random, &format!("{name}-v{index}"), "old", &all))
                .collect(),
            mutating: mutators(name).iter().map(|it| Policy::mutating(random, it, &all)).collect(),
        }
    }));
    random.shuffle(&mut old);
    if round.is_multiple_of(4) {
        old[1..].iter_mut().for_each(|module| module.mutating.clear());
    }
    let mut new = old.clone();
    for module in &mut new {
        let replaced = &mut module.validating[random.usize(..3)];
        *replaced = Policy::validating(random, replaced.name(), "new", &all);
    }
    let enforced = new.iter_mut().find(|module| !module.is_monitored).unwrap();
    let changed = &mut enforced.mutating[random.usize(..3)];
    *changed = changed.with_new_value();
    (old, new)
}

impl Module {
    fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.validating.iter().chain(&self.mutating)
    }

    fn documents(&self) -> Vec<Value> {
        self.policies().flat_map(|it| [it.policy.clone(), it.binding.clone()]).collect()
    }
}

/// Writes the sources into the folder `version`, and their Modules into `VERSION.yaml`.
fn write(run: &Run, version: &str, modules: &[Module], comment: &str) -> Vec<Value> {
    let write = |it: &Module| {
        let source = format!("{comment}{}", yaml(&it.documents()));
        let file = run.files.write(&format!("{version}/{}/policies.yaml", it.name), source);
        let spec = json!({
            "mode": if it.is_monitored { "monitor" } else { "enforce" },
            "grants": {"mutate": true, "read": [{"kind": "Namespace"}, {"kind": "ConfigMap"}]},
            "limits": {"fuel": FUEL},
        });
        module(it.name, file.parent().unwrap(), spec)
    };
    let deployed: Vec<_> = modules.iter().map(write).collect();
    run.write(&format!("{version}.yaml"), &deployed);
    deployed
}

fn check(run: &Run, modules: &str, requests: &str) -> Vec<Value> {
    let report =
        run.json(&format!("check -m {modules} --facts facts.yaml --show-mutations {requests}"));
    assert!(report.get("errors").is_none(), "{report}");
    items(&report["results"]).to_vec()
}

impl Outcome {
    fn of_check(result: &Value, modules: &[Module]) -> Self {
        let mut outcome = Self { allowed: result["allowed"] == true, ..Self::default() };
        for violation in items(&result["violations"]) {
            let messages = match (text(&violation["action"]), text(&violation["monitored"])) {
                // In monitor mode a warning reaches nobody.
                (_, "warn") => continue,
                ("deny", _) => &mut outcome.denials,
                ("warn", _) => &mut outcome.warnings,
                _ => &mut outcome.audited,
            };
            messages.insert(describe(violation));
        }
        for fault in items(&result["faults"]) {
            let message =
                format!("module `{}` {}", text(&fault["module"]), text(&fault["message"]));
            if fault["failurePolicy"] == "Fail" {
                outcome.denials.insert(message);
            } else if !modules.iter().any(|it| it.is_monitored && fault["module"] == it.name) {
                outcome.warnings.insert(format!("not checked: {message}"));
            }
        }
        outcome.warnings.extend(items(&result["warnings"]).iter().map(|it| text(it).to_owned()));
        outcome.set_object(&result["object"]);
        outcome
    }

    /// Keeps the fields that a client writes.
    fn set_object(&mut self, object: &Value) {
        if self.allowed && object.is_object() {
            self.object = without_allocations(object.clone());
            self.object.as_object_mut().unwrap().remove("status");
            // A v1 autoscaler has its status in annotations too.
            let metadata = self.object["metadata"].as_object_mut().unwrap();
            metadata.retain(|field, _| field != "annotations" && field != "generation");
        }
    }

    fn add_denials(&mut self, message: &str) {
        self.denials.extend(message.split("; ").filter(|it| !it.is_empty()).map(without_policies));
    }

    /// The API server puts a webhook's name before each key.
    fn add_annotations(&mut self, annotations: &Value) {
        for (key, value) in annotations.as_object().into_iter().flatten() {
            if key.ends_with("validation_failure") {
                let failures: Value = text(value).parse().unwrap();
                self.audited.extend(items(&failures).iter().map(describe));
            } else if key.ends_with("would_deny") {
                // `check` does not say whether a monitored module's fault would have denied.
                let denials = text(value).split("; ").filter(|it| !it.starts_with("module `"));
                self.audited.extend(denials.map(str::to_owned));
            }
        }
    }
}

fn describe(violation: &Value) -> String {
    format!("{}: {}", text(&violation["policy"]), text(&violation["message"]))
}

/// A webhook names the policies that a fault kept from running, and `check` does not.
fn without_policies(message: &str) -> String {
    message.split(", for polic").next().unwrap().to_owned()
}

/// Calls `serve` as an API server does that has one webhook for each phase.
fn served(server: &Server, request: &Request) -> Outcome {
    let (mut outcome, mut review) = (Outcome::default(), request.review());
    for path in ["/mutate", "/validate"] {
        let reply = http::send(server.address, None, "POST", path, review.to_string());
        let response = &reply.unwrap().success()["response"];
        outcome.allowed = response["allowed"] == true;
        outcome.add_denials(text(&response["status"]["message"]));
        outcome.add_annotations(&response["auditAnnotations"]);
        outcome
            .warnings
            .extend(items(&response["warnings"]).iter().map(text).map(without_policies));
        if !outcome.allowed {
            break;
        }
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch =
                serde_json::from_slice(&STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut review["request"]["object"], &patch).unwrap();
        }
    }
    outcome.set_object(&review["request"]["object"]);
    outcome
}

/// Waits until the API server calls the webhooks of both phases that it has stored. It reads each
/// phase's through one ordered watch, so it knows them all once it obeys a later marker.
fn await_webhooks(run: &Run, round: usize) {
    run.catch_up();
    let name = format!("round-{round}.tests.example");
    run.apply(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "marker"},
        "webhooks": [{
            "name": name,
            "rules": [rule("", "resourcequotas", "CREATE")],
            "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }],
    }));
    let probe = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "probe"}});
    run.await_refusal(&probe, &name);
}

fn dry_run(run: &Run, request: &Request) -> Reply {
    let path = format!("{}?dryRun=All", run.path(request.subject()));
    match request.operation {
        "CREATE" => run.dry_run(&request.object),
        "UPDATE" => run.send("PUT", &path, &request.object),
        _ => run.delete(&path),
    }
}

fn compare_cluster<'a>(
    run: &Run,
    modules: &[Module],
    checked: impl Iterator<Item = (&'a Request, &'a Value)>,
) {
    let audit_events = || {
        let mut events = run.audit_log();
        events.retain(|event| {
            event["user"]["username"] == "admin"
                && text(&event["objectRef"]["name"]).starts_with("request-")
        });
        events
    };
    let earlier = audit_events().len();
    let replies: Vec<_> = checked.map(|pair| (pair, dry_run(run, pair.0))).collect();
    let all = earlier + replies.len();
    let events = await_value("the audit events", audit_events, |events| events.len() == all);
    for ((request, result), reply) in replies {
        let mut expected = Outcome::of_check(result, modules);
        let mut found = Outcome { allowed: reply.is_success(), ..Outcome::default() };
        let refusal = reply.refusal().unwrap_or_default();
        found.add_denials(refusal.split_once("denied the request: ").map_or(&refusal, |it| it.1));
        // The API server passes on the denials of only one webhook.
        if !found.denials.is_empty() && found.denials.is_subset(&expected.denials) {
            expected.denials.clone_from(&found.denials);
        }
        for header in &reply.warnings {
            let quoted: Value = header.strip_prefix("299 - ").unwrap().parse().unwrap();
            found.warnings.insert(without_policies(text(&quoted)));
        }
        let event = events[earlier..].iter().find(|it| it["objectRef"]["name"] == request.name);
        found.add_annotations(&event.unwrap()["annotations"]);
        if request.operation != "DELETE" {
            found.set_object(&reply.json());
        }
        // The API server converts the object back for the client, and nothing offline does.
        if request.converted_to.is_some() {
            for object in [&mut found.object, &mut expected.object] {
                *object = object["metadata"].take();
            }
        }
        run.compare(
            &format!("the cluster against `check` on {}", request.input()),
            found,
            expected,
        );
    }
}

/// `test` runs one source, with no Module to give it a mode or limits, and a fault is no result
/// there. So its cases expect what `check` reports for that source, where nothing can fault.
fn compare_test(run: &Run, module: &Module, requests: &[Request]) {
    let requests: Vec<_> = requests.iter().filter(|request| !request.may_fault()).collect();
    run.write("harmless.yaml", &requests.iter().map(|it| it.input()).collect::<Vec<_>>());
    let source = format!("old/{}", module.name);
    let case = |(request, result): (&&Request, Value)| {
        let violation = |it: &Value| json!({"policy": it["policy"], "action": it["action"], "message": it["message"]});
        let violations: Value = items(&result["violations"]).iter().map(violation).collect();
        let mut expect = json!({"allowed": result["allowed"], "violations": violations});
        if let Some(mut object) = result.get("object").cloned() {
            // A case checks only the fields that it names, and null for one that must be absent.
            let labels = &mut object["metadata"]["labels"];
            for name in module.mutating.iter().map(Policy::name) {
                labels[name] = labels[name].take();
            }
            expect["object"] = object;
        }
        json!({"name": request.name, "object": request.input(), "expect": expect})
    };
    let cases: Value =
        requests.iter().zip(check(run, &source, "harmless.yaml")).map(case).collect();
    run.write(&format!("{source}/tests/cases.yaml"), &[json!({"facts": facts(), "cases": cases})]);
    let report = run.json(&format!("test {source}"));
    assert_eq!(items(&report["results"]).len(), requests.len(), "{report}");
    for result in items(&report["results"]) {
        let what = format!("`test` against `check`: {result}");
        run.compare(&what, &result["passed"], &json!(true));
        run.cover("a case passes", result["passed"] == true);
    }
}

/// `diff` and `replay` must report the requests for which `check` has two different results.
fn compare_changes(run: &Run, logs: &[String], before: &[Value], after: &[Value]) {
    let names = |holds: &dyn Fn(&Value, &Value) -> bool| -> BTreeSet<String> {
        let pairs = before.iter().zip(after).filter(|(old, new)| holds(old, new));
        pairs.map(|(old, _)| text(&old["name"]).to_owned()).collect()
    };
    let violations = |result: &Value, module: &str| -> BTreeSet<String> {
        let own = items(&result["violations"]).iter().filter(|it| it["module"] == module);
        own.map(|it| format!("{} {}", it["action"], describe(it))).collect()
    };
    let differ =
        |module: &str| names(&|old, new| violations(old, module) != violations(new, module));
    let union = |changes: Changes| changes.into_values().flatten().collect::<BTreeSet<_>>();
    let mutated = names(&|old, new| old["object"] != new["object"]);
    let validated = union(MODULES.map(|module| (module.to_owned(), differ(module))).into());
    // A module that faults has no answer to compare, so `diff` reports it even if both versions do.
    let faulted = names(&|old, _| old.get("faults").is_some());
    let unknown = &faulted | &names(&|_, new| new.get("faults").is_some());
    let changed = &(&mutated | &validated) - &unknown;
    run.cover("a violation changes", !(&changed - &mutated).is_empty());
    run.cover("the object changes", !(&changed - &validated).is_empty());
    run.cover("nothing changes", (&changed | &unknown).len() < REQUESTS);

    let diff = |version| {
        union(run.diff(&format!("old.yaml {version}.yaml --facts facts.yaml requests.yaml")))
    };
    run.compare("`diff` of a new comment", diff("commented"), faulted);
    run.compare("`diff` of a new version", diff("new"), &changed | &unknown);

    for log in logs {
        let records = run.records(log);
        let name = |record: &Value| text(&record["input"]["request"]["name"]).to_owned();
        // A log has only the requests that a rule of the old version matched.
        let recorded = records.iter().filter(|record| record["input"]["phase"] == "validate");
        let differs = MODULES.map(|module| (module, differ(module)));
        let visible = recorded.filter(|record| {
            differs
                .iter()
                .any(|it| record["module"]["name"] == it.0 && it.1.contains(&name(record)))
        });
        let expected = &(&mutated | &visible.map(name).collect()) - &unknown;
        let is_converted = |it: &Value| it["resource"] != it["requestResource"];
        let mut converted = records.iter().filter(|it| is_converted(&it["input"]["request"]));
        run.cover("a converted request changes", converted.any(|it| expected.contains(&name(it))));

        let replay = |version| {
            let arguments = format!("-m {version}.yaml --facts facts.yaml");
            union(run.replay(log, &arguments, "/input/request/name"))
        };
        for version in ["old", "commented"] {
            run.compare(&format!("`replay {log}` with {version}"), replay(version), <_>::default());
        }
        // The cluster's own controllers send requests too.
        let mut found = &replay("new") - &unknown;
        found.retain(|name| name.starts_with("request-"));
        run.compare(&format!("`replay {log}` with a new version"), found, expected);
    }
}

/// Notes the kinds of outcome that `result` shows.
fn cover(run: &Run, modules: &[Module], request: &Request, result: &Value) {
    let [violations, mutations, faults] =
        ["violations", "mutations", "faults"].map(|list| items(&result[list]));
    let has = |list: &[Value], field: &str, value: Value| list.iter().any(|it| it[field] == value);
    let authors = |list: &[Value], counts: &dyn Fn(&Value) -> bool| {
        BTreeSet::from_iter(list.iter().filter(|it| counts(it)).map(|it| text(&it["module"]))).len()
    };
    let (is_denied, ignores_fault) =
        (has(violations, "action", json!("deny")), has(faults, "failurePolicy", json!("Ignore")));
    let mutators = authors(mutations, &|it| it["monitored"] != true);
    run.cover("allowed", result["allowed"] == true && result["matched"] == true);
    run.cover("matched by no rule", result["matched"] == false);
    run.cover(&format!("{} denied", request.operation), is_denied);
    run.cover("denied by several modules", authors(violations, &|it| it["action"] == "deny") > 1);
    run.cover("warned", has(violations, "action", json!("warn")));
    run.cover(
        "audited",
        violations.iter().any(|it| it["action"] == "audit" && it["monitored"].is_null()),
    );
    run.cover("a denial in monitor mode", has(violations, "monitored", json!("deny")));
    run.cover("a mutation in monitor mode", has(mutations, "monitored", json!(true)));
    run.cover("mutated by several modules", mutators > 1 && result["allowed"] == true);
    run.cover("a fault denies", has(faults, "failurePolicy", json!("Fail")));
    run.cover(
        "an ignored fault beside a mutation",
        ignores_fault && mutators > 0 && result["allowed"] == true,
    );

    for Policy { policy, binding } in modules.iter().flat_map(Module::policies) {
        let name = &policy["metadata"]["name"];
        if !violations.iter().chain(mutations).any(|it| it["policy"] == *name) {
            continue;
        }
        // Each call of such a mutation adds a digit to its label.
        let label = text(&result["object"]["metadata"]["labels"][text(name)]);
        run.cover("a mutation was reinvoked", label.matches(char::is_numeric).count() > 1);
        let denial = violations.iter().find(|it| it["policy"] == *name && it["action"] == "deny");
        let is_beside_fault = denial.is_some_and(|it| has(faults, "module", it["module"].clone()));
        let is_lenient = policy["spec"]["failurePolicy"] == "Ignore";
        run.cover("an Ignore policy denies beside a fault", is_lenient && is_beside_fault);
        let both = format!("{policy}{binding}");
        run.cover("a parameter decides", both.contains("paramRef"));
        run.cover("a namespace selector matches", both.contains("namespaceSelector"));
        run.cover("an object selector matches", both.contains("objectSelector"));
        let constraints = &policy["spec"]["matchConstraints"];
        let is_exact = constraints["matchPolicy"] == "Exact";
        run.cover("Exact matches a converted request", is_exact && request.converted_to.is_some());
        let version = text(&items(&constraints["resourceRules"]).last().unwrap()["apiVersions"][0]);
        let sent = text(&request.subject()["apiVersion"]).strip_prefix("autoscaling/");
        run.cover("Equivalent matches another version", sent.is_some_and(|sent| sent != version));
    }
}
