//! The files for `clusterctl init`. The tests take its steps, as its provider contract gives them.

use std::{fs, net::TcpListener, path::Path};

use plimsoll_harness::{ControlPlane, Scratch, await_value};
use serde_json::{Value, json};

use super::{
    lifecycle::run_container,
    support::{assert_says, find, printed, run},
};
use crate::support::{module_path, plimsoll};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const IMAGE: (&str, &str) = ("PLIMSOLL_IMAGE_REPOSITORY", "registry.example/plimsoll");
/// The kinds here that clusterctl does not put in the target namespace.
const CLUSTER_KINDS: [&str; 4] =
    ["Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition"];

/// Writes a repository in `folder`, and returns the components and the metadata.
fn generate(folder: &Path, flags: &[&str]) -> [String; 2] {
    run(plimsoll().args(["install", "--clusterctl"]).arg(folder).args(flags), 0);
    let release = folder.join(format!("bootstrap-plimsoll/v{VERSION}"));
    ["bootstrap-components.yaml", "metadata.yaml"]
        .map(|it| fs::read_to_string(release.join(it)).unwrap())
}

/// The objects, once the variables are filled in, or the name of one that has no value.
fn substitute(mut text: &str, variables: &[(&str, &str)]) -> Result<Vec<Value>, String> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once('$') {
        filled += before;
        text = if let Some((inside, rest)) =
            after.strip_prefix('{').and_then(|it| it.split_once('}'))
        {
            let (name, default) = inside.split_once(":=").unwrap_or((inside, ""));
            let given = variables.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
            filled += given.or(Some(default).filter(|it| !it.is_empty())).ok_or(name)?;
            rest
        } else {
            filled.push('$');
            after.strip_prefix('$').unwrap_or(after)
        };
    }
    let documents = plimsoll_yaml::read_all((filled + text).as_bytes()).unwrap();
    Ok(documents.into_iter().map(|it| it.value).collect())
}

fn container(objects: &[Value]) -> &Value {
    &find(objects, "Deployment", "plimsoll")["spec"]["template"]["spec"]["containers"][0]
}

#[test]
fn the_provider_meets_clusterctls_contract_and_is_what_install_applies() {
    let folder = Scratch::default();
    let [components, metadata] = generate(folder.path(), &[]);
    let metadata = plimsoll_yaml::read_one(metadata.as_bytes()).unwrap().unwrap().value;
    assert_eq!(metadata["apiVersion"], "clusterctl.cluster.x-k8s.io/v1alpha3");
    assert_eq!(metadata["kind"], "Metadata");
    let is_ours = |it: &&Value| VERSION.starts_with(&format!("{}.{}.", it["major"], it["minor"]));
    let series = metadata["releaseSeries"].as_array().unwrap().iter().find(is_ours);
    let contract =
        series.expect("deploy/clusterctl/metadata.yaml lacks this release")["contract"].clone();

    assert_eq!(substitute(&components, &[]).unwrap_err(), IMAGE.0);
    let mut objects = substitute(&components, &[IMAGE]).unwrap();
    assert_eq!(objects.iter().filter(|it| it["kind"] == "Namespace").count(), 1);
    assert_eq!(container(&objects)["name"], "manager");
    assert_eq!(container(&objects)["image"], format!("{}:{VERSION}", IMAGE.1));
    for kind in ["nodeconfig", "nodeconfigtemplate"] {
        let definition =
            find(&objects, "CustomResourceDefinition", &format!("{kind}s.plimsoll.dev"));
        let label = format!("cluster.x-k8s.io/{}", contract.as_str().unwrap());
        assert_eq!(definition["metadata"]["labels"][label], "v1alpha1");
    }
    let installed = printed(&["--role=bootstrap/all-namespaces"]);
    for object in &mut objects {
        let metadata = object["metadata"].as_object_mut().unwrap();
        assert!(metadata.get("namespace").is_none_or(|it| it == "plimsoll-system"));
        let labels = metadata["labels"].as_object_mut().unwrap();
        assert_eq!(labels.remove("cluster.x-k8s.io/provider").unwrap(), "bootstrap-plimsoll");
        metadata.retain(|_, value| *value != json!({}));
    }
    let is_kept =
        |it: &&Value| it["kind"] != "Deployment" && it["metadata"]["namespace"] != "kube-system";
    installed.iter().filter(is_kept).for_each(|it| assert!(objects.contains(it), "{it}"));
}

#[test]
fn the_providers_settings_stay_text_and_stay_in_one_namespace() {
    let (folder, note) = (Scratch::default(), "${HOME} $$ $$$ $${A} $1");
    let annotation = format!("--set-json=podAnnotations={}", json!({"note": note}));
    let flags =
        ["--image=r.example:5000/p:1", &annotation, "--set=args={--bootstrap-token-lifetime=1h}"];
    let objects = substitute(&generate(folder.path(), &flags)[0], &[]).unwrap();
    let pod = &find(&objects, "Deployment", "plimsoll")["spec"]["template"];
    assert_eq!(pod["metadata"]["annotations"]["note"], note);
    assert_eq!(container(&objects)["image"], "r.example:5000/p:1");
    assert_eq!(container(&objects)["args"].to_string().matches("token-lifetime").count(), 1);

    for flag in ["--role=bootstrap/own-cluster", "--set=ports.machines=8081"] {
        let said = run(plimsoll().args(["install", flag, "--clusterctl"]).arg(folder.path()), 2).1;
        assert_says(&said, "belongs in `kube-system`");
    }
}

#[test]
fn the_provider_works_in_another_namespace_with_nothing_added() {
    let (plane, files) = (ControlPlane::bare(), Scratch::default());
    let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [webhook, health] = ports.each_ref().map(|it| it.local_addr().unwrap().port());
    let listening =
        format!("--set=listenAddress=127.0.0.1,ports.webhook={webhook},ports.health={health}");
    let [components, _] = generate(files.path(), &[&listening]);
    for mut object in substitute(&components, &[IMAGE]).unwrap() {
        // What `--target-namespace platform` does, even to the Module, which has no namespace.
        if object["kind"] == "Namespace" {
            object["metadata"]["name"] = "platform".into();
        } else if !CLUSTER_KINDS.iter().any(|kind| object["kind"] == *kind) {
            object["metadata"]["namespace"] = "platform".into();
        }
        for subject in plimsoll_engine::json::items_mut(object.get_mut("subjects")) {
            subject["namespace"] = "platform".into();
        }
        await_value("the object", || plane.create(&object).refusal(), Option::is_none);
    }
    drop(ports);
    let _operator = run_container(&plane, &files);
    plane.await_condition(&module_path("node"), "Ready", "Active");
    let config = plane.apply(&json!({
        "apiVersion": "plimsoll.dev/v1alpha1",
        "kind": "NodeConfig",
        "metadata": {"namespace": "default", "name": "a"},
        "spec": {"standalone": true, "kubernetesVersion": "1.34.1", "configuration": "--max-pods=30"},
    }));
    plane.await_condition(&plane.path(&config), "Ready", "DataSecretCreated");
    // `clusterctl move` and `delete` find the kinds by this, after the operator has applied them too.
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/nodeconfigs.plimsoll.dev";
    let labels = plane.get(path).success()["metadata"]["labels"].take();
    assert_eq!(labels["cluster.x-k8s.io/provider"], "bootstrap-plimsoll");
}
