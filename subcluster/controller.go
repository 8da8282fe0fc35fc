package subcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fedq/federation/api"
	"fedq/subcluster/internal/contract"
	"fedq/subcluster/internal/core"
	"fedq/subcluster/internal/link"
)

// Controller joins an agent's decisions to a driver. It reads no clock and opens no connection: the caller gives it
// the time, and carries its reports and targets. Step is for one goroutine; another may call the rest meanwhile.
type Controller struct {
	link   *link.Link
	memory core.Memory
	// onEnd is told of each record that closes. It may be nil.
	onEnd func(*api.Preemption)
}

// NewController returns a controller that holds no targets.
func NewController() *Controller {
	return &Controller{link: &link.Link{}, memory: core.Memory{Ledger: contract.NewLedger()}}
}

// Step reads the RM, decides, and steers it. It is for drivers whose Read returns at once, as on virtual time.
func (c *Controller) Step(ctx context.Context, now time.Time, driver Driver) error {
	state, err := driver.Read(ctx)
	return c.step(ctx, now, state, err, driver)
}

// Welcome takes up what the leader remembers of this sub-cluster, at the start of each stream.
func (c *Controller) Welcome(welcome *api.Welcome) { c.link.Welcome(welcome) }

// Accept adopts targets and renews the lease. It refuses targets that are older than those it has seen.
func (c *Controller) Accept(now time.Time, message *api.Targets) error {
	return c.link.Accept(now, message)
}

// Report returns the next report. Each must reach the leader in order, or be followed by a new Welcome.
func (c *Controller) Report(now time.Time) *api.Report { return c.link.Report(now) }

func (c *Controller) step(ctx context.Context, now time.Time, state State, readErr error, driver Driver) error {
	news := c.link.News()
	c.memory.Hear(now, news.Resigned, news.Welcome, news.Newer, news.Confirmed)
	defer c.flush()
	if readErr != nil {
		c.readFailed(now, readErr)
		return readErr
	}
	step := c.memory.Begin(now, state, news.Targets, news.Stopped)
	result, listErr := finish(ctx, step, driver)
	if c.publish(now, state, result); listErr != nil && step.Enforces() {
		return listErr
	}
	if err := driver.Steer(ctx, result.Orders); err != nil {
		return fmt.Errorf("steer the ResourceManager: %w", err)
	}
	c.memory.Ledger.Delivered(now, result.Orders)
	return listErr
}

func finish(ctx context.Context, step *core.Step, driver Driver) (core.Result, error) {
	if len(step.Scope.Victims)+len(step.Scope.Gainers) == 0 {
		return step.Finish(nil), nil
	}
	switch inventory, err := driver.Inventory(ctx, step.Scope); {
	case err == nil:
		return step.Finish(&inventory), nil
	case errors.Is(err, ErrNoInventory) && !step.Enforces():
		return step.Finish(nil), nil
	default:
		return step.Abandon(), fmt.Errorf("list containers: %w", err)
	}
}

func (c *Controller) publish(now time.Time, state State, result core.Result) {
	state.Cells = result.Cells
	c.link.Publish(now, state, result.Verdicts, result.Drain, c.memory.Ledger.Open() > 0)
}

func (c *Controller) flush() {
	revised, ended := c.memory.Ledger.Flush()
	c.link.Record(revised)
	for i := 0; i < len(ended) && c.onEnd != nil; i++ {
		c.onEnd(ended[i])
	}
}

func (c *Controller) readFailed(now time.Time, err error) {
	recovering := errors.Is(err, ErrRecovering)
	failover := recovering || errors.Is(err, ErrStandby)
	if c.link.Fail(err, failover); recovering {
		c.memory.Ledger.Withdraw(now)
	}
	if failover {
		c.link.Resign()
	}
}
