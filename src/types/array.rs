//! The text and binary forms of one-dimensional arrays and of records (manual sections 8.15.6 and
//! 8.16.6). The caller supplies the forms of the items.

use bytes::{Buf, BufMut};

use super::{Array, Eval, Oid, Value, decline, is_space};

impl Array {
    /// `None` for anything but a plain one-dimensional literal.
    pub fn parse(text: &str, mut item: impl FnMut(&str) -> Option<Value>) -> Option<Self> {
        let mut rest = text.trim_matches(is_space);
        let mut bounds = None;
        if let Some(decorated) = rest.strip_prefix('[') {
            let (range, body) = decorated.split_once("]=")?;
            let (lower, upper) = range.split_once(':')?;
            bounds = Some((lower.parse::<i32>().ok()?, upper.parse::<i32>().ok()?));
            rest = body;
        }
        rest = rest.strip_prefix('{')?.trim_start_matches(is_space);
        let mut items = Vec::new();
        let mut unescaped = String::new();
        while !(items.is_empty() && rest == "}") {
            if let Some(quoted) = rest.strip_prefix('"') {
                rest = unquote(quoted, &mut unescaped)?;
                items.push(item(&unescaped)?);
            } else {
                let (word, after) = rest.split_at(rest.find([',', '}', '{', '"', '\\'])?);
                items.push(match word.trim_end_matches(is_space) {
                    "" => return None,
                    word if word.eq_ignore_ascii_case("null") => Value::Null,
                    word => item(word)?,
                });
                rest = after;
            }
            match rest.trim_start_matches(is_space) {
                "}" => break,
                more => rest = more.strip_prefix(',')?.trim_start_matches(is_space),
            }
        }
        let Some((lower_bound, upper)) = bounds else { return Some(Self { lower_bound: 1, items }) };
        let array = Self { lower_bound, items };
        (!array.items.is_empty() && upper < i32::MAX && array.upper_bound() == i64::from(upper)).then_some(array)
    }

    pub fn upper_bound(&self) -> i64 {
        i64::from(self.lower_bound) + self.items.len() as i64 - 1
    }

    /// An empty array has no dimensions, but an empty `int2vector` or `oidvector` has one.
    pub fn has_dimension(&self) -> bool {
        !self.items.is_empty() || self.lower_bound != 1
    }

    pub fn write_text(
        &self,
        out: &mut Vec<u8>,
        mut write_item: impl FnMut(&Value, &mut Vec<u8>) -> Eval<()>,
    ) -> Eval<()> {
        if self.lower_bound != 1 && !self.items.is_empty() {
            out.extend_from_slice(format!("[{}:{}]=", self.lower_bound, self.upper_bound()).as_bytes());
        }
        out.push(b'{');
        for (place, item) in self.items.iter().enumerate() {
            if place > 0 {
                out.push(b',');
            }
            if item.is_null() {
                out.extend_from_slice(b"NULL");
                continue;
            }
            let start = out.len();
            write_item(item, out)?;
            if out[start..].eq_ignore_ascii_case(b"null") || needs_quotes(&out[start..], *b"{}") {
                quote(out, start, |_| b'\\');
            }
        }
        out.push(b'}');
        Ok(())
    }

    pub fn read_binary(mut bytes: &[u8], element: Oid, mut item: impl FnMut(&[u8]) -> Option<Value>) -> Option<Self> {
        let (dimensions, flags) = (bytes.try_get_u32().ok()?, bytes.try_get_u32().ok()?);
        if dimensions > 1 || flags > 1 || bytes.try_get_u32().ok()? != element {
            return None;
        }
        let (count, lower_bound) =
            if dimensions == 0 { (0, 1) } else { (bytes.try_get_i32().ok()?, bytes.try_get_i32().ok()?) };
        lower_bound.checked_add(count)?;
        let mut items = Vec::new();
        for _ in 0..usize::try_from(count).ok()? {
            items.push(match bytes.try_get_i32().ok()? {
                -1 => Value::Null,
                length => item(bytes.split_off(..usize::try_from(length).ok()?)?)?,
            });
        }
        bytes.is_empty().then_some(Self { lower_bound: if count == 0 { 1 } else { lower_bound }, items })
    }

    pub fn write_binary(
        &self,
        element: Oid,
        out: &mut Vec<u8>,
        mut write_item: impl FnMut(&Value, &mut Vec<u8>) -> Eval<()>,
    ) -> Eval<()> {
        out.put_i32(self.has_dimension().into());
        out.put_i32(self.items.iter().any(Value::is_null).into());
        out.put_u32(element);
        if self.has_dimension() {
            out.put_i32(self.items.len() as i32);
            out.put_i32(self.lower_bound);
        }
        self.items.iter().try_for_each(|item| write_sized(item, out, &mut write_item))
    }
}

/// Writes a record's fields; `write_field` also gets the field's place.
pub fn write_record_text(
    fields: &[Value],
    out: &mut Vec<u8>,
    mut write_field: impl FnMut(usize, &Value, &mut Vec<u8>) -> Eval<()>,
) -> Eval<()> {
    out.push(b'(');
    for (place, field) in fields.iter().enumerate() {
        if place > 0 {
            out.push(b',');
        }
        if !field.is_null() {
            let start = out.len();
            write_field(place, field, out)?;
            // Each level of nesting doubles the quotes of the one inside it.
            if out.len() - start > 1 << 20 {
                return decline("a very long record field");
            }
            if needs_quotes(&out[start..], *b"()") {
                quote(out, start, |byte| byte);
            }
        }
    }
    out.push(b')');
    Ok(())
}

/// Writes a value after its length, or -1 for NULL.
pub fn write_sized(value: &Value, out: &mut Vec<u8>, write: impl FnOnce(&Value, &mut Vec<u8>) -> Eval<()>) -> Eval<()> {
    out.put_i32(-1);
    if !value.is_null() {
        let start = out.len();
        write(value, out)?;
        let length = (out.len() - start) as i32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

fn needs_quotes(text: &[u8], brackets: [u8; 2]) -> bool {
    let special = |&byte: &u8| matches!(byte, b'"' | b'\\' | b',') || brackets.contains(&byte) || is_space(byte.into());
    text.is_empty() || text.iter().any(special)
}

/// Puts the end of `out`, from `start`, in double quotes.
fn quote(out: &mut Vec<u8>, start: usize, escape_for: impl Fn(u8) -> u8) {
    let text = out.split_off(start);
    out.push(b'"');
    for byte in text {
        if matches!(byte, b'"' | b'\\') {
            out.push(escape_for(byte));
        }
        out.push(byte);
    }
    out.push(b'"');
}

/// Reads up to the closing quote, and returns what follows it.
fn unquote<'a>(text: &'a str, unescaped: &mut String) -> Option<&'a str> {
    unescaped.clear();
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '"' => return Some(characters.as_str()),
            '\\' => unescaped.push(characters.next()?),
            character => unescaped.push(character),
        }
    }
}
