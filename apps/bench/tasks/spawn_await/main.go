package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
)

func compute(index int, results chan<- int) {
	results <- index % 7
}

func main() {
	runtime.GOMAXPROCS(1)
	count, _ := strconv.Atoi(os.Args[1])
	total, results := 0, make(chan int, 100)
	for batch := 0; batch < count; batch++ {
		for index := 0; index < 100; index++ {
			go compute(batch+index, results)
		}
		for index := 0; index < 100; index++ {
			total += <-results
		}
	}
	fmt.Println(total)
}
