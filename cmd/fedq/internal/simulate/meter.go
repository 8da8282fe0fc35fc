package simulate

import (
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/sim"
)

// plotPoints is the most points that a plot over time has.
const plotPoints = 300

// meter measures a run from outside: it reads the RMs, and nothing that a policy says of itself.
type meter struct {
	*workload
	tally
	guarantees []globalqueue.QueueShare
	capacity   float64 // in MB
	shortSince map[leaf]time.Duration
	atWarmUp   sim.Totals
	losses     []sim.Loss
	jobs       []submission
	usage      map[leaf]sim.Holding
}

type submission struct {
	at           time.Duration
	applications []*sim.Application
}

// tally is what runs add up to. Amounts are in MB-seconds.
type tally struct {
	sim.Totals
	unmet, held, available float64
	recoveries             []time.Duration
	completions            []time.Duration
	unfinished             int
	queues                 map[globalqueue.QueuePath]QueueMeasures
	timeline               []moment
}

// moment sums the steps of one point of a plot. Kills and lost work count from the end of the warm-up.
type moment struct {
	at                     time.Duration
	steps                  int
	unmet, held, available float64
	workLost, killed       float64
}

func newMeter(w *workload) *meter {
	return &meter{
		workload: w, shortSince: map[leaf]time.Duration{}, usage: map[leaf]sim.Holding{},
		tally: tally{queues: map[globalqueue.QueuePath]QueueMeasures{}},
	}
}

func (m *meter) resize(at time.Duration) error {
	guarantees, capacity, err := m.shares(at)
	var total int64
	for _, size := range capacity {
		total += size.Memory
	}
	m.guarantees, m.capacity = guarantees, float64(total)
	return err
}

func (m *meter) lost(loss sim.Loss) {
	m.losses = append(m.losses, loss)
}

// submitted follows the jobs that arrive after the warm-up and can come to an end by themselves.
func (m *meter) submitted(j *job, applications []*sim.Application) {
	first := j.parts[0]
	if j.at >= m.warmUp && j.until == 0 && !first.Repeat && first.Tasks[0].Duration < sim.Forever {
		m.jobs = append(m.jobs, submission{j.at, applications})
	}
}

func (m *meter) sample(now time.Duration, members []member) {
	var totals sim.Totals
	for _, member := range members {
		totals = addTotals(totals, member.rm.Totals(), 1)
	}
	if now <= m.warmUp {
		m.atWarmUp = totals
		return
	}
	m.Totals = addTotals(totals, m.atWarmUp, -1)

	clear(m.usage)
	var held, unmet float64
	for _, member := range members {
		for _, here := range member.rm.Holdings() {
			sum := m.usage[here.QueueInPartition]
			m.usage[here.QueueInPartition] = sim.Holding{Held: sum.Held.Add(here.Held), Waiting: sum.Waiting.Add(here.Waiting), Requests: sum.Requests + here.Requests}
			held += float64(here.Held.Memory)
		}
	}
	for _, share := range m.guarantees {
		unmet += m.sampleLeaf(now, share)
	}
	m.unmet += unmet * step.Seconds()
	m.held += held * step.Seconds()
	m.available += m.capacity * step.Seconds()

	if stepsPerPoint := int((m.measured/step-1)/plotPoints + 1); len(m.timeline) == 0 || m.timeline[len(m.timeline)-1].steps == stepsPerPoint {
		m.timeline = append(m.timeline, moment{})
	}
	point := &m.timeline[len(m.timeline)-1]
	*point = moment{now, point.steps + 1, point.unmet + unmet, point.held + held, point.available + m.capacity, m.WorkLost, float64(m.Killed)}
}

// sampleLeaf returns the memory that a leaf waits for within its guarantee.
func (m *meter) sampleLeaf(now time.Duration, share globalqueue.QueueShare) float64 {
	name := leaf{Queue: share.Path, Partition: share.Partition}
	usage := m.usage[name]
	owed := 0.0 // the part of what waits that is within the guarantee, in every resource that counts
	if usage.Requests > 0 {
		owed = 1
		room := share.Guaranteed.Sub(usage.Held)
		for resource, amount := range m.config.Settings.Calculator.Counted(usage.Waiting).All() {
			owed = min(owed, float64(room.Get(resource))/float64(amount))
		}
	}
	// A queue has its guarantee back once no whole container is owed to it.
	const rounding = 1e-9
	since, wasShort := m.shortSince[name]
	switch short := owed*float64(usage.Requests) >= 1-rounding; {
	case short && !wasShort:
		m.shortSince[name] = now
	case wasShort && !short:
		m.recoveries = append(m.recoveries, now-since)
		delete(m.shortSince, name)
	}
	unmet := owed * float64(usage.Waiting.Memory)
	if unmet > 0 {
		queue := m.queues[share.Path]
		queue.UnmetGuarantee += unmet * step.Seconds()
		m.queues[share.Path] = queue
	}
	return unmet
}

// finish closes the books at the end of a run. A shortfall that is still open counts up to then.
func (m *meter) finish() tally {
	for _, since := range m.shortSince {
		m.recoveries = append(m.recoveries, m.end()-since)
	}
	for name, usage := range m.usage {
		queue := m.queues[name.Queue]
		queue.HeldAtEnd += usage.Held.Memory
		m.queues[name.Queue] = queue
	}
	for _, loss := range m.losses {
		if m.warmUp == 0 || loss.At > m.warmUp {
			queue := m.queues[loss.Queue]
			queue.ContainersKilled++
			m.queues[loss.Queue] = queue
		}
	}
	for _, j := range m.jobs {
		last, finished := j.at, true
		for _, application := range j.applications {
			at, done := application.Finished()
			last, finished = max(last, at), finished && done
		}
		if finished {
			m.completions = append(m.completions, last-j.at)
		} else {
			m.unfinished++
		}
	}
	return m.tally
}

func addTotals(a, b sim.Totals, sign int) sim.Totals {
	return sim.Totals{
		WorkDone: a.WorkDone + float64(sign)*b.WorkDone, WorkLost: a.WorkLost + float64(sign)*b.WorkLost,
		Killed: a.Killed + sign*b.Killed, Yielded: a.Yielded + sign*b.Yielded,
		Notices: a.Notices + sign*b.Notices, Refused: a.Refused + sign*b.Refused,
	}
}
