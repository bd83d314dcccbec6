"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

function hashText(hash, text) {
  for (let i = 0; i < text.length; i++) hash = mixHash(hash, text.charCodeAt(i));
  return hash;
}

const COLUMN_ORDER = [3, 2, 4, 1, 5, 0, 6];
const DIRECTIONS = [[1, 0], [0, 1], [1, 1], [1, -1]];
const RUN_SCORES = [0, 1, 5, 20];

class Board {
  columns = COLUMN_ORDER.map(() => []);
  getDisc(column, row) { return column < 0 || column > 6 || row < 0 ? undefined : this.columns[column][row]; }
  listMoves() { return COLUMN_ORDER.filter((column) => this.columns[column].length < 6); }
  dropDisc(column, disc) { this.columns[column].push(disc); }
  undoMove(column) { this.columns[column].pop(); }
  formatKey() { return this.columns.map((discs) => discs.join("")).join("/"); }
  countRun(column, row, dx, dy) {
    const disc = this.getDisc(column, row);
    let count = 0;
    while (this.getDisc(column + dx * (count + 1), row + dy * (count + 1)) === disc) count++;
    return count;
  }
  isWinningMove(column) {
    const row = this.columns[column].length - 1;
    return DIRECTIONS.some(([dx, dy]) => this.countRun(column, row, dx, dy) + this.countRun(column, row, -dx, -dy) >= 3);
  }
  evaluatePosition(player) {
    let score = 0;
    this.columns.forEach((discs, column) => discs.forEach((disc, row) => {
      let value = 3 - Math.abs(column - 3);
      for (const [dx, dy] of DIRECTIONS) value += RUN_SCORES[this.countRun(column, row, dx, dy)];
      score += disc === player ? value : -value;
    }));
    return score;
  }
}

const getOpponent = (player) => (player === "X" ? "O" : "X");

class Engine {
  cache = new Map();
  nodeCount = 0;
  searchPosition(board, player, depth, alpha, beta) {
    this.nodeCount++;
    if (depth === 0) {
      const key = board.formatKey();
      if (!this.cache.has(key)) this.cache.set(key, board.evaluatePosition(player));
      return { score: this.cache.get(key), column: -1 };
    }
    let best = null;
    for (const column of board.listMoves()) {
      board.dropDisc(column, player);
      const score = board.isWinningMove(column) ? 10000 + depth
        : -this.searchPosition(board, getOpponent(player), depth - 1, -beta, -alpha).score;
      board.undoMove(column);
      if (!best || score > best.score) best = { score, column };
      alpha = Math.max(alpha, score);
      if (alpha >= beta) break;
    }
    return best ?? { score: 0, column: -1 };
  }
}

function playGame(board, engine) {
  let player = "X";
  for (let turn = 0; turn < 42; turn++) {
    const column = turn < 4 ? nextInt(7) : engine.searchPosition(board, player, 4, -99999, 99999).column;
    board.dropDisc(column, player);
    if (board.isWinningMove(column)) return player;
    player = getOpponent(player);
  }
  return "draw";
}

function main(size) {
  const results = { X: 0, O: 0, draw: 0 };
  let hash = 0, nodeCount = 0;
  for (let game = 0; game < size; game++) {
    const board = new Board(), engine = new Engine();
    results[playGame(board, engine)]++;
    nodeCount += engine.nodeCount;
    hash = hashText(hash, board.formatKey());
  }
  console.log(`${results.X} ${results.O} ${results.draw}\n${nodeCount}\n${hash}`);
}

main(Number(process.argv[2]));
