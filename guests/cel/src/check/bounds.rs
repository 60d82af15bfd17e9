//! Ranges of sizes and costs, with arithmetic that stops at the largest number.

use std::{iter::Sum, ops};

/// The least and the most that a size or a cost can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// The least.
    pub min: u64,
    /// The most, which is `u64::MAX` if there is no bound.
    pub max: u64,
}

impl Bounds {
    pub(super) const UNKNOWN: Self = Self::at_most(u64::MAX);

    /// From 0 to `max`.
    pub const fn at_most(max: u64) -> Self {
        Self { min: 0, max }
    }

    /// Exactly `value`.
    pub const fn exactly(value: u64) -> Self {
        Self { min: value, max: value }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Multiplies by `factor` and rounds up, in floating point as the API server does.
    pub(super) fn scaled(self, factor: f64) -> Self {
        self.each(|bound| (bound as f64 * factor).ceil() as u64)
    }

    pub(super) fn each(self, change: impl Fn(u64) -> u64) -> Self {
        Self { min: change(self.min), max: change(self.max) }
    }
}

impl ops::Add for Bounds {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }
}

impl ops::Add<u64> for Bounds {
    type Output = Self;

    fn add(self, other: u64) -> Self {
        self + Self::exactly(other)
    }
}

impl ops::Mul for Bounds {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self { min: self.min.saturating_mul(other.min), max: self.max.saturating_mul(other.max) }
    }
}

impl Sum for Bounds {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, next| sum + next)
    }
}
