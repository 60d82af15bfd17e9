//! Writing a tag that may already name something.

use crate::{Cause, Error, error::Result, manifest::digest_of, repository::Repository};

/// What to do about a tag that names another manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// Move it.
    Allow,
    /// Fail before anything is written.
    Refuse,
}

/// What a tag named before it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Previous {
    /// It is new.
    Nothing,
    /// The manifest that it names now.
    Same,
    /// The manifest with this digest.
    Other(String),
    /// It could not be read, as with an account that may only push.
    Unknown(Error),
}

/// What a push or a copy has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The digest of the module's manifest.
    pub digest: String,
    /// The tag that names it, if one was written.
    pub tag: Option<String>,
    /// What that tag named before.
    pub previous: Previous,
    /// How many signatures, attestations and other referrers went with it.
    pub attached: usize,
}

impl Overwrite {
    /// Reads `tag`, which is about to name `digest`. Registries have no conditional write, so
    /// someone else's may still come between.
    pub(crate) fn check(
        self,
        target: &dyn Repository,
        tag: &str,
        digest: &str,
    ) -> Result<Previous> {
        let current = target.manifest(tag).map(|bytes| bytes.as_deref().map(digest_of));
        match (current, self) {
            (Ok(None), _) => Ok(Previous::Nothing),
            (Ok(Some(current)), _) if current == digest => Ok(Previous::Same),
            (Ok(Some(current)), Self::Allow) => Ok(Previous::Other(current)),
            (Ok(Some(current)), Self::Refuse) => {
                Err(Cause::Denied.because(format!("the tag `{tag}` already names {current}")))
            }
            (Err(error), Self::Allow) if error.cause != Cause::Unavailable => {
                Ok(Previous::Unknown(error))
            }
            (Err(error), _) => Err(error),
        }
    }
}
