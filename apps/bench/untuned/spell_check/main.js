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

const ALPHABET = [..."abcdefghijklmnopqrstuvwxyz"];

function listEdits(word) {
  const edits = [];
  for (let i = 0; i <= word.length; i++) {
    const head = word.slice(0, i), tail = word.slice(i);
    for (const letter of ALPHABET) edits.push(head + letter + tail);
    if (!tail) continue;
    const rest = tail.slice(1);
    edits.push(head + rest);
    for (const letter of ALPHABET) edits.push(head + letter + rest);
    if (rest) edits.push(head + rest[0] + tail[0] + rest.slice(1));
  }
  return edits;
}

class SpellChecker {
  frequencies = new Map();
  wordPattern = /[A-Za-z]+/g;
  correctedCount = 0;
  unknownCount = 0;
  learnText(text) {
    for (const word of text.toLowerCase().match(this.wordPattern)) {
      this.frequencies.set(word, (this.frequencies.get(word) ?? 0) + 1);
    }
  }
  correctWord(word) {
    const lower = word.toLowerCase();
    if (this.frequencies.has(lower)) return word;
    const candidates = listEdits(lower).filter((edit) => this.frequencies.has(edit));
    if (candidates.length === 0) {
      this.unknownCount++;
      return `[${word}]`;
    }
    this.correctedCount++;
    const best = candidates.reduce((a, b) => (this.frequencies.get(b) > this.frequencies.get(a) ? b : a));
    return word === lower ? best : capitalizeWord(best);
  }
  correctSentence(sentence) {
    return sentence.match(this.wordPattern).map((word) => this.correctWord(word)).join(" ");
  }
}

const capitalizeWord = (word) => word[0].toUpperCase() + word.slice(1);

function addTypo(word) {
  const index = nextInt(word.length), head = word.slice(0, index);
  switch (nextInt(3)) {
    case 0: return head + word.slice(index + 1);
    case 1: return head + pickItem(ALPHABET) + word.slice(index);
    default: return head + pickItem(ALPHABET) + word.slice(index + 1);
  }
}

function generateSentence(vocabulary, typoPercent) {
  return Array.from({ length: 6 + nextInt(10) }, (_, i) => {
    let word = vocabulary[nextInt(1 + nextInt(vocabulary.length))];
    while (nextInt(100) < typoPercent && word.length > 2) word = addTypo(word);
    return i === 0 ? capitalizeWord(word) : word;
  }).join(" ") + ".";
}

function main(size) {
  const syllables = "ba con de er fi gra hu ing jo ka li men no or pre qui ro st tion un ve wa ex ly".split(" ");
  const vocabulary = Array.from({ length: 5000 }, () =>
    Array.from({ length: 2 + nextInt(3) }, () => pickItem(syllables)).join(""));
  const checker = new SpellChecker();
  let hash = 0;
  for (let i = 0; i < 3000; i++) checker.learnText(generateSentence(vocabulary, 0));
  for (let i = 0; i < size; i++) hash = hashText(hash, checker.correctSentence(generateSentence(vocabulary, 12)));
  console.log(`${checker.correctedCount} ${checker.unknownCount}\n${hash}`);
}

main(Number(process.argv[2]));
