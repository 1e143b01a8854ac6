use super::Ownership::{Disputed, New, Probable, ProbableByRule, Unproven, Unrelated};
use super::*;

/// Parses a line such as `PUT /things/a BODY -> 200 BODY`. A rule calls `SEARCH` a read.
pub(in crate::ledger) fn exchange(line: &str) -> Exchange {
    let (request, reply) = line.split_once(" -> ").unwrap();
    let (method, sent) = request.split_once(' ').unwrap();
    let status = reply[..3].parse().unwrap();
    Exchange {
        role: match (method, status) {
            ("GET", _) => Role::Read,
            ("SEARCH", _) => Role::ReadByRule,
            (_, 409) => Role::Conflict,
            (_, 400..) => Role::Failed,
            _ => Role::Write,
        },
        summary: request.into(),
        status,
        path: sent.split(' ').next().unwrap().into(),
        sent: sent.into(),
        received: reply[3..].into(),
        makes_new: status == 201 && method != "PUT",
        says_absent: reply.contains("notfound"),
        is_upsert: method == "PUT",
        is_put_to_a_name: false,
        is_delete: method == "DELETE",
    }
}

fn evidence(lines: &[&str]) -> Evidence {
    let mut evidence = Evidence::default();
    lines.iter().for_each(|line| evidence.add(exchange(line)));
    evidence
}

#[track_caller]
fn check(id: &str, expected: Ownership, lines: &[&str]) {
    assert_eq!(evidence(lines).ownership(Some(id)), expected, "{lines:?}");
}

#[test]
fn a_201_or_a_free_name_proves_an_object_new() {
    check("7", New, &["POST /things -> 201 {id:7}", "PUT /things/7 -> 200"]);
    check("A", New, &["POST /things {name:a} -> 201"]);
    check("a", New, &["GET /things/a -> 404", "PUT /things/a -> 200"]);
    check("a", New, &["GET /things/a -> 404", "POST /things {name:a} -> 200"]);
    check("team:ann", New, &["POST /login -> 200", "POST /teams/team/members {user:ann} -> 201"]);
}

#[test]
fn an_accepted_write_alone_proves_nothing() {
    for status in [200, 202, 204] {
        check("a", Unproven, &[&format!("PUT /things/a -> {status}")]);
        check("a", Unproven, &[&format!("POST /things {{name:a}} -> {status}")]);
    }
    check("7", Probable, &["POST /things {name:a} -> 200 {id:7}"]);
    check("a", Probable, &["PUT /things/a -> 201"]);
    check("7", Unproven, &["PUT /things/a -> 200 {id:7}"]);
    check("arn:topic:a", Unproven, &["POST / name=a -> 200 <arn>arn:topic:a</arn>"]);
}

#[test]
fn a_proof_about_something_else_does_not_count() {
    check("a", Unrelated, &["POST /sessions -> 201 {id:ab}", "PUT /things/a -> 409"]);
    check("a", Unproven, &["POST /sessions -> 201", "PUT /things/a -> 200"]);
    check("a", Unproven, &["PUT /things/a -> 200", "POST /tags {of:a} -> 201"]);
    check("a", Unproven, &["POST /things/a/tags -> 201"]);
    check("a", Unproven, &["POST /locks {for:a} -> 201", "PUT /things/a -> 200"]);
    check("a", Unproven, &["GET /things/a -> 200", "POST /tags {of:a} -> 201"]);
    check("a", Unproven, &["GET /v2/things/a -> 404", "PUT /v1/things/a -> 200"]);
    check("a", Unproven, &["GET /things/b -> 404", "POST /things {name:a} -> 200"]);
}

#[test]
fn an_object_with_no_name_is_new_only_if_every_write_made_something() {
    assert_eq!(evidence(&["POST /things -> 201"]).ownership(None), New);
    assert_eq!(evidence(&["POST /login -> 201", "PUT /x -> 200"]).ownership(None), Unproven);
    assert_eq!(evidence(&["POST /login -> 201", "PUT /x -> 409"]).ownership(None), Unproven);
    assert_eq!(evidence(&["GET /x -> 200"]).ownership(None), Unrelated);
}

#[test]
fn what_a_rule_calls_a_read_may_have_made_the_object() {
    check("7", New, &["SEARCH /things -> 201 {id:7}", "PUT /things/7 -> 200"]);
    check("7", ProbableByRule, &["SEARCH /things -> 200 {id:7}"]);
    check("7", Disputed, &["SEARCH /things -> 200 {id:7}", "PUT /things/7 -> 200"]);
    check("a", Disputed, &["SEARCH /things {name:a} -> 200"]);
    check("7", Disputed, &["SEARCH /things -> 202", "GET /jobs/1 -> 200", "PUT /tags -> 400"]);
    check("a", New, &["SEARCH /things {name:a} -> 200", "POST /things {name:a} -> 201"]);
    check("a", Unrelated, &["SEARCH /login -> 200", "PUT /things/a -> 409"]);
    check("a", Unrelated, &["SEARCH /things {name:a} -> 400"]);
}

#[test]
fn no_amount_of_polling_pushes_the_proof_out() {
    let mut lines = vec!["GET /things/a -> 404".to_owned(), "PUT /things/a -> 200".into()];
    lines.extend((0..1000).map(|n| format!("GET /jobs/{n} -> 200")));
    lines.push("GET /things/a -> 200".into());
    let evidence = evidence(&Vec::from_iter(lines.iter().map(String::as_str)));
    assert_eq!((evidence.ownership(Some("a")), evidence.0.len()), (New, MAX_EXCHANGES));
    assert!(evidence.was_read_back(Some("a")));
}

#[test]
fn in_an_api_with_one_path_the_errors_code_shows_a_free_name() {
    let create = "POST / create a -> 200";
    check("a", New, &["GET / describe a -> 400 notfound", create]);
    check("a", Unproven, &["GET / describe b -> 400 notfound", create]);
    check("a", Unproven, &["GET / describe a -> 400 notfound", "GET / describe a -> 200", create]);
}

#[test]
fn a_login_before_a_refused_write_made_nothing() {
    check("a", Unrelated, &["SEARCH /login -> 200 token", "PUT /things/a -> 400"]);
}

#[test]
fn only_a_read_that_asks_for_the_object_shows_that_it_can_be_read() {
    let after_create = |read| evidence(&["GET /things/7 -> 200", "POST /things -> 201", read]);
    assert!(after_create("GET /things/7 -> 200").was_read_back(Some("7")));
    assert!(!after_create("GET /things -> 200").was_read_back(Some("7")));
    assert_eq!(
        after_create("GET /things//7 -> 404").missed_read(Some("7")),
        Some("GET /things//7")
    );
    assert_eq!(after_create("GET /other -> 404").missed_read(Some("7")), None);
}

#[test]
fn a_create_that_was_undone_or_only_queued_leaves_no_orphan() {
    let may_orphan = |lines| evidence(lines).may_leave_an_orphan(Some("7"));
    assert!(may_orphan(&["POST /things -> 201"]));
    assert!(may_orphan(&["SEARCH /things -> 201"]));
    assert!(may_orphan(&["POST /things -> 202 {id:7}"]));
    assert!(may_orphan(&["POST /things -> 202", "GET /things//7 -> 404"]));
    assert!(!may_orphan(&["POST /things -> 202", "GET /jobs/1 -> 200"]));
    assert!(!may_orphan(&["POST /things -> 201", "DELETE /things/7 -> 204"]));
}
