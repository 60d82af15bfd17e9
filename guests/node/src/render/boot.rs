//! Checks the values that are known only at boot, so that none reaches a node unfilled in silence.

use std::collections::BTreeSet;

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::{Diagnostic, Position};
use serde_json::Value;

use super::{
    NodeConfig,
    formats::BootstrapFormat,
    jinja::{self, Kind, Piece, Uses},
    plan::Plan,
    variables,
};
use crate::{
    input::ObjectPath,
    path::Path,
    report::{self, Report},
};

const AS_TEXT: &str = "if it is meant as text, put it between `{% raw %}` and `{% endraw %}`, or \
                       give the file in base64";
const OUTDATED: &str =
    "the module lists none; replace its `base/` with that of `plimsoll new node`";
const EXAMPLE: &str = "cloud-init's values are written like `{{ ds.meta_data.local_hostname }}`";
/// The types whose members are the filters that Jinja has, and the keys of a cloud's metadata.
const FILTERS: &str = "JinjaFilter";
const METADATA: [&str; 2] = ["ds", "meta_data"];
/// What stands between two commands. No valid tag can span it.
const BREAK: &str = ";\n";

/// Every string and key in `value`, with its path.
pub(super) fn strings<'v>(value: &'v Value, at: &Path) -> Vec<(Path, &'v str)> {
    match value {
        Value::String(text) => vec![(at.clone(), text)],
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, it)| strings(it, &at.child(index))).collect()
        }
        Value::Object(map) => (map.iter())
            .flat_map(|(key, it)| [vec![(at.clone(), &key[..])], strings(it, &at.child(key))])
            .flatten()
            .collect(),
        _ => Vec::new(),
    }
}

/// The strings in the settings of the kubelet and of kubeadm.
pub(super) fn settings<'a>(node: &NodeConfig<'a>) -> Vec<(ObjectPath, &'a str)> {
    let Some(location) = node.location.as_ref().filter(|_| !node.input.is_environment()) else {
        let flags = node.location.iter().flat_map(|location| &location.flags);
        return flags.filter_map(|at| Some((at.clone(), node.input.get(at)?.as_str()?))).collect();
    };
    let file = location.config.iter().filter(|at| at.object != location.at.object);
    let within = |at: &ObjectPath| {
        let found = node.input.get(at).map(|value| strings(value, &at.path)).unwrap_or_default();
        let object = at.object;
        found.into_iter().map(move |(path, text)| (ObjectPath { object, path }, text))
    };
    [&location.at].into_iter().chain(file).flat_map(within).collect()
}

/// One text, and what to call it.
struct Subject<'a> {
    node: &'a NodeConfig<'a>,
    name: String,
    position: Position,
    /// No braces are right in a setting, whereas a file may be a template for another program.
    is_setting: bool,
}

/// Checks the settings' tags, and reports the values that `format` cannot fill in.
pub(super) fn check_settings(node: &NodeConfig<'_>, format: &str, report: &mut Report) {
    for (at, text) in settings(node).into_iter().filter(|(_, text)| text.contains('{')) {
        let (name, position) = node.input.locate(&at);
        let subject =
            Subject { node, name: report::quote(&name, "a setting"), position, is_setting: true };
        check(&[(&subject, text)], report);
        let is_afterburn = variables::find(text).iter().any(variables::Variable::is_afterburn);
        let (source, filler) = match is_afterburn {
            true => ("Afterburn", "ignition"),
            false if jinja::has_tags(node.rules, text) => ("cloud-init", "cloud-init"),
            false => continue,
        };
        let problem = subject.problem(&format!(
            "has a value that {source} knows only at boot, and `{format}` does not fill it in"
        ));
        let problem =
            problem.with_help(format!("use the format `{filler}`, or give the value itself"));
        match BootstrapFormat::of(format) {
            // This output is a part, which its user may yet put into a template.
            None => report.warn(problem),
            Some(BootstrapFormat::Boothook) => report.refuse(problem),
            Some(BootstrapFormat::CloudInit) if is_afterburn && !node.runs_envsubst() => {
                report.refuse(problem);
            }
            Some(_) => {}
        }
    }
}

/// Checks the tags in the plan's files, commands and setup.
pub(super) fn check_plan(node: &NodeConfig<'_>, plan: &Plan, report: &mut Report) {
    let subject = |name: String, position: Option<&Position>| {
        let position = position.cloned().unwrap_or_else(|| node.position());
        Subject { node, name, position, is_setting: false }
    };
    for file in &plan.files {
        let position = file.position.as_ref();
        check(&[(&subject(format!("the path of {}", file.name()), position), &file.path)], report);
        if let Some(text) = file.text() {
            check(&[(&subject(file.name(), position), text)], report);
        }
    }
    let commands: Vec<_> = plan
        .given
        .iter()
        .map(|it| (subject(it.name.clone(), it.position.as_ref()), &it.text))
        .collect();
    check(&commands.iter().map(|(it, text)| (it, &text[..])).collect::<Vec<_>>(), report);
    for (path, text) in strings(&plan.setup, &Path::default()) {
        if jinja::has_opener(text) {
            let own = node.spec().filter(|(_, spec)| path.get(spec).is_some_and(|it| it == text));
            let position = own.map(|(at, _)| node.input.locate(&at.join(&path)).1);
            check(&[(&subject(format!("`{path}`"), position.as_ref()), text)], report);
        }
    }
}

/// Refuses the boot-time values in a text that nothing will fill in.
pub(super) fn unfilled(node: &NodeConfig<'_>, text: &str, format: &str, report: &mut Report) {
    if jinja::has_tags(node.rules, text) {
        let message =
            format!("the configuration has Jinja, which `{format}` does not fill in at boot");
        let help =
            "give the values themselves; a file that is meant as it is can be given in base64";
        report.refuse(Diagnostic::new(message).at(node.position()).with_help(help));
    }
}

/// Checks texts that are the lines of one template, so that a block may span them.
fn check(lines: &[(&Subject<'_>, &str)], report: &mut Report) {
    let Some((first, _)) = lines.iter().find(|(_, text)| jinja::has_opener(text)) else { return };
    let text = lines.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(BREAK);
    let pieces = jinja::scan(first.node.rules, &text);
    let locals = jinja::locals(&pieces);
    // Go's `{{ end }}` is Jinja too, so only its neighbours show what it is.
    let is_other_language = pieces.iter().any(|it| it.kind == Kind::Foreign && it.uses().is_none());
    let mut is_unbalanced = !jinja::is_balanced(&pieces);
    let (mut line, mut offset) = (0, 0);
    for piece in &pieces {
        while let Some(rest) = usize::checked_sub(offset, lines[line].1.len() + BREAK.len()) {
            (offset, line) = (rest, line + 1);
        }
        offset += piece.source.len();
        let subject = lines[line].0;
        let malformed =
            |what: &str| subject.problem(what).with_help(format!("{EXAMPLE}; {AS_TEXT}"));
        if piece.kind == Kind::Statement && std::mem::take(&mut is_unbalanced) {
            let problem = subject.problem("has Jinja blocks whose starts and ends do not match");
            report.refuse(problem.with_help("close each with its own `{% end… %}`"));
        }
        match piece.kind {
            Kind::Unclosed => report.refuse(malformed("has a Jinja tag that is never closed")),
            Kind::Text if subject.is_setting && piece.source.contains("{{") => {
                report.refuse(malformed("has `{{` that is never closed"));
            }
            Kind::Value | Kind::Statement => match piece.uses() {
                Some(uses) => subject.uses(&uses, &locals, &pieces, report),
                None => {
                    let shown = report::quote(piece.source, "a tag");
                    report.refuse(malformed(&format!("has {shown}, which is not valid Jinja")));
                }
            },
            Kind::Foreign => subject.foreign(piece, is_other_language, report),
            Kind::Text | Kind::Marker => {}
        }
    }
}

impl Subject<'_> {
    fn problem(&self, text: &str) -> Diagnostic {
        Diagnostic::new(format!("{} {text}", self.name)).at(self.position.clone())
    }

    fn foreign(&self, piece: &Piece<'_>, is_other_language: bool, report: &mut Report) {
        let is_meant = [".meta_data", ".local_hostname", "ds.metadata"];
        // Before anything renders it, the input may be a template for Helm or the like.
        if (self.is_setting && self.node.is_rendered)
            || is_meant.iter().any(|it| piece.source.contains(it))
        {
            let root = piece.uses().and_then(|uses| Some(uses.paths.first()?[0]));
            let fields = self.node.rules.type_named(jinja::VARIABLES).fields.iter().flatten();
            let help = root.and_then(|root| did_you_mean(root, fields.map(|(name, _)| &name[..])));
            let shown = report::quote(piece.source, "a tag");
            let problem =
                self.problem(&format!("has {shown}, which is none of cloud-init's values"));
            let is_outdated = !self.node.rules.types.contains_key(jinja::VARIABLES);
            let otherwise = if is_outdated { OUTDATED } else { EXAMPLE };
            report.refuse(problem.with_help(help.unwrap_or(otherwise.into())));
        } else if !is_other_language {
            // The tag is not shown, since it may be a part of a password.
            let problem = self.problem("has Jinja without cloud-init's values, which stays text");
            report.warn(problem.with_help(format!("{EXAMPLE}; {AS_TEXT}")));
        }
    }

    fn uses(
        &self,
        uses: &Uses<'_>,
        locals: &BTreeSet<&str>,
        all: &[Piece<'_>],
        report: &mut Report,
    ) {
        let filters = &self.node.rules.type_named(FILTERS).choices;
        for filter in uses.filters.iter().filter(|it| !filters.iter().any(|known| known == *it)) {
            let problem =
                self.problem(&format!("uses the filter `{filter}`, which Jinja does not have"));
            let help = did_you_mean(filter, filters.iter().map(String::as_str));
            report.refuse(Diagnostic { help, ..problem });
        }
        let has_default = uses.filters.iter().any(|filter| ["default", "d"].contains(filter));
        let is_tested = |path: &[&str]| {
            let is_test = |it: &&Piece<'_>| it.is_tag() && it.source.contains("defined");
            (all.iter().filter(is_test).filter_map(Piece::uses)).any(|uses| {
                !uses.tests.is_empty() && uses.paths.iter().any(|it| path.starts_with(it))
            })
        };
        for path in uses.paths.iter().filter(|path| !locals.contains(path[0])) {
            match self.look_up(path) {
                // A default stands in for the last key alone. Jinja fails on a key of nothing.
                Some(_) if has_default && self.look_up(&path[..path.len() - 1]).is_none() => {}
                Some(_) if is_tested(path) => {}
                Some(Ok(assumption)) => report.warn(assumption),
                Some(Err(problem)) => report.refuse(problem),
                // Another program's template may have a `region` of its own.
                None if path.len() == 1 && !self.is_setting => {
                    let problem = self
                        .problem(&format!("has `{}`, which is taken to be cloud-init's", path[0]));
                    report.warn(
                        problem.with_help(format!("write `v1.{}` to say so; {AS_TEXT}", path[0])),
                    );
                }
                None => {}
            }
        }
    }

    /// What is assumed about a variable, or what is wrong with it.
    fn look_up(&self, path: &[&str]) -> Option<Result<Diagnostic, Diagnostic>> {
        let rules = self.node.rules;
        let shown = report::quote(&path.join("."), "a value");
        let assumed = |of: &str| {
            let problem = self.problem(&format!("uses {shown}, which {of} is not known to have"));
            problem.with_help("check it on a machine with `cloud-init query`")
        };
        let mut of = rules.type_named(jinja::VARIABLES);
        for (depth, step) in path.iter().enumerate() {
            let (fields, step) = (of.fields.as_ref()?, step.replace('-', "_"));
            let Some(name) = fields.get(&step) else {
                // `local_ipv6` is no misspelling of `local_ipv4`.
                let letters = |it: &str| it.replace(char::is_numeric, "");
                let others = fields.keys().filter(|it| !of.open || letters(it) != letters(&step));
                let help = did_you_mean(&step, others.map(String::as_str));
                if of.open && help.is_none() {
                    return Some(Ok(assumed("the machine's datasource")));
                }
                let problem =
                    self.problem(&format!("uses {shown}, which cloud-init does not have"));
                let hyphens = "Jinja reads `-` in a name as a minus, so write `_`; `cloud-init query \
                               --all` lists a machine's values";
                return Some(Err(problem.with_help(help.unwrap_or(hyphens.into()))));
            };
            let cloud =
                self.node.request.cloud.as_ref().and_then(|name| rules.clouds.get_key_value(name));
            if let Some((name, cloud)) = cloud.filter(|_| path[..depth] == METADATA)
                && cloud.metadata.as_ref().is_some_and(|keys| !keys.contains(&step))
            {
                return Some(Ok(assumed(&format!("cloud-init on `{name}`"))));
            }
            of = rules.type_named(name);
        }
        None
    }
}
