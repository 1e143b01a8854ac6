//! GraphQL sends queries and mutations to one URL, so a request is classified by its operation.

use std::borrow::Cow;

use apollo_parser::Parser;
use apollo_parser::cst::{Definition, OperationDefinition};
use http::{Method, header};

use super::{Effect, Family, is_version};
use crate::gateway::Request;
use crate::members::{self, Object};

/// A larger or deeper document is not parsed, and so counts as a mutation.
const MAX_DOCUMENT: usize = 1 << 20;
const MAX_DEPTH: usize = 100;

const PARAMETERS: [&str; 4] = ["query", "operationName", "variables", "extensions"];
const NAMES: [&str; 3] = ["graphql", "graphql.json", "gql"];

/// The other words that an endpoint's path may have.
const WORDS: [&str; 8] = ["api", ".api", "admin", "client", "public", "query", "system", "beta"];

pub(super) struct GraphQl;

/// A document, and the name of the operation to run.
struct Call<'a>(Cow<'a, str>, Option<String>);

impl Family for GraphQl {
    fn effect(&self, request: &Request) -> Option<Effect> {
        if request.method == Method::POST && !request.origin.is_aws() && is_endpoint(request) {
            // A server may also route by a query field, whatever the path.
            let is_plain = request.query_names().all(|name| PARAMETERS.contains(&&*name));
            return match is_query(request) {
                true if request.is_vault() => None,
                true => is_plain.then_some(Effect::Read),
                // A persisted query or a compressed body could hide a mutation.
                false => Some(Effect::Mutation),
            };
        }
        has_mutation(request).then_some(Effect::Mutation)
    }
}

fn is_endpoint(request: &Request) -> bool {
    let host = request.origin.host.to_string();
    let is_in_host = host.split_once('.').is_some_and(|(label, _)| NAMES.contains(&label));
    let is_usual = |it: &&str| NAMES.contains(it) || WORDS.contains(it) || is_version(it);
    match request.route().as_deref() {
        // The server is installed under a path prefix.
        Some([first, "api", "graphql"]) if !is_version(first) => true,
        Some(["query"]) => is_query(request),
        Some(all) => {
            all.iter().all(is_usual) && (is_in_host || all.iter().any(|it| NAMES.contains(it)))
        }
        None => false,
    }
}

/// Whether the request holds only queries, however a server reads it.
pub(in crate::gateway) fn is_query(request: &Request) -> bool {
    let selects_a_query = |Call(document, name): &Call<'_>| {
        operations(document).is_some_and(|(all, is_whole)| {
            let mut selected = selected(&all, name.as_deref()).peekable();
            is_whole
                && selected.peek().is_some()
                && selected
                    .all(|it| it.operation_type().is_none_or(|ty| ty.query_token().is_some()))
        })
    };
    calls(request).is_some_and(|all| !all.is_empty() && all.iter().all(selects_a_query))
}

/// Returns the request's GraphQL calls, or `None` if it has other content or repeats a parameter.
fn calls(request: &Request) -> Option<Vec<Call<'_>>> {
    let is_in_url = request.query_names().any(|name| is_parameter(&name));
    if request.headers.contains_key(header::CONTENT_ENCODING)
        || is_in_url && !request.body.is_empty()
    {
        return None;
    }
    let text = str::from_utf8(&request.body).ok()?;
    match request.media_type()?.as_str() {
        _ if text.is_empty() => form_call(request.target.query()?),
        "application/graphql" => Some(vec![Call(text.into(), None)]),
        "application/x-www-form-urlencoded" if members::objects(text).is_none() => form_call(text),
        // A server that reads JSON as a form must find no second query there.
        _ if has_mutation_in_form(text.as_bytes()) => None,
        _ => members::objects(text)?.iter().map(json_call).collect(),
    }
}

fn form_call(form: &str) -> Option<Vec<Call<'_>>> {
    let fields = Vec::from_iter(url::form_urlencoded::parse(form.as_bytes()));
    are_parameters(fields.iter().map(|(name, _)| &**name)).then_some(())?;
    let field = |name| fields.iter().find(|it| it.0 == name).map(|it| it.1.clone());
    Some(vec![Call(field("query")?, field("operationName").map(Into::into))])
}

fn json_call(object: &Object<'_>) -> Option<Call<'static>> {
    are_parameters(object.names()).then_some(())?;
    // With an id, some servers run the stored operation and ignore the document.
    let extensions = object.values("extensions").next();
    if extensions.is_some_and(|it| it.get().contains("persistedQuery") || it.get().contains('\\')) {
        return None;
    }
    Some(Call(object.texts("query").next()?.into(), object.texts("operationName").next()))
}

fn are_parameters<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let mut unused = PARAMETERS.to_vec();
    { names }.all(|name| unused.extract_if(.., |it| *it == name).count() == 1)
}

fn is_parameter(name: &str) -> bool {
    PARAMETERS.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// Whether any server, on any path, could find a mutation to run in the request.
fn has_mutation(request: &Request) -> bool {
    if request.body.len() > members::MAX_OBJECTS_TEXT {
        let has = |word: &[u8]| memchr::memmem::find(&request.body, word).is_some();
        return request.method == Method::POST && has(b"query") && has(b"mutation");
    }
    let text = String::from_utf8_lossy(&request.body);
    let in_json = || {
        let objects = members::objects(&text).unwrap_or_default();
        objects.iter().any(|it| it.texts("query").any(|document| mutates(&document)))
    };
    let is_document = |ty: &String| ty.to_ascii_lowercase().contains("graphql");
    let in_upload = || {
        let (_, part) = text.split_once("name=\"operations\"")?;
        Some(part.split("\r\n--").next()?.contains("mutation"))
    };
    let has_one = has_mutation_in_form(request.target.query().unwrap_or_default().as_bytes())
        || has_mutation_in_form(&request.body)
        || in_json()
        || request.header_values("content-type").iter().any(is_document) && mutates(&text)
        || request.media_type().is_some_and(|ty| ty.starts_with("multipart/"))
            && in_upload() == Some(true);
    has_one && !is_query(request)
}

fn has_mutation_in_form(form: &[u8]) -> bool {
    let mut fields = url::form_urlencoded::parse(form);
    fields.any(|(name, value)| name.eq_ignore_ascii_case("query") && mutates(&value))
}

/// Whether the document has a mutation. A search for the word "mutation" doesn't count, since it
/// has no selection set.
fn mutates(document: &str) -> bool {
    let is_mutation = |it: &OperationDefinition| {
        it.operation_type().is_some_and(|ty| ty.mutation_token().is_some())
            && it.selection_set().is_some()
    };
    document.contains("mutation")
        && operations(document).is_none_or(|(all, _)| all.iter().any(is_mutation))
}

/// Returns the operations, and whether the document is valid and has only operations and fragments.
fn operations(document: &str) -> Option<(Vec<OperationDefinition>, bool)> {
    if document.len() > MAX_DOCUMENT {
        return None;
    }
    let tree = Parser::new(document).recursion_limit(MAX_DEPTH).parse();
    if tree.errors().any(|error| error.is_limit()) {
        return None;
    }
    let (mut all, mut is_whole) = (Vec::new(), tree.errors().len() == 0);
    for definition in tree.document().definitions() {
        match definition {
            Definition::OperationDefinition(operation) => all.push(operation),
            Definition::FragmentDefinition(_) => {}
            _ => is_whole = false,
        }
    }
    Some((all, is_whole))
}

/// Returns the operations that may run. If `name` matches none, a lenient server may run any.
fn selected<'a>(
    all: &'a [OperationDefinition],
    name: Option<&'a str>,
) -> impl Iterator<Item = &'a OperationDefinition> {
    let has_name =
        move |it: &OperationDefinition| it.name().is_some_and(|own| Some(&*own.text()) == name);
    let is_named = all.iter().any(has_name);
    all.iter().filter(move |it| !is_named || has_name(it))
}
