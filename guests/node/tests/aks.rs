//! AKS's two provisioning paths. `aks/config.json` sets every field of the message, and
//! `aks/command.txt` has the variables that aks-node-controller computes from it, with short
//! stand-ins for the files that come from AgentBaker's templates.

#![cfg(test)]

mod support;

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_node::Node;
use plimsoll_sdk::{
    Facts,
    node::{Configurator, Details, Diff, File, Render, Request},
};
use serde_json::{Value, json};
use support::{call, module, module_with};

const CONFIG: &str = include_str!("aks/config.json");
const COMMAND: &str = include_str!("aks/command.txt");
const EFFECTS: &str = include_str!("aks/effects.yaml");

fn diff_files(node: &Node, files: [(&str, &str); 2]) -> Details {
    let request = Request { diff: Some(Diff::default()), ..Request::default() };
    let files = files.map(|(path, text)| File { path: path.into(), content: text.into() });
    let details = node.configure(request, files.into(), &Facts::default()).unwrap().details;
    assert_eq!(details.refusals, []);
    let said = json!(details).to_string();
    assert!(!said.contains("hunter2") && !said.contains("0123456789abcdef"), "{said}");
    details
}

/// Compares with `command` on one line, as AgentBaker writes it.
fn diff(node: &Node, config: &str, command: &str) -> Details {
    diff_files(node, [("config.json", config), ("command", &command.replace('\n', " "))])
}

fn found(details: &Details) -> Vec<String> {
    details.differences.iter().map(|it| format!("{} {}", it.kind, it.name)).collect()
}

fn variables(details: &Details) -> BTreeSet<&str> {
    details.differences.iter().filter_map(|it| it.name.split([' ', '.']).next()).collect()
}

#[track_caller]
fn assert_warns(details: &Details, text: &str) {
    let all = &details.warnings;
    assert!(all.iter().any(|it| it.to_string().contains(text)), "no {text:?} in {all:#?}");
}

/// The configuration with one field set, or removed by a null.
fn config_with(pointer: &str, value: Value) -> String {
    let mut config: Value = serde_json::from_str(CONFIG).unwrap();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let fields = config.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    fields.insert(key.into(), value);
    fields.retain(|_, value| !value.is_null());
    config.to_string()
}

fn command_with(name: &str, value: &str) -> String {
    COMMAND.replace("/usr/bin/nohup", &format!("{name}={value} /usr/bin/nohup"))
}

#[test]
fn the_paths_agree_and_what_is_not_compared_is_named() {
    let details = diff(&module_with("node", &json!({"unknown": "refuse"})), CONFIG, COMMAND);
    assert_eq!(details.differences, []);
    assert_warns(&details, "`LOCALDNS_GENERATED_COREFILE`, the fixed text");
    assert_warns(&details, "`GPU_DRIVER_VERSION`, `GPU_IMAGE_SHA`, what the node reads");
    assert_eq!(details.warnings.len(), 2, "{:#?}", details.warnings);
}

#[test]
fn leaving_out_a_field_changes_exactly_the_variables_that_it_gives() {
    let node = module("node");
    let effects = plimsoll_yaml::read_one(EFFECTS.as_bytes()).unwrap().unwrap().value;
    for (pointer, expected) in effects.as_object().unwrap() {
        let details = diff(&node, &config_with(pointer, Value::Null), COMMAND);
        let mut expected: BTreeSet<_> =
            expected.as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let (unseen, also): (&[&str], &[&str]) = match pointer.rsplit('/').next().unwrap() {
            "vm_size" => (&["GPU_DRIVER_VERSION", "GPU_IMAGE_SHA"], &[]),
            "needs_cgroupv2" => {
                (&["CONTAINERD_CONFIG_CONTENT", "CONTAINERD_CONFIG_NO_GPU_CONTENT"], &[])
            }
            "custom_cloud_env_name" | "repo_depot_endpoint" => (&["REPO_DEPOT_ENDPOINT"], &[]),
            // The file is the same, but only one of the kubelets reads it.
            "enable_kubelet_config_file" => (&[], &["KUBELET_CONFIG_FILE_CONTENT"]),
            _ => (&[], &[]),
        };
        for name in unseen {
            assert!(expected.remove(name), "{pointer}");
            assert_warns(&details, name);
        }
        expected.extend(also);
        assert_eq!(variables(&details), expected, "{pointer}");
    }
}

#[test]
fn changing_a_variable_is_found_or_warned_of() {
    let node = module("node");
    let names: Vec<_> = COMMAND.lines().filter_map(|it| Some(it.split_once('=')?.0)).collect();
    let names: Vec<_> = names.into_iter().filter(|name| !name.contains(' ')).collect();
    assert_eq!(names.len(), 164 + 2, "the fixed variables and two certificates");
    for name in names {
        let value = if name == "KUBELET_NODE_LABELS" { "pool=hunter2" } else { "hunter2" };
        let details = diff(&node, CONFIG, &command_with(name, value));
        if ["GPU_DRIVER_VERSION", "GPU_IMAGE_SHA", "SKIP_WAAGENT_HOLD"].contains(&name) {
            assert_eq!(details.differences, []);
            assert_warns(&details, name);
        } else if name == "KUBELET_CONFIG_FILE_ENABLED" {
            assert_eq!(variables(&details), ["KUBELET_CONFIG_FILE_CONTENT", name].into());
        } else {
            assert_eq!(variables(&details), [name].into());
        }
    }
}

#[test]
fn names_the_settings_that_differ_inside_a_variable() {
    let node = module("node");
    let config = config_with("/custom_linux_os_config/sysctl_config/vm_swappiness", json!(1));
    let details = diff(&node, &config, COMMAND);
    assert_eq!(found(&details), ["differs SYSCTL_CONTENT"]);
    assert_warns(&details, "`SYSCTL_CONTENT` differs in `vm.swappiness`");
}

#[test]
fn two_commands_are_compared_on_all_of_a_templates_text() {
    let node = module("node");
    let other = command_with("KUBENET_TEMPLATE", &BASE64_STANDARD.encode(r#"["kubenet", 9000]"#));
    assert_eq!(found(&diff(&node, COMMAND, &other)), ["differs KUBENET_TEMPLATE"]);
    assert_eq!(diff(&node, CONFIG, &other).differences, []);
}

#[test]
fn only_an_excerpt_gets_the_defaults_that_it_lacks() {
    let node = module("node");
    let whole = diff(&node, CONFIG, &COMMAND.replace("CLI_TOOL=ctr", ""));
    assert_eq!(found(&whole), ["only-in-first CLI_TOOL"]);

    let config = r#"{"version": "v1", "cluster_config": {"location": "westus"}}"#;
    let excerpt = diff(&node, config, "LOCATION=westus");
    assert_eq!(excerpt.differences, []);
    assert_warns(&excerpt, "`command` is not a whole command");
    let emptied = diff(&node, config, "LOCATION=westus ADMINUSER=");
    assert_eq!(found(&emptied), ["only-in-first ADMINUSER"]);
}

#[test]
fn a_variable_of_the_legacy_path_alone_counts_if_it_changes_the_node() {
    let node = module("node");
    assert_eq!(
        diff(&node, CONFIG, &command_with("CONTAINER_RUNTIME", "containerd")).differences,
        []
    );
    let docker = diff(&node, CONFIG, &command_with("CONTAINER_RUNTIME", "docker"));
    assert_eq!(found(&docker), ["differs CONTAINER_RUNTIME"]);
    let blocked = diff(&node, CONFIG, &command_with("BLOCK_OUTBOUND_NETWORK", "true"));
    assert_eq!(blocked.differences, []);
    assert_warns(&blocked, "`BLOCK_OUTBOUND_NETWORK` differs, but the module exempts it");
}

#[test]
fn compares_the_kubelets_file_as_the_node_writes_it() {
    let (node, at) = (module("node"), "/kubelet_config/kubelet_config_file_config");
    let discarded = diff(&node, &config_with(&format!("{at}/kubeAPIQPS"), json!(9)), COMMAND);
    assert_eq!(discarded.differences, []);
    assert_warns(&discarded, "so the node discards it");

    let webhook = json!({"webhook": {"cache_ttl": "1m", "enabled": false}});
    let renamed = diff(&node, &config_with(&format!("{at}/authentication"), webhook), COMMAND);
    assert_eq!(
        found(&renamed),
        ["only-in-first KUBELET_CONFIG_FILE_CONTENT.authentication.webhook.cacheTtl"]
    );
}

#[test]
fn says_that_the_configuration_was_normalized_first() {
    let config = config_with("/kubelet_config/kubelet_flags/--network-plugin", json!("cni"));
    let details = diff(&module("node"), &config, COMMAND);
    assert_eq!(details.differences, []);
    assert_warns(&details, "compared after `normalize` removed flag `--network-plugin`");
}

#[test]
fn reports_a_variable_that_neither_path_knows_only_in_a_whole_command() {
    let node = module_with("node", &json!({"unknown": "refuse"}));
    let misspelt = command_with("TENNANT_ID", "a");
    let details = diff(&node, CONFIG, &misspelt);
    assert_eq!(found(&details), ["only-in-second TENNANT_ID"]);
    assert_warns(&details, "did you mean `TENANT_ID`?");

    let refusals = |text: &str| call(&node, Request::default(), &[text]).details.refusals;
    let message = "`TENNANT_ID` is not a variable that either provisioning path sets";
    assert_eq!(refusals(&misspelt)[0].message, message);
    assert_eq!(refusals(COMMAND), []);
    assert_eq!(refusals("KUBERNETES_VERSION=1.34.2\nKUBELET_FLAGS=--v=2\nTENNANT_ID=a\n"), []);
}

#[test]
fn compares_features_with_their_file() {
    let node = module("node");
    let config = config_with("/enabled_features", json!({"A": "true", "B": "hunter2 = x"}));
    let with = |name, text| found(&diff_files(&node, [("config.json", &config), (name, text)]));
    for name in ["node/enabled_features.sh", "renamed"] {
        assert_eq!(with(name, "# Features\nB=hunter2 = x\n\nA=true"), [""; 0]);
        assert_eq!(
            with(name, "A=\"true\"\nC=1\n"),
            ["differs A", "only-in-first B", "only-in-second C"]
        );
    }
    assert_eq!(with("enabled_features.sh", ""), ["only-in-first A", "only-in-first B"]);
    assert_eq!(with("enabled_features.sh", "A=true\nB=it's"), ["differs B"]);
    let command = diff(&node, &config, COMMAND);
    assert_eq!(command.differences, []);
    assert_warns(&command, "the features are not compared");
    assert_eq!(found(&diff(&node, &config, &command_with("A", "true"))), ["only-in-first B"]);
}

#[test]
fn bootstrap_data_has_the_feature_file_only_if_there_are_features() {
    let (node, path) = (module("node-aks"), "/opt/azure/containers/enabled_features.sh");
    let feature_file = |features: Value| {
        let render = Render { formats: vec!["ignition".into()], ..Render::default() };
        let request = Request { render: Some(render), ..Request::default() };
        let config = json!({"version": "v1", "enabled_features": features}).to_string();
        let answer = call(&node, request, &[&config]);
        let data: Value = serde_json::from_slice(&answer.files[0].content).unwrap();
        let file = data["storage"]["files"].as_array()?.iter().find(|it| it["path"] == path)?;
        assert_eq!(file["mode"], 0o600);
        let (_, encoded) = file["contents"]["source"].as_str()?.split_once("base64,")?;
        String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
    };
    let features = json!({"B": "$(a) 'b'", "A": "true", "not-a-name": "1", "C": "1\nD=2"});
    assert_eq!(feature_file(features).as_deref(), Some("A=true\nB=$(a) 'b'\n"));
    assert_eq!(feature_file(json!({})), None);
}
