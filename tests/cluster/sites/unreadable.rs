//! An object that nests too deeply harms only itself.

use serde_json::json;

use super::support::*;
use crate::support::{await_words, too_deep};

#[test]
fn a_deep_site_keeps_its_objects_and_the_other_sites_are_served() {
    let platform = Platform::new("sites-deep");
    platform.allow("deep.example");
    let operator = platform.start(&[]);
    let thing = object("deep.example/v1", "Thing", "SITE", json!({"spec": {"size": "VALUE"}}));
    let kind = annotated(definition("deep.example", "Namespaced", &["v1"]), &[("shared", "true")]);
    platform.publish("web", &[kind, thing]);
    platform.release("dns", &platform.source("dns", "always-singleton", &[account("dns")]));
    let web = |value| json!({"web": {"enabled": true, "value": value}});
    for name in ["deep", "oslo"] {
        platform.apply(&site(name, web("small")));
        platform.await_rollout(name, "web");
    }
    let thing = |name| format!("/apis/deep.example/v1/namespaces/sites-deep/things/{name}");
    let path = format!("{SITES}/deep");
    let components =
        json!({"web": {"value": "large", "more": too_deep()}, "dns": {"more": too_deep()}});
    assert!(platform.patch(&path, &json!({"spec": {"components": components}})).is_success());
    assert!(platform.patch(&thing("oslo"), &json!({"spec": {"theirs": too_deep()}})).is_success());

    operator.stop();
    let _operator = platform.start(&[]);
    platform.apply(&site("oslo", web("large")));
    platform.await_rollout("oslo", "web");
    platform.await_rollout("oslo", "dns");
    await_words(&platform, &thing("oslo"), &["large"]);
    await_words(
        &platform,
        &path,
        &["InvalidValues", "`spec.components` nests deeper than 100 levels"],
    );
    assert_eq!(platform.get(&thing("deep")).success()["spec"]["size"], "small");

    let flat = json!({"web": {"more": null}, "dns": null});
    assert!(platform.patch(&path, &json!({"spec": {"components": flat}})).is_success());
    platform.await_object(&thing("deep"), |it| it["spec"]["size"] == "large");
}
