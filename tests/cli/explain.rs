//! `explain`, `eval`, and the field that a finding points at.
