//! A kubelet's command line, in each of the styles in which documents write one.

use std::{collections::BTreeMap, ops::Range};

use serde_json::{Map, Value, json};

use crate::{
    input::words,
    path,
    placeholders::{self, is_placeholder},
    report,
    rules::{Rules, Scalar, Style, Type},
};

pub(crate) const GATES: &str = "feature-gates";
pub(crate) const LABELS: &str = "node-labels";
pub(crate) const TAINTS: &str = "register-with-taints";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Flag {
    /// The name without leading dashes, and with `_` replaced by `-`, as the kubelet reads it.
    pub(crate) name: String,
    pub(crate) value: String,
    /// The entries or words that it was read from.
    origin: Option<Range<usize>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    /// The flags in order. A removed flag leaves a `None`, so that the others keep their indexes.
    all: Vec<Option<Flag>>,
    /// The indexes in `all` of each name.
    indexes: BTreeMap<String, Vec<usize>>,
}

impl PartialEq for Flags {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Extend<Flag> for Flags {
    fn extend<I: IntoIterator<Item = Flag>>(&mut self, flags: I) {
        for flag in flags {
            self.indexes.entry(flag.name.clone()).or_default().push(self.all.len());
            self.all.push(Some(flag));
        }
    }
}

impl Flag {
    fn new(name: &str, value: String, origin: Range<usize>) -> Result<Self, String> {
        let name = name.trim_start_matches('-').replace('_', "-");
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
        if name.is_empty() || !name.chars().all(is_plain) {
            return Err(format!(
                "has something that is no flag's name as entry {}",
                origin.start + 1
            ));
        }
        if value.contains('\0') {
            return Err(format!("has a NUL character in the value of `{name}`"));
        }
        Ok(Self { name, value, origin: Some(origin) })
    }
}

impl Flags {
    /// Reads `value` in whichever style it has. An error is a phrase to follow the field's name.
    pub(crate) fn read(rules: &Rules, style: Style, value: &Value) -> Result<Self, String> {
        let entry = |index: usize, name: &str, value: &Value| match value {
            Value::Array(_) | Value::Object(_) => Err(format!("must give `{name}` a string")),
            // Parsing has already changed a float's digits: `1.10` became `1.1`.
            Value::Number(n) if n.is_f64() => {
                Err(format!("must give `{name}` its number in quotes"))
            }
            _ => Flag::new(name, path::text(value), index..index + 1),
        };
        let flags: Result<Vec<_>, String> = match value {
            Value::Null => Ok(Vec::new()),
            Value::String(line) if style == Style::Line => {
                let words = words::split(line).map_err(|_| "has a quote that is never closed")?;
                Self::from_words(
                    rules,
                    &words.iter().map(|word| &word.text[..]).collect::<Vec<_>>(),
                )
            }
            Value::Array(_)
                if style == Style::JoinedWords
                    && let Some(line) = joined(value) =>
            {
                return Self::read(rules, Style::Line, &line.into());
            }
            Value::Object(map) => {
                map.iter().enumerate().map(|(i, (name, value))| entry(i, name, value)).collect()
            }
            Value::Array(items) if items.iter().all(Value::is_string) => {
                Self::from_words(rules, &items.iter().filter_map(Value::as_str).collect::<Vec<_>>())
            }
            Value::Array(items) => (items.iter().enumerate())
                .map(|(index, item)| match item["name"].as_str() {
                    Some(name) => entry(index, name, &item["value"]),
                    None => Err(format!("needs a `name` and a `value` in entry {}", index + 1)),
                })
                .collect(),
            _ if matches!(style, Style::Map | Style::DashedMap) => Err("must be a map".into()),
            _ => Err("must be a list".into()),
        };
        let mut all = Self::default();
        all.extend(flags?);
        Ok(all)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Flag> {
        self.all.iter().flatten()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.indexes.is_empty()
    }

    fn from_words(rules: &Rules, words: &[&str]) -> Result<Vec<Flag>, String> {
        let is_flag = |word: &str| word.starts_with('-') && word.parse::<f64>().is_err();
        let (mut flags, mut at) = (Vec::new(), 0);
        while let Some(word) = words.get(at) {
            if *word == "--" && at + 1 == words.len() {
                break;
            }
            if !is_flag(word) {
                return Err(match flags.last().filter(|_| boolean(word).is_some()) {
                    Some(Flag { name, .. }) => format!("needs `=` between `--{name}` and `{word}`"),
                    None => format!("has a word that belongs to no flag, as word {}", at + 1),
                });
            }
            let (name, value) = match word.strip_prefix("-v").filter(|it| !it.is_empty()) {
                Some(level) => ("v", Some(level.trim_start_matches('='))),
                None => word.split_once('=').map_or((*word, None), |(n, v)| (n, Some(v))),
            };
            let dashes = name.len() - name.trim_start_matches('-').len();
            if dashes != 2 && name != "v" && name != "-v" {
                return Err(format!("needs two dashes before the flag in word {}", at + 1));
            }
            let of = rules.flag_type(&name[dashes..].replace('_', "-"));
            let takes_next = value.is_none() && of.is_none_or(|of| of.scalar != Scalar::Boolean);
            let next = words.get(at + 1).filter(|next| takes_next && !is_flag(next));
            if takes_next && of.is_some() && next.is_none() {
                return Err(format!("has no value for `{name}`"));
            }
            let end = at + 1 + usize::from(next.is_some());
            flags.push(Flag::new(name, value.or(next.copied()).unwrap_or("true").into(), at..end)?);
            at = end;
        }
        Ok(flags)
    }

    /// The flags in `style`. A flag that is unchanged from `old` keeps its original text.
    pub(crate) fn write(&self, rules: &Rules, style: Style, old: &Value) -> Value {
        let before = Self::read(rules, style, old).unwrap_or_default();
        let read = before.by_origin();
        let kept =
            |flag: &Flag| flag.origin.clone().filter(|at| read.get(&at.start) == Some(&flag));
        match style {
            Style::Map | Style::DashedMap => {
                let dashes = if style == Style::Map { "" } else { "--" };
                let entry = |(name, value)| (format!("{dashes}{name}"), Value::String(value));
                Value::Object(self.merged(rules).into_iter().map(entry).collect())
            }
            Style::List => {
                let entry = |flag: &Flag| {
                    let item = flag.origin.as_ref().and_then(|origin| old.get(origin.start));
                    let mut item =
                        item.filter(|item| item.is_object()).cloned().unwrap_or_default();
                    path::merge(&mut item, &json!({"name": flag.name, "value": flag.value}));
                    item
                };
                self.iter().map(entry).collect()
            }
            Style::Words => {
                let old = old.as_array().filter(|items| items.iter().all(Value::is_string));
                let words =
                    |flag: &Flag| match old.zip(kept(flag)).and_then(|(old, at)| old.get(at)) {
                        Some(words) => words.to_vec(),
                        None => vec![format!("--{}={}", flag.name, flag.value).into()],
                    };
                self.iter().flat_map(words).collect()
            }
            Style::Line => self.write_line(&before, old.as_str().unwrap_or_default(), " ").into(),
            Style::JoinedWords => match joined(old) {
                Some(_) if *self == before => old.clone(),
                Some(line) => {
                    let line = self.write_line(&before, &line, "\n");
                    line.lines().filter(|entry| !entry.is_empty()).collect()
                }
                None => self.iter().map(word).collect(),
            },
        }
    }

    fn write_line(&self, before: &Self, old: &str, gap: &str) -> String {
        let spans: Vec<_> =
            words::split(old).unwrap_or_default().into_iter().map(|word| word.span).collect();
        let end = spans.last().map_or(0, |span| span.end);
        let mut line = old[..end].to_owned();
        for flag in self.iter().filter(|flag| flag.origin.is_none()) {
            line.extend([gap, &word(flag)]);
        }
        line += &old[end..];

        let (mut out, mut done, now) = (String::new(), 0, self.by_origin());
        for flag in before.iter() {
            let Some(origin) = &flag.origin else { continue };
            let now = now.get(&origin.start).copied();
            if now != Some(flag) {
                let span = spans[origin.start].start..spans[origin.end - 1].end;
                out += &line[done.min(span.start)..span.start];
                done = span.end;
                match now {
                    Some(now) => out += &word(now),
                    None => done += words::close_gap(&mut out, &line[span.end..]),
                }
            }
        }
        out + &line[done..]
    }

    /// The flags that came from the input, by the index of their first entry or word.
    fn by_origin(&self) -> BTreeMap<usize, &Flag> {
        self.iter().filter_map(|flag| Some((flag.origin.as_ref()?.start, flag))).collect()
    }

    /// One value for each flag.
    pub(crate) fn merged(&self, rules: &Rules) -> BTreeMap<String, String> {
        self.indexes
            .keys()
            .filter_map(|name| Some((name.clone(), self.value(rules, name)?)))
            .collect()
    }

    /// The value of a flag. Repeats of a map or list flag are joined; otherwise the last wins.
    pub(crate) fn value(&self, rules: &Rules, name: &str) -> Option<String> {
        let indexes = self.indexes.get(name)?;
        let mut values = indexes.iter().filter_map(|at| Some(&self.all[*at].as_ref()?.value[..]));
        if indexes.len() == 1 {
            return values.next().map(str::to_owned);
        }
        let flag = rules.flags.get(name).filter(|flag| !flag.last_wins);
        let is_many =
            rules.flag_type(name).is_some_and(|it| it.values.is_some() || it.items.is_some());
        match flag.and_then(|flag| flag.join_with.as_deref().or(is_many.then_some(","))) {
            Some(gap) => {
                Some(values.filter(|value| !value.is_empty()).collect::<Vec<_>>().join(gap))
            }
            None => values.next_back().map(str::to_owned),
        }
    }

    /// The values of each flag, as they are given.
    pub(crate) fn occurrences(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        self.iter().for_each(|flag| all.entry(&flag.name[..]).or_default().push(&flag.value[..]));
        all
    }

    /// A flag that is given several different values.
    pub(crate) fn repeated(&self) -> Option<&str> {
        let differ = |values: &[&str]| values.windows(2).any(|pair| pair[0] != pair[1]);
        self.occurrences().into_iter().find(|(_, values)| differ(values)).map(|(name, _)| name)
    }

    pub(crate) fn push(&mut self, name: &str, value: String) {
        self.extend([Flag { name: name.into(), value, origin: None }]);
    }

    /// Sets a flag, removing any repeats, and returns whether anything changed.
    pub(crate) fn set(&mut self, name: &str, value: String) -> bool {
        let Some(indexes) = self.indexes.get_mut(name) else {
            self.push(name, value);
            return true;
        };
        let later = indexes.split_off(1);
        later.iter().for_each(|at| self.all[*at] = None);
        let replace = |flag: &mut Flag| std::mem::replace(&mut flag.value, value) != flag.value;
        self.all[indexes[0]].as_mut().is_some_and(replace) || !later.is_empty()
    }

    pub(crate) fn remove(&mut self, name: &str) -> bool {
        let indexes = self.indexes.remove(name).unwrap_or_default();
        indexes.iter().for_each(|at| self.all[*at] = None);
        !indexes.is_empty()
    }

    /// Sets or removes one gate, and leaves the others as they were written. A malformed
    /// entry stays, so that it is refused.
    pub(crate) fn set_gate(&mut self, rules: &Rules, gate: &str, to: Option<bool>) -> bool {
        let text = self.value(rules, GATES).unwrap_or_default();
        let value = |entry: &str| {
            let (name, value) = entry.split_once('=')?;
            boolean(value.trim()).filter(|_| name.trim() == gate)
        };
        let entries = placeholders::split(&text, ",");
        if entries.iter().copied().filter_map(value).next_back() == to {
            return false;
        }
        let others =
            entries.into_iter().filter(|entry| !entry.trim().is_empty() && value(entry).is_none());
        let entries: Vec<_> =
            others.map(str::to_owned).chain(to.map(|to| format!("{gate}={to}"))).collect();
        self.set(GATES, entries.join(","))
    }
}

fn word(flag: &Flag) -> String {
    format!("--{}={}", flag.name, words::quote_if_split(&flag.value))
}

/// A list of strings as one command line, with each on a line of its own.
fn joined(list: &Value) -> Option<String> {
    let entries: Option<Vec<_>> = list.as_array()?.iter().map(Value::as_str).collect();
    Some(entries?.join("\n"))
}

/// Go's `strconv.ParseInt`, which takes the base from a prefix.
fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        Some(("0o", digits)) => (8, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, &unsigned[..]),
    };
    let has_gap = unsigned.split('_').any(str::is_empty) || digits.starts_with(['+', '-']);
    let number = i64::from_str_radix(&digits.replace('_', ""), radix).ok().filter(|_| !has_gap)?;
    Some(if text.starts_with('-') { -number } else { number })
}

/// Go's `strconv.ParseBool`.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn separator<'r>(rules: &'r Rules, name: &str) -> &'r str {
    rules.flags.get(name).and_then(|flag| flag.separator.as_deref()).unwrap_or("=")
}

/// Converts a flag's value to the type of its config field. A value that does not convert stays
/// text, for the type check to refuse. An error is a phrase to follow the flag's name.
pub(crate) fn parse_value(rules: &Rules, name: &str, text: &str) -> Result<Value, String> {
    let Some(of) = rules.flag_type(name) else { return Ok(text.into()) };
    if let Some(values) = &of.values {
        let (separator, mut map) = (separator(rules, name), Map::new());
        let is_optional = rules.flags.get(name).is_some_and(|flag| flag.value_optional);
        let entries = placeholders::split(text, ",").into_iter().map(str::trim);
        for entry in entries.filter(|entry| !entry.is_empty()) {
            let key = placeholders::split(entry, separator)[0];
            if key == entry && is_placeholder(entry) {
                map.insert(entry.into(), Value::Null);
                continue;
            }
            let value = entry.get(key.len() + separator.len()..).or(is_optional.then_some(""));
            let Some(value) = value.filter(|_| !key.is_empty()) else {
                let entry = report::quote(entry, "an entry");
                return Err(format!(
                    "has {entry}, but its entries are written `NAME{separator}VALUE`"
                ));
            };
            let value = scalar(rules.type_named(values), value.trim());
            // The last entry wins, unless an earlier one is invalid: the kubelet stops there.
            let is_bad = |earlier: &Value| earlier.is_string() && !value.is_string();
            if !map.get(key.trim()).is_some_and(is_bad) {
                map.insert(key.trim().into(), value);
            }
        }
        return Ok(map.into());
    }
    Ok(parse_as(rules, of, text))
}

/// Converts a flag's value to a scalar or a list.
pub(crate) fn parse_as(rules: &Rules, of: &Type, text: &str) -> Value {
    match of.items.as_ref().map(|name| rules.type_named(name)) {
        Some(_) if text.is_empty() => json!([]),
        Some(of) => placeholders::split(text, ",").into_iter().map(|it| scalar(of, it)).collect(),
        None => scalar(of, text),
    }
}

fn scalar(of: &Type, text: &str) -> Value {
    let converted = match of.scalar {
        Scalar::Boolean => boolean(text).map(Value::from),
        Scalar::Integer => integer(text).map(Value::from),
        Scalar::Number => text.parse::<f64>().ok().map(Value::from),
        Scalar::String | Scalar::Any => None,
    };
    converted.unwrap_or_else(|| text.into())
}

/// The reverse of [`parse_value`], with a map's entries sorted.
pub(crate) fn format_value(rules: &Rules, name: &str, value: &Value) -> String {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Null if is_placeholder(key) => key.clone(),
        _ => format!("{key}{}{}", separator(rules, name), path::text(value)),
    };
    match value {
        Value::Object(map) => map.iter().map(entry).collect::<Vec<_>>().join(","),
        Value::Array(items) => items.iter().map(path::text).collect::<Vec<_>>().join(","),
        other => path::text(other),
    }
}
