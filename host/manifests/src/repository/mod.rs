//! Reads a repository as it is: the objects that a cluster would get, and why the rest is skipped.
//!
//! ```text
//! list, exclude ──▶ scan each file ──▶ plan the builds ──▶ run kustomize ──▶ find placeholders
//! ```
//!
//! | Step | Files |
//! |---|---|
//! | Listing | `listing`, with `exclude` |
//! | Scanning | `scan`, with `charts`, `templates` and `tools` |
//! | Planning | `kustomization` reads one, `graph` links them, `gitops` and `plan` choose the builds |
//! | Building | `build`, with `inputs`, `kustomize`, `local_copy`, `output` and `variables` |
//! | Putting it together | `read`, with `uses`, `partial` and `placeholders` |
//! | Adding what charts render | `rendered` |
//! | Afterwards, for findings | `locate` and `source_comment` |

mod build;
mod charts;
mod exclude;
mod gitops;
mod graph;
mod inputs;
mod kustomization;
mod kustomize;
mod listing;
mod local_copy;
mod locate;
mod output;
mod partial;
mod placeholders;
mod plan;
mod read;
mod rendered;
mod scan;
mod skipped;
mod source_comment;
mod templates;
mod tools;
mod uses;
mod variables;

pub use exclude::Pattern;
pub use listing::Listing;
pub use locate::{Locator, stable_path};
pub use read::{ReadOptions, Repository};
pub use skipped::{Reason, Skipped};
pub use source_comment::Template;
