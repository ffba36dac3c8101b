//! Results go to standard output; progress and logs go to standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tracing_subscriber::EnvFilter;

use crate::refresh::Progress;

/// Unlike `println!`, this does not end the proxy when whoever read its output has gone.
pub fn say(line: impl Display) {
    writeln!(stdout(), "{line}").ok();
}

pub fn remark(line: impl Display) {
    writeln!(stderr(), "{line}").ok();
}

/// Logs what `PGSCOUT_LOG` asks for, or else warnings and pgscout's own messages from `level` up.
pub fn start_logging(level: &str) {
    let filter = EnvFilter::try_from_env("PGSCOUT_LOG").unwrap_or_else(|_| format!("warn,pgscout={level}").into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_target(false);
    logger.with_ansi(stderr().is_terminal()).log_internal_errors(false).init();
}

/// Shows progress until it is dropped: a bar on a terminal, and elsewhere one line for each task.
pub struct Meter {
    bar: ProgressBar,
}

impl Meter {
    pub fn start() -> Self {
        let bar = ProgressBar::new_spinner();
        bar.enable_steady_tick(Duration::from_millis(100));
        Self { bar }
    }

    pub fn progress(&self) -> Progress {
        let bar = self.bar.clone();
        let announced = Mutex::new(HashSet::new());
        Arc::new(move |task, done, total| {
            if bar.is_finished() {
                return;
            }
            if bar.is_hidden() && announced.lock().insert(task.to_owned()) {
                remark(format_args!("{task}..."));
            }
            let counted = ProgressStyle::with_template("{spinner} {msg} {bar:30} {pos}/{len}");
            bar.set_style(counted.ok().filter(|_| total > 1).unwrap_or_else(ProgressStyle::default_spinner));
            bar.set_message(task.to_owned());
            bar.set_length(total);
            bar.set_position(done);
        })
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
