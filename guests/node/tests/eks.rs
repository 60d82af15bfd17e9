//! EKS user data, in and out.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod support;

use std::{
    io::{Read, Write},
    process::{Command, Stdio},
    sync::LazyLock,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use plimsoll_node::Node;
use plimsoll_sdk::{
    Diagnostic, Facts, Stop,
    node::{Answer, Configurator, Diff, ExtraFile, File, Join, Render, Request},
};
use serde_json::{Value, json};

const HEAD: &str = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n";
const CLUSTER: &str = "  cluster: {name: shop, apiServerEndpoint: 'https://api.example.com', \
                       certificateAuthority: Y2E=, cidr: 10.100.0.0/16}\n";
const NODEADM: &str = "Content-Type: application/node.eks.aws";
const SCRIPT: &str = "Content-Type: text/x-shellscript; charset=\"us-ascii\"";
const STALE: &str = "      - --network-plugin=cni\n";

thread_local! {
    static NODE: LazyLock<Node> = LazyLock::new(|| support::module("node"));
}

fn run(request: Request, inputs: &[&[u8]]) -> Result<Answer, String> {
    let request = Request { kubernetes_version: Some("1.32".into()), ..request };
    let files = inputs.iter().map(|it| File { path: "data".into(), content: it.to_vec() });
    match NODE.with(|node| node.configure(request, files.collect(), &Facts::default())) {
        Ok(answer) if answer.details.refusals.is_empty() => Ok(answer),
        Ok(answer) => Err(said(&answer.details.refusals)),
        Err(Stop::Error(problems)) => Err(said(&problems)),
        Err(other) => panic!("{other:?}"),
    }
}

fn said(problems: &[Diagnostic]) -> String {
    problems.iter().map(|it| format!("{it} {}\n", it.help.clone().unwrap_or_default())).collect()
}

fn normalized(input: impl AsRef<[u8]>) -> Vec<u8> {
    run(Request::default(), &[input.as_ref()]).unwrap().files.remove(0).content
}

fn normalized_text(input: &str) -> String {
    String::from_utf8(normalized(input)).unwrap()
}

#[track_caller]
fn assert_refused(input: impl AsRef<[u8]>, reason: &str) {
    let said = run(Request::default(), &[input.as_ref()]).unwrap_err();
    assert!(said.contains(reason), "`{reason}` is not in: {said}");
}

fn warnings(input: &str) -> String {
    said(&run(Request::default(), &[input.as_bytes()]).unwrap().details.warnings)
}

fn render(input: &str, format: &str, render: Render) -> Result<Vec<u8>, String> {
    let render = Some(Render { formats: vec![format.into()], ..render });
    run(Request { render, ..Request::default() }, &[input.as_bytes()])
        .map(|mut it| it.files.remove(0).content)
}

fn config(spec: &str) -> String {
    format!("{HEAD}{spec}")
}

fn with_flags(entries: &str) -> String {
    config(&format!("{CLUSTER}  kubelet:\n    flags:\n{entries}"))
}

fn multipart(parts: &[(&str, &str)]) -> String {
    let parts: String =
        parts.iter().map(|(head, body)| format!("--//\n{head}\n\n{body}\n")).collect();
    format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n{parts}--//--\n")
}

fn bootstrap(lines: &str, arguments: &str) -> String {
    format!("#!/bin/bash\n{lines}\n/etc/eks/bootstrap.sh shop {arguments}\n")
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn gunzip(bytes: &[u8]) -> String {
    let mut text = String::new();
    GzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    text
}

fn pipe(program: &str, script: &str, input: &[u8]) -> String {
    let mut command = Command::new(program);
    let mut child =
        command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} failed: {script}");
    String::from_utf8(output.stdout).unwrap()
}

/// The type and text of each part, as Python's mail library finds them for cloud-init.
fn parts(data: &[u8]) -> Value {
    let script = "
import email, gzip, json, sys
unpack = lambda data: gzip.decompress(data) if data[:2] == b'\\x1f\\x8b' else data
message = email.message_from_bytes(unpack(sys.stdin.buffer.read()))
assert not message.defects
print(json.dumps([[it.get_content_type(), unpack(it.get_payload(decode=True)).decode()] for it in message.get_payload()]))";
    serde_json::from_str(&pipe("python3", script, data)).unwrap()
}

#[test]
fn only_the_edited_line_of_multipart_data_changes() {
    let stale = with_flags(&format!("      - --v=2 # kept\n{STALE}"));
    let data = multipart(&[(SCRIPT, "#!/bin/sh\necho é\n"), (NODEADM, &stale)]) + "epilogue";
    assert_eq!(normalized_text(&data), data.replace(STALE, ""));
    let windows = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(normalized_text(&windows(&data)), windows(&data.replace(STALE, "")));
    // Terraform ends its own lines with CRLF, and leaves the parts' lines alone.
    let terraform =
        |body: &str| windows(&multipart(&[(NODEADM, "BODY")])).replace("BODY", body.trim_end());
    assert_eq!(normalized_text(&terraform(&stale)), terraform(&stale.replace(STALE, "")));
}

#[test]
fn encoded_data_and_parts_come_back_in_their_encoding() {
    let stale = with_flags(&format!("      - --v=2\n{STALE}"));
    let (sound, data) = (stale.replace(STALE, ""), multipart(&[(NODEADM, &stale)]));
    assert_eq!(gunzip(&normalized(gzip(&data))), data.replace(STALE, ""));
    assert_eq!(normalized(gzip(&sound)), gzip(&sound));
    let base64 = |text: &str| BASE64_STANDARD.encode(text) + "\n";
    assert_eq!(normalized_text(&base64(&stale)), base64(&sound));

    let packed = multipart(&[(NODEADM, &BASE64_STANDARD.encode(gzip(&stale)))]);
    let out = normalized_text(&packed);
    assert_eq!(gunzip(&BASE64_STANDARD.decode(out.lines().nth(6).unwrap()).unwrap()), sound);

    let head = format!("{NODEADM}\nContent-Transfer-Encoding: quoted-printable");
    let out = normalized(multipart(&[(&head, &stale.replace('=', "=3D"))]));
    assert_eq!(parts(&out)[0][1].as_str().unwrap().replace('\r', ""), sound);
}

#[test]
fn refuses_what_unpacks_beyond_the_limit_or_not_at_all() {
    assert_refused(gzip(" ".repeat((4 << 20) + 1)), "unpacks to more than 4 MiB");
    assert_refused(&gzip(config(CLUSTER))[..30], "cannot be unpacked");
    assert_refused(multipart(&[(SCRIPT, ""); 257]), "more than 256 parts");
}

#[test]
fn node_configs_are_checked_as_one_node() {
    let soft = config("  kubelet: {config: {evictionSoft: {memory.available: 1Gi}}}\n");
    let grace = config("  kubelet: {config: {evictionSoftGracePeriod: {memory.available: 1m}}}\n");
    let cluster = config(CLUSTER);
    assert_eq!(
        warnings(&multipart(&[(NODEADM, &soft), (NODEADM, &cluster), (NODEADM, &grace)])),
        ""
    );
    assert_refused(multipart(&[(NODEADM, &soft), (NODEADM, &cluster)]), "evictionSoftGracePeriod");
    assert_refused(multipart(&[(NODEADM, &soft), (NODEADM, &cluster)]), "data:10:");
}

#[test]
fn node_configs_merge_as_in_nodeadm() {
    let first = config(&format!(
        "{CLUSTER}  featureGates: {{FastImagePull: true}}\n  kubelet:\n    flags: [--v=2, --node-labels=a=b]\n    \
         config: {{failSwapOn: true, clusterDNS: [10.0.0.1], kubeReserved: {{cpu: 1m}}}}\n"
    ));
    let second = config(
        "  cluster: {name: ''}\n  featureGates: {FastImagePull: false}\n  kubelet:\n    flags: [--v=3, --node-labels=c=d]\n    \
         config: {failSwapOn: false, clusterDNS: [10.0.0.2], kubeReserved: {memory: 1Gi}}\n",
    );
    let merged = config(&format!(
        "{CLUSTER}  featureGates: {{FastImagePull: false}}\n  kubelet:\n    flags: [--v=3, '--node-labels=a=b,c=d']\n    \
         config: {{failSwapOn: false, clusterDNS: [10.0.0.2], kubeReserved: {{cpu: 1m, memory: 1Gi}}}}\n"
    ));
    let differences = |a: &str| {
        let request = Request { diff: Some(Diff::default()), ..Request::default() };
        run(request, &[a.as_bytes(), merged.as_bytes()]).unwrap().details.differences.len()
    };
    assert_eq!(differences(&multipart(&[(NODEADM, &first), (NODEADM, &second)])), 0);
    assert_eq!(differences(&multipart(&[(NODEADM, &second), (NODEADM, &first)])), 4);
}

#[test]
fn an_edit_reaches_every_part_that_needs_it() {
    let gate = "        TTLAfterFinished: true\n";
    let part = |flag: &str| {
        let gates = format!("    config:\n      featureGates:\n        NodeSwap: true\n{gate}");
        with_flags(&format!("{STALE}      - {flag}\n{gates}"))
    };
    let data = multipart(&[(NODEADM, &part("--v=2")), (NODEADM, &part("--max-pods=9"))]);
    assert_eq!(normalized_text(&data), data.replace(STALE, "").replace(gate, ""));
}

#[test]
fn an_overridden_value_must_still_have_its_type() {
    let twice = |first: &str| multipart(&[(NODEADM, &config(first)), (NODEADM, &config(CLUSTER))]);
    assert_refused(twice("  cluster: {name: 7}\n"), "`spec.cluster.name` must be a string");
    assert_refused(twice("  cluster: {certificateAuthority: a-b}\n"), "must be base64");
    assert_eq!(warnings(&twice("  cluster: {cidr: later}\n")), "");
}

#[test]
fn refuses_multipart_data_that_nodeadm_cannot_read() {
    let data = multipart(&[(NODEADM, &config(CLUSTER)), (SCRIPT, "#!/bin/sh")]);
    for (from, to, reason) in [
        ("--//--\n", "", "no closing boundary"),
        ("--//--\n", "--//--\r\n", "end differently"),
        ("\"//\"", "//", "`Content-Type` is malformed"),
        ("\"//\"", "\"other\"", "no line of the user data is the boundary"),
        ("; boundary=\"//\"", "", "name no multipart boundary"),
        ("ascii\"\n\n", "ascii\"\n", "put an empty line after the headers"),
        ("MIME-Version", "\nMIME-Version", "very start of its first line"),
        ("ascii\"\n", "ascii\"\r\r\n", "two carriage returns"),
        ("kind: NodeConfig", "kind: Other", "expects a NodeConfig"),
        ("application/node.eks.aws", "text/yaml", "a MIME part of type `application/node.eks.aws`"),
    ] {
        assert_refused(data.replacen(from, to, 1), reason);
    }
    assert!(warnings(&format!("\u{feff}{data}")).contains("byte order mark"));
    let unmarked = |data: &str| data.replace("MIME-Version: 1.0\n", "");
    assert!(warnings(&unmarked(&data)).contains("no `MIME-Version`"));
    assert_refused(unmarked(&multipart(&[(SCRIPT, &bootstrap("", ""))])), "no `MIME-Version`");
    // cloud-init alone is content.
    let open = multipart(&[(SCRIPT, &bootstrap("", ""))]).replace("--//--\n", "");
    assert!(warnings(&open).contains("no closing boundary"));
}

#[test]
fn a_second_document_is_never_lost_in_silence() {
    let (first, second) = (config(CLUSTER), config("  kubelet: {flags: [--v=2]}\n"));
    let both = format!("{first}---\n{second}");
    assert!(warnings(&both).contains("only the first document of a file"));
    let kind = "application/node.eks.aws";
    let data = render(&both, "nodeadm", Render::default()).unwrap();
    assert_eq!(parts(&data), json!([[kind, first], [kind, second]]));

    let part = multipart(&[(NODEADM, &both)]);
    assert!(warnings(&part).contains("only the first document of a part"));
    assert!(render(&part, "nodeadm", Render::default()).unwrap_err().contains("a part of its own"));
}

#[test]
fn json_that_only_yaml_takes_is_named() {
    for text in [
        "{\n\"version\": \"v1\",\n}",
        "{\"apiVersion\": \"node.eks.aws/v1alpha1\",\n\"kind\": \"NodeConfig\",\n}",
        "{\"apiVersion\": \"kubelet.config.k8s.io/v1beta1\",\n\"kind\": \"KubeletConfiguration\",\n}",
    ] {
        assert_refused(text, "data:3:1: the node reads this as JSON, which it is not: a comma");
    }
    assert_refused("{'version': 'v1'}", "double quotes");
    assert_refused("{\"version\": \"v1\" # why\n}", "no comments");
}

#[test]
fn a_scripts_flags_are_edited_inside_their_quotes() {
    let stale = "--feature-gates=TTLAfterFinished=true,NodeSwap=true";
    for (lines, before, after) in [
        ("", "'--network-plugin=cni --v=2'", "'--v=2'"),
        ("", "\"--v=2 \\\n  --network-plugin cni\"", "\"--v=2\""),
        ("", "'--v=2 \\\n  --network-plugin=cni \\\n  --max-pods=9'", "'--v=2 \\\n  --max-pods=9'"),
        ("", "\"--node-labels=\\\"a=b\\\" --logtostderr\"", "\"--node-labels=\\\"a=b\\\"\""),
        ("", "--v=2\\ --logtostderr", "--v=2"),
        ("", "--logtostderr", "''"),
        ("", &format!("'{stale}'"), "'--feature-gates=NodeSwap=true'"),
        (
            "",
            "'--feature-gates=\"NodeSwap=true,TTLAfterFinished=true\"'",
            "'--feature-gates=\"NodeSwap=true\"'",
        ),
        ("P=cni", "\"--v=2 --network-plugin=$P\"", "\"--v=2\""),
        ("N=$(nproc)", "\"--logtostderr --max-pods=${N}\"", "\"--max-pods=${N}\""),
    ] {
        let script = |value: &str| {
            bootstrap(lines, &format!("\\\n  --kubelet-extra-args {value} >log 2>&1"))
        };
        assert_eq!(normalized_text(&script(before)), script(after));
        let part = |value| multipart(&[(SCRIPT, &script(value))]).replace('\n', "\r\n");
        assert_eq!(normalized_text(&part(before)), part(after));
    }
    let script =
        |flags| bootstrap(&format!("A='{flags}'\nA+=' --v=2'"), "--kubelet-extra-args \"$A\"");
    assert_eq!(normalized_text(&script("--max-pods=9 --logtostderr")), script("--max-pods=9"));
}

#[test]
fn a_script_gives_the_flags_that_bash_would() {
    for (lines, arguments) in [
        ("", "--kubelet-extra-args '--max-pods=1'\" --v=\"2 # --kubelet-extra-args '--v=9'"),
        ("A=3; B=\"--max-pods=$A\"\nexport C=${B}0", "--kubelet-extra-args \"$C --v=$A\""),
        ("A='--kubelet-extra-args --v=4'", "$A"),
        ("export KUBELET_EXTRA_ARGS='--v=5'", ""),
        (
            "cat >/dev/null <<-'END'\n\tit's /etc/eks/bootstrap.sh\n\tEND",
            "--kubelet-extra-args --v=6",
        ),
        (": $(echo \")\" '(') `echo \\`:\\`` $((1 << 2)) # don't", "--kubelet-extra-args --v=7"),
        ("f() { case $1 in a) : ;; esac; }\nV=8", "2>&1 --kubelet-extra-args --v=$V | cat"),
    ] {
        let script = bootstrap(lines, arguments);
        let stand_in = "bash -c 'echo \"${2-$KUBELET_EXTRA_ARGS}\"'";
        let given =
            pipe("bash", &script.replace("\n/etc/eks/bootstrap.sh", &format!("\n{stand_in}")), b"");
        let flags = render(&script, "kubelet-flags", Render::default()).unwrap();
        assert_eq!(String::from_utf8(flags).unwrap(), given, "{script}");
    }
}

#[test]
fn values_known_only_at_boot_are_named_and_the_rest_is_checked() {
    let script = |flags: &str| {
        bootstrap("Z=a\nif true; then Z=$(zone); fi", &format!("--kubelet-extra-args \"{flags}\""))
    };
    let sound = script("--node-labels=zone=$Z --max-pods $(nproc) $MORE");
    assert_eq!(normalized_text(&sound), sound);
    for subject in ["`--node-labels`", "`--max-pods`", "a part of `--kubelet-extra-args`"] {
        assert!(
            warnings(&sound).contains(&format!("{subject} depends on what is known only at boot"))
        );
    }
    assert_refused(script("--node-labels=zone=$Z --max-pods=many"), "data:4:");
    assert_refused(bootstrap("", "--kubelet-extra-args '--provider-id=${ID}'"), "not in single");

    assert_refused(bootstrap("", "--kubelet-extra-args '--node-ip=$IP'"), "not in single");
    assert_refused(bootstrap("", "--b64-cluster-ca '$CA'"), "`--b64-cluster-ca` has a placeholder");
    assert!(
        render(&sound, "kubelet-flags", Render::default()).unwrap_err().contains("gets at boot")
    );
    let gates = "--feature-gates=TTLAfterFinished=true,$MORE,VolumeSubpath=true";
    assert_refused(script(gates), "cannot be written back");

    let given = |lines: &str| bootstrap(lines, "--kubelet-extra-args \"$A\"");
    assert_refused(given("A=--v=x\ntest -f /a && A=\"$A --max-pods=9\""), "`--v`");
    assert!(warnings(&given("f() { A=--v=2; }\nA=--v=x\nf")).contains("known only at boot"));

    let jinja = bootstrap("", "--kubelet-extra-args '--provider-id={{ v1['instance_id'] }} --v=2'");
    assert_refused(&jinja, "a placeholder that nothing fills in");
    let template = format!("## template: jinja\n{jinja}");
    assert!(warnings(&template).contains("`--provider-id` depends on what is known only at boot"));
    let data = render(&template, "cloud-init", Render::default()).unwrap();
    assert_eq!(parts(&data), json!([["text/jinja2", template]]));
}

#[test]
fn refuses_a_script_that_loses_its_flags() {
    assert_refused(bootstrap("", "--kubelet-extra-args '--v=2"), "never closed");
    assert_refused(bootstrap("", "--kubelet-extra-args '--v=2\n--max-pods=9'"), "line break");
    assert_refused(bootstrap("", "--kubelet-extra-args"), "needs a value");
    assert_refused(bootstrap(&"#".repeat(256 << 10), ""), "larger than 256 KiB");
    assert_refused(bootstrap(&"/etc/eks/bootstrap.sh a\n".repeat(16), ""), "more than 16 places");
    let hidden = "#!/bin/sh\neval \"/etc/eks/bootstrap.sh a --kubelet-extra-args --v=2\"\n";
    assert_refused(hidden, "cannot be checked there");
}

#[test]
fn renders_every_field_and_part() {
    let whole = config(&format!(
        "{CLUSTER}  # é, and --PLIMSOLL-0\n  containerd: {{config: 'a = 1'}}\n  featureGates: {{FastImagePull: true}}\n  \
         instance: {{localStorage: {{strategy: RAID0}}}}\n"
    ));
    let script = bootstrap("", "--kubelet-extra-args --v=2");
    let data = multipart(&[(SCRIPT, "#!/bin/sh\n"), (NODEADM, &whole)]);
    for format in ["nodeadm", "cloud-init"] {
        let rendered = |input| render(input, format, Render::default()).unwrap();
        assert_eq!(parts(&rendered(&whole)), json!([["application/node.eks.aws", whole]]));
        assert_eq!(rendered(&data), data.as_bytes());
    }
    let rendered = render(&script, "cloud-init", Render::default()).unwrap();
    assert_eq!(parts(&rendered), json!([["text/x-shellscript", script]]));
}

#[test]
fn files_and_commands_become_scripts_around_the_inputs_own() {
    let folder = format!("{}/eks-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let file =
        ExtraFile { path: format!("{folder}/a"), content: "--//\n".into(), ..ExtraFile::default() };
    let extras = Render {
        files: vec![file],
        pre_commands: vec![format!("cat '{folder}/a'")],
        post_commands: vec!["echo after".into()],
        ..Render::default()
    };
    let run = |part: &Value, stand_ins: &str| {
        let script = part[1].as_str().unwrap().replace("/etc/plimsoll", &folder);
        pipe("bash", &format!("{stand_ins}\n{script}"), b"")
    };
    let input = multipart(&[(NODEADM, &config(CLUSTER))]).replace('\n', "\r\n");
    let data = render(&input, "nodeadm", extras.clone()).unwrap();
    assert_eq!(normalized(&data), data);
    let all = parts(&data);
    assert_eq!((&all[0], run(&all[1], "")), (&parts(input.as_bytes())[0], "--//\n".into()));
    let said = run(&all[2], r#"systemd-run() { echo "$@"; "${@: -2}"; }"#);
    assert!(said.contains("After=nodeadm-run.service") && said.ends_with("\nafter\n"), "{said}");

    let all = parts(&render(&bootstrap("", ""), "cloud-init", extras).unwrap());
    assert_eq!(run(&all[2], ""), "after\n");
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn large_data_is_compressed_in_a_way_that_its_readers_take() {
    let padding = "# padding\n".repeat(1000);
    let script = format!("#!/bin/sh\n{padding}");
    let aws = |text_only| Render { cloud: Some("aws".into()), text_only, ..Render::default() };
    for (spec, text_only, is_binary) in
        [(CLUSTER, false, true), (CLUSTER, true, false), ("  kubelet: {}\n", false, false)]
    {
        let large = config(spec) + &padding;
        let input = multipart(&[(NODEADM, &large), (SCRIPT, &script)]);
        let data = render(&input, "nodeadm", aws(text_only)).unwrap();
        assert!(data.len() <= 16384);
        assert_eq!(data.is_ascii(), !is_binary);
        let parts = parts(&data);
        assert_eq!(
            json!([parts[0], parts[1][1]]),
            json!([["application/node.eks.aws", large], script])
        );
    }
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..30_000).map(|_| random.alphanumeric()).collect();
    let said =
        render(&format!("{}# {noise}\n", config(CLUSTER)), "nodeadm", aws(false)).unwrap_err();
    assert!(said.contains("the limit of AWS user data is 16384 bytes"), "{said}");
}

#[test]
fn refuses_to_render_what_no_eks_image_reads() {
    let input = config(CLUSTER);
    for format in ["ignition", "boothook", "kubeadm"] {
        let said = render(&input, format, Render::default()).unwrap_err();
        assert!(said.contains(&format!("finds no cluster in `{format}`")), "{said}");
    }
    let join = Some(Join {
        api_server_endpoint: "api.example.com:443".into(),
        token: "abcdef.0123456789abcdef".into(),
        ca_cert_hashes: vec![format!("sha256:{}", "0".repeat(64))],
    });
    let said = render(&input, "cloud-init", Render { join, ..Render::default() }).unwrap_err();
    assert!(said.contains("joins with its IAM role") && !said.contains("abcdef"), "{said}");
    assert!(
        render("--v=2", "nodeadm", Render::default())
            .unwrap_err()
            .contains("needs an EKS NodeConfig")
    );
}

#[test]
fn a_file_that_starts_with_one_dash_is_read_as_flags() {
    assert_eq!(normalized_text("-v 2\n"), "-v 2\n");
    assert_refused("-max-pods=30\n", "two dashes");
}

#[test]
fn no_message_quotes_a_scripts_free_text() {
    let said = warnings(&bootstrap("", r#"--docker-config-json {"auth": "hunter2"}"#));
    assert!(said.contains("data:3:58: `bootstrap.sh` ignores this argument"), "{said}");
    for arguments in [
        "hunter2",
        "--hunter2=a",
        "--docker-config-json {\"auth\": \"hunter2\"}",
        "--kubelet-extra-args \"-phunter2 $LATE\"",
        "\n--password hunter2",
    ] {
        let said = run(Request::default(), &[bootstrap("", arguments).as_bytes()])
            .map_or_else(|said| said, |it| crate::said(&it.details.warnings));
        assert!(!said.is_empty() && !said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_call_that_ends_early_is_refused_with_its_cause() {
    for gap in [" \\ ", "\\\t", " \\ # why"] {
        let script =
            bootstrap("", &format!("--use-max-pods false{gap}\n --kubelet-extra-args --v=2"));
        assert_refused(script, "a space follows this backslash");
    }
    for gap in ["", " \\\n", " \\\n# why \\"] {
        let script = bootstrap("", &format!("{gap}\n --kubelet-extra-args --v=2"));
        assert_refused(script, "does not get these options");
    }
    assert_refused(bootstrap("", "--kubelet-extra-args '--v=2 \\ \n--max-pods=9'"), "no space");
    let said = warnings(&bootstrap("", "\\ \necho done"));
    assert!(said.contains("a space follows") && !said.contains("ignores"), "{said}");
}

#[test]
fn diff_names_the_scripts_and_parts_that_differ() {
    let differences = |a: &str, b: &str| {
        let request = Request { diff: Some(Diff::default()), ..Request::default() };
        let details = run(request, &[a.as_bytes(), b.as_bytes()]).unwrap().details;
        assert!(!json!(details).to_string().contains("hunter2"));
        Vec::from_iter(details.differences.iter().map(|it| format!("{} {}", it.kind, it.name)))
    };
    let (node, script) = (config(CLUSTER), "#!/bin/sh\necho hunter2");
    let with = |head: &str, body: &str| multipart(&[(NODEADM, &node), (head, body)]);
    let (data, cloud) = (with(SCRIPT, script), "Content-Type: text/cloud-config");
    assert_eq!(differences(&data, &with(SCRIPT, "#!/bin/sh")), ["differs script #1"]);
    assert_eq!(differences(&node, &data), ["only-in-second script #1"]);
    assert_eq!(
        differences(&with(cloud, "a: 1"), &with(&format!("{cloud}\nMerge-Type: list()"), "a: 1")),
        ["differs text/cloud-config part #1"]
    );
    let packed = format!("{SCRIPT}\nContent-Transfer-Encoding: base64");
    let same = multipart(&[(&packed, &BASE64_STANDARD.encode(script)), (NODEADM, &node)]);
    assert_eq!(differences(&data.replace('\n', "\r\n"), &same), [""; 0]);

    let call = |lines, flags| bootstrap(lines, &format!("--kubelet-extra-args \"{flags}\""));
    let plain = call("", "--v=2 --max-pods=9");
    let respelled = bootstrap("", "\\\n  --kubelet-extra-args '--max-pods 9 \\\n --v=2'");
    assert_eq!(differences(&plain, &multipart(&[(SCRIPT, &respelled)])), [""; 0]);
    assert_eq!(differences(&call("V=2", "--v=$V"), &call("V=3", "--v=$V")), ["differs --v"]);
    for (a, b) in [
        (plain.clone(), call("sysctl -w a=hunter2", "--v=2 --max-pods=9")),
        (plain.clone(), format!("{} || true", plain.trim_end())),
        (call("", "--max-pods=$(a)"), call("", "--max-pods=$(b)")),
        (call("N=$(a)", "--max-pods=$N"), call("N=$(b)", "--max-pods=$N")),
    ] {
        assert_eq!(differences(&a, &b), ["differs script #1"], "{b}");
    }
}
