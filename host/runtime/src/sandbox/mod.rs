//! Everything that touches wasmtime.
//!
//! A guest is compiled once, however many modules carry it (`guest`, `cache`). A
//! module's `load` runs once, and the memory that it leaves becomes the image that
//! each call's new instance maps copy-on-write (`split`). A guest whose state is
//! more than its memory reruns `load` in each call instead.

mod address_space;
mod cache;
mod engine;
mod guest;
mod slots;
mod split;
mod store;
pub(crate) mod wit;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub use engine::{Config, Runtime};
pub use guest::WIT_VERSION;
pub use store::when_a_call_lingers;
use wasmtime::component::{ComponentNamedList, InstancePre, Lift, Lower};

use self::{
    guest::Guest,
    store::{Session, Usage},
    wit::{Outcome, Size},
};
use crate::{Fault, Kind, Limits, LoadError, LoadFailure, Module};

/// About a millisecond's work. Five rules over a Pod take a tenth of it.
const BRIEF_FUEL: u64 = 3_000_000;
const BRIEF_TIME: Duration = Duration::from_millis(5);

/// A module after `load`, from which instances are made.
pub(crate) struct Sandbox {
    runtime: Runtime,
    guest: Arc<Guest>,
    limits: Limits,
    module: Module,
    settings: String,
    /// Without one, each call reruns `load`.
    snapshot: OnceLock<Option<InstancePre<Usage>>>,
    was_called: AtomicBool,
}

impl Sandbox {
    /// Runs `load`, and returns the description too.
    pub(crate) fn load(
        runtime: &Runtime,
        guest: Arc<Guest>,
        module: &Module,
        settings: String,
        limits: Limits,
    ) -> Result<(Self, String), LoadError> {
        let (runtime, module) = (runtime.clone(), module.clone());
        let (snapshot, was_called) = Default::default();
        let this = Self { runtime, guest, limits, module, settings, snapshot, was_called };
        let (mut session, description) =
            this.fresh(limits.for_load(), limits.for_load().deadline())?;
        let description =
            description.map_err(|diagnostics| LoadFailure::Refused.with(wit::lift(diagnostics)))?;
        // A command mostly renders once, and a snapshot costs more than one more `load`.
        if !(this.runtime.is_short_lived() && this.module.manifest().kind == Kind::Render) {
            let snapshot = this.guest.snapshot(&mut session)?;
            this.snapshot.get_or_init(|| snapshot);
        }
        drop(session);
        Ok((this, description))
    }

    /// A new instance in which `load` has run. As with a snapshot, that takes none of the fuel.
    fn fresh(&self, limits: Limits, deadline: Instant) -> Result<(Session, wit::Loaded), Fault> {
        let file = |(path, content): (&String, &Vec<u8>)| wit::File {
            path: path.clone(),
            content: content.clone(),
        };
        let files: Vec<_> = self.module.files().iter().map(file).collect();
        let mut session = Session::start(&self.runtime, &self.guest.fresh, limits, deadline)?;
        session.refuel(limits.for_load().fuel)?;
        let loaded = session.call(&self.guest.load, (&files[..], &*self.settings))?;
        session.refuel(limits.fuel)?;
        Ok((session, loaded))
    }

    fn snapshot(&self) -> Option<&InstancePre<Usage>> {
        let take = || {
            let limits = self.limits.for_load();
            let (mut session, _) =
                self.fresh(limits, limits.deadline()).ok().filter(|it| it.1.is_ok())?;
            self.guest.snapshot(&mut session).ok()?
        };
        self.snapshot.get_or_init(take).as_ref()
    }

    pub(crate) fn is_snapshotted(&self) -> bool {
        self.snapshot().is_some()
    }

    /// The same as [`Self::call`], if that is no error and comes at once.
    pub(crate) fn call_briefly<P, A>(&self, arguments: P) -> Option<Outcome<A>>
    where
        P: ComponentNamedList + Lower,
        A: Lift + Size + 'static,
    {
        let start = self.snapshot.get()?.as_ref()?;
        let limits = Limits { fuel: self.limits.fuel.min(BRIEF_FUEL), ..self.limits };
        let session = Session::start(&self.runtime, start, limits, Instant::now() + BRIEF_TIME);
        let outcome = session.ok()?.call(&self.guest.job, arguments).ok();
        outcome.filter(|outcome| !matches!(outcome, Outcome::Error(_)))
    }

    /// Calls the world's job in a new instance.
    pub(crate) fn call<P, A>(&self, arguments: P, deadline: Instant) -> Result<Outcome<A>, Fault>
    where
        P: ComponentNamedList + Lower,
        A: Lift + Size + 'static,
    {
        let is_first = self.snapshot.get().is_none() && !self.was_called.swap(true, Relaxed);
        let mut session = match if is_first { None } else { self.snapshot() } {
            Some(start) => Session::start(&self.runtime, start, self.limits, deadline)?,
            None => {
                let (session, loaded) = self.fresh(self.limits, deadline)?;
                loaded.map_err(|diagnostics| Fault::Error(wit::lift(diagnostics)))?;
                session
            }
        };
        session.call(&self.guest.job, arguments)
    }
}
