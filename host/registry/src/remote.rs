//! One repository of a registry, through the distribution API.

use std::{
    cell::{OnceCell, RefCell},
    time::Duration,
};

use serde_json::Value;

use crate::{
    Cause, Credentials, Error, Reference,
    auth::Challenge,
    error::{Attempt, AttemptError, Result, bail},
    http::{Http, Request, Response},
    manifest::{Descriptor, INDEX, MANIFEST, Manifest, digest_of},
    repository::Repository,
    url::{follow, is_loopback, origin},
};

const RETRY_DELAYS: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1800)];
/// A request is not retried if `Retry-After` is longer than this.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(10);
const MAX_PAGES: usize = 10;
const DOCKER_MANIFEST: &str = "application/vnd.docker.distribution.manifest.v2+json";
const DOCKER_INDEX: &str = "application/vnd.docker.distribution.manifest.list.v2+json";

pub(crate) struct RemoteRepository<'a> {
    http: &'a Http,
    credentials: &'a Credentials,
    at: Reference,
    scope: String,
    origin: OnceCell<String>,
    authorization: RefCell<Option<String>>,
}

impl<'a> RemoteRepository<'a> {
    pub(crate) fn new(
        http: &'a Http,
        credentials: &'a Credentials,
        at: Reference,
        is_write: bool,
    ) -> Self {
        let scope = format!("repository:{}:pull{}", at.path, if is_write { ",push" } else { "" });
        let (origin, authorization) = Default::default();
        Self { http, credentials, at, scope, origin, authorization }
    }

    /// The URL of `tail` in the repository. Only a registry on loopback may use plain HTTP.
    fn url(&self, tail: &str) -> String {
        let own = self.origin.get_or_init(|| {
            let host =
                if self.at.host == "docker.io" { "registry-1.docker.io" } else { &self.at.host };
            let probe = Request::new("GET", format!("http://{host}/v2/"));
            let is_plain = is_loopback(&probe.url)
                && self.http.send(&probe, None).is_ok_and(|it| it.status != 400);
            format!("http{}://{host}", if is_plain { "" } else { "s" })
        });
        format!("{own}/v2/{}/{tail}", self.at.path)
    }

    /// Whether `url` is on the registry itself. Uploads and redirects can go to other servers.
    fn is_registry(&self, url: &str) -> bool {
        self.origin.get().is_some_and(|own| origin(own) == origin(url))
    }

    /// Sends `request` once, logging in if challenged. Only the registry's own challenge is
    /// answered: another server could name any token service, and so obtain the password.
    fn attempt(&self, request: &Request<'_>) -> Attempt<Response> {
        if !self.is_registry(&request.url) {
            return self.http.send(request, None);
        }
        let mut response = self.http.send(request, self.authorization.borrow().as_deref())?;
        let is_challenge = response.status == 401 && self.is_registry(&response.url);
        let Some(challenge) = Challenge::of(&response).filter(|_| is_challenge) else {
            return Ok(response);
        };
        // As the kubelet does, each login that matches is tried until one is accepted.
        for login in self.credentials.find(&self.at)? {
            let Some(answer) = challenge.answer(self.http, &login, &self.scope)? else { continue };
            response =
                self.http.send(request, Some(self.authorization.borrow_mut().insert(answer)))?;
            if !matches!(response.status, 401 | 403) {
                break;
            }
        }
        Ok(response)
    }

    /// Sends `request`, retrying transient failures. Any other status is returned as a response.
    fn send(&self, request: &Request<'_>) -> Result<Response> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let (error, retry_after) = match self.attempt(request) {
                Ok(response) if matches!(response.status, 408 | 429 | 500 | 502..=504) => {
                    let seconds =
                        response.header("retry-after").and_then(|text| text.trim().parse().ok());
                    (self.status_error(&response), seconds.map(Duration::from_secs))
                }
                Err(AttemptError { error, is_retryable: true }) => (error, None),
                other => return other.map_err(|failed| failed.error),
            };
            match delays.next().map(|delay| delay.max(retry_after.unwrap_or_default())) {
                Some(delay) if delay <= MAX_RETRY_AFTER => std::thread::sleep(delay),
                _ => return Err(error),
            }
        }
    }

    /// The repository's tags.
    pub(crate) fn tags(&self) -> Result<Vec<String>> {
        const MAX_PAGES: usize = 100;
        let (mut tags, mut url) = (Vec::new(), self.url("tags/list?n=1000"));
        for _ in 0..MAX_PAGES {
            let response = self.send_expecting_success(&Request::new("GET", url))?;
            let page: Value = serde_json::from_slice(&response.body).unwrap_or_default();
            tags.extend(
                page["tags"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|it| Some(it.as_str()?.into())),
            );
            let next = response.header("link").and_then(|it| it.strip_prefix('<')?.split_once('>'));
            let Some((next, _)) = next else { break };
            url = follow(&response.url, next)?;
        }
        Ok(tags)
    }

    fn send_expecting_success(&self, request: &Request<'_>) -> Result<Response> {
        let response = self.send(request)?;
        if response.is_success() { Ok(response) } else { Err(self.status_error(&response)) }
    }

    /// The error for a failed response. Only its code is quoted: its text can echo the request.
    fn status_error(&self, response: &Response) -> Error {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let is_code = |code: &&str| {
            code.len() < 40 && code.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        };
        let code =
            body["errors"][0]["code"].as_str().filter(is_code).map(|code| format!(" ({code})"));
        let status = ureq::http::StatusCode::from_u16(response.status).unwrap_or_default();
        let is_registry = self.is_registry(&response.url);
        let cause = match response.status {
            401 | 403 => Cause::Denied,
            404 => Cause::Missing,
            408 | 429 | 500.. => Cause::Unavailable,
            _ => Cause::Invalid,
        };
        let advice = match self.credentials {
            _ if cause != Cause::Denied => "",
            _ if !is_registry => "; only the registry gets credentials",
            Credentials::Docker => "; use `docker login`, or in a cluster a `pullSecret`",
            Credentials::PullSecret(_) => "; the pull secret has no password that it takes",
        };
        let server = match is_registry {
            true => self.at.host.clone(),
            false => format!("{}, to which {} refers,", origin(&response.url), self.at.host),
        };
        cause.because(format!("{server} answered {status}{}{advice}", code.unwrap_or_default()))
    }
}

impl Repository for RemoteRepository<'_> {
    fn read_manifest(&self, version: &str) -> Result<Option<Vec<u8>>> {
        let accept = [MANIFEST, INDEX, DOCKER_MANIFEST, DOCKER_INDEX].join(", ");
        let request = Request::new("GET", self.url(&format!("manifests/{version}")));
        match self.send_expecting_success(&request.with("accept", accept)) {
            Err(error) if error.cause == Cause::Missing => Ok(None),
            response => Ok(Some(response?.body)),
        }
    }

    fn read_blob(&self, digest: &str, size: usize) -> Result<Vec<u8>> {
        let request =
            Request { limit: size, ..Request::new("GET", self.url(&format!("blobs/{digest}"))) };
        Ok(self.send_expecting_success(&request)?.body)
    }

    fn read_referrers(&self, digest: &str) -> Result<Option<Vec<Descriptor>>> {
        let (mut url, mut all) = (self.url(&format!("referrers/{digest}")), Vec::new());
        for _ in 0..MAX_PAGES {
            let response = self.send(&Request::new("GET", url.clone()).with("accept", INDEX))?;
            // Registries without the API refuse it in many ways, or answer with a web page.
            let indexed = Manifest::parse(&response.body).ok().filter(|_| response.is_success());
            let Some(indexed) = indexed.and_then(|index| index.manifests) else { return Ok(None) };
            all.extend(indexed);
            let link = response.header("link").and_then(|link| link.trim().strip_prefix('<'));
            let Some((next, _)) = link.and_then(|link| link.split_once('>')) else { break };
            url = follow(&response.url, next)?;
        }
        Ok(Some(all))
    }

    fn write_manifest(&self, version: &str, media_type: &str, bytes: &[u8]) -> Result<()> {
        let request = Request::new("PUT", self.url(&format!("manifests/{version}")));
        self.send_expecting_success(&request.with_body(media_type, bytes)).map(drop)
    }

    fn write_blob(&self, bytes: &[u8]) -> Result<()> {
        let digest = digest_of(bytes);
        if self.send(&Request::new("HEAD", self.url(&format!("blobs/{digest}"))))?.is_success() {
            return Ok(());
        }
        let started =
            self.send_expecting_success(&Request::new("POST", self.url("blobs/uploads/")))?;
        let Some(location) = started.header("location") else {
            bail!(Invalid, "the registry gave no place to upload to")
        };
        let url = follow(&started.url, location)?;
        let url = format!("{url}{}digest={digest}", if url.contains('?') { '&' } else { '?' });
        let request = Request::new("PUT", url).with_body("application/octet-stream", bytes);
        self.send_expecting_success(&request).map(drop)
    }
}
