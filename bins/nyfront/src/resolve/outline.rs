//! The declarations of a program, for editor tools.

use super::NameLocation;
use crate::declare::{Item, Program};
use crate::modules::FileId;
use crate::source::Span;
use crate::syntax::ast::{Function, FunctionBody, Ident, ItemKind, MemberKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Box,
    Record,
    Enum,
    Variant,
    Function,
    Method,
    Field,
    Global,
}

impl SymbolKind {
    pub fn is_type(self) -> bool {
        matches!(self, Self::Box | Self::Record | Self::Enum)
    }
}

pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub location: NameLocation,
    /// The whole declaration.
    pub range: Span,
    /// The index of the symbol of which it is a member.
    pub parent: Option<usize>,
    /// For a box, the names of its ancestors and their interfaces.
    pub ancestors: Vec<String>,
    /// For a function or a method, the source from its name up to its body, and its parameters.
    pub signature: Option<(Span, Vec<Span>)>,
}

struct OutlineBuilder<'p> {
    program: &'p Program<'p, 'p>,
    file: FileId,
    symbols: Vec<Symbol>,
}

impl OutlineBuilder<'_> {
    fn add_symbol(
        &mut self,
        name: Ident,
        kind: SymbolKind,
        range: Span,
        parent: Option<usize>,
    ) -> usize {
        let location = NameLocation { file: self.file, span: name.span };
        let name = self.program.get_symbol_text(name.sym).into();
        self.symbols.push(Symbol {
            name,
            kind,
            location,
            range,
            parent,
            ancestors: Vec::new(),
            signature: None,
        });
        self.symbols.len() - 1
    }

    fn add_function(&mut self, function: &Function, range: Span, parent: Option<usize>) {
        let kind = if parent.is_some() { SymbolKind::Method } else { SymbolKind::Function };
        let index = self.add_symbol(function.name, kind, range, parent);
        let start = function.name.span.start;
        let end =
            if let FunctionBody::Block(body) = function.body { body.range.start } else { start };
        let parameters = function.signature.parameters.iter().map(|it| it.name.span).collect();
        self.symbols[index].signature =
            Some((Span { start, end: end.max(function.name.span.end) }, parameters));
    }

    fn add_item(&mut self, kind: ItemKind, range: Span) {
        match kind {
            ItemKind::Box(decl) => {
                let parent = Some(self.add_symbol(decl.name, SymbolKind::Box, range, None));
                let (program, first_member) = (self.program, self.symbols.len());
                if let Some(Item::Box(id)) = program.find_declared_item(self.file, decl.name.sym) {
                    let names = program
                        .iter_lookup_order(id)
                        .flat_map(|it| it.interfaces.iter().chain([&it.name.sym]));
                    let names = names
                        .filter(|&&it| it != decl.name.sym)
                        .map(|&it| program.get_symbol_text(it).into());
                    self.symbols[first_member - 1].ancestors = names.collect();
                }
                let mut methods = Vec::new();
                for member in decl.iter_members() {
                    let mut add_field =
                        |name| _ = self.add_symbol(name, SymbolKind::Field, member.range, parent);
                    match member.kind {
                        MemberKind::Field(field) => add_field(field.name),
                        MemberKind::FieldList(_, fields) => {
                            fields.iter().for_each(|it| add_field(it.name))
                        }
                        MemberKind::Property(property) => add_field(property.getter.name),
                        MemberKind::MethodSignature(name, _) => {
                            _ = self.add_symbol(name, SymbolKind::Method, member.range, parent)
                        }
                        MemberKind::Method(method) => {
                            self.add_function(method, member.range, parent);
                            methods.push(method);
                        }
                        _ => {}
                    }
                }
                // An undeclared field has no position of its own, so it gets an empty span.
                for &sym in methods.iter().flat_map(|method| method.receiver_fields) {
                    if self.symbols[first_member..]
                        .iter()
                        .all(|it| it.name != self.program.get_symbol_text(sym))
                    {
                        let span = Span { start: decl.name.span.start, end: decl.name.span.start };
                        self.add_symbol(Ident { sym, span }, SymbolKind::Field, span, parent);
                    }
                }
            }
            ItemKind::Record(decl) => {
                let parent = Some(self.add_symbol(decl.name, SymbolKind::Record, range, None));
                for field in decl.fields {
                    self.add_symbol(
                        field.name,
                        SymbolKind::Field,
                        field.name.span.to(field.declared_type.range),
                        parent,
                    );
                }
            }
            ItemKind::Enum(decl) => {
                let parent = Some(self.add_symbol(decl.name, SymbolKind::Enum, range, None));
                for variant in decl.variants {
                    self.add_symbol(variant.name, SymbolKind::Variant, variant.name.span, parent);
                }
            }
            ItemKind::Function(function) => self.add_function(function, range, None),
            ItemKind::Extern(block) => block
                .functions
                .iter()
                .for_each(|it| self.add_function(&it.function, it.function.name.span, None)),
            ItemKind::Global(name, _) => _ = self.add_symbol(name, SymbolKind::Global, range, None),
            _ => {}
        }
    }
}

/// Returns the symbols in file and source order, each before its members.
pub fn build_outline(program: &Program) -> Vec<Symbol> {
    let mut builder = OutlineBuilder { program, file: 0, symbols: Vec::new() };
    for (file, module) in program.module_graph.files.iter().enumerate() {
        builder.file = file;
        module.ast.items.iter().for_each(|item| builder.add_item(item.kind, item.range));
    }
    builder.symbols
}
