//! What can happen to a session.

use arbitrary::Arbitrary;
use bytes::{BufMut, BytesMut};
use pgscout::wire::frontend::{self, Bind, Target};

use crate::mock::{Outcome, put};

/// One or more of each kind that the session tells apart.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "", "SELECT 1", "SELECT $1::int4", "SELECT amname FROM pg_am", "SELECT relname FROM pg_class WHERE relname = $1",
    "SELECT amname FROM pg_am TABLESAMPLE system (1)", "SELECT * FROM pg_stat_activity", "TABLE shop.countries",
    "SELECT * FROM shop.orders LIMIT 3", "SELECT * FROM shop.orders", "TABLE nowhere", "SELECT totl FROM shop.orders",
    "SELECT id FROM shop.orders WHERE channel = 'Phone'", "INSERT INTO shop.countries DEFAULT VALUES",
    "COPY shop.countries FROM STDIN", "BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN READ ONLY", "COMMIT",
    "ROLLBACK", "SAVEPOINT a", "RELEASE a", "ROLLBACK TO a", "SET TRANSACTION READ ONLY", "SET search_path = shop",
    "SET LOCAL TIME ZONE 'Asia/Tokyo'", "SET application_name = 'psql'", "SET statement_timeout = '5s'", "SET ROLE intern",
    "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", "SHOW timezone", "RESET ALL", "DISCARD ALL", "DEALLOCATE a",
    "DEALLOCATE ALL", "PREPARE a AS SELECT 1", "EXECUTE a", "TABLE pg_prepared_statements", "CLOSE ALL", "LISTEN a",
    "SELECT set_config('search_path', 'shop', false)", "BEGIN; SELECT 1; COMMIT", "SELECT 1; TABLE shop.orders",
    "SELECT * FROM scout.status", "SELECT * FROM scout.explain($1)", "SELECT * FROM scout.forget_learning(1)",
];
const NAMES: [&[u8]; 4] = [b"", b"", b"a", b"b"];
const SETTINGS: [&str; 10] = [
    "options",
    "application_name",
    "search_path",
    "TimeZone",
    "DateStyle",
    "client_encoding",
    "statement_timeout",
    "extra_float_digits",
    "work_mem",
    "default_transaction_read_only",
];

#[derive(Arbitrary, Debug)]
pub struct Script {
    /// Picks the proxy's settings.
    pub mode: u8,
    pub startup: Option<(Setting, String)>,
    pub events: Vec<Event>,
}

#[derive(Arbitrary, Debug)]
pub enum Event {
    Client(Message),
    /// Sent along with whatever the client sends next.
    Pipelined(Message),
    /// The client's unsent bytes arrive in pieces of this size.
    Trickle(u8),
    /// The warehouse deals with one message, and this many bytes of its output arrive.
    Answer(Outcome, u8),
    /// It deals with every message, and its output arrives in pieces of this size.
    AnswerAll {
        rows: u8,
        piece: u8,
    },
    Rare(Rare),
}

#[derive(Arbitrary, Debug)]
pub enum Rare {
    WarehouseFrame(u8, Vec<u8>),
    WarehouseBytes(Vec<u8>),
    Disconnect,
    Release,
    /// The next request is cancelled, or fails.
    FailRequest,
    /// Another client has written.
    Unconfirm,
    Stop,
}

#[derive(Arbitrary, Debug)]
pub enum Message {
    Query(Sql),
    /// Parse, Bind, Describe and Execute.
    Run(Sql, Name, Arguments),
    Parse(Name, Sql, Option<u16>),
    Bind {
        portal: Name,
        statement: Name,
        arguments: Arguments,
    },
    Describe(Name, bool),
    Execute(Name, u8),
    Close(Name, bool),
    Sync,
    Flush,
    Frame(u8, Vec<u8>),
    Bytes(Vec<u8>),
}

#[derive(Arbitrary, Debug)]
pub enum Sql {
    Known(Known),
    Two(Known, Known),
    Set(Setting, String),
    /// A known statement, cut short and continued.
    Spliced(Known, u8, Vec<u8>),
}

#[derive(Arbitrary, Debug)]
pub enum Arguments {
    None,
    BinaryResults,
    Text(Option<String>),
    Raw(Vec<u8>),
}

/// Declares a choice from a list, which prints as what was chosen.
macro_rules! choice {
    ($name:ident, $list:ident, $item:ty) => {
        #[derive(Debug)]
        pub struct $name(pub $item);

        impl<'a> Arbitrary<'a> for $name {
            fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
                Ok(Self($list[usize::from(u8::arbitrary(input)?) % $list.len()]))
            }
        }
    };
}

choice!(Known, STATEMENTS, &'static str);
choice!(Name, NAMES, &'static [u8]);
choice!(Setting, SETTINGS, &'static str);

impl Sql {
    fn text(&self) -> Vec<u8> {
        match self {
            Self::Known(sql) => sql.0.into(),
            Self::Two(first, second) => format!("{}; {}", first.0, second.0).into(),
            Self::Set(name, value) => format!("SET {} = '{value}'", name.0).into(),
            Self::Spliced(sql, at, rest) => [&sql.0.as_bytes()[..sql.0.len().min((*at).into())], rest].concat(),
        }
    }
}

impl Arguments {
    fn bytes(&self) -> Vec<u8> {
        match self {
            Self::None => frontend::NO_ARGUMENTS.into(),
            Self::BinaryResults => vec![0, 0, 0, 0, 0, 1, 0, 1],
            Self::Text(value) => frontend::text_arguments(&[value.as_deref()]),
            Self::Raw(bytes) => bytes.clone(),
        }
    }
}

impl Message {
    pub fn put(&self, out: &mut BytesMut) {
        const TAGS: &[u8] = b"QPBDECFXdcf";
        let target =
            |name: &Name, is_portal| if is_portal { Target::Portal(name.0) } else { Target::Statement(name.0) };
        match self {
            Self::Query(sql) => frontend::query(out, &sql.text()),
            Self::Run(sql, name, arguments) => {
                frontend::parse(out, name.0, &sql.text(), &[]);
                Bind { portal: b"", statement: name.0, arguments: &arguments.bytes() }.put(out);
                frontend::describe(out, Target::Portal(b""));
                frontend::execute(out, b"");
            }
            Self::Parse(name, sql, ty) => frontend::parse(out, name.0, &sql.text(), ty.map(u32::from).as_slice()),
            Self::Bind { portal, statement, arguments } => {
                Bind { portal: portal.0, statement: statement.0, arguments: &arguments.bytes() }.put(out);
            }
            Self::Describe(name, is_portal) => frontend::describe(out, target(name, *is_portal)),
            Self::Execute(portal, rows) => put(out, b'E', &[portal.0, &[0, 0, 0, 0, rows % 3]].concat()),
            Self::Close(name, is_portal) => frontend::close(out, target(name, *is_portal)),
            Self::Sync => out.put_slice(frontend::SYNC),
            Self::Flush => out.put_slice(frontend::FLUSH),
            Self::Frame(tag, body) => put(out, TAGS[usize::from(*tag) % TAGS.len()], body),
            Self::Bytes(bytes) => out.put_slice(bytes),
        }
    }
}
