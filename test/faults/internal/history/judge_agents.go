package history

import (
	"slices"
	"time"
)

func (h *History) judgeOnlyCommitted(f *findings) {
	plans := map[uint64]map[uint64]map[string]Ideals{}
	for _, era := range h.Eras {
		plans[era.Epoch] = era.Plans
	}
	for _, agent := range h.Agents {
		for _, event := range agent.Events {
			if targets := event.Targets; targets != nil && !targets.Observe {
				committed, found := plans[targets.Plan.Epoch][targets.Plan.Number][agent.SubCluster]
				f.check(found && committed.equal(targets.Ideals),
					"at %v, %s was sent %v as %v, but the planners hold %v", event.At, agent.Name, targets.Plan, targets.Ideals, committed)
			}
		}
	}
}

// grant is targets that an agent was sent, with when it had sent the report that they answer.
type grant struct {
	*Targets
	receivedAt, reportedAt time.Duration
	under                  Welcome
}

func (a Agent) grants() []grant {
	var grants []grant
	var under Welcome
	reportedAt := map[uint64]time.Duration{}
	for _, event := range a.Events {
		switch {
		case event.Welcome != nil:
			under = *event.Welcome
		case event.Report != nil:
			reportedAt[event.Report.Sequence] = event.At
		case !event.Targets.Observe:
			grants = append(grants, grant{event.Targets, event.At, reportedAt[event.Targets.Answers], under})
		}
	}
	return grants
}

// eachOrder shows an order with the newest plan that its agent had acknowledged before that step began, and the
// targets that the agent had been sent by its end. An order does not name its plan, so its ideals must tell.
func (h *History) eachOrder(visit func(order Order, acknowledged PlanID, grants []grant)) {
	for _, agent := range h.Agents {
		grants, events, received := agent.grants(), agent.Events, 0
		var acknowledged PlanID
		for _, order := range h.Orders {
			if order.Agent != agent.Name {
				continue
			}
			for ; len(events) > 0 && events[0].At < order.ReadAt; events = events[1:] {
				if report := events[0].Report; report != nil && acknowledged.before(report.Acknowledged) {
					acknowledged = report.Acknowledged
				}
			}
			for received < len(grants) && grants[received].receivedAt < order.At {
				received++
			}
			visit(order, acknowledged, grants[:received])
		}
	}
}

func anyGrant(grants []grant, fits func(grant) bool) bool {
	for _, grant := range slices.Backward(grants) {
		if fits(grant) {
			return true
		}
	}
	return false
}

func (h *History) judgeNeverOlder(f *findings) {
	h.eachOrder(func(order Order, acknowledged PlanID, grants []grant) {
		f.check(anyGrant(grants, func(g grant) bool { return !g.Plan.before(acknowledged) && g.Ideals.equal(order.Ideals) }),
			"at %v, %s ordered %v, which is from no plan since %v", order.At, order.Agent, order.Ideals, acknowledged)
	})
}

// judgeWithinLease needs no allowance for delay: the RM's time is taken before the agent's own, and the report's
// time after the agent's own.
func (h *History) judgeWithinLease(f *findings) {
	h.eachOrder(func(order Order, _ PlanID, grants []grant) {
		f.check(order.Lease > 0 && anyGrant(grants, func(g grant) bool {
			return order.ReadAt+order.Lease <= g.reportedAt+g.Lease && g.Ideals.equal(order.Ideals)
		}), "at %v, %s gave orders until %v, which no lease covers", order.At, order.Agent, order.ReadAt+order.Lease)
	})
}

func (h *History) judgeFenced(f *findings) {
	welcomes := map[string][]Event{}
	for _, agent := range h.Agents {
		for _, event := range agent.Events {
			if event.Welcome != nil {
				welcomes[agent.SubCluster] = append(welcomes[agent.SubCluster], event)
			}
		}
	}
	for _, agent := range h.Agents {
		for _, grant := range agent.grants() {
			replaced := slices.ContainsFunc(welcomes[agent.SubCluster], func(event Event) bool {
				return event.At < grant.reportedAt && event.Welcome.Epoch == grant.under.Epoch && event.Welcome.Registration > grant.under.Registration
			})
			f.check(!replaced, "at %v, %s got a lease under registration %d, which had been replaced", grant.receivedAt, agent.Name, grant.under.Registration)
		}
	}
}
