use std::collections::BTreeMap;

use super::token::{Token, Tokens};
use crate::{Error, MAX_DEPTH, Number, Step, Type, Value};

/// Decodes a value of type `ty`.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, Error> {
    Decoder::new(bytes, true).whole(ty)
}

/// What [`check`] learns about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// Whether any part of the value is unknown.
    pub has_unknowns: bool,
    /// The number of values in it, including itself.
    pub parts: u64,
}

/// Validates the input as [`decode`] does, but without building the value, which can be many times
/// larger than its encoding.
pub fn check(bytes: &[u8], ty: &Type) -> Result<Shape, Error> {
    let mut decoder = Decoder::new(bytes, false);
    decoder.whole(ty)?;
    Ok(Shape { has_unknowns: decoder.has_unknowns, parts: decoder.parts })
}

struct Decoder<'a> {
    tokens: Tokens<'a>,
    build: bool,
    has_unknowns: bool,
    parts: u64,
}

impl<'a> Decoder<'a> {
    fn new(bytes: &'a [u8], build: bool) -> Self {
        Self { tokens: Tokens(bytes), build, has_unknowns: false, parts: 0 }
    }

    fn whole(&mut self, ty: &Type) -> Result<Value, Error> {
        let value = self.value(ty, 0)?;
        self.tokens.end()?;
        Ok(value)
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.parts += 1;
        Ok(match (ty, self.tokens.read()?) {
            (_, Token::Nil) => Value::Null,
            (_, Token::Unknown) => {
                self.has_unknowns = true;
                Value::Unknown
            }
            (Type::Bool, Token::Bool(flag)) => flag.into(),
            (Type::String, Token::Text(text)) if self.build => text.into(),
            (Type::String, Token::Text(_)) => Value::Null,
            (Type::Number, Token::Signed(integer)) => integer.into(),
            (Type::Number, Token::Unsigned(integer)) => Number::from(integer).into(),
            (Type::Number, Token::Text(digits)) => digits.parse::<Number>()?.into(),
            (Type::Number, Token::Float(float)) => {
                Number::from_f64(float).ok_or_else(|| ty.mismatch("NaN"))?.into()
            }
            (Type::Dynamic, Token::Array(2)) => self.dynamic(depth)?,
            (_, Token::Array(length)) => self.elements(ty, length, depth)?,
            (Type::Map(_) | Type::Object(_), Token::Map(length)) => {
                self.members(ty, length, depth)?
            }
            (_, other) => return Err(ty.mismatch(other.noun())),
        })
    }

    fn dynamic(&mut self, depth: usize) -> Result<Value, Error> {
        let json = match self.tokens.read()? {
            Token::Bytes(json) => json,
            Token::Text(json) => json.as_bytes(),
            other => return Err(Type::Dynamic.mismatch(other.noun())),
        };
        let ty = serde_json::from_slice(json).map_err(Error::new)?;
        let value = self.value(&ty, depth + 1)?;
        Ok(Value::dynamic(ty, value))
    }

    fn elements(&mut self, ty: &Type, length: usize, depth: usize) -> Result<Value, Error> {
        let mut elements = Vec::new();
        for (index, ty) in ty.elements(length)?.enumerate() {
            let element = self.value(ty, depth + 1).map_err(|e| e.within(Step::Index(index)))?;
            if self.build {
                elements.push(element);
            }
        }
        Ok(Value::List(elements))
    }

    fn members(&mut self, ty: &Type, length: usize, depth: usize) -> Result<Value, Error> {
        let attributes = match ty {
            Type::Object(attributes) => Some(attributes),
            _ => None,
        };
        // The engine writes attributes sorted by name, which usually saves a lookup.
        let mut in_order = attributes.into_iter().flatten().peekable();
        let (mut members, mut out_of_order) = (Vec::new(), Vec::new());
        for position in 0..length {
            let name = self.tokens.key()?;
            let member_type = match in_order.next_if(|(next, _)| *next == name) {
                Some((_, member_type)) => member_type,
                None => {
                    out_of_order.extend(attributes.map(|_| name));
                    ty.member(name)?
                }
            };
            let member =
                self.value(member_type, depth + 1).map_err(|e| e.within(ty.step_to(name)))?;
            if attributes.is_some_and(|all| position == all.len()) {
                return Err(Error::new("an attribute is given twice"));
            }
            if self.build {
                members.push((name.to_owned(), member));
            }
        }
        out_of_order.sort_unstable();
        match in_order.find(|(name, _)| out_of_order.binary_search(&name.as_str()).is_err()) {
            Some((name, _)) => Err(Error::new("the attribute is missing").within(ty.step_to(name))),
            None => Ok(Value::Map(BTreeMap::from_iter(members))),
        }
    }
}
