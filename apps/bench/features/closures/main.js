function map(items, change) {
  const out = [];
  for (let i = 0; i < items.length; i++) out.push(change(items[i]));
  return out;
}

function filter(items, keep) {
  const out = [];
  for (let i = 0; i < items.length; i++) if (keep(items[i])) out.push(items[i]);
  return out;
}

function fold(items, total, combine) {
  for (let i = 0; i < items.length; i++) total = combine(total, items[i]);
  return total;
}

const adder = (n) => (x) => x + n;
const compose = (first, second) => (x) => second(first(x));

function main(rounds) {
  const numbers = [];
  for (let i = 0; i < 1000; i++) numbers.push(i);
  let sum = 0, calls = 0;
  for (let round = 0; round < rounds; round++) {
    const scale = round % 7 + 1;
    const changed = map(numbers, compose(adder(round), (x) => x * scale));
    const kept = filter(changed, (x) => {
      calls++;
      return x % 3 !== 0;
    });
    sum = fold(map(kept, adder), sum, (total, add) => add(total) % 1000003);
  }
  console.log(`${sum}\n${calls}`);
}

main(Number(process.argv[2]));
