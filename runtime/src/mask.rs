//! Finds secrets in text, in the spellings that servers and providers give them, and hides them.

mod guest;
mod spelling;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

pub(crate) use guest::{GuestSecrets, may_hold_secret};

/// What is shown in a secret's place.
pub(crate) const MASK: &str = "***";

/// Anything shorter turns up by chance, and masking it would garble what isn't secret.
const SHORTEST: usize = 6;

/// A guest chooses both its secrets and its texts. One that takes more than this is hidden whole.
const MOST_WORK: usize = 1 << 20;

/// Texts to hide. It has no `Debug`, so nothing that holds one can be printed by accident.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn can_mask(secret: &str) -> bool {
        secret.len() >= SHORTEST
    }

    fn add(&mut self, secret: &str) {
        if !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.into());
        }
    }

    /// Adds the secret, and what base64 makes of it at each place in a longer text.
    pub(crate) fn add_with_base64(&mut self, secret: &str) {
        if !Self::can_mask(secret) {
            return;
        }
        self.add(secret);
        for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            for before in 0..3 {
                let bytes = [&[0; 2][..before], secret.as_bytes()].concat();
                // The characters at either end also depend on the neighbouring bytes.
                self.add(&alphabet.encode(&bytes)[(before * 4).div_ceil(3)..bytes.len() * 4 / 3]);
            }
        }
    }

    /// Stars out each secret. The length stays, and with it `Content-Length` and any framing
    /// inside a body. `None` if there is nothing to hide.
    pub(crate) fn starred(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut copy = None;
        for secret in &self.0 {
            spelling::find(secret, text, text.len(), &mut |place| {
                copy.get_or_insert_with(|| text.to_vec())[place].fill(b'*');
            });
        }
        copy
    }
}

/// The start of a text that is to be shown. A secret that the cut would split is still hidden.
struct Cover<'a> {
    text: &'a str,
    limit: usize,
    /// For each byte before the cut, once any is.
    is_hidden: Vec<bool>,
    /// The comparisons made so far, for all secrets.
    work: usize,
}

impl<'a> Cover<'a> {
    fn new(text: &'a str, limit: usize) -> Self {
        Self { text, limit: text.floor_char_boundary(limit), is_hidden: Vec::new(), work: 0 }
    }

    fn hide(&mut self, secret: &str) {
        if self.work > MOST_WORK {
            self.is_hidden = vec![true; self.limit];
            return;
        }
        self.work += spelling::find(secret, self.text.as_bytes(), self.limit, &mut |place| {
            self.is_hidden.resize(self.limit, false);
            self.is_hidden[place.start..place.end.min(self.limit)].fill(true);
        });
    }

    fn shown(&self) -> String {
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
    use base64::prelude::BASE64_STANDARD;
    use proptest::prelude::*;

    use super::*;

    fn secrets(secret: &str) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.add_with_base64(secret);
        secrets
    }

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
    fn a_short_secret_garbles_nothing() {
        assert_eq!(secrets("test").starred(b"a test"), None);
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
        assert!(cover.work < 2 * MOST_WORK);
        assert_eq!(cover.shown(), MASK);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            ..ProptestConfig::default()
        })]

        #[test]
        fn base64_hides_no_secret(before in ".{0,5}", secret in ".{6,40}", after in ".{0,5}") {
            let text = BASE64_STANDARD.encode(format!("{before}{secret}{after}"));
            let starred = secrets(&secret).starred(text.as_bytes()).unwrap();
            let stars = starred.iter().filter(|byte| **byte == b'*').count();
            prop_assert!(stars + 2 >= secret.len() * 4 / 3);
        }

        #[test]
        fn no_text_and_no_cut_panics(secret in "[aé%\\\\]{6}", text in "[aé%\\\\u0]*", cut in 0..40usize) {
            let text = format!("{text}{secret}{text}");
            prop_assert!(!shown(&secret, &text, cut).contains(&secret));
        }
    }
}
