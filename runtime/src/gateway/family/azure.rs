//! Azure Resource Manager. It is recognised by its paths, since every sovereign cloud and emulator
//! has a different host.

use http::Method;

use super::{Effect, Family};
use crate::gateway::Request;

pub(super) struct Azure;

impl Family for Azure {
    fn effect(&self, request: &Request) -> Option<Effect> {
        if request.method != Method::POST
            || !request.query_names().any(|name| name == "api-version")
        {
            return None;
        }
        let route = Vec::from_iter(request.route()?.iter().map(|it| it.to_ascii_lowercase()));
        // Types and names alternate, so an action is what is left over after the last pair.
        let (pairs, [action]) = route.as_chunks::<2>() else { return None };
        let ([scope, _], _) = pairs.split_first()?;
        let [_, namespace] =
            pairs.iter().rfind(|[ty, name]| ty == "providers" && name.contains('.'))?;
        let is_read = action.starts_with("list")
            || action == "checknameavailability"
            || namespace == "microsoft.resourcegraph" && action == "resources";
        ["subscriptions", "providers"].contains(&scope.as_str()).then_some(())?;
        is_read.then_some(Effect::Read)
    }

    fn names_its_object(&self, request: &Request) -> bool {
        let path = request.target.path().to_ascii_lowercase();
        let is_group = path.starts_with("/subscriptions/") && path.contains("/resourcegroups/");
        (is_group || path.contains("/providers/microsoft."))
            && !request.fields("api-version").is_empty()
    }
}
