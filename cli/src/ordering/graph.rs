//! The dependencies between instances at the last apply, as state records them.

use std::collections::HashMap;

use tfbox_engine::{Address, Backend, State};
use tfbox_runtime::observer::ObjectId;

/// Returns advice on replacing an object that is in use, without a repair.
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
    /// Keyed by the address of a `resource` block, since state records dependencies on blocks.
    dependents: HashMap<String, Vec<usize>>,
}

/// A resource instance.
pub struct Node {
    pub address: String,
    pub block: String,
    pub object: ObjectId,
    pub is_sandboxed: bool,
    pub is_deleted_last: bool,
}

impl Graph {
    /// Builds the graph from the stored state, while the engine is running.
    pub async fn read(backend: &Backend) -> Option<Self> {
        let state = backend.read_beside_engine().await;
        let unread = |cause: &_| tracing::warn!("can't tell what depends on what: {cause:#}");
        let state = state.inspect_err(unread).ok().filter(State::has_been_written)?;
        Some(Self::new(&state, &backend.engine.sandboxed))
    }

    pub fn new(state: &State, sandboxed: &[Address]) -> Self {
        let mut graph = Self::default();
        for resource in state.managed() {
            // A deposed object is deleted last already.
            for instance in resource.instances.iter().filter(|it| it.deposed.is_none()) {
                let object = resource.object(instance);
                let position = graph.nodes.len();
                graph.by_object.entry(object.clone()).or_default().push(position);
                for block in &instance.dependencies {
                    graph.dependents.entry(block.clone()).or_default().push(position);
                }
                graph.nodes.push(Node {
                    address: resource.address(instance),
                    block: resource.block(),
                    object,
                    is_sandboxed: resource.is_among(instance, sandboxed),
                    is_deleted_last: instance.create_before_destroy,
                });
            }
        }
        graph
    }

    /// Returns the sandboxed instances that match `object`. A provider isn't told addresses.
    pub fn find(&self, object: &ObjectId) -> impl Iterator<Item = &Node> {
        self.at(self.by_object.get(object)).filter(|node| node.is_sandboxed)
    }

    pub fn of_type<'a>(&'a self, type_name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.nodes
            .iter()
            .filter(move |node| node.is_sandboxed && node.object.type_name == type_name)
    }

    pub fn dependents(&self, of: &Node) -> impl Iterator<Item = &Node> {
        self.at(self.dependents.get(&of.block))
    }

    /// Returns the instance that is `object`, if it depends on the `resource` block at `block`.
    pub fn dependent(&self, object: &ObjectId, block: &str) -> Option<&Node> {
        let dependents = self.dependents.get(block)?;
        let mut positions = self.by_object.get(object)?.iter();
        positions.rfind(|it| dependents.binary_search(it).is_ok()).map(|it| &self.nodes[*it])
    }

    fn at<'a>(&'a self, positions: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Node> {
        positions.into_iter().flatten().map(|position| &self.nodes[*position])
    }
}
