package rmplugin

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/yarn/internal/exchange"
)

const gpu = "yarn.io/gpu"

func gb(n int64) exchange.Amounts { return exchange.Amounts{1024 * n, n} }

func gbAndGPUs(n, gpus int64) exchange.Amounts { return append(gb(n), gpus) }

func memory(n int64) globalqueue.Resources { return globalqueue.Resources{Memory: 1024 * n} }

// fixture is an RM of two nodes of 8 GB, whose leaves root.p.a and root.p.b are guaranteed 4 GB each.
type fixture struct {
	report             exchange.Report
	orders             subcluster.Orders
	root, parent, a, b *exchange.Queue
}

func newFixture() *fixture {
	f := &fixture{report: exchange.Report{
		Setup:     exchange.Setup{Calculator: calculatorClasses[globalqueue.MemoryCalculator], MinimumAllocation: gb(1), MonitorPolicies: []string{EditPolicy}},
		Resources: []exchange.ResourceType{{Name: "memory-mb", Units: "Mi"}, {Name: "vcores"}, {Name: gpu}},
		Nodes:     []exchange.Node{{ID: "n1:1", Name: "n1", Rack: "/r1", Size: gb(8)}, {ID: "n2:1", Name: "n2", Rack: "/r2", Size: gb(8)}},
	}}
	for i, path := range []string{"root", "root.p", "root.p.a", "root.p.b"} {
		queue := exchange.Queue{Path: path, Leaf: i > 1, Ordering: OrderingPolicy, Limits: []exchange.Limit{{Guaranteed: gb(4), Maximum: gb(16)}}}
		if queue.Leaf {
			queue.Ordering, queue.Work = "", &exchange.Work{UserLimitFactor: -1}
		}
		f.report.Queues = append(f.report.Queues, queue)
	}
	queues := f.report.Queues
	f.root, f.parent, f.a, f.b = &queues[0], &queues[1], &queues[2], &queues[3]
	f.orders = subcluster.Orders{Lease: time.Minute, Settings: globalqueue.DefaultSettings()}
	return f
}

// run adds an application that holds so many GB, and asks for containers of 1 GB.
func run(leaf *exchange.Queue, user string, held, asked int64) *exchange.Application {
	leaf.Work.Applications = append(leaf.Work.Applications, exchange.Application{
		ID: user, User: user, UserWeight: 1,
		Holdings: map[string]exchange.Holding{"": {Used: gb(held)}}, Asks: []exchange.Ask{{Size: gb(1), Count: asked}},
	})
	return &leaf.Work.Applications[len(leaf.Work.Applications)-1]
}

func (f *fixture) target(ideal, guaranteed globalqueue.Resources) {
	f.orders.Queues = []subcluster.QueueOrder{{QueueInPartition: subcluster.QueueInPartition{Queue: "root.p.a"}, Ideal: ideal, Guaranteed: guaranteed}}
}

// withGPUs gives each node 4 GPUs, under the dominant calculator.
func (f *fixture) withGPUs() {
	f.report.Setup.Calculator = calculatorClasses[globalqueue.DominantCalculator]
	for i := range f.report.Nodes {
		f.report.Nodes[i].Size = gbAndGPUs(8, 4)
	}
	for _, queue := range f.report.Queues {
		queue.Limits[0].Maximum = gbAndGPUs(16, math.MaxInt64)
	}
}

func TestDemandThatCouldRun(t *testing.T) {
	tests := map[string]struct {
		arrange func(*fixture)
		want    string // GB pending and blocked in root.p.a, and why
	}{
		"more than the cluster has": {func(f *fixture) { run(f.a, "first", 0, 100) }, "100 0 "},
		"the local guarantee until the global one is known": {func(f *fixture) {
			f.a.Work.UserLimitFactor = 1
			run(f.a, "first", 1, 10)
		}, "3 7 user-limit-factor"},
		"the factor times the global guarantee, shared by a user's applications": {func(f *fixture) {
			f.a.Work.UserLimitFactor = 0.5
			f.target(memory(0), memory(20))
			run(f.a, "first", 1, 5)
			run(f.a, "first", 1, 5)
			run(f.a, "second", 0, 6).UserWeight = 0.5
		}, "13 3 user-limit-factor"},
		"the factor in force after a restart": {func(f *fixture) {
			f.a.Work.UserLimitFactor, f.a.Work.FactorInForce, f.orders = 1, 2, subcluster.Orders{}
			run(f.a, "first", 4, 10)
		}, "4 6 user-limit-factor"},
		"user_limits: local": {func(f *fixture) {
			f.a.Work.UserLimitFactor, f.orders.Settings.UserLimits = 1, globalqueue.LocalUserLimits
			f.target(memory(0), memory(20))
			run(f.a, "first", 4, 5)
		}, "0 5 user-limit-factor"},
		"one container even with no guarantee": {func(f *fixture) {
			f.a.Work.UserLimitFactor, f.a.Limits[0].Guaranteed = 1, nil
			run(f.a, "first", 0, 2).Asks[0].Size = gb(3)
		}, "3 3 user-limit-factor"},
		"a user limit in the dominant resource": {func(f *fixture) {
			f.withGPUs()
			f.a.Work.UserLimitFactor = 1
			run(f.a, "first", 0, 4).Asks[0].Size = gbAndGPUs(1, 1)
		}, "2 2 user-limit-factor"},
		"an inactive application": {func(f *fixture) { run(f.a, "first", 0, 2).Inactive = true }, "0 2 the limit on application masters"},
		"whole containers under the local maximum": {func(f *fixture) {
			f.a.Limits[0].Maximum = gb(6)
			run(f.a, "first", 1, 3).Asks[0].Size = gb(2)
		}, "4 2 the queue's local maximum"},
		"the room under a parent's maximum": {func(f *fixture) {
			f.parent.Limits[0].Maximum = gb(10)
			run(f.a, "first", 4, 5)
			run(f.b, "second", 4, 0)
		}, "2 3 the queue's local maximum"},
		"the local guarantee under a full parent": {func(f *fixture) {
			f.parent.Limits[0].Maximum = gb(10)
			run(f.a, "first", 0, 5)
			run(f.b, "second", 10, 0)
		}, "4 1 the queue's local maximum"},
		"larger than any open node": {func(f *fixture) {
			f.report.Nodes[0].Size, f.report.Nodes[0].Closed = gb(12), true
			run(f.a, "first", 0, 1).Asks[0].Size = gb(9)
		}, "0 9 no node that could fit it"},
		"cores do not count under the memory calculator": {func(f *fixture) { run(f.a, "first", 0, 1).Asks[0].Size = exchange.Amounts{1024, 99} }, "1 0 "},
		"a rack whose only node is blacklisted": {func(f *fixture) {
			application := run(f.a, "first", 0, 1)
			application.Blacklist, application.Asks[0].Strict, application.Asks[0].Places = []string{"n2"}, true, []string{"/r2"}
		}, "0 1 no node that could fit it"},
		"a partition without nodes": {func(f *fixture) { run(f.a, "first", 0, 1).Asks[0].Partition = "gone" }, "0 1 no node that could fit it"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			test.arrange(f)
			reading := Read(f.report, f.orders)
			cell := reading.State.Cells[0]
			if got := fmt.Sprint(cell.Pending.Memory/1024, cell.Blocked.Memory/1024, " ", cell.BlockedBy); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			var requested globalqueue.Resources
			for _, request := range reading.Inventory(exchange.Listing{}, []globalqueue.QueuePath{"root.p.a"}).Requests {
				requested = requested.Add(request.Size.Times(int64(request.Count)))
			}
			if _, sized := reading.State.Capacity[cell.Partition]; requested != cell.Pending || !sized {
				t.Errorf("requests for %v, with %v pending and the capacity %v", requested, cell.Pending, reading.State.Capacity)
			}
		})
	}
}

func TestAbsurdRequestsStayWithinThePlannersLimits(t *testing.T) {
	f := newFixture()
	for range 200 {
		run(f.a, "first", 0, math.MaxInt32).Asks[0].Size = gb(8)
	}
	state := Read(f.report, f.orders).State
	if err := (globalqueue.SubCluster{ID: "east", Capacity: state.Capacity[""], Cells: []globalqueue.Cell{state.Cells[0].Cell}}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestBlacklistMakesARequestStrict(t *testing.T) {
	f := newFixture()
	run(f.a, "first", 0, 1).Blacklist = []string{"/r1"}
	request := Read(f.report, f.orders).Inventory(exchange.Listing{}, []globalqueue.QueuePath{"root.p.a"}).Requests[0]
	if !request.Strict || !cmp.Equal(request.Nodes, []subcluster.NodeID{"n2:1"}) {
		t.Errorf("got %+v", request)
	}
}

func TestLiftedUserLimitFactor(t *testing.T) {
	tests := map[string]struct {
		configured, want  float64
		ideal, guaranteed globalqueue.Resources
		arrange           func(*fixture)
	}{
		"the ideal over the local guarantee": {1, 3, memory(12), memory(40), nil},
		"never below its own value":          {4, 0, memory(12), memory(40), nil},
		"no limit is left alone":             {-1, 0, memory(12), memory(40), nil},
		"at most the global reading":         {0.25, 2.5, memory(12), memory(40), nil},
		"a light user":                       {1, 6, memory(12), memory(40), func(f *fixture) { f.a.Work.Applications[0].UserWeight = 0.5 }},
		"no local guarantee":                 {1, 12, memory(12), memory(40), func(f *fixture) { f.a.Limits[0].Guaranteed = nil }},
		"no nodes":                           {1, 0, memory(12), memory(40), func(f *fixture) { f.report.Nodes = nil }},
		"user_limits: local":                 {1, 0, memory(12), memory(40), func(f *fixture) { f.orders.Settings.UserLimits = globalqueue.LocalUserLimits }},
		"no lease":                           {1, 0, memory(12), memory(40), func(f *fixture) { f.orders.Lease = 0 }},
		"no local guarantee of GPUs":         {1, 4, memory(2).With(gpu, 8), memory(40).With(gpu, 8), (*fixture).withGPUs},
	}
	for name, test := range tests {
		f := newFixture()
		run(f.a, "first", 0, 1)
		f.a.Work.UserLimitFactor = test.configured
		f.target(test.ideal, test.guaranteed)
		if test.arrange != nil {
			test.arrange(f)
		}
		if got := Read(f.report, f.orders).Orders(f.orders).UserLimitFactors["root.p.a"]; got != test.want {
			t.Errorf("%s: lifted to %v, want %v", name, got, test.want)
		}
	}
}

func TestUnitsRoundTrip(t *testing.T) {
	u := units{{Name: "memory-mb", Units: "Mi"}, {Name: "vcores"}, {Name: "disk", Units: "Gi"}}
	r := u.resources(exchange.Amounts{2048, -3, 5, 99})
	if want := memory(2).With("disk", 5*1024); r != want || !cmp.Equal(u.amounts(r), exchange.Amounts{2048, 0, 5}) {
		t.Errorf("got %v and then %v, want %v", r, u.amounts(r), want)
	}
}

func TestFindings(t *testing.T) {
	tests := map[string]struct {
		arrange func(*fixture)
		want    string // the severity, and a part of the fix
	}{
		"a sound set-up": {func(*fixture) {}, ""},
		"a policy that manages queues": {func(f *fixture) {
			f.report.Setup.MonitorPolicies = append(f.report.Setup.MonitorPolicies, "x.AutoCreatedQueueDeletionPolicy")
		}, ""},
		"a site's own policy":         {func(f *fixture) { f.report.Setup.MonitorPolicies = []string{"x.Ours"} }, "unknown add x.Ours to"},
		"no word from the planners":   {func(f *fixture) { f.orders = subcluster.Orders{} }, "unknown reach them"},
		"another calculator":          {(*fixture).withGPUs, "blocker calculator: dominant"},
		"root's order, and inherited": {func(f *fixture) { f.root.Ordering, f.parent.Ordering = "utilization", "utilization" }, "blocker root.ordering-policy="},
		"a parent's own order":        {func(f *fixture) { f.parent.Ordering = "utilization" }, "blocker root.p.ordering-policy"},
		"priorities under fallback": {func(f *fixture) {
			f.report.Setup.FallbackPolicies, f.report.Setup.FallbackOrdering = []string{"x.Stock"}, "priority-utilization"
		}, "warning order of service"},
		"applications held back": {func(f *fixture) { run(f.b, "second", 0, 1).Inactive = true }, "warning root.p.b.maximum-am-resource-percent"},
	}
	for name, test := range tests {
		f := newFixture()
		test.arrange(f)
		findings := Read(f.report, f.orders).State.Findings
		severity, fix, _ := strings.Cut(test.want, " ")
		if test.want == "" && len(findings) == 0 {
			continue
		}
		if len(findings) != 1 || string(findings[0].Severity) != severity || !strings.Contains(findings[0].Fix, fix) {
			t.Errorf("%s: got %v, want %q", name, findings, test.want)
		}
	}
}
