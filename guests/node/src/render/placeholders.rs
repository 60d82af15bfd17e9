//! Decides whether the input is a template for clusterctl, whose placeholders must stay visible.
//!
//! In a file or a command, `${NAME}` may as well be the shell's. So the evidence is a placeholder
//! anywhere else, or clusterctl's `$${NAME}`.

use std::collections::BTreeSet;

use plimsoll_sdk::Diagnostic;

use super::{NodeConfig, boot, plan::Plan, variables};
use crate::{
    path::Path,
    report::{self, Report},
};

/// The variables that a script has without setting them.
const ENVIRONMENT: [&str; 12] = [
    "BASH_SOURCE",
    "HOME",
    "HOSTNAME",
    "IFS",
    "LINENO",
    "PATH",
    "PIPESTATUS",
    "PWD",
    "RANDOM",
    "SECONDS",
    "TMPDIR",
    "USER",
];
/// The most names that a message lists.
const MAX_LISTED: usize = 5;

pub(super) fn is_template(node: &NodeConfig<'_>, plan: &Plan) -> bool {
    let has_placeholder = |text: &str| variables::find(text).iter().any(|it| it.is_placeholder());
    let has_escape = |text: &str| variables::find(text).iter().any(|it| it.is_escaped);
    let object = &node.input.objects[node.object].value;
    let names = [&object["metadata"]["name"], &object["metadata"]["namespace"]];
    let is_fixed_text = |path: &Path| {
        !["ignition", "bootCommands"].contains(&path.0.first().map_or("", String::as_str))
    };
    let setup = boot::strings(&plan.setup, &Path::default());
    let scripts =
        plan.files.iter().filter_map(|file| file.text()).filter(|it| it.starts_with("#!"));
    // A command may fill kubeadm's file in from its own environment.
    let is_filled_at_boot = node.runs_envsubst();
    boot::settings(node)
        .into_iter()
        .any(|(_, text)| has_escape(text) || (has_placeholder(text) && !is_filled_at_boot))
        || names.iter().filter_map(|name| name.as_str()).any(has_placeholder)
        || setup.iter().any(|(path, text)| is_fixed_text(path) && has_placeholder(text))
        || plan.files.iter().any(|file| file.pending.is_some() || has_placeholder(&file.path))
        || scripts.chain(plan.commands.iter().map(String::as_str)).any(has_escape)
}

fn listed(names: &BTreeSet<&str>) -> String {
    let shown = report::list(names.iter().filter(|name| report::may_show(name)).take(MAX_LISTED));
    match names.len().saturating_sub(MAX_LISTED) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Says that the output is not ready for a machine until clusterctl has filled it in.
pub(super) fn announce(node: &NodeConfig<'_>, output: &str, is_in_urls: bool, report: &mut Report) {
    let (escaped, pending): (Vec<_>, Vec<_>) =
        variables::find(output).into_iter().partition(|it| it.is_escaped);
    let names: BTreeSet<_> =
        pending.iter().filter(|it| it.is_placeholder()).map(|it| it.name).collect();
    let message = match (names.is_empty(), escaped.is_empty()) {
        (true, true) => return,
        (true, false) => "the output keeps `$$`, which clusterctl turns into `$`".into(),
        (false, _) => format!("the output keeps clusterctl's placeholders: {}", listed(&names)),
    };
    let urls = "; Ignition's files are URLs, so percent-encode a value that has a space or `%`";
    let help = "fill them in with `clusterctl generate yaml` before a machine gets it";
    node.warn(report, message, &format!("{help}{}", if is_in_urls { urls } else { "" }));
}

/// Warns of variables that the output has encoded, and that nothing in the plan sets.
pub(super) fn warn_of_hidden(
    node: &NodeConfig<'_>,
    plan: &Plan,
    output: &[u8],
    report: &mut Report,
) {
    let files = plan.files.iter().filter(|file| !file.is_generated).filter_map(|file| file.text());
    let texts: Vec<_> = files.chain(plan.commands.iter().map(String::as_str)).collect();
    let output = String::from_utf8_lossy(output);
    let mut accounted: BTreeSet<_> = variables::find(&output).iter().map(|it| it.name).collect();
    accounted.extend(ENVIRONMENT);
    for text in &texts {
        // A script that sets a variable has its name somewhere without a `$`.
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_${#".contains(c));
        accounted.extend(words);
    }
    let is_upper_case =
        |name: &&str| name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
    let found =
        texts.iter().flat_map(|text| variables::find(text)).filter(|it| it.is_placeholder());
    let names: BTreeSet<_> = found
        .map(|it| it.name)
        .filter(is_upper_case)
        .filter(|it| !accounted.contains(it))
        .collect();
    if !names.is_empty() {
        let message = format!(
            "the output encodes {}, taken to be variables of the node's shell",
            listed(&names)
        );
        let help = "if they are clusterctl's placeholders, fill them in first";
        report.warn(Diagnostic::new(message).at(node.position()).with_help(help));
    }
}
