//! The environment variables that serve as fallbacks for provider attributes.

use tfbox_sdk::{Diagnostic, Result, host};

const SENSITIVE: &str = "API_DATA_IS_SENSITIVE";

/// An attribute, and the variable that is read when it is not set.
const FALLBACKS: [(&str, &str); 30] = [
    ("uri", "REST_API_URI"),
    ("username", "REST_API_USERNAME"),
    ("password", "REST_API_PASSWORD"),
    ("bearer_token", "REST_API_BEARER"),
    ("use_cookies", "REST_API_USE_COOKIES"),
    ("timeout", "REST_API_TIMEOUT"),
    ("id_attribute", "REST_API_ID_ATTRIBUTE"),
    ("create_method", "REST_API_CREATE_METHOD"),
    ("read_method", "REST_API_READ_METHOD"),
    ("update_method", "REST_API_UPDATE_METHOD"),
    ("destroy_method", "REST_API_DESTROY_METHOD"),
    ("write_returns_object", "REST_API_WRO"),
    ("create_returns_object", "REST_API_CRO"),
    ("xssi_prefix", "REST_API_XSSI_PREFIX"),
    ("rate_limit", "REST_API_RATE_LIMIT"),
    ("test_path", "REST_API_TEST_PATH"),
    ("debug", "REST_API_DEBUG"),
    ("insecure", "REST_API_INSECURE"),
    ("cert_file", "REST_API_CERT_FILE"),
    ("cert_string", "REST_API_CERT_STRING"),
    ("key_file", "REST_API_KEY_FILE"),
    ("key_string", "REST_API_KEY_STRING"),
    ("root_ca_file", "REST_API_ROOT_CA_FILE"),
    ("root_ca_string", "REST_API_ROOT_CA_STRING"),
    ("oauth_client_credentials.oauth_client_id", "REST_API_OAUTH_CLIENT_ID"),
    ("oauth_client_credentials.oauth_client_secret", "REST_API_OAUTH_CLIENT_SECRET"),
    ("oauth_client_credentials.oauth_token_endpoint", "REST_API_OAUTH_TOKEN_URL"),
    ("retries.max_retries", "REST_API_RETRY_MAX"),
    ("retries.min_wait", "REST_API_RETRY_WAIT_MIN"),
    ("retries.max_wait", "REST_API_RETRY_WAIT_MAX"),
];

/// Every variable that the provider reads.
pub fn variables() -> impl Iterator<Item = &'static str> {
    FALLBACKS.into_iter().map(|(_, variable)| variable).chain([SENSITIVE])
}

pub fn variable(attribute: &str) -> &'static str {
    let found = FALLBACKS.iter().find(|(name, _)| *name == attribute);
    found.expect("the attribute has a variable").1
}

/// Whether objects' contents must stay out of plans, logs and errors.
pub fn data_is_sensitive() -> bool {
    thread_local! {
        static IS_SET: bool = host::env(SENSITIVE).is_some_and(|v| v.eq_ignore_ascii_case("true"));
    }
    IS_SET.with(|is_set| *is_set)
}

/// Returns the attribute's value, or else its variable's. An empty result becomes `None`.
pub fn text(attribute: &str, set: Option<String>) -> Option<String> {
    set.or_else(|| host::env(variable(attribute))).filter(|text| !text.is_empty())
}

pub fn required(attribute: &str, set: Option<String>) -> Result<String> {
    text(attribute, set).ok_or_else(|| {
        let variable = variable(attribute);
        error_at(attribute, format!("`{attribute}` is not set")).detail(format!(
            "Set it in the provider block, or set {variable} and name that in `allow_env`."
        ))
    })
}

pub fn flag(attribute: &str, set: Option<bool>) -> Result<bool> {
    let parse = |text: &str| match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    };
    Ok(parsed(attribute, set, "true or false", parse)?.unwrap_or_default())
}

pub fn count(attribute: &str, set: Option<u64>) -> Result<Option<u64>> {
    parsed(attribute, set, "a whole number, 0 or more", |text| text.parse().ok())
}

pub fn number(attribute: &str, set: Option<f64>) -> Result<Option<f64>> {
    parsed(attribute, set, "a number", |text| text.parse().ok())
}

fn parsed<T>(
    attribute: &str,
    set: Option<T>,
    expected: &str,
    parse: fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let (None, Some(text)) = (&set, text(attribute, None)) else { return Ok(set) };
    parse(&text).map(Some).ok_or_else(|| {
        error_at(attribute, format!("Invalid {}", variable(attribute)))
            .detail(format!("It is {text:?}, and must be {expected}."))
    })
}

/// Builds an error at a provider attribute. A nested attribute is written as `block.name`.
pub fn error_at(attribute: &str, summary: impl Into<String>) -> Diagnostic {
    attribute.split('.').fold(Diagnostic::error(summary), Diagnostic::at)
}
