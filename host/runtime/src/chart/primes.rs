//! The primes of an RSA key, derived from a seed.
//!
//! Each is the first suitable prime from a derived number on. That depends on no library's way of
//! searching, so a key stays the same in every release.

use std::thread;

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
pub(super) fn derive(seed: &str, label: &str, bits: u32) -> [String; 2] {
    let prime = |index: u8| {
        let keyed =
            Sha256::new().chain_update(Sha256::digest(seed)).chain_update(Sha256::digest(label));
        let block = |number: u32| keyed.clone().chain_update([index, number as u8]).finalize();
        let mut start: Vec<u8> = (0..bits / 512).flat_map(block).collect();
        // The product of two such numbers has exactly `bits` bits.
        start[0] |= 0xc0;
        hex::encode(next_prime(BigUint::from_bytes_be(&start) | BigUint::from(1_u8)).to_bytes_be())
    };
    thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, || prime(1));
        [prime(0), other.ok().and_then(|it| it.join().ok()).unwrap_or_else(|| prime(1))]
    })
}

fn remainder(number: &BigUint, divisor: u32) -> usize {
    (number % divisor).iter_u32_digits().next().unwrap_or(0) as usize
}

/// The first prime from the odd number `start` on that can be used with [`EXPONENT`].
fn next_prime(mut start: BigUint) -> BigUint {
    loop {
        let (mut is_composite, mut has_factor) = (vec![false; SIEVE_BOUND], [false; WINDOW]);
        for small in (3..SIEVE_BOUND).step_by(2) {
            if !is_composite[small] {
                (small..SIEVE_BOUND).step_by(small).for_each(|it| is_composite[it] = true);
                let gap = (small - remainder(&start, small as u32)) % small;
                let first = if gap.is_multiple_of(2) { gap / 2 } else { (gap + small) / 2 };
                (first..WINDOW).step_by(small).for_each(|it| has_factor[it] = true);
            }
        }
        let mut candidates = (0..WINDOW).filter(|it| !has_factor[*it]).map(|it| &start + 2 * it);
        match candidates.find(|it| remainder(it, EXPONENT) != 1 && is_prime(it)) {
            Some(prime) => return prime,
            None => start += 2 * WINDOW,
        }
    }
}

/// The test of Miller and Rabin.
fn is_prime(number: &BigUint) -> bool {
    let last = number - 1_u8;
    let twos = last.trailing_zeros().unwrap_or(0);
    BASES.into_iter().all(|base| {
        let first = BigUint::from(base).modpow(&(&last >> twos), number);
        let mut squares = std::iter::successors(Some(first.clone()), |it| Some(it * it % number))
            .take(twos as usize);
        first == BigUint::from(1_u8) || squares.any(|it| it == last)
    })
}
