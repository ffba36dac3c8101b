//! What is computed for a warehouse that has no `pg_type`, `pg_proc` or `pg_operator` to consult.

use pgscout::catalog::{Catalog, Dialect, Parts};
use pgscout::engine::Budget;
use pgscout::engine::functions::{decode, encode, function, operator};
use pgscout::types::{Settings, Value, oid};
use pgscout::wire::Format;

use crate::oracle::context;

#[test]
fn basic_values_and_integer_comparisons_need_no_catalog() {
    let catalog = Catalog::new(Dialect::Other, Vec::new(), Parts::default());
    let (settings, budget) = (Settings::default(), Budget::inline());
    let cx = context(&catalog, &settings, &budget);
    for (type_oid, text) in
        [(oid::BOOL, "t"), (oid::INT8, "-7"), (oid::FLOAT8, "0.1"), (oid::NUMERIC, "1.50"), (oid::TEXT, "é")]
    {
        let (value, mut out) = (decode(&cx, &type_oid.into(), Format::Text, text.as_bytes()).unwrap(), Vec::new());
        encode(&cx, &type_oid.into(), Format::Text, &value, &mut out).unwrap();
        assert_eq!(out, text.as_bytes());
    }
    let greater = operator(&cx, None, ">", &[oid::INT8.into(), oid::INT4.into()]).unwrap();
    assert_eq!(greater.call(&cx, oid::NO_COLLATION, &[Value::Int(3), Value::Int(1)]), Ok(Value::Bool(true)));

    // Other engines divide, pad and fold case in their own ways.
    assert!(operator(&cx, None, "/", &[oid::INT4.into(), oid::INT4.into()]).is_err());
    assert!(operator(&cx, None, "=", &[oid::TEXT.into(), oid::TEXT.into()]).is_err());
    assert!(function(&cx, None, "lower", &[oid::TEXT.into()]).is_err());
}
