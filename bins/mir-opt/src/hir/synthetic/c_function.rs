//! The synthetic function that checks and converts the arguments of a C function, calls it, and
//! converts its result.
//!
//! The call itself is the built-in `CCallInt`, `CCallFloat` or `CCallString`, with the converted
//! arguments as further operands. Lowering turns it into the LIR operation `CallC`.
//!
//! A non-null `pointer` is a record whose only field has a name that no source program can spell.
//! It therefore compares by address, and is scalar-replaced like any other record.

use mir_schema::Name;
use mir_schema::mir::{self, BinOp, BoxKind, CType, CompareOp, Const};
use ny_lir::cfg::{Block, Term, Value};
use ny_semantics::IntegerRange;
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::{BodyBuilder, SyntheticFunction};
use crate::hir::checks::CheckedType;
use crate::hir::{Check, DeclId, Decls, Op, Program, Selector};
use crate::program_tables::ProgramTables;

/// The functions of the C library that write to the descriptor of standard output without its
/// stream, start a process that inherits it, or end the process without flushing the stream.
const STREAM_BYPASSING_SYMBOLS: &[&str] = &[
    "write",
    "writev",
    "dprintf",
    "perror",
    "sendfile",
    "dup2",
    "system",
    "popen",
    "fork",
    "posix_spawn",
    "posix_spawnp",
    "execl",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "abort",
    "raise",
    "kill",
    "_exit",
    "_Exit",
];

/// Declares the record that represents a non-null `pointer`.
pub(in crate::hir) fn declare_pointer_record(
    decls: &mut Decls,
    interner: &mir_schema::Interner,
) -> DeclId {
    let source = mir::BoxDecl {
        kind: BoxKind::Record,
        fields: vec![interner.intern("<address>")],
        ..mir::BoxDecl::new(interner.intern("PointerBox"))
    };
    let find_function = |_| unreachable!("a record has no methods");
    decls.add_box(&source, &Default::default(), interner, &find_function)
}

impl Program {
    /// Defines the synthetic function of each of `functions`, and that of `readPointer` if the program
    /// calls it. `pointer_record` is `None` only if `functions` is empty.
    pub(in crate::hir) fn define_c_functions(
        &mut self,
        functions: &[mir::CFunction],
        pointer_record: Option<DeclId>,
        tables: &mut ProgramTables,
    ) {
        let read_pointer = self.interner.intern(Builtin::BufferReadPointer.signature().names[0]);
        let read_pointer = self.overload_sets.find_method(ClassId::BUFFER, read_pointer, 1);
        if functions.is_empty() && read_pointer.is_none() {
            return;
        }
        let pointer_record = pointer_record
            .unwrap_or_else(|| declare_pointer_record(&mut self.decls, &self.interner));
        if let Some(set) = read_pointer {
            self.define_synthetic(SyntheticFunction::ReadPointer(set), |body| {
                let args: [Value; 2] = body.declare_params();
                let address = body.emit_inst(Op::Builtin(set), &args);
                body.emit_pointer_result(address, pointer_record)
            });
        }
        for (index, function) in (0..).zip(functions) {
            tables.metadata.c_functions.push(nyrt::metadata::CFunction {
                library: function.library.clone(),
                symbol: self.interner.resolve(function.symbol()).to_owned(),
                params: function.params.iter().map(|param| param.c_type).collect(),
                result: function.result,
            });
            self.define_synthetic(SyntheticFunction::CallC(index), |body| {
                body.emit_c_function(index, function, pointer_record)
            });
        }
    }
}

impl BodyBuilder<'_> {
    fn emit_c_function(
        &mut self,
        index: u32,
        function: &mir::CFunction,
        pointer_record: DeclId,
    ) -> Value {
        let interner = self.program.interner.clone();
        let symbol = interner.resolve(function.symbol());
        let args = self.declare_param_list(function.params.len());
        let mut operands = vec![self.add_constant(Const::Int(index.into()))];
        for (param_index, (param, &arg)) in function.params.iter().zip(&args).enumerate() {
            let subject = interner.intern(&match param.name {
                Some(name) => format!("parameter `{}` of `{symbol}`", interner.resolve(name)),
                None => format!("parameter {} of `{symbol}`", param_index + 1),
            });
            self.emit_c_argument_check(param.c_type, arg, subject, pointer_record);
            operands.push(match param.c_type {
                CType::CString => self.emit_address_or_zero(arg, |body| {
                    let param_index = body.add_constant(Const::Int(param_index as i64));
                    let subject = body.add_constant(Const::String(subject));
                    body.emit_builtin(Builtin::CCopyString, &[arg, param_index, subject])
                }),
                CType::Pointer => self.emit_address_or_zero(arg, |body| {
                    body.emit_send(Selector::Project(pointer_record, 0), &[arg])
                }),
                _ => arg,
            });
        }
        if STREAM_BYPASSING_SYMBOLS.contains(&symbol) {
            self.emit_builtin(Builtin::CFlushOutput, &[]);
        }
        let call = match function.result {
            CType::F32 | CType::F64 => Builtin::CCallFloat,
            CType::CString => Builtin::CCallString,
            _ => Builtin::CCallInt,
        };
        let result = self.emit_builtin(call, &operands);
        self.emit_c_result(function, result, pointer_record)
    }

    fn emit_c_argument_check(
        &mut self,
        c_type: CType,
        arg: Value,
        subject: Name,
        pointer_record: DeclId,
    ) {
        let (expected, classes): (&str, &[ClassId]) = match c_type {
            CType::F32 | CType::F64 => ("a number", &[ClassId::INT, ClassId::FLOAT]),
            CType::Bool => ("a Bool", &[ClassId::BOOL]),
            CType::CString => ("a String or null", &[ClassId::STRING, ClassId::NULL]),
            CType::Bytes => ("a String or a BufferBox", &[ClassId::STRING, ClassId::BUFFER]),
            CType::Pointer => ("a pointer or null", &[ClassId::NULL]),
            _ => (c_type.name(), &[ClassId::INT]),
        };
        let checked_type = CheckedType::from_classes(
            self.program.interner.intern(expected),
            classes,
            (c_type == CType::Pointer).then_some(pointer_record),
            c_type.integer_range().filter(|&range| range != IntegerRange::FULL),
        );
        let expected = self.program.decls.checked_types.push_and_get_key(checked_type);
        self.emit_check(Some(Check { expected, subject }), arg);
        if c_type == CType::F32 {
            for (op, bound) in [(CompareOp::Gt, f32::MAX), (CompareOp::Lt, f32::MIN)] {
                let is_outside = self.emit_comparison(op, arg, Const::Float(bound.into()));
                self.emit_if(is_outside, |body| {
                    let subject = body.add_constant(Const::String(subject));
                    body.emit_builtin(Builtin::CCheckFloat32, &[arg, subject]);
                });
            }
        }
    }

    /// Converts `register`, in which only the bits of the declared type are specified.
    fn emit_c_result(
        &mut self,
        function: &mir::CFunction,
        register: Value,
        pointer_record: DeclId,
    ) -> Value {
        let range = function.result.integer_range();
        match (function.result, range) {
            (CType::Void, _) => self.add_constant(Const::Null),
            (CType::Pointer, _) => self.emit_pointer_result(register, pointer_record),
            (CType::Bool, _) => {
                let byte = self.emit_binary(BinOp::And, register, u8::MAX.into());
                self.emit_comparison(CompareOp::Ne, byte, Const::Int(0))
            }
            (CType::U64 | CType::Usize, _) => {
                let overflows = self.emit_comparison(CompareOp::Lt, register, Const::Int(0));
                self.emit_if(overflows, |body| {
                    let symbol = body.add_constant(Const::String(function.symbol()));
                    body.emit_builtin(Builtin::CRaiseResultOverflow, &[register, symbol]);
                    body.terminate_block(Term::Unreachable);
                });
                register
            }
            (_, None | Some(IntegerRange::FULL)) => register,
            (_, Some(IntegerRange { min: 0, max })) => self.emit_binary(BinOp::And, register, max),
            (_, Some(IntegerRange { max, .. })) => {
                let unused_bit_count = i64::from(max.leading_zeros() - 1);
                let shifted = self.emit_binary(BinOp::Shl, register, unused_bit_count);
                self.emit_binary(BinOp::Shr, shifted, unused_bit_count)
            }
        }
    }

    /// Returns from the function with null if `address` is 0, and otherwise yields a pointer.
    fn emit_pointer_result(&mut self, address: Value, pointer_record: DeclId) -> Value {
        let is_null = self.emit_comparison(CompareOp::Eq, address, Const::Int(0));
        self.emit_if(is_null, |body| {
            let null = body.add_constant(Const::Null);
            body.emit_return(null);
        });
        self.emit_inst(Op::New(pointer_record), &[address])
    }

    /// Yields 0 if `arg` is null, and otherwise the result of `emit_address`.
    fn emit_address_or_zero(
        &mut self,
        arg: Value,
        emit_address: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let result = self.constants.push_and_get_key(None);
        let target =
            self.blocks.push_and_get_key(Block { params: [result].into(), ..Block::default() });
        self.emit_if_null(arg, |body| {
            let args = [body.add_constant(Const::Int(0))].into();
            body.terminate_block(Term::Jump { target, args });
        });
        let args = [emit_address(self)].into();
        self.terminate_block(Term::Jump { target, args });
        self.current_block = target;
        result
    }

    fn emit_comparison(&mut self, op: CompareOp, left: Value, right: Const) -> Value {
        let right = self.add_constant(right);
        self.emit_inst(Op::Compare(op), &[left, right])
    }

    fn emit_binary(&mut self, op: BinOp, left: Value, right: i64) -> Value {
        let right = self.add_constant(Const::Int(right));
        self.emit_inst(Op::Binary(op), &[left, right])
    }
}
