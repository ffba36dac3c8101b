//! Protocol messages, and builders for those a client sends (Postgres manual, "Message Formats").

use std::io::{self, Read};

#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    pub tag: u8,
    pub body: Vec<u8>,
}

impl Message {
    pub fn new(tag: u8, body: impl Into<Vec<u8>>) -> Self {
        Self { tag, body: body.into() }
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut tag = [0];
        from.read_exact(&mut tag)?;
        Ok(Self::new(tag[0], read_sized(from)?))
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&[self.tag][..], &sized(&self.body)].concat()
    }

    /// The body cut at each NUL.
    pub fn strings(&self) -> Vec<String> {
        self.body.split(|byte| *byte == 0).map(|text| String::from_utf8_lossy(text).into_owned()).collect()
    }
}

impl std::fmt::Debug for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.tag as char, self.body.escape_ascii())
    }
}

/// A body behind its length, which is the whole of a startup or cancel message.
pub fn sized(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

pub fn read_sized(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length).checked_sub(4).filter(|length| *length < 1 << 30);
    let mut body = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
    from.read_exact(&mut body)?;
    Ok(body)
}

fn text(text: &str) -> Vec<u8> {
    [text.as_bytes(), b"\0"].concat()
}

fn counted<T>(items: &[T], encode: impl Fn(&T) -> Vec<u8>) -> Vec<u8> {
    (items.len() as u16).to_be_bytes().into_iter().chain(items.iter().flat_map(encode)).collect()
}

/// The first message of a connection, for protocol 3.0.
pub fn startup(parameters: &[(&str, &str)]) -> Vec<u8> {
    let pairs = parameters.iter().flat_map(|(name, value)| [text(name), text(value)].concat());
    sized(&[0, 3, 0, 0].into_iter().chain(pairs).chain([0]).collect::<Vec<_>>())
}

pub fn query(sql: &str) -> Message {
    Message::new(b'Q', text(sql))
}

pub fn parse(statement: &str, sql: &str, types: &[u32]) -> Message {
    Message::new(b'P', [text(statement), text(sql), counted(types, |oid| oid.to_be_bytes().into())].concat())
}

/// With text parameters and text results.
pub fn bind(portal: &str, statement: &str, parameters: &[&str]) -> Message {
    let parameters: Vec<_> = parameters.iter().map(|value| Some(value.as_bytes())).collect();
    bind_with(portal, statement, &[], &parameters, &[])
}

/// A format is 0 for text and 1 for binary.
pub fn bind_with(
    portal: &str,
    statement: &str,
    formats: &[i16],
    parameters: &[Option<&[u8]>],
    results: &[i16],
) -> Message {
    let codes = |formats: &[i16]| counted(formats, |format| format.to_be_bytes().into());
    let values = counted(parameters, |value| match value {
        Some(bytes) => [&(bytes.len() as i32).to_be_bytes(), *bytes].concat(),
        None => (-1_i32).to_be_bytes().into(),
    });
    Message::new(b'B', [text(portal), text(statement), codes(formats), values, codes(results)].concat())
}

pub fn describe_statement(name: &str) -> Message {
    Message::new(b'D', text(&format!("S{name}")))
}

pub fn describe_portal(name: &str) -> Message {
    Message::new(b'D', text(&format!("P{name}")))
}

/// A `max_rows` of 0 means all.
pub fn execute(portal: &str, max_rows: i32) -> Message {
    Message::new(b'E', [text(portal), max_rows.to_be_bytes().into()].concat())
}

pub fn close_statement(name: &str) -> Message {
    Message::new(b'C', text(&format!("S{name}")))
}

pub fn close_portal(name: &str) -> Message {
    Message::new(b'C', text(&format!("P{name}")))
}

pub fn sync() -> Message {
    Message::new(b'S', [])
}

pub fn flush() -> Message {
    Message::new(b'H', [])
}

pub fn copy_data(data: &[u8]) -> Message {
    Message::new(b'd', data)
}

pub fn copy_done() -> Message {
    Message::new(b'c', [])
}

pub fn terminate() -> Message {
    Message::new(b'X', [])
}
