//! `--set KEY=VALUE`, in Helm's notation.
//!
//! A message here names the key and never the value, which may be secret.

use plimsoll_runtime::settings::Settings;
use serde_json::Value;

/// Helm's own limit; a typo such as `a[99999999999]` must not take all memory.
const MAX_INDEX: usize = 65_536;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Typing {
    /// `true`, `false`, `null`, `[]` and plain integers are typed; the rest is text.
    Inferred,
    Text,
    Json,
}

enum Step {
    Key(String),
    Index(usize),
}

/// Makes every assignment in `argument`.
pub(super) fn assign(
    settings: &mut Settings,
    argument: &str,
    typing: Typing,
) -> Result<(), String> {
    let mut root = Value::Object(std::mem::take(settings));
    let mut rest = Some(argument);
    while let Some(text) = rest {
        let (key, text) =
            split_once(text, '=').ok_or("an argument is not of the form `KEY=VALUE`")?;
        let steps = steps(key).ok_or_else(|| format!("`{key}` is not a key such as `a.b[0].c`"))?;
        let value;
        (value, rest) = read_value(text, typing).ok_or_else(|| match typing {
            Typing::Json => format!("the value of `{key}` is not JSON"),
            _ => format!("the list for `{key}` has no closing `}}`"),
        })?;
        *steps.iter().fold(&mut root, descend) = value;
    }
    if let Value::Object(root) = root {
        *settings = root;
    }
    Ok(())
}

/// The JSON pointers of the numbers in `value`, which is at `pointer`.
pub(super) fn integers(value: &Value, pointer: &str) -> Vec<String> {
    let below = |step: &str, value| {
        integers(value, &format!("{pointer}/{}", step.replace('~', "~0").replace('/', "~1")))
    };
    match value {
        Value::Number(_) => vec![pointer.into()],
        Value::Object(all) => all.iter().flat_map(|(key, it)| below(key, it)).collect(),
        Value::Array(all) => {
            all.iter().enumerate().flat_map(|(at, it)| below(&at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    }
}

fn descend<'a>(parent: &'a mut Value, step: &Step) -> &'a mut Value {
    match step {
        Step::Key(key) => {
            if !parent.is_object() {
                *parent = Settings::new().into();
            }
            &mut parent[key]
        }
        Step::Index(index) => {
            let mut items = if let Value::Array(items) = parent.take() { items } else { vec![] };
            items.resize(items.len().max(index + 1), Value::Null);
            *parent = items.into();
            &mut parent[index]
        }
    }
}

fn steps(key: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for part in split(key, '.') {
        let mut brackets = split(part, '[').into_iter();
        steps
            .push(Step::Key(unescape(brackets.next().filter(|name| !name.is_empty())?, ".,=[]\\")));
        for index in brackets {
            let index =
                index.strip_suffix(']')?.parse().ok().filter(|index| *index <= MAX_INDEX)?;
            steps.push(Step::Index(index));
        }
    }
    (steps.len() < plimsoll_yaml::MAX_DEPTH).then_some(steps)
}

/// The value at the start of `text`, and the assignments after it.
fn read_value(text: &str, typing: Typing) -> Option<(Value, Option<&str>)> {
    let (value, rest) = if typing == Typing::Json {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter();
        (stream.next()?.ok()?, text[stream.byte_offset()..].trim_start())
    } else if let Some(list) = text.strip_prefix('{') {
        let (items, rest) = split_once(list, '}')?;
        let items = if items.is_empty() { Vec::new() } else { split(items, ',') };
        (items.into_iter().map(|item| scalar(item, typing)).collect(), rest)
    } else {
        // Helm refuses a comma that no `KEY=` follows; here it is text, as in `\d{1,3}`.
        let mut parts = split(text, ',').into_iter();
        let first = parts.next().map_or(0, str::len);
        let more = parts.take_while(|part| split_once(part, '=').is_none());
        let (value, rest) = text.split_at(more.fold(first, |len, part| len + 1 + part.len()));
        (scalar(value, typing), rest)
    };
    match rest {
        "" => Some((value, None)),
        _ => match rest.strip_prefix(',') {
            Some(rest) => Some((value, Some(rest))),
            // Not a list after all, such as `{x}-suffix`.
            None if typing != Typing::Json => Some((scalar(text, typing), None)),
            None => None,
        },
    }
}

fn scalar(text: &str, typing: Typing) -> Value {
    let typed = match text.to_ascii_lowercase().as_str() {
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        "null" => Some(Value::Null),
        "[]" => Some(Value::Array(Vec::new())),
        // `007` and `+1` would not survive as numbers.
        _ => text.parse::<i64>().ok().filter(|n| n.to_string() == text).map(Value::from),
    };
    typed.filter(|_| typing == Typing::Inferred).unwrap_or_else(|| unescape(text, ",").into())
}

/// Splits at the first `mark` that no backslash escapes.
fn split_once(text: &str, mark: char) -> Option<(&str, &str)> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == mark {
            return Some((&text[..at], &text[at + 1..]));
        } else if c == '\\' {
            chars.next();
        }
    }
    None
}

fn split(mut text: &str, mark: char) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some((part, rest)) = split_once(text, mark) {
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}

/// Helm drops every backslash. Here one stays unless it escapes one of `marks`, so that
/// a regular expression keeps its meaning.
fn unescape(text: &str, marks: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = chars.next_if(|next| c == '\\' && marks.contains(*next));
        plain.push(escaped.unwrap_or(c));
    }
    plain
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn set(argument: &str, typing: Typing) -> Result<Value, String> {
        let mut settings = Settings::new();
        assign(&mut settings, argument, typing).map(|()| settings.into())
    }

    #[test]
    fn reads_helms_notation() {
        for (argument, expected) in [
            ("a.b=c,d=1", json!({"a": {"b": "c"}, "d": 1})),
            ("a=true,b=NULL,c=,d=[]", json!({"a": true, "b": null, "c": "", "d": []})),
            ("a=007,b=1.10,c=yes,d=1e3", json!({"a": "007", "b": "1.10", "c": "yes", "d": "1e3"})),
            ("a=9007199254740993", json!({"a": 9_007_199_254_740_993_i64})),
            ("a={x,2},b={}", json!({"a": ["x", 2], "b": []})),
            ("a[1].b=x,a[0][0]=y", json!({"a": [["y"], {"b": "x"}]})),
            (r"kubernetes\.io/os=a\,b=c", json!({"kubernetes.io/os": "a,b=c"})),
            ("a=b=c==", json!({"a": "b=c=="})),
        ] {
            assert_eq!(set(argument, Typing::Inferred), Ok(expected), "{argument}");
        }
    }

    #[test]
    fn a_pattern_survives() {
        let expected = json!({"re": r"^n\d{1,3}\.example$", "b": r"a\.b"});
        assert_eq!(set(r"re=^n\d{1,3}\.example$,b=a\.b", Typing::Inferred), Ok(expected));
        assert_eq!(set("a={x}-y", Typing::Inferred), Ok(json!({"a": "{x}-y"})));
    }

    #[test]
    fn text_and_json_are_taken_as_they_are() {
        assert_eq!(set("a=true,b=1", Typing::Text), Ok(json!({"a": "true", "b": "1"})));
        assert_eq!(
            set(r#"a={"x":[1,2]},b=0.5"#, Typing::Json),
            Ok(json!({"a": {"x": [1, 2]}, "b": 0.5}))
        );
    }

    #[test]
    fn a_mistake_is_named_without_its_value() {
        for (argument, typing, message) in [
            ("hunter2", Typing::Inferred, "an argument is not of the form `KEY=VALUE`"),
            ("a..b=hunter2", Typing::Inferred, "`a..b` is not a key such as `a.b[0].c`"),
            ("a[65537]=1", Typing::Inferred, "`a[65537]` is not a key such as `a.b[0].c`"),
            ("a={hunter2", Typing::Inferred, "the list for `a` has no closing `}`"),
            ("a=hunter2", Typing::Json, "the value of `a` is not JSON"),
        ] {
            assert_eq!(set(argument, typing), Err(message.into()));
        }
    }
}
