//! Sits in front of Postgres and records what reaches it, so that "answered locally" is observed.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::eventually;
use super::message::{Message, read_sized, sized};

/// Reads the protocol, so it cannot carry TLS: use `sslmode=disable`.
pub struct Relay {
    port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    connections: usize,
    messages: usize,
    statements: Vec<String>,
    open: HashMap<usize, Link>,
    /// In each direction.
    delay: Duration,
    asleep: bool,
    /// Connections stay open, and their bytes are discarded.
    blackholed: bool,
    /// The first statement that contains this text sets `blackholed`.
    blackhole_trigger: Option<String>,
    dropped: bool,
}

struct Link {
    client: TcpStream,
    /// ReadyForQuery messages still to come.
    awaited: usize,
}

impl Relay {
    pub fn start(warehouse_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.lock().dropped) {
                let state = state.clone();
                thread::spawn(move || carry(client, warehouse_port, &state));
            }
        });
        relay
    }

    pub fn with_delay(warehouse_port: u16, round_trip: Duration) -> Self {
        let relay = Self::start(warehouse_port);
        relay.set_delay(round_trip);
        relay
    }

    /// Adds `round_trip` to every exchange from now on, half in each direction.
    pub fn set_delay(&self, round_trip: Duration) {
        self.state.lock().delay = round_trip / 2;
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Attempts so far, including those made while asleep.
    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }

    pub fn open_connections(&self) -> usize {
        self.state.lock().open.len()
    }

    /// The text of each Query, and of the statement of each Bind, so far.
    pub fn statements(&self) -> Vec<String> {
        self.state.lock().statements.clone()
    }

    /// Whether any statement so far contained `text`.
    pub fn saw(&self, text: &str) -> bool {
        self.state.lock().statements.iter().any(|statement| statement.contains(text))
    }

    /// Grows with every connection attempt, and every message but Terminate.
    pub fn activity(&self) -> usize {
        let state = self.state.lock();
        state.connections + state.messages
    }

    /// Whether the warehouse owes an answer.
    pub fn is_busy(&self) -> bool {
        self.state.lock().open.values().any(|link| link.awaited > 0)
    }

    /// Waits until the warehouse has been left alone for a second.
    pub fn settle(&self) {
        let mut last = (self.activity(), Instant::now());
        eventually("the warehouse is left alone", || {
            if self.is_busy() || self.activity() != last.0 {
                last = (self.activity(), Instant::now());
            }
            last.1.elapsed() > Duration::from_secs(1)
        });
    }

    /// Cuts every connection, and hangs up on new ones.
    pub fn sleep(&self) {
        let mut state = self.state.lock();
        state.asleep = true;
        for (_, link) in state.open.drain() {
            link.client.shutdown(Shutdown::Both).ok();
        }
    }

    /// Discards all traffic until [`Relay::wake`], and closes no connection.
    pub fn blackhole(&self) {
        self.state.lock().blackholed = true;
    }

    /// Calls [`Relay::blackhole`] when a statement contains `text`, before that statement is delivered.
    pub fn blackhole_at(&self, text: &str) {
        self.state.lock().blackhole_trigger = Some(text.to_owned());
    }

    pub fn wake(&self) {
        let mut state = self.state.lock();
        state.asleep = false;
        state.blackholed = false;
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.sleep();
        self.state.lock().dropped = true;
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).ok();
    }
}

fn carry(client: TcpStream, port: u16, state: &Mutex<State>) -> io::Result<()> {
    let id = {
        let mut state = state.lock();
        state.connections += 1;
        state.connections
    };
    if state.lock().asleep {
        return Ok(());
    }
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let (to_server, to_client) = (Line::to(&server, state)?, Line::to(&client, state)?);
    state.lock().open.insert(id, Link { client: client.try_clone()?, awaited: 1 });
    thread::scope(|scope| {
        scope.spawn(|| {
            requests(BufReader::new(&client), to_server, id, state).ok();
            state.lock().open.remove(&id);
        });
        replies(BufReader::with_capacity(1 << 16, &server), to_client, id, state)
    })
}

fn requests(mut from: BufReader<&TcpStream>, mut to: Line, id: usize, state: &Mutex<State>) -> io::Result<()> {
    to.send(sized(&read_sized(&mut from)?), &from);
    let mut prepared = HashMap::new();
    loop {
        let message = Message::read(&mut from)?;
        let mut state = state.lock();
        state.messages += usize::from(message.tag != b'X');
        match (message.tag, &message.strings()[..]) {
            (b'Q', [sql, ..]) => state.statements.push(sql.clone()),
            (b'P', [name, sql, ..]) => drop(prepared.insert(name.clone(), sql.clone())),
            (b'B', [_, name, ..]) => state.statements.extend(prepared.get(name).cloned()),
            _ => {}
        }
        let is_trigger = |text: &mut String| message.strings().iter().any(|sql| sql.contains(text.as_str()));
        if state.blackhole_trigger.take_if(is_trigger).is_some() {
            state.blackholed = true;
        }
        if let (b'Q' | b'S', Some(link)) = (message.tag, state.open.get_mut(&id)) {
            link.awaited += 1;
        }
        drop(state);
        to.send(message.bytes(), &from);
    }
}

fn replies(mut from: BufReader<&TcpStream>, mut to: Line, id: usize, state: &Mutex<State>) -> io::Result<()> {
    loop {
        let message = Message::read(&mut from)?;
        if message.tag == b'Z'
            && let Some(link) = state.lock().open.get_mut(&id)
        {
            link.awaited = link.awaited.saturating_sub(1);
        }
        to.send(message.bytes(), &from);
    }
}

/// One direction of a connection. It delivers late, and hangs up when dropped.
struct Line<'a> {
    state: &'a Mutex<State>,
    pending: Vec<u8>,
    queue: mpsc::SyncSender<(Instant, Vec<u8>)>,
}

impl<'a> Line<'a> {
    fn to(stream: &TcpStream, state: &'a Mutex<State>) -> io::Result<Self> {
        let mut stream = stream.try_clone()?;
        stream.set_nodelay(true)?;
        let (queue, batches) = mpsc::sync_channel::<(Instant, Vec<u8>)>(256);
        thread::spawn(move || {
            let delivered = batches.into_iter().try_for_each(|(due, bytes)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                stream.write_all(&bytes)
            });
            delivered.and(stream.shutdown(Shutdown::Both)).ok();
        });
        Ok(Self { state, pending: Vec::new(), queue })
    }

    /// Messages that arrived together leave together.
    fn send(&mut self, bytes: Vec<u8>, source: &BufReader<&TcpStream>) {
        if self.state.lock().blackholed {
            return;
        }
        self.pending.extend(bytes);
        if Message::read(&mut source.buffer()).is_err() {
            let due = Instant::now() + self.state.lock().delay;
            self.queue.send((due, std::mem::take(&mut self.pending))).ok();
        }
    }
}
