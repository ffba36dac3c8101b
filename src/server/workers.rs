//! The threads that connections live on.
//!
//! Each has a runtime of its own. A connection's work is a few microseconds between system calls, so
//! moving it between threads would cost more than it does.

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

const MAX_THREADS: usize = 16;

/// Dropping this ends the threads, and their connections.
pub struct Workers {
    threads: Vec<(Handle, oneshot::Sender<()>)>,
    next: usize,
}

impl Workers {
    /// Half the cores are left to upkeep, long queries and whatever else shares the machine.
    pub fn start(cores: usize) -> std::io::Result<Self> {
        let start_one = |_| {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            let (handle, (alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
            std::thread::Builder::new().name("connections".into()).spawn(move || runtime.block_on(dropped))?;
            Ok((handle, alive))
        };
        let threads = (0..(cores / 2).clamp(1, MAX_THREADS)).map(start_one).collect::<std::io::Result<_>>()?;
        Ok(Self { threads, next: 0 })
    }

    /// A panic ends only the task that it happens in.
    pub fn spawn(&mut self, connection: impl Future<Output = ()> + Send + 'static) {
        self.next = (self.next + 1) % self.threads.len();
        self.threads[self.next].0.spawn(connection);
    }
}
