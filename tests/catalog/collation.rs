//! The order of text under the database's collation.

use pgscout::types::oid::DEFAULT_COLLATION;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::Taken;
use crate::support::Database;

#[test]
fn text_is_ordered_as_the_warehouse_orders_it_or_not_at_all() {
    const ALPHABET: [&str; 20] =
        ["a", "A", "b", "B", "c", "h", "z", "0", "9", "_", " ", ".", "(", "-", "$", "~", "\"", "=", "	", "é"];
    let database = Database::new();
    let catalog = Taken::of(&database, "agent").catalog;
    let mut random = StdRng::seed_from_u64(2);
    let mut word =
        || (0..random.random_range(0..5)).map(|_| ALPHABET[random.random_range(0..ALPHABET.len())]).collect();
    let words: Vec<String> = std::iter::repeat_with(&mut word).take(600).collect();
    let sort = |query: &str| database.connect("agent").must(&format!("SELECT DISTINCT {query} ORDER BY 1")).lines();
    let decided = |sorted: &[String]| {
        let pairs = sorted.iter().enumerate().flat_map(|(at, a)| sorted[at + 1..].iter().map(move |b| (a, b)));
        let outcomes = pairs.map(|(a, b)| {
            catalog.compare_text(DEFAULT_COLLATION, a, b).inspect(|order| assert!(order.is_lt(), "{a:?} {b:?}")).is_ok()
        });
        outcomes.fold((0, 0), |(known, all), is_known| (known + usize::from(is_known), all + 1))
    };

    let (known, all) = decided(&sort(&format!("unnest(ARRAY['{}'])", words.join("', '"))));
    assert!(known * 4 > all, "{known} of {all}");
    for query in
        ["format_type(atttypid, atttypmod) FROM pg_attribute", "oid::regclass::text FROM pg_class WHERE oid > 16383"]
    {
        let (known, all) = decided(&sort(query));
        assert_eq!(known, all, "{query}");
    }
}
