//! Listing and writing the user's files.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::STDIN;
use plimsoll_yaml::Field;
use walkdir::WalkDir;

use crate::error::{Error, Result};

/// The files in `paths`, with any name, except hidden ones.
pub(crate) fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new(STDIN) {
            files.push(path.clone());
            continue;
        }
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        let visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in walk.filter_entry(visible) {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(path).display().to_string();
                let cause = error.io_error().map_or(error.to_string(), io::Error::to_string);
                Error::new(format!("cannot read `{path}`: {cause}"))
            })?;
            // Read a pipe only if the user named it, since it could block.
            let file_type = entry.file_type();
            if file_type.is_file() || (entry.depth() == 0 && !file_type.is_dir()) {
                files.push(entry.into_path());
            }
        }
    }
    Ok(files)
}

/// Replaces `path` in one step, since an operator may be watching it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        if path.exists() && !path.is_file() {
            return fs::write(path, bytes);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(|error| Error::new(format!("cannot write `{}`: {error}", path.display())))
}

/// Checks the `version` at the top of one of Plimsoll's own files.
pub fn check_version(root: &Field<'_>, known: u64) -> Result<(), Diagnostic> {
    root.map()?;
    let version =
        root.required("version").map_err(|it| it.with_help(format!("add `version: {known}`")))?;
    match version.value.as_u64() {
        Some(found) if found == known => Ok(()),
        Some(found) if found > known => Err(version
            .error(&format!("is {found}, but this Plimsoll reads only {known}"))
            .with_help("upgrade Plimsoll")),
        _ => Err(version.error(&format!("must be {known}"))),
    }
}
