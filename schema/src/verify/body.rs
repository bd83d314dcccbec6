//! Verifies a function body: error edges, definitions and uses.

use super::graph::ControlFlowGraph;
use super::numbering::ValueNumbering;
use super::symbols::SymbolTable;
use crate::Error;
use crate::dominators::Dominators;
use crate::error::IrLocation;
use crate::mir::{Block, Function, Op, Phi, Terminator, ValueId};

/// The point at which a value becomes available.
#[derive(Clone, Copy, PartialEq)]
enum Definition {
    None,
    /// In `node`, for the instructions at index `first_use` and later.
    At {
        node: u32,
        first_use: u32,
    },
    /// Defined by an instruction that always takes its error edge.
    Never,
}

/// The instruction index, in the predecessor, at which a phi uses its input.
const END_OF_BLOCK: usize = usize::MAX;

struct BodyVerifier<'a> {
    blocks: &'a [Block],
    graph: &'a ControlFlowGraph,
    numbering: &'a ValueNumbering,
    dominators: Dominators,
    definitions: Vec<Definition>,
    /// For each node: `current_stamp` if the current phi lacks an input from it, and `current_stamp
    /// + 1` once it has one.
    phi_input_stamps: Vec<usize>,
    current_stamp: usize,
}

/// Verifies the body of `function`, and drops the `value_names` of values that no reachable block
/// defines.
pub fn check_body(
    function: &mut Function,
    graph: &ControlFlowGraph,
    values: &ValueNumbering,
    symbols: &SymbolTable,
    location: IrLocation,
) -> Result<(), Error> {
    let mut verifier = BodyVerifier {
        blocks: &function.blocks,
        graph,
        numbering: values,
        dominators: Dominators::new(graph.nodes.iter().map(|node| node.parent), |node| {
            graph.predecessors(node)
        }),
        definitions: vec![Definition::None; values.value_count as usize],
        phi_input_stamps: vec![0; graph.nodes.len()],
        current_stamp: 0,
    };
    symbols.check_pos(function.pos).map_err(|message| location.into_error(message))?;
    for &value in function.captures.iter().chain(&function.params) {
        let on_entry = Definition::At { node: 0, first_use: 0 };
        verifier.define_value(value, on_entry).map_err(|message| location.into_error(message))?;
    }
    let reachable = || {
        function.blocks.iter().enumerate().filter_map(|(index, block)| {
            Some((graph.find_node_by_index(index)?, block, location.with_block(index, block.id)))
        })
    };
    for (node, block, location) in reachable() {
        verifier.check_definitions(node, block, location)?;
    }
    for (node, block, location) in reachable() {
        verifier.check_uses(node, block, symbols, location)?;
    }
    let definitions = verifier.definitions;
    function.value_names.retain(|(value, _)| {
        definitions.get(value.0 as usize).is_some_and(|definition| *definition != Definition::None)
    });
    Ok(())
}

impl BodyVerifier<'_> {
    #[inline]
    fn define_value(&mut self, value: ValueId, definition: Definition) -> Result<(), String> {
        match std::mem::replace(&mut self.definitions[value.0 as usize], definition) {
            Definition::None => Ok(()),
            _ => Err(format!("value {} is defined twice", self.numbering.original_id(value))),
        }
    }

    fn check_definitions(
        &mut self,
        node: u32,
        block: &Block,
        location: IrLocation,
    ) -> Result<(), Error> {
        let edges = self.graph.nodes[node as usize];
        let is_handler = edges.error_in_degree > 0;
        if is_handler && edges.normal_in_degree > 0 {
            return Err(location.into_error("a handler may be reached only by `on_error` edges"));
        }
        let first = block.instructions.first().map(|first| &first.op);
        if is_handler && !matches!(first, Some(Op::Catch { .. })) {
            let location = location.with_instruction(block.phis.len());
            return Err(location.into_error("a handler must start with `catch`, after its phis"));
        }
        for (index, phi) in block.phis.iter().enumerate() {
            self.define_value(phi.dst, Definition::At { node, first_use: 0 })
                .map_err(|message| location.with_instruction(index).into_error(message))?;
        }
        for (index, instruction) in block.instructions.iter().enumerate() {
            let make_error = |message: &str| {
                location.with_instruction(block.phis.len() + index).into_error(message)
            };
            if matches!(instruction.op, Op::Catch { .. }) && !(is_handler && index == 0) {
                return Err(make_error("`catch` may occur only at the start of a handler"));
            }
            let definition = match instruction.on_error {
                None => Definition::At { node, first_use: index as u32 + 1 },
                Some(_) => self.find_fallible_definition(block, index).map_err(make_error)?,
            };
            if let Some(dst) = instruction.op.dst() {
                self.define_value(dst, definition).map_err(|message| make_error(&message))?;
            }
        }
        Ok(())
    }

    /// Returns the point at which the result of an instruction with `on_error` becomes available.
    fn find_fallible_definition(
        &self,
        block: &Block,
        index: usize,
    ) -> Result<Definition, &'static str> {
        if index + 1 != block.instructions.len() {
            return Err("an instruction with `on_error` must immediately precede the terminator");
        }
        let next = match block.terminator {
            Terminator::Unreachable => return Ok(Definition::Never),
            Terminator::Jump { target } => self.graph.find_node_by_id(target),
            Terminator::Branch { .. } | Terminator::Ret { .. } => None,
        };
        let node = next
            .ok_or("an instruction with `on_error` must be followed by `jump` or `unreachable`")?;
        let next = self.graph.nodes[node as usize];
        if next.normal_in_degree + next.error_in_degree > 1
            || !self.blocks[next.block_index as usize].phis.is_empty()
        {
            return Err("the `jump` after an instruction with `on_error` must target a block \
                        with no other predecessor and no phis");
        }
        Ok(Definition::At { node, first_use: 0 })
    }

    fn check_uses(
        &mut self,
        node: u32,
        block: &Block,
        symbols: &SymbolTable,
        location: IrLocation,
    ) -> Result<(), Error> {
        for (index, phi) in block.phis.iter().enumerate() {
            self.check_phi(node, phi)
                .map_err(|message| location.with_instruction(index).into_error(message))?;
        }
        let make_error = |index, message: String| {
            location.with_instruction(block.phis.len() + index).into_error(message)
        };
        for (index, instruction) in block.instructions.iter().enumerate() {
            let mut unavailable = None;
            instruction.op.for_each_operand(|value| {
                if !self.is_available(value, node, index) {
                    unavailable.get_or_insert(value);
                }
            });
            if let Some(value) = unavailable {
                return Err(make_error(index, self.describe_unavailable_value(value)));
            }
            symbols.check_pos(instruction.pos).map_err(|message| make_error(index, message))?;
            symbols.check_op(&instruction.op).map_err(|message| make_error(index, message))?;
        }
        match block.terminator.operand() {
            Some(value) if !self.is_available(value, node, END_OF_BLOCK) => {
                Err(make_error(block.instructions.len(), self.describe_unavailable_value(value)))
            }
            _ => Ok(()),
        }
    }

    fn check_phi(&mut self, node: u32, phi: &Phi) -> Result<(), String> {
        if node == 0 {
            return Err("the entry block cannot have phis".into());
        }
        self.current_stamp += 2;
        let (expected_stamp, seen_stamp) = (self.current_stamp, self.current_stamp + 1);
        self.graph
            .predecessors(node)
            .for_each(|from| self.phi_input_stamps[from as usize] = expected_stamp);
        for &(value, block) in &phi.incoming {
            let id = block.0;
            let Some(from) = self.graph.find_node_by_id(block) else {
                if self.graph.has_block(block) {
                    continue;
                }
                return Err(format!("the phi has an input from block {id}, which does not exist"));
            };
            let state = std::mem::replace(&mut self.phi_input_stamps[from as usize], seen_stamp);
            if state == seen_stamp {
                return Err(format!("the phi has two inputs from block {id}"));
            } else if state != expected_stamp {
                return Err(format!(
                    "the phi has an input from block {id}, which is not a predecessor"
                ));
            } else if !self.is_available(value, from, END_OF_BLOCK) {
                return Err(format!(
                    "in the input from block {id}, {}",
                    self.describe_unavailable_value(value)
                ));
            }
        }
        match self
            .graph
            .predecessors(node)
            .find(|&from| self.phi_input_stamps[from as usize] == expected_stamp)
        {
            Some(from) => {
                let block = &self.blocks[self.graph.nodes[from as usize].block_index as usize];
                Err(format!("the phi has no input for its predecessor, block {}", block.id.0))
            }
            None => Ok(()),
        }
    }

    /// Returns `true` if `value` is available immediately before instruction `index` of the node
    /// `user`.
    #[inline]
    fn is_available(&self, value: ValueId, user: u32, index: usize) -> bool {
        match self.definitions.get(value.0 as usize) {
            Some(&Definition::At { node, first_use }) if node == user => {
                first_use as usize <= index
            }
            Some(&Definition::At { node, .. }) => self.dominators.dominates(node, user),
            _ => false,
        }
    }

    #[cold]
    fn describe_unavailable_value(&self, value: ValueId) -> String {
        let id = self.numbering.original_id(value);
        match self.definitions.get(value.0 as usize) {
            None | Some(Definition::None) => format!("value {id} is used but never defined"),
            Some(_) => format!("value {id} is not defined on every path to this use"),
        }
    }
}
