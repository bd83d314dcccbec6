package main

import (
	"fmt"
	"os"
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

func countRunes(text string) int { return len([]rune(text)) }

func breakLines(words []string, width int) (lines [][]string) {
	count := len(words)
	costs, breaks := make([]int, count+1), make([]int, count)
	for start := count - 1; start >= 0; start-- {
		length := -1
		costs[start] = 1000000000
		for end := start; end < count; end++ {
			length += countRunes(words[end]) + 1
			if length > width {
				break
			}
			slack := width - length
			if end == count-1 {
				slack = 0
			}
			if cost := slack*slack + costs[end+1]; cost < costs[start] {
				costs[start], breaks[start] = cost, end+1
			}
		}
	}
	for index := 0; index < count; index = breaks[index] {
		lines = append(lines, words[index:breaks[index]])
	}
	return lines
}

func justifyLine(words []string, width int) string {
	gapCount, spaceCount := len(words)-1, width
	for _, word := range words {
		spaceCount -= countRunes(word)
	}
	var line strings.Builder
	line.WriteString(words[0])
	for i, word := range words[1:] {
		line.WriteString(strings.Repeat(" ", spaceCount/gapCount))
		if i < spaceCount%gapCount {
			line.WriteByte(' ')
		}
		line.WriteString(word)
	}
	return line.String()
}

type Document struct {
	width          int
	pending, pages []string
}

func (d *Document) addLine(line string) {
	d.pending = append(d.pending, line)
	if len(d.pending) == 60 {
		d.flushPage()
	}
}

func (d *Document) addHeading(title string) {
	d.addLine(strings.ToUpper(title))
	d.addLine(strings.Repeat("=", countRunes(title)))
}

func (d *Document) addParagraph(text string) {
	lines := breakLines(strings.Fields(text), d.width)
	for i, words := range lines {
		if i == len(lines)-1 {
			d.addLine(strings.Join(words, " "))
		} else {
			d.addLine(justifyLine(words, d.width))
		}
	}
	d.addLine("")
}

func (d *Document) flushPage() {
	if len(d.pending) == 0 {
		return
	}
	var cells [60]string
	copy(cells[:], d.pending)
	var rows []string
	for i := range 30 {
		rows = append(rows, strings.TrimRight(fmt.Sprintf("%-*s | %s", d.width, cells[i], cells[i+30]), " "))
	}
	rows = append(rows, fmt.Sprintf("%*s", d.width+4, fmt.Sprintf("- %d -", len(d.pages)+1)))
	d.pages = append(d.pages, strings.Join(rows, "\n"))
	d.pending = nil
}

var vocabulary = strings.Fields("a of the and in river harbor morning café travelled quietly between mountains lighthouse was letter unexpected she nevertheless road")

func generateParagraph() string {
	var text strings.Builder
	for range 30 + nextInt(90) {
		text.WriteString(pickItem(vocabulary))
		text.WriteString(pickItem([]string{" ", " ", " ", " ", " ", ", ", ".  ", "\n"}))
	}
	return text.String()
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	hash, pageCount := 0, 0
	for chapter := range size {
		document := Document{width: 32 + chapter%20}
		for section := range 4 {
			document.addHeading(fmt.Sprintf("%d.%d %s", chapter+1, section+1, pickItem(vocabulary)))
			for range 2 + nextInt(4) {
				document.addParagraph(generateParagraph())
			}
		}
		document.flushPage()
		pageCount += len(document.pages)
		for _, page := range document.pages {
			hash = hashText(hash, page)
		}
	}
	fmt.Printf("%d\n%d\n", pageCount, hash)
}
