//! One instance under its limits, and the conversion of its errors to faults.

use std::{cell::Cell, sync::Arc, time::Instant};

use wasmtime::{
    ResourceLimiter, Store, Trap, UpdateDeadline,
    component::{
        ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Lower, WasmList,
    },
};

use super::{
    allocation::{self, Permit, SMALL_BYTES, Semaphore, Slots},
    wit::Size,
};
use crate::{Fault, Limits};

thread_local! {
    static ON_SLOW_CALL: Cell<Option<fn()>> = const { Cell::new(None) };
}

/// Registers `hook` to run once, when a guest on this thread has been running for 50 to 100 ms. A
/// server can use it to lower the thread's priority.
pub fn on_slow_call(hook: fn()) {
    ON_SLOW_CALL.set(Some(hook));
}

/// An instance's limits and its use of memory.
pub(super) struct Usage {
    limits: Limits,
    memory: usize,
    /// Why memory was refused, which the resulting wasmtime error does not tell.
    limit_fault: Option<Fault>,
    deadline: Instant,
    /// [`Slots::large`], from which the instance needs a permit to grow large.
    large_slots: Option<Arc<Semaphore>>,
    large_slot: Option<Permit>,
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
            return Err(self.trap(Fault::OutOfMemory { limit_mib: self.limits.memory_mib }));
        }
        if let Some(slots) = &self.large_slots
            && self.large_slot.is_none()
            && self.memory as u64 > SMALL_BYTES
        {
            let slot = slots.acquire(self.deadline);
            self.large_slot = Some(slot.map_err(|fault| self.trap(fault))?);
        }
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        match std::mem::take(&mut self.is_within_maximum) {
            true => Err(self.trap(Fault::Trap("the system has no more memory for it".into()))),
            false => Ok(()),
        }
    }

    fn table_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(to <= allocation::MAX_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        allocation::MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        allocation::MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        allocation::MAX_MEMORIES as usize
    }
}

impl Usage {
    /// Traps rather than failing `memory.grow`, so that no answer can depend on the limits.
    fn trap(&mut self, fault: Fault) -> wasmtime::Error {
        self.limit_fault = Some(fault);
        wasmtime::format_err!("out of memory")
    }

    fn fault(&self, error: &wasmtime::Error) -> Fault {
        if let Some(fault) = &self.limit_fault {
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
            // Any other error is wasmtime rejecting the values that the guest returned.
            None => Fault::Malformed(format!("{error:#}")),
        }
    }
}

fn set_deadline(store: &mut Store<Usage>, deadline: Instant) {
    store.data_mut().deadline = deadline;
    store.set_epoch_deadline(1);
    let mut has_ticked = false;
    store.epoch_deadline_callback(move |_| {
        if std::mem::replace(&mut has_ticked, true) {
            ON_SLOW_CALL.take().inspect(|hook| hook());
        }
        let late = Instant::now() >= deadline;
        Ok(if late { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
    });
}

/// A live instance. The store is declared first, to leave the pool before its slot is freed.
pub(super) struct Session {
    store: Store<Usage>,
    instance: Instance,
    _slot: Permit,
}

impl Session {
    pub(super) fn start(
        slots: &Slots,
        from: &InstancePre<Usage>,
        limits: Limits,
        deadline: Instant,
    ) -> Result<Self, Fault> {
        let slot = slots.instances.acquire(deadline)?;
        let usage = Usage {
            limits,
            memory: 0,
            limit_fault: None,
            deadline,
            large_slots: slots.large.clone(),
            large_slot: None,
            is_within_maximum: false,
        };
        let mut store = Store::new(from.engine(), usage);
        store.limiter(|usage| usage);
        // Bounds the copying of a list whose entries all point at the same large string. An
        // ordinary answer that is too large is measured afterwards, and gets `OutputTooLarge`.
        store.set_hostcall_fuel(limits.memory_bytes());
        set_deadline(&mut store, deadline);
        let started = store.set_fuel(limits.fuel).and_then(|()| from.instantiate(&mut store));
        match started {
            Ok(instance) => Ok(Self { store, instance, _slot: slot }),
            Err(error) => Err(match store.data().fault(&error) {
                Fault::Malformed(cause) => Fault::Trap(format!("it could not start: {cause}")),
                fault => fault,
            }),
        }
    }

    /// Gives an instance that has only loaded its module the limits of a call.
    pub(super) fn begin_call(&mut self, limits: Limits, deadline: Instant) -> Result<(), Fault> {
        self.store.data_mut().limits = limits;
        set_deadline(&mut self.store, deadline);
        self.refuel(limits.fuel)
    }

    pub(super) fn refuel(&mut self, fuel: u64) -> Result<(), Fault> {
        self.store.set_fuel(fuel).map_err(|error| self.store.data().fault(&error))
    }

    /// Calls an export, and checks its result against the output limit.
    pub(super) fn call<R: Lift + Size + 'static>(
        &mut self,
        export: &ComponentExportIndex,
        arguments: impl ComponentNamedList + Lower,
    ) -> Result<R, Fault> {
        let result: R = self.invoke(export, arguments)?;
        let limits = self.store.data().limits;
        if result.size() > limits.output_bytes() {
            return Err(Fault::OutputTooLarge { limit_mib: limits.output_mib });
        }
        Ok(result)
    }

    pub(super) fn invoke<R: Lift + 'static>(
        &mut self,
        export: &ComponentExportIndex,
        arguments: impl ComponentNamedList + Lower,
    ) -> Result<R, Fault> {
        let function = self.instance.get_typed_func::<_, (R,)>(&mut self.store, export);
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
