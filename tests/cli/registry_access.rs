//! Registry access: which hosts receive credentials, and proxies and certificates.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_harness::{Exchange, Gateway, Proxy};
use plimsoll_registry::{Client, Config, Credentials};
use serde_json::{Value, json};

use crate::{
    api_servers::self_signed,
    registry::{PASSWORD, RegistryFixture},
    shell::Ran,
};

type Seen = Arc<Mutex<Vec<String>>>;

fn challenge(exchange: &Exchange, more: &str) -> Vec<u8> {
    let realm = format!("http://{}/token", exchange.header("host"));
    Exchange::reply(401, &format!(r#"www-authenticate: Bearer realm="{realm}"{more}"#), "")
}

/// Makes the gateway accept only `me:hunter2`, and returns each `USER:PASSWORD` that it receives.
fn require_password(fixture: &RegistryFixture) -> Seen {
    let seen = Seen::default();
    let log = seen.clone();
    fixture.gateway.handle(move |exchange| {
        let given = exchange.header("authorization");
        if !exchange.path.starts_with("/token") {
            return if given == "Bearer issued" {
                exchange.pass()
            } else {
                challenge(exchange, "")
            };
        }
        let pair = given.strip_prefix("Basic ").map(|it| BASE64_STANDARD.decode(it).unwrap());
        log.lock().unwrap().extend(pair.map(|pair| String::from_utf8(pair).unwrap()));
        match given.ends_with(PASSWORD) {
            true => Exchange::reply(200, "a: b", r#"{"token": "issued"}"#),
            false => Exchange::reply(401, "a: b", ""),
        }
    });
    seen
}

fn log_in(fixture: &RegistryFixture, entry: Value) {
    let config = json!({"auths": {fixture.gateway.address.to_string(): entry}});
    fixture.shell.write("docker/config.json", config.to_string());
}

#[test]
fn a_server_that_the_registry_refers_to_gets_no_credentials_whatever_it_asks_for() {
    let fixture = RegistryFixture::new();
    let (other, seen) = (Gateway::start(fixture.registry.address, None), Seen::default());
    let (elsewhere, log) = (other.address, seen.clone());
    other.handle(move |exchange| {
        let body = String::from_utf8_lossy(&exchange.body);
        let request = format!("{} {}{body}", exchange.path, exchange.header("authorization"));
        log.lock().unwrap().push(request);
        challenge(exchange, "")
    });
    let redirect = move |exchange: &Exchange| {
        Exchange::reply(307, &format!("location: //{elsewhere}{}", exchange.path), "")
    };
    log_in(&fixture, json!({"auth": PASSWORD}));
    fixture.gateway.handle(move |it| if it.path == "/v2/" { it.pass() } else { redirect(it) });
    fixture.pull("").exits(2).says(&format!(
        "http://{elsewhere}, to which {} refers, answered 401 Unauthorized; only the registry gets",
        fixture.gateway.address
    ));

    // An identity token travels in a body, which a redirect would carry along.
    log_in(&fixture, json!({"identitytoken": "hunter2"}));
    fixture
        .gateway
        .handle(move |it| if it.path == "/token" { redirect(it) } else { challenge(it, "") });
    fixture.pull("").exits(2).says("redirects a login to");
    assert_eq!(*seen.lock().unwrap(), ["/v2/rules/manifests/1 "]);
}

#[test]
fn a_token_is_asked_for_with_the_challenges_scopes_and_our_own() {
    let (fixture, seen) = (RegistryFixture::new(), Seen::default());
    let log = seen.clone();
    fixture.gateway.handle(move |exchange| {
        if exchange.path.starts_with("/token") {
            let body = String::from_utf8_lossy(&exchange.body);
            log.lock().unwrap().push(format!("{}{body}", exchange.path));
            return Exchange::reply(200, "a: b", r#"{"access_token": "issued"}"#);
        }
        match exchange.header("authorization") {
            "" => challenge(exchange, r#",scope="a b""#),
            _ => exchange.pass(),
        }
    });
    let first = |entry| {
        log_in(&fixture, entry);
        fixture.pull("").exits(0);
        std::mem::take(&mut *seen.lock().unwrap()).into_iter().next().unwrap_or_default()
    };
    assert_eq!(first(json!({})), "/token?scope=a&scope=b&scope=repository%3Arules%3Apull");
    let form = first(json!({"identitytoken": "t"}));
    assert!(form.starts_with("/tokenscope=a%20b%20repository%3Arules%3Apull&"), "{form}");
    assert_eq!(first(json!({"registrytoken": "t"})), "");
}

#[test]
fn dockers_config_is_read_as_crane_reads_it() {
    let fixture = RegistryFixture::new();
    require_password(&fixture);
    let (host, good) = (fixture.gateway.address.to_string(), json!({"auth": PASSWORD}));
    let bad = json!({"username": "me", "password": "old"});
    let helper = fixture.shell.path("bin/docker-credential-vault");
    let script = "#!/bin/sh\nread -r _\necho '{\"Username\": \"me\", \"Secret\": \"hunter2\"}'\n";
    fixture.shell.write("bin/docker-credential-vault", script);
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    let only = |entry: Value| json!({"auths": {&host: entry}});
    for (config, is_let_in) in [
        (only(json!({"auth": "", "username": "me", "password": "hunter2"})), true),
        (
            only(json!({"auth": PASSWORD, "username": "", "password": "", "identitytoken": ""})),
            true,
        ),
        (only(json!({"auth": PASSWORD, "username": "me", "password": "old"})), true),
        (only(json!({"auth": format!("{}\n{}\n", &PASSWORD[..8], &PASSWORD[8..])})), true),
        (only(json!({"Username": "me", "Password": "hunter2"})), true),
        (only(json!({"auth": ""})), false),
        (json!({"auths": {format!("http://{host}/v1/"): good}, "credsStore": ""}), true),
        (json!({"auths": {&host: good, format!("https://{host}"): bad}}), true),
        (json!({"auths": {&host: bad}, "credsStore": "vault"}), true),
        (json!({"auths": {&host: bad}, "credHelpers": {&host: "vault"}}), true),
        (json!({"auths": {"127.0.0.1": good}}), false),
    ] {
        fixture.shell.write("docker/config.json", config.to_string());
        let path =
            format!("{}:{}", fixture.shell.path("bin").display(), std::env::var("PATH").unwrap());
        let mut crane = std::process::Command::new("crane");
        crane.args(["manifest", &format!("{host}/rules:1")]).env_clear().env("PATH", path);
        let crane =
            Ran::of(crane.env("DOCKER_CONFIG", fixture.shell.path("docker")).output().unwrap());
        assert_eq!(crane.code == 0, is_let_in, "{config}: {}", crane.stderr);
        match is_let_in {
            true => fixture.pull("").exits(0),
            false => fixture.pull("").exits(2).says("401 Unauthorized; use `docker login`"),
        };
    }
}

#[test]
fn each_login_of_a_pull_secret_that_matches_is_tried_and_no_other() {
    let fixture = RegistryFixture::new();
    let (seen, host) = (require_password(&fixture), fixture.gateway.address);
    let stale = |user: &str| json!({"username": user, "password": "old"});
    let secret = json!({"auths": {
        format!("https://{host}/other"): stale("other"),
        format!("{host}/rules"): stale("path"),
        format!("127.0.*.1:{}", host.port()): {"auth": PASSWORD},
        format!("*.*.*.*:{}", host.port()): stale("last"),
    }});
    let reference = format!("oci://{host}/rules:1").parse().unwrap();
    let secret = Credentials::PullSecret(secret.to_string().into());
    let digest = Client::new(Config::default()).resolve(&reference, &secret).unwrap();
    assert!(fixture.pinned.ends_with(&digest));
    assert_eq!(*seen.lock().unwrap(), ["path:old", "me:hunter2"]);
}

#[test]
fn a_self_signed_certificate_is_trusted_once_given_but_only_for_its_name_and_dates() {
    let fixture = RegistryFixture::new();
    let pull = |name, year, is_given: bool| {
        let (own, other) = (self_signed(name, year), self_signed(name, year));
        fixture.shell.write("ca.pem", if is_given { &own.certificate } else { &other.certificate });
        let server = Gateway::start(fixture.registry.address, Some(own));
        fixture.pull_from(server.address, " --registry-ca ca.pem")
    };
    pull("127.0.0.1", 3000, true).exits(0);
    pull("127.0.0.1", 3000, false).exits(2).says("own certificate, goes in `--registry-ca`");
    pull("127.0.0.1", 2000, true).exits(2).says("Expired").never_shows("--registry-ca");
    pull("a.invalid", 3000, true).exits(2).says("not valid for name").never_shows("--registry-ca");
}

#[test]
fn a_registry_is_reached_through_the_proxy_for_https_unless_it_is_exempt() {
    let fixture = RegistryFixture::new();
    // That address leads to this machine, but is not loopback, which is never proxied.
    let (own, proxys) = (self_signed("0.0.0.0", 3000), self_signed("127.0.0.1", 3000));
    fixture.shell.write("ca.pem", format!("{}{}", own.certificate, proxys.certificate));
    let server = Gateway::start(fixture.registry.address, Some(own));
    let host = format!("0.0.0.0:{}", server.address.port());
    let pull = |variables: &[(&str, &str)]| {
        let reference = format!("oci://{host}/rules:1");
        let mut command = fixture.shell.command(&["pull", &reference, "--registry-ca", "ca.pem"]);
        let cache = tempfile::tempdir().unwrap();
        command.env("PLIMSOLL_CACHE_DIR", cache.path()).envs(variables.iter().copied());
        Ran::of(command.output().unwrap())
    };
    for (scheme, tls) in [("http", None), ("https", Some(proxys)), ("socks5", None)] {
        let proxy = Proxy::start(server.address, tls);
        let url = proxy.url(scheme);
        pull(&[("HTTP_PROXY", &url), ("ALL_PROXY", &url)]).exits(0);
        pull(&[("HTTPS_PROXY", &url), ("NO_PROXY", "a.invalid, 0.0.0.0/8")]).exits(0);
        assert_eq!(proxy.tunnels(), [""; 0]);
        pull(&[("HTTPS_PROXY", &url), ("NO_PROXY", "0.0.0.0:1")]).exits(0);
        assert_eq!(proxy.tunnels()[0], host);
        pull(&[("HTTPS_PROXY", &url.replace("me:", "you:"))])
            .exits(2)
            .says(&format!("through the proxy {scheme}://{}", proxy.address))
            .never_shows("hunter2");
    }
}

#[test]
fn an_upload_keeps_its_credentials_when_the_registry_drops_the_default_port() {
    let fixture = RegistryFixture::new();
    let tls = self_signed("registry.invalid", 3000);
    fixture.shell.write("ca.pem", &tls.certificate);
    let server = Gateway::start(fixture.registry.address, Some(tls));
    server.handle(|exchange| {
        if !exchange.header("authorization").ends_with(PASSWORD) {
            return Exchange::reply(401, "www-authenticate: Basic realm=\"a\"", "");
        }
        let answer = String::from_utf8(exchange.pass()).unwrap();
        assert!(exchange.method != "POST" || answer.contains("Location: /"));
        answer.replace("Location: /", "Location: https://Registry.invalid/").into()
    });
    let config = json!({"auths": {"registry.invalid:443": {"auth": PASSWORD}}});
    fixture.shell.write("docker/config.json", config.to_string());
    fixture.shell.edit("policy.yaml", "pinned", "fixed");
    let proxy = Proxy::start(server.address, None);
    let line = ["push", "policy.yaml", "oci://registry.invalid:443/new", "--registry-ca", "ca.pem"];
    let mut push = fixture.shell.command(&line);
    push.env("HTTPS_PROXY", proxy.url("http")).env("DOCKER_CONFIG", fixture.shell.path("docker"));
    Ran::of(push.output().unwrap()).exits(0);
}
