//! Answers a registry's authentication challenge.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{
    credentials::Login,
    error::{Attempt, bail},
    http::{Http, Request, Response},
    url::{follow, origin},
};

const FORM: &str = "application/x-www-form-urlencoded";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The `WWW-Authenticate` challenge of a 401 response.
pub(crate) struct Challenge {
    /// The URL that sent the challenge.
    url: String,
    /// The parameters of the `Bearer` scheme. Without a `realm`, the server takes basic auth.
    parameters: BTreeMap<String, String>,
}

impl Challenge {
    /// The challenge in `response`, preferring `Bearer` if there are several.
    pub(crate) fn of(response: &Response) -> Option<Self> {
        response.challenges().next()?;
        let bearer = response.challenges().find_map(|challenge| {
            let (scheme, parameters) = challenge.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| parse(parameters))
        });
        Some(Self { url: response.url.clone(), parameters: bearer.unwrap_or_default() })
    }

    /// The `Authorization` header for `login`, if any. `scope` is the access that the caller needs.
    pub(crate) fn answer(
        &self,
        http: &Http,
        login: &Login,
        scope: &str,
    ) -> Attempt<Option<String>> {
        let basic = match login {
            Login::RegistryToken(token) => return Ok(Some(format!("Bearer {token}"))),
            Login::Password(pair) => Some(format!("Basic {}", BASE64_STANDARD.encode(pair))),
            Login::Anonymous | Login::IdentityToken(_) => None,
        };
        let Some(realm) = self.parameters.get("realm") else { return Ok(basic) };
        let realm = follow(&self.url, realm)?;
        // The registry's scopes come first, since some token services read only one.
        let asked = self.parameters.get("scope").into_iter().flat_map(|it| it.split_whitespace());
        let mut scopes: Vec<_> = asked.collect();
        if !scopes.contains(&scope) {
            scopes.push(scope);
        }
        let service = self.parameters.get("service").map(|name| ("service", name.as_str()));
        let response = if let Login::IdentityToken(token) = login {
            let scopes = scopes.join(" ");
            let fields = [
                ("scope", scopes.as_str()),
                ("client_id", "plimsoll"),
                ("grant_type", "refresh_token"),
                ("refresh_token", token.as_str()),
            ];
            let form = encode(fields.into_iter().chain(service));
            let request = Request { is_secret: true, ..Request::new("POST", realm) };
            http.send(&request.with_body(FORM, form.as_bytes()), None)?
        } else {
            let query = encode(scopes.into_iter().map(|scope| ("scope", scope)).chain(service));
            let mark = if realm.contains('?') { '&' } else { '?' };
            http.send(&Request::new("GET", format!("{realm}{mark}{query}")), basic.as_deref())?
        };
        if response.status == 429 || response.status >= 500 {
            let (registry, status) = (origin(&self.url), response.status);
            bail!(Unavailable, "the token service of {registry} answered {status}");
        }
        let issued: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let token = ["token", "access_token"]
            .iter()
            .find_map(|key| issued[key].as_str().filter(|it| !it.is_empty()));
        Ok(token.map(|token| format!("Bearer {token}")))
    }
}

/// Parses parameters such as `a="b,c",d=e`, dropping empty ones.
fn parse(mut text: &str) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    while let Some((key, rest)) = text.split_once('=') {
        let (rest, end) = rest.strip_prefix('"').map_or((rest, ','), |quoted| (quoted, '"'));
        let (value, rest) = rest.split_once(end).unwrap_or((rest, ""));
        if !value.is_empty() {
            all.insert(key.trim_matches([' ', ',']).to_ascii_lowercase(), value.into());
        }
        text = rest;
    }
    all
}

fn encode<'a>(fields: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let pair = |(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED));
    fields.map(pair).collect::<Vec<_>>().join("&")
}
