//! The examples in JavaScript and Python, built as their guides say and run under the default limits.
//!
//! Building and compiling one takes most of a minute, so each is built once, inside a probe that
//! passes Ingresses on to the example and runs the code that any other object carries.

mod javascript;
mod python;

use std::{fs, io::ErrorKind, net::TcpListener, path::PathBuf, sync::OnceLock};

use serde_json::{Value, json};

use crate::{
    integrations::{ran, tool},
    shell::{Ran, Shell, repository},
};

struct Language {
    example: &'static str,
    guide: &'static str,
    extension: &'static str,
    /// How the guide's command that builds the guest starts.
    build: &'static str,
    built: OnceLock<PathBuf>,
}

impl Language {
    /// A new folder with the example's `module` and its guest.
    fn shell(&self) -> Shell {
        let shell = Shell::with(&[]);
        let built = self.built.get_or_init(|| self.build());
        std::os::unix::fs::symlink(built.join("module"), shell.path("module")).unwrap();
        shell
    }

    fn build(&self) -> PathBuf {
        let Self { example, extension, .. } = self;
        let guide = fs::read_to_string(repository(self.guide)).unwrap().replace("\\\n", "");
        let command = guide.lines().find(|line| line.starts_with(self.build)).unwrap();
        // The first `plimsoll` compiles the guest, so that no test has to.
        let script = format!(
            r#"rm -rf "$2" && mkdir -p "$2" && cd "$2"
            tar -C "$0" --exclude=node_modules --exclude=.venv --exclude=guest.wasm -hc . | tar -x
            mv src/app.{extension} src/example.{extension} && cp "$1" src/app.{extension}
            {command}
            plimsoll inspect module"#
        );
        let folder = format!("{}/{example}", env!("CARGO_TARGET_TMPDIR"));
        let probe = repository(&format!("tests/cli/languages/probe.{extension}"));
        let arguments = ["-ec", &script, &repository(example), &probe, &folder];
        ran(&mut tool(&Shell::with(&[]), "bash", &arguments)).exits(0);
        folder.into()
    }

    /// Runs each piece of code in a call of its own, one after the other in one process.
    fn check(module: &str, shell: &Shell, codes: &[&str]) -> Vec<String> {
        let object = |(index, code)| {
            let metadata = json!({"name": format!("c{index}"), "annotations": {"code": code}});
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}).to_string()
        };
        let objects: Vec<_> = codes.iter().enumerate().map(object).collect();
        shell.write("objects.yaml", objects.join("\n---\n"));
        let mut command = shell.command(&["check", "-m", module, "-o", "json", "objects.yaml"]);
        let ran = Ran::of(command.env("RAYON_NUM_THREADS", "1").output().unwrap());
        let outcome = |result: &Value| {
            let text = |value: &Value| value.as_str().unwrap().to_owned();
            match &result["faults"][0] {
                Value::Null => text(&result["violations"][0]["message"]),
                fault => format!("{}: {}", text(&fault["fault"]), text(&fault["message"])),
            }
        };
        let outcomes: Vec<_> =
            ran.json()["results"].as_array().unwrap().iter().map(outcome).collect();
        assert_eq!(outcomes.len(), codes.len(), "{ran:?}");
        outcomes
    }

    fn run(&self, codes: &[&str]) -> Vec<String> {
        Self::check("module", &self.shell(), codes)
    }

    /// Asserts that each piece of code gives its result, or `FAULT: PART OF THE MESSAGE`.
    #[track_caller]
    fn gives(&self, cases: &[(&str, &str)]) {
        let codes: Vec<_> = cases.iter().map(|(code, _)| *code).collect();
        for ((code, expected), outcome) in cases.iter().zip(self.run(&codes)) {
            let is_expected = match expected.split_once(": ") {
                Some((fault, text)) => outcome.starts_with(fault) && outcome.contains(text),
                None => outcome == *expected,
            };
            assert!(is_expected, "{code}\ngave {outcome}\nnot  {expected}");
        }
    }

    fn passes_the_examples_cases(&self) {
        let shell = self.shell();
        shell.run("test module").exits(0).says("4 passed, 0 failed");

        let ingress = |namespace: &str| {
            let spec = json!({"rules": [{"host": "b.example"}, {"host": "a.example"}]});
            let metadata = json!({"namespace": namespace, "name": "web"});
            json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec})
        };
        shell.write("stored.json", ingress("shop").to_string());
        shell.write("new.json", ingress("blog").to_string());
        shell.run("build module -o hosts.wasm").exits(0);
        shell.run("check -m hosts.wasm new.json").exits(0);
        let denied = shell.run("check -m hosts.wasm new.json --facts stored.json -o json").exits(1);
        let violations = denied.column("violations");
        let messages = [0, 1].map(|index| &violations[0][index]["message"]);
        assert_eq!(
            messages,
            ["`a.example` belongs to `shop/web`", "`b.example` belongs to `shop/web`"]
        );

        let refused = shell.run("check -m module new.json --set sharedHosts=1").exits(2);
        refused.says("`sharedHosts` must be a list of names");
    }

    fn is_snapshotted(&self) -> bool {
        !self.shell().run("inspect module").exits(0).stdout.contains("every call reruns `load`")
    }

    /// Asserts that each piece of code gives one result in every call and every process.
    fn repeats(&self, codes: &[&str]) {
        let (first, second) = (self.run(&codes.repeat(2)), self.run(codes));
        assert!(!second.iter().any(|outcome| outcome.contains(": ")), "{second:?}");
        assert_eq!(first, [second.clone(), second].concat());
    }

    /// Asserts that `code` traps, and that nothing connects to the server whose port is `PORT`.
    fn cannot_connect(&self, code: &str) {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let code = code.replace("PORT", &server.local_addr().unwrap().port().to_string());
        self.gives(&[(&code, "trap: trapped")]);
        server.set_nonblocking(true).unwrap();
        assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }

    /// Asserts that `endless` runs out of fuel, and that `next` then still gives `1`.
    fn runs_out_of_fuel(&self, endless: &str, next: &str) {
        // On a busy machine, the time would run out before the default fuel.
        let spec = json!({
            "source": {"file": "module"},
            "limits": {"fuel": 200_000_000},
            "grants": {"read": [{"apiGroup": "networking.k8s.io", "kind": "Ingress"}]},
        });
        let module = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": "m"}, "spec": spec});
        let shell = self.shell();
        shell.write("limited.yaml", module.to_string());
        let outcomes = Self::check("limited.yaml", &shell, &[endless, next]);
        assert_eq!(outcomes, ["fuel: ran out of fuel (the limit is 200000000)", "1"]);
    }

    /// Asserts that the exception of `code`, which quotes a Secret's `token`, does not show it.
    fn hides_a_secret(&self, code: &str) {
        let metadata = json!({"name": "s", "annotations": {"code": code}});
        let data = json!({"token": "aHVudGVyMi1odW50ZXIy"});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        let shell = self.shell();
        shell.write("secret.json", secret.to_string());
        let ran = shell.run("check -m module secret.json").exits(2);
        ran.says("Error: cannot use ").never_shows("aHVudGVyMi1odW50ZXIy");
    }
}
