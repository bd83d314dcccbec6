"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}
const pickItem = (items) => items[nextInt(items.length)];

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

function computeSquaredDistance(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) {
    const difference = a[i] - b[i];
    total += difference * difference;
  }
  return total;
}

function computeMean(rows) {
  const sums = new Array(rows[0].length).fill(0);
  for (const row of rows) {
    for (let i = 0; i < row.length; i++) sums[i] += row[i];
  }
  return sums.map((sum) => sum / rows.length);
}

function standardizeRows(rows) {
  computeMean(rows).forEach((mean, column) => {
    const variance = rows.reduce((sum, row) => sum + (row[column] - mean) * (row[column] - mean), 0) / rows.length;
    const deviation = Math.sqrt(variance);
    for (const row of rows) row[column] = (row[column] - mean) / deviation;
  });
}

class KMeans {
  iterationCount = 0;
  constructor(rows, clusterCount) {
    this.centroids = [pickItem(rows)];
    while (this.centroids.length < clusterCount) {
      const distances = rows.map((row) => this.findNearest(row).distance);
      this.centroids.push(rows[distances.indexOf(Math.max(...distances))]);
    }
  }
  findNearest(row) {
    let bestIndex = 0, bestDistance = Infinity;
    for (let index = 0; index < this.centroids.length; index++) {
      const distance = computeSquaredDistance(row, this.centroids[index]);
      if (distance < bestDistance) {
        bestIndex = index;
        bestDistance = distance;
      }
    }
    return { index: bestIndex, distance: bestDistance };
  }
  fitRows(rows) {
    while (this.iterationCount < 25) {
      this.iterationCount++;
      let movement = 0;
      const clusters = this.centroids.map(() => []);
      for (const row of rows) clusters[this.findNearest(row).index].push(row);
      for (const [index, members] of clusters.entries()) {
        if (members.length === 0) continue;
        const centroid = computeMean(members);
        movement += computeSquaredDistance(centroid, this.centroids[index]);
        this.centroids[index] = centroid;
      }
      if (movement < 0.0001) break;
    }
  }
}

function generateCustomer() {
  const segment = nextInt(6);
  return {
    age: 18 + segment * 7 + nextInt(20), orders: 1 + nextInt(5 + segment * 6),
    spend: 20 + nextInt(40000 + (segment % 3) * 90000) / 100,
    idleDays: nextInt(360 - segment * 50), returns: nextInt(4),
  };
}

const extractFeatures = ({ age, orders, spend, idleDays, returns }) =>
  [age, orders, spend, spend / orders, Math.sqrt(idleDays), returns];

function main(size) {
  let hash = 0, iterationCount = 0;
  for (let run = 0; run < size; run++) {
    const rows = Array.from({ length: 2000 }, () => extractFeatures(generateCustomer()));
    standardizeRows(rows);
    const model = new KMeans(rows, 4 + (run % 7));
    model.fitRows(rows);
    const inertia = rows.reduce((sum, row) => sum + model.findNearest(row).distance, 0);
    hash = mixHash(hash, Math.floor(inertia * 100));
    iterationCount += model.iterationCount;
  }
  console.log(`${iterationCount}\n${hash}`);
}

main(Number(process.argv[2]));
