//! Compares the table of what each release serves with a real API server.
//!
//! `./dev releases` runs this with `PLIMSOLL_UPDATE=1`, to replace the rows of the releases whose
//! paths are in `PLIMSOLL_RELEASES`.

mod crate_sources;
mod release;
mod server;
mod table;

use std::{env, fs, path::Path};

use self::table::Table;

#[test]
fn the_table_of_releases_is_the_api_servers() {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../validation/src/versions/releases.txt");
    let mut table = Table::parse(&fs::read_to_string(&path).unwrap());
    for source in env::var("PLIMSOLL_RELEASES").as_deref().unwrap_or("kube-apiserver").lines() {
        let release = match Path::new(source).is_dir() {
            true => crate_sources::read(Path::new(source)),
            false => server::ask(source),
        };
        eprintln!("1.{} has {} versions of kinds", release.minor, release.kinds.len());
        table.replace(release.minor, release.rows());
        if env::var_os("PLIMSOLL_UPDATE").is_some() {
            fs::write(&path, table.to_string()).unwrap();
        }
    }
    let (derived, stored) = (table.to_string(), fs::read_to_string(path).unwrap());
    let difference = derived.lines().zip(stored.lines()).find(|(a, b)| a != b);
    assert!(derived == stored, "`releases.txt` is stale; set PLIMSOLL_UPDATE=1: {difference:?}");
}
