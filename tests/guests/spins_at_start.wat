;; Spins in its start function, which Rust can't express. A test adds it to another guest.
(module
  (func (loop (br 0)))
  (start 0))
