//! Recognizes text that another tool fills in: placeholders in values, and whole templates.

use std::path::Path;

use super::charts::is_in_templates;
use crate::files::name;

/// How each kind of placeholder opens and closes, and the characters that a name may have beside
/// letters and digits. `None` is any character.
const BRACKETS: [(&str, &str, Option<&str>); 7] = [
    ("${", "}", None),
    ("{{", "}}", None),
    ("$(", ")", Some("_-.")),
    ("<", ">", Some("_-. ")),
    ("__", "__", Some("_")),
    ("%%", "%%", Some("_")),
    ("#{", "}", Some("_-.")),
];

/// A quick test of a whole object's text. If it fails, no value has a placeholder.
pub(super) fn may_have_placeholder(text: &str) -> bool {
    text.contains('$') || BRACKETS.iter().any(|(open, ..)| text.contains(open))
}

/// Whether `text` has a placeholder such as `${NAME}`, `$NAME`, `{{ name }}` or `<name>`.
pub(super) fn has_placeholder(text: &str) -> bool {
    let is_bracketed = |(open, close, marks): &(&str, &str, Option<&str>)| {
        let fits = |c: char| marks.is_none_or(|it| c.is_ascii_alphanumeric() || it.contains(c));
        let mut rest = text;
        while let Some((_, opened)) = rest.split_once(open) {
            let Some((inside, after)) = opened.split_once(close) else { break };
            // These two are what a Go template prints for a value that is missing.
            if is_name(inside, fits) && !["nil", "no value"].contains(&inside) {
                return true;
            }
            rest = after;
        }
        false
    };
    let is_variable = |rest: &str| {
        let is_part = |byte: &u8| byte.is_ascii_uppercase() || *byte == b'_';
        rest.bytes().take(2).filter(is_part).count() == 2
    };
    // An expression of Chainsaw.
    let is_expression = text.starts_with('(') && text.ends_with(')') && text.contains('$');
    is_expression || BRACKETS.iter().any(is_bracketed) || text.split('$').skip(1).any(is_variable)
}

fn is_name(text: &str, fits: impl Fn(char) -> bool) -> bool {
    text.contains(|c: char| c.is_ascii_alphabetic()) && text.chars().all(fits)
}

/// Whether the whole file is a template, even if it parses: of ytt, which keeps its code in comments,
/// or of one of Plimsoll's render modules.
pub(super) fn is_template(file: &Path, text: &str) -> bool {
    let marks = ["#@ load(", "#@overlay/", "#@data/values"];
    // An indented mark may be in a string, such as a ConfigMap's data.
    let is_marked = |line: &str| marks.iter().any(|mark| line.starts_with(mark));
    (text.contains("#@") && text.lines().any(is_marked))
        || (has_tag(text) && is_in_templates(file, "module.yaml"))
}

fn has_tag(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// Whether the document `text` of `file` fails to parse because another tool has yet to fill it in.
/// `line` is the error's, from 0, and `is_for_kubectl` says whether kubectl might read it anyway.
pub(super) fn explains_error(file: &Path, text: &str, line: usize, is_for_kubectl: bool) -> bool {
    // The parser may notice a line with no `:` only on the next one.
    let near = || text.lines().skip(line.saturating_sub(1)).take(line.min(1) + 1);
    // Elsewhere in a line, a variable is valid YAML.
    let has_variable = |line: &str| {
        line.split_once("${").is_some_and(|(before, _)| {
            before.trim().is_empty() || (before.contains(['{', '[']) && !before.contains('"'))
        })
    };
    // Only a chart can render these, so outside one they are left over by mistake.
    let is_helm = || [".Values.", ".Release.", ".Chart."].iter().any(|it| text.contains(it));
    match is_named_as_template(file) {
        _ if near().any(has_variable) => true,
        true => near().any(has_tag) || (has_tag(text) && !is_for_kubectl),
        false => has_tag(text) && !is_for_kubectl && !is_helm(),
    }
}

fn is_named_as_template(file: &Path) -> bool {
    const WORDS: [&str; 7] = ["template", "templates", "tmpl", "tpl", "gotmpl", "j2", "jinja"];
    let is_in_templates = file.ancestors().skip(1).any(|folder| folder.ends_with("templates"));
    is_in_templates || name(file).split(['-', '_', '.']).any(|word| WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::has_placeholder;

    #[test]
    fn tells_placeholders_from_other_text() {
        for text in ["${A}", "a.${b:=c}", "$(NAME)", "$NAME-a", "{{ .a }}", "<your name>", "__A__"]
        {
            assert!(has_placeholder(text), "{text}");
        }
        for text in [
            "$",
            "a$b",
            "$5",
            "${",
            "a<1>",
            "a__b",
            "<a@b>",
            "$(a b)",
            "{}",
            "100%",
            "<nil>",
            "a:<no value>",
        ] {
            assert!(!has_placeholder(text), "{text}");
        }
    }
}
