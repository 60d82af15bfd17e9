//! The operator, killed at seeded points of an apply, an upgrade and a teardown.

use std::{
    collections::BTreeMap,
    thread::sleep,
    time::{Duration, Instant},
};

use plimsoll_harness::seeded;
use serde_json::{Value, json};

use super::support::*;

const SITE_NAMES: [&str; 3] = ["oslo", "lima", "rome"];
const KILLS_PER_PHASE: usize = 3;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % bound
    }
}

/// Starts and kills operators, each after a few changes, and then lets one finish.
fn survive(platform: &Platform, random: &mut Random, finished: impl Fn()) {
    let start = || {
        platform.delete("/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases");
        platform.start(&["--lease-duration=6s"])
    };
    for _ in 0..KILLS_PER_PHASE {
        let (operator, changes, began) = (start(), random.below(3) as usize + 1, Instant::now());
        // If earlier operators have left too little to do, this one may be killed at any moment.
        while operator.log().matches("changed an object").count() < changes
            && began.elapsed().as_secs() < 5
        {
            sleep(Duration::from_millis(1));
        }
        sleep(Duration::from_micros(random.below(8000)));
    }
    let _operator = start();
    finished();
}

/// The data, or the config hash, of everything in the namespace.
fn contents(platform: &Platform) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for kind in ["configmaps", "deployments", "serviceaccounts"] {
        for object in platform.read(kind)["items"].as_array().unwrap() {
            let essence = object.get("data").cloned().unwrap_or_else(|| config_hash(object));
            all.insert(format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap()), essence);
        }
    }
    all.retain(|name, _| !name.ends_with("/default") && !name.ends_with("/kube-root-ca.crt"));
    all
}

#[test]
fn killing_the_operator_changes_no_outcome_and_loses_nothing() {
    let seed = seeded::seed();
    let (platform, mut random) = (Platform::new("sites-crashes"), Random(seed));
    drop(platform.start(&[]));
    let version = |step: &str| {
        let mut objects = vec![
            annotated(account(&format!("shared-{step}")), &[("shared", "true")]),
            preserved("settings-SITE", json!({"default": step})),
            annotated(deployment("web-SITE"), &[("roll-on", "settings-SITE")]),
        ];
        objects.extend(
            (1..4).map(|n| config(&format!("{step}-{n}-SITE"), json!({"n": n.to_string()}))),
        );
        objects
    };
    let theirs = [
        platform.plant(config("theirs", json!({"a": "1"})), "tests"),
        platform.plant(config("settings-oslo", json!({"mine": "1"})), "tests"),
    ];
    // What `render --site` prints for a cluster that never saw a crash, with the users' data in it.
    let expect = |step: &str, sites: &[&str]| {
        let mut all = BTreeMap::from([("configmaps/theirs".to_owned(), json!({"a": "1"}))]);
        all.insert(format!("serviceaccounts/shared-{step}"), Value::Null);
        for name in sites {
            let data =
                if *name == "oslo" { json!({"mine": "1"}) } else { json!({"default": "old"}) };
            let mut objects = version(step);
            objects[1]["data"] = data;
            let source = platform.source("model", "per-site", &objects);
            let printed = platform.render(
                &source,
                &site(name, json!({"model": {"enabled": true}})),
                &["-o", "json"],
            );
            for object in serde_json::from_slice::<Value>(&printed.stdout).unwrap()["items"]
                .as_array()
                .unwrap()
            {
                let [kind, name] = [&object["kind"], &object["metadata"]["name"]]
                    .map(|it| it.as_str().unwrap().to_lowercase());
                all.insert(
                    format!("{kind}s/{name}"),
                    object.get("data").cloned().unwrap_or_else(|| config_hash(object)),
                );
            }
        }
        assert_eq!(contents(&platform), all, "seed {seed}");
        for object in &theirs {
            assert_eq!(
                uid(&platform.get(&platform.path(object)).success()),
                uid(object),
                "seed {seed}"
            );
        }
    };
    let rolled_out =
        || SITE_NAMES.iter().for_each(|name| drop(platform.await_rollout(name, "web")));

    platform.publish("web", &version("old"));
    SITE_NAMES.iter().for_each(|name| drop(platform.enable(name, &["web"])));
    survive(&platform, &mut random, rolled_out);
    expect("old", &SITE_NAMES);

    // A version that is only ever half applied leaves nothing behind either.
    platform.publish("web", &version("half"));
    apply_half(&platform);
    platform.publish("web", &version("new"));
    survive(&platform, &mut random, rolled_out);
    expect("new", &SITE_NAMES);

    SITE_NAMES[1..].iter().for_each(|name| drop(platform.enable(name, &[])));
    survive(&platform, &mut random, || {
        SITE_NAMES[1..]
            .iter()
            .for_each(|name| drop(platform.await_state(name, "web", "Disabled", "")));
    });
    expect("new", &["oslo"]);
}

fn apply_half(platform: &Platform) {
    platform.delete("/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases");
    let _operator = platform.start(&[]);
    platform.await_object(&platform.at("configmaps/half-1-oslo"), |_| true);
}
