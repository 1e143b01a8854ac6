//! Caches each model's fields and type, so that an instance computes them only once.

use std::cell::RefCell;
use std::rc::Rc;

use tfbox_value::{Type, Value, msgpack};

use crate::model::{Field, object_type};
use crate::walk::set_write_only;
use crate::{Diagnostic, Result};

/// A model's `fields` function, whose address is the cache key.
pub(crate) type Fields = fn() -> Vec<Field>;

thread_local! {
    static KNOWN: RefCell<Vec<(Fields, Rc<Shape>)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Shape {
    pub fields: Vec<Field>,
    pub ty: Type,
}

impl Shape {
    pub fn of(model: Fields) -> Rc<Self> {
        let is_it = |(other, _): &&(Fields, _)| std::ptr::fn_addr_eq(*other, model);
        KNOWN.with_borrow(|known| Some(known.iter().find(is_it)?.1.clone())).unwrap_or_else(|| {
            let fields = model();
            let shape = Rc::new(Self { ty: object_type(&fields), fields });
            KNOWN.with_borrow_mut(|known| known.push((model, shape.clone())));
            shape
        })
    }

    /// Clears the cache, since a default may come from an environment variable that a test changes
    /// between configurations.
    pub fn forget_all() {
        KNOWN.take();
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<Value> {
        msgpack::decode(bytes, &self.ty).map_err(Diagnostic::unfit)
    }

    pub fn encode_state(&self, mut state: Value) -> Result<Vec<u8>> {
        set_write_only(&self.fields, &mut state, &Value::Null);
        msgpack::encode(&state, &self.ty).map_err(Diagnostic::unfit)
    }
}
