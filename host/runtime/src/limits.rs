//! The resource limits of a call.

use std::time::{Duration, Instant};

use plimsoll_contract::Diagnostic;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The resource limits of one call. A call that exceeds one ends in a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// The approximate number of WebAssembly instructions.
    #[schemars(range(min = 1))]
    pub fuel: u64,
    /// The guest's memory, in MiB.
    #[serde(rename = "memoryMiB")]
    #[schemars(range(min = 1, max = Limits::MAX_MEMORY_MIB))]
    pub memory_mib: u32,
    /// The size of an answer, in MiB.
    #[serde(rename = "outputMiB")]
    #[schemars(range(min = 1, max = Limits::MAX_MEMORY_MIB))]
    pub output_mib: u32,
    /// The time for one decision, including all lookups of facts.
    #[schemars(range(min = 1, max = Limits::MAX_TIMEOUT_SECONDS))]
    pub timeout_seconds: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // A real policy library over the largest object that etcd stores stays
            // below both of these.
            fuel: 10_000_000_000,
            memory_mib: 256,
            // Several times the API server's 3 MiB for one request.
            output_mib: 16,
            // Leaves time to report the fault within a webhook's default 10 s.
            timeout_seconds: 8,
        }
    }
}

impl Limits {
    /// The largest memory limit: half of the 32-bit address space, so that any size fits.
    pub const MAX_MEMORY_MIB: u32 = 2048;
    /// The largest timeout. Beyond it, a runaway guest would look like a hung host.
    pub const MAX_TIMEOUT_SECONDS: u32 = 600;

    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        let ranges = [
            ("fuel", self.fuel, u64::MAX),
            ("memoryMiB", self.memory_mib.into(), Self::MAX_MEMORY_MIB.into()),
            ("outputMiB", self.output_mib.into(), Self::MAX_MEMORY_MIB.into()),
            ("timeoutSeconds", self.timeout_seconds.into(), Self::MAX_TIMEOUT_SECONDS.into()),
        ];
        match ranges.into_iter().find(|(_, value, max)| !(1..=*max).contains(value)) {
            Some((name, value, max)) => Err(Diagnostic::new(format!(
                "`limits.{name}` is {value}, but must be between 1 and {max}"
            ))),
            None => Ok(()),
        }
    }

    /// The limits for the guest's `load`, with at least the default fuel and 30 s. Tight limits are
    /// meant for calls, and a busy machine should not stop a module from loading.
    pub(crate) fn for_load(&self) -> Self {
        let default = Self::default();
        Self {
            fuel: self.fuel.max(default.fuel),
            timeout_seconds: self.timeout_seconds.max(30),
            ..*self
        }
    }

    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + Duration::from_secs(self.timeout_seconds.into())
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        (self.memory_mib as usize) << 20
    }

    pub(crate) fn output_bytes(&self) -> usize {
        (self.output_mib as usize) << 20
    }
}
