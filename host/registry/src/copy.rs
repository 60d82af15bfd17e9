//! Copying a module together with its signatures and attestations.

use std::{fmt, path::PathBuf, str::FromStr};

use serde_json::{Value, json};

use crate::{
    Client, Credentials, Overwrite, PreviousTag, PushResult, Reference,
    error::{Result, bail},
    layout::Layout,
    manifest::{Manifest, digest_of},
    repository::{self, Repository, cosign_tag},
};

/// The most referrers in one copy, counting the referrers of referrers.
const MAX_REFERRERS: usize = 1000;

/// The source or the destination of a copy.
#[derive(Clone, Debug)]
pub enum Location {
    /// A registry.
    Registry(Reference),
    /// A folder in the OCI layout, and perhaps a tag in it, written `FOLDER:TAG`.
    Folder(PathBuf, Option<String>),
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains("://") {
            return text.parse().map(Self::Registry);
        }
        let Some((path, tag)) = text.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) else {
            return Ok(Self::Folder(text.into(), None));
        };
        Ok(Self::Folder(path.into(), format!("oci://localhost/a:{tag}").parse::<Reference>()?.tag))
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
    /// The location's tag, and the tag or digest to read.
    fn tag_and_version(&self) -> Result<(Option<String>, String)> {
        let tag = match self {
            Self::Registry(reference) => {
                return Ok((reference.tag.clone(), reference.version().into()));
            }
            Self::Folder(_, Some(tag)) => tag.clone(),
            Self::Folder(path, None) => match &Layout(path).tags()?[..] {
                [only] => only.clone(),
                [] => bail!(Missing, "`{self}` holds no module in the OCI layout"),
                all => {
                    bail!(Invalid, "say which of `{}` to copy, as `{self}:TAG`", all.join("`, `"))
                }
            },
        };
        Ok((Some(tag.clone()), tag))
    }
}

impl Client {
    /// Copies a module. Returns the digest of its manifest, which stays the same, and the number of
    /// signatures and attestations copied. The tag is written last, so it never points to an
    /// unsigned copy.
    pub fn copy(
        &self,
        from: &Location,
        to: &Location,
        credentials: &Credentials,
    ) -> Result<(String, usize)> {
        let written = self.copy_with(from, to, credentials, Overwrite::Allow)?;
        Ok((written.digest, written.attached))
    }

    /// [`Client::copy`], with a choice of whether to overwrite an existing tag.
    pub fn copy_with(
        &self,
        from: &Location,
        to: &Location,
        credentials: &Credentials,
        overwrite: Overwrite,
    ) -> Result<PushResult> {
        let [source, target] =
            [(from, false), (to, true)].map(|(location, is_write)| -> Box<dyn Repository> {
                match location {
                    Location::Registry(reference) => {
                        Box::new(self.remote(reference, credentials, is_write))
                    }
                    Location::Folder(path, _) => Box::new(Layout(path)),
                }
            });
        let (tag, version) = from.tag_and_version()?;
        let Some(bytes) = source.manifest(&version)? else {
            bail!(Missing, "{from} has no `{version}`")
        };
        let digest = digest_of(&bytes);
        Manifest::parse(&bytes)?.module()?;
        self.signatures(&*source, &bytes)?;
        let tag = match to {
            Location::Registry(reference) => reference.tag.clone().or(tag),
            Location::Folder(_, own) => own.clone().or(tag).or(Some("latest".into())),
        };
        let previous = tag.as_ref().map(|tag| overwrite.check(&*target, tag, &digest));
        let previous = previous.transpose()?.unwrap_or(PreviousTag::Nothing);

        let media_type = target.copy_manifest(&*source, &bytes)?;
        let attached = copy_attached(&*source, &*target, &digest)?;
        tag.iter().try_for_each(|tag| target.write_manifest(tag, &media_type, &bytes))?;
        Ok(PushResult { digest, tag, previous, attached })
    }
}

/// Copies the artifacts attached to `digest`, and theirs in turn, such as an SBOM's signature.
fn copy_attached(source: &dyn Repository, target: &dyn Repository, digest: &str) -> Result<usize> {
    let (mut subjects, mut referrers, mut legacy) = (vec![digest.to_owned()], 0, 0);
    while let Some(subject) = subjects.pop() {
        let mut copied = Vec::new();
        for entry in source.referrers(&subject)? {
            let Some(bytes) = source.manifest_for(&entry)? else { continue };
            referrers += 1;
            if referrers > MAX_REFERRERS {
                bail!(Invalid, "{digest} has more than {MAX_REFERRERS} referrers");
            }
            target.copy_manifest(source, &bytes)?;
            copied.push(Manifest::parse(&bytes)?.as_referrer(&bytes));
            subjects.push(entry.digest);
        }
        target.list_referrers(&subject, copied)?;
        for (suffix, is_shared) in [("sig", true), ("att", true), ("sbom", false)] {
            legacy += copy_legacy_tag(source, target, &cosign_tag(&subject, suffix), is_shared)?;
        }
    }
    Ok(referrers + legacy)
}

/// Copies a tag of cosign's legacy format. There all signatures share one manifest, as do all
/// attestations, so with `is_shared` the layers that `target` already has are kept.
fn copy_legacy_tag(
    source: &dyn Repository,
    target: &dyn Repository,
    tag: &str,
    is_shared: bool,
) -> Result<usize> {
    let Some(bytes) = source.manifest(tag)? else { return Ok(0) };
    let known = if is_shared { target.manifest(tag)? } else { None };
    let added = Manifest::parse(&bytes)?.layers().to_vec();
    let media_type = target.copy_manifest(source, &bytes)?;
    let mut layers = added.clone();
    let known = known.map(|it| Manifest::parse(&it)).transpose()?.unwrap_or_default();
    repository::merge(&mut layers, known.layers().into());
    let mut merged: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    merged["layers"] = json!(layers);
    let bytes = if layers == added { bytes } else { merged.to_string().into() };
    target.write_manifest(tag, &media_type, &bytes).map(|()| added.len())
}
