//! Why a module cannot be had.

/// A failure, in one line that holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What sort it is.
    pub cause: Cause,
    /// What happened.
    pub message: String,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The registry is down, busy or cut the transfer short.
    Unavailable,
    /// It wants other credentials, or cannot be trusted with any.
    Denied,
    /// It has no such thing.
    Missing,
    /// What it sent is not what its digest says.
    Corrupt,
    /// No trusted key has signed it.
    Unverified,
    /// It is no module, or is too large.
    Invalid,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// `None` for something that is damaged or gone, as opposed to out of reach.
pub(crate) fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.cause, Cause::Corrupt | Cause::Invalid | Cause::Missing) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Cause {
    /// The reason in a resource's condition.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unavailable => "RegistryUnavailable",
            Self::Denied => "RegistryDenied",
            Self::Missing => "SourceUnreadable",
            Self::Corrupt => "DigestMismatch",
            Self::Unverified => "SignatureUnverified",
            Self::Invalid => "InvalidModule",
        }
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error { cause: self, message: message.into() }
    }
}
