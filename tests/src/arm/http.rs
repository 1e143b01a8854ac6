//! Requests and replies.

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::objects::{kind, parent, text};
use super::{Polling, Refusal, SECRET, SUBSCRIPTION, TOKEN_PATH, refuse, rules};
use crate::{Reply, Request};

const TOKEN: &str = "the-access-token";

pub fn answer(cloud: &mut Cloud, request: &Request) -> Reply {
    cloud.advance();
    route(cloud, request).unwrap_or_else(|Refusal { status, code, message }| {
        cloud.refusals.extend(request.is_write().then_some(code));
        Reply::json(status, &json!({ "error": { "code": code, "message": message } }))
    })
}

fn route(cloud: &mut Cloud, request: &Request) -> Result<Reply, Refusal> {
    let (method, path) = (request.method.as_str(), request.path.as_str());
    if (method, path) == ("POST", TOKEN_PATH) {
        return Ok(token(request));
    }
    let version = match path {
        "/metadata/endpoints" => "2022-09-01",
        _ if path.contains("/providers/Microsoft.Network/") => "2024-05-01",
        _ => "2023-07-01",
    };
    if parameter(request, "api-version") != Some(version) {
        return refuse(400, "InvalidApiVersionParameter", format!("Use api-version {version}."));
    }
    if path == "/metadata/endpoints" {
        // The native provider allows for a byte order mark here.
        let metadata = json!({ "resourceManager": format!("{}/", cloud.url) });
        return Ok(Reply::new(200, format!("\u{feff}{metadata}")));
    }
    if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
        return refuse(401, "AuthenticationFailed", "The 'Authorization' header is missing.");
    }
    if !path.starts_with(&format!("/subscriptions/{SUBSCRIPTION}/")) {
        return refuse(404, "SubscriptionNotFound", "The subscription could not be found.");
    }
    let operation = path.rsplit('/').next().and_then(|number| number.parse().ok());
    match (method, kind(path).as_str(), operation, path.strip_suffix("/resources")) {
        ("GET", "operations", Some(number), _) => Ok(status(cloud, number)),
        ("GET", "operationresults", Some(number), _) => result(cloud, number),
        ("GET", _, _, Some(group)) => Ok(contents(cloud, group, request)),
        ("GET", ..) => match cloud.objects.render(path) {
            Some(object) => Ok(Reply::json(200, &object)),
            None => refuse(404, "ResourceNotFound", format!("{path} was not found.")),
        },
        ("PUT", ..) => put(cloud, request),
        ("DELETE", ..) => delete(cloud, path),
        _ => refuse(405, "MethodNotAllowed", method),
    }
}

fn parameter<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    let mut pairs = request.query.as_deref()?.split('&');
    pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn token(request: &Request) -> Reply {
    let form = String::from_utf8_lossy(&request.body);
    let fields: Vec<_> = form.split('&').collect();
    let needed =
        ["grant_type=client_credentials", "client_id=ci", &format!("client_secret={SECRET}")];
    let has_scope = fields.iter().any(|it| it.starts_with("scope=") && it.ends_with("%2F.default"));
    if !has_scope || !needed.iter().all(|field| fields.contains(field)) {
        return Reply::json(401, &json!({ "error": "invalid_client" }));
    }
    Reply::json(200, &json!({ "token_type": "Bearer", "expires_in": 3599, "access_token": TOKEN }))
}

fn put(cloud: &mut Cloud, request: &Request) -> Result<Reply, Refusal> {
    let is_json = request.header("content-type") == Some("application/json");
    let Some(body) = request.json().filter(|body| is_json && body.is_object()) else {
        return refuse(415, "UnsupportedMediaType", "The body must be a JSON object.");
    };
    let (id, old) = (&request.path, cloud.objects.render(&request.path));
    cloud.check_idle(id, &body)?;
    let etag = old.as_ref().map(|old| text(&old["etag"]));
    if request.header("if-match").is_some_and(|wanted| Some(wanted) != etag) {
        return refuse(412, "PreconditionFailed", "The etag does not match.");
    }
    rules::check_put(&cloud.objects, id, &body)?;

    let is_at_once = kind(id) == "resourcegroups";
    cloud.objects.store(id, body, if is_at_once { "Succeeded" } else { "Updating" });
    let status = if old.is_some() { 200 } else { 201 };
    let reply = Reply::json(status, &cloud.objects.render(id).unwrap_or_default());
    if is_at_once {
        return Ok(reply);
    }
    let number = cloud.begin(id, false);
    Ok(pointing(cloud, reply, cloud.polling, number))
}

fn delete(cloud: &mut Cloud, id: &str) -> Result<Reply, Refusal> {
    if !cloud.objects.has(id) {
        return Ok(Reply::empty(204));
    }
    cloud.check_idle(id, &Value::Null)?;
    rules::check_delete(&cloud.objects, id)?;
    cloud.objects.set_state(id, "Deleting");
    let polling = if kind(id) == "resourcegroups" { Polling::Location } else { cloud.polling };
    let number = cloud.begin(id, true);
    Ok(pointing(cloud, Reply::empty(202), polling, number))
}

fn pointing(cloud: &Cloud, reply: Reply, polling: Polling, number: usize) -> Reply {
    let (header, collection) = match polling {
        Polling::AsyncOperation => ("azure-asyncoperation", "operations"),
        Polling::Location => ("location", "operationResults"),
        Polling::State => return reply,
    };
    let url = format!(
        "{}/subscriptions/{SUBSCRIPTION}/providers/Microsoft.Network/locations/westeurope/\
         {collection}/{number}?api-version=2024-05-01",
        cloud.links_to
    );
    paced(cloud, reply.header(header, &url))
}

fn paced(cloud: &Cloud, reply: Reply) -> Reply {
    match cloud.retry_after {
        Some(seconds) => reply.header("retry-after", &seconds.to_string()),
        None => reply,
    }
}

fn status(cloud: &Cloud, number: usize) -> Reply {
    let operation = &cloud.operations[number];
    let body = match operation.failure {
        _ if !operation.has_ended => json!({ "status": "InProgress" }),
        None => json!({ "status": "Succeeded" }),
        Some(code) => {
            json!({ "status": "Failed", "error": { "code": code, "message": "It failed." } })
        }
    };
    paced(cloud, Reply::json(200, &body))
}

fn result(cloud: &Cloud, number: usize) -> Result<Reply, Refusal> {
    let operation = &cloud.operations[number];
    match operation.failure {
        _ if !operation.has_ended => {
            Ok(pointing(cloud, Reply::empty(202), Polling::Location, number))
        }
        None => Ok(Reply::empty(200)),
        Some(code) => refuse(409, code, "It failed."),
    }
}

/// A group's top-level resources, one to a page. As in Azure, deleted ones linger.
fn contents(cloud: &Cloud, group: &str, request: &Request) -> Reply {
    let place = parameter(request, "skip").and_then(|skip| skip.parse().ok()).unwrap_or(0);
    let held = cloud.objects.below(group);
    let held = held.map(|it| (text(&it["id"]), text(&it["properties"]["provisioningState"])));
    let prefix = format!("{}/", group.to_lowercase());
    let deleted = cloud.operations.iter().filter(|it| it.is_delete && it.id.starts_with(&prefix));
    let listed = held.chain(deleted.map(|it| (it.id.as_str(), "Succeeded")));
    let Some((id, state)) = listed.filter(|(id, _)| parent(id) == id.to_lowercase()).nth(place)
    else {
        return Reply::json(200, &json!({ "value": [] }));
    };
    let next =
        format!("{}{}?api-version=2023-07-01&skip={}", cloud.links_to, request.path, place + 1);
    Reply::json(
        200,
        &json!({ "value": [{ "id": id, "provisioningState": state }], "nextLink": next }),
    )
}
