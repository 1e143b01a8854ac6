//! Checks a component's imports, exports and manifest, beyond what loading it validates.

use tfbox_engine::Address;
use tfbox_runtime::Provider;
use tfbox_runtime::policy::HostGrant;
use tfbox_runtime::value::manifest::Manifest;

use super::report::Verdict;

pub fn imports(provider: &Provider) -> Verdict {
    let imports = provider.imports();
    let refused: Vec<_> =
        imports.iter().filter(|it| it.starts_with("wasi:sockets/")).cloned().collect();
    if refused.is_empty() {
        return Verdict::Pass(format!("the host has all {}", imports.len()));
    }
    Verdict::Warn(format!("the host always refuses {}; use wasi:http", refused.join(", ")))
}

pub fn exports(provider: &Provider) -> Verdict {
    let (schema, exports) = (provider.declared_schema(), provider.exports());
    let needs = [
        ("functions", "functions", !schema.functions.is_empty()),
        ("ephemeral resources", "ephemeral", !schema.ephemeral_resource_schemas.is_empty()),
    ];
    let mut faults = Vec::new();
    for (offer, interface, is_offered) in needs {
        let name = format!("tfbox:provider/{interface}");
        let serves_it = |export: &String| {
            export.starts_with(&name) || export.starts_with("tfbox:process/server")
        };
        if is_offered && !exports.iter().any(serves_it) {
            faults.push(format!("the schema has {offer}, and {name} is not exported"));
        }
    }
    Verdict::of(&faults, &[], "they cover the schema".into())
}

pub fn manifest(manifest: &Manifest) -> Verdict {
    let (mut faults, mut doubts) = (Vec::new(), Vec::new());
    if manifest.name.trim().is_empty() {
        faults.push("the name is empty".into());
    }
    let release = manifest.version.split(['-', '+']).next().unwrap_or_default();
    if !release.split('.').map(|part| part.parse::<u64>().is_ok()).eq([true; 3]) {
        doubts.push(format!("the version {:?} is not MAJOR.MINOR.PATCH", manifest.version));
    }
    for host in &manifest.asks.hosts {
        if let Err(why) = host.parse::<HostGrant>() {
            faults.push(format!("it asks for a host that can't be granted: {why}"));
        }
    }
    for name in manifest.asks.env.iter().filter(|it| it.is_empty() || it.contains(['=', '\0'])) {
        faults.push(format!("it asks for {name:?}, which can't be a variable's name"));
    }
    if let Some(Err(why)) = manifest.replaces.as_ref().map(|it| it.source.parse::<Address>()) {
        faults.push(format!("replaces.source: {why}"));
    }
    Verdict::of(&faults, &doubts, format!("{} {}", manifest.name, manifest.version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_that_asks_for_what_cannot_be_granted_fails() {
        let json =
            r#"{"name": "a", "version": "1", "asks": {"hosts": ["ftp://a"], "env": ["A=1"]}}"#;
        let Verdict::Fail(text) = manifest(&serde_json::from_str(json).unwrap()) else { panic!() };
        for part in ["can't be granted", "A=1", "MAJOR.MINOR.PATCH"] {
            assert!(text.contains(part), "{text}");
        }
    }
}
