//! Deletes that are refused because something still uses the object.
