//! A client that speaks the protocol by hand, without TLS.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use postgres_protocol::authentication::sasl::{ChannelBinding, ScramSha256};

use super::message::{self, Message};
use super::{PATIENCE, Postgres, Reply};

pub struct Client {
    stream: BufReader<TcpStream>,
    port: u16,
    /// Everything from AuthenticationOk to the first ReadyForQuery.
    pub greeting: Reply,
    /// The latest ParameterStatus of each setting.
    pub reported: BTreeMap<String, Message>,
}

impl Client {
    /// Connected, with nothing sent.
    pub fn open(port: u16) -> std::io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream: BufReader::new(stream), port, greeting: Reply::default(), reported: BTreeMap::new() })
    }

    /// Logs in with the role's usual password.
    #[track_caller]
    pub fn connect(port: u16, user: &str, database: &str, startup: &[(&str, &str)]) -> Self {
        Self::login(port, user, &Postgres::password(user), database, startup).expect("the login was refused")
    }

    /// The error is what the server said instead, which is nothing if it could not be reached.
    pub fn login(
        port: u16,
        user: &str,
        password: &str,
        database: &str,
        startup: &[(&str, &str)],
    ) -> Result<Self, Reply> {
        let mut client = Self::open(port).map_err(|_| Reply::default())?;
        client.send_bytes(&message::startup(&[&[("user", user), ("database", database)], startup].concat()));
        let mut scram = ScramSha256::new(password.as_bytes(), ChannelBinding::unsupported());
        loop {
            let request = client.receive().ok_or_else(Reply::default)?;
            match (request.tag, request.body.split_at_checked(4)) {
                (b'R', Some(([0, 0, 0, 0], _))) => break,
                (b'R', Some(([0, 0, 0, 10], _))) => {
                    let length = (scram.message().len() as u32).to_be_bytes();
                    client.send(&[Message::new(b'p', [b"SCRAM-SHA-256\0", &length[..], scram.message()].concat())]);
                }
                (b'R', Some(([0, 0, 0, 11], challenge))) => {
                    scram.update(challenge).unwrap();
                    client.send(&[Message::new(b'p', scram.message())]);
                }
                (b'R', Some(([0, 0, 0, 12], signature))) => scram.finish(signature).unwrap(),
                (b'v', _) => {}
                _ => return Err(Reply { messages: vec![request] }),
            }
        }
        client.greeting = client.read_until(b"Z");
        if client.greeting.status().is_some() { Ok(client) } else { Err(client.greeting) }
    }

    /// A failed write is left for the next read to find, since the server may have said why.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).ok();
    }

    /// In one write.
    pub fn send(&mut self, messages: &[Message]) {
        self.send_bytes(&messages.iter().flat_map(Message::bytes).collect::<Vec<_>>());
    }

    /// `None` once the server has hung up.
    pub fn receive(&mut self) -> Option<Message> {
        let message = Message::read(&mut self.stream);
        assert!(!message.as_ref().is_err_and(|e| e.kind() == std::io::ErrorKind::WouldBlock), "the server is silent");
        let message = message.ok()?;
        if message.tag == b'S' {
            self.reported.insert(message.strings().remove(0), message.clone());
        }
        Some(message)
    }

    /// Reads up to and including a message with one of these tags, or until the server hangs up.
    pub fn read_until(&mut self, tags: &[u8]) -> Reply {
        let mut reply = Reply::default();
        while !reply.messages.last().is_some_and(|last| tags.contains(&last.tag))
            && let Some(message) = self.receive()
        {
            reply.messages.push(message);
        }
        reply
    }

    /// Sends the messages at once, and reads one ReadyForQuery for each Query and Sync among them.
    pub fn exchange(&mut self, messages: &[Message]) -> Reply {
        self.send(messages);
        let batches = messages.iter().filter(|message| b"QS".contains(&message.tag));
        Reply { messages: batches.flat_map(|_| self.read_until(b"Z").messages).collect() }
    }

    pub fn query(&mut self, sql: &str) -> Reply {
        self.exchange(&[message::query(sql)])
    }

    /// A query that has to succeed.
    #[track_caller]
    pub fn must(&mut self, sql: &str) -> Reply {
        let reply = self.query(sql);
        assert!(reply.error().is_none() && reply.status().is_some(), "{sql}: {:?}", reply.error());
        reply
    }

    /// Parse, Bind, Describe, Execute and Sync, with text parameters.
    pub fn extended(&mut self, sql: &str, parameters: &[&str], binary_results: bool) -> Reply {
        let parameters: Vec<_> = parameters.iter().map(|value| Some(value.as_bytes())).collect();
        self.exchange(&[
            message::parse("", sql, &[]),
            message::bind_with("", "", &[], &parameters, &[binary_results.into()]),
            message::describe_portal(""),
            message::execute("", 0),
            message::sync(),
        ])
    }

    /// Sends a CancelRequest for this connection, and waits until the server has taken it.
    pub fn cancel(&self) {
        let key = self.greeting.messages.iter().find(|message| message.tag == b'K').expect("no BackendKeyData");
        if let Ok(mut other) = Self::open(self.port) {
            other.send_bytes(&message::sized(&[&80_877_102_u32.to_be_bytes(), &key.body[..]].concat()));
            other.stream.read_to_end(&mut Vec::new()).ok();
        }
    }
}
