//! The points-to graph, which determines whose lifetime a program can observe and which classes
//! can be part of a reference cycle.
//!
//! There is one node for each built-in class (for a container class: its escaped containers), one
//! for all the escaped instances, and one for each abstract object.

use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef, Reversed};

use super::classes::{BUILTIN_CLASS_LIMIT, CONTAINER_CLASSES, ClassMask, iter_mask_classes, mask};
use super::result::{InferenceResult, RUNTIME_RETAINED_VAR, THROWN_VAR, get_summary_element_var};
use super::ty::Ty;
use super::type_table::{AbstractObjectKind, ObjectId, TypeTable};
use crate::hir::DeclKind;

/// How the source of an edge references its target.
#[derive(Clone, Copy)]
enum EdgeKind {
    /// Through the field of the object with this index.
    Field(ObjectId, usize),
    /// Through the mutable elements of a container.
    Element,
    /// Through a reference set at construction, or because the source summarises the target.
    Immutable,
}

const WAITABLE: ClassMask = mask::of(ClassId::FUTURE) | mask::of(ClassId::CHANNEL);

/// The nodes below this one are the built-in classes, indexed by class id.
const ESCAPED_INSTANCES_NODE: usize = BUILTIN_CLASS_LIMIT;
const FIRST_OBJECT_NODE: usize = ESCAPED_INSTANCES_NODE + 1;

pub struct PointsToGraph {
    graph: DiGraph<(), EdgeKind>,
    /// The nodes from which the target of a weak reference, a plugin box or a connection is reachable.
    observable_nodes: NodeSet,
    has_observable_nodes: bool,
}

/// A set of nodes of a [`PointsToGraph`].
#[derive(Default)]
pub struct NodeSet(Vec<bool>);

const CONNECTION_CLASSES: [ClassId; 4] =
    [ClassId::TCP_LISTENER, ClassId::TCP_STREAM, ClassId::HTTP_SERVER, ClassId::PROCESS];

fn get_object_node(object: ObjectId) -> usize {
    FIRST_OBJECT_NODE + object.index()
}

fn iter_type_nodes(types: &TypeTable, ty: Ty) -> impl Iterator<Item = usize> {
    let classes = iter_mask_classes(ty.bits() & mask::BOX)
        .chain(types.get_opaque_classes(ty).iter().copied())
        .map(|class| usize::from(class.0));
    let objects = types.get_objects(ty).iter().map(|&object| get_object_node(object));
    classes.chain(ty.has_escaped_instances().then_some(ESCAPED_INSTANCES_NODE)).chain(objects)
}

impl PointsToGraph {
    pub fn new(inference: &InferenceResult) -> Self {
        let InferenceResult { program, types, var_types, .. } = inference;
        let node_count = FIRST_OBJECT_NODE + types.objects.len();
        let mut graph = DiGraph::with_capacity(node_count, node_count);
        for _ in 0..node_count {
            graph.add_node(());
        }
        let mut add_edges = |source: usize, targets: Ty, kind: EdgeKind| {
            for target in iter_type_nodes(types, targets) {
                graph.add_edge(NodeIndex::new(source), NodeIndex::new(target), kind);
            }
        };
        let mut observed = Vec::new();
        let summary_nodes = CONTAINER_CLASSES.iter().map(|&class| {
            let element_var = get_summary_element_var(class);
            (usize::from(class.0), AbstractObjectKind::Container { class, element_var })
        });
        let object_nodes =
            types.objects.iter_enumerated().map(|(id, object)| (get_object_node(id), object.kind));
        for (node, kind) in summary_nodes.chain(object_nodes) {
            match kind {
                AbstractObjectKind::Container { class: ClassId::WEAK, element_var } => {
                    observed.push(var_types[element_var]);
                }
                AbstractObjectKind::Container { element_var, .. } => {
                    add_edges(node, var_types[element_var], EdgeKind::Element);
                }
                AbstractObjectKind::Instance { decl, .. } => {
                    let (id, decl) =
                        (ObjectId::from(node - FIRST_OBJECT_NODE), &program.decls[decl]);
                    for index in 0..decl.fields.len() {
                        let field_type = inference.get_field_type(id, index);
                        add_edges(node, field_type, EdgeKind::Field(id, index));
                    }
                    if let DeclKind::Plugin(_) = decl.kind {
                        observed.push(types.objects[id].ty);
                    }
                }
            }
        }
        add_edges(ClassId::RAISED_ERROR.0.into(), var_types[THROWN_VAR], EdgeKind::Immutable);
        for class in [ClassId::JSON, ClassId::HTTP_REQUEST, ClassId::HTTP_RESPONSE] {
            add_edges(class.0.into(), var_types[RUNTIME_RETAINED_VAR], EdgeKind::Element);
        }
        // A failed future holds its error. A future that waits for a channel and that channel refer to
        // each other, possibly through other futures.
        let waitables = || types.objects.iter_enumerated().filter(|it| it.1.ty.may_be(WAITABLE));
        let has_channels = waitables().any(|it| it.1.ty.may_be(mask::of(ClassId::CHANNEL)));
        for (id, object) in waitables() {
            add_edges(get_object_node(id), var_types[THROWN_VAR], EdgeKind::Element);
            if has_channels {
                add_edges(ClassId::CHANNEL.0.into(), object.ty, EdgeKind::Element);
                add_edges(get_object_node(id), Ty::from_class(ClassId::CHANNEL), EdgeKind::Element);
            }
        }
        // The peer of a socket or a pipe sees it close.
        let opens_connections = program.overload_sets.iter_builtins().any(|builtin| {
            matches!(
                builtin,
                Builtin::TcpListen
                    | Builtin::TcpConnect
                    | Builtin::HttpListen
                    | Builtin::HttpListenWithOptions
                    | Builtin::ProcessSpawn
                    | Builtin::ProcessSpawnWithOptions
            )
        });
        let observed_kinds = observed.iter().fold(0, |union, ty| union | ty.bits());
        for object in types.objects.iter().filter(|object| object.has_escaped) {
            let summary_node = match object.kind {
                AbstractObjectKind::Instance { .. } => ESCAPED_INSTANCES_NODE,
                AbstractObjectKind::Container { class, .. } => class.0.into(),
            };
            add_edges(summary_node, object.ty, EdgeKind::Immutable);
            if object.ty.may_be(observed_kinds) {
                observed.push(object.ty);
            }
        }

        if opens_connections {
            observed.extend(CONNECTION_CLASSES.map(Ty::from_class));
        }

        let mut points_to =
            Self { graph, observable_nodes: NodeSet::default(), has_observable_nodes: false };
        points_to.observable_nodes = points_to.find_ancestors(types, &observed);
        points_to.has_observable_nodes = points_to.observable_nodes.0.contains(&true);
        points_to
    }

    /// Returns the nodes of `targets`, and every node from which one of them is reachable.
    pub fn find_ancestors(&self, types: &TypeTable, targets: &[Ty]) -> NodeSet {
        let mut is_ancestor = vec![false; self.graph.node_count()];
        let mut search = Dfs::empty(Reversed(&self.graph));
        let roots = targets.iter().flat_map(|&ty| iter_type_nodes(types, ty));
        search.stack.extend(roots.map(NodeIndex::new));
        while let Some(node) = search.next(Reversed(&self.graph)) {
            is_ancestor[node.index()] = true;
        }
        NodeSet(is_ancestor)
    }

    /// Returns `true` if the program can observe the deallocation of any object.
    pub fn has_observable_lifetimes(&self) -> bool {
        self.has_observable_nodes
    }

    /// Returns `true` if the program can observe the deallocation of a value of type `ty`.
    pub fn is_observable(&self, types: &TypeTable, ty: Ty) -> bool {
        self.has_observable_nodes
            && iter_type_nodes(types, ty).any(|node| self.observable_nodes.0[node])
    }

    /// Returns the nodes that can be part of a reference cycle. Only a write to an existing object
    /// closes a cycle, so a component needs a mutable edge. `is_written` receives an object and a
    /// field index, and returns `true` if that field is written after construction.
    pub fn find_cyclic_nodes(&self, is_written: impl Fn(ObjectId, usize) -> bool) -> NodeSet {
        let components = kosaraju_scc(&self.graph);
        let mut component_by_node = vec![0; self.graph.node_count()];
        for (index, component) in components.iter().enumerate() {
            component.iter().for_each(|node| component_by_node[node.index()] = index);
        }
        let mut is_cyclic = vec![false; components.len()];
        for edge in self.graph.edge_references() {
            let component = component_by_node[edge.source().index()];
            is_cyclic[component] |= component == component_by_node[edge.target().index()]
                && match *edge.weight() {
                    EdgeKind::Field(object, index) => is_written(object, index),
                    EdgeKind::Element => true,
                    EdgeKind::Immutable => false,
                };
        }
        NodeSet(component_by_node.into_iter().map(|component| is_cyclic[component]).collect())
    }
}

impl NodeSet {
    pub fn contains_object(&self, object: ObjectId) -> bool {
        self.0[get_object_node(object)]
    }

    /// Returns `true` if the set has the node of a built-in class or of a container object.
    pub fn contains_builtin_class(&self, types: &TypeTable) -> bool {
        let mut objects = types.objects.iter_enumerated();
        self.0[..ESCAPED_INSTANCES_NODE].contains(&true)
            || objects.any(|(id, object)| object.is_container() && self.contains_object(id))
    }
}
