//! A guest that breaks the contract is refused at load, with a message that names the problem.

use plimsoll_contract::{csr::Decision, node};
use plimsoll_runtime::{LoadFailure, Loaded, Module, NoFacts, Setup};

use crate::{
    RUNTIME, source,
    wat::{Guest, componentize},
};

fn error_message(kind: &str, guest: &[u8]) -> String {
    let module = Module::build(guest, &source(kind, &[])).unwrap();
    let error = RUNTIME.load(&module, &Setup::default()).unwrap_err();
    assert_eq!(error.failure, LoadFailure::Invalid, "{error}");
    error.diagnostics[0].message.clone()
}

fn component(body: &str) -> Vec<u8> {
    ::wat::parse_str(format!("(component {body})")).unwrap()
}

/// A guest whose `load` returns `{}`, and whose `job` returns the 32-bit words of `outcome`.
fn answering(kind: &str, interface: &str, job: &str, arguments: usize, outcome: &[u32]) -> Loaded {
    let bytes = outcome.iter().flat_map(|word| word.to_le_bytes());
    let outcome: String = bytes.map(|byte| format!("\\{byte:02x}")).collect();
    let arguments = "i32 ".repeat(arguments);
    let guest = format!(
        r#"(module (memory (export "memory") 1)
             (data (i32.const 0) "\00\00\00\00\10\00\00\00\02") (data (i32.const 16) "{{}}why")
             (data (i32.const 32) "{outcome}")
             (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
             (func (export "plimsoll:module/{interface}@1.0.0#load") (param i32 i32 i32 i32) (result i32)
               (i32.const 0))
             (func (export "plimsoll:module/{interface}@1.0.0#{job}") (param {arguments}) (result i32)
               (i32.const 32)))"#
    );
    let module = Module::build(&componentize(kind, &guest), &source(kind, &[])).unwrap();
    RUNTIME.load(&module, &Setup::default()).unwrap()
}

#[test]
fn returns_each_csr_decision() {
    let decisions = [Decision::Approve, Decision::Deny, Decision::Ignore, Decision::Wait];
    for (case, decision) in (0..).zip(decisions) {
        let loaded = answering("csr", "approver", "decide", 8, &[0, case, 18, 3, 18, 2, 16, 2]);
        let verdict = loaded.decide("{}", "2030-01-01T00:00:00Z", &NoFacts).unwrap();
        assert_eq!(verdict.decision, decision);
        assert_eq!((&*verdict.reason, &*verdict.message), ("why", "wh"));
    }
}

#[test]
fn returns_the_files_of_a_node_module() {
    let loaded =
        answering("node", "configurator", "configure", 6, &[0, 16, 2, 52, 1, 18, 3, 16, 2]);
    let answer = loaded.configure(&node::Request::default(), &[], &NoFacts).unwrap();
    assert_eq!(answer.files, [node::File { path: "why".into(), content: b"{}".into() }]);
}

#[test]
fn refuses_any_function_import() {
    for (import, name) in [
        (r#"(import "clock" (func))"#, "clock"),
        (
            r#"(import "wasi:random/random@0.2.0" (instance (export "get" (func))))"#,
            "wasi:random/random@0.2.0#get",
        ),
        (r#"(import "plimsoll-state" (core module))"#, "plimsoll-state"),
    ] {
        let expected = format!("the guest imports `{name}`, but a guest may import no function");
        assert_eq!(error_message("admission", &component(import)), expected);
    }
}

#[test]
fn refuses_an_unknown_version_of_the_contract() {
    let guest =
        component(r#"(instance $i) (export "plimsoll:module/admitter@2.0.0" (instance $i))"#);
    assert_eq!(
        error_message("admission", &guest),
        "the guest implements version `2.0.0` of `plimsoll:module`, \
         but this version of Plimsoll knows only `1.0.0`"
    );
}

#[test]
fn refuses_another_world_or_none() {
    assert_eq!(
        error_message("render", &Guest::default().build()),
        "the module's kind is `render`, but its guest implements the `admission` world"
    );
    assert_eq!(
        error_message("render", &component("")),
        "the guest does not implement the `render` world: it lacks `plimsoll:module/renderer@1.0.0`"
    );
}

#[test]
fn refuses_a_missing_or_mistyped_function() {
    let exporting = |export: &str| {
        component(&format!(
            r#"(core module $m (func (export "f"))) (core instance $c (instantiate $m))
               (func $f (canon lift (core func $c "f")))
               (instance $i {export}) (export "plimsoll:module/admitter@1.0.0" (instance $i))"#
        ))
    };
    assert!(error_message("admission", &exporting("")).ends_with("lacks `load`"));
    let error = error_message("admission", &exporting(r#"(export "load" (func $f))"#));
    assert!(error.starts_with("the guest's `load` does not fit the contract"), "{error}");
}

#[test]
fn refuses_instructions_whose_results_vary_by_machine() {
    let zero = "(v128.const i64x2 0 0)";
    let guest = Guest::provoked(&format!("(drop (f32x4.relaxed_min {zero} {zero}))"));
    let error_message = error_message("admission", &guest.build());
    assert!(error_message.contains("relaxed SIMD"), "{error_message}");
}
