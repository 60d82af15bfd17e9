//! `check` on custom resources and their CRDs. `tests/cluster` compares each rule with a real server.

use serde_json::{Value, json};

use crate::shell::Shell;

fn crd(spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "kilns.pottery.example"},
        "spec": {
            "group": "pottery.example",
            "scope": "Namespaced",
            "names": {"kind": "Kiln", "plural": "kilns"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn at_most(heat: u32) -> Value {
    crd(json!({"type": "object", "properties": {"heat": {"type": "integer", "maximum": heat}}}))
}

fn with_rule(mut schema: Value, rule: &str) -> Value {
    schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
    crd(schema)
}

fn kiln(spec: Value) -> Value {
    json!({"apiVersion": "pottery.example/v1", "kind": "Kiln", "metadata": {"name": "a"}, "spec": spec})
}

fn shell(files: &[(&str, &Value)]) -> Shell {
    let shell = Shell::with(&[]);
    files.iter().for_each(|(path, value)| shell.write(path, value.to_string()));
    shell
}

#[test]
fn a_resource_is_validated_by_a_crd_among_the_manifests_or_the_facts() {
    let shell = shell(&[
        ("crd.json", &at_most(10)),
        ("kiln.json", &kiln(json!({"heat": 4711, "haet": 1}))),
    ]);
    for arguments in ["check crd.json kiln.json", "check kiln.json --facts crd.json"] {
        let ran = shell.run(arguments).exits(1).never_shows("only metadata");
        ran.prints("spec.heat: Invalid value: must be at most 10").prints("did you mean `heat`?");
    }
    shell.run("check kiln.json --facts crd.json -o json").exits(1).never_shows("4711");
    shell.run("check crd.json kiln.json -m builtin:pod-security --no-defaults").exits(0);
}

#[test]
fn an_unknown_field_with_no_value_passes_as_it_does_under_kubectl_apply() {
    let shell = shell(&[("crd.json", &at_most(10)), ("kiln.json", &kiln(json!({"haet": null})))]);
    shell.run("check .").exits(0).says("2 allowed");
}

#[test]
fn without_a_crd_only_metadata_is_validated_and_a_note_says_so() {
    let shell = shell(&[("kiln.json", &kiln(json!({"any": "field"})))]);
    shell
        .run("check kiln.json")
        .exits(0)
        .says("only metadata was validated for Kiln (pottery.example/v1)");
    for (metadata, message) in [
        (json!({"name": "A_b"}), "metadata.name: Invalid value"),
        (json!({"name": "a", "lables": {}}), "did you mean `labels`?"),
    ] {
        let mut kiln = kiln(json!({}));
        kiln["metadata"] = metadata;
        shell.write("kiln.json", kiln.to_string());
        shell.run("check kiln.json").exits(1).prints(message);
    }
    shell.write(
        "tool.yaml",
        "apiVersion: tool.example/v1\nkind: Setup\nmetadata: {name: A_b, region: north}\n",
    );
    shell.run("check tool.yaml").exits(0).says("Setup (tool.example/v1)");
}

#[test]
fn a_version_that_the_crd_does_not_serve_fails_and_a_deprecated_one_warns() {
    let mut crd = at_most(10);
    crd["spec"]["versions"][0]["deprecated"] = true.into();
    let shell = shell(&[("crd.json", &crd), ("kiln.json", &kiln(json!({})))]);
    shell
        .run("check crd.json kiln.json")
        .exits(0)
        .prints("`pottery.example/v1` Kiln is deprecated");
    shell.edit("kiln.json", "/v1", "/v2");
    let ran = shell.run("check crd.json kiln.json").exits(1);
    ran.prints("does not serve `pottery.example/v2`; use `pottery.example/v1`");
}

#[test]
fn of_different_crds_the_nearest_decides_and_equally_near_ones_must_all_refuse() {
    let hot = kiln(json!({"heat": 15}));
    let shell = shell(&[
        ("a/crd.json", &at_most(10)),
        ("a/kiln.json", &hot),
        ("b/crd.json", &at_most(20)),
        ("c/kiln.json", &hot),
    ]);
    shell.run("check a/crd.json b c").exits(0).says("different CRDs for Kiln");
    shell.run("check a b").exits(1).prints("must be at most 10");
    shell.run("check a --facts b/crd.json").exits(0).never_shows("different CRDs");
}

#[test]
fn a_v1beta1_crd_validates_without_pruning() {
    let mut crd = at_most(10);
    let mut version = crd["spec"].as_object_mut().unwrap().remove("versions").unwrap()[0].take();
    crd["apiVersion"] = "apiextensions.k8s.io/v1beta1".into();
    (crd["spec"]["version"], crd["spec"]["validation"]) = (json!("v1"), version["schema"].take());
    let shell = shell(&[("crd.json", &crd), ("kiln.json", &kiln(json!({"heat": 5, "other": 1})))]);
    shell.run("check crd.json kiln.json --kubernetes-version 1.21").exits(0);
    shell.run("check crd.json").exits(1).prints("was removed in Kubernetes 1.22");
    shell.edit("kiln.json", "5", "11");
    shell.run("check kiln.json --facts crd.json").exits(1).prints("must be at most 10");
}

#[test]
fn an_update_keeps_an_old_mistake_with_a_warning() {
    let crd = with_rule(json!({"type": "integer"}), "self < 10");
    let shell = shell(&[
        ("crd.json", &crd),
        ("old.json", &kiln(json!(11))),
        ("new.json", &kiln(json!(12))),
    ]);
    let message = "spec: Invalid value: failed rule: self < 10";
    shell.run("check old.json --old old.json --facts crd.json").exits(0).prints(message);
    shell.run("check new.json --old old.json --facts crd.json").exits(1).prints(message);
}

#[test]
fn a_rules_work_is_bounded_and_what_cannot_be_evaluated_is_noted() {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    let shell = shell(&[("kiln.json", &kiln((0..6000).collect()))]);
    let check = |rule| {
        shell.write("crd.json", with_rule(list.clone(), rule).to_string());
        shell.run("check kiln.json --facts crd.json")
    };
    check("self.all(a, a >= 0)").exits(0).never_shows("assumed");
    check("self.all(a, self.all(b, self.all(c, c >= 0)))")
        .exits(1)
        .prints("the cost limit is exceeded");
    check("self.all(a, size(self + self) > 0)").exits(0).says("takes too much work");
    check("self.isFromTheFuture()").exits(0).says("does not compile").says("it is assumed to hold");
}

#[test]
fn a_crd_with_a_wrong_or_costly_rule_fails() {
    let list = json!({"type": "array", "items": {"type": "object", "properties": {"name": {"type": "string"}}}});
    for (rule, message) in [
        ("self.all(it, has(it.nmae))", "did you mean `name`?"),
        ("self.all(a, self.all(b, a == b))", "its estimated cost is more than 100 times the limit"),
    ] {
        let ran =
            shell(&[("crd.json", &with_rule(list.clone(), rule))]).run("check crd.json").exits(1);
        ran.prints("properties[spec].x-kubernetes-validations[0].rule").prints(message);
    }
}
