//! Tests the codecs against fixed bytes, and against each other on seeded random values.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tfbox_value::{MAX_DEPTH, Number, Type, Value, json, msgpack};

fn types() -> impl Strategy<Value = Type> {
    let leaf =
        prop_oneof![Just(Type::Bool), Just(Type::Number), Just(Type::String), Just(Type::Dynamic)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(Type::list),
            inner.clone().prop_map(Type::set),
            inner.clone().prop_map(Type::map),
            vec(inner.clone(), 0..3).prop_map(Type::Tuple),
            btree_map("[a-z_]{1,6}", inner, 0..3).prop_map(Type::Object),
        ]
    })
}

fn numbers() -> impl Strategy<Value = Number> {
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        any::<u64>().prop_map(Number::from),
        any::<f64>().prop_filter_map("NaN", Number::from_f64),
        r"-?[1-9][0-9]{0,60}(\.[0-9]{1,40})?(e-?[0-9]{1,3})?"
            .prop_map(|text| text.parse().unwrap()),
    ]
}

fn values(ty: &Type) -> BoxedStrategy<Value> {
    let known = match ty {
        Type::Bool => any::<bool>().prop_map(Value::from).boxed(),
        Type::Number => numbers().prop_map(Value::from).boxed(),
        Type::String => "(?s).{0,40}".prop_map(Value::from).boxed(),
        Type::Dynamic => types()
            .prop_filter("the actual type is concrete", |ty| !ty.has_dynamic())
            .prop_flat_map(|ty| {
                values(&ty).prop_map(move |value| Value::dynamic(ty.clone(), value))
            })
            .boxed(),
        Type::List(element) | Type::Set(element) => {
            vec(values(element), 0..4).prop_map(Value::List).boxed()
        }
        Type::Map(element) => {
            btree_map(".{0,8}", values(element), 0..4).prop_map(Value::Map).boxed()
        }
        Type::Tuple(elements) => {
            elements.iter().map(values).collect::<Vec<_>>().prop_map(Value::List).boxed()
        }
        Type::Object(attributes) => {
            let members = attributes.iter().map(|(name, ty)| (Just(name.clone()), values(ty)));
            members.collect::<Vec<_>>().prop_map(Value::map).boxed()
        }
    };
    prop_oneof![8 => known, 1 => Just(Value::Null), 1 => Just(Value::Unknown)].boxed()
}

fn typed_values() -> impl Strategy<Value = (Type, Value)> {
    types().prop_flat_map(|ty| (Just(ty.clone()), values(&ty)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(512)
    })]

    #[test]
    fn msgpack_round_trips((ty, value) in typed_values()) {
        let bytes = msgpack::encode(&value, &ty)?;
        prop_assert_eq!(msgpack::check(&bytes, &ty)?.has_unknowns, !value.is_wholly_known());
        let decoded = msgpack::decode(&bytes, &ty)?;
        prop_assert_eq!(msgpack::encode(&decoded, &ty)?, bytes);
        prop_assert_eq!(decoded, value);
    }

    #[test]
    fn json_round_trips((ty, mut value) in typed_values()) {
        value.nullify_unknowns();
        prop_assert_eq!(json::decode(&json::encode(&value, &ty)?, &ty)?, value);
    }

    #[test]
    fn types_round_trip(ty in types()) {
        prop_assert_eq!(serde_json::from_str::<Type>(&ty.to_string())?, ty);
    }

    #[test]
    fn fields_split_and_join_to_the_same_bytes((ty, value) in typed_values()) {
        let object = Type::object([("a", ty), ("b", Type::Bool)]);
        let bytes = msgpack::encode(&Value::map([("a", value)]), &object)?;
        let fields = msgpack::split_fields(&bytes)?.unwrap();
        prop_assert_eq!(fields[1], ("b", msgpack::NULL));
        prop_assert_eq!(&msgpack::join_fields(&fields)?, &bytes);
    }

    #[test]
    fn check_and_decode_agree_on_damaged_input(
        (ty, value) in typed_values(),
        place: prop::sample::Index,
        byte: u8,
    ) {
        let mut bytes = msgpack::encode(&value, &ty)?;
        let place = place.index(bytes.len());
        prop_assert!(msgpack::decode(&bytes[..place], &ty).is_err());
        bytes[place] = byte;
        prop_assert_eq!(msgpack::check(&bytes, &ty).err(), msgpack::decode(&bytes, &ty).err());
    }
}

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

#[test]
fn every_wire_form_of_a_number_keeps_its_digits() {
    for (bytes, digits) in [
        (&b"\xd3\x00\x20\x00\x00\x00\x00\x00\x01"[..], "9007199254740993"),
        (b"\xcf\xff\xff\xff\xff\xff\xff\xff\xff", "18446744073709551615"),
        (b"\xcb\x43\xf0\x00\x00\x00\x00\x00\x00", "18446744073709551616"),
        (b"\xca\x3f\x00\x00\x00", "0.5"),
        (b"\xa30.1", "0.1"),
        (b"\xff", "-1"),
    ] {
        let value = msgpack::decode(bytes, &Type::Number).unwrap();
        assert_eq!(json::encode(&value, &Type::Number).unwrap(), digits);
    }
}

#[test]
fn numbers_compare_as_decimals() {
    assert_eq!(number("1e2"), number("100.00"));
    assert_eq!(number("-0.0"), number("0"));
    assert_eq!(number("0.050"), number("5E-2"));
    assert_ne!(number("9007199254740993"), number("9007199254740992.0"));
    assert_eq!(number("1.5e1").as_i64(), Some(15));
    assert_eq!(number("1.5").as_i64(), None);
    assert_eq!(number("1e999999999").as_i64(), None);
    for text in ["", "-", "1.", ".5", "01", "+1", "1e", "0x10", "NaN", "1e99999999999"] {
        assert!(text.parse::<Number>().is_err(), "{text:?}");
    }
}

#[test]
fn an_unknown_with_refinements_is_unknown() {
    let not_null = b"\xc7\x03\x0c\x81\x01\xc2";
    assert_eq!(msgpack::decode(not_null, &Type::String).unwrap(), Value::Unknown);
}

#[test]
fn an_error_names_the_part_that_is_wrong() {
    let ty = Type::object([("rules", Type::list(Type::map(Type::Number)))]);
    let error = json::decode(r#"{"rules": [{}, {"port": []}]}"#, &ty).unwrap_err();
    assert_eq!(error.to_string(), r#"rules[1]["port"]: expected a number, found a list"#);
    let error = json::decode(r#"{"extra": 1}"#, &ty).unwrap_err();
    assert_eq!(error.to_string(), "extra: the schema has no such attribute");
    let error = msgpack::check(b"\x80", &ty).unwrap_err();
    assert_eq!(error.to_string(), "rules: the attribute is missing");
}

#[test]
fn a_huge_length_or_depth_is_refused_at_once() {
    let error = msgpack::decode(b"\xdd\xff\xff\xff\xff", &Type::list(Type::Bool)).unwrap_err();
    assert!(error.message().contains("cut short"), "{error}");
    let nested = b"\x92\xc4\x09\"dynamic\"".repeat(100_000);
    let error = msgpack::decode(&nested, &Type::Dynamic).unwrap_err();
    assert!(error.message().contains(&MAX_DEPTH.to_string()), "{error}");
}
