//! Environment files: systemd's, a shell's, or the assignments in front of a legacy command.

use std::{collections::BTreeMap, ops::Range};

use serde_json::Value;

use super::{
    align::{align, flag_name},
    words,
};

pub(super) struct Assignment {
    pub(super) name: String,
    pub(super) value: String,
    /// What is replaced if the value changes.
    pub(super) span: Range<usize>,
    /// Whether the value is added to the variable's earlier one.
    pub(super) appends: bool,
    /// The text that gives a new value, in place of the old text.
    pub(super) write: fn(&Self, old: &str, new: &str) -> String,
}

/// The name that `word` assigns or appends to, if it does.
pub(super) fn assigned(word: &str) -> Option<&str> {
    let (name, value) = word.split_once('=')?;
    let name = name.strip_suffix('+').unwrap_or(name);
    // The last line of a key in base64 is no name, and must not be shown as one.
    (words::is_name(name) && value != "=").then_some(name)
}

/// Whether `text`, whose first line of content is `first`, is an environment file, or a command
/// that assigns one of the `known` variables.
pub(super) fn is_meant(text: &str, first: &str, known: impl Fn(&str) -> bool) -> bool {
    let is_program = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') && !word.contains(':')
    };
    assigned(first.strip_prefix("export ").unwrap_or(first)).is_some()
        || (first.split_whitespace().next().is_some_and(is_program)
            && read(text).is_ok_and(|all| all.iter().any(|it| known(&it.name))))
}

/// The assignments in `text`. An error is the offset of a quote that is never closed.
pub(super) fn read(text: &str) -> Result<Vec<Assignment>, usize> {
    let (mut all, mut may_continue) = (Vec::<Assignment>::new(), false);
    for word in words::split(text)? {
        may_continue &= !word.starts_line;
        match (assigned(&text[word.span.clone()]), all.last_mut()) {
            (Some(name), _) => {
                let has_plus = word.text[name.len()..].starts_with('+');
                let length = name.len() + 1 + usize::from(has_plus);
                let span = word.span.start + length..word.span.end;
                let own = own_reference(name, &text[span.clone()]).map_or(0, str::len);
                let (value, appends) = (word.text[length + own..].into(), has_plus || own > 0);
                may_continue = text[span.clone()].starts_with('-');
                all.push(Assignment { name: name.into(), value, span, appends, write: quoted });
            }
            // systemd takes the rest of the line, where a shell would need quotes.
            (None, Some(last)) if may_continue => {
                last.value.extend([" ", &words::quote_if_split(&word.text)]);
                last.span.end = word.span.end;
            }
            _ => {}
        }
    }
    Ok(all)
}

/// The `$NAME` in a value that is written `"$NAME more"`.
fn own_reference<'t>(name: &str, written: &'t str) -> Option<&'t str> {
    let (first, _) = written.strip_prefix('"')?.split_once(' ')?;
    [format!("${name}"), format!("${{{name}}}")].contains(&first.into()).then_some(first)
}

fn quoted(assignment: &Assignment, old: &str, new: &str) -> String {
    if old == assignment.value && old.contains(' ') && !assignment.appends {
        return new.into();
    }
    let mut quoted = words::double_quote(new);
    // `$OTHER` stays as it was, for the shell that reads the file to expand.
    if !old.contains(['\'', '\\']) {
        quoted = quoted.replace("\\$", "$");
    }
    if let Some(own) = own_reference(&assignment.name, old) {
        quoted.insert_str(1, &format!("{own}{}", if new.starts_with(' ') { "" } else { " " }));
    }
    quoted
}

/// For each variable, the assignments that make up its last value.
pub(super) fn by_name(all: &[Assignment]) -> BTreeMap<&str, Vec<&Assignment>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for assignment in all {
        let pieces = found.entry(&assignment.name[..]).or_default();
        if !assignment.appends {
            pieces.clear();
        }
        pieces.push(assignment);
    }
    found
}

fn joined(pieces: &[&Assignment]) -> String {
    pieces.iter().map(|it| &it.value[..]).collect()
}

/// The variables, in the order of their first assignments.
pub(super) fn values(all: &[Assignment]) -> Value {
    let mut pieces = by_name(all);
    let value = |it: &Assignment| Some((it.name.clone(), joined(&pieces.remove(&it.name[..])?)));
    all.iter().filter_map(value).collect()
}

/// `text`, with the variables that differ in `values` written again.
pub(super) fn write(text: &str, all: &[Assignment], values: &Value) -> String {
    let mut edits = Vec::new();
    for (name, pieces) in by_name(all) {
        let Some(new) = values[name].as_str().filter(|new| *new != joined(&pieces)) else {
            continue;
        };
        edits.extend(pieces.iter().copied().zip(share(&pieces, new)));
    }
    edits.sort_by_key(|(it, _)| it.span.start);
    let (mut out, mut done) = (String::new(), 0);
    for (it, new) in edits.into_iter().filter(|(it, new)| it.value != *new) {
        out.extend([&text[done..it.span.start], &(it.write)(it, &text[it.span.clone()], new)]);
        done = it.span.end;
    }
    out + &text[done..]
}

/// Cuts `new` into one text for each of `pieces`, so that every flag stays in its own.
fn share<'n>(pieces: &[&Assignment], new: &'n str) -> Vec<&'n str> {
    let old = joined(pieces);
    let [before, after] = [&old[..], new].map(|text| words::split(text).unwrap_or_default());
    let [from, to] = [&before, &after].map(|all| all.iter().map(|it| flag_name(&it.text)));
    let origins = align(from, to).into_iter().zip(&after);
    let kept: Vec<_> = origins.filter_map(|(at, now)| Some((&before[at?], now))).collect();
    let (mut shares, mut old_end, mut done) = (Vec::new(), 0, 0);
    for piece in &pieces[..pieces.len() - 1] {
        old_end += piece.value.len();
        let last = kept[..kept.partition_point(|(was, _)| was.span.start < old_end)].last();
        let end = last.map_or(0, |(was, now)| {
            // A piece can end inside a word, or after a space.
            let tail = &old[was.span.start..old_end];
            let is_same = was.text == now.text && new[now.span.start..].starts_with(tail);
            if is_same { now.span.start + tail.len() } else { now.span.end }
        });
        shares.push(&new[done..end.max(done)]);
        done = end.max(done);
    }
    shares.push(&new[done..]);
    shares
}
