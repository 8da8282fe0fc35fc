package web

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/test/internal/cluster"
)

const gibibyte = 1024

func gibibytes(n int64) globalqueue.Resources { return globalqueue.Resources{Memory: n * gibibyte} }

// runAgent runs a real agent in this process until the test ends.
func runAgent(t *testing.T, c *cluster.Cluster, id string, driver subcluster.Driver) {
	t.Helper()
	options := subcluster.Options{
		ID: globalqueue.SubClusterID(id), Driver: driver, Planners: cluster.Dial(t, c.Addresses()...),
		ResourceManager: "simulated", Logger: slog.New(slog.DiscardHandler),
	}
	ended := make(chan error)
	go func() { ended <- subcluster.Run(t.Context(), options) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Errorf("agent %s: %v", id, err)
		}
	})
}

func applyConfig(t *testing.T, c *cluster.Cluster, content string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "federation.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Run(t, "config", "apply", path)
}

// readOnlyRM gives whatever state its function returns, once a second.
type readOnlyRM struct {
	state func() subcluster.State
	due   time.Time
}

func (rm *readOnlyRM) Read(ctx context.Context) (subcluster.State, error) {
	select {
	case <-ctx.Done():
		return subcluster.State{}, ctx.Err()
	case <-time.After(time.Until(rm.due)):
	}
	rm.due = time.Now().Add(time.Second)
	state := rm.state()
	state.Interval = time.Second
	return state, nil
}

func (*readOnlyRM) Inventory(context.Context, subcluster.Scope) (subcluster.Inventory, error) {
	return subcluster.Inventory{}, subcluster.ErrNoInventory
}

func (*readOnlyRM) Steer(context.Context, subcluster.Orders) error { return nil }
