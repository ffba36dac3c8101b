//! The queue between the connections and the thread that writes the files.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Notify;

use super::files::Appender;
use super::line::{Renderer, agent_field};
use super::mask::Literals;
use super::{Counters, Cursor, Event, Origin, Record, Route, Search, Statement, folder, micros};
use crate::config::Config;

/// How long the writer lets a batch grow, unless it reaches [`BATCH_BYTES`] first.
const LINGER: Duration = Duration::from_millis(25);
const BATCH_BYTES: usize = 256 * 1024;
/// Clients wait once this much is unwritten, or a record has been for this long.
const MAX_UNWRITTEN_BYTES: u64 = 4 * 1024 * 1024;
const MAX_UNWRITTEN_US: u64 = 100_000;
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// How far back [`Log::recent`] looks.
const RECENT_BYTES: u64 = 64 * 1024 * 1024;

thread_local! {
    static RENDERER: RefCell<Renderer> = RefCell::default();
}

pub struct Log {
    shared: Arc<Shared>,
    folder: PathBuf,
    literals: Literals,
    /// Absent when auditing is off.
    writer: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    /// Wakes the writer.
    work: Condvar,
    /// After each attempt to write, these wake the threads and the tasks that wait for it.
    attempted: Condvar,
    attempted_async: Notify,
    /// These two change only under the queue's lock, and are read without it.
    behind: AtomicBool,
    failing: AtomicBool,
    next_connection: AtomicU64,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    /// When the first of `lines` was queued.
    lines_since: u64,
    /// When the oldest record that is not in a file was queued.
    unwritten_since: Option<u64>,
    /// Someone is waiting, or the batch is full.
    urgent: bool,
    /// How often the files were asked to be synced, and how many of those requests were met.
    syncs_asked: u64,
    syncs_done: u64,
    closing: bool,
    failure: Option<String>,
    counters: Counters,
}

impl Log {
    /// Mends what a crash left, and starts the writer. The caller has locked `state_dir`.
    pub fn open(config: &Config) -> anyhow::Result<Arc<Self>> {
        let folder = folder(&config.state_dir);
        let shared = Arc::new(Shared { next_connection: AtomicU64::new(1), ..Shared::default() });
        let mut writer = None;
        if config.audit.enabled {
            let appender = Appender::open(&folder, &config.audit)
                .with_context(|| format!("cannot write the audit log in {}", folder.display()))?;
            shared.next_connection.store(appender.unused_connection(), Relaxed);
            let shared = shared.clone();
            writer = Some(std::thread::Builder::new().name("audit".into()).spawn(move || shared.write(appender))?);
        }
        let literals = match config.audit.literals {
            None => Literals::MaskWritten,
            Some(true) => Literals::Keep,
            Some(false) => Literals::Mask,
        };
        Ok(Arc::new(Self { shared, folder, literals, writer }))
    }

    /// A number that no other connection in this log has.
    pub fn next_connection(&self) -> u64 {
        self.shared.next_connection.fetch_add(1, Relaxed)
    }

    /// Never blocks on the disk. Runs for every statement, so it costs well under a microsecond.
    pub fn statement(&self, origin: &Origin, statement: &Statement) {
        self.record(
            |renderer, now| renderer.statement(now, origin, statement, self.literals),
            |counters| counters.count(&origin.agent, statement),
        );
    }

    /// A refusal is its SQLSTATE and reason.
    pub fn login(&self, origin: &Origin, refusal: Option<(&str, &str)>) {
        self.record(
            |renderer, now| renderer.login(now, origin, refusal),
            |counters| match refusal {
                Some(_) => counters.refused_logins += 1,
                None => counters.logins += 1,
            },
        );
    }

    fn record(&self, render: impl FnOnce(&mut Renderer, u64) -> &[u8], count: impl FnOnce(&mut Counters)) {
        if self.writer.is_none() {
            return count(&mut self.shared.queue.lock().counters);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, micros);
        RENDERER.with_borrow_mut(|renderer| {
            let line = render(renderer, now);
            let mut queue = self.shared.queue.lock();
            count(&mut queue.counters);
            self.shared.push(&mut queue, line, now);
        });
    }

    /// Why the log cannot be written, for as long as it cannot. Statements and logins are refused
    /// meanwhile. Those refusals are not to be recorded: nothing would bound the queue.
    pub fn failure(&self) -> Option<String> {
        if self.shared.failing.load(Relaxed) { self.shared.queue.lock().failure.clone() } else { None }
    }

    /// Whether the disk has fallen behind, so that clients should wait for [`Log::caught_up`].
    pub fn is_behind(&self) -> bool {
        self.shared.behind.load(Relaxed)
    }

    /// Also returns when the log fails.
    pub async fn caught_up(&self) {
        loop {
            let attempted = self.shared.attempted_async.notified();
            if !self.is_behind() {
                return;
            }
            attempted.await;
        }
    }

    /// Blocks until everything recorded so far is on disk, or an attempt to put it there fails.
    pub fn flush(&self) {
        let mut queue = self.shared.queue.lock();
        queue.syncs_asked += u64::from(self.writer.is_some());
        let asked = queue.syncs_asked;
        self.shared.hurry_until(&mut queue, |queue| queue.syncs_done >= asked);
    }

    /// The agent's own latest records, newest last. Reads the disk.
    pub fn recent(&self, agent: &str, limit: usize) -> std::io::Result<Vec<Record>> {
        let mut queue = self.shared.queue.lock();
        let queued = queue.counters.queued_bytes;
        self.shared.hurry_until(&mut queue, |queue| queue.counters.written_bytes >= queued);
        drop(queue);

        // A warehouse role can have the agent's name, and so can a stranger who failed to log in.
        let is_own = |record: &Record| {
            record.agent == agent && record.route != Some(Route::Upkeep) && record.event != Event::LoginRefused
        };
        let search = Search { after: Cursor::default(), limit, max_bytes: RECENT_BYTES, needle: &agent_field(agent) };
        Ok(search.latest(&self.folder, is_own).map_err(std::io::Error::other)?.records)
    }

    pub fn counters(&self) -> Counters {
        self.shared.queue.lock().counters.clone()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.shared.queue.lock().closing = true;
        self.shared.work.notify_one();
        if self.writer.take().is_some_and(|writer| writer.join().is_err()) {
            tracing::error!("the audit log's writer panicked");
        }
    }
}

impl Shared {
    /// Wakes the writer for the first line of a batch and for the one that fills it, and for no other.
    fn push(&self, queue: &mut Queue, line: &[u8], now: u64) {
        if queue.lines.is_empty() {
            queue.lines_since = now;
            self.work.notify_one();
        }
        queue.lines.extend_from_slice(line);
        queue.counters.queued_bytes += line.len() as u64;
        if queue.lines.len() >= BATCH_BYTES && !queue.urgent {
            queue.urgent = true;
            self.work.notify_one();
        }
        let waited = now.saturating_sub(*queue.unwritten_since.get_or_insert(now));
        let is_behind = waited > MAX_UNWRITTEN_US || queue.counters.unwritten_bytes() > MAX_UNWRITTEN_BYTES;
        if is_behind && queue.failure.is_none() {
            self.behind.store(true, Relaxed);
        }
    }

    /// Gives up when a write fails.
    fn hurry_until(&self, queue: &mut MutexGuard<Queue>, done: impl Fn(&Queue) -> bool) {
        let failed_writes = queue.counters.failed_writes;
        while !done(queue) && queue.counters.failed_writes == failed_writes {
            queue.urgent = true;
            self.work.notify_one();
            self.attempted.wait(queue);
        }
    }

    /// The writer thread. No timer runs while there is nothing to write.
    fn write(&self, mut appender: Appender) {
        let mut batch = Vec::new();
        let mut queue = self.queue.lock();
        loop {
            let pause = if queue.failure.is_some() { RETRY_AFTER } else { LINGER };
            let is_wanted = |queue: &Queue| queue.urgent || queue.closing;
            self.work.wait_while(&mut queue, |q| q.lines.is_empty() && q.failure.is_none() && !is_wanted(q));
            self.work.wait_while_for(&mut queue, |queue| !is_wanted(queue), pause);

            queue.urgent = false;
            if batch.is_empty() {
                std::mem::swap(&mut batch, &mut queue.lines);
            } else {
                batch.append(&mut queue.lines);
            }
            let (length, syncs_asked, closing) = (batch.len(), queue.syncs_asked, queue.closing);
            let sync = closing || syncs_asked > queue.syncs_done;
            let result = MutexGuard::unlocked(&mut queue, || {
                appender.reserve_connections(self.next_connection.load(Relaxed))?;
                appender.append(&mut batch, jiff::Timestamp::now())?;
                if sync { appender.sync() } else { Ok(()) }
            });

            queue.counters.written_bytes += (length - batch.len()) as u64;
            if result.is_ok() {
                queue.syncs_done = syncs_asked;
            }
            self.publish(&mut queue, result);
            if closing {
                if !batch.is_empty() {
                    let records = memchr::memchr_iter(b'\n', &batch).count();
                    tracing::error!("stopping with {records} audit records that could not be written");
                }
                return;
            }
        }
    }

    fn publish(&self, queue: &mut Queue, result: std::io::Result<()>) {
        let failure = result.err().map(|error| error.to_string());
        match (&queue.failure, &failure) {
            (None, Some(why)) => tracing::error!("cannot write the audit log, so statements are refused: {why}"),
            (Some(_), None) => tracing::info!("the audit log can be written again"),
            _ => {}
        }
        let failing = failure.is_some();
        queue.failure = failure;
        queue.counters.failed_writes += u64::from(failing);
        queue.unwritten_since = (!queue.lines.is_empty()).then_some(queue.lines_since);
        self.failing.store(failing, Relaxed);
        self.behind.store(!failing && queue.counters.unwritten_bytes() > MAX_UNWRITTEN_BYTES, Relaxed);
        self.attempted.notify_all();
        self.attempted_async.notify_waiters();
    }
}
