//! `make bench`: pgscout beside Postgres, PgBouncer and their tools, each figure a ratio from one run.
//!
//! A whole run writes its figures into docs/performance.md. Arguments pick parts, which are only
//! printed: `throughput`, or a number of tables.

#[path = "../../tests/support/mod.rs"]
mod support;

mod figures;
mod scale;
mod throughput;
mod tools;

use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use support::{Database, Postgres, Site};

const SIZES: [usize; 4] = [30, 300, 1000, 3000];
const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/performance.md");
const BEGIN: &str = "<!-- make bench writes from here -->\n";
const END: &str = "<!-- to here -->\n";

/// One role, and otherwise the defaults.
const SETTINGS: &str = "max_age: 60s\nagents: {agent: {password: agent-pw}}\nsearch: {semantic: true}\n";

fn main() {
    let started = Instant::now();
    let parts: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let sizes = if parts.is_empty() { SIZES.into() } else { Vec::from_iter(parts.iter().flat_map(|n| n.parse())) };
    let server = Arc::new(Postgres::start().unwrap());
    server.psql("postgres", "CREATE ROLE agent LOGIN PASSWORD 'agent-pw'").unwrap();

    let mut sections = Vec::new();
    if parts.is_empty() || parts.iter().any(|part| part == "throughput") {
        sections.push(throughput::measure(&warehouse(&server, 300)));
    }
    sections.push(scale::measure(&server, &sizes));
    let figures = format!("{}\n\n{}\n", conditions(&server, started), sections.join("\n"));
    println!("\n{figures}");

    if parts.is_empty() {
        let page = fs::read_to_string(PAGE).unwrap();
        let (before, after) = (page.split_once(BEGIN).unwrap().0, page.split_once(END).unwrap().1);
        fs::write(PAGE, [before, BEGIN, &figures, END, after].concat()).unwrap();
        println!("Written to {PAGE}");
    }
}

/// A new database of so many tables, with settings that lead straight to it.
fn warehouse(server: &Arc<Postgres>, tables: usize) -> Site {
    let name = format!("tables_{tables}");
    server.psql("postgres", &format!("CREATE DATABASE {name} OWNER agent")).unwrap();
    server.psql(&name, &format!("\\set tables {tables}\n{}", include_str!("tables.sql"))).unwrap();
    let site = Site::on(Database { server: server.clone(), name }, SETTINGS);
    site.configure_for(server.port(), SETTINGS);
    site
}

fn conditions(server: &Postgres, started: Instant) -> String {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    format!(
        "Measured on {} cores ({}), with Postgres {} and {}. The run took {} s.",
        std::thread::available_parallelism().unwrap(),
        model.unwrap_or(env::consts::ARCH),
        server.psql("postgres", "SELECT split_part(version(), ' ', 2)").unwrap(),
        support::PgBouncer::read_version(),
        started.elapsed().as_secs(),
    )
}
