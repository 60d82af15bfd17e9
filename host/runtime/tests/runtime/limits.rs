//! Each limit is tested just below and above, and the call after a fault must succeed.

use std::thread;

use plimsoll_runtime::{Config, Fault, Limits, LoadFailure, Loaded, Runtime, Setup};
use wasm_encoder::{
    ComponentExportKind, ComponentInstanceSection, ComponentSection, ComponentSectionId, RawSection,
};

use crate::{
    ORDINARY, PROVOKING, RUNTIME, admit, expect_fault, load, module,
    wat::{Guest, MISCHIEF},
};

fn limited(guest: Guest, limits: Limits) -> Loaded {
    load(guest, &Setup { limits, ..Setup::default() }).unwrap()
}

#[test]
fn each_misbehaviour_gives_its_own_fault() {
    for (instructions, label) in MISCHIEF {
        let limits = Limits { fuel: 10_000_000, ..Limits::default() };
        let fault = expect_fault(&limited(Guest::provoked(instructions), limits));
        assert_eq!(fault.label(), label, "{instructions}: {fault}");
    }
}

#[test]
fn misbehaviour_in_load_gives_a_fault_too() {
    let cases = [(MISCHIEF[1].0, "overflowed its stack"), (MISCHIEF[2].0, "out of memory")];
    for (instructions, cause) in cases {
        let guest = Guest { on_load: instructions.into(), ..Guest::default() };
        let error = load(guest, &Setup::default()).unwrap_err();
        assert_eq!(error.failure, LoadFailure::Fault);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn fuel_counts_instructions() {
    let count_down = Guest::provoked(
        "(local.set $left (i32.const 100000))
         (loop $again (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))",
    );
    let with = |fuel| limited(count_down.clone(), Limits { fuel, ..Limits::default() });
    assert!(admit(&with(600_000), PROVOKING).unwrap().allowed);
    assert_eq!(expect_fault(&with(400_000)), Fault::OutOfFuel { limit: 400_000 });
}

#[test]
fn memory_may_reach_its_limit_but_not_pass_it() {
    let grow_to = |pages: u32| {
        let grow = format!("(drop (memory.grow (i32.sub (i32.const {pages}) (memory.size))))");
        limited(Guest::provoked(&grow), Limits { memory_mib: 2, ..Limits::default() })
    };
    assert!(admit(&grow_to(32), PROVOKING).unwrap().allowed);
    assert_eq!(expect_fault(&grow_to(33)), Fault::OutOfMemory { limit_mib: 2 });
}

#[test]
fn a_request_that_does_not_fit_is_out_of_memory() {
    let loaded = limited(Guest::default(), Limits { memory_mib: 1, ..Limits::default() });
    assert_eq!(admit(&loaded, &" ".repeat(1 << 20)), Err(Fault::OutOfMemory { limit_mib: 1 }));
}

#[test]
fn an_answer_may_reach_its_limit_but_not_pass_it() {
    let answering = |size: usize| {
        let mut guest = Guest::default();
        guest.when_provoked =
            guest.answer(r#"{"allowed":true}"#.to_owned() + &" ".repeat(size - 16));
        limited(guest, Limits { output_mib: 1, ..Limits::default() })
    };
    assert!(admit(&answering(1 << 20), PROVOKING).unwrap().allowed);
    assert_eq!(expect_fault(&answering((1 << 20) + 1)), Fault::OutputTooLarge { limit_mib: 1 });
}

#[test]
fn the_deadline_stops_a_guest_that_has_fuel_left() {
    let limits = Limits { fuel: u64::MAX, timeout_seconds: 1, ..Limits::default() };
    let fault = expect_fault(&limited(Guest::provoked(MISCHIEF[0].0), limits));
    assert_eq!(fault, Fault::Deadline { limit_seconds: 1 });
}

#[test]
fn a_garbled_answer_is_malformed_and_never_quoted() {
    let violation = r#""violations":[{"policy":"p","action":"deny","message":"m"}]"#;
    for (answer, cause) in [
        (&b"hunter2"[..], "the verdict is not JSON at 1:1"),
        (b"", "the verdict is not JSON"),
        (b"[true]", "the verdict is not a JSON object"),
        (b"{}", "the verdict has the wrong shape"),
        (br#"{"allowed":"hunter2"}"#, "the verdict has the wrong shape"),
        (br#"{"allowed":false}"#, "`allowed` contradicts the violations"),
        (format!(r#"{{"allowed":true,{violation}}}"#).as_bytes(), "`allowed` contradicts"),
        (br#"{"allowed":true,"patch":[{}]}"#, "it has a patch in the validate phase"),
        (b"\xff\xfe", "utf-8"),
    ] {
        let mut guest = Guest::default();
        guest.when_provoked = guest.answer(answer);
        let Fault::Malformed(message) = expect_fault(&limited(guest, Limits::default())) else {
            panic!("{answer:?} is not malformed");
        };
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn an_unknown_field_in_an_answer_is_ignored() {
    let mut guest = Guest::default();
    guest.when_provoked = guest.answer(r#"{"allowed":true,"warnings":["w"],"later":{"a":1}}"#);
    assert_eq!(admit(&limited(guest, Limits::default()), PROVOKING).unwrap().warnings, ["w"]);
}

#[test]
fn a_limit_outside_its_range_is_refused() {
    let limits = Limits { memory_mib: 2049, ..Limits::default() };
    let error = load(Guest::default(), &Setup { limits, ..Setup::default() }).unwrap_err();
    assert_eq!(error.to_string(), "`limits.memoryMiB` is 2049, but must be between 1 and 2048");
}

#[test]
fn calls_wait_for_a_free_sandbox() {
    let runtime =
        Runtime::new(Config { cache_dir: None, concurrency: 1, ..Config::default() }).unwrap();
    let loaded = runtime.load(&module(&Guest::default().build()), &Setup::default()).unwrap();
    let calls = || (0..50).for_each(|_| assert!(admit(&loaded, ORDINARY).unwrap().allowed));
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(calls))));
}

/// An ordinary guest, which has `own` of something, with instances of `item` that make it `count`.
fn guest_with(count: usize, item: &str, own: usize) -> Vec<u8> {
    // Half are in a component that is instantiated twice, and one module is never instantiated.
    let (pairs, single) = ((count - own) / 2, (count - own) % 2);
    let instances = |count| "(core instance (instantiate $part))".repeat(count);
    let part = format!("(core module $unused (memory 1)) (core module $part {item})");
    let parts = format!(
        "(component {part} {} (component $half {part} {})
           (instance (instantiate $half)) (instance (instantiate $half)))",
        instances(single),
        instances(pairs),
    );
    let (parts, mut guest) = (::wat::parse_str(parts).unwrap(), Guest::default().build());
    let types = wasmparser::Validator::new().validate_all(&guest).unwrap();
    RawSection { id: ComponentSectionId::Component as u8, data: &parts }
        .append_to_component(&mut guest);
    let none = Vec::<(&str, ComponentExportKind, u32)>::new();
    ComponentInstanceSection::new()
        .instantiate(types.as_ref().component_count(), none)
        .append_to_component(&mut guest);
    guest
}

#[test]
fn instances_memories_and_tables_may_reach_their_limits_but_not_pass_them() {
    type Build = fn(usize) -> Vec<u8>;
    let table = |elements| guest_with(1, &format!("(table {elements} funcref)"), 0);
    let guests: [(usize, &str, Build); 4] = [
        (256, "core instances", |count| guest_with(count, "", 1)),
        (4, "memories", |count| guest_with(count, "(memory 1)", 1)),
        (8, "tables", |count| guest_with(count, "(table 1 funcref)", 0)),
        (100_000, "elements in a table", table),
    ];
    for (limit, what, guest) in guests {
        let load = |count| RUNTIME.load(&module(&guest(count)), &Setup::default());
        let error = load(limit + 1).unwrap_err();
        assert_eq!(error.failure, LoadFailure::Invalid);
        let expected = format!("the guest has {} {what}, but a guest may have {limit}", limit + 1);
        assert!(error.to_string().starts_with(&expected), "{error}");
        assert!(admit(&load(limit).unwrap(), ORDINARY).unwrap().allowed);
    }
}
