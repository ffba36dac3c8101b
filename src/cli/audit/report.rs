//! `pgscout report`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use super::Period;
use crate::audit::report::{Builder, Model};
use crate::audit::{Cursor, Reader};
use crate::cli::source::BareSource;
use crate::config::{parse_duration, parse_price};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: BareSource,
    #[command(flatten)]
    period: Period,
    /// How to print it. The HTML is one page that needs nothing else
    #[arg(long, default_value = "text")]
    format: Format,
    /// The length of each list
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    top: u16,
    /// The idle time after which the warehouse suspends [default: warehouse.suspend_after]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    suspend_after: Option<Duration>,
    /// The least that a wake-up is billed [default: warehouse.minimum_billed]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    minimum_billed: Option<Duration>,
    /// What an hour awake costs [default: warehouse.price_per_hour]
    #[arg(long, value_name = "PRICE", value_parser = parse_price)]
    price_per_hour: Option<f64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let config = arguments.source.load()?;
    let (folder, filter) = (super::folder(&config)?, arguments.period.filter()?);
    let mut builder = Builder::new(Model {
        suspend_after: arguments.suspend_after.unwrap_or(config.warehouse.suspend_after),
        minimum_billed: arguments.minimum_billed.unwrap_or(config.warehouse.minimum_billed),
        price_per_hour: arguments.price_per_hour.or(config.warehouse.price_per_hour),
    });
    let mut reader = Reader::new(&folder, Cursor::since(&folder, filter.since)?);
    while let Some(record) = reader.next_record()? {
        if filter.accepts(&record) {
            builder.add(&record);
        }
    }
    let report = builder.report(arguments.top.into(), reader.damaged());
    let output = match arguments.format {
        Format::Text => report.text(),
        Format::Json => serde_json::to_string_pretty(&report)?,
        Format::Html => report.html(),
    };
    Ok(writeln!(std::io::stdout(), "{}", output.trim_end())?)
}
