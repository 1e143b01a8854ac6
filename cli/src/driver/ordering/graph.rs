//! What depended on what at the last apply, as state records it.

use std::collections::HashMap;

use tfbox_runtime::observer::ObjectId;

use crate::address::Address;
use crate::driver::Backend;
use crate::driver::state::State;

/// What frees an object that is being replaced, for which tfbox has no repair.
pub fn create_before_destroy_advice(block: &str) -> String {
    format!(
        "Add this to {block}, and apply again. The new object must be able to exist beside the old \
         one, so it may need another name.\n  lifecycle {{\n    create_before_destroy = true\n  }}"
    )
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_object: HashMap<ObjectId, Vec<usize>>,
    /// By the address of a `resource` block, since that is what state's dependencies are.
    dependents: HashMap<String, Vec<usize>>,
}

/// An instance.
pub struct Node {
    pub address: String,
    pub block: String,
    pub object: ObjectId,
    pub is_sandboxed: bool,
    pub is_deleted_last: bool,
}

impl Graph {
    /// From the state as it is stored while the engine runs.
    pub async fn read(backend: &Backend, sandboxed: &[Address]) -> Option<Self> {
        let state = backend.read_beside_engine().await;
        let unread = |cause: &_| tracing::warn!("can't tell what depends on what: {cause:#}");
        let state = state.inspect_err(unread).ok().filter(State::has_been_written)?;
        Some(Self::new(&state, sandboxed))
    }

    fn new(state: &State, sandboxed: &[Address]) -> Self {
        let mut graph = Self::default();
        for resource in state.managed() {
            // A deposed object is deleted last already.
            for instance in resource.instances.iter().filter(|it| it.deposed.is_none()) {
                let source = resource.source(instance);
                let is_sandboxed =
                    source.is_some_and(|it| sandboxed.iter().any(|ours| it.meets(ours)));
                let object = ObjectId::in_state(&resource.type_name, &instance.attributes);
                let position = graph.nodes.len();
                graph.by_object.entry(object.clone()).or_default().push(position);
                for block in &instance.dependencies {
                    graph.dependents.entry(block.clone()).or_default().push(position);
                }
                graph.nodes.push(Node {
                    address: resource.address(instance),
                    block: resource.block(),
                    object,
                    is_sandboxed,
                    is_deleted_last: instance.create_before_destroy,
                });
            }
        }
        graph
    }

    /// The instances that a provider may mean.
    pub fn find(&self, object: &ObjectId) -> impl Iterator<Item = &Node> {
        self.at(self.by_object.get(object)).filter(|node| node.is_sandboxed)
    }

    pub fn dependents(&self, of: &Node) -> impl Iterator<Item = &Node> {
        self.at(self.dependents.get(&of.block))
    }

    fn at<'a>(&'a self, positions: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Node> {
        positions.into_iter().flatten().map(|position| &self.nodes[*position])
    }
}
