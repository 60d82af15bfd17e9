//! The flags that say how to read a repository, for every command that reads one as `check` does.

use std::path::{Path, PathBuf};

use plimsoll_engine::{Engine, ReadOptions, Repository};
use plimsoll_manifests::Pattern;

use crate::{
    Error, Result,
    flags::{self, request::RequestFlags},
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct ReadFlags {
    /// Leave out the paths that match, written as in .gitignore; .plimsollignore does the same
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Read each file as `kubectl apply -R -f` would: build nothing, and allow no placeholder
    #[arg(long)]
    plain: bool,

    /// Let kustomize fetch remote bases, which are otherwise left out
    #[arg(long)]
    fetch_remote_bases: bool,

    /// Render each Helm chart with the values in this file
    #[arg(long, value_name = "FILE")]
    chart_values: Vec<PathBuf>,
}

// The flags for reading, in a command that also takes a project file.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct RepositoryFlags {
    #[command(flatten)]
    read: ReadFlags,

    /// Take the flags that are not given from this file [default: the nearest .plimsoll.yaml]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,

    /// Use no project file
    #[arg(long, conflicts_with = "project")]
    no_project: bool,

    /// The project file's `exclude`, whose patterns start at that file's folder.
    #[arg(long, hide = true)]
    project_exclude: Vec<String>,
}

fn patterns(texts: &[String], folder: &Path) -> Vec<Pattern> {
    texts.iter().map(|text| Pattern { text: text.clone(), folder: folder.into() }).collect()
}

/// The patterns of `--exclude`. People write one from the current folder, or from the folder that
/// they check.
pub(crate) fn excluded(texts: &[String], paths: &[PathBuf]) -> Vec<Pattern> {
    let folders = paths.iter().filter(|path| !texts.is_empty() && path.is_dir());
    let folders = [Path::new(".")].into_iter().chain(folders.map(PathBuf::as_path));
    folders.flat_map(|folder| patterns(texts, folder)).collect()
}

impl ReadFlags {
    pub(crate) fn options(&self, paths: &[PathBuf]) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        options.chart_values = flags::read_values(&self.chart_values)?.0;
        (options.plain, options.fetch_remote_bases) = (self.plain, self.fetch_remote_bases);
        options.exclude = excluded(&self.exclude, paths);
        Ok(options)
    }
}

impl RepositoryFlags {
    pub(crate) fn read(
        &self,
        engine: &Engine,
        paths: &[PathBuf],
        request: &RequestFlags,
    ) -> Result<Repository> {
        if paths.is_empty() {
            let help = "name files, folders such as `.`, or `-` for standard input; or list them \
                        under `check.paths` in a `.plimsoll.yaml`";
            return Err(Error::with_help("there is no PATH to read manifests from", help));
        }
        let mut options = self.read.options(paths)?;
        options.chart_namespace.clone_from(&request.namespace);
        let folder = self.project.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
        options.exclude.splice(..0, patterns(&self.project_exclude, folder));
        engine.read_repository(paths, &options)
    }

    /// The project file in use.
    pub(super) fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }
}
