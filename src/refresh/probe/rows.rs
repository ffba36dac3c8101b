//! Reads values: a relation's first rows, and a column's complete list.

use std::sync::Arc;

use itertools::Itertools;

use super::{Conditions, Prober, Reading, column_name, table_name};
use crate::catalog::{Attribute, Dialect, Relation, RelationKind};
use crate::profile::{Distinct, Rendering, Sample, has_binary_form};
use crate::store::{Fetched, Probed};
use crate::types::Value;
use crate::upstream::{Error, Query};
use crate::wire::{Format, Formats};

/// Manual appendix K.
const MAX_RESULT_COLUMNS: usize = 1664;
const NO_BINARY_OUTPUT: &str = "42883";

impl Prober<'_> {
    /// Reads `columns` and no others: one can be costly to compute, large or sensitive.
    pub async fn sample(
        &mut self,
        relation: &Relation,
        columns: &[i16],
        rows: u32,
        rendering: &Rendering,
    ) -> Result<Fetched, Error> {
        let readable = Sample::select_attributes(relation, columns);
        let room = if self.catalog.dialect() == Dialect::Postgres { MAX_RESULT_COLUMNS - readable.len() } else { 0 };
        let mut binary: Vec<usize> = (0..readable.len()).take(room).collect();
        // One more row shows whether a table's sample is the whole of it. In a view it could cost anything.
        let limit = rows as usize + usize::from(relation.kind != RelationKind::View);

        let mut reading = self.both_formats(relation, &readable, &binary, limit, rendering).await;
        if reading.as_ref().is_err_and(|error| error.sqlstate() == NO_BINARY_OUTPUT) {
            binary.retain(|&place| has_binary_form(self.catalog, readable[place]));
            reading = self.both_formats(relation, &readable, &binary, limit, rendering).await;
        }
        let Reading { answer, mark } = reading?;
        let expected = readable.iter().copied().chain(binary.iter().map(|&place| readable[place]));
        if !answer.fields.iter().eq(expected.map(|attribute| &attribute.field)) {
            return Err(Error::Altered);
        }

        let kept = &answer.rows[..answer.rows.len().min(rows as usize)];
        let sample = Sample::new(&readable, kept.len(), answer.rows.len() < limit, |place, attribute| {
            let twin = binary.binary_search(&place).ok().map(|offset| readable.len() + offset);
            let values = kept.iter().map(|row| match &row[place] {
                Some(text) => {
                    Value::from_both(attribute.field.type_oid, text, twin.and_then(|twin| row[twin].as_deref()))
                }
                None => Value::Null,
            });
            values.collect()
        });
        Ok(Fetched { sample: Arc::new(sample), rendering: rendering.clone(), mark })
    }

    /// Selects the `binary` columns a second time, so that both formats come from one reading of the same rows.
    async fn both_formats(
        &mut self,
        relation: &Relation,
        readable: &[&Attribute],
        binary: &[usize],
        limit: usize,
        rendering: &Rendering,
    ) -> Result<Reading, Error> {
        let names: Vec<_> = readable.iter().map(|attribute| column_name(attribute)).collect();
        let columns = names.iter().chain(binary.iter().map(|&place| &names[place])).join(", ");
        let sql = format!(include_str!("sample.sql"), columns = columns, table = table_name(relation), rows = limit);
        let formats =
            std::iter::repeat_n(Format::Text, names.len()).chain(std::iter::repeat_n(Format::Binary, binary.len()));
        let query = Query { result_formats: Formats(formats.collect()), ..Query::new(&sql, &[], "read a sample") };
        let max_bytes = Some(self.store.sample_limit() as usize);
        self.run(query, Conditions { rendering: Some(rendering), marked: true, max_bytes }).await
    }

    /// `SELECT DISTINCT` scans the whole table even under a LIMIT, so the first rows are counted before
    /// it starts. Values leave the warehouse only if they are few and short.
    pub async fn list(&mut self, relation: &Relation, attribute: &Attribute) -> Result<Probed, Error> {
        let max_values = self.settings.max_values;
        let sql = format!(
            include_str!("list.sql"),
            table = table_name(relation),
            column = column_name(attribute),
            first_rows = self.settings.null_fraction_rows,
            max_values = max_values,
            // One value too many, and NULL.
            limit = max_values + 2,
            enough = Distinct::rows_to_repeat(max_values),
            max_bytes = Distinct::MAX_VALUE_BYTES,
        );
        let conditions = Conditions { marked: true, ..Conditions::default() };
        let Reading { answer, mark } = self.run(Query::new(&sql, &[], "list a column's values"), conditions).await?;
        if answer.fields.last().is_none_or(|field| field.type_oid != attribute.field.type_oid) {
            return Err(Error::Altered);
        }
        let kinds: usize = answer.parsed(0, 0).ok_or(Error::Altered)?;
        if kinds > max_values {
            return Ok(Probed::Many(max_values + 1));
        }
        let values: Vec<_> = (0..answer.rows.len()).filter_map(|row| answer.text(row, 3)).map(String::from).collect();
        let (has_null, filled_rows) = (answer.text(0, 1) == Some("t"), answer.parsed(0, 2).unwrap_or(0));
        let list = (values.len() == kinds).then(|| Distinct::of(values, has_null, filled_rows)).flatten();
        Ok(list.map_or(Probed::Withheld, |list| Probed::Listed(list, mark)))
    }
}
