//! Go's regular expressions, on `regex-automata`.
//!
//! The two dialects differ in small ways that change verdicts: in Go `\w`, `\d`, `\s` and `\b`
//! are ASCII, `\Q..\E` quotes, a stray `{` is a literal, and classes do not nest. So a pattern
//! is rewritten, with every literal escaped. The engines used need no warm cache, which a
//! fresh instance would never have.

mod edit;
mod rewrite;

use std::{cell::RefCell, collections::BTreeMap, ops::Range, rc::Rc};

use regex_automata::{
    Input,
    nfa::thompson::{self, WhichCaptures, backtrack::BoundedBacktracker, pikevm::PikeVM},
};

/// The most memory that one compiled pattern may take.
const MAX_SIZE: usize = 32 << 20;
/// How many computed patterns are kept.
const MAX_CACHED: usize = 128;

/// Why a pattern is invalid, in Go's words.
pub type Reason = &'static str;

/// A compiled pattern.
#[derive(Debug)]
pub struct Regex {
    backtracker: BoundedBacktracker,
    pike_vm: PikeVM,
    /// The name of each group after the whole match, or else the empty string.
    names: Vec<String>,
    /// Whether the pattern is the empty string.
    is_empty: bool,
}

impl Regex {
    /// Compiles a pattern whose groups do not capture, which is faster.
    pub fn new(pattern: &str) -> Result<Self, Reason> {
        Self::compile(pattern, WhichCaptures::Implicit)
    }

    /// Compiles a pattern for [`Self::groups`].
    pub fn with_groups(pattern: &str) -> Result<Self, Reason> {
        Self::compile(pattern, WhichCaptures::All)
    }

    fn compile(pattern: &str, captures: WhichCaptures) -> Result<Self, Reason> {
        let is_empty = pattern.is_empty();
        let (pattern, names) = rewrite::rewrite(pattern)?;
        let config =
            thompson::Config::new().nfa_size_limit(Some(MAX_SIZE)).which_captures(captures);
        let explain = |error: thompson::BuildError| match error.size_limit() {
            Some(_) => "expression too large",
            None => "invalid or unsupported syntax",
        };
        let nfa = thompson::Compiler::new().configure(config).build(&pattern).map_err(explain)?;
        let backtracker = BoundedBacktracker::new_from_nfa(nfa.clone()).map_err(explain)?;
        Ok(Self {
            backtracker,
            pike_vm: PikeVM::new_from_nfa(nfa).map_err(explain)?,
            names,
            is_empty,
        })
    }

    /// Compiles through a cache, since a loop would recompile a pattern from parameters every time.
    pub fn cached(pattern: &str) -> Result<Rc<Self>, Reason> {
        Self::through_cache(pattern, false)
    }

    /// [`Self::with_groups`] through the cache.
    pub fn cached_with_groups(pattern: &str) -> Result<Rc<Self>, Reason> {
        Self::through_cache(pattern, true)
    }

    fn through_cache(pattern: &str, has_groups: bool) -> Result<Rc<Self>, Reason> {
        type Cache = BTreeMap<String, Rc<Regex>>;
        thread_local! {
            static CACHES: RefCell<[Cache; 2]> = const { RefCell::new([Cache::new(), Cache::new()]) };
        }
        CACHES.with_borrow_mut(|caches| {
            let cache = &mut caches[usize::from(has_groups)];
            if let Some(regex) = cache.get(pattern) {
                return Ok(regex.clone());
            }
            if cache.len() == MAX_CACHED {
                cache.pop_last();
            }
            let regex =
                Rc::new(if has_groups { Self::with_groups(pattern) } else { Self::new(pattern) }?);
            cache.insert(pattern.into(), regex.clone());
            Ok(regex)
        })
    }

    /// Whether the pattern matches any part of `text`.
    pub fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        let input = Input::new(text.as_ref()).earliest(true);
        self.backtracker
            .try_is_match(&mut self.backtracker.create_cache(), input.clone())
            .unwrap_or_else(|_| self.pike_vm.is_match(&mut self.pike_vm.create_cache(), input))
    }

    /// The first `limit` matches.
    pub fn find<'t>(&self, text: &'t str, limit: usize) -> Vec<&'t str> {
        self.ranges(text.as_bytes(), limit).into_iter().filter_map(|it| text.get(it)).collect()
    }

    /// Where the first `limit` matches are.
    pub fn ranges(&self, text: &[u8], limit: usize) -> Vec<Range<usize>> {
        let mut cache = self.pike_vm.create_cache();
        self.pike_vm.find_iter(&mut cache, text).take(limit).map(|found| found.range()).collect()
    }

    /// For each match, where it is and then where each group is.
    pub fn groups(&self, text: &[u8]) -> Vec<Vec<Option<Range<usize>>>> {
        let mut cache = self.pike_vm.create_cache();
        let matches = self.pike_vm.captures_iter(&mut cache, text);
        matches.map(|groups| groups.iter().map(|it| Some(it?.range())).collect()).collect()
    }

    /// The indices of the groups called `name`. Go lets a name repeat.
    pub fn groups_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (1..).zip(&self.names).filter(move |(_, known)| *known == name).map(|(index, _)| index)
    }
}
