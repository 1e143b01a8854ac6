use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A number of any size and precision, which keeps the digits that it was given.
///
/// Two numbers are equal if they are the same decimal: `1e2` equals `100.0`.
#[derive(Clone, Debug)]
pub struct Number(pub(crate) Repr);

/// A number is encoded in the form that it was decoded from, because the engine compares floats and
/// decimal strings at different precisions.
#[derive(Clone, Debug)]
pub(crate) enum Repr {
    Integer(i64),
    /// Never NaN.
    Float(f64),
    /// A number in JSON syntax.
    Decimal(Box<str>),
}

impl Number {
    /// Converts a float. Returns `None` for NaN, which Terraform can't represent.
    pub fn from_f64(float: f64) -> Option<Self> {
        (!float.is_nan()).then_some(Self(Repr::Float(float)))
    }

    /// Returns the number if it is an integer that fits in an `i64`.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_i128()?.try_into().ok()
    }

    /// Returns the number if it is an integer that fits in a `u64`.
    pub fn as_u64(&self) -> Option<u64> {
        self.as_i128()?.try_into().ok()
    }

    /// The nearest float.
    pub fn as_f64(&self) -> f64 {
        match &self.0 {
            Repr::Integer(integer) => *integer as f64,
            Repr::Float(float) => *float,
            Repr::Decimal(text) => text.parse().unwrap_or_default(),
        }
    }

    pub(crate) fn is_finite(&self) -> bool {
        !matches!(self.0, Repr::Float(float) if float.is_infinite())
    }

    fn as_i128(&self) -> Option<i128> {
        if let Repr::Integer(integer) = self.0 {
            return Some(integer.into());
        }
        let Normal { negative, digits, exponent } = Normal::of(&self.to_string())?;
        if digits.is_empty() {
            return Some(0);
        }
        let scale = 10_i128.checked_pow(exponent.try_into().ok()?)?;
        let magnitude = digits.parse::<i128>().ok()?.checked_mul(scale)?;
        Some(if negative { -magnitude } else { magnitude })
    }
}

/// A number as `digits` × 10^`exponent`. `digits` has no leading or trailing zeros, and is empty
/// for zero.
#[derive(Default, PartialEq)]
struct Normal {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Normal {
    /// Parses a number in JSON syntax, or returns `None`.
    fn of(text: &str) -> Option<Self> {
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        if !is_digits(whole) || !is_digits(fraction) || (whole.len() > 1 && whole.starts_with('0'))
        {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        let all = [whole, fraction].concat();
        let trimmed = all.trim_end_matches('0');
        if trimmed.is_empty() {
            return Some(Self::default());
        }
        Some(Self {
            negative: unsigned.len() < text.len(),
            digits: trimmed.trim_start_matches('0').into(),
            exponent: exponent + whole.len() as i64 - trimmed.len() as i64,
        })
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Integer(a), Repr::Integer(b)) => a == b,
            (Repr::Float(a), Repr::Float(b)) => a == b,
            _ => Normal::of(&self.to_string()) == Normal::of(&other.to_string()),
        }
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Integer(integer) => integer.fmt(f),
            // Print every digit, since a large float's shortest form is not its exact value.
            Repr::Float(float) if float.fract() == 0.0 => write!(f, "{float:.0}"),
            Repr::Float(float) => float.fmt(f),
            Repr::Decimal(text) => text.fmt(f),
        }
    }
}

/// Reads a number in JSON's syntax.
impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if Normal::of(text).is_none() {
            return Err(Error::new("expected a number, found other text"));
        }
        Ok(Self(text.parse().map_or_else(|_| Repr::Decimal(text.into()), Repr::Integer)))
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self(Repr::Integer(integer))
    }
}

impl From<u64> for Number {
    fn from(integer: u64) -> Self {
        i64::try_from(integer)
            .map_or_else(|_| Self(Repr::Decimal(integer.to_string().into())), Self::from)
    }
}
