let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

class World {
  constructor(side) {
    this.side = side;
    this.rows = [];
    for (let y = 0; y < side; y++) {
      const row = [];
      for (let x = 0; x < side; x++) row.push(below(3) === 0);
      this.rows.push(row);
    }
  }

  wrap(n) {
    return n < 0 ? this.side - 1 : n === this.side ? 0 : n;
  }

  neighbours(x, y) {
    let count = 0;
    for (let dy = -1; dy < 2; dy++) {
      const row = this.rows[this.wrap(y + dy)];
      for (let dx = -1; dx < 2; dx++) {
        if ((dx !== 0 || dy !== 0) && row[this.wrap(x + dx)]) count++;
      }
    }
    return count;
  }

  step() {
    const next = [];
    let population = 0;
    for (let y = 0; y < this.side; y++) {
      const row = [];
      for (let x = 0; x < this.side; x++) {
        const count = this.neighbours(x, y), alive = count === 3 || (count === 2 && this.rows[y][x]);
        row.push(alive);
        if (alive) population++;
      }
      next.push(row);
    }
    this.rows = next;
    return population;
  }
}

const world = new World(96);
let total = 0;
for (let left = Number(process.argv[2]); left > 0; left--) total += world.step();
console.log(`${total}`);
