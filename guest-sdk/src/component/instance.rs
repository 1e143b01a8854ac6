//! Holds this instance's configured provider.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use tfbox_value::Value;

use super::erased::typed;
use crate::shape::Shape;
use crate::{Diagnostic, Model, Provider, Result};

pub(super) const UNKNOWN: &str = "The provider's configuration depends on values that are not \
    known until apply. Apply what it depends on first, with -target.";

thread_local! {
    /// Holds an `Option<Rc<P>>` after `configure`. That option is `None` while the configuration is
    /// unknown.
    static PROVIDER: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

pub(crate) fn forget_configuration() {
    PROVIDER.set(None);
    Shape::forget_all();
}

pub(super) fn configure<P: Provider>(config: &[u8]) -> Result<()> {
    forget_configuration();
    let provider = match Shape::of(P::Config::fields).decode(config)? {
        Value::Null => Some(P::configure(typed(Value::Map(Default::default()))?)?),
        config if config.is_wholly_known() => Some(P::configure(typed(config)?)?),
        _ => None,
    };
    PROVIDER.set(Some(Box::new(provider.map(Rc::new))));
    Ok(())
}

/// Returns the configured provider, or `None` while its configuration is unknown.
pub(super) fn provider<P: Provider>() -> Result<Option<Rc<P>>> {
    PROVIDER
        .with_borrow(|provider| provider.as_ref()?.downcast_ref().cloned())
        .ok_or_else(|| Diagnostic::error("The provider is not configured"))
}

pub(super) fn known_provider<P: Provider>() -> Result<Rc<P>> {
    provider()?.ok_or_else(|| Diagnostic::error("Unknown provider configuration").detail(UNKNOWN))
}
