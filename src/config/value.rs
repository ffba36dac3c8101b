//! Single values: from the text of a setting to its type.
//!
//! No message quotes the text. A slip in the file can put a secret in any value.

use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;
use itertools::Itertools;

/// The error completes a sentence that starts with the setting's name.
pub type Parsed<T> = Result<T, String>;

/// Long enough for any purpose, and short enough to add to a clock without overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// `host:port`, or a bare port on loopback.
pub fn parse_address(text: &str) -> Parsed<SocketAddr> {
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "must be an address and a port, such as 127.0.0.1:6543".into())
}

pub fn text(text: &str) -> Parsed<String> {
    if text.is_empty() || text.contains('\0') {
        return Err("must not be empty or hold a NUL".into());
    }
    Ok(text.to_owned())
}

pub fn flag(text: &str) -> Parsed<bool> {
    let words = [("true", true), ("yes", true), ("on", true), ("false", false), ("no", false), ("off", false)];
    choice(text, &words).map_err(|_| "must be true or false".into())
}

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
    found.map(|(_, value)| *value).ok_or_else(|| format!("must be one of {}", choices.iter().map(|c| c.0).join(", ")))
}

pub fn count<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Parsed<T>
where
    T: std::str::FromStr + PartialOrd + Display,
{
    move |text| {
        let number = text.trim().replace('_', "").parse().ok().filter(|number| range.contains(number));
        number
            .ok_or_else(|| format!("must be a whole number from {} to {}, in digits only", range.start(), range.end()))
    }
}

pub fn price(text: &str) -> Parsed<f64> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| "must be a number such as 2.50, without a currency".into())
}

pub fn duration(text: &str) -> Parsed<Duration> {
    // humantime reads "5M" as five months, which nobody who writes it means.
    if text.trim_end().strip_suffix('M').is_some_and(|rest| !rest.ends_with(char::is_alphabetic)) {
        return Err("ends in an ambiguous M; write m for minutes, or a number of days such as 90d".into());
    }
    let parsed = humantime::parse_duration(&text.trim().to_lowercase()).ok().filter(|duration| *duration <= LONGEST);
    parsed.ok_or_else(|| "must be a duration with a unit, such as 500ms, 60s, 5m, 1h or 30d, under 100 years".into())
}

/// A duration that Postgres can take as a timeout: zero would mean none at all.
pub fn timeout(text: &str) -> Parsed<Duration> {
    let range = Duration::from_millis(1)..=Duration::from_secs(24 * 24 * 3600);
    Some(duration(text)?).filter(|duration| range.contains(duration)).ok_or_else(|| "must be from 1ms to 24d".into())
}

pub fn size(range: RangeInclusive<u64>) -> impl Fn(&str) -> Parsed<u64> {
    move |text| {
        let bytes = text.trim().parse::<ByteSize>().ok().map(|size| size.0).filter(|bytes| range.contains(bytes));
        let (least, most) = (ByteSize(*range.start()), ByteSize(*range.end()));
        bytes.ok_or_else(|| format!("must be a size such as 64MiB, from {least} to {most}"))
    }
}
