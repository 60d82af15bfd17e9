//! A certificate that someone else issues, read from files.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use plimsoll_runtime::disk::read_limited;

use super::{Identity, ServingCertificate};

/// Polling by path detects every way of replacing a file, including a swapped symlink.
const POLL: Duration = Duration::from_secs(1);
/// A long chain takes about 10 KiB.
const MAX_BYTES: usize = 1 << 20;

/// Where a serving certificate is kept.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The certificate chain, in PEM.
    pub certificate: PathBuf,
    /// Its private key, in PEM.
    pub key: PathBuf,
}

impl TlsFiles {
    fn read(&self) -> anyhow::Result<Identity> {
        Identity::from_pem(&read(&self.certificate)?, &read(&self.key)?).with_context(|| {
            format!("cannot use `{}` with `{}`", self.certificate.display(), self.key.display())
        })
    }

    /// Serves the files' certificate now, and each valid one that later replaces it.
    pub(crate) fn present(self, presented: Arc<ServingCertificate>) -> anyhow::Result<()> {
        presented.set(&self.read()?);
        let presented = Arc::downgrade(&presented);
        let mut reported = None;
        std::thread::Builder::new().name("certificate".into()).spawn(move || {
            loop {
                std::thread::sleep(POLL);
                let Some(presented) = presented.upgrade() else { return };
                let outcome = self.read().map(|identity| presented.set(&identity));
                let problem = outcome.err().map(|error| format!("{error:#}"));
                if let Some(error) = problem.as_ref().filter(|_| problem != reported) {
                    tracing::warn!(error, "keeping the previous certificate");
                }
                reported = problem;
            }
        })?;
        Ok(())
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = read_limited(path, MAX_BYTES);
    let bytes = bytes.with_context(|| format!("cannot read `{}`", path.display()))?;
    ensure!(bytes.len() <= MAX_BYTES, "`{}` is larger than 1 MiB", path.display());
    Ok(bytes)
}
