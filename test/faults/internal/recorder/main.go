// Command recorder is the agent of the fault suite: subcluster.Run, driving a simulated RM that lives in the
// test's process, with every message to and from the planners noted in a file.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster"
)

const readInterval = 100 * time.Millisecond

func main() {
	name, id := flag.String("name", "", "this run's name"), flag.String("id", "", "the sub-cluster")
	planners, rm := flag.String("planners", "", "their addresses"), flag.String("rm", "", "its address")
	events := flag.String("events", "", "the file to write")
	flag.Parse()

	file, err := os.Create(*events)
	if err != nil {
		log.Fatal(err)
	}
	driver, err := jsonrpc.Dial("tcp", *rm)
	if err != nil {
		log.Fatal(err)
	}
	conn, err := api.Dial(strings.Split(*planners, ","), insecure.NewCredentials(),
		grpc.WithStreamInterceptor(newTap(file).intercept), grpc.WithContextDialer(dialAs(*id)))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(subcluster.Run(context.Background(), subcluster.Options{
		ID: globalqueue.SubClusterID(*id), Driver: remoteRM{driver, *name}, Planners: conn, Logger: slog.Default(),
	}))
}

// dialAs tells the test's network who calls, so that it can cut one agent off.
func dialAs(id string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			_, err = fmt.Fprintf(conn, "@%s\n", id)
		}
		return conn, err
	}
}

// remoteRM calls the service of the same name as the agent.
type remoteRM struct {
	client *rpc.Client
	name   string
}

func (r remoteRM) Read(context.Context) (state subcluster.State, err error) {
	time.Sleep(readInterval)
	err = r.client.Call(r.name+".Read", readInterval, &state)
	return state, err
}

func (r remoteRM) Inventory(_ context.Context, scope subcluster.Scope) (inventory subcluster.Inventory, err error) {
	err = r.client.Call(r.name+".Inventory", scope, &inventory)
	return inventory, err
}

func (r remoteRM) Steer(_ context.Context, orders subcluster.Orders) error {
	return r.client.Call(r.name+".Steer", orders, new(bool))
}
