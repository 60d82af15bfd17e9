//! The wasmtime engine and its configuration.

use std::{
    collections::HashMap,
    env, io,
    path::PathBuf,
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use plimsoll_contract::Diagnostic;

use super::{
    allocation::{self, Slots},
    cache::Cache,
    compiler::{compile, portable, settings},
    embedded::Embedded,
    guest::Guest,
};
use crate::{Digest, Kind, LoadError, LoadFailure, Module};

/// How often a running guest checks its deadline.
const EPOCH_INTERVAL: Duration = Duration::from_millis(50);

/// How to set up a [`crate::Runtime`].
#[derive(Clone, Debug)]
pub struct Config {
    /// The folder in which compiled guests are cached between runs, if any.
    pub cache_dir: Option<PathBuf>,
    /// How many calls can run at once. Further calls wait.
    pub concurrency: u32,
    /// Whether to favour start-up time, as a command should and a server should not. Compiled
    /// guests are then mapped rather than copied, and a module is snapshotted only when a call needs
    /// that.
    pub is_short_lived: bool,
}

impl Config {
    /// `$PLIMSOLL_CACHE_DIR`, or else Plimsoll's part of the user's cache folder.
    pub fn cache_root() -> Option<PathBuf> {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user = || path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        path("PLIMSOLL_CACHE_DIR").or_else(|| Some(user()?.join("plimsoll")))
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cache_dir: Self::cache_root().map(|root| root.join("compiled")),
            concurrency: 64,
            is_short_lived: false,
        }
    }
}

/// Locked while its guest compiles, so that each guest compiles once and blocks no other.
type GuestSlot = Arc<Mutex<Weak<Guest>>>;

/// The wasmtime engine, with the compiled guests and instance slots that all modules share.
pub(crate) struct Engine {
    engine: wasmtime::Engine,
    cache: Cache,
    guests: Mutex<HashMap<(Digest, Kind), GuestSlot>>,
    pub(super) slots: Slots,
    pub(super) is_short_lived: bool,
}

impl Engine {
    pub(crate) fn new(config: Config, embedded: &[Embedded]) -> Result<Self, LoadError> {
        let start_error = |cause: &dyn std::fmt::Display| {
            let message = format!("cannot start the WebAssembly engine: {cause:#}");
            LoadFailure::Fault.because(Diagnostic::new(message))
        };
        let instances = config.concurrency.clamp(1, 1024);
        let slots = Slots::new(instances);
        let is_limited = slots.large.is_some();
        let engine = if is_limited {
            wasmtime::Engine::new(allocation::reserve_little(&mut settings()))
        } else {
            let pool = allocation::pool(instances);
            wasmtime::Engine::new(settings().allocation_strategy(pool)).or_else(|error| {
                // Some processors and kernels have too few addresses for the pool.
                tracing::debug!(%error, "no instance pool; calls will be slower");
                wasmtime::Engine::new(&settings())
            })
        };
        let engine = engine.map_err(|error| start_error(&error))?;
        let weak = engine.weak();
        let tick = move || {
            while weak.upgrade().inspect(wasmtime::Engine::increment_epoch).is_some() {
                thread::sleep(EPOCH_INTERVAL);
            }
        };
        thread::Builder::new().name("deadlines".into()).spawn(tick).map_err(|e| start_error(&e))?;
        // Code that was compiled beforehand has no bounds checks.
        let prebuilt = (!is_limited).then(|| embedded.into());
        Ok(Self {
            cache: Cache::open(config.cache_dir, &engine, config.is_short_lived, prebuilt),
            engine,
            is_short_lived: config.is_short_lived,
            guests: Mutex::default(),
            slots,
        })
    }

    pub(crate) fn must_compile(&self, module: &Module) -> bool {
        let key = (module.guest_digest(), module.manifest().kind);
        !self.guests.lock().contains_key(&key) && !self.cache.has(module)
    }

    pub(crate) fn precompile(guest: &[u8], folder: &std::path::Path) -> io::Result<()> {
        let target = format!("{}-unknown-linux-gnu", env::consts::ARCH);
        let code = compile(&portable(&target, &[])?, guest)?;
        super::cache::write_packaged(folder, Digest::of(guest), &code)
    }

    /// The compiled guest of `module`, shared by all loaded modules with the same guest.
    pub(crate) fn guest(&self, module: &Module) -> Result<Arc<Guest>, LoadError> {
        let slot = {
            let mut guests = self.guests.lock();
            guests.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
            guests.entry((module.guest_digest(), module.manifest().kind)).or_default().clone()
        };
        let mut slot = slot.lock();
        if let Some(guest) = slot.upgrade() {
            return Ok(guest);
        }
        let guest = Guest::compile(&self.engine, &self.cache, module);
        let guest = Arc::new(guest.map_err(LoadError::invalid)?);
        *slot = Arc::downgrade(&guest);
        Ok(guest)
    }
}
