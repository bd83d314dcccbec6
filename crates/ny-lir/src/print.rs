//! Prints LIR as text, with the type of every value.

use std::fmt::{self, Display, Formatter};

use nyrt::layout::ClassId;

use super::{
    Const, ErrorConvention, FuncId, Function, Inst, OnError, Op, Program, ProgramView, Repr,
    SourceLocId, TagSet, Term, Value, ValueTest,
};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, class) in (ClassId::FIRST_USER.0..).zip(&self.metadata.classes) {
            let slots: Vec<String> = class
                .slots
                .iter()
                .map(|s| format!("+{} {}: {:?}", s.offset, s.name, s.kind))
                .collect();
            let cycles = if class.may_cycle { " may cycle" } else { "" };
            writeln!(f, "class {}#{id} {{ {} }}{cycles}", class.name, slots.join(", "))?;
        }
        self.functions.keys().try_for_each(|id| write!(f, "\n{}", display_function(self, id)))
    }
}

/// Returns the text of function `id`, as the dump of a whole program shows it.
pub fn display_function(program: &dyn ProgramView, id: FuncId) -> impl Display {
    let printer = FunctionPrinter { program, function: program.function(id) };
    fmt::from_fn(move |f| printer.write_function(f, id))
}

struct FunctionPrinter<'a> {
    program: &'a dyn ProgramView,
    function: &'a Function,
}

impl FunctionPrinter<'_> {
    fn write_function(&self, f: &mut Formatter<'_>, id: FuncId) -> fmt::Result {
        let result = self.function.result.map(|repr| format!(" -> {repr:?}")).unwrap_or_default();
        let convention = match self.function.error_convention {
            ErrorConvention::NoThrow => "",
            ErrorConvention::Abort => " raises",
            ErrorConvention::StatusReturn => " unwinds",
        };
        writeln!(f, "fn {id:?} {}{result}{convention}", self.function.name)?;
        for (id, block) in self.function.blocks.iter_enumerated() {
            let params: Vec<String> =
                block.params.iter().map(|&param| self.format_declaration(param)).collect();
            writeln!(f, "  {id:?}({}):", params.join(", "))?;
            block.insts.iter().try_for_each(|inst| self.write_instruction(f, inst))?;
            let operands = self.format_operands(block.term.operands());
            match &block.term {
                Term::Jump { target, .. } => writeln!(f, "    jump {target:?}({operands})"),
                Term::Branch { then, otherwise, .. } => {
                    writeln!(f, "    branch {operands} ? {then:?} : {otherwise:?}")
                }
                Term::Switch { cases, default, .. } => {
                    writeln!(f, "    switch {operands} {cases:?} else {default:?}")
                }
                Term::Return(_) => writeln!(f, "    {}", format!("return {operands}").trim_end()),
                Term::Unwind => writeln!(f, "    unwind"),
                Term::Unreachable => writeln!(f, "    unreachable"),
            }?;
        }
        Ok(())
    }

    fn write_instruction(&self, f: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        let dst = inst.dst.map(|dst| self.format_declaration(dst) + " = ").unwrap_or_default();
        write!(
            f,
            "    {dst}{}({})",
            self.format_operation(inst.op),
            self.format_operands(&inst.args)
        )?;
        match inst.on_error {
            OnError::Never => return writeln!(f),
            OnError::Propagate => write!(f, " or raise")?,
            OnError::Goto(block) => write!(f, " or {block:?}")?,
        }
        if inst.source_loc != SourceLocId::NONE {
            write!(
                f,
                "  // line {}",
                self.program.metadata().source_locations[inst.source_loc.index()].line
            )?;
        }
        writeln!(f)
    }

    fn format_operation(&self, op: Op) -> String {
        match op {
            Op::Int(op) => format!("Int{op:?}"),
            Op::Float(op) => format!("Float{op:?}"),
            Op::Compare(op) => format!("{op:?}"),
            Op::Is(test) => format!("Is[{}]", self.format_test(test)),
            Op::Guard(test, _) => format!("Guard[{}]", self.format_test(test)),
            Op::Fail(template) => {
                format!(
                    "Fail[{:?}]",
                    self.program.metadata().error_templates[template.index()].format_message("_")
                )
            }
            Op::New(class) => format!("New[{}]", self.format_class(class)),
            Op::Load(field) => format!("Load[+{}]", field.offset),
            Op::Store(field) => format!("Store[+{}]", field.offset),
            Op::LoadElement(slot) => format!("LoadElement[+{}/{}]", slot.offset, slot.element_size),
            Op::StoreElement(slot) => {
                format!("StoreElement[+{}/{}]", slot.offset, slot.element_size)
            }
            Op::ArrayGet(storage_info) => format!("ArrayGet[{storage_info:?}]"),
            Op::ArrayGetChecked(storage_info, ..) => format!("ArrayGetChecked[{storage_info:?}]"),
            Op::ARRAY_OVERWRITE => "ArraySet[Exactly(Ref), no release]".into(),
            Op::ArraySet { storage_info, .. } => format!("ArraySet[{storage_info:?}]"),
            Op::ArrayPush(storage_info) => format!("ArrayPush[{storage_info:?}]"),
            Op::ArrayPop(storage_info) => format!("ArrayPop[{storage_info:?}]"),
            Op::Call(callee) => format!("Call[{callee:?} {}]", self.program.function(callee).name),
            Op::CallC(id) => {
                format!("CallC[{}]", self.program.metadata().c_functions[id.index()].symbol)
            }
            Op::Runtime(builtin) => format!("nyrt.{builtin:?}"),
            _ => format!("{op:?}"),
        }
    }

    fn format_test(&self, test: ValueTest) -> String {
        if let ValueTest::Class(class) = test {
            self.format_class(class)
        } else {
            format!("{test:?}")
        }
    }

    fn format_class(&self, class: ClassId) -> String {
        match class.user_index() {
            Some(index) => format!("{}#{}", self.program.class_name(index), class.0),
            None => class.builtin_name().unwrap_or_default().into(),
        }
    }

    fn format_declaration(&self, value: Value) -> String {
        const TAG_NAMES: [(TagSet, &str); 6] = [
            (TagSet::BOOL, "bool"),
            (TagSet::INT, "int"),
            (TagSet::FLOAT, "float"),
            (TagSet::STRING, "string"),
            (TagSet::BOX, "box"),
            (TagSet::NULL, "null"),
        ];
        let (repr, tags) = (self.function.repr(value), self.function.tags(value));
        if !matches!(repr, Repr::Ref | Repr::Dyn) || tags == TagSet::ANY {
            return format!("{value:?}: {repr:?}");
        }
        let names: Vec<&str> = TAG_NAMES
            .iter()
            .filter(|(tag, _)| tags.intersects(*tag))
            .map(|&(_, name)| name)
            .collect();
        format!("{value:?}: {repr:?}<{}>", names.join("|"))
    }

    fn format_operands(&self, values: &[Value]) -> String {
        let texts = values.iter().map(|&value| match self.function.constant(value) {
            None => format!("{value:?}"),
            Some(Const::Null) => "null".into(),
            Some(Const::Bool(value)) => value.to_string(),
            Some(Const::Int(number)) => number.to_string(),
            Some(Const::Float(bits)) => format!("{:?}", f64::from_bits(bits)),
            Some(Const::Char(code)) => format!("'{}'", Const::char_to_string(code).escape_debug()),
            Some(Const::Str(id)) => format!("{:?}", self.program.string(id)),
            Some(Const::Static(class)) => self.format_class(class),
        });
        texts.collect::<Vec<_>>().join(", ")
    }
}
