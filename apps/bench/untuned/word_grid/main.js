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

const LETTERS = [..."aaabcddeeeeghiiillmnnooprrsssttuy"];

class TrieNode {
  children = new Map();
  isWord = false;
  insertWord(word) {
    let node = this;
    for (const letter of word) {
      if (!node.children.has(letter)) node.children.set(letter, new TrieNode());
      node = node.children.get(letter);
    }
    node.isWord = true;
  }
}

class Cell {
  neighbors = [];
  visited = false;
  constructor(letter, row, column) {
    this.letter = letter;
    this.row = row;
    this.column = column;
  }
  isAdjacent(other) { return other !== this && Math.abs(other.row - this.row) <= 1 && Math.abs(other.column - this.column) <= 1; }
}

function generateGrid() {
  const cells = [];
  for (let row = 0; row < 5; row++) {
    for (let column = 0; column < 5; column++) cells.push(new Cell(pickItem(LETTERS), row, column));
  }
  for (const cell of cells) cell.neighbors = cells.filter((other) => cell.isAdjacent(other));
  return cells;
}

function findWords(cells, dictionary) {
  const found = new Set();
  function visitCell(cell, parent, prefix) {
    const node = parent.children.get(cell.letter);
    if (!node) return;
    const word = prefix + cell.letter;
    if (node.isWord) found.add(word);
    cell.visited = true;
    for (const neighbor of cell.neighbors) {
      if (!neighbor.visited) visitCell(neighbor, node, word);
    }
    cell.visited = false;
  }
  for (const cell of cells) visitCell(cell, dictionary, "");
  return [...found].sort();
}

function scoreWord(word) {
  switch (word.length) {
    case 3: case 4: return 1;
    case 5: return 2;
    case 6: return 3;
    case 7: return 5;
    default: return 11;
  }
}

function main(size) {
  const dictionary = new TrieNode();
  for (let i = 0; i < 10000; i++) {
    const word = Array.from({ length: 3 + nextInt(5) }, () => pickItem(LETTERS)).join("");
    dictionary.insertWord(word);
    dictionary.insertWord(word + pickItem(["s", "ed", "er", "ing"]));
  }
  let hash = 0, wordCount = 0, bestScore = 0;
  for (let i = 0; i < size; i++) {
    const words = findWords(generateGrid(), dictionary);
    wordCount += words.length;
    bestScore = Math.max(bestScore, words.reduce((sum, word) => sum + scoreWord(word), 0));
    words.sort((a, b) => b.length - a.length);
    hash = hashText(hash, words.slice(0, 10).join(" "));
  }
  console.log(`${wordCount} ${bestScore}\n${hash}`);
}

main(Number(process.argv[2]));
