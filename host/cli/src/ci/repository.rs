//! GitHub knows a file by its path from the root of the repository, wherever the command ran.

use std::{
    env,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use plimsoll_manifests::paths;

/// The repository that the command runs in.
static HERE: LazyLock<Option<PathBuf>> = LazyLock::new(|| repository_of(&env::current_dir().ok()?));

/// The path of `file` in its repository, or else from the current folder.
pub(super) fn relative(file: &str) -> String {
    let path = Path::new(file);
    from_root(path).unwrap_or_else(|| from_here(path)).display().to_string()
}

fn from_root(path: &Path) -> Option<PathBuf> {
    // Standard input and a built module's rules have names that are no paths.
    let absolute = std::path::absolute(path).ok().filter(|path| path.is_file())?;
    let folder = absolute.parent()?.canonicalize().ok()?;
    let holds_it = |root: &PathBuf| folder.starts_with(root);
    // A checkout that was made without git has no `.git`.
    let workspace = || Path::new(&env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok();
    let root =
        (HERE.clone().filter(holds_it)).or_else(|| repository_of(&folder)).or_else(workspace)?;
    Some(folder.strip_prefix(root).ok()?.join(absolute.file_name()?))
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    paths::repository_of(folder).map(Path::to_owned)
}

fn from_here(path: &Path) -> PathBuf {
    let here = path.is_absolute().then(|| env::current_dir().ok()).flatten();
    let path = here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    path.components().filter(|part| *part != Component::CurDir).collect()
}
