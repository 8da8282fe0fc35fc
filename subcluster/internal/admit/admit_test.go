package admit

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fedq/globalqueue"
	"fedq/subcluster"
)

const gpu = "yarn.io/gpu"

func gb(n int64) resources { return resources{Memory: 1024 * n} }

// site is an RM with two racks of two 8 GB nodes. Its leaves are root.p.x.a, root.p.x.b and root.p.c.
type site struct {
	RM
	a, b, c *Leaf
	leaves  []Leaf
}

func newSite() *site {
	s := &site{RM: RM{Calculator: globalqueue.MemoryCalculator, Capacity: map[globalqueue.Partition]resources{"": gb(32)}, MinimumAllocation: gb(1)}}
	for i := range 4 {
		name := fmt.Sprint("n", i)
		s.Nodes = append(s.Nodes, Node{ID: subcluster.NodeID(name), Name: name, Rack: fmt.Sprint("/r", i/2), Size: gb(8)})
	}
	for path, guaranteed := range map[globalqueue.QueuePath]int64{"root.p": 16, "root.p.x": 10, "root.p.x.a": 4, "root.p.x.b": 6, "root.p.c": 6} {
		s.Queues = append(s.Queues, globalqueue.LocalQueue{Path: path, Limits: []globalqueue.LocalLimit{{Guaranteed: gb(guaranteed), Maximum: gb(32)}}})
	}
	for _, path := range []globalqueue.QueuePath{"root.p.x.a", "root.p.x.b", "root.p.c"} {
		s.leaves = append(s.leaves, Leaf{Cell: &subcluster.Cell{Cell: globalqueue.Cell{Queue: path}}, UserLimitFactor: -1, Users: []User{{Weight: 1}}})
	}
	s.a, s.b, s.c = &s.leaves[0], &s.leaves[1], &s.leaves[2]
	return s
}

func (s *site) limit(path globalqueue.QueuePath) *globalqueue.LocalLimit {
	for _, queue := range s.Queues {
		if queue.Path == path {
			return &queue.Limits[0]
		}
	}
	return nil
}

// withGPUs gives each node two, and guarantees each queue nothing else: half as many as its GB before.
func (s *site) withGPUs() {
	s.Calculator, s.Capacity[""] = globalqueue.DominantCalculator, gb(32).With(gpu, 8)
	for i := range s.Nodes {
		s.Nodes[i].Size = gb(8).With(gpu, 2)
	}
	for _, queue := range s.Queues {
		limit := &queue.Limits[0]
		limit.Guaranteed, limit.Maximum = resources{}.With(gpu, limit.Guaranteed.Memory/2048), s.Capacity[""]
	}
}

func ask(leaf *Leaf, count int64, size resources) *Ask {
	leaf.Asks = append(leaf.Asks, Ask{Application: subcluster.ApplicationID(fmt.Sprint("app", len(leaf.Asks))), Size: size, Count: count})
	return &leaf.Asks[len(leaf.Asks)-1]
}

func TestWhatCanRun(t *testing.T) {
	tests := map[string]struct {
		arrange func(*site)
		// Of leaf a: its requests as count x GB; the GB pending, blocked, next and smallest; and the causes.
		want string
	}{
		"no limits": {func(s *site) { ask(s.a, 2, gb(4)); ask(s.a, 50, gb(1)) }, "2x4 50x1; 58 0 4 1; "},
		"a request that no node fits takes no allowance": {func(s *site) {
			s.a.UserLimitFactor = 1
			ask(s.a, 1, gb(9))
			ask(s.a, 4, gb(1))
		}, "0x9 4x1; 4 9 1 1; no node that could fit it"},
		"a large request hides none behind it, under a user limit": {func(s *site) {
			s.a.UserLimitFactor = 1
			ask(s.a, 1, gb(8))
			ask(s.a, 6, gb(1))
		}, "1x8 4x1; 8 6 8 1; user-limit-factor"},
		"nor under a maximum": {func(s *site) {
			s.limit("root.p.x.a").Maximum = gb(8)
			ask(s.a, 1, gb(8))
			ask(s.a, 9, gb(1))
		}, "1x8 8x1; 8 9 8 1; the queue's local maximum"},
		"a strict request hides none of its size": {func(s *site) {
			s.a.UserLimitFactor = 1
			choosy := ask(s.a, 4, gb(1))
			choosy.Strict, choosy.Places = true, []string{"n0"}
			ask(s.a, 4, gb(1))
		}, "4x1 4x1; 4 4 1 1; user-limit-factor"},
		"nor does one for other nodes": {func(s *site) {
			s.a.UserLimitFactor = 1
			for _, host := range []string{"n0", "n1"} {
				choosy := ask(s.a, 6, gb(1))
				choosy.Strict, choosy.Places = true, []string{host}
			}
		}, "4x1 4x1; 4 8 1 1; user-limit-factor"},
		"no more than the named rack could hold": {func(s *site) {
			choosy := ask(s.a, 9, gb(3))
			choosy.Strict, choosy.Places = true, []string{"/r1", "n2"}
		}, "4x3; 12 15 3 3; no node that could fit it"},
		"under a full parent, the leaf's guarantee": {func(s *site) {
			s.limit("root.p.x").Maximum, s.b.Cell.Used = gb(12), gb(12)
			ask(s.a, 9, gb(1))
		}, "4x1; 4 5 1 1; the queue's local maximum"},
		"under a full grandparent, the parent's guarantee": {func(s *site) {
			s.limit("root.p").Maximum, s.c.Cell.Used, s.b.Cell.Used = gb(20), gb(18), gb(2)
			ask(s.a, 20, gb(1))
		}, "8x1; 8 12 1 1; the queue's local maximum"},
		"but not past its own maximum": {func(s *site) {
			s.limit("root.p").Maximum, s.limit("root.p.x.a").Maximum, s.c.Cell.Used = gb(20), gb(5), gb(20)
			ask(s.a, 20, gb(1))
		}, "5x1; 5 15 1 1; the queue's local maximum"},
		"a guarantee of GPUs alone, under a full parent": {func(s *site) {
			s.withGPUs()
			s.limit("root.p.x").Maximum, s.b.Cell.Used = gb(32).With(gpu, 5), gb(5).With(gpu, 5)
			ask(s.a, 4, gb(1).With(gpu, 1))
		}, "2x1; 2 2 1 1; the queue's local maximum"},
		"a user limit on a guarantee of GPUs alone": {func(s *site) {
			s.withGPUs()
			s.a.UserLimitFactor = 1
			ask(s.a, 4, gb(1).With(gpu, 1))
		}, "2x1; 2 2 1 1; user-limit-factor"},
		"the smallest by dominant share": {func(s *site) {
			s.withGPUs()
			ask(s.a, 1, gb(1).With(gpu, 2))
			ask(s.a, 1, gb(2))
		}, "1x1 1x2; 3 0 1 2; "},
		"no local capacity, before Hadoop 3.4": {func(s *site) {
			s.a.UserLimitFactor, s.limit("root.p.x.a").Guaranteed = 1, resources{}
			ask(s.a, 9, gb(1))
		}, "1x1; 1 8 1 1; user-limit-factor"},
		"no local capacity, from Hadoop 3.4": {func(s *site) {
			s.a.UserLimitFactor, s.limit("root.p.x.a").Guaranteed, s.UnlimitedWithoutCapacity = 1, resources{}, true
			ask(s.a, 9, gb(1))
		}, "9x1; 9 0 1 1; "},
		"a reservation stays pending at the maximum": {func(s *site) {
			s.limit("root.p.x.a").Maximum, s.a.Cell.Used, s.a.Cell.Reserved = gb(4), gb(5), gb(1)
			ask(s.a, 3, gb(1))
		}, "0x1; 1 2 0 0; the queue's local maximum"},
	}
	for name, test := range tests {
		s := newSite()
		test.arrange(s)
		New(s.RM).Admit(s.leaves)
		var requests []string
		for _, request := range s.a.AppendRequests(nil) {
			requests = append(requests, fmt.Sprintf("%dx%d", request.Count, request.Size.Memory/1024))
		}
		cell := s.a.Cell
		got := fmt.Sprintf("%s; %d %d %d %d; %s", strings.Join(requests, " "),
			cell.Pending.Memory/1024, cell.Blocked.Memory/1024, cell.Next.Memory/1024, cell.Smallest.Memory/1024, cell.BlockedBy)
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestNoSiblingsDemandHidesAnothersUnderAMaximum(t *testing.T) {
	s := newSite()
	s.limit("root.p.x").Maximum = gb(12)
	ask(s.a, 50, gb(1))
	ask(s.b, 50, gb(1))
	New(s.RM).Admit(s.leaves)
	if s.a.Cell.Pending != gb(12) || s.b.Cell.Pending != gb(12) {
		t.Errorf("a has %v pending and b %v, want all the room for each", s.a.Cell.Pending, s.b.Cell.Pending)
	}
}

func TestBulkDemandKeepsItsShape(t *testing.T) {
	for calculator, want := range map[globalqueue.Calculator]resources{
		globalqueue.MemoryCalculator:   {Memory: 4096, VCores: 8},
		globalqueue.DominantCalculator: {Memory: 1024, VCores: 2},
	} {
		s := newSite()
		s.Calculator, s.Capacity[""] = calculator, resources{Memory: 32768, VCores: 32}
		for _, queue := range s.Queues {
			queue.Limits[0].Maximum = s.Capacity[""]
		}
		s.limit("root.p.x.a").Maximum = resources{Memory: 4096, VCores: 2}
		s.a.UserLimitFactor, s.a.Users = math.MaxFloat32, []User{{Weight: 1}, {Weight: 1}}
		ask(s.a, 1, resources{Memory: 8192, VCores: 16}).Bulk = true
		New(s.RM).Admit(s.leaves)
		if cell := s.a.Cell; cell.Pending != want || cell.Pending.Add(cell.Blocked) != s.a.Asks[0].Size || !cell.Next.IsZero() {
			t.Errorf("%s: got %+v, want %v pending", calculator, cell, want)
		}
	}
}

func TestEachWaitingApplicationHasItsPartAndCause(t *testing.T) {
	s := newSite()
	s.a.UserLimitFactor = 1
	ask(s.a, 5, gb(1))
	ask(s.a, 1, gb(9)).Application = "app0"
	ask(s.a, 1, gb(2)).HeldBack = true
	New(s.RM).Admit(s.leaves)
	leaf := s.a.Cell.Key()
	want := []subcluster.WaitingApplication{
		{QueueInPartition: leaf, Application: "app0", Pending: gb(4), Blocked: gb(10), BlockedBy: UserLimit + ", " + NoNode},
		{QueueInPartition: leaf, Application: "app2", Blocked: gb(2), BlockedBy: MasterLimit},
	}
	if diff := cmp.Diff(want, s.a.AppendWaiting(nil)); diff != "" {
		t.Error(diff)
	}
}
