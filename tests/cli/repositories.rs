//! The files that repositories hold beside their manifests, and the ways to leave files out.

pub(crate) mod gitops;
pub(crate) mod kustomize;
mod left_out;

use serde_json::json;

use crate::shell::{NO_LATEST, Shell, pod};

const SEALED: &str = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";

fn with_a_pod(files: &[(&str, &str)]) -> Shell {
    let shell = Shell::with(files);
    shell.write("a.yaml", pod("a", "1"));
    shell
}

#[test]
fn each_kind_of_other_file_is_skipped_for_its_own_reason() {
    let partial = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {hostPID: true}\n";
    let files = [
        ("chart/Chart.yaml", "apiVersion: v2\nname: a\n".to_owned(), "chart-file"),
        ("chart/values-prod.yaml", "kind: Deployment\nmetadata: {}\n".into(), "chart-file"),
        ("chart/templates/a.yaml", pod("'{{ .Release.Name }}'", "1"), "chart-template"),
        ("chart/files/a.yaml", pod("{{ .Values.name }}", "1"), "chart-template"),
        (
            "roles/templates/a.yaml",
            format!("{{% if a %}}\n{partial}---\n{{% endif %}}\n"),
            "template",
        ),
        ("scale.yaml", pod("{{ name }}", "1"), "template"),
        ("flow.yaml", partial.replace("name: a", "name: ${NAME}"), "template"),
        ("any.yaml", partial.replace("Pod", "${KIND}"), "template"),
        ("ytt.yaml", format!("#@ load(\"@ytt:data\", \"data\")\n{partial}"), "template"),
        (
            "kind.yaml",
            "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n".into(),
            "tool-configuration",
        ),
        (
            "skaffold.yaml",
            "apiVersion: skaffold/v4\nkind: Config\nmetadata: {name: A}\n".into(),
            "tool-configuration",
        ),
        ("kubeconfig.yaml", "apiVersion: v1\nkind: Config\n".into(), "tool-configuration"),
        (
            "own.yaml",
            "apiVersion: example.com/v1\nkind: Settings\nport: 1\n".into(),
            "tool-configuration",
        ),
        ("package.yaml", "kind: PackageConfig\nmetadata: {name: a}\n".into(), "tool-configuration"),
        ("app.yaml", "apiVersion: 0.1.0\nkind: example.com/app\n".into(), "tool-configuration"),
        ("e2e/01-errors.yaml", partial.into(), "assertion"),
        ("e2e/01-assert.yaml", partial.into(), "assertion"),
        ("e2e/assertions.yaml", pod("a", "1"), "assertion"),
        (
            "e2e/chainsaw-test.yaml",
            "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\n".into(),
            "tool-configuration",
        ),
        ("kubeadm/patches/a.yaml", partial.into(), "patch"),
        ("patches/untyped.yaml", "kind: Pod\nmetadata: {name: a}\n".into(), "patch"),
        (
            "patches/widget.yaml",
            "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, $patch: delete}"
                .into(),
            "patch",
        ),
        (
            "sealed.yaml",
            format!("apiVersion: {SEALED:?}\nkind: {SEALED:?}\nsops: {{mac: a}}\n"),
            "encrypted",
        ),
        ("alerts.yaml", "a:\n- b: 1\n   c: 2\n".into(), "unreadable"),
        ("data.json", "[1]".into(), "no-manifest"),
    ];
    let shell = with_a_pod(&files.each_ref().map(|(name, text, _)| (*name, text.as_str())));
    let ran =
        shell.run("check -o json .").exits(0).says("skipped 2 chart templates, 5 templates, ");
    assert_eq!(ran.column("name"), json!(["a"]));
    let skipped = ran.json()["skipped"].take();
    for (name, _, reason) in &files {
        let entry = json!({"file": format!("./{name}"), "reason": reason});
        assert!(skipped.as_array().unwrap().contains(&entry), "no {entry} in {skipped:#}");
    }
    shell.run("check chart").exits(2).says("`version` must be a version");
}

#[test]
fn a_broken_manifest_is_an_error_and_a_whole_object_is_checked_wherever_it_is() {
    for (text, cause) in [
        (pod("{{ .Values.name }}", "1"), "template that was not rendered"),
        (pod("a", "${TAG}").replace("    image", "     image"), "b.yaml:8"),
        (pod("a", "1").replace("apiVersion: v1\n", ""), "`apiVersion` is missing"),
        (pod("a", "1").replace("apiVersion:", "apiVersion"), "b.yaml:2"),
        ("apiVersion: v1\nkind: Pdo\n".into(), "did you mean `Pod`?"),
        ("apiVersion: example.com/v1\nmetadata: {name: a}\nspec: {}\n".into(), "`kind` is missing"),
    ] {
        with_a_pod(&[("b.yaml", &text)]).run("check .").exits(2).says(cause);
    }
    for name in [
        "patches/b.yaml",
        "chart/templates/b.yaml",
        "chart/crds/b.yaml",
        "assert.yaml",
        "50-errors-page.yaml",
        "kustomization.yaml",
    ] {
        let shell = with_a_pod(&[
            (name, &pod("a", "latest")),
            ("chart/Chart.yaml", "name: a"),
            ("p.txt", NO_LATEST),
        ]);
        shell.run("check -m p.txt .").exits(1).prints(name);
    }
}

#[test]
fn a_placeholder_or_an_encrypted_value_hides_only_its_own_field() {
    let secret = format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\ndata:\n  a: {SEALED}\nsops:\n  mac: {SEALED}\n"
    );
    let unknown =
        pod("${NAME}\n  labels: {v: <version>}", "1") + "  activeDeadlineSeconds: $(SECONDS)\n";
    let shell = Shell::with(&[("p.txt", NO_LATEST), ("a.yaml", &unknown), ("s.yaml", &secret)]);
    shell
        .run("check -m p.txt --show-skipped .")
        .exits(0)
        .says("metadata.labels.v, metadata.name, spec.activeDeadlineSeconds")
        .says("s.yaml:1: skipped, object's encrypted values: Secret default/db: data.a")
        .says("2 allowed");
    shell.run("check --plain a.yaml").exits(2).says("must be an integer");

    shell.write("a.yaml", unknown.replace("app:1", "app:latest") + "  hostnme: ${HOST}\n");
    shell.edit("s.yaml", "name: db", "name: db, labels: {a: b c}");
    shell
        .run("check -m p.txt .")
        .exits(1)
        .prints("denied by no-latest")
        .prints("unknown field \"spec.hostnme\"")
        .prints("Secret default/db: denied by the API server: metadata.labels");
}

#[test]
fn a_name_or_a_string_alone_does_not_make_a_manifest_another_tools() {
    let no_image = pod("b", "1").replace("    image: app:1\n", "");
    let ytt =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: B}\ndata:\n  a: |\n    #@ load(\"a\")\n";
    for (name, text, reason) in [
        ("os-patch-job.yaml", &*no_image, "image: Required value"),
        ("b.yaml", ytt, "metadata.name: Invalid value"),
    ] {
        with_a_pod(&[(name, text)]).run("check .").exits(1).prints(reason);
    }
    let shell = with_a_pod(&[("b-patch.yaml", &no_image)]);
    shell.run("check .").exits(0).says("skipped 1 unapplied patch");
    shell.run("check b-patch.yaml").exits(1).prints("image: Required value");

    let no_version = "{apiVersion: cert-manager.io, kind: Issuer, metadata: {name: a}, spec: {}}";
    with_a_pod(&[("b.yaml", no_version)]).run("check .").exits(1).prints("cert-manager.io");
}

#[test]
fn a_placeholder_hides_no_mistake_in_its_key_or_its_neighbours() {
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  selector: {matchLabels: {app: a}}\n  template:\n    metadata:\n      labels: {app: b, version: '${VERSION}'}\n    spec: {containers: [{name: a, image: a}]}\n";
    let labelled = |labels| pod(&format!("a\n  labels: {labels}"), "1");
    for (text, reason) in [
        (deployment.into(), "`selector` does not match the template's labels"),
        (labelled("{'not valid': '${A}'}"), "metadata.labels: Invalid value"),
        (labelled("{a: <nil>}"), "metadata.labels: Invalid value"),
    ] {
        Shell::with(&[("a.yaml", &text)]).run("check .").exits(1).prints(reason);
    }
    for text in [deployment.replace("app: b", "app: '${APP}'"), labelled("{'${KEY}': a}")] {
        Shell::with(&[("a.yaml", &text)]).run("check .").exits(0).says("object's placeholders");
    }
}

#[test]
fn the_api_servers_copies_of_a_placeholder_are_placeholders_too() {
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${TEAM}\n";
    let job = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: run-${ID}\nspec:\n  template:\n    spec:\n      serviceAccountName: ${ACCOUNT}\n      restartPolicy: Never\n      containers: [{name: a, image: a}]\n";
    let shell = Shell::with(&[("a.yaml", namespace), ("b.yaml", job)]);
    shell.run("check .").exits(0).says("skipped 2 objects' placeholders");
}

#[test]
fn a_custom_resource_may_have_placeholders_where_its_crd_wants_other_values() {
    let fields = json!({"size": {"type": "integer"}, "tier": {"type": "string", "enum": ["a"]}});
    let schema =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "disks.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Disk", "plural": "disks"}, "versions": [version]},
    });
    let disk = "apiVersion: example.com/v1\nkind: Disk\nmetadata: {name: a}\nspec:\n  size: ${SIZE}\n  tier: ${TIER}\n";
    let shell = Shell::with(&[("crd.json", &crd.to_string()), ("a.yaml", disk)]);
    shell.run("check --show-skipped .").exits(0).says("Disk default/a: spec.size, spec.tier");
    shell.edit("a.yaml", "${TIER}", "b");
    shell.run("check .").exits(1).prints("a.yaml:6: Disk default/a: denied by the API server");
}

#[test]
fn patterns_and_ignore_files_leave_out_paths_and_count_them() {
    let bad = pod("bad", "latest");
    let shell = Shell::with(&[
        ("p.txt", NO_LATEST),
        (".plimsollignore", "\u{feff}# Not ours.\r\nvendor/\r\n*.gen.yaml\r\n"),
        ("app/.plimsollignore", "/old.yaml\n!kept.gen.yaml\n"),
        ("app/vendor/a.yaml", "apiVersion: v1\nkind: ["),
        ("app/old.yaml", &bad),
        ("app/.hidden/a.gen.yaml", &bad),
        ("app/kept.gen.yaml", &pod("kept", "1")),
        ("app/tests/a.yaml", &bad),
    ]);
    shell.run("check -m p.txt app").exits(1).says("skipped 3 excluded paths");
    for pattern in ["tests", "app/tests/", "./app/tests", "tests/*.yaml", "**/a.yaml"] {
        let ran = shell.run(&format!("check -m p.txt -o json --exclude {pattern} app")).exits(0);
        assert_eq!(ran.column("name"), json!(["kept"]), "{pattern}");
    }
    shell.run("check -m p.txt app/old.yaml").exits(1);
    shell.run("check -m p.txt --exclude old.yaml app/old.yaml app/kept.gen.yaml").exits(0);
    shell.write("app/.plimsollignore", "a\n{b\n");
    shell.run("check app").exits(2).says("`{b` is not a pattern").says("app/.plimsollignore:2");
}

#[test]
fn a_rendered_object_is_reported_in_its_template() {
    let template =
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\nspec:\n  hostnme: a\n";
    let rendered =
        format!("---\n# Source: shop/templates/pod.yaml\n{}  hostnme: a\n", pod("a", "1"));
    let shell = Shell::with(&[("out.yaml", &rendered)]);
    let piped = |format| shell.pipe(&["check", "-o", format, "-"], rendered.as_bytes()).exits(1);
    for format in ["text", "short", "json", "sarif", "junit", "github"] {
        piped(format).prints("shop/templates/pod.yaml");
        shell
            .run(&format!("check -o {format} out.yaml"))
            .prints("shop/templates/pod.yaml")
            .prints("out.yaml");
    }
    assert_eq!(piped("json").column("file"), json!(["<stdin>"]));

    shell.write("charts/web/Chart.yaml", "name: shop\n");
    shell.write("charts/web/templates/pod.yaml", template);
    piped("github").prints("file=charts/web/templates/pod.yaml,line=6,");
}
