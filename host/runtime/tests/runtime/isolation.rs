//! Every call starts from the state after `load`, wherever the guest stores that state.

use plimsoll_runtime::{Config, Loaded, Module, Runtime, Setup};

use crate::{PROVOKING, RUNTIME, admit, source, wat::Guest};

/// A guest that traps unless `get` returns the 7 that `load` stored, and then overwrites it.
fn stateful_guest(items: &str, get: &str, set: impl Fn(i32) -> String) -> Loaded {
    let guest = Guest {
        items: items.into(),
        on_load: set(7),
        when_provoked: format!("(if (i32.ne {get} (i32.const 7)) (then unreachable)) {}", set(8)),
        ..Guest::default()
    };
    let module = Module::build(&guest.build(), &source("admission", &[])).unwrap();
    let config = Config { cache_dir: None, concurrency: 2, is_short_lived: true };
    let short_lived = Runtime::new(config).unwrap();
    let call = |(runtime, is_prepared): (&Runtime, bool)| {
        let loaded = runtime.load(&module, &Setup::default()).unwrap();
        if is_prepared {
            loaded.prepare_for_many_calls();
        }
        for _ in 0..4 {
            assert!(admit(&loaded, PROVOKING).unwrap().allowed);
        }
        loaded
    };
    let [.., loaded] = [(&short_lived, false), (&short_lived, true), (&*RUNTIME, false)].map(call);
    loaded
}

#[test]
fn memory_is_restored_from_a_snapshot() {
    for address in [4, 8, 900, 65_532] {
        let get = format!("(i32.load (i32.const {address}))");
        let set = |n| format!("(i32.store (i32.const {address}) (i32.const {n}))");
        assert!(stateful_guest("(global (mut i64) (i64.const 3))", &get, set).is_snapshotted());
    }
}

#[test]
fn a_changed_global_is_restored_by_loading_again() {
    let set = |n| format!("(global.set $g (i32.const {n}))");
    let loaded = stateful_guest("(global $g (mut i32) (i32.const 0))", "(global.get $g)", set);
    assert!(!loaded.is_snapshotted());
}

#[test]
fn a_grown_table_is_restored_by_loading_again() {
    let set = |n| format!("(drop (table.grow $t (ref.null func) (i32.const {n})))");
    assert!(!stateful_guest("(table $t 0 funcref)", "(table.size $t)", set).is_snapshotted());
}

#[test]
fn a_start_function_runs_once_for_each_instance() {
    let items = "(func $start (i32.store (i32.const 900) (i32.add (i32.load (i32.const 900)) (i32.const 7))))
                 (start $start)";
    let loaded = stateful_guest(items, "(i32.load (i32.const 900))", |_| String::new());
    assert!(!loaded.is_snapshotted());
}

#[test]
fn modules_on_one_guest_keep_their_own_state() {
    // `load` stores its count of files, and `admit` traps unless that is 1.
    let guest = Guest {
        on_load: "(i32.store (i32.const 900) (local.get 1))".into(),
        when_provoked: "(if (i32.ne (i32.load (i32.const 900)) (i32.const 1)) (then unreachable))"
            .into(),
        ..Guest::default()
    };
    let guest = guest.build();
    let load = |files| {
        let module = Module::build(&guest, &source("admission", files)).unwrap();
        RUNTIME.load(&module, &Setup::default()).unwrap()
    };
    let (one, two) = (load(&[]), load(&[("other.yaml", "")]));
    for _ in 0..3 {
        assert!(admit(&one, PROVOKING).unwrap().allowed);
        assert_eq!(admit(&two, PROVOKING).unwrap_err().label(), "trap");
    }
}
