//! Compiled guests on disk.
//!
//! An entry is machine code that will run unchecked, so the folder must belong to this user alone,
//! and an entry is used only if its checksum matches. Any failure here only causes a recompilation.
//!
//! Code that was compiled beforehand comes first: in the executable, or in `lib/plimsoll` beside
//! its `bin`.

use std::{
    fs::{self, DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use wasmtime::{Engine, ModuleVersionStrategy, component::Component};

use super::{embedded::Embedded, split};
use crate::{Digest, Module, disk};

/// Room for dozens of guests. The least recently used are evicted first.
const MAX_BYTES: u64 = 512 << 20;
/// How long to wait for another process's compilation before starting our own.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

const WASMTIME: ModuleVersionStrategy = ModuleVersionStrategy::WasmtimeVersion;

pub(super) struct Cache {
    dir: Option<PathBuf>,
    /// Found out when `dir` is first needed, which with stock guests is never.
    is_usable: OnceLock<bool>,
    /// A hash of all that affects compiled code: wasmtime, its settings, the CPU and `split`.
    fingerprint: u64,
    use_mmap: bool,
    /// `None` unless the engine has the settings that code is compiled for beforehand.
    embedded: Option<Vec<Embedded>>,
}

impl Cache {
    pub(super) fn open(
        dir: Option<PathBuf>,
        engine: &Engine,
        use_mmap: bool,
        embedded: Option<Vec<Embedded>>,
    ) -> Self {
        let mut hasher = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), split::VERSION).hash(&mut hasher);
        let (fingerprint, is_usable) = (hasher.finish(), OnceLock::new());
        Self { dir, is_usable, fingerprint, use_mmap, embedded }
    }

    pub(super) fn has(&self, module: &Module) -> bool {
        let guest = || module.guest_digest();
        self.embedded(module).is_some()
            || self.packaged(guest()).is_some()
            || self.path(guest()).is_some_and(|path| path.exists())
    }

    pub(super) fn get_or_compile<E>(
        &self,
        engine: &Engine,
        guest: Digest,
        compile: impl FnOnce() -> Result<Component, E>,
    ) -> Result<Component, E> {
        let read = |path: &Path| read(engine, path, guest, self.use_mmap);
        if let Some(component) = self.packaged(guest).and_then(|path| read(&path)) {
            return Ok(component);
        }
        let Some(path) = self.path(guest) else { return compile() };
        if let Some(component) = read(&path) {
            disk::touch(&path);
            return Ok(component);
        }
        let _lock = lock_file(&path.with_extension("lock"));
        if let Some(component) = read(&path) {
            return Ok(component);
        }
        let component = compile()?;
        let code = component.serialize().map_err(|error| io::Error::other(error.to_string()));
        let written = code.and_then(|code| write(&path, guest, &code));
        let is_entry =
            |path: &Path| path.extension().is_some_and(|it| it == "code" || it == "lock");
        let dir = path.parent().unwrap_or(&path);
        if let Err(error) = written.and_then(|()| disk::evict(dir, MAX_BYTES, is_entry)) {
            tracing::warn!(path = %path.display(), %error, "cannot cache a compiled guest");
        }
        Ok(component)
    }

    pub(super) fn embedded(&self, module: &Module) -> Option<&Embedded> {
        self.embedded.iter().flatten().find(|it| it.is_of(module.guest()))
    }

    fn packaged(&self, guest: Digest) -> Option<PathBuf> {
        self.embedded.as_ref().and_then(|_| packaged(&std::env::current_exe().ok()?, guest))
    }

    fn path(&self, guest: Digest) -> Option<PathBuf> {
        let dir = self.dir.as_ref()?;
        let warn = |error: &io::Error| {
            tracing::warn!(dir = %dir.display(), %error, "not caching compiled guests");
        };
        let is_usable = self.is_usable.get_or_init(|| make_private(dir).inspect_err(warn).is_ok());
        is_usable.then(|| dir.join(format!("{}-{:016x}.code", guest.hex(), self.fingerprint)))
    }
}

fn make_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let metadata = fs::metadata(dir)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write to it"));
    }
    Ok(())
}

/// The name includes wasmtime's full version, which hashing `version` covers. Wasmtime alone would
/// accept code from any release with the same major version, which could lack fixes.
fn packaged_name(guest: Digest, version: &ModuleVersionStrategy) -> String {
    let mut hasher = DefaultHasher::new();
    (version, split::VERSION).hash(&mut hasher);
    format!("{}-{:016x}.code", guest.hex(), hasher.finish())
}

/// The path of the package's entry, if only users who could replace the binary can write to it.
fn packaged(binary: &Path, guest: Digest) -> Option<PathBuf> {
    let path =
        binary.ancestors().nth(2)?.join("lib/plimsoll").join(packaged_name(guest, &WASMTIME));
    let own = fs::metadata(binary).ok()?;
    let is_protected = |path: &Path| {
        fs::symlink_metadata(path).is_ok_and(|it| {
            let shared = if it.gid() == own.gid() { own.mode() & 0o020 } else { 0 };
            [own.uid(), 0].contains(&it.uid()) && it.mode() & 0o022 & !shared == 0
        })
    };
    path.ancestors().take(3).all(is_protected).then_some(path)
}

/// Writes an entry for a package.
pub(super) fn write_packaged(dir: &Path, guest: Digest, code: &[u8]) -> io::Result<()> {
    let path = dir.join(packaged_name(guest, &WASMTIME));
    write(&path, guest, code)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o644))
}

/// Detects damage, not forgery. It covers the guest's digest, so entries cannot be mixed up.
fn checksum(guest: Digest, mut code: impl Read) -> io::Result<[u8; 4]> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; 64 << 10]);
    hasher.update(guest.as_bytes());
    while let length @ 1.. = code.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher.finalize().to_le_bytes())
}

/// Reads an entry, which is the code followed by its checksum. Without `use_mmap` the code is
/// copied, so that later damage to the file cannot affect running code.
#[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
fn read(engine: &Engine, path: &Path, guest: Digest, use_mmap: bool) -> Option<Component> {
    if use_mmap {
        let (mut file, mut sum) = (File::open(path).ok()?, [0; 4]);
        let length = file.metadata().ok()?.len().checked_sub(4)?;
        let expected = checksum(guest, (&file).take(length)).ok()?;
        file.read_exact(&mut sum).ok().filter(|()| sum == expected)?;
        // SAFETY: as below. Entries are only ever replaced whole, never written in place. On a file
        // system that forbids executing, this fails and the code is copied instead.
        if let Ok(component) = unsafe { Component::deserialize_file(engine, path) } {
            return Some(component);
        }
    }
    let bytes = fs::read(path).ok()?;
    let (code, sum) = bytes.split_last_chunk()?;
    checksum(guest, code).ok().filter(|expected| expected == sum)?;
    // SAFETY: only this user or the binary's owner can write here, and the checksum shows that
    // these are the bytes that `Component::serialize` gave. The name ties them to this version.
    unsafe { Component::deserialize(engine, code) }.ok()
}

/// Keeps concurrent runs from all compiling the same guest. Correctness does not depend on it.
fn lock_file(path: &Path) -> Option<File> {
    let file = File::create(path).ok()?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) && Instant::now() < deadline
    {
        thread::sleep(Duration::from_millis(20));
    }
    Some(file)
}

fn write(path: &Path, guest: Digest, code: &[u8]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().suffix(".code").tempfile_in(dir)?;
    file.write_all(code)?;
    file.write_all(&checksum(guest, code)?)?;
    Ok(file.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packages_entry_is_not_used_if_others_could_have_written_it() {
        let (package, guest) = (tempfile::tempdir().unwrap(), Digest::of(b"guest"));
        let [bin, lib] = ["bin", "lib"].map(|name| package.path().join(name));
        let (binary, entries) = (bin.join("plimsoll"), lib.join("plimsoll"));
        for folder in [&bin, &entries] {
            DirBuilder::new().recursive(true).mode(0o755).create(folder).unwrap();
        }
        fs::write(&binary, "").unwrap();
        write_packaged(&entries, guest, b"code").unwrap();
        assert!(packaged(&binary, guest).is_some_and(|path| path.starts_with(entries)));
        fs::set_permissions(lib, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(packaged(&binary, guest), None);
    }

    #[test]
    fn a_packages_entry_is_named_for_the_full_version_of_wasmtime() {
        let lock = include_str!("../../../../Cargo.lock");
        let (_, rest) = lock.split_once("name = \"wasmtime\"\nversion = \"").unwrap();
        let (version, _) = rest.split_once('"').unwrap();
        let guest = Digest::of(b"guest");
        let name = |version: String| packaged_name(guest, &ModuleVersionStrategy::Custom(version));

        let folder = tempfile::tempdir().unwrap();
        write_packaged(folder.path(), guest, b"code").unwrap();
        assert!(folder.path().join(name(version.into())).exists());
        assert!(!folder.path().join(name(format!("{version}1"))).exists());
    }
}
