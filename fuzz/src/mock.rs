//! A warehouse that keeps to the protocol's order of replies (Postgres manual, "Message Flow"), and makes up the rest.

use std::collections::HashMap;

use arbitrary::Arbitrary;
use bytes::{BufMut, BytesMut};
use pgscout::types::oid;
use pgscout::wire::backend::{self, Severity, Status};
use pgscout::wire::frontend::{Message, Target};
use pgscout::wire::{Field, Formats, Frame};

use crate::ROLE;

const SQLSTATES: [&str; 5] = ["42P01", "42703", "57014", "25P02", "22012"];
const SETTINGS: [[&str; 3]; 5] = [
    ["current user", ROLE, "fact"],
    ["session user", ROLE, "fact"],
    ["backend pid", "2", "state"],
    ["read only", "off", "state"],
    ["timezone", "Asia/Tokyo", "session"],
];

/// How one message is answered.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Outcome {
    Rows(u8),
    Error { sqlstate: u8, position: u8 },
}

#[derive(Default)]
pub struct Mock {
    /// Ready to be read.
    pub flushed: BytesMut,
    buffered: BytesMut,
    statements: HashMap<Vec<u8>, Vec<u8>>,
    portals: HashMap<Vec<u8>, Vec<u8>>,
    status: Status,
    skipping: bool,
    /// Inside COPY FROM STDIN: whether a Query began it.
    copying: Option<bool>,
}

pub fn put(out: &mut BytesMut, tag: u8, body: &[u8]) {
    out.put_u8(tag);
    out.put_u32(body.len() as u32 + 4);
    out.put_slice(body);
}

impl Mock {
    pub fn answer(&mut self, frame: Frame, outcome: Outcome) {
        match (frame.tag(), self.copying) {
            (b'd' | b'H' | b'S', Some(_)) => {}
            (b'c' | b'f', Some(by_query)) => {
                self.copying = None;
                match outcome {
                    Outcome::Rows(_) if frame.tag() == b'c' => backend::complete(&mut self.buffered, "COPY 1"),
                    _ => self.fail(2, 0),
                }
                if by_query {
                    self.ready();
                }
            }
            (_, Some(_)) => {
                backend::report(&mut self.buffered, Severity::Fatal, "08P01", "not a message of COPY");
                self.flush();
            }
            (b'S', None) => self.ready(),
            (b'd' | b'c' | b'f', None) => {}
            _ if self.skipping => {}
            (b'H', None) => self.flush(),
            (tag, None) => {
                match outcome {
                    Outcome::Rows(rows) => self.succeed(frame, rows % 8),
                    Outcome::Error { sqlstate, position } => self.fail(sqlstate, position),
                }
                if b"QF".contains(&tag) && self.copying.is_none() {
                    self.ready();
                }
            }
        }
    }

    /// Adds a frame that nothing asked for.
    pub fn volunteer(&mut self, tag: u8, body: &[u8]) {
        put(&mut self.buffered, tag, body);
        self.flush();
    }

    fn succeed(&mut self, frame: Frame, rows: u8) {
        let out = &mut self.buffered;
        match Message::read(frame) {
            Message::Query(sql) => self.run(sql, rows, true),
            Message::Parse { sql, .. } if sql.starts_with(b"pgscout") || sql.contains(&b';') => self.fail(4, 1),
            Message::Parse { name, sql, .. } => {
                self.statements.insert(name.into(), sql.into());
                put(out, b'1', &[]);
            }
            Message::Bind(bind) => {
                self.portals
                    .insert(bind.portal.into(), self.statements.get(bind.statement).cloned().unwrap_or_default());
                put(out, b'2', &[]);
            }
            Message::Describe(target) => {
                if let Target::Statement(_) = target {
                    backend::parameter_description(out, &[]);
                }
                describe(out);
            }
            Message::Execute { max_rows: Some(_), .. } if rows > 4 => put(out, b's', &[]),
            Message::Execute { portal, .. } => {
                self.run(&self.portals.get(portal).cloned().unwrap_or_default(), rows, false)
            }
            Message::Close(_) => put(out, b'3', &[]),
            _ if frame.tag() == b'F' => put(out, b'V', &[0; 4]),
            _ => self.fail(4, 0),
        }
    }

    fn run(&mut self, sql: &[u8], rows: u8, by_query: bool) {
        let sql = String::from_utf8_lossy(sql);
        if sql.trim().is_empty() {
            return put(&mut self.buffered, b'I', &[]);
        }
        for statement in sql.split(';').map(str::trim) {
            let (out, verb) = (&mut self.buffered, statement.split(' ').next().unwrap_or_default());
            match verb {
                "COPY" => {
                    self.copying = Some(by_query);
                    return self.volunteer(b'G', &[0; 3]);
                }
                "BEGIN" => self.status = Status::InTransaction,
                "ROLLBACK" if statement.contains(" TO ") => self.status = Status::InTransaction,
                "COMMIT" | "ROLLBACK" => self.status = Status::Idle,
                "SET" => backend::parameter_status(out, "TimeZone", "Asia/Tokyo"),
                "SELECT" | "TABLE" => {
                    if by_query {
                        describe(out);
                    }
                    let (rows, width) =
                        if statement.contains("'session user'") { (4 + rows % 2, 3) } else { (rows, 2) };
                    for row in SETTINGS.iter().cycle().take(rows.into()) {
                        backend::data_row(out, row[..width].iter().map(|text| Some(text.as_bytes())));
                    }
                    backend::select_complete(out, rows.into());
                    continue;
                }
                _ => {}
            }
            backend::complete(out, if statement.ends_with(" ALL") { statement } else { verb });
        }
    }

    fn fail(&mut self, sqlstate: u8, position: u8) {
        let sqlstate = SQLSTATES[usize::from(sqlstate) % SQLSTATES.len()];
        self.volunteer(b'E', format!("SERROR\0VERROR\0C{sqlstate}\0Mit failed\0P{position}\0\0").as_bytes());
        self.skipping = true;
        if self.status == Status::InTransaction {
            self.status = Status::Failed;
        }
    }

    fn ready(&mut self) {
        self.skipping = false;
        backend::ready(&mut self.buffered, self.status);
        self.flush();
    }

    fn flush(&mut self) {
        self.flushed.put(self.buffered.split());
    }
}

fn describe(out: &mut BytesMut) {
    let field =
        |name: &str| Field { name: name.into(), table: 0, column: 0, type_oid: oid::TEXT, type_len: -1, type_mod: -1 };
    backend::row_description(out, &[field("name"), field("value")], &Formats::default());
}
