//! Distinguishes a server's echo of a credential from data that happens to be the same text.
//!
//! A random key can be in a reply only as an echo. A password such as `postgres` may also be there
//! as a name, so the surrounding text decides.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{SHORTEST, base64_forms, spelling};

/// Suffixes of the field names that describe an object.
const DATA_NAMES: &str = "account class database databases db description engine group groups host id \
    ids image kind label labels login name names namespace owner path policies product project role \
    roles schema service slug tags title type user users";

/// Suffixes of the field names that hold a secret.
const SECRET_NAMES: &str =
    "apikey authorization credential credentials pass passphrase passwd password pwd secret token";

/// How many bytes before a match are searched for a field name.
const MAX_LOOK_BACK: usize = 512;

/// The forms in which a server could echo a credential. The type has no `Debug`, so nothing that
/// contains it can be printed by accident.
#[derive(Default)]
pub(crate) struct Secrets {
    texts: Vec<(String, Strength)>,
    /// The header that carries the credential, normalized as in [`name_before`].
    header: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Strength {
    /// Text so short that it occurs everywhere by chance.
    Short,
    Word,
    /// Words and numbers, such as `prod-db-1`.
    Phrase,
    /// One long run of letters and digits, which may or may not be random.
    Unclear,
    Random,
}

/// The context of a text that is screened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting<'a> {
    pub(crate) status: u16,
    /// The header's name, if the text is a header value.
    pub(crate) header: &'a str,
    /// The reply describes the caller's own token.
    pub(crate) describes_token: bool,
    /// The values that the guest got from the user, and what it has sent.
    pub(crate) own: &'a [&'a [u8]],
}

#[derive(Debug, PartialEq)]
pub(crate) enum Screened {
    Clean,
    /// The text with echoes masked. Its length is unchanged, so `Content-Length` and framing hold.
    Masked(Vec<u8>),
    /// A match may be an echo or data, so the text can be neither passed on nor altered.
    Unsure,
}

#[derive(Clone, Copy, PartialEq)]
enum Finding {
    Data,
    Echo,
    Unsure,
}

/// What the field name before a match says about the match.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Wire,
    Secret,
    Data,
    None,
}

impl Secrets {
    pub(crate) fn of(secret: &str) -> Self {
        let mut secrets = Self::default();
        secrets.add(secret);
        secrets
    }

    pub(crate) fn sent_in(self, header: &http::HeaderName) -> Self {
        Self { header: Some(header.as_str().replace(['-', '_'], "")), ..self }
    }

    /// Adds the secrets of basic authentication, and returns the base64 part of the header.
    pub(crate) fn add_pair(&mut self, name: &str, password: &str) -> String {
        let pair = format!("{name}:{password}");
        let encoded = BASE64_STANDARD.encode(&pair);
        self.add(if password.is_empty() { name } else { password });
        if !password.is_empty() && strength(password) != Strength::Random {
            self.texts.push((pair, Strength::Phrase));
        }
        // Base64 of a few letters also turns up inside other base64.
        let scheme = if encoded.len() >= 2 * SHORTEST { "" } else { "Basic " };
        self.add_as_sent(&format!("{scheme}{encoded}"));
        encoded
    }

    pub(crate) fn add(&mut self, secret: &str) {
        match strength(secret) {
            _ if secret.is_empty() => {}
            Strength::Random => {
                let all = base64_forms(secret).into_iter().chain([secret.into()]);
                self.texts.extend(all.map(|text| (text, Strength::Random)));
            }
            weak => {
                self.texts.extend([(secret.into(), weak), (BASE64_STANDARD.encode(secret), weak)])
            }
        }
    }

    /// Adds a text that the host derived from a credential, which therefore can't be ordinary data.
    pub(crate) fn add_as_sent(&mut self, text: &str) {
        self.texts.push((text.into(), Strength::Random));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub(crate) fn longest(&self) -> usize {
        self.texts.iter().map(|(text, _)| text.len()).max().unwrap_or(0)
    }

    /// Masks a message that is only displayed, where masking too much is harmless.
    pub(crate) fn hide_in(&self, message: &str) -> String {
        let mut cover = super::Cover::new(message, message.len());
        self.texts
            .iter()
            .filter(|it| it.1 != Strength::Short)
            .for_each(|(text, _)| cover.hide(text));
        cover.shown()
    }

    pub(crate) fn screen(&self, text: &[u8], setting: Setting<'_>) -> Screened {
        let (mut copy, mut is_unsure) = (None, false);
        for (secret, strength) in &self.texts {
            let mut own = None;
            let work = spelling::find(secret, text, text.len(), &mut |place| {
                let own = *own.get_or_insert_with(|| self.own_label(secret, setting));
                match self.judge((secret, *strength), text, &place, setting, own) {
                    Finding::Data => {}
                    Finding::Echo => copy.get_or_insert_with(|| text.to_vec())[place].fill(b'*'),
                    Finding::Unsure => is_unsure = true,
                }
            });
            is_unsure |= work.is_none();
        }
        if is_unsure { Screened::Unsure } else { copy.map_or(Screened::Clean, Screened::Masked) }
    }

    /// Returns the label under which the secret appears in the user's own values, if it does.
    fn own_label(&self, secret: &str, setting: Setting<'_>) -> Option<Label> {
        let labels = setting.own.iter().flat_map(|text| {
            memchr::memmem::find_iter(text, secret)
                .map(|start| self.label(&name_before(text, start)))
        });
        labels.max_by_key(|label| *label == Label::Secret)
    }

    fn judge(
        &self,
        (secret, strength): (&str, Strength),
        text: &[u8],
        place: &Range<usize>,
        setting: Setting<'_>,
        own: Option<Label>,
    ) -> Finding {
        if strength == Strength::Random {
            // The guest already has the value, and masking it would corrupt the user's data.
            return if own.is_some() { Finding::Data } else { Finding::Echo };
        }
        let (before, found, after) =
            (&text[..place.start], &text[place.clone()], &text[place.end..]);
        let is_other_case = found.len() == secret.len() && found != secret.as_bytes();
        let is_key =
            after.strip_prefix(b"\"").is_some_and(|it| it.trim_ascii_start().starts_with(b":"));
        if is_other_case || is_key || is_inside_a_word(before, after) {
            return Finding::Data;
        }
        let name = Some(name_before(text, place.start)).filter(|_| place.start > 0);
        let name = name.unwrap_or_else(|| setting.header.replace(['-', '_'], ""));
        let label = match self.label(&name) {
            _ if setting.describes_token && name == "id" => Label::Wire,
            _ if [&b"Bearer "[..], b"Bearer%20", b"Bearer+"]
                .iter()
                .any(|it| before.ends_with(it)) =>
            {
                Label::Wire
            }
            _ if before.ends_with(b":") && after.starts_with(b"@") => Label::Secret,
            label => label,
        };
        let is_error = setting.status >= 400;
        match (label, strength) {
            (Label::Wire, _) => Finding::Echo,
            (Label::Secret, _) if own == Some(Label::Secret) => Finding::Data,
            (Label::Secret, _) if is_error => Finding::Echo,
            (Label::Secret, _) => Finding::Unsure,
            (Label::Data, Strength::Unclear) if own.is_none() => Finding::Unsure,
            (Label::Data, _) | (_, Strength::Short) => Finding::Data,
            _ if matches!(setting.status, 401 | 403 | 407) => Finding::Echo,
            _ if own.is_some() => Finding::Data,
            _ if is_whole_value(before, after) => Finding::Unsure,
            (_, Strength::Word) => Finding::Data,
            _ if is_error => Finding::Echo,
            _ => Finding::Unsure,
        }
    }

    fn label(&self, name: &str) -> Label {
        let ends_with_one_of = |list: &str| list.split(' ').any(|end| name.ends_with(end));
        match name {
            _ if self.header.as_deref() == Some(name) && name != "authorization" => Label::Wire,
            _ if ends_with_one_of(SECRET_NAMES) || name == "secretid" => Label::Secret,
            _ if ends_with_one_of(DATA_NAMES) => Label::Data,
            _ => Label::None,
        }
    }
}

/// Classifies a secret by whether it consists of words and numbers, and by its estimated entropy.
fn strength(secret: &str) -> Strength {
    const RANDOM_BITS: usize = 32;
    fn runs(text: &str) -> impl Iterator<Item = &[u8]> {
        text.as_bytes().chunk_by(|a, b| {
            a.is_ascii_digit() && b.is_ascii_digit()
                || a.is_ascii_alphabetic() && b.is_ascii_lowercase()
                || a.is_ascii_uppercase() && b.is_ascii_uppercase()
        })
    }
    let is_word = |run: &[u8]| {
        let mut consonants = run.split(|it| b"aeiouyAEIOUY".contains(it));
        let rare = run.iter().filter(|it| b"jqxzJQXZ".contains(it)).count();
        (3..=16).contains(&run.len())
            && rare < 2
            && consonants.all(|it| it.len() < run.len().min(6))
    };
    let is_number = |run: &[u8]| run[0].is_ascii_digit() && run.len() < 16;
    // A name is something like `pg`, `k8s`, `Summer2024` or `mysql8`.
    let is_name = |part: &str| {
        let is_plain = |run: &[u8]| is_number(run) || is_word(run) || run.len() <= 2;
        part.bytes().all(|it| it.is_ascii_alphanumeric())
            && (part.trim_end_matches(|it: char| it.is_ascii_digit()).len() <= 5 && part.len() <= 9
                || runs(part).count() <= 2 && runs(part).all(is_plain))
    };
    let bits = runs(secret).map(|run| match run[0] {
        _ if is_number(run) => (3 * run.len()).min(8),
        b'0'..=b'9' => 3 * run.len(),
        first if first.is_ascii_alphabetic() && is_word(run) => 6,
        first if first.is_ascii_alphabetic() => 5 * run.len(),
        b'-' | b'_' | b'.' | b' ' | 0x80.. => 1,
        _ => 5,
    });
    let is_one_word = runs(secret).count() == 1 || secret.chars().all(char::is_alphabetic);
    match secret.len() {
        ..SHORTEST => Strength::Short,
        _ if bits.sum::<usize>() >= RANDOM_BITS
            && !secret.split(['-', '_', '.', ' ']).all(is_name) =>
        {
            Strength::Random
        }
        ..12 if is_one_word => Strength::Word,
        12.. if secret.chars().all(char::is_alphanumeric) => Strength::Unclear,
        _ => Strength::Phrase,
    }
}

fn is_inside_a_word(before: &[u8], after: &[u8]) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let is_after_an_escape = matches!(before, [.., b'%', _, _] | [.., b'\\', b'n' | b'r' | b't']);
    before.last().is_some_and(is_letter) && !is_after_an_escape
        || after.first().is_some_and(is_letter)
}

fn is_whole_value(before: &[u8], after: &[u8]) -> bool {
    let starts = matches!(before, [] | [.., b'"' | b'\'' | b'>' | b'=' | b'\n'] | [.., b':', b' ']);
    starts
        && matches!(
            after,
            [] | [b'"' | b'\'' | b'<' | b'&' | b'\r' | b'\n', ..] | [b'\\', b'"', ..]
        )
}

/// Returns the field name, XML element or word before `start`, in lower case and with only its
/// letters and digits. For a list element, this is the name of the list.
fn name_before(text: &[u8], start: usize) -> String {
    let mut before = &text[start.saturating_sub(MAX_LOOK_BACK)..start];
    if let [list @ .., b'"'] = before
        && list.trim_ascii_end().ends_with(b"\",")
        && let Some(opening) =
            list.iter().rposition(|it| b"[]{}".contains(it)).filter(|at| list[*at] == b'[')
    {
        before = &list[..opening];
    }
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    // MessagePack has a length between a name and its value.
    let is_gap = |byte: &u8| b"\"'\\:=>[ \t\r\n,+".contains(byte) || !byte.is_ascii();
    let before = before.strip_suffix(b"%20").unwrap_or(before);
    let name = before.iter().rev().skip_while(|it| is_gap(it)).take_while(|it| is_name(it));
    let name = Vec::from_iter(name.filter(|it| it.is_ascii_alphanumeric()));
    name.into_iter().rev().map(|it| char::from(it.to_ascii_lowercase())).collect()
}

#[cfg(test)]
mod tests;
