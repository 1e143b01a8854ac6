//! Long-running operations, and the parents that they keep busy.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::objects::{Objects, links, parent};
use super::{Polling, Refusal, refuse};

/// Long enough that writes overlap unless the client serializes them.
const OPERATION_TIME: Duration = Duration::from_millis(70);

#[derive(Default)]
pub struct Cloud {
    pub url: String,
    /// Where polling URLs and next pages point.
    pub links_to: String,
    pub objects: Objects,
    pub operations: Vec<Operation>,
    pub refusals: Vec<&'static str>,
    pub polling: Polling,
    pub retry_after: Option<u64>,
    pub held: Option<String>,
    pub occupied: BTreeMap<String, (u16, &'static str)>,
    pub failures: BTreeMap<String, &'static str>,
}

pub struct Operation {
    /// The object's id, in lower case.
    pub id: String,
    pub is_delete: bool,
    began: Instant,
    pub has_ended: bool,
    pub failure: Option<&'static str>,
}

impl Cloud {
    pub fn running(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().filter(|operation| !operation.has_ended)
    }

    /// Starts an operation, and returns its number.
    pub fn begin(&mut self, id: &str, is_delete: bool) -> usize {
        let id = id.to_lowercase();
        let (failure, began) = (self.failures.remove(&id), Instant::now());
        self.operations.push(Operation { id, is_delete, began, has_ended: false, failure });
        self.operations.len() - 1
    }

    /// Finishes the operations that are due.
    pub fn advance(&mut self) {
        for operation in self.operations.iter_mut().filter(|operation| !operation.has_ended) {
            let is_held = self.held.as_ref().is_some_and(|part| operation.id.contains(part));
            if is_held || operation.began.elapsed() < OPERATION_TIME {
                continue;
            }
            operation.has_ended = true;
            match operation.failure {
                Some(_) => self.objects.set_state(&operation.id, "Failed"),
                None if operation.is_delete => self.objects.remove(&operation.id),
                None => self.objects.set_state(&operation.id, "Succeeded"),
            }
        }
    }

    /// Refuses a write while its parent, or anything that its body links to, is changing.
    pub fn check_idle(&self, id: &str, body: &Value) -> Result<(), Refusal> {
        let is_changing = |id: &str| self.running().any(|it| parent(&it.id) == parent(id));
        let message = "Another operation on this or a dependent resource is in progress.";
        if let Some((status, code)) = self.occupied.get(&parent(id)) {
            refuse(*status, code, message)
        } else if is_changing(id) {
            refuse(409, "AnotherOperationInProgress", message)
        } else if links(body).any(is_changing) {
            refuse(429, "RetryableError", "A referenced resource is not in Succeeded state.")
        } else {
            Ok(())
        }
    }
}
