use rmp::Marker;

use crate::Error;

/// A scalar, or the head of an array or map whose contents follow.
pub(super) enum Token<'a> {
    Nil,
    /// cty treats every extension as an unknown value. The payload only narrows its range.
    Unknown,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
}

impl Token<'_> {
    pub(super) fn noun(&self) -> &'static str {
        match self {
            Self::Nil => "null",
            Self::Unknown => "an unknown value",
            Self::Bool(_) => "a bool",
            Self::Signed(_) | Self::Unsigned(_) | Self::Float(_) => "a number",
            Self::Text(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Array(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}

/// The input that is still to be read.
pub(super) struct Tokens<'a>(pub(super) &'a [u8]);

impl<'a> Tokens<'a> {
    pub(super) fn read(&mut self) -> Result<Token<'a>, Error> {
        let [marker] = self.array()?;
        Ok(match Marker::from_u8(marker) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixPos(small) => Token::Unsigned(small.into()),
            Marker::FixNeg(small) => Token::Signed(small.into()),
            Marker::U8 => Token::Unsigned(self.unsigned(1)?),
            Marker::U16 => Token::Unsigned(self.unsigned(2)?),
            Marker::U32 => Token::Unsigned(self.unsigned(4)?),
            Marker::U64 => Token::Unsigned(self.unsigned(8)?),
            Marker::I8 => Token::Signed(i8::from_be_bytes(self.array()?).into()),
            Marker::I16 => Token::Signed(i16::from_be_bytes(self.array()?).into()),
            Marker::I32 => Token::Signed(i32::from_be_bytes(self.array()?).into()),
            Marker::I64 => Token::Signed(i64::from_be_bytes(self.array()?)),
            Marker::F32 => Token::Float(f32::from_be_bytes(self.array()?).into()),
            Marker::F64 => Token::Float(f64::from_be_bytes(self.array()?)),
            Marker::FixStr(length) => text(self.take(length.into())?)?,
            Marker::Str8 => text(self.sized(1)?)?,
            Marker::Str16 => text(self.sized(2)?)?,
            Marker::Str32 => text(self.sized(4)?)?,
            Marker::Bin8 => Token::Bytes(self.sized(1)?),
            Marker::Bin16 => Token::Bytes(self.sized(2)?),
            Marker::Bin32 => Token::Bytes(self.sized(4)?),
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.length(1).and_then(|length| self.extension(length))?,
            Marker::Ext16 => self.length(2).and_then(|length| self.extension(length))?,
            Marker::Ext32 => self.length(4).and_then(|length| self.extension(length))?,
            Marker::Reserved => return Err(Error::new("not valid MessagePack")),
        })
    }

    pub(super) fn key(&mut self) -> Result<&'a str, Error> {
        match self.read()? {
            Token::Text(key) => Ok(key),
            other => Err(Error::new(format_args!("expected a name, found {}", other.noun()))),
        }
    }

    /// Skips one whole value, and returns its bytes.
    pub(super) fn skip(&mut self) -> Result<&'a [u8], Error> {
        let start = self.0;
        let mut pending = 1_u64;
        while pending > 0 {
            pending -= 1;
            pending = pending.saturating_add(match self.read()? {
                Token::Array(length) => length as u64,
                Token::Map(length) => 2 * length as u64,
                _ => 0,
            });
        }
        Ok(&start[..start.len() - self.0.len()])
    }

    pub(super) fn end(&self) -> Result<(), Error> {
        match self.0.len() {
            0 => Ok(()),
            extra => Err(Error::new(format_args!("{extra} stray bytes follow the value"))),
        }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(|_| cut_short())
    }

    fn unsigned(&mut self, width: usize) -> Result<u64, Error> {
        Ok(self.take(width)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// Reads a count of bytes or elements. The count can't exceed the remaining input, since each
    /// element takes at least one byte.
    fn length(&mut self, width: usize) -> Result<usize, Error> {
        let length = usize::try_from(self.unsigned(width)?).ok();
        length.filter(|length| *length <= self.0.len()).ok_or_else(cut_short)
    }

    fn sized(&mut self, width: usize) -> Result<&'a [u8], Error> {
        let length = self.length(width)?;
        self.take(length)
    }

    fn extension(&mut self, length: usize) -> Result<Token<'a>, Error> {
        self.take(1 + length).map(|_| Token::Unknown)
    }
}

fn text(bytes: &[u8]) -> Result<Token<'_>, Error> {
    str::from_utf8(bytes).map(Token::Text).map_err(|_| Error::new("a string is not UTF-8"))
}

fn cut_short() -> Error {
    Error::new("the MessagePack value is cut short")
}
