//! Corrects text that regorus would parse wrongly or not at all: template strings, such as
//! `$"hello {name}"`, and a statement that starts with a bracket, which it takes for a call.

use crate::syntax::is_keyword;

/// A deeper template is left for the parser to refuse.
const MAX_DEPTH: usize = 8;

/// `text` with the corrections. Every line keeps its number.
pub(crate) fn correct(text: &str) -> String {
    let mut expanded = String::with_capacity(text.len());
    code(text, 0, &mut expanded);
    expanded
}

/// Copies code. Inside a template it stops at the `}` that ends the expression, and returns the rest.
fn code<'t>(mut rest: &'t str, depth: usize, out: &mut String) -> &'t str {
    // `code_end` is where the last piece that is neither space nor a comment ends in `out`.
    let (mut braces, mut code_end) = (0, out.len());
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let length = match first {
            '$' if after.starts_with(['"', '`']) && depth < MAX_DEPTH => {
                rest = template(after, depth, out);
                code_end = out.len();
                continue;
            }
            '(' if out[code_end..].contains('\n') && ends_operand(&out[..code_end]) => {
                out.insert(code_end, ';');
                1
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
        if first != '#' && !first.is_whitespace() {
            code_end = out.len();
        }
    }
    rest
}

/// Whether `code` ends in a name or a chain, rather than in a keyword or an operator.
fn ends_operand(code: &str) -> bool {
    let word = code.rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '.').next();
    code.ends_with([']', ')']) || word.is_some_and(|it| !it.is_empty() && !is_keyword(it))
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
