//! The compile cache saves time and can never change an answer.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    thread,
};

use plimsoll_runtime::{Config, Runtime, Setup};

use crate::{PROVOKING, admit, module, wat::Guest};

/// Runs a guest whose answer has the warning `name`, in a new runtime as a new process would.
fn run(dir: &Path, name: &str) {
    let mut guest = Guest::default();
    guest.when_provoked = guest.answer(format!(r#"{{"allowed":true,"warnings":["{name}"]}}"#));
    // Makes the code differ too, and not only the data.
    guest.when_provoked.insert_str(0, &"(drop (memory.grow (i32.const 0)))".repeat(name.len()));
    let guest = guest.build();
    // A short-lived runtime maps the entry, and the other copies it.
    for is_short_lived in [true, false] {
        let config = Config { cache_dir: Some(dir.into()), concurrency: 1, is_short_lived };
        let loaded =
            Runtime::new(config).unwrap().load(&module(&guest), &Setup::default()).unwrap();
        assert!(loaded.is_snapshotted());
        assert_eq!(admit(&loaded, PROVOKING).unwrap().warnings, [name]);
    }
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "code").collect()
}

#[test]
fn a_second_run_uses_the_first_ones_entry() {
    let dir = tempfile::tempdir().unwrap();
    run(dir.path(), "a");
    let inode = || entries(dir.path())[0].metadata().unwrap().ino();
    let first = inode();
    run(dir.path(), "a");
    assert_eq!(inode(), first);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let (dir, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    run(dir.path(), "a");
    run(other.path(), "other");
    let path = entries(dir.path()).remove(0);
    let whole = fs::read(&path).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let another_guests = fs::read(&entries(other.path())[0]).unwrap();
    for damaged in [vec![], whole[..whole.len() / 2].to_vec(), flipped, another_guests] {
        fs::write(&path, damaged).unwrap();
        run(dir.path(), "a");
        assert!(fs::read(&path).unwrap() == whole);
    }
}

#[test]
fn concurrent_runs_leave_one_whole_entry() {
    let dir = tempfile::tempdir().unwrap();
    thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| run(dir.path(), "a")))));
    assert_eq!(entries(dir.path()).len(), 1);
}

#[test]
fn an_unsafe_or_unusable_cache_folder_is_ignored() {
    let dir = tempfile::tempdir().unwrap();
    fs::set_permissions(dir.path(), Permissions::from_mode(0o777)).unwrap();
    run(dir.path(), "a");
    assert_eq!(entries(dir.path()).len(), 0);

    let file = tempfile::NamedTempFile::new().unwrap();
    run(&file.path().join("cache"), "a");
}
