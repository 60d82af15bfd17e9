//! A server's log. It is redacted, and writing to it never blocks.
//!
//! ```text
//! tracing, panics, diagnostics ──▶ Queue (drops when full) ──▶ a thread: redact ──▶ stderr
//! ```

mod queue;

use std::{
    io::{self, IsTerminal, Write},
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use plimsoll_engine::{Error, Result};
use plimsoll_runtime::redact;
use serde_json::Value;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use self::queue::Queue;

/// How long an exiting process waits for the log, whose reader may be stuck.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

static QUEUE: OnceLock<Arc<Queue>> = OnceLock::new();

/// The queue for standard error, once [`install`] has been called.
pub(crate) fn queue() -> Option<&'static Queue> {
    QUEUE.get().map(Arc::as_ref)
}

pub(crate) fn install(level: LevelFilter, as_json: bool) -> Result<()> {
    let queue = Arc::<Queue>::default();
    let own = queue.clone();
    let writer =
        thread::Builder::new().name("log".into()).spawn(move || own.drain(write, report_loss));
    writer.map_err(|error| Error::new(format!("cannot start the log's thread: {error}")))?;
    QUEUE.get_or_init(|| queue.clone());
    let lines = fmt::layer().with_writer(queue).with_target(false);
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let lines = match as_json {
        false => lines.with_ansi(colour).boxed(),
        true => lines.json().flatten_event(true).boxed(),
    };
    // Drop the logs of libraries: the Kubernetes client logs whole responses, Secrets included.
    let ours = Targets::new().with_target("plimsoll", level);
    tracing_subscriber::registry().with(lines.with_filter(ours)).init();
    // The default hook writes to standard error itself, and could block there.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(error = %panic, "panic");
        if thread::current().name() == Some("main") {
            flush();
        }
    }));
    Ok(())
}

/// Waits a moment for the last lines to be written, if there is a log.
pub(crate) fn flush() {
    if let Some(queue) = queue() {
        queue.flush(FLUSH_TIMEOUT);
    }
}

fn write(line: &[u8]) -> io::Result<()> {
    io::stderr().write_all(redacted(&String::from_utf8_lossy(line)).as_bytes())
}

/// Logs at the level `error`, so that no `--log-level` hides it.
fn report_loss(lines: u64) {
    tracing::error!(lines, "the log is missing lines");
}

fn redacted(line: &str) -> String {
    let line = line.strip_suffix('\n').unwrap_or(line);
    let masked = redact::message(line);
    let entry = (masked != line).then(|| serde_json::from_str(line).ok()).flatten();
    let Some(Value::Object(mut fields)) = entry else { return format!("{masked}\n") };
    // Redact each field separately: redacting the whole line could remove a closing quote.
    for field in fields.values_mut() {
        if let Value::String(text) = field {
            *text = redact::message(text).into_owned();
        }
    }
    format!("{}\n", Value::Object(fields))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_of_json_stays_json() {
        let entry = |error: &str| format!("{}\n", json!({"error": error, "level": "WARN"}));
        let key = entry("bad -----BEGIN PRIVATE KEY-----\nAAAA");
        assert_eq!(redacted(&key), entry("bad [redacted]"));
        let quoted = entry(r#"{"password":"a\"b"} is bad"#);
        assert_eq!(redacted(&quoted), entry(r#"{"password":"[redacted]"} is bad"#));
    }
}
