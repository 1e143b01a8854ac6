use base64::prelude::{BASE64_STANDARD, Engine};
use tfbox_sdk::host::Outlook;
use tfbox_sdk::http::escape;
use tfbox_sdk::{Model, Resource, Result, checkpoint};

use super::edit::Edit;
use super::{distributions, unraced};
use crate::client::{Answer, found};
use crate::in_use::{self, User};
use crate::xml::Xml;
use crate::{Aws, wait};

const DRAFT: &str = "DEVELOPMENT";
const LIVE: &str = "LIVE";

/// Code that runs at the edge.
#[derive(Model, Default)]
pub struct Function {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed)]
    etag: String,
    #[tf(computed)]
    live_stage_etag: String,
    #[tf(computed)]
    status: String,
    #[tf(replace)]
    name: String,
    runtime: String,
    code: String,
    #[tf(default = "")]
    comment: String,
    /// Whether distributions get this code, or it stays a draft.
    #[tf(default = true)]
    publish: bool,
}

impl Resource for Function {
    type Provider = Aws;
    const NAME: &str = "aws_cloudfront_function";

    fn create(mut self, aws: &Aws) -> Result<Self> {
        let parts = [Xml::leaf("Name", &self.name)].into_iter().chain(self.parts(&Xml::default()));
        let request = Xml::parent("CreateFunctionRequest", parts);
        let (made, _) =
            aws.cloudfront("CreateFunction", "POST", "function").body(&request).fetch()?;
        self.id = self.name.clone();
        self.arn = made.text("FunctionMetadata/FunctionARN");
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some((draft, etag)) = found(self.describe(aws, DRAFT))? else { return Ok(None) };
        let code = self.code_at(aws, DRAFT)?;
        Ok(Some(Self {
            name: draft.text("Name"),
            runtime: draft.text("FunctionConfig/Runtime"),
            comment: draft.text("FunctionConfig/Comment"),
            // An unpublished draft, such as an interrupted update leaves behind, counts as drift.
            publish: self.publish && found(self.code_at(aws, LIVE))?.as_ref() == Some(&code),
            code,
            ..self.with_computed(aws, &draft, etag)?
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        if self.parts(&Xml::default()) != prior.parts(&Xml::default()) {
            unraced(|| {
                let (draft, etag) = self.describe(aws, DRAFT)?;
                let request =
                    Xml::parent("UpdateFunctionRequest", self.parts(draft.at("FunctionConfig")));
                aws.cloudfront("UpdateFunction", "PUT", &self.path())
                    .if_match(&etag)
                    .body(&request)
                    .send()
            })?;
        }
        self.finish(aws)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        let delete = || {
            let (_, etag) = self.describe(aws, DRAFT)?;
            aws.cloudfront("DeleteFunction", "DELETE", &self.path()).if_match(&etag).send()
        };
        in_use::delete(|| unraced(delete), || self.users(aws))
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), publish: true, ..Self::default() })
    }
}

impl Function {
    fn path(&self) -> String {
        format!("function/{}", escape(&self.id))
    }

    fn describe(&self, aws: &Aws, stage: &str) -> Answer<(Xml, String)> {
        let target = format!("{}/describe?Stage={stage}", self.path());
        aws.cloudfront("DescribeFunction", "GET", &target).fetch()
    }

    fn code_at(&self, aws: &Aws, stage: &str) -> Answer<String> {
        let target = format!("{}?Stage={stage}", self.path());
        Ok(aws.cloudfront("GetFunction", "GET", &target).send()?.text())
    }

    fn parts(&self, live: &Xml) -> [Xml; 2] {
        let config = Edit::of("FunctionConfig", live, "Comment Runtime KeyValueStoreAssociations")
            .set("Comment", &self.comment)
            .set("Runtime", &self.runtime);
        [config.done(), Xml::leaf("FunctionCode", BASE64_STANDARD.encode(&self.code))]
    }

    fn finish(self, aws: &Aws) -> Result<Self> {
        let what = format!("function {}", self.id);
        let draft = || wait::visible(&what, || found(self.describe(aws, DRAFT)));
        if self.publish {
            let target = format!("{}/publish", self.path());
            aws.cloudfront("PublishFunction", "POST", &target).if_match(&draft()?.1).send()?;
        }
        let (draft, etag) = draft()?;
        self.with_computed(aws, &draft, etag)
    }

    fn with_computed(self, aws: &Aws, draft: &Xml, etag: String) -> Result<Self> {
        let live_stage_etag = found(self.describe(aws, LIVE))?.unwrap_or_default().1;
        let (arn, status) = (draft.text("FunctionMetadata/FunctionARN"), draft.text("Status"));
        Ok(Self { arn, status, etag, live_stage_etag, ..self })
    }

    fn users(&self, aws: &Aws) -> Vec<User> {
        let all = distributions(aws).unwrap_or_default();
        let user = |it: &Xml, note, outlook| {
            User(format!("distribution {}{note}", it.text("Id")), outlook)
        };
        let has_it =
            |it: &&Xml| it.descendants("FunctionARN").iter().any(|arn| arn.content == self.arn);
        if all.iter().any(|it| has_it(&it)) {
            return all.iter().filter(has_it).map(|it| user(it, "", Outlook::Staying)).collect();
        }
        // A distribution that has removed the function still uses it until that change is deployed.
        let deploying = all.iter().filter(|it| it.text("Status") == "InProgress");
        deploying.map(|it| user(it, " (still deploying)", Outlook::Leaving)).collect()
    }
}
