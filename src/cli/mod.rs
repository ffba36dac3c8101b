//! The commands.

pub mod audit;
pub mod demo;
mod serve;
pub mod source;
mod state;
mod sync;
mod terminal;
pub mod tools;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use terminal::{remark, say};

#[derive(Parser)]
#[command(name = "pgscout", version, about, after_help = "To begin: pgscout serve postgresql://user:password@host/db")]
enum Command {
    /// Run the proxy in front of a warehouse
    Serve(serve::Arguments),
    /// Try the proxy on an example warehouse, in a throwaway Postgres
    Demo(demo::Arguments),
    /// Read the warehouse's catalog and profile its tables now
    Sync(source::BareSource),
    #[command(flatten)]
    Tools(tools::Command),
    #[command(flatten)]
    Audit(audit::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let command = Command::try_parse().unwrap_or_else(|error| exit_with_usage(&error));
    terminal::start_logging(if matches!(command, Command::Serve(_)) { "info" } else { "warn" });
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            remark(format_args!("pgscout: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    let runtime = crate::server::runtime()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => serve::run(arguments).await,
            Command::Demo(arguments) => demo::run(arguments).await,
            Command::Sync(source) => sync::run(source.load()?).await,
            Command::Tools(command) => tools::run(command).await,
            Command::Audit(command) => audit::run(command).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Command::command(), "pgscout", &mut script);
                say(String::from_utf8(script)?);
                Ok(())
            }
        }
    });
    // Work that nobody waits for, such as a model's download, must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// clap quotes the argument it could not place, which may be a URL with its password.
fn exit_with_usage(error: &clap::Error) -> ! {
    let message = error.to_string();
    let Some(secret) = error.context().map(|(_, value)| value.to_string()).find(|text| source::may_hold_secret(text))
    else {
        error.exit()
    };
    remark(message.replace(&secret, "<URL>").trim_end());
    std::process::exit(error.exit_code())
}
