package subcluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// failurePause keeps a driver that fails at once from spinning.
const failurePause = 100 * time.Millisecond

// Options configure an agent. ID, Driver and Planners are required.
type Options struct {
	ID       globalqueue.SubClusterID
	Driver   Driver
	Planners *api.Conn
	// ResourceManager and Version are shown to admins.
	ResourceManager string
	Version         string
	// StopFile is a stop switch that needs no planner: while the file exists, the agent only observes.
	StopFile string
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// agent joins a Controller to the wall clock, a driver and the planners.
type agent struct {
	Options
	instance string
	metrics  *metrics
	// stepped wakes the link when there is something new to report.
	stepped chan struct{}

	mu         sync.Mutex
	controller *Controller
	// mayRegister is false until the RM has been heard from or has failed, and while it is on standby.
	mayRegister bool
	// everRead keeps an agent whose RM is down from fencing the agent of the RM that is active.
	everRead            bool
	registration, epoch uint64
}

// Run runs an agent until ctx ends. It outlasts every failure of the RM and of the planners.
func Run(ctx context.Context, options Options) error {
	if options.ID == "" || options.Driver == nil || options.Planners == nil {
		return errors.New("an agent needs a sub-cluster id, a driver and planners")
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler)).With("subcluster", options.ID)
	a := &agent{
		Options:    options,
		instance:   rand.Text(),
		metrics:    newMetrics(options.Metrics),
		stepped:    make(chan struct{}, 1),
		controller: NewController(),
	}
	a.controller.ledger.onEnd = a.preemptionEnded

	var link sync.WaitGroup
	link.Go(func() { a.stayConnected(ctx) })
	defer link.Wait()
	var lastFailure string
	for ctx.Err() == nil {
		err := a.step(ctx)
		lastFailure = a.logChange(ctx, lastFailure, err, "the ResourceManager cannot be driven", "the ResourceManager answers again")
		if err != nil {
			a.metrics.failedSteps.Inc()
			pause(ctx, failurePause)
		}
	}
	return nil
}

func (a *agent) step(ctx context.Context) error {
	state, err := a.Driver.Read(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	stopped := a.stopSwitchOn()

	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.wakeLink()
	now := time.Now()
	a.controller.stopped = stopped
	a.mayRegister = !errors.Is(err, ErrStandby)
	if !a.mayRegister {
		a.registration, a.everRead = 0, false
	}
	if err != nil {
		a.everRead = a.everRead || errors.Is(err, ErrRecovering)
		a.controller.readFailed(now, err)
	} else {
		if a.controller.reporter.fault != "" || !a.everRead {
			a.registration = 0 // An RM that has come back may have taken over from the other of its pair.
		}
		a.everRead = true
		err = a.controller.act(ctx, now, state, a.Driver)
	}
	a.metrics.update(a.controller)
	return err
}

// stopSwitchOn counts a file that cannot be examined as present, which is the safe side.
func (a *agent) stopSwitchOn() bool {
	if a.StopFile == "" {
		return false
	}
	_, err := os.Stat(a.StopFile)
	return !errors.Is(err, fs.ErrNotExist)
}

func (a *agent) wakeLink() {
	select {
	case a.stepped <- struct{}{}:
	default:
	}
}

func (a *agent) preemptionEnded(p *api.Preemption) {
	a.metrics.count(p)
	a.Logger.Info("preemption ended", "outcome", label(p.GetStage()), "container", p.GetContainer(), "queue", p.GetQueue(),
		"size", p.GetSize().Value().String(), "reason", label(p.GetReason()), "gainer", p.GetGainerQueue(), "plan", p.GetPlan())
}

// logChange logs a failure when it starts, changes and ends, not at each repeat. It returns the next call's last.
func (a *agent) logChange(ctx context.Context, last string, err error, failing, recovered string) string {
	switch {
	case ctx.Err() != nil:
	case err == nil && last != "":
		a.Logger.Info(recovered)
	case err != nil:
		if err.Error() != last {
			a.Logger.Warn(failing, "error", err)
		}
		return err.Error()
	}
	return ""
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
