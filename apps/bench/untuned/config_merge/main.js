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

const SECTION_PATTERN = /^\[(\w+)\]$/;
const SECTIONS = ["server", "database", "cache", "mail", "queue", "logging"];
const KEYS = ["host", "port", "user", "timeout", "path", "pool_size", "retries", "url"];

class Config {
  values = new Map();
  warnings = [];
  loadLayer(text) {
    let section = "default";
    for (const [index, rawLine] of text.split("\n").entries()) {
      const line = rawLine.trim();
      if (!line || line.startsWith(";")) continue;
      const header = SECTION_PATTERN.exec(line);
      if (header) {
        section = header[1].toLowerCase();
        continue;
      }
      const separator = line.indexOf("=");
      if (separator < 0) {
        this.warnings.push(`line ${index + 1}: expected key = value`);
        continue;
      }
      this.values.set(`${section}.${line.slice(0, separator).trim()}`, line.slice(separator + 1).trim().replace(/^"|"$/g, ""));
    }
  }
  expandValue(key, ancestors) {
    if (ancestors.includes(key)) return { error: `circular reference to ${key}` };
    let rest = this.values.get(key), expanded = "";
    if (rest === undefined) return { error: `undefined key ${key}` };
    while (true) {
      const start = rest.indexOf("${");
      if (start < 0) return { value: expanded + rest };
      const end = rest.indexOf("}", start);
      const result = this.expandValue(rest.slice(start + 2, end), [...ancestors, key]);
      if (result.error) return result;
      expanded += rest.slice(0, start) + result.value;
      rest = rest.slice(end + 1);
    }
  }
  exportVariables() {
    const lines = [];
    for (const key of [...this.values.keys()].sort()) {
      const { value, error } = this.expandValue(key, []);
      if (error) this.warnings.push(`${key}: ${error}`);
      else lines.push(`APP_${key.replaceAll(".", "_").toUpperCase()}=${value}`);
    }
    return lines.join("\n");
  }
}

const generateReference = () => `\${${pickItem(SECTIONS)}.${pickItem(KEYS)}}`;

function generateValue() {
  switch (nextInt(7)) {
    case 0: return `${generateReference()}/data`;
    case 1: return `"tcp://${generateReference()}:${generateReference()}"`;
    case 2: case 3: return `node${nextInt(90)}.example.test`;
    default: return String(nextInt(9000));
  }
}

function generateLayer(percent) {
  const lines = ["; generated configuration"];
  for (const section of SECTIONS) {
    lines.push(`[${section}]`);
    for (const key of KEYS) {
      if (nextInt(100) >= percent) continue;
      lines.push(nextInt(40) === 0 ? key : `  ${key} = ${generateValue()}`);
    }
    lines.push("");
  }
  return lines.join("\n");
}

function main(size) {
  let outputHash = 0, warningHash = 0, warningCount = 0;
  for (let deployment = 0; deployment < size; deployment++) {
    const config = new Config();
    for (const percent of [95, 40, 15]) config.loadLayer(generateLayer(percent));
    outputHash = hashText(outputHash, config.exportVariables());
    warningHash = config.warnings.reduce(hashText, warningHash);
    warningCount += config.warnings.length;
  }
  console.log(`${outputHash}\n${warningCount} ${warningHash}`);
}

main(Number(process.argv[2]));
