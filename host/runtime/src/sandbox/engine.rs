//! The engine, and what all modules share through it.

use std::{
    collections::HashMap,
    env,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
    thread,
    time::{Duration, Instant},
};

use plimsoll_contract::Diagnostic;
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use super::{
    address_space::{self, Budget},
    cache::Cache,
    guest::Guest,
    slots::{Slot, Slots},
};
use crate::{Digest, Fault, Kind, Limits, LoadError, LoadFailure, Module, Observer};

/// How late a call can be in noticing its deadline.
const TICK: Duration = Duration::from_millis(50);
/// Overflows cleanly before a Rust guest's own 1 MiB stack does, and fits in the
/// 2 MiB that threads get by default.
const NATIVE_STACK: usize = 512 << 10;
/// Room for a guest composed of a few components. A stock guest has one of each.
pub(super) const MAX_MEMORIES: u32 = 4;
pub(super) const MAX_TABLES: u32 = 8;
pub(super) const MAX_INSTANCES: u32 = 32;
/// A table holds a guest's function pointers; a stock guest has a few thousand.
pub(super) const MAX_TABLE_ELEMENTS: usize = 100_000;

/// How to set up a [`Runtime`].
#[derive(Clone, Debug)]
pub struct Config {
    /// Where compiled guests are kept between runs, if anywhere.
    pub cache_dir: Option<PathBuf>,
    /// How many calls can run at once. Further ones wait.
    pub concurrency: u32,
    /// Whether to start sooner, at a cost that only a server would feel: compiled guests are
    /// mapped rather than copied, and a render module gets its snapshot only at its second call.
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

/// Compiles guests and runs modules. Clones share everything.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

/// Locked while its guest compiles, so that each compiles once and holds up no other.
type GuestSlot = Arc<Mutex<Weak<Guest>>>;

struct Shared {
    engine: Engine,
    cache: Cache,
    is_short_lived: bool,
    guests: Mutex<HashMap<(Digest, Kind), GuestSlot>>,
    slots: Arc<Slots>,
    /// For instances that outgrow a small memory, where address space is limited.
    large_slots: Option<Arc<Slots>>,
    observer: OnceLock<Arc<dyn Observer>>,
}

impl Runtime {
    /// Starts a runtime.
    pub fn new(config: Config) -> Result<Self, LoadError> {
        let cannot = |cause: &dyn std::fmt::Display| {
            let message = format!("cannot start the WebAssembly engine: {cause:#}");
            LoadFailure::Fault.because(Diagnostic::new(message))
        };
        let slots = config.concurrency.clamp(1, 1024);
        let budget = Budget::of_process(slots);
        let engine = match budget {
            Some(_) => Engine::new(address_space::economize(&mut settings())),
            None => Engine::new(settings().allocation_strategy(pool(slots))).or_else(|error| {
                // Some processors and kernels have too few addresses for the pool.
                tracing::debug!(%error, "no instance pool; calls will be slower");
                Engine::new(&settings())
            }),
        };
        let engine = engine.map_err(|error| cannot(&error))?;
        let weak = engine.weak();
        let tick = move || {
            while weak.upgrade().inspect(Engine::increment_epoch).is_some() {
                thread::sleep(TICK);
            }
        };
        thread::Builder::new().name("deadlines".into()).spawn(tick).map_err(|e| cannot(&e))?;
        Ok(Self(Arc::new(Shared {
            cache: Cache::open(config.cache_dir, &engine, config.is_short_lived, budget.is_none()),
            engine,
            is_short_lived: config.is_short_lived,
            guests: Mutex::default(),
            slots: Slots::new(budget.map_or(slots, |budget| budget.instances)),
            large_slots: budget.map(|budget| Slots::new(budget.large)),
            observer: OnceLock::new(),
        })))
    }

    /// Tells `observer` of the calls of the modules that are loaded from now on, once they are
    /// named by [`crate::Loaded::record_as`]. A runtime keeps its first observer.
    pub fn record_to(&self, observer: Arc<dyn Observer>) {
        self.0.observer.get_or_init(|| observer);
    }

    pub(crate) fn observer(&self) -> Option<Arc<dyn Observer>> {
        self.0.observer.get().cloned()
    }

    /// Whether loading `module` has to compile its guest first, which takes seconds.
    pub fn must_compile(&self, module: &Module) -> bool {
        let key = (module.guest_digest(), module.manifest().kind);
        !lock(&self.0.guests).contains_key(&key) && !self.0.cache.has(module.guest_digest())
    }

    /// Compiles a stock guest for any processor of this architecture, into a package's folder.
    pub fn precompile(guest: &[u8], folder: &std::path::Path) -> std::io::Result<()> {
        let compile = || {
            // Naming the target keeps this machine's own extensions out of the code.
            let engine = Engine::new(
                settings().target(&format!("{}-unknown-linux-gnu", env::consts::ARCH))?,
            )?;
            engine.precompile_component(super::split::code(guest).as_deref().unwrap_or(guest))
        };
        let code = compile().map_err(|error| std::io::Error::other(format!("{error:#}")))?;
        super::cache::ship(folder, Digest::of(guest), &code)
    }

    pub(super) fn is_short_lived(&self) -> bool {
        self.0.is_short_lived
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// The compiled guest of `module`, shared with every loaded module that has the same.
    pub(crate) fn guest(&self, module: &Module) -> Result<Arc<Guest>, LoadError> {
        let slot = {
            let mut guests = lock(&self.0.guests);
            guests.retain(|_, slot| Arc::strong_count(slot) > 1 || lock(slot).strong_count() > 0);
            guests.entry((module.guest_digest(), module.manifest().kind)).or_default().clone()
        };
        let mut slot = lock(&slot);
        if let Some(guest) = slot.upgrade() {
            return Ok(guest);
        }
        let guest = Guest::compile(self.engine(), &self.0.cache, module);
        let guest = Arc::new(guest.map_err(|problem| LoadFailure::Invalid.because(problem))?);
        *slot = Arc::downgrade(&guest);
        Ok(guest)
    }

    /// Waits for room for one instance.
    pub(super) fn slot(&self, deadline: Instant) -> Result<Slot, Fault> {
        self.0.slots.take(deadline)
    }

    pub(super) fn large_slots(&self) -> Option<Arc<Slots>> {
        self.0.large_slots.clone()
    }
}

/// No update under these locks can be left half done, so poison means nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn settings() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config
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

fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .max_core_instances_per_component(MAX_INSTANCES)
        .total_core_instances(slots * MAX_INSTANCES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_memories_per_component(MAX_MEMORIES)
        .total_memories(slots * MAX_MEMORIES)
        .max_memory_size((Limits::MAX_MEMORY_MIB as usize) << 20)
        .max_tables_per_module(MAX_TABLES)
        .max_tables_per_component(MAX_TABLES)
        .total_tables(slots * MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(64 << 20)
        .table_keep_resident(64 << 10);
    // Where the kernel says which pages a call wrote, restoring those beats unmapping
    // them. Elsewhere all that is kept would be rewritten after every call.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(1 << 20);
    }
    pool
}
