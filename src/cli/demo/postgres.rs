//! A throwaway Postgres, for the demo, the tests and the benchmark.

use std::io::{Seek, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{OpenOptionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use nix::unistd::{Uid, User};

const WAREHOUSE: [&str; 4] = [
    include_str!("../../../fixtures/tables.sql"),
    include_str!("../../../fixtures/rows.sql"),
    include_str!("../../../fixtures/objects.sql"),
    include_str!("../../../fixtures/grants.sql"),
];

/// Nothing here has to survive a crash, and a server that does nothing unasked gives repeatable answers.
const SETTINGS: &str = "
listen_addresses = '127.0.0.1'
max_connections = 300
fsync = off
full_page_writes = off
autovacuum = off
synchronize_seqscans = off
max_wal_size = 128MB
timezone = 'UTC'
datestyle = 'iso, mdy'
lc_messages = 'C'
";

/// Real warehouses rarely sort as C does, so the first choice that this machine offers is used.
const LOCALES: [&[&str]; 4] = [
    &["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"],
    &["--locale=en_US.UTF-8"],
    &["--locale=C.UTF-8"],
    &["--locale=C"],
];

/// Waits for its input to close, which happens however the owning process ends.
const JANITOR: &str = r#"read -r _; "$1" stop -D "$2/data" -m immediate; rm -rf "$2""#;

/// Listens on loopback and on a socket in [`Postgres::folder`], and asks for SCRAM. It stops and
/// its files go when it is dropped, or when this process dies.
pub struct Postgres {
    binaries: PathBuf,
    folder: PathBuf,
    port: u16,
    /// Postgres refuses to run as root.
    owner: Option<User>,
    janitor: Child,
}

impl Postgres {
    pub const SUPERUSER: &str = "postgres";
    /// The database that [`Postgres::load_warehouse`] makes.
    pub const DATABASE: &str = "warehouse";
    /// The role that owns that database.
    pub const OWNER: &str = "agent";

    /// An empty server.
    pub fn start() -> Result<Self> {
        let mut server = Self::prepare()?;
        let password = server.write("password", &Self::password(Self::SUPERUSER))?;
        let initialise = |locale: &[&str]| {
            let mut initdb = server.command("initdb");
            initdb.args(["--no-sync", "-E", "UTF8", "-A", "scram-sha-256", "-U", Self::SUPERUSER]).args(locale);
            run(initdb.arg("--pwfile").arg(&password).arg("data"))
        };
        LOCALES[1..].iter().fold(initialise(LOCALES[0]), |done, locale| done.or_else(|_| initialise(locale)))?;
        server.configure(SETTINGS)?;
        server.start_on_free_port()?;
        Ok(server)
    }

    /// Makes the example warehouse of `fixtures/`, and its roles.
    pub fn load_warehouse(&self) -> Result<()> {
        self.psql("postgres", include_str!("../../../fixtures/roles.sql"))?;
        self.psql(Self::DATABASE, &WAREHOUSE.concat()).map(drop)
    }

    /// A hot standby that streams from this server.
    pub fn standby(&self) -> Result<Self> {
        let mut standby = Self::prepare()?;
        let source = self.url(Self::SUPERUSER, "postgres");
        run(standby.command("pg_basebackup").args(["-D", "data", "-R", "--no-sync", "-c", "fast", "-d", &source]))?;
        standby.start_on_free_port()?;
        Ok(standby)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Holds the Unix socket, `postgres.log`, and the data folder `data`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The major version.
    pub fn version(&self) -> Result<u32> {
        Ok(fs::read_to_string(self.folder.join("data/PG_VERSION"))?.trim().parse()?)
    }

    /// Every role's password follows from its name.
    pub fn password(user: &str) -> String {
        format!("{user}-pw")
    }

    pub fn url(&self, user: &str, database: &str) -> String {
        Self::url_at(self.port, user, database)
    }

    /// The same login, through something else that listens on loopback.
    pub fn url_at(port: u16, user: &str, database: &str) -> String {
        format!("postgresql://{user}:{}@127.0.0.1:{port}/{database}?sslmode=disable", Self::password(user))
    }

    /// One of Postgres' programs, deaf to this user's `PG*` variables.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.binaries.join(name));
        for (variable, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
            command.env_remove(variable);
        }
        command
    }

    /// Runs a script as the superuser, and returns its rows with `|` between the columns.
    pub fn psql(&self, database: &str, script: &str) -> Result<String> {
        let mut input = tempfile::tempfile()?;
        input.write_all(script.as_bytes())?;
        input.rewind()?;
        let mut psql = self.program("psql");
        psql.env("PGCLIENTENCODING", "UTF8").args(["-XqAt", "-vON_ERROR_STOP=1"]);
        run(psql.arg(self.url(Self::SUPERUSER, database)).stdin(input))
    }

    /// Writes a file that only the server can read, such as a TLS key or `data/pg_hba.conf`.
    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let mut file = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
        file.write_all(content.as_bytes())?;
        self.hand_over(&path)?;
        Ok(path)
    }

    /// Adds lines to `postgresql.conf`, for the next restart.
    pub fn configure(&self, lines: &str) -> Result<()> {
        let name = "data/postgresql.conf";
        self.write(name, &format!("{}\n{lines}\n", fs::read_to_string(self.folder.join(name))?)).map(drop)
    }

    /// Puts lines at the top of `pg_hba.conf`, for the next restart.
    pub fn authorise(&self, lines: &str) -> Result<()> {
        let name = "data/pg_hba.conf";
        self.write(name, &format!("{lines}\n{}", fs::read_to_string(self.folder.join(name))?)).map(drop)
    }

    pub fn stop(&self) -> Result<()> {
        run(self.command("pg_ctl").args(["stop", "-D", "data", "-m", "fast"])).map(drop)
    }

    /// Starts again after [`Postgres::stop`], on the same port.
    pub fn resume(&self) -> Result<()> {
        let started = run(self.command("pg_ctl").args(["start", "-D", "data", "-l", "postgres.log"]));
        started.map(drop).with_context(|| {
            let log = fs::read_to_string(self.folder.join("postgres.log")).unwrap_or_default();
            let cause = log.lines().rev().find(|line| line.contains("FATAL")).unwrap_or("it logged no cause");
            format!("Postgres did not start: {cause}")
        })
    }

    pub fn restart(&self) -> Result<()> {
        self.stop()?;
        self.resume()
    }

    /// A command that runs as the server's user, in the server's folder.
    pub fn unprivileged(&self, command: Command) -> Command {
        unprivileged(command, self.owner.as_ref(), &self.folder)
    }

    fn prepare() -> Result<Self> {
        let binaries = find_binaries()?;
        let account = || ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let owner = Uid::effective()
            .is_root()
            .then(|| account().context("Postgres cannot run as root; add a user named postgres"));
        let owner = owner.transpose()?;
        // A user's own temporary folder can be closed to the server's user, and too long for a socket's path.
        let folder = tempfile::Builder::new().prefix("pgscout-postgres-").tempdir_in("/tmp")?;
        let mut janitor = unprivileged(Command::new("sh"), owner.as_ref(), Path::new("/"));
        janitor.args(["-c", JANITOR, "sh"]).arg(binaries.join("pg_ctl")).arg(folder.path());
        // In a group of its own, it outlives a Ctrl-C.
        let janitor =
            janitor.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let server = Self { binaries, folder: folder.keep(), port: 0, owner, janitor };
        server.hand_over(&server.folder)?;
        Ok(server)
    }

    /// Another process can take a free port before Postgres does, so this tries three.
    fn start_on_free_port(&mut self) -> Result<()> {
        let mut attempt = || {
            self.port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            self.configure(&format!("port = {}\nunix_socket_directories = '{}'", self.port, self.folder.display()))?;
            self.resume()
        };
        attempt().or_else(|_| attempt()).or_else(|_| attempt())
    }

    fn command(&self, name: &str) -> Command {
        self.unprivileged(self.program(name))
    }

    fn hand_over(&self, path: &Path) -> Result<()> {
        let Some(owner) = &self.owner else { return Ok(()) };
        Ok(chown(path, Some(owner.uid.as_raw()), Some(owner.gid.as_raw()))?)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes the janitor's input first.
        self.janitor.wait().ok();
    }
}

fn unprivileged(mut command: Command, owner: Option<&User>, folder: &Path) -> Command {
    if let Some(owner) = owner {
        command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
    }
    command.current_dir(folder).env("LC_ALL", "C");
    command
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        bail!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// The folder that `PG_BIN` names, or else the first on PATH, from pg_config, or the newest that a package installed.
fn find_binaries() -> Result<PathBuf> {
    let is_complete =
        |folder: &PathBuf| ["initdb", "pg_ctl", "postgres", "psql"].iter().all(|p| folder.join(p).is_file());
    if let Some(folder) = env::var_os("PG_BIN").filter(|folder| !folder.is_empty()) {
        let folder = Some(std::path::absolute(folder)?).filter(is_complete);
        return folder.context("PG_BIN must name a folder that holds initdb, pg_ctl, postgres and psql");
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path)
        .filter_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()));
    let configured = std::iter::once_with(|| run(Command::new("pg_config").arg("--bindir")).ok().map(PathBuf::from));
    let prefixes =
        ["/usr/lib/postgresql/", "/usr/pgsql-", "/opt/homebrew/opt/postgresql@", "/usr/local/opt/postgresql@"];
    let packaged = (13..40).rev().flat_map(|version| prefixes.map(|prefix| format!("{prefix}{version}/bin").into()));
    let found = on_path.chain(configured.flatten()).chain(packaged).find(is_complete);
    found.context(
        "Postgres' server programs were not found; install the postgresql package, or set PG_BIN to their folder",
    )
}
