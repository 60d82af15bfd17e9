//! Runs Plimsoll modules in a cluster.
//!
//! Each controller is a folder, and none imports another. What two of them need is in `shared`.
//! [`operate`] starts them all and gives each a `Context`. A controller finds its modules in the
//! `Registry`, and writes to the cluster only inside `Leadership::run`.
//!
//! | Controller | Job |
//! |---|---|
//! | `modules` | Loads each Module into the `Registry`, registers its webhooks, writes its status |
//! | `admission` | Answers the API server's AdmissionReviews |
//! | [`approval`] | Approves and denies CertificateSigningRequests |
//! | [`audit`] | Judges stored objects again, and publishes what it finds |
//! | [`bootstrap`] | Writes bootstrap data for NodeConfigs |
//! | [`machines`] | Serves Machines to the agents on nodes |
//! | [`migration`] | Retires a legacy installation |
//! | [`sites`] | Deploys each Site's components |
//! | [`install`] | Installs and removes the operator itself, from the command line |

mod admission;
pub mod approval;
pub mod audit;
pub mod bootstrap;
mod deprecated;
pub mod install;
pub mod machines;
pub mod migration;
mod modules;
mod operator;
mod serve;
mod shared;
pub mod sites;

pub use deprecated::{facts, registration};
pub use modules::{
    promote::promotion_patch, rollback::ANNOTATION as ROLLBACK_ANNOTATION, serving::Serving,
};
pub use operator::{
    OperatorConfig, OperatorOptions, POD_NAMESPACE_FILE, definitions, operate, operate_with,
    pod_namespace,
};

pub use serve::{ServeConfig, ServedModule, serve};
pub use shared::{
    compat,
    endpoint::{Endpoint, WebhookUrl},
    module_status::{ModuleStatus, VersionStatus, modules as module_api},
    rollout_status::{RolloutPhase, RolloutStatus, SupersededVersion},
    tls::files::TlsFiles,
    token,
};
