//! One repository of a registry, through the distribution API.

use std::{
    cell::{OnceCell, RefCell},
    time::Duration,
};

use serde_json::Value;

use crate::{
    Cause, Credentials, Error, Reference,
    auth::Challenge,
    error::Result,
    http::{Call, Http, Reply},
    manifest::{Descriptor, INDEX, MANIFEST, Manifest, digest_of},
    repository::Repository,
    url::{follow, is_loopback, origin},
};

/// Between the attempts at one request.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1800)];
/// A registry that asks for a longer pause is not waited for.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(10);
const MAX_PAGES: usize = 10;
const DOCKER_MANIFEST: &str = "application/vnd.docker.distribution.manifest.v2+json";
const DOCKER_INDEX: &str = "application/vnd.docker.distribution.manifest.list.v2+json";

pub(crate) struct Remote<'a> {
    http: &'a Http,
    credentials: &'a Credentials,
    at: Reference,
    scope: String,
    origin: OnceCell<String>,
    authorization: RefCell<Option<String>>,
}

impl<'a> Remote<'a> {
    pub(crate) fn new(
        http: &'a Http,
        credentials: &'a Credentials,
        at: Reference,
        writes: bool,
    ) -> Self {
        let scope = format!("repository:{}:pull{}", at.path, if writes { ",push" } else { "" });
        Self {
            http,
            credentials,
            at,
            scope,
            origin: OnceCell::new(),
            authorization: RefCell::default(),
        }
    }

    /// Only a registry on loopback may do without TLS, and only if it answers without.
    fn url(&self, tail: &str) -> String {
        let own = self.origin.get_or_init(|| {
            let host =
                if self.at.host == "docker.io" { "registry-1.docker.io" } else { &self.at.host };
            let probe = Call::new("GET", format!("http://{host}/v2/"));
            let is_plain = is_loopback(&probe.url)
                && self.http.send(&probe, None).is_ok_and(|it| it.status != 400);
            format!("http{}://{host}", if is_plain { "" } else { "s" })
        });
        format!("{own}/v2/{}/{tail}", self.at.path)
    }

    /// An upload's URL, and the end of a redirect, can be another server's.
    fn is_ours(&self, url: &str) -> bool {
        self.origin.get().is_some_and(|own| origin(own) == origin(url))
    }

    /// Answers a challenge, but only the registry's own: another server's would name a token
    /// service of its choice, and so get the password.
    fn attempt(&self, call: &Call<'_>) -> Result<Reply> {
        if !self.is_ours(&call.url) {
            return self.http.send(call, None);
        }
        let mut reply = self.http.send(call, self.authorization.borrow().as_deref())?;
        let is_challenge = reply.status == 401 && self.is_ours(&reply.url);
        let Some(challenge) = Challenge::of(&reply).filter(|_| is_challenge) else {
            return Ok(reply);
        };
        // As the kubelet does, each login that matches is tried until one is accepted.
        for login in self.credentials.find(&self.at)? {
            let Some(answer) = challenge.answer(self.http, &login, &self.scope)? else { continue };
            reply = self.http.send(call, Some(self.authorization.borrow_mut().insert(answer)))?;
            if !matches!(reply.status, 401 | 403) {
                break;
            }
        }
        Ok(reply)
    }

    /// Any reply but one that says to try again.
    fn send(&self, call: &Call<'_>) -> Result<Reply> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let (error, asked) = match self.attempt(call) {
                Ok(reply) if matches!(reply.status, 408 | 429 | 500 | 502..=504) => {
                    let seconds =
                        reply.header("retry-after").and_then(|text| text.trim().parse().ok());
                    (self.refusal(&reply), seconds.map(Duration::from_secs))
                }
                Err(error) if error.cause == Cause::Unavailable => (error, None),
                other => return other,
            };
            // One that has timed out has used up everybody's patience.
            match pauses.next().map(|pause| pause.max(asked.unwrap_or_default())) {
                Some(pause) if pause <= MAX_RETRY_AFTER && !error.message.contains("timeout") => {
                    std::thread::sleep(pause)
                }
                _ => return Err(error),
            }
        }
    }

    fn require(&self, call: &Call<'_>) -> Result<Reply> {
        let reply = self.send(call)?;
        if reply.is_success() { Ok(reply) } else { Err(self.refusal(&reply)) }
    }

    /// Only the error's code is quoted: a server's own words can echo the request.
    fn refusal(&self, reply: &Reply) -> Error {
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let is_code = |code: &&str| {
            code.len() < 40 && code.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        };
        let code =
            body["errors"][0]["code"].as_str().filter(is_code).map(|code| format!(" ({code})"));
        let status = ureq::http::StatusCode::from_u16(reply.status).unwrap_or_default();
        let is_ours = self.is_ours(&reply.url);
        let (cause, advice) = match (reply.status, self.credentials) {
            (401 | 403, _) if !is_ours => (Cause::Denied, "; only the registry gets credentials"),
            (401 | 403, Credentials::Docker) => {
                (Cause::Denied, "; use `docker login`, or in a cluster a `pullSecret`")
            }
            (401 | 403, Credentials::PullSecret(_)) => {
                (Cause::Denied, "; the pull secret has no password that it takes")
            }
            (404, _) => (Cause::Missing, ""),
            (408 | 429 | 500.., _) => (Cause::Unavailable, ""),
            _ => (Cause::Invalid, ""),
        };
        let server = match is_ours {
            true => self.at.host.clone(),
            false => format!("{}, to which {} refers,", origin(&reply.url), self.at.host),
        };
        cause.because(format!("{server} answered {status}{}{advice}", code.unwrap_or_default()))
    }
}

impl Repository for Remote<'_> {
    fn read_manifest(&self, version: &str) -> Result<Option<Vec<u8>>> {
        let accept = [MANIFEST, INDEX, DOCKER_MANIFEST, DOCKER_INDEX].join(", ");
        match self.require(
            &Call::new("GET", self.url(&format!("manifests/{version}"))).with("accept", accept),
        ) {
            Err(error) if error.cause == Cause::Missing => Ok(None),
            reply => Ok(Some(reply?.body)),
        }
    }

    fn read_blob(&self, digest: &str, size: usize) -> Result<Vec<u8>> {
        let call = Call { limit: size, ..Call::new("GET", self.url(&format!("blobs/{digest}"))) };
        Ok(self.require(&call)?.body)
    }

    fn read_referrers(&self, digest: &str) -> Result<Option<Vec<Descriptor>>> {
        let (mut url, mut all) = (self.url(&format!("referrers/{digest}")), Vec::new());
        for _ in 0..MAX_PAGES {
            let reply = self.send(&Call::new("GET", url.clone()).with("accept", INDEX))?;
            // Registries without the API refuse it in many ways, or answer with a web page.
            let listed = Manifest::parse(&reply.body).ok().filter(|_| reply.is_success());
            let Some(listed) = listed.and_then(|index| index.manifests) else { return Ok(None) };
            all.extend(listed);
            match reply
                .header("link")
                .and_then(|link| link.trim().strip_prefix('<')?.split_once('>'))
            {
                Some((next, _)) => url = follow(&reply.url, next)?,
                None => break,
            }
        }
        Ok(Some(all))
    }

    fn write_manifest(&self, version: &str, media_type: &str, bytes: &[u8]) -> Result<()> {
        let call =
            Call { body: bytes, ..Call::new("PUT", self.url(&format!("manifests/{version}"))) };
        self.require(&call.with("content-type", media_type)).map(drop)
    }

    fn write_blob(&self, bytes: &[u8]) -> Result<()> {
        let digest = digest_of(bytes);
        if self.send(&Call::new("HEAD", self.url(&format!("blobs/{digest}"))))?.is_success() {
            return Ok(());
        }
        let started = self.require(&Call::new("POST", self.url("blobs/uploads/")))?;
        let location = started
            .header("location")
            .ok_or_else(|| Cause::Invalid.because("the registry gave no place to upload to"))?;
        let url = follow(&started.url, location)?;
        let url = format!("{url}{}digest={digest}", if url.contains('?') { '&' } else { '?' });
        self.require(
            &Call { body: bytes, ..Call::new("PUT", url) }
                .with("content-type", "application/octet-stream"),
        )
        .map(drop)
    }
}
