//! What Helm draws at random comes from the seed, and what it looks up from facts.

use plimsoll_sdk::{Stop, contract::facts::Query};
use serde_json::{Value, json};

use crate::{Chart, config_map};

fn data(chart: &Chart) -> Value {
    chart.render().unwrap().pop().unwrap()["data"].take()
}

fn chart(entries: &str) -> Chart {
    Chart::new(&[("templates/secret.yaml", &config_map("a", entries))])
}

/// If this fails, the change would alter passwords in running clusters.
#[test]
fn derived_values_are_the_same_in_every_release() {
    let entries = "text: {{ randAlphaNum 12 }}\nid: {{ uuidv4 }}\nnumber: '{{ randInt 0 1000 }}'\n\
        bytes: {{ randBytes 6 }}\nkey: {{ genPrivateKey \"ed25519\" | sha256sum | trunc 8 | quote }}\n\
        hash: {{ htpasswd \"me\" \"secret\" }}\ntime: {{ now | quote }}";
    let expected = json!({
        "text": "4Iqc2TEfWv8B",
        "id": "85f21790-621e-4f34-83da-a1c971cd64c6",
        "number": "646",
        "bytes": "BkkBt558",
        "key": "ed23b63f",
        "hash": "me:$2a$10$q7s96yfhc7zkVl53ucWb/.AS3d3wWTRNNPCai5.M.Qz7nnz87W4qa",
        "time": "2026-01-01 00:00:00 +0000 UTC",
    });
    assert_eq!(data(&chart(entries)), expected);
}

#[test]
fn another_seed_release_or_call_gives_another_value() {
    let first = chart(
        "a: {{ randAlphaNum 16 }}\nb: {{ randAlphaNum 16 }}\nc: {{ range 2 }}{{ randAlpha 8 }}{{ randAlpha 8 }}{{ end }}",
    );
    let (mut reseeded, mut renamed) = (first.clone(), first.clone());
    (reseeded.seed.secret, renamed.release.name) = ("other".into(), "other".into());
    let all = [data(&first), data(&reseeded), data(&renamed)];
    let mut texts = Vec::new();
    for data in &all {
        texts.extend(["a", "b"].map(|key| data[key].as_str().unwrap().as_bytes()));
        texts.extend(data["c"].as_str().unwrap().as_bytes().chunks(8));
    }
    assert_eq!(std::collections::BTreeSet::from_iter(&texts).len(), 18);
    assert_eq!(data(&first), all[0]);
}

#[test]
fn editing_other_values_or_upgrading_the_chart_changes_no_password() {
    let helper = "{{ define \"password\" }}{{ randAlphaNum 16 }}{{ end }}";
    let old = "{{ $root := randAlphaNum 16 }}root: {{ $root }}\nadmin: {{ include \"password\" . }}\n\
        {{ range .Values.users }}{{ .name }}: {{ randAlphaNum 16 }}\n{{ end }}";
    let before = chart(old).with("templates/_a", helper).given(json!({"users": [{"name": "bo"}]}));
    let added = "{{ $new := randAlphaNum 16 }}first: {{ include \"password\" . }}\nsecond: {{ randAlphaNum 16 }}\n";
    let after = chart(&[added, old].concat())
        .with("Chart.yaml", "{apiVersion: v2, name: renamed, version: 2.0.0}")
        .with("templates/_b", &format!("{{{{/* moved */}}}}\n{helper}"))
        .with("templates/more.yaml", &config_map("more", "admin: {{ include \"password\" . }}"))
        .given(json!({"users": [{"name": "al"}, {"name": "bo"}]}));
    let (before, after) = (data(&before), data(&after));
    for key in ["root", "admin", "bo"] {
        assert_eq!(before[key], after[key], "{key}");
    }
    assert_ne!(after["al"], after["bo"]);
}

#[test]
fn a_checksum_is_that_of_the_file_as_it_is_rendered() {
    let copy = "text: {{ (include (print $.Template.BasePath \"/secret.yaml\") . | fromYaml).data.password }}";
    let objects = chart("password: {{ randAlpha 16 }}")
        .with("templates/a.yaml", &config_map("b", copy))
        .render()
        .unwrap();
    assert_eq!(objects[0]["data"]["text"], objects[1]["data"]["password"]);
}

#[test]
fn a_kept_value_replaces_the_derived_one() {
    let mut chart = chart("password: {{ randAlpha 4 | upper }}");
    let (_, details) = chart.render_with(&chart.facts()).unwrap();
    chart.seed.kept.insert(details.generated[0].id.clone(), "kept".into());
    assert_eq!(data(&chart)["password"], "KEPT");
}

#[test]
fn without_a_seed_nothing_is_made_up_and_no_error_shows_a_password() {
    let mut unseeded = chart("a: {{ randAlpha 4 }}");
    unseeded.seed.secret.clear();
    assert_eq!(
        unseeded.render().unwrap_err().message,
        "`randAlpha`: there is no seed to derive it from"
    );
    let leaking = chart("{{ $a := randAlpha 9 }}{{ fail (cat $a (b64enc $a)) }}");
    assert_eq!(leaking.render().unwrap_err().message, "the chart refuses: [redacted] [redacted]");
}

#[test]
fn lookup_asks_for_facts_and_never_takes_a_missing_one_for_absent() {
    let mut chart = chart(
        "old: {{ required \"gone\" (lookup \"v1\" \"Secret\" .Release.Namespace \"db\").data.password }}\n\
         nodes: '{{ range (lookup \"v1\" \"Node\" \"ignored\" \"\").items }}{{ .count }}{{ end }}'",
    );
    chart.release.has_cluster = true;
    let mut facts = chart.facts();
    let mut replies = [
        json!({"data": {"password": "abc"}}),
        json!({"resource": "nodes", "namespaced": false}),
        json!([{"count": 1_000_000}]),
    ]
    .into_iter();
    let mut asked = Vec::new();
    let objects = loop {
        let result: Result<_, Stop> = chart.render_with(&facts);
        let Some(query) = facts.take_missed().pop() else { break result.unwrap().0 };
        let query: Query = serde_json::from_str(&query).unwrap();
        facts.insert(&query, replies.next().map(|it| it.to_string()));
        asked.push(query.to_string());
    };
    assert_eq!(asked, ["Secret `shop/db`", "the kind `Node` of `v1`", "the Node objects"]);
    assert_eq!(objects[0]["data"], json!({"old": "abc", "nodes": "1000000"}));
}
