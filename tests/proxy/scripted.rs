//! The session by itself, given its bytes in pieces.

use std::sync::Arc;

use bytes::BytesMut;
use pgscout::engine::Budget;
use pgscout::route::{Asker, Router};
use pgscout::session::{Client as Identity, Request, Session};

use crate::support::message::*;
use crate::support::{Client, Message, Reply, Rig};
use crate::{COLUMNS, COLUMNS_OF, REAL, SAMPLE, normalised, rig, run};

struct Stage {
    router: Arc<Router>,
    /// Stands in for a new connection after each DISCARD ALL.
    warehouse: Client,
}

impl Stage {
    fn new(rig: &Rig) -> Self {
        let proxy = &rig.proxy;
        let router = Router::new(proxy.config.clone(), proxy.stores.clone(), proxy.explorer.clone(), proxy.log.clone());
        Self { router: router.into(), warehouse: rig.database.connect("agent") }
    }

    /// The client's bytes come in these pieces, and the warehouse's one at a time.
    /// Returns what the client gets, and whether the session asked for a connection.
    fn play<'a>(&mut self, pieces: impl IntoIterator<Item = &'a [u8]>) -> (Reply, bool) {
        let asker = Asker { agent: "agent".into(), role: "agent".into(), store: self.router.stores.of("agent") };
        let mut session =
            Session::new(self.router.clone(), Identity { asker, connection: 0, address: None, startup: Vec::new() });
        let (mut input, mut from_warehouse) = (BytesMut::new(), BytesMut::new());
        for piece in pieces {
            input.extend_from_slice(piece);
            self.settle(&mut session, &mut input);
        }
        while session.is_busy() {
            for byte in self.warehouse.receive().unwrap().bytes() {
                from_warehouse.extend_from_slice(&[byte]);
                session.on_warehouse(&mut from_warehouse);
                self.settle(&mut session, &mut input);
            }
        }
        assert!(input.is_empty() && from_warehouse.is_empty());
        if session.is_connected() {
            self.warehouse.must("DISCARD ALL");
        }
        let mut output = &session.to_client[..];
        let messages = std::iter::from_fn(|| Message::read(&mut output).ok()).collect();
        (normalised(Reply { messages }), session.is_connected())
    }

    fn settle(&mut self, session: &mut Session, input: &mut BytesMut) {
        while let Some(request) = session.on_client(input) {
            match request {
                Request::Connect => {
                    let reports = self.warehouse.greeting.messages.iter().filter(|message| message.tag == b'S');
                    session.on_connected(
                        0,
                        reports.map(Message::strings).map(|pair| (pair[0].clone(), pair[1].clone())).collect(),
                        None,
                    );
                }
                Request::Run(job) => session.on_answer(job.run(&Budget::background(Arc::default()))),
                Request::Fetch(..) | Request::Yield => {}
            }
        }
        self.warehouse.send_bytes(&session.to_warehouse.split());
    }
}

#[test]
fn where_the_input_is_split_makes_no_difference() {
    let rig = rig("");
    let mut stage = Stage::new(&rig);
    let prepared = vec![
        parse("s", COLUMNS_OF, &[]),
        describe_statement("s"),
        flush(),
        bind("", "s", &["stores"]),
        execute("", 0),
        sync(),
    ];
    let again = vec![bind("p", "s", &["countries"]), execute("p", 2), execute("p", 0), sync()];
    let commands = |statements: &[&str]| statements.iter().map(|sql| query(sql)).collect::<Vec<_>>();
    for (script, connects) in [
        (commands(&["BEGIN", "SET LOCAL TIME ZONE 'Asia/Tokyo'", COLUMNS, "COMMIT", ""]), false),
        ([prepared.clone(), again.clone(), run(SAMPLE), vec![close_statement("s"), sync()]].concat(), false),
        (commands(&["SET search_path = shop", "BEGIN READ ONLY", REAL, COLUMNS, "TABLE hr.notes", "ROLLBACK"]), true),
        ([prepared, run(REAL), again, run("SELECT 1 / 0"), run(COLUMNS), vec![sync(), query(SAMPLE)]].concat(), true),
    ] {
        let expected = normalised(rig.database.connect("agent").exchange(&script));
        let bytes: Vec<u8> = script.iter().flat_map(Message::bytes).collect();
        let splits = (0..bytes.len()).map(|at| vec![&bytes[..at], &bytes[at..]]);
        for pieces in splits.chain([bytes.chunks(1).collect()]) {
            let (reply, connected) = stage.play(pieces.iter().copied());
            assert_eq!(
                (reply.difference(&expected), connected),
                (None, connects),
                "split at {} of {script:?}",
                pieces[0].len()
            );
        }
    }
}
