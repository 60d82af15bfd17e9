//! Checks the syntax of a Jinja expression, and lists the variables and filters that it uses.

/// Longest first, so that `**` is not read as two operators.
const OPERATORS: [&str; 25] = [
    "**", "//", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "~", "<", ">", "=", "|", ".", ",",
    ":", "(", ")", "[", "]", "{", "}",
];
const CONSTANTS: [&str; 6] = ["true", "false", "none", "True", "False", "None"];
const CONNECTIVES: [&str; 5] = ["and", "or", "if", "else", "in"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'t> {
    Name(&'t str),
    /// Without its quotes.
    String(&'t str),
    Number,
    Operator(&'static str),
    Invalid,
}

/// What an expression refers to.
#[derive(Default)]
pub(in crate::render) struct Uses<'t> {
    /// Each variable, followed by the constant keys that are looked up in it.
    pub(in crate::render) paths: Vec<Vec<&'t str>>,
    pub(in crate::render) filters: Vec<&'t str>,
    pub(in crate::render) tests: Vec<&'t str>,
}

/// The length of the string literal at the start of `text`, with its quotes.
pub(super) fn string_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while *bytes.get(at)? != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut all, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let word =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (token, length) = match first {
            '"' | '\'' => string_length(rest).map_or((Token::Invalid, rest.len()), |end| {
                (Token::String(&rest[1..end - 1]), end)
            }),
            '0'..='9' => (Token::Number, word),
            _ if word > 0 => (Token::Name(&rest[..word]), word),
            _ => (OPERATORS.iter().find(|it| rest.starts_with(**it)))
                .map_or((Token::Invalid, first.len_utf8()), |it| (Token::Operator(it), it.len())),
        };
        all.push(token);
        rest = rest[length..].trim_start();
    }
    all
}

/// `None` if `tokens` are not an expression. It keeps a stack of brackets rather than recursing,
/// so that no depth of them is a danger.
pub(super) fn parse<'t>(mut tokens: &[Token<'t>]) -> Option<Uses<'t>> {
    use Token::{Name, Number, Operator, String};
    let (mut uses, mut closers) = (Uses::default(), Vec::new());
    let (mut has_operand, mut may_close) = (false, false);
    while let [token, after @ ..] = tokens {
        let could_close = std::mem::take(&mut may_close) || has_operand;
        let inside = closers.last().copied();
        (has_operand, tokens) = match (has_operand, *token, after) {
            (_, Operator(closer @ (")" | "]" | "}")), _) => {
                closers.pop().filter(|it| *it == closer && could_close)?;
                (true, after)
            }
            (_, Operator(opener @ ("(" | "[")), _) | (false, Operator(opener @ "{"), _) => {
                closers.push(match opener {
                    "(" => ")",
                    "[" => "]",
                    _ => "}",
                });
                may_close = true;
                (false, after)
            }
            (_, Operator(":"), _) if matches!(inside, Some("]" | "}")) => {
                may_close = inside == Some("]");
                (false, after)
            }
            (false, Name("not") | Operator("-" | "+"), _) => (false, after),
            (false, Name(_), [Operator("="), rest @ ..]) if inside == Some(")") => (false, rest),
            (false, Name(name), _) if CONSTANTS.contains(&name) => (true, after),
            (false, Name(name), _) if !CONNECTIVES.contains(&name) && name != "is" => {
                let (path, rest) = path(name, after);
                uses.paths.push(path);
                (true, rest)
            }
            (false, Number, _) | (_, String(_), _) => (true, after),
            (true, Operator("."), [Name(_) | Number, rest @ ..]) => (true, rest),
            (true, Operator("|"), [Name(filter), rest @ ..]) => {
                uses.filters.push(filter);
                (true, rest)
            }
            (true, Name("is"), [Name("not"), Name(test), rest @ ..] | [Name(test), rest @ ..]) => {
                uses.tests.push(test);
                let has_argument = match rest.first() {
                    Some(Name(next)) => !CONNECTIVES.contains(next),
                    next => matches!(next, Some(Number | String(_))),
                };
                (!has_argument, rest)
            }
            (true, Name("not"), [Name("in"), rest @ ..]) => (false, rest),
            (true, Name(name), _) if CONNECTIVES.contains(&name) => (false, after),
            (true, Operator(operator), _) if !["=", "|", ".", ":", "{"].contains(&operator) => {
                may_close = operator == ",";
                (false, after)
            }
            _ => return None,
        };
    }
    (has_operand && closers.is_empty()).then_some(uses)
}

/// A variable's path, and the tokens after it. A method is no part of the path.
fn path<'a, 't>(name: &'t str, mut tokens: &'a [Token<'t>]) -> (Vec<&'t str>, &'a [Token<'t>]) {
    use Token::{Name, Operator, String};
    let mut steps = vec![name];
    loop {
        match tokens {
            [Operator("."), Name(_), Operator("("), ..] => return (steps, tokens),
            [Operator("."), Name(key), rest @ ..]
            | [Operator("["), String(key), Operator("]"), rest @ ..] => {
                steps.push(key);
                tokens = rest;
            }
            _ => return (steps, tokens),
        }
    }
}
