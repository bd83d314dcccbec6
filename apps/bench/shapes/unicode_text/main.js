let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

const words = ["ネコ", "ねこ", "東京タワー", "naïve", "γάτα", "кошка", "box", "プログラム", "言語", "café"];

function paragraph() {
  let text = "";
  for (let i = 0; i < 2000; i++) {
    text += words[below(words.length)];
    text += below(8) === 0 ? "。" : " ";
  }
  return text;
}

function toHiragana(text) {
  let out = "";
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    out += String.fromCharCode(code >= 0x30a1 && code <= 0x30f6 ? code - 0x60 : code);
  }
  return out;
}

function wrap(text, columns) {
  const lines = [];
  let start = 0, width = 0;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    width += code >= 0x3000 ? 2 : 1;
    if (width >= columns && (code === 0x20 || code === 0x3002)) {
      lines.push(text.substring(start, i + 1));
      start = i + 1;
      width = 0;
    }
  }
  lines.push(text.substring(start));
  return lines;
}

let lineCount = 0, sum = 0;
for (let round = Number(process.argv[2]); round > 0; round--) {
  for (const line of wrap(toHiragana(paragraph()), 60)) {
    lineCount++;
    sum = (sum * 31 + line.length + line.indexOf("ねこ")) % 1000003;
  }
}
console.log(`${lineCount}\n${sum}`);
