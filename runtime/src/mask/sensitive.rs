//! The values of a configuration's `sensitive` variables. The engine doesn't mark them for
//! providers, so the program that runs the engine must supply them.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::OnceLock;

use parking_lot::Mutex;
use tfbox_value::schema::Block;
use tfbox_value::{Value, msgpack};

use super::{Cover, SHORTEST, base64_forms, parts};

const MAX_SUSPECTS: usize = 1024;

/// The characters that split a value into pieces that may each appear in a URL.
const DELIMITERS: &str = "/?&=#@:,\"'{}[]<>\\ \t\r\n";

#[derive(Default)]
pub(crate) struct Sensitive {
    texts: Mutex<Texts>,
    /// Set if the value of some sensitive variable can't be determined.
    unknown: OnceLock<Unknown>,
    /// If state is encrypted, the only words of a URL's path or an id that may be stored.
    storable_words: OnceLock<HashSet<String>>,
}

#[derive(Default)]
struct Texts {
    /// The known values, each with whether it is masked even inside a longer text.
    known: BTreeMap<String, bool>,
    /// Pieces of resource arguments that may be an undetermined sensitive value. Only the latest
    /// are kept, whereas `lasting_suspects` keeps all the pieces from `provider` blocks.
    suspects: VecDeque<String>,
    lasting_suspects: BTreeSet<String>,
    visible: BTreeSet<String>,
}

struct Unknown {
    /// The arguments that an undetermined value may reach. `None` means all of them.
    arguments: Option<BTreeSet<String>>,
    /// The words that are known not to be part of a sensitive value.
    public_words: HashSet<String>,
}

impl Sensitive {
    pub(crate) fn add(&self, value: &str) {
        let value = value.trim();
        let mut forms = vec![(value.to_owned(), true)];
        let encoded = base64_forms(value).into_iter().filter(|_| value.len() >= SHORTEST);
        forms.extend(encoded.map(|form| (form, true)));
        // A URL appears in a request as separate parts, so each part is masked.
        if let Some(url) = url::Url::parse(value).ok().filter(url::Url::has_host) {
            let host = url.host_str().filter(|_| url.domain().is_some());
            let parts = [Some(url.path()), url.query(), url.password(), host];
            forms.extend(parts.into_iter().flatten().map(|part| (part.into(), true)));
        }
        // A file is named without the `./` that leads to it.
        if value.starts_with('.') && value.contains('/') {
            forms.push((value.trim_start_matches("./").trim_start_matches("../").into(), true));
        }
        // A JSON key file also has ordinary words, so short members are masked only when whole.
        if let Ok(document) = serde_json::from_str(value) {
            super::json_strings(&document, &mut |member| {
                forms.push((member.into(), member.len() >= 20))
            });
        }
        let known = &mut self.texts.lock().known;
        for (form, is_anywhere) in forms.iter().filter(|(form, _)| form.contains(|it| it != '/')) {
            *known.entry(form.trim_matches('/').into()).or_default() |= is_anywhere;
        }
    }

    pub(crate) fn suspect(&self, arguments: Option<BTreeSet<String>>, public: &str) {
        self.unknown.get_or_init(|| Unknown {
            arguments,
            public_words: words(public).map(str::to_lowercase).collect(),
        });
    }

    pub(crate) fn conceal_all_but(&self, public: &str) {
        let public = words(public).chain(["id", "data", "provider"]).map(str::to_lowercase);
        self.storable_words.get_or_init(|| public.collect());
    }

    pub(crate) fn storable_id(&self, id: &str) -> String {
        if self.conceals() { "***".into() } else { self.hide(id) }
    }

    fn conceals(&self) -> bool {
        self.storable_words.get().is_some()
    }

    /// Redacts a request summary or operation label for storage. The first word and host are kept.
    pub(crate) fn conceal(&self, text: &str) -> String {
        let Some(storable) = self.storable_words.get() else { return text.into() };
        let rest = text.split_once(' ').map_or("", |(_, rest)| rest);
        let in_url = rest.strip_prefix("https://").or_else(|| rest.strip_prefix("http://"));
        let rest = in_url.map_or(rest, |it| it.trim_start_matches(|it| !"/?".contains(it)));
        let mut concealed = text[..text.len() - rest.len()].to_owned();
        for part in rest.split_inclusive(|it| DELIMITERS.contains(it)) {
            let piece = part.trim_end_matches(|it| DELIMITERS.contains(it));
            let is_storable = words(piece).all(|word| storable.contains(&word.to_lowercase()));
            concealed.extend([if is_storable { piece } else { "***" }, &part[piece.len()..]]);
        }
        concealed
    }

    pub(crate) fn keep_visible(&self, text: &str) {
        self.texts.lock().visible.insert(text.into());
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.unknown.get().is_some() || self.conceals() || !self.texts.lock().known.is_empty()
    }

    /// Remembers the pieces of an encoded block's arguments that may be sensitive.
    pub(crate) fn learn(&self, block: &Block, encoded: &[u8], is_lasting: bool) {
        let Some(Unknown { arguments, public_words }) = self.unknown.get() else { return };
        let Ok(Value::Map(members)) = msgpack::decode(encoded, &block.implied_type()) else {
            return;
        };
        let may_have_one = |name: &String| match arguments {
            Some(arguments) => arguments.contains(name),
            None => {
                name != "id"
                    && block.attributes.get(name).is_none_or(|it| it.required || it.optional)
            }
        };
        // Small numbers are assumed to be counters, and not secrets.
        let is_public = |word: &str| {
            public_words.contains(&word.to_lowercase())
                || word.len() <= 3 && word.bytes().all(|it| it.is_ascii_digit())
        };
        let mut left =
            Vec::from_iter(members.iter().filter(|it| may_have_one(it.0)).map(|it| it.1));
        let Texts { suspects, lasting_suspects, .. } = &mut *self.texts.lock();
        while let Some(value) = left.pop() {
            left.extend(parts(value));
            let pieces = value.as_str().unwrap_or_default().split(|it| DELIMITERS.contains(it));
            for piece in pieces.filter(|it| it.len() <= 4096 && !words(it).all(is_public)) {
                if is_lasting {
                    lasting_suspects.insert(piece.into());
                    continue;
                }
                suspects.retain(|earlier| earlier != piece);
                suspects.push_front(piece.into());
                suspects.truncate(MAX_SUSPECTS);
            }
        }
    }

    /// Masks the known values. Suspected values are masked only in tfbox's `own` texts.
    pub(super) fn cover(&self, cover: &mut Cover<'_>, own: bool) {
        let Texts { known, suspects, lasting_suspects, visible } = &*self.texts.lock();
        known
            .iter()
            .for_each(|(value, is_anywhere)| cover.hide_value(value, *is_anywhere, visible));
        let suspects = suspects.iter().chain(lasting_suspects).filter(|_| own);
        suspects.for_each(|value| cover.hide_value(value, true, visible));
    }

    /// Masks every known and suspected value in one of tfbox's own texts.
    pub(crate) fn hide(&self, text: &str) -> String {
        Cover::new(text, text.len()).hide_all(&[], self, true).shown()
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
    fn hiding_leaves_what_the_user_needs() {
        let key_file = r#"{"domain": "cloud.test", "project": "shop-1"}"#;
        assert_eq!(shown(key_file, "https://a.cloud.test/shop-1/a"), "https://a.cloud.test/***/a");
        let sensitive = Sensitive::default();
        sensitive.add("postgres");
        sensitive.keep_visible("-chdir=postgres ");
        assert_eq!(
            sensitive.hide("/postgres1: tfbox -chdir=postgres recover"),
            "/***1: tfbox -chdir=postgres recover"
        );
    }

    #[test]
    fn beside_an_encrypted_state_only_the_configurations_words_are_stored() {
        let sensitive = Sensitive::default();
        sensitive.conceal_all_but(r#"resource "a_thing" "b" { path = "/Things" }"#);
        for (text, stored) in [
            (
                "PUT https://api.test:8/things/x7-b/b?key=***",
                "PUT https://api.test:8/things/***/b?***=***",
            ),
            ("deleting a_thing [id=https://x7 é]", "deleting a_thing [id=***://*** ***]"),
        ] {
            assert_eq!(sensitive.conceal(text), stored);
        }
    }

    #[test]
    fn a_short_value_is_hidden_only_as_a_whole_segment_or_id() {
        let text = "GET http://127.0.0.1/1/v1/1?a (attempt 1) [id=1]";
        assert_eq!(shown("1", text), "GET http://127.0.0.1/***/v1/***?a (attempt 1) [id=***]");
    }
}
