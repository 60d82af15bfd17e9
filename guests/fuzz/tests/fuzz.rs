//! The guests, run natively on damaged input. A panic here would be a trap in a cluster.

#![cfg(test)]

#[path = "../../../tests/fuzz/mod.rs"]
mod mutation;

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use mutation::fuzz;
use plimsoll_cel::{Arena, Env, Scope, json};
use plimsoll_sdk::{
    Facts,
    admission::Admitter,
    csr::{self, Approver},
    node::{self, Configurator},
    render::{self, Renderer},
};
use serde_json::{Value, json};

const POD: &str = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"é\n","labels":{"a":"b"}},"spec":{"containers":[
{"name":"a","image":"r.example:1/a:b","ports":[{"containerPort":80}],"resources":{"limits":{"cpu":0.5,"memory":"1.5Gi","a/b":"12e3"}}}]}}"#;

fn file(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

/// The files of a folder, each with its path from that folder's parent.
fn folder(path: &str) -> Vec<(String, Vec<u8>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    let name = |entry: &fs::DirEntry| {
        format!("{}/{}", root.file_name().unwrap().display(), entry.file_name().display())
    };
    let entries = fs::read_dir(&root).unwrap().flatten();
    let mut all: Vec<_> =
        entries.filter_map(|it| Some((name(&it), fs::read(it.path()).ok()?))).collect();
    all.sort();
    all
}

fn yaml(path: &str) -> Value {
    plimsoll_yaml::read_one(&file(path)).unwrap().unwrap().value
}

#[test]
fn fuzzed_yaml_is_refused_or_survives_being_written_and_read() {
    let samples = [
        "policies/examples/web/values.yaml",
        "policies/examples/unbounded/legacy/tests/cases.yaml",
    ]
    .map(file);
    let more = ["a: |+\n  b\n\nc: >-\n d\n e\n? f\n: !!str 0x1\n---\n- \"\\x41\\\n b\"\n- [1_0, .inf, 1:30]\n", POD].map(Vec::from);
    fuzz(&[samples, more].concat(), 3000, |input| {
        let Ok(documents) = plimsoll_yaml::read_all(input) else { return false };
        for document in documents {
            let written = plimsoll_yaml::to_string(&document.value);
            assert_eq!(
                plimsoll_yaml::read_one(written.as_bytes()).unwrap().unwrap().value,
                document.value
            );
        }
        true
    });
}

#[test]
fn fuzzed_json_is_read_wherever_another_parser_reads_it() {
    fuzz(&[POD, r#"["\ud83d\ude00",-0,1E2,true,null,{}]"#], 10_000, |input| {
        let (text, arena) = (String::from_utf8_lossy(input), Arena::new());
        let is_read = json::parse(&arena, &text).is_ok();
        assert!(is_read || serde_json::from_str::<Value>(&text).is_err());
        is_read
    });
}

#[test]
fn fuzzed_objects_are_refused_or_defaulted_idempotently() {
    let schema =
        plimsoll_defaults::Schema::Builtin(plimsoll_defaults::Builtin::find("v1", "Pod").unwrap());
    fuzz(&[POD], 5000, |input| {
        let Ok(mut object) = serde_json::from_slice::<Value>(input) else { return false };
        let is_read = object.is_object() && schema.apply(&mut object).is_ok();
        let mut again = object.clone();
        assert!(
            !is_read || (schema.apply(&mut again).is_ok() && again == object),
            "{again} from {object}"
        );
        is_read
    });
}

/// These reach the parsers of patterns, quantities, times, URLs, networks, versions and formats.
#[test]
fn fuzzed_expressions_are_refused_or_evaluated() {
    let text = String::from_utf8(file("guests/cel/tests/expressions.txt")).unwrap();
    let samples: Vec<_> =
        text.lines().filter(|it| !it.is_empty() && !it.starts_with(['#', ' '])).collect();
    let mut env = Env::new();
    let object = env.variable("object");
    fuzz(&samples, 10_000, |input| {
        let Ok(program) = env.compile(&String::from_utf8_lossy(input)) else { return false };
        let arena = Arena::new();
        let mut scope = Scope::new(&env, &arena);
        scope.set(object, json::parse(&arena, POD).unwrap());
        scope.eval(&program).is_ok()
    });
}

#[test]
fn fuzzed_policies_are_refused_or_loaded() {
    fuzz(&[file("host/cli/starters/admission/policy.yaml")], 2000, |input| {
        plimsoll_admission::Admission::load([("a.yaml", input)].into_iter().collect(), json!({}))
            .is_ok()
    });
}

#[test]
fn fuzzed_certificate_requests_get_a_verdict() {
    let rules = "{signers: [a.example/b], rules: [{name: any, condition: request.parsed, decision: approve, message: parsed}]}";
    let rules = plimsoll_csr::Rules::load([("rules.yaml", rules)].into_iter().collect(), json!({}))
        .unwrap()
        .0;
    let decode = |name| {
        let pem =
            String::from_utf8(file(&format!("guests/csr/tests/csr/requests/{name}.csr"))).unwrap();
        BASE64_STANDARD
            .decode(pem.lines().filter(|it| !it.starts_with('-')).collect::<String>())
            .unwrap()
    };
    fuzz(
        &["everything", "ed25519", "p256-compressed", "rsa1024-sha1", "pss-sha256"].map(decode),
        1500,
        |input| {
            let pem = format!(
                "-----BEGIN CERTIFICATE REQUEST-----\n{}\n-----END CERTIFICATE REQUEST-----\n",
                BASE64_STANDARD.encode(input)
            );
            let request = json!({"metadata": {"name": "a"}, "spec": {"signerName": "a.example/b", "request": BASE64_STANDARD.encode(pem)}});
            let verdict = rules.decide(
                &request.to_string(),
                "2030-01-01T00:00:00Z",
                &csr::Options {},
                &Facts::default(),
            );
            verdict.unwrap().decision == csr::Decision::Approve
        },
    );
}

#[test]
fn fuzzed_node_files_are_refused_or_normalized_idempotently() {
    let files = [folder("policies/node/base"), folder("policies/node-aks/rules")].concat();
    let module = plimsoll_node::Node::load(
        files.into_iter().collect(),
        yaml("policies/node-aks/values.yaml"),
    )
    .unwrap()
    .0;
    let normalize = |content: &[u8]| {
        let request =
            node::Request { kubernetes_version: Some("1.34".into()), ..node::Request::default() };
        let input = node::File { path: "input".into(), content: content.into() };
        let answer = module.configure(request, vec![input], &Facts::default()).ok()?;
        answer
            .files
            .into_iter()
            .next()
            .filter(|_| answer.details.refusals.is_empty())
            .map(|it| it.content)
    };
    let samples = [
        "--max-pods=30 --network-plugin cni \\\n --eviction-hard='memory.available<1Gi,nodefs.available<5%' --node-labels=\"a=b\"",
        "# a\nKUBELET_FLAGS=\"--feature-gates=A=true,DynamicKubeletConfig=false --register-with-taints=a=b:NoSchedule\"\nexport B='c'\n",
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration # a\nfeatureGates: {CPUManager: true}\nkubeReserved:\n  cpu: 100m\n",
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n  - {name: network-plugin, value: cni}\n  - name: v\n    value: '2'\n",
        r#"{"version":"v1","kubelet_config":{"kubelet_flags":{"--network-plugin":"cni"},"kubeletConfigFileConfig":{"maxPods":"30"}}}"#,
    ];
    fuzz(&samples, 2000, |input| {
        normalize(input).is_some_and(|once| {
            let twice = normalize(&once).map(|it| String::from_utf8_lossy(&it).into_owned());
            assert_eq!(twice.as_deref(), Some(&*String::from_utf8_lossy(&once)));
            true
        })
    });
}

#[test]
fn fuzzed_templates_are_refused_or_rendered() {
    let (files, values) =
        (folder("policies/examples/web/templates"), yaml("policies/examples/web/values.yaml"));
    let (helpers, samples): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|it| it.0.contains("/_"));
    fuzz(&Vec::from_iter(samples.into_iter().map(|it| it.1)), 1000, |input| {
        let files =
            helpers.iter().cloned().chain([("templates/a.yaml".to_owned(), input.to_vec())]);
        let request = render::Request { values: values.clone(), ..render::Request::default() };
        plimsoll_render::Render::load(files.collect())
            .is_ok_and(|it| it.0.render(request, &Facts::default()).is_ok())
    });
}

#[test]
fn fuzzed_yaml_is_refused_or_read_as_helm_reads_it() {
    let odd = "a: |+\n  b\n\nc: >-\n d\n e\n? f\n: !!str 0x1\ng: \"\\x41\\\nb\"\nh: &x [1_0, {<<: {i: 'j'}}]\nk: *x\r\nl: |\n m";
    fuzz(&[odd, POD, "%YAML 1.1\n%TAG !a! tag:b,2000:\n--- !a!c\n- d\n...\n"], 10_000, |input| {
        plimsoll_yaml::helm::read(&String::from_utf8_lossy(input)).is_ok()
    });
}

#[test]
fn fuzzed_charts_are_refused_or_rendered() {
    use plimsoll_sdk::contract::chart::Fact;
    let mut files = folder("tests/charts/store/templates");
    files.extend(
        ["Chart.yaml", "values.yaml"]
            .map(|it| (it.into(), file(&format!("tests/charts/store/{it}")))),
    );
    let calls = r#"{{ $a := dict "b" (list 1 2.5 'c' nil) }}{{ range $k, $v := $a }}{{ if not $k }}{{ break }}{{ end }}
# {{ printf "%-5.2f|%+q|%[1]x" 1.5 "é" }} {{ slice $v 1 3 | toJson | trunc -4 | abbrev 5 | wrap 2 | quote }}{{ end }}
# {{ semverCompare ">=1.2 <3 || ~4.x" "1.5.0-a" }} {{ regexReplaceAll "(?i)a(b*)" "ab" "${1}" }} {{ substr 1 2 "abc" }}
# {{ dateInZone "Jan _2 15:04" 0 "UTC" }} {{ urlParse "a://b/c?d" }} {{ tpl "{{ .Values }}" . }} {{ div 7 2 }}"#;
    let mut facts = Facts::default();
    for (fact, reply) in
        [(Fact::Release, "{}"), (Fact::Capabilities, "{}"), (Fact::Seed, r#"{"secret":"s"}"#)]
    {
        facts.insert(&fact.query(), Some(reply.into()));
    }
    let samples = [
        calls.into(),
        file("tests/charts/store/templates/deployment.yaml"),
        file("tests/charts/store/templates/hooks.yaml"),
    ];
    fuzz(&samples, 5000, |input| {
        let files = files.iter().cloned().chain([("templates/fuzzed.yaml".into(), input.into())]);
        let loaded = plimsoll_chart::Helm::load(files.collect());
        loaded.is_ok_and(|(chart, _)| chart.render(render::Request::default(), &facts).is_ok())
    });
}
