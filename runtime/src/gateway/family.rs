//! What the documented rules of an API family say about a write, which HTTP alone does not.

use http::Method;

use super::{Reply, Request, content};

/// How the names of AWS's actions that make something start. Such an action fails if the name is
/// taken.
const AWS_CREATES: [&str; 4] = ["Allocate", "Create", "ImportKeyPair", "Run"];

/// Those that instead succeed with the object that is there, in at least one service.
const AWS_IDEMPOTENT_CREATES: [&str; 17] = [
    "CreateActivity",
    "CreateCertificateAuthorityAssociation",
    "CreateCluster",
    "CreateCustomerGateway",
    "CreateListener",
    "CreateLoadBalancer",
    "CreateOrUpdate",
    "CreatePlatform",
    "CreatePolicyStoreAlias",
    "CreatePortfolioShare",
    "CreateQueue",
    "CreateStateMachine",
    "CreateStorageLocation",
    "CreateTags",
    "CreateTargetGroup",
    "CreateTopic",
    "CreateVpnConnection",
];

/// What the codes of AWS's errors for a missing object have in them.
const AWS_ABSENT: [&str; 4] = ["DoesNotExist", "NonExistent", "NoSuch", "NotFound"];

/// Whether it is a PUT whose URL is the object's own name, so that sending it twice makes one.
/// Elsewhere a PUT may add to a collection, as in Consul, Vault and some AWS services.
pub(super) fn is_put_to_a_name(request: &Request) -> bool {
    request.methods().iter().all(|method| method == Method::PUT)
        && (is_azure_resource_manager(request) || is_s3(request) || is_vault_upsert(request))
}

/// Whether the write can only have succeeded by making something new.
pub(super) fn always_makes_new(request: &Request) -> bool {
    let is_create = |action: &String| {
        AWS_CREATES.iter().any(|start| action.starts_with(start))
            && !AWS_IDEMPOTENT_CREATES.iter().any(|start| action.starts_with(start))
    };
    request.actions_if_aws().iter().any(is_create)
}

/// AWS's query and JSON protocols answer 400 for a missing object.
pub(super) fn says_absent(request: &Request, reply: &Reply) -> bool {
    if !reply.status().is_client_error() || request.actions_if_aws().is_empty() {
        return false;
    }
    let text = content::text(reply);
    AWS_ABSENT.iter().any(|code| text.contains(code))
}

/// Vault's policies and roles. Most of its other PUTs issue something new.
fn is_vault_upsert(request: &Request) -> bool {
    let segments = Vec::from_iter(request.target.path().split('/').skip(1));
    request.headers.contains_key("x-vault-request")
        && matches!(
            segments[..],
            ["v1", "sys", "policies", _, name] | ["v1", "auth", _, "role", name]
                if !name.is_empty()
        )
}

/// By its shape and not its host, since every sovereign cloud and emulator has its own.
fn is_azure_resource_manager(request: &Request) -> bool {
    let path = request.target.path().to_ascii_lowercase();
    let is_group = path.starts_with("/subscriptions/") && path.contains("/resourcegroups/");
    (is_group || path.contains("/providers/microsoft."))
        && !request.fields("api-version").is_empty()
}

fn is_s3(request: &Request) -> bool {
    let host = request.origin.host.to_string();
    let signatures = request.header_values("authorization");
    request.origin.is_aws() && host.split('.').any(|label| label == "s3")
        || signatures.iter().any(|signature| signature.contains("/s3/aws4_request"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(method: &str, url: &str) -> Request {
        let (head, ()) =
            http::Request::builder().method(method).uri(url).body(()).unwrap().into_parts();
        let request = Request::new(head, Default::default()).unwrap();
        Request { is_aws: request.origin.is_aws(), ..request }
    }

    #[test]
    fn a_put_names_its_object_only_where_the_api_says_so() {
        for (url, is_named) in [
            ("https://arm.test/subscriptions/s/resourceGroups/g?api-version=1", true),
            (
                "https://arm.test/providers/Microsoft.Management/managementGroups/g?api-version=1",
                true,
            ),
            ("https://bucket.s3.eu-west-1.amazonaws.com/key", true),
            ("https://backup.eu-west-1.amazonaws.com/backup/plans/", false),
            ("https://shop.test/subscriptions/7?api-version=1", false),
            ("https://consul.test/v1/acl/token", false),
        ] {
            assert_eq!(is_put_to_a_name(&request("PUT", url)), is_named, "{url}");
            assert!(!is_put_to_a_name(&request("POST", url)));
        }
    }

    #[test]
    fn in_vault_only_a_policy_or_a_role_does() {
        for (path, is_named) in [
            ("sys/policies/acl/readers", true),
            ("auth/approle/role/web", true),
            ("auth/approle/role/web/secret-id", false),
            ("auth/token/create", false),
            ("identity/entity", false),
        ] {
            let mut request = request("PUT", &format!("https://vault.test/v1/{path}"));
            assert!(!is_put_to_a_name(&request));
            request.headers.insert("x-vault-request", "true".try_into().unwrap());
            assert_eq!(is_put_to_a_name(&request), is_named, "{path}");
        }
    }

    #[test]
    fn an_aws_create_makes_a_new_object_unless_it_is_idempotent_by_name() {
        for (action, is_new) in [
            ("CreateVpc", true),
            ("RunInstances", true),
            ("CreateTable", true),
            ("CreateTags", false),
            ("CreateTargetGroup", false),
            ("CreateTopic", false),
            ("PutRolePolicy", false),
        ] {
            let url = format!("https://ec2.amazonaws.com/?Action={action}");
            assert_eq!(always_makes_new(&request("POST", &url)), is_new, "{action}");
        }
        assert!(!always_makes_new(&request("POST", "https://a.test/?Action=CreateVpc")));
    }
}
