"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}
const pickItem = (items) => items[nextInt(items.length)];

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

class Environment {
  variables = new Map();
  constructor(parent) { this.parent = parent; }
  getVariable(name) {
    const value = this.variables.get(name);
    if (value !== undefined) return value;
    if (!this.parent) throw new ReferenceError(`unbound symbol: ${name}`);
    return this.parent.getVariable(name);
  }
}

class Reader {
  position = 0;
  constructor(source) { this.tokens = source.replaceAll("(", " ( ").replaceAll(")", " ) ").trim().split(/\s+/); }
  readForm() {
    const token = this.tokens[this.position++];
    if (token !== "(") {
      const number = Number(token);
      return Number.isNaN(number) ? token : number;
    }
    const items = [];
    while (this.tokens[this.position] !== ")") items.push(this.readForm());
    this.position++;
    return items;
  }
}

function evaluateForm(form, scope) {
  if (typeof form === "number") return form;
  if (typeof form === "string") return scope.getVariable(form);
  switch (form[0]) {
    case "if":
      return evaluateForm(evaluateForm(form[1], scope) ? form[2] : form[3], scope);
    case "define":
      scope.variables.set(form[1], evaluateForm(form[2], scope));
      return null;
    case "lambda":
      return (values) => {
        const inner = new Environment(scope);
        form[1].forEach((name, i) => inner.variables.set(name, values[i]));
        return evaluateForm(form[2], inner);
      };
    default:
      return evaluateForm(form[0], scope)(form.slice(1).map((argument) => evaluateForm(argument, scope)));
  }
}

const buildList = (values) => values.reduceRight((tail, head) => ({ head, tail }), null);

const LIBRARY = [
  "(define map (lambda (f xs) (if (null? xs) nil (cons (f (car xs)) (map f (cdr xs))))))",
  "(define fold (lambda (f acc xs) (if (null? xs) acc (fold f (f acc (car xs)) (cdr xs)))))",
  "(define insert (lambda (x xs) (if (null? xs) (list x) (if (< x (car xs)) (cons x xs) (cons (car xs) (insert x (cdr xs)))))))",
  "(define sort (lambda (xs) (fold (lambda (acc x) (insert x acc)) nil xs)))",
  "(define gcd (lambda (a b) (if (= b 0) a (gcd b (mod a b)))))",
  "(define digest (lambda (xs) (fold (lambda (h x) (mod (+ (* h 31) x) 65521)) 0 xs)))",
];

function main(size) {
  const globals = new Environment(null);
  globals.variables = new Map(Object.entries({
    nil: null, list: buildList,
    "+": (v) => v[0] + v[1], "*": (v) => v[0] * v[1], mod: (v) => v[0] % v[1],
    "<": (v) => v[0] < v[1], "=": (v) => v[0] === v[1], "null?": (v) => v[0] === null,
    cons: (v) => ({ head: v[0], tail: v[1] }), car: (v) => v[0].head, cdr: (v) => v[0].tail,
  }));
  for (const source of LIBRARY) evaluateForm(new Reader(source).readForm(), globals);
  let hash = 0, errorCount = 0;
  for (let i = 0; i < size; i++) {
    const numbers = Array.from({ length: 5 + nextInt(20) }, () => 1 + nextInt(999));
    const operator = pickItem(["+", "*", "gcd", "mod", "+", "*", "gcd", "expt"]);
    const source = `(digest (sort (map (lambda (x) (${operator} x ${2 + nextInt(500)})) (list ${numbers.join(" ")}))))`;
    try {
      hash = mixHash(hash, evaluateForm(new Reader(source).readForm(), globals));
    } catch (error) {
      if (!(error instanceof ReferenceError)) throw error;
      errorCount++;
    }
  }
  console.log(`${errorCount}\n${hash}`);
}

main(Number(process.argv[2]));
