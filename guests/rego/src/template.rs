//! Template strings, such as `$"hello {name}"`, which regorus cannot parse.

/// A deeper template is left for the parser to refuse.
const MAX_DEPTH: usize = 8;

/// Replaces each template string in `text` with a call. Every line keeps its number.
pub(crate) fn expand(text: &str) -> String {
    let mut expanded = String::with_capacity(text.len());
    code(text, 0, &mut expanded);
    expanded
}

/// Copies code. Inside a template it stops at the `}` that ends the expression, and returns the rest.
fn code<'t>(mut rest: &'t str, depth: usize, out: &mut String) -> &'t str {
    let mut braces = 0;
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let length = match first {
            '$' if after.starts_with(['"', '`']) && depth < MAX_DEPTH => {
                rest = template(after, depth, out);
                continue;
            }
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' => literal(after, &['"'], true).len() + 2,
            '`' => literal(after, &['`'], false).len() + 2,
            '}' if braces == 0 && depth > 0 => return after,
            _ => {
                braces += i32::from(first == '{') - i32::from(first == '}');
                first.len_utf8()
            }
        };
        let copied;
        (copied, rest) = rest.split_at_checked(length).unwrap_or((rest, ""));
        out.push_str(copied);
    }
    rest
}

/// The start of `text`, up to the first of `ends` that no backslash escapes.
fn literal<'t>(text: &'t str, ends: &[char], has_escapes: bool) -> &'t str {
    let mut is_escaped = false;
    let end = text.char_indices().find(|&(_, letter)| {
        let escapes_this = is_escaped && (has_escapes || letter == '{');
        is_escaped = letter == '\\' && !escapes_this;
        !escapes_this && ends.contains(&letter)
    });
    &text[..end.map_or(text.len(), |(at, _)| at)]
}

/// `text` starts with the opening quote. Each expression becomes a set of its values, so that an
/// undefined one does not make the whole string undefined.
fn template<'t>(text: &'t str, depth: usize, out: &mut String) -> &'t str {
    let (quote, mut rest) = (if text.starts_with('"') { '"' } else { '`' }, &text[1..]);
    out.push_str("internal.template_string([");
    loop {
        let part = literal(rest, &[quote, '{'], quote == '"');
        out.push_str(&format!("{quote}{}{quote}", part.replace("\\{", "{")));
        rest = &rest[part.len()..];
        let Some(inner) = rest.strip_prefix('{') else { break };
        let name = format!("template_value_{depth}");
        out.push_str(&format!(", {{{name} | {name} := ("));
        rest = code(inner, depth + 1, out);
        out.push_str(")}, ");
    }
    // Without its closing quote, the call is left open for the parser to refuse.
    let Some(rest) = rest.strip_prefix(quote) else { return rest };
    out.push_str("])");
    rest
}
