package subcluster

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/globalqueue"
)

func gb(n int) globalqueue.Resources { return globalqueue.Resources{Memory: int64(n) * 1024} }

// stillRM never schedules by itself, so a test states every change and sees each decision alone.
type stillRM struct {
	nodeGB               map[NodeID]int
	gpus                 int64 // of each node
	containers           []Container
	requests             []Request
	applications         map[ApplicationID]Application
	findings             []Finding
	membership           *api.Membership
	readError, listError error
	queues               []globalqueue.LocalQueue
	noInventory          bool
	refusesKills         bool

	orders      Orders
	noticed     map[ContainerID]bool
	killed      []ContainerID
	inventories int
	created     int
}

func (rm *stillRM) run(queue globalqueue.QueuePath, node NodeID, count, sizeGB int, age time.Duration) {
	for range count {
		rm.created++
		rm.containers = append(rm.containers, Container{
			ID: ContainerID(fmt.Sprintf("c%02d", rm.created)), Application: ApplicationID("app-" + queue),
			Queue: queue, Node: node, Size: gb(sizeGB), Phase: Running, Age: age,
		})
	}
}

func (rm *stillRM) ask(queue globalqueue.QueuePath, count, sizeGB int) {
	rm.requests = append(rm.requests, Request{Application: ApplicationID("app-" + queue), Queue: queue, Size: gb(sizeGB), Count: count})
}

func (rm *stillRM) end(ids ...ContainerID) {
	rm.containers = slices.DeleteFunc(rm.containers, func(c Container) bool { return slices.Contains(ids, c.ID) })
}

func (rm *stillRM) Read(context.Context) (State, error) {
	state := State{Capacity: map[globalqueue.Partition]globalqueue.Resources{}, Queues: rm.queues, Findings: rm.findings, Membership: rm.membership, Interval: time.Second}
	for _, size := range rm.nodeGB {
		state.Capacity[""] = state.Capacity[""].Add(gb(size).With("yarn.io/gpu", rm.gpus))
	}
	cell := func(queue globalqueue.QueuePath) *Cell {
		i := slices.IndexFunc(state.Cells, func(c Cell) bool { return c.Queue == queue })
		if i < 0 {
			i, state.Cells = len(state.Cells), append(state.Cells, Cell{Cell: globalqueue.Cell{Queue: queue}})
		}
		return &state.Cells[i]
	}
	for _, container := range rm.containers {
		c := cell(container.Queue)
		c.Used, c.Largest = c.Used.Add(container.Size), c.Largest.Max(container.Size)
		if container.Master {
			c.Masters = c.Masters.Add(container.Size)
		}
		if container.Phase == Reserved {
			c.Reserved = c.Reserved.Add(container.Size)
		}
	}
	for _, request := range rm.requests {
		c := cell(request.Queue)
		c.Pending, c.Next = c.Pending.Add(request.Size.Times(int64(request.Count))), request.Size
	}
	return state, rm.readError
}

func (rm *stillRM) Inventory(_ context.Context, scope Scope) (Inventory, error) {
	if rm.noInventory {
		return Inventory{}, ErrNoInventory
	}
	rm.inventories++
	inventory := Inventory{Applications: rm.applications}
	for id, size := range rm.nodeGB {
		node := Node{ID: id, Free: gb(size).With("yarn.io/gpu", rm.gpus)}
		for _, container := range rm.containers {
			if container.Node == id && container.Phase == Reserved {
				node.ReservedFor = container.Queue
			} else if container.Node == id {
				node.Free = node.Free.Sub(container.Size)
			}
		}
		inventory.Nodes = append(inventory.Nodes, node)
	}
	inventory.Containers = slices.DeleteFunc(slices.Clone(rm.containers), func(c Container) bool { return !slices.Contains(scope.Victims, c.Queue) && !rm.noticed[c.ID] })
	inventory.Requests = slices.DeleteFunc(slices.Clone(rm.requests), func(r Request) bool { return !slices.Contains(scope.Gainers, r.Queue) })
	return inventory, rm.listError
}

func (rm *stillRM) Steer(_ context.Context, orders Orders) error {
	rm.orders = orders
	for _, notice := range orders.Notices {
		rm.noticed[notice.Container] = true
	}
	rm.killed = append(rm.killed, orders.Kills...)
	if !rm.refusesKills {
		rm.end(orders.Kills...)
	}
	return nil
}

func (rm *stillRM) service(queue globalqueue.QueuePath) Service {
	return rm.orders.Queues[slices.IndexFunc(rm.orders.Queues, func(o QueueOrder) bool { return o.Queue == queue })].Service
}

// bench drives a controller with targets that the test writes.
type bench struct {
	t          *testing.T
	now        time.Time
	rm         *stillRM
	controller *Controller
	settings   globalqueue.Settings
	targets    *api.Targets
	// silent stops the leader's answers, and stalled its commits.
	silent, stalled bool
	report          *api.Report
	state           *api.State
	records         map[string]*api.Preemption
}

func newBench(t *testing.T, nodeGB map[NodeID]int) *bench {
	b := &bench{
		t: t, now: time.Unix(1_700_000_000, 0), controller: NewController(),
		rm:       &stillRM{nodeGB: nodeGB, noticed: map[ContainerID]bool{}},
		settings: globalqueue.DefaultSettings(),
		targets:  &api.Targets{Epoch: 1, Plan: 1, Mode: api.Mode_MODE_ENFORCE, Lease: durationpb.New(30 * time.Second)},
		records:  map[string]*api.Preemption{},
	}
	b.settings.TotalPreemptionPerRound, b.settings.WaitForTurnover = 1, 0
	return b
}

// contested has root.a fill one node with 8 containers, the last of them the youngest, and owes half to root.b.
func contested(t *testing.T) *bench {
	b := newBench(t, map[NodeID]int{"n1": 8})
	for i := range 8 {
		b.rm.run("root.a", "n1", 1, 1, time.Duration(8-i)*time.Minute)
	}
	b.rm.ask("root.b", 8, 1)
	b.plan(aKeeps(4), bClaims(4))
	return b
}

func aKeeps(keepGB int) *api.Target {
	keep := api.NewResources(gb(keepGB))
	return &api.Target{Queue: "root.a", Ideal: keep, Keep: keep, Reason: api.Reason_REASON_GUARANTEE, Preemptable: true}
}

func bClaims(levelGB int) *api.Target {
	level := api.NewResources(gb(levelGB))
	return &api.Target{Queue: "root.b", Ideal: level, GuaranteeClaim: level, Preemptable: true}
}

func bClaimsSurplus(levelGB int) *api.Target {
	target := holds("root.b", levelGB)
	target.SurplusClaim = target.GetIdeal()
	return target
}

func holds(queue string, idealGB int) *api.Target {
	return &api.Target{Queue: queue, Ideal: api.NewResources(gb(idealGB)), Preemptable: true}
}

// floor gives a queue a guarantee, as if there were no other sub-cluster.
func (b *bench) floor(queue string, guaranteeGB int) {
	level := api.NewResources(gb(guaranteeGB))
	b.targets.Floors = append(b.targets.Floors, &api.Floor{Queue: queue, Level: level, LocalShare: level})
}

// wantVerdict checks the one verdict of the last report. within is zero for one that has no end.
func (b *bench) wantVerdict(decision api.Decision, cause api.Cause, within time.Duration) {
	b.t.Helper()
	verdicts := b.state.GetVerdicts()
	if len(verdicts) != 1 || verdicts[0].GetDecision() != decision || verdicts[0].GetCause() != cause {
		b.t.Fatalf("the verdicts are %v, want %v, %v", verdicts, decision, cause)
	}
	if until := verdicts[0].GetUntil(); (until == nil) != (within == 0) || until != nil && until.AsTime().Sub(b.now) != within {
		b.t.Errorf("it ends in %v, want %v", until.AsTime().Sub(b.now), within)
	}
}

func (b *bench) plan(targets ...*api.Target) {
	b.targets.Plan++
	b.targets.Targets = targets
}

func (b *bench) run(length time.Duration) {
	b.t.Helper()
	for range length / time.Second {
		b.now = b.now.Add(time.Second)
		if err := b.controller.Step(b.t.Context(), b.now, b.rm); err != nil && b.rm.readError == nil {
			b.t.Fatal(err)
		}
		b.report = b.controller.Report(b.now)
		if b.report.GetState() != nil {
			b.state = b.report.GetState()
		}
		if b.silent {
			continue
		}
		if !b.stalled {
			for _, record := range b.report.GetPreemptions() {
				b.records[record.GetId()] = record
			}
			b.targets.RecordedThrough = b.report.GetSequence()
		}
		b.targets.Answers, b.targets.Settings = b.report.GetSequence(), api.NewSettings(b.settings)
		if err := b.controller.Accept(b.now, b.targets); err != nil {
			b.t.Fatal(err)
		}
	}
}

// restart replaces the agent with one that knows only what the leader has committed.
func (b *bench) restart() {
	welcome := &api.Welcome{}
	for _, record := range b.records {
		ended := record.GetStage() == api.Stage_STAGE_KILLED || record.GetStage() == api.Stage_STAGE_RELEASED
		unclaimed := record.GetUptake() == api.Uptake_UPTAKE_UNCLAIMED
		if record.GetEndedAt() == nil || unclaimed || ended && record.GetUptake() == api.Uptake_UPTAKE_UNSPECIFIED {
			welcome.Preemptions = append(welcome.Preemptions, record)
		}
		if ended && !unclaimed {
			welcome.Spent, welcome.SpentQueues = append(welcome.Spent, record.GetEndedAt()), append(welcome.SpentQueues, record.GetQueue())
			welcome.SpentGainers = append(welcome.SpentGainers, record.GetGainerQueue())
		}
	}
	b.controller = NewController()
	b.controller.Welcome(welcome)
}

func (b *bench) wantKilled(want ...ContainerID) {
	b.t.Helper()
	if got := slices.Sorted(slices.Values(b.rm.killed)); !slices.Equal(got, want) {
		b.t.Fatalf("killed %v, want %v", got, want)
	}
}

func (b *bench) wantNotices(want int) {
	b.t.Helper()
	if len(b.rm.noticed) != want {
		b.t.Fatalf("notices went to %v, want %d", b.rm.noticed, want)
	}
}

func (b *bench) wantRecords(stage api.Stage, want int) []*api.Preemption {
	b.t.Helper()
	var found []*api.Preemption
	for _, record := range b.records {
		if record.GetStage() == stage {
			found = append(found, record)
		}
	}
	if len(found) != want {
		b.t.Fatalf("%d records are %v, want %d; all: %v", len(found), stage, want, b.records)
	}
	return found
}
