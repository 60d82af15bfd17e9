//! The requests that the settings exempt from a policy, and until when.

use std::rc::Rc;

use plimsoll_sdk::{
    Missing,
    contract::{glob, selector::LabelSelector},
};

use crate::{
    matching::selects,
    request::{Request, metadata_of},
};

/// A note lists this many expired exemptions.
const MAX_LISTED: usize = 10;

/// An empty list of patterns stands for everything.
#[derive(Debug)]
pub(crate) struct Exemption {
    /// The name or pattern of its policies. An index would mislead, since a command that has
    /// several modules gives each only its own exemptions.
    pub(crate) policy: String,
    pub(crate) namespaces: Vec<String>,
    pub(crate) names: Vec<String>,
    pub(crate) kinds: Vec<String>,
    pub(crate) selector: LabelSelector,
    pub(crate) expiry: Option<Expiry>,
    pub(crate) reason: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Expiry {
    /// As the settings have it.
    pub(crate) text: String,
    /// The first second in which the exemption no longer applies.
    pub(crate) unix_seconds: i64,
}

/// What a policy's exemptions mean for a request.
pub(crate) enum ExemptionMatch<'e> {
    None,
    Exempt(&'e Exemption),
    /// One would apply but for its expiry. The text says so.
    Ended(String),
}

impl Expiry {
    /// Reads an RFC 3339 time, or a date, which stands for its start in UTC.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let time = if text.contains(['T', 't', ' ']) { "" } else { "T00:00:00Z" };
        let time: jiff::Timestamp = [text, time].concat().parse().ok()?;
        Some(Self { text: text.into(), unix_seconds: time.as_second() })
    }
}

impl Exemption {
    fn covers(&self, request: &Request<'_>) -> bool {
        let lists = |patterns: &[String], name: &str| {
            !name.is_empty() && patterns.iter().any(|pattern| glob::matches(pattern, name))
        };
        let qualified = || format!("{}.{}", request.kind(), request.target.group);
        (self.namespaces.is_empty() || lists(&self.namespaces, request.target.namespace))
            && (self.names.is_empty() || lists(&self.names, object_name(request)))
            && (self.kinds.is_empty()
                || lists(&self.kinds, request.kind())
                || !request.target.group.is_empty() && lists(&self.kinds, &qualified()))
            && (self.selector.is_empty() || selects(&self.selector, request.current_object()))
    }
}

/// While an object is mutated, the API server has yet to generate its name.
fn object_name<'a>(request: &Request<'a>) -> &'a str {
    let own = ["name", "generateName"].map(|key| metadata_of(request.current_object(), key));
    [request.name].into_iter().chain(own).find(|name| !name.is_empty()).unwrap_or_default()
}

/// Asks for the time only if an exemption with an expiry covers the request. Without a time, that
/// exemption does not apply.
pub(crate) fn cover<'e>(
    exemptions: &'e [Rc<Exemption>],
    policy: &str,
    request: &Request<'_>,
) -> Result<ExemptionMatch<'e>, Missing> {
    let mut cover = ExemptionMatch::None;
    for exemption in exemptions.iter().filter(|it| it.covers(request)) {
        let Some(expiry) = &exemption.expiry else { return Ok(ExemptionMatch::Exempt(exemption)) };
        let problem = match request.time()? {
            Some(now) if now < expiry.unix_seconds => return Ok(ExemptionMatch::Exempt(exemption)),
            Some(_) => format!("expired on {}", expiry.text),
            None => "has an expiry, and does not apply because the host gives no time".into(),
        };
        cover = ExemptionMatch::Ended(format!("the exemption from policy `{policy}` {problem}"));
    }
    Ok(cover)
}

/// A note on those of `exemptions` that have expired by `now`, if there are any.
pub(crate) fn expired(exemptions: &[Rc<Exemption>], now: i64) -> Option<String> {
    let mut ended = exemptions.iter().filter_map(|it| {
        Some((&it.policy, &it.expiry.as_ref().filter(|expiry| expiry.unix_seconds <= now)?.text))
    });
    let listed = ended.by_ref().take(MAX_LISTED);
    let listed =
        listed.map(|(policy, date)| format!("an exemption from `{policy}` expired on {date}"));
    let listed = Vec::from_iter(listed).join(", ");
    match ended.count() {
        0 => Some(listed).filter(|it| !it.is_empty()),
        more => Some(format!("{listed}, and {more} more exemptions have expired")),
    }
}
