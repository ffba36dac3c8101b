//! Finds a server among the target's hosts, as libpq would.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use itertools::Itertools;
use parking_lot::Mutex;
use postgres_protocol::message::frontend;
use tokio::io::AsyncReadExt;
use tokio_rustls::TlsConnector;

use super::backoff::{LoginBackoff, LoginKey};
use super::hosts::resolve;
use super::stream::Endpoint;
use super::{Error, Stream, login, reply, tls};
use crate::config::{ChannelBinding, Host, Login, RootCert, SslMode, Target};
use crate::wire::frontend::TERMINATE;

const CANCEL_REQUEST_CODE: u32 = 80_877_102;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);
const CANNOT_CONNECT_NOW: &str = "57P03";

/// Logged in with protocol 3.0, and past its first ReadyForQuery.
pub struct Connection {
    pub stream: Stream,
    /// Read from the stream but not yet used.
    pub unread: BytesMut,
    pub greeting: Vec<(String, String)>,
    pub canceller: Canceller,
}

pub struct Dialer {
    target: Target,
    tls: Option<TlsConnector>,
    backoff: LoginBackoff,
    /// The endpoints whose last connection attempt timed out, each with its background retry, if one was started.
    unresponsive: Mutex<HashMap<Endpoint, Option<tokio::task::JoinHandle<()>>>>,
}

/// One endpoint of a host, with what a login sends to it.
#[derive(Clone)]
struct Attempt {
    host: Host,
    endpoint: Endpoint,
    login: Login,
    startup_message: Bytes,
}

impl Dialer {
    /// Reads the certificates that the target names.
    pub fn new(target: &Target) -> Result<Arc<Self>, Error> {
        let uses_tcp = target.hosts.iter().any(|host| host.get_port().is_some());
        let tls = if uses_tcp { tls::connector(target)? } else { None };
        Ok(Arc::new(Self { target: target.clone(), tls, backoff: LoginBackoff::new(), unresponsive: Mutex::default() }))
    }

    /// `startup` holds run-time parameters. An `options` entry goes after the target's own.
    /// A login that the warehouse has just rejected fails with the same error, without a connection.
    pub async fn connect(self: &Arc<Self>, login: &Login, startup: &[(String, String)]) -> Result<Connection, Error> {
        let startup_message = self.startup_message(login, startup)?.freeze();
        let key = LoginKey::new(&startup_message, self.target.hosts.iter().map(|host| login.get_password(host)));
        self.backoff.check_login(key)?;
        let result = self.try_hosts(login, startup_message).await;
        self.backoff.record_login(key, result.as_ref().err());
        result
    }

    /// Lets every rejected login be retried at once.
    pub fn reset_backoff(&self) {
        self.backoff.clear();
    }

    pub fn get_connect_timeout(&self) -> Duration {
        self.target.connect_timeout
    }

    /// Tries the endpoints in order, except that unresponsive ones come last.
    async fn try_hosts(self: &Arc<Self>, login: &Login, startup_message: Bytes) -> Result<Connection, Error> {
        let mut failure = Error::Io(io::Error::other("the URL names no host"));
        let mut deferred = Vec::new();
        for host in &self.target.hosts {
            let endpoints = self.in_time(resolve(host)).await.unwrap_or_else(|error| {
                failure = at_host(host, error);
                Vec::new()
            });
            for endpoint in endpoints {
                let startup_message = startup_message.clone();
                let attempt = Attempt { host: host.clone(), endpoint, login: login.clone(), startup_message };
                if self.unresponsive.lock().contains_key(&attempt.endpoint) {
                    deferred.push(attempt);
                    continue;
                }
                match self.try_endpoint(&attempt).await {
                    Err(error) if is_unavailable(&error) => failure = error,
                    result => {
                        deferred.into_iter().for_each(|attempt| self.retry_in_background(attempt));
                        return result;
                    }
                }
            }
        }
        for attempt in deferred {
            match self.try_endpoint(&attempt).await {
                Err(error) if is_unavailable(&error) => failure = error,
                result => return result,
            }
        }
        Err(failure)
    }

    async fn try_endpoint(&self, attempt: &Attempt) -> Result<Connection, Error> {
        let result = self.in_time(self.connect_to(attempt)).await;
        if result.as_ref().is_err_and(Error::is_network_timeout) {
            self.unresponsive.lock().entry(attempt.endpoint.clone()).or_default();
        } else {
            self.unresponsive.lock().remove(&attempt.endpoint);
        }
        result.map_err(|error| at_host(&attempt.host, error))
    }

    /// Retries a skipped endpoint once, so that it regains its priority as soon as it responds.
    fn retry_in_background(self: &Arc<Self>, attempt: Attempt) {
        let mut unresponsive = self.unresponsive.lock();
        let Some(retry) = unresponsive.get_mut(&attempt.endpoint) else { return };
        if retry.as_ref().is_none_or(|task| task.is_finished()) {
            let dialer = self.clone();
            *retry = Some(tokio::spawn(async move {
                if let Ok(mut connection) = dialer.try_endpoint(&attempt).await {
                    reply::send(&mut connection.stream, TERMINATE).await.ok();
                }
            }));
        }
    }

    fn startup_message(&self, login: &Login, startup: &[(String, String)]) -> io::Result<BytesMut> {
        let given = startup.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let (options, parameters): (Vec<_>, Vec<_>) = given.partition(|(name, _)| *name == "options");
        let options =
            self.target.options.as_deref().into_iter().chain(options.iter().map(|(_, value)| *value)).join(" ");
        // The last of two entries wins, so no parameter can change who logs in, or where.
        let identity = [("user", login.user.as_str()), ("database", self.target.database.as_str())];
        let options = (!options.is_empty()).then_some(("options", options.as_str()));
        let mut message = BytesMut::new();
        frontend::startup_message(parameters.into_iter().chain(options).chain(identity), &mut message)?;
        Ok(message)
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        match self.target.connect_timeout {
            Duration::ZERO => work.await,
            limit => tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(Error::timed_out())),
        }
    }

    /// `allow` and `prefer` try the other kind of connection when the first kind is refused.
    async fn connect_to(&self, attempt: &Attempt) -> Result<Connection, Error> {
        let endpoint = &attempt.endpoint;
        let tls = self.tls.as_ref().filter(|_| matches!(endpoint, Endpoint::Tcp { .. }));
        let optional = matches!(self.target.ssl_mode, SslMode::Allow | SslMode::Prefer)
            && self.target.ssl_root_cert != Some(RootCert::System)
            && self.target.channel_binding != ChannelBinding::Require;
        let plain_first = optional && self.target.ssl_mode == SslMode::Allow;

        let first = match open(endpoint, tls.filter(|_| !plain_first), optional).await {
            Ok(stream) if !stream.is_encrypted() && !plain_first => {
                return self.log_in(attempt, stream).await;
            }
            Ok(stream) => self.log_in(attempt, stream).await,
            Err(error) => Err(error),
        };
        let refusal = match first {
            Err(error) if optional && tls.is_some() && is_refusal(&error) => error,
            outcome => return outcome,
        };
        let Ok(stream) = open(endpoint, tls.filter(|_| plain_first), false).await else { return Err(refusal) };
        match self.log_in(attempt, stream).await {
            // That pg_hba.conf has no line for the second kind says less than the first refusal did.
            Err(error) if error.sqlstate() == "28000" => Err(refusal),
            outcome => outcome,
        }
    }

    async fn log_in(&self, attempt: &Attempt, mut stream: Stream) -> Result<Connection, Error> {
        let Attempt { host, endpoint, login, startup_message } = attempt;
        let password = login.get_password(host);
        let welcome =
            login::log_in(&mut stream, startup_message, &login.user, password, self.target.channel_binding).await?;
        let tls = self.tls.clone().filter(|_| stream.is_encrypted());
        let canceller = Canceller(Arc::new(Backend { endpoint: endpoint.clone(), tls, key: welcome.cancel_key }));
        Ok(Connection { stream, unread: welcome.unread, greeting: welcome.greeting, canceller })
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Insecure(_)) || error.sqlstate().starts_with("28")
}

/// Whether the next endpoint should be tried. A server that rejects the login ends the search, unless it
/// is starting or stopping.
fn is_unavailable(error: &Error) -> bool {
    matches!(error, Error::Unreachable { .. }) || error.sqlstate() == CANNOT_CONNECT_NOW
}

fn at_host(host: &Host, error: Error) -> Error {
    let Error::Io(cause) = error else { return error };
    Error::Unreachable { host: host.to_string(), cause }
}

async fn open(endpoint: &Endpoint, tls: Option<&TlsConnector>, optional: bool) -> Result<Stream, Error> {
    match (endpoint.open().await?, endpoint, tls) {
        (Stream::Tcp(socket), Endpoint::Tcp { name, .. }, Some(tls)) => {
            match tls::negotiate(tls, name, socket).await? {
                stream if optional || stream.is_encrypted() => Ok(stream),
                _ => Err(Error::Insecure(format!(
                    "{name} does not offer TLS; turn on its `ssl`, or change the URL's sslmode"
                ))),
            }
        }
        (stream, ..) => Ok(stream),
    }
}

/// Cancels whatever one connection is running (manual section 55.2.8).
#[derive(Clone)]
pub struct Canceller(Arc<Backend>);

struct Backend {
    endpoint: Endpoint,
    /// The key is a secret, so it travels as the connection's own traffic does.
    tls: Option<TlsConnector>,
    key: Bytes,
}

impl Canceller {
    /// The number of the warehouse's process.
    pub fn process(&self) -> i32 {
        self.0.key.first_chunk().copied().map_or(0, i32::from_be_bytes)
    }

    /// Returns once the warehouse has taken the request, or cannot be reached.
    pub async fn cancel(&self) {
        if !matches!(tokio::time::timeout(CANCEL_TIMEOUT, self.request()).await, Ok(Ok(()))) {
            tracing::debug!("a cancel request did not reach the warehouse");
        }
    }

    async fn request(&self) -> Result<(), Error> {
        let Backend { endpoint, tls, key } = &*self.0;
        let mut stream = open(endpoint, tls.as_ref(), false).await?;
        let mut request = BytesMut::new();
        request.put_u32(8 + key.len() as u32);
        request.put_u32(CANCEL_REQUEST_CODE);
        request.put_slice(key);
        reply::send(&mut stream, &request).await?;
        // The server's only answer is to hang up, once it has signalled the backend.
        stream.read_u8().await.ok();
        Ok(())
    }
}
