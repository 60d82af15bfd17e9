//! The test cases in a source's `tests/` folder. [`Engine::test`](crate::Engine::test) runs them.

mod admission;
mod coverage;
mod csr;
mod fields;
mod foreign;
mod node;
mod pkcs10;
mod render;
mod run;
mod suite;

pub use coverage::RuleCoverage;
pub use run::{CaseResult, TestOptions, TestReport, find_sources};
