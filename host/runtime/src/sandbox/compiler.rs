//! The settings that all compiled code has, and compiling for other machines.

use std::{io, sync::Arc};

use super::split;

/// Overflows cleanly before a Rust guest's own 1 MiB stack does, and fits in the
/// 2 MiB that threads get by default.
const NATIVE_STACK: usize = 512 << 10;
/// The size of a page on x86-64.
pub(super) const PAGE: usize = 4096;
/// Running code in place means making all of an engine's code executable here. Other processors
/// need their instruction caches flushed for that, which is left to wasmtime, at the cost of a copy.
pub(super) const RUNS_IN_PLACE: bool = cfg!(target_arch = "x86_64");

/// An engine that compiles for any processor of `target` that has `extensions`, and not only for
/// those like this machine's.
#[expect(unsafe_code, reason = "wasmtime cannot know what a flag of its compiler does")]
pub(super) fn portable(target: &str, extensions: &[&str]) -> io::Result<wasmtime::Engine> {
    let mut config = settings();
    for extension in extensions {
        // SAFETY: an engine refuses to load code for an extension that its processor lacks.
        unsafe { config.cranelift_flag_enable(&format!("has_{extension}")) };
    }
    let engine = config.target(target).and_then(|it| wasmtime::Engine::new(it));
    engine.map_err(|error| io::Error::new(io::ErrorKind::Unsupported, format!("{error:#}")))
}

pub(super) fn compile(engine: &wasmtime::Engine, guest: &[u8]) -> io::Result<Vec<u8>> {
    let code = engine.precompile_component(split::code(guest).as_deref().unwrap_or(guest));
    code.map_err(|error| io::Error::other(format!("{error:#}")))
}

pub(super) fn settings() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config
        .with_custom_code_memory(RUNS_IN_PLACE.then(|| Arc::new(InPlace) as _))
        .consume_fuel(true)
        // Fuel alone does not bound time: one instruction can fill all of memory.
        .epoch_interruption(true)
        .max_wasm_stack(NATIVE_STACK)
        // The two ways in which WebAssembly may answer differently on another machine.
        .cranelift_nan_canonicalization(true)
        .wasm_relaxed_simd(false)
        .wasm_memory64(false)
        // Guests are stripped, so these would only make the compiled code larger.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

/// Makes code executable wherever it is, so that embedded code need not be copied.
struct InPlace;

impl wasmtime::CustomCodeMemory for InPlace {
    fn required_alignment(&self) -> usize {
        PAGE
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
