//! The command lines of the further engine runs, from that of the user's `apply`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use crate::driver::Invocation;

/// The options of `apply` whose value may be the next word.
const TAKE_A_VALUE: [&str; 15] = [
    "backup",
    "deprecation",
    "exclude",
    "exclude-file",
    "invoke",
    "json-into",
    "lock-timeout",
    "parallelism",
    "replace",
    "state",
    "state-out",
    "target",
    "target-file",
    "var",
    "var-file",
];
const NOT_FOR_A_PLAN: [&str; 6] =
    ["auto-approve", "backup", "input", "json", "json-into", "state-out"];
const FOR_A_SAVED_PLAN: [&str; 11] = [
    "backup",
    "compact-warnings",
    "concise",
    "input",
    "json",
    "lock",
    "lock-timeout",
    "no-color",
    "parallelism",
    "var",
    "var-file",
];

pub struct Arguments {
    chdir: Option<OsString>,
    /// Each name with its whole word, as `-name` or `-name=value`.
    options: Vec<(String, String)>,
    saved_plan: Option<String>,
}

impl Arguments {
    pub fn of(invocation: &Invocation) -> Self {
        let (mut options, mut saved_plan) = (Vec::new(), None);
        let mut words = invocation.after_command().iter();
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix('-').map(|it| it.trim_start_matches('-')) else {
                saved_plan = Some(word.clone());
                continue;
            };
            let name = option.split('=').next().unwrap_or_default();
            let value = (TAKE_A_VALUE.contains(&option)).then(|| words.next()).flatten();
            let whole = value.map_or(format!("-{option}"), |value| format!("-{option}={value}"));
            options.extend((!name.is_empty()).then(|| (name.into(), whole)));
        }
        let mut chdir = OsString::from("-chdir=");
        chdir.push(invocation.folder());
        let chdir = (invocation.folder() != Path::new(".")).then_some(chdir);
        Self { chdir, options, saved_plan }
    }

    pub fn saved_plan(&self) -> Option<&str> {
        self.saved_plan.as_deref()
    }

    pub fn is_json(&self) -> bool {
        self.named(&["json", "json-into"]).any(|word| word != "-json=false")
    }

    pub fn destroys(&self) -> bool {
        self.named(&["destroy"])
            .last()
            .is_some_and(|word| matches!(word, "-destroy" | "-destroy=true"))
    }

    pub fn names_a_state_file(&self) -> bool {
        self.named(&["state", "state-out"]).next().is_some()
    }

    /// `replaced` are the addresses whose `-replace` has been carried out. Any `-target` in `more`
    /// takes the place of the user's.
    pub fn to_plan(&self, replaced: &BTreeSet<String>, more: &[&str]) -> Invocation {
        let has_targets = more.iter().any(|word| word.starts_with("-target="));
        let is_kept = |(name, word): &&(String, String)| {
            let selects = name.starts_with("target") || name.starts_with("exclude");
            !(NOT_FOR_A_PLAN.contains(&name.as_str()) || (has_targets && selects))
                && word.strip_prefix("-replace=").is_none_or(|it| !replaced.contains(it))
        };
        let kept = self.options.iter().filter(is_kept).map(|(_, word)| word.as_str());
        self.line(["plan", "-input=false", "-no-color"].into_iter().chain(kept), more)
    }

    pub fn to_apply(&self, plan: &str) -> Invocation {
        self.line(["apply"].into_iter().chain(self.named(&FOR_A_SAVED_PLAN)), &[plan])
    }

    /// OpenTofu's backend and encryption settings may use variables.
    pub fn to_show(&self, plan: &str, is_tofu: bool) -> Invocation {
        let variables = self.named(&["var", "var-file"]).filter(|_| is_tofu);
        self.line(["show", "-json"].into_iter().chain(variables), &[plan])
    }

    /// The options that `state push` takes too.
    pub fn locking(&self, waits: bool) -> Vec<&str> {
        self.named(if waits { &["lock", "lock-timeout"] } else { &["lock"] }).collect()
    }

    fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let options = self.options.iter().filter(|(name, _)| names.contains(&name.as_str()));
        options.map(|(_, word)| word.as_str())
    }

    fn line<'a>(&self, words: impl Iterator<Item = &'a str>, more: &[&'a str]) -> Invocation {
        let words = words.chain(more.iter().copied()).map(OsString::from);
        Invocation::parse(self.chdir.iter().cloned().chain(words).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(invocation: &Invocation) -> String {
        invocation.arguments.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn each_run_gets_the_options_that_it_takes() {
        let typed =
            "-chdir=a apply -auto-approve --var x=1 -replace a.b -replace=c.d -target=e.f -json";
        let arguments =
            Arguments::of(&Invocation::parse(typed.split(' ').map(Into::into).collect()));

        assert_eq!(arguments.saved_plan(), None);
        assert_eq!(
            words(&arguments.to_plan(&["a.b".into()].into(), &["-out=p"])),
            "-chdir=a plan -input=false -no-color -var=x=1 -replace=c.d -target=e.f -out=p"
        );
        assert_eq!(words(&arguments.to_apply("p")), "-chdir=a apply -var=x=1 -json p");
    }
}
