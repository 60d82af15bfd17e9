//! Fills in boot-time values on a machine without cloud-init, from Afterburn's variables.
//!
//! Ignition has no templates, so the script that it runs edits the files first.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_sdk::Diagnostic;

use crate::{
    input::words::quote,
    path::Path,
    render::{
        NodeConfig, boot,
        jinja::{self, Kind, Piece},
        plan::Plan,
        variables,
    },
    report::{self, Report},
};

/// What the unit must wait for and read, on Flatcar and on Fedora CoreOS.
pub(super) const UNIT_LINES: (&str, &str) = (
    " coreos-metadata.service afterburn.service",
    "EnvironmentFile=-/run/metadata/coreos\nEnvironmentFile=-/run/metadata/flatcar\n\
     EnvironmentFile=-/run/metadata/afterburn\n",
);

/// The script's two functions. A value has no character that means anything to sed, YAML or a shell.
const FUNCTIONS: &str = r#"plimsoll_need() {
  case $2 in '' | localhost | *[!A-Za-z0-9._:/@=+-]*) echo "this machine has no usable value for $1" >&2; exit 1 ;; esac
}
plimsoll_fill() {
  if grep -q -- "$3" "$4"; then plimsoll_need "$1" "$2"; sed -i -- "s|$3|$2|g" "$4"; fi
}"#;
/// cloud-init's names for the host name. The short ones end at the first dot.
const HOST_NAMES: [&str; 2] = ["ds.meta_data.hostname", "ds.meta_data.local_hostname"];
const SHORT_HOST_NAME: &str = "v1.local_hostname";

struct Filler<'a> {
    node: &'a NodeConfig<'a>,
    report: &'a mut Report,
    /// The shell's expression for each value, by the variable that will hold it.
    values: BTreeMap<String, (String, String)>,
    uses_afterburn: bool,
}

/// Replaces the plan's tags, and adds the commands that fill them in. Returns whether the script
/// needs Afterburn's variables.
pub(super) fn fill(node: &NodeConfig<'_>, plan: &mut Plan, report: &mut Report) -> bool {
    let names_afterburn = |text: &str| text.contains("COREOS_") || text.contains("AFTERBURN_");
    let texts = plan.files.iter().filter_map(|file| file.text());
    let setup = boot::strings(&plan.setup, &Path::default()).into_iter().map(|it| it.1);
    let uses_afterburn =
        texts.chain(setup).chain(plan.commands.iter().map(String::as_str)).any(names_afterburn);
    let mut filler = Filler { node, report, values: BTreeMap::new(), uses_afterburn };
    let (mut early, mut late) = (BTreeSet::new(), BTreeSet::new());
    for file in &mut plan.files {
        let (Some(text), path) = (file.text(), quote(&file.path)) else { continue };
        let text = filler.replace(&file.name(), text, |variable| {
            early.insert(format!("plimsoll_fill {variable} \"${variable}\" @@{variable}@@ {path}"));
            format!("@@{variable}@@")
        });
        // A script or a unit reads the variables itself.
        if !text.starts_with("#!") && (file.is_generated || !text.contains("[Service]")) {
            for it in variables::find(&text).iter().filter(|it| it.is_afterburn()) {
                let name = it.name;
                let line = format!("plimsoll_fill {name} \"${name}\" '[$]{{{name}}}' {path}");
                if !it.is_plain && file.is_generated {
                    let message = format!(
                        "a setting applies an operator to `{name}`, and only the plain value is filled in"
                    );
                    filler.refuse(
                        message,
                        &format!("export `{name}` with the new value in `preKubeadmCommands`"),
                    );
                } else if it.is_plain {
                    // The user's commands may need their files, and may also set the variable.
                    early.extend(
                        (!file.is_generated).then(|| format!("[ -z \"${name}\" ] || {line}")),
                    );
                    late.insert(line);
                }
            }
        }
        file.content = text.into_bytes();
    }
    for command in &mut plan.commands {
        *command = filler.replace("a command", command, |variable| format!("'\"${variable}\"'"));
    }
    let mut start = Vec::new();
    if !filler.values.is_empty() || !late.is_empty() {
        start.push(FUNCTIONS.into());
    }
    for (variable, (name, value)) in &filler.values {
        start.push(format!("{variable}={value}\nplimsoll_need {name} \"${variable}\""));
    }
    plan.commands.splice(plan.preparation..plan.preparation, late);
    plan.commands.splice(0..0, start.into_iter().chain(early));
    filler.uses_afterburn
}

impl Filler<'_> {
    fn refuse(&mut self, message: String, help: &str) {
        self.report.refuse(Diagnostic::new(message).at(self.node.position()).with_help(help));
    }

    /// `text`, with each value replaced by what `stand_in` makes of its shell variable.
    fn replace(
        &mut self,
        subject: &str,
        text: &str,
        mut stand_in: impl FnMut(&str) -> String,
    ) -> String {
        let mut pieces = jinja::scan(self.node.rules, text);
        jinja::trim(&mut pieces);
        let mut out = String::new();
        for piece in pieces {
            match piece.kind {
                Kind::Marker => {}
                Kind::Value
                    if piece.inside().starts_with(['"', '\''])
                        && piece
                            .uses()
                            .is_some_and(|it| it.paths.is_empty() && it.filters.is_empty()) =>
                {
                    out += &piece.inside()[1..piece.inside().len() - 1];
                }
                Kind::Value | Kind::Statement => match self.variable(&piece) {
                    Some(variable) => out += &stand_in(&variable),
                    None => {
                        let shown = report::quote(piece.source, "Jinja");
                        let help = "use one of Afterburn's variables, such as `${COREOS_EC2_IPV4_LOCAL}`; \
                                    with `--cloud`, some more of cloud-init's values have an equivalent";
                        self.refuse(
                            format!("{subject} has {shown}, for which Ignition has no equivalent"),
                            help,
                        );
                    }
                },
                _ => out += piece.source,
            }
        }
        out
    }

    /// The shell variable for a tag that is nothing but one of cloud-init's values.
    fn variable(&mut self, piece: &Piece<'_>) -> Option<String> {
        let is_lookup = |c: char| c.is_ascii_alphanumeric() || "_.[]'\"-".contains(c);
        let uses =
            piece.uses().filter(|_| piece.is_braces() && piece.inside().chars().all(is_lookup))?;
        let [path] = &uses.paths[..] else { return None };
        let name = format!(
            "{}{}",
            if path.len() == 1 { "v1." } else { "" },
            path.join(".").replace('-', "_")
        );
        // An index would pick a part of the value.
        let keys = piece.inside().split(['.', '[']).count();
        let cloud = self.node.request.cloud.as_ref().and_then(|it| self.node.rules.clouds.get(it));
        let candidates =
            cloud.and_then(|cloud| cloud.afterburn.get(&name)).filter(|it| !it.is_empty());
        let is_host_name = name == SHORT_HOST_NAME || HOST_NAMES.contains(&&name[..]);
        if keys != path.len() || (candidates.is_none() && !is_host_name) {
            return None;
        }
        let (mut value, source) = match candidates {
            Some(names) => {
                self.uses_afterburn = true;
                let value =
                    names.iter().rev().fold(String::new(), |rest, it| format!("${{{it}:-{rest}}}"));
                (value, format!("Afterburn's {}", report::list(names).replace(", ", " or ")))
            }
            None => ("$(uname -n)".to_owned(), "the machine's host name".into()),
        };
        if name == SHORT_HOST_NAME {
            value = format!("$(echo \"{value}\" | cut -d . -f 1)");
        }
        let message = format!("Ignition has no Jinja, so `{name}` is taken to be {source}");
        self.node.warn(
            self.report,
            message,
            "the node stops before kubeadm if it has no such value",
        );
        let variable = format!("plimsoll_{}", name.replace('.', "_"));
        self.values.insert(variable.clone(), (name, value));
        Some(variable)
    }
}
