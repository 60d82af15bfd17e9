//! Rewrites a pattern from Go's syntax to that of `regex-automata`.

use std::fmt::Write;

use crate::Reason;

/// Go's limit on `x{n,m}`.
const MAX_REPEAT: u32 = 1000;

/// The rewritten pattern, and the name of each of its groups.
pub(crate) fn rewrite(pattern: &str) -> Result<(String, Vec<String>), Reason> {
    Rewriter { rest: pattern, out: String::new(), names: Vec::new() }.rewrite()
}

struct Rewriter<'p> {
    rest: &'p str,
    out: String,
    names: Vec<String>,
}

impl Rewriter<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn literal(&mut self, literal: char) {
        let _ = write!(self.out, "\\x{{{:x}}}", u32::from(literal));
    }

    fn rewrite(mut self) -> Result<(String, Vec<String>), Reason> {
        let (mut depth, mut repeated) = (0usize, false);
        while !self.rest.is_empty() {
            let repeats = self.repetition()?;
            if repeats && repeated {
                return Err("invalid nested repetition operator");
            }
            repeated = repeats;
            if repeats || self.named_class()? {
                continue;
            }
            match self.next().unwrap_or_default() {
                '(' => depth += usize::from(self.group()?),
                ')' => {
                    depth = depth.checked_sub(1).ok_or("unexpected )")?;
                    self.out.push(')');
                }
                '[' => self.class()?,
                operator @ ('^' | '$' | '.' | '|') => self.out.push(operator),
                '\\' if self.eat("A") => self.out.push_str(r"\A"),
                '\\' if self.eat("z") => self.out.push_str(r"\z"),
                '\\' if self.eat("b") => self.out.push_str(r"(?-u:\b)"),
                '\\' if self.eat("B") => self.out.push_str(r"(?-u:\B)"),
                '\\' if self.eat("Q") => {
                    let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                    self.rest = rest;
                    quoted.chars().for_each(|literal| self.literal(literal));
                }
                '\\' => self.escape().map(|literal| self.literal(literal))?,
                literal => self.literal(literal),
            }
        }
        if depth > 0 { Err("missing closing )") } else { Ok((self.out, self.names)) }
    }

    /// Copies a repetition operator, if one comes next.
    fn repetition(&mut self) -> Result<bool, Reason> {
        let length = match self.rest.as_bytes().first() {
            Some(b'*' | b'+' | b'?') => 1,
            Some(b'{') => {
                let Some((counts, _)) = self.rest[1..].split_once('}') else { return Ok(false) };
                let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
                let (Some(min), Some(max)) =
                    (count(min), count(if max.is_empty() { min } else { max }))
                else {
                    return Ok(false);
                };
                if min > max || max > MAX_REPEAT {
                    return Err("invalid repeat count");
                }
                counts.len() + 2
            }
            _ => return Ok(false),
        };
        if self.out.is_empty() || self.out.ends_with(['|', ':', '(']) {
            return Err("missing argument to repetition operator");
        }
        let length = length + usize::from(self.rest[length..].starts_with('?'));
        self.out.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
        Ok(true)
    }

    /// Rewrites what follows `(`. Returns whether it opens a group, rather than only setting flags.
    fn group(&mut self) -> Result<bool, Reason> {
        const UNSUPPORTED: Reason = "invalid or unsupported Perl syntax";
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        };
        let mut name = "";
        if self.eat("?P<") || self.eat("?<") {
            let parts = self.rest.split_once('>').filter(|(name, _)| is_name(name));
            (name, self.rest) = parts.ok_or("invalid named capture")?;
        } else if self.eat("?") {
            let rest = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            let flags = &self.rest[..self.rest.len() - rest.len()];
            self.rest = rest;
            let end = self.next().filter(|end| matches!(end, ':' | ')')).ok_or(UNSUPPORTED)?;
            let (set, cleared) = flags.split_once('-').unwrap_or((flags, ""));
            if flags.ends_with('-') || cleared.contains('-') {
                return Err(UNSUPPORTED);
            }
            // One at a time, since Go lets a flag repeat.
            self.out.push_str(if end == ':' { "(?:" } else { "" });
            let changes =
                set.chars().map(|flag| ("", flag)).chain(cleared.chars().map(|flag| ("-", flag)));
            changes.for_each(|(sign, flag)| _ = write!(self.out, "(?{sign}{flag})"));
            return Ok(end == ':');
        }
        self.names.push(name.into());
        self.out.push('(');
        Ok(true)
    }

    /// Rewrites `\d`, `\p{Greek}` and similar classes, which mean the same inside brackets.
    fn named_class(&mut self) -> Result<bool, Reason> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(false) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b's' => r"\t\n\f\r ",
            b'w' => "0-9A-Za-z_",
            b'p' => "",
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let mut negated = letter.is_ascii_uppercase();
        let members = if !members.is_empty() {
            members.to_owned()
        } else if self.eat("{") {
            negated ^= self.eat("^");
            let (name, rest) = self.rest.split_once('}').ok_or("invalid character class range")?;
            self.rest = rest;
            format!(r"\p{{{name}}}")
        } else {
            format!(r"\p{{{}}}", self.next().ok_or("invalid character class range")?)
        };
        let _ = write!(self.out, "[{}{members}]", if negated { "^" } else { "" });
        Ok(true)
    }

    /// Rewrites a character class, after its `[`.
    fn class(&mut self) -> Result<(), Reason> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let mut first = true;
        while std::mem::take(&mut first) || !self.eat("]") {
            if let Some((name, rest)) =
                self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"))
            {
                const POSIX: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                if !POSIX.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                    return Err("invalid character class range");
                }
                let _ = write!(self.out, "[:{name}:]");
                self.rest = rest;
            } else if !self.named_class()? {
                let low = self.member()?;
                self.literal(low);
                if !self.rest.starts_with("-]") && self.eat("-") {
                    let high = Some(self.member()?).filter(|high| *high >= low);
                    self.out.push('-');
                    self.literal(high.ok_or("invalid character class range")?);
                }
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn member(&mut self) -> Result<char, Reason> {
        match self.next().ok_or("missing closing ]")? {
            '\\' => self.escape(),
            literal => Ok(literal),
        }
    }

    /// Reads an escape sequence, after its backslash.
    fn escape(&mut self) -> Result<char, Reason> {
        const INVALID: Reason = "invalid escape sequence";
        let octal =
            self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let (digits, rest, radix) = if octal > 1 || self.rest.starts_with('0') {
            (&self.rest[..octal], &self.rest[octal..], 8)
        } else if self.eat("x{") {
            self.rest.split_once('}').map(|(digits, rest)| (digits, rest, 16)).ok_or(INVALID)?
        } else if self.eat("x") {
            self.rest.split_at_checked(2).map(|(digits, rest)| (digits, rest, 16)).ok_or(INVALID)?
        } else {
            return match self.next().ok_or("trailing backslash at end of expression")? {
                'a' => Ok('\x07'),
                'f' => Ok('\x0c'),
                'n' => Ok('\n'),
                'r' => Ok('\r'),
                't' => Ok('\t'),
                'v' => Ok('\x0b'),
                mark if mark.is_ascii() && !mark.is_ascii_alphanumeric() => Ok(mark),
                _ => Err(INVALID),
            };
        };
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or(INVALID)
    }
}

/// A repeat count as Go reads it: digits, with no leading zero.
fn count(text: &str) -> Option<u32> {
    let plain = !text.is_empty()
        && text.bytes().all(|b| b.is_ascii_digit())
        && (text == "0" || !text.starts_with('0'));
    plain.then(|| text.parse().unwrap_or(u32::MAX))
}
