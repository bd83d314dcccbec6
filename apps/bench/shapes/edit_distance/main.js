let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

function randomWord() {
  let word = "";
  for (let left = 4 + below(9); left > 0; left--) word += "etaoinshrdlu"[below(12)];
  return word;
}

function distance(a, b) {
  const row = [];
  for (let j = 0; j <= b.length; j++) row.push(j);
  for (let i = 0; i < a.length; i++) {
    let diagonal = row[0];
    row[0] = i + 1;
    for (let j = 0; j < b.length; j++) {
      const replaced = diagonal + (a.charCodeAt(i) === b.charCodeAt(j) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = Math.min(replaced, Math.min(diagonal, row[j]) + 1);
    }
  }
  return row[b.length];
}

const words = Array.from({ length: 500 }, randomWord);
let sum = 0;
for (let round = Number(process.argv[2]); round > 0; round--) {
  const query = randomWord();
  let best = 0, least = 1000;
  for (let i = 0; i < words.length; i++) {
    const edits = distance(query, words[i]);
    if (edits < least) {
      best = i;
      least = edits;
    }
  }
  sum = (sum * 31 + best + least) % 1000003;
}
console.log(`${sum}`);
