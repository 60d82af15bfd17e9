//! Each limit is tested just below and above, and the call after a fault must succeed.

use std::thread;

use plimsoll_runtime::{Config, Fault, Limits, LoadFailure, Loaded, Runtime, Setup};

use crate::{
    ORDINARY, PROVOKING, admit, expect_fault, load, module,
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
