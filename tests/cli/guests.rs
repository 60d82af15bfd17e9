//! Guests other than the stock ones: the SDK's example, and the frozen modules of released
//! contracts.

use std::process::Command;

use crate::shell::{Shell, repository};

#[test]
fn the_sdks_example_builds_outside_the_workspace_and_passes_its_cases() {
    let (example, target) =
        (repository("examples/unique-hosts"), format!("{}/example", env!("CARGO_TARGET_TMPDIR")));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--locked",
        "--release",
        "--target",
        "wasm32-unknown-unknown",
        "--target-dir",
        &target,
    ]);
    let built = cargo.current_dir(&example).env_remove("RUSTFLAGS").output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));

    let shell = Shell::with(&[]);
    for file in ["module.yaml", "values.yaml", "tests/cases.yaml"] {
        shell.write(
            &format!("module/{file}"),
            std::fs::read(format!("{example}/module/{file}")).unwrap(),
        );
    }
    std::os::unix::fs::symlink(target, shell.path("target")).unwrap();
    shell.run("test module").exits(0).says(" 0 failed");
}

/// These files are never rebuilt. If this fails, the host has broken its users' modules or logs.
#[test]
fn modules_and_a_log_from_the_first_contract_give_the_same_answers() {
    let shell = Shell::with(&[]);
    std::os::unix::fs::symlink(repository("tests/frozen/1.0.0"), shell.path("old")).unwrap();
    let check =
        shell.run("check -m old/admission.wasm old/input.yaml --facts old/input.yaml").exits(1);
    check.prints("denied by unique-hosts: `shop.example` belongs to `shop/front`");
    shell.run("csr -m old/csr.wasm old/input.yaml").exits(0).prints("frozen");
    shell.run("node normalize -m old/node.wasm old/input.yaml").exits(0).prints("--frozen");
    shell.run("render -m old/render.wasm").exits(0).prints("name: frozen");
    let modules =
        ["admission", "csr", "node", "render"].map(|kind| format!(" -m old/{kind}.wasm")).concat();
    let replayed = shell.run(&format!("replay old/decisions.jsonl{modules}")).exits(0);
    assert_eq!(replayed.stdout.matches("1 decision: 1 identical").count(), 4, "{replayed:?}");
}
