use std::fs;
use std::os::unix::fs::symlink;

use super::RiskKind::*;
use super::*;

#[test]
fn each_grant_has_its_risks() {
    let project = tempfile::tempdir().unwrap();
    for file in ["templates/a.txt", "keys/server.pem", "tools/build.sh"] {
        fs::create_dir_all(project.path().join(file).parent().unwrap()).unwrap();
        fs::write(project.path().join(file), "").unwrap();
    }
    symlink("/etc", project.path().join("link")).unwrap();
    let credential = "credentials = [{ hosts = ['https://*.a.test'], bearer_env = 'T' }]";
    let mut policy: Policy = toml::from_str(credential).unwrap();
    policy.anchor_paths(project.path());

    let cases: [(&str, &[RiskKind]); _] = [
        ("allow_hosts = ['https://b.test']", &[]),
        ("allow_hosts = [{ host = 'http://b.test', private = true }]", &[]),
        ("allow_hosts = ['https://b.a.test']", &[Secret]),
        ("allow_hosts = ['https://*']", &[Wide]),
        ("allow_hosts = ['http://169.254.0.7']", &[Metadata]),
        ("allow_hosts = ['http://0xa9fe0007']", &[Metadata]),
        ("allow_hosts = ['http://[::ffff:169.254.0.7]']", &[Metadata]),
        ("allow_hosts = ['http://Metadata.Google.Internal.']", &[Metadata]),
        ("allow_hosts = ['http://[fd20:ce::254]']", &[Metadata]),
        ("allow_hosts = ['tcp://b.test:5432']", &[PlanWrite]),
        ("allow_hosts = ['unix:///run/a.sock']", &[PlanWrite, Program]),
        ("allow_dirs = ['templates']", &[]),
        ("allow_dirs = [{ path = 'out/new.txt', write = true }]", &[]),
        ("allow_dirs = [{ path = 'out', plan_writes = true }]", &[PlanWrite]),
        ("allow_dirs = ['keys']", &[Secret]),
        ("allow_dirs = ['.env']", &[Secret]),
        ("allow_dirs = ['link/hosts']", &[Secret]),
        ("allow_dirs = ['../other']", &[Secret]),
        ("allow_dirs = ['.']", &[Wide, Secret]),
        ("allow_dirs = ['tools']", &[]),
        ("allow_dirs = [{ path = 'tools', write = true }]", &[Program]),
        ("allow_dirs = [{ path = 'more.tf', write = true }]", &[Program]),
        ("allow_dirs = [{ path = '.github/workflows/a.yml', write = true }]", &[Program]),
        ("allow_dirs = [{ path = 'bin/deploy', write = true }]", &[Program]),
        ("allow_dirs = [{ path = 'atlantis.yaml', write = true }]", &[Program]),
        ("allow_dirs = ['backend.conf']", &[Secret]),
        ("allow_env = ['ACME_REGION']", &[]),
        ("allow_env = ['ACME_API_KEY']", &[Secret]),
        ("env = { DATABASE = 'postgres://me:word@b.test' }", &[Secret]),
        ("allow_programs = [['login']]", &[Program]),
        ("reads = [{ method = 'POST', path = '/search' }]", &[PlanWrite]),
        ("plan_writes = [{ method = 'POST' }]", &[Wide, PlanWrite]),
        ("reveal_secrets = ['a_token']", &[Secret]),
        ("credentials = [{ hosts = ['http://b.test'], bearer_env = 'T' }]", &[Secret]),
    ];
    for (line, expected) in cases {
        let [permission] = &policy.permissions_of(&toml::from_str(line).unwrap())[..] else {
            panic!("{line} is not one permission")
        };
        let kinds = Vec::from_iter(permission.risks.iter().map(|it| it.kind));
        assert_eq!(kinds, expected, "{line}");
    }
}

#[test]
fn a_new_host_gets_a_credential_that_follows_allow_hosts() {
    let mut policy: Policy = toml::from_str("allow_hosts = ['https://a.test']").unwrap();
    policy.sign_for_aws();
    assert!(policy.permissions().iter().all(|it| it.risks.is_empty()));
    let added = policy.permissions_of(&toml::from_str("allow_hosts = ['https://b.test']").unwrap());
    assert_eq!(added[0].risks[0].kind, Secret);
}
