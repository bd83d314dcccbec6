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

class Scope {
  constructor(values, parent) {
    this.values = values;
    this.parent = parent;
  }
  resolvePath(path) {
    if (!(path[0] in this.values)) return this.parent?.resolvePath(path);
    return path.reduce((value, key) => value[key], this.values);
  }
}

class TextNode {
  constructor(text) { this.text = text; }
  render() { return this.text; }
}

class VariableNode {
  constructor(path, filters) {
    this.path = path;
    this.filters = filters;
  }
  render(scope) {
    let value = scope.resolvePath(this.path);
    for (const filter of this.filters) value = filter(value);
    return String(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  }
}

class SectionNode {
  children = [];
  constructor(kind, path) {
    this.kind = kind;
    this.path = path;
  }
  renderChildren(scope) { return this.children.map((child) => child.render(scope)).join(""); }
  render(scope) {
    const value = scope.resolvePath(this.path);
    if (this.kind === "if") return value ? this.renderChildren(scope) : "";
    return value.map((item) => this.renderChildren(new Scope(item, scope))).join("");
  }
}

function parseTemplate(source, filters) {
  const stack = [new SectionNode("root", [])];
  let position = 0;
  while (true) {
    const current = stack.at(-1), start = source.indexOf("{{", position);
    if (start < 0) {
      current.children.push(new TextNode(source.slice(position)));
      return current;
    }
    current.children.push(new TextNode(source.slice(position, start)));
    const end = source.indexOf("}}", start), tag = source.slice(start + 2, end);
    position = end + 2;
    if (tag.startsWith("#")) {
      const [kind, path] = tag.slice(1).split(" ");
      const section = new SectionNode(kind, path.split("."));
      current.children.push(section);
      stack.push(section);
    } else if (tag.startsWith("/")) {
      stack.pop();
    } else {
      const [path, ...names] = tag.split("|").map((part) => part.trim());
      current.children.push(new VariableNode(path.split("."), names.map((name) => filters[name])));
    }
  }
}

function generateOrder(id) {
  const items = [];
  let total = 0;
  for (let count = 1 + nextInt(6); count > 0; count--) {
    const item = {
      title: pickItem(["salt & pepper", "green tea", "cable <2m>", "desk lamp", "notebook"]),
      quantity: 1 + nextInt(4), price: 99 + nextInt(9000), gift: nextInt(5) === 0,
    };
    items.push(item);
    total += item.quantity * item.price;
  }
  const customer = { name: pickItem(["ana", "bruno", "chen", "dara"]), city: pickItem(["Oslo", "Lima", "Kyoto"]) };
  return { id, customer, items, total, freeShipping: total > 30000 };
}

function main(size) {
  const filters = {
    upper: (text) => text.toUpperCase(),
    capitalize: (text) => text[0].toUpperCase() + text.slice(1),
    money: (cents) => `$${Math.floor(cents / 100)}.${String(cents % 100).padStart(2, "0")}`,
  };
  const template = parseTemplate("<h1>Order {{id}}</h1><p>Dear {{customer.name | capitalize}},</p><ul>" +
    "{{#each items}}<li>{{quantity}} x {{title | capitalize}} at {{price | money}}" +
    "{{#if gift}} (gift from {{customer.name}}){{/if}}</li>{{/each}}</ul><p>Total: {{total | money}}</p>" +
    "{{#if freeShipping}}<p>Free shipping to {{customer.city | upper}}</p>{{/if}}", filters);
  let hash = 0, totalLength = 0;
  for (let id = 0; id < size; id++) {
    const message = template.renderChildren(new Scope(generateOrder(id), null));
    totalLength += message.length;
    hash = hashText(hash, message);
  }
  console.log(`${totalLength}\n${hash}`);
}

main(Number(process.argv[2]));
