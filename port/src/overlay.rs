//! The files that Go reads instead of, or in addition to, those on disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use walkdir::WalkDir;

use super::go::Go;
use super::packages::{Module, Package};

/// The folder in the checkout where the overlay places modules from Go's cache. The name is fixed,
/// since Go records it in the build output.
const MOVED_MODULES: &str = "_tfbox";

pub struct Overlay<'a> {
    go: &'a Go<'a>,
    folder: PathBuf,
    /// Maps the path that Go sees to the file that it actually reads.
    files: BTreeMap<PathBuf, PathBuf>,
    /// What a path that is now mapped to nothing was mapped to before.
    removed: BTreeMap<PathBuf, PathBuf>,
    /// The flags that point go.mod at the moved modules.
    replacements: Vec<String>,
    written: usize,
}

impl<'a> Overlay<'a> {
    pub fn new(go: &'a Go<'a>, scratch: &Path) -> Result<Self> {
        let folder = scratch.join("overlay");
        fs::create_dir(&folder)?;
        Ok(Self {
            go,
            folder,
            files: BTreeMap::new(),
            removed: BTreeMap::new(),
            replacements: Vec::new(),
            written: 0,
        })
    }

    /// Returns the flag that makes Go use the current overlay.
    pub fn flag(&self) -> Result<String> {
        Ok(format!("-overlay={}", self.file()?.display()))
    }

    /// Writes out the current overlay, and returns its path.
    pub fn file(&self) -> Result<PathBuf> {
        let file = self.folder.join("files.json");
        let files = serde_json::to_value(&self.files).context("Go needs paths in UTF-8")?;
        fs::write(&file, json!({ "Replace": files }).to_string())?;
        Ok(file)
    }

    /// Adds the adapter to Go's standard library, so a module can import it without requiring it.
    pub fn add_to_library(&mut self, adapter: &Path) -> Result<()> {
        let library = self.go.settings.root.join("src/tfbox");
        self.mirror(adapter, &library)?;
        self.files.remove(&library.join("go.mod"));
        Ok(())
    }

    /// Returns a package's file, with the overlay applied.
    pub async fn get(&mut self, package: &Package, name: &str) -> Result<String> {
        let seen = self.folder_of(package).await?.join(name);
        let real = self.files.get(&seen).filter(|it| !it.as_os_str().is_empty());
        let text = fs::read_to_string(real.or(self.removed.get(&seen)).unwrap_or(&seen));
        text.with_context(|| format!("can't read {}", seen.display()))
    }

    /// Adds a file to a package, or replaces the one of that name.
    pub async fn put(&mut self, package: &Package, name: &str, content: &str) -> Result<()> {
        let seen = self.folder_of(package).await?.join(name);
        self.write(seen, content)
    }

    pub async fn remove(&mut self, package: &Package, name: &str) -> Result<()> {
        let seen = self.folder_of(package).await?.join(name);
        let real = self.files.insert(seen.clone(), PathBuf::new());
        self.removed.extend(real.map(|real| (seen, real)));
        Ok(())
    }

    /// Adds each Go file in `folder` to a package, and returns whether there were any.
    pub async fn put_all(&mut self, package: &Package, folder: &Path) -> Result<bool> {
        if !folder.is_dir() || package.dir.as_os_str().is_empty() {
            return Ok(false);
        }
        let mut has_any = false;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let file = std::path::absolute(entry.path())?;
            if file.is_file() && file.extension().is_some_and(|extension| extension == "go") {
                let seen = self.folder_of(package).await?.join(entry.file_name());
                self.files.insert(seen, file);
                has_any = true;
            }
        }
        Ok(has_any)
    }

    /// Go refuses an overlay in its module cache, so a module there is moved first.
    async fn folder_of(&mut self, package: &Package) -> Result<PathBuf> {
        let is_cached = package.dir.starts_with(&self.go.settings.module_cache);
        match package.module.as_ref().filter(|_| is_cached) {
            Some(module) => {
                Ok(self.move_module(module).await?.join(package.dir.strip_prefix(&module.dir)?))
            }
            None => Ok(package.dir.clone()),
        }
    }

    async fn move_module(&mut self, module: &Module) -> Result<PathBuf> {
        let module_file = &self.go.settings.module_file;
        let moved = module_file.with_file_name(MOVED_MODULES).join(&module.path);
        let replacement = format!("-replace={0}=./{MOVED_MODULES}/{0}", module.path);
        if !self.replacements.contains(&replacement) {
            self.replacements.push(replacement);
            self.mirror(&module.dir, &moved)?;
            // A dependency that predates Go modules has no go.mod of its own.
            self.files.insert(moved.join("go.mod"), module.go_mod.clone());
            let mut edit = vec!["mod", "edit", "-print"];
            edit.extend(self.replacements.iter().map(String::as_str));
            let edited = self.go.output(&edit).await?;
            self.write(module_file.clone(), &edited)?;
        }
        Ok(moved)
    }

    fn mirror(&mut self, real: &Path, seen: &Path) -> Result<()> {
        for entry in WalkDir::new(real) {
            let entry = entry?;
            if entry.file_type().is_file() {
                self.files.insert(seen.join(entry.path().strip_prefix(real)?), entry.into_path());
            }
        }
        Ok(())
    }

    /// Replaces the file at a path that is not in Go's module cache.
    pub fn write(&mut self, seen: PathBuf, content: &str) -> Result<()> {
        self.written += 1;
        let file = self.folder.join(format!("{}.go", self.written));
        fs::write(&file, content)?;
        self.files.insert(seen, file);
        Ok(())
    }
}
