//! Follows the `# Source:` comment that Helm puts above each document that it renders.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use plimsoll_contract::Position;
use walkdir::WalkDir;

use super::charts::is_chart;
use crate::{files::name, paths, read::read_file};

/// How far below the current folder a chart is looked for, and in how many folders at most.
const MAX_DEPTH: usize = 6;
const MAX_FOLDERS: usize = 20_000;

/// The template that the comments at the start of `document` name.
pub(super) fn template_of(document: &str) -> Option<&str> {
    let lines = document.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut comments = lines.take_while(|line| line.starts_with('#'));
    let template = comments.find_map(|line| line.strip_prefix("# Source: "))?.trim();
    // People write the same words before the URL that they copied a manifest from.
    (template.contains("/templates/") || template.contains("/crds/"))
        .then_some(template)
        .filter(|it| !it.contains("://"))
}

/// A chart's template, as far as it can be found on disk.
#[derive(Clone, Debug)]
pub struct Template {
    file: String,
    text: String,
}

/// The charts below the current folder, by name. A comment starts with the name, not the folder.
pub(super) struct Charts(HashMap<String, Vec<PathBuf>>);

impl Charts {
    pub(super) fn find() -> Self {
        let is_visible =
            |path: &Path| !name(path).starts_with('.') && !path.ends_with("node_modules");
        let walk = WalkDir::new(".").max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
        let folders = walk.filter_entry(|it| it.file_type().is_dir() && is_visible(it.path()));
        let mut charts = HashMap::<_, Vec<_>>::new();
        for folder in folders.flatten().take(MAX_FOLDERS).filter(|it| is_chart(it.path())) {
            let bytes = read_file(&folder.path().join("Chart.yaml")).unwrap_or_default().1;
            let chart = plimsoll_yaml::read_one(&bytes).ok().flatten();
            if let Some(name) = chart.as_ref().and_then(|chart| chart.value["name"].as_str()) {
                charts.entry(name.to_owned()).or_default().push(folder.into_path());
            }
        }
        Self(charts)
    }

    /// The template that a comment names. It has no text unless exactly one chart has that file.
    pub(super) fn template(&self, comment: &str) -> Template {
        let (chart, inside) = comment.split_once('/').unwrap_or_default();
        let is_inside = !inside.split('/').any(|step| step.is_empty() || step == "..");
        let files = self.0.get(chart).into_iter().flatten().map(|folder| folder.join(inside));
        match &files.filter(|file| is_inside && file.is_file()).collect::<Vec<_>>()[..] {
            [file] => {
                let (file, bytes) =
                    read_file(&paths::from_here(&paths::absolute(file))).unwrap_or_default();
                Template { file, text: plimsoll_yaml::decode(&bytes).unwrap_or_default().into() }
            }
            _ => Template { file: comment.into(), text: String::new() },
        }
    }
}

impl Template {
    /// The only line that has the innermost key of `pointer` that just one line has. Else the line
    /// of `kind`, or else no line.
    pub fn position(&self, kind: &str, pointer: &str) -> Position {
        let lines = |test: &dyn Fn(&str) -> bool| -> Vec<u32> {
            let numbered = self.text.lines().zip(1..);
            let found = numbered.filter(|(line, _)| test(line.trim_start_matches([' ', '-'])));
            found.map(|(_, number)| number).take(2).collect()
        };
        let only = |key: &str| match lines(&|line| {
            line.strip_prefix(key).is_some_and(|it| it.starts_with(':'))
        })[..]
        {
            [only] => Some(only),
            _ => None,
        };
        let of_kind =
            || lines(&|line| line.trim_end().strip_prefix("kind: ") == Some(kind)).first().copied();
        let line =
            pointer.rsplit('/').filter(|key| !key.is_empty()).find_map(only).or_else(of_kind);
        Position::new(&self.file, line.unwrap_or(0), 0)
    }
}
