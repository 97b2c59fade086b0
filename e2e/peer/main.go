// Command peer runs in the pods of the tests on a real node.
//
//	peer serve    an agent and a tool on port 8000, and a bare listener on 8001
//	peer dial     say which of the addresses on the command line take a connection
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func main() {
	if os.Args[1] == "dial" {
		dial(os.Args[2:])
		return
	}
	agent := peers.Weather()
	mux := http.NewServeMux()
	mux.Handle("/", agent.Handler(agent.Card("http://0.0.0.0:8000/")))
	mux.Handle("/mcp", peers.Forecast())
	for _, address := range []string{":8000", ":8001"} {
		go func() {
			log.Fatal((&http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: time.Minute}).ListenAndServe())
		}()
	}
	log.Print("serving")
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGTERM) // process 1 would otherwise ignore it
	<-ended
}

func dial(addresses []string) {
	results := make([]string, len(addresses))
	var wg sync.WaitGroup
	for i, address := range addresses {
		wg.Go(func() {
			results[i] = "shut"
			if conn, err := net.DialTimeout("tcp", address, 300*time.Millisecond); err == nil {
				results[i] = "open"
				conn.Close()
			}
		})
	}
	wg.Wait()
	fmt.Println(strings.Join(results, " "))
}
