use std::{sync::OnceLock, time::UNIX_EPOCH};

use super::Language;

static JS: Language = Language {
    example: "examples/unique-hosts-js",
    guide: "docs/guides/guest-in-javascript.md",
    extension: "ts",
    build: "npm run build",
    built: OnceLock::new(),
};

#[test]
fn passes_the_examples_cases() {
    JS.passes_the_examples_cases();
}

#[test]
fn has_no_clock_randomness_files_or_network() {
    let no_clock = "error: Error: a guest has no clock";
    JS.gives(&[
        ("Date.now()", no_clock),
        ("new Date()", no_clock),
        ("Date()", no_clock),
        ("performance.now()", no_clock),
        ("setTimeout(() => {})", no_clock),
        ("crypto.randomUUID()", "error: Error: a guest has no randomness"),
        ("fetch()", "error: Error: a guest has no network"),
        ("import('node:fs')", "trap: trapped"),
        ("return [typeof require, typeof process]", "undefined,undefined"),
        ("console.log('lost'); return 1", "1"),
    ]);
    JS.cannot_connect("rawFetch('http://127.0.0.1:PORT/')");

    // The engine's own clock stopped before the guest's file was written.
    let stopped: u128 = JS.run(&["return rawNow()"])[0].parse().unwrap();
    let written = JS.shell().path("module/../guest.wasm").metadata().unwrap().modified().unwrap();
    assert!(stopped <= written.duration_since(UNIX_EPOCH).unwrap().as_millis());
}

#[test]
fn gives_the_same_answers_and_keeps_nothing_between_calls() {
    JS.repeats(&[
        "return [Math.random(), Math.random(), rawNow()]",
        "return Crypto.prototype.randomUUID.call(crypto)",
    ]);
    let count = "globalThis.calls = (globalThis.calls ?? 0) + 1; return calls";
    JS.gives(&[(count, "1"); 3]);
    assert!(JS.is_snapshotted(), "the guide says otherwise");
}

#[test]
fn a_limit_is_a_fault_and_the_next_call_succeeds() {
    JS.runs_out_of_fuel("for (;;) {}", "return 1");
    JS.gives(&[
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 24))", "memory: ran out of memory"),
        ("return new Uint8Array(1 << 27).length", "134217728"),
        ("const f = () => f(); f()", "error: InternalError: too much recursion"),
        ("const f = (n) => n && f(n - 1) + 1; return f(2000)", "2000"),
    ]);
}

#[test]
fn the_standard_library_works() {
    JS.gives(&[
        (r"return /^(?<name>[a-z]+)(?<=p):\d$/.exec('app:1').groups.name", "app"),
        ("return [isWord('é'), isWord('1')]", "true,false"),
        ("return new Date('2030-01-31T00:00+02:00').toISOString()", "2030-01-30T22:00:00.000Z"),
        ("return new URL('https://a.example/x?y=1').searchParams.get('y')", "1"),
        ("return new TextDecoder().decode(new TextEncoder().encode('é')) + atob('aGk=')", "éhi"),
        ("return structuredClone({ n: 2n ** 70n }).n", "1180591620717411303424"),
        ("return JSON.stringify(JSON.parse('['.repeat(100) + ']'.repeat(100))).length", "200"),
        // Enough garbage for a collection, which times itself.
        ("let a; for (let i = 0; i < 2000; i++) a = Array(50000).fill(0, 0, 9); return 1", "1"),
        ("return [typeof Intl, typeof ''.normalize]", "undefined,undefined"),
    ]);
}

#[test]
fn a_rule_cannot_answer_without_a_fact_that_it_asked_for() {
    let query = "{ type: 'kind', apiVersion: 'plimsoll.dev/v1alpha1', kind: 'Clock' }";
    let code = format!("try {{ return facts.get({query}).unixSeconds > 0 }} catch {{ return 0 }}");
    JS.gives(&[(&code, "true")]);
}

#[test]
fn an_exception_says_what_happened_and_where() {
    let of_null = r#"error: TypeError: can't access property "x" of null (in inner, from"#;
    JS.gives(&[
        ("function inner() { return null.x } inner()", of_null),
        ("throw 'text'", "error: failed: text"),
        ("throw Object.create(null)", "error: a thrown object"),
    ]);
    JS.hides_a_secret("throw new Error('cannot use ' + request.object.data.token)");
}
