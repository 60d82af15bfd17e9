//! The project file, which holds the flags of `check` for a repository.
//!
//! Each key under `check` is the name of a long flag. The file's values are added to the command
//! line, so a new flag needs no code here unless a repository must not be able to set it.

use std::{
    any::TypeId,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgAction, ArgMatches, Command, Parser, error::ErrorKind, parser::ValueSource};
use plimsoll_contract::Diagnostic;
use plimsoll_engine::check_version;
use plimsoll_manifests::{STDIN, paths, read_file};
use plimsoll_yaml::{Field, Labels};
use serde_json::Value;

use super::report;
use crate::{Error, Result, ci::Format, flags::keyless::is_root_text};

const NAMES: [&str; 2] = [".plimsoll.yaml", ".plimsoll.yml"];
const VERSION: u64 = 1;
/// The key of the positional arguments.
const PATHS: &str = "paths";

/// Flags that act outside the repository or with the user's credentials, and why. Checking a clone
/// of someone else's repository must be safe.
const COMMAND_LINE_ONLY: [(&[&str], &str); 4] = [
    (&["live", "kubeconfig", "context"], "it connects to a cluster with the user's credentials"),
    (&["fetch-remote-bases", "registry-ca", "registry-mirror"], "it decides which hosts to trust"),
    (&["update-baseline", "prune-baseline"], "it rewrites a file"),
    (&["project", "no-project", "project-exclude", "help"], "it is about the command line itself"),
];

/// Flags that say who may sign. Any of them on the command line replaces all of them in the file,
/// and its `trusted-root`, or a change to the repository could add a signer to those of its CI.
const SIGNERS: [&str; 5] = [
    "trusted-key",
    "certificate-identity",
    "certificate-identity-regexp",
    "certificate-oidc-issuer",
    "certificate-oidc-issuer-regexp",
];
const TRUSTED_ROOT: &str = "trusted-root";

/// Parses the command line, with the project file's flags if the command takes a project file.
///
/// `partial` has only some commands, and is tried first. Help and errors come from the whole `Cli`.
pub(crate) fn parse<Cli: Parser>(partial: Command) -> Result<Cli> {
    let mut arguments: Vec<_> = env::args_os().collect();
    let matches = (partial.try_get_matches_from(&arguments))
        .unwrap_or_else(|_| Cli::command().get_matches_from(&arguments));
    let project = matches.subcommand().and_then(|(name, given)| Some((name, given, find(given)?)));
    let Some((name, given, file)) = project else {
        return Ok(Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()));
    };
    let mut root = Cli::command();
    root.build();
    let project = Project { root: &root, name, given, file: &file };
    let (flags, paths) = project.arguments().map_err(|problem| {
        let format = given.try_get_one::<Format>("output").ok().flatten();
        report::print_error(Error::from(problem), format.copied().unwrap_or_default())
    })?;
    let end = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
    arguments.splice(end..end, flags);
    arguments.extend(paths);
    Ok(Cli::parse_from(arguments))
}

fn find(given: &ArgMatches) -> Option<PathBuf> {
    if *given.try_get_one::<bool>("no_project").ok()?? {
        return None;
    }
    given.get_one::<PathBuf>("project").cloned().or_else(|| {
        let here = env::current_dir().ok()?;
        let mut files =
            paths::up_to_repository(&here).flat_map(|it| NAMES.map(|name| it.join(name)));
        files.find(|file| file.is_file()).map(|file| paths::relative(&file, &here))
    })
}

struct Project<'a> {
    root: &'a Command,
    /// The command that runs, which takes the keys that it has flags for.
    name: &'a str,
    given: &'a ArgMatches,
    file: &'a Path,
}

fn key_of(flag: &Arg) -> &str {
    flag.get_long().unwrap_or(flag.get_id().as_str())
}

impl Project<'_> {
    fn flags_of(&self, command: &str) -> impl Iterator<Item = &Arg> {
        self.root.find_subcommand(command).into_iter().flat_map(Command::get_arguments)
    }

    /// The flags and the paths that the file adds to the command line.
    fn arguments(&self) -> Result<(Vec<OsString>, Vec<OsString>), Diagnostic> {
        let (name, bytes) = read_file(self.file)?;
        let document = plimsoll_yaml::read_one(&bytes).map_err(|error| error.diagnostic(&name))?;
        let empty = || Diagnostic::new(format!("`{name}` is empty")).with_help("add `version: 1`");
        let document = document.ok_or_else(empty)?;
        let root = Field::root(&name, &document, Labels::Path);
        check_version(&root, VERSION)?;
        root.only(&["version", "check"])?;
        let section = root.optional("check");
        if let Some(section) = &section {
            section.only(&Vec::from_iter(self.flags_of("check").map(key_of)))?;
        }
        let (mut flags, mut paths) = (Vec::new(), Vec::new());
        if !self.is_given("project") {
            flags.push(long("project", self.file.into()));
        }
        let are_signers_given = SIGNERS.iter().any(|key| self.is_given(key));
        for flag in self.flags_of("check") {
            let key = key_of(flag);
            let Some(field) = section.as_ref().and_then(|it| it.optional(key)) else { continue };
            let values = self.values(flag, &field)?;
            let is_taken = self.flags_of(self.name).any(|own| key_of(own) == key);
            match key {
                _ if !is_taken || (key == "output" && self.name != "check") => {}
                "exclude" => flags.extend(values.into_iter().map(|it| long("project-exclude", it))),
                _ if self.is_given(key) => {}
                _ if are_signers_given && (SIGNERS.contains(&key) || key == TRUSTED_ROOT) => {}
                PATHS => paths = values,
                _ if flag.get_action().takes_values() => {
                    flags.extend(values.into_iter().map(|value| long(key, value)));
                }
                _ => flags.extend(field.boolean()?.then(|| format!("--{key}").into())),
            }
        }
        if paths.is_empty()
            && !self.is_given(PATHS)
            && self.flags_of(self.name).any(|it| key_of(it) == PATHS)
        {
            paths.push(self.path("."));
        }
        Ok((flags, paths))
    }

    /// Whether the command line or the environment sets the flag.
    fn is_given(&self, key: &str) -> bool {
        let flag = self.flags_of(self.name).find(|flag| key_of(flag) == key);
        let source = flag.and_then(|flag| self.given.value_source(flag.get_id().as_str()));
        source.is_some_and(|source| source != ValueSource::DefaultValue)
    }

    /// Checks the values of `flag`, and returns them as they would be typed in the current folder.
    fn values(&self, flag: &Arg, field: &Field<'_>) -> Result<Vec<OsString>, Diagnostic> {
        let key = key_of(flag);
        if let Some((_, why)) = COMMAND_LINE_ONLY.iter().find(|(keys, _)| keys.contains(&key)) {
            let problem = field.error(&format!("cannot be set in a project file, since {why}"));
            return Err(problem.with_help(format!("give `--{key}` on the command line")));
        }
        if !flag.get_action().takes_values() {
            return field.boolean().map(|_| Vec::new());
        }
        let is_list = matches!(flag.get_action(), ArgAction::Append) && field.value.is_array();
        let fields = if is_list { field.items()? } else { vec![field.clone()] };
        fields.iter().map(|field| self.value(flag, field)).collect()
    }

    fn value(&self, flag: &Arg, field: &Field<'_>) -> Result<OsString, Diagnostic> {
        let (key, text) = match field.value {
            Value::String(text) => (key_of(flag), text.as_str()),
            Value::Array(_) | Value::Object(_) => {
                let form =
                    flag.get_value_names().and_then(<[_]>::first).map_or("text", |it| it.as_str());
                return Err(field.error(&format!("must be a string of the form {form}")));
            }
            // YAML reads the version 1.30 as the number 1.3.
            _ => (key_of(flag), field.text()?),
        };
        let is_path = flag.get_value_parser().type_id() == TypeId::of::<PathBuf>()
            || (key == "module" && !text.starts_with("builtin:") && !text.starts_with("oci://"))
            || (key == "trusted-key" && !text.contains("-----"))
            || (key == TRUSTED_ROOT && !is_root_text(text));
        if !is_path {
            return self.check(key, text, field).map(|()| text.into());
        }
        if field.text()? == STDIN {
            return Err(
                field.error("cannot be `-`, since a project file does not read standard input")
            );
        }
        let (folder, path) = (paths::real(Path::new(&self.path("."))), self.path(text));
        match key == "baseline" && !paths::real(Path::new(&path)).starts_with(folder) {
            true => Err(field.error("must be in the project's folder, since `check` may write it")),
            false => Ok(path),
        }
    }

    /// Lets the flag's own parser judge `text`, so that a mistake is reported in the file.
    fn check(&self, key: &str, text: &str, field: &Field<'_>) -> Result<(), Diagnostic> {
        let Some(check) = self.root.find_subcommand("check").cloned() else { return Ok(()) };
        match check.try_get_matches_from(["check".into(), long(key, text.into())]) {
            Err(error)
                if matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation) =>
            {
                let rendered = error.to_string();
                let lines = rendered.lines().take_while(|line| !line.is_empty()).map(str::trim);
                let cause = lines.collect::<Vec<_>>().join(" ");
                Err(field.error("is not valid").with_help(cause.trim_start_matches("error: ")))
            }
            _ => Ok(()),
        }
    }

    /// The way from the current folder to what the file calls `text`.
    fn path(&self, text: &str) -> OsString {
        if Path::new(text).is_absolute() {
            return text.into();
        }
        let path = paths::from_here(&paths::absolute(&self.file.with_file_name(text)));
        // As an argument, a leading dash would start a flag.
        let is_dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        if is_dashed { Path::new(".").join(path) } else { path }.into()
    }
}

fn long(key: &str, value: OsString) -> OsString {
    OsString::from_iter([format!("--{key}=").into(), value])
}
