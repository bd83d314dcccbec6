//! Translates the blocks, values and terminators of one NIR function to Cranelift IR.

use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, TrapCode, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use foldhash::HashMap;
use ny_lir::id::{IdVec, filled_table};
use ny_native::ir::{self, BlockId, Likelihood, Symbol, Terminator, Type, Value, Var};
use smallvec::SmallVec;

use super::linker::{Linker, Unit};
use super::vectorise::ElementwiseLoop;
use crate::request::Environment;

pub type ClifValues = SmallVec<clif::Value, 8>;

pub struct TranslationInput<'a> {
    pub unit: Unit,
    pub body: &'a ir::Function,
    pub environment: &'a Environment,
    /// The address of each of `body.data`.
    pub data_addresses: Vec<usize>,
    pub isa: &'a dyn TargetIsa,
}

pub struct FunctionTranslator<'a> {
    pub input: TranslationInput<'a>,
    pub linker: &'a mut Linker,
    pub builder: FunctionBuilder<'a>,
    pub signatures: HashMap<clif::Signature, clif::SigRef>,
    /// `None` for unreachable blocks.
    blocks: IdVec<BlockId, Option<clif::Block>>,
    vars: IdVec<Var, Option<clif::Value>>,
}

/// A `Bool` is a byte that is 0 or 1.
pub fn convert_type(ty: Type) -> clif::Type {
    match ty {
        Type::Bool | Type::I8 => types::I8,
        Type::I16 => types::I16,
        Type::I32 => types::I32,
        Type::I64 | Type::Ptr => types::I64,
        Type::F64 => types::F64,
    }
}

pub fn translate_function(
    input: TranslationInput<'_>,
    linker: &mut Linker,
    output: &mut clif::Function,
    builder_context: &mut FunctionBuilderContext,
) {
    let (body, frontend_config) = (input.body, input.isa.frontend_config());
    let mut translator = FunctionTranslator {
        input,
        linker,
        builder: FunctionBuilder::new(output, builder_context),
        signatures: HashMap::default(),
        blocks: filled_table(body.blocks.len(), None),
        vars: filled_table(body.var_types.len(), None),
    };
    translator.create_blocks();
    let mut is_translated: IdVec<BlockId, _> = filled_table(body.blocks.len(), false);
    for &id in &body.reverse_postorder {
        translator.builder.switch_to_block(translator.get_block(id));
        if id == ir::Function::ENTRY {
            translator.receive_arguments();
        }
        body.blocks[id].insts.iter().for_each(|inst| translator.translate_instruction(inst));
        is_translated[id] = true;
        let terminator = &body.blocks[id].terminator;
        if let &Terminator::Jump { target, ref args } = terminator
            && !is_translated[target]
            && let Some(elementwise) = ElementwiseLoop::find(body, target)
        {
            let start = translator.get_value(args[0]);
            translator.emit_vector_loop(&elementwise, start, translator.get_block(target));
        } else {
            translator.translate_terminator(terminator);
        }
    }
    translator.builder.seal_all_blocks();
    translator.builder.finalize(frontend_config);
}

/// Marks the blocks that are reached only through unlikely edges.
fn find_cold_blocks(body: &ir::Function) -> IdVec<BlockId, bool> {
    let mut is_cold: IdVec<BlockId, _> = filled_table(body.blocks.len(), true);
    is_cold[ir::Function::ENTRY] = false;
    for &id in &body.reverse_postorder {
        match body.blocks[id].terminator {
            _ if is_cold[id] => {}
            Terminator::Branch {
                then,
                likelihood: Likelihood::VeryLikely | Likelihood::Likely,
                ..
            } => is_cold[then] = false,
            _ => body.blocks[id].for_each_successor(|successor| is_cold[successor] = false),
        }
    }
    is_cold
}

impl FunctionTranslator<'_> {
    fn create_blocks(&mut self) {
        let body = self.input.body;
        let is_cold = find_cold_blocks(body);
        for &id in &body.reverse_postorder {
            let block = *self.blocks[id].insert(self.builder.create_block());
            if is_cold[id] {
                self.builder.set_cold_block(block);
            }
            if id != ir::Function::ENTRY {
                for &param in &body.blocks[id].params {
                    let ty = convert_type(body.var_types[param]);
                    self.vars[param] = Some(self.builder.append_block_param(block, ty));
                }
            }
        }
    }

    pub fn get_block(&self, id: BlockId) -> clif::Block {
        self.blocks[id].expect("the target of a reachable block is reachable")
    }

    pub fn bind_var(&mut self, var: Var, value: clif::Value) {
        self.vars[var] = Some(value);
    }

    pub fn emit_word(&mut self, word: usize) -> clif::Value {
        self.builder.ins().iconst(types::I64, word as i64)
    }

    pub fn get_value(&mut self, value: Value) -> clif::Value {
        match value {
            Value::Var(var, _) => self.vars[var].expect("a definition dominates its uses"),
            Value::Const(bits, Type::F64) => {
                self.builder.ins().f64const(f64::from_bits(bits.cast_unsigned()))
            }
            Value::Const(bits, ty) => self.builder.ins().iconst(convert_type(ty), bits),
            Value::Address(symbol) => self.emit_word(self.get_symbol_address(symbol)),
        }
    }

    pub fn get_values(&mut self, values: &[Value]) -> ClifValues {
        values.iter().map(|&value| self.get_value(value)).collect()
    }

    fn get_symbol_address(&self, symbol: Symbol) -> usize {
        let Environment { constants, runtime_state, transfer_buffer, .. } = self.input.environment;
        let list_offset = |size_class: u16| size_of::<usize>() * usize::from(size_class);
        match symbol {
            Symbol::String(id) => constants.strings[id],
            Symbol::StaticInstance(class) => constants.static_instances[&class],
            Symbol::FreeList(size_class) => runtime_state.free_lists + list_offset(size_class),
            Symbol::BufferList(size_class) => runtime_state.buffer_lists + list_offset(size_class),
            Symbol::AsciiStrings => runtime_state.ascii_strings,
            Symbol::CharWindows => runtime_state.char_windows,
            Symbol::StackLimit => runtime_state.stack_limit,
            Symbol::Data(index) => self.input.data_addresses[index as usize],
            Symbol::TransferBuffer => *transfer_buffer,
        }
    }

    fn translate_terminator(&mut self, terminator: &Terminator) {
        match *terminator {
            Terminator::Jump { target, ref args } => {
                let args: SmallVec<BlockArg, 8> =
                    self.get_values(args).into_iter().map(BlockArg::from).collect();
                let target = self.get_block(target);
                self.builder.ins().jump(target, &args);
            }
            Terminator::Branch { cond, then, otherwise, .. } => {
                let [then, otherwise] = [then, otherwise].map(|id| self.get_block(id));
                let cond = self.get_value(cond);
                self.builder.ins().brif(cond, then, &[], otherwise, &[]);
            }
            Terminator::Switch { value, ref cases, default } => {
                self.translate_switch(value, cases, default);
            }
            Terminator::Return(ref values) => {
                let values = self.get_values(values);
                self.builder.ins().return_(&values);
            }
            Terminator::Unreachable => _ = self.builder.ins().trap(TrapCode::unwrap_user(1)),
            Terminator::ForcedUnwind => unreachable!("the JIT does not use the unwinder"),
        }
    }
}
