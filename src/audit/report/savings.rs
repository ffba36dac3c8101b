//! Replays the log against a warehouse that suspends when idle, with the proxy and without it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::Activity;
use crate::audit::{Event, Record, Route, micros};

/// A record is written when its statement ends, so a long one reaches back over earlier records. This
/// many of the latest waking periods stay open to be merged.
const OPEN_PERIODS: usize = 50_000;

/// How the warehouse bills.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub suspend_after: Duration,
    /// For each wake-up.
    pub minimum_billed: Duration,
    pub price_per_hour: Option<f64>,
}

impl From<&crate::config::Warehouse> for Model {
    fn from(warehouse: &crate::config::Warehouse) -> Self {
        Self {
            suspend_after: warehouse.suspend_after,
            minimum_billed: warehouse.minimum_billed,
            price_per_hour: warehouse.price_per_hour,
        }
    }
}

/// What the warehouse does, or how much less of it. A negative saving is a cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Usage {
    pub statements: i64,
    pub wake_ups: i64,
    /// As billed.
    pub awake_seconds: f64,
    pub cost: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Savings {
    /// Always true: only the statements are counted, and the rest comes from the model.
    pub estimate: bool,
    /// Some of it was only observed, and would have been saved.
    pub would_be: bool,
    pub suspend_after_seconds: f64,
    pub minimum_billed_seconds: f64,
    pub price_per_hour: Option<f64>,
    pub without_proxy: Usage,
    /// Upkeep included.
    pub with_proxy: Usage,
    pub saved: Usage,
    /// For the chart: without the proxy and with it, the share of each bucket that is spent awake.
    #[serde(skip)]
    pub(super) awake: Option<[Vec<f64>; 2]>,
}

/// Without the proxy, and with it.
pub(super) fn reaches_warehouse(record: &Record) -> [bool; 2] {
    match (record.event, record.intended_route()) {
        (Event::Login, _) => [true, false],
        // Nobody can say what an agent would have run in place of a tool, so it is credited with nothing.
        (Event::LoginRefused, _) | (_, None | Some(Route::Tool)) => [false, false],
        (_, Some(Route::Upkeep)) => [false, true],
        // Nor is a statement that was turned away, perhaps because the warehouse was down.
        (_, Some(route)) if route.is_local() => [record.sqlstate.is_none(), false],
        _ => [true, true],
    }
}

pub(super) struct Replay {
    model: Model,
    without_proxy: Timeline,
    with_proxy: Timeline,
    would_be: bool,
}

impl Replay {
    pub fn new(model: Model) -> Self {
        Self { model, without_proxy: Timeline::default(), with_proxy: Timeline::default(), would_be: false }
    }

    pub fn add(&mut self, record: &Record) {
        self.would_be |= record.observed.is_some();
        let [without_proxy, with_proxy] = reaches_warehouse(record);
        if without_proxy {
            self.without_proxy.add(record, &self.model);
        }
        if with_proxy {
            self.with_proxy.add(record, &self.model);
        }
    }

    pub fn savings(&self, activity: &Activity) -> Savings {
        let (without, with) = (self.without_proxy.usage(&self.model), self.with_proxy.usage(&self.model));
        Savings {
            estimate: true,
            would_be: self.would_be,
            suspend_after_seconds: self.model.suspend_after.as_secs_f64(),
            minimum_billed_seconds: self.model.minimum_billed.as_secs_f64(),
            price_per_hour: self.model.price_per_hour,
            without_proxy: without,
            with_proxy: with,
            saved: Usage {
                statements: without.statements - with.statements,
                wake_ups: without.wake_ups - with.wake_ups,
                awake_seconds: without.awake_seconds - with.awake_seconds,
                cost: without.cost.zip(with.cost).map(|(without, with)| without - with),
            },
            awake: self.without_proxy.shares(activity).zip(self.with_proxy.shares(activity)).map(Into::into),
        }
    }
}

/// When one warehouse is awake. Times are in microseconds since the epoch.
#[derive(Default)]
struct Timeline {
    statements: i64,
    /// From waking to suspending. No two touch.
    open: BTreeMap<u64, u64>,
    closed_periods: i64,
    closed_billed: u64,
    closed_until: u64,
}

impl Timeline {
    fn add(&mut self, record: &Record, model: &Model) {
        self.statements += i64::from(record.event == Event::Statement);
        let began = u64::try_from(record.time.as_microsecond()).unwrap_or(0);
        let mut end = began.saturating_add(record.duration_us).saturating_add(micros(model.suspend_after));
        if end < self.closed_until {
            return;
        }
        let mut start = began.max(self.closed_until);
        while let Some((&from, &to)) = self.open.range(..=end).next_back().filter(|(_, to)| **to >= start) {
            self.open.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.open.insert(start, end);
        if self.open.len() > OPEN_PERIODS
            && let Some((from, to)) = self.open.pop_first()
        {
            self.closed_periods += 1;
            self.closed_billed = self.closed_billed.saturating_add(billed(from, to, model));
            self.closed_until = to;
        }
    }

    /// `None` once the earliest periods are only a total.
    fn shares(&self, activity: &Activity) -> Option<Vec<f64>> {
        let width = activity.bucket_seconds as u64 * 1_000_000;
        let share = |second: i64| {
            let start = u64::try_from(second).unwrap_or(0) * 1_000_000;
            let periods = self.open.range(..start + width).rev().take_while(|(_, to)| **to > start);
            periods.map(|(&from, &to)| to.min(start + width) - from.max(start)).sum::<u64>() as f64 / width as f64
        };
        (self.closed_periods == 0).then(|| activity.slots().map(share).collect())
    }

    fn usage(&self, model: &Model) -> Usage {
        let periods = self.open.iter().map(|(&from, &to)| billed(from, to, model));
        let awake_seconds = periods.fold(self.closed_billed, u64::saturating_add) as f64 / 1e6;
        Usage {
            statements: self.statements,
            wake_ups: self.closed_periods + self.open.len() as i64,
            awake_seconds,
            cost: model.price_per_hour.map(|price| price * awake_seconds / 3600.0),
        }
    }
}

fn billed(from: u64, to: u64, model: &Model) -> u64 {
    (to - from).max(micros(model.minimum_billed))
}
