let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

function walk(steps) {
  const visits = new Map();
  let x = 10000, y = 10000, most = 0;
  for (let i = 0; i < steps; i++) {
    x += below(3) - 1;
    y += below(3) - 1;
    const cell = x * 20011 + y, count = (visits.get(cell) ?? 0) + 1;
    visits.set(cell, count);
    if (count > most) most = count;
  }
  console.log(`${visits.size}\n${most}`);
}

function distinctInWindow(steps, width) {
  const counts = new Map(), recent = [];
  let total = 0;
  for (let i = 0; i < steps; i++) {
    const id = below(20000) * 7919;
    counts.set(id, (counts.get(id) ?? 0) + 1);
    if (i >= width) {
      const old = recent[i % width], left = counts.get(old) - 1;
      if (left === 0) counts.delete(old);
      else counts.set(old, left);
    }
    recent[i % width] = id;
    total += counts.size;
  }
  console.log(`${total}`);
}

walk(Number(process.argv[2]));
distinctInWindow(Number(process.argv[2]), 5000);
