//! Seeded conversations, valid or not, go the same through the proxy as without it.
//!
//! `PGSCOUT_CONVERSATIONS` sets how many are tried.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::message::*;
use crate::support::{Client, Message, Reply, Rig};
use crate::{COLUMNS, COLUMNS_OF, REAL, SAMPLE, reply_to, rig, start_behind_pgbouncer};

const LOCAL: &[&str] = &[
    COLUMNS,
    SAMPLE,
    "SELECT 1",
    "",
    "BEGIN",
    "BEGIN",
    "BEGIN READ ONLY",
    "COMMIT",
    "ROLLBACK",
    "SET search_path = shop",
    "RESET search_path",
    "SHOW search_path",
    "SET TIME ZONE 'Asia/Tokyo'",
    "SET application_name = 'other'",
    "SELECT set_config('timezone', 'Europe/Oslo', true)",
    "SHOW TimeZone",
    "SET default_transaction_read_only = on",
    "SHOW transaction_read_only",
    "RESET ALL",
    "DEALLOCATE ALL",
    "CLOSE ALL",
];

/// Local or not, depending on what came before.
const DEPENDENT: &[&str] = &[
    "SELECT * FROM countries LIMIT 50",
    "START TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "SET TRANSACTION READ WRITE",
    "SAVEPOINT a",
    "ROLLBACK TO a",
    "RELEASE a",
    "DISCARD ALL",
    "DEALLOCATE s",
    "SET LOCAL search_path = shop, public",
];

const FORWARDED: &[&str] = &[
    REAL,
    REAL,
    "SELECT current_setting('search_path'), current_setting('TimeZone'), current_setting('transaction_read_only'), count(*) FROM shop.stores",
    "TABLE shop.reviews_that_are_missing",
    "TABLE hr.notes",
    "SELECT 1 / 0",
    "SELEC",
    "DELETE FROM shop.returns WHERE false",
    "SET DateStyle = German",
    "EXECUTE s",
];

struct Talker {
    dice: StdRng,
    /// It makes few mistakes and asks few real questions, so that much is held back before the warehouse is needed.
    is_careful: bool,
}

impl Talker {
    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        *from.choose(&mut self.dice).unwrap()
    }

    fn sql(&mut self) -> &'static str {
        let from = match self.dice.random_range(0..if self.is_careful { 40 } else { 6 }) {
            0 => FORWARDED,
            1 | 2 => DEPENDENT,
            _ => LOCAL,
        };
        self.pick(from)
    }

    fn messages(&mut self) -> Vec<Message> {
        let (statement, portal) = (self.pick(&["", "", "s", "t"]), self.pick(&["", "", "", "p"]));
        let (sql, rows) = (self.sql(), self.pick(&[0, 0, 0, 1, 100]));
        // With no ORDER BY, which row comes first is not fixed.
        let rows = if sql.contains("countries LIMIT") && rows == 1 { 100 } else { rows };
        if self.is_careful && self.dice.random_ratio(9, 10) {
            return crate::run(sql);
        }
        match self.dice.random_range(0..20) {
            0..=8 => vec![
                parse(statement, sql, &[]),
                bind(portal, statement, &[]),
                describe_portal(portal),
                execute(portal, rows),
            ],
            9 | 10 => vec![parse(statement, sql, &[]), describe_statement(statement)],
            11..=13 => vec![bind(portal, statement, &[]), execute(portal, 0)],
            14 => vec![parse(statement, COLUMNS_OF, &[]), bind(portal, statement, &["stores"]), execute(portal, rows)],
            // Executing the unnamed portal that a failed Query left behind crashes Postgres 15.
            15 => vec![execute("p", 0)],
            16 => vec![close_statement(statement)],
            17 => vec![close_portal(portal)],
            18 => vec![describe_statement(statement)],
            _ => vec![flush()],
        }
    }

    /// Ends with one ReadyForQuery.
    fn batch(&mut self) -> Vec<Message> {
        let count = self.pick(&[1, 1, 1, 2, 3]);
        if self.dice.random() {
            return vec![query(&(0..count).map(|_| self.sql()).collect::<Vec<_>>().join("; "))];
        }
        (0..count).flat_map(|_| self.messages()).chain([sync()]).collect()
    }

    fn turn(&mut self) -> Vec<Message> {
        (0..self.pick(&[1, 1, 1, 3])).flat_map(|_| self.batch()).collect()
    }
}

/// The differences that `docs/routing.md` admits to: a statement that was held back is described or
/// wrongly bound in a failed transaction, or a local portal's name is used again.
fn is_misuse(ours: &Reply, theirs: &Reply) -> bool {
    let gist = |message: &Message| {
        Reply { messages: vec![message.clone()] }.sqlstate().unwrap_or((message.tag as char).into())
    };
    let mut pairs = ours.messages.iter().map(gist).zip(theirs.messages.iter().map(gist));
    let first = pairs.find(|(ours, theirs)| ours != theirs).unwrap_or_default();
    matches!((&*first.0, &*first.1), ("25P02", "t" | "08P01") | (_, "42P03"))
}

/// Returns how many turns were answered locally, or the conversation up to the first difference.
fn converse(rig: &Rig, turns: &[Vec<Message>]) -> Result<usize, (usize, String)> {
    // Behind a pooler, RESET goes back to this value only if the proxy restores it.
    let startup = [("extra_float_digits", "3")];
    let (mut proxied, mut direct) = (rig.connect_with("agent", &startup), rig.database.connect_with("agent", &startup));
    let mut local = 0;
    for (index, turn) in turns.iter().enumerate() {
        let (ours, was_local) = rig.watch(|| reply_to(&mut proxied, turn));
        let theirs = reply_to(&mut direct, turn);
        if let Some(difference) = ours.difference(&theirs) {
            if is_misuse(&ours, &theirs) {
                break;
            }
            return Err((index, format!("{difference}\nours: {}\nPostgres: {}", ours.shape(), theirs.shape())));
        }
        if theirs.messages.last().is_none_or(|last| last.tag != b'Z') {
            break;
        }
        local += usize::from(was_local);
    }
    Ok(local)
}

/// Drops each turn, and then each message, that the difference does not need.
fn shrunk(rig: &Rig, mut turns: Vec<Vec<Message>>) -> String {
    let mut shrink = |cut: &dyn Fn(&mut Vec<Vec<Message>>) -> Option<()>| {
        let mut shorter = turns.clone();
        if cut(&mut shorter).is_some() && converse(rig, &shorter).is_err() {
            turns = shorter;
        }
    };
    for turn in (0..16).rev() {
        shrink(&|turns| (turn < turns.len()).then(|| drop(turns.remove(turn))));
    }
    for (turn, message) in (0..16).flat_map(|turn| (0..40).rev().map(move |message| (turn, message))) {
        shrink(&|turns| {
            turns
                .get_mut(turn)
                .filter(|turn| message + 1 < turn.len() && turn[message].tag != b'S')
                .map(|turn| drop(turn.remove(message)))
        });
    }
    let lines = turns.iter().map(|turn| format!("{turn:?}\n"));
    lines.chain(converse(rig, &turns).err().map(|(_, difference)| difference)).collect()
}

/// With `shares_backends`, the warehouse's backend is reset first, since it outlives each conversation.
fn try_conversations(rig: &Rig, usual: u64, shares_backends: bool) -> usize {
    let count = std::env::var("PGSCOUT_CONVERSATIONS").map_or(usual, |count| count.parse().unwrap());
    let (mut local, mut differences) = (0, Vec::new());
    for seed in 0..count {
        let mut talker = Talker { dice: StdRng::seed_from_u64(seed), is_careful: seed % 2 == 0 };
        let turns: Vec<_> = (0..16).map(|_| talker.turn()).collect();
        if shares_backends {
            Client::connect(rig.relay.port(), "agent", &rig.database.name, &[]).must("DISCARD ALL");
        }
        match converse(rig, &turns) {
            Ok(turns) => local += turns,
            Err((last, difference)) => {
                differences.push(format!("seed {seed}: {difference}\n{}", shrunk(rig, turns[..=last].to_vec())))
            }
        }
        if differences.len() == 12 {
            break;
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    local / count as usize
}

#[test]
fn random_conversations_match_postgres() {
    assert!(
        try_conversations(&rig("hints: false"), 300, false) >= 3,
        "too few turns were local for the test to mean much"
    );
}

#[test]
fn they_match_while_observing_too() {
    assert_eq!(try_conversations(&rig("observe: true"), 60, false), 0);
}

#[test]
fn they_match_behind_pgbouncer() {
    for mode in ["session", "transaction"] {
        let (rig, _pooler) = start_behind_pgbouncer(
            &format!("pool_mode = {mode}\nignore_startup_parameters = extra_float_digits"),
            "hints: false",
        );
        assert!(try_conversations(&rig, 60, mode == "transaction") >= 3, "too few turns were local in {mode} mode");
    }
}
