//! Sources, and the module file.

use std::{fs, os::unix::fs::symlink};

use plimsoll_runtime::{Digest, Module, Source};

use crate::source;

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";
const MANIFEST: &str = "name: a\nversion: 1.0.0\nkind: csr\n";

/// Format 1, byte for byte. Every later version must open it.
fn format_1() -> Vec<u8> {
    [
        EMPTY_COMPONENT,
        b"\0\x46\x0fplimsoll:source\x01\x02\x03a/b\x01x\x0bmodule.yaml\x21",
        MANIFEST.as_bytes(),
    ]
    .concat()
}

fn error_message(bytes: Vec<u8>) -> String {
    Module::from_bytes(bytes).unwrap_err().to_string()
}

#[test]
fn writes_and_reads_format_1() {
    let files =
        [("module.yaml", MANIFEST), ("a/b", "x")].map(|(path, text)| (path.into(), text.into()));
    let built = Module::build(EMPTY_COMPONENT, &Source::new(files).unwrap()).unwrap();
    assert_eq!(built.to_bytes(), format_1());
    let read = Module::from_bytes(format_1()).unwrap();
    assert_eq!(read.digest(), Digest::of(&format_1()));
    assert_eq!(read.guest_digest(), Digest::of(EMPTY_COMPONENT));
    assert_eq!(read.files()["a/b"], b"x");
}

#[test]
fn a_module_used_as_a_guest_loses_its_source() {
    let rebuilt = Module::build(&format_1(), &source("render", &[])).unwrap();
    assert_eq!(rebuilt.guest(), EMPTY_COMPONENT);
    assert_eq!(rebuilt.files().len(), 1);
}

#[test]
fn explains_why_a_file_is_not_a_module() {
    assert!(error_message(b"hello".into()).contains("not a WebAssembly component"));
    assert!(error_message(b"\0asm\x01\0\0\0".into()).contains("a core WebAssembly module"));
    assert!(error_message(EMPTY_COMPONENT.into()).contains("no source is sealed in it"));
    assert!(error_message([format_1(), vec![0]].concat()).contains("something follows its source"));
    for len in EMPTY_COMPONENT.len() + 1..format_1().len() {
        assert!(error_message(format_1()[..len].into()).contains("damaged or cut short"), "{len}");
    }
    let edited = |at: usize, bytes: &[u8]| {
        let mut module = format_1();
        module[at..at + bytes.len()].copy_from_slice(bytes);
        error_message(module)
    };
    let newer = edited(26, &[2]);
    assert!(newer.contains("has format 2, but this version of Plimsoll reads only format 1"));
    assert!(edited(29, b"../").contains(r#"lists the path "../""#));
}

#[test]
fn encoding_and_junk_files_do_not_change_the_digest() {
    let utf16: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let dir = tempfile::tempdir().unwrap();
    for (path, content) in [
        ("module.yaml", &b"\xef\xbb\xbfname: test\r\nversion: 1.0.0\r\nkind: render\r\n"[..]),
        ("..2026/values.yaml", &utf16),
        ("logo.png", b"\r\n"),
        ("tests/cases.yaml", b"x"),
        (".git/HEAD", b"x"),
        ("values.yaml~", b"x"),
        ("test.wasm", b"x"),
    ] {
        let path = dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    symlink("..2026/values.yaml", dir.path().join("values.yaml")).unwrap();
    symlink("an editor's lock", dir.path().join(".#values.yaml")).unwrap();
    let digest = |source| Module::build(EMPTY_COMPONENT, &source).unwrap().digest();
    let clean = source("render", &[("values.yaml", "a: é\n"), ("logo.png", "\r\n")]);
    assert_eq!(digest(Source::read(dir.path()).unwrap()), digest(clean));
}

#[test]
fn an_error_in_the_manifest_has_a_position() {
    for (from, to, expected) in [
        (
            "csr",
            "rendre",
            "module.yaml:3:7: `rendre` is not a kind of module (did you mean `render`?)",
        ),
        ("1.0.0", "1.5", "module.yaml:2:10: `1.5` is not a semantic version"),
        ("name: a", "name: A", "module.yaml:1:7: `A` cannot be a module's name"),
        ("version", "vesion", "unknown field `vesion` (did you mean `version`?)"),
        ("kind: csr", "", "`kind` is missing"),
        ("name", "format: 2\nname", "reads only format 1"),
    ] {
        let error =
            Source::new([("module.yaml".into(), MANIFEST.replace(from, to).into())]).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_source_is_bounded() {
    let of_size =
        |size| Source::new([("data".into(), vec![0; size])]).map(drop).map_err(|e| e.to_string());
    assert_eq!(of_size(Source::MAX_BYTES), Ok(()));
    assert_eq!(of_size(Source::MAX_BYTES + 1), Err("the source has more than 32 MiB".into()));
    let of_count = |count| {
        let files = (0..count).map(|index: usize| (index.to_string(), Vec::new()));
        Source::new(files).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(of_count(Source::MAX_FILES), Ok(()));
    assert_eq!(of_count(Source::MAX_FILES + 1), Err("the source has more than 10000 files".into()));
}
