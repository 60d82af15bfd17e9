//! Released paths whose items have moved or been renamed.

use crate::{
    install::site::SiteInit,
    migration::{Job, Report},
};

/// Facts from a cluster. They have moved to [`plimsoll_kube::facts`].
pub mod facts {
    pub use plimsoll_kube::facts::LiveFacts;
}

/// Webhook registration. Exemptions have moved to [`plimsoll_engine::exemptions`].
pub mod registration {
    pub use plimsoll_engine::exemptions::{Exemption, Exemptions};

    pub use crate::shared::endpoint::{Endpoint, WebhookUrl};
}

/// The old name of [`SiteInit`].
#[deprecated(note = "use `SiteInit`")]
pub type Founding = SiteInit;

impl SiteInit {
    /// The old name of [`Self::operator_problem`].
    #[deprecated(note = "use `operator_problem`")]
    pub async fn doubt(&self) -> Option<String> {
        self.operator_problem().await
    }
}

impl Job {
    /// The old name of [`Self::dry_run`].
    #[deprecated(note = "use `dry_run`")]
    pub async fn rehearse(&self, client: kube::Client) -> Vec<Report> {
        self.dry_run(client).await
    }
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
