//! A Sigstore instance on loopback, against which the real cosign signs without a key.

mod der;
mod services;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use self::services::{Services, from_base64};
use crate::{Exchange, Gateway, Scratch, free_address};

/// The services, and a home in which cosign knows only them.
pub struct Sigstore {
    home: Scratch,
    url: String,
    _gateway: Gateway,
}

impl Sigstore {
    /// The issuer of every identity.
    pub const ISSUER: &str = "https://login.example.com";
    /// The identity of a job that asks as on GitHub Actions.
    pub const WORKFLOW: &str =
        "https://git.example.com/team/rules/.github/workflows/publish.yml@refs/heads/main";

    /// Starts an instance with new keys.
    pub fn start() -> Self {
        let (home, gateway) = (Scratch::default(), Gateway::start(free_address(), None));
        let (services, url) = (Services::generate(), format!("http://{}", gateway.address));
        home.write("root.json", services.trusted_root(&url).to_string());
        let at = |url: &str| {
            let valid = json!({"start": "2020-01-01T00:00:00Z"});
            json!([{"url": url, "majorApiVersion": 1, "validFor": valid, "operator": "test"}])
        };
        let config = json!({
            "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
            "caUrls": at(&url),
            "rekorTlogUrls": at(&url),
            "rekorTlogConfig": {"selector": "ANY"},
            "tsaUrls": at(&format!("{url}/timestamp")),
            "tsaConfig": {"selector": "ANY"},
        });
        home.write("services.json", config.to_string());
        home.write("predicate.json", "{}");
        gateway.handle(move |exchange| answer(&services, exchange));
        Self { home, url, _gateway: gateway }
    }

    /// The path of a file in that home: `root.json` is the trusted root, and `services.json` the
    /// signing config.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// The trusted root.
    pub fn root(&self) -> Value {
        fs::read_to_string(self.path("root.json")).unwrap().parse().unwrap()
    }

    /// Gives `command` that home, the `PATH`, and what GitHub gives a job that may ask for tokens.
    pub fn confine<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env_clear().env("HOME", self.home.path()).env("TUF_MIRROR", &self.url);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/token?job=1", self.url));
        command.env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")
    }

    fn output(&self, line: &str) -> Output {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        let output = self.confine(&mut command).args(words).current_dir(self.home.path()).output();
        output.expect("cannot run it; `./dev` installs it and puts it on the PATH")
    }

    /// Runs a command line, which must succeed, in that home.
    #[track_caller]
    pub fn run(&self, line: &str) {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs `cosign COMMAND` as `identity`, such as `sign HOST/PATH@DIGEST`.
    #[track_caller]
    pub fn cosign(&self, identity: &str, command: &str) {
        let token = token(identity);
        self.run(&format!("cosign {command} -y --identity-token {token} --signing-config services.json --trusted-root root.json"));
    }

    /// Runs `cosign verify ARGUMENTS`, which knows no other log than this one.
    pub fn verify(&self, arguments: &str) -> Output {
        self.output(&format!("cosign verify --rekor-url {} {arguments}", self.url))
    }

    /// Signs `HOST/PATH@DIGEST` under a `.sig` tag, as cosign 2 does by default.
    #[track_caller]
    pub fn sign_the_older_way(&self, identity: &str, pinned: &str) {
        let (token, url) = (token(identity), &self.url);
        self.run(&format!(
            "cosign sign -y --identity-token {token} --use-signing-config=false --new-bundle-format=false --fulcio-url {url} --rekor-url {url} --oidc-issuer {url} --trusted-root root.json {pinned}"
        ));
    }
}

/// An OIDC token, whose signature nothing here checks.
fn token(identity: &str) -> String {
    let parts =
        [json!({"alg": "RS256"}), json!({"iss": Sigstore::ISSUER, "sub": identity}), json!(0)];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

fn answer(services: &Services, exchange: &Exchange) -> Vec<u8> {
    const JSON: &str = "content-type: application/json";
    let request: Value = serde_json::from_slice(&exchange.body).unwrap_or_default();
    let certify = |key: &str| {
        let claims = exchange.header("authorization").split('.').nth(1).unwrap();
        let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap();
        let claims: Value = serde_json::from_slice(&claims).unwrap();
        services.certify(key, claims["sub"].as_str().unwrap(), claims["iss"].as_str().unwrap())
    };
    match exchange.path.as_str() {
        "/token?job=1&audience=sigstore" if exchange.header("authorization") == "bearer job" => {
            Exchange::reply(200, JSON, &json!({"value": token(Sigstore::WORKFLOW)}).to_string())
        }
        "/api/v1/signingCert" => {
            let key = String::from_utf8(from_base64(&request["publicKey"]["content"])).unwrap();
            Exchange::reply(201, "content-type: text/plain", &certify(&key).concat())
        }
        "/api/v2/signingCert" => {
            let chain =
                certify(request["publicKeyRequest"]["publicKey"]["content"].as_str().unwrap());
            let issued =
                json!({"signedCertificateEmbeddedSct": {"chain": {"certificates": chain}}});
            Exchange::reply(200, JSON, &issued.to_string())
        }
        "/api/v1/log/entries" => {
            let entries = json!({"entry": services.log(request)}).to_string();
            Exchange::reply(201, &format!("{JSON}\r\netag: entry"), &entries)
        }
        "/timestamp" => {
            [b"HTTP/1.0 200 OK\r\n\r\n".into(), services.timestamp(&exchange.body)].concat()
        }
        _ => Exchange::reply(404, JSON, "{}"),
    }
}
