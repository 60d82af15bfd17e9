//! Reaching a real API server in the ways that kubectl does.

use std::{fs, net::SocketAddr, path::PathBuf, process::Command, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Client,
    api::{ListParams, PostParams, WatchParams},
    client::Body,
    config::Kubeconfig,
    core::Request,
};
use plimsoll_harness::{Credentials, Proxy};
use plimsoll_kube::connect;
use serde_json::{Value, json};
use tokio::{runtime::Runtime, task::JoinSet};

use crate::support::*;

const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-public/configmaps";

/// A cluster, and the administrator's kubeconfig to make others from.
struct Access {
    stage: Stage,
    admin: Value,
    /// Where the control plane keeps its keys.
    keys: PathBuf,
    server: SocketAddr,
}

impl Access {
    fn new() -> Self {
        let stage = Stage::new();
        let path = stage.kubeconfig("admin");
        let admin: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let url = admin["clusters"][0]["cluster"]["server"].as_str().unwrap();
        let server = url.trim_start_matches("https://").parse().unwrap();
        stage.mount("rules", &[forbid("key")]);
        Self { keys: path.parent().unwrap().into(), stage, admin, server }
    }

    /// Writes the kubeconfig, with more fields for its cluster and perhaps another user.
    fn configure(&self, cluster: Value, user: Option<Value>) -> PathBuf {
        let mut config = self.admin.clone();
        json_patch::merge(&mut config["clusters"][0]["cluster"], &cluster);
        if let Some(user) = user {
            config["users"][0]["user"] = user;
        }
        self.stage.files.write("kubeconfig", config.to_string())
    }

    fn run(
        &self,
        mut command: Command,
        line: &str,
        variables: &[(&str, &str)],
    ) -> Result<(), String> {
        for name in ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"] {
            command.env_remove(name);
        }
        command.current_dir(self.stage.files.path()).env("KUBECONFIG", "kubeconfig");
        let output =
            command.args(line.split(' ')).envs(variables.iter().copied()).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        output.status.success().then_some(()).ok_or(errors)
    }

    fn plimsoll(&self, variables: &[(&str, &str)]) -> Result<(), String> {
        self.run(plimsoll(), "audit -m rules -n kube-public", variables)
    }

    fn kubectl(&self, variables: &[(&str, &str)]) -> Result<(), String> {
        self.run(self.stage.kubectl(), &format!("get --raw {CONFIG_MAPS}"), variables)
    }

    #[track_caller]
    fn both_connect(&self) {
        assert_eq!([self.kubectl(&[]), self.plimsoll(&[])], [Ok(()), Ok(())]);
    }

    #[track_caller]
    fn both_fail(&self, reason: &str) {
        assert!(self.kubectl(&[]).is_err());
        let error = self.plimsoll(&[]).unwrap_err();
        assert!(error.contains(reason) && !error.contains("hunter2"), "{error}");
    }

    fn client(&self, threads: &Runtime, proxy: &Proxy, user: Option<Value>) -> Client {
        let path = self.configure(json!({"proxy-url": proxy.url("http")}), user);
        let config = connect::config(Kubeconfig::read_from(path).unwrap(), None);
        threads.block_on(async { connect::client(config.await.unwrap()).unwrap() })
    }
}

/// Starts a watch, and returns its body.
async fn watch(client: Client) -> Body {
    // From version "0" the server would stream a list first, which this etcd cannot.
    let list = Request::new(CONFIG_MAPS).list(&ListParams::default()).unwrap();
    let list: Value = client.request(list).await.unwrap();
    let version = list["metadata"]["resourceVersion"].as_str().unwrap();
    let request = Request::new(CONFIG_MAPS).watch(&WatchParams::default(), version).unwrap();
    let response = client.send(request.map(Body::from)).await.unwrap();
    assert!(response.status().is_success());
    response.into_body()
}

/// Fails the test instead of hanging it.
fn finish<T>(threads: &Runtime, work: impl Future<Output = T>) -> T {
    threads.block_on(async { tokio::time::timeout(Duration::from_secs(120), work).await.unwrap() })
}

#[test]
fn a_kubeconfigs_proxy_is_used_with_its_password_which_no_error_shows() {
    let access = Access::new();
    let read = |name| fs::read_to_string(access.keys.join(name)).unwrap();
    let tls = Credentials { certificate: read("server.crt"), key: read("server.key") };
    for (scheme, tls) in [("http", None), ("https", Some(tls)), ("socks5", None)] {
        let proxy = Proxy::start(access.server, tls);
        // Only the proxy knows this name.
        let through = |url: String| json!({"server": "https://cluster.invalid", "tls-server-name": "127.0.0.1", "proxy-url": url});
        access.configure(through(proxy.url(scheme)), None);
        assert_eq!(access.plimsoll(&[("NO_PROXY", "*"), ("HTTPS_PROXY", "not a URL")]), Ok(()));
        assert_eq!(proxy.tunnels(), ["cluster.invalid:443"]);
        access.both_connect();

        access.configure(through(proxy.url(scheme).replace("me:", "you:")), None);
        access.both_fail(&format!("the proxy {scheme}://{} failed: ", proxy.address));
    }
    access.configure(json!({"proxy-url": "ftp://me:hunter2@127.0.0.1"}), None);
    access.both_fail("`proxy-url` is not the URL of");
}

#[test]
fn the_proxy_variables_choose_the_route_that_they_choose_for_kubectl() {
    let access = Access::new();
    let proxy = Proxy::start(access.server, None);
    // This address leads to this machine, but is not loopback, which is never proxied.
    let server = format!("0.0.0.0:{}", access.server.port());
    access.configure(
        json!({"server": format!("https://{server}"), "tls-server-name": "127.0.0.1"}),
        None,
    );
    let url = proxy.url("http");
    for (name, exempt, is_proxied) in [
        ("HTTPS_PROXY", "", true),
        ("https_proxy", "0.0.0.0:1", true),
        ("HTTPS_PROXY", &server, false),
        ("HTTPS_PROXY", "a.invalid, 0.0.0.0/8", false),
        ("HTTP_PROXY", "", false),
        ("ALL_PROXY", "", false),
    ] {
        for program in [Access::kubectl, Access::plimsoll] {
            let before = proxy.tunnels().len();
            assert_eq!(program(&access, &[(name, &url), ("no_proxy", exempt)]), Ok(()));
            assert_eq!(proxy.tunnels().len() > before, is_proxied, "{name} and `{exempt}`");
        }
    }
}

#[test]
fn a_pod_reaches_its_own_api_server_beside_any_proxy() {
    let access = Access::new();
    let proxy = Proxy::start(access.server, None);
    let account = "/var/run/secrets/kubernetes.io/serviceaccount";
    let script = format!(
        "mount -t tmpfs none /var/run && mkdir -p {account} && cp {}/ca.crt {account} && echo a | tee {account}/token >{account}/namespace && exec \"$@\"",
        access.keys.display()
    );
    let mut in_pod = Command::new("unshare");
    in_pod.args(["--map-root-user", "--mount", "sh", "-c", &script, "sh"]);
    in_pod.arg(plimsoll().get_program());
    let variables = [
        // This address leads to this machine, but is not loopback, which is never proxied.
        ("KUBERNETES_SERVICE_HOST", "0.0.0.0"),
        ("KUBERNETES_SERVICE_PORT", &access.server.port().to_string()),
        ("HTTPS_PROXY", &proxy.url("http")),
    ];
    let error = access.run(in_pod, "module status", &variables).unwrap_err();
    // The server was reached, and has a certificate for its address alone.
    assert!(error.contains("not valid for name \"0.0.0.0\""), "{error}");
    assert_eq!(proxy.tunnels(), [""; 0]);
}

#[test]
fn a_listed_kubeconfig_may_be_missing_and_http2_may_be_switched_off() {
    let access = Access::new();
    access.configure(json!({}), None);
    for variable in [("KUBECONFIG", "absent::kubeconfig"), ("DISABLE_HTTP2", "1")] {
        assert_eq!([access.kubectl(&[variable]), access.plimsoll(&[variable])], [Ok(()), Ok(())]);
    }
}

#[test]
fn every_sort_of_login_that_kubectl_takes_works() {
    let access = Access::new();
    let (stage, files) = (&access.stage, &access.stage.files);
    let login = |user: Value| access.configure(json!({}), Some(user));

    let issue = format!(
        "req -x509v1 -config /dev/null -newkey rsa:2048 -nodes -subj /O=system:masters/CN=old -CA {0}/ca.crt -CAkey {0}/ca.key -keyout old.key -out old.crt",
        access.keys.display()
    );
    access.run(Command::new("openssl"), &issue, &[]).unwrap();
    let mut show = Command::new("openssl");
    show.args(["x509", "-text", "-in"]).arg(files.path().join("old.crt"));
    assert!(String::from_utf8(show.output().unwrap().stdout).unwrap().contains("Version: 1 "));
    login(json!({"client-certificate": "old.crt", "client-key": "old.key", "token": ""}));
    access.both_connect();
    login(json!({"client-certificate": "old.crt", "client-key": access.keys.join("server.key")}));
    access.both_fail("`client-key` is not the key of `client-certificate`");

    login(json!({"client-certificate": "old.crt", "client-key": "old.key", "as": "nobody"}));
    access.both_fail("User \"nobody\" cannot list");

    let path = "/api/v1/namespaces/default/serviceaccounts/default/token";
    let token = stage.send("POST", path, &json!({})).success()["status"]["token"].take();
    stage.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"namespace": "kube-public", "name": "connecting"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "default"}],
    }));
    files.write("token", format!("{}\n", token.as_str().unwrap()));
    login(json!({"tokenFile": "token", "token": "stale"}));
    plimsoll_harness::eventually("the binding", || access.kubectl(&[]));
    access.both_connect();
    login(json!({"token": "hunter2\u{1}"}));
    access.both_fail("the token has a character that no header can hold");

    let version = "client.authentication.k8s.io/v1";
    let plugin = |script: &str| {
        login(
            json!({"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}}),
        )
    };
    let answer = |status: Value| {
        let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
        files.write("credential", credential.to_string());
    };
    plugin("echo >>runs; cat credential");
    answer(json!({"token": token}));
    access.both_connect();
    assert_eq!(fs::read(files.path().join("runs")).unwrap().len(), 2, "each runs it once");
    let [certificate, key] = ["client-certificate-data", "client-key-data"].map(|field| {
        let data = access.admin["users"][0]["user"][field].as_str().unwrap();
        String::from_utf8(BASE64_STANDARD.decode(data).unwrap()).unwrap()
    });
    answer(json!({"clientCertificateData": certificate, "clientKeyData": key}));
    access.both_connect();
    let [certificate, key] =
        ["old.crt", "old.key"].map(|name| fs::read_to_string(files.path().join(name)).unwrap());
    answer(json!({"clientCertificateData": certificate, "clientKeyData": key}));
    assert!(access.plimsoll(&[]).unwrap_err().contains("certificate is not X.509 v3"));
    plugin("echo hunter2; exit 3");
    access.both_fail("the plugin `sh` failed (exit status: 3)");
    plugin("echo '{\"status\": [\"hunter2\"'");
    access.both_fail("the plugin did not print an `ExecCredential`");
}

#[test]
fn a_burst_shares_a_connection_and_watches_beyond_its_limit_get_more() {
    let (access, threads) = (Access::new(), Runtime::new().unwrap());
    let proxy = Proxy::start(access.server, None);
    let client = access.client(&threads, &proxy, None);
    let start = |count| {
        let watches = (0..count).map(|_| watch(client.clone()));
        finish(&threads, async { JoinSet::from_iter(watches).join_all().await })
    };
    let few = start(50);
    assert_eq!(proxy.tunnels().len(), 1);
    let many = start(250);
    finish(&threads, client.apiserver_version()).unwrap();
    // The server allows 100 streams on each connection.
    assert_eq!(proxy.tunnels().len(), 4);

    drop((few, many));
    let _again = start(300);
    assert_eq!(proxy.tunnels().len(), 4);
}

#[test]
fn a_connection_that_goes_silent_ends_its_watches_and_is_not_used_again() {
    let (access, threads) = (Access::new(), Runtime::new().unwrap());
    let proxy = Proxy::start(access.server, None);
    let client = access.client(&threads, &proxy, None);
    let events = finish(&threads, watch(client.clone()));
    proxy.silence();
    // A read that was under way is sent again.
    let (watched, read) = finish(&threads, async {
        tokio::join!(events.collect_bytes(), client.apiserver_version())
    });
    assert!(watched.is_err() && read.is_ok(), "{watched:?}, {read:?}");
    assert_eq!(proxy.tunnels().len(), 2);
}

#[test]
fn a_write_that_a_closing_connection_turns_away_is_sent_on_the_next() {
    let (access, threads) = (Access::new(), Runtime::new().unwrap());
    let proxy = Proxy::start(access.server, None);
    // The server ends an anonymous client's connection with each answer.
    let client = access.client(&threads, &proxy, Some(json!({})));
    for _ in 0..30 {
        let request = Request::new(CONFIG_MAPS).create(&PostParams::default(), b"{}".into());
        let refusal = finish(&threads, client.request_text(request.unwrap())).unwrap_err();
        assert!(matches!(&refusal, kube::Error::Api(status) if status.code == 403), "{refusal:?}");
    }
    assert!(proxy.tunnels().len() > 1);
}

#[test]
fn an_audit_of_everything_names_an_api_that_is_down_and_skips_its_own_reports() {
    let stage = Stage::of_its_own();
    stage.namespace("reported");
    stage.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "reports.openreports.io"},
        "spec": {
            "group": "openreports.io",
            "scope": "Namespaced",
            "names": {"kind": "Report", "plural": "reports"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": {
                "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
            }}],
        },
    }));
    let path = "/apis/openreports.io/v1alpha1/namespaces/reported/reports";
    let foreign = json!({"apiVersion": "openreports.io/v1alpha1", "kind": "Report", "metadata": {"name": "foreign"}});
    plimsoll_harness::await_value(
        "the CRD",
        || stage.send("POST", path, &foreign).code,
        |it| *it == 201,
    );
    for path in ["/apis", "/apis/openreports.io/v1alpha1"] {
        stage.await_object(path, |found| found.to_string().contains("openreports.io"));
    }
    stage.await_object("/api/v1/namespaces/reported/configmaps/kube-root-ca.crt", |_| true);
    stage.mount("all", &[policy("all", &[rule("*", "*", "CREATE")], "true", "never")]);
    let audit = || stage.run("audit -m all -n reported -o openreports");
    let (code, first, errors) = audit();
    assert!(code == Some(0) && first.contains("name: foreign"), "{first}{errors}");
    for report in plimsoll_yaml::read_all(first.as_bytes()).unwrap() {
        stage.send("POST", path, &report.value).success();
    }
    assert_eq!(audit().1, first);

    let service = "/apis/apiregistration.k8s.io/v1/apiservices";
    let down = json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.example"},
        "spec": {
            "group": "down.example", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
            "insecureSkipTLSVerify": true, "service": {"namespace": "reported", "name": "absent"},
        },
    });
    stage.send("POST", service, &down).success();
    stage.await_object("/apis", |groups| groups.to_string().contains("down.example"));
    stage.await_object(&format!("{service}/v1.down.example"), |it| {
        it["status"]["conditions"].is_array()
    });
    let (code, reports, errors) = audit();
    assert!(errors.contains("cannot read `down.example/v1`: service unavailable"), "{errors}");
    assert_eq!((code, reports), (Some(2), first));
}
