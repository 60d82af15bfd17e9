//! Replacing and splitting at matches, as Go does.

use std::ops::Range;

use bstr::ByteSlice;

use crate::Regex;

impl Regex {
    /// Replaces every match with `template`, in which `$1` and `${name}` stand for groups.
    pub fn replace(&self, text: &[u8], template: &[u8]) -> Vec<u8> {
        let (mut out, mut copied) = (Vec::new(), 0);
        for groups in self.groups(text) {
            let Some(whole) = groups[0].clone() else { continue };
            out.extend(&text[copied..whole.start]);
            self.expand(template, text, &groups, &mut out);
            copied = whole.end;
        }
        [&out, &text[copied..]].concat()
    }

    /// Appends `template` to `out`, with the `groups` of one match in `text` filled in.
    pub fn expand(
        &self,
        mut template: &[u8],
        text: &[u8],
        groups: &[Option<Range<usize>>],
        out: &mut Vec<u8>,
    ) {
        while let Some((before, after)) = template.split_once_str("$") {
            out.extend(before);
            let Some((name, after)) = group_name(after) else {
                out.push(b'$');
                template = after.strip_prefix(b"$").unwrap_or(after);
                continue;
            };
            let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
            let mut indices = number.into_iter().chain(self.groups_named(name));
            out.extend(
                &text[indices.find_map(|index| groups.get(index)?.clone()).unwrap_or_default()],
            );
            template = after;
        }
        out.extend(template);
    }

    /// The first `limit` parts between matches. The last has all the rest.
    pub fn split<'t>(&self, text: &'t [u8], limit: usize) -> Vec<&'t [u8]> {
        let (mut parts, mut start, mut last_match) = (Vec::new(), 0, None);
        for found in self.ranges(text, limit) {
            if parts.len() + 1 == limit {
                break;
            }
            parts.extend((found.end > 0).then(|| &text[start..found.start]));
            (start, last_match) = (found.end, Some(found.start));
        }
        let has_rest =
            if text.is_empty() { !self.is_empty } else { last_match != Some(text.len()) };
        parts.extend((has_rest && limit > 0).then(|| &text[start..]));
        parts
    }
}

/// Splits `1`, `name` or `{name}` from the start of `text`.
fn group_name(text: &[u8]) -> Option<(&str, &[u8])> {
    let inner = text.strip_prefix(b"{");
    let rest = inner.unwrap_or(text);
    let end = rest.char_indices().find(|(.., it)| !it.is_alphanumeric() && *it != '_');
    let (name, rest) = rest.split_at(end.map_or(rest.len(), |it| it.0));
    let rest = if inner.is_some() { rest.strip_prefix(b"}")? } else { rest };
    Some((name.to_str().ok().filter(|name| !name.is_empty())?, rest))
}
