//! Changes one field at a time of valid objects of every built-in kind that `check` validates, and
//! compares `check` with the API server's dry run.
//!
//! `PLIMSOLL_CASES` and `PLIMSOLL_SEED` ask for more cases, and for others. `PLIMSOLL_OBJECTS` names
//! a file of objects to use in place of the ones here.

mod edits;

use std::{collections::BTreeMap, fs, path::Path};

use plimsoll_harness::{ControlPlane, Scratch, eventually, http::Reply, seeded};
use serde_json::{Value, json};

use self::edits::{Edit, Examples};
use crate::support::*;

const OBJECTS: [&str; 5] = [
    include_str!("pods.yaml"),
    include_str!("workloads.yaml"),
    include_str!("network.yaml"),
    include_str!("storage.yaml"),
    include_str!("configuration.yaml"),
];
const STRICT_DRY_RUN: &str = "dryRun=All&fieldValidation=Strict";

/// The refusals that depend on what a cluster has, which no offline check can know.
const ABOUT_THE_CLUSTER: [&str; 8] = [
    "error looking up service account",
    "no PriorityClass with name",
    "pod rejected: RuntimeClass",
    "not configured on this cluster",
    "this cluster is not configured for dual-stack",
    "failed to allocate IP",
    "provided port is already allocated",
    "is forbidden: unable to create new content",
];

struct Case {
    edit: Edit,
    object: Value,
    reply: Reply,
}

#[derive(Default)]
struct Tally {
    /// The server's release.
    release: String,
    accepted: usize,
    refused: usize,
    /// Refused by the server, and passed by `check`.
    missed: Vec<String>,
    /// Refused by both, but `check` names a field that the server does not.
    misplaced: Vec<String>,
    /// Accepted by the server, and refused by `check`.
    wrongly_refused: Vec<String>,
}

impl Tally {
    /// Checks `cases`, which are edits of `original` and, if `is_update`, updates of it.
    fn add(&mut self, original: &Value, is_update: bool, cases: &[Case]) {
        let objects: Vec<_> = cases.iter().map(|case| &case.object).collect();
        let verdicts = check(&objects, is_update.then_some(original), &self.release);
        for (index, Case { edit, reply, .. }) in cases.iter().enumerate() {
            let ours = verdicts.get(&(index as u64 + 1)).cloned().unwrap_or_default();
            let (kind, name) = (&original["kind"], &original["metadata"]["name"]);
            let describe = |theirs: &str| {
                let (verb, value) =
                    (if is_update { "update" } else { "create" }, edit.value.to_string());
                format!(
                    "{verb} {kind} {name}: {} = {value:.200}\n    server: {theirs:.600}\n    check: {ours:?}",
                    edit.pointer
                )
            };
            let Some(refusal) = reply.refusal() else {
                self.accepted += 1;
                self.wrongly_refused.extend((!ours.is_empty()).then(|| describe("")));
                continue;
            };
            if [404, 409].contains(&reply.code)
                || ABOUT_THE_CLUSTER.iter().any(|it| refusal.contains(it))
            {
                continue;
            }
            self.refused += 1;
            let status = reply.json();
            let causes = status["details"]["causes"].as_array().cloned().unwrap_or_default();
            let is_named = |(field, _): &(Value, String)| {
                field.is_null() || causes.iter().any(|it| it["field"] == *field)
            };
            if ours.is_empty() {
                self.missed.push(describe(&refusal));
            } else if reply.code == 422 && !ours.iter().any(is_named) {
                self.misplaced.push(describe(&refusal));
            }
        }
    }
}

/// The field and message of each reason why `check` refuses one of `objects`, by its number from 1.
fn check(
    objects: &[&Value],
    old: Option<&Value>,
    release: &str,
) -> BTreeMap<u64, Vec<(Value, String)>> {
    if objects.is_empty() {
        return BTreeMap::new();
    }
    let files = Scratch::default();
    files.write("objects.json", objects.iter().map(|it| format!("{it}\n")).collect::<String>());
    let mut check = plimsoll();
    check.current_dir(files.path()).args(["check", "objects.json", "-o", "json", "-n", "shop"]);
    check.args(["--kubernetes-version", release]);
    if let Some(old) = old {
        files.write("old.json", old.to_string());
        check.args(["--old", "old.json"]);
    }
    let report: Value = serde_json::from_slice(&check.output().unwrap().stdout).unwrap();
    let all = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let (results, errors) = (all(&report["results"]), all(&report["errors"]));
    assert_eq!(results.len() + errors.len(), objects.len(), "{report:.2000}");
    let mut verdicts = BTreeMap::new();
    for result in results {
        let reasons = all(&result["violations"])
            .into_iter()
            .map(|it| (it["field"].clone(), it["message"].to_string()));
        verdicts.insert(result["line"].as_u64().unwrap(), reasons.collect());
    }
    for error in errors {
        verdicts.insert(
            error["position"]["line"].as_u64().unwrap(),
            vec![(Value::Null, error["message"].to_string())],
        );
    }
    verdicts
}

/// The path at which objects like `object` are created.
fn collection(cluster: &ControlPlane, object: &Value) -> String {
    let namespace =
        object["metadata"]["namespace"].as_str().filter(|it| *it == "limited").unwrap_or("shop");
    let metadata = json!({"name": "", "namespace": namespace});
    let path = cluster.path(
        &json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata}),
    );
    path.trim_end_matches('/').into()
}

#[test]
fn check_refuses_what_the_api_server_refuses_and_nothing_else() {
    let (wanted, seed) = (seeded::cases(4000), seeded::seed());
    let others = std::env::var_os("PLIMSOLL_OBJECTS").map(|it| fs::read_to_string(it).unwrap());
    let texts = others.as_deref().map_or(OBJECTS.to_vec(), |text| vec![text]);
    let documents = texts.iter().flat_map(|text| plimsoll_yaml::read_all(text.as_bytes()).unwrap());
    let objects: Vec<_> = documents.map(|document| document.value).collect();
    let examples = Examples::of(&objects);
    let possible: usize = objects.iter().map(|object| examples.edits(object).len()).sum();
    let mut random = fastrand::Rng::with_seed(seed);
    // Half of the cases are creations, and half are updates.
    let mut sample = |object: &Value| {
        let mut edits = examples.edits(object);
        edits.retain(|edit| {
            edit.pointer != "/metadata/namespace" && random.u64(..2 * possible as u64) < wanted
        });
        edits
    };
    let cluster = ControlPlane::bare();
    ["shop", "limited"].iter().for_each(|name| cluster.namespace(name));
    let release = cluster.get("/version").success()["gitVersion"].as_str().unwrap().into();
    let (mut tally, mut valid) = (Tally { release, ..Tally::default() }, Vec::new());

    for original in &objects {
        let path = format!("{}?{STRICT_DRY_RUN}", collection(&cluster, original));
        let reply = cluster.send("POST", &path, original);
        let refusal = reply.refusal();
        assert!(others.is_some() || refusal.is_none(), "{refusal:?}");
        let edit = Edit { pointer: String::new(), value: "as it is".into() };
        tally.add(original, false, &[Case { edit, object: original.clone(), reply }]);
        if refusal.is_some() {
            continue;
        }
        valid.push(original);
        let ask = |edit: Edit| {
            let object = edit.apply(original);
            // A few objects make the server panic, and close the connection.
            Some(Case { reply: cluster.attempt("POST", &path, &object)?, edit, object })
        };
        tally.add(
            original,
            false,
            &sample(original).into_iter().filter_map(ask).collect::<Vec<_>>(),
        );
    }

    // The garbage collector would delete an object whose owner does not exist.
    for original in valid.iter().map(|it| without_metadata(it, "ownerReferences")) {
        let collection = collection(&cluster, &original);
        let created = cluster.send("POST", &collection, &original);
        // A dry run allocates nothing, so it takes a node port that is out of range or in use.
        if others.is_some() && created.refusal().is_some() {
            continue;
        }
        let name = created.success()["metadata"]["name"].clone();
        let path = format!("{collection}/{}", name.as_str().unwrap());
        // A controller may write to the object meanwhile, and then all is tried again.
        let (stored, cases) = eventually("the object to stay as it is", || {
            let stored = without_metadata(&cluster.get(&path).success(), "managedFields");
            let edits = sample(&stored)
                .into_iter()
                .filter(|it| !["/metadata", "/metadata/name"].contains(&&*it.pointer));
            let ask = |edit: Edit| {
                let object = edit.apply(&stored);
                let reply = cluster.attempt("PUT", &format!("{path}?{STRICT_DRY_RUN}"), &object)?;
                Some(if reply.code == 409 { Err(reply) } else { Ok(Case { reply, edit, object }) })
            };
            edits.filter_map(ask).collect::<Result<Vec<_>, _>>().map(|cases| (stored, cases))
        });
        tally.add(&stored, true, &cases);
    }

    let Tally { accepted, refused, missed, misplaced, wrongly_refused, .. } = tally;
    let sections =
        [("wrongly refused", &wrongly_refused), ("missed", &missed), ("misplaced", &misplaced)];
    let report = Path::new(env!("CARGO_TARGET_TMPDIR")).join("validation.txt");
    let lines = sections
        .iter()
        .flat_map(|(title, cases)| cases.iter().map(move |it| format!("{title}: {it}\n")));
    fs::write(&report, lines.collect::<String>()).unwrap();
    let counts = sections.map(|(title, cases)| format!("{} {title}", cases.len())).join(", ");
    let summary =
        format!("of {accepted} accepted and {refused} refused: {counts}; see {}", report.display());
    eprintln!("seed {seed}: {summary}");
    assert!(refused > accepted / 3, "{summary}");
    assert!(
        wrongly_refused.is_empty() && missed.len().max(misplaced.len()) * 100 <= refused,
        "{summary}"
    );
}

/// `object` without one field of its metadata.
fn without_metadata(object: &Value, field: &str) -> Value {
    let mut object = object.clone();
    plimsoll_defaults::tree::take(&mut object["metadata"], field);
    object
}
