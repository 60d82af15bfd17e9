//! The Module controller: loads each Module on every replica, and on the leader registers its
//! webhooks, archives it and writes its status.

mod desired;
mod events;
mod fingerprint;
mod loader;
mod prepare;
pub(crate) mod promote;
mod reconcile;
mod registration;
mod resource;
mod rights;
pub(crate) mod rollback;
pub(crate) mod serving;
mod status;
mod task;

pub(crate) use self::{
    loader::Loader, reconcile::Reconciler, registration::Registrar, resource::definitions,
};
