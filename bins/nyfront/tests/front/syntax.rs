//! The syntax tree keeps what a formatter and an editor need.

use std::assert_matches;

use nyfront::DiagnosticCollector;
use nyfront::source::{SourceFile, Span};
use nyfront::syntax::ast::*;
use nyfront::syntax::symbol::SymbolTable;
use nyfront::syntax::{Arena, parse_file};

/// Parses `text`, and asserts that it has `error_count` diagnostics.
fn parse_text<'a>(arena: &'a Arena, text: &str, error_count: usize) -> File<'a> {
    let source = SourceFile::new("test.nyash".into(), text.into()).unwrap();
    let mut collector = DiagnosticCollector::default();
    let file = parse_file(&source, &mut SymbolTable::new(arena), &mut collector);
    let (diagnostics, _) = collector.finish();
    assert_eq!(diagnostics.len(), error_count, "{diagnostics:#?}");
    file
}

fn slice_text(text: &str, span: Span) -> &str {
    &text[span.start as usize..span.end as usize]
}

fn get_statements<'a>(function: &Function<'a>) -> &'a [Stmt<'a>] {
    let FunctionBody::Block(block) = function.body else { panic!("expected a block body") };
    block.statements
}

#[test]
fn items_are_in_source_order_with_exact_ranges() {
    let items = [
        "using a.b as 猫",
        "@rune Hint(inline)",
        "type Grid = Array<Array<i64>>",
        "brand Id: i64",
        "global count = 1 + 2",
        "record Point<T> { x: T invariant x > 0 }",
        "enum Shape { Dot, Circle(i64), Line { length: i64 } }",
        "static const TABLE: u8[] = [1, 2]",
        "static function Point.origin() { } catch { }",
        "interface box Named { name(): String }",
        "if count { }",
        "local file = 1 fini { }",
        "context depth = 1 { co { } }",
        "(count + 1).abs() catch (e) { }",
    ];
    let (arena, text) = (Arena::new(), items.join(" ;\n"));
    let file = parse_text(&arena, &text, 0);
    let actual: Vec<_> = file.items.iter().map(|item| slice_text(&text, item.range)).collect();
    assert_eq!(actual, items);
}

#[test]
fn signatures_keep_types_and_contracts() {
    let text =
        "function f(a: m.Map<K, List<V>>[], b): i64 requires a != null uses io ensures b { }";
    let arena = Arena::new();
    let item = parse_text(&arena, text, 0).items[0];
    let ItemKind::Function(Function { signature, .. }) = item.kind else { panic!("{item:?}") };
    let map = signature.parameters[0].declared_type.unwrap();
    assert_eq!(slice_text(text, map.range), "m.Map<K, List<V>>[]");
    assert_eq!(slice_text(text, map.arguments.unwrap()[1].range), "List<V>");
    assert_matches!(signature.parameters[1].declared_type, None);
    assert_eq!(slice_text(text, signature.return_type.unwrap().range), "i64");
    assert_matches!(
        signature.contracts,
        [Contract::Requires(condition), Contract::Uses([_]), Contract::Ensures(_)]
            if slice_text(text, condition.range) == "a != null"
    );
}

#[test]
fn members_keep_modifiers_and_sugar() {
    let text = "box B {
  init { a, weak b }
  public override run() { }
  size: i64 => 1
  { 2 } as once cached: i64
  delegate a exposes { get as fetch }
  invariant me.a != null
  transition S::A -> S::B by run
}";
    let arena = Arena::new();
    let item = parse_text(&arena, text, 0).items[0];
    let ItemKind::Box(declaration) = item.kind else { panic!("{item:?}") };
    assert_eq!(declaration.members[1].modifiers.len(), 2);
    let kinds: Vec<_> = declaration.members.iter().map(|member| member.kind).collect();
    assert_matches!(
        kinds[..],
        [
            MemberKind::FieldList(_, [_, Field { is_weak: true, .. }]),
            MemberKind::Method(_),
            MemberKind::Property(Property {
                getter: Function { body: FunctionBody::Expr(_), .. },
                ..
            }),
            MemberKind::Property(Property { is_block_first: true, .. }),
            MemberKind::Delegate(_, [ExposedMethod { alias: Some(_), .. }]),
            MemberKind::Invariant(_),
            MemberKind::Transition(_),
        ]
    );
}

#[test]
fn expression_ranges_include_parentheses() {
    let (arena, text) = (Arena::new(), "(a + b) * f(c)[0]");
    let statement = parse_text(&arena, text, 0).statements().next().unwrap();
    let StmtKind::Expr(product) = statement.kind else { panic!("{statement:?}") };
    let ExprKind::Binary(sum, [multiplication]) = product.kind else { panic!("{product:?}") };
    let actual = [product, sum, &multiplication.right]
        .map(|expr| (slice_text(text, expr.range), expr.is_parenthesized()));
    assert_eq!(actual, [(text, false), ("(a + b)", true), ("f(c)[0]", false)]);
}

#[test]
fn interpolated_strings_have_parts_with_exact_spans() {
    let text = r#"f"é{{ {a ? m["}"] : E::V}\u{41}{r?:*>8,.2}{f'{x::^3}'}""#;
    let arena = Arena::new();
    let statement = parse_text(&arena, text, 0).statements().next().unwrap();
    let StmtKind::Expr(Expr { kind: ExprKind::Interpolation(parts), .. }) = statement.kind else {
        panic!("{statement:?}")
    };
    let spans = parts.iter().flat_map(|part| match *part {
        InterpolationPart::Text(text) => [Some(text.span), None],
        InterpolationPart::Value(value, spec) => [Some(value.range), spec.map(|it| it.span)],
    });
    let actual: Vec<_> = spans.flatten().map(|span| slice_text(text, span)).collect();
    assert_eq!(actual, ["é{{ ", r#"a ? m["}"] : E::V"#, r"\u{41}", "r?", ":*>8,.2", "f'{x::^3}'"]);
}

#[test]
fn a_malformed_interpolated_string_has_one_error() {
    let literals = [
        "f\"a",
        "f\"{a\"",
        "f\"{a",
        "f\"{a:>4\"",
        "f\"a}\"",
        "f\"{}\"",
        "f\"{a b}\"",
        "f\"{a +}\"",
        r#"f"{m[\"k\"]}""#,
        "f\"{f'{a'}\"",
        "f\"\\",
    ];
    for literal in literals {
        parse_text(&Arena::new(), &format!("print({literal})\nprint(1)"), 1);
    }
}

#[test]
fn a_missing_operand_or_member_keeps_its_statement() {
    let text = "{\n  print(items.)\n  local sum = 1 +\n  local last =\n}";
    let arena = Arena::new();
    let block = parse_text(&arena, text, 3).statements().next().unwrap();
    let StmtKind::Block(Block { statements: [call, sum, last], .. }) = block.kind else {
        panic!("{block:?}")
    };
    let StmtKind::Expr(Expr { kind: ExprKind::Postfix(_, [call]), .. }) = call.kind else {
        panic!("{call:?}")
    };
    assert_matches!(
        call.kind,
        PostfixOpKind::Call([Expr {
            kind: ExprKind::Postfix(_, [PostfixOp { kind: PostfixOpKind::Error, .. }]),
            ..
        }])
    );
    assert_matches!(
        (sum.kind, slice_text(text, sum.range)),
        (StmtKind::Local(..), "local sum = 1 +")
    );
    assert_matches!(
        last.kind,
        StmtKind::Local([Binding { initializer: Some(Expr { kind: ExprKind::Error, .. }), .. }], _)
    );
}

#[test]
fn comments_are_in_a_side_table() {
    let (arena, text) = (Arena::new(), "#!ny\nprint('// text') /* a\nb */ // end");
    let comments = parse_text(&arena, text, 0).comments;
    let actual: Vec<_> = comments.iter().map(|it| (it.kind, slice_text(text, it.span))).collect();
    let (line, block) = (CommentKind::Line, CommentKind::Block);
    assert_eq!(actual, [(line, "#!ny"), (block, "/* a\nb */"), (line, "// end")]);
}

#[test]
fn syntax_errors_become_error_nodes_between_valid_siblings() {
    let text = "record R { x }\nbox B {\n  a = *\n  run() {\n    local = 1\n    return 2\n  }\n}";
    let arena = Arena::new();
    let items = parse_text(&arena, text, 3).items;
    let [Item { kind: ItemKind::Error, range }, Item { kind: ItemKind::Box(declaration), .. }] =
        items
    else {
        panic!("{items:?}")
    };
    assert_eq!(slice_text(text, *range), "record R { x }");
    let [field, Member { kind: MemberKind::Method(method), .. }] = declaration.members else {
        panic!("{declaration:?}")
    };
    assert_matches!((field.kind, slice_text(text, field.range)), (MemberKind::Error, "a = *"));
    assert_matches!(
        get_statements(method),
        [Stmt { kind: StmtKind::Error, range, .. }, Stmt { kind: StmtKind::Return(_), .. }]
            if slice_text(text, *range) == "local = 1"
    );
}
