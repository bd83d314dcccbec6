let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

// Instructions double as node kinds. A node's children are a, b and c, or a block's list.
const ADD = 0, SUBTRACT = 1, MULTIPLY = 2, DIVIDE = 3, REMAINDER = 4, LESS = 5, GREATER = 6, EQUAL = 7,
  AND = 9, OR = 10, NEGATE = 11, NOT = 12, PUSH = 13, GET = 14, SET = 15, LOAD = 16, STORE = 17, PRINT = 18,
  JUMP = 19, JUMP_IF_ZERO = 20, CALL = 21, RETURN = 22, LET = 23, IF = 24, WHILE = 25, BLOCK = 26;
const MODULUS = 10007;
const spellings = ["+", "-", "*", "/", "%", "<", ">", "==", "!=", "&&", "||"];
const precedences = [5, 5, 6, 6, 6, 4, 4, 3, 3, 2, 1];
const operators = new Map(spellings.map((text, op) => [text, op]));

const unary = (op, value) => (op === NEGATE ? (MODULUS - value) % MODULUS : value === 0 ? 1 : 0);
function binary(op, a, b) {
  switch (op) {
    case ADD: return (a + b) % MODULUS;
    case SUBTRACT: return (a - b + MODULUS) % MODULUS;
    case MULTIPLY: return a * b % MODULUS;
    case DIVIDE: return b === 0 ? 0 : (a / b) | 0;
    case REMAINDER: return b === 0 ? 0 : a % b;
    case LESS: return a < b ? 1 : 0;
    case GREATER: return a > b ? 1 : 0;
    case EQUAL: return a === b ? 1 : 0;
    default: return a !== b ? 1 : 0;
  }
}
function zeros(count) {
  const list = [];
  for (let i = 0; i < count; i++) list.push(0);
  return list;
}
const output = (world, value) => { world.digest = (world.digest * 31 + value) % 1000003; };

class Generator {
  text = ""; names = []; nameCount = 0; mayCall = false;
  program() {
    for (let index = 0; index < 8; index++) {
      this.names = ["a", "b"];
      this.mayCall = index >= 3;
      this.text += `# generated\nfn f${index}(a, b) {\n`;
      this.statements(2);
      this.enclosed("return ", 2, ";\n}\n");
    }
    return this.text;
  }
  knownName() { return this.names[below(this.names.length)]; }
  statements(depth) { for (let n = 2 + below(4); n > 0; n--) this.statement(depth); }
  block(depth, last) {
    const visible = this.names.length;
    this.text += " {\n";
    this.statements(depth);
    this.text += last + "}\n";
    while (this.names.length > visible) this.names.pop();
  }
  statement(depth) {
    const choice = below(depth > 0 ? 8 : 6);
    if (choice < 2) {
      const name = "v" + ++this.nameCount;
      this.enclosed(`let ${name} = `, 3, ";\n");
      this.names.push(name);
    } else if (choice < 4) this.enclosed(this.knownName() + " = ", 3, ";\n");
    else if (choice === 4) { this.enclosed("mem[", 1, "] = "); this.enclosed("", 3, ";\n"); }
    else if (choice === 5) this.enclosed("print ", 3, ";\n");
    else if (choice === 6) {
      this.enclosed("if ", 2, "");
      this.block(depth - 1, "");
      if (below(2) === 0) { this.text += "else"; this.block(depth - 1, ""); }
    } else {
      const counter = "v" + ++this.nameCount;
      this.text += `let ${counter} = ${2 + below(4)};\nwhile ${counter} > 0`;
      this.block(depth - 1, `${counter} = ${counter} - 1;\n`);
    }
  }
  enclosed(opener, depth, closer) { this.text += opener; this.expression(depth); this.text += closer; }
  expression(depth) {
    if (depth === 0 || below(5) === 0) { this.text += below(3) === 0 ? below(20) : this.knownName(); return; }
    const choice = below(12);
    if (choice === 0) this.enclosed(below(2) === 0 ? "-(" : "!(", depth - 1, ")");
    else if (choice === 1) this.enclosed("mem[", depth - 1, "]");
    else if (choice === 2 && this.mayCall) { this.enclosed(`f${below(3)}(`, depth - 1, ", "); this.enclosed("", depth - 1, ")"); }
    else {
      const spelling = spellings[below(choice < 9 ? 3 : 11)], bracketed = below(2) === 0;
      this.enclosed(bracketed ? "(" : "", depth - 1, ` ${spelling} `);
      this.enclosed("", depth - 1, bracketed ? ")" : "");
    }
  }
}

const isDigit = (ch) => ch >= 48 && ch <= 57, isLetter = (ch) => ch >= 97 && ch <= 122;
function lex(source) {
  const tokens = [];
  let pos = 0, line = 1;
  while (pos < source.length) {
    const start = pos, first = source.charCodeAt(pos++);
    if (first === 35) pos = source.indexOf("\n", pos);
    else if (first === 10) line++;
    else if (first !== 32) {
      let kind = "symbol";
      if (isDigit(first)) for (kind = "number"; isDigit(source.charCodeAt(pos));) pos++;
      else if (isLetter(first)) for (kind = "name"; isLetter(source.charCodeAt(pos)) || isDigit(source.charCodeAt(pos));) pos++;
      else if (source[pos] === "=" || source[pos] === "&" || source[pos] === "|") pos++;
      tokens.push({ kind, text: source.substring(start, pos), line });
    }
  }
  tokens.push({ kind: "end", text: "", line });
  return tokens;
}

const node = (kind, a = null, b = null, c = null, name = "", value = 0, list = null) => ({ kind, a, b, c, name, value, list });
const number = (value) => node(PUSH, null, null, null, "", value);
const block = (list) => node(BLOCK, null, null, null, "", 0, list);

class Parser {
  constructor(tokens) { this.tokens = tokens; this.pos = 0; }
  advance() { return this.tokens[this.pos++]; }
  accept(text) {
    if (this.tokens[this.pos].text !== text) return false;
    this.pos++;
    return true;
  }
  expect(text) { if (!this.accept(text)) throw new Error(`line ${this.tokens[this.pos].line}: expected ${text}`); }
  nameBefore(closer) { const name = this.advance().text; this.expect(closer); return name; }
  before(closer) { const expression = this.expression(1); this.expect(closer); return expression; }
  program() {
    const routines = [];
    while (this.accept("fn")) {
      const name = this.nameBefore("("), parameters = [this.nameBefore(","), this.nameBefore(")")];
      const body = this.block("return"), result = this.before(";");
      this.expect("}");
      routines.push({ index: routines.length, name, parameters, body, result, slotCount: 0, entry: 0 });
    }
    return routines;
  }
  block(closer) {
    this.expect("{");
    const list = [];
    while (!this.accept(closer)) list.push(this.statement());
    return block(list);
  }
  subscript() { this.expect("["); return this.before("]"); }
  statement() {
    if (this.accept("if")) return node(IF, this.expression(1), this.block("}"), this.accept("else") ? this.block("}") : null);
    if (this.accept("while")) return node(WHILE, this.expression(1), this.block("}"));
    if (this.accept("print")) return node(PRINT, this.before(";"));
    if (this.accept("mem")) { const address = this.subscript(); this.expect("="); return node(STORE, address, this.before(";")); }
    const kind = this.accept("let") ? LET : SET, name = this.nameBefore("=");
    return node(kind, this.before(";"), null, null, name);
  }
  expression(loosest) {
    for (let left = this.operand(); ;) {
      const op = operators.get(this.tokens[this.pos].text);
      if (op === undefined || precedences[op] < loosest) return left;
      this.pos++;
      left = node(op, left, this.expression(precedences[op] + 1));
    }
  }
  operand() {
    const { kind, text } = this.advance();
    if (kind === "number") return number(parseInt(text));
    if (kind === "symbol") return text === "(" ? this.before(")") : node(text === "-" ? NEGATE : NOT, this.operand());
    if (text === "mem") return node(LOAD, this.subscript());
    return this.accept("(") ? node(CALL, this.before(","), this.before(")"), null, text) : node(GET, null, null, null, text);
  }
}

class Resolver {
  routines = new Map(); scopes = []; slotCount = 0;
  declare(name) { this.scopes[this.scopes.length - 1].set(name, this.slotCount); return this.slotCount++; }
  slotOf(name) {
    for (let depth = this.scopes.length - 1; depth >= 0; depth--) {
      const slot = this.scopes[depth].get(name);
      if (slot !== undefined) return slot;
    }
    throw new Error("unknown variable " + name);
  }
  visit(n) {
    if (n.kind === BLOCK) {
      this.scopes.push(new Map());
      for (const statement of n.list) this.visit(statement);
      this.scopes.pop();
    }
    if (n.a !== null) this.visit(n.a);
    if (n.b !== null) this.visit(n.b);
    if (n.c !== null) this.visit(n.c);
    if (n.kind === LET) n.value = this.declare(n.name);
    else if (n.kind === GET || n.kind === SET) n.value = this.slotOf(n.name);
    else if (n.kind === CALL) n.value = this.routines.get(n.name).index;
  }
  routine(routine) {
    this.slotCount = 0;
    this.scopes.push(new Map());
    for (const parameter of routine.parameters) this.declare(parameter);
    for (const statement of routine.body.list) this.visit(statement);
    this.visit(routine.result);
    this.scopes.pop();
    this.routines.set(routine.name, routine);
    routine.slotCount = this.slotCount;
  }
}

function fold(n) {
  const kind = n.kind;
  if (kind === BLOCK) for (let i = 0; i < n.list.length; i++) n.list[i] = fold(n.list[i]);
  if (n.a === null) return n;
  n.a = fold(n.a);
  if (n.b !== null) n.b = fold(n.b);
  if (n.c !== null) n.c = fold(n.c);
  const known = n.a.kind === PUSH, a = n.a.value;
  if (kind < AND && n.b.kind === PUSH) {
    if (known) return number(binary(kind, a, n.b.value));
    if ((kind === ADD && n.b.value === 0) || (kind === MULTIPLY && n.b.value === 1)) return n.a;
  } else if (known) {
    if (kind === NEGATE || kind === NOT) return number(unary(kind, a));
    if (kind === (a !== 0 ? OR : AND)) return number(kind - AND);
    if (kind === IF) return a !== 0 ? n.b : n.c ?? block([]);
  }
  return n;
}

class Formatter {
  text = ""; depth = 0;
  newLine() { this.text += "\n"; for (let i = 0; i < this.depth; i++) this.text += "  "; }
  around(opener, n, closer, precedence = 0) { this.text += opener; this.format(n, precedence); this.text += closer; }
  format(n, outer) {
    switch (n.kind) {
      case PUSH: this.text += n.value; break;
      case GET: this.text += n.name; break;
      case NEGATE: case NOT: this.around(n.kind === NOT ? "!" : "-", n.a, "", 7); break;
      case LOAD: this.around("mem[", n.a, "]"); break;
      case CALL: this.around(n.name + "(", n.a, ", "); this.around("", n.b, ")"); break;
      case LET: case SET: this.around((n.kind === LET ? "let " : "") + n.name + " = ", n.a, ";"); break;
      case STORE: this.around("mem[", n.a, "] = "); this.around("", n.b, ";"); break;
      case PRINT: this.around("print ", n.a, ";"); break;
      case IF: case WHILE:
        this.around(n.kind === IF ? "if " : "while ", n.a, " ");
        this.format(n.b, 0);
        if (n.c !== null) this.around(" else ", n.c, "");
        break;
      case BLOCK:
        this.text += "{";
        this.depth++;
        for (const statement of n.list) { this.newLine(); this.format(statement, 0); }
        this.depth--;
        this.newLine();
        this.text += "}";
        break;
      default: {
        const own = precedences[n.kind];
        this.around(own < outer ? "(" : "", n.a, ` ${spellings[n.kind]} `, own);
        this.around("", n.b, own < outer ? ")" : "", own + 1);
      }
    }
  }
}

function newFrame(routine, a, b) { const frame = zeros(routine.slotCount); frame[0] = a; frame[1] = b; return frame; }
function invoke(routine, a, b, world) {
  const frame = newFrame(routine, a, b);
  evaluate(routine.body, frame, world);
  return evaluate(routine.result, frame, world);
}
function evaluate(n, frame, world) {
  switch (n.kind) {
    case PUSH: return n.value;
    case GET: return frame[n.value];
    case NEGATE: case NOT: return unary(n.kind, evaluate(n.a, frame, world));
    case AND: return evaluate(n.a, frame, world) !== 0 && evaluate(n.b, frame, world) !== 0 ? 1 : 0;
    case OR: return evaluate(n.a, frame, world) !== 0 || evaluate(n.b, frame, world) !== 0 ? 1 : 0;
    case LOAD: return world.memory[evaluate(n.a, frame, world) % 64];
    case CALL: return invoke(world.routines[n.value], evaluate(n.a, frame, world), evaluate(n.b, frame, world), world);
    case LET: case SET: frame[n.value] = evaluate(n.a, frame, world); return 0;
    case STORE: world.memory[evaluate(n.a, frame, world) % 64] = evaluate(n.b, frame, world); return 0;
    case PRINT: output(world, evaluate(n.a, frame, world)); return 0;
    case IF: return evaluate(n.a, frame, world) !== 0 ? evaluate(n.b, frame, world) : n.c === null ? 0 : evaluate(n.c, frame, world);
    case WHILE: while (evaluate(n.a, frame, world) !== 0) evaluate(n.b, frame, world); return 0;
    case BLOCK: for (const statement of n.list) evaluate(statement, frame, world); return 0;
    default: return binary(n.kind, evaluate(n.a, frame, world), evaluate(n.b, frame, world));
  }
}

const add = (code, op, argument = 0) => code.push(op, argument) - 2;
const land = (code, jump) => { code[jump + 1] = code.length; };
function emit(n, code) {
  const kind = n.kind, top = code.length;
  if (kind === BLOCK) { for (const statement of n.list) emit(statement, code); return; }
  if (n.a !== null) emit(n.a, code);
  if (kind !== AND && kind !== OR && kind !== IF && kind !== WHILE) {
    if (n.b !== null) emit(n.b, code);
    add(code, kind === LET ? SET : kind, n.value);
    return;
  }
  if (kind === OR) add(code, NOT);
  let pending = add(code, JUMP_IF_ZERO);
  emit(n.b, code);
  if (kind === WHILE) add(code, JUMP, top);
  else if (kind !== IF || n.c !== null) {
    if (kind !== IF) { add(code, NOT); add(code, NOT); }
    const done = add(code, JUMP);
    land(code, pending);
    if (kind === IF) emit(n.c, code); else add(code, PUSH, kind - AND);
    pending = done;
  }
  land(code, pending);
}
function threadJumps(code) {
  for (let at = 0; at < code.length; at += 2) {
    if (code[at] === JUMP || code[at] === JUMP_IF_ZERO) while (code[code[at + 1]] === JUMP) code[at + 1] = code[code[at + 1] + 1];
  }
}
function run(code, stack, world, routine, a, b) {
  const frame = newFrame(routine, a, b);
  for (let pc = routine.entry; ;) {
    const op = code[pc++], argument = code[pc++];
    switch (op) {
      case GET: stack.push(frame[argument]); break;
      case PUSH: stack.push(argument); break;
      case NEGATE: case NOT: stack.push(unary(op, stack.pop())); break;
      case SET: frame[argument] = stack.pop(); break;
      case JUMP_IF_ZERO: if (stack.pop() === 0) pc = argument; break;
      case JUMP: pc = argument; break;
      case LOAD: stack.push(world.memory[stack.pop() % 64]); break;
      case STORE: { const value = stack.pop(); world.memory[stack.pop() % 64] = value; break; }
      case PRINT: output(world, stack.pop()); break;
      case CALL: { const second = stack.pop(); stack.push(run(code, stack, world, world.routines[argument], stack.pop(), second)); break; }
      case RETURN: return stack.pop();
      default: { const right = stack.pop(); stack.push(binary(op, stack.pop(), right)); }
    }
  }
}

const totals = [0, 0, 0, 0, 0];
for (let round = Number(process.argv[2]); round > 0; round--) {
  const tokens = lex(new Generator().program()), routines = new Parser(tokens).program();
  const resolver = new Resolver(), formatter = new Formatter(), code = [], stack = [];
  for (const routine of routines) {
    resolver.routine(routine);
    routine.body = fold(routine.body);
    routine.result = fold(routine.result);
    formatter.around(`fn ${routine.name} `, routine.body, " gives ");
    formatter.around("", routine.result, ";\n");
    routine.entry = code.length;
    emit(routine.body, code);
    emit(routine.result, code);
    add(code, RETURN);
  }
  threadJumps(code);
  const tree = { routines, memory: zeros(64), digest: 0 }, machine = { routines, memory: zeros(64), digest: 0 };
  for (let input = 0; input < 4; input++) {
    for (const routine of routines) {
      output(tree, invoke(routine, input, routine.index, tree));
      output(machine, run(code, stack, machine, routine, input, routine.index));
    }
  }
  [tokens.length, formatter.text.length, code.length, tree.digest, machine.digest].forEach((n, i) => { totals[i] += n; });
}
console.log(totals.join("\n"));
