//! Finding the pools of a file, and choosing one of them.

#![cfg(test)]

mod support;

use plimsoll_sdk::{
    Facts, Stop,
    node::{Configurator, File, Options, Outcome, Pool, Render, Request},
};

use self::support::module;

fn template(name: &str, namespace: &str, max_pods: &str) -> String {
    format!(
        "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {{name: {name}, namespace: {namespace}}}
spec: {{template: {{spec: {{joinConfiguration: {{nodeRegistration: {{kubeletExtraArgs: {{max-pods: '{max_pods}'}}}}}}}}}}}}
---
"
    )
}

fn deployment(name: &str, template: &str, version: &str) -> String {
    format!(
        "apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {{name: {name}}}
spec: {{template: {{spec: {{version: '{version}', bootstrap: {{configRef: {{kind: KubeadmConfigTemplate, name: {template}}}}}}}}}}}
---
"
    )
}

fn run(request: Request, options: Options, path: &str, text: &str) -> Result<Outcome, String> {
    let files = vec![File { path: path.into(), content: text.into() }];
    let outcome = module("node").configure_with(request, options, files, &Facts::default());
    outcome.map_err(|stop| match stop {
        Stop::Error(problems) => problems[0].to_string(),
        Stop::Missing => panic!("the module asks for a fact"),
    })
}

fn list(path: &str, text: &str) -> Result<Vec<Pool>, String> {
    let mut options = Options::default();
    options.list_pools = true;
    Ok(run(Request::default(), options, path, text)?.pools)
}

fn names(path: &str, text: &str) -> Vec<String> {
    list(path, text).unwrap().into_iter().map(|pool| pool.name).collect()
}

fn flags_of(pool: Option<&str>, text: &str) -> Result<String, String> {
    let render = Render { formats: vec!["kubelet-flags".into()], ..Render::default() };
    let mut options = Options::default();
    options.pool = pool.map(Into::into);
    let request = Request { render: Some(render), ..Request::default() };
    let answer = run(request, options, "input", text)?.answer;
    let file = answer.files.first().ok_or_else(|| answer.details.refusals[0].to_string())?;
    Ok(String::from_utf8(file.content.clone()).unwrap())
}

#[test]
fn renders_the_named_pool_though_another_is_refused() {
    let text = template("a", "x", "30")
        + &deployment("a-nodes", "a", "v1.33.0")
        + &template("b", "x", "many")
        + &deployment("b-nodes", "b", "v1.32.0");
    assert_eq!(flags_of(Some("a"), &text).unwrap(), "--max-pods=30\n");
    assert_eq!(flags_of(Some("a-nodes"), &text).unwrap(), "--max-pods=30\n");
    assert!(flags_of(Some("b"), &text).unwrap_err().contains("max-pods"));
    assert!(flags_of(Some("control"), &text).unwrap_err().contains("choose one of `a`, `b`"));
    let problem = flags_of(None, &text.replace("many", "40")).unwrap_err();
    assert!(problem.contains("choose with `--pool`: `a`, `b`"), "{problem}");
}

#[test]
fn names_are_unique_in_a_file() {
    let text = [("a", "x"), ("a", "z"), ("a", "z"), ("b", "x")].map(|(a, b)| template(a, b, "1"));
    assert_eq!(names("all.yaml", &text.concat()), ["x/a", "z/a", "z/a#2", "b"]);
}

#[test]
fn the_documents_of_a_kubeadm_file_are_one_pool() {
    let text =
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.1
---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration
---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
    let [pool] = &list("edge/first.yaml", text).unwrap()[..] else { panic!("not one pool") };
    assert_eq!([&pool.name, &pool.kind], ["first", "InitConfiguration"]);
    assert_eq!(pool.version.as_deref(), Some("1.33.1"));
}

#[test]
fn a_placeholder_gives_its_default_or_stays_as_written() {
    for (written, listed) in
        [("${V:=v1.33.2}", "1.33.2"), ("${V:-1.33}", "1.33.0"), ("${V}", "${V}")]
    {
        let [reference] = &list("md.yaml", &deployment("nodes", "a", written)).unwrap()[..] else {
            panic!("not one reference")
        };
        assert!(reference.is_reference && reference.object_name.as_deref() == Some("a"));
        assert_eq!(reference.version.as_deref(), Some(listed));
    }
}

#[test]
fn other_files_have_no_pools() {
    for (path, text) in [
        ("package.json", r#"{"name": "site", "version": "1.0.0"}"#),
        ("requirements.txt", "--index-url=https://example.com\nrequests\n"),
        ("setup.sh", "#!/bin/sh\nKUBELET_FLAGS=--v=2\nif true; then\n  start\nfi\n"),
        ("app.env", "PORT=80\n"),
        ("README.md", "Write this:\n\n    kind: KubeletConfiguration\n"),
        ("app.yaml", "apiVersion: v1\nkind: ConfigMap\ndata: {kind: KubeletConfiguration}\n"),
        ("broken.yaml", "apiVersion: v1\nkind: ConfigMap\ndata: [\n"),
        ("tasks.yaml", "- name: a\n"),
        ("empty.yaml", ""),
    ] {
        assert_eq!(list(path, text), Ok(Vec::new()), "{path}");
    }
    assert_eq!(names("gpu.flags", "--max-pods=30 --made-up"), ["gpu"]);
    assert_eq!(names("gpu.env", "KUBELET_FLAGS=--max-pods=30"), ["gpu"]);
    assert_eq!(names("gpu.json", r#"{"kubeletConfig": {}}"#), ["gpu"]);
}

#[test]
fn a_node_file_that_cannot_be_read_is_an_error() {
    for (path, text, cause) in [
        ("a.yaml", "kind: KubeletConfiguration\nmaxPods: [\n", "a.yaml:"),
        ("a.yaml", "apiVersion: kubeadm.k8s.io/v9\nkind: JoinConfiguration\n", "does not know"),
        ("a.yaml", "kind: KubeletConfiguration\n", "has no `apiVersion`"),
        ("a.json", r#"{"version": "v0", "kubelet_config": {"#, "a.json:"),
        ("a.json", "// GPU\n{\"vm_size\": \"a\", \"clusterConfig\": {}}", "a.json:"),
        ("a.env", "A=1\nKUBELET_FLAGS=\"--v=2\n", "a quote is never closed"),
    ] {
        let problem = list(path, text).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

fn own_template(name: &str, configuration: &str) -> String {
    format!(
        "apiVersion: plimsoll.dev/v1alpha1
kind: NodeConfigTemplate
metadata: {{name: {name}}}
spec:
  template:
    spec:
      configuration: {configuration}
---
"
    )
}

#[test]
fn the_configuration_in_a_node_config_template_is_a_pool() {
    let join = |flags: &str| {
        format!(
            "{{apiVersion: kubeadm.k8s.io/v1beta3, kind: JoinConfiguration, nodeRegistration: {{kubeletExtraArgs: {{{flags}}}}}}}"
        )
    };
    let users = [deployment("a", "old", "1.33.1"), deployment("b", "new", "1.34.1")];
    let users = users.concat().replace("KubeadmConfigTemplate", "NodeConfigTemplate");
    let stale = join("v: '2', cloud-config: a");
    let file = [own_template("old", &stale), own_template("new", &stale), users].concat();
    let outcome = run(Request::default(), Options::default(), "input", &file).unwrap();
    let pools = outcome.pools.iter().map(|it| format!("{} {} {:?}", it.kind, it.name, it.version));
    assert_eq!(
        Vec::from_iter(pools),
        [r#"NodeConfigTemplate old Some("1.33.1")"#, r#"NodeConfigTemplate new Some("1.34.1")"#]
    );
    assert_eq!(outcome.answer.details.warnings, []);
    let edited = own_template("new", &join("v: '2'"));
    let expected = file.replace(&own_template("new", &stale), &edited);
    assert_eq!(String::from_utf8_lossy(&outcome.answer.files[0].content), expected);
    assert!(flags_of(Some("new"), &file).unwrap_err().contains("only the operator renders"));

    let text = own_template("a", "--max-pods=3");
    let answer = run(Request::default(), Options::default(), "input", &text).unwrap().answer;
    assert!(answer.details.warnings[0].message.contains("so it is not checked"));
}
