//! The expected output for each construct.

use ny_fmt::{format_named_source, format_source};

use crate::properties::format_and_verify;

#[track_caller]
fn assert_formats(text: &str, expected: &str) {
    assert_eq!(format_and_verify(text, text).as_deref(), Some(expected), "input: {text}");
}

/// Asserts that each one-line input has the expected output.
#[track_caller]
fn assert_lines(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_formats(text, &format!("{expected}\n"));
    }
}

/// Asserts that `expected` is the output for any indentation of its lines.
#[track_caller]
fn assert_indents(expected: &str) {
    for indent in ["", "\t   "] {
        let lines = expected.lines().flat_map(|line| [indent, line.trim_start(), "\n"]);
        assert_formats(&lines.collect::<String>(), &format!("{}\n", expected.trim()));
    }
}

#[test]
fn operators() {
    assert_lines(&[
        ("x=a+b*-c", "x = a + b * -c"),
        ("x+=a-1- - 2", "x += a - 1 - -2"),
        ("x=! a&&~ b<<2>=c", "x = !a && ~b << 2 >= c"),
        ("x=not(a)or(b)", "x = not (a) or (b)"),
        ("x=a?b:c?(d):[e]", "x = a ? b : c ? (d) : [e]"),
        ("x=a ?. b??f (c ?) ?", "x = a?.b ?? f(c?)?"),
        ("x=a|>f|>o . m (1)", "x = a |> f |> o.m(1)"),
        ("f ( a [ 0 ] ,5 . abs ( ) , ) ;g()", "f(a[0], 5.abs(),); g()"),
        ("f(a b)", "f(a b)"),
    ]);
}

#[test]
fn contextual_keywords_keep_their_meaning() {
    assert_lines(&[
        ("x=some  -1", "x = some -1"),
        ("x=some-1", "x = some - 1"),
        ("x=some --y", "x = some --y"),
        ("x=weak  (y)", "x = weak (y)"),
        ("x=weak(y)", "x = weak(y)"),
        ("x=take (y)", "x = take(y)"),
        ("x=match[0]", "x = match[0]"),
        ("guard(x)", "guard(x)"),
        ("guard(x)else{return}", "guard (x) else { return }"),
        ("x.catch (e)", "x.catch(e)"),
    ]);
}

#[test]
fn types() {
    assert_lines(&[
        ("local a :Map < K,List < V > > =b<c", "local a: Map<K, List<V>> = b < c"),
        ("local a:List<T>=b", "local a: List<T> = b"),
        ("local a:T [ ] ? =new a . B < T > ( )", "local a: T[]? = new a.B<T>()"),
        ("local f:fn (take T) :U", "local f: fn(take T): U"),
        ("x=c?fn(a:T):U{a}:g", "x = c ? fn(a: T): U { a } : g"),
    ]);
}

#[test]
fn literals() {
    assert_lines(&[
        ("x={ a :1,b:{ } }", "x = {a: 1, b: {}}"),
        (r#"x=%{ "a"=>( { k:1 } ) }"#, r#"x = %{"a" => ({k: 1})}"#),
        ("x=P{a:1,b} with{a:2}", "x = P { a: 1, b } with { a: 2 }"),
        (
            "x=[P{ },E :: V{a:1},E::W (1),new B{a:1}]",
            "x = [P {}, E::V { a: 1 }, E::W(1), new B { a: 1 }]",
        ),
        ("x={local a=1;a}", "x = { local a = 1; a }"),
        (r#"x=check"t"{"a":b}"#, r#"x = check "t" { "a": b }"#),
        (
            "x=match(y){1|- 2=>a,V{f:g}if g=>{}_=>b}",
            "x = match (y) { 1 | -2 => a, V { f: g } if g => { } _ => b }",
        ),
    ]);
}

#[test]
fn statements() {
    assert_lines(&[
        ("if(a){}else if b{return(c)}", "if (a) { } else if b { return (c) }"),
        ("loop (a<b){break}", "loop(a < b) { break }"),
        ("loop(a)<b{break}", "loop (a) < b { break }"),
        ("while(a){}", "while (a) { }"),
        ("loop i in 0 .. n+1{}", "loop i in 0..n + 1 { }"),
        ("for(k,v in m){}", "for (k, v in m) { }"),
        ("try{f()}catch(T e){}cleanup{}", "try { f() } catch (T e) { } cleanup { }"),
        ("@ x=f()catch(e){0}", "@x = f() catch (e) { 0 }"),
        ("x=1 y=2;if a{}return", "x = 1  y = 2; if a { } return"),
        ("using a . b-c  as  d", "using a.b-c as d"),
    ]);
}

#[test]
fn declarations() {
    assert_lines(&[
        ("box A < T >from B,C{x:T=1,get p:T=>1}", "box A<T> from B, C { x: T = 1, get p: T => 1 }"),
        ("box A{transition E::X->E::Y by m}", "box A { transition E::X -> E::Y by m }"),
        ("box A{a b m(){a b}}", "box A { a  b  m() { a  b } }"),
        ("enum E{A (T),B{f:T}}", "enum E { A(T), B { f: T } }"),
        ("static const T:u8[]=[ 1,-2 ]", "static const T: u8[] = [1, -2]"),
        (
            "@ rune Hint (a-b) function f (a)requires(a){}",
            "@rune Hint(a-b) function f(a) requires (a) { }",
        ),
    ]);
}

#[test]
fn indents_declarations() {
    assert_indents(
        r#"
extern "m" {
  function cos(x: f64): f64
  function sin(x: f64): f64
}
record R {
  a: T
  invariant a > 0
}
box A
  from B {
  init {
    a
    weak b
  }
  @rune Inline
  m(a,
    b) {
    return a
  }
  n(a)
    requires a > 0
  {
    return a
  }
}"#,
    );
}

#[test]
fn indents_continuation_lines() {
    assert_indents(
        "
local a = 1,
  b = c +
  d
fini { f() }
if a
  && b {
  print(a +
    b)
}
else {
  items
    // Doubles.
    .map(fn(x) {
      x * 2
    })
    .join()
}
run(fn() {
  f([
    1,
    a
      ? b
      : c
  ], {
    k: 1
  })
})
try
{
  f()
}
catch (e)
{
  x = match e {
    1 =>
      a
    _ => b
  }
}",
    );
}

#[test]
fn keeps_significant_line_breaks() {
    assert_indents("f\n(a)\n[b]\nx = g()?\nreturn\nx");
    assert_indents("x = a\n  -b\n  - c");
}

#[test]
fn blank_lines() {
    assert_formats("\n\nif a {\n\n  b  \n\n \n\n  c\n\n}\n\n\n", "if a {\n  b\n\n  c\n}\n");
    assert_formats(" \n\t\n", "");
    assert_formats("", "");
}

#[test]
fn comments() {
    assert_indents("if a { // one\n  # two\n  b\n\n  // three\n}\n// four\nelse { }\n// five");
    assert_lines(&[
        ("f( /*a*/b/*c*/ ,d/*e*/)//f  ", "f(/*a*/ b /*c*/, d /*e*/) //f"),
        ("{\n/*\n * a \n\n */\n}", "{\n  /*\n   * a\n\n   */\n}"),
        ("{\n    /* a\n b */\n}", "{\n  /* a\n b */\n}"),
    ]);
}

#[test]
fn aligned_trailing_comments_stay_aligned() {
    assert_lines(&[
        ("a // 1\nbcd // 2", "a // 1\nbcd // 2"),
        ("a       // 1\n'猫'    // 2\n\nb       // 3", "a    // 1\n'猫' // 2\n\nb // 3"),
    ]);
}

#[test]
fn strings_are_unchanged() {
    for string in ["'a  \n\n\n\t b'", r##"r#"a" //b"#"##, "f\"{ a+f'{b :>4}' /* c */ }  \n {{\""] {
        assert_formats(&format!("{{\nx={string}\n}}"), &format!("{{\n  x = {string}\n}}\n"));
    }
}

#[test]
fn keeps_the_shebang_byte_order_mark_and_line_endings() {
    assert_formats("#!/usr/bin/env ny\nx=1", "#!/usr/bin/env ny\nx = 1\n");
    assert_formats("\u{feff}x=1", "\u{feff}x = 1\n");
    assert_formats("x='a\r\nb' \r\ny=1\n", "x = 'a\r\nb'\r\ny = 1\r\n");
    assert_formats("x=1\ny=1\r\n", "x = 1\ny = 1\n");
    assert_formats("x=1\ry=1", "x = 1\ry = 1\r");
    assert_formats("x=1\ny='\r\r\n'", "x = 1\r\ny = '\r\r\n'\r\n");
}

#[test]
fn reports_syntax_errors() {
    let error = format_named_source("a.nyash", "x = 1\nlocal = 2").unwrap_err();
    assert!(error.to_string().contains("a.nyash:2:7"), "{error}");
    for text in ["}", "f(", "'a", "/*", "f'{", "x = \0", &"(".repeat(100_000)] {
        assert!(format_source(text).is_err(), "input: {text}");
    }
}
