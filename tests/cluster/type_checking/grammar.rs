//! Random expressions from `grammar.txt`.

use std::collections::BTreeMap;

use fastrand::Rng;
use plimsoll_harness::seeded;

pub(super) struct Grammar {
    rules: BTreeMap<&'static str, Vec<&'static str>>,
    pub(super) random: Rng,
}

/// How many cases to run, unless `PLIMSOLL_CASES` asks for another number.
pub(super) fn cases(usual: usize) -> usize {
    seeded::cases(usual as u64) as usize
}

pub(super) fn seeded() -> Rng {
    Rng::with_seed(seeded::seed())
}

/// The lines of a table, without its comments.
pub(super) fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

impl Grammar {
    /// The common forms, and those that start with `variant`.
    pub(super) fn new(variant: &str) -> Self {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for (rule, form) in rows(include_str!("grammar.txt")).filter_map(|it| it.split_once(' ')) {
            rules.entry(rule.strip_prefix(variant).unwrap_or(rule)).or_default().push(form);
        }
        rules.retain(|rule, _| !rule.contains(':'));
        Self { rules, random: seeded() }
    }

    /// An expression of type `rule`. Each part has the chance `noise` to be of a random type, and
    /// the same chance to be `dyn`.
    pub(super) fn make(&mut self, rule: &str, depth: usize, noise: f64) -> String {
        let rule = match self.random.f64() {
            chance if chance < noise => self.any_rule(),
            chance if chance < 2.0 * noise => "dyn",
            _ => rule,
        };
        let mut forms = self.rules[rule].clone();
        forms.retain(|form| depth > 0 || self.next_hole(form).is_none());
        let (mut rest, shared) = (self.random.choice(forms).unwrap(), self.any_rule());
        let mut made = String::new();
        while let Some((before, hole, after)) = self.next_hole(rest) {
            made += before;
            made += &self.make(if hole == "T" { shared } else { hole }, depth - 1, noise);
            rest = after;
        }
        made + rest
    }

    fn any_rule(&mut self) -> &'static str {
        self.random.choice(self.rules.keys()).unwrap()
    }

    /// The text before the first `<rule>`, the rule, and the text after it.
    fn next_hole<'f>(&self, form: &'f str) -> Option<(&'f str, &'f str, &'f str)> {
        form.match_indices('<').find_map(|(at, _)| {
            let (hole, after) = form[at + 1..].split_once('>')?;
            (hole == "T" || self.rules.contains_key(hole)).then_some((&form[..at], hole, after))
        })
    }
}
