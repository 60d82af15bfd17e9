//! The variables that give a seeded test other cases, or more of them.

fn number(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

/// `PLIMSOLL_SEED`, or 1.
pub fn seed() -> u64 {
    number("PLIMSOLL_SEED").unwrap_or(1)
}

/// `PLIMSOLL_CASES`, or `usual`.
pub fn cases(usual: u64) -> u64 {
    number("PLIMSOLL_CASES").unwrap_or(usual)
}

/// Whether a test has its usual cases, so that it may expect certain outcomes among them.
pub fn is_usual() -> bool {
    number("PLIMSOLL_SEED").or(number("PLIMSOLL_CASES")).is_none()
}
