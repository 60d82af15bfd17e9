//! The errors of registries.

/// A failed push, pull or copy. The message is one line, and holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The category of the error.
    pub cause: Cause,
    /// What happened.
    pub message: String,
}

/// The categories of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The registry is down, busy or cut the transfer short.
    Unavailable,
    /// The registry refused the credentials, or cannot be trusted with them.
    Denied,
    /// The tag, digest or blob does not exist.
    Missing,
    /// The content does not match its digest.
    Corrupt,
    /// No trusted key or identity has signed the module.
    Unverified,
    /// The artifact is not a module, or is too large.
    Invalid,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of one attempt at a request.
pub(crate) type Attempt<T> = Result<T, AttemptError>;

/// Returns an error with the named [`Cause`] and a formatted message.
macro_rules! bail {
    ($cause:ident, $($message:tt)+) => {
        return Err($crate::error::Cause::$cause.because(format!($($message)+)).into())
    };
}
pub(crate) use bail;

/// Turns an error about a damaged or missing artifact into `None`. Other errors stay errors.
pub(crate) fn none_if_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error { cause: Cause::Corrupt | Cause::Invalid | Cause::Missing, .. }) => Ok(None),
        other => other.map(Some),
    }
}

impl Cause {
    /// The `reason` to put in a status condition.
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

/// Why one attempt at a request failed, and whether to make another.
pub(crate) struct AttemptError {
    pub(crate) error: Error,
    pub(crate) is_retryable: bool,
}

impl From<Error> for AttemptError {
    fn from(error: Error) -> Self {
        Self { is_retryable: error.cause == Cause::Unavailable, error }
    }
}
