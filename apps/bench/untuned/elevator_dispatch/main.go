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

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

type Passenger struct{ origin, destination, arrival int }

type EventBus map[string][]func(Passenger, int)

func (b EventBus) addListener(name string, listener func(Passenger, int)) {
	b[name] = append(b[name], listener)
}

func (b EventBus) emitEvent(name string, passenger Passenger, tick int) {
	for _, listener := range b[name] {
		listener(passenger, tick)
	}
}

type State int

const (
	idle State = iota
	open
	moving
)

type Elevator struct {
	events                      EventBus
	floor, direction, doorTimer int
	state                       State
	riders, waiting             []Passenger
}

func (e *Elevator) estimateCost(passenger Passenger) int {
	offset := passenger.origin - e.floor
	cost := max(offset, -offset) + 3*(len(e.riders)+len(e.waiting))
	if e.state != idle && offset*e.direction < 0 {
		cost += 20
	}
	return cost
}

func (e *Elevator) listStops() []int {
	stops := make([]int, 0, len(e.riders)+len(e.waiting))
	for _, rider := range e.riders {
		stops = append(stops, rider.destination)
	}
	if len(e.riders) < 8 {
		for _, passenger := range e.waiting {
			stops = append(stops, passenger.origin)
		}
	}
	return stops
}

func (e *Elevator) exchangePassengers(tick int) {
	for _, rider := range e.riders {
		if rider.destination == e.floor {
			e.events.emitEvent("exit", rider, tick)
		}
	}
	e.riders = slices.DeleteFunc(e.riders, func(rider Passenger) bool { return rider.destination == e.floor })
	var remaining []Passenger
	for _, passenger := range e.waiting {
		if passenger.origin == e.floor && len(e.riders) < 8 {
			e.riders = append(e.riders, passenger)
			e.events.emitEvent("board", passenger, tick)
		} else {
			remaining = append(remaining, passenger)
		}
	}
	e.waiting = remaining
}

func (e *Elevator) advanceTick(tick int) {
	if e.state == open {
		e.doorTimer--
		if e.doorTimer > 0 {
			return
		}
	}
	switch stops := e.listStops(); {
	case len(stops) == 0:
		e.state = idle
	case slices.Contains(stops, e.floor):
		e.exchangePassengers(tick)
		e.state, e.doorTimer = open, 3
	default:
		if !slices.ContainsFunc(stops, func(stop int) bool { return (stop-e.floor)*e.direction > 0 }) {
			e.direction = -e.direction
		}
		e.floor += e.direction
		e.state = moving
	}
}

func generatePassenger(tick int) Passenger {
	origin := 0
	if isMorning := tick/2000%2 == 0; !isMorning || nextInt(3) == 0 {
		origin = nextInt(24)
	}
	return Passenger{origin, (origin + 1 + nextInt(23)) % 24, tick}
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	events, histogram := EventBus{}, map[int]int{}
	longestWait, deliveredCount, hash := 0, 0, 0
	events.addListener("board", func(p Passenger, tick int) { longestWait = max(longestWait, tick-p.arrival) })
	events.addListener("board", func(p Passenger, tick int) { histogram[(tick-p.arrival)/10]++ })
	events.addListener("exit", func(p Passenger, tick int) {
		deliveredCount++
		hash = mixHash(hash, tick-p.arrival)
	})
	elevators := make([]*Elevator, 6)
	for i := range elevators {
		elevators[i] = &Elevator{events: events, direction: 1}
	}
	for tick := range size {
		if nextInt(100) < 55 {
			passenger := generatePassenger(tick)
			best := slices.MinFunc(elevators, func(a, b *Elevator) int { return a.estimateCost(passenger) - b.estimateCost(passenger) })
			best.waiting = append(best.waiting, passenger)
		}
		for _, elevator := range elevators {
			elevator.advanceTick(tick)
		}
	}
	for bucket := range longestWait/10 + 1 {
		hash = mixHash(hash, histogram[bucket])
	}
	fmt.Printf("%d %d\n%d\n", deliveredCount, longestWait, hash)
}
