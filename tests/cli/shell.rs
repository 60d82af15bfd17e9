//! A scratch folder to run `plimsoll` in.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

/// Denies a Pod with a container whose image ends in `:latest`.
pub(crate) const NO_LATEST: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-latest
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  validations:
    - expression: object.spec.containers.all(c, !c.image.endsWith(':latest'))
      message: images must be pinned
";

/// A Pod of eight lines.
pub(crate) fn pod(name: &str, tag: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n  containers:\n  - name: app\n    image: app:{tag}\n"
    )
}

/// The absolute path of something in the repository.
pub(crate) fn repository(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).display().to_string()
}

/// The path of something in the outside test data.
pub(crate) fn corpus(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("PLIMSOLL_CORPUS").expect("PLIMSOLL_CORPUS is not set")).join(path)
}

pub(crate) struct Shell(TempDir);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Shell {
    /// A new folder that holds `files`.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| shell.write(path, text));
        shell
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    /// Replaces text that must be there.
    pub(crate) fn edit(&self, path: &str, from: &str, to: &str) {
        let text = String::from_utf8(self.read(path)).unwrap();
        assert!(text.contains(from), "{path} has no `{from}`");
        self.write(path, text.replacen(from, to, 1));
    }

    /// Runs `plimsoll` with arguments that hold no spaces.
    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.pipe(&arguments.split(' ').collect::<Vec<_>>(), b"")
    }

    pub(crate) fn pipe(&self, arguments: &[&str], stdin: &[u8]) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        // A command that fails early never reads its input.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        Ran::of(child.wait_with_output().unwrap())
    }

    /// The command has an empty `PATH`, which shows that it needs no toolchain.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
        command.args(arguments).current_dir(&self.0).env_clear().env("PATH", "");
        command.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

impl Ran {
    pub(crate) fn of(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output holds `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "stdout has no `{text}`:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr has no `{text}`:\n{}", self.stderr);
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub(crate) fn never_shows(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` is in {self:#?}"
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// One field of each entry in `results`.
    #[track_caller]
    pub(crate) fn column(&self, field: &str) -> Value {
        self.json()["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result[field].clone())
            .collect()
    }
}

/// [`NO_LATEST`] with another test, for every operation on `resources` of any group.
pub(crate) fn policy(resources: &str, expression: &str) -> String {
    let test = "object.spec.containers.all(c, !c.image.endsWith(':latest'))";
    let policy = NO_LATEST.replace(test, &serde_json::json!(expression).to_string());
    let policy = policy.replace("['']", "['*']").replace("[CREATE, UPDATE]", "['*']");
    policy
        .replace("pods, pods/ephemeralcontainers", resources)
        .replace("images must be pinned", "refused")
}

/// The mutating policy `name`, for new Pods and Secrets. A list is a JSON Patch.
pub(crate) fn mutation(name: &str, expression: &str) -> String {
    let (patch_type, field) = match expression.starts_with('[') {
        true => ("JSONPatch", "jsonPatch"),
        false => ("ApplyConfiguration", "applyConfiguration"),
    };
    format!(
        "---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {{name: {name}}}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods, secrets]}}]
  mutations:
  - patchType: {patch_type}
    {field}: {{expression: {}}}
",
        serde_json::json!(expression)
    )
}
