//! Folders that Flux or Argo CD deploys.

use serde_json::json;

use super::kustomize::with_tools;
use crate::shell::{NO_LATEST, Shell, pod};

/// A repository in which Flux deploys the Pod `a` of `apps/web`, with `more` in its `spec`.
pub(crate) fn deployed(more: &str) -> Shell {
    let flux = format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: web}}\nspec:\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  path: ./apps/web\n  {more}\n"
    );
    Shell::with(&[
        ("p.txt", NO_LATEST),
        ("cluster/web.yaml", &flux),
        (
            "apps/web/kustomization.yaml",
            "resources: [a.yaml]\nimages: [{name: app, newTag: latest}]\n",
        ),
        ("apps/web/a.yaml", &pod("a", "1")),
    ])
}

#[test]
fn flux_and_argo_cd_give_a_folder_its_namespace_patches_and_variables() {
    let flux = "\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps/web
  targetNamespace: shop
  components: [../../parts/extra]
  patches: [{target: {name: a}, patch: '- {op: add, path: /spec/hostPID, value: true}'}]
  postBuild:
    substitute: {TAG: latest}
    substituteFrom: [{kind: ConfigMap, name: settings}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {SECONDS: '30', TAG: '1'}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: other}
spec: {sourceRef: {kind: GitRepository, name: other}, path: ./apps, targetNamespace: other}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: plain}
spec: {destination: {namespace: tools}, source: {repoURL: 'https://git.example.com/a.git', path: apps/plain}}
";
    let shell = Shell::with(&[
        ("cluster/all.yaml", flux),
        ("apps/web/a.yaml", &(pod("a", "${TAG}") + "  activeDeadlineSeconds: ${SECONDS}\n")),
        ("apps/plain/b.yaml", &pod("b", "1")),
        (
            "parts/extra/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [c.yaml]\n",
        ),
        ("parts/extra/c.yaml", &pod("${NAME:=c}", "1")),
    ]);
    let ran = with_tools(&shell, "check -o json --show-mutations .").exits(0);
    let results = ran.json()["results"].take();
    let pods: Vec<_> =
        results.as_array().unwrap().iter().filter(|it| it["kind"] == "Pod").collect();
    let subjects: Vec<_> = pods.iter().map(|it| json!([it["namespace"], it["name"]])).collect();
    assert_eq!(json!(subjects), json!([["tools", "b"], ["shop", "c"], ["shop", "a"]]));
    let spec = &pods[2]["object"]["spec"];
    assert_eq!(
        json!([spec["hostPID"], spec["activeDeadlineSeconds"], spec["containers"][0]["image"]]),
        json!([true, 30, "app:latest"])
    );
    assert_eq!(ran.json()["skippedByReason"], json!({"helm-release": 1, "gitops-source": 1}));
}

#[test]
fn what_flux_adds_must_build_if_the_source_is_this_repository() {
    let shell = deployed("patches: [{target: {name: a}, patch: '- {op: remove, path: /spec/no}'}]");
    with_tools(&shell, "check -m p.txt .")
        .exits(2)
        .says("`./apps/web` does not build with what this resource adds")
        .says("--> ./cluster/web.yaml:1");
    shell.edit("cluster/web.yaml", "flux-system", "other");
    with_tools(&shell, "check -m p.txt .")
        .exits(1)
        .says("is checked without what `./cluster/web.yaml` adds")
        .prints("Pod default/a: denied");

    let shell = deployed("components: [../extra]");
    with_tools(&shell, "check .").exits(2).says("there is no component `../extra`");
    shell.edit("cluster/web.yaml", "components", "ignoreMissingComponents: true\n  components");
    with_tools(&shell, "check .").exits(0);
}

#[test]
fn a_folder_that_two_resources_deploy_alike_is_built_once() {
    let shell = deployed("targetNamespace: shop");
    shell.write("cluster/copy.yaml", shell.read("cluster/web.yaml"));
    shell.edit("cluster/copy.yaml", "name: web", "name: copy");
    shell.edit("cluster/copy.yaml", "flux-system", "mirror");
    with_tools(&shell, "check .").exits(0).says("checked 3 objects, with 1 kustomize build:");

    let failing = "patches: [{target: {name: a}, patch: '- {op: remove, path: /spec/no}'}]";
    for file in ["cluster/copy.yaml", "cluster/web.yaml"] {
        shell.edit(file, "targetNamespace: shop", failing);
    }
    with_tools(&shell, "check .")
        .exits(2)
        .says("does not build with what this resource adds")
        .says("--> ./cluster/web.yaml:1");
}

#[test]
fn flux_may_deploy_a_kustomization_that_has_been_emptied() {
    let shell = deployed("targetNamespace: shop");
    shell.write("apps/web/kustomization.yaml", "resources: []\n");
    with_tools(&shell, "check .").exits(0).says("skipped 1 unused kustomization");
}

#[test]
fn a_default_does_not_stand_in_for_a_value_that_a_secret_may_set() {
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {NAME: hunter2}}";
    let name = |secret_name: &str, written: &str| {
        let shell = deployed(&format!(
            "postBuild: {{substituteFrom: [{{kind: Secret, name: {secret_name}}}]}}"
        ));
        shell.write("cluster/secret.yaml", secret);
        shell.write("apps/web/a.yaml", pod(written, "1"));
        with_tools(&shell, "check -o json .").exits(0).column("name")[2].take()
    };
    assert_eq!(name("own", "${NAME:=a}"), "${NAME:=a}");
    assert_eq!(name("own", "a${OTHER:=}"), "a");
    assert_eq!(name("elsewhere", "${NAME:=}"), "${NAME:=}");
    assert_eq!(name("elsewhere", "${NAME:=a}"), "a");
}
