//! Reads figures about a table, never its values.

use foldhash::HashMap;
use itertools::Itertools;
use jiff::civil::Date;

use super::{Conditions, Prober, Reading, column_name, table_name};
use crate::catalog::{Attribute, Relation};
use crate::profile::{Policy, Rendering};
use crate::store::Mark;
use crate::types::Oid;
use crate::upstream::{Error, Query};

/// What ANALYZE left in `pg_stats` for one column.
#[derive(Clone, Copy)]
pub struct Statistics {
    pub null_fraction: f32,
    /// If negative, a fraction of the rows.
    distinct: f64,
}

impl Statistics {
    pub fn distinct_values(&self, rows: u64) -> f64 {
        if self.distinct < 0.0 { (-self.distinct * rows as f64).round() } else { self.distinct }
    }
}

impl Prober<'_> {
    /// By table and column number. Takes no lock on the tables.
    pub async fn statistics(&mut self, tables: &[Oid]) -> Result<HashMap<(Oid, i16), Statistics>, Error> {
        let (sql, tables) = (include_str!("statistics.sql"), oid_array(tables));
        let answer = self.ask(Query::new(sql, &[Some(&tables)], "read column statistics")).await?;
        let entry = |row| {
            let (relation, name) = (self.catalog.relation(answer.parsed(row, 0)?)?, answer.text(row, 1)?);
            let attribute = relation.attributes.iter().find(|attribute| attribute.field.name == name)?;
            let statistics = Statistics { null_fraction: answer.parsed(row, 3)?, distinct: answer.parsed(row, 4)? };
            // A parent is queried with its children, so only statistics that cover them count.
            let covers_children = answer.text(row, 2)? == "t";
            (covers_children != relation.children.is_empty())
                .then_some(((relation.oid, attribute.field.column), statistics))
        };
        Ok((0..answer.rows.len()).filter_map(entry).collect())
    }

    /// For a table that ANALYZE has not counted: the statistics collector's count, or else the
    /// planner's guess from the size of its files. Reads no row.
    pub async fn estimate_rows(&mut self, relation: &Relation, policy: &Policy) -> Result<Option<u64>, Error> {
        let (reason, sources) = ("estimate a table's rows", oid_array(&policy.sources));
        let size = self.ask(Query::new(include_str!("size.sql"), &[Some(&sources)], reason)).await?;
        match (size.parsed::<u64>(0, 0), size.parsed::<u64>(0, 1)) {
            (Some(0), _) => return Ok(Some(0)),
            (_, Some(live @ 1..)) => return Ok(Some(live)),
            _ => {}
        }
        let sql = format!(include_str!("planned.sql"), table = table_name(relation));
        let plan = self.ask(Query::new(&sql, &[], reason)).await?.parsed::<serde_json::Value>(0, 0);
        Ok(plan.and_then(|plan| plan[0]["Plan"]["Plan Rows"].as_f64()).map(|rows| rows as u64))
    }

    /// How many of the first rows there were, and each column's share of NULLs in them.
    pub async fn null_fractions(
        &mut self,
        relation: &Relation,
        attributes: &[&Attribute],
    ) -> Result<(u64, Vec<Option<f32>>), Error> {
        let names: Vec<_> = attributes.iter().map(|attribute| column_name(attribute)).collect();
        let sql = format!(
            include_str!("nulls.sql"),
            counts = names.iter().map(|name| format!("pg_catalog.count({name})")).join(", "),
            columns = names.join(", "),
            table = table_name(relation),
            rows = self.settings.null_fraction_rows,
        );
        let answer = self.ask(Query::new(&sql, &[], "estimate null fractions")).await?;
        let rows: u64 = answer.parsed(0, 0).unwrap_or(0);
        let fraction = |column| {
            let filled: u64 = answer.parsed(0, column).filter(|_| rows > 0)?;
            Some(rows.saturating_sub(filled) as f32 / rows as f32)
        };
        Ok((rows, (1..=names.len()).map(fraction).collect()))
    }

    /// In UTC.
    pub async fn newest(&mut self, relation: &Relation, attribute: &Attribute) -> Result<Option<(Date, Mark)>, Error> {
        let sql = format!(include_str!("newest.sql"), column = column_name(attribute), table = table_name(relation));
        let rendering = Rendering::iso();
        let conditions = Conditions { rendering: Some(&rendering), marked: true, ..Conditions::default() };
        let Reading { answer, mark } = self.run(Query::new(&sql, &[], "date a table's newest row"), conditions).await?;
        Ok(answer.parsed(0, 0).map(|date| (date, mark)))
    }
}

fn oid_array(oids: &[Oid]) -> String {
    format!("{{{}}}", oids.iter().join(","))
}
