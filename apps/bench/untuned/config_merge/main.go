package main

import (
	"fmt"
	"maps"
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

var sectionPattern = regexp.MustCompile(`^\[(\w+)\]$`)
var sections = []string{"server", "database", "cache", "mail", "queue", "logging"}
var keys = []string{"host", "port", "user", "timeout", "path", "pool_size", "retries", "url"}

type Config struct {
	values   map[string]string
	warnings []string
}

func (c *Config) loadLayer(text string) {
	section := "default"
	for index, rawLine := range strings.Split(text, "\n") {
		line := strings.TrimSpace(rawLine)
		if line == "" || strings.HasPrefix(line, ";") {
			continue
		}
		if header := sectionPattern.FindStringSubmatch(line); header != nil {
			section = strings.ToLower(header[1])
		} else if key, value, ok := strings.Cut(line, "="); ok {
			c.values[section+"."+strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(value), `"`)
		} else {
			c.warnings = append(c.warnings, fmt.Sprintf("line %d: expected key = value", index+1))
		}
	}
}

func (c *Config) expandValue(key string, ancestors []string) (string, error) {
	if slices.Contains(ancestors, key) {
		return "", fmt.Errorf("circular reference to %s", key)
	}
	rest, ok := c.values[key]
	if !ok {
		return "", fmt.Errorf("undefined key %s", key)
	}
	expanded := ""
	for {
		before, after, found := strings.Cut(rest, "${")
		if !found {
			return expanded + rest, nil
		}
		var reference string
		reference, rest, _ = strings.Cut(after, "}")
		value, err := c.expandValue(reference, append(ancestors, key))
		if err != nil {
			return "", err
		}
		expanded += before + value
	}
}

func (c *Config) exportVariables() string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if value, err := c.expandValue(key, nil); err != nil {
			c.warnings = append(c.warnings, key+": "+err.Error())
		} else {
			lines = append(lines, "APP_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))+"="+value)
		}
	}
	return strings.Join(lines, "\n")
}

func generateReference() string { return "${" + pickItem(sections) + "." + pickItem(keys) + "}" }

func generateValue() string {
	switch nextInt(7) {
	case 0:
		return generateReference() + "/data"
	case 1:
		return `"tcp://` + generateReference() + ":" + generateReference() + `"`
	case 2, 3:
		return fmt.Sprintf("node%d.example.test", nextInt(90))
	default:
		return strconv.Itoa(nextInt(9000))
	}
}

func generateLayer(percent int) string {
	lines := []string{"; generated configuration"}
	for _, section := range sections {
		lines = append(lines, "["+section+"]")
		for _, key := range keys {
			if nextInt(100) >= percent {
				continue
			}
			if nextInt(40) == 0 {
				lines = append(lines, key)
			} else {
				lines = append(lines, "  "+key+" = "+generateValue())
			}
		}
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n")
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	outputHash, warningHash, warningCount := 0, 0, 0
	for range size {
		config := Config{values: map[string]string{}}
		for _, percent := range []int{95, 40, 15} {
			config.loadLayer(generateLayer(percent))
		}
		outputHash = hashText(outputHash, config.exportVariables())
		for _, warning := range config.warnings {
			warningHash = hashText(warningHash, warning)
		}
		warningCount += len(config.warnings)
	}
	fmt.Printf("%d\n%d %d\n", outputHash, warningCount, warningHash)
}
