//! Every entry point gives the same answer.
//!
//! Each test generates modules and inputs, gives them to the offline commands and to the operator
//! behind a real API server, and lists the differences. It works in rounds, each with new modules.
//! `PLIMSOLL_CASES` asks for more inputs, and so more rounds, and `PLIMSOLL_SEED` for other ones.

mod admission;
mod certificates;
mod policies;
mod run;
mod sites;
