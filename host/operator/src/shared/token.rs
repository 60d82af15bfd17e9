//! Bootstrap tokens, and the Secrets that make them work.
//!
//! A token's text leaves this module only through [`Token::reveal`] and [`Token::secret`].

use std::{collections::BTreeMap, fmt, str::FromStr, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Api, Client, api::ObjectMeta};
use plimsoll_kube::api;

pub use super::compat::BOOTSTRAP_GROUP as DEFAULT_GROUP;

/// The only namespace in which the API server looks for tokens.
pub const NAMESPACE: &str = "kube-system";
/// The type of a token's Secret.
pub const SECRET_TYPE: &str = "bootstrap.kubernetes.io/token";
/// The annotation that ties a token to one node, for the built-in `csr` modules.
pub const NODE_ANNOTATION: &str = "plimsoll.dev/node";

const ALPHABET: &[u8; 36] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const ID_LENGTH: usize = 6;
const SECRET_LENGTH: usize = 16;

/// A bootstrap token. It shows only its public half when it is logged.
#[derive(Clone, PartialEq, Eq)]
pub struct Token {
    id: String,
    secret: String,
}

/// The expiry, groups and other properties of a token.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// When it stops working; `None` for never.
    pub expires: Option<Timestamp>,
    /// Its groups beside `system:bootstrappers`.
    pub groups: Vec<String>,
    /// The only node name that the token may be used for.
    pub node: Option<String>,
    /// Labels for its Secret, which may override `app.kubernetes.io/managed-by: plimsoll`.
    pub labels: BTreeMap<String, String>,
    /// The `description` in its Secret.
    pub description: Option<String>,
    /// Whether it also signs `cluster-info`, which `kubeadm join` needs to find the cluster.
    pub signing: bool,
}

impl Terms {
    /// The end of a lifetime that starts now, in the whole seconds that a Secret holds.
    pub fn after(lifetime: Duration) -> anyhow::Result<Timestamp> {
        let end = Timestamp::now().checked_add(lifetime).context("the lifetime is too long")?;
        Ok(Timestamp::from_second(end.as_second())?)
    }

    /// The API server would store a token with a bad group, and then never accept it.
    fn check(&self) -> anyhow::Result<()> {
        if let Some(group) = self.groups.iter().find(|group| !is_group(group)) {
            bail!(
                "the group `{group}` is not `system:bootstrappers:` and then lowercase letters, digits, `:` and `-`"
            );
        }
        if let Some(node) = &self.node {
            ensure!(is_node_name(node), "`{node}` is not a node's name: {NODE_NAME_RULE}");
        }
        Ok(())
    }
}

impl Token {
    /// A new token from the operating system's randomness.
    pub fn generate() -> anyhow::Result<Self> {
        Ok(Self { id: random_text(ID_LENGTH)?, secret: random_text(SECRET_LENGTH)? })
    }

    /// Makes a token and stores its Secret.
    pub async fn create(client: &Client, terms: &Terms) -> anyhow::Result<Self> {
        let secrets = Api::<Secret>::namespaced(client.clone(), NAMESPACE);
        // Another token can have the same id, so retry on a conflict.
        let mut attempts = 3;
        loop {
            let token = Self::generate()?;
            attempts -= 1;
            match api::call(secrets.create(&api::post_params(), &token.secret(terms)?)).await {
                Ok(_) => return Ok(token),
                Err(error) if error.is_conflict() && attempts > 0 => {}
                Err(error) => {
                    bail!("cannot create the token's Secret: {}", token.redact(&error.message))
                }
            }
        }
    }

    /// Deletes its Secret.
    pub async fn revoke(&self, client: &Client) -> anyhow::Result<()> {
        let secrets = Api::<Secret>::namespaced(client.clone(), NAMESPACE);
        match api::call(secrets.delete(&self.secret_name(), &Default::default())).await {
            Err(error) if !error.is_not_found() => {
                bail!("cannot delete token `{}`: {}", self.id, self.redact(&error.message))
            }
            _ => Ok(()),
        }
    }

    /// The token that a Secret holds, if it holds one.
    pub fn from_secret(secret: &Secret) -> Option<Self> {
        let text = |key: &str| str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok();
        format!("{}.{}", text("token-id")?, text("token-secret")?).parse().ok()
    }

    /// The public half. The token logs in as `system:bootstrap:ID`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The whole token.
    pub fn reveal(&self) -> String {
        format!("{}.{}", self.id, self.secret)
    }

    /// The name of its Secret in [`NAMESPACE`].
    pub fn secret_name(&self) -> String {
        format!("bootstrap-token-{}", self.id)
    }

    /// The Secret from which the API server authenticates this token.
    pub fn secret(&self, terms: &Terms) -> anyhow::Result<Secret> {
        terms.check()?;
        let data = [
            ("token-id", Some(self.id.clone())),
            ("token-secret", Some(self.secret.clone())),
            ("usage-bootstrap-authentication", Some("true".into())),
            ("usage-bootstrap-signing", terms.signing.then(|| "true".into())),
            ("auth-extra-groups", Some(terms.groups.join(",")).filter(|all| !all.is_empty())),
            ("expiration", terms.expires.map(|end| format!("{end:.0}"))),
            ("description", terms.description.clone()),
        ];
        let data = data.into_iter().filter_map(|(key, text)| Some((key, text?.into_bytes())));
        Ok(Secret {
            metadata: ObjectMeta {
                name: Some(self.secret_name()),
                namespace: Some(NAMESPACE.into()),
                labels: Some(api::labels().into_iter().chain(terms.labels.clone()).collect()),
                annotations: terms.node.clone().map(|node| [(NODE_ANNOTATION.into(), node)].into()),
                ..ObjectMeta::default()
            },
            type_: Some(SECRET_TYPE.into()),
            data: Some(data.map(|(key, bytes)| (key.into(), ByteString(bytes))).collect()),
            ..Secret::default()
        })
    }

    /// Hides the secret half in a message, since an admission policy can quote what it refuses.
    pub fn redact(&self, message: &str) -> String {
        let mut redactor = plimsoll_runtime::redact::Redactor::default();
        redactor.add(&self.secret);
        redactor.message(message)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.[redacted]", self.id)
    }
}

impl FromStr for Token {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let fits = |part: &str, length| {
            part.len() == length && part.bytes().all(|byte| ALPHABET.contains(&byte))
        };
        match text.split_once('.') {
            Some((id, secret)) if fits(id, ID_LENGTH) && fits(secret, SECRET_LENGTH) => {
                Ok(Self { id: id.into(), secret: secret.into() })
            }
            _ => bail!("a bootstrap token is 6 lowercase letters or digits, a dot, and 16 more"),
        }
    }
}

fn random_text(length: usize) -> anyhow::Result<String> {
    #[expect(deprecated, reason = "that is for its key exchange, and only its randomness is used")]
    let source = rustls::crypto::ring::default_provider().secure_random;
    let mut text = String::new();
    while text.len() < length {
        let mut bytes = [0; 32];
        source.fill(&mut bytes).map_err(|_| anyhow!("the system has no source of randomness"))?;
        // Dropping what is out of range keeps every character equally likely.
        let picked = bytes.iter().filter_map(|byte| ALPHABET.get(usize::from(byte % 64)));
        text.extend(picked.map(|byte| char::from(*byte)));
    }
    text.truncate(length);
    Ok(text)
}

fn is_group(group: &str) -> bool {
    group.strip_prefix("system:bootstrappers:").is_some_and(|rest| {
        rest.len() <= 256
            && rest.bytes().all(|byte| ALPHABET.contains(&byte) || b":-".contains(&byte))
            && rest.bytes().last().is_some_and(|byte| ALPHABET.contains(&byte))
    })
}

/// The error message for a name that fails [`is_node_name`].
pub const NODE_NAME_RULE: &str =
    "expected at most 253 lowercase letters, digits, and inner `-` or `.`";

/// Whether a Node, or a ConfigMap, could be called `name`.
pub fn is_node_name(name: &str) -> bool {
    plimsoll_engine::site::is_dns_subdomain(name)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn tokens_are_well_formed_distinct_and_use_the_whole_alphabet() {
        let all: BTreeSet<_> = (0..200).map(|_| Token::generate().unwrap().reveal()).collect();
        assert_eq!(all.len(), 200);
        assert!(all.iter().all(|text| text.parse::<Token>().is_ok()));
        let used: BTreeSet<_> = all.iter().flat_map(|text| text.chars()).collect();
        assert_eq!(used.len(), ALPHABET.len() + 1);
    }

    #[test]
    fn the_secret_half_stays_out_of_logs_and_errors() {
        let token: Token = "abcdef.0123456789abcdef".parse().unwrap();
        assert_eq!(format!("{token:?}"), "abcdef.[redacted]");
        let quoted = "no 0123456789abcdef or MDEyMzQ1Njc4OWFiY2RlZg==";
        assert_eq!(token.redact(quoted), "no [redacted] or [redacted]");
        let error = "abcdef.0123456789abcdeF".parse::<Token>().unwrap_err().to_string();
        assert!(!error.contains("0123"), "{error}");
    }

    #[test]
    fn a_token_round_trips_through_its_secret_and_expires_on_a_whole_second() {
        let token = Token::generate().unwrap();
        let expires = Some("2030-01-02T03:04:05.678Z".parse().unwrap());
        let secret = token.secret(&Terms { expires, ..Terms::default() }).unwrap();
        assert_eq!(Token::from_secret(&secret), Some(token));
        let data = secret.data.unwrap();
        assert_eq!(data["expiration"].0, b"2030-01-02T03:04:05Z");
        assert!(!data.contains_key("auth-extra-groups"));
    }

    #[test]
    fn invalid_groups_and_node_names_are_refused() {
        let refusal = |terms: Terms| terms.check().unwrap_err().to_string();
        for group in ["system:masters", "system:bootstrappers:", "system:bootstrappers:a,b"] {
            let terms = Terms { groups: vec![group.into()], ..Terms::default() };
            assert!(refusal(terms).starts_with(&format!("the group `{group}` is not")));
        }
        for node in ["", "N1", "a..b", "a.", "-a", "a/b"] {
            let terms = Terms { node: Some(node.into()), ..Terms::default() };
            assert!(refusal(terms).starts_with(&format!("`{node}` is not a node's name")));
        }
    }
}
