// Command pulumi-resource-ledger is the Pulumi provider of the ledger at LEDGER_URL or, failing that,
// in the directory LEDGER_DIR. schema.json lists its resource and its functions.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"net/http"
	"os"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/stackjob/stackjob/e2e/ledger"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("this is a plugin for Pulumi to start")
	}
	log.Fatal(serve(os.Args[len(os.Args)-1]))
}

func serve(engineAddress string) error {
	pod, err := os.Hostname()
	if err != nil {
		return err
	}
	engine, err := grpc.NewClient(engineAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32))
	rpc.RegisterResourceProviderServer(server, &provider{pod: pod, engine: rpc.NewEngineClient(engine)})
	// The engine reads the port from the first line.
	fmt.Println(port)
	return server.Serve(listener)
}

func cloud() (ledger.Cloud, error) {
	if url := os.Getenv("LEDGER_URL"); url != "" {
		return ledger.Client{URL: url, HTTP: http.DefaultClient}, nil
	}
	if dir := os.Getenv("LEDGER_DIR"); dir != "" {
		return ledger.Directory(dir), nil
	}
	return nil, errors.New("there is no ledger: set LEDGER_URL or LEDGER_DIR")
}
