//! Why a guest is denied access to a file, and what the user is told about it.

use std::io;
use std::path::Path;

use rustix::io::Errno;

use super::Access;
use super::rules::Need;
use crate::operation::Remedy;
use crate::paths::resolve::real;
use crate::policy::{DirGrant, Grant};
use crate::text;

const LONGEST_LINE: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Denial {
    Ungranted,
    /// A grant must name the file itself, and not only its folder, for the given reason.
    Unnamed(&'static str),
    /// No grant can allow the access, for the given reason.
    Forbidden(&'static str),
    NotApplying,
    Cancelled,
    /// The access would exceed the named limit.
    Limit(&'static str),
}

impl Denial {
    pub(super) const HIDDEN: Self =
        Self::Forbidden("State, saved plans, .terraform*, .git and tfbox's own files are hidden");
    pub(super) const LINK: Self = Self::Forbidden("A provider can't make or move a link");
}

impl Access {
    /// Records a refusal for the user, and returns what the guest is told.
    pub(super) fn deny(&self, need: Need, path: &Path, denial: Denial) -> io::Error {
        let verb = match need {
            Need::Look | Need::Read => "reading",
            Need::MakeFolder | Need::Write => "writing",
            Need::Remove => "removing",
        };
        let asked = format!("{verb} {}", text::line(&path.to_string_lossy(), LONGEST_LINE));
        if let Some(advice) = self.advice(need, path, denial) {
            self.0.deny(&asked, advice);
        } else if self.0.stop.is_cancelled() {
            self.0.ledger.lock().cut_short();
        }
        Errno::ACCESS.into()
    }

    fn advice(&self, need: Need, path: &Path, denial: Denial) -> Option<Remedy> {
        let table = self.0.advice().table();
        let remedy = || self.remedy(need, path);
        Some(match denial {
            Denial::Ungranted => remedy(),
            Denial::Unnamed(reason) => remedy().after(&format!("{reason}, so a grant must name it.")),
            Denial::Forbidden(reason) => format!("{reason}, whatever allow_dirs says.").into(),
            Denial::NotApplying => match self.files().rules.judge(need, path) {
                Err(Denial::Forbidden(_)) => "A provider can change files only during an apply.".into(),
                _ => remedy().after(
                    "A provider can change files only during an apply, unless a grant says otherwise.",
                ),
            },
            Denial::Limit(setting) => {
                format!("It would pass {setting}. If the work is really that large, raise it in {table}.").into()
            }
            Denial::Cancelled => return None,
        })
    }

    /// Suggests the `allow_dirs` line with an entry for `path`, replacing any existing entry for it.
    fn remedy(&self, need: Need, path: &Path) -> Remedy {
        let folder = &self.files().policy_folder;
        let written = match path.strip_prefix(folder) {
            Ok(relative) if relative.as_os_str().is_empty() => Path::new("."),
            Ok(relative) if !relative.starts_with("~") => relative,
            _ => path,
        };
        let entry = DirGrant {
            path: written.into(),
            write: need.changes(),
            plan_writes: need.changes() && !self.0.is_applying(),
        };
        let granted = self.0.context.policy.allow_dirs.iter();
        let kept = granted.filter(|grant| real(&folder.join(&grant.path)) != path);
        let entries: Vec<_> = kept.chain([&entry]).map(DirGrant::to_string).collect();
        let line = text::line(&format!("allow_dirs = [{}]", entries.join(", ")), LONGEST_LINE);
        self.0.advice().to_grant(&line, Grant::new("allow_dirs", entry))
    }
}
