//! The kubelet's flags in environment files and in systemd's units.

#![cfg(test)]

mod support;

use plimsoll_node::Node;
use plimsoll_sdk::{
    Facts, Stop,
    node::{Configurator, Diff, File, Options, Request},
};
use support::{call, module};

fn request() -> Request {
    Request { kubernetes_version: Some("1.32".into()), ..Request::default() }
}

#[track_caller]
fn assert_becomes(node: &Node, before: &str, after: &str) {
    let answer = call(node, request(), &[before]);
    assert_eq!(answer.details.refusals, [], "{before}");
    assert_eq!(String::from_utf8_lossy(&answer.files[0].content), after);
}

fn differences(node: &Node, a: &str, b: &str) -> Vec<String> {
    let answer = call(node, Request { diff: Some(Diff::default()), ..request() }, &[a, b]);
    answer.details.differences.into_iter().map(|it| it.name).collect()
}

/// How many pools a folder's file has, or why it cannot be read.
fn listed(node: &Node, text: &str) -> Result<usize, String> {
    let mut options = Options::default();
    options.list_pools = true;
    let files = vec![File { path: "10-kubelet.conf".into(), content: text.into() }];
    match node.configure_with(request(), options, files, &Facts::default()) {
        Ok(outcome) => Ok(outcome.pools.len()),
        Err(Stop::Error(problems)) => Err(problems[0].to_string()),
        Err(other) => panic!("{other:?}"),
    }
}

#[test]
fn appended_flags_are_read_and_edited_where_they_are() {
    let node = module("node");
    for (before, after) in [
        ("A='--v=2'\nA+=' --logtostderr --max-pods=9'", "A='--v=2'\nA+=\" --max-pods=9\""),
        ("A='--v=2 --logtostderr'\nA+=' --max-pods=9'", "A=\"--v=2\"\nA+=' --max-pods=9'"),
        (
            "A='--v=2 '\nA+='--logtostderr '\nA+=--max-pods=9",
            "A='--v=2 '\nA+=\"\"\nA+=--max-pods=9",
        ),
        ("A='--logtostderr --node-labels=a=b'\nA+=,c=d", "A=\"--node-labels=a=b\"\nA+=,c=d"),
        ("A+=\" --logtostderr --v=2\"", "A+=\" --v=2\""),
        ("A=--v=2\nA=\"$A --logtostderr --max-pods=9\"", "A=--v=2\nA=\"$A --max-pods=9\""),
        ("A+=--logtostderr\nA=--v=2", "A+=--logtostderr\nA=--v=2"),
    ] {
        let [before, after] = [before, after].map(|it| it.replace('A', "KUBELET_FLAGS"));
        assert_becomes(&node, &before, &after);
    }
    let appended = "KUBELET_FLAGS=--v=2\nKUBELET_FLAGS+=' --max-pods=9'";
    assert_eq!(differences(&node, appended, "KUBELET_FLAGS=--v=2"), ["KUBELET_FLAGS --max-pods"]);
    assert_eq!(differences(&node, appended, "KUBELET_FLAGS='--max-pods=9 --v=2'"), [""; 0]);
}

#[test]
fn a_kind_in_the_wrong_case_is_not_skipped() {
    let node = module("node");
    let listed =
        |group| listed(&node, &format!("apiVersion: {group}/v1beta1\nkind: kubeletConfiguration"));
    let said = listed("kubelet.config.k8s.io").unwrap_err();
    assert!(said.contains("`kubeletConfiguration` is not a known kind"), "{said}");
    assert_eq!(listed("example.com"), Ok(0));
}

#[test]
fn the_end_of_a_key_is_not_shown_as_a_name() {
    assert_eq!(differences(&module("node"), "KEY=aaaa\nc2VjcmV0cw==", "KEY=b"), ["KEY"]);
}

#[test]
fn a_units_flags_are_edited_in_place() {
    let node = module("node");
    for lines in [
        "Environment=\"KUBELET_EXTRA_ARGS=STALE--v=2\" A=b\nRestart=always",
        "Environment='KUBELET_ARGS=--node-labels=\"a=b\" STALE--hostname-override=%H'",
        "Environment=\"KUBELET_ARGS=--v=2 \\\n  STALE--eviction-hard=nodefs.available<5%%\"",
        "Environment=\"KUBELET_NETWORK_ARGS=STALE--v=2\"\nEnvironment=\"KUBELET_B=--max-pods=9\"",
        "Environment=\"MORE=STALE--v=2\"\nExecStart=/usr/bin/kubelet $MORE",
        "ExecStart=\nExecStart=/usr/bin/kubelet \\\n  STALE--v=2 $A \\\n  --max-pods 9 $B",
        "ExecStart=/usr/bin/kubelet STALE--node-labels=\"${LABELS}\" --node-ip ${IP}",
        "Environment=KUBELET_ARGS=--v=x\nEnvironment=\nEnvironment=\"KUBELET_FLAGS=STALE--v=2\"",
    ] {
        let unit = |stale| format!("; ours\n[Service]\n{}\n", lines.replace("STALE", stale));
        assert_becomes(&node, &unit("--network-plugin=cni "), &unit(""));
        assert_eq!(listed(&node, &unit("")), Ok(1));
    }
    let unit = |flags| format!("[Service]\nExecStart=/bin/kubelet{flags}\nRestart=always\n");
    assert_becomes(&node, &unit(" \\\n  --network-plugin=cni"), &unit(""));
    assert_eq!(differences(&node, &unit(" --v=2"), &unit(" --v=3")), ["ExecStart --v"]);
    let warnings = call(&node, request(), &[&unit(" \\\n# why\n --logtostderr")]).details.warnings;
    assert!(warnings[0].message.contains("comments"), "{warnings:?}");
    let refusals = call(&node, request(), &[&unit(" \\\n --max-pods=abc")]).details.refusals;
    assert!(refusals[0].to_string().starts_with("input:3:2: `--max-pods`"), "{refusals:?}");
}

#[test]
fn a_unit_is_skipped_only_if_it_gives_the_kubelet_no_flags() {
    let node = module("node");
    let listed = |lines| listed(&node, &format!("[Unit]\n{lines}\n"));
    assert_eq!(listed("Before=kubelet.service\n[Service]\nExecStart=/bin/agent --v=2"), Ok(0));
    assert_eq!(listed("[Service]\nExecStart=/usr/bin/kubelet $KUBELET_ARGS"), Ok(0));
    assert_eq!(listed("[Service]\nExecStart=/bin/kubelet-exporter /var/lib/kubelet --v=2"), Ok(0));
    for (lines, reason) in [
        ("[Service]\nExecStart=/bin/sh -c 'kubelet --max-pods=9'", "through another program"),
        ("[Service]\nEnvironment=KUBELET_ARGS=--v=2 --max-pods=9", "no assignment"),
        ("[Service]\nEnvironment=\"KUBELET_ARGS=--v=2", "never closed"),
        ("[Service]\nEnvironment=\"KUBELET_ARGS=--v=\\x32\"", "an escape"),
        ("[Service]\nExecStart=/bin/kubelet \\ \n --v=2", "ignores this line"),
        ("Environment=KUBELET_ARGS=--v=2", "in this section"),
    ] {
        let said = listed(lines).unwrap_err();
        assert!(said.contains(reason), "{said}");
    }
}
