package contract

import (
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/internal/victims"
	"fedq/subcluster/internal/view"
)

// turns has when each victim last lost a container to each gainer.
type turns map[[2]string]time.Time

func (t turns) add(at time.Time, victim, gainer string) {
	if pair := [2]string{victim, gainer}; gainer != "" && at.After(t[pair]) {
		t[pair] = at
	}
}

// Turns returns who has lost to whom within the last hour, which is as long as the leader recalls it.
func (l *Ledger) Turns(v *view.View) (recent []victims.Turn) {
	for pair, at := range l.turns {
		if left := time.Hour - v.Now.Sub(at); left > 0 {
			recent = append(recent, victims.Turn{Victim: globalqueue.QueuePath(pair[0]), Gainer: globalqueue.QueuePath(pair[1]), Left: left})
		} else {
			delete(l.turns, pair)
		}
	}
	return recent
}
