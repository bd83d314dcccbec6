//! Sinks each `New` to its first use within its block, and merges the stores that it passes into
//! its operands, so that an object is allocated with all of its fields initialised.

use ny_lir::{BlockId, Inst, Op, Value};

use super::Simplifier;

/// Bounds the linear searches of `deferred_allocations`.
const MAX_DEFERRED_ALLOCATIONS: usize = 16;

impl Simplifier<'_, '_> {
    /// Postpones `allocation`, a `New`, until its result is used or its block ends.
    pub fn defer_allocation(&mut self, allocation: Inst) {
        self.record_definition(&allocation);
        if self.deferred_allocations.len() == MAX_DEFERRED_ALLOCATIONS {
            self.materialise_all_allocations();
        }
        self.deferred_allocations.push(allocation);
    }

    /// Resolves a load or store on a deferred allocation through the operands of its `New`. Returns
    /// `true` if `inst` is no longer needed.
    pub fn forward_to_deferred_allocation(&mut self, inst: &Inst) -> bool {
        let (Op::Load(field) | Op::Store(field)) = inst.op else { return false };
        let Some(index) = self
            .deferred_allocations
            .iter()
            .position(|allocation| allocation.dst == Some(inst.args[0]))
        else {
            return false;
        };
        let Op::New(class) = self.deferred_allocations[index].op else { return false };
        let Some(slot) = self.cx.find_slot_index(class, field) else { return false };
        if let Some(dst) = inst.dst {
            self.record_replacement(
                dst,
                self.deferred_allocations[index].args[slot],
                BlockId::ENTRY,
            );
            return true;
        }
        // The slot's current value must stay alive until this store.
        if self.cx.class_layout(class).is_observable
            && self.function.constant(self.deferred_allocations[index].args[slot]).is_none()
        {
            return false;
        }
        // Materialising the stored value first prevents cycles among deferred allocations.
        self.materialise_allocation(inst.args[1]);
        let deferred = self
            .deferred_allocations
            .iter_mut()
            .find(|allocation| allocation.dst == Some(inst.args[0]));
        deferred.map(|allocation| allocation.args[slot] = inst.args[1]).is_some()
    }

    pub fn materialise_allocation(&mut self, value: Value) {
        if let Some(index) =
            self.deferred_allocations.iter().position(|allocation| allocation.dst == Some(value))
        {
            let allocation = self.deferred_allocations.remove(index);
            self.push_instruction(allocation);
        }
    }

    pub fn materialise_all_allocations(&mut self) {
        while !self.deferred_allocations.is_empty() {
            let allocation = self.deferred_allocations.remove(0);
            self.push_instruction(allocation);
        }
    }
}
