//! Reads and makes the values of the three types, for the years 1 to 9999.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use regex::Regex;

use crate::catalog::Dialect;
use crate::engine::Context;
use crate::engine::functions::codec;
use crate::types::{Declined, Eval, Oid, Value, decline, is_utc, oid};

/// Where the binary forms count from.
const EPOCH: DateTime = civil::datetime(2000, 1, 1, 0, 0, 0, 0);

#[derive(Clone, Copy)]
pub struct Moment {
    pub clock: DateTime,
    /// In minutes east of UTC.
    offset: i64,
}

impl Moment {
    pub fn of(cx: &Context, type_oid: Oid, value: &Value) -> Eval<Self> {
        Self::parse(&codec::output(cx, &type_oid.into(), value)?).ok_or_else(unusual)
    }

    /// These spellings mean the same under every DateStyle.
    fn parse(text: &str) -> Option<Self> {
        static ISO: LazyLock<Regex> = LazyLock::new(|| {
            let time = r"(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?(?:Z|([+-])(0\d|1[0-5])(?::([0-5]\d))?)?";
            Regex::new(&format!(r"(?-u)^(\d{{4}})-(\d\d)-(\d\d)(?:[ T]{time})?$")).expect("the pattern is valid")
        });
        let parts = ISO.captures(text)?;
        let part = |place| parts.get(place).map_or("", |part| part.as_str());
        let small = |place| part(place).parse::<i8>().unwrap_or(0);
        let (year, nanos) = (part(1).parse().ok()?, format!("{:0<9}", part(7)).parse().ok()?);
        let clock = DateTime::new(year, small(2), small(3), small(4), small(5), small(6), nanos).ok()?;
        let minutes = 60 * i64::from(small(9)) + i64::from(small(10));
        (year > 0).then_some(Self { clock, offset: if part(8) == "-" { -minutes } else { minutes } })
    }

    pub fn in_utc(self) -> Eval<DateTime> {
        shifted(self.clock, SignedDuration::from_mins(-self.offset))
    }
}

pub fn unusual() -> Declined {
    Declined::new("a date or time that is not in plain ISO form, or is out of range")
}

pub fn shifted(clock: DateTime, by: SignedDuration) -> Eval<DateTime> {
    clock.checked_add(by).map_err(|_| unusual())
}

/// The value that shows this wall clock in the session's zone.
pub fn make(cx: &Context, type_oid: Oid, clock: DateTime) -> Eval<Value> {
    let show = |name| cx.catalog.show(cx.settings, name).unwrap_or_default();
    if clock.year() < 1 || cx.catalog.dialect() != Dialect::Postgres || !show("datestyle").starts_with("ISO") {
        return Err(unusual());
    }
    let since = clock.duration_since(EPOCH);
    if type_oid == oid::DATE {
        let days = clock.date().duration_since(EPOCH.date()).as_hours() / 24;
        return Ok(Value::opaque(clock.date().to_string().as_bytes(), Some(&(days as i32).to_be_bytes())));
    }
    let zone = match type_oid {
        oid::TIMESTAMPTZ if is_utc(show("timezone")) => "+00",
        oid::TIMESTAMPTZ => return decline("a new timestamp in another zone than UTC"),
        _ => "",
    };
    let text = format!("{}{zone}", clock.strftime("%Y-%m-%d %H:%M:%S%.f"));
    Ok(Value::opaque(text.as_bytes(), Some(&(since.as_micros() as i64).to_be_bytes())))
}

pub fn input(cx: &Context, type_oid: Oid, text: &str) -> Eval<Value> {
    let moment = Moment::parse(text).ok_or_else(unusual)?;
    make(cx, type_oid, if type_oid == oid::TIMESTAMPTZ { moment.in_utc()? } else { moment.clock })
}

pub fn from_binary(cx: &Context, type_oid: Oid, bytes: &[u8]) -> Eval<Value> {
    let is_date = type_oid == oid::DATE;
    let count =
        Value::from_binary(if is_date { oid::INT4 } else { oid::INT8 }, bytes).ok_or_else(unusual)?.try_int()?;
    let since = if is_date { SignedDuration::from_hours(24 * count) } else { SignedDuration::from_micros(count) };
    make(cx, type_oid, shifted(EPOCH, since)?)
}

/// A cast among the three types keeps the wall clock.
pub fn recast(cx: &Context, from: Oid, to: Oid, value: &Value) -> Eval<Value> {
    make(cx, to, Moment::of(cx, from, value)?.clock)
}

/// JSON has a `T` before the time, and always gives the minutes of an offset.
pub fn json_text(cx: &Context, type_oid: Oid, value: &Value) -> Eval<String> {
    let Moment { clock, offset } = Moment::of(cx, type_oid, value)?;
    let (sign, hours, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60, offset.abs() % 60);
    Ok(match type_oid {
        oid::DATE => clock.date().to_string(),
        oid::TIMESTAMP => clock.to_string(),
        _ => format!("{clock}{sign}{hours:02}:{minutes:02}"),
    })
}
