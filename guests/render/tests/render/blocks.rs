//! Macros, includes, captured blocks and white space.

use serde_json::json;

use crate::{HEAD, evaluate, fields, render};

#[test]
fn every_operation_sees_a_blocks_expanded_text() {
    let body = r#"{% macro m() %}a={{ values.x }}{% endmacro %}{% set b %}a={{ values.x }}{% endset %}
v: {{ [b == "a=é", m() == b, "é" in m(), b | length, m()[2:], b | upper, b is endingwith("é"), {"a=é": 1}[b]] }}
hash: {{ b | sha256 }}
filtered: {% filter sha256 %}a={{ values.x }}{% endfilter %}"#;
    let found = fields(body, json!({"x": "é"}));
    assert_eq!(found["v"], json!([true, true, true, 3, "é", "A=É", true, 1]));
    assert_eq!(found["hash"], evaluate("'a=é' | sha256", json!({})));
    assert_eq!(found["hash"], found["filtered"]);
}

#[test]
fn the_hash_of_an_embedded_file_is_that_of_its_stored_text() {
    let body = "{% set file | to_yaml %}\n  tls: {{ values.tls }}\n{% endset %}\nfile: {{ file }}\nhash: {{ file | sha256 }}";
    let found = fields(body, json!({"tls": {"mode": "on"}}));
    assert_eq!(found["file"], "tls:\n  mode: \"on\"\n");
    assert_eq!(found["hash"], evaluate("values.file | sha256", found.clone()));
}

#[test]
fn a_macro_fits_wherever_it_is_printed() {
    let body = "
{% macro name() %}
  {{ module.name }}-app
{% endmacro %}
{% macro port() %}{{ 80 }}{% endmacro %}
{% macro item(n) %}
- a: {{ n }}
  b: {{ name() }}
{% endmacro %}
{% macro nothing() %}{% endmacro %}
{% set script %}
set -e
run {{ name() }}
{% endset %}
name: {{ name() }}-svc
port: [{{ port() }}, '{{ port() }}']
list:
  {% for n in [1, 2] %}{{ item(n) }}{% endfor %}
  {{ nothing() }}
  - <<: {{ item(3) }}
args:
- {{ script }}
- |
  {{ script }}
  exit
";
    let item = |n| json!({"a": n, "b": "web-app"});
    let expected = json!({
        "name": "web-app-svc", "port": [80, "80"], "list": [item(1), item(2), item(3)],
        "args": ["set -e\nrun web-app\n", "set -e\nrun web-app\nexit\n"],
    });
    assert_eq!(fields(body, json!({})), expected);
}

#[test]
fn lines_with_only_tags_are_dropped_with_or_without_white_space_control() {
    for (open, close) in [("{%", "%}"), ("{%-", "%}"), ("{%", "-%}")] {
        let body = format!(
            "v: |\n  a\n  {open} if false {close}\n  b\n  {{% endif %}}\n  {{# note #}}\n  {open} for n in [1, 2] {close}\n  {{{{ n }}}}\n  {open} endfor {close}\n  {{% if true %}}c{{% endif %}}\n\n  d\n"
        );
        assert_eq!(fields(&body, json!({}))["v"], "a\n1\n2\nc\n\nd\n", "{body}");
    }
}

#[test]
fn an_include_may_hold_documents_and_a_template_may_extend_another() {
    let files = [
        ("a.yaml", "{% for name in ['x', 'y'] %}\n{%- include '_one' -%}\n{% endfor %}".to_owned()),
        ("_one", "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {{ name }}\n".into()),
        (
            "b.yaml",
            "{% extends '_base' %}{% block v %}[{{ super() }}, {{ values.x }}]{% endblock %}"
                .into(),
        ),
        ("_base", format!("{HEAD}v: {{% block v %}}{{{{ 1 }}}}{{% endblock %}}")),
    ];
    let objects = render(&files, json!({"x": "a, b"})).unwrap();
    let names: Vec<_> = objects.iter().map(|object| &object["metadata"]["name"]).collect();
    assert_eq!(names, ["x", "y", "thing"]);
    assert_eq!(objects[2]["v"], json!([1, "a, b"]));
}

#[test]
fn jinjas_own_features_survive_the_rewriting() {
    let body = "{% set sum = namespace(n=0) %}
{% for n in range(9) if n is odd %}{% if n > 5 %}{% break %}{% endif %}{% set sum.n = sum.n + n %}{% endfor %}
sum: {{ sum.n }}
raw: '{% raw %}{{ $labels.pod }} ~ {% endraw %}{{ dict(a='~').a }}'
tree:
  {% for node in values.tree recursive %}
  {{ node.name }}:
    {{ loop(node.children) }}
  {% endfor %}
cycle: [{% for _ in 'ab' %}{{ loop.cycle('x', 'z') }}, {% endfor %}]";
    let tree = json!([{"name": "a", "children": [{"name": "b", "children": []}]}]);
    let expected = json!({"sum": 9, "raw": "{{ $labels.pod }} ~ ~", "tree": {"a": {"b": null}}, "cycle": ["x", "z"]});
    assert_eq!(fields(body, json!({"tree": tree})), expected);
}
