//! What counts as an object.

use serde_json::json;

use crate::{HEAD, render, render_error};

#[test]
fn lists_are_flattened_and_empty_documents_skipped() {
    let object =
        |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let template = "---\n# nothing\n---\nkind: List\nitems:\n- {{ values.a }}\n- kind: NamespaceList\n  items: [{{ values.b }}]\n---\n";
    let objects = render(&[("a.yaml", template)], json!({"a": object("a"), "b": object("b")}));
    assert_eq!(objects.unwrap(), [object("a"), object("b")]);
}

#[test]
fn an_object_needs_an_identity() {
    assert_eq!(
        render_error("\nkind: Pod", json!({})),
        "templates/a.yaml:2: the object has no `apiVersion`"
    );
    assert_eq!(
        render_error("- a", json!({})),
        "templates/a.yaml:1: expected an object, found a list"
    );
    assert_eq!(
        render_error(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ values.name }}",
            json!({"name": ""})
        ),
        "templates/a.yaml:4:12: the object has no `metadata.name`, from `values.name`"
    );
}

#[test]
fn identity_is_group_kind_namespace_and_name() {
    let with = |other: String| render(&[("a.yaml", HEAD), ("b.yaml", &other)], json!({}));
    for same in [HEAD.replace("/v1", "/v2"), HEAD.replace("thing}", "thing, namespace: shop}")] {
        assert_eq!(
            with(same).unwrap_err()[0].to_string(),
            "templates/b.yaml:1: the `Thing` named `thing` is rendered twice, first at templates/a.yaml:1 (give one another name)"
        );
    }
    for different in [HEAD.replace(".com", ".org"), HEAD.replace("thing}", "thing, namespace: x}")]
    {
        assert_eq!(with(different).unwrap().len(), 2);
    }
}

#[test]
fn a_non_string_where_kubernetes_needs_one_is_refused() {
    let pod = "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, args: [a, yes]}]}}}}}";
    for (kind, body, expected) in [
        (
            "v1/ConfigMap",
            "data:\n  port: {{ values.port }}",
            "6:12: `data.port` must be a string, but is a number, from `values.port` (quote it: `\"{{ values.port }}\"`)",
        ),
        (
            "v1/ConfigMap",
            "data:\n  a.yaml:\n    b: 1",
            "7: `data[a.yaml]` must be a string, but is a map (pass it through `to_yaml`",
        ),
        (
            "v1/Secret",
            "stringData: {{ values }}",
            "5:16: `stringData.port` must be a string, but is a number, from `values` (quote it in the values)",
        ),
        (
            "v1/Service",
            "  labels: {version: 1.0}",
            "5: `metadata.labels.version` must be a string, but is a number (quote it)",
        ),
        (
            "v1/Service",
            "  annotations: {{ values | to_yaml }}",
            "5:19: `metadata.annotations` must be a map, but is a string",
        ),
        (
            "v1/Pod",
            "spec: {initContainers: [{env: [{value: 1}]}]}",
            "5: `spec.initContainers[0].env[0].value` must be a string",
        ),
        (
            "batch/v1/CronJob",
            pod,
            "5: `spec.jobTemplate.spec.template.spec.containers[0].args[1]` must be a string, but is a boolean",
        ),
    ] {
        let (version, kind) = kind.rsplit_once('/').unwrap();
        let template = format!("apiVersion: {version}\nkind: {kind}\nmetadata:\n  name: a\n{body}");
        let found = render_error(&template, json!({"port": 80}));
        assert!(found.starts_with(&format!("templates/a.yaml:{expected}")), "{found}");
    }
}

#[test]
fn a_custom_kinds_fields_are_not_type_checked() {
    let template = "apiVersion: example.com/v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: 1}";
    assert_eq!(render(&[("a.yaml", template)], json!({})).unwrap()[0]["data"]["a"], 1);
}
