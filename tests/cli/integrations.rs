//! The packages, and the tools that run Plimsoll for their users.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::shell::{Ran, Shell, repository};

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
const HOST_PID: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {hostPID: true, containers: [{name: a, image: a}]}\n";
const DENIED: &str = "denied by host-namespaces";

/// `program` in the shell's folder, with this build of `plimsoll` on its PATH.
pub(crate) fn tool(shell: &Shell, program: &str, arguments: &[&str]) -> Command {
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = Command::new(program);
    command.args(arguments).current_dir(shell.path("")).env("PATH", path);
    command.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
    command
}

#[track_caller]
pub(crate) fn ran(command: &mut Command) -> Ran {
    Ran::of(command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")))
}

#[test]
fn the_archive_and_the_image_work_by_themselves_and_the_action_takes_the_archive() {
    let shell = Shell::with(&[("my pods/a.yaml", HOST_PID)]);
    let built =
        ran(&mut tool(&shell, &repository("deploy/package/build"), &[BINARY, "dist"])).exits(0);
    let tried = ran(&mut tool(&shell, &repository("deploy/package/try"), &["dist"])).exits(0);
    tried.says("the archive: check and render work").says("the image: check and render work");

    let archive = built.stdout.lines().next().unwrap();
    let action = |sha256: &str| {
        let mut step = tool(&shell, &repository("deploy/action/run"), &[]);
        step.env("PATH", "/usr/bin:/bin")
            .env("RUNNER_TEMP", shell.path(""))
            .env_remove("GITHUB_PATH");
        step.env("INPUT_ARCHIVE", archive)
            .env("INPUT_SHA256", sha256)
            .env("INPUT_PATHS", "my pods\n");
        ran(step
            .env("INPUT_MODULES", "builtin:pod-security")
            .env("INPUT_ARGUMENTS", "--set\nlevel=baseline"))
    };
    let sums = String::from_utf8(shell.read("dist/SHA256SUMS")).unwrap();
    action(&sums[..64]).exits(1).prints("::error file=my pods/a.yaml").prints(DENIED);
    action("0").exits(2).prints("the input sha256 is not");
}

#[test]
fn bash_completes_commands_and_flags() {
    let complete = |words: &str| {
        let script = format!(
            "source <(plimsoll completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _plimsoll plimsoll ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        ran(&mut tool(&Shell::with(&[]), "bash", &["-c", &script])).exits(0).stdout
    };
    assert_eq!(complete("plimsoll mig"), "migrate\n");
    assert_eq!(complete("plimsoll check --show-m"), "--show-mutations\n");
}

#[test]
fn kustomize_generates_with_a_render_module_and_fails_on_a_denial() {
    let function = |name: &str, source: Value| {
        let annotations =
            json!({"config.kubernetes.io/function": "exec: {path: plimsoll, args: [krm]}"});
        json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": name, "annotations": annotations}, "spec": {"source": source}}).to_string()
    };
    let shell = Shell::with(&[
        (
            "kustomization.yaml",
            "resources: [pod.yaml]\ngenerators: [web.yaml]\ntransformers: [rules.yaml]\nnamespace: shop\n",
        ),
        ("web.yaml", &function("web", json!({"file": "web"}))),
        ("rules.yaml", &function("rules", json!({"builtin": "pod-security"}))),
        ("pod.yaml", HOST_PID),
    ]);
    shell.run("new render web").exits(0);
    let build = || {
        ran(&mut tool(
            &shell,
            "kustomize",
            &["build", "--enable-alpha-plugins", "--enable-exec", "."],
        ))
    };
    build().exits(1).says(&format!("Pod a: {DENIED}"));
    shell.edit("pod.yaml", "hostPID: true, ", "");
    build()
        .exits(0)
        .prints("kind: Deployment")
        .prints("namespace: shop")
        .never_shows("serviceAccountName");

    shell.pipe(&["krm"], HOST_PID.as_bytes()).exits(2).says("is not a ResourceList");
    shell.pipe(&["krm"], b"{kind: ResourceList, items: []}").exits(2).says("is not a Module");
}

#[test]
fn pre_commit_runs_both_hooks() {
    let shell =
        Shell::with(&[("work/manifests/a.yaml", HOST_PID), ("work/Chart.yaml", "name: other")]);
    shell.write(
        "hooks/.pre-commit-hooks.yaml",
        fs::read(repository(".pre-commit-hooks.yaml")).unwrap(),
    );
    shell.run("new admission work/rules").exits(0);
    let hooks = json!([{"id": "plimsoll-check", "args": ["-m", "builtin:pod-security", "manifests"]}, {"id": "plimsoll-test", "args": ["rules"]}]);
    shell.write(
        "work/.pre-commit-config.yaml",
        json!({"repos": [{"repo": shell.path("hooks"), "rev": "v1.0", "hooks": hooks}]})
            .to_string(),
    );
    let run = |script: &str| {
        let mut command = tool(&shell, "sh", &["-ec", script]);
        ran(command
            .env("PRE_COMMIT_HOME", shell.path("home"))
            .env("GIT_CONFIG_GLOBAL", "/dev/null"))
    };
    run("cd hooks; git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm hooks; git tag v1.0").exits(0);
    let hooks = "cd work; git init -q; git add .; pre-commit run";
    run(hooks).exits(1).prints(DENIED);
    shell.edit("work/manifests/a.yaml", "hostPID: true, ", "");
    assert_eq!(run(hooks).exits(0).stdout.matches("Passed").count(), 2);
}

#[test]
fn bench_times_the_verdict_that_check_gives() {
    let shell =
        Shell::with(&[("a.yaml", HOST_PID), ("two.yaml", &format!("{HOST_PID}---\n{HOST_PID}"))]);
    let result = shell
        .run("bench -m builtin:pod-security a.yaml --duration=0s -o json")
        .exits(0)
        .json()["results"][0]
        .take();
    assert_eq!(json!([result["allowed"], result["calls"]]), json!([false, 1]));
    shell
        .run("bench -m builtin:pod-security two.yaml")
        .exits(2)
        .says("holds 2 objects, but one is needed");
}
