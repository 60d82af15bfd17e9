//! A module's warnings: `--strict`, summaries, and settings that only some modules have.

use crate::shell::{NO_LATEST, Shell, pod, repository};

/// [`NO_LATEST`] under another name, with a misspelt field that makes it allow everything.
fn misspelt(name: &str) -> String {
    NO_LATEST.replace("no-latest", name).replace("!c.image.endsWith(':latest')", "!has(c.imge)")
}

fn with_pod(files: &[(&str, &str)]) -> Shell {
    let shell = Shell::with(files);
    shell.write("pod.yaml", pod("web", "latest"));
    shell
}

#[test]
fn a_misspelt_field_is_a_warning_and_with_strict_an_error() {
    let shell = with_pod(&[("p.yaml", &misspelt("a"))]);
    let report = "`Container` has no field `imge`\n  --> p.yaml:13:56\n";
    let ran = shell.run("check -m p.yaml pod.yaml").exits(0);
    ran.says(&format!("warning: {report}")).says("help: did you mean `image`?");
    for command in ["check pod.yaml -m", "build", "inspect", "bench pod.yaml -m"] {
        let ran = shell.run(&format!("{command} p.yaml --strict")).exits(2);
        ran.says(&format!("error: {report}")).says("`--strict` makes 1 warning fatal");
    }
    assert!(!shell.path("policies.wasm").exists());
}

#[test]
fn a_new_source_is_strict_but_its_built_module_is_not() {
    let shell = with_pod(&[]);
    shell.run("new admission m").exits(0);
    shell.run("build m -o m.wasm").exits(0);
    shell.write("m/more.yaml", misspelt("a"));
    for command in ["test m", "build m", "check -m m pod.yaml"] {
        shell.run(command).exits(2).says("`imge`").says("`strict: true` in `module.yaml` makes");
    }
    shell.edit("m/module.yaml", "strict: true", "strict: always");
    shell.run("build m").exits(2).says("`strict` must be").says("m/module.yaml:5:9");
    shell.edit("m/module.yaml", "strict: always", "strict: false");
    shell.run("check -m m pod.yaml").exits(0).says("warning: `Container` has no field");

    shell.write("m/more.yaml", "");
    shell.write("m/values.schema.json", "{}");
    shell.edit("m/module.yaml", "strict: false", "strict: true");
    shell.run("build m -o m.wasm").exits(0);
    shell.run("inspect m --set exemption=1").exits(2).says("looks misspelt");
    shell.run("inspect m.wasm --set exemption=1").exits(0).says("looks misspelt");
}

#[test]
fn every_source_in_the_repository_loads_without_a_warning() {
    let shell = Shell::with(&[]);
    shell.run("inspect builtin:pod-security --strict --set level=restricted").exits(0);
    let policies = repository("policies");
    let ran = shell.pipe(&["test", "--strict", "--filter=(no case)", &policies], b"");
    ran.exits(1).says("no case has").never_shows("fatal");
}

#[test]
fn many_warnings_are_summarized_by_kind_across_modules() {
    let many: Vec<_> = (0..20).map(|index| misspelt(&format!("p{index}"))).collect();
    let other = NO_LATEST.replace(", pods/ephemeralcontainers", "");
    let files =
        [("a.yaml", many[1..].join("---\n")), ("b.yaml", format!("{}---\n{other}", many[0]))];
    let shell = with_pod(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let check = |flags: &str| shell.run(&format!("check -m a.yaml -m b.yaml pod.yaml{flags}"));
    let shown = |stderr: &str| stderr.matches("has no field `imge`").count();

    let ran = check("").exits(1).says("`imge` (and 17 more like it)").says("kubectl debug");
    assert_eq!(shown(&ran.says("note: 4 of 21 warnings are shown").stderr), 3);
    let ran = check(" --strict").exits(2).says("makes 20 warnings fatal").says("--all-warnings");
    assert_eq!(shown(&ran.stderr), 3);
    assert_eq!(shown(&check(" --all-warnings").exits(1).never_shows("more like").stderr), 20);
}

#[test]
fn a_setting_goes_to_the_modules_that_have_it() {
    let shell = with_pod(&[("house.yaml", NO_LATEST)]);
    shell
        .write("old.wasm", std::fs::read(repository("tests/frozen/1.0.0/admission.wasm")).unwrap());
    let check = |flags: &str| {
        shell.run(&format!("check -m builtin:pod-security -m house.yaml pod.yaml {flags}"))
    };
    check("--set level=restricted").exits(1).prints("run-as-non-root").prints("no-latest");
    check("--set level=restricted,defaultAction=warn").exits(0).prints("no-latest");
    check("--set policies.no-latest.action=off,policies.privileged.action=warn").exits(0);
    shell.write("v.yaml", "exemptions:\n- {policy: privileged, namespaces: [a]}\n- {policy: no-latest, namespaces: [default]}\n");
    check("-f v.yaml").exits(0);
    shell.write("glob.yaml", "exemptions: [{policy: no-*, namespaces: [default]}]");
    check("-f glob.yaml").exits(0);
    check("-m old.wasm --set policies.no-latest.action=off,defaultAction=warn").exits(0);

    check("--set levle=restricted").exits(2).says("did you mean `level`?");
    check("--set level=strict").exits(2).says("`settings.level`").never_shows("unknown setting");
    check("--set policies.no-latst.action=off").exits(2).says("did you mean `no-latest`?");
    shell.edit("v.yaml", "no-latest", "no-latst");
    check("-f v.yaml").exits(2).says("did you mean `no-latest`?");
}

#[test]
fn another_modules_exemptions_leave_a_modules_own_in_place() {
    let own = "exemptions: [{policy: no-latest, namespaces: [default]}]";
    let shell = with_pod(&[("m/p.yaml", NO_LATEST), ("m/values.yaml", own)]);
    shell.write("v.yaml", own.replace("no-latest", "privileged"));
    shell.run("check -m builtin:pod-security -m m -f v.yaml pod.yaml").exits(0);
}

#[test]
fn a_module_that_takes_any_setting_has_only_those_that_it_mentions() {
    let open = NO_LATEST.replace("':latest'", "params.?tag.orValue('x')")
        + "  paramKind: {apiVersion: plimsoll.dev/v1alpha1, kind: Settings}\n";
    let shell = with_pod(&[("open.yaml", &open)]);
    let check = |set: &str| {
        shell.run(&format!("check -m builtin:pod-security -m open.yaml pod.yaml --set {set}"))
    };
    check("tag=latest").exits(1).prints("no-latest");
    check("levle=restricted").exits(2).says("did you mean `level`?");
}

#[test]
fn values_go_to_the_render_modules_whose_schema_has_them() {
    let shell = Shell::with(&[]);
    for name in ["a", "b"] {
        let image =
            format!(r#"{{"additionalProperties": false, "properties": {{"{name}": {{}}}}}}"#);
        shell.write(
            &format!("{name}/module.yaml"),
            format!("{{name: {name}, version: 1.0.0, kind: render}}"),
        );
        shell.write(
            &format!("{name}/values.schema.json"),
            format!(r#"{{"properties": {{"image": {image}}}}}"#),
        );
        let template = format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ values.image.{name} }}}}\n"
        );
        shell.write(&format!("{name}/templates/t.yaml"), template);
    }
    shell
        .run("render -m a -m b --set image.a=one,image.b=two")
        .exits(0)
        .prints("one")
        .prints("two");
    shell
        .run("render -m a -m b --set image.a=one,image.b=two,image.c=3")
        .exits(2)
        .says("`values.image.c`");
}

#[test]
fn a_diff_that_mends_a_warning_passes_under_strict() {
    let shell = with_pod(&[("old.yaml", &misspelt("no-latest")), ("new.yaml", NO_LATEST)]);
    shell.run("diff old.yaml new.yaml pod.yaml --strict").exits(1).never_shows("fatal");
    shell.run("diff new.yaml old.yaml pod.yaml --strict").exits(2).says("`imge`");
}

#[test]
fn advice_is_never_fatal() {
    let shell =
        with_pod(&[("p.yaml", &NO_LATEST.replace("pods/ephemeralcontainers", "pods/status"))]);
    shell
        .run("check -m p.yaml pod.yaml --strict")
        .exits(1)
        .says("help: if that matters, match UPDATE");
}
