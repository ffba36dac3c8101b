//! One socket, read and written at the same time.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

/// A buffer starts small, and grows while reads fill it.
const SMALLEST_READ: usize = 4 << 10;
const LARGEST_READ: usize = 256 << 10;

pub struct Link<S> {
    pub stream: S,
    pub input: BytesMut,
    read_size: usize,
    unflushed: bool,
}

pub enum Event {
    Read,
    /// All the output has gone.
    Written,
    /// By the other side, or by a failure.
    Closed,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Link<S> {
    pub fn new(stream: S, input: BytesMut) -> Self {
        Self { stream, input, read_size: SMALLEST_READ, unflushed: false }
    }

    /// Writes `output`, and waits for input if `reads`. Dropping it loses nothing.
    pub fn exchange(
        &mut self,
        output: &mut BytesMut,
        reads: bool,
        tells_of_writes: bool,
    ) -> impl Future<Output = Event> {
        poll_fn(move |cx| {
            let has_output = self.unflushed || !output.is_empty();
            match if has_output { self.poll_write(cx, output) } else { Poll::Pending } {
                Poll::Ready(Err(_)) => Poll::Ready(Event::Closed),
                Poll::Ready(Ok(())) if tells_of_writes => Poll::Ready(Event::Written),
                _ if reads => self.poll_read(cx),
                _ => Poll::Pending,
            }
        })
    }

    /// Gives back the memory that a large message took.
    pub fn shrink(&mut self) {
        self.input = BytesMut::from(&self.input[..]);
        self.read_size = SMALLEST_READ;
    }

    fn poll_write(&mut self, cx: &mut Context, output: &mut BytesMut) -> Poll<io::Result<()>> {
        while !output.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, output))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                bytes => output.advance(bytes),
            }
            self.unflushed = true;
        }
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.unflushed = false;
        Poll::Ready(Ok(()))
    }

    fn poll_read(&mut self, cx: &mut Context) -> Poll<Event> {
        if self.input.capacity() - self.input.len() < self.read_size / 2 {
            self.input.reserve(self.read_size);
        }
        let room = self.input.capacity() - self.input.len();
        Poll::Ready(match ready!(pin!(self.stream.read_buf(&mut self.input)).poll(cx)) {
            Ok(0) | Err(_) => Event::Closed,
            Ok(bytes) => {
                if bytes == room {
                    self.read_size = LARGEST_READ.min(2 * self.read_size);
                }
                Event::Read
            }
        })
    }
}
