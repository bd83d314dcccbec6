//! Declarations and members.

use nyfront::syntax::ast::*;
use nyfront::syntax::symbol::word;
use nyfront::syntax::token::TokenKind;

use super::Annotator;
use crate::roles::Role;

impl Annotator<'_> {
    pub(super) fn visit_items(&mut self, items: &[Item]) {
        items.iter().for_each(|item| self.visit_item(item));
        for [previous, item] in items.array_windows() {
            if !matches!(previous.kind, ItemKind::Rune(_)) {
                self.roles.add(item.range.start, Role::Successor);
            }
        }
    }

    fn visit_item(&mut self, item: &Item) {
        self.mark_element(item.range);
        match item.kind {
            ItemKind::Rune(rune) => self.visit_rune(rune),
            ItemKind::Box(declaration) => {
                self.mark_declaration_body(declaration.name);
                self.visit_members(declaration.members);
            }
            ItemKind::Record(declaration) => self.visit_record(declaration),
            ItemKind::Enum(declaration) => {
                self.mark_declaration_body(declaration.name);
                for variant in declaration.variants {
                    self.mark_element(variant.name.span);
                    variant.fields().iter().for_each(|field| self.mark_element(field.name.span));
                }
            }
            ItemKind::Function(function) | ItemKind::Extension(_, function) => {
                self.visit_function(function);
            }
            ItemKind::Extern(block) => {
                for ExternFunction { function, .. } in block.functions {
                    let name = function.name.span;
                    self.mark_previous(name, |it| it.is_word(word::FUNCTION), Role::ElementStart);
                    self.visit_signature(&function.signature);
                }
            }
            ItemKind::Table(table) => self.visit_list(table.elements),
            ItemKind::Global(_, statement) | ItemKind::Stmt(statement) => {
                self.visit_statement(statement);
            }
            ItemKind::Brand(_) | ItemKind::TypeAlias(_) | ItemKind::Error => {}
        }
    }

    fn mark_declaration_body(&mut self, name: Ident) {
        self.mark_next(name.span, TokenKind::LBrace, Role::BodyBrace);
    }

    fn visit_rune(&mut self, rune: &Rune) {
        for &argument in rune.arguments.unwrap_or_default() {
            self.mark_element(argument.span);
            self.mark_module_name(argument);
        }
    }

    fn visit_record(&mut self, record: &RecordDecl) {
        self.mark_declaration_body(record.name);
        record.fields.iter().for_each(|field| self.mark_element(field.name.span));
        record.default_values.iter().for_each(|&value| self.visit_optional_expr(value));
        for condition in record.invariants {
            self.mark_previous(condition.range, |_| true, Role::ElementStart);
            self.visit_expr(condition);
        }
    }

    fn visit_members(&mut self, members: &[Member]) {
        members.iter().for_each(|member| self.visit_member(member));
        for [previous, member] in members.array_windows() {
            if !matches!(previous.kind, MemberKind::Rune(_)) {
                self.roles.add(member.range.start, Role::Successor);
            }
        }
    }

    fn visit_member(&mut self, member: &Member) {
        self.mark_element(member.range);
        match member.kind {
            MemberKind::Rune(rune) => self.visit_rune(rune),
            MemberKind::Invariant(condition) => self.visit_expr(condition),
            MemberKind::Field(field) => self.visit_optional_expr(field.initializer),
            MemberKind::FieldList(_, fields) => {
                for field in fields {
                    if field.is_weak {
                        self.mark_previous(field.name.span, |_| true, Role::ElementStart);
                    } else {
                        self.mark_element(field.name.span);
                    }
                    self.visit_optional_expr(field.initializer);
                }
            }
            MemberKind::Group(_, members) => self.visit_members(members),
            MemberKind::Method(function)
            | MemberKind::Property(Property { getter: function, .. }) => {
                self.visit_function(function);
            }
            MemberKind::MethodSignature(_, signature) => self.visit_signature(signature),
            MemberKind::Delegate(_, methods) => {
                methods.iter().for_each(|exposed| self.mark_element(exposed.method.span));
            }
            MemberKind::StaticBlock(block) => self.visit_body(&block),
            MemberKind::Transition(_) | MemberKind::Error => {}
        }
    }

    /// Visits a declared function, whose body is indented relative to the declaration.
    pub(super) fn visit_function(&mut self, function: &Function) {
        if let FunctionBody::Block(block) = function.body {
            self.roles.add(block.range.start, Role::BodyBrace);
        }
        self.visit_function_parts(function);
    }

    pub(super) fn visit_function_parts(&mut self, function: &Function) {
        self.visit_signature(&function.signature);
        match function.body {
            FunctionBody::Block(block) => self.visit_block(&block),
            FunctionBody::Expr(value) => self.visit_expr(value),
        }
        self.visit_handlers(function.handlers);
    }

    fn visit_signature(&mut self, signature: &Signature) {
        for parameter in signature.parameters {
            self.mark_element(parameter.mode.unwrap_or(parameter.name).span);
        }
        for contract in signature.contracts {
            if let Contract::Requires(condition) | Contract::Ensures(condition) = contract {
                self.visit_expr(condition);
            }
        }
    }
}
