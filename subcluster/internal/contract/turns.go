package contract

import (
	"maps"
	"slices"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/internal/victims"
	"fedq/subcluster/internal/view"
)

// turns has when each leaf last lost a container to each other.
type turns map[victims.Turn]time.Time

func (t turns) add(at time.Time, victim, gainer string) {
	turn := victims.Turn{Victim: globalqueue.QueuePath(victim), Gainer: globalqueue.QueuePath(gainer)}
	if gainer != "" && at.After(t[turn]) {
		t[turn] = at
	}
}

// Turns returns who has lost to whom within the last hour, which is as long as the leader recalls it.
func (l *Ledger) Turns(v *view.View) []victims.Turn {
	maps.DeleteFunc(l.turns, func(_ victims.Turn, at time.Time) bool { return v.Now.Sub(at) >= time.Hour })
	return slices.Collect(maps.Keys(l.turns))
}
