//! Calls every function of the contract's `host`, and traps on a wrong answer.

use tfbox_test_guests::host::{self, EntryKind, Facility, Level, Outlook};
use tfbox_test_guests::{Provider, Thing, export};

struct CallsTheHost;
export!(CallsTheHost);

impl Provider for CallsTheHost {
    fn misbehave() {
        host::log(host::log_level().unwrap_or(Level::Info), "calling the host");
        host::progress("calling the host");
        host::checkpoint(&Thing { id: "1".into(), value: "so far".into() }.into_object()).unwrap();
        assert!(!host::idempotency_key().is_empty() && !host::was_interrupted());
        host::lock("a").unwrap();
        host::still_in_use("nothing much", Outlook::Leaving);
        assert!(host::sleep(1) && !host::do_without(Facility::Program, "sh"));
        assert!(host::peer_certificates("https://example.com").is_empty());
        assert!(host::shared_swap("a", None, b"b").unwrap());
        assert_eq!(host::shared_get("a").unwrap(), b"b");
        assert!(host::create_with_mode("ungranted", EntryKind::File, 0o600).is_err());
    }
}
