//! How the calling program learns of a build's progress.

pub trait Reporter: Sync {
    /// Reports the start of a long step. The result is dropped when the step ends.
    fn start(&self, work: &str) -> Box<dyn Step>;

    fn event(&self, event: Event<'_>);
}

pub trait Step: Send + Sync {
    /// Names the package that is being compiled.
    fn show(&self, package: &str);
}

pub enum Event<'a> {
    /// The version was taken from the checkout's tag.
    TaggedVersion(&'a str),
    /// The port will have no version, for this reason. [`crate::Options::version`] gives it one.
    NoVersion(&'a str),
    /// Types were named, but the provider has nothing that could be left out.
    NoServices,
    /// The port has these services, of so many.
    Sliced { kept: &'a [String], of: usize },
    /// The slice won't have these types, since the source doesn't name them.
    UnknownTypes(&'a [String]),
    /// This package is built with a stub.
    Stubbed(&'a str),
    /// This package is built from its files for Linux, whose system calls fail when they are made.
    BuiltAsForLinux(&'a str),
}
