//! Compiled guests on disk.
//!
//! An entry is machine code that will run unchecked, so the folder must belong to
//! this user alone, and an entry is used only if its checksum holds. Whatever goes
//! wrong here costs a compilation and nothing else.
//!
//! A package brings the stock guests' entries along, in `lib/plimsoll` beside its `bin`.

use std::{
    fs::{self, DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant, SystemTime},
};

use wasmtime::{Engine, ModuleVersionStrategy, component::Component};

use super::split;
use crate::Digest;

/// Dozens of guests. The least recently used go first.
const MAX_BYTES: u64 = 512 << 20;
/// How long to wait for another process's compilation before starting our own.
const PATIENCE: Duration = Duration::from_secs(60);

const WASMTIME: ModuleVersionStrategy = ModuleVersionStrategy::WasmtimeVersion;

pub(super) struct Cache {
    dir: Option<PathBuf>,
    /// Differs wherever compiled code would: wasmtime, its settings, the CPU, `split`.
    flavour: u64,
    maps: bool,
    /// Whether the engine has the settings that a package's entries are compiled for.
    fits_package: bool,
}

impl Cache {
    pub(super) fn open(
        dir: Option<PathBuf>,
        engine: &Engine,
        maps: bool,
        fits_package: bool,
    ) -> Self {
        let mut hasher = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), split::VERSION).hash(&mut hasher);
        let usable = |dir: &PathBuf| {
            let result = make_private(dir);
            if let Err(error) = &result {
                tracing::warn!(dir = %dir.display(), %error, "not caching compiled guests");
            }
            result.is_ok()
        };
        Self { dir: dir.filter(usable), flavour: hasher.finish(), maps, fits_package }
    }

    pub(super) fn has(&self, guest: Digest) -> bool {
        self.shipped(guest).is_some() || self.path(guest).is_some_and(|path| path.exists())
    }

    pub(super) fn get_or_compile<E>(
        &self,
        engine: &Engine,
        guest: Digest,
        compile: impl FnOnce() -> Result<Component, E>,
    ) -> Result<Component, E> {
        if let Some(component) =
            self.shipped(guest).and_then(|path| read(engine, &path, guest, self.maps))
        {
            return Ok(component);
        }
        let Some(path) = self.path(guest) else { return compile() };
        if let Some(component) = read(engine, &path, guest, self.maps) {
            // For eviction only; a read-only cache still serves.
            let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(component);
        }
        let _turn = take_turn(&path.with_extension("lock"));
        if let Some(component) = read(engine, &path, guest, self.maps) {
            return Ok(component);
        }
        let component = compile()?;
        let code = component.serialize().map_err(|error| io::Error::other(error.to_string()));
        let written = code.and_then(|code| write(&path, guest, &code));
        if let Err(error) = written.and_then(|()| evict(path.parent().unwrap_or(&path))) {
            tracing::warn!(path = %path.display(), %error, "cannot cache a compiled guest");
        }
        Ok(component)
    }

    fn shipped(&self, guest: Digest) -> Option<PathBuf> {
        self.fits_package.then(|| shipped(guest)).flatten()
    }

    fn path(&self, guest: Digest) -> Option<PathBuf> {
        Some(self.dir.as_ref()?.join(format!("{}-{:016x}.code", guest.hex(), self.flavour)))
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

/// Wasmtime itself takes the code of any release with its major version, which could lack a patch
/// release's fixes to the compiler. It hashes its full version, though.
fn shipped_name(guest: Digest, version: &ModuleVersionStrategy) -> String {
    let mut hasher = DefaultHasher::new();
    (version, split::VERSION).hash(&mut hasher);
    format!("{}-{:016x}.code", guest.hex(), hasher.finish())
}

/// The package's entry, if only those who could replace the binary can have written it.
fn shipped(guest: Digest) -> Option<PathBuf> {
    let binary = std::env::current_exe().ok()?;
    let path = binary.ancestors().nth(2)?.join("lib/plimsoll").join(shipped_name(guest, &WASMTIME));
    let own = fs::metadata(binary).ok()?;
    let is_guarded = |path: &Path| {
        fs::symlink_metadata(path).is_ok_and(|it| {
            let shared = if it.gid() == own.gid() { own.mode() & 0o020 } else { 0 };
            [own.uid(), 0].contains(&it.uid()) && it.mode() & 0o022 & !shared == 0
        })
    };
    path.ancestors().take(3).all(is_guarded).then_some(path)
}

/// Writes an entry for a package.
pub(super) fn ship(dir: &Path, guest: Digest, code: &[u8]) -> io::Result<()> {
    let path = dir.join(shipped_name(guest, &WASMTIME));
    write(&path, guest, code)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o644))
}

/// Against damage, not forgery. It covers the guest, so that no entry passes for another's.
fn checksum(guest: Digest, mut code: impl Read) -> io::Result<[u8; 4]> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; 64 << 10]);
    hasher.update(guest.as_bytes());
    while let length @ 1.. = code.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher.finalize().to_le_bytes())
}

/// An entry is the code and then its checksum. Unless `maps`, it is copied, so that later damage
/// to the file cannot reach running code.
#[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
fn read(engine: &Engine, path: &Path, guest: Digest, maps: bool) -> Option<Component> {
    if maps {
        let (mut file, mut sum) = (File::open(path).ok()?, [0; 4]);
        let length = file.metadata().ok()?.len().checked_sub(4)?;
        let expected = checksum(guest, (&file).take(length)).ok()?;
        file.read_exact(&mut sum).ok().filter(|()| sum == expected)?;
        // SAFETY: as below. Entries are only ever replaced whole, never written in place.
        // A file system that forbids executing leaves the copy.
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

/// Spares the CPU when many runs start with an empty cache. Correctness does not depend on it.
fn take_turn(path: &Path) -> Option<File> {
    let file = File::create(path).ok()?;
    let deadline = Instant::now() + PATIENCE;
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

fn evict(dir: &Path) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(dir)?
        .filter_map(|entry| {
            let path = entry.ok()?.path();
            let metadata =
                path.metadata().ok().filter(|_| path.extension() == Some("code".as_ref()))?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        })
        .collect();
    entries.sort();
    let mut kept = 0;
    for (_, len, path) in entries.into_iter().rev() {
        kept += len;
        if kept > MAX_BYTES {
            // Another run may be evicting the same entry.
            let _ = fs::remove_file(path.with_extension("lock"));
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packages_entry_is_named_for_the_full_version_of_wasmtime() {
        let lock = include_str!("../../../../Cargo.lock");
        let (_, rest) = lock.split_once("name = \"wasmtime\"\nversion = \"").unwrap();
        let (version, _) = rest.split_once('"').unwrap();
        let guest = Digest::of(b"guest");
        let name = |version: String| shipped_name(guest, &ModuleVersionStrategy::Custom(version));

        let folder = tempfile::tempdir().unwrap();
        ship(folder.path(), guest, b"code").unwrap();
        assert!(folder.path().join(name(version.into())).exists());
        assert!(!folder.path().join(name(format!("{version}1"))).exists());
    }
}
