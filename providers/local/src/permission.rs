use tfbox_sdk::Attribute;
use tfbox_sdk::value::{Error, Type, Value};

/// A mode, and the octal digits that it was written with.
pub struct Permission {
    pub mode: u32,
    digits: String,
}

impl Permission {
    pub fn new(mode: u32) -> Self {
        Self { mode, digits: format!("{mode:04o}") }
    }
}

impl Attribute for Permission {
    fn ty() -> Type {
        Type::String
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        let digits = String::from_value(value)?;
        match u32::from_str_radix(&digits, 8) {
            Ok(mode @ ..=0o777) if matches!(digits.len(), 3 | 4) => Ok(Self { mode, digits }),
            _ => Err(Error::new(format!(
                "{digits:?} is not a mode: write three or four octal digits, \"0777\" at most"
            ))),
        }
    }

    fn to_value(&self) -> Value {
        self.digits.to_value()
    }
}
