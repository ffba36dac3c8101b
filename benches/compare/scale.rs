//! Start-up, the tools and whole explorations, as the warehouse grows.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use crate::figures::{Table, against, number, seconds, time};
use crate::support::{Postgres, Served, Site, output_of};
use crate::{SETTINGS, tools, warehouse};

const ROUND_TRIP: Duration = Duration::from_millis(25);
const EXPLORED: [&str; 3] = ["customer_details", "order_details", "visits"];

pub fn measure(server: &Arc<Postgres>, sizes: &[usize]) -> String {
    let header = ["Work".to_owned(), "Against".to_owned()].into_iter();
    let header = header.chain(sizes.iter().map(|size| format!("{size} tables")));
    let [mut start, mut tools, mut agents] = [(); 3].map(|()| Table::new(header.clone()));
    for &size in sizes {
        eprintln!("\n{size} tables");
        let site = warehouse(server, size);
        start_up(&site, &mut start);

        site.configure(SETTINGS);
        let served = site.serve();
        site.relay.settle();
        start.add(["Memory once profiled", ""], [format!("{} MB", number(served.memory_mb()))]);
        site.relay.set_delay(ROUND_TRIP);
        explore(&site, &served, &mut agents);
        site.relay.set_delay(Duration::ZERO);
        tools::measure(&site, &served, &mut tools);
    }
    [agents.titled("A whole exploration, 25 ms from the warehouse"), tools.titled("Tools"), start.titled("Start-up")]
        .join("\n")
}

fn start_up(site: &Site, table: &mut Table) {
    let database = &site.database;
    let dump = seconds(|| output_of(database.server.program("pg_dump").arg("-s").arg(database.url("agent"))));
    let analyze = seconds(|| database.run("SET client_min_messages = error; ANALYZE"));
    let listening = || {
        let mut served = None;
        let took = seconds(|| served = Some(site.serve()));
        served.unwrap().stop();
        took
    };

    let first = listening();
    fs::remove_dir_all(site.state_dir()).unwrap();
    let sync = seconds(|| output_of(&mut site.command("sync")));
    table.add(["First start, until it listens", "`pg_dump --schema-only`"], [against(first, dump)]);
    table.add(["Restart from the cache", "The same"], [against(listening(), dump)]);
    table.add(["`pgscout sync`: catalog and profiles", "The same, then `ANALYZE`"], [against(sync, dump + analyze)]);
    fs::remove_dir_all(site.state_dir()).unwrap();
}

fn explore(site: &Site, served: &Served, table: &mut Table) {
    let langchain = |url: &str| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/agent.py");
        let output = output_of(Command::new("python3").arg(script).arg(url).args(EXPLORED));
        let (seen, took) = output.trim_end().rsplit_once('\n').unwrap();
        (seen.to_owned(), took.parse().unwrap())
    };
    let psql = |url: &str| {
        let commands = EXPLORED.iter().flat_map(|name| [format!("\\d+ {name}"), format!("TABLE {name} LIMIT 5")]);
        let mut psql = site.database.server.program("psql");
        psql.args(["-X", url, "-c\\dt"]).args(commands.map(|command| format!("-c{command}")));
        let mut seen = String::new();
        let took = seconds(|| seen = output_of(&mut psql));
        (seen, took)
    };
    compare("LangChain", langchain, site, served, table);
    compare("psql", psql, site, served, table);
}

/// `stack` explores a URL, and returns what it saw and how long that took.
fn compare(name: &str, stack: impl Fn(&str) -> (String, f64), site: &Site, served: &Served, table: &mut Table) {
    let [(ours, forwarded), (direct, sent)] = [served.port(), site.relay.port()].map(|port| {
        let before = site.relay.statements().len();
        (stack(&Postgres::url_at(port, "agent", &site.database.name)), site.relay.statements().len() - before)
    });
    assert!(ours.0 == direct.0, "{name} saw something else through the proxy");
    table.add([name, "Postgres"], [against(ours.1, direct.1)]);
    table.add([&format!("{name} without the proxy"), ""], [time(direct.1)]);
    table.add([&format!("{name}'s statements at the warehouse"), "Postgres"], [format!("{forwarded} against {sent}")]);
}
