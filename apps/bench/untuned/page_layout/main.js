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

function breakLines(words, width) {
  const count = words.length, costs = new Int32Array(count + 1), breaks = new Int32Array(count);
  for (let start = count - 1; start >= 0; start--) {
    let length = -1;
    costs[start] = 1000000000;
    for (let end = start; end < count; end++) {
      length += words[end].length + 1;
      if (length > width) break;
      const slack = end === count - 1 ? 0 : width - length;
      const cost = slack * slack + costs[end + 1];
      if (cost < costs[start]) {
        costs[start] = cost;
        breaks[start] = end + 1;
      }
    }
  }
  const lines = [];
  for (let index = 0; index < count; index = breaks[index]) lines.push(words.slice(index, breaks[index]));
  return lines;
}

function justifyLine(words, width) {
  const gapCount = words.length - 1;
  const spaceCount = width - words.reduce((sum, word) => sum + word.length, 0);
  let line = words[0];
  for (let i = 0; i < gapCount; i++) {
    line += " ".repeat(Math.floor(spaceCount / gapCount) + (i < spaceCount % gapCount ? 1 : 0)) + words[i + 1];
  }
  return line;
}

class Document {
  pending = [];
  pages = [];
  constructor(width) { this.width = width; }
  addLine(line) {
    this.pending.push(line);
    if (this.pending.length === 60) this.flushPage();
  }
  addHeading(title) {
    this.addLine(title.toUpperCase());
    this.addLine("=".repeat(title.length));
  }
  addParagraph(text) {
    const lines = breakLines(text.trim().split(/\s+/), this.width);
    lines.forEach((words, i) => this.addLine(i === lines.length - 1 ? words.join(" ") : justifyLine(words, this.width)));
    this.addLine("");
  }
  flushPage() {
    if (this.pending.length === 0) return;
    const rows = [];
    for (let i = 0; i < 30; i++) {
      const left = this.pending[i] ?? "", right = this.pending[i + 30] ?? "";
      rows.push(`${left.padEnd(this.width)} | ${right}`.trimEnd());
    }
    rows.push(`- ${this.pages.length + 1} -`.padStart(this.width + 4));
    this.pages.push(rows.join("\n"));
    this.pending = [];
  }
}

const WORDS = "a of the and in river harbor morning café travelled quietly between mountains lighthouse was letter unexpected she nevertheless road".split(" ");

function generateParagraph() {
  let text = "";
  for (let count = 30 + nextInt(90); count > 0; count--) {
    text += pickItem(WORDS) + pickItem([" ", " ", " ", " ", " ", ", ", ".  ", "\n"]);
  }
  return text;
}

function main(size) {
  let hash = 0, pageCount = 0;
  for (let chapter = 0; chapter < size; chapter++) {
    const document = new Document(32 + (chapter % 20));
    for (let section = 0; section < 4; section++) {
      document.addHeading(`${chapter + 1}.${section + 1} ${pickItem(WORDS)}`);
      for (let count = 2 + nextInt(4); count > 0; count--) document.addParagraph(generateParagraph());
    }
    document.flushPage();
    pageCount += document.pages.length;
    hash = document.pages.reduce(hashText, hash);
  }
  console.log(`${pageCount}\n${hash}`);
}

main(Number(process.argv[2]));
