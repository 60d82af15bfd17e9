//! Parses an untrusted kubeconfig.
//!
//! The client library never sees it. A new configuration is built from the few fields
//! that hold plain data, so nothing in it can run a program or name one of the operator's files.

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::{Config, config::AuthInfo};
use plimsoll_engine::{json::items, site::sha256};
use serde_json::Value;
use x509_parser::pem::Pem;

/// These fields are refused, since ignoring one would connect differently than the author meant.
const REFUSED: [&str; 12] = [
    "exec",
    "auth-provider",
    "tokenFile",
    "client-certificate",
    "client-key",
    "certificate-authority",
    "proxy-url",
    "insecure-skip-tls-verify",
    "as",
    "as-uid",
    "as-groups",
    "as-user-extra",
];

pub(super) struct Kubeconfig {
    pub(super) config: Config,
    /// `HOST:PORT`.
    pub(super) endpoint: String,
    pub(super) authorities: Authorities,
}

/// The certificates of a PEM bundle.
pub(super) struct Authorities {
    der: Vec<Vec<u8>>,
    /// The hash of each one's public key, as kubeadm pins it.
    pub(super) hashes: Vec<String>,
}

impl Authorities {
    pub(super) fn parse(bundle: &[u8]) -> Option<Self> {
        let (mut der, mut hashes) = (Vec::new(), Vec::new());
        for pem in Pem::iter_from_buffer(bundle) {
            let pem = pem.ok()?;
            if pem.label == "CERTIFICATE" {
                hashes.push(format!("sha256:{}", sha256(pem.parse_x509().ok()?.public_key().raw)));
                der.push(pem.contents);
            }
        }
        (!der.is_empty()).then_some(Self { der, hashes })
    }
}

/// An error completes the sentence "the kubeconfig ...", and never quotes the file.
pub(super) fn parse(bytes: &[u8]) -> Result<Kubeconfig, String> {
    let document = plimsoll_yaml::read_one(bytes).map_err(|_| "is not one YAML document")?;
    let file = document.ok_or("is empty")?.value;
    let context = match (text(&file, "current-context"), items(&file["contexts"])) {
        (None, [only]) => &only["context"],
        (name, _) => entry(&file, "context", name)?,
    };
    let cluster = entry(&file, "cluster", text(context, "cluster"))?;
    let user = entry(&file, "user", text(context, "user"))?;
    let is_set = |value: &Value| !(value.is_null() || value == "" || value == false);
    if let Some(field) = REFUSED.iter().find(|it| is_set(&cluster[**it]) || is_set(&user[**it])) {
        return Err(format!(
            "has `{field}`, which is not allowed (embed the CA, and a token or a client certificate)"
        ));
    }

    let url = text(cluster, "server").and_then(|server| server.parse().ok());
    let mut config = Config::new(url.ok_or("has no `server` that is a URL")?);
    let url = &config.cluster_url;
    let host = url.host().filter(|_| url.scheme_str() == Some("https"));
    let host = host.ok_or("has a `server` that does not start with `https://`")?;
    let endpoint = format!("{host}:{}", url.port_u16().unwrap_or(443));
    let authorities = text(cluster, "certificate-authority-data")
        .and_then(|data| Authorities::parse(&STANDARD.decode(join_lines(data)).ok()?))
        .ok_or("has no certificate in `certificate-authority-data`")?;
    config.root_cert = Some(authorities.der.clone());
    config.tls_server_name = text(cluster, "tls-server-name").map(Into::into);
    config.default_retry = false;
    config.auth_info = AuthInfo {
        token: text(user, "token").map(|token| token.trim().into()),
        client_certificate_data: text(user, "client-certificate-data").map(join_lines),
        client_key_data: text(user, "client-key-data").map(|key| join_lines(key).into()),
        ..AuthInfo::default()
    };
    let AuthInfo { token, client_certificate_data, client_key_data, .. } = &config.auth_info;
    if token.is_none() && (client_certificate_data.is_none() || client_key_data.is_none()) {
        return Err("has no `token`, nor `client-certificate-data` with `client-key-data`".into());
    }
    Ok(Kubeconfig { config, endpoint, authorities })
}

fn text<'a>(map: &'a Value, key: &str) -> Option<&'a str> {
    map[key].as_str().filter(|text| !text.is_empty())
}

/// Base64 without the line breaks that `base64` puts in.
fn join_lines(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}

fn entry<'a>(file: &'a Value, kind: &str, name: Option<&str>) -> Result<&'a Value, String> {
    let mut all = items(&file[format!("{kind}s")]).iter();
    let found = all.find(|entry| name.is_some() && text(entry, "name") == name);
    found.map(|entry| &entry[kind]).ok_or_else(|| format!("has no current {kind}"))
}

#[cfg(test)]
mod tests {
    use rcgen::PublicKeyData;
    use serde_json::json;

    use super::*;

    /// A kubeconfig, and the hash of its CA's key.
    fn sample() -> (Value, String) {
        let ca = rcgen::generate_simple_self_signed(["ca".to_owned()]).unwrap();
        let data = STANDARD.encode(ca.cert.pem());
        let file = json!({
            "current-context": "b",
            "contexts": [
                {"name": "a", "context": {"cluster": "other", "user": "other"}},
                {"name": "b", "context": {"cluster": "c", "user": "u"}},
            ],
            "clusters": [{"name": "c", "cluster": {"server": "https://[::1]", "certificate-authority-data": data}}],
            "users": [{"name": "u", "user": {"token": "hush"}}, {"name": "other", "user": {"exec": {}}}],
        });
        (file, sha256(ca.signing_key.subject_public_key_info()))
    }

    fn error_of(file: &Value) -> String {
        parse(file.to_string().as_bytes()).err().unwrap()
    }

    #[test]
    fn reads_the_current_context_however_the_file_was_saved() {
        let (file, hash) = sample();
        let yaml = plimsoll_yaml::to_string(&file);
        for text in [file.to_string(), format!("\u{feff}{}", yaml.replace('\n', "\r\n")), yaml] {
            let parsed = parse(text.as_bytes()).unwrap();
            assert_eq!(parsed.endpoint, "[::1]:443");
            assert_eq!(parsed.authorities.hashes, [format!("sha256:{hash}")]);
        }
    }

    #[test]
    fn refuses_every_field_that_is_not_plain_data() {
        for field in REFUSED {
            for (list, kind) in [("users", "user"), ("clusters", "cluster")] {
                let (mut file, _) = sample();
                file[list][0][kind][field] = "anything".into();
                assert!(error_of(&file).starts_with(&format!("has `{field}`, which is not")));
            }
        }
    }

    #[test]
    fn names_what_is_missing_without_quoting_the_file() {
        for (pointer, value, expected) in [
            ("/current-context", "hush", "has no current context"),
            ("/users/0/name", "hush", "has no current user"),
            ("/users/0/user/token", "", "has no `token`"),
            ("/clusters/0/cluster/server", "http://hush", "has a `server` that does not start"),
            ("/clusters/0/cluster/certificate-authority-data", "hush", "has no certificate"),
        ] {
            let (mut file, _) = sample();
            *file.pointer_mut(pointer).unwrap() = value.into();
            let message = error_of(&file);
            assert!(message.starts_with(expected) && !message.contains("hush"), "{message}");
        }
        assert_eq!(parse(b"token: [hush").err().unwrap(), "is not one YAML document");
        assert_eq!(error_of(&json!(["hush"])), "has no current context");
    }
}
