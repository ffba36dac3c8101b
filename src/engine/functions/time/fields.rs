//! Takes dates and times apart, truncates them, and counts days.

use bigdecimal::BigDecimal;
use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};

use super::moment::{Moment, make, shifted, unusual};
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline, is_utc, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("extract(text,date)", extract),
    Function::scalar("extract(text,timestamp)", extract),
    Function::scalar("extract(text,timestamptz)", extract),
    Function::scalar("date_part(text,date)", extract),
    Function::scalar("date_part(text,timestamp)", extract),
    Function::scalar("date_part(text,timestamptz)", extract),
    Function::scalar("date_trunc(text,timestamp)", truncate),
    Function::scalar("date_trunc(text,timestamptz)", truncate),
    Function::scalar("timezone(text,timestamp)", at_time_zone),
    Function::scalar("timezone(text,timestamptz)", at_time_zone),
    Function::scalar("date_pli(date,int4)", |call, a| add_days(call, a, a[1].try_int()?)),
    Function::scalar("date_mii(date,int4)", |call, a| add_days(call, a, -a[1].try_int()?)),
    Function::scalar("date_mi(date,date)", |call, a| {
        Ok(Value::Int(argument(call, a, 0)?.clock.duration_since(argument(call, a, 1)?.clock).as_hours() / 24))
    }),
    Function::scalar("make_date(int4,int4,int4)", |call, a| {
        let text = format!("{:04}-{:02}-{:02}", a[0].try_int()?, a[1].try_int()?, a[2].try_int()?);
        super::input(call.cx, oid::DATE, &text)
    }),
];

const MICROS: i64 = 1_000_000;

pub fn argument(call: &Call, arguments: &[Value], place: usize) -> Eval<Moment> {
    Moment::of(call.cx, call.ty(place).oid, &arguments[place])
}

fn returned(call: &Call, clock: DateTime) -> Eval<Value> {
    make(call.cx, call.resolved.returns.oid, clock)
}

pub fn quarter(clock: DateTime) -> i8 {
    (clock.month() + 2) / 3
}

/// `extract` gives a `numeric`, and takes a date to have no time. `date_part` gives a `float8`.
fn extract(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (moment, is_exact) = (argument(call, arguments, 1)?, call.resolved.returns.oid == oid::NUMERIC);
    let (clock, has_time) = (moment.clock, call.ty(1).oid != oid::DATE || !is_exact);
    let fraction = i64::from(clock.subsec_nanosecond() / 1000);
    let number = |number: i64, scale| match scale {
        _ if is_exact => Value::numeric(BigDecimal::new(number.into(), scale)),
        0 => Value::Float(number as f64),
        _ => Value::Float(number as f64 / MICROS as f64),
    };
    let whole = match &*arguments[0].try_str()?.to_ascii_lowercase() {
        "year" => clock.year(),
        "isoyear" => clock.iso_week_date().year(),
        "quarter" => quarter(clock).into(),
        "month" => clock.month().into(),
        "week" => clock.iso_week_date().week().into(),
        "day" => clock.day().into(),
        "doy" => clock.day_of_year(),
        "dow" => clock.weekday().to_sunday_zero_offset().into(),
        "isodow" => clock.weekday().to_monday_one_offset().into(),
        "hour" if has_time => clock.hour().into(),
        "minute" if has_time => clock.minute().into(),
        "second" if has_time && (is_exact || fraction == 0) => {
            return Ok(number(i64::from(clock.second()) * MICROS + fraction, 6));
        }
        "epoch" => {
            let since = moment.in_utc()?.duration_since(civil::datetime(1970, 1, 1, 0, 0, 0, 0));
            return Ok(if has_time { number(since.as_micros() as i64, 6) } else { number(since.as_secs(), 0) });
        }
        _ => return decline("this field of a date or time"),
    };
    Ok(number(whole.into(), 0))
}

fn truncate(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let clock = argument(call, arguments, 1)?.clock;
    let date = clock.date();
    let start = match &*arguments[0].try_str()?.to_ascii_lowercase() {
        "year" => date.first_of_year().into(),
        "quarter" => Date::new(date.year(), 3 * quarter(clock) - 2, 1).map_err(|_| unusual())?.into(),
        "month" => date.first_of_month().into(),
        "week" => shifted(date.into(), days(-i64::from(date.weekday().to_monday_zero_offset())))?,
        "day" => date.into(),
        "hour" => date.at(clock.hour(), 0, 0, 0),
        "minute" => date.at(clock.hour(), clock.minute(), 0, 0),
        "second" => date.at(clock.hour(), clock.minute(), clock.second(), 0),
        _ => return decline("this field of a date or time"),
    };
    returned(call, start)
}

fn at_time_zone(call: &Call, arguments: &[Value]) -> Eval<Value> {
    if !is_utc(&arguments[0].try_str()?.replace("utc", "UTC")) {
        return decline("another time zone than UTC");
    }
    returned(call, argument(call, arguments, 1)?.in_utc()?)
}

fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

fn add_days(call: &Call, arguments: &[Value], count: i64) -> Eval<Value> {
    returned(call, shifted(argument(call, arguments, 0)?.clock, days(count))?)
}
