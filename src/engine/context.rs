//! What a query runs against, and how much work it may do.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::catalog::Catalog;
use crate::store::Store;
use crate::types::{Declined, Eval, Oid, Remedy, Settings, Value, decline};

pub struct Context<'a> {
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub tools: &'a dyn Tools,
    pub budget: &'a Budget,
}

/// Counted in steps of about one row visited or 16 bytes built, so it bounds memory as well as time.
pub struct Budget {
    left: Cell<u64>,
    /// Present off the connection threads, where a client can cancel.
    cancelled: Option<Arc<AtomicBool>>,
}

impl Budget {
    /// For a thread that other clients share: about a millisecond.
    pub fn inline() -> Self {
        Self { left: Cell::new(60_000), cancelled: None }
    }

    /// For a thread of the query's own: a few tenths of a second.
    pub fn background(cancelled: Arc<AtomicBool>) -> Self {
        Self { left: Cell::new(10_000_000), cancelled: Some(cancelled) }
    }

    #[inline]
    pub fn spend(&self, steps: usize) -> Eval<()> {
        let cancelled = self.cancelled.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed));
        match self.left.get().checked_sub(steps as u64) {
            Some(left) if !cancelled => {
                self.left.set(left);
                Ok(())
            }
            _ => self.may_block().and(decline("over the work budget")),
        }
    }

    pub fn get_remaining_steps(&self) -> usize {
        self.left.get() as usize
    }

    /// Call before slow work or disk I/O. Inline, it has the statement run again in the background.
    pub fn may_block(&self) -> Eval<()> {
        match self.cancelled {
            Some(_) => Ok(()),
            None => Err(Declined::with("needs a thread of its own", Remedy::Background)),
        }
    }
}

/// The virtual `scout` schema.
pub trait Tools {
    fn signature(&self, name: &str) -> Option<&'static Signature>;

    /// Gets one value for each parameter, defaults filled in; a variadic one takes the rest.
    fn call(&self, name: &str, arguments: &[Value], cx: &Context) -> Eval<Vec<Vec<Value>>>;
}

pub struct Signature {
    /// `None` for a relation such as `scout.status`, which is named without brackets.
    pub parameters: Option<&'static [ToolParameter]>,
    pub variadic: bool,
    /// The call stores something, so it must run exactly once.
    pub writes: bool,
    /// Of type `text`, `int4`, `int8`, `float8` or `bool`.
    pub columns: &'static [(&'static str, Oid)],
}

pub struct ToolParameter {
    pub name: &'static str,
    /// `text`, `int4` or `int8`.
    pub type_oid: Oid,
    /// In text format.
    pub default: Option<&'static str>,
}
