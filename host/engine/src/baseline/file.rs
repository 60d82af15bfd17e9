//! Reads a baseline, compares a run with it, and writes it again.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use plimsoll_contract::{Diagnostic, Position, admission::Action};
use plimsoll_manifests::{Repository, paths, read_file};
use plimsoll_yaml::{Field, Labels};

use super::{
    coverage::Coverage,
    entry::{Entry, Identity, STREAM, Words, module_name, object_name},
};
use crate::{
    admission::CheckReport,
    error::{Error, Result},
    files::{check_version, write_atomically},
    modules::LoadedModule,
    text::count,
};

const VERSION: u64 = 1;
const HEADER: &str = "\
# The denials that do not fail `plimsoll check`, one on each line.
# `--prune-baseline` removes those that are fixed, and `--update-baseline` also adds the new ones.
";

/// The known denials in one file.
pub struct Baseline {
    path: PathBuf,
    /// The real path of its folder, at which the entries' paths start.
    folder: PathBuf,
    /// Each entry, and its line.
    entries: Vec<(Entry, u32)>,
    change: BaselineChange,
}

/// What a run does to its baseline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BaselineChange {
    /// Nothing.
    Keep,
    /// Removes the entries that no longer apply.
    Prune,
    /// Also adds the new denials. The file need not exist.
    Update,
}

/// A denial of the run, and its indexes in the report.
struct Denial {
    entry: Entry,
    finding: usize,
    violation: usize,
    is_known: bool,
}

impl Baseline {
    /// Reads the baseline at `path`, for a run that makes `change` to it.
    pub fn read(path: &Path, change: BaselineChange) -> Result<Self> {
        let entries = match path.exists() {
            true => read_entries(path)?,
            false if change == BaselineChange::Update => Vec::new(),
            false => {
                let message = format!("there is no baseline `{}`", path.display());
                return Err(Error::with_help(message, "`--update-baseline` writes it"));
            }
        };
        let folder = paths::real(paths::absolute(path).parent().unwrap_or(path));
        Ok(Self { path: path.to_owned(), folder, entries, change })
    }

    /// Marks the known denials in `report`, which is the check of `repository` against `modules`.
    /// Then lists the entries that no longer apply, or changes the file and adds a note about that.
    pub fn apply(
        &self,
        report: &mut CheckReport<'_>,
        repository: &Repository,
        modules: &[LoadedModule],
    ) -> Result<()> {
        let mut denials = self.denials(report, repository);
        let is_used = self.pair(&mut denials);
        let is_update = self.change == BaselineChange::Update;
        for denial in denials.iter().filter(|it| it.is_known || is_update) {
            report.findings[denial.finding].violations[denial.violation].baselined = true;
        }
        report.findings.iter_mut().for_each(|finding| finding.settle());

        let coverage = Coverage::new(&self.folder, modules, repository, report);
        let (mut kept, mut stale) = (Vec::new(), Vec::new());
        for ((entry, line), is_used) in self.entries.iter().zip(is_used) {
            match is_used {
                // An update writes the denial again, with today's file and message.
                true if is_update => {}
                false if coverage.covers(entry) => stale.push(self.stale(entry, *line)),
                _ => kept.push(entry),
            }
        }
        let name = self.path.display();
        let is_unbuilt =
            |(entry, _): &(Entry, u32)| coverage.is_unbuilt(&entry.identity.kustomization);
        if denials.iter().any(|it| !it.is_known) && self.entries.iter().any(is_unbuilt) {
            report.notes.push(format!("`{name}` has entries for a kustomization that was not built here, so known denials in it may count as new"));
        }
        if self.change == BaselineChange::Keep {
            report.notes.extend((!stale.is_empty()).then(|| {
                let fixed = count(stale.len(), "denial");
                format!("`{name}` lists {fixed} that no longer occurred; `--prune-baseline` removes such entries")
            }));
            report.stale = stale;
            return Ok(());
        }
        kept.extend(denials.iter().filter(|_| is_update).map(|denial| &denial.entry));
        self.write(&mut kept)?;
        let added = denials.iter().filter(|it| is_update && !it.is_known).count();
        let (all, removed) = (count(kept.len(), "denial"), stale.len());
        report.notes.push(format!("wrote {all} to `{name}`: {added} added, {removed} removed"));
        Ok(())
    }

    fn denials(&self, report: &CheckReport<'_>, repository: &Repository) -> Vec<Denial> {
        let mut names = HashMap::<String, String>::new();
        let mut from_folder = |path: &str| {
            let name = |path: &String| {
                paths::relative(&paths::real(Path::new(path)), &self.folder)
                    .to_string_lossy()
                    .into()
            };
            names.entry(path.to_owned()).or_insert_with_key(name).clone()
        };
        let (mut denials, mut modules) = (Vec::new(), HashMap::new());
        for (finding_index, finding) in report.findings.iter().enumerate() {
            for (index, found) in finding.violations.iter().enumerate() {
                if found.violation.action != Action::Deny || finding.is_exempt_from(found) {
                    continue;
                }
                let Position { file, .. } = finding.position().unwrap_or_default();
                let field = found.pointer.as_ref().filter(|_| found.is_from_api_server());
                let identity = Identity {
                    file: if repository.is_stream(&file) {
                        STREAM.into()
                    } else {
                        from_folder(&file)
                    },
                    kustomization: finding.kustomization.map(&mut from_folder).unwrap_or_default(),
                    object: object_name(finding),
                    module: modules
                        .entry(found.module)
                        .or_insert_with(|| module_name(found.module))
                        .clone(),
                    policy: found.violation.policy.clone(),
                    field: field
                        .and_then(|it| finding.stable_fields.get(it))
                        .cloned()
                        .unwrap_or_default(),
                };
                let words: Vec<_> = found.violation.message.split_whitespace().collect();
                let deployer = finding.deployer.map(&mut from_folder).unwrap_or_default();
                let entry = Entry { identity, message: words.join(" "), deployer };
                denials.push(Denial {
                    entry,
                    finding: finding_index,
                    violation: index,
                    is_known: false,
                });
            }
        }
        denials
    }

    /// Gives each entry to one denial at most, and returns which entries were given. An entry whose
    /// file is gone goes to the same denial in any other file.
    fn pair(&self, denials: &mut [Denial]) -> Vec<bool> {
        let without_file =
            |identity: &Identity| Identity { file: String::new(), ..identity.clone() };
        let mut unused = HashMap::<_, Vec<_>>::new();
        for (index, (Entry { identity, message, .. }, _)) in self.entries.iter().enumerate().rev() {
            let is_gone = identity.file != STREAM && !self.folder.join(&identity.file).exists();
            let key = if is_gone { without_file(identity) } else { identity.clone() };
            unused.entry(key).or_default().push((index, Words::of(message)));
        }
        let mut is_used = vec![false; self.entries.len()];
        for (is_exact, is_moved) in [(true, false), (false, false), (true, true), (false, true)] {
            for denial in denials.iter_mut().filter(|denial| !denial.is_known) {
                let Entry { identity, message, .. } = &denial.entry;
                let key = if is_moved { &without_file(identity) } else { identity };
                let Some(candidates) = unused.get_mut(key) else { continue };
                let words = Words::of(message);
                let fits = |known: &Words<'_>| {
                    if is_exact { *known == words } else { known.includes(&words) }
                };
                if let Some(at) = candidates.iter().rposition(|(_, known)| fits(known)) {
                    is_used[candidates.remove(at).0] = true;
                    denial.is_known = true;
                }
            }
        }
        is_used
    }

    fn stale(&self, Entry { identity, .. }: &Entry, line: u32) -> Diagnostic {
        let Identity { object, policy, .. } = identity;
        Diagnostic::new(format!("this entry no longer applies: `{policy}` on {object}"))
            .at(Position::new(self.path.to_string_lossy(), line, 0))
    }

    fn write(&self, entries: &mut [&Entry]) -> Result<()> {
        entries.sort();
        let lines: String = entries.iter().flat_map(|it| [it.to_string(), "\n".into()]).collect();
        write_atomically(
            &self.path,
            format!("{HEADER}version: {VERSION}\ndenials:\n{lines}").as_bytes(),
        )
    }
}

fn read_entries(path: &Path) -> Result<Vec<(Entry, u32)>, Diagnostic> {
    let (name, bytes) = read_file(path)?;
    let document = plimsoll_yaml::read_one(&bytes).map_err(|error| error.diagnostic(&name))?;
    let Some(document) = document else { return Ok(Vec::new()) };
    let root = Field::root(&name, &document, Labels::Path);
    if root.get("denials").is_none()
        && root.value["version"].as_u64().is_none_or(|it| it <= VERSION)
    {
        return Err(Diagnostic::new(format!("`{name}` is not a baseline: it has no `denials`")));
    }
    check_version(&root, VERSION)?;
    root.only(&["version", "denials"])?;
    let line = |entry: &Field<'_>| entry.position().map_or(0, |position| position.line);
    root.list("denials")?.iter().map(|entry| Ok((Entry::read(entry)?, line(entry)))).collect()
}
