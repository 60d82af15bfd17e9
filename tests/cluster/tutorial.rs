//! The manual's tutorial, run in one shell against a new control plane.

use std::{env, fs, path::Path, process::Command};

use plimsoll_harness::{ControlPlane, Process, Scratch, free_address};

use crate::support::against;

/// What the shell prints before each step, and after each command that fails.
const STEP: &str = "--- next step ---";
const FAILED: &str = "--- failed ---";

/// A `sh` block, and the lines of the `text` block after it.
#[derive(Debug)]
struct Step<'a> {
    commands: &'a str,
    output: Vec<&'a str>,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::<Step<'_>>::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => steps.push(Step { commands, output: Vec::new() }),
            ("text", output) => steps.last_mut().unwrap().output.extend(output.lines()),
            (other, _) => panic!("this test cannot run a block of `{other}`"),
        }
    }
    steps
}

/// Whether `output` has the line `shown`, in which `…` stands for any text.
fn has_line(output: &str, shown: &str) -> bool {
    output.lines().any(|line| {
        shown.split('…').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

#[test]
fn the_tutorial_ends_in_a_denial_by_the_api_server() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tutorial.md");
    let page = fs::read_to_string(path)
        .unwrap()
        .replace("\r\n", "\n")
        .replace("127.0.0.1:9443", &free_address().to_string())
        .replace("127.0.0.1:8080", &free_address().to_string());
    let mut steps = steps(&page);
    // The test starts the same control plane as that command does.
    assert_eq!(steps.remove(0).commands, "./dev cluster\n");
    let (plane, folder) = (ControlPlane::bare(), Scratch::default());

    let mut script = format!("trap 'echo {FAILED}' ERR\n");
    for step in &steps {
        script += &format!("echo {STEP}\n{}", step.commands);
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_plimsoll")).parent().unwrap();
    let shell = Process::start(
        against(&plane, Command::new("bash"))
            .args(["-c", &script])
            .current_dir(folder.path())
            .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
            .env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")),
    );
    shell.await_exit();

    let log = shell.log();
    let outputs: Vec<_> = log.split(STEP).skip(1).collect();
    assert_eq!(outputs.len(), steps.len());
    for (step, output) in steps.iter().zip(&outputs) {
        let shows_denial = step.output.iter().any(|line| line.contains("denied by"))
            || step.output.iter().any(|line| line.contains("denied the request"));
        assert_eq!(output.contains(FAILED), shows_denial, "{step:#?} printed:{output}");
        for line in &step.output {
            assert!(has_line(output, line), "`{line}` is missing from:{output}");
        }
    }
    let denial = "admission webhook \"my-rules.….plimsoll.dev\" denied the request: require-team";
    assert!(has_line(&log, denial));
    let deployment =
        |name| plane.get(&format!("/apis/apps/v1/namespaces/default/deployments/{name}"));
    assert_eq!([deployment("shop").code, deployment("web").code], [200, 404]);
}
