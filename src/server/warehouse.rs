//! A client's connection to the warehouse.

use std::time::Duration;

use bytes::BytesMut;
use futures_util::FutureExt;
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep};

use super::link::{Event, Link};
use crate::session::{BackendState, Session};
use crate::store::Ticket;
use crate::upstream::{self, Canceller, reply};
use crate::wire::frontend;

pub const RESET: &str = "DISCARD ALL";
/// More than any message in the replies to the proxy's own statements.
const MAX_REPLY_BYTES: usize = 1 << 20;
/// The number of columns of [`BackendState::get_sql`].
const STATE_COLUMN_COUNT: usize = 3;
const BETWEEN_CANCELS: Duration = Duration::from_millis(200);

/// Says goodbye when dropped.
pub struct Warehouse {
    pub link: Link<upstream::Stream>,
    pub canceller: Canceller,
    pub greeting: Vec<(String, String)>,
    /// Taken before the login, which fixed the role's default settings.
    pub opened: Ticket,
    pub last_used: Instant,
    /// Is present from when it is read until a session takes the connection.
    pub state: Option<BackendState>,
}

impl Warehouse {
    pub fn new(connection: upstream::Connection, opened: Ticket) -> Self {
        let upstream::Connection { stream, unread, greeting, canceller } = connection;
        Self { link: Link::new(stream, unread), canceller, greeting, opened, last_used: Instant::now(), state: None }
    }

    /// Resets it for another client on the current thread, and reads its state in the same round trip.
    pub async fn reset(&mut self) -> Result<(), upstream::Error> {
        self.link.stream.move_to_current_runtime()?;
        self.send_queries(&[RESET, BackendState::get_sql()]).await?;
        self.receive_state().await??;
        self.state = Some(self.receive_state().await??);
        Ok(())
    }

    /// Leaves `state` empty if the query fails, as it can under a very short `statement_timeout`.
    pub async fn read_state(&mut self) -> Result<(), upstream::Error> {
        self.send_queries(&[BackendState::get_sql()]).await?;
        self.state = self.receive_state().await?.ok();
        Ok(())
    }

    async fn send_queries(&mut self, queries: &[&str]) -> Result<(), upstream::Error> {
        let mut request = BytesMut::new();
        queries.iter().for_each(|sql| frontend::query(&mut request, sql.as_bytes()));
        reply::send(&mut self.link.stream, &request).await
    }

    /// Reads the reply to one Query. The inner error is the statement's, after which the connection is usable.
    async fn receive_state(&mut self) -> Result<Result<BackendState, upstream::Error>, upstream::Error> {
        let mut state = BackendState::default();
        let mut statement_error = None;
        loop {
            match reply::receive(&mut self.link.stream, &mut self.link.input, MAX_REPLY_BYTES).await {
                Ok((b'D', body)) => state.add_row(&reply::data_row(&body, STATE_COLUMN_COUNT)?),
                Ok((b'E', body)) => statement_error = Some(reply::error_response(&body)),
                Ok((b'Z', _)) => break,
                Ok(_) => {}
                Err(error) => return Err(statement_error.unwrap_or(error)),
            }
        }
        self.last_used = Instant::now();
        Ok(statement_error.map_or(Ok(state), Err))
    }

    /// Cancels work that nobody waits for, and follows it to its end so that the audit log is true.
    pub async fn stop(&mut self, session: &mut Session) {
        self.canceller.cancel().await;
        self.link.stream.shutdown().await.ok();
        let cancelling = async {
            // A request that arrives between two statements of a pipeline stops neither.
            loop {
                sleep(BETWEEN_CANCELS).await;
                self.canceller.cancel().await;
            }
        };
        let following = async {
            while session.is_busy()
                && matches!(self.link.exchange(&mut BytesMut::new(), true, false).await, Event::Read)
            {
                session.on_warehouse(&mut self.link.input);
                session.to_client.clear();
            }
        };
        tokio::select! {
            () = cancelling => {}
            () = following => {}
        }
        // A pooler or balancer hangs up as soon as we do, and the requests so far may have overtaken the query.
        if session.is_busy() {
            sleep(BETWEEN_CANCELS).await;
            self.canceller.cancel().await;
        }
    }
}

impl Drop for Warehouse {
    fn drop(&mut self) {
        let stream = &mut self.link.stream;
        // An idle socket has room for these few bytes.
        async { stream.write_all(frontend::TERMINATE).await.and(stream.shutdown().await) }.now_or_never();
    }
}
