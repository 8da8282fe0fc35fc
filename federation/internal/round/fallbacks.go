package round

import (
	"maps"

	"fedq/federation/api"
	"fedq/federation/internal/fallback"
	"fedq/globalqueue"
	"fedq/store"
)

// place is one partition of one sub-cluster.
type place struct {
	id        globalqueue.SubClusterID
	partition globalqueue.Partition
}

// feedback is what the agents' verdicts add to the enforced view. It is not stored, so a new leader finds it anew.
type feedback struct {
	// stalls has the places where none of the plan's claims can be served.
	stalls map[place]stall
	// fallbacks is by the index of the target.
	fallbacks map[int32]fallbackClaim
}

// stall says how little happens in a place.
type stall uint8

const (
	// planStalls means that the plan's victims stay, though others may go.
	planStalls stall = iota + 1
	// allStalls means that no fallback claim can be served either, and no notice is open.
	allStalls
)

type fallbackClaim struct {
	level    globalqueue.Resources
	creditor globalqueue.QueuePath
}

func (f feedback) equal(other feedback) bool {
	return maps.Equal(f.stalls, other.stalls) && maps.Equal(f.fallbacks, other.fallbacks)
}

// searchedSite is a place as the search for fallback claims sees it, with the index of each cell's target.
type searchedSite struct {
	place
	fallback.Site
	targets []int32
	// Some claim there is stuck, and one of the plan's is not.
	anyStuck, anyHope bool
}

// addFeedback follows the plan, and changes none of it.
func (in Input) addFeedback(o *Outcome) (err error) {
	defer recoverAsFault("the search for fallback claims", &err)
	view := o.enforced
	view.feedback = feedback{stalls: map[place]stall{}, fallbacks: map[int32]fallbackClaim{}}
	var searched []*searchedSite
	var sites []fallback.Site
	for i, planned := range o.SubClusters {
		for _, site := range o.searchedSites(planned, in.sites[i].Reading) {
			if site.anyStuck && !site.anyHope {
				view.stall(site, in.sites[i].Reading.underNotice)
			}
			searched, sites = append(searched, site), append(sites, site.Site)
		}
	}
	for _, claim := range fallback.Find(o.fallbackQueues(), sites) {
		site := searched[claim.Site]
		index := site.targets[claim.Cell]
		running := o.Header.Calculator.Counted(view.Cells[index].Used.Sub(view.Cells[index].Reserved))
		found := fallbackClaim{running.Add(claim.Amount), "root"}
		if claim.Creditor != fallback.None {
			found.creditor = view.Queues[claim.Creditor].Path
		}
		view.fallbacks[index] = found
		if view.stalls[site.place] == allStalls && site.Cells[claim.Cell].Fallback != fallback.Stuck {
			view.stalls[site.place] = planStalls
		}
	}
	return nil
}

// stall notes that the plan's victims in a site will not go.
func (f feedback) stall(site *searchedSite, underNotice bool) {
	if f.stalls[site.place] = allStalls; underNotice {
		f.stalls[site.place] = planStalls
	}
	for i := range site.Cells {
		site.Cells[i].Due = globalqueue.Resources{}
	}
}

func (o *Outcome) fallbackQueues() []fallback.Queue {
	counted, totals := o.Header.Calculator.Counted, o.enforced.Totals()
	queues := make([]fallback.Queue, len(totals))
	for i, parent := range o.parents() {
		queues[i] = fallback.Queue{Parent: parent, Running: counted(totals[i].Running())}
		if share := &o.Enforced.Queues[i]; share.Path.Parent() != "" && !share.Unlisted {
			queues[i].Guaranteed, queues[i].Maximum, queues[i].Capped = counted(share.Guaranteed), counted(share.Maximum), share.Capped
		}
	}
	return queues
}

// searchedSites describes each partition in which a sub-cluster has targets.
func (o *Outcome) searchedSites(planned store.PlannedSubCluster, reading *Reading) (sites []*searchedSite) {
	view, counted, paused := o.enforced, o.Header.Calculator.Counted, queueSet(o.PausedQueues)
	acts := planned.Mode == store.Enforcing && planned.Liveness == store.Running && !planned.Draining
	indexes := view.bySubCluster[planned.ID]
	cells, targets := make([]fallback.Cell, 0, len(indexes)), make([]int32, 0, len(indexes))
	for _, index := range indexes {
		target, cell := &view.Targets[index], view.Cells[index]
		if len(sites) == 0 || sites[len(sites)-1].partition != target.Partition {
			cells, targets = cells[len(cells):], targets[len(targets):]
			sites = append(sites, &searchedSite{place: place{planned.ID, target.Partition}, Site: fallback.Site{Idle: counted(planned.CapacityOf(target.Partition))}})
		}
		site, running := sites[len(sites)-1], counted(cell.Used.Sub(cell.Reserved))
		c := fallback.Cell{Queue: int(view.shareOf()[index]), Claimed: target.GuaranteeClaim.Sub(running), Due: target.Preempt}
		if site.Idle = site.Idle.Sub(running); c.Queue < 0 {
			continue
		}
		c.Planned, c.Fallback = progress(reading.Verdicts[cell.Key()])
		site.anyStuck = site.anyStuck || c.Planned == fallback.Stuck || c.Fallback == fallback.Stuck
		site.anyHope = site.anyHope || c.Planned != fallback.Stuck && HasClaim(target)
		if acts && !view.Queues[c.Queue].Unlisted && !inherited(paused, cell.Queue) {
			if c.Pending = counted(cell.Pending); !c.Pending.IsZero() {
				c.Next, c.Reserved = counted(cell.Next), counted(cell.Reserved)
			}
			if !running.Fits(cell.Protected) && !inherited(o.Config.disabled, cell.Queue) {
				c.Largest = counted(cell.Largest)
			}
		}
		cells, targets = append(cells, c), append(targets, index)
		site.Cells, site.targets = cells, targets
	}
	return sites
}

// progress reads a cell's verdicts on its two claims to a guarantee.
func progress(verdicts []*api.Verdict) (ofPlan, ofFallback fallback.Progress) {
	for _, verdict := range verdicts {
		of := &ofPlan
		if verdict.GetFallback() {
			of = &ofFallback
		}
		switch {
		case verdict.GetReason() != api.Reason_REASON_GUARANTEE:
		case verdict.GetDecision() == api.Decision_DECISION_CANNOT_RUN:
			*of = fallback.Stuck
		case verdict.GetDecision() == api.Decision_DECISION_PREEMPT:
			*of = fallback.Preempting
		}
	}
	return ofPlan, ofFallback
}
