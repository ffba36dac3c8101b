//! What a server sends.

use std::borrow::Cow;
use std::fmt::NumBuffer;

use bytes::{BufMut, BytesMut};

use super::frame::{Reader, put_frame, put_string};
use super::{Field, Format, Formats, Frame, Oid};

pub const AUTHENTICATION_OK: &[u8] = b"R\0\0\0\x08\0\0\0\0";
pub const PARSE_COMPLETE: &[u8] = b"1\0\0\0\x04";
pub const BIND_COMPLETE: &[u8] = b"2\0\0\0\x04";
pub const CLOSE_COMPLETE: &[u8] = b"3\0\0\0\x04";
pub const NO_DATA: &[u8] = b"n\0\0\0\x04";
pub const PORTAL_SUSPENDED: &[u8] = b"s\0\0\0\x04";
pub const EMPTY_QUERY: &[u8] = b"I\0\0\0\x04";

pub const RESULT_TYPE_CHANGED: &str = "cached plan must not change result type";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Idle,
    InTransaction,
    Failed,
}

impl Status {
    pub fn read(frame: Frame) -> Self {
        match frame.body() {
            b"T" => Self::InTransaction,
            b"E" => Self::Failed,
            _ => Self::Idle,
        }
    }
}

pub fn ready(out: &mut BytesMut, status: Status) {
    let status = match status {
        Status::Idle => b'I',
        Status::InTransaction => b'T',
        Status::Failed => b'E',
    };
    put_frame(out, b'Z', |out| out.put_u8(status));
}

pub fn key_data(out: &mut BytesMut, process: i32, secret: &[u8]) {
    put_from_process(out, b'K', process, secret);
}

/// `message` is the channel and the payload, as they are in the frame.
pub fn notification(out: &mut BytesMut, process: i32, message: &[u8]) {
    put_from_process(out, b'A', process, message);
}

fn put_from_process(out: &mut BytesMut, tag: u8, process: i32, rest: &[u8]) {
    put_frame(out, tag, |out| {
        out.put_i32(process);
        out.put_slice(rest);
    });
}

pub fn parameter_status(out: &mut BytesMut, name: &str, value: &str) {
    put_frame(out, b'S', |out| {
        put_string(out, name);
        put_string(out, value);
    });
}

pub fn read_parameter_status(frame: Frame) -> Option<(String, String)> {
    let mut body = Reader(frame.body());
    let mut text = || Some(String::from_utf8_lossy(body.string()?).into_owned());
    Some((text()?, text()?))
}

pub fn complete(out: &mut BytesMut, tag: &str) {
    put_frame(out, b'C', |out| put_string(out, tag));
}

pub fn select_complete(out: &mut BytesMut, rows: u64) {
    put_frame(out, b'C', |out| {
        out.put_slice(b"SELECT ");
        put_string(out, rows.format_into(&mut NumBuffer::new()));
    });
}

pub fn read_command_tag(frame: Frame<'_>) -> &[u8] {
    Reader(frame.body()).string().unwrap_or_default()
}

pub fn parameter_description(out: &mut BytesMut, types: &[Oid]) {
    put_frame(out, b't', |out| {
        out.put_u16(types.len() as u16);
        types.iter().for_each(|&oid| out.put_u32(oid));
    });
}

pub fn read_parameter_description(frame: Frame) -> Option<Vec<Oid>> {
    Reader(frame.body()).list(Reader::u32)
}

pub fn row_description(out: &mut BytesMut, fields: &[Field], formats: &Formats) {
    write_row_description(out, fields, formats, |name| name.as_bytes().into());
}

/// `encode_name` converts a column's name to the client's encoding.
pub fn write_row_description(
    out: &mut BytesMut,
    fields: &[Field],
    formats: &Formats,
    encode_name: impl Fn(&str) -> Cow<'_, [u8]>,
) {
    put_frame(out, b'T', |out| {
        out.put_u16(fields.len() as u16);
        for (index, field) in fields.iter().enumerate() {
            put_string(out, encode_name(&field.name));
            out.put_u32(field.table);
            out.put_i16(field.column);
            out.put_u32(field.type_oid);
            out.put_i16(field.type_len);
            out.put_i32(field.type_mod);
            out.put_u16((formats.get(index) == Format::Binary).into());
        }
    });
}

pub fn read_row_description(frame: Frame) -> Option<Vec<Field>> {
    Reader(frame.body()).list(|body| {
        let field = Field {
            name: String::from_utf8_lossy(body.string()?).into_owned(),
            table: body.u32()?,
            column: body.i16()?,
            type_oid: body.u32()?,
            type_len: body.i16()?,
            type_mod: body.i32()?,
        };
        body.i16().map(|_format| field)
    })
}

pub(super) fn put_values<'a>(out: &mut impl BufMut, values: impl ExactSizeIterator<Item = Option<&'a [u8]>>) {
    out.put_u16(values.len() as u16);
    for value in values {
        out.put_i32(value.map_or(-1, |bytes| bytes.len() as i32));
        out.put_slice(value.unwrap_or_default());
    }
}

pub fn data_row<'a>(out: &mut BytesMut, values: impl ExactSizeIterator<Item = Option<&'a [u8]>>) {
    put_frame(out, b'D', |out| put_values(out, values));
}

pub fn read_data_row(frame: Frame<'_>) -> Option<Vec<Option<&[u8]>>> {
    Reader(frame.body()).list(Reader::value)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Notice,
    Warning,
    Error,
    Fatal,
}

/// An ErrorResponse or a NoticeResponse.
pub fn report(out: &mut BytesMut, severity: Severity, sqlstate: &str, message: impl AsRef<[u8]>) {
    let message = message.as_ref();
    let (tag, severity) = match severity {
        Severity::Notice => (b'N', "NOTICE"),
        Severity::Warning => (b'N', "WARNING"),
        Severity::Error => (b'E', "ERROR"),
        Severity::Fatal => (b'E', "FATAL"),
    };
    put_frame(out, tag, |out| {
        // Drivers tell this error by the routine that raises it, and then prepare their statement again.
        let routine = (message == RESULT_TYPE_CHANGED.as_bytes()).then_some((b'R', &b"RevalidateCachedQuery"[..]));
        let fields =
            [(b'S', severity.as_bytes()), (b'V', severity.as_bytes()), (b'C', sqlstate.as_bytes()), (b'M', message)];
        for (code, text) in fields.into_iter().chain(routine) {
            out.put_u8(code);
            put_string(out, text);
        }
        out.put_u8(0);
    });
}

/// An ErrorResponse from the warehouse.
#[derive(Clone, Copy)]
pub struct Error<'a>(pub Frame<'a>);

impl<'a> Error<'a> {
    fn fields(self) -> impl Iterator<Item = (u8, &'a [u8])> {
        let mut body = Reader(self.0.body());
        std::iter::from_fn(move || Some((body.array::<1>().filter(|code| *code != [0])?[0], body.string()?)))
    }

    fn field(self, code: u8) -> Option<&'a str> {
        str::from_utf8(self.fields().find(|field| field.0 == code)?.1).ok()
    }

    pub fn sqlstate(self) -> &'a str {
        self.field(b'C').unwrap_or("XX000")
    }

    pub fn message(self) -> &'a str {
        self.field(b'M').unwrap_or_default()
    }

    /// Where in the statement's own text the error is, in characters from 1.
    pub fn position(self) -> Option<usize> {
        self.field(b'P')?.parse().ok()
    }

    pub fn is_fatal(self) -> bool {
        matches!(self.field(b'V').or_else(|| self.field(b'S')), Some("FATAL" | "PANIC"))
    }

    /// The same error, with more at the end of its primary message.
    pub fn put_extended(self, out: &mut BytesMut, more: &[u8]) {
        put_frame(out, b'E', |out| {
            for (code, text) in self.fields() {
                out.put_u8(code);
                out.put_slice(text);
                put_string(out, if code == b'M' { more } else { b"" });
            }
            out.put_u8(0);
        });
    }
}
