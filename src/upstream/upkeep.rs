//! The proxy's own statements.

use std::io;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;
use tokio::io::AsyncReadExt;

use super::error::QUERY_CANCELED;
use super::{Connection, Dialer, Error, reply};
use crate::audit::{Log, Origin, Route, Statement};
use crate::config::Login;
use crate::wire::{Field, Format, Formats};

/// The most that is held of one answer, or of one row of a pipeline.
const ANSWER_BYTES: usize = 256 << 20;
/// Room for what comes with the rows: a description of 1,664 columns, or an error.
const OTHER_MESSAGE_BYTES: usize = 256 << 10;

/// A connection for the proxy's own statements, each of which is audited as upkeep.
/// Dropping it in mid-statement cancels the statement.
pub struct Upkeep {
    connection: Connection,
    /// From the last ReadyForQuery. `None` while a reply is outstanding, and for good if it was abandoned.
    status: Option<u8>,
    /// How long a statement waits for the next byte of its reply. Initially the `connect_timeout`.
    read_timeout: Duration,
    has_timed_out: bool,
    log: Arc<Log>,
    origin: Origin,
}

pub struct Query<'a> {
    pub sql: &'a str,
    /// In text format.
    pub parameters: &'a [Option<&'a str>],
    pub result_formats: Formats,
    /// For the audit log.
    pub reason: &'a str,
}

impl<'a> Query<'a> {
    /// With its result in text format.
    pub fn new(sql: &'a str, parameters: &'a [Option<&'a str>], reason: &'a str) -> Self {
        Self { sql, parameters, result_formats: Formats::default(), reason }
    }
}

#[derive(Default)]
pub struct Answer {
    pub fields: Vec<Field>,
    pub rows: Vec<Vec<Option<Bytes>>>,
}

impl Answer {
    /// A cell in text format. `None` for NULL, and for a cell that is not there.
    pub fn text(&self, row: usize, column: usize) -> Option<&str> {
        std::str::from_utf8(self.rows.get(row)?.get(column)?.as_ref()?).ok()
    }

    pub fn parsed<T: FromStr>(&self, row: usize, column: usize) -> Option<T> {
        self.text(row, column)?.parse().ok()
    }
}

impl Upkeep {
    /// Logs in with no setting but `application_name`, so the greeting shows the role's defaults.
    /// Text then travels as UTF-8, whatever the default.
    pub async fn open(dialer: &Arc<Dialer>, login: &Login, application: &str, log: Arc<Log>) -> Result<Self, Error> {
        let connection = dialer.connect(login, &[("application_name".into(), application.into())]).await?;
        let origin = Origin::new(&login.user, log.next_connection(), None, application);
        let read_timeout = dialer.get_connect_timeout();
        let mut upkeep = Self { connection, status: Some(b'I'), read_timeout, has_timed_out: false, log, origin };
        if upkeep.greeting().iter().any(|(name, value)| name == "client_encoding" && value != "UTF8") {
            upkeep.simple("SET client_encoding TO 'UTF8'", "read text as UTF-8").await?;
        }
        Ok(upkeep)
    }

    pub fn greeting(&self) -> &[(String, String)] {
        &self.connection.greeting
    }

    pub fn set_read_timeout(&mut self, read_timeout: Duration) {
        self.read_timeout = read_timeout;
    }

    /// Whether a statement failed because the warehouse stopped responding.
    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out
    }

    /// Whether it is outside any transaction, with no reply outstanding.
    pub fn is_idle(&self) -> bool {
        self.status == Some(b'I')
    }

    pub fn is_in_transaction(&self) -> bool {
        self.status.is_some() && !self.is_idle()
    }

    /// Whether it is idle and still open. A server that speaks unasked is saying goodbye.
    pub fn is_ready(&mut self) -> bool {
        let Connection { stream, unread, .. } = &mut self.connection;
        self.status == Some(b'I') && stream.read_buf(unread).now_or_never().is_none() && unread.is_empty()
    }

    /// One simple Query, which may hold several statements: an answer for each.
    pub async fn simple(&mut self, sql: &str, reason: &str) -> Result<Vec<Answer>, Error> {
        let mut request = BytesMut::new();
        frontend::query(sql, &mut request)?;
        self.collect(&request, sql, reason, ANSWER_BYTES).await
    }

    pub async fn query(&mut self, query: &Query<'_>) -> Result<Answer, Error> {
        Ok(self.batch(std::slice::from_ref(query), ANSWER_BYTES).await?.pop().unwrap_or_default())
    }

    /// Sends every query in one round trip and one transaction: an answer for each. Rows of more
    /// than `limit` bytes in all are an error, after which the connection cannot be used.
    pub async fn batch(&mut self, queries: &[Query<'_>], limit: usize) -> Result<Vec<Answer>, Error> {
        let (sql, reason) = summary(queries);
        self.collect(&encode(queries)?, &sql, reason, limit).await
    }

    /// Sends every query in one round trip, and hands over each row as it arrives, with the index
    /// of its query. Returns each query's fields. Stops at the first error.
    pub async fn pipeline(
        &mut self,
        queries: &[Query<'_>],
        mut row: impl FnMut(usize, &[Field], &[Option<&[u8]>]) + Send,
    ) -> Result<Vec<Vec<Field>>, Error> {
        let (sql, reason) = summary(queries);
        let each_row = |index, fields: &[Field], body: Bytes| {
            row(index, fields, &reply::data_row(&body, fields.len())?);
            Ok(())
        };
        self.exchange(&encode(queries)?, &sql, reason, ANSWER_BYTES, each_row).await
    }

    async fn collect(&mut self, request: &[u8], sql: &str, reason: &str, limit: usize) -> Result<Vec<Answer>, Error> {
        let mut answers = Vec::new();
        let mut held = 0;
        let each_row = |index: usize, fields: &[Field], body: Bytes| {
            held += body.len();
            if held > limit {
                return Err(Error::TooLarge(limit));
            }
            answers.resize_with(index + 1, Answer::default);
            let cells = reply::data_row(&body, fields.len())?;
            answers[index].rows.push(cells.into_iter().map(|cell| Some(body.slice_ref(cell?))).collect());
            Ok(())
        };
        let fields = self.exchange(request, sql, reason, limit.max(OTHER_MESSAGE_BYTES), each_row).await?;
        answers.resize_with(fields.len(), Answer::default);
        Ok(answers.into_iter().zip(fields).map(|(answer, fields)| Answer { fields, ..answer }).collect())
    }

    /// Writes and reads at once: a server whose output is not read stops reading its input.
    async fn exchange(
        &mut self,
        request: &[u8],
        sql: &str,
        reason: &str,
        message_limit: usize,
        mut row: impl FnMut(usize, &[Field], Bytes) -> Result<(), Error>,
    ) -> Result<Vec<Vec<Field>>, Error> {
        if self.status.take().is_none() {
            return Err(io::Error::other("an earlier statement was abandoned").into());
        }
        let mut record = Record::start(&self.log, &self.origin, sql, reason);
        let (mut reader, mut writer) = tokio::io::split(&mut self.connection.stream);
        let (mut finished, mut fields, mut refusal) = (Vec::new(), Vec::new(), None);
        let reading = async {
            loop {
                let unread = &mut self.connection.unread;
                match reply::receive_with_timeout(&mut reader, unread, message_limit, self.read_timeout).await? {
                    (b'T', body) => fields = reply::row_description(&body)?,
                    (b'D', body) => {
                        record.rows += 1;
                        record.bytes += body.len() as u64;
                        row(finished.len(), &fields, body)?;
                    }
                    (b'C' | b'I', _) => finished.push(std::mem::take(&mut fields)),
                    (b'E', body) => refusal = Some(reply::error_response(&body)),
                    (b'Z', body) => return Ok(body.first().copied()),
                    _ => {}
                }
            }
        };
        let outcome = tokio::try_join!(reading, reply::send(&mut writer, request));
        let outcome = outcome.map(|(status, ())| self.status = status);
        self.has_timed_out = outcome.as_ref().is_err_and(Error::is_network_timeout);
        let error = refusal.or(outcome.err());
        record.sqlstate = error.as_ref().map(|error| error.sqlstate().to_owned());
        error.map_or(Ok(finished), Err)
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        if self.status.is_some() {
            // Without a Terminate the server logs a lost connection. Five bytes never have to wait.
            let mut goodbye = BytesMut::new();
            frontend::terminate(&mut goodbye);
            reply::send(&mut self.connection.stream, &goodbye).now_or_never();
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let canceller = self.connection.canceller.clone();
            runtime.spawn(async move { canceller.cancel().await });
        }
    }
}

fn encode(queries: &[Query<'_>]) -> io::Result<BytesMut> {
    let mut request = BytesMut::new();
    for query in queries {
        let write_parameter = |parameter: &Option<&str>, out: &mut BytesMut| {
            out.extend_from_slice(parameter.unwrap_or_default().as_bytes());
            Ok(if parameter.is_some() { IsNull::No } else { IsNull::Yes })
        };
        let formats = query.result_formats.0.iter().map(|&format| i16::from(format == Format::Binary));
        frontend::parse("", query.sql, [], &mut request)?;
        frontend::bind("", "", [], query.parameters, write_parameter, formats, &mut request)
            .map_err(|_| io::Error::other("a statement has too many parameters"))?;
        frontend::describe(b'P', "", &mut request)?;
        frontend::execute("", 0, &mut request)?;
    }
    frontend::sync(&mut request);
    Ok(request)
}

/// The text and reason under which a round trip is audited.
fn summary<'a>(queries: &[Query<'a>]) -> (String, &'a str) {
    let texts: Vec<_> = queries.iter().map(|query| query.sql.trim()).collect();
    (texts.join(";\n"), queries.last().map_or("", |query| query.reason))
}

/// Written when dropped, so that an abandoned statement is on record too.
struct Record<'a> {
    log: &'a Log,
    origin: &'a Origin,
    sql: &'a str,
    reason: &'a str,
    started: Instant,
    rows: u64,
    bytes: u64,
    sqlstate: Option<String>,
}

impl<'a> Record<'a> {
    fn start(log: &'a Log, origin: &'a Origin, sql: &'a str, reason: &'a str) -> Self {
        let sqlstate = Some(QUERY_CANCELED.to_owned());
        Self { log, origin, sql, reason, started: Instant::now(), rows: 0, bytes: 0, sqlstate }
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let statement = Statement {
            sql: self.sql.as_bytes(),
            route: Route::Upkeep,
            reason: self.reason,
            rows: self.rows,
            bytes: self.bytes,
            duration: self.started.elapsed(),
            sqlstate: self.sqlstate.as_deref(),
            age: None,
            observed: None,
        };
        self.log.statement(self.origin, &statement);
    }
}
