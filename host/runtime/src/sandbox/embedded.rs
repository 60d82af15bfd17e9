//! Guests that were compiled when the program was built, and run from its own executable.
//!
//! Their code is neither read nor checked at start-up: the kernel maps the pages that are used.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

use wasmtime::{Config, Engine, ModuleVersionStrategy, component::Component};

use super::split;
use crate::{Digest, disk};

/// Room for a few builds of all stock guests.
const MAX_FOLDER_BYTES: u64 = 512 << 20;

/// What x86-64 processors have had since about 2015. An older one compiles guests on first use.
const X86_64_V3: &[&str] =
    &["sse3", "ssse3", "sse41", "sse42", "popcnt", "avx", "avx2", "bmi1", "bmi2", "lzcnt"];

/// A guest and its machine code, both in the program's executable.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    guest: &'static [u8],
    code: &'static PageAligned<[u8]>,
}

/// Bytes that start on a page of memory, so that they can be made executable where they are.
#[derive(Debug)]
#[repr(C, align(4096))]
pub struct PageAligned<T: ?Sized>(pub T);

impl Embedded {
    /// Pairs `guest` with its `code`.
    ///
    /// # Safety
    ///
    /// `code` runs unchecked. It must be empty, or the file that [`Self::compile`] made of `guest`.
    #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
    pub const unsafe fn new(guest: &'static [u8], code: &'static PageAligned<[u8]>) -> Self {
        Self { guest, code }
    }

    /// For a build script: compiles `guest` for `target`, and returns the file of the code.
    /// The file is in `folder`, where an earlier build may have left it.
    pub fn compile(guest: &[u8], target: &str, folder: &Path) -> io::Result<PathBuf> {
        let extensions = if target.starts_with("x86_64") { X86_64_V3 } else { &[] };
        let engine = super::engine::portable(target, extensions)?;
        let mut hasher = DefaultHasher::new();
        let version = ModuleVersionStrategy::WasmtimeVersion;
        (engine.precompile_compatibility_hash(), version, split::VERSION).hash(&mut hasher);
        let path = folder.join(format!("{}-{:016x}", Digest::of(guest).hex(), hasher.finish()));
        if !path.exists() {
            fs::create_dir_all(folder)?;
            let file = tempfile::NamedTempFile::new_in(folder)?;
            fs::write(&file, super::engine::compile(&engine, guest)?)?;
            file.persist(&path)?;
        }
        disk::touch(&path);
        disk::evict(folder, MAX_FOLDER_BYTES, |_| true).map(|()| path)
    }

    pub(super) fn is_of(&self, guest: &[u8]) -> bool {
        !self.code.0.is_empty() && (std::ptr::eq(self.guest, guest) || self.guest == guest)
    }

    /// `None` if the code does not suit the engine's settings or this processor.
    #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
    pub(super) fn load(&self, engine: &Engine) -> Option<Component> {
        let code = &self.code.0;
        // SAFETY: the caller of `new` vouches for the code, which is static and never written.
        let component = unsafe {
            match RUNS_IN_PLACE {
                true => Component::deserialize_raw(engine, code.into()),
                false => Component::deserialize(engine, code),
            }
        };
        component.inspect_err(|error| tracing::debug!(%error, "not using embedded code")).ok()
    }
}

/// Running code in place means making all of an engine's code executable here. Other processors
/// need their instruction caches flushed for that, which is left to wasmtime, at the cost of a copy.
const RUNS_IN_PLACE: bool = cfg!(target_arch = "x86_64");

/// Lets an engine run embedded code without copying it.
pub(super) fn configure(config: &mut Config) -> &mut Config {
    config.with_custom_code_memory(RUNS_IN_PLACE.then(|| std::sync::Arc::new(InPlace) as _))
}

struct InPlace;

impl wasmtime::CustomCodeMemory for InPlace {
    fn required_alignment(&self) -> usize {
        align_of::<PageAligned<u8>>()
    }

    #[expect(unsafe_code, reason = "there is no safe way to make memory executable")]
    fn publish_executable(&self, start: *const u8, length: usize) -> wasmtime::Result<()> {
        use rustix::mm::{MprotectFlags, mprotect};
        // SAFETY: wasmtime passes whole pages of code, which nothing writes to any more.
        Ok(unsafe {
            mprotect(start.cast_mut().cast(), length, MprotectFlags::READ | MprotectFlags::EXEC)
        }?)
    }

    /// Wasmtime is about to unmap its own code, and another engine may still run embedded code.
    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}
