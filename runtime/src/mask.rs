//! Finds secrets in text, in the encodings that servers and providers use, and masks them.

mod echo;
mod guest;
mod sensitive;
mod spelling;

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use tfbox_value::Value;

pub(crate) use echo::{Screened, Secrets, Setting};
pub(crate) use guest::{GuestSecrets, may_hold_secret};
pub(crate) use sensitive::Sensitive;

/// What is shown in a secret's place.
pub(crate) const MASK: &str = "***";

/// The shortest secret to mask. Shorter text occurs by chance, and masking it would garble output.
const SHORTEST: usize = 6;

/// The cap on comparisons for one text, since a guest controls both its secrets and its texts. A
/// text that needs more is masked entirely.
const MAX_WORK: usize = 1 << 20;

/// Returns the base64 forms that `secret` can take inside a longer text, at each byte alignment.
pub(crate) fn base64_forms(secret: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for before in (0..3).filter(|_| !secret.is_empty()) {
        let bytes = [&[0; 2][..before], secret.as_bytes()].concat();
        // The characters at either end also depend on the neighbouring bytes.
        let own = (before * 4).div_ceil(3)..bytes.len() * 4 / 3;
        let alphabets = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD];
        forms.extend(alphabets.map(|alphabet| alphabet.encode(&bytes)[own.clone()].to_owned()));
    }
    forms.dedup();
    forms
}

fn json_strings(value: &serde_json::Value, found: &mut impl FnMut(&str)) {
    match value {
        serde_json::Value::String(text) => found(text),
        serde_json::Value::Array(all) => all.iter().for_each(|it| json_strings(it, found)),
        serde_json::Value::Object(all) => all.values().for_each(|it| json_strings(it, found)),
        _ => {}
    }
}

fn parts(value: &Value) -> Vec<&Value> {
    match value {
        Value::List(elements) => elements.iter().collect(),
        Value::Map(members) => members.values().collect(),
        Value::Dynamic(typed) => vec![&typed.1],
        _ => Vec::new(),
    }
}

/// Hides the secrets that one operation's guest may know.
#[derive(Clone, Copy)]
pub(crate) struct Masker<'a> {
    /// The secrets in the operation's own values.
    pub(crate) operation: &'a GuestSecrets,
    /// The secrets in the provider's configurations and its latest requests.
    pub(crate) provider: &'a GuestSecrets,
    pub(crate) sensitive: &'a Sensitive,
}

impl Masker<'_> {
    /// Returns the first `limit` bytes of a guest's text, with every known secret masked.
    pub(crate) fn mask(self, text: &str, limit: usize) -> String {
        self.cover(text, limit, false).shown()
    }

    /// Masks a part of a request. This also hides whatever is suspected to be a sensitive value.
    pub(crate) fn mask_request(self, text: &str, limit: usize) -> String {
        self.cover(text, limit, true).shown()
    }

    /// Masks text from a server, which may quote a single member of a secret JSON document.
    pub(crate) fn mask_reply(self, text: &str, limit: usize) -> String {
        let secrets = [self.operation, &self.operation.members(), self.provider];
        Cover::new(text, limit).hide_all(&secrets, self.sensitive, true).shown()
    }

    /// Returns, for each byte, whether [`Self::mask_request`] hides it.
    pub(crate) fn hidden_bytes(self, text: &str) -> Vec<bool> {
        self.cover(text, text.len(), true).hidden_bytes()
    }

    fn cover<'t>(self, text: &'t str, limit: usize, own: bool) -> Cover<'t> {
        Cover::new(text, limit).hide_all(&[self.operation, self.provider], self.sensitive, own)
    }
}

/// A text that is being masked and truncated. A secret that spans the cut is still masked.
pub(crate) struct Cover<'a> {
    text: &'a str,
    limit: usize,
    /// Whether each byte before the cut is masked. Empty until one is.
    is_hidden: Vec<bool>,
    /// The comparisons made so far, for all secrets.
    work: usize,
}

impl<'a> Cover<'a> {
    pub(crate) fn new(text: &'a str, limit: usize) -> Self {
        Self { text, limit: text.floor_char_boundary(limit), is_hidden: Vec::new(), work: 0 }
    }

    /// Masks every secret that a guest is known to have. Suspected sensitive values are masked only
    /// in tfbox's `own` texts.
    pub(crate) fn hide_all(
        mut self,
        guests: &[&GuestSecrets],
        sensitive: &Sensitive,
        own: bool,
    ) -> Self {
        guests.iter().for_each(|secrets| secrets.hide(&mut self));
        sensitive.cover(&mut self, own);
        self
    }

    fn hide(&mut self, secret: &str) {
        self.hide_where(secret, |_| true);
    }

    /// Masks `value`, but only as a whole segment or id unless `is_anywhere`. It is never masked
    /// inside one of the `visible` texts, which the user has to copy.
    fn hide_value(&mut self, value: &str, is_anywhere: bool, visible: &BTreeSet<String>) {
        let text = self.text;
        let is_whole = |place: &Range<usize>| {
            matches!(text.as_bytes()[..place.start], [] | [.., b'/' | b'='])
                && matches!(
                    text.as_bytes()[place.end..],
                    [] | [b'/' | b'?' | b'&' | b']' | b'"' | b' ' | b',' | b':' | b'\n', ..]
                )
        };
        let is_visible = |place: &Range<usize>| {
            let mut longer = visible.iter().filter(|it| it.len() > place.len());
            longer.any(|it| {
                (place.end.saturating_sub(it.len())..=place.start)
                    .any(|start| text.as_bytes()[start..].starts_with(it.as_bytes()))
            })
        };
        self.hide_where(value, |place| {
            (is_anywhere && value.len() >= SHORTEST || is_whole(place)) && !is_visible(place)
        });
    }

    fn hide_where(&mut self, secret: &str, is_it: impl Fn(&Range<usize>) -> bool) {
        let mut mark = |place: Range<usize>| {
            if is_it(&place) {
                self.is_hidden.resize(self.limit, false);
                self.is_hidden[place.start..place.end.min(self.limit)].fill(true);
            }
        };
        let is_worth_trying = self.work <= MAX_WORK;
        match is_worth_trying
            .then(|| spelling::find(secret, self.text.as_bytes(), self.limit, &mut mark))
            .flatten()
        {
            Some(work) => self.work += work,
            None => (self.is_hidden, self.work) = (vec![true; self.limit], MAX_WORK + 1),
        }
    }

    /// For each byte before the cut, whether it is hidden.
    pub(crate) fn hidden_bytes(mut self) -> Vec<bool> {
        self.is_hidden.resize(self.limit, false);
        self.is_hidden
    }

    pub(crate) fn shown(&self) -> String {
        let kept = &self.text[..self.limit];
        let ellipsis = if kept.len() < self.text.len() { "…" } else { "" };
        if self.is_hidden.is_empty() {
            return [kept, ellipsis].concat();
        }
        let mut shown = String::new();
        for (at, character) in kept.char_indices() {
            if !self.is_hidden[at] {
                shown.push(character);
            } else if at == 0 || !self.is_hidden[at - 1] {
                shown += MASK;
            }
        }
        shown + ellipsis
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(secret: &str, text: &str, limit: usize) -> String {
        let mut cover = Cover::new(text, limit);
        cover.hide(secret);
        cover.shown()
    }

    #[test]
    fn a_secret_is_found_however_it_is_escaped() {
        for spelt in [
            "p/a+s s\"é😀%41",
            "P/A+S S\"é😀%41",
            "p%2Fa%2Bs%20s%22%C3%A9%F0%9F%98%80%2541",
            "%70/a%2bs+s%22%c3%a9%f0%9f%98%80%2541",
            r#"p/a+s s\"é😀%41"#,
            r#"\u0070\/a\u002Bs s\u0022\u00e9\ud83d\ude00%41"#,
        ] {
            assert_eq!(shown("p/a+s s\"é😀%41", &format!("<{spelt}>"), 100), "<***>", "{spelt}");
        }
    }

    #[test]
    fn a_secret_that_straddles_the_cut_is_hidden_whole() {
        assert_eq!(shown("hunter22", "a hunter22 b", 5), "a ***…");
        assert_eq!(shown("hunter22", "hunter22hunter22, hunter2", 99), "***, hunter2");
    }

    #[test]
    fn a_search_that_would_take_long_hides_everything() {
        let (secret, text) = ("a".repeat(50_000) + "b", "a".repeat(100_000));
        assert_eq!(shown(&secret, &text, text.len()), MASK);
    }

    #[test]
    fn many_slow_searches_share_one_allowance() {
        let text = "a".repeat(60_000);
        let mut cover = Cover::new(&text, text.len());
        (0..300).for_each(|number| cover.hide(&format!("aa{number:04}")));
        assert!(cover.work < 2 * MAX_WORK);
        assert_eq!(cover.shown(), MASK);
    }

    #[test]
    fn a_masker_hides_what_the_operation_the_provider_and_the_run_know() {
        let [operation, provider] = ["of-the-operation", "of-the-provider"].map(|secret| {
            let (secrets, value) = (GuestSecrets::default(), secret.parse().unwrap());
            secrets
                .learn_headers(&http::HeaderMap::from_iter([(http::header::AUTHORIZATION, value)]));
            secrets
        });
        let sensitive = Sensitive::default();
        sensitive.add("of-the-run");
        let masker = Masker { operation: &operation, provider: &provider, sensitive: &sensitive };
        let text = "/of-the-operation/of-the-provider/of-the-run/public";
        for mask in [Masker::mask, Masker::mask_request, Masker::mask_reply] {
            assert_eq!(mask(masker, text, 100), "/***/***/***/public");
        }
        assert_eq!(masker.hidden_bytes("/of-the-run/")[..2], [false, true]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_and_no_cut_panics(secret in "[aé%\\\\]{6}", text in "[aé%\\\\u0]*", cut in 0..40usize) {
            let text = format!("{text}{secret}{text}");
            prop_assert!(!shown(&secret, &text, cut).contains(&secret));
        }
    }
}
