//! Window functions (manual sections 4.2.8 and 9.22).

use std::ops::Range;

use super::select::Tuples;
use super::{Cursor, ENOUGH, Emit, Flow, MORE, Row, Run, sort};
use crate::engine::bound::{Computed, Key, WindowCall};
use crate::engine::functions::Body;
use crate::sql::gate::tree::{Frame, FrameUnit};
use crate::types::{Eval, Value, decline};

/// The rows of one partition, in the window's order.
struct Partition {
    /// Where each run of peers starts, and then the number of rows.
    peers: Vec<usize>,
    /// The call's inputs, row after row, and where each row's start.
    inputs: Vec<Value>,
    starts: Vec<usize>,
}

impl<'a> Run<'a> {
    /// Emits the rows in the order of the last window, as Postgres does.
    pub(super) fn windows(
        &mut self,
        windows: &'a Computed<WindowCall>,
        tuples: &Tuples<'a>,
        emit: Emit<'_, 'a>,
    ) -> Flow {
        self.cx.budget.spend(tuples.count * (2 + 4 * windows.calls.len()))?;
        let mut results = vec![Vec::with_capacity(windows.calls.len()); tuples.count];
        let mut order: Vec<usize> = (0..tuples.count).collect();
        for window in &windows.calls {
            let keys_of = |&tuple: &usize| {
                tuples.restore(self, tuple);
                self.row(&window.inputs)
            };
            let values = order.iter().map(keys_of).collect::<Eval<Vec<Row>>>()?;
            let keys = [&window.partition[..], &window.order[..]].concat();
            let sorted = sort::order(self.cx, &keys, values.len(), |place| &values[place])?;
            let values: Vec<&Row> = sorted.iter().map(|&place| &values[place]).collect();
            order = sorted.iter().map(|&place| order[place]).collect();

            for bounds in self.runs(&window.partition, &values)?.windows(2) {
                let rows = bounds[0]..bounds[1];
                let peers = self.runs(&window.order, &values[rows.clone()])?;
                let mut partition = Partition { peers, inputs: Vec::new(), starts: vec![0] };
                for &tuple in &order[rows.clone()] {
                    tuples.restore(self, tuple);
                    self.feed(&window.call, &mut partition.inputs)?;
                    partition.starts.push(partition.inputs.len());
                }
                for (&tuple, value) in order[rows].iter().zip(self.over(window, &partition)?) {
                    results[tuple].push(value);
                }
            }
        }
        for tuple in order {
            tuples.restore(self, tuple);
            self.point(windows.range, Cursor::Computed(std::mem::take(&mut results[tuple]).into()));
            if emit(self)?.is_break() {
                return ENOUGH;
            }
        }
        MORE
    }

    /// Where each run of rows with equal keys starts, and then the number of rows.
    fn runs(&self, keys: &[Key], rows: &[&Row]) -> Eval<Vec<usize>> {
        let mut starts = Vec::new();
        for place in 0..rows.len() {
            if place == 0 || sort::compare(self.cx, keys, rows[place - 1], rows[place])?.is_ne() {
                starts.push(place);
            }
        }
        starts.push(rows.len());
        Ok(starts)
    }

    fn over(&self, window: &WindowCall, partition: &Partition) -> Eval<Vec<Value>> {
        let is_aggregate = matches!(window.call.routine.resolved.body, Body::Aggregate(_));
        let (mut values, mut last_frame): (Vec<Value>, _) = (Vec::new(), None);
        for (group, peers) in partition.peers.windows(2).enumerate() {
            for row in peers[0]..peers[1] {
                let frame = partition.frame(window.frame, row, group);
                values.push(match values.last() {
                    _ if !is_aggregate => partition.function(&window.call.routine.name, row, group, &frame)?,
                    Some(last) if last_frame.as_ref() == Some(&frame) => last.clone(),
                    _ => {
                        self.cx.budget.spend(frame.len() / 2)?;
                        self.aggregate(&window.call, partition.inputs_of(&frame))?
                    }
                });
                last_frame = Some(frame);
            }
        }
        Ok(values)
    }
}

impl Partition {
    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn inputs_of(&self, rows: &Range<usize>) -> &[Value] {
        &self.inputs[self.starts[rows.start]..self.starts[rows.end]]
    }

    fn frame(&self, frame: Frame, row: usize, group: usize) -> Range<usize> {
        let edge = |distance: i32| match frame.unit {
            FrameUnit::Rows => row.saturating_add_signed(distance as isize).min(self.len()),
            FrameUnit::Range | FrameUnit::Groups => {
                self.peers[group.saturating_add_signed(distance as isize).min(self.peers.len() - 1)]
            }
        };
        let start = frame.start.map_or(0, edge);
        start..frame.end.map_or(self.len(), |distance| edge(distance + 1)).max(start)
    }

    fn function(&self, name: &str, row: usize, group: usize, frame: &Range<usize>) -> Eval<Value> {
        let (count, args) = (self.len(), self.inputs_of(&(row..row + 1)));
        let number = |number: usize| Value::Int(number as i64);
        let value_at = |row: usize| self.inputs[self.starts[row]].clone();
        let in_frame = |place: Option<usize>| place.map_or(Value::Null, value_at);
        Ok(match (name, args.get(1)) {
            ("row_number", _) => number(row + 1),
            ("rank", _) => number(self.peers[group] + 1),
            ("dense_rank", _) => number(group + 1),
            ("percent_rank", _) => Value::Float(self.peers[group] as f64 / (count - 1).max(1) as f64),
            ("cume_dist", _) => Value::Float(self.peers[group + 1] as f64 / count as f64),
            ("ntile", _) if let Value::Int(buckets @ 1..) = self.inputs[0] => {
                number(bucket(row, count, buckets as usize))
            }
            ("first_value", _) => in_frame(frame.clone().next()),
            ("last_value", _) => in_frame(frame.clone().next_back()),
            ("nth_value" | "lag" | "lead", Some(Value::Null)) => Value::Null,
            ("nth_value", Some(&Value::Int(nth @ 1..))) => in_frame(frame.clone().nth(nth as usize - 1)),
            ("lag" | "lead", distance) => {
                let distance = distance.map_or(Ok(1), Value::try_int)? as isize;
                let other = row
                    .checked_add_signed(if name == "lag" { -distance } else { distance })
                    .filter(|&other| other < count);
                other.map_or_else(|| args.get(2).cloned().unwrap_or(Value::Null), value_at)
            }
            _ => return decline(format!("{name} with this argument")),
        })
    }
}

/// The first buckets take one more row each, until the remainder is used up.
fn bucket(row: usize, count: usize, buckets: usize) -> usize {
    let (size, larger) = (count / buckets, count % buckets);
    match row.checked_sub(larger * (size + 1)) {
        None => row / (size + 1) + 1,
        Some(rest) => larger + rest / size + 1,
    }
}
