//! Takes a request through the steps that parse it, for the fuzz targets.

use super::{Failure, Request, family, idempotency, read_only};
use crate::mask::{GuestSecrets, Masker, Sensitive};
use crate::members;
use crate::operation::{Advice, Label, Verb};
use crate::policy::Policy;

/// How the gateway classifies a request.
pub struct Classified {
    /// The method and URL, as the user is shown them.
    pub summary: String,
    /// Whether the request is a write.
    pub is_write: bool,
    /// The advice for a provider named `p`, if a plan denies the request.
    pub denial: Option<String>,
}

/// Returns `None` if the gateway refuses the request as invalid.
pub fn classify(message: &http::Request<&[u8]>, policy: &Policy) -> Option<Classified> {
    let (head, body) = message.clone().into_parts();
    let mut request = Request::new(head, Default::default()).ok()?;
    let (secrets, sensitive) = (GuestSecrets::default(), Sensitive::default());
    let masker = Masker { operation: &secrets, provider: &secrets, sensitive: &sensitive };
    request.mask_summary(masker);
    request.body = body.to_vec().into();
    request.find_aws_service(None);
    request.classify(policy);

    let label = Label { verb: Verb::Read, subject: String::new() };
    let advice = Advice { provider: "p", label: &label, revealing_types: &[] };
    let denial = match read_only::check(&request, false, advice, masker) {
        Err(Failure::Denied { remedy, .. }) => Some(remedy.text),
        _ => None,
    };

    // The later steps read the same bytes, and need only not panic.
    idempotency::prepare(&mut request, Verb::Create, "key", None);
    family::always_makes_new(&request);
    family::is_throttled(&request, &http::Response::new(request.body.clone()));
    let all = request.members();
    members::replaced(body, &Vec::from_iter(all.iter().map(|it| (it, "new".into()))));
    Some(Classified { is_write: request.is_write(), summary: request.summary, denial })
}
