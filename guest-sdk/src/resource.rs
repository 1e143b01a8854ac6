use crate::stored::refusal;
use crate::walk::same;
use crate::{Diagnostic, Model, Partial, Plan, Provider, Result, Stored};

/// A kind of object that the provider manages.
///
/// The host may stop any of these functions at any moment, so call
/// [`checkpoint`](crate::checkpoint) as soon as the object exists.
pub trait Resource: Model {
    /// The provider that the resource belongs to.
    type Provider: Provider;

    /// The resource's type name, which starts with the provider's name, as in `notes_note`.
    const NAME: &'static str;

    /// The schema's version. Raise it when stored state needs an [upgrade](Self::upgrade).
    const VERSION: i64 = 0;

    /// Creates the planned object, and returns it with its computed attributes set. After an error
    /// the last checkpoint, if there is one, stays in state as tainted.
    fn create(self, provider: &Self::Provider) -> Result<Self>;

    /// Returns the object's current state, or `None` if it no longer exists.
    fn read(self, provider: &Self::Provider) -> Result<Option<Self>>;

    /// Changes the object from `prior` to the plan. After an error the state is the last
    /// checkpoint, or else `prior`.
    fn update(self, prior: Self, provider: &Self::Provider) -> Result<Self>;

    /// Deletes the object, and should succeed if it no longer exists. After an error the object
    /// stays in state.
    fn delete(self, provider: &Self::Provider) -> Result<()>;

    /// Validates a configuration. This runs before the provider is configured.
    fn validate(config: &Partial) -> Result<()> {
        let _ = config;
        Ok(())
    }

    /// Adjusts the plan for a create, or for an update from `prior`. `provider` is `None` while its
    /// configuration is unknown.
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

    /// Upgrades stored state to the current schema. This is called for all state except that of a
    /// newer schema version. Afterwards, a non-null attribute that the schema lacks is an error.
    /// The default implementation rejects state from an older version.
    fn upgrade(stored: &mut Stored) -> Result<()> {
        match stored.version() {
            version if version == Self::VERSION => Ok(()),
            version => Err(refusal(format!("There is no upgrade from schema version {version}."))),
        }
    }

    /// Finishes a create that was interrupted after a checkpoint in an earlier run. `existing` is
    /// the object that `read` has just returned, and `self` is the plan with the computed
    /// attributes of `existing`.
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
    /// The provider that the data source belongs to.
    type Provider: Provider;

    /// The data source's type name, which starts with the provider's name.
    const NAME: &'static str;

    /// Returns the configuration with its computed attributes set.
    fn read(self, provider: &Self::Provider) -> Result<Self>;

    /// Validates a configuration. This runs before the provider is configured.
    fn validate(config: &Partial) -> Result<()> {
        let _ = config;
        Ok(())
    }
}
