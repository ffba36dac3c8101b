//! Sends a request, and reads the messages of the reply (manual section 55.7).

use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use postgres_protocol::message::backend::Header;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Error;
use crate::wire::Field;

const HEADER_BYTES: usize = 5;
const READ_BYTES: usize = 16 << 10;
const MALFORMED: Error = Error::Protocol("a malformed message");

pub async fn send(stream: &mut (impl AsyncWrite + Unpin), request: &[u8]) -> Result<(), Error> {
    stream.write_all(request).await?;
    Ok(stream.flush().await?)
}

/// The next message's tag and body. One longer than `limit` is refused before it is read.
pub async fn receive(
    stream: &mut (impl AsyncRead + Unpin),
    unread: &mut BytesMut,
    limit: usize,
) -> Result<(u8, Bytes), Error> {
    receive_with_timeout(stream, unread, limit, Duration::MAX).await
}

/// Like [`receive`], but fails if no byte arrives for `read_timeout`.
pub async fn receive_with_timeout(
    stream: &mut (impl AsyncRead + Unpin),
    unread: &mut BytesMut,
    limit: usize,
    read_timeout: Duration,
) -> Result<(u8, Bytes), Error> {
    loop {
        let mut missing = 0;
        if let Some(header) = Header::parse(unread).map_err(|_| MALFORMED)? {
            let length = 1 + header.len() as usize;
            if length > limit {
                return Err(Error::TooLarge(limit));
            }
            if length <= unread.len() {
                unread.advance(HEADER_BYTES);
                return Ok((header.tag(), unread.split_to(length - HEADER_BYTES).freeze()));
            }
            missing = length - unread.len();
        }
        unread.reserve(missing.max(READ_BYTES));
        let read = tokio::time::timeout(read_timeout, stream.read_buf(unread));
        if read.await.map_err(|_| Error::timed_out())?? == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it was closed").into());
        }
    }
}

/// The NUL-terminated strings of a body.
pub fn strings(body: &[u8]) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    body.split(|&byte| byte == 0).map(String::from_utf8_lossy)
}

pub fn error_response(body: &[u8]) -> Error {
    let field = |code| strings(body).find_map(|field| Some(field.strip_prefix(code)?.to_owned())).unwrap_or_default();
    Error::Server { sqlstate: field('C'), message: field('M') }
}

pub fn row_description(mut body: &[u8]) -> Result<Vec<Field>, Error> {
    let count = body.try_get_u16().map_err(|_| MALFORMED)?;
    (0..count).map(|_| field(&mut body).ok_or(MALFORMED)).collect()
}

fn field(body: &mut &[u8]) -> Option<Field> {
    let name = body.split_off(..=memchr::memchr(0, body)?)?;
    let mut fixed = body.split_off(..18)?;
    Some(Field {
        name: strings(name).next()?.into_owned(),
        table: fixed.get_u32(),
        column: fixed.get_i16(),
        type_oid: fixed.get_u32(),
        type_len: fixed.get_i16(),
        type_mod: fixed.get_i32(),
    })
}

/// The cells of a row that must have `width` of them.
pub fn data_row(mut body: &[u8], width: usize) -> Result<Vec<Option<&[u8]>>, Error> {
    if body.try_get_u16().map(usize::from) != Ok(width) {
        return Err(MALFORMED);
    }
    let mut cells = Vec::with_capacity(width);
    for _ in 0..width {
        cells.push(match usize::try_from(body.try_get_i32().map_err(|_| MALFORMED)?) {
            Ok(length) => Some(body.split_off(..length).ok_or(MALFORMED)?),
            Err(_) => None,
        });
    }
    Ok(cells)
}
