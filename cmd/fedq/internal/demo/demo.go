// Package demo runs a whole federation in one process. The planners, Raft, the agents and gRPC are the real
// ones, and only the ResourceManagers are simulated. What it prints is read back from the planners.
package demo

import (
	"context"
	_ "embed" // for the configuration
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/credentials/insecure"

	"fedq/federation"
	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/globalqueue/format"
	"fedq/subcluster"
	"fedq/subcluster/sim"
)

//go:embed federation.yaml
var configFile []byte

const (
	plannerCount = 3
	readInterval = 500 * time.Millisecond
)

// Options says where the demo is reached and where it speaks.
type Options struct {
	// Listener and HTTPListener are the first planner's. Run closes them.
	Listener, HTTPListener net.Listener
	// Command spells a fedq command so that it reaches this demo from another terminal.
	Command func(arguments string) string
	Version string
	Out     io.Writer
	Logger  *slog.Logger
}

// Run runs the demo until ctx ends, which is not an error, and leaves nothing behind.
func Run(ctx context.Context, options Options) (err error) {
	defer options.Listener.Close()
	defer options.HTTPListener.Close()
	config, err := format.ParseConfig(configFile)
	if err != nil {
		return err
	}
	load, err := newWorkload(config.Queues)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "fedq-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	planners, addresses, err := startPlanners(folder, options)
	defer func() { err = errors.Join(err, closeAll(planners)) }()
	if err != nil {
		return err
	}

	tasks, tasksCtx := errgroup.WithContext(ctx)
	for _, planner := range planners {
		tasks.Go(func() error {
			select {
			case <-tasksCtx.Done():
				return nil
			case <-planner.Done():
				return fmt.Errorf("a planner stopped: %w", planner.Err())
			}
		})
	}
	for id, rm := range load.rms {
		tasks.Go(func() error { return runAgent(tasksCtx, id, rm, addresses, options) })
	}
	tasks.Go(func() error { return load.run(tasksCtx) })
	tasks.Go(func() error { return narrate(tasksCtx, addresses, load, options) })
	if err := tasks.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// startPlanners returns those that have started, even with an error.
func startPlanners(folder string, options Options) (planners []*federation.Planner, addresses []string, err error) {
	listeners := []net.Listener{options.Listener}
	defer func() {
		for _, unused := range listeners[len(planners):] {
			unused.Close()
		}
	}()
	for len(listeners) < plannerCount {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, err
		}
		listeners = append(listeners, listener)
	}
	for _, listener := range listeners {
		addresses = append(addresses, listener.Addr().String())
	}
	for i, listener := range listeners {
		own := federation.Options{
			DataDir: filepath.Join(folder, strconv.Itoa(i+1)), Listener: listener, Peers: addresses, Version: options.Version,
			// Fine summaries give the history plot its points from the start.
			Timings: federation.Timings{SummaryInterval: 2 * time.Second},
			Logger:  options.Logger.With("planner", addresses[i]),
		}
		if i == 0 {
			own.HTTPListener = options.HTTPListener
		}
		planner, err := federation.Start(own)
		if err != nil {
			return planners, nil, err
		}
		planners = append(planners, planner)
	}
	return planners, addresses, nil
}

// closeAll closes the planners together, since one by one each would wait to hand over to the next.
func closeAll(planners []*federation.Planner) error {
	var closing errgroup.Group
	for _, planner := range planners {
		closing.Go(planner.Close)
	}
	return closing.Wait()
}

func runAgent(ctx context.Context, id globalqueue.SubClusterID, rm *sim.Paced, planners []string, options Options) error {
	conn, err := api.Dial(planners, insecure.NewCredentials())
	if err != nil {
		return err
	}
	defer conn.Close()
	return subcluster.Run(ctx, subcluster.Options{
		ID: id, Driver: rm, Planners: conn, ResourceManager: "simulated", Version: options.Version, Logger: options.Logger,
	})
}
