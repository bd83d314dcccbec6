package main

import (
	"fmt"
	"os"
	"regexp"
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

var alphabet = strings.Split("abcdefghijklmnopqrstuvwxyz", "")
var wordPattern = regexp.MustCompile("[A-Za-z]+")

func listEdits(word string) (edits []string) {
	for i := range len(word) + 1 {
		head, tail := word[:i], word[i:]
		for _, letter := range alphabet {
			edits = append(edits, head+letter+tail)
		}
		if tail == "" {
			continue
		}
		rest := tail[1:]
		edits = append(edits, head+rest)
		for _, letter := range alphabet {
			edits = append(edits, head+letter+rest)
		}
		if rest != "" {
			edits = append(edits, head+rest[:1]+tail[:1]+rest[1:])
		}
	}
	return edits
}

type SpellChecker struct {
	frequencies                  map[string]int
	correctedCount, unknownCount int
}

func (c *SpellChecker) learnText(text string) {
	for _, word := range wordPattern.FindAllString(strings.ToLower(text), -1) {
		c.frequencies[word]++
	}
}

func (c *SpellChecker) correctWord(word string) string {
	lower := strings.ToLower(word)
	if c.frequencies[lower] > 0 {
		return word
	}
	candidates := slices.DeleteFunc(listEdits(lower), func(edit string) bool { return c.frequencies[edit] == 0 })
	if len(candidates) == 0 {
		c.unknownCount++
		return "[" + word + "]"
	}
	c.correctedCount++
	best := slices.MaxFunc(candidates, func(a, b string) int { return c.frequencies[a] - c.frequencies[b] })
	if word == lower {
		return best
	}
	return capitalizeWord(best)
}

func (c *SpellChecker) correctSentence(sentence string) string {
	words := wordPattern.FindAllString(sentence, -1)
	for i, word := range words {
		words[i] = c.correctWord(word)
	}
	return strings.Join(words, " ")
}

func capitalizeWord(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func addTypo(word string) string {
	index := nextInt(len(word))
	switch nextInt(3) {
	case 0:
		return word[:index] + word[index+1:]
	case 1:
		return word[:index] + pickItem(alphabet) + word[index:]
	default:
		return word[:index] + pickItem(alphabet) + word[index+1:]
	}
}

func generateSentence(vocabulary []string, typoPercent int) string {
	words := make([]string, 6+nextInt(10))
	for i := range words {
		word := vocabulary[nextInt(1+nextInt(len(vocabulary)))]
		for nextInt(100) < typoPercent && len(word) > 2 {
			word = addTypo(word)
		}
		words[i] = word
	}
	words[0] = capitalizeWord(words[0])
	return strings.Join(words, " ") + "."
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	syllables := strings.Fields("ba con de er fi gra hu ing jo ka li men no or pre qui ro st tion un ve wa ex ly")
	vocabulary := make([]string, 5000)
	for i := range vocabulary {
		for range 2 + nextInt(3) {
			vocabulary[i] += pickItem(syllables)
		}
	}
	checker, hash := &SpellChecker{frequencies: map[string]int{}}, 0
	for range 3000 {
		checker.learnText(generateSentence(vocabulary, 0))
	}
	for range size {
		hash = hashText(hash, checker.correctSentence(generateSentence(vocabulary, 12)))
	}
	fmt.Printf("%d %d\n%d\n", checker.correctedCount, checker.unknownCount, hash)
}
