//! Seeded mutation of sample inputs, for the parsers of both workspaces.
//!
//! `PLIMSOLL_CASES` and `PLIMSOLL_SEED` ask for more inputs, and for others.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// Fragments that are special to one parser or another.
const WORDS: &str = "\0|\t|\n|\r\n| |\"|'|\\|\\u|\\ud800|{|}|[|]|(|)|{{|}}|{%|%}|:|: |- |,|.|=|#|&a |*a|<<|!!|---\n|\
                     %|$|/|-|+|?|é|\u{feff}|\u{fdd0}|𝄞|0|-1|1e999|255|4294967296|9223372036854775807|\
                     -9223372036854775808|18446744073709551616|null";

/// Gives `parse` altered `samples`, on which it must not panic. `parse` returns whether it accepted
/// the input, and must accept some: otherwise only its first check would have been tested.
pub(crate) fn fuzz(samples: &[impl AsRef<[u8]>], usual: u64, mut parse: impl FnMut(&[u8]) -> bool) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (cases, seed) = (setting("PLIMSOLL_CASES", usual), setting("PLIMSOLL_SEED", 1));
    let (mut random, words) = (Rng::with_seed(seed), Vec::from_iter(WORDS.split('|')));
    let mut accepted = 0;
    for _ in 0..cases {
        let mut input = random.choice(samples).unwrap().as_ref().to_vec();
        for _ in 0..random.u8(1..4) {
            let other = random.choice(samples).unwrap().as_ref();
            let mut span = |length: usize| {
                let start = random.usize(..=length);
                start..length.min(start + random.usize(..12) * random.usize(..3))
            };
            let (here, there) = (span(input.len()), span(other.len()));
            match random.u8(..12) {
                0 => input.truncate(here.start),
                1 => drop(input.drain(here)),
                2..4 if here.start < input.len() => input[here.start] ^= 1 << random.u8(..8),
                4 => drop(input.splice(here, other[there].repeat(random.usize(2..40)))),
                5..7 => drop(input.splice(here, other[there].iter().copied())),
                _ => drop(input.splice(here, random.choice(&words).unwrap().bytes())),
            }
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        let shown = || String::from_utf8_lossy(&input);
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} gave {:?}", shown())));
    }
    assert!(accepted * 200 > cases && accepted < cases, "{accepted} of {cases} were accepted");
}
