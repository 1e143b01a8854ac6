//! Derives the command lines of tfbox's extra engine runs from the user's `apply` command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Invocation;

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
const FOR_A_SAVED_PLAN: [&str; 9] = [
    "backup",
    "compact-warnings",
    "concise",
    "input",
    "json",
    "lock",
    "lock-timeout",
    "no-color",
    "parallelism",
];
const VARIABLES: [&str; 2] = ["var", "var-file"];

pub struct Arguments {
    folder: PathBuf,
    /// Each option's name and its full text, as `-name` or `-name=value`.
    options: Vec<(String, String)>,
    saved_plan: Option<String>,
}

impl Arguments {
    pub fn of(invocation: &Invocation) -> Self {
        let (mut options, mut saved_plan) = (Vec::new(), None);
        let mut words = invocation.after_command().iter();
        while let Some(word) = words.next() {
            if word == "--" {
                saved_plan = words.next().cloned();
                break;
            }
            let Some(option) = word.strip_prefix('-').map(|it| it.trim_start_matches('-')) else {
                saved_plan = Some(word.clone());
                continue;
            };
            let name = option.split('=').next().unwrap_or_default();
            let value = (TAKE_A_VALUE.contains(&option)).then(|| words.next()).flatten();
            let whole = value.map_or(format!("-{option}"), |value| format!("-{option}={value}"));
            options.extend((!name.is_empty()).then(|| (name.into(), whole)));
        }
        // The engine treats an empty argument, such as an unset shell variable, as no plan.
        saved_plan.take_if(|name| name.is_empty());
        Self { folder: invocation.folder().into(), options, saved_plan }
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

    pub fn replaces(&self) -> bool {
        self.named(&["replace"]).next().is_some()
    }

    pub fn has_variables(&self) -> bool {
        self.named(&VARIABLES).next().is_some()
    }

    /// Returns the path given by the first option in `names` that is set.
    pub fn file(&self, names: &[&str]) -> Option<PathBuf> {
        self.value(names).map(|file| self.folder.join(file))
    }

    /// Returns a `plan` command with the user's options, to run alongside their apply.
    pub fn to_copy(&self, out: &str) -> Invocation {
        self.to_plan(out, |_| true, &["-lock=false".into()])
    }

    /// Returns a `plan` command for the state that the apply left. The plan skips the refresh,
    /// since the user has not seen what a second read would find. Any `-target` in `more` overrides
    /// the user's targets, and the user's `-replace` applies only if `more` repeats it.
    pub fn to_plan_again(&self, out: &str, more: &[String]) -> Invocation {
        let has_targets = more.iter().any(|word| word.starts_with("-target="));
        let is_kept = |name: &str| match name {
            "refresh" | "replace" | "state" => false,
            _ => !has_targets || !(name.starts_with("target") || name.starts_with("exclude")),
        };
        let own = self.state_left().into_iter().chain(["-refresh=false".into()]);
        self.to_plan(out, is_kept, &Vec::from_iter(own.chain(more.to_vec())))
    }

    pub fn to_apply(&self, plan: &str, with_variables: bool) -> Invocation {
        let state = self.state_left();
        let variables = self.named(&VARIABLES).filter(|_| with_variables);
        let options = self.named(&FOR_A_SAVED_PLAN).chain(variables).chain(state.as_deref());
        self.line(["apply"].into_iter().chain(options).chain([plan]))
    }

    /// OpenTofu's backend and encryption settings may use variables.
    pub fn to_show(&self, plan: &str, is_tofu: bool) -> Invocation {
        let variables = self.named(&VARIABLES).filter(|_| is_tofu);
        self.line(["show", "-json"].into_iter().chain(variables).chain(["--", plan]))
    }

    /// Returns the user's locking options, which `state push` also accepts.
    pub fn locking(&self, waits: bool) -> Vec<&str> {
        self.named(if waits { &["lock", "lock-timeout"] } else { &["lock"] }).collect()
    }

    fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let options = self.options.iter().filter(|(name, _)| names.contains(&name.as_str()));
        options.map(|(_, word)| word.as_str())
    }

    fn value(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|wanted| {
            let (_, word) = self.options.iter().rfind(|(name, _)| name == wanted)?;
            word.split_once('=').map(|(_, value)| value).filter(|value| !value.is_empty())
        })
    }

    fn state_left(&self) -> Option<String> {
        self.value(&["state-out", "state"]).map(|file| format!("-state={file}"))
    }

    fn to_plan(&self, out: &str, is_kept: impl Fn(&str) -> bool, more: &[String]) -> Invocation {
        let kept = self.options.iter();
        let kept = kept.filter(|(name, _)| !NOT_FOR_A_PLAN.contains(&&**name) && is_kept(name));
        let options = kept.map(|(_, word)| word).chain(more).map(String::as_str);
        let out = format!("-out={out}");
        let first = ["plan", "-input=false", "-no-color"].into_iter();
        self.line(first.chain(options).chain([&*out]))
    }

    fn line<'a>(&self, words: impl Iterator<Item = &'a str>) -> Invocation {
        let mut chdir = OsString::from("-chdir=");
        chdir.push(&self.folder);
        let chdir = (self.folder != Path::new(".")).then_some(chdir);
        Invocation::parse(chdir.into_iter().chain(words.map(OsString::from)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(invocation: &Invocation) -> String {
        invocation.arguments.join(" ".as_ref()).into_string().unwrap()
    }

    fn of(typed: &str) -> Arguments {
        Arguments::of(&Invocation::parse(typed.split(' ').map(Into::into).collect()))
    }

    #[test]
    fn each_run_gets_the_options_that_it_takes() {
        let typed = of("-chdir=a apply --var x=1 -replace a.b -state=i -state-out o -json");
        let plan =
            |options| format!("-chdir=a plan -input=false -no-color -var=x=1 {options} -out=p");

        assert_eq!(typed.saved_plan(), None);
        assert_eq!(words(&typed.to_copy("p")), plan("-replace=a.b -state=i -lock=false"));
        assert_eq!(words(&typed.to_plan_again("p", &[])), plan("-state=o -refresh=false"));
        assert_eq!(words(&typed.to_apply("p", true)), "-chdir=a apply -json -var=x=1 -state=o p");
        assert_eq!(words(&typed.to_apply("p", false)), "-chdir=a apply -json -state=o p");
    }

    #[test]
    fn a_saved_plan_may_follow_two_dashes() {
        assert_eq!(of("apply -json -- -odd").saved_plan(), Some("-odd"));
    }
}
