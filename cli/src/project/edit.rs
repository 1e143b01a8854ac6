//! Changes `tfbox.toml`, and keeps its comments and layout.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use similar::TextDiff;
use tfbox_runtime::text;
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Value};

use super::config::Config;
use crate::folders::FILE_NAME;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A policy file with changes that are not saved yet. Its texts have plain line feeds.
pub struct Edit {
    path: PathBuf,
    bytes: Vec<u8>,
    before: String,
    pub after: String,
}

impl Edit {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
        let before = text::decode(&bytes).replace("\r\n", "\n");
        Ok(Self { path: path.into(), bytes, after: before.clone(), before })
    }

    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// Adds an entry to a list in a provider's table.
    pub fn add(&mut self, provider: &str, key: &str, entry: &Value) -> Result<()> {
        let mut document: DocumentMut = self.after.parse()?;
        let table = document.get_mut("providers").and_then(|all| all.get_mut(provider));
        let table = table.with_context(|| format!("there is no [providers.{provider}]"))?;
        let takes_tables =
            table.is_table() && ["credentials", "plan_writes", "reads"].contains(&key);
        let table = table.as_table_like_mut().context("a provider must be a table")?;
        let fields = match (table.get(key), entry.as_inline_table()) {
            (Some(Item::ArrayOfTables(_)), None) => {
                let name = if key == "allow_dirs" { "path" } else { "host" };
                Some(InlineTable::from_iter([(name, entry.clone())]))
            }
            (Some(Item::ArrayOfTables(_)), fields) => fields.cloned(),
            (None, fields) if takes_tables => fields.cloned(),
            _ => None,
        };
        // At the end of the file, a new table can't come between another and its comments.
        if let Some(fields) = fields {
            let lines = fields.iter().map(|(name, it)| format!("{} = {}\n", bare(name), spell(it)));
            let lines = String::from_iter(lines);
            self.append(&format!("\n[[providers.{}.{key}]]\n{lines}", bare(provider)));
            return Ok(());
        }
        let list = table.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut();
        push(list.with_context(|| format!("{key} must be a list"))?, spell(entry).parse()?);
        self.after = document.to_string();
        Ok(())
    }

    /// Removes the entries of `native` that are `unwanted`.
    pub fn remove_natives(&mut self, unwanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut document: DocumentMut = self.after.parse()?;
        let Some(list) = document.get_mut("native").and_then(Item::as_array_mut) else {
            return Ok(());
        };
        while let Some(place) = { list.iter().position(|it| it.as_str().is_some_and(&unwanted)) } {
            // The first line of what comes before an entry belongs to the entry before it.
            let before = raw(list.remove(place).decor().prefix());
            let joined = |after: String| match (before.split_once('\n'), after.split_once('\n')) {
                (Some((end, _)), Some((_, rest))) => format!("{end}\n{rest}"),
                (None, Some((_, rest))) => format!("\n{rest}"),
                (_, None) => before.clone(),
            };
            match list.get_mut(place) {
                Some(next) => {
                    let prefix = joined(raw(next.decor().prefix()));
                    next.decor_mut().set_prefix(prefix);
                }
                None if before.contains('\n') => {
                    list.set_trailing(joined(raw(Some(list.trailing()))))
                }
                None => {}
            }
        }
        self.after = document.to_string();
        Ok(())
    }

    pub fn append(&mut self, lines: &str) {
        if !self.after.is_empty() && !self.after.ends_with('\n') {
            self.after.push('\n');
        }
        self.after += lines;
    }

    /// Returns the policy as it would be.
    pub fn check(&self) -> Result<Config> {
        Config::from_text(&self.after, &self.path)
    }

    /// Returns the change as a unified diff.
    pub fn diff(&self) -> String {
        let name = self.path.file_name().map_or(FILE_NAME.into(), |it| it.to_string_lossy());
        let diff = TextDiff::from_lines(&self.before, &self.after);
        let diff =
            diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string();
        let shown = |line: &str| {
            Vec::from_iter(line.split('\t').map(|it| text::line(it, usize::MAX))).join("\t")
        };
        Vec::from_iter(diff.lines().map(shown)).join("\n")
    }

    /// Replaces the file in one step, with the line endings that it had.
    pub fn save(&self) -> Result<()> {
        let save = || {
            let path = self.path.canonicalize()?;
            ensure!(fs::read(&path)? == self.bytes, "it has changed meanwhile. Try again");
            let permissions = path.metadata()?.permissions();
            ensure!(!permissions.readonly(), "it is read-only");
            let saved = text::decode(&self.bytes);
            ensure!(
                !saved.contains(char::REPLACEMENT_CHARACTER),
                "it is not UTF-8. Save it as that, and try again"
            );
            let has_mark = self.bytes.starts_with(BYTE_ORDER_MARK.as_bytes());
            let ending = if saved.contains("\r\n") { "\r\n" } else { "\n" };
            let mut file =
                tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
            let start = if has_mark { BYTE_ORDER_MARK } else { "" };
            write!(file, "{start}{}", self.after.replace('\n', ending))?;
            file.as_file().set_permissions(permissions)?;
            file.persist(path)?;
            Ok(())
        };
        save().with_context(|| format!("can't write {}", self.path.display()))
    }
}

/// Adds an entry on a line of its own if the last one has that, and after the last one's comment.
fn push(list: &mut Array, mut entry: Value) {
    let mut tail = raw(Some(list.trailing()));
    let mut space = if list.is_empty() { "" } else { " " }.to_owned();
    if let Some(last) = list.iter_mut().last() {
        tail.insert_str(0, &raw(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        space =
            raw(last.decor().prefix()).rsplit_once('\n').map_or(space, |it| format!("\n{}", it.1));
    }
    if let Some(end) = tail.rfind('\n') {
        let indent = space.strip_prefix('\n').unwrap_or("  ");
        (space, tail) = (format!("{}\n{indent}", &tail[..end]), tail[end..].into());
    }
    entry.decor_mut().set_prefix(space);
    list.push_formatted(entry);
    list.set_trailing(tail);
}

fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str).unwrap_or_default().into()
}

/// Writes a value on one line. Whatever its strings hold stays text, in TOML and on a terminal.
pub fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text::quoted(text.value()),
        Value::Array(all) => format!("[{}]", Vec::from_iter(all.iter().map(spell)).join(", ")),
        Value::InlineTable(all) if all.is_empty() => "{}".into(),
        Value::InlineTable(all) => {
            let fields = all.iter().map(|(name, it)| format!("{} = {}", bare(name), spell(it)));
            format!("{{ {} }}", Vec::from_iter(fields).join(", "))
        }
        other => other.clone().decorated("", "").to_string(),
    }
}

/// Writes a key, in quotes if it needs them.
pub fn bare(key: &str) -> String {
    let is_bare =
        !key.is_empty() && key.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
    if is_bare { key.into() } else { text::quoted(key) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str) -> Edit {
        Edit { path: FILE_NAME.into(), bytes: text.into(), before: text.into(), after: text.into() }
    }

    #[test]
    fn a_new_entry_follows_the_lists_layout() {
        for (before, after) in [
            ("[]  # none", "[\"b\"]  # none"),
            ("[ 'a' ]", "[ 'a', \"b\" ]"),
            ("[\n    'a',\n]", "[\n    'a',\n    \"b\",\n]"),
            ("[\n\t'a', # why\n]", "[\n\t'a', # why\n\t\"b\",\n]"),
            ("[\n  'a' # why\n]", "[\n  'a', # why\n  \"b\"\n]"),
            ("[\n  # 'a',\n]", "[\n  # 'a',\n  \"b\"\n]"),
        ] {
            let file = |list| format!("# top\n[providers.p]\nallow_env = {list}\n# end\n");
            let mut edit = edit(&file(before));
            edit.add("p", "allow_env", &"b".into()).unwrap();
            assert_eq!(edit.after, file(after));
        }
    }

    #[test]
    fn a_table_may_be_written_in_any_way() {
        let rule: Value = "{ method = 'POST', json = { 'a b' = 'c' } }".parse().unwrap();
        for table in [
            "[providers.p]\nsource = 's'",
            "[providers]\np = { source = 's' }",
            "providers.p.source = 's'\n[providers.q]",
            "[providers.p]\nreads = []",
            "[providers.p]\n[[providers.p.reads]]\n[providers.q]",
        ] {
            let mut edit = edit(table);
            edit.add("p", "reads", &rule).unwrap();
            edit.add("p", "allow_env", &"A".into()).unwrap();
            let table = &toml::from_str::<toml::Table>(&edit.after).unwrap()["providers"]["p"];
            assert_eq!(
                table["reads"].as_array().unwrap().last().unwrap()["json"]["a b"],
                "c".into()
            );
            assert_eq!(table["allow_env"][0], "A".into());
        }
    }

    #[test]
    fn a_list_of_tables_keeps_its_entries() {
        for (key, name) in [("allow_dirs", "path"), ("allow_hosts", "host")] {
            let table = |value| format!("\n[[providers.p.{key}]]\n{name} = \"{value}\"\n");
            let before = format!("[providers.p]\n# why{}", table("a"));
            let mut edit = edit(&before);
            edit.add("p", key, &"b".into()).unwrap();
            assert_eq!(edit.after, before + &table("b"));
        }
    }

    #[test]
    fn a_removed_native_takes_only_its_own_comment_with_it() {
        for (before, after) in [
            ("['a', 'b']", "['b']"),
            ("['b', 'a']", "['b']"),
            ("[\n  'b', # stays\n  'a', # goes\n]", "[\n  'b', # stays\n]"),
            ("[\n  # goes\n  'a', # goes\n  # stays\n  'b',\n]", "[\n  # stays\n  'b',\n]"),
        ] {
            let mut edit = edit(&format!("native = {before}\n"));
            edit.remove_natives(|it| it == "a").unwrap();
            assert_eq!(edit.after, format!("native = {after}\n"));
        }
    }
}
