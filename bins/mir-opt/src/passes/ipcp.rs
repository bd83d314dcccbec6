//! Interprocedural constant propagation: replaces each parameter and field that only ever receives
//! one constant with that constant.
//!
//! It must run directly after lowering, while stores initialise all fields of a box. A load whose
//! result cannot be null is then preceded by one of those stores.

use foldhash::HashMap;

use super::PassContext;
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::Value;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Const, Field, FuncId, Function, Inst, Op, TagSet};

/// A node of the flow graph: a parameter or a field.
type NodeIndex = usize;

#[derive(Clone, Copy, PartialEq)]
enum LatticeValue {
    Constant(Const),
    CopyOf(NodeIndex),
    Overdefined,
}

#[derive(Default)]
struct ConstantFlowGraph {
    /// The lattice value of each node, or `None` until one flows into it. Never `CopyOf`.
    node_values: Vec<Option<LatticeValue>>,
    /// The source and destination node of each copy.
    copy_edges: Vec<(NodeIndex, NodeIndex)>,
    first_param_node: IdVec<FuncId, NodeIndex>,
    field_nodes: HashMap<Field, NodeIndex>,
    /// Each value that is read from a node, sorted by function.
    reads: Vec<(FuncId, Value, NodeIndex)>,
}

pub fn propagate_constants(
    functions: &mut IdVec<FuncId, FunctionBuilder>,
    hooks: &[FuncId],
    cx: &PassContext,
) {
    let mut graph = ConstantFlowGraph::default();
    for (id, function) in functions.iter_enumerated() {
        graph.first_param_node.push(graph.node_values.len());
        let initial = hooks.contains(&id).then_some(LatticeValue::Overdefined);
        graph.node_values.extend(function.params().iter().map(|_| initial));
    }
    functions
        .iter_enumerated()
        .for_each(|(id, function)| graph.collect_constraints(id, function, cx));
    graph.solve_worklist();

    graph
        .reads
        .retain(|&(.., node)| matches!(graph.node_values[node], Some(LatticeValue::Constant(_))));
    for reads in graph.reads.chunk_by(|a, b| a.0 == b.0) {
        let function = &mut functions[reads[0].0];
        function.prefetch();
        let mut renamed: IdVec<Value, Value> = function.values.keys().collect();
        for &(_, value, node) in reads {
            if let Some(LatticeValue::Constant(constant)) = graph.node_values[node] {
                let repr = function.repr(value);
                renamed[value] = function.intern_constant_as(constant, repr);
            }
        }
        let operands = function.blocks.iter_mut().flat_map(|block| block.operands_mut());
        operands.for_each(|operand| *operand = renamed[*operand]);
    }
}

impl ConstantFlowGraph {
    fn collect_constraints(&mut self, id: FuncId, function: &Function, cx: &PassContext) {
        function.prefetch();
        let mut sources: IdVec<Value, LatticeValue> =
            filled_table(function.values.len(), LatticeValue::Overdefined);
        for (node, &param) in (self.first_param_node[id]..).zip(function.params()) {
            sources[param] = LatticeValue::CopyOf(node);
            self.reads.push((id, param, node));
        }
        for inst in function.blocks.iter().flat_map(|block| &block.insts) {
            let source = |index: usize| {
                function
                    .constant(inst.args[index])
                    .map_or(sources[inst.args[index]], LatticeValue::Constant)
            };
            match inst.op {
                Op::Call(callee) => (0..inst.args.len()).for_each(|index| {
                    self.join_into(source(index), self.first_param_node[callee] + index)
                }),
                Op::Store(field) => self.record_store(source(1), field),
                Op::New(class) if !cx.class_layout(class).is_zero_initialised => {
                    cx.class_slots(class)
                        .iter()
                        .enumerate()
                        .for_each(|(index, &field)| self.record_store(source(index), field));
                }
                Op::Load(field)
                    if let Some(dst) =
                        inst.dst.filter(|_| !field.tags.intersects(TagSet::NULL)) =>
                {
                    let node = self.intern_field_node(field);
                    sources[dst] = LatticeValue::CopyOf(node);
                    self.reads.push((id, dst, node));
                }
                _ if let Some((dst, constant)) =
                    inst.dst.zip(evaluate_constant_inst(inst, source)) =>
                {
                    sources[dst] = LatticeValue::Constant(constant)
                }
                _ => {}
            }
        }
    }

    fn intern_field_node(&mut self, field: Field) -> NodeIndex {
        *self.field_nodes.entry(Field { tags: TagSet::NONE, ..field }).or_insert_with(|| {
            self.node_values.push(None);
            self.node_values.len() - 1
        })
    }

    fn record_store(&mut self, source: LatticeValue, field: Field) {
        let node = self.intern_field_node(field);
        self.join_into(source, node);
    }

    fn join_into(&mut self, source: LatticeValue, to: NodeIndex) {
        match (source, self.node_values[to]) {
            (LatticeValue::CopyOf(from), _) => self.copy_edges.push((from, to)),
            (_, Some(current)) if current != source => {
                self.node_values[to] = Some(LatticeValue::Overdefined)
            }
            _ => self.node_values[to] = Some(source),
        }
    }

    /// Propagates along the copy edges. Terminates because a node changes at most twice.
    fn solve_worklist(&mut self) {
        let mut copies = std::mem::take(&mut self.copy_edges);
        copies.sort_unstable();
        let mut worklist: Vec<NodeIndex> = (0..self.node_values.len()).collect();
        while let Some(node) = worklist.pop() {
            let Some(source) = self.node_values[node] else { continue };
            let first = copies.partition_point(|&(from, _)| from < node);
            for &(_, to) in copies[first..].iter().take_while(|&&(from, _)| from == node) {
                let before = self.node_values[to];
                self.join_into(source, to);
                worklist.extend((self.node_values[to] != before).then_some(to));
            }
        }
    }
}

/// Evaluates arithmetic on constants, such as `-1` or `1 << 20`.
fn evaluate_constant_inst(inst: &Inst, source: impl Fn(usize) -> LatticeValue) -> Option<Const> {
    let constant = |index| {
        if let LatticeValue::Constant(constant) = source(index) { Some(constant) } else { None }
    };
    match inst.op {
        Op::Int(op) => {
            op.evaluate_int(constant(0)?.as_word()?, constant(1)?.as_word()?).map(Const::Int)
        }
        Op::FloatNeg if let Const::Float(bits) = constant(0)? => {
            Some(Const::Float((-f64::from_bits(bits)).to_bits()))
        }
        _ => None,
    }
}
