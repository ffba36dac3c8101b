//! A tag, a length and a body.

use bytes::{BufMut, BytesMut};

pub const HEADER: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub tag: u8,
    /// Of the whole frame. `None` if no frame can have the length that the header gives.
    pub size: Option<usize>,
}

impl Header {
    /// `None` until five bytes have arrived.
    #[inline]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let &[tag, a, b, c, d] = bytes.first_chunk()?;
        let length = i32::from_be_bytes([a, b, c, d]);
        Some(Self { tag, size: (length >= 4).then(|| length as usize + 1) })
    }
}

/// A whole frame, header included.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a>(pub &'a [u8]);

impl<'a> Frame<'a> {
    pub fn tag(self) -> u8 {
        self.0[0]
    }

    pub fn body(self) -> &'a [u8] {
        &self.0[HEADER..]
    }
}

/// The whole frames at the start of `bytes`.
pub fn frames(mut bytes: &[u8]) -> impl Iterator<Item = Frame<'_>> {
    std::iter::from_fn(move || {
        let (frame, rest) = bytes.split_at_checked(Header::read(bytes)?.size?)?;
        bytes = rest;
        Some(Frame(frame))
    })
}

pub(super) fn put_frame(out: &mut BytesMut, tag: u8, body: impl FnOnce(&mut BytesMut)) {
    out.put_slice(&[tag, 0, 0, 0, 0]);
    let start = out.len() - 4;
    body(out);
    let length = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

/// A NUL would end the string early and turn the rest into other fields, so it is left out.
pub(super) fn put_string(out: &mut BytesMut, text: impl AsRef<[u8]>) {
    text.as_ref().split(|&byte| byte == 0).for_each(|part| out.put_slice(part));
    out.put_u8(0);
}

/// Reads a body from the front. Every method gives `None` if it is too short.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*head)
    }

    pub fn i16(&mut self) -> Option<i16> {
        self.array().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let text = self.0.split_off(..memchr::memchr(0, self.0)?)?;
        self.0 = &self.0[1..];
        Some(text)
    }

    /// A length, where -1 means NULL, and that many bytes.
    pub fn value(&mut self) -> Option<Option<&'a [u8]>> {
        match self.i32()? {
            -1 => Some(None),
            length => self.0.split_off(..usize::try_from(length).ok()?).map(Some),
        }
    }

    /// A count, and that many items.
    pub fn list<T, List: FromIterator<T>>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<List> {
        let count = u16::from_be_bytes(self.array()?);
        (0..count).map(|_| item(self)).collect()
    }

    /// Gives `value` only if nothing is left over.
    pub fn end<T>(self, value: T) -> Option<T> {
        self.0.is_empty().then_some(value)
    }
}
