//! Sequentialises the parallel copies of a jump into single moves.

use super::assemble::Location;

#[derive(Default)]
pub struct ParallelMoveResolver {
    /// For each register, the number of pending copies that read it. All zero between runs.
    reader_counts: Vec<u32>,
    /// For each register, the source of its pending copy. All `None` between runs.
    pending_sources: Vec<Option<Location>>,
}

impl ParallelMoveResolver {
    /// Emits moves with the effect of `copies`, whose registers are all below `scratch`.
    pub fn resolve_moves(
        &mut self,
        copies: &[(u32, Location)],
        scratch: u32,
        mut emit: impl FnMut(u32, Location),
    ) {
        if self.reader_counts.len() <= scratch as usize {
            self.reader_counts.resize(scratch as usize + 1, 0);
            self.pending_sources.resize(scratch as usize + 1, None);
        }
        for &(target, source) in copies {
            self.pending_sources[target as usize] = Some(source);
            if let Location::Register(source) = source {
                self.reader_counts[source as usize] += 1;
            }
        }
        for &(target, _) in copies {
            self.emit_move_chain(target, None, &mut emit);
        }
        // Only cycles are left. Break each by saving one of its registers in `scratch`.
        for &(target, _) in copies {
            if self.pending_sources[target as usize].is_some() {
                emit(scratch, Location::Register(target));
                self.reader_counts[target as usize] = 0;
                self.emit_move_chain(target, Some((target, scratch)), &mut emit);
            }
        }
    }

    /// Writes `target` if no pending copy reads it, then each register that this unblocks.
    fn emit_move_chain(
        &mut self,
        mut target: u32,
        saved: Option<(u32, u32)>,
        emit: &mut impl FnMut(u32, Location),
    ) {
        while self.reader_counts[target as usize] == 0
            && let Some(source) = self.pending_sources[target as usize].take()
        {
            match (source, saved) {
                (Location::Register(source), Some((register, copy))) if source == register => {
                    emit(target, Location::Register(copy));
                }
                (Location::Register(register), _) => {
                    emit(target, source);
                    self.reader_counts[register as usize] -= 1;
                    target = register;
                }
                _ => emit(target, source),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_parallel_moves_of_four_registers_read_before_writing() {
        let mut sequencer = ParallelMoveResolver::default();
        for choice in 0..5_u32.pow(4) {
            let source = |target: u32| match choice / 5_u32.pow(target) % 5 {
                4 => Location::Const(99),
                register => Location::Register(register),
            };
            let copies: Vec<_> = (0..4)
                .map(|target| (target, source(target)))
                .filter(|&(target, source)| source != Location::Register(target))
                .collect();
            let read = |registers: [u64; 5], location| match location {
                Location::Register(register) => registers[register as usize],
                _ => 99,
            };
            let before = [10, 11, 12, 13, 0];
            let mut registers = before;
            sequencer.resolve_moves(&copies, 4, |to, from| {
                registers[to as usize] = read(registers, from)
            });
            assert_eq!(registers[..4], [0, 1, 2, 3].map(|to| read(before, source(to))));
        }
    }
}
