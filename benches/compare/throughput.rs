//! Statements and logins a second, by pgbench, and the report on the audit log that they leave.

use std::fs;
use std::process::Command;

use crate::SETTINGS;
use crate::figures::{Table, median, number, seconds};
use crate::support::{PgBouncer, Postgres, Served, Site, output_of};

const POINT: &str = "SELECT path FROM visits WHERE id = :n";
/// `:n` makes each statement's text new, so that no answer can be replayed.
const COLUMNS: &str = "SELECT column_name, data_type, is_nullable FROM information_schema.columns \
    WHERE table_name = 'order_details' AND ordinal_position < 100 + :n ORDER BY ordinal_position";
const SEARCH: &str = "SELECT table_name, column_name FROM information_schema.columns \
    WHERE column_name ILIKE '%refund%' AND ordinal_position < 100 + :n";
const KEYS: &str = "SELECT mine.column_name, theirs.table_name FROM information_schema.key_column_usage mine \
    JOIN information_schema.referential_constraints link ON link.constraint_name = mine.constraint_name \
    JOIN information_schema.key_column_usage theirs ON theirs.constraint_name = link.unique_constraint_name \
    WHERE mine.table_name = 'order_details' AND mine.ordinal_position < 100 + :n";
const CONSTRAINTS: &str = "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint \
    WHERE conrelid = 'order_details'::regclass AND contype = 'f' AND conkey[1] < 100 + :n";
const COUNT_ROUTES: &str = "import collections, fileinput, json
print(collections.Counter(json.loads(line).get('route') for line in fileinput.input()))";

#[derive(Clone, Copy)]
struct Peer {
    name: &'static str,
    port: u16,
    /// A ratio near 1 needs more of them to rise above the noise.
    rounds: usize,
}

pub fn measure(site: &Site) -> String {
    let served = profiled(site);
    let unaudited = {
        let state_dir = site.folder.path().join("unaudited");
        let settings = format!("{SETTINGS}audit: {{enabled: false}}\nstate_dir: {}", state_dir.display());
        site.configure_for(site.database.port(), &settings);
        profiled(site)
    };
    site.configure_for(site.database.port(), SETTINGS);
    let bouncer = PgBouncer::start(&site.database, "pool_mode = session");

    let pgbouncer = Peer { name: "PgBouncer", port: bouncer.port, rounds: 7 };
    let postgres = Peer { name: "Postgres", port: site.database.port(), rounds: 3 };
    let without_audit = Peer { name: "pgscout, audit off", port: unaudited.port(), rounds: 7 };
    let workloads = [
        ("Forwarded point query, 1 client", POINT, "-c1", pgbouncer),
        ("Forwarded point query, 16 clients", POINT, "-c16", pgbouncer),
        ("Forwarded point query, 16 clients", POINT, "-c16", without_audit),
        ("Forwarded prepared query, 16 clients", POINT, "-c16 -Mprepared", pgbouncer),
        ("Forwarded 50,000 rows, 2 clients", "SELECT * FROM visits WHERE id <= 50000", "-c2", pgbouncer),
        ("Login and `SELECT 1`", "SELECT 1", "--connect", Peer { rounds: 3, ..pgbouncer }),
        ("Login and `SELECT 1`", "SELECT 1", "--connect", postgres),
        ("A table's columns, new text", COLUMNS, "-c1", postgres),
        ("A table's columns, same text", &COLUMNS.replace(":n", "1"), "-c1", postgres),
        ("Columns by name pattern, new text", SEARCH, "-c1", postgres),
        ("A table's foreign keys, new text", KEYS, "-c1", postgres),
        ("The same from `pg_constraint`", CONSTRAINTS, "-c1", postgres),
        ("`SELECT * ... LIMIT 5`", "SELECT * FROM visits LIMIT 5", "-c1", postgres),
        ("`SELECT DISTINCT` over 100,000 rows", "SELECT DISTINCT device FROM visits", "-c1", postgres),
    ];

    let mut table = Table::new(["Work", "Against", "pgscout, a second", "The other, a second", "Ratio"]);
    for (name, sql, flags, peer) in workloads {
        let rate = |port| pgbench(site, port, sql, flags);
        // Whoever goes second has warmer caches, so they take turns.
        let round = |number| {
            let early = (number % 2 == 0).then(|| rate(peer.port));
            (rate(served.port()), early.unwrap_or_else(|| rate(peer.port)))
        };
        table.add([name, peer.name], cells(&Vec::from_iter((0..peer.rounds).map(round))));
    }
    table.add(["`pgscout report`, records", "Python, counting routes"], cells(&[report(site, served)]));
    table.titled("Throughput, at 300 tables")
}

fn profiled(site: &Site) -> Served {
    let served = site.serve();
    output_of(&mut site.command("sync"));
    served
}

fn pgbench(site: &Site, port: u16, sql: &str, flags: &str) -> f64 {
    let script = site.folder.path().join("script.sql");
    fs::write(&script, format!("\\set n random(1, 100000)\n{sql};")).unwrap();
    let mut pgbench = site.database.server.program("pgbench");
    pgbench.args(["--no-vacuum", "--time=1"]).args(flags.split(' ')).arg("--file").arg(script);
    let output = output_of(pgbench.arg(Postgres::url_at(port, "agent", &site.database.name)));
    output.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok()).expect(&output)
}

/// Records a second, ours and the other's.
fn report(site: &Site, mut served: Served) -> (f64, f64) {
    served.stop();
    let files = fs::read_dir(site.state_dir().join("audit")).unwrap().map(|file| file.unwrap().path());
    let files = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|kind| kind == "jsonl")));
    let lines = |file| memchr::memchr_iter(b'\n', &fs::read(file).unwrap()).count();
    let records = files.iter().map(lines).sum::<usize>() as f64;
    let rate = |command: &mut Command| records / seconds(|| output_of(command));
    (rate(&mut site.command("report")), rate(Command::new("python3").args(["-c", COUNT_ROUTES]).args(&files)))
}

fn cells(rounds: &[(f64, f64)]) -> [String; 3] {
    let of = |part: fn(&(f64, f64)) -> f64| number(median(rounds.iter().map(part)));
    [of(|round| round.0), of(|round| round.1), of(|round| round.0 / round.1) + "×"]
}
