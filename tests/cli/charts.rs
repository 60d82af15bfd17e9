//! Helm charts as modules, beside the real Helm. The template language has its tests in `guests/chart`.

use std::process::Command;

use plimsoll_harness::{Gateway, Registry, succeed};
use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Shell};

const POD: &str = "apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
  labels: {kubernetes: {{ .Capabilities.KubeVersion.Version }}, files: n{{ len .Files }}}
spec:
  containers:
    - name: app
      image: app:{{ .Values.tag }}
";
const SECRET: &str = r#"{{ $ca := genCA "root" 10 }}{{ $leaf := genSignedCert "db" (list "10.0.0.1") (list "db.shop") 5 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: {{ randAlphaNum 16 | quote }}
  ca: {{ $ca.Cert | quote }}
  cert: {{ $leaf.Cert | quote }}
  key: {{ $leaf.Key | quote }}
"#;

fn metadata(name: &str, version: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: {version}\n")
}

fn shop() -> Shell {
    Shell::with(&[
        ("shop/Chart.yaml", &metadata("shop", "1.2.3")),
        ("shop/values.yaml", "tag: '1'\n"),
        ("shop/templates/pod.yaml", POD),
        ("shop/.helmignore", "*.bak\n"),
        ("shop/notes.txt", "a file"),
        ("shop/notes.bak", "an ignored file"),
        ("values.yaml", "tag: latest\n"),
        ("policy.yaml", NO_LATEST),
    ])
}

fn tool(shell: &Shell, line: &str) -> String {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = Command::new(program);
    command.env("HOME", shell.path("home")).env("KUBECONFIG", "/dev/null");
    succeed(command.args(arguments.split(' ')).current_dir(shell.path("")))
}

fn helms_objects(shell: &Shell, chart: &str) -> Value {
    let flags = "--kube-version 1.34.3 --include-crds --skip-tests -n shop -f values.yaml";
    let printed = tool(shell, &format!("helm template demo {chart} {flags}"));
    plimsoll_yaml::read_all(printed.as_bytes()).unwrap().into_iter().map(|it| it.value).collect()
}

fn our_objects(shell: &Shell, module: &str) -> Value {
    let flags = "--release demo --kubernetes-version 1.34.3 -n shop -f values.yaml -o json";
    shell.run(&format!("render -m {module} {flags}")).exits(0).json()["items"].take()
}

#[test]
fn every_form_of_a_chart_gives_helms_objects() {
    let (shell, registry) = (shop(), Registry::start());
    let (expected, at) = (helms_objects(&shell, "./shop"), registry.address);
    assert_eq!(expected[0]["metadata"]["labels"], json!({"kubernetes": "v1.34.3", "files": "n2"}));
    tool(&shell, "helm package shop");
    tool(&shell, &format!("helm push shop-1.2.3.tgz oci://{at}/charts --plain-http"));
    shell.run("build shop -o shop.wasm").exits(0);
    shell.run(&format!("push shop oci://{at}/modules/shop:1")).exits(0);
    // As the kubelet lays out a ConfigMap's volume.
    tool(&shell, "mkdir volume");
    tool(&shell, "cp -r shop volume/..2026_01_01");
    tool(&shell, "ln -s ..2026_01_01 volume/..data");
    tool(&shell, "ln -s ..data/Chart.yaml ..data/templates ..data/values.yaml volume");

    let (chart, module) =
        (format!("oci://{at}/charts/shop:1.2.3"), format!("oci://{at}/modules/shop:1"));
    for form in
        ["shop", "shop/Chart.yaml", "shop-1.2.3.tgz", "shop.wasm", "volume", &chart, &module]
    {
        assert_eq!(our_objects(&shell, form), expected, "{form}");
    }
}

#[test]
fn build_fetches_the_locked_dependencies_and_leaves_the_folder_alone() {
    let (shell, registry) = (shop(), Registry::start());
    let repository = Gateway::start(registry.address, None);
    let publish = |name: &str, version: &str| {
        shell.write(&format!("{name}/Chart.yaml"), metadata(name, version));
        let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }}-{{ .Chart.Version }} } }";
        shell.write(&format!("{name}/templates/all.yaml"), object);
        tool(&shell, &format!("helm package {name} -d served"));
        tool(
            &shell,
            &format!(
                "helm push served/{name}-{version}.tgz oci://{}/charts --plain-http",
                registry.address
            ),
        );
        tool(&shell, "helm repo index served");
    };
    let served = shell.path("served");
    repository.handle(move |exchange| {
        let body = std::fs::read(served.join(&exchange.path[1..])).unwrap();
        [
            format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            )
            .into_bytes(),
            body,
        ]
        .concat()
    });
    let sources = [
        ("db", format!("oci://{}/charts", registry.address)),
        ("web", format!("http://{}", repository.address)),
        ("local", "file://../local".into()),
    ];
    let dependencies = Value::from_iter(
        sources.iter().map(|(name, at)| json!({"name": name, "version": "1.x", "repository": at})),
    );
    shell.write(
        "shop/Chart.yaml",
        format!("{}dependencies: {dependencies}\n", metadata("shop", "1.2.3")),
    );
    sources.iter().for_each(|(name, _)| publish(name, "1.0.0"));
    tool(&shell, "helm dependency update shop --plain-http");
    let expected = helms_objects(&shell, "./shop");
    std::fs::remove_dir_all(shell.path("shop/charts")).unwrap();
    sources[..2].iter().for_each(|(name, _)| publish(name, "1.1.0"));

    shell.run("render -m shop").exits(2).says("`db`").says("plimsoll build");
    shell.run("build shop -o locked.wasm").exits(0);
    assert_eq!(our_objects(&shell, "locked.wasm"), expected);
    assert!(!shell.path("shop/charts").exists());

    std::fs::remove_file(shell.path("shop/Chart.lock")).unwrap();
    shell
        .run("build shop -o newest.wasm")
        .exits(0)
        .says("there is no lock file, so `db` is its newest version in `1.x`, 1.1.0");
    shell.run("render -m newest.wasm").exits(0).prints("db-1.1.0").prints("web-1.1.0");
    shell.write("served/web-1.1.0.tgz", "other content");
    shell
        .run("build shop -o bad.wasm")
        .exits(2)
        .says("cannot fetch the dependency `web`")
        .says("digest");
}

#[test]
fn secrets_are_random_without_a_seed_and_certificates_are_sound() {
    let shell = shop();
    shell.write("shop/templates/pod.yaml", SECRET);
    let render = |flags: &str| {
        shell.run(&format!("render -m shop -o json{flags}")).exits(0).json()["items"][0]["stringData"].take()
    };
    let (one, other) = (render(""), render(""));
    assert!(["password", "key"].iter().all(|it| one[it] != other[it]));
    for name in ["ca", "cert", "key"] {
        shell.write(name, one[name].as_str().unwrap());
    }
    let verified =
        tool(&shell, "openssl verify -CAfile ca -verify_hostname db.shop -verify_ip 10.0.0.1 cert");
    assert_eq!(verified, "cert: OK\n");
    assert_eq!(tool(&shell, "openssl rsa -in key -check -noout"), "RSA key ok\n");
    assert_eq!(
        tool(&shell, "openssl pkey -in key -pubout"),
        tool(&shell, "openssl x509 -in cert -pubkey -noout")
    );

    // A change to these would change every password and key in users' clusters.
    let seeded = render(" --seed s3cret --now 2030-01-01T00:00:00Z");
    assert_eq!(seeded["password"], "1KwMKG0bmSZgxngP");
    assert_eq!(
        plimsoll_engine::site::sha256(seeded.to_string()),
        "2fc97521720005deb1df942dffccc9703f0d2e862dfa77cfcd20f17b5a6732ad"
    );
}

#[test]
fn check_renders_a_chart_and_points_at_its_template() {
    let shell = shop();
    shell.run("check -m policy.yaml shop").exits(0);
    let ran = shell.run("check -m policy.yaml . --chart-values values.yaml").exits(1);
    ran.prints("shop/templates/pod.yaml:").prints("images must be pinned");

    shell.edit("shop/templates/pod.yaml", ".Values.tag", r#"required "give a tag" .Values.other"#);
    shell
        .run("check -m policy.yaml shop")
        .exits(2)
        .says("give a tag")
        .says("shop/templates/pod.yaml:9:");
    shell.write("apps/pod.yaml", crate::shell::pod("a", "1"));
    shell.run("check -m policy.yaml .").exits(0).says("the chart `shop` is not checked");
}

#[test]
fn test_and_diff_are_not_disturbed_by_generated_values() {
    let shell = shop();
    shell.write("shop/templates/secret.yaml", SECRET);
    let case = json!({"name": "renders", "release": "demo", "kubernetesVersion": "1.30.0", "expect": {"snapshot": "all.yaml.out"}});
    shell.write("shop/tests/cases.yaml", json!({"cases": [case]}).to_string());
    shell.edit("shop/.helmignore", "*.bak", "tests/");
    shell.run("test shop --update").exits(0);
    shell.run("test shop").exits(0).says("1 passed");
    assert!(
        String::from_utf8(shell.read("shop/tests/all.yaml.out"))
            .unwrap()
            .contains("kubernetes: v1.30.0")
    );

    tool(&shell, "helm package shop");
    shell.run("diff shop-1.2.3.tgz shop").exits(0);
    shell.edit("shop/values.yaml", "'1'", "'2'");
    shell
        .run("diff shop-1.2.3.tgz shop")
        .exits(1)
        .prints("+  - image: app:2")
        .never_shows("Secret");
    shell.run("test shop").exits(1).prints("app:2");
}

#[test]
fn a_template_without_an_end_is_refused_with_its_place() {
    let shell = shop();
    for (template, reason) in [
        (r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#, "deep"),
        (r#"{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}"#, "deep"),
        ("{{ range 1000000000000 }}{{ end }}", "steps"),
    ] {
        shell.write("shop/templates/pod.yaml", template);
        shell.run("render -m shop").exits(2).says(reason).says("shop/templates/pod.yaml:1:");
    }
}

#[test]
fn a_damaged_or_escaping_archive_is_refused() {
    let shell = shop();
    tool(&shell, "helm package shop");
    shell.write("cut.tgz", &shell.read("shop-1.2.3.tgz")[..200]);
    shell.run("render -m cut.tgz").exits(2).says("cannot read the archive");
    tool(&shell, "tar -czPf out.tgz shop shop/../values.yaml");
    shell
        .run("render -m out.tgz")
        .exits(2)
        .says("has `shop/../values.yaml` outside its one top folder");
}

#[test]
fn a_site_gets_a_release_of_its_own_and_only_a_chart_can_have_one() {
    let shell = shop();
    let site = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Site", "metadata": {"name": "oslo"}, "spec": {"components": {"app": {"enabled": true}}}});
    shell.write("site.yaml", site.to_string());
    let render = |source: &str, component: Value| {
        let spec = json!({"source": {"file": source}, "component": component, "grants": {"apply": [{"apiGroup": "*", "kind": "*"}]}});
        let module = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": "app"}, "spec": spec});
        shell.write("app.yaml", module.to_string());
        shell.run("render -m app.yaml --site site.yaml")
    };
    render("shop", json!({})).exits(0).prints("name: app-oslo\n");
    render("shop", json!({"release": "{site}-shop"})).exits(0).prints("name: oslo-shop\n");
    render("shop", json!({"release": "Shop"})).exits(2).says("`Shop` is not a DNS name");
    shell.run("new render plain").exits(0);
    render("plain", json!({"takeOver": true}))
        .exits(2)
        .says("`spec.component.takeOver` is only for Helm charts");
}
