//! One client, which takes seeded random steps and checks each.

use std::thread::sleep;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::Round;
use crate::support::{Client, Postgres, Reply, message};
use crate::world::{Form, ROLES, World};

/// Before each step, so that a hundred clients leave a small machine room to breathe.
const LONGEST_PAUSE: Duration = Duration::from_millis(800);

/// Why a step ended early. Either way the connection goes.
enum Ended {
    OnPurpose,
    Unexpectedly(String, Reply),
}

type Step = Result<(), Ended>;

pub struct Worker<'a> {
    id: u64,
    world: &'a World<'a>,
    /// An index into [`ROLES`]. One client in five is the restricted role.
    role: usize,
    random: StdRng,
    /// With the epoch before its login.
    connection: Option<(Client, u64)>,
}

/// The reply, if it has that SQLSTATE (or none) and the connection lives on.
fn expect(sqlstate: Option<String>, sql: &str, reply: Reply) -> Result<Reply, Ended> {
    if reply.sqlstate() == sqlstate && reply.status().is_some() {
        return Ok(reply);
    }
    Err(Ended::Unexpectedly(sql.to_owned(), reply))
}

fn run(client: &mut Client, sql: &str) -> Result<Reply, Ended> {
    expect(None, sql, client.query(sql))
}

impl<'a> Worker<'a> {
    pub fn new(id: u64, world: &'a World) -> Self {
        Self { id, world, role: usize::from(id.is_multiple_of(5)), random: StdRng::seed_from_u64(id), connection: None }
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// Takes steps until the round is over.
    pub fn work(&mut self, round: Round) {
        while round.progress() < 1.0 {
            sleep(LONGEST_PAUSE.mul_f64(self.random.random()));
            let (mut client, epoch) = self.connection.take().unwrap_or_else(|| self.log_in());
            let before_step = self.world.epoch();
            match self.step(&mut client, round.progress()) {
                Ok(()) => self.connection = Some((client, epoch)),
                Err(Ended::OnPurpose) => {}
                Err(Ended::Unexpectedly(sql, reply)) => {
                    let is_excused = match reply.sqlstate().as_deref() {
                        // A tool cannot be forwarded, so it fails when the catalog cannot be confirmed.
                        Some("55000") => self.world.had_outage_since(before_step),
                        Some(code) if !code.starts_with("08") && !code.starts_with("57P") => false,
                        // A lost connection shows only when it is next used.
                        _ => self.world.had_outage_since(epoch),
                    };
                    self.world.check(is_excused, "only an outage causes errors", || format!("{sql}: {reply:?}"));
                }
            }
        }
    }

    /// The proxy checks logins itself, so they work during an outage too.
    fn log_in(&self) -> (Client, u64) {
        let epoch = self.world.epoch();
        (Client::connect(self.world.port, ROLES[self.role], Postgres::DATABASE, &[]), epoch)
    }

    fn step(&mut self, client: &mut Client, progress: f64) -> Step {
        let (is_owner, may_change, may_break) = (self.role == 0, progress < 0.3, progress < 0.5);
        match self.random.random_range(0..100) {
            0..2 if may_break => self.cancel(client),
            2..6 if may_break => self.vanish(client),
            6..8 if is_owner && may_change => self.make_and_drop_a_table(client),
            8..12 if is_owner && may_change => {
                self.world.inside.choose(&mut self.random).unwrap().advance(|sql| run(client, sql))?;
                self.read_counters(client)
            }
            12..25 if is_owner => self.read_counters(client),
            25..28 => self.peek(client),
            28..31 => self.search(client),
            31..45 => {
                run(client, "BEGIN")?;
                self.ask_a_fact(client)?;
                run(client, "ROLLBACK").map(drop)
            }
            _ => self.ask_a_fact(client),
        }
    }

    fn ask_a_fact(&mut self, client: &mut Client) -> Step {
        let fact = self.world.facts.choose(&mut self.random).unwrap();
        let form = *[Form::Simple, Form::Binary].choose(&mut self.random).unwrap();
        let expected = &fact.replies[self.role][form as usize];
        // Half of the texts are new, so that both the engine and the replay cache are used.
        let remark = self.random.random_bool(0.5).then(|| format!(" -- {}", self.random.random::<u32>()));
        let sql = fact.sql.clone() + &remark.unwrap_or_default();
        let mut reply = expect(expected.sqlstate(), &sql, form.ask(client, &sql))?;
        // The fact was learnt outside a transaction.
        reply.messages.last_mut().unwrap().body = b"I".into();
        let difference = reply.difference(expected);
        self.world.check(difference.is_none(), "answers are Postgres' own, for that role", || {
            format!("{} {form:?} {sql}: {difference:?}", ROLES[self.role])
        });
        Ok(())
    }

    fn read_counters(&mut self, client: &mut Client) -> Step {
        let promises = [
            (&self.world.inside, "a change through the proxy shows at once"),
            (&self.world.outside, "a change made elsewhere shows within max_age"),
        ];
        for (counters, promise) in promises {
            let counter = counters.choose(&mut self.random).unwrap();
            let floor = counter.floor();
            let found = run(client, &counter.read)?.lines();
            let is_fresh = found.first().and_then(|number| number.parse().ok()) >= Some(floor);
            self.world.check(is_fresh, promise, || format!("{}: {found:?} after {floor}", counter.read));
        }
        Ok(())
    }

    fn make_and_drop_a_table(&mut self, client: &mut Client) -> Step {
        let name = format!("made_by_{}", self.id);
        let listed = format!("SELECT tablename FROM pg_tables WHERE tablename = '{name}'");
        // An outage can have left the table from last time.
        for (change, rows) in [("CREATE TABLE IF NOT EXISTS soak.{} (n int)", 1), ("DROP TABLE soak.{}", 0)] {
            run(client, &change.replace("{}", &name))?;
            let found = run(client, &listed)?.lines();
            self.world.check(found.len() == rows, "DDL shows at once", || format!("{change}: {found:?}"));
        }
        Ok(())
    }

    fn peek(&mut self, client: &mut Client) -> Step {
        let sql = "SELECT * FROM shop.orders";
        let reply = expect(Some("54000".into()), sql, client.query(sql))?;
        self.world.check(reply.tags().is_empty(), "a cut result never looks whole", || reply.shape());
        Ok(())
    }

    fn search(&mut self, client: &mut Client) -> Step {
        let found = run(client, "SELECT table_name FROM scout.search_catalog('page_views')")?.lines();
        let may_read = self.role == 0;
        let is_right = found.iter().any(|name| name == "page_views") == may_read;
        self.world.check(is_right, "search shows what the role may read", || format!("{found:?}"));
        Ok(())
    }

    /// Postgres ignores a cancel that comes before its query, so this waits until the query is running.
    fn cancel(&mut self, client: &mut Client) -> Step {
        let sql = format!("SELECT pg_sleep(20), {}", self.random.random::<u32>());
        let epoch = self.world.epoch();
        client.send(&[message::query(&sql)]);
        let is_running = || {
            let (port, role) = (self.world.site.database.port(), ROLES[self.role]);
            let mut observer = Client::login(port, role, &Postgres::password(role), Postgres::DATABASE, &[]).ok()?;
            let found = observer
                .query(&format!("SELECT FROM pg_stat_activity WHERE query = '{sql}' AND wait_event = 'PgSleep'"));
            Some(!found.rows().is_empty())
        };
        for _ in 0..50 {
            sleep(Duration::from_millis(200));
            if self.world.had_outage_since(epoch) || is_running() != Some(false) {
                break;
            }
        }
        client.cancel();
        if self.world.had_outage_since(epoch) {
            return Err(Ended::OnPurpose);
        }
        let reply = client.read_until(b"Z");
        let reply = if reply.status().is_some() && reply.error().is_none() {
            reply
        } else {
            expect(Some("57014".into()), &sql, reply)?
        };
        self.world.check(reply.error().is_some(), "a cancel stops its query", || format!("{sql}: {reply:?}"));
        Ok(())
    }

    /// Hangs up in the middle of a query, a result, a transaction or a message.
    fn vanish(&mut self, client: &mut Client) -> Step {
        let sql = ["SELECT pg_sleep(600)", "SELECT * FROM shop.order_items LIMIT ALL", "BEGIN; SELECT txid_current()"];
        let bytes = message::query(sql.choose(&mut self.random).unwrap()).bytes();
        client.send_bytes(if self.random.random_bool(0.2) { &bytes[..bytes.len() / 2] } else { &bytes });
        sleep(Duration::from_millis(self.random.random_range(0..100)));
        Err(Ended::OnPurpose)
    }
}
