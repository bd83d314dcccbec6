package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

var seed = 42

func nextInt(bound int) int {
	seed = (seed*1664525 + 1013904223) & 0x7fffffff
	return seed * bound >> 31
}

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

var columnOrder = []int{3, 2, 4, 1, 5, 0, 6}
var directions = [][2]int{{1, 0}, {0, 1}, {1, 1}, {1, -1}}
var runScores = []int{0, 1, 5, 20}

type Board struct{ columns [7][]byte }

func (b *Board) getDisc(column, row int) byte {
	if column < 0 || column > 6 || row < 0 || row >= len(b.columns[column]) {
		return 0
	}
	return b.columns[column][row]
}

func (b *Board) listMoves() []int {
	return slices.DeleteFunc(slices.Clone(columnOrder), func(column int) bool { return len(b.columns[column]) == 6 })
}

func (b *Board) dropDisc(column int, disc byte) { b.columns[column] = append(b.columns[column], disc) }

func (b *Board) undoMove(column int) {
	b.columns[column] = b.columns[column][:len(b.columns[column])-1]
}

func (b *Board) formatKey() string {
	var key strings.Builder
	for i, discs := range b.columns {
		if i > 0 {
			key.WriteByte('/')
		}
		key.Write(discs)
	}
	return key.String()
}

func (b *Board) countRun(column, row, dx, dy int) (count int) {
	disc := b.getDisc(column, row)
	for b.getDisc(column+dx*(count+1), row+dy*(count+1)) == disc {
		count++
	}
	return count
}

func (b *Board) isWinningMove(column int) bool {
	row := len(b.columns[column]) - 1
	return slices.ContainsFunc(directions, func(d [2]int) bool {
		return b.countRun(column, row, d[0], d[1])+b.countRun(column, row, -d[0], -d[1]) >= 3
	})
}

func (b *Board) evaluatePosition(player byte) (score int) {
	for column, discs := range b.columns {
		for row, disc := range discs {
			value := 3 - max(column-3, 3-column)
			for _, d := range directions {
				value += runScores[b.countRun(column, row, d[0], d[1])]
			}
			if disc == player {
				score += value
			} else {
				score -= value
			}
		}
	}
	return score
}

func getOpponent(player byte) byte {
	if player == 'X' {
		return 'O'
	}
	return 'X'
}

type Engine struct {
	cache     map[string]int
	nodeCount int
}

type Move struct{ score, column int }

func (e *Engine) searchPosition(board *Board, player byte, depth, alpha, beta int) Move {
	e.nodeCount++
	if depth == 0 {
		key := board.formatKey()
		score, ok := e.cache[key]
		if !ok {
			score = board.evaluatePosition(player)
			e.cache[key] = score
		}
		return Move{score, -1}
	}
	best := Move{0, -1}
	for _, column := range board.listMoves() {
		board.dropDisc(column, player)
		score := 10000 + depth
		if !board.isWinningMove(column) {
			score = -e.searchPosition(board, getOpponent(player), depth-1, -beta, -alpha).score
		}
		board.undoMove(column)
		if best.column < 0 || score > best.score {
			best = Move{score, column}
		}
		alpha = max(alpha, score)
		if alpha >= beta {
			break
		}
	}
	return best
}

func playGame(board *Board, engine *Engine) string {
	player := byte('X')
	for turn := range 42 {
		var column int
		if turn < 4 {
			column = nextInt(7)
		} else {
			column = engine.searchPosition(board, player, 4, -99999, 99999).column
		}
		board.dropDisc(column, player)
		if board.isWinningMove(column) {
			return string(player)
		}
		player = getOpponent(player)
	}
	return "draw"
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	results, hash, nodeCount := map[string]int{}, 0, 0
	for range size {
		board, engine := &Board{}, &Engine{cache: map[string]int{}}
		results[playGame(board, engine)]++
		nodeCount += engine.nodeCount
		hash = hashText(hash, board.formatKey())
	}
	fmt.Printf("%d %d %d\n%d\n%d\n", results["X"], results["O"], results["draw"], nodeCount, hash)
}
