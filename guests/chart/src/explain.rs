//! A template's error as a diagnostic, with the chain of includes that led to it.

use plimsoll_gotemplate::{Error, Place};
use plimsoll_sdk::{Diagnostic, Position};

/// A recursion without end has a chain of thousands.
const MAX_SHOWN: usize = 8;

pub(crate) fn template(Error { message, places }: &Error) -> Diagnostic {
    // The text of a `tpl` is in no file, so the position is that of its call.
    let in_text = places.iter().take_while(|place| place.file.is_empty()).count();
    let mut message = message.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(Place { line, column, .. }) = places[..in_text].first() {
        message += &format!(", at {line}:{column} of the text given to `tpl`");
    }
    let files = places.iter().filter(|place| !place.file.is_empty());
    let mut chain: Vec<_> = files.map(|it| Position::new(&it.file, it.line, it.column)).collect();
    chain.dedup();
    let mut callers: Vec<_> = chain.iter().skip(1).map(ToString::to_string).collect();
    if callers.len() > MAX_SHOWN {
        let hidden = MAX_SHOWN - 2..callers.len() - 1;
        callers.splice(hidden.clone(), [format!("{} more", hidden.len())]);
    }
    let help = (!callers.is_empty()).then(|| format!("included from {}", callers.join(", from ")));
    Diagnostic { message, position: chain.into_iter().next(), help }
}
