//! `plimsoll bench`.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use plimsoll_contract::admission::{Options, Phase};
use plimsoll_engine::MODULE_FORMS;
use plimsoll_manifests::Manifests;
use plimsoll_runtime::Kind;
use serde_json::json;

use super::operator::duration;
use crate::{
    Error, Result, Status,
    flags::{self, SettingsFlags, request::RequestFlags},
    output::{self, Format, count, plain},
    progress,
};

/// Time how long an admission module takes to validate one object
///
/// Each call gets a fresh sandbox, and reads the request from its text.
#[derive(clap::Args)]
pub(crate) struct Bench {
    /// One manifest or AdmissionReview, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,

    #[arg(short, long = "module", required = true, value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// How long to go on for each module
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = duration("0s", "1m"))]
    duration: Duration,

    /// How to print the times
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    request: RequestFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Bench {
    pub(crate) fn run(self) -> Result {
        let files =
            [std::slice::from_ref(&self.path), &self.settings.values, &self.request.paths()];
        flags::check_stdin_once(&files, &self.modules)?;
        let engine = self.settings.engine()?;
        let modules = engine.load(&self.modules, Kind::Admission, &self.settings.read()?)?;
        let objects = Manifests::read(&[&self.path]).into_objects()?;
        let [object] = objects.as_slice() else {
            let (file, found) = (self.path.display(), count(objects.len(), "object"));
            return Err(Error::new(format!("`{file}` holds {found}, but one is needed")));
        };
        let inputs = engine.check_inputs(&modules, &objects, self.request.options()?)?;
        let outcome = inputs.checker().check(&modules, object)?;
        let (facts, options, mut results) = (inputs.facts(), Options::default(), Vec::new());
        for module in &modules {
            let (name, started, mut times) = (&module.named.name, Instant::now(), Vec::new());
            let allowed = progress::show("measuring", 0, |_| {
                loop {
                    let before = Instant::now();
                    let answer =
                        module.loaded.admit(outcome.request(), Phase::Validate, &options, &facts);
                    times.push(before.elapsed());
                    if answer.is_err() || started.elapsed() >= self.duration {
                        return answer.map(|answer| answer.allowed);
                    }
                }
            });
            let allowed =
                allowed.map_err(|fault| Error::new(format!("module `{name}` {fault}")))?;
            times.sort();
            let mean = times.iter().sum::<Duration>().div_f64(times.len() as f64);
            let [mean, median, p99] = [mean, times[times.len() / 2], times[times.len() * 99 / 100]];
            if self.output == Format::Text {
                let (verdict, calls) =
                    (if allowed { "allowed" } else { "denied" }, count(times.len(), "call"));
                let line = format!(
                    "{name}: {verdict} in {median:.0?} (mean {mean:.0?}, 99th percentile {p99:.0?}, {calls})"
                );
                output::results(|out| writeln!(out, "{}", plain(&line)))?;
            }
            let nanoseconds = json!({"mean": mean.as_nanos(), "median": median.as_nanos(), "p99": p99.as_nanos()});
            results.push(json!({"module": name, "allowed": allowed, "calls": times.len(), "nanoseconds": nanoseconds}));
        }
        if self.output == Format::Json {
            output::json(&json!({"results": results}))?;
        }
        Ok(Status::Clean)
    }
}
