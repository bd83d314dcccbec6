"""Write one seeded program of any size in Nyash, Lua and C, for tools/scale."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple


class Fragment(NamedTuple):
    """One program fragment in each language. The field names are the file extensions."""

    nyash: str
    lua: str
    c: str


TemplateArgument = Fragment | str | int
Fragments = Iterator[Fragment]


def repeat_template(text: str) -> tuple[str, str, str]:
    return text, text, text


# Format strings for Nyash, Lua and C. Integers stay small and are never negative, so
# division, remainder and shifts mean the same in all three.
TEMPLATES: dict[str, tuple[str, str, str]] = {
    "op": repeat_template("{0} {1} {2}"),
    "wrap": repeat_template("({0} * {1} + {2}) % 1000003"),
    "shift": repeat_template("({0} >> {1}) + ({2} & 255)"),
    "div": ("{0} / {1}", "{0} // {1}", "{0} / {1}"),
    "xor": ("({0} ^ {1})", "({0} ~ {1})", "({0} ^ {1})"),
    "divides": repeat_template("{0} % {1} == 0"),
    "and": ("{0} && {1}", "{0} and {1}", "{0} && {1}"),
    "or": ("{0} || {1}", "{0} or {1}", "{0} || {1}"),
    "field": ("me.{0}", "self.{0}", "me->{0}"),
    "call": ("me.{1}({2}, {3})", "self:{1}({2}, {3})", "{0}_{1}(me, {2}, {3})"),
    "peer": ("me.peer.{1}({2}, {3})", "self.peer:{1}({2}, {3})", "{0}_{1}(me->peer, {2}, {3})"),
    "static": ("{0}.{1}({2}, {3})", "{0}.{1}({2}, {3})", "{0}_{1}({2}, {3})"),
    "join": ('{0} + "{1}" + {2}', '{0} .. "{1}" .. {2}', 'join({0}, "{1}", {2})'),
    "length": ("{0}.length()", "#{0}", "(long)strlen({0})"),
    "char_is": (
        '{0}.substring({1}, {1} + 1) == "{2}"',
        '{0}:sub({1} + 1, {1} + 1) == "{2}"',
        "{0}[{1}] == '{2}'",
    ),
    "contains": ('{0}.indexOf("{1}") >= 0', '{0}:find("{1}", 1, true)', 'strstr({0}, "{1}")'),
    "count": ("me.items.length()", "#self.items", "me->items.size"),
    "item": ("me.items.get({0})", "self.items[{0} + 1]", "me->items.at[{0}]"),
    "push": ("me.items.push({0})", "table.insert(self.items, {0})", "push(&me->items, {0});"),
    "has": ("me.index.has({0})", "self.index[{0}]", "find(me->index, {0})"),
    "get": ("me.index.get({0})", "self.index[{0}]", "find(me->index, {0})->value"),
    "put": ("me.index.set({0}, {1})", "self.index[{0}] = {1}", "put(&me->index, {0}, {1});"),
    "int": ("local {0} = {1}", "local {0} = {1}", "long {0} = {1};"),
    "text": ("local {0} = {1}", "local {0} = {1}", "const char *{0} = {1};"),
    "set": ("{0} = {1}", "{0} = {1}", "{0} = {1};"),
    "if": ("if {0} {{", "if {0} then", "if ({0}) {{"),
    "elif": ("}} else if {0} {{", "elseif {0} then", "}} else if ({0}) {{"),
    "else": ("}} else {{", "else", "}} else {{"),
    "loop": ("loop({0}) {{", "while {0} do", "while ({0}) {{"),
    "break": ("break", "break", "break;"),
    "continue": ("continue", "goto next_{0}", "continue;"),
    "label": ("", "::next_{0}::", ""),
    "return": ("return {0}", "return {0}", "return {0};"),
    "end": ("}}", "end", "}}"),
    "method": (
        "{1}(x, y) {{",
        "function {0}:{1}(x, y)",
        "long {0}_{1}({0} *me, long x, long y) {{",
    ),
    "function": ("{1}(x, y) {{", "function {0}.{1}(x, y)", "long {0}_{1}(long x, long y) {{"),
    "static_box": ("static box {0} {{", "{0} = {{}}", ""),
    "end_box": ("}}\n", "", ""),
    "box": (
        (
            "box {0} {{\n  {1}\n  {2}\n  name\n  items\n  index\n  peer\n\n  birth(x, peer) {{\n"
            '    me.{1} = x\n    me.{2} = {3}\n    me.name = "{0}"\n    me.items = new ArrayBox()\n'
            "    me.index = new MapBox()\n    me.peer = peer\n  }}"
        ),
        (
            "{0} = {{}}\n{0}.__index = {0}\nfunction {0}.new(x, peer)\n"
            '  return setmetatable({{{1} = x, {2} = {3}, name = "{0}", items = {{}}, '
            "index = {{}},\n"
            "    peer = peer}}, {0})\nend"
        ),
        (
            "typedef struct {{\n  Scored base;\n  long {1}, {2};\n  const char *name;\n"
            "  Array items;\n  Entry *index;\n  void *peer;\n}} {0};\n"
            "long {0}_score(void *self, long x, long y);\n{0} *{0}_new(long x, void *peer) {{\n"
            "  {0} *me = malloc(sizeof *me);\n"
            '  *me = ({0}){{{{{0}_score}}, x, {3}, "{0}", {{0}}, NULL, peer}};\n  return me;\n}}'
        ),
    ),
    "score": (
        "score(x, y) {{",
        "function {0}:score(x, y)",
        "long {0}_score(void *self, long x, long y) {{\n  {0} *me = self;",
    ),
    "null": ("null", "nil", "NULL"),
    "list": ("local all = new ArrayBox()", "local all = {{}}", "Scored *all[{0}];"),
    "enlist": (
        "local u{0} = new {1}(x + {0}, {2})\n    all.push(u{0})",
        "local u{0} = {1}.new(x + {0}, {2})\n    table.insert(all, u{0})",
        "{1} *u{0} = {1}_new(x + {0}, {2});\n    all[{0}] = &u{0}->base;",
    ),
    "dispatch": (
        "all.get(i).score(acc, y)",
        "all[i + 1]:score(acc, y)",
        "all[i]->score(all[i], acc, y)",
    ),
    # The first value comes from the command line, so that no compiler can fold the program away.
    "main": (
        "static box Main {{\n  main(args) {{\n    local acc = args.length()",
        "local acc = #arg",
        "int main(int argc, char **argv) {{\n    long acc = argc - 1;",
    ),
    "end_main": (
        "    print(acc)\n    return 0\n  }}\n}}",
        "print(acc)",
        '    printf("%ld\\n", acc);\n}}',
    ),
}

C_PRELUDE = r"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef struct { long (*score)(void *, long, long); } Scored;
typedef struct { long size, *at; } Array;
typedef struct Entry { const char *key; long value; struct Entry *next; } Entry;
static void push(Array *a, long value) {
  a->at = realloc(a->at, (a->size + 1) * sizeof(long));
  a->at[a->size++] = value;
}
static Entry *find(Entry *e, const char *key) {
  while (e && strcmp(e->key, key)) e = e->next;
  return e;
}
static void put(Entry **map, const char *key, long value) {
  Entry *e = find(*map, key);
  if (!e) {
    e = malloc(sizeof *e);
    *e = (Entry){key, 0, *map};
    *map = e;
  }
  e->value = value;
}
static const char *join(const char *a, const char *b, long n) {
  char *text = malloc(strlen(a) + strlen(b) + 21);
  sprintf(text, "%s%s%ld", a, b, n);
  return text;
}"""
HELLO_WORLD = Fragment(
    'static box Main {\n  main() {\n    print("hello")\n    return 0\n  }\n}',
    'print("hello")',
    '#include <stdio.h>\nint main(void) { puts("hello"); }',
)
NOUNS = [
    "Account",
    "Cache",
    "Order",
    "Parser",
    "Queue",
    "Report",
    "Route",
    "Sensor",
    "Stock",
    "Ticket",
]
VERBS = [
    "adjust",
    "apply",
    "audit",
    "blend",
    "merge",
    "rank",
    "review",
    "settle",
    "tally",
    "update",
    "weigh",
]
FIELDS = ["balance", "cursor", "level", "limit", "offset", "total"]


def render_template(template_name: str, *parts: TemplateArgument) -> Fragment:
    return Fragment(
        *(
            template.format(*(part[n] if isinstance(part, Fragment) else part for part in parts))
            for n, template in enumerate(TEMPLATES[template_name])
        )
    )


def indent_lines(*body: Fragment) -> Fragments:
    return (Fragment(*(text and f"  {text}" for text in line)) for line in body)


def render_block(head: Fragment, *body: Fragment) -> Fragments:
    yield head
    yield from indent_lines(*body)
    yield render_template("end")


def render_checksum_update(value: TemplateArgument) -> Fragment:
    """Return the statement that mixes `value` into the checksum."""
    return render_template("set", "acc", render_template("wrap", "acc", 31, value))


def render_method(head: Fragment, *body: Fragment) -> Fragments:
    """Return a method that computes a checksum and returns it."""
    return indent_lines(
        *render_block(
            head, render_template("int", "acc", "x"), *body, render_template("return", "acc")
        )
    )


Callee = tuple[str, str, str]  # the call's template name, the box, the method


@dataclass
class MethodGenerator:
    """Generates the random body of one method. It is static when it has no fields."""

    rng: random.Random
    fields: Sequence[str] = ()
    callees: Sequence[Callee] = ()
    name_counter: Iterator[int] = field(default_factory=count)

    def generate_body(self) -> list[Fragment]:
        return list(self.generate_statements(["acc", "x", "y"], depth=0))

    def generate_statements(self, int_variables: list[str], depth: int) -> Fragments:
        int_variables = list(int_variables)  # variables declared here are scoped to the block
        generators = [self.generate_declaration, self.generate_assignment]
        generators += [self.generate_branch, self.generate_loop] if depth < 2 else []
        generators += (
            [self.generate_array_access, self.generate_map_access, self.generate_string_access]
            if self.fields and depth < 2
            else []
        )
        generators += [self.generate_call] * 3 if self.callees else []
        for _ in range(self.rng.randint(1, 2) if depth else self.rng.randint(2, 4)):
            yield from self.rng.choice(generators)(int_variables, depth)

    def generate_name(self, prefix: str) -> str:
        return f"{prefix}{next(self.name_counter)}"

    def generate_atom(self, int_variables: list[str]) -> TemplateArgument:
        if self.fields and self.rng.random() < 0.3:
            return render_template("field", self.rng.choice(self.fields))
        return self.rng.choice(int_variables)

    def generate_value(self, int_variables: list[str]) -> Fragment:
        a, b, k = (
            self.generate_atom(int_variables),
            self.generate_atom(int_variables),
            self.rng.randint(2, 97),
        )
        return self.rng.choice(
            [
                render_template("wrap", a, k, b),
                render_template("div", a, k),
                render_template("xor", a, k),
                render_template("shift", a, k % 8, b),
            ]
        )

    def generate_condition(self, int_variables: list[str]) -> Fragment:
        a = render_template("divides", self.generate_atom(int_variables), self.rng.randint(2, 5))
        b = render_template(
            "op",
            self.generate_atom(int_variables),
            self.rng.choice(["<", ">="]),
            self.generate_value(int_variables),
        )
        return self.rng.choice([a, b, render_template("and", a, b), render_template("or", a, b)])

    def generate_declaration(self, int_variables: list[str], depth: int) -> Fragments:
        name = self.generate_name("v")
        yield render_template("int", name, self.generate_value(int_variables))
        yield render_checksum_update(name)
        int_variables.append(name)

    def generate_assignment(self, int_variables: list[str], depth: int) -> Fragments:
        target = render_template("field", self.rng.choice(self.fields)) if self.fields else "acc"
        yield render_template(
            "set", target, render_template("wrap", target, 7, self.generate_value(int_variables))
        )

    def generate_call(self, int_variables: list[str], depth: int) -> Fragments:
        yield render_checksum_update(
            render_template(
                *self.rng.choice(self.callees), "acc", self.generate_value(int_variables)
            )
        )

    def generate_branch(self, int_variables: list[str], depth: int) -> Fragments:
        heads = [render_template("if", self.generate_condition(int_variables))]
        heads += [render_template("elif", self.generate_condition(int_variables))] * (
            self.rng.random() < 0.3
        )
        heads += [render_template("else")] * (self.rng.random() < 0.5)
        for head in heads:
            yield head
            yield from indent_lines(*self.generate_statements(int_variables, depth + 1))
        if self.rng.random() < 0.2:
            yield from indent_lines(render_template("return", "acc"))
        yield render_template("end")

    def generate_counted_loop(self, i: str, limit: TemplateArgument, *body: Fragment) -> Fragments:
        yield render_template("int", i, 0)
        yield from render_block(
            render_template("loop", render_template("op", i, "<", limit)),
            *body,
            render_template("set", i, f"{i} + 1"),
        )

    def generate_loop(self, int_variables: list[str], depth: int) -> Fragments:
        i, exit_statement = self.generate_name("i"), self.rng.choice(["", "break", "continue"])
        body = [render_template("set", i, f"{i} + 1")]
        if exit_statement:
            body += render_block(
                render_template("if", self.generate_condition([*int_variables, i])),
                render_template(exit_statement, i),
            )
        body += self.generate_statements([*int_variables, i], depth + 1)
        yield render_template("int", i, 0)
        yield from render_block(
            render_template("loop", f"{i} < {self.rng.randint(2, 5)}"),
            *body,
            render_template("label", i),
        )

    def generate_array_access(self, int_variables: list[str], depth: int) -> Fragments:
        yield render_template("push", self.generate_value(int_variables))
        i = self.generate_name("i")
        yield from self.generate_counted_loop(
            i, render_template("count"), render_checksum_update(render_template("item", i))
        )

    def generate_map_access(self, int_variables: list[str], depth: int) -> Fragments:
        key, slot = (
            self.generate_name("key"),
            render_template("op", self.generate_atom(int_variables), "%", 3),
        )
        yield render_template(
            "text", key, render_template("join", render_template("field", "name"), "/", slot)
        )
        yield from render_block(
            render_template("if", render_template("has", key)),
            render_checksum_update(render_template("get", key)),
        )
        yield render_template("put", key, self.generate_value(int_variables))

    def generate_string_access(self, int_variables: list[str], depth: int) -> Fragments:
        text, i, digit = self.generate_name("text"), self.generate_name("i"), self.rng.randint(0, 9)
        yield render_template(
            "text",
            text,
            render_template(
                "join", render_template("field", "name"), ":", self.generate_atom(int_variables)
            ),
        )
        if self.rng.random() < 0.5:
            yield from render_block(
                render_template("if", render_template("contains", text, digit)),
                render_checksum_update(render_template("length", text)),
            )
        else:
            test = render_block(
                render_template("if", render_template("char_is", text, i, digit)),
                render_checksum_update(i),
            )
            yield from self.generate_counted_loop(i, render_template("length", text), *test)


def generate_module(rng: random.Random, number: int) -> Fragments:
    """Generate three boxes that share an interface, and a static box that builds and scores them.

    Only first methods and `mix` are called from other methods, and they call nothing, so the
    running time is small and linear in the program size.
    """
    static = f"Module{number}"
    boxes = [f"{noun}{number}" for noun in rng.sample(NOUNS, 3)]
    shared: list[Callee] = [("static", f"Module{rng.randrange(number)}", "mix")] if number else []
    peer: list[Callee] = []
    for box in boxes:
        fields, verbs = rng.sample(FIELDS, 2), rng.sample(VERBS, rng.randint(2, 3))
        yield render_template("box", box, *fields, rng.randint(1, 999))
        for verb in verbs:
            callees = [] if verb == verbs[0] else [("call", box, verbs[0]), *peer, *shared]
            yield from render_method(
                render_template("method", box, verb),
                *MethodGenerator(rng, fields, callees).generate_body(),
            )
        calls = [
            render_checksum_update(render_template("call", box, verb, "acc", "y")) for verb in verbs
        ]
        yield from render_method(
            render_template("score", box),
            *calls,
            *(render_checksum_update(render_template("field", f)) for f in fields),
        )
        yield render_template("end_box")
        peer = [("peer", box, verbs[0])]

    yield render_template("static_box", static)
    yield from render_method(
        render_template("function", static, "mix"), *MethodGenerator(rng).generate_body()
    )
    yield from render_method(
        render_template("function", static, "run"),
        render_template("list", len(boxes)),
        *(
            render_template("enlist", n, b, f"u{n - 1}" if n else render_template("null"))
            for n, b in enumerate(boxes)
        ),
        *MethodGenerator(rng).generate_counted_loop(
            "i", len(boxes), render_checksum_update(render_template("dispatch"))
        ),
        render_checksum_update(render_template("static", static, "mix", "acc", "y")),
    )
    yield render_template("end_box")


def generate_sources(output_directory: Path, min_line_count: int, seed: int) -> int:
    """Write main.nyash, main.lua and main.c; return the Nyash line count.

    A `min_line_count` of 0 selects hello world.
    The text is streamed, because a child's peak RSS is never reported below this script's.
    """
    with ExitStack() as stack:
        files = [
            stack.enter_context((output_directory / f"main.{extension}").open("w"))
            for extension in Fragment._fields
        ]

        def write_fragments(*fragments: Fragment) -> int:
            for fragment in fragments:
                for file, text in zip(files, fragment):
                    file.write(text and f"{text}\n")
            return sum(fragment.nyash.count("\n") + 1 for fragment in fragments if fragment.nyash)

        if not min_line_count:
            return write_fragments(HELLO_WORLD)
        rng, module_count, total = (
            random.Random(seed),
            0,
            write_fragments(Fragment("", "", C_PRELUDE)),
        )
        while total + module_count < min_line_count:
            total += write_fragments(*generate_module(rng, module_count))
            module_count += 1
        runs = [
            render_checksum_update(render_template("static", f"Module{n}", "run", "acc", n))
            for n in range(module_count)
        ]
        return total + write_fragments(
            render_template("main"),
            *indent_lines(*indent_lines(*runs)),
            render_template("end_main"),
        )
