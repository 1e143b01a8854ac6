use std::fmt;

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// An attribute of an object.
    Attribute(String),
    /// An element of a map.
    Key(String),
    /// An element of a list, set or tuple.
    Index(usize),
}

/// The path from a value's root to one of its parts. It prints as `rule[0].tags["team"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Attribute(name) if position == 0 => write!(f, "{}", name.escape_debug())?,
                Step::Attribute(name) => write!(f, ".{}", name.escape_debug())?,
                Step::Key(key) => write!(f, "[{key:?}]")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// An error for a value that is malformed or doesn't match its type, with the path to the problem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    path: Path,
    message: String,
}

impl Error {
    /// Creates an error with an empty path, which refers to the whole value.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { path: Path::default(), message: message.to_string() }
    }

    /// Prepends `step` to the error's path, making it relative to the enclosing value.
    #[must_use]
    pub fn within(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }

    /// Returns the path of the invalid part.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the message, without the path.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn too_deep() -> Self {
        Self::new(format_args!("a value nests more than {} levels deep", crate::MAX_DEPTH))
    }

    pub(crate) fn no_such_attribute(name: &str) -> Self {
        Self::new("the schema has no such attribute").within(Step::Attribute(name.into()))
    }

    pub(crate) fn tuple_length(expected: usize, found: usize) -> Self {
        Self::new(format_args!("expected a tuple of {expected} elements, found {found}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
