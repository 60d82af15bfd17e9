//! Reads decision logs in batches, and counts the lines that are no records.

use std::{
    collections::VecDeque,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_decisions::{Entry, Reader, Record};
use plimsoll_manifests::STDIN;
use rayon::prelude::*;

use crate::{
    engine::{Engine, Level},
    error::Result,
    files,
    text::count,
};

/// Enough to keep every core busy.
const BATCH_LINES: usize = 256;
const BATCH_BYTES: usize = 8 << 20;
/// How many unreadable lines are reported one by one.
const MAX_LISTED: usize = 10;

pub(super) struct LogRecord {
    pub(super) file: Arc<str>,
    pub(super) line: u64,
    pub(super) record: Box<Record>,
}

#[derive(Default)]
pub(super) struct Logs {
    waiting: VecDeque<PathBuf>,
    current: Option<(Arc<str>, Reader<'static>)>,
    pub(super) records: u64,
    dropped: u64,
    foreign: usize,
    cut_off: Problems,
    damaged: Problems,
}

/// The first few problems of one kind, and the number of the rest.
#[derive(Default)]
struct Problems(Vec<Diagnostic>, usize);

impl Problems {
    fn add(&mut self, file: &str, line: u64, message: &str) {
        let position = Position::new(file, line.try_into().unwrap_or_default(), 0);
        match self.0.len() {
            MAX_LISTED => self.1 += 1,
            _ => self.0.push(Diagnostic::new(message).at(position)),
        }
    }

    fn report(self, engine: &Engine, level: Level) {
        self.0.into_iter().for_each(|problem| engine.report(level, problem));
        if self.1 > 0 {
            engine.report(level, Diagnostic::new(format!("and {} more like those", self.1)));
        }
    }
}

impl Logs {
    pub(super) fn open(paths: &[PathBuf]) -> Result<Self> {
        Ok(Self { waiting: files::list(paths)?.into(), ..Self::default() })
    }

    /// `None` at the end of the last log.
    pub(super) fn next_batch(&mut self) -> Option<Vec<LogRecord>> {
        let (file, mut reader) = self.current.take().or_else(|| self.next_file())?;
        let (mut lines, mut bytes) = (Vec::new(), 0);
        let has_more = loop {
            match reader.next() {
                Some(Ok(line)) => {
                    bytes += line.bytes.len();
                    lines.push(line);
                    if lines.len() == BATCH_LINES || bytes >= BATCH_BYTES {
                        break true;
                    }
                }
                Some(Err(error)) => {
                    self.damaged(&file, 0, &format!("cannot read the log: {error}"))
                }
                None => break false,
            }
        };
        let entries: Vec<_> = lines.par_iter().map(|line| Entry::parse(&line.bytes)).collect();
        let mut batch = Vec::new();
        for (line, entry) in lines.iter().map(|line| line.number).zip(entries) {
            match entry {
                Entry::Record(record) => batch.push(LogRecord { file: file.clone(), line, record }),
                Entry::Dropped(count) => self.dropped = self.dropped.saturating_add(count),
                Entry::CutOff => self.cut_off.add(&file, line, "skipped a record that is cut off"),
                Entry::Foreign => self.foreign += 1,
                Entry::Damaged(why) => self.damaged(&file, line, &why),
            }
        }
        self.records += batch.len() as u64;
        self.current = has_more.then_some((file, reader));
        Some(batch)
    }

    fn next_file(&mut self) -> Option<(Arc<str>, Reader<'static>)> {
        loop {
            let path = self.waiting.pop_front()?;
            let (name, reader) = match path == Path::new(STDIN) {
                true => ("<stdin>".into(), Reader::new(io::stdin())),
                false => (path.display().to_string(), File::open(&path).and_then(Reader::new)),
            };
            match reader {
                Ok(reader) => return Some((name.into(), reader)),
                Err(error) => self.damaged(&name, 0, &format!("cannot read the log: {error}")),
            }
        }
    }

    pub(super) fn damaged(&mut self, file: &str, line: u64, why: &str) {
        self.damaged.add(file, line, why);
    }

    /// Reports what was skipped. Returns false if a record was damaged.
    pub(super) fn report(self, engine: &Engine) -> bool {
        let note = |message: String| engine.report(Level::Note, Diagnostic::new(message));
        if self.foreign > 0 {
            note(format!("skipped {} of other text", count(self.foreign, "line")));
        }
        if self.dropped > 0 {
            let dropped = count(self.dropped as usize, "decision");
            note(format!("the log lacks {dropped}, which could not be written at the time"));
        }
        let is_whole = self.damaged.0.is_empty();
        self.cut_off.report(engine, Level::Warning);
        self.damaged.report(engine, Level::Error);
        is_whole
    }
}
