package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
)

func echo(writer http.ResponseWriter, request *http.Request) {
	var value any
	if err := json.NewDecoder(request.Body).Decode(&value); err != nil {
		http.Error(writer, err.Error(), http.StatusBadRequest)
		return
	}
	writer.Header().Set("content-type", "application/json")
	json.NewEncoder(writer).Encode(map[string]any{"echo": value})
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(http.Serve(listener, http.HandlerFunc(echo)))
}
