let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

const words = ["n/a", "total", "pending", "see the note"];

function randomCell(index) {
  const kind = below(10);
  if (kind < 4) return below(1000);
  if (kind < 6) return below(1000) * 0.25;
  if (kind === 6) return words[below(words.length)];
  if (kind === 7) return below(2) === 0;
  if (kind === 8 && index > 0) return { target: below(index) };
  return null;
}

function amount(cells, cell) {
  if (cell === null) return 0;
  if (typeof cell === "number") return cell;
  if (typeof cell === "string") return cell.length;
  if (typeof cell === "boolean") return cell ? 1 : 0;
  return amount(cells, cells[cell.target]);
}

function main(passes) {
  const cells = [];
  for (let i = 0; i < 10000; i++) cells.push(randomCell(i));
  let total = 0, pending = 0;
  for (let pass = 0; pass < passes; pass++) {
    for (let edit = 0; edit < 200; edit++) {
      const index = below(cells.length);
      cells[index] = randomCell(index);
    }
    for (let i = 0; i < cells.length; i++) {
      total += amount(cells, cells[i]);
      if (cells[i] === "pending") pending++;
    }
  }
  console.log(`${Math.floor(total)}\n${pending}`);
}

main(Number(process.argv[2]));
