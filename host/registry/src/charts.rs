//! Downloads a chart that another depends on, from an OCI registry or a Helm repository.

use plimsoll_runtime::Module;
use plimsoll_semver::{Range, Version};
use serde_json::Value;

use crate::{
    Cause, Client, Credentials, Reference,
    error::Result,
    http::Request,
    manifest::{self, Manifest},
    repository::Repository,
    url::{follow, is_loopback},
};

fn newest<T>(all: impl Iterator<Item = (String, T)>, range: &Range) -> Result<(Version, T)> {
    let versions = all.filter_map(|(text, item)| Some((Version::parse(&text)?, item)));
    let found =
        versions.filter(|it| range.contains(&it.0)).max_by(|one, other| one.0.compare(&other.0));
    found.ok_or_else(|| Cause::Missing.because("the repository has no such version"))
}

impl Client {
    /// The newest version in `range` of the chart `name`, and its archive. `repository` is as in a
    /// `Chart.yaml`: `oci://HOST/PATH`, or the URL of a folder with an `index.yaml`.
    pub fn download_chart(
        &self,
        repository: &str,
        name: &str,
        range: &str,
        credentials: &Credentials,
    ) -> Result<(String, Vec<u8>)> {
        let repository = repository.trim_end_matches('/');
        let wanted = Range::parse(range)
            .ok_or_else(|| Cause::Invalid.because("that is no range of versions"))?;
        if !repository.starts_with("oci://") {
            return self.download_indexed(repository, name, &wanted);
        }
        let reference: Reference = format!("{repository}/{name}")
            .parse()
            .map_err(|it: String| Cause::Invalid.because(it))?;
        let remote = self.remote(&reference, credentials, false);
        // A tag cannot have a `+`, so Helm writes `_`.
        let is_exact = Version::parse(range).is_some() && range.matches('.').count() >= 2;
        let tags = if is_exact { vec![range.replace('+', "_")] } else { remote.tags()? };
        let (version, tag) =
            newest(tags.into_iter().map(|tag| (tag.replace('_', "+"), tag)), &wanted)?;
        let remote: &dyn Repository = &remote;
        let manifest = remote
            .manifest(&tag)?
            .ok_or_else(|| Cause::Missing.because("the repository has no such version"))?;
        Ok((
            version.to_string(),
            remote.blob(Manifest::parse(&manifest)?.module()?, Module::MAX_BYTES)?,
        ))
    }

    fn download_indexed(
        &self,
        repository: &str,
        name: &str,
        range: &Range,
    ) -> Result<(String, Vec<u8>)> {
        let url = format!("{repository}/index.yaml");
        if !(url.starts_with("https://") || is_loopback(&url)) {
            return Err(Cause::Invalid.because(
                "a repository's address must start with `https://`, `oci://` or `file://`",
            ));
        }
        let index = self.download(url.clone())?;
        let index = plimsoll_yaml::decode(&index).and_then(|text| plimsoll_yaml::helm::read(&text));
        let index = index.map_err(|error| {
            Cause::Invalid.because(format!("its `index.yaml` is invalid: {error}"))
        })?;
        let index = index.map(|document| document.value).unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let entries = index["entries"][name].as_array().into_iter().flatten();
        let (version, entry) = newest(entries.map(|it| (text(&it["version"]), it)), range)?;
        let location = text(&entry["urls"][0]);
        // An index may only point into a registry.
        if let Some((repository, _)) =
            location.rsplit_once('/').filter(|_| location.starts_with("oci://"))
        {
            return self.download_chart(
                repository,
                name,
                &version.to_string(),
                &Credentials::Docker,
            );
        }
        let archive = self.download(follow(&url, &location)?)?;
        if let Some(digest) = entry["digest"].as_str() {
            manifest::check(
                "the archive",
                &archive,
                &format!("sha256:{}", digest.trim_start_matches("sha256:")),
            )?;
        }
        Ok((version.to_string(), archive))
    }

    fn download(&self, url: String) -> Result<Vec<u8>> {
        let request = Request { limit: Module::MAX_BYTES, ..Request::new("GET", url) };
        let response = self.http().send(&request, None).map_err(|failed| failed.error)?;
        let cause = match response.status {
            200..300 => return Ok(response.body),
            401 | 403 => Cause::Denied,
            404 => Cause::Missing,
            _ => Cause::Unavailable,
        };
        Err(cause.because(format!("the repository answers with the status {}", response.status)))
    }
}
