//! SHA-256 digests, and interned guest bytes.

use std::{
    borrow::Cow,
    fmt,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use sha2::{Digest as _, Sha256, digest::common::hazmat::SerializableState};

/// A SHA-256, shown as `sha256:HEX`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The 64 hexadecimal digits.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Bytes that the process stores and hashes only once, however many modules contain them.
pub(crate) struct Interned {
    pub(crate) bytes: Cow<'static, [u8]>,
    hasher: Sha256,
}

impl Interned {
    pub(crate) fn of(bytes: &[u8]) -> Arc<Self> {
        Self::find(bytes, || bytes.to_vec().into(), None)
    }

    /// `state` is the [`Self::hasher_state`] of the same bytes, or empty if that is not known.
    pub(crate) fn of_static(bytes: &'static [u8], state: &[u8]) -> Arc<Self> {
        let hasher = state.try_into().ok().and_then(|state| Sha256::deserialize(state).ok());
        Self::find(bytes, || bytes.into(), hasher)
    }

    pub(crate) fn hasher_state(&self) -> Vec<u8> {
        self.hasher.serialize().to_vec()
    }

    fn find(
        bytes: &[u8],
        keep: impl FnOnce() -> Cow<'static, [u8]>,
        hasher: Option<Sha256>,
    ) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<Interned>>> = Mutex::new(Vec::new());
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|known| known.strong_count() > 0);
        let is_same = |it: &Arc<Self>| std::ptr::eq(&*it.bytes, bytes) || *it.bytes == *bytes;
        all.iter().filter_map(Weak::upgrade).find(is_same).unwrap_or_else(|| {
            let hasher = hasher.unwrap_or_else(|| Sha256::new_with_prefix(bytes));
            let new = Arc::new(Self { bytes: keep(), hasher });
            all.push(Arc::downgrade(&new));
            new
        })
    }

    /// The digest of these bytes followed by `more`.
    pub(crate) fn digest_with(&self, more: &[u8]) -> Digest {
        Digest(self.hasher.clone().chain_update(more).finalize().into())
    }
}
