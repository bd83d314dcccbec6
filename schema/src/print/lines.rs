//! Formats one function as lines of pseudo-code. No line contains a control character.

use std::fmt::{self, Display};

use foldhash::HashMap;
use serde::Serialize;

use crate::mir::{
    Block, BlockId, Callee, Const, Function, Hint, Instruction, Module, Op, Phi, Pos, Terminator,
    TypeOp, UnOp, ValueId,
};
use crate::name::{Interner, Name};

pub enum Line {
    /// The source line of the instructions that follow.
    Source(String),
    Code(String),
}

/// Replaces each tab in `text` with a space, and each other control character with its escape.
pub fn escape_control_characters(text: impl Display) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        match character {
            '\t' => escaped.push(' '),
            _ if character.is_control() => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn join_with_commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Returns the first `max_characters` of `text`, followed by `...` if `text` is longer.
pub fn truncate_with_ellipsis(text: &str, max_characters: usize) -> String {
    let mut characters = text.chars();
    let prefix: String = characters.by_ref().take(max_characters).collect();
    prefix + characters.next().map_or("", |_| "...")
}

/// Bounds the size of a dump, which may repeat a source line once for each of its instructions.
const MAX_SOURCE_LINE_CHARACTERS: usize = 100;

/// The path and the lines of each of a module's files.
pub struct SourceLines(Vec<(String, Vec<String>)>);

impl SourceLines {
    pub fn new(module: &Module, mut read_source: impl FnMut(&str) -> Option<String>) -> Self {
        let truncate_line = |line: &str| {
            truncate_with_ellipsis(
                line.trim_start_matches('\u{feff}').trim(),
                MAX_SOURCE_LINE_CHARACTERS,
            )
        };
        let mut read_lines =
            |path| read_source(path).unwrap_or_default().lines().map(truncate_line).collect();
        Self(module.files.iter().map(|path| (path.clone(), read_lines(path))).collect())
    }

    fn format_source_line(&self, pos: Pos) -> Option<String> {
        let (path, lines) = self.0.get(pos.file as usize)?;
        let file = path.rsplit('/').next()?;
        Some(escape_control_characters(match lines.get((pos.line as usize).wrapping_sub(1)) {
            Some(line) => format!("{file}:{}: {line}", pos.line),
            None => format!("{file}:{}", pos.line),
        }))
    }
}

pub struct FunctionPrinter<'a> {
    function: &'a Function,
    interner: &'a Interner,
    source_lines: &'a SourceLines,
    variable_names: HashMap<ValueId, Name>,
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(
        function: &'a Function,
        interner: &'a Interner,
        source_lines: &'a SourceLines,
    ) -> Self {
        Self {
            function,
            interner,
            source_lines,
            variable_names: function.value_names.iter().copied().collect(),
        }
    }

    pub fn format_signature(&self) -> String {
        let Function { name, params, captures, .. } = self.function;
        let name = self.interner.resolve(*name);
        let mut text = format!("function {name}({})", self.format_values(params));
        if !captures.is_empty() {
            text += &format!(" captures ({})", self.format_values(captures));
        }
        escape_control_characters(text)
    }

    pub fn format_block(&self, block: &Block) -> Vec<Line> {
        let code = |text: String| Line::Code(escape_control_characters(text));
        let mut lines: Vec<_> = block.phis.iter().map(|phi| code(self.format_phi(phi))).collect();
        let mut last_source_line = None;
        for instruction in &block.instructions {
            if let Some(pos) = instruction.pos
                && last_source_line.replace((pos.file, pos.line)) != Some((pos.file, pos.line))
            {
                lines.extend(self.source_lines.format_source_line(pos).map(Line::Source));
            }
            lines.push(code(self.format_instruction(instruction)));
        }
        lines.push(code(self.format_terminator(block.terminator)));
        lines
    }

    fn format_value(&self, value: &ValueId) -> String {
        match self.variable_names.get(value) {
            Some(&name) => format!("{}{value}", self.interner.resolve(name)),
            None => value.to_string(),
        }
    }

    fn format_values(&self, values: &[ValueId]) -> String {
        join_with_commas(values.iter().map(|value| self.format_value(value)))
    }

    fn format_assignment(&self, dst: ValueId, hint: Option<Hint>) -> String {
        match hint {
            Some(hint) => format!("{}: {} = ", self.format_value(&dst), self.format_hint(hint)),
            None => format!("{} = ", self.format_value(&dst)),
        }
    }

    fn format_hint(&self, hint: Hint) -> impl Display {
        fmt::from_fn(move |f| match hint {
            Hint::Handle(name) => f.write_str(self.interner.resolve(name)),
            scalar => scalar.serialize(f),
        })
    }

    fn format_constant(&self, constant: Const) -> String {
        match constant {
            Const::Null => "null".into(),
            Const::Bool(value) => value.to_string(),
            Const::Int(value) => value.to_string(),
            Const::Float(value) => format!("{value:?}"),
            Const::String(text) => format!("{:?}", self.interner.resolve(text)),
        }
    }

    fn format_phi(&self, phi: &Phi) -> String {
        let inputs = phi
            .incoming
            .iter()
            .map(|(value, from)| format!("{from}: {}", self.format_value(value)));
        format!(
            "{}phi [{}]",
            self.format_assignment(phi.dst, phi.dst_type),
            join_with_commas(inputs)
        )
    }

    fn format_instruction(&self, Instruction { op, on_error, .. }: &Instruction) -> String {
        let hint = match *op {
            Op::Binop { dst_type, .. }
            | Op::Call { dst_type, .. }
            | Op::Boxcall { dst_type, .. }
            | Op::Externcall { dst_type, .. } => dst_type,
            _ => None,
        };
        let mut text = op.dst().map(|dst| self.format_assignment(dst, hint)).unwrap_or_default();
        text += &self.format_expression(op);
        text.extend(on_error.map(|handler| format!(" on_error {handler}")));
        text
    }

    fn format_expression(&self, op: &Op) -> String {
        let operand = |value| self.format_value(value);
        let operands = |values| self.format_values(values);
        let resolve = |name: &Name| self.interner.resolve(*name);
        match op {
            Op::Const { value, .. } => self.format_constant(*value),
            Op::Copy { src, .. } => operand(src),
            Op::Unop { operation: UnOp::Neg, src, .. } => format!("-{}", operand(src)),
            Op::Unop { operation: UnOp::Not, src, .. } => format!("!{}", operand(src)),
            Op::Unop { operation: UnOp::BitNot, src, .. } => format!("~{}", operand(src)),
            Op::Binop { operation, lhs, rhs, .. } => {
                format!("{} {} {}", operand(lhs), operation.symbol(), operand(rhs))
            }
            Op::Compare { operation, lhs, rhs, .. } => {
                format!("{} {} {}", operand(lhs), operation.symbol(), operand(rhs))
            }
            Op::Select { cond, then_val, else_val, .. } => {
                format!("{} ? {} : {}", operand(cond), operand(then_val), operand(else_val))
            }
            Op::Typeop { operation: TypeOp::Check, src, target_type, .. } => {
                format!("{} is {}", operand(src), resolve(target_type))
            }
            Op::Typeop { operation: TypeOp::Cast, src, target_type, .. } => {
                format!("{} as {}", operand(src), resolve(target_type))
            }
            Op::AssertType { value, expected, subject } => {
                format!("assert {}: {} {:?}", operand(value), resolve(expected), resolve(subject))
            }
            Op::Call { callee: Callee::Global { name }, args, .. } => {
                format!("call {}({})", resolve(name), operands(args))
            }
            Op::Call { callee: Callee::Value { value }, args, .. } => {
                format!("call {}({})", operand(value), operands(args))
            }
            Op::Boxcall { receiver, method, args, .. } => {
                format!("{}.{}({})", operand(receiver), resolve(method), operands(args))
            }
            Op::Externcall { func, args, .. } => {
                format!("extern {}({})", resolve(func), operands(args))
            }
            Op::Newbox { box_type, args, .. } => {
                format!("new {}({})", resolve(box_type), operands(args))
            }
            Op::StaticGet { box_type, .. } => format!("static {}", resolve(box_type)),
            Op::FieldGet { receiver, field, .. } => {
                format!("{}.{}", operand(receiver), resolve(field))
            }
            Op::FieldSet { receiver, field, value } => {
                format!("{}.{} = {}", operand(receiver), resolve(field), operand(value))
            }
            Op::RecordMake { box_type, args, .. } => {
                format!("record {}({})", resolve(box_type), operands(args))
            }
            Op::RecordWith { src, field, value, .. } => {
                format!("{} with {{ {}: {} }}", operand(src), resolve(field), operand(value))
            }
            Op::VariantMake { enum_name, variant, args, .. } => {
                format!("{}::{}({})", resolve(enum_name), resolve(variant), operands(args))
            }
            Op::VariantTest { value, enum_name, variant, .. } => {
                format!("{} is {}::{}", operand(value), resolve(enum_name), resolve(variant))
            }
            Op::VariantTag { value, enum_name, .. } => {
                format!("tag({} as {})", operand(value), resolve(enum_name))
            }
            Op::VariantProject { value, enum_name, variant, index, .. } => {
                format!(
                    "({} as {}::{}).{index}",
                    operand(value),
                    resolve(enum_name),
                    resolve(variant)
                )
            }
            Op::Closure { function, captures, .. } => {
                format!("closure {} [{}]", resolve(function), operands(captures))
            }
            Op::WeakNew { box_val, .. } => format!("weak {}", operand(box_val)),
            Op::WeakLoad { weak_ref, .. } => format!("weak_load {}", operand(weak_ref)),
            Op::FutureNew { value, .. } => format!("future {}", operand(value)),
            Op::Await { future, .. } => format!("await {}", operand(future)),
            Op::TaskStart { function, captures, .. } => {
                format!("task_start {} [{}]", resolve(function), operands(captures))
            }
            Op::ScopeEnter => "scope_enter".into(),
            Op::ScopeExit { error: None } => "scope_exit".into(),
            Op::ScopeExit { error: Some(error) } => format!("scope_exit {}", operand(error)),
            Op::ShallowCopy { src, .. } => format!("shallow_copy {}", operand(src)),
            Op::StaticDataLoad { symbol, index, .. } => {
                format!("table {}[{}]", resolve(symbol), operand(index))
            }
            Op::Keepalive { values } => format!("keepalive {}", operands(values)),
            Op::Throw { value } => format!("throw {}", operand(value)),
            Op::Raise { kind, message } => {
                format!("raise {} {:?}", resolve(kind), resolve(message))
            }
            Op::Catch { .. } => "catch".into(),
            Op::CaughtValue { error, .. } => format!("caught_value {}", operand(error)),
            Op::Rethrow { error } => format!("rethrow {}", operand(error)),
        }
    }

    fn format_terminator(&self, terminator: Terminator) -> String {
        match terminator {
            Terminator::Jump { target } => format!("jump {target}"),
            Terminator::Branch { cond, then, otherwise } => {
                format!("if {} then {then} else {otherwise}", self.format_value(&cond))
            }
            Terminator::Ret { value: Some(value) } => format!("ret {}", self.format_value(&value)),
            Terminator::Ret { value: None } => "ret".into(),
            Terminator::Unreachable => "unreachable".into(),
        }
    }
}

impl Display for ValueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}
