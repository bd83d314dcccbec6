//! Functions, types, statements, expressions and patterns.

use crate::source::Span;
use crate::syntax::symbol::{Sym, SymbolTable};

#[derive(Clone, Copy, Debug)]
pub struct Ident {
    pub sym: Sym,
    pub span: Span,
}

/// `a.b.Name<arguments>` or `fn(parameters): Result`, followed by any number of `[]` and `?`.
#[derive(Clone, Copy, Debug)]
pub struct Type<'a> {
    pub name: Ident,
    /// The segments that follow `name`, each after a `.`.
    pub segments: &'a [Ident],
    pub arguments: Option<&'a [Type<'a>]>,
    /// Present for a function type, whose `name` is the `fn` keyword.
    pub function: Option<&'a FunctionType<'a>>,
    /// In source order, so the last one is the outermost.
    pub suffixes: &'a [TypeSuffix],
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionType<'a> {
    /// Each type with the `take` or `edit` that precedes it.
    pub parameters: &'a [(Option<Ident>, Type<'a>)],
    pub return_type: Option<&'a Type<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeSuffix {
    /// `[]`
    Array,
    /// `?`
    Optional,
}

impl Type<'_> {
    /// Returns the type that consists of `name` alone.
    pub fn from_name(name: Ident) -> Self {
        Self {
            name,
            segments: &[],
            arguments: None,
            function: None,
            suffixes: &[],
            range: name.span,
        }
    }

    /// Returns the canonical spelling, which MIR field declarations record.
    pub fn to_text(&self, symbols: &SymbolTable) -> String {
        let mut text = symbols.text(self.name.sym).to_owned();
        text.extend(self.segments.iter().flat_map(|segment| [".", symbols.text(segment.sym)]));
        if let Some(arguments) = self.arguments {
            let arguments: Vec<_> = arguments.iter().map(|it| it.to_text(symbols)).collect();
            text.extend(["<", &arguments.join(", "), ">"]);
        }
        if let Some(FunctionType { parameters, return_type }) = self.function {
            let parameters: Vec<_> = parameters.iter().map(|(_, it)| it.to_text(symbols)).collect();
            text.extend(["(", &parameters.join(", "), ")"]);
            if let Some(return_type) = return_type {
                text.extend([": ", &return_type.to_text(symbols)]);
            }
        }
        text.extend(self.suffixes.iter().map(|suffix| match suffix {
            TypeSuffix::Array => "[]",
            TypeSuffix::Optional => "?",
        }));
        text
    }
}

/// A function, method, property getter or closure. The `name` of a closure is its `fn` keyword.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub name: Ident,
    pub signature: Signature<'a>,
    pub body: FunctionBody<'a>,
    pub handlers: Option<&'a Handlers<'a>>,
    /// Each `x` of `me.x`, with duplicates. Empty for a closure or a local function, whose uses are
    /// attributed to the enclosing declaration.
    pub receiver_fields: &'a [Sym],
}

impl Function<'_> {
    pub fn arity(&self) -> usize {
        self.signature.parameters.len()
    }

    /// Starts loading the nodes of the body into the cache, ahead of a traversal. The arena grows
    /// downwards, so they follow the list of statements, which is allocated last.
    pub fn prefetch_body(&self) {
        const NODE_BYTES_PER_SOURCE_BYTE: usize = 10;
        if let FunctionBody::Block(Block { statements, range }) = self.body {
            let len = NODE_BYTES_PER_SOURCE_BYTE * (range.end.saturating_sub(range.start)) as usize;
            nyrt::prefetch::prefetch_bytes(statements.as_ptr().cast(), len);
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Signature<'a> {
    pub parameters: &'a [Parameter<'a>],
    pub return_type: Option<&'a Type<'a>>,
    /// The names in `: Type from a, b`. They do not affect the code.
    pub return_sources: &'a [Ident],
    pub contracts: &'a [Contract<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    /// The `take` or `edit` that precedes `name`.
    pub mode: Option<Ident>,
    pub name: Ident,
    pub declared_type: Option<&'a Type<'a>>,
}

/// A contract clause.
#[derive(Clone, Copy, Debug)]
pub enum Contract<'a> {
    Requires(&'a Expr<'a>),
    Ensures(&'a Expr<'a>),
    Uses(&'a [Ident]),
}

#[derive(Clone, Copy, Debug)]
pub enum FunctionBody<'a> {
    Block(Block<'a>),
    /// The `=> value` of a property, or the operand of `nowait`.
    Expr(&'a Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub statements: &'a [Stmt<'a>],
    /// Includes the braces.
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    /// The first token.
    pub span: Span,
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    /// `using`, `import` or `include`. It applies to the whole file, at any depth.
    Import(&'a Import),
    /// `local`, `outbox` or `@`: the bindings, and the [`StmtKind::Fini`] attached to them.
    Local(&'a [Binding<'a>], Option<&'a Stmt<'a>>),
    Assign(&'a Assignment<'a>),
    Expr(&'a Expr<'a>),
    /// The `if` and `else if` arms, and the `else` block.
    If(&'a [(Condition<'a>, Block<'a>)], Option<&'a Block<'a>>),
    Guard(&'a Condition<'a>, Block<'a>),
    Loop(Option<&'a Expr<'a>>, Block<'a>),
    ForLoop(&'a ForLoop<'a>),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
    Throw(&'a Expr<'a>),
    Block(Block<'a>),
    /// `co { .. }` or `task_scope { .. }`
    TaskScope(Block<'a>),
    /// `context name = value { .. }` or `scoped name = value { .. }`
    Context(&'a Binding<'a>, Block<'a>),
    /// A block after `try`, before handlers, or both. It has no value.
    Try(Block<'a>, Option<&'a Handlers<'a>>),
    /// An expression or assignment with handlers. Its value is that of the path that completes.
    Handled(&'a Stmt<'a>, &'a Handlers<'a>),
    /// `fini { .. }`, or `cleanup { .. }` as a statement.
    Fini(Block<'a>),
    Release(Ident),
    /// `nowait name = value`. The expression is an [`ExprKind::Task`].
    Nowait(Ident, &'a Expr<'a>),
    Function(&'a Function<'a>),
    Error,
}

#[derive(Clone, Copy, Debug)]
pub struct Import {
    pub target: Ident,
    pub alias: Option<Ident>,
}

#[derive(Clone, Copy, Debug)]
pub struct Binding<'a> {
    pub name: Ident,
    pub declared_type: Option<&'a Type<'a>>,
    pub initializer: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Assignment<'a> {
    pub target: AssignTarget<'a>,
    /// The operator of a compound assignment such as `+=`.
    pub compound_op: Option<(BinaryOp, Span)>,
    pub value: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum AssignTarget<'a> {
    Variable(Ident),
    Field(Expr<'a>, Ident),
    /// The receiver, the index, and the span of `[`.
    Index(Expr<'a>, &'a Expr<'a>, Span),
}

/// An expression that is tested for truthiness, or against a pattern (`if some`, `guard let`).
#[derive(Clone, Copy, Debug)]
pub struct Condition<'a> {
    pub pattern: Option<&'a Pattern<'a>>,
    pub subject: Expr<'a>,
}

/// `loop variable in source`, `loop key, variable in source` or `loop variable in source..end`.
#[derive(Clone, Copy, Debug)]
pub struct ForLoop<'a> {
    /// Receives the index of an array element or the key of a map entry.
    pub key: Option<Ident>,
    pub variable: Ident,
    pub source: Expr<'a>,
    pub end: Option<Expr<'a>>,
    pub has_parenthesized_header: bool,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Handlers<'a> {
    pub catches: &'a [CatchClause<'a>],
    /// The block of `cleanup` or `finally`.
    pub cleanup: Option<Block<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct CatchClause<'a> {
    pub type_name: Option<Path>,
    pub variable: Option<Ident>,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    /// The first token that is not an opening parenthesis.
    pub span: Span,
    /// Includes any enclosing parentheses.
    pub range: Span,
}

impl Expr<'_> {
    pub fn is_parenthesized(&self) -> bool {
        let content_start = match self.kind {
            ExprKind::Binary(first, _)
            | ExprKind::Logical(_, [first, ..])
            | ExprKind::Conditional([(first, _), ..], _)
            | ExprKind::Pipeline(first, _)
            | ExprKind::Catch(first, _)
            | ExprKind::Postfix(first, _) => first.range.start,
            _ => self.span.start,
        };
        self.range.start < content_start
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Sym),
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    Literal(Literal),
    Ident(Sym),
    Me,
    /// `f"text {value}"`
    Interpolation(&'a [InterpolationPart<'a>]),
    Unary(UnaryOp, &'a Expr<'a>),
    /// `take target`
    Take(&'a AssignTarget<'a>),
    /// `result catch (error) { value }`. The clause has no type name.
    Catch(&'a Expr<'a>, &'a CatchClause<'a>),
    /// Left-associative: the left operand of each operation is the result of the previous one.
    Binary(&'a Expr<'a>, &'a [BinaryOperation<'a>]),
    Logical(LogicalOp, &'a [Expr<'a>]),
    /// `c1 ? a : c2 ? b : otherwise`
    Conditional(&'a [(Expr<'a>, Expr<'a>)], &'a Expr<'a>),
    /// `first |> stage |> stage`
    Pipeline(&'a Expr<'a>, &'a [Expr<'a>]),
    Postfix(&'a Expr<'a>, &'a [PostfixOp<'a>]),
    /// `(name = value)`
    Assign(&'a Ident, &'a Expr<'a>),
    New(&'a NewTarget<'a>, &'a [Expr<'a>]),
    /// `from Parent.method(..)`
    From(&'a (Ident, Ident), &'a [Expr<'a>]),
    /// `Owner::member`: an enum value, or a call of a static or inherited method.
    Scoped(&'a (Path, Ident), &'a Payload<'a>),
    /// `Name { field: value }`. For a field without a value, the value is the variable of that
    /// name, with the same span.
    Record(&'a Path, &'a [(Ident, Expr<'a>)]),
    Array(&'a [Expr<'a>]),
    /// `{ key: value }` or `%{ "key" => value }`
    Map(&'a [(Ident, Expr<'a>)]),
    Block(Block<'a>),
    Closure(&'a Function<'a>),
    /// `nowait value`, as a function whose name is the keyword and whose body is `value`.
    Task(&'a Function<'a>),
    Extern(&'a ExternTarget, &'a [Expr<'a>]),
    /// `check "label" { items }`
    Check(Option<&'a Ident>, &'a [CheckItem<'a>]),
    Match(&'a Expr<'a>, &'a [MatchArm<'a>]),
    /// A missing operand. Its spans are empty.
    Error,
}

#[derive(Clone, Copy, Debug)]
pub enum InterpolationPart<'a> {
    /// Literal text, with escapes and doubled braces decoded.
    Text(Ident),
    /// `{value}` or `{value:specification}`. The span of the specification includes the colon.
    Value(Expr<'a>, Option<Ident>),
}

/// `name`, or `qualifier.name` where `qualifier` is a module alias.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub qualifier: Option<Ident>,
    pub name: Ident,
}

#[derive(Clone, Copy, Debug)]
pub struct NewTarget<'a> {
    pub path: Path,
    pub type_arguments: Option<&'a [Type<'a>]>,
    /// `false` if the parentheses are omitted.
    pub has_argument_list: bool,
    /// The `{ field: value }` that follows the arguments.
    pub fields: Option<&'a [(Ident, Expr<'a>)]>,
}

#[derive(Clone, Copy, Debug)]
pub struct ExternTarget {
    pub name: Ident,
    /// Written as `externcall("name", ..)` instead of `externcall "name"(..)`.
    pub is_first_argument: bool,
}

/// `condition` or `"label": condition`
#[derive(Clone, Copy, Debug)]
pub struct CheckItem<'a> {
    pub label: Option<Ident>,
    pub condition: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Payload<'a> {
    Bare,
    Positional(&'a [Expr<'a>]),
    Named(&'a [(Ident, Expr<'a>)]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
    BitNot,
    Weak,
    Await,
    Some,
    Move,
    Share,
    Edit,
    Copy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Add,
    Sub,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicalOp {
    And,
    Or,
    Coalesce,
}

#[derive(Clone, Copy, Debug)]
pub struct BinaryOperation<'a> {
    pub op: BinaryOp,
    /// The operator.
    pub span: Span,
    pub right: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct PostfixOp<'a> {
    pub kind: PostfixOpKind<'a>,
    /// Written with `?.`.
    pub is_null_safe: bool,
    /// The member name if there is one, or else the first token.
    pub span: Span,
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum PostfixOpKind<'a> {
    Field(Sym),
    Method(Sym, &'a [Expr<'a>]),
    Call(&'a [Expr<'a>]),
    Index(&'a Expr<'a>),
    /// `?`
    Propagate,
    With(&'a [(Ident, Expr<'a>)]),
    /// A `.` or `?.` that no name follows.
    Error,
}

#[derive(Clone, Copy, Debug)]
pub struct MatchArm<'a> {
    pub patterns: &'a [Pattern<'a>],
    pub guard: Option<&'a Expr<'a>>,
    pub body: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a> {
    pub kind: PatternKind<'a>,
    /// The first token.
    pub span: Span,
    pub range: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum PatternKind<'a> {
    Wildcard,
    Literal(Literal),
    /// `if some x = ..`
    Some(Ident),
    /// A variant without its enum, a type test, or a name that binds the subject.
    Named(Path, Binders<'a>),
    /// `Enum::Variant`
    Variant(Path, Ident, Binders<'a>),
}

#[derive(Clone, Copy, Debug)]
pub enum Binders<'a> {
    Bare,
    Positional(&'a [Ident]),
    /// Pairs of field and variable.
    Named(&'a [(Ident, Ident)]),
}
