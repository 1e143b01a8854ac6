use base64::prelude::{BASE64_STANDARD, Engine};
use tfbox_sdk::{Model, Partial, Plan, Resource, Result, checkpoint};

use super::{Kind, read_tags, update_tags};
use crate::client::found;
use crate::tags::{self, Tags};
use crate::xml::Xml;
use crate::{Aws, checks, names};

const KEY: Kind =
    Kind { name: "key-pair", describe: "DescribeKeyPairs", id: "KeyName", list: "keySet" };

/// A public key for logging in to instances.
#[derive(Model, Default)]
pub struct KeyPair {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    key_pair_id: String,
    #[tf(computed, keep)]
    fingerprint: String,
    #[tf(optional, computed, keep, replace)]
    key_name: String,
    #[tf(optional, computed, keep, replace)]
    key_name_prefix: Option<String>,
    /// Another key needs a new pair. Another comment doesn't.
    public_key: String,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for KeyPair {
    type Provider = Aws;
    const NAME: &str = "aws_key_pair";
    const VERSION: i64 = 1;

    fn validate(config: &Partial) -> Result<()> {
        checks::exclusive(config.value(), "key_name", "key_name_prefix")
    }

    fn plan(plan: &mut Plan, prior: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        match (plan.get::<String>("public_key")?, prior) {
            (Some(key), Some(prior)) if is_same_key(&key, &prior.public_key) => {
                plan.keep("public_key")?;
            }
            _ => plan.require_replace("public_key")?,
        }
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.key_name = names::choose(&self.key_name, self.key_name_prefix.as_deref());
        let reply = KEY
            .create(aws, "ImportKeyPair", &self.tags_all)
            .set("KeyName", &self.key_name)
            .set("PublicKeyMaterial", BASE64_STANDARD.encode(self.public_key.trim()))
            .write()?;
        let pair = self.with_computed(&reply);
        checkpoint(&pair)?;
        KEY.ready(aws, &pair.id)?;
        Ok(pair)
    }

    fn read(mut self, aws: &Aws) -> Result<Option<Self>> {
        let query = aws.ec2(KEY.describe).list(KEY.id, [&self.id]).set("IncludePublicKey", true);
        let Some(live) = found(query.pages(KEY.list))?.and_then(|mut keys| keys.pop()) else {
            return Ok(None);
        };
        // AWS converts keys to OpenSSH format, so use the fingerprint to detect a different key.
        if self.fingerprint != live.text("keyFingerprint") {
            self.public_key = live.text("publicKey");
        }
        let (tags, tags_all) = read_tags(aws, &live, &self.tags);
        Ok(Some(Self { tags, tags_all, ..self.with_computed(&live) }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        update_tags(aws, &self.key_pair_id, &prior.tags_all, &self.tags_all)?;
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        found(aws.ec2("DeleteKeyPair").set("KeyName", &self.id).send()).map(drop)
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), key_name_prefix: names::prefix_of(id), ..Self::default() })
    }
}

impl KeyPair {
    fn with_computed(self, live: &Xml) -> Self {
        Self {
            id: live.text("keyName"),
            key_name: live.text("keyName"),
            key_pair_id: live.text("keyPairId"),
            fingerprint: live.text("keyFingerprint"),
            ..self
        }
    }
}

/// Compares keys, ignoring an OpenSSH key's comment, which AWS replaces with the pair's name.
fn is_same_key(a: &str, b: &str) -> bool {
    let words = if a.starts_with("ssh-") { 2 } else { usize::MAX };
    a.split_whitespace().take(words).eq(b.split_whitespace().take(words))
}
