package main

import (
	"cmp"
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

func pickItem[T any](items []T) T { return items[nextInt(len(items))] }

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

func hashText(hash int, text string) int {
	for _, char := range text {
		hash = mixHash(hash, int(char))
	}
	return hash
}

type User struct {
	handle, city       string
	interests, friends []string
}

func (u *User) computeAffinity(other *User) (score int) {
	for _, interest := range u.interests {
		if slices.Contains(other.interests, interest) {
			score += 4
		}
	}
	if u.city == other.city {
		score += 5
	}
	return score
}

type Suggestion struct {
	handle string
	score  int
}

type Network struct {
	users     map[string]*User
	edgeCount int
}

func (n *Network) connectUsers(a, b *User) {
	if a == b || slices.Contains(a.friends, b.handle) {
		return
	}
	a.friends = append(a.friends, b.handle)
	b.friends = append(b.friends, a.handle)
	n.edgeCount++
}

func (n *Network) suggestFriends(user *User, limit int) (suggestions []Suggestion) {
	mutualCounts := map[string]int{}
	for _, friend := range user.friends {
		for _, handle := range n.users[friend].friends {
			mutualCounts[handle]++
		}
	}
	delete(mutualCounts, user.handle)
	for _, friend := range user.friends {
		delete(mutualCounts, friend)
	}
	for handle, count := range mutualCounts {
		suggestions = append(suggestions, Suggestion{handle, count*10 + user.computeAffinity(n.users[handle])})
	}
	slices.SortFunc(suggestions, func(a, b Suggestion) int { return cmp.Or(b.score-a.score, strings.Compare(a.handle, b.handle)) })
	return suggestions[:min(limit, len(suggestions))]
}

func (n *Network) findSeparation(source, target *User, maxDepth int) int {
	visited, frontier := map[string]bool{source.handle: true}, []string{source.handle}
	for depth := 1; depth <= maxDepth; depth++ {
		var next []string
		for _, current := range frontier {
			for _, handle := range n.users[current].friends {
				if handle == target.handle {
					return depth
				}
				if !visited[handle] {
					visited[handle] = true
					next = append(next, handle)
				}
			}
		}
		frontier = next
	}
	return 0
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	topics := []string{"chess", "cooking", "cycling", "films", "gardening", "hiking", "jazz", "photography", "tennis"}
	network, users := &Network{users: map[string]*User{}}, make([]*User, 4000)
	for id := range users {
		user := &User{handle: pickItem([]string{"alex", "kai", "mina", "noor", "sam"}) + "_" + strconv.Itoa(id), city: "city" + strconv.Itoa(id/100)}
		for _, topic := range topics {
			if nextInt(3) == 0 {
				user.interests = append(user.interests, topic)
			}
		}
		users[id], network.users[user.handle] = user, user
	}
	for id, user := range users {
		for range 4 {
			network.connectUsers(user, users[(id+nextInt(40))%4000])
		}
		network.connectUsers(user, pickItem(users))
	}
	hash, separations := 0, [4]int{}
	for range size {
		user := pickItem(users)
		suggestions := network.suggestFriends(user, 5)
		var labels []string
		for _, entry := range suggestions {
			labels = append(labels, fmt.Sprintf("%s:%d", entry.handle, entry.score))
		}
		hash = hashText(hash, strings.Join(labels, ","))
		if len(suggestions) > 0 && nextInt(4) == 0 {
			network.connectUsers(user, network.users[suggestions[0].handle])
		}
		separations[network.findSeparation(user, pickItem(users), 3)]++
	}
	fmt.Println(separations[0], separations[1], separations[2], separations[3])
	fmt.Println(network.edgeCount, hash)
}
