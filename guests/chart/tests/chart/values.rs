//! Values, subcharts, files and the order of objects are Helm's.

use serde_json::{Value, json};

use crate::{Chart, config_map, generator::Generator, seeds};

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|it| it["metadata"]["name"].as_str().unwrap()).collect()
}

/// Values for a chart whose subcharts are `children`. Their few keys often collide.
fn random_values(generator: &mut Generator, children: &[&str], depth: u32) -> Value {
    let mut values = json!({});
    for key in ["a", "b", "global", "enabled"].iter().chain(children) {
        values[key] = match (generator.rng.u8(..9), *key) {
            (..4, _) => continue,
            (4, "a" | "b") => Value::Null,
            (_, "enabled") => generator.rng.bool().into(),
            (5, "a" | "b") => generator.rng.u8(..).into(),
            (_, "a" | "b" | "global") if depth == 0 => json!({"x": generator.rng.u8(..)}),
            (_, "a" | "b" | "global") => random_values(generator, &[], depth - 1),
            (_, "leaf") => random_values(generator, &[], depth),
            _ => random_values(generator, &["leaf"], depth),
        };
    }
    values
}

#[test]
fn generated_values_merge_as_in_helm() {
    let show = config_map(
        "{{ .Chart.Name }}",
        "values: {{ toJson .Values | quote }}\nchart: {{ toJson .Chart | quote }}",
    );
    let root = "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n\
        - {name: db, version: 1.x, condition: 'db.enabled,global.enabled', import-values: [{child: a, parent: b.a}]}\n\
        - {name: db, version: ^1, alias: copy, tags: [extra, other], import-values: [data]}";
    let middle = "{apiVersion: v2, name: db, version: 1.2.0, dependencies: [{name: leaf, version: '*', condition: leaf.enabled}]}";
    for seed in seeds(1200, 30) {
        let mut generator = Generator::new(seed);
        let mut values = |children: &[&str]| random_values(&mut generator, children, 1);
        let (mut own, mut user) = (values(&["leaf"]), values(&["db", "copy"]));
        own["exports"] = json!({"data": values(&[])});
        user["tags"] = json!({"extra": seed % 3 == 0, "other": seed % 5 == 0});
        let chart = Chart::new(&[
            ("Chart.yaml", root),
            ("values.yaml", &values(&["db", "copy"]).to_string()),
            ("templates/show.yaml", &show),
            ("charts/db/Chart.yaml", middle),
            ("charts/db/values.yaml", &own.to_string()),
            ("charts/db/templates/show.yaml", &show),
            ("charts/db/charts/leaf/Chart.yaml", "{name: leaf, version: 0.1.0}"),
            ("charts/db/charts/leaf/values.yaml", &values(&[]).to_string()),
            ("charts/db/charts/leaf/templates/show.yaml", &show),
        ]);
        let chart = chart.given(user);
        assert_eq!(chart.render().unwrap(), chart.helm().unwrap(), "seed {seed}");
    }
}

#[test]
fn a_parents_definition_wins_and_a_library_renders_nothing() {
    let objects = Chart::new(&[
        ("templates/_names.tpl", "{{ define \"name\" }}parent{{ end }}{{ define \"kept\" }} {{ end }}"),
        ("templates/a.yaml", &config_map("a", "text: {{ include \"name\" . }}-{{ include \"kept\" . }}-{{ .Subcharts.lib.Chart.Type }}")),
        ("charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0, type: library}"),
        ("charts/lib/templates/_names.tpl", "{{ define \"name\" }}lib{{ end }}{{ define \"kept\" }}lib{{ end }}"),
        ("charts/lib/templates/never.yaml", "{{ broken"),
        ("charts/_old/junk", ""),
    ])
    .agreed();
    assert_eq!(objects[0]["data"]["text"], "parent-lib-library");
}

#[test]
fn files_and_capabilities_are_helms() {
    let entries = "glob: {{ (.Files.Glob \"conf/*.{ini,txt}\").AsConfig | quote }}\n\
        deep: {{ (.Files.Glob \"**.ini\").AsSecrets | quote }}\n\
        all: '{{ range $name, $_ := .Files }}{{ $name }} {{ end }}'\n\
        lines: {{ .Files.Lines \"conf/a.ini\" | toJson | quote }}\n\
        bytes: {{ print (.Files.GetBytes \"conf/b.txt\") (.Files.Get \"none\") | quote }}\n\
        version: '{{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.Minor }} {{ print .Capabilities.KubeVersion }}'\n\
        apis: {{ toJson .Capabilities.APIVersions | quote }}\n\
        has: '{{ .Capabilities.APIVersions.Has \"apps/v1\" }} {{ .Capabilities.APIVersions.Has \"apps/v1/Deployment\" }}'\n\
        rest: {{ list .Release .Template (lookup \"v1\" \"Secret\" \"a\" \"b\") | toJson | quote }}\n\
        semver: '{{ with semver \"v1.2.3-rc.1+b\" }}{{ .Minor }} {{ .IncPatch }} {{ .Compare (semver \"2\") }} {{ toJson . }}{{ end }}'\n\
        password: {{ derivePassword 1 \"long\" \"secret\" \"me\" \"a.example\" | quote }}\n\
        aes: {{ encryptAES \"key\" \"text\" | decryptAES \"key\" }}\n\
        toml: {{ fromToml \"a = 1\\n[[b]]\\nc = 'd'\" | toJson | quote }}\n\
        base64: {{ list (b64dec \"YQ\") (b64dec \"Y Q==\") (b64dec \"YR==\\n\") (b64dec \"YQ=\") (b64dec \"YQ==YQ==\") | toJson | quote }}";
    let objects = Chart::new(&[
        ("templates/a.yaml", &config_map("a", entries)),
        ("conf/a.ini", "one\r\ntwo\n"),
        ("conf/b.txt", "b"),
        ("conf/deep/c.ini", "c"),
        ("values.yaml", "{}"),
    ])
    .agreed();
    assert_eq!(objects[0]["data"]["all"], "conf/a.ini conf/b.txt conf/deep/c.ini ");
}

#[test]
fn objects_come_in_helms_order_without_tests() {
    let object = |kind: &str, name: &str, hook: &str| {
        let annotations = if hook.is_empty() { json!(null) } else { json!({"helm.sh/hook": hook}) };
        format!(
            "---{}\n",
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "annotations": annotations}})
        )
    };
    let first = [
        object("Job", "hook", "Pre-Install, post-upgrade"),
        object("Widget", "custom", ""),
        object("Service", "second", ""),
    ];
    let second = [
        object("Pod", "test", "test"),
        object("Pod", "odd", "crd-install"),
        object("Secret", "first", ""),
    ];
    let objects = Chart::new(&[
        ("templates/a.yaml", &(first.concat() + "---\n# only a comment\n")),
        ("templates/b/b.yaml", &second.concat()),
        ("templates/NOTES.txt", "not: [yaml"),
        (
            "crds/a.yaml",
            "apiVersion: v1\nkind: CustomResourceDefinition\nmetadata: {name: '{{ raw }}'}",
        ),
    ])
    .agreed();
    assert_eq!(names(&objects), ["{{ raw }}", "first", "second", "custom", "hook"]);
}

#[test]
fn yaml_that_only_helm_takes_is_read_as_it_reads_it() {
    let text =
        config_map("a", "twice: first\ntwice: second\nloose: \"one") + "two\"\nmore: [a,\nb]\n";
    let objects = Chart::new(&[("templates/a.yaml", &text)]).agreed();
    assert_eq!(objects[0]["data"], json!({"twice": "second", "loose": "one two"}));
}

#[test]
fn a_number_is_an_integer_only_where_the_host_says() {
    let mut chart = Chart::new(&[(
        "templates/a.yaml",
        &config_map("a", "text: '{{ .Values.a }} {{ .Values.ab }}'"),
    )]);
    chart.release.integers = vec!["/a".into()];
    let objects = chart.given(json!({"a": 1_000_000, "ab": 1_000_000})).render().unwrap();
    assert_eq!(objects[0]["data"]["text"], "1000000 1e+06");
}
