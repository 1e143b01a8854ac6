use base64::prelude::{BASE64_STANDARD, Engine};

use super::{ARN, CloudFront, Refusal, Served, check_etag, element, inside, parameter, shapes};
use crate::{Reply, Request};

pub(super) struct Function {
    name: String,
    draft: Stage,
    pub live: Option<Stage>,
}

#[derive(Clone)]
pub(super) struct Stage {
    /// The contents of `FunctionConfig`.
    config: String,
    pub code: String,
    etag: String,
}

impl Function {
    pub fn arn(&self) -> String {
        format!("{ARN}:function/{}", self.name)
    }

    fn stage(&self, request: &Request) -> Result<&Stage, Refusal> {
        match parameter(request, "Stage").as_deref() {
            Some("LIVE") => self.live.as_ref().ok_or(missing(&self.name)),
            _ => Ok(&self.draft),
        }
    }

    fn summary(&self, status: u16, stage: &Stage) -> Reply {
        let inside = element("Name", &self.name)
            + &element("Status", if self.live.is_some() { "UNASSOCIATED" } else { "UNPUBLISHED" })
            + &element("FunctionConfig", &stage.config)
            + &element("FunctionMetadata", &element("FunctionARN", &self.arn()));
        Reply::new(status, element("FunctionSummary", &inside))
    }
}

impl CloudFront {
    pub(super) fn create_function(&mut self, request: &Request) -> Served {
        let body = shapes::checked(request, "CreateFunctionRequest")?;
        let name = inside(&body, "Name").to_owned();
        if self.functions.contains_key(&name) {
            return Err(Refusal(409, "FunctionAlreadyExists", name));
        }
        let made = Function { name: name.clone(), draft: self.draft(&body)?, live: None };
        let reply = made.summary(201, &made.draft).header("etag", &made.draft.etag);
        self.functions.insert(name, made);
        Ok(reply)
    }

    pub(super) fn get_function(&mut self, name: &str, request: &Request) -> Served {
        let stage = self.function(name)?.stage(request)?;
        Ok(Reply::new(200, stage.code.clone()).header("etag", &stage.etag))
    }

    pub(super) fn describe_function(&mut self, name: &str, request: &Request) -> Served {
        let function = &*self.function(name)?;
        let stage = function.stage(request)?;
        Ok(function.summary(200, stage).header("etag", &stage.etag))
    }

    pub(super) fn update_function(&mut self, name: &str, request: &Request) -> Served {
        let draft = self.draft(&shapes::checked(request, "UpdateFunctionRequest")?)?;
        let function = self.function(name)?;
        check_etag(request, &function.draft.etag)?;
        function.draft = draft;
        // The API's model really does spell this header `ettag`.
        Ok(function.summary(200, &function.draft).header("ettag", &function.draft.etag))
    }

    pub(super) fn publish_function(&mut self, name: &str, request: &Request) -> Served {
        let function = self.function(name)?;
        check_etag(request, &function.draft.etag)?;
        function.live = Some(function.draft.clone());
        Ok(function.summary(200, &function.draft))
    }

    pub(super) fn delete_function(&mut self, name: &str, request: &Request) -> Served {
        let function = self.function(name)?;
        check_etag(request, &function.draft.etag)?;
        let arn = function.arn();
        if self.distributions.values().any(|distribution| distribution.uses(&arn)) {
            let message = format!("Cannot delete function {name}, it is in use by a distribution");
            return Err(Refusal(409, "FunctionInUse", message));
        }
        self.functions.remove(name);
        Ok(Reply::empty(204))
    }

    fn function(&mut self, name: &str) -> Result<&mut Function, Refusal> {
        self.functions.get_mut(name).ok_or(missing(name))
    }

    fn draft(&mut self, body: &str) -> Result<Stage, Refusal> {
        let code = BASE64_STANDARD.decode(inside(body, "FunctionCode")).ok();
        let code = code.and_then(|bytes| String::from_utf8(bytes).ok());
        let code = code.ok_or(Refusal(400, "InvalidArgument", "the code is not base64".into()))?;
        Ok(Stage { config: inside(body, "FunctionConfig").into(), code, etag: self.fresh() })
    }
}

fn missing(name: &str) -> Refusal {
    Refusal(404, "NoSuchFunctionExists", name.into())
}
