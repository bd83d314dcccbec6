//! Computes the type hints of MIR by intraprocedural inference.
//!
//! Invariant: a hint holds for every value that its instruction produces. Loops are solved
//! optimistically. If that does not converge within `MAX_ITERATIONS`, every loop-carried value is
//! widened to `Top`.

use foldhash::HashMap;
use mir_schema::mir::{BinOp, CmpKind, Const, Function, Hint, Op, TypeOp, UnOp, ValueId};
use mir_schema::{Interner, Name};
use nyrt::builtins::Owner;
use nyrt::layout::ClassId;

use crate::builtins;

const MAX_ITERATIONS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum InferredType {
    /// No definition has reached the value yet.
    Bottom,
    Builtin(ClassId),
    Declared(Name),
    Top,
}

const INT: InferredType = InferredType::Builtin(ClassId::INT);
const FLOAT: InferredType = InferredType::Builtin(ClassId::FLOAT);
const BOOL: InferredType = InferredType::Builtin(ClassId::BOOL);
const STRING: InferredType = InferredType::Builtin(ClassId::STRING);

impl InferredType {
    fn join(self, other: InferredType) -> InferredType {
        match (self, other) {
            (InferredType::Bottom, only) | (only, InferredType::Bottom) => only,
            _ if self == other => self,
            _ => InferredType::Top,
        }
    }
}

pub struct TypeHintAnnotator {
    interner: Interner,
    /// The result type of `newbox` for each box that the module declares.
    box_types: HashMap<Name, InferredType>,
    /// Caches look-ups in the table of built-ins, by name and owner.
    builtin_result_cache: HashMap<(Name, Option<Owner>), InferredType>,
    class_names: HashMap<ClassId, Name>,
    value_types: Vec<InferredType>,
}

impl TypeHintAnnotator {
    pub fn new(
        interner: Interner,
        declared: impl Iterator<Item = Name>,
        plugins: impl Iterator<Item = Name>,
    ) -> Self {
        let declared = declared.map(|name| (name, InferredType::Declared(name)));
        let boxes = declared.chain(plugins.map(|name| (name, InferredType::Top))).collect();
        Self {
            interner,
            box_types: boxes,
            builtin_result_cache: HashMap::default(),
            class_names: HashMap::default(),
            value_types: Vec::new(),
        }
    }

    /// Sets the hints of `function`. Its values must be numbered densely below `value_count`, and
    /// each block must follow its dominators.
    pub fn annotate_function(&mut self, function: &mut Function, value_count: usize) {
        self.value_types.clear();
        self.value_types.resize(value_count, InferredType::Bottom);
        for parameter in function.captures.iter().chain(&function.params) {
            self.value_types[parameter.0 as usize] = InferredType::Top;
        }
        if (0..MAX_ITERATIONS).all(|_| self.run_iteration(function)) {
            self.value_types.fill(InferredType::Top);
            self.run_iteration(function);
        }
    }

    /// Annotates every instruction once. Returns `true` if a back edge changed the type of a phi.
    fn run_iteration(&mut self, function: &mut Function) -> bool {
        for block in &mut function.blocks {
            for phi in &mut block.phis {
                let inferred = self.join_incoming(&phi.incoming);
                self.value_types[phi.dst.0 as usize] = inferred;
                phi.dst_type = self.make_hint(inferred);
            }
            for instruction in &mut block.instructions {
                let Some(dst) = instruction.op.dst() else { continue };
                let inferred = self.infer_result_type(&instruction.op);
                self.value_types[dst.0 as usize] = inferred;
                match &mut instruction.op {
                    Op::Binop { dst_type, .. }
                    | Op::Boxcall { dst_type, .. }
                    | Op::Externcall { dst_type, .. } => *dst_type = self.make_hint(inferred),
                    Op::Compare { lhs, rhs, cmp_kind, .. } => {
                        let compares_strings =
                            self.get_type(*lhs) == STRING && self.get_type(*rhs) == STRING;
                        *cmp_kind = compares_strings.then_some(CmpKind::String);
                    }
                    _ => {}
                }
            }
        }
        let mut phis = function.blocks.iter().flat_map(|block| &block.phis);
        phis.any(|phi| self.join_incoming(&phi.incoming) != self.get_type(phi.dst))
    }

    fn get_type(&self, value: ValueId) -> InferredType {
        self.value_types[value.0 as usize]
    }

    fn join_incoming<B>(&self, incoming: &[(ValueId, B)]) -> InferredType {
        incoming
            .iter()
            .fold(InferredType::Bottom, |inferred, (value, _)| inferred.join(self.get_type(*value)))
    }

    fn infer_result_type(&mut self, op: &Op) -> InferredType {
        match *op {
            Op::Const { value, .. } => match value {
                Const::Null => InferredType::Builtin(ClassId::NULL),
                Const::Bool(_) => BOOL,
                Const::Int(_) => INT,
                Const::Float(_) => FLOAT,
                Const::String(_) => STRING,
            },
            Op::Unop { operation: UnOp::Neg, src, .. } => {
                infer_arithmetic_result(self.get_type(src), INT)
            }
            Op::Unop { operation: UnOp::BitNot, .. } | Op::StaticDataLoad { .. } => INT,
            Op::Unop { operation: UnOp::Not, .. }
            | Op::Compare { .. }
            | Op::VariantTest { .. }
            | Op::Typeop { operation: TypeOp::Check, .. } => BOOL,
            Op::Typeop { operation: TypeOp::Cast, src, .. } => self.get_type(src),
            Op::Binop { operation, lhs, rhs, .. } => {
                match (operation, self.get_type(lhs), self.get_type(rhs)) {
                    (BinOp::And | BinOp::Or | BinOp::Xor | BinOp::Shl | BinOp::Shr, ..) => INT,
                    (BinOp::Add, STRING, _) | (BinOp::Add, _, STRING) => STRING,
                    (_, left, right) => infer_arithmetic_result(left, right),
                }
            }
            Op::Newbox { box_type, .. }
            | Op::StaticGet { box_type, .. }
            | Op::RecordMake { box_type, .. } => match self.box_types.get(&box_type) {
                Some(&inferred) => inferred,
                None => self.infer_builtin_result(box_type, None),
            },
            Op::Boxcall { receiver, method, .. } => match self.get_type(receiver) {
                InferredType::Builtin(class) => {
                    self.infer_builtin_result(method, Some(Owner::Method(class)))
                }
                _ => InferredType::Top,
            },
            Op::Externcall { func, .. } => self.infer_builtin_result(func, Some(Owner::Global)),
            _ => InferredType::Top,
        }
    }

    /// Returns the result type of the built-in `name`, which is a constructor if `owner` is `None`.
    fn infer_builtin_result(&mut self, name: Name, owner: Option<Owner>) -> InferredType {
        let is_owner = |other| match (owner, other) {
            (None, Owner::Constructor(_)) | (Some(Owner::Method(_)), Owner::AnyValue) => true,
            (Some(Owner::Method(class)), Owner::Stateless(same)) => class == same,
            _ => owner == Some(other),
        };
        *self.builtin_result_cache.entry((name, owner)).or_insert_with(|| {
            builtins::find_result_class(self.interner.resolve(name), is_owner)
                .map_or(InferredType::Top, InferredType::Builtin)
        })
    }

    fn make_hint(&mut self, inferred: InferredType) -> Option<Hint> {
        Some(match inferred {
            INT => Hint::I64,
            FLOAT => Hint::F64,
            BOOL => Hint::Bool,
            InferredType::Builtin(ClassId::NULL) => Hint::Void,
            InferredType::Builtin(class) => {
                let name = class.builtin_name()?;
                Hint::Handle(
                    *self.class_names.entry(class).or_insert_with(|| self.interner.intern(name)),
                )
            }
            InferredType::Declared(name) => Hint::Handle(name),
            InferredType::Bottom | InferredType::Top => return None,
        })
    }
}

fn infer_arithmetic_result(left: InferredType, right: InferredType) -> InferredType {
    match (left, right) {
        (INT, INT) => INT,
        (INT | FLOAT, INT | FLOAT) => FLOAT,
        _ => InferredType::Top,
    }
}
