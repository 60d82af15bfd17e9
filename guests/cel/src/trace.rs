//! The values that an evaluation went through, and what it cost.
