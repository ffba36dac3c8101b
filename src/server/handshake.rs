//! From a new socket to a client that has proved who it is (manual section 55.2.1).

use std::net::SocketAddr;

use bytes::BytesMut;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use pgwire::api::auth::protocol_negotiation;
use pgwire::api::auth::sasl::scram::ScramSecret;
use pgwire::api::{ClientInfo, PgWireConnectionState};
use pgwire::error::PgWireResult;
use pgwire::messages::startup::{Authentication, PasswordMessageFamily, Startup};
use pgwire::messages::{PgWireBackendMessage as Backend, PgWireFrontendMessage as Frontend, ProtocolVersion};
pub use pgwire::tokio::server::MaybeTls as ClientStream;
use pgwire::tokio::server::negotiate_tls;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::Shared;
use super::credentials::Credentials;
use crate::audit::{Log, Origin};
use crate::config::Login;
use crate::route::Asker;
use crate::session::Client;
use crate::wire::backend::{self, Severity};

const PLAIN: &str = "SCRAM-SHA-256";
const BOUND: &str = "SCRAM-SHA-256-PLUS";

pub struct Admitted {
    pub stream: ClientStream,
    pub unread: BytesMut,
    pub client: Client,
    pub login: Login,
    /// Protocol 3.2 has longer cancel keys.
    pub secret_bytes: usize,
}

/// A SQLSTATE and a message.
pub type Refusal = (&'static str, String);

trait Channel: ClientInfo + Stream<Item = PgWireResult<Frontend>> + Sink<Backend, Error = std::io::Error> + Unpin {}
impl<T: ClientInfo + Stream<Item = PgWireResult<Frontend>> + Sink<Backend, Error = std::io::Error> + Unpin> Channel
    for T
{
}

/// `None` if the client was refused, went away, or came only to cancel a query.
pub async fn admit(socket: TcpStream, shared: &Shared) -> Option<Admitted> {
    let (address, credentials) = (socket.peer_addr().ok()?, shared.credentials.load_full());
    let mut channel = negotiate_tls::<()>(socket, credentials.tls.clone()).await.ok()??;
    let startup = match channel.next().await? {
        Ok(Frontend::Startup(startup)) => startup,
        Ok(Frontend::CancelRequest(request)) => {
            shared.registry.cancel(request.pid, &request.secret_key.to_bytes()).await;
            return None;
        }
        _ => {
            say_fatal(channel.get_mut(), "08P01", "invalid startup packet; pgscout speaks protocol 3.0 and 3.2").await;
            return None;
        }
    };
    let agent = startup.parameters.get("user").map_or("", String::as_str);
    let log = &shared.router.log;
    let (connection, is_parameter) = (log.next_connection(), |name: &str| {
        !matches!(name, "user" | "database" | "replication") && !name.starts_with("_pq_.")
    });
    let parameters: Vec<_> = startup.parameters.clone().into_iter().filter(|(name, _)| is_parameter(name)).collect();

    match check(&mut channel, &startup, address, &credentials, shared).await? {
        Ok(login) => {
            let asker = Asker {
                agent: agent.into(),
                role: login.user.as_str().into(),
                store: shared.router.stores.of(&login.user),
            };
            let secret_bytes = if channel.protocol_version() == ProtocolVersion::PROTOCOL3_0 { 4 } else { 32 };
            let (client, parts) =
                (Client { asker, connection, address: Some(address), startup: parameters }, channel.into_parts());
            Some(Admitted { stream: parts.io, unread: parts.read_buf, client, login, secret_bytes })
        }
        Err((sqlstate, message)) => {
            let origin = origin(agent, connection, Some(address), &parameters);
            refuse(channel.get_mut(), log, &origin, sqlstate, &message).await;
            None
        }
    }
}

pub fn origin(agent: &str, connection: u64, address: Option<SocketAddr>, startup: &[(String, String)]) -> Origin {
    let application = startup.iter().find(|(name, _)| name == "application_name");
    Origin::new(agent, connection, address, application.map_or("", |(_, value)| value))
}

pub async fn refuse(stream: &mut ClientStream, log: &Log, origin: &Origin, sqlstate: &str, message: &str) {
    if log.failure().is_none() {
        log.login(origin, Some((sqlstate, message)));
    }
    say_fatal(stream, sqlstate, message).await;
}

async fn say_fatal(stream: &mut ClientStream, sqlstate: &str, message: &str) {
    let mut error = BytesMut::new();
    backend::report(&mut error, Severity::Fatal, sqlstate, message);
    if stream.write_all(&error).await.is_ok() {
        stream.shutdown().await.ok();
    }
}

/// `None` if the client hangs up, as libpq does to ask its user for a password.
async fn check(
    channel: &mut impl Channel,
    startup: &Startup,
    address: SocketAddr,
    credentials: &Credentials,
    shared: &Shared,
) -> Option<Result<Login, Refusal>> {
    if protocol_negotiation(channel, startup).await.is_err() {
        return Some(Err(("0A000", "unsupported frontend protocol; pgscout speaks 3.0 and 3.2".into())));
    }
    channel.set_state(PgWireConnectionState::AuthenticationInProgress);
    let parameter = |name| startup.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let Some(agent) = parameter("user") else {
        return Some(Err(("28000", "no user name specified in startup packet".into())));
    };
    let account = credentials.account(agent);
    let is_trusted =
        account.is_some_and(|account| !account.needs_password()) && address.ip().to_canonical().is_loopback();
    let is_proved = is_trusted || scram(channel, credentials, credentials.verifier(agent)).await?;
    // A reload during the handshake may have removed the agent, or changed its password or role.
    let current_credentials = shared.credentials.load();
    let account = account
        .and_then(|account| current_credentials.account(agent).filter(|current| current.has_same_password(account)));
    let (database, served) = (parameter("database").unwrap_or(agent), &shared.router.config.warehouse.target.database);
    Some(match (account.filter(|_| is_proved), shared.router.log.failure()) {
        (None, _) => Err(("28P01", format!("password authentication failed for user {agent:?}"))),
        _ if database != served => {
            Err(("3D000", format!("database {database:?} does not exist here; this pgscout serves {served:?}")))
        }
        _ if parameter("replication").is_some_and(|value| !["false", "off", "no", "0"].contains(&value)) => {
            Err(("0A000", "pgscout does not relay replication; connect to the warehouse itself".into()))
        }
        (_, Some(cause)) => {
            Err(("58030", format!("pgscout lets no client in while its audit log cannot be written: {cause}")))
        }
        (Some(account), None) => Ok(account.login.clone()),
    })
}

/// Whether the client knows the password (RFC 5802).
async fn scram(channel: &mut impl Channel, credentials: &Credentials, verifier: ScramSecret) -> Option<bool> {
    let server = credentials.scram(channel.is_secure());
    let mechanisms = if server.supports_channel_binding() { vec![BOUND, PLAIN] } else { vec![PLAIN] };
    let offer = Authentication::SASL(mechanisms.iter().map(ToString::to_string).collect());

    let first = ask(channel, offer).await?.and_then(|answer| answer.into_sasl_initial_response().ok());
    let opened = first.and_then(|first| {
        let data = first.data?;
        let is_consistent =
            mechanisms.contains(&&*first.auth_method) && data.starts_with(b"p=") == (first.auth_method == BOUND);
        server.on_client_first_message_with_secret(&data, verifier).ok().filter(|_| is_consistent)
    });
    let Some((challenge, exchange)) = opened else { return Some(false) };

    let last = ask(channel, Authentication::SASLContinue(challenge.into())).await?;
    let proof = last.and_then(|answer| exchange.on_client_final_message(&answer.into_sasl_response().ok()?.data).ok());
    let Some(proof) = proof else { return Some(false) };
    channel.send(Backend::Authentication(Authentication::SASLFinal(proof.into()))).await.ok()?;
    Some(true)
}

/// The inner `None` is an answer of the wrong kind.
async fn ask(channel: &mut impl Channel, question: Authentication) -> Option<Option<PasswordMessageFamily>> {
    channel.send(Backend::Authentication(question)).await.ok()?;
    Some(match channel.next().await? {
        Ok(Frontend::PasswordMessageFamily(answer)) => Some(answer),
        _ => None,
    })
}
