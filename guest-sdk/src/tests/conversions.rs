use tfbox_value::Type;

use super::*;

#[derive(Debug, Model, PartialEq)]
struct Everything {
    flag: bool,
    exact: Number,
    large: u64,
    ratio: f64,
    absent: Option<String>,
    grid: Vec<Vec<i32>>,
    names: Set<String>,
    labels: BTreeMap<String, Option<String>>,
    anything: Dynamic,
    #[tf(default = "blue")]
    colour: String,
}

#[test]
fn a_model_survives_the_wire() {
    let model = Everything {
        flag: true,
        exact: "123456789012345678901234567890.5".parse().unwrap(),
        large: u64::MAX,
        ratio: 0.1,
        absent: None,
        grid: vec![vec![-1], vec![]],
        names: Set(vec!["b".into(), "a".into()]),
        labels: [("none".into(), None)].into(),
        anything: Dynamic { ty: Type::list(Type::Bool), value: value(json!([true])) },
        colour: "red".into(),
    };
    let wire = msgpack::encode(&model.to_value(), &Everything::ty()).unwrap();
    let back = Everything::from_value(msgpack::decode(&wire, &Everything::ty()).unwrap());
    assert_eq!(back.unwrap(), model);
}

#[test]
fn a_value_that_does_not_fit_says_where() {
    let error = Vec::<BTreeMap<String, u8>>::from_value(value(json!([{}, { "a": 1.5 }])));
    let error = error.unwrap_err();
    assert_eq!(error.path().to_string(), r#"[1]["a"]"#);
    assert_eq!(error.message(), "expected a whole number from 0 to 255");
}
