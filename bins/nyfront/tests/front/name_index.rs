use nyfront::{NameLocation, Options};

use crate::compile_source;

/// `$` marks a definition, and `^` each other name that must resolve to it.
const MARKED_SOURCES: [&str; 9] = [
    "local $x = 1 { local x = ^x print(x) } ^x = 2",
    "function f($x) { return fn() { ^x + 1 } } function g(x) { return x }",
    "function read() { return ^total } $total = 1 ^total += 2",
    "global $LIMIT = 1 function f(LIMIT) { return LIMIT } print(^LIMIT)",
    "function $f(x) { } function f() { } ^f(1) f() 1 |> ^f",
    "box $Node { next: ^Node } box Leaf from ^Node { } try { new ^Node() } catch (^Node e) { }",
    "enum $Shape { Dot } match ^Shape::Dot { ^Shape::Dot => 1 }",
    "match 1 { Integer($n) if ^n > 0 => ^n, n => n }",
    "{ function a() { ^b() } function $b() { a() } ^b() }",
];

#[test]
fn each_name_links_to_its_definition() {
    for marked in MARKED_SOURCES {
        let marks = marked.match_indices(['$', '^']).enumerate();
        let offsets: Vec<u32> = marks.map(|(count, (index, _))| (index - count) as u32).collect();
        let definition_offset = marked[..marked.find('$').unwrap()].replace('^', "").len() as u32;
        let options = Options { name_index: true, ..Options::default() };
        let index = compile_source(&marked.replace(['$', '^'], ""), &options).name_index;

        let definition = index.find_definition(0, definition_offset).expect(marked);
        assert_eq!(definition.span.start, definition_offset, "{marked}");
        let references: Vec<NameLocation> = index.find_references(definition).collect();
        let starts: Vec<u32> = references.iter().map(|name| name.span.start).collect();
        assert_eq!(starts, offsets, "{marked}");
        for name in references {
            assert_eq!(index.find_definition(0, name.span.end - 1), Some(definition), "{marked}");
            assert_eq!(index.find_definition(0, name.span.end), None, "{marked}");
        }
    }
}
