//! One instance under its limits, and the meaning of its failures.

use std::{cell::Cell, sync::Arc, time::Instant};

use wasmtime::{
    ResourceLimiter, Store, Trap, UpdateDeadline,
    component::{
        ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Lower, WasmList,
    },
};

use super::{
    Runtime,
    address_space::SMALL_BYTES,
    engine,
    slots::{Slot, Slots},
    wit::Size,
};
use crate::{Fault, Limits};

thread_local! {
    static ON_LINGER: Cell<Option<fn()>> = const { Cell::new(None) };
}

/// Runs `hook` once, when a guest on this thread has been computing for 50 to 100 ms.
pub fn when_a_call_lingers(hook: fn()) {
    ON_LINGER.set(Some(hook));
}

/// What an instance has used.
pub(super) struct Usage {
    limits: Limits,
    memory: usize,
    /// A guest that is refused memory just panics, so the reason is remembered.
    refusal: Option<Fault>,
    deadline: Instant,
    /// Where address space is limited, what an instance needs one of to grow large.
    large_slots: Option<Arc<Slots>>,
    large_slot: Option<Slot>,
    /// Whether the latest growth stays within the maximum that the guest itself declares.
    is_within_maximum: bool,
}

impl ResourceLimiter for Usage {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(to.saturating_sub(from));
        self.is_within_maximum = maximum.is_none_or(|maximum| to <= maximum);
        if self.memory > self.limits.memory_bytes() {
            return Err(self.refuse(Fault::OutOfMemory { limit_mib: self.limits.memory_mib }));
        }
        if let Some(slots) = &self.large_slots
            && self.large_slot.is_none()
            && self.memory as u64 > SMALL_BYTES
        {
            let slot = slots.take(self.deadline);
            self.large_slot = Some(slot.map_err(|fault| self.refuse(fault))?);
        }
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        match std::mem::take(&mut self.is_within_maximum) {
            true => Err(self.refuse(Fault::Trap("the system has no more memory for it".into()))),
            false => Ok(()),
        }
    }

    fn table_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(to <= engine::MAX_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        engine::MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        engine::MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        engine::MAX_MEMORIES as usize
    }
}

impl Usage {
    /// A trap, not a failed `memory.grow`: a guest that carried on could answer by its limits.
    fn refuse(&mut self, fault: Fault) -> wasmtime::Error {
        self.refusal = Some(fault);
        wasmtime::format_err!("out of memory")
    }

    fn fault(&self, error: &wasmtime::Error) -> Fault {
        if let Some(fault) = &self.refusal {
            return fault.clone();
        }
        let limits = &self.limits;
        match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => Fault::OutOfFuel { limit: limits.fuel },
            Some(Trap::Interrupt) => Fault::Deadline { limit_seconds: limits.timeout_seconds },
            Some(Trap::StackOverflow) => Fault::StackOverflow,
            Some(Trap::UnreachableCodeReached) => {
                Fault::Trap("it panicked or reached `unreachable`".into())
            }
            Some(trap) => Fault::Trap(trap.to_string().replace("wasm trap: ", "")),
            // What remains is wasmtime refusing the values that the guest returned.
            None => Fault::Malformed(format!("{error:#}")),
        }
    }
}

/// A live instance. The store is declared first, to leave the pool before its slot is freed.
pub(super) struct Session {
    store: Store<Usage>,
    instance: Instance,
    _slot: Slot,
}

impl Session {
    pub(super) fn start(
        runtime: &Runtime,
        from: &InstancePre<Usage>,
        limits: Limits,
        deadline: Instant,
    ) -> Result<Self, Fault> {
        let slot = runtime.slot(deadline)?;
        let usage = Usage {
            limits,
            memory: 0,
            refusal: None,
            deadline,
            large_slots: runtime.large_slots(),
            large_slot: None,
            is_within_maximum: false,
        };
        let mut store = Store::new(runtime.engine(), usage);
        store.limiter(|usage| usage);
        // Bounds a list whose entries all point at the same large string. An honest
        // answer that is too large is measured afterwards, and gets the right name.
        store.set_hostcall_fuel(limits.memory_bytes());
        store.set_epoch_deadline(1);
        let mut has_ticked = false;
        store.epoch_deadline_callback(move |_| {
            if std::mem::replace(&mut has_ticked, true) {
                ON_LINGER.take().inspect(|hook| hook());
            }
            let late = Instant::now() >= deadline;
            Ok(if late { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });
        let started = store.set_fuel(limits.fuel).and_then(|()| from.instantiate(&mut store));
        match started {
            Ok(instance) => Ok(Self { store, instance, _slot: slot }),
            Err(error) => Err(match store.data().fault(&error) {
                Fault::Malformed(cause) => Fault::Trap(format!("it could not start: {cause}")),
                fault => fault,
            }),
        }
    }

    pub(super) fn refuel(&mut self, fuel: u64) -> Result<(), Fault> {
        self.store.set_fuel(fuel).map_err(|error| self.store.data().fault(&error))
    }

    /// Calls an export whose result counts as output.
    pub(super) fn call<P, R>(
        &mut self,
        export: &ComponentExportIndex,
        arguments: P,
    ) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower,
        R: Lift + Size + 'static,
    {
        let result: R = self.invoke(export, arguments)?;
        let limits = self.store.data().limits;
        if result.size() > limits.output_bytes() {
            return Err(Fault::OutputTooLarge { limit_mib: limits.output_mib });
        }
        Ok(result)
    }

    pub(super) fn invoke<P, R>(
        &mut self,
        export: &ComponentExportIndex,
        arguments: P,
    ) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower,
        R: Lift + 'static,
    {
        let function = self.instance.get_typed_func::<P, (R,)>(&mut self.store, export);
        match function.and_then(|function| function.call(&mut self.store, arguments)) {
            Ok((result,)) => Ok(result),
            Err(error) => Err(self.store.data().fault(&error)),
        }
    }

    /// Calls an export that returns bytes, and borrows them where they are.
    pub(super) fn view(&mut self, export: &ComponentExportIndex) -> Result<&[u8], Fault> {
        self.store.set_hostcall_fuel(usize::MAX);
        let list: WasmList<u8> = self.invoke(export, ())?;
        Ok(list.as_le_slice(&self.store))
    }
}
