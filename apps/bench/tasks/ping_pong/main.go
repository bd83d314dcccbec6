package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
)

func main() {
	runtime.GOMAXPROCS(1)
	count, _ := strconv.Atoi(os.Args[1])
	requests, replies, value := make(chan int), make(chan int), 0
	go func() {
		for request := range requests {
			replies <- request + 1
		}
	}()
	for round := 0; round < count; round++ {
		requests <- value
		value = <-replies
	}
	close(requests)
	fmt.Println(value)
}
