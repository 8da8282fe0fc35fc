package sim

import (
	"cmp"
	"slices"
	"time"

	"fedq/subcluster"
)

// holding is a session's state for a container without a task.
type holding struct {
	since time.Duration
	// fresh marks a container that has not run a task yet.
	fresh bool
}

// assignNewInSession tries a new container at all levels of locality at once.
func (m *master) assignNewInSession(c *container) {
	c.holding = holding{since: m.rm.now, fresh: true}
	switch {
	case m.reuse(c):
	case m.groupOf(c).closest(c.node) >= 0:
		// More important tasks wait, but the RM will not grant this container again: keep it for its own task.
		m.idle = append(m.idle, c)
	default:
		m.releaseSurplus(c)
	}
}

// hold keeps a container whose task has ended.
func (m *master) hold(c *container) {
	c.holding = holding{since: m.rm.now}
	if !m.reuse(c) {
		m.idle = append(m.idle, c)
	}
	m.wake()
}

// levels returns the levels of locality that a held container may try by now, and whether they are all it ever will.
func (m *master) levels(c *container) (levels []locality, last bool) {
	if c.holding.fresh {
		return []locality{nodeLocal, rackLocal, offSwitch}, true
	}
	session := m.job.Session
	levels = []locality{nodeLocal}
	if !session.NoRackReuse {
		levels = append(levels, rackLocal)
	}
	if !session.NoAnyReuse {
		levels = append(levels, offSwitch)
	}
	if session.LocalityDelay > 0 {
		if reached := int((m.rm.now-c.holding.since)/session.LocalityDelay) + 1; reached < len(levels) {
			return levels[:reached], false
		}
	}
	return levels, true
}

// reuse gives a container to a task of the most important group that waits, if it may have one.
func (m *master) reuse(c *container) bool {
	var top *group
	for _, g := range m.groups {
		if len(g.waiting) > 0 && (top == nil || g.Priority < top.Priority) {
			top = g
		}
	}
	if top == nil || top.Partition != c.node.Partition || !m.rm.fits(top.Size, c.size()) ||
		c.holding.fresh && top.Priority < c.request.priority {
		return false
	}
	levels, _ := m.levels(c)
	at := -1
	for i := 0; at < 0 && i < len(levels); i++ {
		at = top.match(c.node, levels[i])
	}
	if at < 0 {
		// Every node is local for a task with no preference.
		at = slices.IndexFunc(top.waiting, func(t *task) bool { return t.Host == "" && t.Rack == "" })
	}
	if at >= 0 {
		m.launch(c, top.take(at))
	}
	return at >= 0
}

// retryIdle finds work for held containers, and releases those that are of no more use.
func (m *master) retryIdle() {
	m.idle = slices.DeleteFunc(m.idle, func(c *container) bool { return c.gone || m.reuse(c) })
	held := len(m.idle)
	m.idle = slices.DeleteFunc(m.idle, func(c *container) bool {
		if c.holding.fresh && m.groupOf(c).closest(c.node) >= 0 {
			return false
		}
		_, last := m.levels(c)
		useless := last && m.wantsAnything()
		expired := m.rm.now-c.holding.since >= m.job.Session.IdleTimeout && held > m.job.Session.MinimumHeld
		if !useless && !expired {
			return false
		}
		held--
		m.release(c)
		return true
	})
}

// yieldIdle meets what it can of a contract with held containers, and returns the rest of the contract.
func (m *master) yieldIdle(terms contract) contract {
	// Named ones go first: they would go anyway.
	unnamed := func(c *container) int {
		if slices.Contains(terms.named, c) {
			return 0
		}
		return 1
	}
	var yielded resources
	for _, c := range slices.SortedStableFunc(slices.Values(m.idle), func(a, b *container) int { return cmp.Compare(unnamed(a), unnamed(b)) }) {
		if unnamed(c) == 1 && (terms.strict || m.rm.fits(terms.amount, yielded)) {
			break
		}
		yielded = yielded.Add(c.size())
		m.idle = without(m.idle, c)
		m.rm.totals.Yielded++
		m.release(c)
	}
	rest := contract{strict: terms.strict, amount: terms.amount.Sub(yielded)}
	var covered resources
	for _, c := range terms.named {
		if c.task != nil && c.phase == subcluster.Running && (terms.strict || !m.rm.fits(rest.amount, covered)) {
			rest.named = append(rest.named, c)
			covered = covered.Add(c.size())
		}
	}
	return rest
}
