use std::fmt;

use serde::Deserialize;

use super::ParseError;

/// Kubernetes' clients describe each login to their program in this variable. It names no code.
const ALWAYS_PASSED: &str = "KUBERNETES_EXEC_INFO";

/// A word that starts with one of these is a flag, or has many programs read a file in its place.
const NEVER_WILD: [&str; 4] = ["-", "@", "file://", "fileb://"];

/// One entry of `allow_programs`: a whole command, in which `*` is any one word but a flag. As in a
/// shell, words such as `AWS_PROFILE=*` may come first, for the variables that the provider may set.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct ProgramGrant {
    variables: Vec<String>,
    pub(crate) words: Vec<String>,
}

impl ProgramGrant {
    /// Returns the grant for exactly this command. Each of `variables` is `NAME=value`.
    pub(crate) fn of(variables: &[String], words: &[String]) -> Self {
        let named = variables.iter().filter(|it| name_of(it) != Some(ALWAYS_PASSED));
        Self { variables: named.cloned().collect(), words: words.into() }
    }

    /// Returns the command as a shell would show it.
    pub(crate) fn line(&self) -> String {
        [&self.variables[..], &self.words].concat().join(" ")
    }

    pub(crate) fn is_login(variables: &[String]) -> bool {
        variables.iter().any(|it| name_of(it) == Some(ALWAYS_PASSED))
    }

    pub(crate) fn includes(&self, asked: &Self) -> bool {
        let has_word = |(given, word): (&String, &String)| {
            given == word || given == "*" && !NEVER_WILD.iter().any(|it| word.starts_with(it))
        };
        let has_variable = |variable: &String| {
            let any_value = name_of(variable).map(|name| format!("{name}=*"));
            any_value
                .is_some_and(|any| self.variables.iter().any(|it| *it == any || it == variable))
        };
        self.words.len() == asked.words.len()
            && self.words.iter().zip(&asked.words).all(has_word)
            && asked.variables.iter().all(has_variable)
    }

    /// Returns the grant with a wildcard for each word or value that `is_secret`.
    pub(crate) fn without(mut self, is_secret: impl Fn(&str) -> bool) -> Self {
        self.words.iter_mut().filter(|it| is_secret(it)).for_each(|it| *it = "*".into());
        for variable in self.variables.iter_mut().filter(|it| is_secret(it)) {
            *variable = format!("{}=*", name_of(variable).unwrap_or_default());
        }
        self
    }
}

fn name_of(word: &str) -> Option<&str> {
    let is_name =
        |it: &&str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').map(|(name, _)| name).filter(is_name)
}

impl TryFrom<Vec<String>> for ProgramGrant {
    type Error = ParseError;

    fn try_from(mut variables: Vec<String>) -> Result<Self, ParseError> {
        let words = variables.split_off(variables.iter().map_while(|it| name_of(it)).count());
        let problem = match &words[..] {
            [] => "names no program",
            [program, ..] if program.trim().is_empty() || program.contains('*') => {
                "must name its program, with no wildcard"
            }
            [line] if line.contains(' ') && !line.starts_with('/') => {
                "is one word: give each word of the command as a string of its own"
            }
            _ => return Ok(Self { variables, words }),
        };
        Err(ParseError(format!("an entry of `allow_programs` {problem}")))
    }
}

/// Prints the entry as TOML.
impl fmt::Display for ProgramGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.variables.iter().chain(&self.words);
        let quoted = Vec::from_iter(all.map(|it| crate::text::quoted(it)));
        write!(f, "[{}]", quoted.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(Into::into).collect()
    }

    fn allows(grant: &str, variables: &str, command: &str) -> bool {
        let asked = ProgramGrant::of(&words(variables), &words(command));
        ProgramGrant::try_from(words(grant)).unwrap().includes(&asked)
    }

    #[test]
    fn a_wildcard_is_one_word_and_never_a_flag() {
        assert!(allows("login --cluster *", "", "login --cluster north"));
        for command in [
            "login --cluster",
            "login --cluster a b",
            "login --cluster --debug",
            "login --cluster file:///key",
            "./login --cluster a",
        ] {
            assert!(!allows("login --cluster *", "", command), "{command}");
        }
    }

    #[test]
    fn a_variable_has_to_be_named() {
        assert!(allows("A=* B=1 login", "A=x B=1 KUBERNETES_EXEC_INFO={}", "login"));
        for variables in ["LD_PRELOAD=/a.so", "B=2", "AB=x", "A", "=x"] {
            assert!(!allows("A=* B=1 login", variables, "login"), "{variables}");
        }
    }

    #[test]
    fn an_entry_must_name_one_program() {
        for entry in [vec![], vec!["A=1"], vec!["*", "a"], vec![""], vec!["aws eks get-token"]] {
            let entry = Vec::from_iter(entry.into_iter().map(String::from));
            assert!(ProgramGrant::try_from(entry.clone()).is_err(), "{entry:?}");
        }
    }
}
