//! Coalesces each block parameter with its arguments, so that they share a register.
//!
//! Variables related by copies form a group. In SSA form two variables interfere exactly when the
//! earlier is live at the later one's definition (Budimlić et al., PLDI 2002), so the members of a
//! group are visited in order of definition, and each is coalesced unless an already coalesced
//! member is live there. The remaining members form new groups in the next iteration.

use super::liveness::{Liveness, ProgramPoint};
use super::vcode::{Operand, Position, VCode, Var, reset_table};

const MAX_ITERATIONS: usize = 4;
/// Marking a live range costs one step per edge in it. These constants bound the total, so that a
/// function with many long live ranges gets extra moves instead of quadratic compile time.
const STEPS_PER_INSTRUCTION: usize = 64;
const STEPS_PER_VARIABLE: usize = 32;

#[derive(Default)]
pub struct Coalescer {
    /// For each variable, the variable whose register it uses.
    pub representatives: Vec<Var>,
    /// A union-find forest of the groups.
    parents: Vec<Var>,
    is_assigned: Vec<bool>,
    copy_edges: Vec<(Var, Var)>,
    /// Group, position of the definition, variable.
    members: Vec<(u32, Position, u32)>,
    blocks: Vec<BlockState>,
    worklist: Vec<ProgramPoint>,
    remaining_steps: usize,
}

#[derive(Clone, Copy)]
struct BlockState {
    /// The representative whose register is in use in this block up to `live_until`.
    representative: Var,
    live_until: Position,
    /// The last variable found to be live on entry.
    last_live_in: Var,
}

impl Coalescer {
    pub fn coalesce_variables(&mut self, vcode: &VCode, liveness: &Liveness) {
        self.representatives.clear();
        self.representatives.extend(0..vcode.variable_count);
        self.copy_edges.clear();
        self.copy_edges.extend(vcode.copies.iter().filter_map(|&(param, source)| match source {
            Operand::Var(source) => Some((param, source)),
            _ => None,
        }));
        if self.copy_edges.is_empty() {
            return;
        }
        let unused = BlockState { representative: Var::MAX, live_until: 0, last_live_in: Var::MAX };
        reset_table(&mut self.blocks, vcode.blocks.len(), unused);
        reset_table(&mut self.is_assigned, vcode.variable_count, false);
        self.parents.clone_from(&self.representatives);
        self.remaining_steps = STEPS_PER_INSTRUCTION * vcode.code.len();
        for _ in 0..MAX_ITERATIONS {
            self.build_groups(liveness);
            self.assign_members(liveness);
            self.copy_edges.retain(|&(a, b)| !self.is_assigned[a] && !self.is_assigned[b]);
        }
    }

    fn build_groups(&mut self, liveness: &Liveness) {
        for &(a, b) in &self.copy_edges {
            (self.parents[a], self.parents[b]) = (a, b);
        }
        for &(a, b) in &self.copy_edges {
            let (a, b) = (find_root(&mut self.parents, a), find_root(&mut self.parents, b));
            self.parents[a.max(b)] = a.min(b);
        }
        self.members.clear();
        for var in self.copy_edges.iter().flat_map(|&(a, b)| [a, b]) {
            let group = find_root(&mut self.parents, var);
            self.members.push((
                group as u32,
                liveness.intervals[var].definition.position,
                var as u32,
            ));
        }
        self.members.sort_unstable();
        self.members.dedup();
    }

    fn assign_members(&mut self, liveness: &Liveness) {
        let members = std::mem::take(&mut self.members);
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let mut representative = None;
            for var in group.iter().map(|member| member.2 as Var) {
                let definition = liveness.intervals[var].definition;
                let block = self.blocks[definition.block as usize];
                if Some(block.representative) == representative
                    && block.live_until > definition.position
                {
                    continue;
                }
                self.is_assigned[var] = true;
                if self.mark_live_range(representative.unwrap_or(var), var, liveness) {
                    self.representatives[var] = *representative.get_or_insert(var);
                }
            }
        }
        self.members = members;
    }

    /// Marks the register of `representative` as in use wherever `var` is live. Returns `false` if
    /// the step budget is exhausted; the partial marking is conservative.
    fn mark_live_range(&mut self, representative: Var, var: Var, liveness: &Liveness) -> bool {
        let definition = liveness.intervals[var].definition;
        self.worklist.clear();
        self.worklist.push(ProgramPoint { position: definition.position + 1, ..definition });
        self.worklist.extend(liveness.use_points.iter(var));
        self.remaining_steps += STEPS_PER_VARIABLE;
        while let Some(point) = self.worklist.pop() {
            let block = &mut self.blocks[point.block as usize];
            let previous_end =
                if block.representative == representative { block.live_until } else { 0 };
            (block.representative, block.live_until) =
                (representative, previous_end.max(point.position));
            if point.block != definition.block && block.last_live_in != var {
                block.last_live_in = var;
                for edge in liveness.incoming_edges.iter(point.block as usize) {
                    let Some(remaining) = self.remaining_steps.checked_sub(1) else { return false };
                    self.remaining_steps = remaining;
                    self.worklist.push(edge);
                }
            }
        }
        true
    }
}

fn find_root(parents: &mut [Var], mut var: Var) -> Var {
    while parents[var] != var {
        parents[var] = parents[parents[var]];
        var = parents[var];
    }
    var
}
