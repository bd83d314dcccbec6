package main

import (
	"cmp"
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

type Version struct{ major, minor, patch int }

func parseVersion(text string) Version {
	parts := strings.Split(text, ".")
	major, _ := strconv.Atoi(parts[0])
	minor, _ := strconv.Atoi(parts[1])
	patch, _ := strconv.Atoi(parts[2])
	return Version{major, minor, patch}
}

func (v Version) compareTo(other Version) int {
	return cmp.Or(v.major-other.major, v.minor-other.minor, v.patch-other.patch)
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.major, v.minor, v.patch) }

func parseConstraint(text string) func(Version) bool {
	base := parseVersion(text[1:])
	switch text[0] {
	case '^':
		return func(v Version) bool { return v.major == base.major && v.compareTo(base) >= 0 }
	case '~':
		return func(v Version) bool { return v.major == base.major && v.minor == base.minor && v.patch >= base.patch }
	default:
		return func(v Version) bool { return v.compareTo(base) > 0 }
	}
}

type Requirement struct{ name, constraint string }

type Release struct {
	version      Version
	dependencies []Requirement
}

type Resolver struct {
	registry      map[string][]*Release
	selected      map[string]*Release
	conflictCount int
}

func (r *Resolver) resolveRequirements(requirements []Requirement) {
	for _, requirement := range requirements {
		accepts := parseConstraint(requirement.constraint)
		if existing, ok := r.selected[requirement.name]; ok {
			if !accepts(existing.version) {
				r.conflictCount++
			}
			continue
		}
		releases := r.registry[requirement.name]
		chosen := releases[0]
		for _, candidate := range slices.Backward(releases) {
			if accepts(candidate.version) {
				chosen = candidate
				break
			}
		}
		r.selected[requirement.name] = chosen
		r.resolveRequirements(chosen.dependencies)
	}
}

func (r *Resolver) computeInstallOrder() (order []string) {
	pending, dependents := map[string]int{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.selected)) {
		dependencies := r.selected[name].dependencies
		pending[name] = len(dependencies)
		if len(dependencies) == 0 {
			order = append(order, name)
		}
		for _, dependency := range dependencies {
			dependents[dependency.name] = append(dependents[dependency.name], name)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, dependent := range dependents[order[i]] {
			pending[dependent]--
			if pending[dependent] == 0 {
				order = append(order, dependent)
			}
		}
	}
	return order
}

func generateRequirements(names []string, count int) (requirements []Requirement) {
	for range min(count, len(names)) {
		name := pickItem(names)
		constraint := fmt.Sprintf("%s%d.%d.0", pickItem([]string{"^", "^", "~", ">"}), 1+nextInt(3), nextInt(4))
		if i := slices.IndexFunc(requirements, func(r Requirement) bool { return r.name == name }); i >= 0 {
			requirements[i].constraint = constraint
		} else {
			requirements = append(requirements, Requirement{name, constraint})
		}
	}
	return requirements
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	registry := map[string][]*Release{}
	var names []string
	for id := range 600 {
		releases := make([]*Release, 12)
		for i := range releases {
			version := parseVersion(fmt.Sprintf("%d.%d.%d", 1+i/4, i%4, nextInt(10)))
			releases[i] = &Release{version, generateRequirements(names, nextInt(6))}
		}
		name := pickItem([]string{"http", "json", "log", "test", "crypto", "cli"}) + "-" + strconv.Itoa(id)
		registry[name] = releases
		names = append(names, name)
	}
	hash, conflictCount, packageCount := 0, 0, 0
	for range size {
		resolver := Resolver{registry: registry, selected: map[string]*Release{}}
		resolver.resolveRequirements(generateRequirements(names, 3+nextInt(8)))
		var lines []string
		for _, name := range resolver.computeInstallOrder() {
			lines = append(lines, name+"@"+resolver.selected[name].version.String())
		}
		hash = hashText(hash, strings.Join(lines, "\n"))
		packageCount += len(lines)
		conflictCount += resolver.conflictCount
	}
	fmt.Printf("%d %d\n%d\n", packageCount, conflictCount, hash)
}
