//! Copying a module together with its signatures and attestations.

use std::{fmt, path::PathBuf, str::FromStr};

use serde_json::{Value, json};

use crate::{
    Cause, Client, Credentials, Overwrite, Previous, Reference, Written,
    error::Result,
    layout::Layout,
    manifest::{Manifest, digest_of},
    repository::{self, Repository, cosign_tag},
};

/// What one copy takes along: the module's referrers, and theirs.
const MAX_REFERRERS: usize = 1000;

/// One end of a copy.
#[derive(Clone, Debug)]
pub enum Location {
    /// A registry.
    Registry(Reference),
    /// A folder in the OCI layout, and perhaps a tag in it, written `FOLDER:TAG`.
    Folder(PathBuf, Option<String>),
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        if text.contains("://") {
            return text.parse().map(Self::Registry);
        }
        let (path, tag) = match text.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
            Some((path, tag)) => {
                (path, format!("oci://localhost/a:{tag}").parse::<Reference>()?.tag)
            }
            None => (text, None),
        };
        Ok(Self::Folder(path.into(), tag))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(reference) => reference.fmt(f),
            Self::Folder(path, _) => path.display().fmt(f),
        }
    }
}

impl Location {
    /// Its tag, and what is asked of it.
    fn versions(&self) -> Result<(Option<String>, String)> {
        let tag = match self {
            Self::Registry(reference) => {
                return Ok((reference.tag.clone(), reference.version().into()));
            }
            Self::Folder(_, Some(tag)) => tag.clone(),
            Self::Folder(path, None) => match &Layout(path).tags()?[..] {
                [only] => only.clone(),
                [] => {
                    return Err(Cause::Missing
                        .because(format!("`{self}` holds no module in the OCI layout")));
                }
                all => {
                    return Err(Cause::Invalid.because(format!(
                        "say which of `{}` to copy, as `{self}:TAG`",
                        all.join("`, `")
                    )));
                }
            },
        };
        Ok((Some(tag.clone()), tag))
    }
}

impl Client {
    /// Returns the digest of the manifest, which stays the same, and how many signatures and
    /// attestations went with it. The tag is written last, so it never names an unsigned copy.
    pub fn copy(
        &self,
        from: &Location,
        to: &Location,
        credentials: &Credentials,
    ) -> Result<(String, usize)> {
        let written = self.copy_with(from, to, credentials, Overwrite::Allow)?;
        Ok((written.digest, written.attached))
    }

    /// As [`Client::copy`], with a choice about a tag that names something else.
    pub fn copy_with(
        &self,
        from: &Location,
        to: &Location,
        credentials: &Credentials,
        overwrite: Overwrite,
    ) -> Result<Written> {
        let [source, target] =
            [(from, false), (to, true)].map(|(location, writes)| -> Box<dyn Repository> {
                match location {
                    Location::Registry(reference) => {
                        Box::new(self.remote(reference, credentials, writes))
                    }
                    Location::Folder(path, _) => Box::new(Layout(path)),
                }
            });
        let (tag, version) = from.versions()?;
        let bytes = source
            .manifest(&version)?
            .ok_or_else(|| Cause::Missing.because(format!("{from} has no `{version}`")))?;
        let digest = digest_of(&bytes);
        Manifest::parse(&bytes)?.module()?;
        self.proofs(&*source, &digest)?;
        let tag = match to {
            Location::Registry(reference) => reference.tag.clone().or(tag),
            Location::Folder(_, own) => own.clone().or(tag).or(Some("latest".into())),
        };
        let previous = tag.as_ref().map(|tag| overwrite.check(&*target, tag, &digest));
        let previous = previous.transpose()?.unwrap_or(Previous::Nothing);

        let media_type = target.take(&*source, &digest, &bytes)?;
        let attached = copy_attached(&*source, &*target, &digest)?;
        tag.iter().try_for_each(|tag| target.write_manifest(tag, &media_type, &bytes))?;
        Ok(Written { digest, tag, previous, attached })
    }
}

/// Copies what is attached to `digest`, and to that in turn, as a signature is to an SBOM.
fn copy_attached(source: &dyn Repository, target: &dyn Repository, digest: &str) -> Result<usize> {
    let (mut subjects, mut referrers, mut older) = (vec![digest.to_owned()], 0, 0);
    while let Some(subject) = subjects.pop() {
        let mut copied = Vec::new();
        for entry in source.referrers(&subject)? {
            let Some(bytes) = source.listed(&entry)? else { continue };
            referrers += 1;
            if referrers > MAX_REFERRERS {
                return Err(Cause::Invalid
                    .because(format!("{digest} has more than {MAX_REFERRERS} referrers")));
            }
            target.take(source, &entry.digest, &bytes)?;
            copied.push(Manifest::parse(&bytes)?.as_referrer(&bytes));
            subjects.push(entry.digest);
        }
        target.list_referrers(&subject, copied)?;
        for (suffix, is_shared) in [("sig", true), ("att", true), ("sbom", false)] {
            older += copy_older(source, target, &cosign_tag(&subject, suffix), is_shared)?;
        }
    }
    Ok(referrers + older)
}

/// In cosign's older format all signatures share one manifest, as do all attestations, so those
/// that `target` has are kept in it.
fn copy_older(
    source: &dyn Repository,
    target: &dyn Repository,
    tag: &str,
    is_shared: bool,
) -> Result<usize> {
    let Some(bytes) = source.manifest(tag)? else { return Ok(0) };
    let known = if is_shared { target.manifest(tag)? } else { None };
    let added = Manifest::parse(&bytes)?.layers().to_vec();
    let media_type = target.take(source, &digest_of(&bytes), &bytes)?;
    let mut layers = added.clone();
    repository::merge(
        &mut layers,
        known.map(|it| Manifest::parse(&it)).transpose()?.unwrap_or_default().layers().into(),
    );
    let mut merged: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    merged["layers"] = json!(layers);
    let bytes = if layers == added { bytes } else { merged.to_string().into() };
    target.write_manifest(tag, &media_type, &bytes).map(|()| added.len())
}
