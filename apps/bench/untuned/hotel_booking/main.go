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

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

type Booking struct {
	code, guest               string
	room                      *Room
	arrival, departure, price int
}

type Room struct {
	number   int
	category string
	baseRate int
	bookings []*Booking
}

func (r *Room) isAvailable(arrival, departure int) bool {
	return !slices.ContainsFunc(r.bookings, func(b *Booking) bool { return b.departure > arrival && b.arrival < departure })
}

type Hotel struct {
	rooms           []*Room
	roomsByCategory map[string][]*Room
	bookings        map[string]*Booking
	occupancy       map[int]int
	loyaltyPoints   map[string]int
}

func newHotel(rooms []*Room) *Hotel {
	hotel := &Hotel{rooms, map[string][]*Room{}, map[string]*Booking{}, map[int]int{}, map[string]int{}}
	for _, room := range rooms {
		hotel.roomsByCategory[room.category] = append(hotel.roomsByCategory[room.category], room)
	}
	return hotel
}

func (h *Hotel) quotePrice(room *Room, guest string, arrival, departure int) int {
	total := 0
	for night := arrival; night < departure; night++ {
		percent := 80 + h.occupancy[night]/2
		if night%7 >= 5 {
			percent += 25
		}
		total += room.baseRate * percent / 100
	}
	return total - total*min(15, h.loyaltyPoints[guest]/2000)/100
}

func (h *Hotel) bookStay(code, guest, category string, arrival, departure int) *Booking {
	rooms := h.roomsByCategory[category]
	index := slices.IndexFunc(rooms, func(room *Room) bool { return room.isAvailable(arrival, departure) })
	if index < 0 {
		return nil
	}
	room := rooms[index]
	booking := &Booking{code, guest, room, arrival, departure, h.quotePrice(room, guest, arrival, departure)}
	room.bookings = append(room.bookings, booking)
	h.bookings[code] = booking
	for night := arrival; night < departure; night++ {
		h.occupancy[night]++
	}
	return booking
}

func (h *Hotel) removeBooking(booking *Booking) {
	delete(h.bookings, booking.code)
	index := slices.Index(booking.room.bookings, booking)
	booking.room.bookings = slices.Delete(booking.room.bookings, index, index+1)
}

func (h *Hotel) cancelStay(code string, today int) int {
	booking := h.bookings[code]
	if booking == nil || booking.arrival <= today {
		return 0
	}
	h.removeBooking(booking)
	for night := booking.arrival; night < booking.departure; night++ {
		h.occupancy[night]--
	}
	if booking.arrival-today < 7 {
		return booking.price / 2
	}
	return 0
}

func (h *Hotel) checkOutGuests(today int) (departures []*Booking) {
	for _, room := range h.rooms {
		for _, booking := range room.bookings {
			if booking.departure == today {
				departures = append(departures, booking)
			}
		}
	}
	for _, booking := range departures {
		h.removeBooking(booking)
		h.loyaltyPoints[booking.guest] += booking.price / 100
	}
	slices.SortStableFunc(departures, func(a, b *Booking) int { return b.price - a.price })
	return departures
}

func formatCode(id int) string { return fmt.Sprintf("BK-%07d", id) }

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	categories, rooms := []string{"single", "double", "family", "suite"}, make([]*Room, 120)
	for i := range rooms {
		rooms[i] = &Room{number: 100 + i, category: categories[i%4], baseRate: 7000 + i%4*4500}
	}
	hotel := newHotel(rooms)
	requestCount, rejectedCount, revenue, hash := 0, 0, 0, 0
	for today := range size {
		for range 20 + nextInt(25) {
			guest, category := fmt.Sprintf("guest%d@example.test", nextInt(5000)), pickItem(categories)
			arrival := today + 1 + nextInt(45)
			departure := arrival + 1 + nextInt(6)
			requestCount++
			if hotel.bookStay(formatCode(requestCount), guest, category, arrival, departure) == nil {
				rejectedCount++
			}
		}
		for range 5 {
			revenue += hotel.cancelStay(formatCode(max(0, requestCount-nextInt(600))), today)
		}
		for i, booking := range hotel.checkOutGuests(today) {
			revenue += booking.price
			if i < 3 {
				hash = hashText(hash, fmt.Sprintf("%s room %d: %d", booking.code, booking.room.number, booking.price))
			}
		}
	}
	fmt.Printf("%d %d %d\n%d\n", requestCount, rejectedCount, revenue, hash)
}
