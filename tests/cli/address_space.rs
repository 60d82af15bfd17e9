//! Commands under `ulimit -v`, with the threads of a machine that has many cores.

use std::process::Command;

use crate::shell::{Ran, Shell, pod, policy};

fn limited(shell: &Shell, line: &str) -> Ran {
    let script = format!("ulimit -v {} && exec \"$0\" {line}", 4 << 20);
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_plimsoll")]).current_dir(shell.path(""));
    command.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
    // The number of malloc arenas that glibc allows on 256 cores.
    command.env("RAYON_NUM_THREADS", "256").env("MALLOC_ARENA_MAX", "2048");
    Ran::of(command.output().unwrap())
}

#[test]
fn check_gives_the_same_answers_in_4_gib_however_much_memory_the_calls_take() {
    let pods: Vec<_> = (0..16).map(|n| pod(&format!("p{n}"), "1")).collect();
    let shell = Shell::with(&[("pods.yaml", &pods.join("---\n"))]);
    let check = "check -m policy.yaml -o json pods.yaml";
    // Each step doubles a text: to 16 bytes, to 16 MiB, and beyond a call's memory.
    for (steps, code, reason) in [(0, 1, "refused"), (20, 1, "refused"), (25, 2, "memory")] {
        let doubled = ".map(text, text + text)".repeat(steps);
        let test = format!("[object.kind + 'aaaaaaaaaaaaa']{doubled}.size() < 0");
        shell.write("policy.yaml", policy("pods", &test));
        assert_eq!(limited(&shell, check), shell.run(check).exits(code).prints(reason));
    }
}

#[test]
fn render_and_test_run_in_4_gib() {
    let shell = Shell::with(&[]);
    shell.run("new render app").exits(0);
    assert_eq!(limited(&shell, "render -m app"), shell.run("render -m app").exits(0));
    limited(&shell, "test app").exits(0).says("0 failed");
}
