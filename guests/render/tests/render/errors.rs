//! Errors name the template, the line and the value's path, and never a value.

use serde_json::json;

use crate::{evaluate, render, render_error};

/// Each case is a template, and then how its problem starts after the file's name.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let values = json!({
        "image": {"tag": "hunter2"}, "password": "hunter2\nx", "pin": 4242, "none": null,
        "ports": [{"number": 1}],
    });
    let mut wrong = Vec::new();
    for (template, expected) in cases {
        let found = render_error(template, values.clone());
        let leaks = ["hunter2", "4242", "\n", "__", "\u{fdd0}"].iter().any(|it| found.contains(it));
        if leaks || !found.starts_with(&format!("templates/a.yaml:{expected}")) {
            wrong.push(format!("{template:?}\n  {found}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn an_undefined_name_is_reported_with_its_path_and_a_suggestion() {
    check(&[
        (
            "a: 1\nb: {{ values.imgae.tag }}",
            "2:7: `values.imgae` is undefined (did you mean `image`?)",
        ),
        (
            "{% if values.image.tga %}{% endif %}",
            "1:7: `values.image.tga` is undefined (did you mean `tag`?)",
        ),
        ("a: {{ Values.pin }}", "1:7: `Values` is undefined (did you mean `values`?)"),
        ("a: {{ pin }}", "1:7: `pin` is undefined (did you mean `values.pin`?)"),
        ("{% set name = 1 %}{{ nmae }}", "1:22: `nmae` is undefined (did you mean `name`?)"),
        (
            "{% for p in values.ports %}\n{{ p.numbr }}{% endfor %}",
            "2:4: `p.numbr` is undefined (did you mean `number`?)",
        ),
        ("a: {{ [values.other] }}", "1:8: `values.other` is undefined (set it"),
        ("a: {{ 'x' ~ values.other }}", "1:13: `values.other` is undefined"),
        ("a: {{ values.other | list }}", "1:7: `values.other` is undefined"),
        ("a: {{ values.other | b64encode }}", "1:7: `values.other` is undefined"),
        ("a: {{ site.spec }}", "1:7: `site.spec` is undefined (no Site was given"),
        (
            "{% macro label() %}{% endmacro %}{{ lable() }}",
            "1:37: there is no macro or function `lable` (did you mean `label`?)",
        ),
    ]);
}

#[test]
fn a_bad_value_is_named_but_not_shown() {
    check(&[
        ("a: x{{ values.none }}", "1:8: `values.none` is null, which cannot be part of text"),
        (
            "a: |\n  b\n  {{ values.image }}",
            "3:6: `values.image` is a map, which cannot be part of text",
        ),
        ("a: {{ 'x' ~ values.none }}", "1:24: `'x' ~ values.none` has a part that is null"),
        ("a: {{ values.password | b64decode }}", "1:25: `values.password` does not decode to text"),
        ("a: {{ values.password | from_json }}", "1:25: `values.password` is not JSON"),
        ("a: {{ values.password | cidr_host(1) }}", "1:25: `values.password` is not a CIDR"),
        ("a: {{ values.pin | semver }}", "1:20: `values.pin` is not a string"),
        ("a: {{ values.password | int }}", "1:25: the text is not a number, at `values.password`"),
        (
            "a: {{ values.pin // 0 }}",
            "1:7: a calculation overflows or divides by zero, at `values.pin // 0`",
        ),
        ("{% include values.password %}", "1:4: there is no template of that name"),
        (
            "a: {{ values.key | required('ask for one') }}",
            "1:20: `values.key` is required: ask for one",
        ),
        ("\n{{ fail('pick one\nmode') }}", "2:4: pick one mode"),
        ("{% macro m() %}{% endmacro %}{{ m }}", "1:33: `m` is not data"),
        ("a: {{ '10.0.0.0/24' | cidr_host(256) }}", "1:23: `cidr_host(256)` is too small"),
        (
            "a.yaml: |\n  b: 1\n  {{ values.password }}",
            "3:6: `values.password` could change the structure",
        ),
    ]);
}

#[test]
fn a_yaml_error_is_placed_in_the_template() {
    check(&[
        (
            "{% for n in [1, 2, 3] %}\nk{{ n }}: 1\n{% endfor %}\n{# a\nb #}\na: b: c",
            "6: a `:` stands",
        ),
        (
            "{% if false %}\nx: 1\n{% endif %}\na: 1\na: 2",
            "5: duplicate key `a`, first set on line 4",
        ),
        ("{% macro m() %}\na: 1\n\tb: 2\n{% endmacro %}\nv: {{ m() }}", "3: a tab is used"),
        (
            "v:\n  a: 1\n  {{ values.image }}\n  b: 1",
            "3:6: expected `: ` after a key, at `values.image` (merge a map with `<<: {{ values.image }}`)",
        ),
        (
            "v:\n  <<: {{ values.password }}",
            "2:10: `<<` can only merge a map or a list of maps, at `values.password`",
        ),
    ]);
}

#[test]
fn an_error_in_an_include_names_the_included_file_once() {
    for (part, expected) in
        [("\n{{ values.x }}", "2:4: `values.x` is undefined"), ("a: 1\nb: c: d\n", "2: a `:`")]
    {
        let user = "v:\n  {% include '_part' %}";
        let problems =
            render(&[("a.yaml", user), ("b.yaml", user), ("_part", part)], json!({})).unwrap_err();
        let expected = format!("templates/_part:{expected}");
        assert!(
            matches!(&*problems, [one] if one.to_string().starts_with(&expected)),
            "{problems:?}"
        );
    }
}

#[test]
fn helm_syntax_gets_advice() {
    for (template, advice) in [
        ("{{ .Values.image }}", "write `values.name`"),
        ("{{ .Release.Name }}", "`module.name`"),
        ("{{- if .Values.a }}", "`{% if x %}`"),
        ("{{ include \"labels\" . }}", "`{% macro name() %}`"),
        ("{{ values | nindent 4 }}", "indented for you"),
        ("{{ values | nindent(4) }}", "indented for you"),
        ("{{ values.a | default \"b\" }}", "parentheses"),
        ("{{ values.a | quote }}", "put the tag in quotes"),
        ("{{ values.a | toYaml }}", "did you mean `to_yaml`?"),
        ("{{ values.a | b64enc }}", "use `b64encode`"),
        ("{{ $labels.pod }}", "`{% raw %}`"),
        ("{{ values.items() }}", "use the filter `| items`"),
    ] {
        let found = render_error(template, json!({}));
        assert!(found.starts_with("templates/a.yaml:1:") && found.contains(advice), "{found}");
    }
}

#[test]
fn escaping_cannot_be_switched_off_and_mistakes_are_found_at_load() {
    check(&[
        (
            "{% if false %}{{ 1 | safe }}{% endif %}",
            "1:22: there is no filter `safe` (a value is never read as YAML",
        ),
        ("{{ [values.password] | map('safe') }}", "1:24: unknown filter"),
        ("{% autoescape false %}{% endautoescape %}", "1:4: `autoescape` is not available"),
        (
            "{% if false %}{% include 'a.yml' %}{% endif %}",
            "1:26: there is no template `a.yml` (did you mean `a.yaml`?)",
        ),
        ("labels:\n  {{- values.image }}", "2:3: `{{-` joins the value to the key above it"),
        ("{{ 1 is defnied }}", "1:9: there is no test `defnied` (did you mean `defined`?)"),
        ("a: \u{fdd0}0\u{fdd2}", "1:4: the characters U+FDD0"),
    ]);
}

#[test]
fn recursion_and_sizes_are_bounded() {
    assert_eq!(evaluate("range(100000) | length", json!({})), 100_000);
    assert_eq!(evaluate(&format!("{}1{}", "(".repeat(32), ")".repeat(32)), json!({})), 1);
    let grow = |step| {
        format!(
            "{{% set n = namespace(v='a') %}}{{% for _ in range(200) %}}{step}{{% endfor %}}{{{{ n.v }}}}"
        )
    };
    for (template, expected) in [
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "nest too deeply"),
        ("{% include 'a.yaml' %}".into(), "nest too deeply"),
        ("{{ range(100001) }}".into(), "range has too many elements"),
        (format!("{{{{ {} }}}}", "(".repeat(33)), "brackets nest more than 32 deep"),
        (format!("{{{{ 1{} }}}}", "|abs".repeat(101)), "chains more than 100 operations"),
        (grow("{% set n.v = [n.v] %}"), "`n.v` nests more than 100 deep"),
        (grow("{% set n.v %}[{{ n.v }}]{% endset %}"), "blocks nest more than 50 deep"),
        (grow("{% set n.v %}x{{ n.v }}{{ n.v }}{% endset %}"), "prints more than 32 MiB"),
    ] {
        let found = render_error(&template, json!({}));
        assert!(found.contains(expected), "{found}");
    }
}
