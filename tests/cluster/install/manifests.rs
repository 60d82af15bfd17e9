//! `install --print`, the chart and the Kustomize base agree, by the real tools.

use std::{env, fs, process::Command};

use plimsoll_harness::Scratch;
use plimsoll_operator::install::source;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{
    generate,
    support::{assert_says, find, objects, printed, repository, run},
};
use crate::support::{plimsoll, yaml};

/// Writes the generated files if asked to, once, before any test reads them.
fn update() {
    static UPDATE: std::sync::Once = std::sync::Once::new();
    UPDATE.call_once(|| {
        if env::var_os("PLIMSOLL_UPDATE").is_none() {
            return;
        }
        let (deploy, files) = (repository("deploy"), generate::files());
        for folder in
            ["helm", "kustomize"].map(|it| deploy.join(it)).iter().filter(|it| it.exists())
        {
            fs::remove_dir_all(folder).unwrap();
        }
        for (path, text) in files {
            fs::create_dir_all(deploy.join(&path).parent().unwrap()).unwrap();
            fs::write(deploy.join(path), text).unwrap();
        }
    });
}

pub(super) fn helm(home: &Scratch) -> Command {
    update();
    let mut command = Command::new("helm");
    for variable in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECONFIG"] {
        command.env(variable, home.path().join(variable));
    }
    command
}

fn kustomized(kustomization: &str) -> Vec<Value> {
    update();
    let folder = Scratch::default();
    std::os::unix::fs::symlink(repository("deploy"), folder.path().join("deploy")).unwrap();
    folder.write("kustomization.yaml", kustomization);
    objects(Command::new("kubectl").env("KUBERC", "off").arg("kustomize").arg(folder.path()))
}

#[track_caller]
pub(super) fn assert_same(mut found: Vec<Value>, mut expected: Vec<Value>) {
    let key = |it: &Value| {
        json!([it["kind"], it["metadata"]["name"], it["metadata"]["namespace"]]).to_string()
    };
    found.sort_by_key(key);
    expected.sort_by_key(key);
    assert_eq!(
        found.iter().map(key).collect::<Vec<_>>(),
        expected.iter().map(key).collect::<Vec<_>>()
    );
    found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found, expected));
}

/// The CRDs as a YAML reader sees them, for which `1.0` is `1`.
fn definitions() -> Vec<Value> {
    let text = yaml(&plimsoll_operator::definitions());
    let documents = plimsoll_yaml::read_all(text.as_bytes()).unwrap();
    documents.into_iter().map(|document| document.value).collect()
}

fn all_roles() -> Vec<&'static str> {
    source::optional_roles().collect()
}

#[test]
fn the_generated_deploy_files_are_current() {
    update();
    let (deploy, files) = (repository("deploy"), generate::files());
    for (path, expected) in &files {
        let found = fs::read_to_string(deploy.join(path)).unwrap_or_default().replace("\r\n", "\n");
        assert!(
            found == *expected,
            "deploy/{path} is stale; set PLIMSOLL_UPDATE=1 and run this again"
        );
    }
    let found = ["helm", "kustomize"].into_iter().flat_map(|it| WalkDir::new(deploy.join(it)));
    let found = found.filter(|entry| entry.as_ref().unwrap().file_type().is_file());
    assert_eq!(found.count(), files.len(), "a file is left over");
}

#[test]
fn the_chart_renders_what_install_applies() {
    let everything = json!({
        "image": {"repository": "registry.example:5000/plimsoll", "tag": "1.0", "pullPolicy": "Always"},
        "imagePullSecrets": [{"name": "pull"}],
        "replicas": 3,
        "roles": all_roles(),
        "modules": {"a": {"configMap": {"name": "a", "defaultMode": 292}}, "b": {"image": {"reference": "b:1"}}},
        "config": {"Z": "yes", "A": "<a> & \"é\"\n---\nb: {{ c }}"},
        "args": ["--log-format=json"],
        "hostNetwork": true,
        "listenAddress": "[::]",
        "ports": {"webhook": 10443, "health": 10080},
        "resources": {"limits": {"memory": "2Gi"}},
        "tolerations": [{"key": "a", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1_000_000}],
        "affinity": {"nodeAffinity": {}},
        "podLabels": {"on": "true"},
        "podAnnotations": {"note": "x\nhostPID: true"},
    });
    let nothing = json!({
        "strategy": "Recreate", "priorityClassName": "", "nodeSelector": null, "resources": null,
        "roles": null, "config": null, "modules": null, "args": null, "tolerations": null,
    });
    let home = Scratch::default();
    for (namespace, values) in
        [("plimsoll-system", json!({})), ("kube-system", everything), ("123", nothing)]
    {
        let file = home.write("values.json", values.to_string());
        let flags = ["-n", namespace, "-f", file.to_str().unwrap()];
        let chart = objects(
            helm(&home).args(["template", "any"]).arg(repository("deploy/helm")).args(flags),
        );
        assert_eq!(
            json!(chart).to_string().contains("plimsoll-system"),
            namespace == "plimsoll-system"
        );
        assert_same(chart, printed(&flags));
    }
    let mut chart =
        objects(helm(&home).args(["template", "--include-crds"]).arg(repository("deploy/helm")));
    chart.retain(|object| object["kind"] == "CustomResourceDefinition");
    assert_same(chart, definitions());
    run(helm(&home).args(["lint", "--strict"]).arg(repository("deploy/helm")), 0);
}

#[test]
fn the_base_and_its_documented_overlay_render_what_install_applies() {
    let whole = |namespace: &str, flags: &[&str]| {
        let own = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        [vec![own], definitions(), printed(&[&["-n", namespace], flags].concat())].concat()
    };
    assert_same(kustomized("resources: [deploy/kustomize/base]"), whole("plimsoll-system", &[]));

    let manual =
        fs::read_to_string(repository("docs/guides/install.md")).unwrap().replace("\r\n", "\n");
    let overlay =
        manual.split("# kustomization.yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut overlay = plimsoll_yaml::read_one(overlay.as_bytes()).unwrap().unwrap().value;
    let roles = all_roles().into_iter().map(|role| format!("deploy/kustomize/roles/{role}"));
    overlay["components"] = roles.chain(["deploy/kustomize/host-network".into()]).collect();
    let roles = format!("--set-json=roles={}", json!(all_roles()));
    let flags = ["--image=registry.example.com/plimsoll", "--set=hostNetwork=true", &roles];
    assert_same(kustomized(&overlay.to_string()), whole("platform", &flags));
}

#[test]
fn the_operators_pod_is_restricted_probed_and_at_this_version() {
    let (folder, all) = (Scratch::default(), printed(&[]));
    let file = folder.write("all.yaml", yaml(&all));
    run(
        plimsoll()
            .args(["check", "-m", "builtin:pod-security", "--set", "level=restricted"])
            .arg(file),
        0,
    );
    let spec = &find(&all, "Deployment", "plimsoll")["spec"];
    let container = &spec["template"]["spec"]["containers"][0];
    assert_eq!(container["image"], format!("plimsoll:{}", env!("CARGO_PKG_VERSION")));
    assert_eq!(container["readinessProbe"]["httpGet"]["path"], "/readyz");
    assert_eq!(spec["replicas"], 2);
    assert_eq!(spec["strategy"]["rollingUpdate"], json!({"maxSurge": 1, "maxUnavailable": 0}));
    assert_eq!(find(&all, "PodDisruptionBudget", "plimsoll")["spec"]["maxUnavailable"], 1);
    let rights = json!(all).to_string();
    assert!(!rights.contains("escalate") && !rights.contains("\"*\""), "{rights}");
}

#[test]
fn the_operators_pods_follow_their_settings_and_give_way_on_a_host_port() {
    let spec = |flag: &str| find(&printed(&[flag]), "Deployment", "plimsoll")["spec"].clone();
    let hash = |flag| {
        spec(flag)["template"]["metadata"]["annotations"]["plimsoll.dev/config-hash"].clone()
    };
    assert_ne!(hash("--set=config.A=a"), hash("--set=config.A=b"));
    assert_eq!(hash("--set=replicas=3"), hash("--set=replicas=4"));
    assert_eq!(
        spec("--set=hostNetwork=true")["strategy"]["rollingUpdate"],
        json!({"maxSurge": 0, "maxUnavailable": 1})
    );
    assert_eq!(spec("--set=strategy=Recreate")["strategy"], json!({"type": "Recreate"}));
}

#[test]
fn a_mounted_source_is_the_same_module_again() {
    let (source, volume) = (repository("policies/examples/web"), Scratch::default());
    let all = printed(&["--mount", source.to_str().unwrap()]);
    let pod = &find(&all, "Deployment", "plimsoll")["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["volumeMounts"][1]["mountPath"], "/modules/web");
    let mounted = &pod["volumes"][1]["configMap"];
    let data = &find(&all, "ConfigMap", mounted["name"].as_str().unwrap())["data"];
    for item in mounted["items"].as_array().unwrap() {
        volume.write(
            item["path"].as_str().unwrap(),
            data[item["key"].as_str().unwrap()].as_str().unwrap(),
        );
    }
    let digest = |path| plimsoll_stock::open(path).unwrap().digest();
    assert_eq!(digest(volume.path()), digest(&source));
}

#[test]
fn a_setting_that_cannot_work_is_refused_by_name() {
    let folder = Scratch::default();
    folder.write("big/module.yaml", "{name: big, version: 1.0.0, kind: render}");
    folder.write("big/data.txt", "x".repeat(1 << 20));
    for (flag, reason) in [
        ("--set=replica=1", "did you mean `replicas`?"),
        ("--set=replicas=0", "`values.replicas` is less than the minimum of 1"),
        ("--set=args={--log-levle=debug}", "would not start: unexpected argument `--log-levle`"),
        ("--set=modules.a=b", "`values.modules.a` is not of type"),
        ("--role=absent", "invalid value 'absent' for '--role"),
        ("--mount=big", "a ConfigMap holds at most 1 MiB"),
        ("--image=a b", "`values.image.repository` does not match"),
    ] {
        assert_says(
            &run(plimsoll().args(["install", "--print", flag]).current_dir(folder.path()), 2).1,
            reason,
        );
    }
}

#[test]
fn one_flag_turns_on_reports_and_adds_their_role() {
    let by_hand =
        printed(&["--role=audit/reports", "--set-string=config.PLIMSOLL_AUDIT_REPORTS=true"]);
    assert_eq!(printed(&["--audit-reports"]), by_hand);
    assert_eq!(printed(&["--audit-reports", "--role=audit/reports"]), by_hand);
    assert_ne!(printed(&[]), by_hand);
}
