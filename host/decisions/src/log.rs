//! The decision log's queue. When it is full, decisions are dropped so that no request waits.

use std::{
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use plimsoll_runtime::{Call, Kind, Loaded, ModuleInfo, Observer};

use crate::{
    reader::MAX_LINE,
    record::{Entry, Record},
    redact,
    sink::Sink,
};

/// Room for a few seconds of a busy webhook's requests.
const QUEUE_BYTES: usize = 64 << 20;
const LOSS_REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// Where the decision log is written, and how much is kept.
#[derive(Clone, Debug)]
pub struct LogConfig {
    /// The file to write, or `None` for standard output.
    pub path: Option<PathBuf>,
    /// The fraction of admission decisions to keep, from 0 to 1. Other kinds are not sampled.
    pub sample: f64,
    /// The size at which the file is rotated.
    pub max_bytes: u64,
    /// How many rotated files are kept.
    pub keep: u32,
}

/// The decision log: an [`Observer`] that redacts calls and writes them on a background thread.
pub struct Log {
    sample: f64,
    queue: Sender<Job>,
    stats: Arc<QueueStats>,
}

#[derive(Default)]
struct QueueStats {
    bytes: AtomicUsize,
    dropped: AtomicU64,
}

enum Job {
    Write { name: String, module: Arc<ModuleInfo>, time: Timestamp, call: Arc<Call> },
    Flush(Sender<()>),
}

impl Log {
    /// Opens the log and starts its thread. Fails if the file cannot be written.
    pub fn open(config: LogConfig) -> io::Result<Arc<Self>> {
        let sink = Sink::open(config.path, config.max_bytes, config.keep)?;
        let (stats, (queue, jobs)) = (Arc::<QueueStats>::default(), mpsc::channel());
        let writer = Writer { sink, stats: stats.clone(), lost: 0, error: None, last_report: None };
        thread::Builder::new().name("decision-log".into()).spawn(move || writer.run(&jobs))?;
        Ok(Arc::new(Self { sample: config.sample, queue, stats }))
    }

    /// Waits for the queue to be written. Returns false if that takes longer than `timeout`.
    pub fn flush(&self, timeout: Duration) -> bool {
        let (done, receiver) = mpsc::channel();
        self.queue.send(Job::Flush(done)).is_ok() && receiver.recv_timeout(timeout).is_ok()
    }
}

impl Observer for Log {
    fn wants(&self, kind: Kind) -> bool {
        self.sample > 0.0 && (kind != Kind::Admission || fastrand::f64() < self.sample)
    }

    fn observe(&self, module: &Loaded, call: Arc<Call>) {
        let bytes = call.estimated_bytes();
        if self.stats.bytes.fetch_add(bytes, Relaxed) + bytes > QUEUE_BYTES {
            self.stats.bytes.fetch_sub(bytes, Relaxed);
            self.stats.dropped.fetch_add(1, Relaxed);
            return;
        }
        let (name, module) =
            (module.recorded_name().unwrap_or_default().into(), module.info().clone());
        // The writer outlives every sender.
        let _ = self.queue.send(Job::Write { name, module, time: Timestamp::now(), call });
    }
}

struct Writer {
    sink: Sink,
    stats: Arc<QueueStats>,
    /// The number of dropped decisions that the log does not mention yet.
    lost: u64,
    error: Option<io::Error>,
    last_report: Option<Instant>,
}

impl Writer {
    fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            let job = match jobs.recv_timeout(LOSS_REPORT_INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => return,
                job => job.ok(),
            };
            if let Some(Job::Write { name, module, time, call }) = &job {
                self.write(Record::unredacted(name, module, *time, call));
                self.stats.bytes.fetch_sub(call.estimated_bytes(), Relaxed);
            }
            self.lost += self.stats.dropped.swap(0, Relaxed);
            let is_due = self.last_report.is_none_or(|last| last.elapsed() >= LOSS_REPORT_INTERVAL);
            if self.lost > 0 && (is_due || matches!(job, Some(Job::Flush(_)))) {
                self.report_losses();
            }
            if let Some(Job::Flush(done)) = job {
                let _ = done.send(());
            }
        }
    }

    fn write(&mut self, mut record: Record) {
        redact::record(&mut record);
        let written = serde_json::to_vec(&record).map_err(io::Error::other).and_then(|mut line| {
            line.push(b'\n');
            match line.len() > MAX_LINE {
                true => Err(io::Error::other("a record is over the limit of 64 MiB")),
                false => self.sink.write(&line),
            }
        });
        if let Err(error) = written {
            self.lost += 1;
            self.error = Some(error);
        }
    }

    fn report_losses(&mut self) {
        let cause = self.error.take().map_or("it cannot keep up".into(), |error| error.to_string());
        tracing::warn!(decisions = self.lost, cause, "the decision log is missing decisions");
        if self.sink.write(Entry::dropped(Timestamp::now(), self.lost).as_bytes()).is_ok() {
            self.lost = 0;
        }
        self.last_report = Some(Instant::now());
    }
}
