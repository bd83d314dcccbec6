package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

var seed = 42

func nextInt(bound int) int {
	seed = (seed*1664525 + 1013904223) & 0x7fffffff
	return seed * bound >> 31
}

func pickItem[T any](items []T) T { return items[nextInt(len(items))] }

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

type Health int

const (
	susceptible Health = iota
	exposed
	infectious
	immune
)

type Person struct {
	home, workplace          *Venue
	health                   Health
	daysLeft, infectionCount int
}

func (p *Person) exposeToInfection() {
	p.health, p.daysLeft = exposed, 2+nextInt(3)
	p.infectionCount++
}

func (p *Person) advanceDay() {
	if p.health == susceptible {
		return
	}
	if p.daysLeft--; p.daysLeft > 0 {
		return
	}
	switch p.health {
	case exposed:
		p.health, p.daysLeft = infectious, 4+nextInt(5)
	case infectious:
		p.health, p.daysLeft = immune, 30+nextInt(60)
	case immune:
		p.health = susceptible
	}
}

type Venue struct {
	kind     string
	risk     float64
	visitors []*Person
}

func (v *Venue) spreadInfection(casesByKind map[string]int) {
	escapeProbability := 1.0
	for _, visitor := range v.visitors {
		if visitor.health == infectious {
			escapeProbability *= 1 - v.risk
		}
	}
	if escapeProbability < 1 {
		for _, visitor := range v.visitors {
			if visitor.health == susceptible && float64(nextInt(10000))/10000 > escapeProbability {
				visitor.exposeToInfection()
				casesByKind[v.kind]++
			}
		}
	}
	v.visitors = v.visitors[:0]
}

func createVenues(kind string, risk float64, count int) (venues []*Venue) {
	for range count {
		venues = append(venues, &Venue{kind: kind, risk: risk})
	}
	return venues
}

type Policy struct {
	kind    string
	applies func(day, activeCount int) bool
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	homes, workplaces, shops := createVenues("home", 0.08, 1000), createVenues("work", 0.015, 120), createVenues("shop", 0.008, 40)
	venues := slices.Concat(homes, workplaces, shops)
	people, casesByKind, hash := make([]*Person, 3000), map[string]int{}, 0
	for i := range people {
		people[i] = &Person{home: pickItem(homes), workplace: pickItem(workplaces)}
	}
	policies := []Policy{
		{"work", func(day, activeCount int) bool { return day%7 >= 5 || activeCount > 300 }},
		{"shop", func(day, activeCount int) bool { return activeCount > 200 && day%2 == 0 }},
	}
	for day := range size {
		if traveler := pickItem(people); traveler.health == susceptible {
			traveler.exposeToInfection()
		}
		activeCount := 0
		for _, person := range people {
			if person.health == infectious {
				activeCount++
			}
		}
		var closed []string
		for _, policy := range policies {
			if policy.applies(day, activeCount) {
				closed = append(closed, policy.kind)
			}
		}
		for _, person := range people {
			itinerary := []*Venue{person.home, person.workplace}
			if nextInt(3) == 0 {
				itinerary = append(itinerary, pickItem(shops))
			}
			for _, venue := range itinerary {
				if !slices.Contains(closed, venue.kind) {
					venue.visitors = append(venue.visitors, person)
				}
			}
		}
		for _, venue := range venues {
			venue.spreadInfection(casesByKind)
		}
		for _, person := range people {
			person.advanceDay()
		}
		hash = mixHash(hash, activeCount)
	}
	for _, person := range people {
		hash = mixHash(hash, person.infectionCount)
	}
	fmt.Printf("%d %d %d\n%d\n", casesByKind["home"], casesByKind["work"], casesByKind["shop"], hash)
}
