//! The manual's limits on input, each from both sides, in a process whose memory is capped.

use std::process::Command;

use serde_json::json;

use crate::shell::{Ran, Shell};

/// In KiB: the heap, every thread's stack and the guests' memories together.
const CAP: usize = 2 << 20;
const MIB: usize = 1 << 20;
const OBJECT: &str = "apiVersion: a.example/v1\nkind: Thing\nmetadata: {name: a}\n";
const CHECK: &str = "check -m policy.json thing.yaml";
const RENDER: &str = "render -m module";

fn policy(expression: &str) -> String {
    let rule =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "a"}, "spec": spec}).to_string()
}

/// Writes `file` with `make` at each size. `line` must succeed at the first size and fail at the
/// second.
#[track_caller]
fn both_sides(
    line: &str,
    file: &str,
    [within, beyond]: [usize; 2],
    reason: &str,
    make: impl Fn(usize) -> String,
) {
    let shell = Shell::with(&[
        ("policy.json", &policy("true")),
        ("thing.yaml", OBJECT),
        ("module/module.yaml", "{name: a, version: 1.0.0, kind: render}"),
        ("module/templates/a.yaml", OBJECT),
    ]);
    shell.write(file, make(within));
    capped(&shell, line).exits(0);
    shell.write(file, make(beyond));
    let refused = capped(&shell, line);
    assert!(
        matches!(refused.code, 1 | 2)
            && (refused.stderr.clone() + &refused.stdout).contains(reason),
        "{:.2000}",
        format!("{refused:?}")
    );
}

fn capped(shell: &Shell, line: &str) -> Ran {
    let script = format!("ulimit -d {CAP} && exec \"$0\" {line}");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_plimsoll")]).current_dir(shell.path(""));
    // The stacks would otherwise grow with the machine's cores.
    command.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")).env("RAYON_NUM_THREADS", "2");
    Ran::of(command.output().unwrap())
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn padded(start: &str, size: usize) -> String {
    format!("{start}#{}", " ".repeat(size - start.len() - 1))
}

#[test]
fn manifests() {
    both_sides(CHECK, "thing.yaml", [64 * MIB, 64 * MIB + 1], "64 MiB", |size| {
        padded(OBJECT, size)
    });
    both_sides(CHECK, "thing.yaml", [100, 101], "100", |depth| {
        format!("{OBJECT}a: {}", nested("[", "", "]", depth - 1))
    });
    both_sides(CHECK, "thing.yaml", [14, 17], "alias", |copies| {
        format!("{OBJECT}a: &a {}\nb: [{}]", "x".repeat(MIB), "*a,".repeat(copies))
    });
}

#[test]
fn expressions() {
    let limit = |sizes, reason, make: fn(usize) -> String| {
        both_sides(CHECK, "policy.json", sizes, reason, |size| policy(&make(size)))
    };
    limit([100_000, 100_001], "100", |length| format!("'{}' != ''", "a".repeat(length - 8)));
    limit([248, 251], "250", |depth| nested("[", "1", "]", depth) + " != []");
    limit([490, 510], "500", |depth| format!("1{} > 0", " + 1".repeat(depth)));
    limit([1000, 1001], "repeat count", |count| format!("!'a'.matches('b{{{count}}}')"));
    limit([200, 300], "regular expression", |depth| {
        format!("'a'.matches('{}')", nested("(", "a", ")", depth))
    });
    limit([1_000_000, 1_000_001], "cost limit", |count| format!("lists.range({count}).size() > 0"));
}

#[test]
fn templates() {
    let limit = |sizes, reason, make: fn(usize) -> String| {
        both_sides(RENDER, "module/templates/a.yaml", sizes, reason, |size| {
            format!("{OBJECT}{}", make(size))
        });
    };
    limit([100_000, 100_001], "range", |count| format!("a: {{{{ range({count}) | length }}}}"));
    limit([32, 33], "32", |depth| format!("a: {{{{ {} }}}}", nested("(", "1", ")", depth)));
    limit([99, 101], "100", |count| format!("a: {{{{ 1{} }}}}", " + 1".repeat(count)));
    limit([35, 60], "nest too deeply", |depth| {
        format!(
            "{{% macro m(n) %}}{{% if n %}}{{{{ m(n - 1) }}}}{{% else %}}1{{% endif %}}{{% endmacro %}}\na: {{{{ m({depth}) }}}}"
        )
    });
    limit([15, 17], "16 MiB", |size| format!("a: {{{{ 'x' * {} }}}}", size * MIB));
}

#[test]
fn sources_and_modules() {
    let rest = OBJECT.len() + 100;
    both_sides(RENDER, "module/large.txt", [32 * MIB - rest, 32 * MIB], "32 MiB", |size| {
        "x".repeat(size)
    });

    let shell = Shell::with(&[
        ("module/module.yaml", "{name: a, version: 1.0.0, kind: render}"),
        ("module/templates/a.yaml", OBJECT),
    ]);
    (2..10_000).for_each(|n| shell.write(&format!("module/files/{n}"), ""));
    capped(&shell, RENDER).exits(0);
    shell.write("module/files/more", "");
    capped(&shell, RENDER).exits(2).says("10000 files");
}

#[test]
fn the_calls_own() {
    let deployed = |limits: &str| {
        format!(
            "{{apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {{name: a}}, spec: {{source: {{file: policy.json}}, limits: {{{limits}}}}}}}"
        )
    };
    for (name, most) in [("memoryMiB", 2048), ("outputMiB", 2048), ("timeoutSeconds", 600)] {
        let reason = format!("between 1 and {most}");
        both_sides(
            "check -m deployed.yaml thing.yaml",
            "deployed.yaml",
            [most, most + 1],
            &reason,
            |value| deployed(&format!("{name}: {value}")),
        );
    }
    both_sides(CHECK, "policy.json", [8, 20], "256 MiB", |lists| {
        policy(&format!("lists.range({lists}).map(n, lists.range(1000000)).size() > 0"))
    });
}
