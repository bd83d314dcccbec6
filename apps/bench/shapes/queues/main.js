let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

class Queue {
  constructor() {
    this.slots = [];
    this.head = 0;
    this.count = 0;
  }

  add(item) {
    if (this.count === this.slots.length) this.grow(item);
    this.slots[(this.head + this.count++) % this.slots.length] = item;
  }

  take() {
    const item = this.slots[this.head];
    this.head = (this.head + 1) % this.slots.length;
    this.count--;
    return item;
  }

  grow(filler) {
    const larger = [];
    for (let i = 0; i < this.count; i++) larger.push(this.slots[(this.head + i) % this.count]);
    while (larger.length < this.count * 2 + 4) larger.push(filler);
    this.slots = larger;
    this.head = 0;
  }
}

function floodFill(side) {
  const depth = [];
  for (let i = 0; i < side * side; i++) {
    const border = i < side || i >= side * (side - 1) || i % side === 0;
    depth.push(border || below(5) === 0 ? -1 : 0);
  }
  const steps = [1, -1, side, -side], start = (side * side + side) >> 1, queue = new Queue();
  let total = 0;
  depth[start] = 1;
  queue.add(start);
  while (queue.count > 0) {
    const cell = queue.take();
    total += depth[cell];
    for (const step of steps) {
      if (depth[cell + step] === 0) {
        depth[cell + step] = depth[cell] + 1;
        queue.add(cell + step);
      }
    }
  }
  return total;
}

function countPeaks(samples) {
  const window = new Queue();
  let sum = 0, peaks = 0;
  for (let i = 0; i < samples; i++) {
    const sample = below(1000) * 0.125;
    window.add(sample);
    sum += sample;
    if (window.count > 50) sum -= window.take();
    if (sample > 1.5 * sum / window.count) peaks++;
  }
  return peaks;
}

function schedule(jobs) {
  const ready = new Queue();
  for (let id = 0; id < jobs; id++) ready.add({ id, left: 1 + below(100) });
  let order = 0;
  while (ready.count > 0) {
    const job = ready.take();
    job.left -= 3;
    if (job.left > 0) ready.add(job);
    else order = (order * 31 + job.id) % 1000003;
  }
  return order;
}

let depths = 0, peaks = 0, orders = 0;
for (let round = Number(process.argv[2]); round > 0; round--) {
  depths += floodFill(100);
  peaks += countPeaks(10000);
  orders += schedule(600);
}
console.log(`${depths}\n${peaks}\n${orders}`);
