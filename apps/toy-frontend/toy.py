"""Compiles a toy language to MIR v0.5: python3 toy.py PROGRAM.toy > program.json"""

import ast
import json
import sys
from pathlib import Path

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
TYPES = {int: "i64", float: "f64", str: {"kind": "handle", "box_type": "StringBox"}}


class Compiler:
    """Builds one function. `variables` maps each name to its current SSA value."""

    def __init__(self) -> None:
        self.blocks: list[list[dict[str, object]]] = [[]]
        self.current_block = 0
        self.value_count = 0
        self.variables: dict[str, int] = {}

    def create_block(self) -> int:
        self.blocks.append([])
        return len(self.blocks) - 1

    def emit_instruction(self, op: str, **fields: object) -> None:
        self.blocks[self.current_block].append({"op": op, **fields})

    def emit_value(self, op: str, **fields: object) -> int:
        self.value_count += 1
        self.emit_instruction(op, dst=self.value_count, **fields)
        return self.value_count

    def compile_expression(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(value) if type(value) in TYPES:
                return self.emit_value("const", value={"type": TYPES[type(value)], "value": value})
            case ast.Name(name) if name in self.variables:
                return self.variables[name]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in OPERATORS
            ):
                kind = "binop" if isinstance(node, ast.BinOp) else "compare"
                lhs, rhs = self.compile_expression(left), self.compile_expression(right)
                pos = [0, node.lineno, node.col_offset + 1]
                return self.emit_value(
                    kind, operation=OPERATORS[type(op)], lhs=lhs, rhs=rhs, pos=pos
                )
        sys.exit(f"line {node.lineno}: cannot compile `{ast.unparse(node)}`")

    def compile_statements(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    self.variables[name] = self.compile_expression(value)
                case ast.Expr(ast.Call(ast.Name("print"), [value], [])):
                    self.emit_instruction(
                        "externcall", func="print", args=[self.compile_expression(value)]
                    )
                case ast.If(test, then, otherwise):
                    self.compile_if(test, then, otherwise)
                case ast.While(test, body, []):
                    self.compile_while(test, body)
                case _:
                    sys.exit(f"line {node.lineno}: cannot compile this statement")

    def emit_branch(self, test: ast.expr) -> tuple[int, int]:
        then, otherwise = self.create_block(), self.create_block()
        self.emit_instruction(
            "branch", cond=self.compile_expression(test), then=then, **{"else": otherwise}
        )
        return then, otherwise

    def emit_jump(self, target: int, incoming: dict[str, list[list[int]]]) -> None:
        """Terminates the current block, and adds its input to each phi of `target`."""
        for name, pairs in incoming.items():
            pairs.append([self.variables[name], self.current_block])
        self.emit_instruction("jump", target=target)

    def start_join_block(self, block: int, incoming: dict[str, list[list[int]]]) -> None:
        """Starts `block` with a phi for each variable. Later jumps may add inputs."""
        self.current_block = block
        self.variables = {
            name: self.emit_value("phi", incoming=incoming[name]) for name in incoming
        }

    def compile_if(self, test: ast.expr, *arms: list[ast.stmt]) -> None:
        before, end = self.variables, self.create_block()
        incoming: dict[str, list[list[int]]] = {name: [] for name in before}
        for block, arm in zip(self.emit_branch(test), arms, strict=True):
            self.current_block, self.variables = block, dict(before)
            self.compile_statements(arm)
            self.emit_jump(end, incoming)
        self.start_join_block(end, incoming)

    def compile_while(self, test: ast.expr, body: list[ast.stmt]) -> None:
        header = self.create_block()
        incoming: dict[str, list[list[int]]] = {name: [] for name in self.variables}
        self.emit_jump(header, incoming)
        self.start_join_block(header, incoming)
        at_header = dict(self.variables)
        self.current_block, end = self.emit_branch(test)
        self.compile_statements(body)
        self.emit_jump(header, incoming)
        self.current_block, self.variables = end, at_header


def main(path: str) -> None:
    compiler = Compiler()
    compiler.compile_statements(ast.parse(Path(path).read_bytes(), path).body)
    compiler.emit_instruction("ret")
    blocks = [{"id": index, "instructions": code} for index, code in enumerate(compiler.blocks)]
    functions = [{"name": "main", "blocks": blocks}]
    print(json.dumps({"schema_version": "0.5", "files": [path], "functions": functions}))


if __name__ == "__main__":
    main(sys.argv[1])
