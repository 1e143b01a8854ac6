use std::collections::HashMap;

use parking_lot::Mutex;

const MAX_BYTES: usize = 4 << 20;

/// Counted against `MAX_BYTES` for each entry, so that empty ones aren't free.
const ENTRY_OVERHEAD: usize = 64;

/// The in-memory key-value store that the instances of one configured provider share.
#[derive(Default)]
pub(crate) struct SharedStore {
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    by_key: HashMap<String, Vec<u8>>,
    bytes: usize,
}

impl SharedStore {
    pub(crate) fn get(&self, key: &str) -> Option<Vec<u8>> {
        self.entries.lock().by_key.get(key).cloned()
    }

    pub(crate) fn swap(
        &self,
        key: String,
        expected: Option<Vec<u8>>,
        new: Vec<u8>,
    ) -> Result<bool, String> {
        let mut entries = self.entries.lock();
        if entries.by_key.get(&key) != expected.as_ref() {
            return Ok(false);
        }
        let size = |value: &Vec<u8>| key.len() + value.len() + ENTRY_OVERHEAD;
        let bytes = entries.bytes - expected.as_ref().map_or(0, size) + size(&new);
        if bytes > MAX_BYTES {
            return Err(format!("the shared store holds at most {} MiB", MAX_BYTES >> 20));
        }
        entries.bytes = bytes;
        entries.by_key.insert(key, new);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_needs_the_current_value_and_room() {
        let store = SharedStore::default();
        assert_eq!(store.swap("k".into(), None, vec![1]), Ok(true));
        assert_eq!(store.swap("k".into(), None, vec![2]), Ok(false));
        assert!(store.swap("k".into(), Some(vec![1]), vec![0; MAX_BYTES]).is_err());
        assert_eq!(store.swap("k".into(), Some(vec![1]), vec![3]), Ok(true));
        assert_eq!(store.get("k"), Some(vec![3]));
    }
}
