//! Modules in OCI registries.

use plimsoll_contract::Diagnostic;
use plimsoll_registry::{Cause, Client, Credentials, Package, Reference};

use super::named::{NamedModule, Origin};
use crate::{
    engine::{Engine, Level},
    error::{Error, Result},
};

impl Engine {
    /// Pulls a module with Docker's credentials. While the registry is down, a tag resolves to
    /// the module that was last pulled for it, with a warning.
    pub fn pull(&self, reference: &Reference) -> Result<Package> {
        let client = Client::new((self.registry)()?);
        let failed = |error| Error::new(format!("cannot pull {reference}: {error}"));
        let resolve = || client.resolve(reference, &Credentials::Docker);
        match self.task(&format!("resolving {reference}"), resolve) {
            Ok(digest) => {
                let pull = || client.pull(&reference.at(&digest), &Credentials::Docker);
                self.task(&format!("pulling {reference}"), pull).map_err(failed)
            }
            Err(error) if error.cause == Cause::Unavailable => {
                let Some(package) = client.stored(reference) else { return Err(failed(error)) };
                let digest = package.origin.digest();
                let message =
                    format!("{reference} is taken as it was last pulled, {digest}: {error}");
                self.report(Level::Warning, Diagnostic::new(message));
                Ok(package)
            }
            Err(error) => Err(failed(error)),
        }
    }

    pub(super) fn open_remote(&self, reference: &str) -> Result<NamedModule> {
        let reference = reference.parse::<Reference>().map_err(Error::new)?;
        NamedModule::new(Ok(self.pull(&reference)?.module), Origin::Sealed(reference.to_string()))
    }
}
