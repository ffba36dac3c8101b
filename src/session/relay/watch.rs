//! Looks into the reply to one chunk. No other chunk is sent meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{BufMut, BytesMut};

use super::Comparison;
use super::overflow::Limit;
use crate::route::{Description, Reservation};
use crate::session::Session;
use crate::types::Oid;
use crate::wire::{Field, Frame, backend};

/// No watch holds more rows than this.
const MAX_KEPT_BYTES: usize = 16 << 20;

pub struct Watch {
    pub(super) purpose: Purpose,
    pub(super) seen: Seen,
}

pub(super) enum Purpose {
    /// For the replay cache.
    Recording(Reservation),
    Comparing(Comparison),
    Limiting(Limit),
    /// Fetching, as text, the first rows of a peek that overflowed.
    Previewing(Limit),
    ReadingSettings {
        then_release: bool,
        started: Instant,
    },
}

#[derive(Default)]
pub(super) struct Seen {
    parameters: Option<Vec<Oid>>,
    pub fields: Option<Vec<Field>>,
    /// DataRow messages.
    pub rows: BytesMut,
    /// Of all rows, kept or not.
    pub count: u64,
    completed: bool,
    /// There was an error or a notice, or more than can be kept.
    pub spoilt: bool,
}

/// What happens to a row, as decided from its header.
#[derive(PartialEq, Eq)]
pub(super) enum RowFate {
    Passes,
    Dropped,
    /// The watch sees it once all of it has arrived.
    Examined,
}

impl Watch {
    pub(super) fn new(purpose: Purpose) -> Box<Self> {
        Box::new(Self { purpose, seen: Seen::default() })
    }

    pub fn recording(reservation: Reservation) -> Box<Self> {
        Self::new(Purpose::Recording(reservation))
    }

    pub fn comparing(comparison: Comparison) -> Box<Self> {
        Self::new(Purpose::Comparing(comparison))
    }

    pub(super) fn reading_settings(then_release: bool) -> Box<Self> {
        Self::new(Purpose::ReadingSettings { then_release, started: Instant::now() })
    }

    pub fn is_rehearsed(&self) -> bool {
        matches!(&self.purpose, Purpose::Comparing(comparison) if comparison.rehearsed)
    }

    /// A peek's rows that have outgrown memory are let go to `out`.
    pub(super) fn fate_of_row(&mut self, size: usize, out: &mut BytesMut) -> RowFate {
        let seen = &mut self.seen;
        let fits = |limit: usize| seen.rows.len() + size <= limit;
        let fate = match &mut self.purpose {
            Purpose::Recording(reservation) if seen.spoilt || !fits(reservation.largest) => RowFate::Passes,
            Purpose::Limiting(limit) if seen.count >= limit.max_rows => RowFate::Dropped,
            Purpose::Limiting(limit) if limit.spilled => RowFate::Passes,
            _ if fits(MAX_KEPT_BYTES) => return RowFate::Examined,
            Purpose::Limiting(limit) => {
                limit.spilled = true;
                out.put_slice(&seen.rows);
                RowFate::Passes
            }
            Purpose::Recording(_) | Purpose::Comparing(_) => RowFate::Passes,
            Purpose::Previewing(_) | Purpose::ReadingSettings { .. } => RowFate::Dropped,
        };
        seen.spoilt = true;
        seen.count += 1;
        fate
    }

    /// Returns whether the frame may go on to the client now.
    pub(super) fn see(&mut self, frame: Frame) -> bool {
        if let Purpose::Comparing(comparison) = &mut self.purpose {
            comparison.see(frame);
            return true;
        }
        let seen = &mut self.seen;
        match frame.tag() {
            b't' => seen.parameters = backend::read_parameter_description(frame),
            b'T' => seen.fields = backend::read_row_description(frame),
            b'D' => {
                seen.rows.put_slice(frame.0);
                seen.count += 1;
            }
            b'C' => seen.completed = true,
            b'E' | b's' => seen.spoilt = true,
            b'N' => seen.spoilt |= matches!(self.purpose, Purpose::Recording(_)),
            _ => {}
        }
        !matches!((&self.purpose, frame.tag()), (Purpose::Limiting(_), b'D' | b'C'))
    }
}

impl Session {
    /// How long the session has been waiting for its settings to be read back, if it is waiting for that.
    pub fn get_read_back_duration(&self) -> Option<Duration> {
        match self.remote.watch.as_ref()?.purpose {
            Purpose::ReadingSettings { started, .. } => Some(started.elapsed()),
            _ => None,
        }
    }

    /// The last reply to the watched chunk has arrived.
    pub(super) fn end_watch(&mut self) {
        let Some(Watch { purpose, seen }) = self.remote.watch.take().map(|watch| *watch) else { return };
        match purpose {
            Purpose::Recording(reservation) => {
                let is_whole =
                    if reservation.is_for_description() { seen.parameters.is_some() } else { seen.completed };
                if let Some(fields) = seen.fields.filter(|_| is_whole && !seen.spoilt) {
                    let description = Arc::new(Description { fields, parameters: seen.parameters });
                    self.router.remember(reservation, description, seen.rows.freeze(), seen.count);
                }
            }
            Purpose::Limiting(limit) => self.finish_peek(limit, &seen),
            Purpose::Previewing(limit) => self.fail_peek(&limit, &seen),
            Purpose::ReadingSettings { then_release, .. } => {
                self.adopt_settings(&seen);
                if then_release {
                    self.release();
                }
            }
            Purpose::Comparing(_) => {}
        }
    }
}
