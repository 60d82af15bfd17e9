//! The decision log's file, and its rotation.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

/// Writes whole lines, without buffering.
pub(crate) struct Sink {
    /// `None` for standard output.
    path: Option<PathBuf>,
    max_bytes: u64,
    keep: u32,
    /// `None` after a failure, so that the file is reopened for the next line.
    file: Option<File>,
}

impl Sink {
    pub(crate) fn open(path: Option<PathBuf>, max_bytes: u64, keep: u32) -> io::Result<Self> {
        // Opening a pipe blocks until it has a reader, so a pipe is opened at the first write.
        let is_stream = |path: &Path| fs::metadata(path).is_ok_and(|m| !m.is_file() && !m.is_dir());
        let file = path.as_deref().filter(|path| !is_stream(path)).map(append).transpose()?;
        Ok(Self { path, max_bytes, keep, file })
    }

    pub(crate) fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let Some(path) = &self.path else { return io::stdout().lock().write_all(line) };
        let mut file = match self.file.take() {
            Some(file) if is_same_file(&file, path) => file,
            // Another program has rotated or removed the file.
            _ => append(path)?,
        };
        let size = file.metadata()?.len();
        // Renaming a link, such as /dev/stdout, would rotate nothing.
        let is_regular_file = || fs::symlink_metadata(path).is_ok_and(|found| found.is_file());
        if size > 0 && size + line.len() as u64 > self.max_bytes && is_regular_file() {
            rotate(path, self.keep)?;
            file = append(path)?;
        }
        file.write_all(line)?;
        self.file = Some(file);
        Ok(())
    }
}

fn is_same_file(file: &File, path: &Path) -> bool {
    let identity = |found: fs::Metadata| (found.dev(), found.ino());
    matches!((file.metadata().map(identity), fs::metadata(path).map(identity)), (Ok(a), Ok(b)) if a == b)
}

fn append(path: &Path) -> io::Result<File> {
    // Requests show who does what, so other users of the machine must not read them.
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    let (size, mut last) = (file.metadata()?.len(), [b'\n']);
    if size > 0 {
        File::open(path)?.read_exact_at(&mut last, size - 1)?;
    }
    // End a line that a crash truncated, so that it does not corrupt the next one.
    if last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

/// `PATH` becomes `PATH.1`, and so on up to `keep`.
fn rotate(path: &Path, keep: u32) -> io::Result<()> {
    let numbered = |number: u32| match number {
        0 => path.to_owned(),
        _ => path.with_added_extension(number.to_string()),
    };
    let unless_absent = |result: io::Result<()>| match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    };
    unless_absent(fs::remove_file(numbered(keep)))?;
    (0..keep).rev().try_for_each(|n| unless_absent(fs::rename(numbered(n), numbered(n + 1))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sink(folder: &Path, keep: u32) -> Sink {
        Sink::open(Some(folder.join("log")), 4, keep).unwrap()
    }

    fn files(folder: &Path) -> [String; 4] {
        ["log", "log.1", "log.2", "log.3"]
            .map(|name| fs::read_to_string(folder.join(name)).unwrap_or("-".into()))
    }

    #[test]
    fn rotates_between_lines_and_keeps_only_the_newest_files() {
        for (keep, left) in [(2, ["f\n", "too long\n", "c\nd\n", "-"]), (0, ["f\n", "-", "-", "-"])]
        {
            let folder = tempfile::tempdir().unwrap();
            let mut sink = sink(folder.path(), keep);
            for line in ["a\n", "b\n", "c\n", "d\n", "too long\n", "f\n"] {
                sink.write(line.as_bytes()).unwrap();
            }
            assert_eq!(files(folder.path()), left);
        }
    }

    #[test]
    fn ends_a_line_that_was_cut_off_and_follows_a_file_that_was_moved() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("log"), "{").unwrap();
        let mut sink = sink(folder.path(), 1);
        sink.write(b"a\n").unwrap();
        fs::rename(path("log"), path("log.3")).unwrap();
        sink.write(b"b\n").unwrap();
        assert_eq!(files(folder.path()), ["b\n", "-", "-", "{\na\n"]);
        assert_eq!(fs::metadata(path("log")).unwrap().mode() & 0o777, 0o600);
    }
}
