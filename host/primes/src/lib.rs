//! The primes of an RSA key, derived from a seed.
//!
//! Each is the first suitable prime from a derived number on. That depends on no library's way of
//! searching, so a key stays the same in every release.
//!
//! This is a crate of its own so that a debug build can optimize it.

mod montgomery;

use std::{
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use num_bigint::BigUint;
use sha2::{Digest, Sha256};

const EXPONENT: u32 = 65_537;
/// Candidates with a factor below this are ruled out before any costly test.
const SIEVE_BOUND: usize = 1 << 16;
/// How many odd numbers are sieved at once. They nearly always hold a prime.
const WINDOW: usize = 1 << 12;
/// A random number of this size that passes for even one base is prime beyond any doubt.
const BASES: [u32; 4] = [2, 3, 5, 7];

/// The two primes of a key of `bits` bits, in hexadecimal.
pub fn derive(seed: &str, label: &str, bits: u32) -> [String; 2] {
    let searches = [0, 1].map(|index: u8| {
        let keyed =
            Sha256::new().chain_update(Sha256::digest(seed)).chain_update(Sha256::digest(label));
        let block = |number: u32| keyed.clone().chain_update([index, number as u8]).finalize();
        let mut start: Vec<u8> = (0..bits / 512).flat_map(block).collect();
        // The product of two such numbers has exactly `bits` bits.
        start[0] |= 0xc0;
        Search::new(BigUint::from_bytes_be(&start) | BigUint::from(1_u8))
    });
    // One search often takes several times as long as the other, so each thread helps with both.
    thread::scope(|scope| {
        let backwards = || searches.iter().rev().for_each(Search::work);
        drop(thread::Builder::new().spawn_scoped(scope, backwards));
        searches.iter().for_each(Search::work);
    });
    searches.map(|search| hex::encode(search.finish().to_bytes_be()))
}

/// The search for the first prime from the odd number `start` on that suits [`EXPONENT`].
struct Search {
    start: BigUint,
    /// How far from `start` each number of the window is that has no small factor.
    candidates: OnceLock<Vec<usize>>,
    /// The index of the first candidate that no thread has taken.
    next: AtomicUsize,
    /// The least distance at which a prime was found.
    found: AtomicUsize,
}

impl Search {
    fn new(start: BigUint) -> Self {
        Self { start, candidates: OnceLock::new(), next: 0.into(), found: usize::MAX.into() }
    }

    /// Tests candidates until none is left that comes before a known prime.
    fn work(&self) {
        let candidates = self.candidates.get_or_init(|| sieve(&self.start));
        while let Some(&distance) = candidates.get(self.next.fetch_add(1, Relaxed))
            && distance < self.found.load(Relaxed)
        {
            let number = &self.start + distance;
            if remainder(&number, EXPONENT) != 1 && is_prime(&number) {
                self.found.fetch_min(distance, Relaxed);
            }
        }
    }

    fn finish(mut self) -> BigUint {
        while *self.found.get_mut() == usize::MAX {
            self = Self::new(self.start + 2 * WINDOW);
            self.work();
        }
        self.start + self.found.into_inner()
    }
}

fn remainder(number: &BigUint, divisor: u32) -> usize {
    (number % divisor).iter_u32_digits().next().unwrap_or(0) as usize
}

fn sieve(start: &BigUint) -> Vec<usize> {
    static SMALL_PRIMES: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let mut is_composite = vec![false; SIEVE_BOUND];
        for small in (3..=SIEVE_BOUND.isqrt()).step_by(2) {
            (small * small..SIEVE_BOUND).step_by(2 * small).for_each(|it| is_composite[it] = true);
        }
        (3..SIEVE_BOUND).step_by(2).filter(|it| !is_composite[*it]).collect()
    });
    let mut has_factor = [false; WINDOW];
    // One long division serves two primes, since their product fits in 32 bits.
    for pair in SMALL_PRIMES.chunks(2) {
        let rest = remainder(start, pair.iter().product::<usize>() as u32);
        for &small in pair {
            let gap = (small - rest % small) % small;
            let first = if gap.is_multiple_of(2) { gap / 2 } else { (gap + small) / 2 };
            (first..WINDOW).step_by(small).for_each(|it| has_factor[it] = true);
        }
    }
    (0..WINDOW).filter(|it| !has_factor[*it]).map(|it| 2 * it).collect()
}

/// The test of Miller and Rabin.
fn is_prime(number: &BigUint) -> bool {
    let last = number - 1_u8;
    let twos = last.trailing_zeros().unwrap_or(0);
    BASES.into_iter().all(|base| {
        let first = montgomery::power(base, &(&last >> twos), number);
        let mut squares = std::iter::successors(Some(first.clone()), |it| Some(it * it % number))
            .take(twos as usize);
        first == BigUint::from(1_u8) || squares.any(|it| it == last)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A change here would change the keys in clusters.
    #[test]
    fn a_seed_always_gives_the_same_primes() {
        let ends = |bits| derive("seed", "label", bits).map(|it| it[it.len() - 16..].to_owned());
        assert_eq!(ends(2048), ["9f217fd79c431705", "c58c87bac004b7e5"]);
        assert_eq!(ends(4096), ["1c75ca94e77e6303", "20e1934677ae43df"]);
    }

    #[test]
    fn a_search_that_has_found_nothing_goes_on_with_the_next_window() {
        let prime = (BigUint::from(1_u8) << 127) - 1_u8;
        assert_eq!(Search::new(&prime - 2 * WINDOW).finish(), prime);
    }
}
