use crate::stored::refusal;
use crate::walk::same;
use crate::{Diagnostic, Model, Partial, Plan, Provider, Result, Stored};

/// A kind of object that the provider manages.
///
/// The host may stop any of these functions at any moment, so [`checkpoint`](crate::checkpoint)
/// what exists as soon as it does.
pub trait Resource: Model {
    /// The provider that it belongs to.
    type Provider: Provider;

    /// Its type name, which starts with the provider's: `notes_note`.
    const NAME: &'static str;

    /// The schema's version. Raise it when stored state needs an [upgrade](Self::upgrade).
    const VERSION: i64 = 0;

    /// Makes the planned object, and returns it with its computed attributes set. After an error
    /// the last checkpoint, if there is one, stays in state as tainted.
    fn create(self, provider: &Self::Provider) -> Result<Self>;

    /// Returns the object as it is now, or `None` if it is gone.
    fn read(self, provider: &Self::Provider) -> Result<Option<Self>>;

    /// Changes the object from `prior` to the plan. After an error the state is the last
    /// checkpoint, or else `prior`.
    fn update(self, prior: Self, provider: &Self::Provider) -> Result<Self>;

    /// Deletes the object. One that is already gone is no error. After an error it stays in state.
    fn delete(self, provider: &Self::Provider) -> Result<()>;

    /// Checks a configuration, before the provider is configured.
    fn validate(config: &Partial) -> Result<()> {
        let _ = config;
        Ok(())
    }

    /// Adjusts the plan for a create, or for an update from `prior`. There is no `provider` while
    /// its configuration is unknown.
    fn plan(
        plan: &mut Plan,
        prior: Option<&Self>,
        provider: Option<&Self::Provider>,
    ) -> Result<()> {
        let _ = (plan, prior, provider);
        Ok(())
    }

    /// Returns enough of the object with this id for [`read`](Self::read) to find the rest.
    fn import(id: &str, provider: &Self::Provider) -> Result<Self> {
        let _ = (id, provider);
        Err(Diagnostic::error(format!("{} can't be imported", Self::NAME)))
    }

    /// Brings stored state to today's schema. It sees all state that isn't from a newer version,
    /// and whatever it leaves that the schema has no place for is refused. By default, so is state
    /// from an older version.
    fn upgrade(stored: &mut Stored) -> Result<()> {
        match stored.version() {
            version if version == Self::VERSION => Ok(()),
            version => Err(refusal(format!("There is no upgrade from schema version {version}."))),
        }
    }

    /// Finishes a create that an earlier run left after a checkpoint. `existing` is the object as
    /// `read` has just found it, and `self` is the plan with `existing`'s computed attributes.
    ///
    /// By default, this updates the object if it differs from the plan. Override it if `create`
    /// does more after its checkpoint, such as waiting for the object to be ready.
    fn resume(self, existing: Self, provider: &Self::Provider) -> Result<Self> {
        if same(&Self::ty(), &self.to_value(), &existing.to_value()) {
            return Ok(self);
        }
        self.update(existing, provider)
    }
}

/// Something that the provider can look up.
pub trait DataSource: Model {
    /// The provider that it belongs to.
    type Provider: Provider;

    /// Its type name, which starts with the provider's.
    const NAME: &'static str;

    /// Returns the configuration with its computed attributes set.
    fn read(self, provider: &Self::Provider) -> Result<Self>;

    /// Checks a configuration, before the provider is configured.
    fn validate(config: &Partial) -> Result<()> {
        let _ = config;
        Ok(())
    }
}
