use rmp::encode::{self as write, ByteBuf};

use super::encode::count;
use super::token::{Token, Tokens};
use crate::Error;

/// This limit is far above any real schema, but keeps malformed input cheap to split.
const MAX_FIELDS: usize = 1 << 16;

/// An attribute's name, and its value still encoded.
type Field<'a> = (&'a str, &'a [u8]);

/// Splits an object into its attributes without decoding them, so that one can be changed and the
/// rest passed on untouched. Returns `None` if the object is null or unknown.
pub fn split_fields(object: &[u8]) -> Result<Option<Vec<Field<'_>>>, Error> {
    let mut tokens = Tokens(object);
    let fields = match tokens.read()? {
        Token::Nil | Token::Unknown => None,
        Token::Map(length) if length > MAX_FIELDS => {
            return Err(Error::new("an object has too many attributes"));
        }
        Token::Map(length) => Some(
            (0..length).map(|_| Ok((tokens.key()?, tokens.skip()?))).collect::<Result<_, _>>()?,
        ),
        other => {
            return Err(Error::new(format_args!("expected an object, found {}", other.noun())));
        }
    };
    tokens.end()?;
    Ok(fields)
}

/// The inverse of [`split_fields`].
pub fn join_fields(fields: &[Field<'_>]) -> Result<Vec<u8>, Error> {
    let mut out = ByteBuf::new();
    write::write_map_len(&mut out, count(fields.len())?).map_err(Error::new)?;
    for (name, value) in fields {
        write::write_str(&mut out, name).map_err(Error::new)?;
        out.as_mut_vec().extend_from_slice(value);
    }
    Ok(out.into_vec())
}
