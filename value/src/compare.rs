//! Compares values as the engine does when it checks a provider's result against its plan.

use crate::{Path, Step, Type, Value};

/// Returns the path of the first difference between two values of type `ty`. An unknown in
/// `expected` matches anything, and sets may be in any order.
pub fn difference(expected: &Value, actual: &Value, ty: &Type) -> Option<Path> {
    let within = |step: Step, found: Option<Path>| Some(Path([vec![step], found?.0].concat()));
    let whole = |is_same: bool| (!is_same).then(Path::default);
    match (expected, actual, ty) {
        (Value::Unknown, ..) => None,
        (Value::Dynamic(expected), Value::Dynamic(actual), _) => {
            difference(&expected.1, &actual.1, &expected.0)
        }
        (Value::List(expected), Value::List(actual), Type::Set(ty)) => {
            let fits = |expected, actual| difference(expected, actual, ty).is_none();
            whole(
                expected.iter().all(|one| actual.iter().any(|other| fits(one, other)))
                    && actual.iter().all(|other| expected.iter().any(|one| fits(one, other))),
            )
        }
        (Value::List(expected), Value::List(actual), _) if expected.len() == actual.len() => {
            let Ok(types) = ty.elements(expected.len()) else { return whole(false) };
            let mut pairs = expected.iter().zip(actual).zip(types).enumerate();
            pairs.find_map(|(index, ((expected, actual), ty))| {
                within(Step::Index(index), difference(expected, actual, ty))
            })
        }
        (Value::Map(expected), Value::Map(actual), Type::Object(types)) => {
            types.iter().find_map(|(name, ty)| {
                let [expected, actual] =
                    [expected, actual].map(|members| members.get(name).unwrap_or(&Value::Null));
                within(Step::Attribute(name.clone()), difference(expected, actual, ty))
            })
        }
        (Value::Map(expected), Value::Map(actual), Type::Map(ty))
            if expected.keys().eq(actual.keys()) =>
        {
            expected.iter().zip(actual.values()).find_map(|((key, expected), actual)| {
                within(Step::Key(key.clone()), difference(expected, actual, ty))
            })
        }
        _ => whole(expected == actual),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_matters_in_a_list_and_not_in_a_set_and_an_unknown_matches_anything() {
        let object = |a: Value, b: Value| Value::map([("tags", Value::List(vec![a, b]))]);
        let (expected, actual) =
            (object("a".into(), Value::Unknown), object("b".into(), "a".into()));
        let found = |ty| difference(&expected, &actual, &Type::object([("tags", ty)]));
        assert_eq!(found(Type::set(Type::String)), None);
        assert_eq!(found(Type::list(Type::String)).unwrap().to_string(), "tags[0]");
    }
}
