//! Type-erased resources and data sources. They are functions on plain values, so that the calling
//! code is compiled once instead of once per type.

use tfbox_value::Value;

use crate::model::Field;
use crate::{
    Attribute, DataSource, Diagnostic, Partial, Plan, Provider, Registry, Resource, Result, Stored,
};

pub(crate) struct ResourceType<P> {
    pub name: &'static str,
    pub description: &'static str,
    pub version: i64,
    pub fields: fn() -> Vec<Field>,
    pub validate: fn(&Partial) -> Result<()>,
    pub upgrade: fn(&mut Stored) -> Result<()>,
    pub plan: fn(&mut Plan, Value, Option<&P>) -> Result<()>,
    pub create: fn(Value, &P) -> Result<Value>,
    pub resume: fn(Value, Value, &P) -> Result<Value>,
    pub read: fn(Value, &P) -> Result<Value>,
    pub update: fn(Value, Value, &P) -> Result<Value>,
    pub delete: fn(Value, &P) -> Result<()>,
    pub import: fn(&str, &P) -> Result<Value>,
}

pub(crate) struct DataSourceType<P> {
    pub description: &'static str,
    pub fields: fn() -> Vec<Field>,
    pub validate: fn(&Partial) -> Result<()>,
    pub read: fn(Value, &P) -> Result<Value>,
}

impl<P: Provider> ResourceType<P> {
    pub fn of<R: Resource<Provider = P>>() -> Self {
        Self {
            name: R::NAME,
            description: R::DESCRIPTION,
            version: R::VERSION,
            fields: R::fields,
            validate: R::validate,
            upgrade: R::upgrade,
            plan: |plan, prior, p| R::plan(plan, typed::<Option<R>>(prior)?.as_ref(), p),
            create: |planned, p| Ok(R::create(typed(planned)?, p)?.to_value()),
            resume: |planned, old, p| Ok(R::resume(typed(planned)?, typed(old)?, p)?.to_value()),
            read: |state, p| Ok(R::read(typed(state)?, p)?.to_value()),
            update: |planned, old, p| Ok(R::update(typed(planned)?, typed(old)?, p)?.to_value()),
            delete: |state, p| R::delete(typed(state)?, p),
            import: |id, p| Ok(R::import(id, p)?.to_value()),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        Registry::new().resources.remove(name).ok_or_else(|| lacking::<P>("resource", name))
    }
}

impl<P: Provider> DataSourceType<P> {
    pub fn of<D: DataSource<Provider = P>>() -> Self {
        Self {
            description: D::DESCRIPTION,
            fields: D::fields,
            validate: D::validate,
            read: |config, p| Ok(D::read(typed(config)?, p)?.to_value()),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        Registry::new().data_sources.remove(name).ok_or_else(|| lacking::<P>("data source", name))
    }

    pub fn ephemeral(name: &str) -> Result<Self> {
        let found = Registry::new().ephemerals.remove(name);
        found.ok_or_else(|| lacking::<P>("ephemeral resource", name))
    }
}

pub(super) fn typed<T: Attribute>(value: Value) -> Result<T> {
    T::from_value(value).map_err(Diagnostic::unfit)
}

pub(super) fn lacking<P: Provider>(kind: &str, name: &str) -> Diagnostic {
    Diagnostic::error(format!("The {} provider has no {kind} named {name:?}", P::NAME))
}
