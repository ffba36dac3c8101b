//! One statement over one connection to a proxy.

use bytes::BytesMut;
use itertools::Itertools;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;

use crate::upstream::{Connection, Error, reply};

const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_NOTICES: usize = 5;
const BEGIN_READ_ONLY: &str = "BEGIN READ ONLY; SET LOCAL client_encoding = 'UTF8'";

pub struct Request<'a> {
    pub sql: &'a str,
    pub parameters: &'a [&'a str],
    /// Zero for all of them.
    pub max_rows: i32,
    /// What is kept of each cell.
    pub cell: fn(&str) -> String,
    /// Runs in a read-only transaction that is rolled back. The session is then reset.
    pub is_read_only: bool,
}

impl<'a> Request<'a> {
    pub fn new(sql: &'a str, parameters: &'a [&'a str]) -> Self {
        Self { sql, parameters, max_rows: 0, cell: str::to_owned, is_read_only: false }
    }
}

#[derive(Default)]
pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
    pub notices: Vec<String>,
}

/// The outcome of one request.
pub struct Exchange {
    /// The error is the server's message.
    pub answer: Result<Answer, String>,
    /// False if the transaction could not be rolled back or the session reset.
    pub is_reusable: bool,
}

/// Whether the other end is pgscout, and not a warehouse.
pub async fn is_proxy(connection: &mut Connection) -> Result<bool, Error> {
    Ok(exchange(connection, &Request::new("SELECT route FROM scout.explain('')", &[])).await?.answer.is_ok())
}

/// The server parses and checks the statement before it runs, and rejects a second one.
///
/// The proxy answers `BEGIN` and `DISCARD ALL` itself, so a read-only statement that succeeds takes one
/// round trip to the warehouse.
pub async fn exchange(connection: &mut Connection, request: &Request<'_>) -> Result<Exchange, Error> {
    if request.parameters.iter().chain([&request.sql]).any(|text| text.contains('\0')) {
        let answer = Err("Postgres takes no text with a NUL character in it".to_owned());
        return Ok(Exchange { answer, is_reusable: true });
    }
    // The statement is not sent until this has succeeded. A pooler may have dropped the start-up encoding.
    let is_utf8 = connection.greeting.iter().any(|(name, value)| name == "client_encoding" && value == "UTF8");
    if request.is_read_only || !is_utf8 {
        let sql = if request.is_read_only { BEGIN_READ_ONLY } else { "SET client_encoding = 'UTF8'" };
        if let Err(message) = run_command(connection, sql).await? {
            return Ok(Exchange { answer: Err(message), is_reusable: false });
        }
    }
    reply::send(&mut connection.stream, &encode(request)?).await?;
    let answer = receive_answer(connection, request).await?;
    let is_reusable = !request.is_read_only || reset_session(connection, answer.is_err()).await;
    Ok(Exchange { answer, is_reusable })
}

/// Returns whether it succeeded. `DISCARD ALL` releases what a function may have left, such as an advisory lock.
async fn reset_session(connection: &mut Connection, has_failed: bool) -> bool {
    // After an error, the server has skipped the ROLLBACK that followed the statement.
    let is_idle = !has_failed || matches!(run_command(connection, "ROLLBACK").await, Ok(Ok(_)));
    is_idle && matches!(run_command(connection, "DISCARD ALL").await, Ok(Ok(_)))
}

async fn run_command(connection: &mut Connection, sql: &str) -> Result<Result<Answer, String>, Error> {
    let mut out = BytesMut::new();
    frontend::query(sql, &mut out)?;
    reply::send(&mut connection.stream, &out).await?;
    receive_answer(connection, &Request::new(sql, &[])).await
}

/// Reads up to the next ReadyForQuery.
async fn receive_answer(connection: &mut Connection, request: &Request<'_>) -> Result<Result<Answer, String>, Error> {
    let (mut answer, mut refusal) = (Answer::default(), None);
    loop {
        match reply::receive(&mut connection.stream, &mut connection.unread, MAX_MESSAGE_BYTES).await? {
            (b'T', body) => {
                answer.columns = reply::row_description(&body)?.into_iter().map(|field| field.name).collect()
            }
            (b'D', body) => {
                let cells = reply::data_row(&body, answer.columns.len())?.into_iter();
                answer.rows.push(cells.map(|cell| Some((request.cell)(&String::from_utf8_lossy(cell?)))).collect());
            }
            (b'N', body) if answer.notices.len() < MAX_NOTICES => answer.notices.push(words_of(&body)),
            (b'E', body) => refusal = Some(words_of(&body)),
            (b'S', body) => {
                let Some((name, value)) = reply::strings(&body).next_tuple() else { continue };
                connection.greeting.retain(|(reported, _)| *reported != name);
                connection.greeting.push((name.into_owned(), value.into_owned()));
            }
            (b'Z', _) => return Ok(refusal.map_or(Ok(answer), Err)),
            _ => {}
        }
    }
}

fn encode(request: &Request) -> std::io::Result<BytesMut> {
    let mut out = BytesMut::new();
    parse_and_bind(request.sql, request.parameters, &mut out)?;
    frontend::describe(b'P', "", &mut out)?;
    frontend::execute("", request.max_rows, &mut out)?;
    if request.is_read_only {
        // This also replaces the statement's portal, so a sample of `max_rows` rows can answer it.
        parse_and_bind("ROLLBACK", &[], &mut out)?;
        frontend::execute("", 0, &mut out)?;
    }
    frontend::sync(&mut out);
    Ok(out)
}

fn parse_and_bind(sql: &str, parameters: &[&str], out: &mut BytesMut) -> std::io::Result<()> {
    let write = |parameter: &&str, out: &mut BytesMut| {
        out.extend_from_slice(parameter.as_bytes());
        Ok(IsNull::No)
    };
    frontend::parse("", sql, [], out)?;
    frontend::bind("", "", [], parameters, write, [], out)
        .map_err(|_| std::io::Error::other("the statement has too many parameters"))
}

/// The message, detail and hint of an error or notice.
fn words_of(body: &[u8]) -> String {
    let fields = reply::strings(body).filter_map(|field| Some(field.strip_prefix(['M', 'D', 'H'])?.to_owned()));
    fields.collect::<Vec<_>>().join("\n")
}
