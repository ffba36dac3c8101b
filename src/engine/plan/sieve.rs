//! Conditions on one column, which are tested once for each of its distinct values.

use std::cell::Cell;

use super::Planner;
use crate::engine::bound::{Expr, Op, Scan};
use crate::types::{Cells, Eval};

pub struct Sieve<'a> {
    test: &'a Expr,
    cells: &'a Cells,
    verdicts: Vec<Cell<Option<bool>>>,
    /// For LIKE and ILIKE, text that a match must contain in one case or another.
    fragment: Option<String>,
}

impl<'a> Sieve<'a> {
    /// `holds` tests the condition on this row.
    #[inline]
    pub fn passes(&self, row: u32, holds: impl FnOnce(&'a Expr) -> Eval<bool>) -> Eval<bool> {
        let code = self.cells.codes()[row as usize] as usize;
        if let Some(verdict) = self.verdicts[code].get() {
            return Ok(verdict);
        }
        let verdict = !self.lacks_fragment(code) && holds(self.test)?;
        self.verdicts[code].set(Some(verdict));
        Ok(verdict)
    }

    /// Outside ASCII, another letter may fold to one of the fragment's.
    fn lacks_fragment(&self, code: usize) -> bool {
        let (Some(fragment), Some(text)) = (&self.fragment, self.cells.dictionary()[code].as_str()) else {
            return false;
        };
        let mut windows = text.as_bytes().windows(fragment.len());
        !windows.any(|window| window.eq_ignore_ascii_case(fragment.as_bytes())) && text.is_ascii()
    }
}

impl<'a> Planner<'a, '_> {
    /// One that can fail stays behind the conditions that may guard it.
    pub(super) fn sieve(&self, scan: &Scan, test: &'a Expr) -> Option<Sieve<'a>> {
        let table = self.indexed(scan).filter(|_| !test.partial)?;
        let [slot] = test.slots(&self.statement.queries)[..] else { return None };
        let cells = &*table.columns.get(slot.column)?.cells;
        let (distinct, fragment) = (cells.dictionary().len(), self.fragment(test));
        let helps = distinct < table.rows || fragment.is_some();
        helps.then(|| Sieve { test, cells, verdicts: vec![Cell::new(None); distinct], fragment })
    }

    fn fragment(&self, test: &Expr) -> Option<String> {
        let (Op::Call(routine), [text, pattern]) = (&test.op, &test.args[..]) else { return None };
        let is_like = matches!(&*routine.name, "~~" | "~~*") && text.slot().is_some();
        let pattern = self.inputs.get(pattern).filter(|_| is_like)?.as_str()?;
        let fragments = pattern.split(|character: char| matches!(character, '%' | '_' | '\\') || !character.is_ascii());
        fragments.max_by_key(|fragment| fragment.len()).filter(|fragment| !fragment.is_empty()).map(str::to_owned)
    }
}
