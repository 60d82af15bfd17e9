//! Finds the settings that only a shell or an editor could fill in, where there is none to do so.

use plimsoll_sdk::Diagnostic;
use serde_json::Value;

use super::{
    NodeConfig, boot,
    cluster_api::{is_empty, items},
    formats::BootstrapFormat,
    jinja::{self, Kind},
    kubeadm::PATCHES,
    plan::CLUSTER_API_FILES,
    variables,
};
use crate::{
    input::{
        ObjectPath,
        words::{self, Word},
    },
    path::{self, Path},
    placeholders::is_placeholder,
    report::{self, Report},
};

/// The programs with which a script changes a file.
const EDITORS: [&str; 10] =
    ["awk", "ed", "envsubst", "eval", "gawk", "jq", "perl", "python3", "sed", "yq"];
/// The fields in which a `$` can be meant: a credential plugin's command, and secrets.
const VERBATIM: [&str; 2] = ["kubeConfig", "staticPodURLHeader"];

pub(super) fn check(node: &NodeConfig<'_>, format: &str, report: &mut Report) {
    let is_replaced = |step: &String| step == "discovery" && node.request.join.is_some();
    let is_exempt =
        |at: &ObjectPath| at.path.0.iter().any(|it| VERBATIM.contains(&&it[..]) || is_replaced(it));
    let settings = boot::settings(node).into_iter().filter(|(at, _)| !is_exempt(at));
    let found: Vec<_> =
        settings.filter_map(|(at, text)| Some((at, text, form(node, text)?))).collect();
    let is_data = BootstrapFormat::of(format).is_some();
    if found.is_empty() || (is_data && is_edited(node)) {
        return;
    }
    let help = format!(
        "write the value itself, cloud-init's such as `{{{{ ds.meta_data.local_hostname }}}}`, or with \
         Ignition Afterburn's; or edit `{}` with `sed` in a command before kubeadm",
        CLUSTER_API_FILES[usize::from(format == "ignition")]
    );
    let is_certain = is_data && !runs_unseen_file(node);
    for (at, text, form) in found {
        let (name, position) = node.input.locate(&at);
        let name = report::quote(&name, "a setting");
        let message =
            format!("{name} has {form}, which stays text, since nothing in `{format}` fills it in");
        let problem = Diagnostic::new(message).at(position).with_help(&help);
        if is_certain && !is_path(&at, text) {
            report.refuse(problem)
        } else {
            report.warn(problem)
        }
    }
}

/// Whether each placeholder is in the path of a file or a folder, which may have any character.
fn is_path(at: &ObjectPath, text: &str) -> bool {
    let names_path = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["dir", "file", "path"].iter().any(|end| name.ends_with(end))
    };
    let is_flag_of_path = |word: &Word| word.text.split('=').next().is_some_and(names_path);
    let words = words::split(text).unwrap_or_default();
    let mut with_placeholder = words.iter().filter(|word| is_placeholder(&word.text));
    at.path.0.last().is_some_and(|name| names_path(name))
        || (text.starts_with("--") && with_placeholder.all(is_flag_of_path))
}

/// What `text` has that is left over when cloud-init, Afterburn and clusterctl have had their turn.
fn form(node: &NodeConfig<'_>, text: &str) -> Option<&'static str> {
    if !is_placeholder(text) {
        return None;
    }
    let (mut rest, mut is_raw) = (String::new(), false);
    for piece in jinja::scan(node.rules, text) {
        rest += if piece.kind == Kind::Text && !is_raw { piece.source } else { " " };
        is_raw = piece.kind == Kind::Marker && piece.keyword() == "raw";
    }
    let filled = |it: &variables::Variable<'_>, _: &str| {
        (!it.is_escaped || it.is_afterburn()).then(|| " ".into())
    };
    // Braces that are never closed have a message of their own.
    match variables::rewrite(&rest, filled, str::to_owned).replace("{{", "") {
        rest if !is_placeholder(&rest) => None,
        rest if rest.contains("$(") => Some("a shell's `$(command)`"),
        rest if rest.contains("@@") => Some("a marker like `@@NAME@@`"),
        rest if rest.contains('$') => Some("a shell's variable"),
        _ => Some("a tag that is not Jinja"),
    }
}

/// Whether the commands, files and units name a file with the settings, and a program to edit it.
fn is_edited(node: &NodeConfig<'_>) -> bool {
    let NodeConfig { rules, request, options, .. } = node;
    let own = [&node.input.outer(node.object).value].into_iter().chain(options.setup.values());
    let texts: Vec<_> = (own.flat_map(|it| boot::strings(it, &Path::default())).map(|it| it.1))
        .chain(request.pre_commands.iter().chain(&request.post_commands).map(String::as_str))
        .chain(request.files.iter().map(|file| &file.content[..]))
        .collect();
    let is_held = node.input.objects[node.object].holder.is_some();
    let uses_kubeadm = request.join.is_some()
        || is_held
        || node.location.as_ref().is_some_and(|it| it.phase.is_some());
    let written = rules.templates.iter().flat_map(|(it, _)| &it.files).map(|file| &file.path[..]);
    // Whether a held configuration joins with kubeadm depends on its NodeConfig.
    let mut paths: Vec<_> =
        written.filter(|it| is_held || it.contains("kubeadm") == uses_kubeadm).collect();
    if uses_kubeadm {
        paths.extend(CLUSTER_API_FILES.into_iter().chain([PATCHES, "kubeadm-flags.env"]));
        // Cluster API's kubeadm provider has more files there, which a pattern can match.
        paths.extend((!node.is_rendered).then_some("/run/kubeadm"));
    }
    // Scripts test for kubeadm's file to learn what kind of node they are on.
    let is_test =
        |before: &str| ["[ -f ", "[ -e ", "test -f "].iter().any(|it| before.ends_with(it));
    let names_file = |text: &&str| {
        paths.iter().flat_map(|it| text.match_indices(it)).any(|(at, _)| !is_test(&text[..at]))
    };
    let mut words = texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    texts.iter().any(names_file) && words.any(|word| EDITORS.contains(&word))
}

/// Whether a command names a file that comes encoded or from a Secret, which may do the editing.
fn runs_unseen_file(node: &NodeConfig<'_>) -> bool {
    node.spec().is_some_and(|(_, spec)| {
        let commands: String =
            items(&spec["preKubeadmCommands"]).filter_map(Value::as_str).collect();
        let is_unseen =
            |file: &&Value| !is_empty(&file["contentFrom"]) || !is_empty(&file["encoding"]);
        items(&spec["files"])
            .filter(is_unseen)
            .any(|file| commands.contains(&path::text(&file["path"])))
    })
}
