let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

const VARIABLE = 0, NUMBER = 1, NEGATE = 2, ADD = 3, MULTIPLY = 4;
const node = (kind, n, a, b) => ({ kind, n, a, b });
const variable = node(VARIABLE, 0, null, null);

function generate(depth) {
  if (depth === 0) return below(3) === 0 ? variable : node(NUMBER, below(10), null, null);
  const choice = below(5);
  if (choice === 0) return node(NEGATE, 0, generate(depth - 1), null);
  return node(choice < 3 ? ADD : MULTIPLY, 0, generate(depth - 1), generate(depth - 1));
}

const isNumber = (expr, wanted) => expr.kind === NUMBER && expr.n === wanted;

function simplify(expr) {
  switch (expr.kind) {
    case NEGATE: return node(NEGATE, 0, simplify(expr.a), null);
    case ADD:
      return isNumber(expr.a, 0) ? simplify(expr.b) : node(ADD, 0, simplify(expr.a), simplify(expr.b));
    case MULTIPLY:
      return isNumber(expr.a, 1) ? simplify(expr.b) : node(MULTIPLY, 0, simplify(expr.a), simplify(expr.b));
    default: return expr;
  }
}

function evaluate(expr, x) {
  switch (expr.kind) {
    case VARIABLE: return x;
    case NUMBER: return expr.n;
    case NEGATE: return 10007 - evaluate(expr.a, x);
    case ADD: return (evaluate(expr.a, x) + evaluate(expr.b, x)) % 10007;
    default: return evaluate(expr.a, x) * evaluate(expr.b, x) % 10007;
  }
}

let sum = 0;
for (let round = Number(process.argv[2]); round > 0; round--) {
  const expr = simplify(generate(10));
  for (let x = 0; x < 10; x++) sum = (sum * 31 + evaluate(expr, x)) % 1000003;
}
console.log(`${sum}`);
