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

class Version {
  constructor(text) { [this.major, this.minor, this.patch] = text.split(".").map(Number); }
  compareTo(other) { return this.major - other.major || this.minor - other.minor || this.patch - other.patch; }
  toString() { return `${this.major}.${this.minor}.${this.patch}`; }
}

function parseConstraint(text) {
  const base = new Version(text.slice(1));
  switch (text[0]) {
    case "^": return (version) => version.major === base.major && version.compareTo(base) >= 0;
    case "~": return (version) => version.major === base.major && version.minor === base.minor && version.patch >= base.patch;
    default: return (version) => version.compareTo(base) > 0;
  }
}

class Resolver {
  selected = new Map();
  conflictCount = 0;
  constructor(registry) { this.registry = registry; }
  resolveRequirements(requirements) {
    for (const [name, constraint] of requirements) {
      const accepts = parseConstraint(constraint), existing = this.selected.get(name);
      if (existing) {
        if (!accepts(existing.version)) this.conflictCount++;
        continue;
      }
      const releases = this.registry.get(name);
      const chosen = releases.findLast((candidate) => accepts(candidate.version)) ?? releases[0];
      this.selected.set(name, chosen);
      this.resolveRequirements(chosen.dependencies);
    }
  }
  computeInstallOrder() {
    const pending = new Map(), dependents = new Map(), order = [];
    for (const name of [...this.selected.keys()].sort()) {
      const { dependencies } = this.selected.get(name);
      pending.set(name, dependencies.size);
      if (dependencies.size === 0) order.push(name);
      for (const dependency of dependencies.keys()) {
        if (!dependents.has(dependency)) dependents.set(dependency, []);
        dependents.get(dependency).push(name);
      }
    }
    for (const name of order) {
      for (const dependent of dependents.get(name) ?? []) {
        const remaining = pending.get(dependent) - 1;
        pending.set(dependent, remaining);
        if (remaining === 0) order.push(dependent);
      }
    }
    return order;
  }
}

function generateRequirements(names, count) {
  const requirements = new Map();
  for (let i = 0; i < Math.min(count, names.length); i++) {
    requirements.set(pickItem(names), `${pickItem(["^", "^", "~", ">"])}${1 + nextInt(3)}.${nextInt(4)}.0`);
  }
  return requirements;
}

function main(size) {
  const registry = new Map(), names = [];
  for (let id = 0; id < 600; id++) {
    const releases = Array.from({ length: 12 }, (_, i) => ({
      version: new Version(`${1 + Math.floor(i / 4)}.${i % 4}.${nextInt(10)}`),
      dependencies: generateRequirements(names, nextInt(6)),
    }));
    const name = `${pickItem(["http", "json", "log", "test", "crypto", "cli"])}-${id}`;
    registry.set(name, releases);
    names.push(name);
  }
  let hash = 0, conflictCount = 0, packageCount = 0;
  for (let project = 0; project < size; project++) {
    const resolver = new Resolver(registry);
    resolver.resolveRequirements(generateRequirements(names, 3 + nextInt(8)));
    const lines = resolver.computeInstallOrder().map((name) => `${name}@${resolver.selected.get(name).version}`);
    hash = hashText(hash, lines.join("\n"));
    packageCount += lines.length;
    conflictCount += resolver.conflictCount;
  }
  console.log(`${packageCount} ${conflictCount}\n${hash}`);
}

main(Number(process.argv[2]));
