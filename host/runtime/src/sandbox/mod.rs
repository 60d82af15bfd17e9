//! Everything that touches wasmtime.
//!
//! A guest is compiled once, however many modules carry it (`guest`, `cache`, `embedded`). A
//! module's `load` runs once, and the memory that it leaves becomes the image that
//! each call's new instance maps copy-on-write (`split`). A guest whose state is
//! more than its memory reruns `load` in each call instead.

mod allocation;
mod cache;
mod compiler;
mod embedded;
mod engine;
mod guest;
mod shape;
mod split;
mod store;
pub(crate) mod wit;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub use embedded::{Embedded, PageAligned};
pub use engine::Config;
pub(crate) use engine::Engine;
pub use guest::WIT_VERSION;
use parking_lot::Mutex;
pub use store::on_slow_call;
use wasmtime::component::{ComponentNamedList, InstancePre, Lift, Lower};

use self::{
    allocation::Permit,
    guest::Guest,
    store::{Session, Usage},
    wit::{Outcome, Size},
};
use crate::{Fault, Kind, Limits, LoadError, LoadFailure, Module};

/// The fuel of a brief call: about a millisecond. Five rules over a Pod use a tenth of it.
const BRIEF_FUEL: u64 = 3_000_000;
const BRIEF_TIME: Duration = Duration::from_millis(5);

/// A module after `load`, from which instances are made.
pub(crate) struct Sandbox {
    engine: Arc<Engine>,
    guest: Arc<Guest>,
    limits: Limits,
    pub(crate) module: Module,
    settings: String,
    /// The memory after `load`. If it holds `None`, each call reruns `load`.
    snapshot: OnceLock<Option<InstancePre<Usage>>>,
    /// The instance that ran `load`, if it is kept for the first call or for the snapshot.
    idle: Mutex<Option<(Session, Permit)>>,
    /// Counts the calls until there is a snapshot.
    calls: AtomicU32,
}

impl Sandbox {
    /// Runs the guest's `load`. Also returns the JSON of the module's description.
    pub(crate) fn load(
        engine: &Arc<Engine>,
        guest: Arc<Guest>,
        module: &Module,
        settings: String,
        limits: Limits,
    ) -> Result<(Self, String), LoadError> {
        let (engine, module) = (engine.clone(), module.clone());
        let (snapshot, idle, calls) = Default::default();
        let mut this = Self { engine, guest, limits, module, settings, snapshot, idle, calls };
        let for_load = limits.for_load();
        let (mut session, description) = this.fresh(for_load, for_load.deadline())?;
        let description =
            description.map_err(|diagnostics| LoadFailure::Refused.with(wit::lift(diagnostics)))?;
        // A command often makes one or two calls, and a snapshot costs more than a small `load`.
        let is_short_lived = this.engine.is_short_lived;
        match is_short_lived.then(|| this.engine.slots.idle.acquire(Instant::now())) {
            Some(Ok(permit)) => this.idle = Mutex::new(Some((session, permit))),
            Some(Err(_)) if this.module.manifest().kind == Kind::Render => {}
            _ => this.snapshot = this.guest.snapshot(&this.module, &mut session)?.into(),
        }
        Ok((this, description))
    }

    /// Starts an instance and runs `load` in it, which uses none of the call's fuel.
    fn fresh(&self, limits: Limits, deadline: Instant) -> Result<(Session, wit::Loaded), Fault> {
        let files = self.module.files().iter();
        let files: Vec<_> = files.map(|(path, content)| wit::FileRef { path, content }).collect();
        let mut session = Session::start(&self.engine.slots, &self.guest.fresh, limits, deadline)?;
        session.refuel(limits.for_load().fuel)?;
        let loaded = session.call(&self.guest.load, (&files[..], &*self.settings))?;
        session.refuel(limits.fuel)?;
        Ok((session, loaded))
    }

    /// The snapshot, which is taken now if there is none yet. No thread waits for another's: one
    /// that compiles may run other tasks of its pool meanwhile, and would then wait for itself.
    fn snapshot(&self) -> Option<&InstancePre<Usage>> {
        let take = || {
            let (limits, idle) = (self.limits.for_load(), self.idle.lock().take());
            let mut session = match idle {
                Some((session, _permit)) => session,
                None => self.fresh(limits, limits.deadline()).ok().filter(|it| it.1.is_ok())?.0,
            };
            session.begin_call(limits, limits.deadline()).ok()?;
            self.guest.snapshot(&self.module, &mut session).ok()?
        };
        if self.snapshot.get().is_none() {
            let _ = self.snapshot.set(take());
        }
        self.snapshot.get()?.as_ref()
    }

    pub(crate) fn is_snapshotted(&self) -> bool {
        self.snapshot().is_some()
    }

    /// [`Self::call`] under tight limits on fuel and time. `None` on any fault or error.
    pub(crate) fn call_briefly<P, A>(&self, arguments: P) -> Option<Outcome<A>>
    where
        P: ComponentNamedList + Lower,
        A: Lift + Size + 'static,
    {
        let start = self.snapshot.get()?.as_ref()?;
        let limits = Limits { fuel: self.limits.fuel.min(BRIEF_FUEL), ..self.limits };
        let session =
            Session::start(&self.engine.slots, start, limits, Instant::now() + BRIEF_TIME);
        let outcome = session.ok()?.call(&self.guest.entry_point, arguments).ok();
        outcome.filter(|outcome| !matches!(outcome, Outcome::Error(_)))
    }

    /// Calls the guest's entry point in a new instance.
    pub(crate) fn call<P, A>(&self, arguments: P, deadline: Instant) -> Result<Outcome<A>, Fault>
    where
        P: ComponentNamedList + Lower,
        A: Lift + Size + 'static,
    {
        let is_early = self.snapshot.get().is_none() && self.calls.fetch_add(1, Relaxed) < 2;
        let idle = is_early.then(|| self.idle.lock().take()).flatten();
        if let Some((mut session, _permit)) = idle {
            session.begin_call(self.limits, deadline)?;
            return session.call(&self.guest.entry_point, arguments);
        }
        let mut session = match if is_early { None } else { self.snapshot() } {
            Some(start) => Session::start(&self.engine.slots, start, self.limits, deadline)?,
            None => {
                let (session, loaded) = self.fresh(self.limits, deadline)?;
                loaded.map_err(|diagnostics| Fault::Error(wit::lift(diagnostics)))?;
                session
            }
        };
        session.call(&self.guest.entry_point, arguments)
    }
}
