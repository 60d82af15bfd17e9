//! Released paths whose items have moved or been renamed.

/// Facts from a cluster. They have moved to [`plimsoll_kube::facts`].
pub mod facts {
    pub use plimsoll_kube::facts::LiveFacts;
}

/// Webhook registration. Exemptions have moved to [`plimsoll_engine::exemptions`].
pub mod registration {
    pub use plimsoll_engine::exemptions::{Exemption, Exemptions};

    pub use crate::shared::endpoint::{Endpoint, WebhookUrl};
}

pub(crate) mod sites {
    use plimsoll_engine::site;

    /// The old name of [`plimsoll_engine::site::ComponentPlan`].
    #[deprecated(note = "use `plimsoll_engine::site::ComponentPlan`")]
    pub type Deployment = site::ComponentPlan;
    /// The old name of [`plimsoll_engine::site::ObjectKey`].
    #[deprecated(note = "use `plimsoll_engine::site::ObjectKey`")]
    pub type Key = site::ObjectKey;
    /// The old name of [`plimsoll_engine::site::Destination`].
    #[deprecated(note = "use `plimsoll_engine::site::Destination`")]
    pub type Place = site::Destination;
    /// The old name of [`plimsoll_engine::site::PlanError`].
    #[deprecated(note = "use `plimsoll_engine::site::PlanError`")]
    pub type Refusal = site::PlanError;
}
