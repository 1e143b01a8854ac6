use super::*;
use crate::gateway::testing::classified;

const FORM: &str = "content-type:application/x-www-form-urlencoded";

#[test]
fn only_a_safe_method_with_no_unsafe_override_is_a_read() {
    for read in ["GET /a", "HEAD /a", "OPTIONS /a", "GET /a X-HTTP-Method:HEAD"] {
        assert_eq!(classified(read, "").class, Class::Read, "{read}");
    }
    for write in [
        "POST /a",
        "PURGE /a",
        "get /a",
        "GET /a X-HTTP-Method-Override:DELETE",
        "GET /a X-HTTP-Method:GET X-HTTP-Method:PUT",
        "GET /a X-Method-Override:not~a~method",
        "GET /a?_method=DELETE",
        "POST /a X-HTTP-Method-Override:GET",
    ] {
        assert_eq!(classified(write, "").class, Class::Write, "{write}");
    }
}

#[test]
fn a_rule_lets_through_only_what_it_matches() {
    let rules = r#"reads = [
        { method = "POST", path = "/search" },
        { header = { X-Operation = "List*" } },
        { method = "POST", form = { op = "get" } },
    ]"#;
    for write in [
        "PUT /search",
        "POST /searches",
        "POST /search/../things",
        "POST /search X-HTTP-Method-Override:DELETE",
        "POST /a X-Operation:Drop",
        "POST /a X-Operation:ListAll X-Operation:Drop",
        &format!("POST /a?op=get {FORM} =op=drop"),
        "POST /a Content-Type:application/json =op=get",
    ] {
        assert_eq!(classified(write, rules).class, Class::Write, "{write}");
    }
    let form = format!("POST /a {FORM} =x=1&op=get");
    for read in ["POST /search/users", "POST /a X-Operation:ListAll", &form] {
        assert_eq!(classified(read, rules).class, Class::ReadByRule, "{read}");
    }
}

#[test]
fn a_plan_write_is_still_a_write_and_no_override_can_use_its_rule() {
    let rules = "plan_writes = [{ path = '/lease' }]";
    let plain = classified("POST /lease", rules);
    assert!(plain.is_write() && plain.is_plan_write);
    assert!(!classified("POST /lease X-HTTP-Method:DELETE", rules).is_plan_write);
}

#[test]
fn a_post_to_a_path_like_a_logins_is_one_only_under_a_rule() {
    assert!(!classified("POST /sign_in", "").is_login);
    let login = classified("POST /sign_in", "reads = [{ path = '/' }]");
    assert_eq!((login.is_login, login.issue), (true, Some(Issue::Session)));
    assert!(!classified("POST /search", "reads = [{ path = '/' }]").is_login);
}
