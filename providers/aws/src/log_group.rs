use serde_json::{Value, json};
use tfbox_sdk::{Model, Partial, Plan, Resource, Result, checkpoint};

use crate::client::found;
use crate::tags::{self, Tags};
use crate::{Aws, checks, names, wait};

/// A group of log streams.
#[derive(Model, Default)]
pub struct LogGroup {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(optional, computed, keep, replace)]
    name: String,
    #[tf(optional, computed, keep, replace)]
    name_prefix: Option<String>,
    /// 0 keeps events for ever.
    #[tf(default = 0)]
    retention_in_days: u64,
    #[tf(default = "")]
    kms_key_id: String,
    /// A destroy only takes the group out of state.
    #[tf(default = false)]
    skip_destroy: bool,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for LogGroup {
    type Provider = Aws;
    const NAME: &str = "aws_cloudwatch_log_group";

    fn validate(config: &Partial) -> Result<()> {
        checks::exclusive(config.value(), "name", "name_prefix")
    }

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.name = names::choose(&self.name, self.name_prefix.as_deref());
        let mut input = json!({ "logGroupName": self.name });
        if !self.kms_key_id.is_empty() {
            input["kmsKeyId"] = json!(self.kms_key_id);
        }
        if !self.tags_all.is_empty() {
            input["tags"] = json!(self.tags_all);
        }
        aws.logs("CreateLogGroup", &input)?;
        self.id = self.name.clone();
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = self.find(aws)? else { return Ok(None) };
        let mut tagged = aws.logs("ListTagsForResource", &json!({ "resourceArn": arn(&live) }))?;
        let tagged: Option<Tags> = serde_json::from_value(tagged["tags"].take())?;
        let (tags, tags_all) = tags::split(tagged.unwrap_or_default(), &self.tags, aws);
        Ok(Some(Self {
            arn: arn(&live),
            name: self.id.clone(),
            retention_in_days: live["retentionInDays"].as_u64().unwrap_or_default(),
            kms_key_id: live["kmsKeyId"].as_str().unwrap_or_default().into(),
            tags,
            tags_all,
            ..self
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        self.set_retention(aws, prior.retention_in_days)?;
        match &self.kms_key_id {
            key if *key == prior.kms_key_id => {}
            key if key.is_empty() => self.write(aws, "DisassociateKmsKey", json!({}))?,
            key => self.write(aws, "AssociateKmsKey", json!({ "kmsKeyId": key }))?,
        }
        tags::update(
            (&prior.tags_all, &self.tags_all),
            |keys| {
                Ok(aws
                    .logs("UntagResource", &json!({ "resourceArn": self.arn, "tagKeys": keys }))?)
            },
            |tags| Ok(aws.logs("TagResource", &json!({ "resourceArn": self.arn, "tags": tags }))?),
        )?;
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        if !self.skip_destroy {
            found(aws.logs("DeleteLogGroup", &json!({ "logGroupName": self.id })))?;
        }
        Ok(())
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), name_prefix: names::prefix_of(id), ..Self::default() })
    }
}

impl LogGroup {
    /// Searches a listing for the exact name, because AWS can only filter log groups by prefix.
    fn find(&self, aws: &Aws) -> Result<Option<Value>> {
        let mut input = json!({ "logGroupNamePrefix": self.id });
        loop {
            let page = aws.logs("DescribeLogGroups", &input)?;
            let mut groups = page["logGroups"].as_array().into_iter().flatten();
            let group = groups.find(|group| group["logGroupName"] == self.id);
            if group.is_some() || !page["nextToken"].is_string() {
                return Ok(group.cloned());
            }
            input["nextToken"] = page["nextToken"].clone();
        }
    }

    fn finish(self, aws: &Aws) -> Result<Self> {
        let live = wait::visible(&format!("log group {}", self.id), || self.find(aws))?;
        self.set_retention(aws, 0)?;
        Ok(Self { arn: arn(&live), ..self })
    }

    fn set_retention(&self, aws: &Aws, old: u64) -> Result<()> {
        match self.retention_in_days {
            days if days == old => Ok(()),
            0 => self.write(aws, "DeleteRetentionPolicy", json!({})),
            days => self.write(aws, "PutRetentionPolicy", json!({ "retentionInDays": days })),
        }
    }

    fn write(&self, aws: &Aws, action: &str, mut input: Value) -> Result<()> {
        input["logGroupName"] = json!(self.id);
        wait::while_unknown(|| aws.logs(action, &input)).map(drop)
    }
}

/// Returns the group's ARN without the `:*` suffix, which a listing adds to cover its streams.
fn arn(live: &Value) -> String {
    live["arn"].as_str().unwrap_or_default().trim_end_matches(":*").into()
}
