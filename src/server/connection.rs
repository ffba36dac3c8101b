//! Drives one session: moves its bytes, and does what it asks for.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::{BufMut, BytesMut};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::AsyncWriteExt;
use tokio::task::JoinHandle;
use tokio::time::{Instant, Sleep, sleep, timeout, timeout_at};

use super::handshake::{self, Admitted, ClientStream};
use super::link::{Event, Link};
use super::registry::{Counted, Member, Order};
use super::warehouse::Warehouse;
use super::{Shared, spares};
use crate::config::Login;
use crate::engine::Budget;
use crate::route::Answer;
use crate::session::{BUFFER_BYTES, Job, Request, Session};
use crate::store::Store;
use crate::types::{Eval, Need, Settings, decline};
use crate::upstream;
use crate::wire::{Header, backend};

/// How long a connection is quiet before its buffers are given back.
const TIDY_AFTER: Duration = Duration::from_secs(1);
/// How long a connection that is ending waits for either side.
const FAREWELL: Duration = Duration::from_secs(5);
/// A warehouse connection that takes longer to report its settings counts as lost, since local answers wait for them.
const READ_BACK_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a login waits for the role's defaults to be confirmed, before it opens a connection of its own.
const LOGIN_CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(2);

struct Connection<'a> {
    shared: &'a Shared,
    /// Before `member`, so that its last records are made while shutdown still waits for it.
    session: Session,
    member: Member<'a>,
    login: Login,
    client: Link<ClientStream>,
    warehouse: Option<Box<Warehouse>>,
    counted: Option<Counted<'a>>,
    /// The session's request that is being met.
    errand: Option<BoxFuture<'a, Done>>,
    timer: Pin<Box<Sleep>>,
    timer_is_set: bool,
    /// Runs while the session waits for the rest of a batch.
    batch_timer: Option<Pin<Box<Sleep>>>,
    /// It has sent Terminate and hung up, and what came before is still being carried out.
    client_is_gone: bool,
    draining: bool,
}

enum Done {
    Connected(Result<Box<Warehouse>, upstream::Error>),
    Answered(Eval<Answer>),
    TimedOut {
        was_connecting: bool,
    },
    /// Nothing to report but that it is time to try again.
    Waited,
}

/// Stops a long query when its errand is dropped.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub async fn serve(socket: std::net::TcpStream, shared: Arc<Shared>) {
    // Boxed, so that an idle client does not keep the room that its handshake needed.
    if let Some(mut connection) = Box::pin(Connection::open(socket, &shared)).await {
        connection.run().await;
        Box::pin(connection.close()).await;
    }
}

impl<'a> Connection<'a> {
    async fn open(socket: std::net::TcpStream, shared: &'a Shared) -> Option<Self> {
        let permit = shared.registry.start_handshake()?;
        let admitting = handshake::admit(tokio::net::TcpStream::from_std(socket).ok()?, shared);
        let admitted = timeout(shared.router.config.limits.handshake_timeout, admitting).await.ok()??;
        drop(permit);

        let Admitted { mut stream, unread, client, login, secret_bytes } = admitted;
        let (log, origin) = (
            &shared.router.log,
            handshake::origin(&client.asker.agent, client.connection, client.address, &client.startup),
        );
        let member = match shared.registry.join(&client.asker, secret_bytes) {
            Ok(member) => member,
            Err((sqlstate, message)) => {
                handshake::refuse(&mut stream, log, &origin, sqlstate, &message).await;
                return None;
            }
        };
        if !client.asker.store.is_confirmed() {
            let confirmation = fetch(shared, &client.asker.store, Need::Confirmation, Settings::default());
            timeout(LOGIN_CONFIRMATION_TIMEOUT, confirmation).await.ok();
        }
        let mut connection = Self {
            shared,
            session: Session::new(shared.router.clone(), client),
            member,
            login,
            client: Link::new(stream, unread),
            warehouse: None,
            counted: None,
            errand: None,
            timer: Box::pin(sleep(Duration::ZERO)),
            timer_is_set: false,
            batch_timer: None,
            client_is_gone: false,
            draining: false,
        };
        if !connection.session.can_greet() || !connection.session.has_validated_defaults() {
            match connection.dial().await {
                Ok(opened) => connection.attach(opened),
                // During an outage the client can still log in, to learn why its statements fail.
                Err(error) if error.is_passing() && connection.session.can_greet() => {}
                Err(error) => {
                    handshake::refuse(&mut connection.client.stream, log, &origin, error.sqlstate(), &error.message())
                        .await;
                    return None;
                }
            }
        }
        connection.session.to_client.put_slice(backend::AUTHENTICATION_OK);
        connection.session.greet(connection.member.process, &connection.member.secret);
        Some(connection)
    }

    async fn run(&mut self) {
        while self.advance() {
            let session = &mut self.session;
            let is_blocked = session.to_client.len().max(session.to_warehouse.len()) >= BUFFER_BYTES;
            // A client is read on while it waits, so that it is noticed if it hangs up.
            let wanted = Header::read(&self.client.input).and_then(|header| header.size).unwrap_or(0);
            let reads_client = !self.client_is_gone && self.client.input.len() < BUFFER_BYTES + wanted;
            let reads_warehouse = session.to_client.len() < BUFFER_BYTES;
            let link = self.warehouse.as_mut().map(|warehouse| &mut warehouse.link);
            let warehouse = link.map(|link| link.exchange(&mut session.to_warehouse, reads_warehouse, is_blocked));
            tokio::select! {
                biased;
                event = or_never(warehouse) => self.on_warehouse(event),
                event = self.client.exchange(&mut session.to_client, reads_client, is_blocked) => match event {
                    Event::Closed if !self.client_is_gone && self.session.said_goodbye(&self.client.input) => self.client_is_gone = true,
                    Event::Closed => return,
                    Event::Read | Event::Written => {}
                },
                done = or_never(self.errand.as_mut()) => self.on_done(done),
                () = or_never(self.batch_timer.as_mut()) => self.session.on_batch_stalled(),
                Some(order) = self.member.orders.recv() => Box::pin(self.obey(order)).await,
                () = &mut self.timer, if self.timer_is_set => {
                    self.tidy();
                    continue;
                }
            }
            // A stream that is always ready must not keep an order waiting.
            if !self.member.orders.is_empty()
                && let Ok(order) = self.member.orders.try_recv()
            {
                Box::pin(self.obey(order)).await;
            }
            if !self.timer_is_set {
                self.set_timer(Instant::now() + TIDY_AFTER.min(self.shared.router.config.warehouse.idle_timeout));
            }
        }
    }

    /// Lets the session do what it can. Returns false when it is over.
    fn advance(&mut self) -> bool {
        if !self.session.is_connected() && self.warehouse.is_some() {
            (self.warehouse, self.counted) = (None, None);
        }
        let log = &self.shared.router.log;
        self.batch_timer = None;
        if self.errand.is_none() && !self.client.input.is_empty() {
            self.errand = match log.is_behind() {
                true => Some(log.caught_up().map(|()| Done::Waited).boxed()),
                false => self.session.on_client(&mut self.client.input).map(|request| self.start(request)),
            };
            if self.errand.is_none() {
                self.batch_timer = self.session.get_batch_timeout().map(|duration| Box::pin(sleep(duration)));
            }
        }
        if self.draining && self.errand.is_none() && self.client.input.is_empty() && self.session.is_at_rest() {
            self.session.end("57P01", "terminating connection because pgscout is shutting down");
        }
        if self.client_is_gone {
            self.session.to_client.clear();
        }
        !self.session.is_over()
    }

    fn start(&self, request: Request) -> BoxFuture<'a, Done> {
        let shared = self.shared;
        let deadline = self.session.get_deadline(&request);
        let was_connecting = matches!(request, Request::Connect);
        let errand = match request {
            Request::Connect => self.dial().map(Done::Connected).boxed(),
            Request::Fetch(need, settings) => {
                fetch(shared, &self.session.client().asker.store, need, settings).map(|_| Done::Waited).boxed()
            }
            Request::Run(job) => run_apart(job, shared).map(Done::Answered).boxed(),
            Request::Yield => tokio::task::yield_now().map(|()| Done::Waited).boxed(),
        };
        match deadline {
            Some(deadline) => timeout_at(deadline.into(), errand)
                .map(move |done| done.unwrap_or(Done::TimedOut { was_connecting }))
                .boxed(),
            None => errand,
        }
    }

    /// A reload may have changed the role's password since the client logged in.
    fn dial(&self) -> impl Future<Output = Result<Box<Warehouse>, upstream::Error>> + use<'a> {
        let (shared, client) = (self.shared, self.session.client());
        let credentials = shared.credentials.load();
        let current = credentials.account(&client.asker.agent).map(|account| &account.login);
        let login = current.filter(|login| login.user == self.login.user).unwrap_or(&self.login).clone();
        spares::connect(shared, client.clone(), login, self.session.needs_backend_state())
            .map(|opened| opened.map(Box::new))
    }

    fn attach(&mut self, mut warehouse: Box<Warehouse>) {
        let state = warehouse.state.take();
        if let Some(state) = &state {
            self.follow_server(&state.facts.server_id);
        }
        self.session.on_connected(warehouse.canceller.process(), warehouse.greeting.clone(), state.as_ref());
        (self.warehouse, self.counted) = (Some(warehouse), Some(self.shared.registry.count_upstream()));
    }

    /// Moves upkeep to the server that new connections reach, if the cache was read from another one.
    fn follow_server(&self, server_id: &str) {
        let (shared, store) = (self.shared, &self.session.client().asker.store);
        if !store.catalog().is_some_and(|catalog| catalog.defaults().facts.is_other_server(server_id)) {
            return;
        }
        // A load balancer may alternate between servers, and each move costs a snapshot.
        if shared.followed_servers.entry((store.role().to_owned(), server_id.to_owned())).or_default().is_fresh() {
            shared.spares.close_all();
            shared.refresher.retire_connections();
            shared.router.stores.unconfirm();
            drop(fetch(shared, store, Need::Confirmation, Settings::default()));
        }
    }

    fn on_done(&mut self, done: Done) {
        self.errand = None;
        match done {
            Done::Connected(Ok(opened)) => self.attach(opened),
            Done::Connected(Err(error)) => self.session.on_failure(error.sqlstate(), &error.message()),
            Done::Answered(answer) => self.session.on_answer(answer),
            Done::TimedOut { was_connecting } => self.session.on_timeout(was_connecting),
            Done::Waited => {}
        }
    }

    fn on_warehouse(&mut self, event: Event) {
        let Some(warehouse) = &mut self.warehouse else { return };
        match event {
            Event::Read => self.session.on_warehouse(&mut warehouse.link.input),
            Event::Closed => self.session.on_disconnected(),
            Event::Written => {}
        }
        warehouse.last_used = Instant::now();
        if self.session.take_skipped_hint() {
            drop(fetch(self.shared, &self.session.client().asker.store, Need::Confirmation, Settings::default()));
        }
        if self.session.take_answered() {
            let _upkeep = self.shared.upkeep.enter();
            self.shared.refresher.warehouse_is_awake(&self.session.client().asker.store);
        }
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Drain => self.draining = true,
            Order::Stop => self.session.end("57P01", "terminating connection due to administrator command"),
            // Nothing more is sent until the warehouse has the request, so it cannot hit a later statement.
            Order::Cancel(_done) => match &self.warehouse {
                Some(warehouse) if self.session.is_busy() => warehouse.canceller.cancel().await,
                _ if self.session.has_asked() && self.errand.take().is_some() => {
                    self.session.on_failure("57014", "canceling statement due to user request");
                }
                _ => {}
            },
        }
    }

    fn set_timer(&mut self, deadline: Instant) {
        self.timer.as_mut().reset(deadline);
        self.timer_is_set = true;
    }

    fn tidy(&mut self) {
        self.timer_is_set = false;
        match self.session.get_read_back_duration() {
            Some(duration) if duration >= READ_BACK_TIMEOUT => {
                return self.session.on_disconnected();
            }
            Some(_) => return self.set_timer(Instant::now() + TIDY_AFTER),
            None if self.session.is_busy() => return,
            None => {}
        }
        self.client.shrink();
        for output in [&mut self.session.to_client, &mut self.session.to_warehouse] {
            if output.is_empty() {
                *output = BytesMut::new();
            }
        }
        let Some(warehouse) = &mut self.warehouse else { return };
        warehouse.link.shrink();
        let (due, now) = (warehouse.last_used + self.shared.router.config.warehouse.idle_timeout, Instant::now());
        if due > now {
            self.set_timer(due.min(now + TIDY_AFTER));
        } else if self.errand.is_none() {
            self.session.release();
        }
    }

    async fn close(mut self) {
        self.errand = None;
        let (stream, last_words) = (&mut self.client.stream, self.session.to_client.split());
        let farewell = timeout(FAREWELL, async { stream.write_all(&last_words).await.and(stream.shutdown().await) });
        match self.warehouse.as_mut().filter(|_| self.session.is_busy()) {
            Some(warehouse) => drop(tokio::join!(farewell, timeout(FAREWELL, warehouse.stop(&mut self.session)))),
            None => drop(farewell.await),
        }
        let Self { shared, session, member, warehouse, counted, client, draining, .. } = self;
        let is_clean = session.leaves_nothing_behind() && !draining;
        let owner = session.client().clone();
        drop((session, member, counted, client));
        if let Some(warehouse) = warehouse.filter(|warehouse| is_clean && warehouse.link.input.is_empty()) {
            shared.spares.offer(&owner, *warehouse, shared.router.config.warehouse.idle_timeout).await;
        }
    }
}

/// Starts meeting `need` on the upkeep runtime. The work goes on if the handle is dropped.
fn fetch(shared: &Shared, store: &Arc<Store>, need: Need, settings: Settings) -> JoinHandle<()> {
    let (refresher, store) = (shared.refresher.clone(), store.clone());
    shared.upkeep.spawn(async move { refresher.fulfil(&store, need, &settings).await })
}

async fn run_apart(job: Job, shared: &Shared) -> Eval<Answer> {
    let stop = StopOnDrop(Arc::default());
    let (permit, stopped) = (shared.long_queries.clone().acquire_owned().await, stop.0.clone());
    let running = shared.upkeep.spawn_blocking(move || {
        let _permit = permit;
        job.run(&Budget::background(stopped))
    });
    running.await.unwrap_or_else(|_| decline("pgscout failed on this statement"))
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
