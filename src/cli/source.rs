//! Where a command gets its settings.

use std::env;
use std::path::PathBuf;

use anyhow::bail;

use crate::config::Config;

#[derive(Clone, clap::Args)]
pub struct Source {
    /// The warehouse, as a libpq URL or key=value string
    #[arg(long, env = "PGSCOUT_URL", hide_env_values = true)]
    pub url: Option<String>,
    /// A YAML file of settings
    #[arg(long, short, env = "PGSCOUT_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Source {
    /// An argument comes before a variable, and of the two variables the file comes first.
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(match (&self.url, &self.config) {
            (_, Some(path)) if may_hold_secret(&path.to_string_lossy()) => {
                bail!("--config takes a file; give a URL with --url")
            }
            (Some(url), None) => Config::from_url(url)?,
            (None, Some(path)) => Config::from_file(path)?,
            (Some(url), Some(path)) if env::var("PGSCOUT_URL").as_ref() == Ok(url) => Config::from_file(path)?,
            (Some(url), Some(path)) if env::var_os("PGSCOUT_CONFIG") == Some(path.into()) => Config::from_url(url)?,
            (Some(_), Some(_)) => {
                bail!("both a URL and --config were given; put the URL in the file, as warehouse.url")
            }
            (None, None) => {
                bail!("no warehouse was given; pass --url postgresql://user:password@host/db or --config FILE")
            }
        })
    }
}

/// A [`Source`] whose URL needs no flag, for commands that take no other argument.
#[derive(Clone, clap::Args)]
pub struct BareSource {
    /// The warehouse, such as postgresql://user:password@host/db
    #[arg(value_name = "URL")]
    warehouse: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl BareSource {
    pub fn load(&self) -> anyhow::Result<Config> {
        Source { url: self.warehouse.clone().or(self.source.url.clone()), ..self.source.clone() }.load()
    }
}

/// Whether an argument looks like a connection string, which no message may repeat.
pub fn may_hold_secret(argument: &str) -> bool {
    argument.contains("://") || argument.contains("password=")
}
