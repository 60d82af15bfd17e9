//! `--kubernetes-version`.
