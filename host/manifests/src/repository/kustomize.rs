//! Runs the user's `kustomize` or `kubectl`, with no plugins and under a time limit.

use std::{
    env,
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use plimsoll_runtime::{disk, redact};

/// The largest builds take a few seconds.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(2);
const MAX_MESSAGE_CHARS: usize = 400;

pub(super) struct Kustomize {
    program: PathBuf,
    subcommand: &'static str,
    may_fetch: bool,
}

impl Kustomize {
    /// Relative folders of the PATH are left out, since they would run a repository's own program.
    pub(super) fn find(may_fetch: bool) -> Option<Self> {
        let path = env::var_os("PATH")?;
        let is_program = |file: &PathBuf| {
            fs::metadata(file).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        [("kustomize", "build"), ("kubectl", "kustomize")].into_iter().find_map(
            |(name, subcommand)| {
                let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
                let program = folders.map(|folder| folder.join(name)).find(is_program)?;
                Some(Self { program, subcommand, may_fetch })
            },
        )
    }

    pub(super) fn may_fetch(&self) -> bool {
        self.may_fetch
    }

    /// Builds `folder`, which is a scratch folder that also takes the program's output. Returns the
    /// YAML, or why there is none.
    pub(super) fn build(&self, folder: &Path, is_unrestricted: bool) -> Result<Vec<u8>, String> {
        let [output, errors] = ["output", "errors"].map(|name| folder.join(name));
        let mut command = Command::new(&self.program);
        command.arg(self.subcommand).arg(folder).stdin(Stdio::null());
        command.args(is_unrestricted.then_some("--load-restrictor=LoadRestrictionsNone"));
        command.env("GIT_TERMINAL_PROMPT", "0");
        if !self.may_fetch {
            // In case a URL was overlooked: Git gets no protocol, and HTTP a proxy that cannot exist.
            command.env("GIT_ALLOW_PROTOCOL", "none").env_remove("NO_PROXY").env_remove("no_proxy");
            command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, "http://127.0.0.1:0")));
        }
        let read = |file| disk::read_limited(file, plimsoll_yaml::MAX_INPUT_BYTES);
        let mut run = || {
            command.stdout(File::create(&output)?).stderr(File::create(&errors)?);
            Ok(match wait(&mut command)? {
                Some(status) if status.success() => Ok(read(&output)?),
                Some(status) => Err(cause(&String::from_utf8_lossy(&read(&errors)?), status)),
                None => Err(format!("it took more than {} seconds", TIME_LIMIT.as_secs())),
            })
        };
        run().unwrap_or_else(|error: io::Error| {
            Err(format!("cannot run `{}`: {error}", self.program.display()))
        })
    }
}

fn wait(command: &mut Command) -> io::Result<Option<ExitStatus>> {
    let (mut child, start) = (command.spawn()?, Instant::now());
    while start.elapsed() < TIME_LIMIT {
        match child.try_wait()? {
            Some(status) => return Ok(Some(status)),
            None => thread::sleep(POLL),
        }
    }
    child.kill()?;
    child.wait().map(|_| None)
}

/// The last link in kustomize's chain of causes. It ends where kustomize starts to quote the input,
/// which may be a Secret.
fn cause(errors: &str, status: ExitStatus) -> String {
    let mut lines = errors.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let Some(line) = lines.next() else { return format!("it ended with {status}") };
    let mut line = line.trim_start_matches("Error: ").trim_start_matches("error: ");
    for link in ["accumulation of path '", "target for path '", "accumulating resources from '"] {
        if let Some((_, rest)) = line.rsplit_once(link).and_then(|(_, it)| it.split_once("': ")) {
            line = rest;
        }
    }
    let blanks = [".[noNs]", ".[noGrp]", ".[noVer]"];
    let line = blanks.iter().fold(line.to_owned(), |line, blank| line.replace(blank, ""));
    let quotes = ["map[", "[", "{", "`", "patch: \"", "patch=", "value ", "invalid utf8"];
    let end = quotes.iter().filter_map(|quote| line.find(quote)).min().unwrap_or(line.len());
    let shown: String = line[..end].chars().take(MAX_MESSAGE_CHARS).collect();
    let more = if shown.len() < line.len() { " …" } else { "" };
    format!("{}{more}", redact::message(shown.trim_end()))
}
