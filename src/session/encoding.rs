//! Converts the text that the proxy itself reads and writes, for a client whose `client_encoding` is not UTF-8.
//!
//! Only tools and the proxy's own messages need this. Other statements of such a client are forwarded.

use std::borrow::Cow;

use bytes::{Bytes, BytesMut};
use encoding_rs::{Encoding, mem};

use super::{Failure, Session};
use crate::route::{Answer, Description};
use crate::types::{Oid, oid};
use crate::wire::backend::{self, Severity};
use crate::wire::frontend::Bound;
use crate::wire::{Format, Formats, frames};

/// The names that Postgres reports, and the labels of the same encodings in `encoding_rs`.
const LABELS: [(&str, &str); 24] = [
    ("BIG5", "big5"),
    ("EUC_CN", "gbk"),
    ("EUC_JP", "euc-jp"),
    ("EUC_KR", "euc-kr"),
    ("GB18030", "gb18030"),
    ("GBK", "gbk"),
    ("ISO_8859_5", "iso-8859-5"),
    ("ISO_8859_6", "iso-8859-6"),
    ("ISO_8859_7", "iso-8859-7"),
    ("ISO_8859_8", "iso-8859-8"),
    ("KOI8R", "koi8-r"),
    ("KOI8U", "koi8-u"),
    ("LATIN2", "iso-8859-2"),
    ("LATIN3", "iso-8859-3"),
    ("LATIN4", "iso-8859-4"),
    ("LATIN5", "iso-8859-9"),
    ("LATIN6", "iso-8859-10"),
    ("LATIN7", "iso-8859-13"),
    ("LATIN8", "iso-8859-14"),
    ("LATIN9", "iso-8859-15"),
    ("LATIN10", "iso-8859-16"),
    ("SJIS", "shift_jis"),
    ("UHC", "euc-kr"),
    ("WIN866", "ibm866"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClientEncoding {
    Utf8,
    /// `encoding_rs` reads this name as Windows-1252, which has more characters.
    Latin1,
    Converted(&'static Encoding),
    /// There is no conversion, so only ASCII is accepted.
    AsciiOnly,
}

impl Session {
    pub(super) fn get_encoding(&self) -> ClientEncoding {
        match self.reported.get("client_encoding") {
            None | Some("UTF8" | "UNICODE" | "SQL_ASCII") => ClientEncoding::Utf8,
            Some("LATIN1") => ClientEncoding::Latin1,
            Some(name) => {
                let listed = LABELS.iter().find(|(known, _)| *known == name).map(|(_, label)| label.to_string());
                let label = listed.unwrap_or_else(|| name.replace("WIN", "windows-"));
                Encoding::for_label(label.as_bytes()).map_or(ClientEncoding::AsciiOnly, ClientEncoding::Converted)
            }
        }
    }
}

impl ClientEncoding {
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Self::Latin1 => Some(mem::decode_latin1(bytes)),
            Self::Converted(encoding) => encoding.decode_without_bom_handling_and_without_replacement(bytes),
            Self::AsciiOnly if !bytes.is_ascii() => None,
            Self::Utf8 | Self::AsciiOnly => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        }
    }

    pub fn decode_lossy(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Latin1 => mem::decode_latin1(bytes),
            Self::Converted(encoding) => encoding.decode_without_bom_handling(bytes).0,
            Self::Utf8 | Self::AsciiOnly => String::from_utf8_lossy(bytes),
        }
    }

    fn encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Utf8 => Some(text.as_bytes().into()),
            Self::AsciiOnly => text.is_ascii().then(|| text.as_bytes().into()),
            Self::Latin1 => mem::is_str_latin1(text).then(|| mem::encode_latin1_lossy(text)),
            Self::Converted(encoding) => {
                let (bytes, _, has_unmappable) = encoding.encode(text);
                (!has_unmappable).then_some(bytes)
            }
        }
    }

    /// Writes `?` for each character that the encoding lacks.
    pub fn encode_lossy(self, text: &str) -> Cow<'_, [u8]> {
        self.encode(text).unwrap_or_else(|| {
            let characters = text.split_inclusive(|_| true);
            characters.flat_map(|character| self.encode(character).unwrap_or(b"?".into()).into_owned()).collect()
        })
    }

    pub fn write_report(self, out: &mut BytesMut, severity: Severity, sqlstate: &str, message: &str) {
        backend::report(out, severity, sqlstate, self.encode_lossy(message));
    }

    /// Converts a tool's parameters to UTF-8.
    pub fn decode_parameters(self, bound: &mut Bound, description: &Description) -> Result<(), Failure> {
        let types = description.parameters.iter().flatten();
        for (index, (value, &type_oid)) in bound.values.iter_mut().zip(types).enumerate() {
            if let Some(bytes) = value
                && is_text(type_oid, bound.value_formats.get(index))?
            {
                let invalid =
                    || Failure::new("22021", format!("parameter ${} is not valid in client_encoding", index + 1));
                *bytes = Bytes::from(self.decode(bytes).ok_or_else(invalid)?.into_owned());
            }
        }
        Ok(())
    }

    /// Converts a tool's rows from UTF-8.
    pub fn encode_rows(self, answer: &mut Answer, formats: &Formats) -> Result<(), Failure> {
        let untranslatable = || {
            Failure::new("22P05", "the result has a character that client_encoding lacks; SET client_encoding = 'UTF8'")
        };
        let mut rows = BytesMut::new();
        for row in frames(&answer.rows).filter_map(backend::read_data_row) {
            let mut cells = Vec::with_capacity(row.len());
            for (index, (cell, field)) in row.into_iter().zip(&answer.description.fields).enumerate() {
                cells.push(match cell {
                    Some(bytes) if is_text(field.type_oid, formats.get(index))? => {
                        Some(str::from_utf8(bytes).ok().and_then(|text| self.encode(text)).ok_or_else(untranslatable)?)
                    }
                    other => other.map(Cow::Borrowed),
                });
            }
            backend::data_row(&mut rows, cells.iter().map(Option::as_deref));
        }
        answer.rows = rows.freeze();
        Ok(())
    }
}

/// Whether the whole value is text. An error for a binary value that may have text inside it.
fn is_text(type_oid: Oid, format: Format) -> Result<bool, Failure> {
    match type_oid {
        _ if format == Format::Text => Ok(true),
        oid::TEXT | oid::VARCHAR | oid::BPCHAR | oid::NAME | oid::JSON | oid::JSONB | oid::UNKNOWN => Ok(true),
        _ if type_oid == oid::RECORD || oid::element_of(type_oid).is_some() => {
            Err(Failure::new("0A000", "a tool's arrays and records in binary format need client_encoding UTF8"))
        }
        _ => Ok(false),
    }
}
