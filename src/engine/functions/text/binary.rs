//! Binary strings (manual sections 8.4 and 9.5).

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use md5::{Digest, Md5};
use sha2::{Sha256, Sha512};

use crate::engine::Context;
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline};

pub const TABLE: &[Function] = &[
    Function::scalar("length(bytea)", length),
    Function::scalar("octet_length(bytea)", length),
    Function::scalar("md5(bytea)", |call, a| Ok(Value::text(hex::encode(Md5::digest(read(call, &a[0])?))))),
    Function::scalar("sha256(bytea)", |call, a| make(call.cx, &Sha256::digest(read(call, &a[0])?))),
    Function::scalar("sha512(bytea)", |call, a| make(call.cx, &Sha512::digest(read(call, &a[0])?))),
    Function::scalar("encode(bytea,text)", encode),
    Function::scalar("decode(text,text)", |call, a| {
        let bytes = match a[1].try_str()? {
            "hex" => hex::decode(a[0].try_str()?).ok(),
            "base64" => BASE64_STANDARD.decode(a[0].try_str()?).ok(),
            _ => None,
        };
        bytes.map_or_else(|| decline("text that is not decoded here"), |bytes| make(call.cx, &bytes))
    }),
    Function::scalar("convert_to(text,name)", |call, a| {
        check_utf8(call, &a[1])?;
        make(call.cx, a[0].try_str()?.as_bytes())
    }),
    Function::scalar("convert_from(bytea,name)", |call, a| {
        check_utf8(call, &a[1])?;
        match str::from_utf8(&read(call, &a[0])?) {
            Ok(text) if !text.contains('\0') => Ok(Value::text(text)),
            _ => decline("bytes that are not text"),
        }
    }),
];

pub fn make(cx: &Context, bytes: &[u8]) -> Eval<Value> {
    match cx.catalog.show(cx.settings, "bytea_output") {
        Some("hex") => Ok(Value::opaque(format!("\\x{}", hex::encode(bytes)).as_bytes(), Some(bytes))),
        _ => decline("bytea_output is not hex"),
    }
}

/// Hex, or text with nothing escaped.
pub fn parse(text: &[u8]) -> Option<Vec<u8>> {
    match text.strip_prefix(b"\\x") {
        Some(digits) => hex::decode(digits).ok(),
        None => (text.is_ascii() && !text.contains(&b'\\')).then(|| text.to_vec()),
    }
}

fn read<'a>(call: &Call, value: &'a Value) -> Eval<Cow<'a, [u8]>> {
    let Value::Opaque(value) = value else { return decline("not a binary string") };
    call.reserve(value.text.len())?;
    let bytes = value.binary.as_deref().map(Cow::from).or_else(|| parse(&value.text).map(Cow::from));
    bytes.map_or_else(|| decline("a binary string in escape format"), Ok)
}

fn length(call: &Call, arguments: &[Value]) -> Eval<Value> {
    Ok(Value::Int(read(call, &arguments[0])?.len() as i64))
}

fn check_utf8(call: &Call, encoding: &Value) -> Eval<()> {
    let is_utf8 = matches!(encoding.try_str()?, "UTF8" | "utf8" | "UTF-8" | "utf-8");
    if is_utf8 && !call.resolved.ascii_only { Ok(()) } else { decline("another encoding than UTF-8") }
}

fn encode(call: &Call, arguments: &[Value]) -> Eval<Value> {
    /// Base 64 ends each line of 76 characters, even the last.
    const LINE_BYTES: usize = 57;
    let bytes = read(call, &arguments[0])?;
    let line = |bytes: &[u8]| BASE64_STANDARD.encode(bytes) + if bytes.len() == LINE_BYTES { "\n" } else { "" };
    let escaped = |&byte: &u8| match byte {
        b'\\' => r"\\".to_owned(),
        0 | 128.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    Ok(Value::text(match arguments[1].try_str()? {
        "hex" => hex::encode(&bytes),
        "base64" => bytes.chunks(LINE_BYTES).map(line).join(""),
        "escape" => bytes.iter().map(escaped).join(""),
        _ => return decline("this encoding of a binary string"),
    }))
}
