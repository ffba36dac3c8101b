//! `make soak`: 100 clients for a long time, with the proxy's promises checked throughout.
//!
//! The time is cut into rounds. In the first half of each, clients also write, change the schema, cancel
//! and vanish, and Postgres restarts. Then they only read, so that answers come from memory again, while
//! changes are made behind the proxy's back. Between rounds they rest, and the proxy has to rest too.

#[path = "../../tests/support/mod.rs"]
mod support;

mod worker;
mod world;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use support::{Client, Database, Served, Site, output_of};
use worker::Worker;
use world::{MAX_AGE, World};

const CLIENTS: u64 = 100;
const ROUND: Duration = Duration::from_secs(45);
const IDLE_CLIENTS: usize = 1000;
const IDLE_MEMORY_MB: f64 = 30.0;
/// Text that is in the warehouse's rows and in no statement, so must never be on the proxy's disk.
const ROW_TEXTS: [&str; 4] = ["@example.com", "tok_", "Leave at door", "Customer 1"];

#[derive(Clone, Copy)]
struct Round {
    started: Instant,
    length: Duration,
}

impl Round {
    /// From 0 at the start to 1 at the end.
    fn progress(self) -> f64 {
        self.started.elapsed().div_duration_f64(self.length)
    }
}

/// What the proxy holds while its clients rest.
struct Rest {
    memory_mb: f64,
    /// Not counting one for each client and each warehouse connection.
    descriptors: usize,
}

fn main() -> ExitCode {
    let duration = std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or("20m".into());
    let duration = pgscout::config::parse_duration(&duration).unwrap_or_else(|why| panic!("DURATION {why}"));
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most.min(8192), most).unwrap();

    let database = Database::isolated();
    database.run(include_str!("tables.sql"));
    // The replay cache is small enough to fill early, so that any later growth is a leak.
    let settings = format!("max_age: {MAX_AGE:?}\nwarehouse: {{idle_timeout: 2s}}\ncache: {{replay_size: 4MiB}}");
    let site = Site::on(database, &settings);
    let mut served = site.serve();
    site.relay.settle();
    let world = World::new(&site, served.port());

    idle_clients(&world, &served);
    let mut workers = Vec::from_iter((0..CLIENTS).map(|id| Worker::new(id, &world)));
    let (started, mut rests) = (Instant::now(), Vec::new());
    while started.elapsed() < duration && served.is_running() {
        round(&world, &mut workers, ROUND.min(duration));
        let Rest { memory_mb, descriptors } = rests.push_mut(rest(&world, &served, &workers));
        let (checks, faults) = (world.checks(), world.faults());
        println!(
            "{:>5.0?}: {checks} checks, {faults} faults, {memory_mb:.1} MB, {descriptors} descriptors",
            started.elapsed()
        );
    }
    drop(workers);

    check_flat(&world, &rests);
    world.check(served.stop().success() && !served.output().contains("panicked"), "a clean end", || served.output());
    check_disk(&world, &site.state_dir());
    check_routes(&world);
    println!("{}", world.summary());
    println!(
        "soak: {:.0?}, {} restarts, {} checks, {} faults",
        started.elapsed(),
        rests.len(),
        world.checks(),
        world.faults()
    );
    if world.faults() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Logs in, and does what a driver does before its first query.
fn chatter(world: &World) -> Client {
    let mut client = Client::connect(world.port, "agent", &world.site.database.name, &[]);
    for sql in ["BEGIN", "SET application_name = 'idle'", "SELECT 1", "COMMIT"] {
        client.must(sql);
    }
    client
}

fn idle_clients(world: &World, served: &Served) {
    let (memory, activity) = (served.memory_mb(), world.site.relay.activity());
    let clients = Vec::from_iter((0..IDLE_CLIENTS).map(|_| chatter(world)));
    let (cost, contacts) = (served.memory_mb() - memory, world.site.relay.activity() - activity);
    let figures =
        format!("{} idle clients cost {cost:.1} MB, and {contacts} contacts with the warehouse", clients.len());
    println!("{figures}");
    world.check(cost < IDLE_MEMORY_MB && contacts == 0, "idle clients are cheap", || figures);
}

fn round(world: &World, workers: &mut [Worker], length: Duration) {
    let round = Round { started: Instant::now(), length };
    thread::scope(|scope| {
        for worker in workers {
            scope.spawn(move || worker.work(round));
        }
        sleep(length / 6);
        world.restart();
        for counter in world.outside.iter().cycle().take_while(|_| round.progress() < 0.9) {
            let mut direct = world.site.database.connect("agent");
            counter.advance(|sql| Ok::<_, ()>(direct.must(sql))).unwrap();
            sleep(3 * MAX_AGE);
        }
    });
}

fn rest(world: &World, served: &Served, workers: &[Worker]) -> Rest {
    let relay = &world.site.relay;
    relay.settle();
    let (activity, statements) = (relay.activity(), relay.statements().len());
    sleep(2 * MAX_AGE);
    let _client = chatter(world);
    let running = world
        .site
        .database
        .run("RESET ROLE; SELECT query FROM pg_stat_activity WHERE usename <> 'postgres' AND state <> 'idle'");
    world.check(running.is_empty(), "nothing outlives its client", || running);
    world.check(relay.activity() == activity, "a sleeping warehouse stays asleep", || {
        format!("{:?}", &relay.statements()[statements..])
    });
    let sockets = 1 + workers.iter().filter(|worker| worker.is_connected()).count() + relay.open_connections();
    Rest { memory_mb: served.memory_mb(), descriptors: served.descriptors().saturating_sub(sockets) }
}

/// The first third fills the caches, so the last third is compared with the second.
fn check_flat(world: &World, rests: &[Rest]) {
    let third = rests.len() / 3;
    if third == 0 {
        return println!("The run was too short to say whether memory and descriptors stay flat.");
    }
    let peaks = |of: fn(&Rest) -> f64| {
        [&rests[third..2 * third], &rests[2 * third..]].map(|rests| rests.iter().map(of).fold(0.0, f64::max))
    };
    let [before, after] = peaks(|rest| rest.memory_mb);
    world.check(after <= before * 1.15, "memory stays flat", || format!("{before:.1} MB, then {after:.1} MB"));
    let [before, after] = peaks(|rest| rest.descriptors as f64);
    world.check(after <= before + 2.0, "descriptors stay flat", || format!("{before}, then {after}"));
}

fn check_disk(world: &World, folder: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            check_disk(world, &path);
        } else if path.is_file() {
            let content = fs::read(&path).unwrap();
            let found = ROW_TEXTS.iter().find(|text| memchr::memmem::find(&content, text.as_bytes()).is_some());
            world.check(found.is_none(), "no rows on disk", || format!("{found:?} in {}", path.display()));
        }
    }
}

/// A proxy that forwarded everything would pass every other check.
fn check_routes(world: &World) {
    let report = output_of(world.site.command("report").args(["--format", "json"]));
    let routes = &serde_json::from_str::<serde_json::Value>(&report).unwrap()["routes"];
    println!("Routes: {routes}");
    for route in ["session", "catalog", "sample", "tool", "limited", "forwarded"] {
        world.check(routes[route].as_u64() > Some(0), "every route is taken", || route.to_owned());
    }
}
