//! Go's `fmt`: values as text.

mod number;
mod printer;

use bstr::ByteVec;
pub use number::shortest_float;
use printer::{Flags, Printer};

use crate::{Stringer, Value};

/// What an action prints for nil.
pub const NO_VALUE: &str = "<no value>";
/// Go ignores a larger width or precision.
const MAX_WIDTH: usize = 1_000_000;

type Result<T = Vec<u8>> = std::result::Result<T, String>;

/// A value as an action prints it.
pub(crate) fn action(value: &Value) -> Result {
    match value.ty().stringer {
        _ if value.is_nil() => Ok(NO_VALUE.into()),
        Stringer::Pointer(string) => Ok(string(value).into()),
        _ => print(std::slice::from_ref(value), false),
    }
}

/// `fmt.Sprint`, or `fmt.Sprintln` for a `line`.
pub fn print(values: &[Value], line: bool) -> Result {
    let mut printer = Printer::default();
    for (index, value) in values.iter().enumerate() {
        let has_string = |pair: &[Value]| pair.iter().any(|it| matches!(it, Value::Str(_)));
        if index > 0 && (line || !has_string(&values[index - 1..=index])) {
            printer.out.push(b' ');
        }
        printer.value(value, 'v', 0)?;
    }
    printer.out.extend(line.then_some(b'\n'));
    Ok(printer.out)
}

/// `fmt.Sprintf`. As in Go, a mistake in the format shows in the text.
pub fn printf(format: &[u8], args: &[Value]) -> Result {
    let printer = Printer::default();
    let mut state =
        Printf { rest: format, args, next: 0, is_reordered: false, is_index_bad: false, printer };
    while let Some(at) = state.rest.iter().position(|byte| *byte == b'%') {
        state.printer.out.extend(&state.rest[..at]);
        state.rest = &state.rest[at + 1..];
        state.directive()?;
    }
    let Printf { rest, next, is_reordered, mut printer, .. } = state;
    printer.out.extend(rest);
    if !is_reordered && next < args.len() {
        printer.flags = Flags::default();
        for (index, extra) in args[next..].iter().enumerate() {
            printer.out.push_str(if index == 0 { "%!(EXTRA " } else { ", " });
            printer.with_type(extra)?;
        }
        printer.out.push(b')');
    }
    Ok(printer.out)
}

struct Printf<'a> {
    rest: &'a [u8],
    args: &'a [Value],
    next: usize,
    /// Whether a directive has named its argument, as `%[2]s` does.
    is_reordered: bool,
    is_index_bad: bool,
    printer: Printer,
}

impl Printf<'_> {
    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    /// Prints what follows a `%`.
    fn directive(&mut self) -> Result<()> {
        let mut flags = Flags::default();
        self.is_index_bad = false;
        while let Some(flag) = self.rest.first().and_then(|byte| flags.named(*byte)) {
            (*flag, self.rest) = (true, &self.rest[1..]);
        }
        let mut has_index = self.index();
        if self.eat(b'*') {
            let width = self.argument_number();
            self.printer.out.push_str(if width.is_none() { "%!(BADWIDTH)" } else { "" });
            flags.minus |= width.is_some_and(i64::is_negative);
            (flags.width, has_index) = (width.map(|it| it.unsigned_abs() as usize), false);
        } else {
            flags.width = self.number();
            self.is_index_bad |= has_index && flags.width.is_some();
        }
        if self.rest.len() > 1 && self.eat(b'.') {
            self.is_index_bad |= has_index;
            has_index = self.index();
            if self.eat(b'*') {
                flags.precision = self.argument_number().and_then(|it| it.try_into().ok());
                self.printer.out.push_str(if flags.precision.is_none() {
                    "%!(BADPREC)"
                } else {
                    ""
                });
                has_index = false;
            } else {
                flags.precision = self.number().or(Some(0));
            }
        }
        if !has_index {
            self.index();
        }
        let (verb, length) = bstr::decode_utf8(self.rest);
        let (verb, out) = (verb.unwrap_or(char::REPLACEMENT_CHARACTER), &mut self.printer.out);
        self.rest = &self.rest[length..];
        match self.args.get(self.next) {
            _ if length == 0 => out.push_str("%!(NOVERB)"),
            _ if verb == '%' => out.push(b'%'),
            _ if self.is_index_bad => out.push_str(format!("%!{verb}(BADINDEX)")),
            None => out.push_str(format!("%!{verb}(MISSING)")),
            Some(value) => {
                (self.printer.flags, self.next) = (flags.for_verb(verb), self.next + 1);
                self.printer.value(value, verb, 0)?;
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Option<usize> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut number = 0;
        for digit in &self.rest[..length] {
            if number > MAX_WIDTH {
                self.rest = &[];
                return None;
            }
            number = number * 10 + usize::from(digit - b'0');
        }
        self.rest = &self.rest[length..];
        (length > 0).then_some(number)
    }

    /// Takes a width or a precision from the arguments.
    fn argument_number(&mut self) -> Option<i64> {
        let value = self.args.get(self.next)?;
        self.next += 1;
        let Value::Int(number, _) = value else { return None };
        (number.unsigned_abs() <= MAX_WIDTH as u64).then_some(*number)
    }

    /// Reads an argument's index, such as `[2]`. Returns whether there was a well-formed one.
    fn index(&mut self) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        self.is_reordered = true;
        let end = self.rest.iter().position(|byte| *byte == b']').filter(|_| self.rest.len() > 1);
        let digits = &self.rest[..end.unwrap_or(0)];
        let digits = str::from_utf8(digits).ok().filter(|it| !it.starts_with('+'));
        let index = digits.and_then(|digits| digits.parse::<usize>().ok());
        self.rest = &self.rest[end.map_or(0, |end| end + 1)..];
        match index.filter(|index| (1..=self.args.len()).contains(index)) {
            Some(index) => self.next = index - 1,
            None => self.is_index_bad = true,
        }
        index.is_some()
    }
}
