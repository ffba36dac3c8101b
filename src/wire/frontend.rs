//! What a client sends.

use bytes::{BufMut, Bytes, BytesMut};

use super::frame::{Reader, put_frame, put_string};
use super::{Format, Formats, Frame, Oid};

pub const SYNC: &[u8] = b"S\0\0\0\x04";
pub const FLUSH: &[u8] = b"H\0\0\0\x04";
pub const TERMINATE: &[u8] = b"X\0\0\0\x04";
/// Of a Bind with no values and text results.
pub const NO_ARGUMENTS: &[u8] = &[0; 6];

#[derive(Debug)]
pub enum Message<'a> {
    Query(&'a [u8]),
    Parse {
        name: &'a [u8],
        sql: &'a [u8],
        types: Vec<Oid>,
    },
    Bind(Bind<'a>),
    Describe(Target<'a>),
    Execute {
        portal: &'a [u8],
        max_rows: Option<u32>,
    },
    Close(Target<'a>),
    Sync,
    Flush,
    /// COPY data, a function call, or a body that does not fit its tag.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    Statement(&'a [u8]),
    Portal(&'a [u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct Bind<'a> {
    pub portal: &'a [u8],
    pub statement: &'a [u8],
    /// Formats and values, which are read only if the answer is local.
    pub arguments: &'a [u8],
}

/// The arguments of a Bind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bound {
    pub values: Vec<Option<Bytes>>,
    pub value_formats: Formats,
    pub result_formats: Formats,
}

/// Whether a client may send this tag after logging in.
pub fn is_known_tag(tag: u8) -> bool {
    b"QPBDECSHFXdcf".contains(&tag)
}

impl<'a> Message<'a> {
    pub fn read(frame: Frame<'a>) -> Self {
        Self::try_read(frame).unwrap_or(Self::Other)
    }

    fn try_read(frame: Frame<'a>) -> Option<Self> {
        let mut body = Reader(frame.body());
        let message = match frame.tag() {
            b'Q' => Self::Query(body.string()?),
            b'P' => Self::Parse { name: body.string()?, sql: body.string()?, types: body.list(Reader::u32)? },
            b'B' => {
                let (portal, statement) = (body.string()?, body.string()?);
                return Some(Self::Bind(Bind { portal, statement, arguments: body.0 }));
            }
            b'D' => Self::Describe(Target::read(&mut body)?),
            b'E' => Self::Execute {
                portal: body.string()?,
                max_rows: u32::try_from(body.i32()?).ok().filter(|&rows| rows > 0),
            },
            b'C' => Self::Close(Target::read(&mut body)?),
            b'S' => Self::Sync,
            b'H' => Self::Flush,
            _ => return None,
        };
        body.end(message)
    }
}

impl<'a> Target<'a> {
    fn read(body: &mut Reader<'a>) -> Option<Self> {
        match body.array()? {
            [b'S'] => body.string().map(Self::Statement),
            [b'P'] => body.string().map(Self::Portal),
            _ => None,
        }
    }

    fn put(self, out: &mut BytesMut, tag: u8) {
        let (kind, name) = match self {
            Self::Statement(name) => (b'S', name),
            Self::Portal(name) => (b'P', name),
        };
        put_frame(out, tag, |out| {
            out.put_u8(kind);
            put_string(out, name);
        });
    }
}

impl Bind<'_> {
    /// `None` if Postgres would refuse the message.
    pub fn bound(&self) -> Option<Bound> {
        let mut body = Reader(self.arguments);
        let value_formats = read_formats(&mut body)?;
        let values: Vec<_> = body.list(|body| Some(body.value()?.map(Bytes::copy_from_slice)))?;
        let result_formats = read_formats(&mut body)?;
        value_formats.fits(values.len()).then_some(())?;
        body.end(Bound { values, value_formats, result_formats })
    }

    pub fn put(&self, out: &mut BytesMut) {
        put_frame(out, b'B', |out| {
            put_string(out, self.portal);
            put_string(out, self.statement);
            out.put_slice(self.arguments);
        });
    }
}

fn read_formats(body: &mut Reader) -> Option<Formats> {
    let format = |body: &mut Reader| match body.i16()? {
        0 => Some(Format::Text),
        1 => Some(Format::Binary),
        _ => None,
    };
    body.list(format).map(Formats)
}

/// The arguments of a Bind whose values and results are all text.
pub fn text_arguments(values: &[Option<&str>]) -> Vec<u8> {
    let mut out = vec![0, 0];
    super::backend::put_values(&mut out, values.iter().map(|value| value.map(str::as_bytes)));
    out.put_u16(0);
    out
}

pub fn parse(out: &mut BytesMut, name: &[u8], sql: &[u8], types: &[Oid]) {
    put_frame(out, b'P', |out| {
        put_string(out, name);
        put_string(out, sql);
        out.put_u16(types.len() as u16);
        types.iter().for_each(|&oid| out.put_u32(oid));
    });
}

pub fn query(out: &mut BytesMut, sql: &[u8]) {
    put_frame(out, b'Q', |out| put_string(out, sql));
}

pub fn describe(out: &mut BytesMut, target: Target) {
    target.put(out, b'D');
}

pub fn close(out: &mut BytesMut, target: Target) {
    target.put(out, b'C');
}

/// Asks for every row.
pub fn execute(out: &mut BytesMut, portal: &[u8]) {
    put_frame(out, b'E', |out| {
        put_string(out, portal);
        out.put_u32(0);
    });
}
