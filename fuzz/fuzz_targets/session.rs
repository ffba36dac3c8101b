//! One session, given a client's bytes, a warehouse's bytes and events in any order.

#![no_main]

use std::sync::{Arc, LazyLock};

use bytes::{BufMut, BytesMut};
use libfuzzer_sys::fuzz_target;
use pgscout::config::{Config, Overflow};
use pgscout::engine::Budget;
use pgscout::profile::{Rendering, Sample};
use pgscout::route::{Asker, Router};
use pgscout::session::{Client, Request, Session};
use pgscout::store::{Fetched, Mark, Position, Wanted};
use pgscout::types::{Oid, Settings};
use pgscout::wire::{Frame, frames, frontend};
use pgscout_fuzz::mock::{Mock, Outcome, put};
use pgscout_fuzz::script::{Event, Message, Rare, Script};
use pgscout_fuzz::{ROLE, World, is_framed};

/// How often a session may ask for something, or the warehouse answer, before a message is taken.
const PATIENCE: usize = 1_000;

static WORLD: LazyLock<World> = LazyLock::new(|| {
    let world = World::load("session");
    let (World { store, catalog, .. }, settings) = (&world, Settings::default());
    // The samples are kept again under a mark that `confirm` can repeat, so that they outlast every write.
    let held = |oid| Some((oid, store.sample(catalog, &settings, catalog.relation(oid)?, Wanted::Rows(1), &[]).ok()?));
    let samples: Vec<(Oid, Arc<Sample>)> =
        catalog.relations().iter().filter_map(|relation| held(relation.oid)).collect();
    let mark = confirm(&world);
    for (oid, sample) in samples {
        let relation = catalog.relation(oid).unwrap();
        let rendering = Rendering::new(catalog, &settings, relation);
        store.keep_sample(catalog, relation, Fetched { sample, rendering, mark }, true);
    }
    world
});

fuzz_target!(init: LazyLock::force(&WORLD), |script: Script| {
    confirm(&WORLD);
    let mut stage = Stage::new(&script);
    for event in &script.events {
        if !stage.session.is_over() {
            stage.play(event);
        }
    }
    stage.finish();
});

fn confirm(world: &World) -> Mark {
    let mark = Mark { ticket: world.store.ticket(), position: Some(Position::new("", false)) };
    world.store.confirm(&world.catalog, mark);
    mark
}

/// With limits that a short script can reach.
fn config(mode: u8) -> Config {
    let mut config = Config::clone(&WORLD.config);
    let limits = &mut config.limits;
    (limits.max_rows, limits.preview_rows, limits.message_bytes) = (4, 2, 4096);
    limits.overflow = [Overflow::Error, Overflow::Error, Overflow::Truncate, Overflow::Off][usize::from(mode % 4)];
    if mode & 4 != 0 {
        (limits.prepared_statements, limits.portals) = (1, 1);
    }
    config.observe = mode >= 192;
    config
}

/// Does for the session what the server's connection loop does.
struct Stage {
    session: Session,
    unsent: BytesMut,
    from_client: BytesMut,
    to_client: BytesMut,
    warehouse: Mock,
    from_warehouse: BytesMut,
    fails_request: bool,
    client_is_framed: bool,
    warehouse_is_framed: bool,
    warehouse_is_faithful: bool,
}

impl Stage {
    fn new(script: &Script) -> Self {
        let World { stores, store, explorer, log, .. } = &*WORLD;
        let router = Router::new(config(script.mode).into(), stores.clone(), explorer.clone(), log.clone());
        let asker = Asker { agent: ROLE.into(), role: ROLE.into(), store: store.clone() };
        let startup = script.startup.iter().map(|(name, value)| (name.0.to_owned(), value.clone())).collect();
        let mut stage = Self {
            session: Session::new(router.into(), Client { asker, connection: 0, address: None, startup }),
            unsent: BytesMut::new(),
            from_client: BytesMut::new(),
            to_client: BytesMut::new(),
            warehouse: Mock::default(),
            from_warehouse: BytesMut::new(),
            fails_request: false,
            client_is_framed: true,
            warehouse_is_framed: true,
            warehouse_is_faithful: true,
        };
        if !stage.session.can_greet() {
            stage.connect();
        }
        stage.session.greet(1, &[0; 4]);
        stage
    }

    fn play(&mut self, event: &Event) {
        match event {
            Event::Client(message) | Event::Pipelined(message) => {
                self.client_is_framed &= !matches!(message, Message::Bytes(_));
                message.put(&mut self.unsent);
                if let Event::Client(_) = event {
                    self.send(usize::MAX);
                }
            }
            &Event::Trickle(piece) => self.send(usize::from(piece) + 1),
            &Event::Answer(outcome, bytes) => {
                self.answer(outcome);
                self.receive(bytes.into());
            }
            &Event::AnswerAll { rows, piece } => self.answer_all(rows, usize::from(piece) + 1),
            Event::Rare(Rare::WarehouseFrame(tag, body)) => {
                self.warehouse_is_faithful &= b"ANS".contains(tag);
                self.warehouse.volunteer(*tag, body);
                self.receive(usize::MAX);
            }
            Event::Rare(Rare::WarehouseBytes(bytes)) => {
                (self.warehouse_is_framed, self.warehouse_is_faithful) = (false, false);
                self.warehouse.flushed.put_slice(bytes);
                self.receive(usize::MAX);
            }
            Event::Rare(Rare::Disconnect) if self.session.is_connected() => self.session.on_disconnected(),
            Event::Rare(Rare::Release) if self.session.is_connected() && !self.session.is_busy() => {
                self.session.release();
            }
            Event::Rare(Rare::Disconnect | Rare::Release) => {}
            Event::Rare(Rare::FailRequest) => self.fails_request = true,
            Event::Rare(Rare::Unconfirm) => WORLD.stores.unconfirm(),
            Event::Rare(Rare::Stop) => self.session.end("57P01", "stopped"),
        }
        self.settle();
    }

    fn connect(&mut self) {
        (self.warehouse, self.from_warehouse) = Default::default();
        self.session.on_connected(2, WORLD.catalog.greeting().to_vec(), None);
    }

    fn send(&mut self, piece: usize) {
        while !self.unsent.is_empty() {
            self.from_client.put(self.unsent.split_to(piece.min(self.unsent.len())));
            self.settle();
        }
    }

    /// Returns whether the warehouse had a message to deal with.
    fn answer(&mut self, outcome: Outcome) -> bool {
        let sent = &mut self.session.to_warehouse;
        assert!(is_framed(sent), "the warehouse was sent part of a frame");
        let Some(size) = frames(sent).next().map(|frame| frame.0.len()) else { return false };
        self.warehouse.answer(Frame(&sent.split_to(size)), outcome);
        true
    }

    fn receive(&mut self, bytes: usize) {
        let flushed = &mut self.warehouse.flushed;
        self.from_warehouse.put(flushed.split_to(bytes.min(flushed.len())));
        if !self.session.is_over() {
            self.session.on_warehouse(&mut self.from_warehouse);
        }
        self.settle();
    }

    fn answer_all(&mut self, rows: u8, piece: usize) {
        let (mut waiting, mut idle) = (self.from_client.len(), 0);
        while self.answer(Outcome::Rows(rows)) || !self.warehouse.flushed.is_empty() {
            while !self.warehouse.flushed.is_empty() {
                self.receive(piece);
            }
            (waiting, idle) = (self.from_client.len(), if self.from_client.len() < waiting { 0 } else { idle + 1 });
            assert!(idle < 10 * PATIENCE, "the session talks to the warehouse for ever");
        }
    }

    /// Meets requests until the session waits for one side.
    fn settle(&mut self) {
        let mut idle = 0;
        while !self.session.is_over() && !self.from_client.is_empty() {
            let waiting = self.from_client.len();
            let request = self.session.on_client(&mut self.from_client);
            let output = self.session.to_client.split();
            self.to_client.put_slice(&output);
            idle = if self.from_client.len() < waiting { 0 } else { idle + 1 };
            assert!(idle < PATIENCE, "the session neither takes a message nor waits");
            match request {
                None if output.is_empty() => break,
                None | Some(Request::Yield) => {}
                Some(_) if std::mem::take(&mut self.fails_request) => self.session.on_failure("57014", "cancelled"),
                Some(Request::Connect) => self.connect(),
                Some(Request::Fetch(..)) => _ = confirm(&WORLD),
                Some(Request::Run(job)) => self.session.on_answer(job.run(&Budget::background(Arc::default()))),
            }
        }
        self.to_client.put(self.session.to_client.split());
    }

    /// Ends any COPY and batch. If both sides have kept to the protocol, nothing may then be left waiting.
    fn finish(mut self) {
        let was_cut = self.session.is_over();
        self.send(usize::MAX);
        self.answer_all(1, usize::MAX);
        // Each round ends one COPY, and lets the messages behind it start another.
        for _ in 0..3 {
            put(&mut self.unsent, b'c', &[]);
            self.unsent.put_slice(frontend::SYNC);
            self.send(usize::MAX);
            self.answer_all(1, usize::MAX);
        }
        let whole: usize = frames(&self.to_client).map(|frame| frame.0.len()).sum();
        let is_cut_row = was_cut && matches!(self.to_client.get(whole), Some(b'D' | b'd'));
        let received = self.to_client.escape_ascii();
        assert!(!self.warehouse_is_framed || is_cut_row || is_framed(&self.to_client), "badly framed: {received}");
        if self.client_is_framed && self.warehouse_is_faithful && !self.session.is_over() {
            let last = frames(&self.to_client).map(Frame::tag).filter(|tag| !b"ANS".contains(tag)).last();
            let state = (self.from_client.len(), self.session.is_busy(), last);
            assert_eq!(state, (0, false, Some(b'Z')), "stuck after {received}");
        }
    }
}
