use super::*;
use crate::gateway::classify::Class;
use crate::gateway::testing::{classified, request};

const FORM: &str = "content-type:application/x-www-form-urlencoded";

#[track_caller]
fn assert_all(expected: Class, policy: &str, descriptions: &[&str]) {
    for description in descriptions {
        let description = description.replace("FORM", FORM);
        assert_eq!(classified(&description, policy).class, expected, "{description}");
    }
}

#[test]
fn a_graphql_query_is_a_read() {
    assert_all(
        Class::Read,
        "",
        &[
            r#"POST /graphql ={"query": "{ a }"}"#,
            r#"POST /api/graphql/ ={"query": "query Q($a: ID!) { mutation(id: $a) { ...F } } fragment F on T { a }", "variables": {"a": "mutation { a }"}}"#,
            r##"POST /gitlab/api/graphql ={"query": "# mutation { a }\n{ a(b: \"} mutation { a }\") }", "operationName": null}"##,
            r#"POST /admin/api/2024-01/graphql.json ={"query": "query Q { a } mutation M { b }", "operationName": "Q"}"#,
            r#"POST /graphql/v2 =[{"query": "{ a }"}, {"query": "{ b }"}]"#,
            r#"POST https://graphql.api.test/ ={"query": "{ a }"}"#,
            r#"POST https://a.appsync-api.eu-west-1.amazonaws.com/graphql ={"query": "{ a }"}"#,
            "POST /v1/graphql content-type:application/graphql ={ a }",
            "POST /query FORM =query=%7Ba%7D",
            "GET /graphql?query=%7Ba%7D",
        ],
    );
}

#[test]
fn a_mutation_is_a_write_under_any_rule() {
    let deep = format!(r#"POST /graphql ={{"query": "{}"}}"#, "{ a ".repeat(100_000));
    assert_all(
        Class::Write,
        "reads = [{ path = '/' }]",
        &[
            r#"POST /graphql ={"query": "mutation { a }"}"#,
            r#"POST /graphql ={"query": "\ufeff,, # query\n\u006dutation{a}"}"#,
            r#"POST /graphql ={"query": "query Q { a } mutation M { b }", "operationName": "M"}"#,
            r#"POST /graphql ={"query": "query Q { a } mutation M { b }"}"#,
            r#"POST /graphql ={"query": "query Q { a } mutation Q { b }", "operationName": "Q"}"#,
            r#"POST /graphql ={"query": "query Q { a } mutation M { b }", "operationName": "Q", "OperationName": "M"}"#,
            r#"POST /graphql?operationName=M ={"query": "query Q { a } mutation M { b }", "operationName": "Q"}"#,
            r#"POST /graphql =[{"query": "{ a }"}, {"query": "mutation { b }"}]"#,
            r#"POST /graphql ={"query": "mutation { b }", "query": "{ a }"}"#,
            r#"POST /graphql?query=mutation%7Bb%7D ={"query": "{ a }"}"#,
            r#"POST /graphql FORM ={"query": "{ a }", "variables": {"a": "&query=mutation{b}&"}}"#,
            r#"POST /graphql ={"query": "{ a }", "extensions": {"persistedQuery": {"sha256Hash": "1"}}}"#,
            r#"POST /graphql ={"query": "{ a }", "documentId": "1"}"#,
            r#"POST /graphql content-encoding:gzip ={"query": "{ a }"}"#,
            r#"POST /graphql ={"query": "subscription { a }"}"#,
            "POST /graphql =[]",
            &deep,
            r#"POST /elsewhere ={"Query": "mutation { a }"}"#,
            r#"PUT /elsewhere =[{"query": "mutation { a }"}]"#,
            "POST /elsewhere content-type:application/graphql =mutation { a }",
            "POST /elsewhere content-type:multipart/form-data =--\r\nname=\"operations\"\r\n\r\n{\"query\": \"mutation { a }\"}\r\n--",
            "GET /elsewhere?query=mutation%7Ba%7D",
        ],
    );
    assert_eq!(classified("GET /search?query=mutation+testing", "").class, Class::Read);
}

#[test]
fn a_login_is_no_write() {
    assert_all(
        Class::ReadByRule,
        "",
        &[
            "POST /token FORM =grant_type=client_credentials",
            "POST /api/v2/oauth/token FORM authorization:Basic~YTpi =grant_type=client_credentials&scope=a",
            "POST /auth/realms/a/protocol/openid-connect/token FORM =grant_type=password&username=a&password=b",
            "POST /0b6f/oauth2/v2.0/token FORM =grant_type=client_credentials&client_assertion=a",
            "POST /oauth2/default/v1/token?grant_type=refresh_token&refresh_token=a",
            r#"POST /oauth/token ={"grant_type": "client_credentials", "audience": "a"}"#,
            r#"POST /v1/token ={"grantType": "urn:ietf:params:oauth:grant-type:token-exchange"}"#,
            "PUT /v1/auth/approle/login x-vault-request:true ={}",
            "POST /v1/auth/userpass/login/ann ={}",
            "PUT /v1/auth/kubernetes/prod/login x-vault-request:true ={}",
            "POST /api/v3/app/installations/1/access_tokens",
            "POST /api2/json/access/ticket FORM =username=a&password=b",
            "POST /session/v1/login-request?requestId=1 ={}",
            "POST https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/a:generateAccessToken",
        ],
    );
}

#[test]
fn the_clouds_reads_are_reads() {
    let group = "/subscriptions/s/resourceGroups/g/providers";
    assert_all(
        Class::Read,
        "",
        &[
            &format!(
                "POST {group}/Microsoft.Storage/storageAccounts/a/listKeys?api-version=1&$expand=kerb"
            ),
            &format!("POST {group}/Microsoft.Web/sites/a/config/appsettings/list?api-version=1"),
            "POST /subscriptions/s/providers/Microsoft.Storage/checkNameAvailability?api-version=1",
            "POST /providers/Microsoft.ResourceGraph/resources?api-version=1",
            "POST /v1/projects/p:getIamPolicy?alt=json&prettyPrint=false",
            "POST /bigquery/v2/projects/p/datasets/d/tables/t:testIamPermissions",
            "POST /v1/projects/p/serviceAccounts/a%40b:getIamPolicy",
            "POST https://logging.googleapis.com/v2/entries:list",
            "POST /compute/v1/projects/p/zones/z/instanceGroups/g/listInstances",
            "POST /api/v1/namespaces?dryRun=All",
            "POST https://a.gr7.eu-west-1.eks.amazonaws.com/api/v1/namespaces/n/secrets?dryRun=All",
            "PATCH /apis/apps/v1/namespaces/n/deployments/d?dryRun=All&fieldManager=Terraform&force=false",
            "PUT /k8s/clusters/c/apis/a.test/v1beta1/widgets/w/status?dryRun=All",
            r#"DELETE /api/v1/namespaces/n/pods/p ={"dryRun": ["All"]}"#,
            "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            "POST /v1/auth/token/lookup-accessor x-vault-token:a",
            "LIST /v1/secret/metadata x-vault-token:a",
            "POST https://kms.eu-west-1.amazonaws.com/ x-amz-target:TrentService.Decrypt ={}",
            "POST https://sqs.eu-west-1.amazonaws.com/123/queue FORM =Action=GetQueueAttributes",
        ],
    );
}

#[test]
fn a_look_alike_is_a_write() {
    let group = "/subscriptions/s/resourceGroups/g/providers";
    assert_all(
        Class::Write,
        "",
        &[
            r#"POST /objects ={"query": "{ a }"}"#,
            r#"POST /index/_doc/graphql ={"query": "{ a }"}"#,
            r#"POST /graphql ={"query": "{ a }", "name": "new"}"#,
            r#"POST /graphql?rest_route=/posts ={"query": "{ a }"}"#,
            r#"POST /graphql x-original-url:/objects ={"query": "{ a }"}"#,
            r#"POST /objects/../graphql ={"query": "{ a }"}"#,
            r#"POST /v1/api/graphql x-vault-token:a ={"query": "{ a }"}"#,
            r#"PUT /graphql ={"query": "{ a }"}"#,
            "POST /objects FORM =grant_type=client_credentials",
            "POST /users/1/token FORM =grant_type=client_credentials",
            "POST /api/v1/tokens FORM =grant_type=client_credentials",
            "POST /api/v1/token FORM =grant_type=client_credentials&name=new",
            "POST /api/v1/token FORM authorization:Bearer~a =grant_type=client_credentials",
            "POST /v1/secret/oauth/token FORM =grant_type=password",
            "POST /oauth/token FORM =grant_type=delete",
            "POST /oauth/token FORM x-http-method-override:DELETE =grant_type=password",
            "PUT /oauth/token FORM =grant_type=password",
            "POST /v1/auth/userpass/users/login x-vault-token:a ={}",
            &format!("DELETE /api/v1/namespaces/n?dryRun=All{}", "&".repeat(10_000)),
            &format!(
                r#"POST /api/v1/token?grant_type=password ={{"name": "{}"}}"#,
                "a".repeat(1 << 20)
            ),
            "POST /api/v1/token?grant_type=password content-encoding:gzip",
            "POST /v1/secret/auth/a/login ={}",
            "POST /v1/auth/token/create",
            "POST /v1/acl/login x-vault-token:a",
            "POST /todo/lists?api-version=1",
            &format!("POST {group}/Microsoft.Storage/storageAccounts/listed?api-version=1"),
            &format!(
                "POST {group}/Microsoft.Storage/storageAccounts/a/regenerateKey?api-version=1"
            ),
            &format!("POST {group}/Microsoft.Storage/storageAccounts/a%2Fb/listKeys?api-version=1"),
            &format!("PUT {group}/Microsoft.Storage/storageAccounts/a/listKeys?api-version=1"),
            "POST /objects/a:getIamPolicy",
            "POST /v1/secret/a:getIamPolicy",
            "POST /v1/projects/a:getIamPolicy x-vault-token:a",
            "POST /v1/projects/p/things;:getIamPolicy",
            "POST /v1/projects/p:setIamPolicy",
            "POST https://storage.googleapis.com/v1/a:getIamPolicy?uploads",
            "POST /objects?dryRun=All",
            "POST /api/v1/users?dryRun=All",
            "POST /apis/shop/v1/orders?dryRun=All",
            "POST /api/v1/namespaces/n/pods",
            "POST /api/v1/namespaces/n/pods FORM =dryRun=All",
            "POST /api/v1/namespaces/n/pods?dryRun=All&dryRun=",
            "POST /api/v1/namespaces/n/pods/p/exec?dryRun=All",
            "POST /api/v1/namespaces/n/services/s/proxy/objects?dryRun=All",
            "DELETE /api/v1/namespaces/n/pods/p?dryRun=All ={}",
            r#"DELETE /api/v1/namespaces/n/pods/p ={"dryRun": ["All"], "dryRun": []}"#,
            "POST /apis/a.test/v1/subjectaccessreviews",
            "POST / x-amz-target:TrentService.Decrypt ={}",
            "POST https://a.execute-api.eu-west-1.amazonaws.com/ FORM =Action=DescribeVpcs",
            "POST https://a.s3.amazonaws.com/?Action=ListBuckets",
            "POST https://lambda.eu-west-1.amazonaws.com/2015-03-31/functions?Action=ListFunctions",
            "POST https://ec2.amazonaws.com/?Action=DescribeVpcs content-type:text/plain =Action=DeleteVpc",
            "POST https://monitoring.amazonaws.com/?Action=ListMetrics content-encoding:gzip =packed",
            "POST https://monitoring.amazonaws.com/service/G/operation/DeleteAlarms x-amz-target:G.ListMetrics",
            "POST https://redshift.amazonaws.com/ FORM =Action=GetClusterCredentials",
        ],
    );
}

#[test]
fn a_reply_is_searched_for_tokens_only_where_one_is_issued() {
    for (description, is_issued) in [
        ("GET /token?service=registry", true),
        ("GET /api/login", true),
        ("GET /v1/auth/token/lookup-self x-vault-wrap-ttl:1", true),
        ("POST /v1/ns//auth/token/%63reate", true),
        ("GET /v1/secret/data/ci/token x-vault-token:a", false),
        ("GET /v1/secret/app/login", false),
        ("GET /settings/token", false),
        ("POST /v1/auth/token/revoke-accessor", false),
        ("POST /api/v1/tokens", false),
    ] {
        assert_eq!(issues(&request(description)).is_some(), is_issued, "{description}");
    }
}

#[test]
fn a_put_names_its_object_only_where_the_api_says_so() {
    for (url, is_named) in [
        ("/subscriptions/s/resourceGroups/g?api-version=1", true),
        ("/providers/Microsoft.Management/managementGroups/g?api-version=1", true),
        ("https://bucket.s3.eu-west-1.amazonaws.com/key", true),
        ("https://backup.eu-west-1.amazonaws.com/backup/plans/", false),
        ("/subscriptions/7?api-version=1", false),
        ("/v1/acl/token", false),
        ("/v1/sys/policies/acl/readers", false),
        ("/v1/sys/policies/acl/readers x-vault-request:true", true),
        ("/v1/auth/approle/role/web x-vault-request:true", true),
        ("/v1/auth/approle/role/web/secret-id x-vault-request:true", false),
        ("/v1/auth/token/create x-vault-request:true", false),
        ("/v1/identity/entity x-vault-request:true", false),
    ] {
        assert_eq!(is_put_to_a_name(&request(&format!("PUT {url}"))), is_named, "{url}");
        assert!(!is_put_to_a_name(&request(&format!("POST {url}"))));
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
        let request = request(&format!("POST https://ec2.amazonaws.com/?Action={action}"));
        assert_eq!(always_makes_new(&request), is_new, "{action}");
    }
    assert!(!always_makes_new(&request("POST /?Action=CreateVpc")));
}

#[test]
fn a_clouds_refusal_to_delete_what_is_in_use_is_known_by_its_code() {
    use crate::gateway::testing::{classified, reply};
    let says = |request: &str, answer: String| {
        super::says_in_use(&classified(request, ""), &reply(&answer))
    };
    let aws = |service: &str, code: &str| {
        let request = format!("POST https://{service}.us-east-1.amazonaws.com/ =Action=DeleteIt");
        says(&request, format!("400 =<Error><Code>{code}</Code></Error>"))
    };
    for code in ["DependencyViolation", "FunctionInUse", "InvalidGroup.InUse", "DeleteConflict"] {
        assert!(aws("ec2", code), "{code}");
    }
    assert!(aws("acm", "ResourceInUseException") && !aws("dynamodb", "ResourceInUseException"));
    assert!(
        !aws("organizations", "AWSOrganizationsNotInUseException") && !aws("s3", "BucketNotEmpty")
    );

    let error = |status, code| format!(r#"{status} ={{"error": {{"code": "{code}"}}}}"#);
    let url = "/subscriptions/s/providers/Microsoft.Network/a/b?api-version=1";
    assert!(says(&format!("DELETE {url}"), error(400, "InUseSubnetCannotBeDeleted")));
    assert!(says(&format!("GET {url}"), error(200, "NicInUse")));
    assert!(!says(&format!("DELETE {url}"), error(409, "AnotherOperationInProgress")));
    assert!(!says("DELETE /things/a", error(400, "NicInUse")));
}
