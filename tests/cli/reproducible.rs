//! The stock guests' build gives the same bytes wherever the checkout and its crates are.
//!
//! Building the real guests twice takes minutes, so this builds a small one in the same layout.

#[path = "../../host/stock/build/guests.rs"]
mod guests;

use std::{fs, process::Command};

use crate::shell::{Ran, Shell, repository};

/// Each crate can panic, also in code that is inlined into another, and so holds its own paths.
const FILES: [(&str, &str); 8] = [
    ("common/Cargo.toml", "[package]\nname = 'common'\nedition = '2024'\n[workspace]"),
    (
        "common/src/lib.rs",
        "pub fn tag<T: 'static>(all: &[T], at: usize) -> (&T, std::any::TypeId) {
            (&all[at], std::any::TypeId::of::<Tag>())
        }
        struct Tag;",
    ),
    (
        "guests/Cargo.toml",
        "[workspace]\nresolver = '3'\nmembers = ['small', 'shared']
        [profile.release]\ncodegen-units = 1\nlto = true\npanic = 'abort'\nstrip = true",
    ),
    ("guests/shared/Cargo.toml", "[package]\nname = 'shared'\nedition = '2024'"),
    (
        "guests/shared/build.rs",
        r#"fn main() {
            let file = std::env::var("OUT_DIR").unwrap() + "/made.rs";
            std::fs::write(file, "fn made(a: usize, b: usize) -> usize { a / b }").unwrap();
        }"#,
    ),
    (
        "guests/shared/src/lib.rs",
        r#"include!(concat!(env!("OUT_DIR"), "/made.rs"));
        pub fn pick<T>(all: &[T], a: usize, b: usize) -> &T { &all[made(a, b)] }"#,
    ),
    (
        "guests/small/Cargo.toml",
        "[package]\nname = 'plimsoll-small'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']
        [dependencies]\ncommon.path = '../../common'\nshared.path = '../shared'\nstrsim = '0.11'",
    ),
    (
        "guests/small/src/lib.rs",
        r#"#[unsafe(no_mangle)]
        extern "C" fn run(a: usize, b: usize) -> usize {
            let texts = [a.to_string(), b.to_string()];
            let tag = format!("{:?}", common::tag(&texts, a));
            strsim::damerau_levenshtein(&tag, shared::pick::<String>(&texts, b, a))
        }"#,
    ),
];

fn build(shell: &Shell, checkout: &str, is_vendored: bool) -> Vec<u8> {
    FILES.iter().for_each(|(path, text)| shell.write(&format!("{checkout}/{path}"), text));
    let root = shell.path(checkout).canonicalize().unwrap();
    std::os::unix::fs::symlink(repository("host"), root.join("host")).unwrap();
    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        Ran::of(cargo.args(arguments).current_dir(root.join("guests")).output().unwrap()).exits(0)
    };
    // The host depends on the same crate, so Cargo has it already.
    cargo(&["generate-lockfile", "--offline"]);
    if is_vendored {
        let config = cargo(&["vendor", "--offline", "--respect-source-config"]).stdout;
        shell.write(&format!("{checkout}/guests/.cargo/config.toml"), config);
    }
    let built = guests::build(&root, &root.join("target"), &["small"]).unwrap();
    let used = fs::read_dir(built.join("deps")).unwrap().map(|entry| entry.unwrap().path());
    let mut lists = used.filter(|path| path.extension().is_some_and(|it| it == "d"));
    let names_vendor = |list| fs::read_to_string(list).unwrap().contains("/vendor/strsim/");
    assert_eq!(lists.any(names_vendor), is_vendored);
    fs::read(built.join("plimsoll_small.wasm")).unwrap()
}

#[test]
fn a_guest_is_the_same_from_another_path_and_from_vendored_crates() {
    let shell = Shell::with(&[]);
    let (first, second) = (build(&shell, "a", false), build(&shell, "b/another path", true));
    let text = String::from_utf8_lossy(&first);
    for location in ["/common-0.0.0/src/", "/shared-0.0.0/out/", "shared/src/", "/strsim-0.11."] {
        assert!(text.contains(location), "the guest has no panic location in {location}");
    }
    assert!(first == second, "the guests differ");
}
