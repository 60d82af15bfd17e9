//! Advice for misspelt names, and for Helm syntax used by mistake.

use plimsoll_sdk::contract::suggest::did_you_mean;

pub(crate) const NO_ESCAPING: &str =
    "a value is never read as YAML; to make a tree of text, pass it through `from_yaml`";

const NO_INDENT: &str = "leave it out: maps, lists, macros and includes are indented for you";

pub(crate) fn filter(name: &str, filters: &[&str]) -> Option<String> {
    let ours = match name {
        "indent" | "nindent" => return Some(NO_INDENT.into()),
        "safe" | "escape" | "e" | "tpl" => return Some(NO_ESCAPING.into()),
        "quote" | "squote" => {
            return Some("put the tag in quotes, as in `\"{{ values.tag }}\"`".into());
        }
        "b64enc" | "base64" => "b64encode",
        "b64dec" => "b64decode",
        "sha256sum" | "hash" => "sha256",
        "trunc" => "truncate_name",
        "toString" => "string",
        "toPrettyJson" | "to_nice_json" | "pprint" => "to_json(indent=2)",
        "to_nice_yaml" => "to_yaml",
        "mergeOverwrite" | "combine" => "merge",
        "semverCompare" | "semver_compare" => "semver_matches",
        "printf" => "format",
        "len" => "length",
        "mandatory" => "required",
        _ => return did_you_mean(name, filters.iter().copied()),
    };
    Some(format!("use `{ours}`"))
}

/// Advice for a line that does not parse.
pub(crate) fn syntax(line: &str) -> Option<&'static str> {
    let (_, tag) = line.split_once("{{").or_else(|| line.split_once("{%"))?;
    let bare_argument = tag.split('|').skip(1).any(|filter| {
        let rest =
            filter.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        rest.trim_start().starts_with(|c: char| c.is_alphanumeric() || "\"'".contains(c))
    });
    helm(line)
        .or(bare_argument
            .then_some("a filter's arguments go in parentheses, as in `default(\"a\")`"))
}

/// Advice for a line with a Go template tag.
pub(crate) fn helm(line: &str) -> Option<&'static str> {
    let (_, tag) = line.split_once("{{").or_else(|| line.split_once("{%"))?;
    let tag = tag.trim_start_matches(['-', ' ']);
    let keyword = tag.split([' ', '}']).next().filter(|_| line.contains("{{"));
    let mentions = |words: &[&str]| words.iter().any(|word| tag.contains(word));
    Some(match keyword {
        Some("if" | "else" | "end" | "range" | "with") => {
            "write `{% if x %}` to `{% endif %}`, or `{% for x in list %}` to `{% endfor %}`"
        }
        Some("define" | "include" | "template") => {
            "write `{% macro name() %}` and `{{ name() }}`, or `{% include \"_file.yaml\" %}`"
        }
        _ if tag.starts_with("/*") => "write a comment as `{# ... #}`",
        _ if mentions(&[".Values"]) => "write `values.name` for Helm's `.Values.name`",
        _ if mentions(&[".Release", ".Chart"]) => RELEASE,
        _ if mentions(&["nindent", "indent "]) => NO_INDENT,
        _ if tag.starts_with(['.', '$']) => {
            "put text that is meant for another program between `{% raw %}` and `{% endraw %}`"
        }
        _ => return None,
    })
}

const RELEASE: &str =
    "write `namespace`, `module.name` or `module.version` for Helm's `.Release` and `.Chart`";

pub(crate) fn variable(name: &str) -> Option<&'static str> {
    match name {
        "Release" | "Chart" | "release" | "chart" => Some(RELEASE),
        "null" | "nil" => Some("write `none`"),
        _ => None,
    }
}

pub(crate) fn function(name: &str, source: &str) -> String {
    match name {
        "lookup" | "now" | "randAlphaNum" | "uuidv4" => {
            "a module sees no cluster, clock or randomness; pass it as a value".into()
        }
        "required" | "default" => format!("it is a filter, as in `values.name | {name}(...)`"),
        _ => did_you_mean(
            name,
            declared(source).chain(["range", "dict", "namespace", "fail", "file"]),
        )
        .unwrap_or_else(|| "import a macro with `{% from \"_file\" import name %}`".into()),
    }
}

pub(crate) fn method(name: &str) -> Option<String> {
    match name {
        "items" | "keys" | "values" | "upper" | "lower" | "split" | "replace" | "join"
        | "format" => Some(format!("use the filter `| {name}`")),
        "get" => Some("write `map.key | default(...)`".into()),
        "strip" => Some("use the filter `| trim`".into()),
        "startswith" => Some("use the test `is startingwith(...)`".into()),
        "endswith" => Some("use the test `is endingwith(...)`".into()),
        _ => None,
    }
}

/// The names that a template appears to declare.
pub(crate) fn declared(source: &str) -> impl Iterator<Item = &str> {
    let words = |tag| {
        str::split(tag, |c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
    };
    let tags = source.split("{%").skip(1).filter_map(|tag| tag.split("%}").next());
    tags.filter_map(|tag| tag.split(['=', '|']).next()?.split(" in ").next())
        .filter(move |tag| {
            matches!(words(tag).next(), Some("set" | "for" | "macro" | "from" | "import" | "with"))
        })
        .flat_map(move |tag| words(tag).skip(1))
}
