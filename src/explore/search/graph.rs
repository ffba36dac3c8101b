//! Which tables join, and which are copies of others.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::words;
use crate::explore::View;

pub struct Graph {
    /// For each table, sorted.
    pub neighbours: Vec<Vec<usize>>,
    /// For each table, its counterpart in the fullest of the schemas with the same structure.
    pub original: Vec<usize>,
}

impl Graph {
    /// Many warehouses declare no keys, so a column such as `customer_id` counts as one too.
    pub fn new(view: &View) -> Self {
        // `order_lines`, `OrderLine` and `dim_order_line` all give one key.
        let key = |name: &str| {
            let words = words::words(name).skip_while(|word| matches!(&**word, "dim" | "fact" | "fct" | "ref" | "tbl"));
            words::term(&words.collect::<String>())
        };
        let named = view.tables.iter().enumerate().map(|(at, table)| (key(&table.name), at)).into_group_map();
        let mut targets = HashMap::default();
        let mut neighbours = vec![Vec::new(); view.tables.len()];
        for (at, table) in view.tables.iter().enumerate() {
            let inferred = table.columns.iter().filter_map(|column| {
                let candidates = (*targets.entry(&column.name).or_insert_with(|| {
                    let name = column.name.to_lowercase();
                    named.get(&key(["id", "code", "key"].iter().find_map(|suffix| name.strip_suffix(suffix))?))
                }))?;
                let beside = candidates.binary_search_by_key(&&table.schema, |&other| &view.tables[other].schema);
                beside.ok().or((candidates.len() == 1).then_some(0)).map(|place| candidates[place])
            });
            for other in inferred.chain(table.references.iter().map(|link| link.other)).filter(|&other| other != at) {
                neighbours[at].push(other);
                neighbours[other].push(at);
            }
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }

        let mut original = (0..view.tables.len()).collect_vec();
        for copies in view.schemas.iter().into_group_map_by(|schema| schema.original).into_values() {
            let rows = |at: usize| u128::from(view.tables[at].estimated_rows.unwrap_or(0));
            let fullest = copies.iter().min_by_key(|schema| Reverse(schema.tables.clone().map(rows).sum::<u128>()));
            for (copy, fullest) in copies.iter().cartesian_product(fullest) {
                copy.tables.clone().zip(fullest.tables.clone()).for_each(|(at, first)| original[at] = first);
            }
        }
        Self { neighbours, original }
    }
}
