//! Recognizes the files of a Helm chart. Its templates are skipped here, and `rendered` replaces them.

use std::path::{Path, PathBuf};

use crate::{files::name, paths};

const CHART_FILE: &str = "Chart.yaml";

/// Whether `folder` is a chart's own folder.
pub(super) fn is_chart(folder: &Path) -> bool {
    folder.join(CHART_FILE).is_file()
}

/// The folders of the charts among `files`, without their subcharts.
pub(super) fn outermost<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let all: Vec<_> =
        files.filter(|file| file.ends_with(CHART_FILE)).filter_map(Path::parent).collect();
    let is_subchart =
        |folder: &Path| all.iter().any(|other| folder.starts_with(other.join("charts")));
    all.iter().copied().filter(|folder| !is_subchart(folder)).map(Path::to_owned).collect()
}

/// Whether `file` is anywhere in a chart.
pub(super) fn is_in_chart(file: &Path) -> bool {
    paths::absolute(file).ancestors().skip(1).any(is_chart)
}

/// Whether Helm would render `file` to something other than `text`. A file in `templates/` that has
/// no tag is its own rendering, and is checked.
pub(super) fn is_template(file: &Path, text: &str) -> bool {
    text.contains("{{") && is_in_templates(file, CHART_FILE)
}

/// Whether `file` is under a `templates/` that has a file named `beside` next to it.
pub(super) fn is_in_templates(file: &Path, beside: &str) -> bool {
    let is_templates =
        |folder: &Path| folder.ends_with("templates") && folder.with_file_name(beside).is_file();
    paths::absolute(file).ancestors().skip(1).any(is_templates)
}

/// Whether `file` is a chart's description or its values, which may have keys such as `kind`.
pub(super) fn is_settings(file: &Path) -> bool {
    let (name, Some(folder)) = (name(file), file.parent()) else { return false };
    let is_values = name.split(['-', '_', '.']).any(|word| word == "values");
    match folder.ends_with("ci") {
        true => is_values && folder.parent().is_some_and(is_chart),
        false => (is_values || name == CHART_FILE) && is_chart(folder),
    }
}
