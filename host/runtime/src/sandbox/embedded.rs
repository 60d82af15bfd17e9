//! Guests that were compiled when the program was built, and run from its own executable.
//!
//! Start-up neither reads nor hashes them: the kernel maps the pages that are used.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

use wasmtime::{Engine, ModuleVersionStrategy, component::Component};

use super::{
    compiler::{self, PAGE, RUNS_IN_PLACE},
    split,
};
use crate::{Digest, LoadError, Module, Source, digest::Interned, disk};

/// Room for a few builds of all stock guests.
const MAX_FOLDER_BYTES: u64 = 512 << 20;

/// What x86-64 processors have had since about 2015. An older one compiles guests on first use.
const X86_64_V3: &[&str] =
    &["sse3", "ssse3", "sse41", "sse42", "popcnt", "avx", "avx2", "bmi1", "bmi2", "lzcnt"];

/// Increase this whenever the layout of [`Parts`] changes, so that an earlier build's are not used.
const LAYOUT: u32 = 1;

/// A guest and its machine code, both in the program's executable.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    guest: &'static [u8],
    compiled: &'static PageAligned<[u8]>,
}

/// Bytes that start on a page of memory, so that they can be made executable where they are.
#[derive(Debug)]
#[repr(C, align(4096))]
pub struct PageAligned<T: ?Sized>(pub T);

/// The guest's code, its state before `load` if it can be split, and the state of its hash.
///
/// In a file each starts on a page, and their lengths are at the end.
struct Parts<'a>([&'a [u8]; 3]);

impl<'a> Parts<'a> {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for part in self.0 {
            bytes.extend(part);
            bytes.resize(bytes.len().next_multiple_of(PAGE), 0);
        }
        bytes.extend(self.0.iter().flat_map(|part| (part.len() as u64).to_le_bytes()));
        bytes
    }

    fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let (mut rest, lengths) = bytes.split_last_chunk::<24>()?;
        let mut parts = [&[][..]; 3];
        for (part, length) in parts.iter_mut().zip(lengths.as_chunks().0) {
            let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
            *part = rest.split_off(..length.next_multiple_of(PAGE))?.get(..length)?;
        }
        Some(Self(parts))
    }
}

impl Embedded {
    /// Pairs `guest` with what it was `compiled` to.
    ///
    /// # Safety
    ///
    /// `compiled` runs unchecked. It must be empty, or what [`Self::compile`] made of `guest`.
    #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
    pub const unsafe fn new(guest: &'static [u8], compiled: &'static PageAligned<[u8]>) -> Self {
        Self { guest, compiled }
    }

    /// For a build script: compiles `guest` for `target`, and returns the file to embed. The file
    /// is in `folder`, where an earlier build may have left it.
    pub fn compile(guest: &[u8], target: &str, folder: &Path) -> io::Result<PathBuf> {
        let extensions = if target.starts_with("x86_64") { X86_64_V3 } else { &[] };
        let engine = compiler::portable(target, extensions)?;
        let hashed = Interned::of(guest).hasher_state();
        let mut hasher = DefaultHasher::new();
        let versions = (ModuleVersionStrategy::WasmtimeVersion, split::VERSION, LAYOUT);
        (engine.precompile_compatibility_hash(), versions, &hashed).hash(&mut hasher);
        let path = folder.join(format!("{}-{:016x}", Digest::of(guest).hex(), hasher.finish()));
        if !path.exists() {
            let code = compiler::compile(&engine, guest)?;
            let state = split::state(guest).map(|it| engine.precompile_module(&it.initial));
            let state =
                state.transpose().map_err(|error| io::Error::other(format!("{error:#}")))?;
            fs::create_dir_all(folder)?;
            let file = tempfile::NamedTempFile::new_in(folder)?;
            fs::write(&file, Parts([&code, &state.unwrap_or_default(), &hashed]).to_bytes())?;
            file.persist(&path)?;
        }
        disk::touch(&path);
        disk::evict(folder, MAX_FOLDER_BYTES, |_| true).map(|()| path)
    }

    /// The guest.
    pub fn guest(&self) -> &'static [u8] {
        self.guest
    }

    /// [`Module::build`] on this guest, which is neither copied nor hashed again.
    pub fn build(&self, source: &Source) -> Result<Module, LoadError> {
        let hashed = self.parts().map_or(&[][..], |Parts([.., hashed])| hashed);
        let _shared = Interned::of_static(self.guest, hashed);
        Module::build(self.guest, source)
    }

    fn parts(&self) -> Option<Parts<'static>> {
        Parts::from_bytes(&self.compiled.0)
    }

    pub(super) fn is_of(&self, guest: &[u8]) -> bool {
        (std::ptr::eq(self.guest, guest) || self.guest == guest) && self.parts().is_some()
    }

    /// The code and the state module, or `None` if they do not suit the engine or this processor.
    #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
    pub(super) fn load(&self, engine: &Engine) -> Option<(Component, wasmtime::Module)> {
        let Parts([code, state, _]) = self.parts()?;
        // SAFETY: the caller of `new` vouches for both, which are static and never written.
        let load = || unsafe {
            wasmtime::Result::<_>::Ok(match RUNS_IN_PLACE {
                true => (
                    Component::deserialize_raw(engine, code.into())?,
                    wasmtime::Module::deserialize_raw(engine, state.into())?,
                ),
                false => (
                    Component::deserialize(engine, code)?,
                    wasmtime::Module::deserialize(engine, state)?,
                ),
            })
        };
        load().inspect_err(|error| tracing::debug!(%error, "not using embedded code")).ok()
    }
}
