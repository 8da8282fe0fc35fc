package simulate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/sim"
)

type (
	amount = globalqueue.Resources
	key    = globalqueue.QueueInPartition
)

// books is what each queue, parent or leaf, has in one sub-cluster.
type books map[key]amount

func (b books) add(leaf key, size amount) {
	for leaf.Queue = range leaf.Queue.Lineage() {
		b[leaf] = b[leaf].Add(size)
	}
}

// judge holds a run against the promises, from what the RMs hold.
type judge struct {
	*run
	guaranteed books
	local      []map[key]globalqueue.QueueShare // by member
	held       []books
	// maxima are the RMs' own.
	maxima []books
	// killed and gained are by member and partition, and so is the largest container that was killed.
	killed, gained, largest []books
	gainers                 []map[key]bool
	// lastUptake is the last kill, or the last growth that followed it without a long pause.
	lastUptake []time.Duration
	// traded is what has just been killed under a queue for another of its leaves, and has not started again.
	traded     []books
	lastTrade  map[int]time.Duration
	lastChange time.Duration
	losses     int
	// broken has a line for each fault, by promise.
	broken map[string][]string
}

func newJudge(r *run) (*judge, error) {
	j := &judge{run: r, guaranteed: books{}, lastTrade: map[int]time.Duration{}, broken: map[string][]string{}}
	snapshot := r.emptySnapshot(0)
	plan, err := globalqueue.Calculate(snapshot, globalqueue.Federated)
	if err != nil {
		return nil, err
	}
	for _, share := range plan.Queues {
		j.guaranteed[key{Queue: share.Path, Partition: share.Partition}] = j.counted(share.Guaranteed)
	}
	for _, cluster := range snapshot.SubClusters {
		alone, err := globalqueue.Calculate(globalqueue.Snapshot{Config: r.config, SubClusters: []globalqueue.SubCluster{cluster}}, globalqueue.Federated)
		if err != nil {
			return nil, err
		}
		shares := map[key]globalqueue.QueueShare{}
		for _, share := range alone.Queues {
			shares[key{Queue: share.Path, Partition: share.Partition}] = share
		}
		j.local, j.held, j.lastUptake = append(j.local, shares), append(j.held, books{}), append(j.lastUptake, -time.Hour)
		j.killed, j.gained, j.largest = append(j.killed, books{}), append(j.gained, books{}), append(j.largest, books{})
		j.gainers, j.traded = append(j.gainers, map[key]bool{}), append(j.traded, books{})
	}
	return j, nil
}

func (j *judge) counted(a amount) amount { return j.config.Settings.Calculator.Counted(a) }

func (j *judge) fault(promise, format string, values ...any) {
	j.broken[promise] = append(j.broken[promise], fmt.Sprintf("at %v, ", j.now)+fmt.Sprintf(format, values...))
}

func (j *judge) everywhere(queue key) (total amount) {
	for _, held := range j.held {
		total = total.Add(held[queue])
	}
	return total
}

// tradeTime is how long freed room takes to reach its gainer.
const tradeTime = 2 * time.Second

func (j *judge) beingTraded(queue key) (total amount) {
	for _, traded := range j.traded {
		total = total.Add(traded[queue])
	}
	return total
}

// withinGuarantee reports whether an amount is at or below a guarantee in every resource that the guarantee names.
func withinGuarantee(a, guarantee amount) bool {
	for name, most := range guarantee.All() {
		if a.Get(name) > most {
			return false
		}
	}
	return !guarantee.IsZero()
}

// hasOneResource reports whether a queue holds its whole guarantee of some resource. It is then owed no other.
func hasOneResource(held, guarantee amount) bool {
	for name, whole := range guarantee.All() {
		if held.Get(name) >= whole {
			return true
		}
	}
	return false
}

// look reads the RMs after a step, and judges that step's kills.
func (j *judge) look() {
	waiting := make([]books, len(j.members))
	for m, member := range j.members {
		before := j.held[m]
		j.held[m], waiting[m] = books{}, books{}
		for _, holding := range member.rm.Holdings() {
			j.held[m].add(holding.QueueInPartition, j.counted(holding.Held))
			waiting[m].add(holding.QueueInPartition, holding.Waiting)
			if now := j.held[m][holding.QueueInPartition]; now != before[holding.QueueInPartition] {
				j.lastChange = j.now
				if growth := now.Sub(before[holding.QueueInPartition]); !growth.IsZero() && j.now-j.lastUptake[m] < 2*grace {
					j.lastUptake[m] = j.now
					root := key{Partition: holding.Partition}
					j.gained[m][root], j.gainers[m][holding.QueueInPartition] = j.gained[m][root].Add(growth), true
				}
			}
		}
		for queue, traded := range j.traded[m] {
			if j.traded[m][queue] = traded.Sub(j.held[m][queue].Sub(before[queue])); j.now-j.lastTrade[m] > tradeTime {
				delete(j.traded[m], queue)
			}
		}
	}
	losses := j.meter.losses[j.losses:]
	j.losses = len(j.meter.losses)
	// The gainer may be under an ancestor in which another leaf waits. That ancestor then has the room back at once.
	trades := func(m int, leaf, queue key) bool { return queue != leaf && waiting[m][queue] != waiting[m][leaf] }
	last := books{}
	for _, loss := range losses {
		m, leaf := j.place(loss)
		for queue := leaf; queue.Queue != "root"; queue.Queue = queue.Queue.Parent() {
			if trades(m, leaf, queue) {
				j.traded[m][queue], j.lastTrade[m] = j.traded[m][queue].Add(j.counted(loss.Size)), j.now
			} else {
				last[queue] = last[queue].Max(j.counted(loss.Size))
			}
		}
	}
	for _, loss := range losses {
		m, leaf := j.place(loss)
		root := key{Partition: leaf.Partition}
		j.killed[m][root], j.largest[m][root], j.lastUptake[m] = j.killed[m][root].Add(j.counted(loss.Size)), j.largest[m][root].Max(loss.Size), j.now
		for queue := leaf; queue.Queue != "root" && !trades(m, leaf, queue); queue.Queue = queue.Queue.Parent() {
			// A guarantee of no GPUs, of the federation or of this sub-cluster, guards no work that holds one.
			if loss.Size.Get("yarn.io/gpu") > 0 && j.local[m][queue].Guaranteed.Get("yarn.io/gpu") == 0 {
				continue
			}
			if withinGuarantee(j.everywhere(queue).Add(last[queue]).Add(j.beingTraded(queue)), j.guaranteed[queue]) &&
				withinGuarantee(j.held[m][queue].Add(last[queue]), j.counted(j.local[m][queue].Guaranteed).Sub(amount{Memory: 1})) {
				j.fault("safe", "%v lost %v on %s and is left with %v there, and %v of %v in all", queue, loss.Size, loss.Node, j.held[m][queue], j.everywhere(queue), j.guaranteed[queue])
			}
		}
	}
}

func (j *judge) place(loss sim.Loss) (member int, leaf key) {
	for m, cluster := range j.subClusters {
		if at := slices.IndexFunc(cluster.nodes, func(n node) bool { return n.ID == loss.Node }); at >= 0 {
			return m, key{Queue: loss.Queue, Partition: cluster.nodes[at].Partition}
		}
	}
	panic("no node " + loss.Node)
}

// judgeKills allows each cell that gained one container beyond a tenth more than its need, in the resource for which
// the kills were of most use.
func (j *judge) judgeKills() {
	for m := range j.members {
		for root, killed := range j.killed[m] {
			ofUse := false
			for name, taken := range killed.All() {
				allowed := 1.1*float64(j.gained[m][root].Get(name)) + float64(len(j.gainers[m])*int(j.largest[m][root].Get(name)))
				ofUse = ofUse || float64(taken) <= allowed
			}
			if !ofUse {
				j.fault("of use", "%v were killed in %s for %v", killed, j.members[m].id, j.gained[m][root])
			}
		}
	}
}

// judgeShortfalls looks for a queue that is more than a container short, and a node that could be cleared for it.
func (j *judge) judgeShortfalls(leaves []globalqueue.QueuePath, plain bool) error {
	demand, err := j.runnable()
	if err != nil {
		return err
	}
	promised := map[globalqueue.Partition]bool{"": j.canAllBeMet(demand, ""), "fast": j.canAllBeMet(demand, "fast")}
	if plain && promised[""] {
		j.judgeAmounts(demand, 2048)
	}
	largest := j.largestAsked()
	for m, member := range j.members {
		inventory, err := member.rm.Inventory(context.Background(), subcluster.Scope{Victims: leaves, Gainers: leaves})
		if err != nil {
			return err
		}
		for _, request := range inventory.Requests {
			for owed := request.Key(); owed.Queue != "root" && request.Count > 0 && promised[request.Partition]; owed.Queue = owed.Queue.Parent() {
				// No large request may hide a small one in its leaf. A parent is judged to within any container of its leaves'.
				size := request.Size
				if size.Get("yarn.io/gpu") > 0 && j.guaranteed[owed].Get("yarn.io/gpu") == 0 {
					continue // Its part of the GPUs is less than one.
				}
				if owed.Queue != request.Queue {
					size = largest[owed]
				}
				if held := j.everywhere(owed); !withinGuarantee(held.Add(size).Add(amount{Memory: 1}), j.guaranteed[owed]) || hasOneResource(held, j.guaranteed[owed]) {
					continue
				}
				if at := slices.IndexFunc(inventory.Nodes, func(n subcluster.Node) bool { return j.clears(m, n, inventory.Containers, request, owed) }); at >= 0 {
					j.fault("guarantee", "%v has %v of %v, and %s could be cleared for %v of %s",
						owed, j.everywhere(owed), j.guaranteed[owed], inventory.Nodes[at].ID, request.Size, request.Queue)
				}
			}
		}
	}
	return nil
}

// clears reports whether a request fits on a node without the containers that queues outside owed can spare wholly.
func (j *judge) clears(m int, n subcluster.Node, containers []subcluster.Container, request subcluster.Request, owed key) bool {
	if n.Partition != request.Partition || request.Strict && !slices.Contains(request.Nodes, n.ID) {
		return false
	}
	taken := books{}
	for _, c := range containers {
		spared := c.Node == n.ID && c.Phase == subcluster.Running && !c.Master && !c.Queue.Within(owed.Queue)
		for queue := c.Key(); spared && !request.Queue.Within(queue.Queue); queue.Queue = queue.Queue.Parent() {
			spared = !withinGuarantee(j.everywhere(queue).Sub(taken[queue]).Sub(c.Size), j.guaranteed[queue])
		}
		if spared {
			taken.add(c.Key(), c.Size)
			n.Free = n.Free.Add(c.Size)
		}
	}
	for queue := request.Key(); queue.Queue != "root"; queue.Queue = queue.Queue.Parent() {
		if !j.counted(j.held[m][queue].Sub(taken[queue]).Add(request.Size)).Fits(j.maxima[m][queue]) {
			return false
		}
	}
	return j.counted(request.Size).Fits(n.Free)
}

// runnable returns what each queue holds, and asks for that can run, in each sub-cluster. It also reads the maxima.
func (j *judge) runnable() ([]books, error) {
	demand := make([]books, len(j.members))
	for m, member := range j.members {
		state, err := member.rm.Read(context.Background())
		if demand[m] = (books{}); err != nil {
			return nil, err
		}
		j.maxima = append(j.maxima, books{})
		for _, queue := range state.Queues {
			for _, limit := range queue.Limits {
				j.maxima[m][key{Queue: queue.Path, Partition: limit.Partition}] = limit.Maximum
			}
		}
		for _, cell := range state.Cells {
			demand[m].add(cell.Key(), cell.Used.Sub(cell.Reserved).Add(cell.Pending))
		}
	}
	return demand, nil
}

// canAllBeMet reports whether, in amounts, no set of sub-clusters is too small for the guarantees that can be had
// nowhere else.
func (j *judge) canAllBeMet(demand []books, partition globalqueue.Partition) bool {
	in := func(set int, queue key) (total amount) {
		for m := range j.members {
			total = total.Add(demand[m][queue].Times(int64(set >> m & 1)))
		}
		return total
	}
	all := 1<<len(j.members) - 1
	var forced func(set int, queue key) amount
	forced = func(set int, queue key) (below amount) {
		for child := range j.guaranteed {
			if child.Queue.Parent() == queue.Queue && child.Partition == partition {
				below = below.Add(forced(set, child))
			}
		}
		if queue.Queue == "root" {
			return below
		}
		return below.Max(j.guaranteed[queue].Min(in(all, queue)).Sub(in(all&^set, queue)))
	}
	for set := 1; set <= all; set++ {
		var capacity amount
		for m, cluster := range j.subClusters {
			capacity = capacity.Add(cluster.capacity(0)[partition].Times(int64(set >> m & 1)))
		}
		if !forced(set, key{Queue: "root", Partition: partition}).Fits(capacity) {
			return false
		}
	}
	return true
}

// judgeAmounts is for worlds whose containers are all of one size, so that no node is in the way. It also sees a
// shortfall that only a chain of moves can end.
func (j *judge) judgeAmounts(demand []books, size int64) {
	for queue, guaranteed := range j.guaranteed {
		var wanted int64
		for _, local := range demand {
			wanted += local[queue].Memory
		}
		if held := j.everywhere(queue).Memory; queue.Queue != "root" && held+size < min(guaranteed.Memory, wanted) {
			j.fault("guarantee", "%v has %d of %d MB, though all guarantees can be met", queue, held, guaranteed.Memory)
		}
	}
}

// judgeAgainst compares each queue's part of its guarantee with what it has in another run, to within a container.
func (j *judge) judgeAgainst(stock *judge) {
	largest := j.largestAsked()
	level := func(a, guarantee amount) (level float64) {
		for name, whole := range guarantee.All() {
			level = max(level, min(float64(a.Get(name))/float64(whole), 1))
		}
		return level
	}
	for queue, guaranteed := range j.guaranteed {
		if largest[queue].Get("yarn.io/gpu") > 0 && guaranteed.Get("yarn.io/gpu") == 0 {
			continue // Its part of the GPUs is less than one.
		}
		if ours, theirs := j.everywhere(queue), stock.everywhere(queue); queue.Queue != "root" && level(ours.Add(largest[queue]), guaranteed) < level(theirs, guaranteed) {
			j.fault("no worse than stock", "%v has %v of %v, and %v under stock", queue, ours, guaranteed, theirs)
		}
	}
}

// largestAsked returns the largest container that each queue has asked for.
func (j *judge) largestAsked() books {
	largest := books{}
	for _, submitted := range j.jobs {
		for queue := range submitted.parts[0].Queue.Lineage() {
			largest[key{Queue: queue}] = largest[key{Queue: queue}].Max(submitted.parts[0].Master)
		}
		for _, group := range submitted.parts[0].Groups {
			for queue := range submitted.parts[0].Queue.Lineage() {
				largest[key{Queue: queue, Partition: group.Partition}] = largest[key{Queue: queue, Partition: group.Partition}].Max(group.Size)
			}
		}
	}
	return largest
}
