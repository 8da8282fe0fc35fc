package victims

import (
	"math"
	"slices"

	"fedq/federation/api"
)

// option is the cheapest way to fit one container on one node. Its room is nil if there is none.
type option struct {
	room    *room
	victims []*candidate
	cost    cost
	// newCount and newSize describe the victims that have no notice yet.
	newCount int
	newSize  resources
}

// cost orders the options, by each field in turn. It is packed, since a step compares millions of them.
type cost struct {
	// class has, of the victims without a notice: whether there are any; how many are masters; whether any victim is
	// beyond the plan's; whether any is a last task; and the highest priority.
	class    uint64
	workLost float64
	// ties has: the number of victims; whether another queue's reservation gives way; how many containers have been
	// placed on the node, which takes one in each heartbeat; and the node's index.
	ties uint64
}

const indexBits, mostPlaced = 24, 1<<20 - 1

// noCost is that of no option.
var noCost = cost{class: math.MaxUint64}

func (c cost) less(other cost) bool {
	if c.class != other.class {
		return c.class < other.class
	}
	return c.workLost < other.workLost || c.workLost == other.workLost && c.ties < other.ties
}

func (c cost) roomIndex() int { return int(c.ties & (1<<indexBits - 1)) }

// placed returns how many containers had been placed in the room when it was priced.
func (c cost) placed() int { return int(c.ties >> indexBits & mostPlaced) }

// price returns no option if the limits on new notices do not allow these victims.
func (s *selection) price(r *room, victims []*candidate, k *ask) option {
	o := option{room: r, victims: victims}
	var masters, unplanned, lastTask, priority uint64
	for i, c := range victims {
		// A victim also loses what it does during the grace period.
		o.cost.workLost += c.bulk * (c.rank.seconds() + c.account.graceSeconds)
		if unplanned |= bit(!s.planned(c, k, victims[:i])); !c.noticed() {
			masters, lastTask, priority = masters+bit(c.master), lastTask|bit(c.rank&lastTaskRank != 0), max(priority, c.rank.priority())
			o.newCount, o.newSize = o.newCount+1, o.newSize.Add(c.size)
		}
	}
	displaces := k.account != nil && r.reservation != nil && s.yields(r.reservation, k)
	o.cost.class = bit(o.newCount > 0)<<62 | masters<<34 | unplanned<<33 | lastTask<<32 | priority
	o.cost.ties = uint64(len(victims))<<45 | bit(displaces)<<44 | uint64(r.placed)<<indexBits | uint64(r.index)
	switch {
	case o.newCount > s.Budget:
		*k.obstacle = api.Cause_CAUSE_BUDGET
	case s.anyNew && s.Exceeds(o.newSize, s.roundLeft):
		*k.obstacle = api.Cause_CAUSE_ROUND_LIMIT
	default:
		return o
	}
	return option{cost: noCost}
}

// withinBudget reports whether a container's queue and those above it may lose it, after those that are chosen already.
func (s *selection) withinBudget(c *candidate, k *ask, chosen []*candidate) bool {
	for _, budget := range c.account.settings.Budgets {
		left, limited := s.QueueBudgets[budget.Queue]
		for _, other := range chosen {
			left -= int(bit(!other.noticed() && slices.Contains(other.account.settings.Budgets, budget)))
		}
		if limited && left <= 0 && !c.noticed() {
			*k.obstacle = api.Cause_CAUSE_BUDGET
			return false
		}
	}
	return true
}
