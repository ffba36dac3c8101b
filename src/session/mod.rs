//! One client's conversation, free of I/O.
//!
//! A [`Session`] is given bytes and events. It fills two output buffers and returns [`Request`]s.
//!
//! The client's messages are cut into [`chunk`]s, and each chunk is answered whole by one side.
//! [`local`] drafts an answer, and takes it back if any part is declined. [`relay`] then brings the
//! warehouse up to date with what was held back, forwards the chunk, and follows the replies.
//! A local answer is given only when no reply is outstanding, so replies leave in request order.

mod chunk;
mod encoding;
mod local;
mod login;
mod named;
mod relay;
mod reported;
mod startup;
mod state;
mod statement;
mod values;

use std::borrow::Cow;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};

use chunk::{Chunk, End};
use encoding::ClientEncoding;
pub use local::Job;
use local::{Attempts, Drafted, TIMEOUT_MESSAGE};
use login::LoginState;
use named::Named;
pub use relay::BackendState;
use relay::Remote;
use reported::Reported;
use state::{Block, State};
use statement::{Portal, Prepared, Statement};

use crate::audit::Origin;
use crate::route::{Answer, Asker, Router};
use crate::types::{Eval, Need, Settings};
use crate::wire::backend::{self, Severity, Status};
use crate::wire::{Frame, Header, frames, frontend};

/// No more is read from one side while this much waits to be written to the other.
pub const BUFFER_BYTES: usize = 256 << 10;
/// How many chunks are taken before other clients get a turn.
const CHUNKS_A_TURN: usize = 32;
/// How long the rest of a batch is awaited. Postgres reports an error without waiting for Sync or Flush.
const BATCH_STALL_TIMEOUT: Duration = Duration::from_millis(50);
/// How long a statement that has timed out on upkeep may still take to connect.
const MIN_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// Something that only the caller can do. After the first three, it reports back before it calls
/// [`Session::on_client`] again.
pub enum Request {
    /// Answer with [`Session::on_connected`] or [`Session::on_failure`].
    Connect,
    Fetch(Need, Settings),
    /// Run it where no other client waits, and answer with [`Session::on_answer`].
    Run(Job),
    /// Call again after other clients have had a turn.
    Yield,
}

/// Who logged in.
#[derive(Clone)]
pub struct Client {
    pub asker: Asker,
    pub connection: u64,
    pub address: Option<SocketAddr>,
    /// The start-up message's parameters, without the user and database.
    pub startup: Vec<(String, String)>,
}

pub struct Session {
    pub to_client: BytesMut,
    pub to_warehouse: BytesMut,
    router: Arc<Router>,
    client: Client,
    origin: Origin,
    /// The process number that the client was given.
    process: i32,
    state: State,
    login: LoginState,
    reported: Reported,
    statements: Named<Prepared>,
    portals: Named<Portal>,
    batch: Batch,
    attempts: Attempts,
    remote: Remote,
    /// How many local queries have run in this call of [`Session::on_client`].
    turn_query_count: usize,
    /// The input ends with messages of a batch whose Sync or Flush has not arrived.
    is_awaiting_batch_end: bool,
    /// The client sent Terminate.
    leaving: bool,
    ended: bool,
}

/// What has happened since the last Sync or Query.
#[derive(Clone, Copy, Default)]
struct Batch {
    /// Part of it went to the warehouse, so the rest must: it is one implicit transaction.
    forwarded: bool,
    executed: bool,
    /// After an error, messages are dropped until Sync.
    skipping: bool,
    /// The proxy opened the batch on behalf of a Query, so no Sync will come.
    for_query: bool,
}

/// An error of the proxy's own.
#[derive(Clone, Debug)]
struct Failure {
    sqlstate: Cow<'static, str>,
    message: Cow<'static, str>,
}

impl Failure {
    fn new(sqlstate: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { sqlstate: sqlstate.into(), message: message.into() }
    }

    fn put(&self, out: &mut BytesMut, encoding: ClientEncoding) {
        encoding.write_report(out, Severity::Error, &self.sqlstate, &self.message);
    }
}

/// How far a chunk got.
enum Progress {
    /// This many of its bytes are dealt with.
    Took(usize),
    /// It has to wait for the client, the warehouse, or this request.
    Waits(Option<Request>),
}

impl Session {
    pub fn new(router: Arc<Router>, client: Client) -> Self {
        let catalog = client.asker.store.catalog();
        let startup = catalog.as_ref().and_then(|catalog| startup::settings(catalog, &client.startup));
        let login = LoginState::new(catalog.as_deref(), client.asker.store.is_within_max_age());
        let reported = catalog.zip(startup.as_ref()).map(|(catalog, startup)| Reported::at_login(&catalog, startup));
        let reported = reported.unwrap_or_default();
        Self {
            to_client: BytesMut::new(),
            to_warehouse: BytesMut::new(),
            origin: Origin::new(&client.asker.agent, client.connection, client.address, reported.application()),
            process: 0,
            state: State::new(startup),
            login,
            reported,
            statements: Named::default(),
            portals: Named::default(),
            batch: Batch::default(),
            attempts: Attempts::default(),
            remote: Remote::default(),
            turn_query_count: 0,
            is_awaiting_batch_end: false,
            leaving: false,
            ended: false,
            router,
            client,
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// If not, only the warehouse can judge the start-up settings: connect first.
    pub fn can_greet(&self) -> bool {
        !self.reported.is_empty()
    }

    /// If not, the role's defaults may have changed: connect first, if the warehouse can be reached.
    pub fn has_validated_defaults(&self) -> bool {
        self.login.is_validated
    }

    /// What follows AuthenticationOk.
    pub fn greet(&mut self, process: i32, secret: &[u8]) {
        self.process = process;
        self.router.log.login(&self.origin, None);
        self.reported.put_all(&mut self.to_client);
        backend::key_data(&mut self.to_client, process, secret);
        backend::ready(&mut self.to_client, Status::Idle);
    }

    /// Takes as much of `input` as can be dealt with now. Call it again after every other event.
    pub fn on_client(&mut self, input: &mut BytesMut) -> Option<Request> {
        self.turn_query_count = 0;
        self.is_awaiting_batch_end = false;
        for _ in 0..CHUNKS_A_TURN {
            if self.ended || self.leaving || self.to_client.len().max(self.to_warehouse.len()) >= BUFFER_BYTES {
                return None;
            }
            match self.advance(input) {
                Progress::Took(bytes) => input.advance(bytes),
                Progress::Waits(request) => return request,
            }
        }
        Some(Request::Yield)
    }

    /// How long to wait for more input before calling [`Session::on_batch_stalled`], if a batch is incomplete.
    pub fn get_batch_timeout(&self) -> Option<Duration> {
        self.is_awaiting_batch_end.then_some(BATCH_STALL_TIMEOUT)
    }

    pub fn on_batch_stalled(&mut self) {
        self.attempts.is_batch_stalled = true;
    }

    /// When to give up the request that [`Session::on_client`] has just returned, and call [`Session::on_timeout`].
    pub fn get_deadline(&self, request: &Request) -> Option<Instant> {
        match request {
            Request::Fetch(..) | Request::Run(_) => self.attempts.deadline,
            // Postgres does not count the time to connect. Here the statement has already waited for a silent server.
            Request::Connect if self.attempts.has_timed_out => Some(
                (self.attempts.started() + self.get_statement_timeout()?).max(Instant::now() + MIN_CONNECT_TIMEOUT),
            ),
            Request::Connect | Request::Yield => None,
        }
    }

    pub fn on_timeout(&mut self, was_connecting: bool) {
        if was_connecting {
            self.on_failure("57014", TIMEOUT_MESSAGE);
        } else {
            self.attempts.time_out();
        }
    }

    /// The statement that a request was made for fails with this error.
    pub fn on_failure(&mut self, sqlstate: &str, message: &str) {
        let failure = Failure { sqlstate: sqlstate.to_owned().into(), message: message.to_owned().into() };
        self.attempts.failure = Some(failure);
    }

    /// Whether a statement is waiting for a request to be met.
    pub fn has_asked(&self) -> bool {
        self.attempts.have_started()
    }

    pub fn on_answer(&mut self, answer: Eval<Answer>) {
        self.attempts.deliver(answer);
    }

    /// Ends the session with a FATAL error.
    pub fn end(&mut self, sqlstate: &str, message: &str) {
        // Half of a row is no place for another message.
        if !self.ended && !self.remote.is_inside_a_frame() {
            backend::report(&mut self.to_client, Severity::Fatal, sqlstate, message);
        }
        self.ended = true;
    }

    /// Nothing is left to do but write the output.
    pub fn is_over(&self) -> bool {
        self.ended || self.leaving && self.remote.is_quiet()
    }

    /// Whether a client that has hung up meant its last messages to be carried out.
    pub fn said_goodbye(&self, input: &[u8]) -> bool {
        self.leaving || frames(input).any(|frame| frame.tag() == b'X')
    }

    /// Whether ending the session now would interrupt nothing.
    pub fn is_at_rest(&self) -> bool {
        self.remote.is_quiet() && self.remote.status == Status::Idle && !self.batch.forwarded
    }

    fn advance(&mut self, input: &[u8]) -> Progress {
        let Some(header) = Header::read(input) else { return Progress::Waits(None) };
        let size = match chunk::size_of(header, self.router.config.limits.message_bytes) {
            Ok(size) => size,
            Err(failure) => {
                self.end(&failure.sqlstate, &failure.message);
                return Progress::Waits(None);
            }
        };
        let Some(frame) = input.get(..size).map(Frame) else { return Progress::Waits(None) };
        match header.tag {
            b'd' | b'c' | b'f' => self.forward_copy(frame),
            b'X' => {
                self.leaving = true;
                self.flush_warehouse();
            }
            _ if self.remote.holds_back() => return self.wait_for_warehouse(),
            b'S' => self.sync(),
            b'Q' if self.batch.skipping && self.batch.for_query => self.sync(),
            _ if self.batch.skipping => {}
            _ => return self.take_chunk(input),
        }
        Progress::Took(size)
    }

    fn take_chunk(&mut self, input: &[u8]) -> Progress {
        self.follow_catalog();
        let chunk = self.cut(input).filter(|chunk| self.can_start(chunk));
        let Some(chunk) = chunk else {
            self.is_awaiting_batch_end = true;
            return Progress::Waits(None);
        };
        let progress = self.route(&chunk);
        let Progress::Took(bytes) = progress else { return progress };
        self.attempts = Attempts::default();
        if bytes == chunk.size && chunk.end == End::Sync {
            self.sync();
            return Progress::Took(bytes + frontend::SYNC.len());
        }
        progress
    }

    /// Postgres starts on a statement without waiting for Sync, and a COPY's client counts on that.
    fn can_start(&self, chunk: &Chunk) -> bool {
        let may_be_local = chunk.only_local || self.state.block == Block::Failed || chunk.real().is_none();
        chunk.end != End::Unfinished || !may_be_local && chunk.peek().is_none()
    }

    fn route(&mut self, chunk: &Chunk) -> Progress {
        if let Some(cause) = self.router.log.failure() {
            let message = format!("pgscout runs no statement while its audit log cannot be written: {cause}");
            return self.fail(chunk, Failure::new("58030", message), None);
        }
        if let Some(failure) = self.attempts.failure.take() {
            return self.fail(chunk, failure, chunk.statements().next().cloned());
        }
        if self.router.config.observe && !chunk.only_local && !self.is_connected() {
            self.attempts.start();
            return Progress::Waits(Some(Request::Connect));
        }
        if let Some(reason) = self.attempts.declined.take() {
            return self.forward(chunk, reason, None);
        }
        match self.find_forward_reason(chunk) {
            Some(reason) => self.forward(chunk, reason.into(), None),
            None => match self.draft(chunk) {
                Drafted::Answered => Progress::Took(chunk.size),
                Drafted::Declined(reason, watch) => self.forward(chunk, reason, watch),
                Drafted::Waits(request) => Progress::Waits(Some(request)),
                Drafted::TooEarly => self.wait_for_warehouse(),
            },
        }
    }

    /// Fails the chunk and its transaction, as an error in Postgres would. `statement` is recorded in the audit log.
    fn fail(&mut self, chunk: &Chunk, failure: Failure, statement: Option<Arc<Statement>>) -> Progress {
        let is_quiet = self.remote.is_quiet() && !self.batch.forwarded;
        // A tool's error is the tool's in the audit log, even where the warehouse has to abort too.
        let is_tool = statement.as_ref().is_some_and(|statement| statement.triage.calls_a_tool());
        let is_local = is_quiet && self.remote.status != Status::InTransaction;
        if let Some(statement) = statement.as_ref().filter(|_| is_local || is_tool) {
            self.record_failure(statement, &failure, self.attempts.started());
        }
        if is_local {
            let encoding = self.get_encoding();
            failure.put(&mut self.to_client, encoding);
            if self.remote.status == Status::Idle {
                self.state.fail();
            }
        } else {
            self.fail_in_warehouse(failure, statement.filter(|_| !is_tool));
        }
        self.after_error(chunk);
        Progress::Took(chunk.size)
    }

    fn after_error(&mut self, chunk: &Chunk) {
        self.batch.skipping = true;
        if chunk.end == End::Query {
            self.sync();
        }
    }

    /// Ends the batch with ReadyForQuery.
    fn sync(&mut self) {
        if self.batch.forwarded || !self.remote.is_quiet() {
            return self.forward_sync();
        }
        self.batch = Batch::default();
        if self.status() == Status::Idle {
            self.state.commit();
            self.portals.clear();
        }
        self.report_settings();
        let status = self.status();
        backend::ready(&mut self.to_client, status);
    }

    fn status(&self) -> Status {
        match self.state.block {
            Block::Open => Status::InTransaction,
            Block::Failed => Status::Failed,
            Block::None => self.remote.status,
        }
    }

    /// Tells the client of settings that were changed here.
    fn report_settings(&mut self) {
        if self.reported.follows(&self.state.current) {
            return;
        }
        if let Some(catalog) = self.client.asker.store.catalog() {
            self.reported.follow(&catalog, &self.state.current, &mut self.to_client);
            self.renew_origin();
        }
    }

    fn renew_origin(&mut self) {
        let Client { asker, connection, address, .. } = &self.client;
        self.origin = Origin::new(&asker.agent, *connection, *address, self.reported.application());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.abandon_replies();
    }
}
