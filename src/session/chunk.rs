//! Cuts the client's messages into runs that one side answers whole.

use std::sync::Arc;

use smallvec::SmallVec;

use super::statement::Statement;
use super::{Failure, Session};
use crate::route::Peek;
use crate::wire::frontend::{self, Message, Target};
use crate::wire::{Frame, HEADER, Header, frames};

/// A longer batch is taken in several chunks.
const MAX_BYTES: usize = 64 << 10;
const MAX_STEPS: usize = 256;

/// A Query, or messages of the extended protocol up to a Sync or Flush.
pub struct Chunk<'a> {
    pub steps: SmallVec<Step<'a>, 4>,
    /// In bytes, without the Sync.
    pub size: usize,
    pub end: End,
    /// It is about a tool or a local portal, of which the warehouse knows nothing.
    pub only_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It is one Query or function call, which ReadyForQuery follows.
    Query,
    Sync,
    /// The batch goes on in another chunk.
    More,
    /// The client has not yet asked for the replies.
    Unfinished,
}

pub struct Step<'a> {
    pub frame: Frame<'a>,
    pub message: Message<'a>,
    /// What the message is about, as far as is known before outstanding replies arrive.
    pub statement: Option<Arc<Statement>>,
    /// The statement or portal that it names was made by an earlier chunk.
    pub inherited: bool,
}

/// The size of the frame, unless the header is one that ends the connection.
pub fn size_of(header: Header, limit: usize) -> Result<usize, Failure> {
    let invalid = |what: String| Err(Failure::new("08P01", what));
    match header.size {
        _ if !frontend::is_known_tag(header.tag) => invalid(format!("invalid frontend message type {}", header.tag)),
        None => invalid("invalid message length".into()),
        Some(size) if size > HEADER && b"SHX".contains(&header.tag) => invalid("invalid message length".into()),
        Some(size) if size > limit => Err(Failure::new(
            "54000",
            format!("a message of {size} bytes is over pgscout's limit of {limit}; send less, or raise the limit"),
        )),
        Some(size) => Ok(size),
    }
}

/// How many bytes make a chunk, if enough have arrived. With `is_stalled`, every whole message is enough.
fn measure(input: &[u8], limit: usize, is_stalled: bool) -> Option<(usize, End)> {
    let (mut size, mut flushed, mut executed) = (0, 0, false);
    for (count, frame) in frames(input).enumerate() {
        match frame.tag() {
            b'Q' | b'F' if size == 0 => return Some((frame.0.len(), End::Query)),
            _ if frame.0 == frontend::SYNC => return Some((size, End::Sync)),
            _ if size >= MAX_BYTES || count == MAX_STEPS || frame.0.len() > limit => return Some((size, End::More)),
            b'P' | b'B' | b'D' | b'E' | b'C' => size += frame.0.len(),
            _ if frame.0 == frontend::FLUSH => {
                size += frame.0.len();
                flushed = size;
            }
            _ => return Some((size, End::More)),
        }
        executed = frame.tag() == b'E';
    }
    match Header::read(&input[size..]) {
        Some(next) if size_of(next, limit).is_err() => Some((size, End::More)),
        _ if is_stalled && size > 0 => Some((size, End::More)),
        _ if flushed > 0 => Some((flushed, End::More)),
        _ => executed.then_some((size, End::Unfinished)),
    }
}

impl Session {
    /// `input` starts with a whole, acceptable frame.
    pub(super) fn cut<'a>(&mut self, input: &'a [u8]) -> Option<Chunk<'a>> {
        let (size, end) = measure(input, self.router.config.limits.message_bytes, self.attempts.is_batch_stalled)?;
        let mut chunk = Chunk { steps: SmallVec::new(), size: 0, end, only_local: false };
        for frame in frames(&input[..size]) {
            let step = self.step(frame, &chunk.steps);
            let only_local = self.is_only_local(&step);
            if chunk.steps.is_empty() {
                chunk.only_local = only_local;
            } else if only_local != chunk.only_local && frame.tag() != b'H' {
                chunk.end = End::More;
                break;
            }
            chunk.size += frame.0.len();
            chunk.steps.push(step);
        }
        Some(chunk)
    }

    fn step<'a>(&mut self, frame: Frame<'a>, earlier: &[Step]) -> Step<'a> {
        let message = Message::read(frame);
        let (statement, inherited) = match &message {
            Message::Query(text) => (Some(self.read_statement(text, &[])), false),
            Message::Parse { sql, types, .. } => (Some(self.read_statement(sql, types)), false),
            Message::Bind(bind) => self.resolve(Target::Statement(bind.statement), earlier),
            Message::Describe(target) => self.resolve(*target, earlier),
            Message::Execute { portal, .. } => self.resolve(Target::Portal(portal), earlier),
            Message::Close(_) | Message::Sync | Message::Flush => (None, false),
            Message::Other if frame.tag() == b'F' => {
                let function = frame.body().first_chunk().copied().map_or(0, u32::from_be_bytes);
                let text = format!("-- FunctionCall {function}").into_bytes();
                (Some(Statement::unread(text.into(), "a function call")), false)
            }
            Message::Other => (Some(Statement::unread(Box::default(), "a malformed message")), false),
        };
        Step { frame, message, statement, inherited }
    }

    fn resolve(&mut self, target: Target, earlier: &[Step]) -> (Option<Arc<Statement>>, bool) {
        match (earlier.iter().rfind(|step| step.replaces(target)), target) {
            (Some(step), _) => (step.statement.clone(), false),
            (None, Target::Statement(name)) => (self.prepared_statement(name), true),
            (None, Target::Portal(name)) => (self.portals.get(name).map(|portal| portal.statement.clone()), true),
        }
    }

    fn is_only_local(&self, step: &Step) -> bool {
        let is_local = |name| step.inherited && self.portals.get(name).is_some_and(|portal| portal.local.is_some());
        match step.message {
            Message::Execute { portal, .. } | Message::Describe(Target::Portal(portal)) if is_local(portal) => true,
            _ => step.statement.as_ref().is_some_and(|statement| statement.triage.calls_a_tool()),
        }
    }
}

impl Step<'_> {
    /// Whether it makes or closes that statement or portal.
    pub fn replaces(&self, target: Target) -> bool {
        match self.message {
            Message::Parse { name, .. } => target == Target::Statement(name),
            Message::Bind(bind) => target == Target::Portal(bind.portal),
            Message::Close(closed) => target == closed,
            _ => false,
        }
    }

    pub fn runs(&self) -> bool {
        matches!(self.message, Message::Query(_) | Message::Execute { .. })
    }
}

impl Chunk<'_> {
    pub fn statements(&self) -> impl Iterator<Item = &Arc<Statement>> {
        self.steps.iter().filter_map(|step| step.statement.as_ref())
    }

    /// Why it has to go to the warehouse, if that is already certain.
    pub fn real(&self) -> Option<&'static str> {
        self.statements().find_map(|statement| statement.triage.real())
    }

    /// The one statement that it is about, if that is bound and run once at most.
    pub fn single(&self) -> Option<&Arc<Statement>> {
        let first = self.statements().next().filter(|first| first.triage.parts.len() == 1)?;
        let once = |tag| self.steps.iter().filter(|step| step.frame.tag() == tag).count() <= 1;
        (self.statements().all(|other| Arc::ptr_eq(first, other)) && once(b'B') && once(b'E')).then_some(first)
    }

    /// A peek that is bound here, run with no fetch size, and followed by nothing.
    pub fn peek(&self) -> Option<(&Arc<Statement>, Peek)> {
        let last = self.steps.iter().rfind(|step| step.frame.tag() != b'H')?;
        let peek = last.statement.as_ref()?.triage.peek?;
        let whole = matches!(last.message, Message::Query(_) | Message::Execute { max_rows: None, .. });
        self.single().filter(|_| whole && !last.inherited && self.end != End::More).zip(Some(peek))
    }
}
