//! Sprig's functions that change the case of letters.

use bstr::ByteSlice;
use plimsoll_gotemplate::{Args, Param::Text};
use unicode_general_category::get_general_category;

use super::{Function, Result, pure};

pub(super) static ALL: &[Function] = &[
    pure("upper", &[Text], |args| change(args, |_, letter| upper(letter))),
    pure("lower", &[Text], |args| change(args, |_, letter| lower(letter))),
    pure("title", &[Text], |args| {
        let is_gap =
            |it: char| it.is_whitespace() || (it.is_ascii() && !it.is_alphanumeric() && it != '_');
        change(args, |before, letter| if is_gap(before) { upper(letter) } else { letter })
    }),
    pure("untitle", &[Text], |args| {
        change(args, |before, letter| if before.is_whitespace() { lower(letter) } else { letter })
    }),
    pure("swapcase", &[Text], |args| {
        change(args, |_, letter| if letter.is_uppercase() { lower(letter) } else { upper(letter) })
    }),
    pure("camelcase", &[Text], |args| Ok(capitalize_words(&args.text(0).to_str_lossy()).into())),
    pure("snakecase", &[Text], |args| Ok(join_words(&args.text(0).to_str_lossy(), '_').into())),
    pure("kebabcase", &[Text], |args| Ok(join_words(&args.text(0).to_str_lossy(), '-').into())),
];

/// Go maps a character to one other, so `ß` stays as it is.
fn upper(letter: char) -> char {
    let mut all = letter.to_uppercase();
    all.next().filter(|_| all.len() == 0).unwrap_or(letter)
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

/// Maps each character, given the one before it.
fn change(args: Args<'_>, map: impl Fn(char, char) -> char) -> Result {
    let before = [' '].into_iter().chain(args.text(0).chars());
    Ok(before
        .zip(args.text(0).chars())
        .map(|(before, it)| map(before, it))
        .collect::<String>()
        .into())
}

fn is_joiner(character: char) -> bool {
    character == '-' || character == '_' || character.is_whitespace()
}

fn capitalize_words(text: &str) -> String {
    let body = text.trim_start_matches(is_joiner);
    let mut out = text[..text.len() - body.len()].to_owned();
    if body.is_empty() {
        // Sprig repeats the last character of a text that has no word.
        out.extend(text.chars().last());
    }
    let (mut starts_word, mut is_in_capitals) = (true, false);
    for (at, character) in body.char_indices() {
        let is_last_joiner = body[at..].chars().nth(1).is_some_and(|next| !is_joiner(next));
        is_in_capitals = character.is_uppercase() && (starts_word || is_in_capitals);
        match is_joiner(character) {
            true => out.extend((!is_last_joiner).then_some(character)),
            false if starts_word => out.push(upper(character)),
            false => out.push(if is_in_capitals { lower(character) } else { character }),
        }
        starts_word = is_joiner(character);
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Joiner,
    Punctuation,
    Upper,
    Lower,
    Digit,
    Other,
}

fn is_punctuation(character: char) -> bool {
    get_general_category(character).abbreviation().starts_with('P')
}

fn class(character: char) -> Class {
    let is_ideograph = matches!(character, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}');
    match character {
        _ if is_joiner(character) => Class::Joiner,
        _ if is_punctuation(character) => Class::Punctuation,
        _ if character.is_uppercase() => Class::Upper,
        _ if character.is_alphabetic() && !is_ideograph => Class::Lower,
        _ if character.is_numeric() => Class::Digit,
        _ => Class::Other,
    }
}

/// Splits `text` into runs of one class. `HTTPServer` has the words `HTTP` and `Server`.
fn words(text: &[char]) -> Vec<(Class, &[char])> {
    let (mut rest, mut all) = (text, Vec::new());
    while let Some(first) = rest.first().copied().map(class) {
        let class_at = |index: usize| rest.get(index).copied().map(class);
        let run = |of| 1 + rest[1..].iter().take_while(|it| class(**it) == of).count();
        let length = match (first, run(first)) {
            (Class::Punctuation, _) => rest.iter().take_while(|it| is_punctuation(**it)).count(),
            (Class::Upper, 1) => run(Class::Lower),
            (Class::Upper, length) => length - usize::from(class_at(length) == Some(Class::Lower)),
            (_, length) => length,
        };
        all.push((first, &rest[..length]));
        rest = &rest[length..];
    }
    all
}

fn join_words(text: &str, joiner: char) -> String {
    use Class::{Digit, Joiner, Lower, Punctuation};
    let characters: Vec<_> = text.chars().collect();
    let (words, mut out) = (words(&characters), String::new());
    // A number takes the lowercase letters after it, as in `http_2xx`, or else ends the word before.
    let (mut before, mut is_in_number) = (Joiner, false);
    for (index, (class, word)) in words.iter().copied().enumerate() {
        let next = words.get(index + 1).map(|it| it.0);
        let continues = match (before, class) {
            (Joiner | Punctuation, _) | (_, Joiner | Punctuation) => true,
            (_, Lower | Digit) if is_in_number => true,
            (_, Digit) => next != Some(Lower),
            _ => false,
        };
        is_in_number = class == Digit || (is_in_number && class == Lower);
        out.extend((!continues).then_some(joiner));
        out.extend(word.iter().map(|it| if class == Joiner { joiner } else { lower(*it) }));
        before = class;
    }
    out
}
