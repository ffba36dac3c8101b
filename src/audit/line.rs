//! Renders records as lines of JSON. This runs for every statement, so whatever repeats is rendered once.

use std::fmt::NumBuffer;
use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;

use super::mask::{Literals, mask};
use super::{Statement, VERSION, micros};

/// Longer statements are cut.
const MAX_SQL_BYTES: usize = 64 * 1024;
/// For names and reasons, which a client that has not logged in can choose.
const MAX_LABEL_BYTES: usize = 512;
/// No line is longer: JSON turns a byte into six at most.
pub(super) const MAX_LINE_BYTES: usize = 8 * MAX_SQL_BYTES;

/// Who sent a statement. Made once for a connection, and again if its application name changes.
#[derive(Clone)]
pub struct Origin {
    pub(super) agent: Arc<str>,
    fields: Arc<[u8]>,
}

impl Origin {
    /// For upkeep, `agent` is the warehouse role and there is no address.
    pub fn new(agent: &str, connection: u64, address: Option<SocketAddr>, application: &str) -> Self {
        let mut fields = Vec::new();
        label(&mut fields, r#","agent":"#, Some(agent));
        number(&mut fields, r#","connection":"#, connection);
        label(&mut fields, r#","client_address":"#, address.map(|address| address.to_string()).as_deref());
        label(&mut fields, r#","application":"#, Some(application));
        Self { agent: agent.into(), fields: fields.into() }
    }
}

/// Bytes that every line of this agent holds, to find them without parsing the others.
pub(super) fn agent_field(agent: &str) -> Vec<u8> {
    let mut field = Vec::new();
    label(&mut field, r#""agent":"#, Some(agent));
    field
}

/// Times are in microseconds since the epoch.
#[derive(Default)]
pub(super) struct Renderer {
    line: Vec<u8>,
    /// A line up to the decimal point of its time, which is within `second`.
    opening: String,
    second: Option<u64>,
}

impl Renderer {
    pub fn statement(&mut self, now: u64, origin: &Origin, statement: &Statement, literals: Literals) -> &[u8] {
        let duration = micros(statement.duration);
        let line = self.begin(now.saturating_sub(duration), "statement", origin);

        let is_cut = statement.sql.len() > MAX_SQL_BYTES;
        let kept = String::from_utf8_lossy(&statement.sql[..statement.sql.len().min(MAX_SQL_BYTES)]);
        let masked = mask(&kept, literals.refine_for(statement.sql, statement.sqlstate), is_cut);
        let sql = &masked[..masked.floor_char_boundary(MAX_SQL_BYTES)];
        text(line, r#","sql":"#, sql);
        if is_cut || sql.len() < masked.len() {
            number(line, r#","sql_cut_from":"#, statement.sql.len() as u64);
        }

        word(line, r#","route":""#, statement.route.as_str());
        label(line, r#","reason":"#, Some(statement.reason));
        number(line, r#","rows":"#, statement.rows);
        number(line, r#","bytes":"#, statement.bytes);
        number(line, r#","duration_us":"#, duration);
        label(line, r#","sqlstate":"#, statement.sqlstate);
        if let Some(age) = statement.age {
            number(line, r#","age_ms":"#, micros(age) / 1000);
        }
        if let Some(observed) = &statement.observed {
            word(line, r#","observed":{"route":""#, observed.route.as_str());
            label(line, r#","mismatch":"#, observed.mismatch);
            line.push(b'}');
        }
        line.extend_from_slice(b"}\n");
        line
    }

    pub fn login(&mut self, now: u64, origin: &Origin, refusal: Option<(&str, &str)>) -> &[u8] {
        let line = self.begin(now, if refusal.is_some() { "login_refused" } else { "login" }, origin);
        label(line, r#","reason":"#, Some(refusal.map_or("logged in", |(_, reason)| reason)));
        label(line, r#","sqlstate":"#, refusal.map(|(sqlstate, _)| sqlstate));
        line.extend_from_slice(b"}\n");
        line
    }

    fn begin(&mut self, time: u64, event: &str, origin: &Origin) -> &mut Vec<u8> {
        let (second, fraction) = (time / 1_000_000, time % 1_000_000);
        if self.second != Some(second) {
            let whole = Timestamp::from_second(second as i64).unwrap_or(Timestamp::MAX);
            self.opening = format!(r#"{{"version":{VERSION},"time":"{}."#, whole.strftime("%Y-%m-%dT%H:%M:%S"));
            self.second = Some(second);
        }
        let line = &mut self.line;
        line.clear();
        line.extend_from_slice(self.opening.as_bytes());
        // The added million pads the fraction with zeros.
        line.extend_from_slice(&(1_000_000 + fraction).format_into(&mut NumBuffer::new()).as_bytes()[1..]);
        word(line, r#"Z","event":""#, event);
        line.extend_from_slice(&origin.fields);
        line
    }
}

fn number(line: &mut Vec<u8>, key: &str, value: u64) {
    line.extend_from_slice(key.as_bytes());
    line.extend_from_slice(value.format_into(&mut NumBuffer::new()).as_bytes());
}

/// A string that needs no escaping. `key` ends with its opening quote.
fn word(line: &mut Vec<u8>, key: &str, value: &str) {
    line.extend_from_slice(key.as_bytes());
    line.extend_from_slice(value.as_bytes());
    line.push(b'"');
}

fn text(line: &mut Vec<u8>, key: &str, value: &str) {
    line.extend_from_slice(key.as_bytes());
    serde_json::to_writer(line, value).expect("a string can be written to memory");
}

fn label(line: &mut Vec<u8>, key: &str, value: Option<&str>) {
    match value {
        Some(value) => text(line, key, &value[..value.floor_char_boundary(MAX_LABEL_BYTES)]),
        None => {
            line.extend_from_slice(key.as_bytes());
            line.extend_from_slice(b"null");
        }
    }
}
