//! What Helm refuses is refused, with the place and the reason.

use serde_json::json;

use crate::{Chart, config_map};

fn template(text: &str) -> Chart {
    Chart::new(&[("templates/a.yaml", text)])
}

#[test]
fn an_error_names_its_place_and_the_chain_of_includes() {
    let chart = template("a: 1\nb: {{ include \"outer\" . }}").with(
        "templates/_helpers.tpl",
        "{{ define \"outer\" }}{{ template \"inner\" . }}{{ end }}\n{{ define \"inner\" }}\n  {{ .Values.image.tag }}{{ end }}",
    );
    assert_eq!(
        chart.refusal(),
        "templates/_helpers.tpl:3:6: cannot read `.tag` of nil \
         (included from templates/_helpers.tpl:1:21, from templates/a.yaml:2:7)"
    );
}

#[test]
fn subcharts_with_the_same_template_keep_their_own_text_and_place() {
    let mut chart = Chart::new(&[]);
    for (name, key) in [("a", "x"), ("b", "x"), ("c", "y")] {
        let metadata = format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}");
        let text = crate::config_map("{{ .Chart.Name }}", &format!("k: {{{{ .Values.{key}.z }}}}"));
        chart = chart
            .with(&format!("charts/{name}/Chart.yaml"), &metadata)
            .with(&format!("charts/{name}/templates/a.yaml"), &text);
    }
    let mut values = json!({"a": {"x": {"z": 1}}, "b": {"x": {"z": 2}}, "c": {"y": {"z": 3}}});
    assert_eq!(chart.clone().given(values.clone()).agreed().len(), 3);
    values["b"] = json!({});
    let error = chart.given(values).refusal();
    assert_eq!(error, "charts/b/templates/a.yaml:5:9: cannot read `.z` of nil");
}

#[test]
fn mistakes_in_a_template_are_explained() {
    for (text, expected) in [
        ("{{ if false }}{{ nope }}{{ end }}", ":1:18: there is no function `nope`"),
        ("{{ env \"HOME\" }}", ":1:4: there is no function `env`"),
        ("{{ if false }}{{ $x }}{{ end }}", ":1:18: the variable `$x` is not declared"),
        ("\n{{ if true }}", ":2:1: this block has no `end`"),
        (
            "{{ .Values.a-b }}",
            ":1:13: unexpected `-` in an action; use `index` for a key that has one",
        ),
        ("{{ indent .Values.n \"a\" }}", ":1:4: argument 1 of `indent` must be int, not nil"),
        ("{{ eq 1.0 1 }}", ":1:4: cannot compare type float64 with type int"),
        ("{{ required \"set\\n  `a`\" .Values.a }}", ":1:4: the chart refuses: set `a`"),
        (
            "{{ tpl \"\\n{{ .a.b }}\" dict }}",
            ":1:4: cannot read `.b` of nil, at 2:4 of the text given to `tpl`",
        ),
        ("{{ include \"none\" . }}", ":1:4: there is no template `none`"),
        (
            "a: 1\n{{ \"\" }}b: c: d",
            ":2:13: the rendered YAML is invalid: mapping values are not allowed in this context",
        ),
        ("a: 1\n---\ntext", ":3:1: the rendered YAML is invalid: a document must be a map"),
        (
            "metadata:\n  annotations: {a/b: [1]}",
            ":2:22: the rendered YAML is invalid: `a/b` must be a string",
        ),
    ] {
        assert_eq!(template(text).refusal(), format!("templates/a.yaml{expected}"));
    }
}

#[test]
fn a_chart_that_cannot_be_installed_is_refused() {
    for (fields, expected) in [
        ("version: one", "`version` must be a version"),
        ("version: 1.0.0, type: library", "a library chart has no objects of its own"),
        (
            "version: 1.0.0, kubeVersion: <1.30",
            "the chart needs Kubernetes `<1.30`, but this is v1.34.3",
        ),
        (
            "version: 1.0.0, dependencies: [{name: db, condition: off}]",
            "the dependency `db` is not in `charts/`",
        ),
    ] {
        let error =
            Chart::new(&[("Chart.yaml", &format!("{{apiVersion: v2, name: shop, {fields}}}"))])
                .refusal();
        assert!(error.starts_with("Chart.yaml") && error.contains(expected), "{error}");
    }
    let notes = Chart::new(&[("templates/NOTES.txt", "{{ fail \"no\" }}")]);
    assert_eq!(notes.refusal(), "templates/NOTES.txt:1:4: the chart refuses: no");
}

#[test]
fn schemas_accept_and_refuse_as_helms_do() {
    const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
    for (schema, good, bad, expected) in [
        (
            json!({"type": ["integer", "null"]}),
            json!(2.0),
            json!(2.5),
            r#"`values.v` must be of type ["integer","null"], not "number""#,
        ),
        (
            json!({"enum": ["a", {"b": 1}]}),
            json!({"b": 1}),
            json!("hunter2"),
            r#"`values.v` must be one of ["a",{"b":1}]"#,
        ),
        (json!({"exclusiveMinimum": 1}), json!(2), json!(1), "`values.v` must be more than 1"),
        (
            json!({"multipleOf": 0.1}),
            json!(0.3),
            json!(0.35),
            "`values.v` must be a multiple of 0.1",
        ),
        (json!({"pattern": "^\\d+$"}), json!("12"), json!("١٢"), "`values.v` must match `^\\d+$`"),
        (
            json!({"maxLength": 1}),
            json!("é"),
            json!("ab"),
            "`values.v` must have at most 1 characters",
        ),
        (
            json!({"format": "ipv4"}),
            json!("10.0.0.1"),
            json!("10.0.0"),
            "`values.v` must have the format `ipv4`",
        ),
        (
            json!({"items": {"$ref": "#/definitions/port"}}),
            json!([80]),
            json!([80, 0]),
            "`values.v[1]` must be 1 or more",
        ),
        (
            json!({"uniqueItems": true}),
            json!([1, "1"]),
            json!([[1], [1]]),
            "`values.v` must not have an item twice",
        ),
        (json!({"required": ["a"]}), json!({"a": 1}), json!({}), "`values.v.a` is required"),
        (
            json!({"dependencies": {"a": ["b"]}}),
            json!({"b": 1}),
            json!({"a": 1}),
            "`values.v.b` is required",
        ),
        (
            json!({"if": {"const": 1}, "else": {"type": "string"}}),
            json!(1),
            json!(2),
            "`values.v` must be of type \"string\", not \"integer\"",
        ),
        (
            json!({"oneOf": [{"minimum": 1}, {"maximum": 5}]}),
            json!(9),
            json!(3),
            "`values.v` fits more than one choice of its `oneOf`",
        ),
        (
            json!({"properties": {"replicas": {}}, "additionalProperties": false}),
            json!({"replicas": 1}),
            json!({"replica": 1}),
            "`values.v.replica` is not in the schema (did you mean `replicas`?)",
        ),
    ] {
        let whole = json!({"$schema": DRAFT_7, "properties": {"v": schema}, "definitions": {"port": {"minimum": 1}}});
        let chart =
            template(&config_map("a", "a: b")).with("values.schema.json", &whole.to_string());
        assert_eq!(chart.clone().given(json!({"v": good})).agreed().len(), 1);
        assert_eq!(
            chart.given(json!({"v": bad})).refusal(),
            format!("values.schema.json: {expected}")
        );
    }
    let invalid =
        Chart::new(&[("values.schema.json", r#"{"properties": {"a": {"required": true}}}"#)]);
    assert!(invalid.refusal().contains("`#/properties/a/required` does not have the form"));
}

#[test]
fn only_an_enabled_subcharts_schema_and_templates_count() {
    let chart = Chart::new(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, condition: db.use}]}",
        ),
        ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        (
            "charts/db/values.schema.json",
            r#"{"allOf": [{"properties": {"use": {}, "global": {}}}], "unevaluatedProperties": false}"#,
        ),
        ("charts/db/templates/a.yaml", "{{ end }}"),
    ]);
    assert!(chart.clone().given(json!({"db": {"use": false, "x": 1}})).agreed().is_empty());
    let error = chart.clone().given(json!({"db": {"use": true, "x": 1}})).refusal();
    assert_eq!(error, "charts/db/values.schema.json: `values.db.x` is not in the schema");
    assert_eq!(chart.refusal(), "charts/db/templates/a.yaml:1:1: this `end` closes no block");
}

#[test]
fn recursion_goes_as_deep_as_in_helm() {
    let count = "{{ define \"down\" }}{{ if . }}{{ include \"down\" (sub . 1) }}{{ else }}done{{ end }}{{ end }}";
    let objects = template(&config_map("a", "a: {{ include \"down\" 990 }}"))
        .with("templates/_a", count)
        .agreed();
    assert_eq!(objects[0]["data"]["a"], "done");
}

/// Helm is not asked, since it would run most of these until it has no memory left.
#[test]
fn what_has_no_end_is_refused() {
    for (text, expected) in [
        (
            "{{ define \"a\" }}{{ include \"a\" . }}{{ end }}{{ include \"a\" . }}",
            "call each other over 2000 deep",
        ),
        (
            "{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}",
            "call each other over 2000 deep",
        ),
        ("{{ tpl \"{{ tpl . . }}\" \"{{ tpl . . }}\" }}", "call each other over 2000 deep"),
        ("{{ range 1000000000000 }}{{ end }}", "has not ended after 30 million steps"),
        (
            "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}",
            "has not ended after 30 million steps",
        ),
        ("{{ until 1000000000 }}", "more than 2000000 items"),
        ("{{ repeat 1000000000 \"ab\" }}", "longer than 32 MiB"),
        ("{{ $a := \"ab\" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}", "longer than 32 MiB"),
        ("{{ $a := dict }}{{ toYaml (set $a \"a\" $a) }}", "a value contains itself"),
        (&format!("{{{{ {}1 }}}}", "(".repeat(300)), "nest over 200 deep"),
    ] {
        let error = template(text).render().unwrap_err().to_string();
        assert!(error.starts_with("templates/a.yaml:1:") && error.contains(expected), "{error}");
    }
}
