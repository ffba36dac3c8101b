//! Statements by route over time, in buckets that widen as the period grows.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::audit::{ByRoute, Route};

const MAX_BUCKETS: i64 = 120;
/// So that a short period does not get bars as wide as the page.
const MIN_SLOTS: i64 = 24;
/// In seconds. Each divides the next, so that buckets merge exactly. Beyond a day they double.
const WIDTHS: [i64; 13] = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400];

#[derive(Clone, Debug, Serialize)]
pub struct Activity {
    pub bucket_seconds: i64,
    /// The order of each bucket's counts.
    pub routes: ByRoute<Route>,
    /// By the Unix time at which they start. Empty ones are left out.
    pub buckets: BTreeMap<i64, Bucket>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Bucket {
    pub routes: ByRoute<u64>,
    /// Those that reach the warehouse without the proxy, and with it.
    #[serde(skip)]
    pub(super) sent: [u64; 2],
}

impl Bucket {
    fn absorb(&mut self, other: Self) {
        let totals = self.routes.iter_mut().chain(&mut self.sent);
        totals.zip(other.routes.into_iter().chain(other.sent)).for_each(|(total, count)| *total += count);
    }
}

impl Default for Activity {
    fn default() -> Self {
        Self { bucket_seconds: WIDTHS[0], routes: Route::ALL, buckets: BTreeMap::new() }
    }
}

impl Activity {
    pub(super) fn add(&mut self, time: jiff::Timestamp, route: Route, sent: [bool; 2]) {
        let mut one = Bucket { sent: sent.map(u64::from), ..Bucket::default() };
        one.routes[route as usize] = 1;
        self.bucket(time.as_second()).absorb(one);
        while self.len() > MAX_BUCKETS {
            let width = self.bucket_seconds;
            self.bucket_seconds = WIDTHS.into_iter().find(|&wider| wider > width).unwrap_or(2 * width);
            for (start, counts) in std::mem::take(&mut self.buckets) {
                self.bucket(start).absorb(counts);
            }
        }
    }

    fn bucket(&mut self, second: i64) -> &mut Bucket {
        self.buckets.entry(second - second.rem_euclid(self.bucket_seconds)).or_default()
    }

    pub(super) fn at(&self, start: i64) -> Bucket {
        self.buckets.get(&start).copied().unwrap_or_default()
    }

    /// When each bucket of a chart starts, empty ones included.
    pub(super) fn slots(&self) -> impl Iterator<Item = i64> {
        let last = self.buckets.last_key_value().map_or(0, |(&start, _)| start);
        (0..self.len().max(MIN_SLOTS)).rev().map(move |back| last - back * self.bucket_seconds)
    }

    /// From the first bucket to the last, empty ones included.
    fn len(&self) -> i64 {
        let ends = self.buckets.first_key_value().zip(self.buckets.last_key_value());
        ends.map_or(0, |((first, _), (last, _))| (last - first) / self.bucket_seconds + 1)
    }
}
