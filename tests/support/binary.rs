//! The real `pgscout` binary.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::eventually;

/// The binary that `PGSCOUT` names, or else the one just built. It sees none of the user's `PG*` variables.
pub fn pgscout() -> Command {
    let mut command = Command::new(std::env::var_os("PGSCOUT").unwrap_or(env!("CARGO_BIN_EXE_pgscout").into()));
    let variables = std::env::vars_os().map(|(name, _)| name);
    for name in variables.filter(|name| name.as_encoded_bytes().starts_with(b"PG") && name != "PG_BIN") {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    command
}

/// The standard output of a command that has to succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A running `pgscout serve` or `pgscout demo`, killed when dropped.
pub struct Served {
    child: Child,
    output: NamedTempFile,
    port: u16,
}

impl Served {
    /// Serves a settings file, such as one from [`super::settings`].
    pub fn start(config: &Path) -> Self {
        Self::spawn(pgscout().arg("serve").arg("--config").arg(config))
    }

    /// Returns once the command has printed the URL to connect to.
    pub fn spawn(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let sink = || File::options().append(true).open(output.path()).unwrap();
        let mut served = Self { child: command.stdout(sink()).stderr(sink()).spawn().unwrap(), output, port: 0 };
        let url = regex::Regex::new(r"postgresql://\S+:(\d+)/").unwrap();
        eventually("pgscout listens", || {
            assert!(served.is_running(), "pgscout ended: {}", served.output());
            served.port = url.captures(&served.output()).map_or(0, |found| found[1].parse().unwrap());
            served.port != 0
        });
        served
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Resident memory, from Linux's `/proc`.
    pub fn memory_mb(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let kilobytes = status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next());
        kilobytes.unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// Open files and sockets, from Linux's `/proc`.
    pub fn descriptors(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.pid())).unwrap().count()
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(self.output.path()).unwrap())
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        eventually(&format!("pgscout prints {text:?}"), || self.output().contains(text));
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("pgscout ends", || !self.is_running());
        self.child.wait().unwrap()
    }

    /// Sends SIGTERM, and waits for the end.
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.wait()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
