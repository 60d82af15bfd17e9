//! Patterns in the syntax of `.gitignore`: those of `--exclude`, and those of ignore files.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use plimsoll_contract::{Diagnostic, Position};

use crate::{paths, read::read_file};

const IGNORE_FILE: &str = ".plimsollignore";

/// A pattern for the paths to leave out.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// A line of a `.gitignore`.
    pub text: String,
    /// The folder in which that `.gitignore` would be.
    pub folder: PathBuf,
}

type Rules = Rc<Vec<Rc<Gitignore>>>;

/// Decides which paths to leave out. Every path here is absolute.
pub(super) struct Excludes {
    /// The caller's patterns, a set for each folder. The first set that matches decides.
    given: Vec<Gitignore>,
    /// The ignore files that apply in each folder, the nearest first.
    by_folder: RefCell<HashMap<PathBuf, Rules>>,
    problems: RefCell<Vec<Diagnostic>>,
}

impl Excludes {
    pub(super) fn new(patterns: &[Pattern]) -> Result<Self, Diagnostic> {
        let compile = |patterns: &[Pattern]| {
            let mut builder = GitignoreBuilder::new(paths::absolute(&patterns[0].folder));
            patterns.iter().try_for_each(|pattern| add(&mut builder, &pattern.text))?;
            builder.build().map_err(|error| invalid(&patterns[0].text, &error))
        };
        let by_folder = patterns.chunk_by(|a, b| a.folder == b.folder);
        let given = by_folder.rev().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { given, by_folder: RefCell::default(), problems: RefCell::default() })
    }

    /// Whether to leave out something that was found in a folder.
    pub(super) fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let files = path.parent().map(|folder| self.rules(folder)).unwrap_or_default();
        let all = self.given.iter().chain(files.iter().map(|it| &**it));
        let mut verdicts = all.map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether to leave out a file that the user named, which ignore files never do.
    pub(super) fn covers_named(&self, file: &Path) -> bool {
        let verdict = |rules: &Gitignore| match file.starts_with(rules.path()) {
            true => rules.matched_path_or_any_parents(file, false).map(drop),
            false => rules.matched(file, false).map(drop),
        };
        self.given.iter().map(verdict).find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }

    /// The mistakes in the ignore files that were read.
    pub(super) fn into_problems(self) -> Vec<Diagnostic> {
        self.problems.into_inner()
    }

    fn rules(&self, folder: &Path) -> Rules {
        if let Some(known) = self.by_folder.borrow().get(folder) {
            return known.clone();
        }
        let parent = paths::parent_in_repository(folder);
        let mut rules = parent.map(|parent| self.rules(parent)).unwrap_or_default();
        match read_ignore_file(folder) {
            Ok(Some(own)) => Rc::make_mut(&mut rules).insert(0, own.into()),
            Ok(None) => {}
            Err(problem) => self.problems.borrow_mut().push(problem),
        }
        self.by_folder.borrow_mut().insert(folder.to_owned(), rules.clone());
        rules
    }
}

fn read_ignore_file(folder: &Path) -> Result<Option<Gitignore>, Diagnostic> {
    let path = folder.join(IGNORE_FILE);
    if !path.is_file() {
        return Ok(None);
    }
    let (name, bytes) = read_file(&paths::from_here(&path))?;
    let text = plimsoll_yaml::decode(&bytes).map_err(|error| error.diagnostic(&name))?;
    let mut builder = GitignoreBuilder::new(folder);
    for (line, number) in text.lines().zip(1..) {
        add(&mut builder, line).map_err(|problem| problem.at(Position::new(&name, number, 0)))?;
    }
    builder.build().map(Some).map_err(|error| invalid(&name, &error))
}

/// A leading `./`, which shells complete and reports print, means the same as a leading `/`.
fn add(builder: &mut GitignoreBuilder, line: &str) -> Result<(), Diagnostic> {
    let pattern = line.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(line);
    builder.add_line(None, pattern).map(drop).map_err(|error| invalid(line, &error))
}

fn invalid(pattern: &str, error: &ignore::Error) -> Diagnostic {
    let cause = match error {
        ignore::Error::Glob { err, .. } => err.clone(),
        other => other.to_string(),
    };
    Diagnostic::new(format!("`{pattern}` is not a pattern: {cause}"))
        .with_help("patterns are written as in `.gitignore`")
}

/// Whether a `.gitignore` lists `file`, which a step before the build is then expected to make.
pub(super) fn is_ignored_by_git(file: &Path) -> bool {
    let folders = file.parent().into_iter().flat_map(paths::up_to_repository);
    let rules = folders.map(|folder| Gitignore::new(folder.join(".gitignore")).0);
    let verdicts = rules.filter(|rules| !rules.is_empty());
    let mut verdicts =
        verdicts.map(|rules| rules.matched_path_or_any_parents(file, false).map(drop));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}
