//! What the three tests share: the seed, the commands, and the list of differences.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    ops::{Deref, Range},
};

use fastrand::Rng;
use plimsoll_harness::{Server, await_value, seeded};
use serde_json::{Value, json};

use crate::support::{Stage, module_path, yaml};

/// Far more than a generated module needs, and used up in milliseconds by a costly expression.
pub(super) const FUEL: u64 = 50_000_000;
/// A CEL expression that is true, but cannot be evaluated within [`FUEL`].
pub(super) const COSTLY: &str = "lists.range(9000).all(a, lists.range(900).all(b, a + b >= 0))";

/// The names of the inputs that `diff` or `replay` reports as changed, for each module.
pub(super) type Changes = BTreeMap<String, BTreeSet<String>>;

/// One test's cluster and findings.
pub(super) struct Run {
    stage: Stage,
    differences: RefCell<Vec<String>>,
    /// The kinds of outcome that the generated cases have produced.
    covered: RefCell<BTreeSet<String>>,
}

impl Deref for Run {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

pub(super) fn random() -> Rng {
    Rng::with_seed(seeded::seed())
}

pub(super) fn rounds(usual: usize, inputs_per_round: usize) -> Range<usize> {
    0..(seeded::cases((usual * inputs_per_round) as u64) as usize).div_ceil(inputs_per_round)
}

pub(super) fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    *random.choice(choices).unwrap()
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Run {
    pub(super) fn new() -> Self {
        Self { stage: Stage::of_its_own(), differences: <_>::default(), covered: <_>::default() }
    }

    pub(super) fn write(&self, name: &str, documents: &[Value]) {
        self.files.write(name, yaml(documents));
    }

    pub(super) fn absolute(&self, name: &str) -> String {
        self.files.path().join(name).display().to_string()
    }

    /// Runs a command that must print JSON, whatever its exit code.
    pub(super) fn json(&self, line: &str) -> Value {
        let (_, out, errors) = self.run(&format!("{line} -o json"));
        out.parse().unwrap_or_else(|_| panic!("`plimsoll {line}` printed {out}{errors}"))
    }

    /// Gives the operator the rights in `rule`, and waits until it has the first of them.
    pub(super) fn allow_operator(&self, name: &str, rule: Value) {
        let (group, metadata) = ("rbac.authorization.k8s.io", json!({"name": name}));
        let version = format!("{group}/v1");
        self.apply(&json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}));
        self.apply(&json!({
            "apiVersion": version,
            "kind": "ClusterRoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": "plimsoll-system", "name": "plimsoll"}],
        }));
        let (group, resource, verb) = (&rule["apiGroups"], &rule["resources"], &rule["verbs"]);
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {
                "user": "system:serviceaccount:plimsoll-system:plimsoll",
                "resourceAttributes": {"group": group[0], "resource": resource[0], "verb": verb[0]},
            },
        });
        let status = || self.create(&review).success()["status"].take();
        await_value("the operator's rights", status, |status| status["allowed"] == true);
    }

    /// Starts an operator that records its decisions in `log`, and applies `modules`.
    pub(super) fn deploy(&self, modules: &[Value], log: &str, flags: &[&str]) -> Server {
        let operator = self.operator(&[&["--decision-log", &self.absolute(log)], flags].concat());
        modules.iter().for_each(|module| drop(self.apply(module)));
        for module in modules {
            self.await_ready(text(&module["metadata"]["name"]), "Active");
        }
        operator
    }

    /// Removes `modules`, and stops the operator, which completes its log.
    pub(super) fn undeploy(&self, modules: &[Value], operator: Server) {
        for module in modules {
            self.delete(&module_path(text(&module["metadata"]["name"]))).success();
        }
        for phase in ["mutating", "validating"] {
            let path =
                format!("/apis/admissionregistration.k8s.io/v1/{phase}webhookconfigurations");
            self.await_object(&path, |list| !list.to_string().contains(".modules.plimsoll.dev"));
        }
        operator.stop();
    }

    /// The complete records in a decision log, of which the first is on line 1.
    pub(super) fn records(&self, log: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.absolute(log)).unwrap();
        log.lines().map_while(|line| line.parse().ok()).collect()
    }

    /// Runs `diff` or `replay`. `name` finds the name of the input that an example is about.
    pub(super) fn changes(&self, line: &str, name: impl Fn(&Value) -> String) -> Changes {
        let report = self.json(&format!("{line} --examples 1000"));
        let changes = |module: &Value| {
            // An input that was skipped would pass for one that has not changed.
            let skipped = [&module["counts"]["undetermined"], &module["counts"]["redacted"]];
            let what = format!("undetermined and redacted in `{line}`: {}", module["undetermined"]);
            self.compare(&what, skipped, [&json!(0); 2]);
            let groups = items(&module["changes"]).iter();
            let examples = groups.flat_map(|group| items(&group["examples"]));
            (text(&module["name"]).to_owned(), examples.map(&name).collect())
        };
        items(&report["modules"]).iter().map(changes).collect()
    }

    /// Runs `replay`. `pointer` leads to the input's name in a record.
    pub(super) fn replay(&self, log: &str, arguments: &str, pointer: &str) -> Changes {
        let records = self.records(log);
        self.changes(&format!("replay {log} {arguments}"), |example| {
            let record = &records[example["line"].as_u64().unwrap() as usize - 1];
            record.pointer(pointer).map(text).unwrap_or_default().to_owned()
        })
    }

    /// Runs `diff`, whose subjects end in the input's name.
    pub(super) fn diff(&self, arguments: &str) -> Changes {
        self.changes(&format!("diff {arguments}"), |example| {
            text(&example["subject"]).rsplit([' ', '/']).next().unwrap().to_owned()
        })
    }

    pub(super) fn compare<T: PartialEq + Debug>(&self, what: &str, found: T, expected: T) {
        if found != expected {
            let difference = format!("{what}\n   found: {found:?}\nexpected: {expected:?}");
            self.differences.borrow_mut().push(difference);
        }
    }

    /// Notes that a case has produced an outcome of this kind, if `happened`.
    pub(super) fn cover(&self, kind: &str, happened: bool) {
        self.covered.borrow_mut().extend(happened.then(|| kind.to_owned()));
    }

    /// Fails if the round found differences, and then shows what it had generated.
    #[track_caller]
    pub(super) fn end_round(&self, round: usize, generated: &[Value]) {
        const SHOWN: usize = 20;
        let differences = self.differences.take();
        assert!(
            differences.is_empty(),
            "{}\n\nround {round} has {} differences:\n\n{}",
            generated.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"),
            differences.len(),
            differences[..differences.len().min(SHOWN)].join("\n\n"),
        );
    }

    /// Fails unless the usual cases produced each of `kinds`. Other cases may miss one by chance.
    #[track_caller]
    pub(super) fn assert_covered(&self, kinds: &[&str]) {
        let covered = self.covered.take();
        let missing: Vec<_> = kinds.iter().filter(|kind| !covered.contains(**kind)).collect();
        if seeded::is_usual() {
            assert!(missing.is_empty(), "no case produced {missing:?}");
        } else if !missing.is_empty() {
            eprintln!("no case produced {missing:?}");
        }
    }
}
