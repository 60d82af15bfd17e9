//! The reference of metrics, made from an operator's `/metrics`.
//!
//! A family has `HELP` and `TYPE` lines before its first sample, and its help lists its labels.

use super::markdown::{inline, sentence, table};

pub(super) fn page(exposition: &str) -> String {
    assert!(exposition.contains(" Labels: "), "the help of a family must list its labels");
    let mut rows = Vec::new();
    for line in exposition.lines().filter_map(|line| line.strip_prefix("# HELP ")) {
        let (name, help) = line.split_once(' ').unwrap();
        let prefix = format!("# TYPE {name} ");
        let kind = exposition.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap();
        let (help, labels) = help.split_once(" Labels:").unwrap_or((help, ""));
        let labels = labels.split([',', ' ', '.']).filter(|label| !label.is_empty());
        let labels: Vec<_> = labels.map(|label| format!("`{label}`")).collect();
        let suffix = if kind == "counter" { "_total" } else { "" };
        let help = sentence(&inline(help));
        rows.push([format!("`{name}{suffix}`"), kind.into(), labels.join(", "), help]);
    }
    rows.sort();
    table(["Metric", "Type", "Labels", "Description"], &rows)
}
