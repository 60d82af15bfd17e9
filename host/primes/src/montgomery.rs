//! Powers of a small base modulo a number of a fixed size, which is all that a search for primes
//! needs. A general `modpow` multiplies and allocates, where this only squares and adds.

use num_bigint::BigUint;

/// An odd number of `N` words, the lowest first.
struct Modulus<const N: usize> {
    words: [u64; N],
    /// The negated inverse of the lowest word.
    inverse: u64,
}

/// `base` to the power of `exponent`, modulo the odd number `modulus`.
pub(crate) fn power(base: u32, exponent: &BigUint, modulus: &BigUint) -> BigUint {
    match modulus.bits().div_ceil(64) {
        16 => power_in::<16>(base, exponent, modulus),
        32 => power_in::<32>(base, exponent, modulus),
        _ => BigUint::from(base).modpow(exponent, modulus),
    }
}

fn power_in<const N: usize>(base: u32, exponent: &BigUint, modulus: &BigUint) -> BigUint {
    let words = |number: &BigUint| {
        let mut digits = number.iter_u64_digits();
        std::array::from_fn::<_, N, _>(|_| digits.next().unwrap_or(0))
    };
    let mut result = words(&((BigUint::from(1_u8) << (64 * N)) % modulus));
    let words = words(modulus);
    // Each of Newton's steps doubles the number of correct bits.
    let step = |it: u64, _| it.wrapping_mul(2_u64.wrapping_sub(words[0].wrapping_mul(it)));
    let modulus = Modulus { words, inverse: (0..6).fold(1, step).wrapping_neg() };
    for bit in (0..exponent.bits()).rev() {
        result = modulus.reduce(square(&result));
        if exponent.bit(bit) {
            result = (1..base).fold(result, |sum, _| modulus.add(&sum, &result));
        }
    }
    BigUint::from_bytes_le(modulus.reduce([result, [0; N]]).map(u64::to_le_bytes).as_flattened())
}

/// Adds `words` times `factor` to `sum`, and returns the carry.
fn add_product(sum: &mut [u64], words: &[u64], factor: u64) -> u64 {
    let mut carry = 0;
    for (sum, word) in sum.iter_mut().zip(words) {
        (*sum, carry) = word.carrying_mul_add(factor, *sum, carry);
    }
    carry
}

fn square<const N: usize>(number: &[u64; N]) -> [[u64; N]; 2] {
    let mut halves = [[0; N]; 2];
    let wide = halves.as_flattened_mut();
    // The product of two different words is needed twice, so it is computed once and doubled.
    for at in 0..N {
        wide[at + N] = add_product(&mut wide[2 * at + 1..], &number[at + 1..], number[at]);
    }
    let (mut shifted, mut carry) = (0, false);
    for ([low, high], word) in wide.as_chunks_mut().0.iter_mut().zip(number) {
        let (own, doubled) =
            (word.carrying_mul(*word, 0), (*low << 1 | shifted, *high << 1 | *low >> 63));
        shifted = *high >> 63;
        (*low, carry) = doubled.0.carrying_add(own.0, carry);
        (*high, carry) = doubled.1.carrying_add(own.1, carry);
    }
    halves
}

impl<const N: usize> Modulus<N> {
    /// Divides a number of twice the size by 2 to the power of `64 * N`.
    fn reduce(&self, mut halves: [[u64; N]; 2]) -> [u64; N] {
        let (wide, mut overflows) = (halves.as_flattened_mut(), false);
        for at in 0..N {
            let factor = wide[at].wrapping_mul(self.inverse);
            let carry = add_product(&mut wide[at..at + N], &self.words, factor);
            (wide[at + N], overflows) = wide[at + N].carrying_add(carry, overflows);
        }
        self.wrap(halves[1], overflows)
    }

    fn add(&self, one: &[u64; N], other: &[u64; N]) -> [u64; N] {
        let (mut sum, mut carry) = ([0; N], false);
        for at in 0..N {
            (sum[at], carry) = one[at].carrying_add(other[at], carry);
        }
        self.wrap(sum, carry)
    }

    /// The remainder of a number that is less than twice the modulus.
    fn wrap(&self, number: [u64; N], overflows: bool) -> [u64; N] {
        let (mut less, mut borrow) = ([0; N], false);
        for at in 0..N {
            (less[at], borrow) = number[at].borrowing_sub(self.words[at], borrow);
        }
        if borrow && !overflows { number } else { less }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_general_power() {
        for bits in [1024, 2048] {
            let top = BigUint::from(1_u8) << bits;
            let mixed = BigUint::from(3_u8).pow(5000) % &top;
            let mixed = mixed | (&top >> 1) | BigUint::from(1_u8);
            for modulus in [&top - 1_u8, (&top >> 1) + 1_u8, (&top >> 64) + 1_u8, mixed] {
                for (base, exponent) in
                    [(2, &modulus - 1_u8), (7, &modulus >> 800), (3, 0_u8.into())]
                {
                    let expected = BigUint::from(base).modpow(&exponent, &modulus);
                    assert_eq!(power(base, &exponent, &modulus), expected);
                }
            }
        }
    }
}
