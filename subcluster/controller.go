package subcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// Controller makes all of an agent's decisions. It reads no clock and opens no connection: the caller gives
// it the time, and carries its reports and targets. It is not safe for concurrent use.
type Controller struct {
	reporter reporter
	targets  *targets // nil until the first are accepted, and after a failover
	newest   planID   // fences older targets, and outlives them
	stopped  bool

	ledger   ledger
	uptake   uptake
	turnover turnover
	observer observer
}

// NewController returns a controller that holds no targets.
func NewController() *Controller {
	return &Controller{ledger: newLedger(), uptake: newUptake()}
}

// Step reads the RM, decides, and steers it. It is for drivers whose Read returns at once, as on virtual time.
func (c *Controller) Step(ctx context.Context, now time.Time, driver Driver) error {
	state, err := driver.Read(ctx)
	if err != nil {
		c.readFailed(now, err)
		return err
	}
	return c.act(ctx, now, state, driver)
}

// Welcome takes up what the leader remembers of this sub-cluster, at the start of each stream.
func (c *Controller) Welcome(welcome *api.Welcome) {
	c.reporter.resendAll()
	c.ledger.restore(welcome)
	c.uptake.restore(welcome.GetPreemptions())
}

// Accept adopts targets and renews the lease. It refuses targets that are older than those it has seen.
func (c *Controller) Accept(now time.Time, message *api.Targets) error {
	plan := planID{epoch: message.GetEpoch(), number: message.GetPlan()}
	if plan.before(c.newest) {
		return fmt.Errorf("refused %v: already at %v", plan, c.newest)
	}
	sentAt, ok := c.reporter.answered(message.GetAnswers())
	if !ok {
		return fmt.Errorf("refused %v: it answers report %d, which is not outstanding", plan, message.GetAnswers())
	}
	c.newest = plan
	c.ledger.outbox.confirm(message.GetRecordedThrough())
	if message.GetRefusal() != "" {
		c.reporter.resendAll()
	}
	// Targets that answer a report from before a failover describe an RM that no longer exists.
	if !c.reporter.predatesFailover(message.GetAnswers()) {
		c.targets = newTargets(message, now, sentAt)
	}
	return nil
}

func (c *Controller) readFailed(now time.Time, err error) {
	failover := errors.Is(err, ErrStandby) || errors.Is(err, ErrRecovering)
	c.reporter.failed(err, failover)
	if errors.Is(err, ErrRecovering) {
		c.ledger.dropAll(now)
	}
	if failover {
		c.resign(now)
	}
}

// resign leaves the sub-cluster, and its open notices, to whichever agent registers next.
func (c *Controller) resign(now time.Time) {
	c.targets, c.turnover = nil, turnover{}
	c.ledger.handOver(now)
	c.uptake.dropHolds()
}

// mode returns how far the agent may go now. Without a lease it may do nothing.
func (c *Controller) mode(now time.Time, state State) api.Mode {
	if c.targets == nil || !now.Before(c.targets.leaseEnd) {
		return api.Mode_MODE_UNSPECIFIED
	}
	if c.stopped || slices.ContainsFunc(state.Findings, func(f Finding) bool { return f.Severity == Blocker }) {
		return api.Mode_MODE_OBSERVE
	}
	return c.targets.mode
}

func (c *Controller) act(ctx context.Context, now time.Time, state State, driver Driver) error {
	view := newView(now, state, c.targets, c.mode(now, state))
	c.turnover.measure(view)

	var orders Orders
	var err error
	if view.mode == api.Mode_MODE_ENFORCE {
		orders, err = c.enforce(ctx, view, driver)
	} else {
		orders, err = c.standBy(ctx, view, driver)
	}
	c.reporter.read(view, &c.uptake)
	if err != nil {
		// Orders without the open notices would make the driver forget them.
		return fmt.Errorf("list containers: %w", err)
	}
	if err := driver.Steer(ctx, orders); err != nil {
		return fmt.Errorf("steer the ResourceManager: %w", err)
	}
	c.ledger.delivered(now, orders)
	return nil
}

func (c *Controller) enforce(ctx context.Context, view *view, driver Driver) (Orders, error) {
	c.observer = observer{}
	watched := slices.Concat(c.ledger.queues(), c.uptake.queues())
	scope := view.scope(watched)
	if len(scope.Victims) == 0 {
		return view.orders(c.uptake.services(view, nil, &c.ledger)), nil
	}
	inventory, err := driver.Inventory(ctx, scope)
	if err != nil {
		return Orders{}, err
	}
	ended := c.ledger.settle(view.now, inventory)
	c.turnover.discount(ended)
	c.uptake.follow(view, scope, inventory, ended, &c.ledger)

	c.turnover.markPatient(view)
	clearings := selectVictims(view, inventory, selectionRules{
		noticed:  c.ledger.open,
		blocked:  c.uptake.blocks,
		newLimit: c.ledger.budgetLeft(view.now, view.settings),
	})
	kills := c.ledger.advance(view, clearings)

	orders := view.orders(c.uptake.services(view, clearings, &c.ledger))
	orders.Notices, orders.Kills = c.ledger.notices(), kills
	return orders, nil
}

// standBy is a step in which nothing may be preempted.
func (c *Controller) standBy(ctx context.Context, view *view, driver Driver) (Orders, error) {
	// A restarted agent keeps its notices until the first targets say what to do with them.
	if view.targets != nil && len(c.ledger.open) > 0 {
		// A last look tells which containers were killed, where the RM can still be asked.
		if inventory, err := driver.Inventory(ctx, view.scope(c.ledger.queues())); err == nil {
			c.ledger.settle(view.now, inventory)
		}
		c.ledger.dropAll(view.now)
	}
	c.uptake.dropHolds()
	if view.mode != api.Mode_MODE_OBSERVE {
		return view.orders(nil), nil
	}
	return view.orders(nil), c.observer.observe(ctx, view, driver, &c.ledger)
}

// graceFor returns the time between a notice for reason and its kill.
func graceFor(reason api.Reason, settings globalqueue.Settings) time.Duration {
	if reason == api.Reason_REASON_SURPLUS {
		return settings.SurplusWaitBeforeKill
	}
	return settings.MaxWaitBeforeKill
}
