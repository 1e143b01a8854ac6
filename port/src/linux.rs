//! Builds a package from its files for Linux, if those for WebAssembly fail.

use anyhow::Result;

use super::go::Go;
use super::overlay::Overlay;
use super::packages::{Package, Packages};

/// Few packages have assembly for the first, and older ones know only the second.
pub const ARCHITECTURES: [&str; 2] = ["riscv64", "amd64"];

/// Returns the files that Linux builds the package from, unless they need an assembler.
pub async fn files(
    go: &Go<'_>,
    package: &Package,
    architecture: &str,
) -> Result<Option<Vec<String>>> {
    let listed = Packages::list_for_linux(go, architecture, &[&package.import_path]).await?;
    let found = listed
        .get(&package.import_path)
        .filter(|it| it.s_files.is_empty() && !it.go_files.is_empty());
    Ok(found.map(|it| it.go_files.clone()))
}

/// Makes `files` the package's only ones, apart from those that the port has added. Returns whether
/// that changes anything.
pub async fn take(overlay: &mut Overlay<'_>, package: &Package, files: &[String]) -> Result<bool> {
    let mut wanted = Vec::new();
    let mut has_changed = false;
    for name in files {
        let renamed = format!("{}_tfbox_linux_file.go", name.trim_end_matches(".go"));
        if !package.go_files.contains(name) && !package.go_files.contains(&renamed) {
            let source = without_constraints(&overlay.get(package, name).await?);
            overlay.put(package, &renamed, &source).await?;
            has_changed = true;
        }
        wanted.extend([name.clone(), renamed]);
    }
    for name in
        package.go_files.iter().filter(|it| !wanted.contains(it) && !it.ends_with("tfbox.go"))
    {
        overlay.remove(package, name).await?;
        has_changed = true;
    }
    Ok(has_changed)
}

/// Blanks the build constraints, so that every other line keeps its number.
fn without_constraints(source: &str) -> String {
    let mut is_header = true;
    let mut keep = |line: &str| {
        is_header &= !line.starts_with("package ");
        let comment = line.trim_start_matches('\u{feff}').trim_start().strip_prefix("//");
        !(is_header
            && comment.is_some_and(|it| {
                it.starts_with("go:build") || it.trim_start().starts_with("+build")
            }))
    };
    source.split_inclusive('\n').map(|line| if keep(line) { line } else { "\n" }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_constraints_before_the_package_clause_are_blanked() {
        let source = "//go:build linux\r\n// +build linux\n\n// Notes.\npackage a\nconst b = `\n//go:build c\n`";
        let expected = "\n\n\n// Notes.\npackage a\nconst b = `\n//go:build c\n`";
        assert_eq!(super::without_constraints(source), expected);
    }
}
