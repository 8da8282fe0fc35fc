package admin

import (
	"slices"
	"sync"

	"fedq/federation/api"
	"fedq/federation/internal/explain"
	"fedq/federation/internal/round"
	"fedq/globalqueue"
)

// driftCache keeps the verdict on each RM's tree for as long as the configuration and the shares stay the same.
type driftCache struct {
	mutex    sync.Mutex
	config   *round.Config
	shares   []globalqueue.QueueShare
	verdicts map[*globalqueue.LocalTree]*api.Drift
}

// find lists the RMs that have drifted. While no queues are configured, there is nothing to drift from.
func (c *driftCache) find(o *round.Outcome, registry *round.Registry) (drifts []*api.Drift) {
	if o.Config == nil || o.Config.Summed != nil {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	known := c.verdicts
	if c.config != o.Config || !slices.Equal(c.shares, o.Enforced.Queues) {
		known = nil
	}
	c.config, c.shares, c.verdicts = o.Config, o.Enforced.Queues, map[*globalqueue.LocalTree]*api.Drift{}
	configured := sync.OnceValue(func() *explain.Configured { return explain.NewConfigured(o) })
	for _, planned := range o.SubClusters {
		tree := registry.Site(planned.ID).Tree()
		if tree == nil || !round.Counts(planned.Liveness) {
			continue
		}
		drift, judged := known[tree]
		if !judged {
			drift = configured().Drift(planned.ID, tree)
		}
		if c.verdicts[tree] = drift; drift != nil {
			drifts = append(drifts, drift)
		}
	}
	return drifts
}
