//! The start-up exchange (manual section 55.2.1).

use bytes::{Buf, Bytes, BytesMut};
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{self, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256};
use postgres_protocol::message::frontend;

use super::{Error, Stream, certificate, reply};
use crate::config::ChannelBinding;

const MESSAGE_BYTES: usize = 1 << 20;

const OK: u32 = 0;
const CLEARTEXT: u32 = 3;
const MD5: u32 = 5;
const SASL: u32 = 10;
const SASL_CONTINUE: u32 = 11;
const SASL_FINAL: u32 = 12;

/// What the server says between accepting a login and its first ReadyForQuery.
#[derive(Default)]
pub struct Welcome {
    pub greeting: Vec<(String, String)>,
    /// The body of BackendKeyData.
    pub cancel_key: Bytes,
    pub unread: BytesMut,
}

pub async fn log_in(
    stream: &mut Stream,
    startup: &[u8],
    user: &str,
    password: Option<&str>,
    channel_binding: ChannelBinding,
) -> Result<Welcome, Error> {
    reply::send(stream, startup).await?;
    let mut exchange = Exchange { stream, unread: BytesMut::new(), user, password, channel_binding };
    exchange.authenticate().await?;
    let mut welcome = Welcome::default();
    loop {
        match exchange.receive().await? {
            (b'S', body) => {
                let mut strings = reply::strings(&body).map(String::from);
                welcome.greeting.extend(strings.next().zip(strings.next()));
            }
            (b'K', body) => welcome.cancel_key = Bytes::copy_from_slice(&body),
            (b'Z', _) => return Ok(Welcome { unread: BytesMut::from(&exchange.unread[..]), ..welcome }),
            _ => return Err(Error::Protocol("an unexpected message after the login")),
        }
    }
}

struct Exchange<'a> {
    stream: &'a mut Stream,
    unread: BytesMut,
    user: &'a str,
    password: Option<&'a str>,
    channel_binding: ChannelBinding,
}

impl Exchange<'_> {
    async fn authenticate(&mut self) -> Result<(), Error> {
        let mut response = BytesMut::new();
        match self.request().await? {
            (SASL, mechanisms) => self.scram(&mechanisms).await?,
            _ if self.channel_binding == ChannelBinding::Require => return Err(unbound()),
            (OK, _) => return Ok(()),
            (CLEARTEXT, _) => frontend::password_message(self.password()?, &mut response)?,
            (MD5, salt) => {
                let salt = salt[..].try_into().map_err(|_| Error::Protocol("a malformed MD5 salt"))?;
                let hash = md5_hash(self.user.as_bytes(), self.password()?, salt);
                frontend::password_message(hash.as_bytes(), &mut response)?;
            }
            _ => return Err(unsupported()),
        }
        reply::send(self.stream, &response).await?;
        self.expect(OK).await.map(drop)
    }

    async fn scram(&mut self, mechanisms: &[u8]) -> Result<(), Error> {
        let offers = |name| reply::strings(mechanisms).any(|mechanism| mechanism == name);
        let peer_certificate =
            self.stream.peer_certificate().filter(|_| self.channel_binding != ChannelBinding::Disable);
        let (mechanism, binding) = match peer_certificate.and_then(certificate::end_point_hash) {
            Some(hash) if offers(SCRAM_SHA_256_PLUS) => {
                (SCRAM_SHA_256_PLUS, sasl::ChannelBinding::tls_server_end_point(hash))
            }
            _ if self.channel_binding == ChannelBinding::Require => return Err(unbound()),
            _ if !offers(SCRAM_SHA_256) => return Err(unsupported()),
            // Saying that binding was possible lets the server notice an offer removed on the way.
            Some(_) => (SCRAM_SHA_256, sasl::ChannelBinding::unrequested()),
            None => (SCRAM_SHA_256, sasl::ChannelBinding::unsupported()),
        };
        let mut scram = ScramSha256::new(self.password()?, binding);
        let mut response = BytesMut::new();
        frontend::sasl_initial_response(mechanism, scram.message(), &mut response)?;
        reply::send(self.stream, &response.split()).await?;

        // Hashing the password takes milliseconds, which other clients of this thread should not wait for.
        let challenge = self.expect(SASL_CONTINUE).await?;
        let hashing = tokio::task::spawn_blocking(move || scram.update(&challenge).map(|()| scram));
        let mut scram = hashing.await.map_err(std::io::Error::other)?.map_err(|_| unproven())?;
        frontend::sasl_response(scram.message(), &mut response)?;
        reply::send(self.stream, &response).await?;
        scram.finish(&self.expect(SASL_FINAL).await?).map_err(|_| unproven())
    }

    fn password(&self) -> Result<&[u8], Error> {
        let user = self.user;
        self.password.map(str::as_bytes).ok_or_else(|| {
            Error::Insecure(format!(
                "the warehouse wants a password for user \"{user}\"; give one in the URL, PGPASSWORD or ~/.pgpass"
            ))
        })
    }

    async fn expect(&mut self, step: u32) -> Result<Bytes, Error> {
        match self.request().await? {
            (found, body) if found == step => Ok(body),
            (OK, _) => Err(unproven()),
            _ => Err(Error::Protocol("a login step out of order")),
        }
    }

    async fn request(&mut self) -> Result<(u32, Bytes), Error> {
        match self.receive().await? {
            (b'R', mut body) if body.len() >= 4 => Ok((body.get_u32(), body)),
            _ => Err(Error::Protocol("an unexpected message during the login")),
        }
    }

    async fn receive(&mut self) -> Result<(u8, Bytes), Error> {
        loop {
            match reply::receive(self.stream, &mut self.unread, MESSAGE_BYTES).await {
                Ok((b'E', body)) => return Err(reply::error_response(&body)),
                Ok((b'N' | b'v', _)) => {}
                Err(Error::TooLarge(_)) => return Err(Error::Protocol("something other than a login message")),
                other => return other,
            }
        }
    }
}

fn unbound() -> Error {
    Error::Insecure("channel_binding=require needs SCRAM over TLS, which the warehouse did not offer".into())
}

fn unsupported() -> Error {
    Error::Insecure("the warehouse asks for an unsupported login method; allow scram-sha-256 for this user".into())
}

fn unproven() -> Error {
    Error::Insecure("the server did not prove that it knows the password; check that it is the warehouse".into())
}
