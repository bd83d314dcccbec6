"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}
const pickItem = (items) => items[nextInt(items.length)];

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

function hashText(hash, text) {
  for (let i = 0; i < text.length; i++) hash = mixHash(hash, text.charCodeAt(i));
  return hash;
}

const TOKEN_PATTERN = /[a-z]+|[0-9]+|\S/g;
const PRECEDENCE = new Map([["+", 1], ["-", 1], ["*", 2], ["%", 2]]);
const HEADINGS = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];

class Compiler {
  position = 0;
  code = [];
  constructor(source) { this.tokens = source.match(TOKEN_PATTERN); }
  peekToken() { return this.tokens[this.position] ?? "]"; }
  readToken() { return this.tokens[this.position++]; }
  emitInstruction(opcode, operand) { this.code.push({ opcode, operand }); }
  compileExpression(minPrecedence) {
    const token = this.readToken(), number = parseInt(token, 10);
    if (Number.isNaN(number)) this.emitInstruction("load", token);
    else this.emitInstruction("push", number);
    while ((PRECEDENCE.get(this.peekToken()) ?? 0) >= minPrecedence) {
      const operator = this.readToken();
      this.compileExpression(PRECEDENCE.get(operator) + 1);
      this.emitInstruction(operator, null);
    }
  }
  compileBlock() {
    while (this.peekToken() !== "]") {
      const command = this.readToken(), name = command === "set" ? this.readToken() : null;
      this.compileExpression(1);
      const start = this.code.length;
      this.emitInstruction(command, name);
      if (command === "repeat") {
        this.readToken();
        this.compileBlock();
        this.readToken();
        this.emitInstruction("jump", start);
        this.code[start].operand = this.code.length;
      }
    }
    return this.code;
  }
}

class Turtle {
  x = 16;
  y = 16;
  heading = 0;
  canvas = new Array(32 * 32).fill(" ");
  moveForward(distance) {
    const [dx, dy] = HEADINGS[this.heading], stroke = "-\\|/"[this.heading % 4];
    for (let i = 0; i < distance; i++) {
      this.x = (this.x + dx + 32) % 32;
      this.y = (this.y + dy + 32) % 32;
      this.canvas[this.y * 32 + this.x] = stroke;
    }
  }
}

function runCode(code, turtle) {
  const stack = [], variables = new Map();
  let counter = 0, stepCount = 0;
  while (counter < code.length) {
    const { opcode, operand } = code[counter++];
    stepCount++;
    switch (opcode) {
      case "push": stack.push(operand); break;
      case "load": stack.push(variables.get(operand) ?? 0); break;
      case "set": variables.set(operand, stack.pop()); break;
      case "forward": turtle.moveForward(stack.pop()); break;
      case "right": turtle.heading = (turtle.heading + stack.pop()) % 8; break;
      case "jump": counter = operand; break;
      case "repeat": {
        const remaining = stack.pop();
        if (remaining > 0) stack.push(remaining - 1);
        else counter = operand;
        break;
      }
      default: {
        const right = stack.pop(), left = stack.pop();
        switch (opcode) {
          case "+": stack.push(left + right); break;
          case "-": stack.push(left - right); break;
          case "*": stack.push(left * right); break;
          default: stack.push(left % right);
        }
      }
    }
  }
  return stepCount;
}

function generateBlock(depth) {
  return Array.from({ length: 3 + nextInt(3) }, () => {
    const name = pickItem(["side", "angle", "gap"]), number = 2 + nextInt(7);
    switch (nextInt(depth > 0 ? 5 : 3)) {
      case 0: return `set ${name} ${name} * ${number} % 23 + side % 5 + 1`;
      case 1: return `forward ${name} % ${number} + 3 - 1`;
      case 2: return `right ${name} + ${number}`;
      default: return `repeat ${number} [ ${generateBlock(depth - 1)} ]`;
    }
  }).join("\n");
}

function main(size) {
  let hash = 0, stepCount = 0;
  for (let i = 0; i < size; i++) {
    const turtle = new Turtle();
    stepCount += runCode(new Compiler(generateBlock(3)).compileBlock(), turtle);
    hash = hashText(hash, turtle.canvas.join(""));
  }
  console.log(`${stepCount}\n${hash}`);
}

main(Number(process.argv[2]));
