//! Stored rows, held by column. Each distinct value is kept once, so a catalog stays small and a
//! test on one column runs once for each distinct value.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::{Oid, Value};
use crate::wire::Field;

#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl Table {
    /// An estimate of the memory that the cells take, without the indexes built on demand.
    pub fn heap_bytes(&self) -> usize {
        let of_column = |column: &Column| {
            let Cells { dictionary, codes, .. } = &*column.cells;
            let values = size_of_val(&dictionary[..]) + dictionary.iter().map(Value::heap_bytes).sum::<usize>();
            size_of::<Column>() + size_of::<Cells>() + column.field.name.len() + values + size_of_val(&codes[..])
        };
        self.columns.iter().map(of_column).sum()
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub field: Field,
    /// As declared, so it can be a domain where the field has the base type.
    pub declared_type: Oid,
    pub collation: Oid,
    pub keeping: Keeping,
    pub cells: Arc<Cells>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    Exact,
    /// Changes without a commit, so it expires by age alone.
    Estimate,
    /// Live or secret: the cells are all NULL, and a query that uses the column is declined.
    Withheld,
}

#[derive(Debug)]
pub struct Cells {
    dictionary: Vec<Value>,
    codes: Vec<u32>,
    /// The dictionary is in the warehouse's own ORDER BY order, NULL aside.
    sorted: bool,
    index: OnceLock<Index>,
}

/// The rows of each code, as runs of one list.
#[derive(Debug)]
struct Index {
    code_of: HashMap<Value, u32>,
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Cells {
    pub fn get(&self, row: usize) -> &Value {
        &self.dictionary[self.codes[row] as usize]
    }

    pub fn dictionary(&self) -> &[Value] {
        &self.dictionary
    }

    /// For each row, the place of its value in the dictionary.
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// Whether comparing codes orders the values as the warehouse does.
    pub fn is_sorted(&self) -> bool {
        self.sorted
    }

    /// The rows that hold exactly this value, in order. The first call builds the index.
    pub fn rows_with(&self, value: &Value) -> &[u32] {
        let code = self.index().code_of.get(value);
        code.map_or(&[], |&code| self.rows_with_code(code))
    }

    pub fn rows_with_code(&self, code: u32) -> &[u32] {
        let Index { starts, rows, .. } = self.index();
        &rows[starts[code as usize] as usize..starts[code as usize + 1] as usize]
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut starts = vec![0; self.dictionary.len() + 1];
            for &code in &self.codes {
                starts[code as usize + 1] += 1;
            }
            for code in 1..starts.len() {
                starts[code] += starts[code - 1];
            }
            let mut next = starts.clone();
            let mut rows = vec![0; self.codes.len()];
            for (row, &code) in (0..).zip(&self.codes) {
                rows[next[code as usize] as usize] = row;
                next[code as usize] += 1;
            }
            let code_of = self.dictionary.iter().cloned().zip(0..).collect();
            Index { code_of, starts, rows }
        })
    }

    /// `None` if a code is outside the dictionary, whose values must be distinct.
    pub fn from_parts(dictionary: Vec<Value>, codes: Vec<u32>) -> Option<Self> {
        let fits = codes.iter().all(|&code| (code as usize) < dictionary.len());
        fits.then(|| Self { dictionary, codes, sorted: false, index: OnceLock::new() })
    }
}

#[derive(Default)]
pub struct CellsBuilder {
    code_of: HashMap<Value, u32>,
    dictionary: Vec<Value>,
    codes: Vec<u32>,
}

impl CellsBuilder {
    pub fn push(&mut self, value: Value) {
        let code = *self.code_of.entry(value).or_insert_with_key(|value| {
            self.dictionary.push(value.clone());
            self.dictionary.len() as u32 - 1
        });
        self.codes.push(code);
    }

    /// `sorted` says that the values were pushed in the warehouse's ORDER BY order.
    pub fn finish(mut self, sorted: bool) -> Cells {
        self.dictionary.shrink_to_fit();
        self.codes.shrink_to_fit();
        Cells { dictionary: self.dictionary, codes: self.codes, sorted, index: OnceLock::new() }
    }
}

impl FromIterator<Value> for Cells {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut builder = CellsBuilder::default();
        values.into_iter().for_each(|value| builder.push(value));
        builder.finish(false)
    }
}
