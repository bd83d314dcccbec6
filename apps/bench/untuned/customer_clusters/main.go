package main

import (
	"fmt"
	"math"
	"os"
	"strconv"
)

var seed = 42

func nextInt(bound int) int {
	seed = (seed*1664525 + 1013904223) & 0x7fffffff
	return seed * bound >> 31
}

func pickItem[T any](items []T) T { return items[nextInt(len(items))] }

func mixHash(hash, value int) int { return (hash*31 + value) % 10000019 }

type Row []float64

func computeSquaredDistance(a, b Row) (total float64) {
	for i, value := range a {
		difference := value - b[i]
		total += difference * difference
	}
	return total
}

func computeMean(rows []Row) Row {
	mean := make(Row, len(rows[0]))
	for _, row := range rows {
		for i, value := range row {
			mean[i] += value
		}
	}
	for i := range mean {
		mean[i] /= float64(len(rows))
	}
	return mean
}

func standardizeRows(rows []Row) {
	for column, mean := range computeMean(rows) {
		sum := 0.0
		for _, row := range rows {
			sum += (row[column] - mean) * (row[column] - mean)
		}
		deviation := math.Sqrt(sum / float64(len(rows)))
		for _, row := range rows {
			row[column] = (row[column] - mean) / deviation
		}
	}
}

type KMeans struct {
	centroids      []Row
	iterationCount int
}

func newKMeans(rows []Row, clusterCount int) *KMeans {
	model := &KMeans{centroids: []Row{pickItem(rows)}}
	for len(model.centroids) < clusterCount {
		farthest, maxDistance := rows[0], -1.0
		for _, row := range rows {
			if _, distance := model.findNearest(row); distance > maxDistance {
				farthest, maxDistance = row, distance
			}
		}
		model.centroids = append(model.centroids, farthest)
	}
	return model
}

func (m *KMeans) findNearest(row Row) (int, float64) {
	bestIndex, bestDistance := 0, math.Inf(1)
	for index, centroid := range m.centroids {
		if distance := computeSquaredDistance(row, centroid); distance < bestDistance {
			bestIndex, bestDistance = index, distance
		}
	}
	return bestIndex, bestDistance
}

func (m *KMeans) fitRows(rows []Row) {
	for m.iterationCount < 25 {
		m.iterationCount++
		movement, clusters := 0.0, make([][]Row, len(m.centroids))
		for _, row := range rows {
			index, _ := m.findNearest(row)
			clusters[index] = append(clusters[index], row)
		}
		for index, members := range clusters {
			if len(members) == 0 {
				continue
			}
			centroid := computeMean(members)
			movement += computeSquaredDistance(centroid, m.centroids[index])
			m.centroids[index] = centroid
		}
		if movement < 0.0001 {
			break
		}
	}
}

type Customer struct {
	age, orders       int
	spend             float64
	idleDays, returns int
}

func generateCustomer() Customer {
	segment := nextInt(6)
	return Customer{18 + segment*7 + nextInt(20), 1 + nextInt(5+segment*6),
		20 + float64(nextInt(40000+segment%3*90000))/100, nextInt(360 - segment*50), nextInt(4)}
}

func extractFeatures(c Customer) Row {
	return Row{float64(c.age), float64(c.orders), c.spend, c.spend / float64(c.orders), math.Sqrt(float64(c.idleDays)), float64(c.returns)}
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	hash, iterationCount := 0, 0
	for run := range size {
		rows := make([]Row, 2000)
		for i := range rows {
			rows[i] = extractFeatures(generateCustomer())
		}
		standardizeRows(rows)
		model := newKMeans(rows, 4+run%7)
		model.fitRows(rows)
		inertia := 0.0
		for _, row := range rows {
			_, distance := model.findNearest(row)
			inertia += distance
		}
		hash = mixHash(hash, int(inertia*100))
		iterationCount += model.iterationCount
	}
	fmt.Printf("%d\n%d\n", iterationCount, hash)
}
