package victims

import (
	"cmp"
	"math"
	"time"

	"fedq/subcluster/internal/model"
)

// candidate is a container that could be preempted.
type candidate struct {
	*model.Container
	*kind
	room *room
	// noticedFor is the gainer of its open notice, if it has one.
	noticedFor *account
	rank       rank
	index      int32 // in the inventory
	taken      bool
}

func (c *candidate) noticed() bool { return c.noticedFor != nil }

// sharer returns a request that was placed on its node, of the queue that its notice is for, unless that is the gainer.
func (c *candidate) sharer(gainer *account) *model.Request {
	for i := 0; c.noticed() && c.noticedFor != gainer && i < len(c.room.guests); i++ {
		if c.room.guests[i].Queue == c.noticedFor.path {
			return c.room.guests[i]
		}
	}
	return nil
}

// kind is what a run of containers in the inventory have in common.
type kind struct {
	application     *application
	account         *account
	size            resources
	bulk            float64
	master, running bool
}

// application is what the inventory lists of one.
type application struct {
	id model.ApplicationID
	// tasks counts those that run or are about to. spare counts the ones among them that may be taken.
	tasks, spare int
	hasMaster    bool
	// oldest is the spare task that would go last. A notice leaves its mark on it, so that victims keep their order.
	oldest *entry
	// answered lists the spare tasks without a notice of which it has said what they do.
	answered      []*candidate
	sorted, asked bool
}

// rank orders a node's containers by:
//  1. those under notice, and then those of the plan's victims;
//  2. other tasks, then applications' last tasks, then masters;
//  3. the application's priority, lowest first;
//  4. the work lost for each unit of room, which is the container's age in seconds.
type rank uint64

const (
	unnoticedRank rank = 1 << (63 - iota)
	undueRank
	masterRank
	// lastTaskRank means that its application would be left with only its master.
	lastTaskRank

	secondBits = 28
)

func rankOf(c *model.Container, noticed, due bool) rank {
	r := rank(min(max(c.ApplicationPriority, math.MinInt32), math.MaxInt32)-math.MinInt32) << secondBits
	if c.Phase == model.Running {
		r |= rank(min(max(c.Age/time.Second, 0), 1<<secondBits-1))
	}
	return r | unnoticedRank*rank(bit(!noticed)) | undueRank*rank(bit(!due)) | masterRank*rank(bit(c.Master))
}

func (r rank) seconds() float64 { return float64(r & (1<<secondBits - 1)) }

func (r rank) priority() uint64 { return uint64(uint32(r >> secondBits)) }

func compareCandidates(a, b *candidate) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return breakTie(a.Container, b.Container)
}

// breakTie goes toward the newest application, and then its least important container.
func breakTie(a, b *model.Container) int {
	return cmp.Or(cmp.Compare(a.ApplicationAge, b.ApplicationAge), cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.ID, a.ID))
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
