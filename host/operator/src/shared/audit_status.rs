//! A Module's `status.audit`. The audit controller writes it, and the Module controller keeps it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::DynamicObject;
use plimsoll_runtime::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an audit of the stored objects found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AuditStatus {
    /// The revision that was audited. It differs from the active one until that has been audited.
    pub(crate) revision: String,
    /// The module's mode during the audit. The actions below are the policies' own in either mode.
    pub(crate) mode: Mode,
    /// The counts, as one line.
    pub(crate) message: String,
    /// Whether every matching object got a verdict. If not, there may be more violations.
    pub(crate) complete: bool,
    /// The number of objects that were judged.
    pub(crate) objects: u64,
    /// The number of objects that have a violation.
    pub(crate) violating_objects: u64,
    /// The number of objects that got no verdict from some policy.
    pub(crate) faulted_objects: u64,
    /// The number of violations, of all policies and actions.
    pub(crate) violations: u64,
    /// The violations by policy and action, most first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) policies: Vec<PolicyCount>,
    /// The number of entries that did not fit in `policies`. The metrics have them all.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) omitted_policies: usize,
    /// A few of the violations and faults.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<Example>,
    /// The resources whose objects are missing from the counts, in whole or in part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unaudited: Vec<Unaudited>,
    /// The state of the module's OpenReports, if the operator is asked to write them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reports: Option<ReportsStatus>,
    /// When an audit last changed any of this. The time of the latest audit is a metric.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changed_at: Option<Time>,
}

/// The violations of one policy with one action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct PolicyCount {
    /// The policy's name, or `other` for names that the module has not declared.
    pub(crate) policy: String,
    /// `deny`, `warn` or `audit`.
    pub(crate) action: String,
    /// The number of violations.
    pub(crate) violations: u64,
}

/// One violation or fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Example {
    /// The object's kind.
    pub(crate) kind: String,
    /// The object's namespace, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) namespace: Option<String>,
    /// The object's name.
    pub(crate) name: String,
    /// For a violation, the policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<String>,
    /// For a violation, the policy's action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) action: Option<String>,
    /// For a fault, its kind, such as `fuel`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<String>,
    /// The redacted message.
    pub(crate) message: String,
}

/// Resources that were not audited for one reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Unaudited {
    /// `Forbidden`, `ListFailed`, `DiscoveryFailed` or `TooManyFaults`.
    pub(crate) reason: String,
    /// What went wrong, and what to do.
    pub(crate) message: String,
    /// Resources such as `deployments.apps`. After a failed discovery, API versions or `*`.
    pub(crate) resources: Vec<String>,
}

/// The state of a module's OpenReports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ReportsStatus {
    /// `Current`, `Writing`, `NotInstalled`, `Forbidden` or `WriteFailed`.
    pub(crate) reason: String,
    /// What that means, and what to do.
    pub(crate) message: String,
    /// The number of reports that the audit's findings need.
    pub(crate) count: usize,
    /// The number of violations and faults that no report lists, because of a limit.
    pub(crate) omitted_results: usize,
}

impl AuditStatus {
    /// The latest audit of `module`, if it has had one.
    pub(crate) fn of(module: &DynamicObject) -> Option<Self> {
        Option::deserialize(&module.data["status"]["audit"]).ok()?
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
