//! The proxy as its clients see it: what it answers, and where each statement goes.

#[path = "../support/mod.rs"]
mod support;

mod aborts;
mod bounded_work;
mod conversations;
mod encodings;
mod explain;
mod faults;
mod front_door;
mod held_back;
mod login_settings;
mod peeks;
mod poolers;
mod random;
mod routes;
mod scripted;
mod server_changes;
mod spares;

use pgscout::audit::Record;
use support::message::{bind, describe_portal, execute, parse};
use support::{Client, Database, Message, PgBouncer, Reply, Rig};

const COLUMNS: &str = "SELECT column_name, data_type FROM information_schema.columns \
                       WHERE table_schema = 'shop' AND table_name = 'countries' ORDER BY ordinal_position";
const COLUMNS_OF: &str = "SELECT column_name FROM information_schema.columns \
                          WHERE table_schema = 'shop' AND table_name = $1 ORDER BY ordinal_position";
const SAMPLE: &str = "SELECT * FROM shop.countries LIMIT 50";
const REAL: &str = "SELECT count(*) FROM shop.orders WHERE total > 100";

/// On a server of its own, where no other test's commit makes the caches look changed.
fn rig(yaml: &str) -> Rig {
    Rig::on(Database::isolated(), yaml)
}

/// A proxy in front of PgBouncer. `pooler_settings` are lines of its `[pgbouncer]` section.
fn start_behind_pgbouncer(pooler_settings: &str, yaml: &str) -> (Rig, PgBouncer) {
    let database = Database::isolated();
    let pooler = PgBouncer::start(&database, pooler_settings);
    (Rig::through(database, pooler.port, yaml), pooler)
}

/// Asserts that the session has this setting both in a local answer and in the warehouse.
#[track_caller]
fn assert_setting(rig: &Rig, client: &mut Client, name: &str, expected: &str) {
    assert_eq!(rig.warm(client, &format!("SHOW {name}")).value(), expected, "the local value of {name}");
    assert_eq!(read_forwarded_setting(client, name), expected, "the warehouse's value of {name}");
}

#[track_caller]
fn read_forwarded_setting(client: &mut Client, name: &str) -> String {
    client
        .must(&format!("SELECT coalesce(max(current_setting('{name}', true)), '') FROM shop.stores, shop.countries"))
        .value()
}

/// Parse, Bind, Describe and Execute.
fn run(sql: &str) -> Vec<Message> {
    vec![parse("", sql, &[]), bind("", "", &[]), describe_portal(""), execute("", 0)]
}

/// Leaves out what Postgres does not fix: the order of rows, and of settings reported together.
fn normalised(reply: Reply) -> Reply {
    let mut reply = reply.unordered();
    for run in reply.messages.chunk_by_mut(|a, b| a.tag == b'S' && b.tag == b'S') {
        run.sort_by(|a, b| a.body.cmp(&b.body));
    }
    reply
}

/// The normalised reply. Postgres 13 reports settings in mid-statement, and unchanged ones too, so
/// there the settings that the client ends up with stand in for the reports.
fn reply_to(client: &mut Client, messages: &[Message]) -> Reply {
    let mut reply = normalised(client.exchange(messages));
    if client.reported["server_version"].strings()[1].starts_with("13.") {
        reply.messages.retain(|message| message.tag != b'S');
        reply.messages.splice(..0, client.reported.values().cloned());
    }
    reply
}

/// The agent's latest statement in the audit log.
fn last_record(rig: &Rig) -> Record {
    rig.proxy.log.recent("agent", 1).unwrap().remove(0)
}

/// The same conversation through the proxy and without it.
struct Pair<'a> {
    rig: &'a Rig,
    proxied: Client,
    direct: Client,
}

impl<'a> Pair<'a> {
    fn new(rig: &'a Rig) -> Self {
        Self::with(rig, &[])
    }

    #[track_caller]
    fn with(rig: &'a Rig, startup: &[(&str, &str)]) -> Self {
        let (proxied, direct) = (rig.connect_with("agent", startup), rig.database.connect_with("agent", startup));
        let [ours, theirs] = [&proxied, &direct].map(|client| {
            let messages = client.greeting.messages.iter().filter(|message| message.tag != b'K').cloned().collect();
            normalised(Reply { messages })
        });
        ours.assert_same(&theirs);
        Self { rig, proxied, direct }
    }

    /// Returns whether the warehouse heard nothing.
    #[track_caller]
    fn same(&mut self, messages: &[Message]) -> bool {
        let (reply, local) = self.rig.watch(|| reply_to(&mut self.proxied, messages));
        let difference = reply.difference(&reply_to(&mut self.direct, messages));
        assert_eq!(difference, None, "{messages:?}");
        local
    }

    #[track_caller]
    fn local(&mut self, statements: &[&str]) {
        for sql in statements {
            assert!(self.same(&[support::message::query(sql)]), "{sql}: {}", last_record(self.rig).reason);
        }
    }

    #[track_caller]
    fn forwarded(&mut self, statements: &[&str]) {
        for sql in statements {
            assert!(!self.same(&[support::message::query(sql)]), "{sql} was answered locally");
        }
    }

    /// Whichever way they go.
    #[track_caller]
    fn say(&mut self, statements: &[&str]) {
        for sql in statements {
            self.same(&[support::message::query(sql)]);
        }
    }
}
