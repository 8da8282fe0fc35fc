// Package cluster runs real fedq processes on loopback for the tests under test/.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/credentials/insecure"

	"fedq/federation/api"
)

// Options describes the planners to start.
type Options struct {
	// Planners is their number, by default one.
	Planners int
	// Flags are added to each fedq planner, such as --interval=200ms.
	Flags []string
	// Binary, if set, is run in place of the working tree's fedq.
	Binary string
	// Prepare, if set, may change a planner before its command line is made.
	Prepare func(*Planner)
}

// Cluster is a set of planners in plain text, with clients that follow their leader.
type Cluster struct {
	Planners []*Planner
	Conn     *api.Conn
	Admin    api.AdminServiceClient
	Operator api.OperatorServiceClient

	options Options
}

// Planner is one fedq planner process.
type Planner struct {
	*Process
	// Address is where it is reached, and Listen where it listens. They differ only behind a proxy.
	Address, Listen string
	// HTTP is the host and port of its page.
	HTTP string
	Data string
}

// Start starts the planners and waits until one leads and all have caught up.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := &Cluster{options: options}
	for range max(options.Planners, 1) {
		c.Planners = append(c.Planners, c.newPlanner(t))
	}
	for _, planner := range c.Planners {
		c.launch(t, planner)
	}
	c.Conn = Dial(t, c.Addresses()...)
	c.Admin, c.Operator = api.NewAdminServiceClient(c.Conn), api.NewOperatorServiceClient(c.Conn)
	c.WaitHealthy(t)
	return c
}

// Dial opens a connection of its own, which is closed when the test ends.
func Dial(t testing.TB, addresses ...string) *api.Conn {
	t.Helper()
	conn, err := api.Dial(addresses, insecure.NewCredentials())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// StartSpare starts one more planner, which waits for fedq planners add, and appends it to Planners.
func (c *Cluster) StartSpare(t testing.TB) *Planner {
	t.Helper()
	spare := c.newPlanner(t)
	c.Planners = append(c.Planners, spare)
	c.launch(t, spare)
	return spare
}

func (c *Cluster) newPlanner(t testing.TB) *Planner {
	address := FreeAddress(t)
	planner := &Planner{Address: address, Listen: address, HTTP: FreeAddress(t), Data: filepath.Join(t.TempDir(), "data")}
	if c.options.Prepare != nil {
		c.options.Prepare(planner)
	}
	return planner
}

func (c *Cluster) launch(t testing.TB, planner *Planner) {
	t.Helper()
	planner.Process = StartProcess(t, "planner "+planner.Address, slices.Concat([]string{
		cmp.Or(c.options.Binary, Binary(t)), "planner", "--data", planner.Data, "--listen", planner.Listen, "--advertise", planner.Address,
		"--http", planner.HTTP, "--peers", strings.Join(c.Addresses(), ","),
	}, c.options.Flags)...)
}

// Addresses lists where the planners are reached.
func (c *Cluster) Addresses() []string {
	var addresses []string
	for _, planner := range c.Planners {
		addresses = append(addresses, planner.Address)
	}
	return addresses
}

// Flag is the --planner flag that names all the planners.
func (c *Cluster) Flag() string { return "--planner=" + strings.Join(c.Addresses(), ",") }

// Run runs a command that must succeed against the planners, and returns its standard output.
func (c *Cluster) Run(t testing.TB, args ...string) string {
	t.Helper()
	return Run(t, slices.Concat(args, []string{c.Flag()})...)
}

// Try is Run for a command that may fail.
func (c *Cluster) Try(t testing.TB, args ...string) (string, error) {
	t.Helper()
	return Try(t, slices.Concat(args, []string{c.Flag()})...)
}

// StartAgent starts fedq agent for a sub-cluster. The flags name its RM.
func (c *Cluster) StartAgent(t testing.TB, id string, flags ...string) *Process {
	t.Helper()
	return StartProcess(t, "agent "+id, slices.Concat([]string{Binary(t), "agent", "--id", id, c.Flag()}, flags)...)
}

// Leader waits until a planner answers as the leader.
func (c *Cluster) Leader(t testing.TB) *Planner {
	t.Helper()
	var leader *Planner
	WaitUntil(t, "a planner leads", func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		status, err := c.Admin.GetStatus(ctx, &api.GetStatusRequest{})
		if err != nil {
			return err
		}
		index := slices.Index(c.Addresses(), status.GetLeader())
		if index < 0 {
			return fmt.Errorf("the leader, %s, is none of the test's", status.GetLeader())
		}
		leader = c.Planners[index]
		return nil
	})
	return leader
}

// WaitHealthy waits until every member answers the leader and has caught up.
func (c *Cluster) WaitHealthy(t testing.TB) {
	t.Helper()
	WaitUntil(t, "all planners have caught up", func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		list, err := c.Operator.ListPlanners(ctx, &api.ListPlannersRequest{})
		for _, planner := range list.GetPlanners() {
			if !planner.GetCaughtUp() {
				err = errors.Join(err, fmt.Errorf("behind: %v", planner))
			}
		}
		return err
	})
}
