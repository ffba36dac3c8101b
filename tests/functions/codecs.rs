//! Properties of the text and binary forms that hold without a server.

use pgscout::types::{Array, Value, float, numeric, oid};
use pgscout::wire::Format;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn written(value: &Value, type_oid: u32, format: Format) -> Vec<u8> {
    let mut out = Vec::new();
    value.write(type_oid, format, &mut out).unwrap();
    out
}

fn text_array() -> impl Strategy<Value = Array> {
    let item = prop_oneof![Just(Value::Null), "[a {},\"\\\\\té]{0,5}|NULL|null".prop_map(Value::text)];
    (prop::collection::vec(item, 0..5), -3..3)
        .prop_map(|(items, first)| Array { lower_bound: if items.is_empty() { 1 } else { first }, items })
}

const TYPES: [u32; 12] = [
    oid::BOOL,
    oid::CHAR,
    oid::INT2,
    oid::INT8,
    oid::OID,
    oid::FLOAT4,
    oid::NUMERIC,
    oid::JSONB,
    oid::INT2VECTOR,
    oid::TEXT_ARRAY,
    oid::DATE,
    oid::FIRST_USER_OBJECT,
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn floats_read_back(wide in prop::num::f64::ANY, narrow in prop::num::f32::ANY) {
        for (type_oid, number) in [(oid::FLOAT8, wide), (oid::FLOAT4, narrow.into())] {
            let read = float::parse(type_oid, &float::print(type_oid, number, 1)).unwrap();
            prop_assert!(read.to_bits() == number.to_bits() || (read.is_nan() && number.is_nan()));
        }
    }

    #[test]
    fn numerics_keep_their_digits_and_scale(text in r"-?[1-9][0-9]{0,30}(\.[0-9]{1,30})?|0(\.0{0,9}[0-9]{1,9})?") {
        let number = numeric::parse(&text).unwrap();
        let mut binary = Vec::new();
        numeric::write_binary(&number, &mut binary);
        prop_assert_eq!(&numeric::print(&number), &text);
        prop_assert_eq!(&numeric::print(&numeric::read_binary(&binary).unwrap()), &text);
    }

    #[test]
    fn arrays_read_back(array in text_array()) {
        let value = Value::Array(array.clone().into());
        let (text, binary) = (written(&value, oid::TEXT_ARRAY, Format::Text), written(&value, oid::TEXT_ARRAY, Format::Binary));
        let item = |bytes: &[u8]| str::from_utf8(bytes).ok().map(Value::text);
        prop_assert_eq!(Array::read_binary(&binary, oid::TEXT, item), Some(array));
        prop_assert_eq!(&Value::from_text(oid::TEXT_ARRAY, &text).unwrap(), &value);
        prop_assert_eq!(Value::from_both(oid::TEXT_ARRAY, &text, Some(&binary)), value);
    }

    #[test]
    fn a_sampled_cell_gives_back_its_bytes(
        type_oid in prop::sample::select(&TYPES[..]),
        text in r#"[-0-9.etf {},"]{0,6}"#,
        binary in prop::option::of(prop::collection::vec(0..3_u8, 0..9)),
    ) {
        let value = Value::from_both(type_oid, text.as_bytes(), binary.as_deref());
        prop_assert_eq!(written(&value, type_oid, Format::Text), text.as_bytes());
        if let Some(binary) = binary {
            prop_assert_eq!(written(&value, type_oid, Format::Binary), binary);
        }
    }

    #[test]
    fn values_survive_the_cache(type_oid in prop::sample::select(&TYPES[..]), text in r"-?[0-9]{1,4}(\.[0-9]0)?|\{a,NULL\}") {
        let value = Value::from_text(type_oid, text.as_bytes()).unwrap();
        prop_assert_eq!(postcard::from_bytes::<Value>(&postcard::to_stdvec(&value).unwrap()).unwrap(), value);
    }
}
