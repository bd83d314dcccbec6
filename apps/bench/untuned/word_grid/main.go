package main

import (
	"fmt"
	"maps"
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

func pickItem[T any](items []T) T { return items[nextInt(len(items))] }

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

var letters = []byte("aaabcddeeeeghiiillmnnooprrsssttuy")

type TrieNode struct {
	children map[byte]*TrieNode
	isWord   bool
}

func newTrieNode() *TrieNode { return &TrieNode{children: map[byte]*TrieNode{}} }

func (n *TrieNode) insertWord(word []byte) {
	for _, letter := range word {
		if n.children[letter] == nil {
			n.children[letter] = newTrieNode()
		}
		n = n.children[letter]
	}
	n.isWord = true
}

type Cell struct {
	letter      byte
	row, column int
	neighbors   []*Cell
	visited     bool
}

func (c *Cell) isAdjacent(other *Cell) bool {
	return other != c && max(other.row-c.row, c.row-other.row, other.column-c.column, c.column-other.column) <= 1
}

func generateGrid() (cells []*Cell) {
	for row := range 5 {
		for column := range 5 {
			cells = append(cells, &Cell{letter: pickItem(letters), row: row, column: column})
		}
	}
	for _, cell := range cells {
		for _, other := range cells {
			if cell.isAdjacent(other) {
				cell.neighbors = append(cell.neighbors, other)
			}
		}
	}
	return cells
}

func findWords(cells []*Cell, dictionary *TrieNode) []string {
	found := map[string]bool{}
	var visitCell func(*Cell, *TrieNode, []byte)
	visitCell = func(cell *Cell, parent *TrieNode, prefix []byte) {
		node := parent.children[cell.letter]
		if node == nil {
			return
		}
		word := append(prefix, cell.letter)
		if node.isWord {
			found[string(word)] = true
		}
		cell.visited = true
		for _, neighbor := range cell.neighbors {
			if !neighbor.visited {
				visitCell(neighbor, node, word)
			}
		}
		cell.visited = false
	}
	for _, cell := range cells {
		visitCell(cell, dictionary, nil)
	}
	return slices.Sorted(maps.Keys(found))
}

func scoreWord(word string) int {
	switch len(word) {
	case 3, 4:
		return 1
	case 5:
		return 2
	case 6:
		return 3
	case 7:
		return 5
	default:
		return 11
	}
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	dictionary := newTrieNode()
	for range 10000 {
		word := make([]byte, 3+nextInt(5))
		for i := range word {
			word[i] = pickItem(letters)
		}
		dictionary.insertWord(word)
		dictionary.insertWord(append(word, pickItem([]string{"s", "ed", "er", "ing"})...))
	}
	hash, wordCount, bestScore := 0, 0, 0
	for range size {
		words, score := findWords(generateGrid(), dictionary), 0
		for _, word := range words {
			score += scoreWord(word)
		}
		wordCount += len(words)
		bestScore = max(bestScore, score)
		slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
		hash = hashText(hash, strings.Join(words[:min(10, len(words))], " "))
	}
	fmt.Printf("%d %d\n%d\n", wordCount, bestScore, hash)
}
