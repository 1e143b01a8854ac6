use std::any::type_name;
use std::collections::BTreeMap;

use crate::component::{DataSourceType, ResourceType};
use crate::function::FunctionType;
use crate::{DataSource, Function, Manifest, Model, Partial, Resource, Result};

/// A configured provider. It holds what its resources share, such as an API's address.
///
/// The host gives several instances of the component the same configuration, and runs one operation
/// at a time in each. Put data that all instances must share in
/// [`host::shared`](crate::host::shared).
pub trait Provider: Sized + 'static {
    /// The `provider` block, or `()` if there is nothing to set.
    type Config: Model;

    /// The provider's name, such as `notes`.
    const NAME: &'static str;

    /// The component's version, usually `env!("CARGO_PKG_VERSION")`.
    const VERSION: &'static str;

    /// Registers the provider's resources, data sources and functions.
    fn register(registry: &mut Registry<Self>);

    /// Sets the provider up. This is not called until the whole configuration is known. Until then,
    /// a plan refreshes nothing and can't read data sources.
    fn configure(config: Self::Config) -> Result<Self>;

    /// Validates the `provider` block.
    fn validate(config: &Partial) -> Result<()> {
        let _ = config;
        Ok(())
    }

    /// Adds to the manifest, which already has the name and version: the grants that the provider
    /// asks for, and the native provider that it replaces.
    fn manifest(manifest: &mut Manifest) {
        let _ = manifest;
    }
}

/// The resources, data sources and functions that a provider offers.
pub struct Registry<P> {
    pub(crate) resources: BTreeMap<&'static str, ResourceType<P>>,
    pub(crate) data_sources: BTreeMap<&'static str, DataSourceType<P>>,
    pub(crate) ephemerals: BTreeMap<&'static str, DataSourceType<P>>,
    pub(crate) functions: BTreeMap<&'static str, FunctionType>,
    /// The kind, name and Rust type of each registered item.
    added: Vec<(&'static str, &'static str, &'static str)>,
}

impl<P: Provider> Registry<P> {
    pub(crate) fn new() -> Self {
        let (resources, data_sources, ephemerals, functions, added) = Default::default();
        let mut registry = Self { resources, data_sources, ephemerals, functions, added };
        P::register(&mut registry);
        registry
    }

    /// Fails if two types share a name, since one would hide the other.
    pub(crate) fn check_names(&self) -> Result<()> {
        for (kind, name, ty) in &self.added {
            let is_rival =
                |other: &&(_, _, _)| (other.0, other.1) == (*kind, *name) && other.2 != *ty;
            if let Some((.., rival)) = self.added.iter().find(is_rival) {
                return Err(crate::Diagnostic::error(format!(
                    "{ty} and {rival} are both the {kind} {name:?}"
                )));
            }
        }
        Ok(())
    }

    /// Adds a resource.
    pub fn resource<R: Resource<Provider = P>>(&mut self) -> &mut Self {
        self.added.push(("resource", R::NAME, type_name::<R>()));
        self.resources.insert(R::NAME, ResourceType::of::<R>());
        self
    }

    /// Adds a data source.
    pub fn data_source<D: DataSource<Provider = P>>(&mut self) -> &mut Self {
        self.added.push(("data source", D::NAME, type_name::<D>()));
        self.data_sources.insert(D::NAME, DataSourceType::of::<D>());
        self
    }

    /// Adds an ephemeral resource that is read like a data source, with nothing to renew or close.
    pub fn ephemeral<D: DataSource<Provider = P>>(&mut self) -> &mut Self {
        self.added.push(("ephemeral resource", D::NAME, type_name::<D>()));
        self.ephemerals.insert(D::NAME, DataSourceType::of::<D>());
        self
    }

    /// Adds a function.
    pub fn function<F: Function>(&mut self) -> &mut Self {
        self.added.push(("function", F::NAME, type_name::<F>()));
        self.functions.insert(F::NAME, FunctionType::of::<F>());
        self
    }
}
