//! The text and binary forms of the built-in types that need neither a catalog nor a session.

use std::fmt::NumBuffer;
use std::sync::Arc;

use bytes::{BufMut, Bytes};

use super::{Array, Declined, Eval, Oid, Opaque, Value, decline, float, numeric, oid};
use crate::wire::Format;

impl Value {
    /// Reads what the warehouse sent in text format for a column of this (base) type, under default
    /// output settings. A type that the engine cannot compute with gives an [`Opaque`]. The `reg*`
    /// types must have been selected as `oid`.
    pub fn from_text(type_oid: Oid, text: &[u8]) -> Eval<Self> {
        let string = str::from_utf8(text).map_err(|_| Declined::new("text that is not UTF-8"))?;
        Ok(Self::read_output(type_oid, string).unwrap_or_else(|| Self::opaque(text, None)))
    }

    /// For a sampled cell: a value that encodes to exactly these bytes in both formats.
    pub fn from_both(type_oid: Oid, text: &[u8], binary: Option<&[u8]>) -> Self {
        let read = str::from_utf8(text).ok().and_then(|string| match binary {
            // Enum labels, whose type only the catalog knows.
            Some(binary) if type_oid >= oid::FIRST_USER_OBJECT && binary == text => Some(Self::text(string)),
            // The name is printed afresh, as it depends on the search path.
            Some(binary) if oid::is_reg(type_oid) => Self::from_binary(type_oid, binary),
            // The text alone may have been rounded.
            None if oid::is_float(oid::element_of(type_oid).unwrap_or(type_oid)) => None,
            _ => Self::read_output(type_oid, string).filter(|value| {
                let gives = |format, bytes| {
                    let mut out = Vec::new();
                    value.write(type_oid, format, &mut out).is_ok() && out == bytes
                };
                let named = oid::is_reg(oid::element_of(type_oid).unwrap_or(type_oid));
                !named && gives(Format::Text, text) && binary.is_none_or(|binary| gives(Format::Binary, binary))
            }),
        });
        read.unwrap_or_else(|| Self::opaque(text, binary))
    }

    pub fn opaque(text: &[u8], binary: Option<&[u8]>) -> Self {
        Self::Opaque(Arc::new(Opaque {
            text: Bytes::copy_from_slice(text),
            binary: binary.map(Bytes::copy_from_slice),
        }))
    }

    fn read_output(type_oid: Oid, text: &str) -> Option<Self> {
        Some(match type_oid {
            oid::BOOL => Self::Bool(text == "t"),
            oid::FLOAT4 | oid::FLOAT8 => Self::Float(float::parse(type_oid, text)?),
            oid::NUMERIC => Self::numeric(numeric::parse(text)?),
            oid::CHAR | oid::JSON | oid::JSONB | oid::PG_NODE_TREE | oid::ACLITEM | oid::VOID => Self::text(text),
            oid::INT2VECTOR | oid::OIDVECTOR => {
                let items = text.split_ascii_whitespace().map(|item| item.parse().ok().map(Self::Int));
                Self::Array(Arc::new(Array { lower_bound: 0, items: items.collect::<Option<_>>()? }))
            }
            _ if oid::is_string(type_oid) => Self::text(text),
            _ if oid::integer_range(type_oid).is_some() => Self::Int(text.parse().ok()?),
            _ => {
                let element = oid::element_of(type_oid)?;
                Self::Array(Arc::new(Array::parse(text, |item| Self::read_output(element, item))?))
            }
        })
    }

    /// Reads the binary form of a number or a boolean.
    pub fn from_binary(type_oid: Oid, bytes: &[u8]) -> Option<Self> {
        Some(match type_oid {
            oid::BOOL => Self::Bool(u8::from_be_bytes(bytes.try_into().ok()?) != 0),
            oid::INT2 => Self::Int(i16::from_be_bytes(bytes.try_into().ok()?).into()),
            oid::INT4 => Self::Int(i32::from_be_bytes(bytes.try_into().ok()?).into()),
            oid::INT8 => Self::Int(i64::from_be_bytes(bytes.try_into().ok()?)),
            oid::FLOAT4 => Self::Float(f32::from_be_bytes(bytes.try_into().ok()?).into()),
            oid::FLOAT8 => Self::Float(f64::from_be_bytes(bytes.try_into().ok()?)),
            oid::NUMERIC => Self::numeric(numeric::read_binary(bytes)?),
            _ => {
                oid::integer_range(type_oid).and(Some(Self::Int(u32::from_be_bytes(bytes.try_into().ok()?).into())))?
            }
        })
    }

    /// Appends a value that is not NULL under default output settings, with a `reg*` type as its OID.
    #[inline]
    pub fn write(&self, type_oid: Oid, format: Format, out: &mut Vec<u8>) -> Eval<()> {
        match (self, format) {
            (Self::Text(text), Format::Text) => out.put_slice(text.as_bytes()),
            (Self::Text(text), Format::Binary) => match type_oid {
                oid::ACLITEM => return decline("aclitem has no binary format"),
                oid::CHAR if text.len() > 1 => return decline("a \"char\" outside ASCII"),
                oid::CHAR => out.put_u8(text.bytes().next().unwrap_or(0)),
                oid::JSONB => out.extend([1].into_iter().chain(text.bytes())),
                _ => out.put_slice(text.as_bytes()),
            },
            (Self::Bool(value), Format::Text) => out.put_u8(if *value { b't' } else { b'f' }),
            (Self::Bool(value), Format::Binary) => out.put_u8((*value).into()),
            (Self::Int(value), Format::Text) => out.put_slice(value.format_into(&mut NumBuffer::new()).as_bytes()),
            (Self::Int(value), Format::Binary) => match type_oid {
                oid::INT2 => out.put_i16(*value as i16),
                oid::INT8 => out.put_i64(*value),
                _ => out.put_u32(*value as u32),
            },
            (Self::Float(value), Format::Text) => out.put_slice(float::print(type_oid, *value, 1).as_bytes()),
            (Self::Float(value), Format::Binary) if type_oid == oid::FLOAT4 => out.put_f32(*value as f32),
            (Self::Float(value), Format::Binary) => out.put_f64(*value),
            (Self::Numeric(value), Format::Text) => out.put_slice(numeric::print(value).as_bytes()),
            (Self::Numeric(value), Format::Binary) => numeric::write_binary(value, out),
            (Self::Opaque(value), Format::Text) => out.put_slice(&value.text),
            (Self::Opaque(value), Format::Binary) => match &value.binary {
                Some(binary) => out.put_slice(binary),
                None => return decline("a value stored only in text format"),
            },
            (Self::Array(array), _) => return write_array(array, type_oid, format, out),
            (Self::Null | Self::Record(_), _) => return decline("a value that needs the catalog to be written"),
        }
        Ok(())
    }
}

fn write_array(array: &Array, type_oid: Oid, format: Format, out: &mut Vec<u8>) -> Eval<()> {
    let Some(element) = oid::element_of(type_oid) else { return decline("an array of a type that is not built in") };
    let write_item = |item: &Value, out: &mut Vec<u8>| item.write(element, format, out);
    match format {
        Format::Binary if element == oid::ACLITEM => decline("aclitem has no binary format"),
        Format::Binary => array.write_binary(element, out, write_item),
        Format::Text if oid::is_vector(type_oid) => array.items.iter().enumerate().try_for_each(|(place, item)| {
            out.extend((place > 0).then_some(b' '));
            write_item(item, out)
        }),
        Format::Text => array.write_text(out, write_item),
    }
}
