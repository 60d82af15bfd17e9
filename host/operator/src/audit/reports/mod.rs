//! A module's findings as OpenReports: one Report in each namespace that has any, and one
//! ClusterReport for the cluster-scoped objects.
//!
//! A report holds no time and no passing object, so it changes only when its findings do.

pub(super) mod content;
pub(super) mod sync;
