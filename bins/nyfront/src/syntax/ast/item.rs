//! Files, declarations and box members.

use super::body::{Block, Expr, Function, Ident, Import, Signature, Stmt, Type};
use crate::source::Span;
use crate::syntax::symbol::Sym;

pub struct File<'a> {
    pub items: &'a [Item<'a>],
    /// In source order.
    pub comments: Vec<Comment>,
    pub summary: FileSummary,
}

impl<'a> File<'a> {
    /// Returns the top-level statements, including the assignment of each `global`.
    pub fn statements(&self) -> impl Iterator<Item = &'a Stmt<'a>> + use<'a> {
        self.items.iter().filter_map(|item| match item.kind {
            ItemKind::Stmt(statement) | ItemKind::Global(_, statement) => Some(statement),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comment {
    pub kind: CommentKind,
    /// Includes the delimiters, but not the line ending.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentKind {
    /// Starts with `//` or `#`.
    Line,
    /// `/* text */`
    Block,
}

/// Facts about nodes at any depth, which the parser collects to save a traversal.
#[derive(Default)]
pub struct FileSummary {
    pub imports: Vec<Import>,
    /// The name and argument count of every call that may invoke a method, with duplicates.
    pub method_calls: Vec<(Sym, usize)>,
    /// The box name of every `new`, with duplicates.
    pub instantiated_boxes: Vec<Sym>,
    pub mentions_weak: bool,
    /// It may create a socket or the pipes of a child process, which close when their box is freed.
    pub opens_connections: bool,
    pub starts_tasks: bool,
    pub has_move_or_release: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    pub kind: ItemKind<'a>,
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ItemKind<'a> {
    Rune(&'a Rune<'a>),
    Box(&'a BoxDecl<'a>),
    Record(&'a RecordDecl<'a>),
    Enum(&'a EnumDecl<'a>),
    Function(&'a Function<'a>),
    /// `static function Owner.method() { .. }`: the name of the box, and the method.
    Extension(Ident, &'a Function<'a>),
    Extern(&'a ExternBlock<'a>),
    /// `brand Name: Type`
    Brand(&'a TypedName<'a>),
    /// `type Name = Type`
    TypeAlias(&'a TypedName<'a>),
    Table(&'a TableDecl<'a>),
    /// `global name = value`: the name, and the statement that follows the keyword.
    Global(Ident, &'a Stmt<'a>),
    Stmt(&'a Stmt<'a>),
    Error,
}

/// `extern "library" { functions }`
#[derive(Clone, Copy, Debug)]
pub struct ExternBlock<'a> {
    pub library: Ident,
    pub functions: &'a [ExternFunction<'a>],
}

/// `function name(parameters): Type`, optionally followed by `= "symbol"`.
#[derive(Clone, Copy, Debug)]
pub struct ExternFunction<'a> {
    /// Its body is an empty block, with the range of its name.
    pub function: Function<'a>,
    pub symbol: Option<Ident>,
}

/// `@rune Name(arguments)`, or a shorthand such as `@hint(arguments)`.
#[derive(Clone, Copy, Debug)]
pub struct Rune<'a> {
    pub keyword: Ident,
    /// `None` for a shorthand.
    pub name: Option<Ident>,
    pub arguments: Option<&'a [Ident]>,
}

#[derive(Clone, Copy, Debug)]
pub struct TypedName<'a> {
    pub name: Ident,
    pub declared_type: Type<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxKind {
    /// `box` or `sync box`
    Plain,
    /// `static box` or `flow`
    Static,
    Interface,
}

#[derive(Clone, Copy, Debug)]
pub struct BoxDecl<'a> {
    /// The first word of the declaration: `box`, `sync`, `static`, `flow` or `interface`.
    pub keyword: Ident,
    pub kind: BoxKind,
    pub name: Ident,
    pub type_parameters: Option<&'a [Type<'a>]>,
    pub parents: &'a [Ident],
    /// Each is a name with optional type arguments.
    pub interfaces: &'a [Type<'a>],
    pub members: &'a [Member<'a>],
    /// Each `P` whose constructor a member calls with `from P.birth(..)`.
    pub constructed_parents: &'a [Sym],
}

impl<'a> BoxDecl<'a> {
    /// Returns the members in source order, with each group replaced by its members.
    pub fn iter_members(&self) -> impl Iterator<Item = &'a Member<'a>> + use<'a> {
        self.members.iter().flat_map(|member| match member.kind {
            MemberKind::Group(_, members) => members,
            _ => std::slice::from_ref(member),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// `override`, `static`, `method`, `function`, `public`, `private`, `take` or `edit`. None
    /// affects the code.
    pub modifiers: &'a [Ident],
    pub kind: MemberKind<'a>,
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum MemberKind<'a> {
    Rune(&'a Rune<'a>),
    Invariant(&'a Expr<'a>),
    Field(&'a Field<'a>),
    /// `init { fields }`: the keyword and the fields.
    FieldList(Ident, &'a [Field<'a>]),
    /// `public { members }` or `private { members }`: the keyword and the members, none of which is
    /// a group.
    Group(Ident, &'a [Member<'a>]),
    Method(&'a Function<'a>),
    /// A method of an interface, which has no body.
    MethodSignature(Ident, &'a Signature<'a>),
    Property(&'a Property<'a>),
    /// `delegate field exposes { methods }`
    Delegate(Ident, &'a [ExposedMethod]),
    StaticBlock(Block<'a>),
    Transition(&'a Transition),
    Error,
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub name: Ident,
    pub is_weak: bool,
    pub declared_type: Option<&'a Type<'a>>,
    pub initializer: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Property<'a> {
    /// `None` if no keyword is written, which is equivalent to `get`.
    pub kind: Option<PropertyKind>,
    /// Written as `{ body } as name: Type`.
    pub is_block_first: bool,
    /// Has the name of the property, and its type as the return type.
    pub getter: Function<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyKind {
    Computed,
    Once,
    BirthOnce,
}

/// `method` or `method as alias`
#[derive(Clone, Copy, Debug)]
pub struct ExposedMethod {
    pub method: Ident,
    pub alias: Option<Ident>,
}

/// `transition Enum::From -> Enum::To by method`
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub from: (Ident, Ident),
    pub to: (Ident, Ident),
    pub method: Ident,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordDecl<'a> {
    pub name: Ident,
    pub type_parameters: Option<&'a [Type<'a>]>,
    pub fields: &'a [TypedName<'a>],
    /// One element for each of `fields`.
    pub default_values: &'a [Option<&'a Expr<'a>>],
    /// They may be interleaved with `fields`; the spans determine the order.
    pub invariants: &'a [Expr<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct EnumDecl<'a> {
    pub name: Ident,
    pub type_parameters: Option<&'a [Type<'a>]>,
    pub variants: &'a [Variant<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Variant<'a> {
    pub name: Ident,
    pub payload: VariantPayload<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum VariantPayload<'a> {
    Unit,
    Positional(&'a [Type<'a>]),
    Named(&'a [TypedName<'a>]),
}

impl<'a> Variant<'a> {
    pub fn arity(&self) -> usize {
        match self.payload {
            VariantPayload::Unit => 0,
            VariantPayload::Positional(types) => types.len(),
            VariantPayload::Named(fields) => fields.len(),
        }
    }

    /// Returns the named fields, which only a [`VariantPayload::Named`] has.
    pub fn fields(&self) -> &'a [TypedName<'a>] {
        if let VariantPayload::Named(fields) = self.payload { fields } else { &[] }
    }
}

/// `static const name: Type = [elements]`
#[derive(Clone, Copy, Debug)]
pub struct TableDecl<'a> {
    pub name: Ident,
    pub type_parameters: Option<&'a [Type<'a>]>,
    pub declared_type: Type<'a>,
    pub elements: &'a [Expr<'a>],
}
