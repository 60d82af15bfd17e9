//! Components that wait for one another.

use serde_json::{Value, json};

use super::support::*;

fn after(names: &[&str]) -> Value {
    json!({"component": {"dependsOn": names}, "settings": {"value": "usual"}})
}

fn release_app(platform: &Platform, mark: &str) {
    let objects = [config("app-SITE", json!({"mark": mark, "value": "VALUE"}))];
    platform.release_with("app", &platform.source("app", "per-site", &objects), after(&["db"]));
}

/// With a replica it never becomes healthy, since there are no nodes.
fn release_db(platform: &Platform, replicas: u8) {
    let objects = [with(deployment("db-SITE"), json!({"spec": {"replicas": "VALUE"}}))];
    let source = platform.source("db", "per-site", &objects);
    platform.release_with("db", &source, json!({"settings": {"value": replicas}}));
}

#[test]
fn changes_wait_for_a_dependency_on_creation_and_on_updates_but_repairs_do_not() {
    let platform = Platform::new("sites-depends");
    let operator = platform.start(&[]);
    let held = |text| platform.await_state("oslo", "app", "Progressing", text);
    let data = || platform.read("configmaps/app-oslo")["data"].clone();
    let not_ready = "waits for `db`, which is not ready for Site `oslo`";
    platform.enable("oslo", &["app", "db"]);
    release_app(&platform, "one");
    platform.await_state("oslo", "app", "DependencyMissing", "no render Module of that name");
    release_db(&platform, 1);
    held(not_ready);
    assert!(!platform.has("configmaps/app-oslo"));
    release_db(&platform, 0);
    platform.await_rollout("oslo", "app");

    // Both Modules change together, the dependent one first.
    release_app(&platform, "two");
    release_db(&platform, 1);
    held(not_ready);
    assert_eq!(data()["mark"], "one");
    platform.release("db", &platform.files.path().join("absent"));
    held("waits for `db`, whose latest version cannot be loaded");
    release_db(&platform, 0);
    platform.await_rollout("oslo", "app");
    assert_eq!(data()["mark"], "two");

    // One edit of the Site changes both.
    let edit = |app: &str, db: u8| {
        let [app, db] = [json!(app), json!(db)].map(|it| json!({"enabled": true, "value": it}));
        platform.apply(&site("oslo", json!({"app": app, "db": db})));
    };
    edit("own", 1);
    held(not_ready);
    assert_eq!(data()["value"], "usual");

    // Without a change to make, an unready dependency affects nothing, even after a restart.
    let _operator = platform.restart(operator, || edit("usual", 1));
    platform.await_rollout("oslo", "app");
    platform.delete(&platform.at("configmaps/app-oslo")).success();
    platform.await_object(&platform.at("configmaps/app-oslo"), |_| true);
    edit("own", 0);
    platform.await_rollout("oslo", "app");
    assert_eq!(data()["value"], "own");

    // A dependency cannot block a rollback, but it holds the next change again.
    edit("own", 1);
    platform.await_state("oslo", "db", "Progressing", "Pods");
    assert_eq!(platform.run("module rollback app").0, Some(0));
    platform.await_state("oslo", "app", "Reconciled", "version 1.0.0 is");
    edit("later", 1);
    held(not_ready);
    assert_eq!(data(), json!({"mark": "one", "value": "own"}));
}

#[test]
fn a_dependent_component_follows_the_waves_of_its_dependency() {
    let platform = Platform::new("sites-follows");
    let _operator = platform.start(&[]);
    release_db(&platform, 0);
    release_app(&platform, "one");
    for name in ["lima", "oslo"] {
        platform.enable(name, &["app", "db"]);
        platform.await_rollout(name, "app");
    }
    let source = platform.source("db", "per-site", &[deployment("db-SITE")]);
    let rollout = json!({"waves": [{"share": "50%"}], "healthyFor": "1h"});
    platform.release_with("db", &source, json!({"rollout": rollout}));
    release_app(&platform, "two");
    platform.await_rollout("lima", "app");
    platform.await_state(
        "oslo",
        "app",
        "Progressing",
        "latest version has not reached Site `oslo`",
    );
    assert_eq!(platform.read("configmaps/app-oslo")["data"]["mark"], "one");
}

#[test]
fn a_cycle_and_a_disabled_dependency_are_named_by_the_operator_and_offline() {
    let platform = Platform::new("sites-cycle");
    let _operator = platform.start(&[]);
    let release = |name: &str, needs: &[&str]| {
        let source =
            platform.source(name, "per-site", &[config(&format!("{name}-SITE"), json!({}))]);
        let manifest = platform.release_with(name, &source, after(needs));
        platform.files.write(&format!("modules/{name}.yaml"), manifest.to_string());
    };
    let render = |site: &Value| {
        let output = platform.render(&platform.files.path().join("modules"), site, &[]);
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let assert_both_say = |site: &Value, reason: &str, text: &str| {
        platform.await_state("oslo", "app", reason, text);
        assert!(render(site).contains(text), "{}", render(site));
        assert!(!platform.has("configmaps/app-oslo"));
    };
    release("app", &["db"]);
    release("db", &["app"]);
    let both = platform.enable("oslo", &["app", "db"]);
    assert_both_say(&both, "DependencyCycle", "a cycle: `app` -> `db` -> `app`");
    let alone = platform.enable("oslo", &["app"]);
    release("db", &[]);
    assert_both_say(
        &alone,
        "DependencyMissing",
        "depends on `db`, which Site `oslo` does not enable",
    );

    let printed = render(&platform.enable("oslo", &["app", "db"]));
    platform.await_rollout("oslo", "app");
    assert!(printed.find("name: db-oslo").unwrap() < printed.find("name: app-oslo").unwrap());
}
