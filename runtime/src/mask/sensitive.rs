//! The values of a configuration's `sensitive` variables. The engine doesn't mark them for providers,
//! so whoever runs it must hand them in.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::{OnceLock, RwLock};

use tfbox_value::schema::Block;
use tfbox_value::{Value, msgpack};

use super::{Cover, SHORTEST, base64_forms, parts};

const MAX_SUSPECTS: usize = 1024;

/// What sets apart the pieces of a value that may each be a part of a URL.
const DELIMITERS: &str = "/?&=#@:,\"'{}[]<>\\ \t\r\n";

#[derive(Default)]
pub(crate) struct Sensitive {
    known: RwLock<BTreeSet<String>>,
    /// Set if some value can't be known: the words that are certainly no part of one.
    public_words: OnceLock<HashSet<String>>,
    /// The latest pieces of arguments that have other words in them.
    suspects: RwLock<VecDeque<String>>,
}

impl Sensitive {
    pub(crate) fn add(&self, value: &str) {
        let value = value.trim();
        let mut forms = vec![value.to_owned()];
        forms.extend(base64_forms(value).into_iter().filter(|_| value.len() >= SHORTEST));
        // A request shows such a value in parts.
        if let Some(url) = url::Url::parse(value).ok().filter(url::Url::has_host) {
            let parts =
                [url.path(), url.query().unwrap_or_default(), url.password().unwrap_or_default()];
            forms.extend(parts.map(Into::into));
        }
        if let Ok(document) = serde_json::from_str(value) {
            super::json_strings(&document, &mut |member| forms.push(member.into()));
        }
        let forms = forms.iter().map(|form| form.trim_matches('/')).filter(|form| !form.is_empty());
        if let Ok(mut known) = self.known.write() {
            known.extend(forms.map(Into::into));
        }
    }

    pub(crate) fn suspect_all_but(&self, public: &str) {
        self.public_words.get_or_init(|| words(public).map(str::to_lowercase).collect());
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.public_words.get().is_some() || self.known.read().is_ok_and(|known| !known.is_empty())
    }

    /// Notes the suspects among an encoded block's arguments.
    pub(crate) fn learn(&self, block: &Block, encoded: &[u8]) {
        let Some(public) = self.public_words.get() else { return };
        let Ok(Value::Map(members)) = msgpack::decode(encoded, &block.implied_type()) else {
            return;
        };
        let is_argument = |name: &String| {
            name != "id" && block.attributes.get(name).is_none_or(|it| it.required || it.optional)
        };
        let mut left = Vec::from_iter(members.iter().filter(|it| is_argument(it.0)).map(|it| it.1));
        let Ok(mut suspects) = self.suspects.write() else { return };
        while let Some(value) = left.pop() {
            left.extend(parts(value));
            // Small numbers are counters.
            let is_public = |word: &str| {
                public.contains(&word.to_lowercase())
                    || word.len() <= 3 && word.bytes().all(|it| it.is_ascii_digit())
            };
            let pieces = value.as_str().unwrap_or_default().split(|it| DELIMITERS.contains(it));
            for piece in pieces.filter(|it| it.len() <= 4096 && !words(it).all(is_public)) {
                suspects.retain(|earlier| earlier != piece);
                suspects.push_front(piece.into());
                suspects.truncate(MAX_SUSPECTS);
            }
        }
    }

    pub(super) fn hide_known(&self, cover: &mut Cover<'_>) {
        self.known
            .read()
            .iter()
            .flat_map(|all| all.iter())
            .for_each(|value| cover.hide_value(value));
    }

    pub(super) fn hide_suspects(&self, cover: &mut Cover<'_>) {
        self.suspects
            .read()
            .iter()
            .flat_map(|all| all.iter())
            .for_each(|value| cover.hide_value(value));
    }

    /// One of tfbox's own texts, less every value and suspect.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut cover = Cover::new(text, text.len());
        self.hide_known(&mut cover);
        self.hide_suspects(&mut cover);
        cover.shown()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(value: &str, text: &str) -> String {
        let sensitive = Sensitive::default();
        sensitive.add(value);
        sensitive.hide(text)
    }

    #[test]
    fn a_value_is_hidden_in_the_parts_that_a_request_shows() {
        assert_eq!(shown("https://a.test/hooks/T1/key", "POST /hooks/T1/key/x"), "POST /***/x");
        assert_eq!(shown(r#"{"key": "a b/cdef"}"#, "GET /k/a%20b%2Fcdef"), "GET /k/***");
    }

    #[test]
    fn a_short_value_is_hidden_only_as_a_whole_segment_or_id() {
        let text = "GET http://127.0.0.1/1/v1/1?a (attempt 1) [id=1]";
        assert_eq!(shown("1", text), "GET http://127.0.0.1/***/v1/***?a (attempt 1) [id=***]");
    }
}
