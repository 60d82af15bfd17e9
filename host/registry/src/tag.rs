//! Writing a tag that may already exist.

use crate::{Cause, Error, error::Result, manifest::digest_of, repository::Repository};

/// What to do if the tag already points to another manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// Move the tag.
    Allow,
    /// Fail before anything is written.
    Refuse,
}

/// What a tag pointed to before it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PreviousTag {
    /// The tag did not exist.
    Nothing,
    /// The same manifest as now.
    Same,
    /// The manifest with this digest.
    Other(String),
    /// The tag could not be read, as with an account that may only push.
    Unknown(Error),
}

/// The result of a push or a copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PushResult {
    /// The digest of the module's manifest.
    pub digest: String,
    /// The tag that was written, if any.
    pub tag: Option<String>,
    /// What that tag pointed to before.
    pub previous: PreviousTag,
    /// How many signatures, attestations and other referrers were copied.
    pub attached: usize,
}

impl Overwrite {
    /// Reads `tag` before it is set to `digest`. Registries have no conditional write, so another
    /// client can still change it in between.
    pub(crate) fn check(self, to: &dyn Repository, tag: &str, digest: &str) -> Result<PreviousTag> {
        let current = to.manifest(tag).map(|bytes| bytes.as_deref().map(digest_of));
        match (current, self) {
            (Ok(None), _) => Ok(PreviousTag::Nothing),
            (Ok(Some(current)), _) if current == digest => Ok(PreviousTag::Same),
            (Ok(Some(current)), Self::Allow) => Ok(PreviousTag::Other(current)),
            (Ok(Some(current)), Self::Refuse) => {
                Err(Cause::Denied.because(format!("the tag `{tag}` already names {current}")))
            }
            (Err(error), Self::Allow) if error.cause != Cause::Unavailable => {
                Ok(PreviousTag::Unknown(error))
            }
            (Err(error), _) => Err(error),
        }
    }
}
