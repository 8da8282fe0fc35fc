package subcluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// observer records what would be preempted if the sub-cluster were enforced. Nothing changes in the RM, so a
// shortfall lasts; each container or amount is recorded once, after it has been due for a grace period.
type observer struct {
	nextLook   time.Time
	containers map[ContainerID]*record
	amounts    map[QueueInPartition]observedAmount
}

type observedAmount struct {
	since    time.Time
	recorded globalqueue.Resources
}

func (o *observer) observe(ctx context.Context, view *view, driver Driver, ledger *ledger) error {
	scope := view.scope(nil)
	if len(scope.Victims) == 0 {
		*o = observer{}
		return nil
	}
	// One look in each grace period is enough, and spares the RM a listing at every step.
	if view.now.Before(o.nextLook) {
		return nil
	}
	o.nextLook = view.now.Add(view.settings.MaxWaitBeforeKill)
	inventory, err := driver.Inventory(ctx, scope)
	switch {
	case errors.Is(err, ErrNoInventory):
		o.observeAmounts(view, ledger)
	case err != nil:
		return err
	default:
		o.observeContainers(view, inventory, ledger)
	}
	return nil
}

func (o *observer) observeContainers(view *view, inventory Inventory, ledger *ledger) {
	// The look stands for all the rounds of a grace period, so the bound on one round does not apply.
	unbounded := *view
	unbounded.settings.TotalPreemptionPerRound = 1
	clearings := selectVictims(&unbounded, inventory, selectionRules{
		noticed:  o.containers,
		blocked:  func(*Request) bool { return false },
		newLimit: math.MaxInt,
	})
	containers := map[ContainerID]*record{}
	for _, clearing := range clearings {
		for _, victim := range clearing.victims {
			r := o.containers[victim.ID]
			if r == nil {
				r = newRecord(view, clearing, victim)
				r.noticeSent = view.now
			} else if r.GetStage() == api.Stage_STAGE_NOTICED && r.graceOver(view.now) && !r.GetReservation() {
				ledger.record(r, api.Stage_STAGE_OBSERVED, view.now)
			}
			containers[victim.ID] = r
		}
	}
	o.containers = containers
}

// observeAmounts is for a driver that cannot see containers. It matches victims with gainers by amount alone.
func (o *observer) observeAmounts(view *view, ledger *ledger) {
	amounts := map[QueueInPartition]observedAmount{}
	served := map[QueueInPartition]globalqueue.Resources{}
	for _, target := range view.targets.cells {
		victim := target.QueueInPartition
		if view.victims[victim] == nil {
			continue
		}
		seen, known := o.amounts[victim]
		if !known {
			seen.since = view.now
		}
		excess, taken := view.counted(view.cells[victim].Used.Sub(target.keep)), globalqueue.Resources{}
		for _, claim := range view.claims {
			gainer := claim.cell.name()
			amount := claim.level.Sub(claim.cell.running()).Sub(served[gainer]).Min(excess.Sub(taken))
			if gainer.Partition != victim.Partition || gainer == victim || !view.mayTake(claim, victim) || amount.IsZero() {
				continue
			}
			served[gainer], taken = served[gainer].Add(amount), taken.Add(amount)
			amounts[victim] = seen
			terms := clearing{request: Request{Queue: gainer.Queue}, reason: claim.reason}
			if more := taken.Sub(seen.recorded); !more.IsZero() && view.now.Sub(seen.since) >= graceFor(terms.reasonFor(view, victim), view.settings) {
				ledger.record(amountRecord(view, victim, terms, more, seen.since), api.Stage_STAGE_OBSERVED, view.now)
				seen.recorded = seen.recorded.Max(taken)
				amounts[victim] = seen
			}
		}
	}
	o.amounts = amounts
}

func amountRecord(view *view, victim QueueInPartition, terms clearing, amount globalqueue.Resources, since time.Time) *record {
	r := &record{Preemption: &api.Preemption{
		Id:        fmt.Sprintf("%s/%s/%s/%d@%d", victim.Partition, victim.Queue, terms.request.Queue, terms.reason, view.now.UnixMilli()),
		Queue:     string(victim.Queue),
		Partition: string(victim.Partition),
		Size:      api.NewResources(amount),
		NoticedAt: timestamppb.New(since),
	}}
	r.setTerms(view, terms)
	r.Deadline = timestamppb.New(view.now)
	return r
}
