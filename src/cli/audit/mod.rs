//! `pgscout audit` and `pgscout report`. Both only read files, so the proxy can be running or not.

mod records;
mod report;

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::Offset;

use crate::audit;
use crate::config::{Config, parse_duration};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what agents ran, and where each statement went
    Audit(records::Arguments),
    /// Sum up the audit log: traffic, slow queries, errors and savings
    Report(report::Arguments),
}

pub async fn run(command: Command) -> Result<()> {
    let outcome = tokio::task::spawn_blocking(|| match command {
        Command::Audit(arguments) => records::run(arguments),
        Command::Report(arguments) => report::run(arguments),
    });
    match outcome.await? {
        // The reader has had enough, as `head` does.
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::BrokenPipe) => Ok(()),
        outcome => outcome,
    }
}

#[derive(clap::Args)]
struct Period {
    /// From this time: a duration ago such as 2h, or a UTC date or time such as 2030-01-31T09:00
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Before this time, written the same way
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
}

impl Period {
    fn filter(&self) -> Result<audit::Filter> {
        ensure!(
            self.since.zip(self.until).is_none_or(|(since, until)| since < until),
            "--since must be before --until"
        );
        Ok(audit::Filter { since: self.since, until: self.until, ..Default::default() })
    }
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let in_utc = || Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let ago = || Timestamp::now().checked_sub(parse_duration(text).ok()?).ok();
    let time = text.parse().ok().or_else(in_utc).or_else(ago);
    time.ok_or("must be a duration such as 30m, 2h or 7d, or a date or time such as 2030-01-31 or 2030-01-31T09:00")
}

/// A missing log is an error, since an empty answer would say that no agent ran anything.
fn folder(config: &Config) -> Result<PathBuf> {
    let folder = audit::folder(&config.state_dir);
    let advice = match config.audit.enabled {
        true => "give the same URL or --config as `pgscout serve`, and run as the same user",
        false => "audit.enabled is false",
    };
    ensure!(folder.is_dir(), "there is no audit log in {}; {advice}", folder.display());
    Ok(folder)
}
