//! Lowers the functions of `extern` blocks.
//!
//! Each becomes a declaration in the module, and an ordinary function that calls it with
//! `externcall`. It can therefore be imported, overloaded and used as a value like any other.

use foldhash::HashMap;
use mir_schema::mir::{self, CType};
use ny_semantics::c_type::{MAX_C_PARAMS, check_c_library_name, check_c_symbol};

use super::emit::NO_SPAN;
use super::{FunctionHeader, Lowerer};
use crate::declare::FunctionInfo;
use crate::diagnostic::Diagnostic;
use crate::modules::FileId;
use crate::source::Span;
use crate::syntax::ast::{self, ExternFunction, Ident, ItemKind, TypeSuffix};

/// The library and the declaration of each C function, by the position of its name.
pub(super) type ExternDeclarations<'a> = HashMap<(FileId, Span), (Ident, &'a ExternFunction<'a>)>;

/// Returns the type to declare for a type name of C or of annotations.
fn suggest_c_type(name: &str) -> Option<CType> {
    Some(match name {
        "char" => CType::I8,
        "short" => CType::I16,
        "int" => CType::I32,
        "long" | "Integer" | "IntegerBox" => CType::I64,
        "unsigned" => CType::U32,
        "size_t" => CType::Usize,
        "ssize_t" => CType::Isize,
        "float" => CType::F32,
        "double" | "Float" | "FloatBox" => CType::F64,
        "Bool" | "BoolBox" => CType::Bool,
        "string" | "str" | "String" | "StringBox" => CType::CString,
        "BufferBox" => CType::Bytes,
        "ptr" | "PointerBox" => CType::Pointer,
        _ => return None,
    })
}

impl<'a> Lowerer<'_, 'a> {
    /// Also reports each invalid library name.
    pub(super) fn collect_extern_declarations(&mut self) -> ExternDeclarations<'a> {
        let mut declarations = ExternDeclarations::default();
        for (file, module) in self.program.module_graph.files.iter().enumerate() {
            for item in module.ast.items {
                let ItemKind::Extern(block) = item.kind else { continue };
                self.file = file;
                let library = self.get_symbol_text(block.library.sym);
                self.report_violation(block.library.span, check_c_library_name(library));
                for declaration in block.functions {
                    let position = (file, declaration.function.name.span);
                    declarations.insert(position, (block.library, declaration));
                }
            }
        }
        declarations
    }

    pub(super) fn lower_c_function(
        &mut self,
        header: FunctionHeader,
        function: &FunctionInfo<'a>,
        (library, declaration): (Ident, &ExternFunction<'a>),
    ) {
        let (name, signature) = (function.ast.name, function.ast.signature);
        let symbol = declaration.symbol.unwrap_or(name);
        self.report_violation(symbol.span, check_c_symbol(self.get_symbol_text(symbol.sym)));
        if let Some(excess) = signature.parameters.get(MAX_C_PARAMS) {
            let message = format!("a C function can have at most {MAX_C_PARAMS} parameters");
            self.emit_diagnostic(excess.name.span, Diagnostic::error(message));
        }
        let params = signature.parameters.iter().map(|it| self.lower_c_parameter(it)).collect();
        let result = signature
            .return_type
            .map_or(CType::Void, |it| self.resolve_c_type(it, CType::check_result));
        let c_function = mir::CFunction {
            name: function.mir_name,
            library: self.get_symbol_text(library.sym).to_owned(),
            symbol: Some(self.mir_name(symbol.sym)),
            params,
            result,
        };
        self.c_functions.push(c_function);
        self.define_forwarding_function(header, function.ast.arity(), |this, args| {
            this.emit_extern_call(NO_SPAN, function.mir_name, args)
        });
    }

    fn lower_c_parameter(&mut self, parameter: &ast::Parameter) -> mir::CParam {
        let c_type = match parameter.declared_type {
            Some(annotation) => self.resolve_c_type(annotation, CType::check_parameter),
            None => {
                let name = self.get_symbol_text(parameter.name.sym);
                let error = Diagnostic::error(format!("the parameter `{name}` needs a C type"))
                    .help("write each parameter as `name: type`, for example `count: i32`");
                self.emit_diagnostic(parameter.name.span, error);
                CType::I64
            }
        };
        mir::CParam { name: Some(self.mir_name(parameter.name.sym)), c_type }
    }

    /// After an error, returns a placeholder so that lowering continues.
    fn resolve_c_type(
        &mut self,
        annotation: &ast::Type,
        check_position: fn(CType) -> Result<(), &'static str>,
    ) -> CType {
        let name = self.get_symbol_text(annotation.name.sym);
        let is_name_only = annotation.range == annotation.name.span;
        if let Some(c_type) = CType::from_name(name).filter(|_| is_name_only) {
            self.report_violation(annotation.range, check_position(c_type));
            return c_type;
        }
        let is_array = annotation.suffixes.contains(&TypeSuffix::Array);
        let suggestion = is_array.then_some(CType::Bytes).or_else(|| suggest_c_type(name));
        let help = match suggestion.or(CType::from_name(name)) {
            Some(c_type) => format!("did you mean `{}`?", c_type.name()),
            None => format!("the C types are {}", CType::NAMES.join(", ")),
        };
        self.emit_diagnostic(annotation.range, Diagnostic::error("unknown C type").help(help));
        CType::I64
    }

    fn report_violation(&mut self, span: Span, check: Result<(), &'static str>) {
        if let Err(message) = check {
            self.emit_diagnostic(span, Diagnostic::error(message));
        }
    }
}
