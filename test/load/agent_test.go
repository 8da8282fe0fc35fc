package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
)

// The probe is an unlisted queue, whose ideal is whatever it uses. Its usage counts the states that an agent has
// sent, so targets show which state they were calculated from.
const (
	probeQueue = "root.probe"
	probeCycle = containerMB
)

// As in the real agent.
const (
	reconnectPause = 100 * time.Millisecond
	leaderSilence  = 3 * time.Second
)

// agent reports a new state at each period, and acknowledges each new plan at once.
type agent struct {
	site   *site
	conn   *api.Conn
	period time.Duration
	// killEvery is how many states go by for each kill that it records, or 0 for none.
	killEvery int64

	mutex    sync.Mutex
	sequence uint64
	states   int64
	sentAt   map[uint64]time.Time // by sequence
	unserved []time.Time          // when the states were sent that no plan reflects yet
	plan     uint64
	tally    tally
}

// tally is what an agent has seen.
type tally struct {
	// latencies run from sending a state to acknowledging the first plan that reflects it.
	latencies []time.Duration
	// renewedAt is when the present stream first brought targets.
	renewedAt time.Time
	leaseEnd  time.Time
	// leastLease is the least that was left of a lease when it was renewed.
	leastLease time.Duration
	faults     []string
}

func (a *agent) run(ctx context.Context) {
	a.sentAt = map[uint64]time.Time{}
	for pause := rand.N(a.period); ; pause = reconnectPause + rand.N(reconnectPause) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		a.conn.Redirect(a.converse(ctx))
	}
}

func (a *agent) converse(ctx context.Context) error {
	var reporting sync.WaitGroup
	defer reporting.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	stream, err := api.NewAgentServiceClient(a.conn).Connect(ctx)
	if err != nil {
		return err
	}
	watchdog := time.AfterFunc(leaderSilence, end)
	defer watchdog.Stop()
	_ = stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Hello{Hello: &api.Hello{Subcluster: a.site.id, Instance: "load"}}}) // Recv has the cause
	if _, err := stream.Recv(); err != nil {
		return err
	}
	reporting.Go(func() { a.sendStates(ctx, stream) })
	for first := true; ; first = false {
		watchdog.Reset(leaderSilence)
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		a.accept(stream, message.GetTargets(), first)
	}
}

func (a *agent) sendStates(ctx context.Context, stream api.AgentService_ConnectClient) {
	for tree := a.site.tree; ; tree = nil {
		state := a.site.next()
		a.mutex.Lock()
		a.states++
		state.Tree = tree
		state.Cells = append(state.Cells, &api.Cell{Queue: probeQueue, Used: &api.Resources{Memory: a.states % probeCycle}})
		a.unserved = append(a.unserved, time.Now())
		a.send(stream, &api.Report{State: state, StateAge: durationpb.New(0), Preemptions: a.kills()})
		a.mutex.Unlock()
		// The jitter lets each agent's reports fall at every point of the leader's interval in turn.
		select {
		case <-ctx.Done():
			return
		case <-time.After(a.period*9/10 + rand.N(a.period/5)):
		}
	}
}

func (a *agent) kills() []*api.Preemption {
	if a.killEvery == 0 || a.states%a.killEvery != 0 {
		return nil
	}
	name := fmt.Sprintf("1700000000000_%07d", a.states)
	return []*api.Preemption{{
		Id: name, Revision: 1, Stage: api.Stage_STAGE_KILLED, Container: "container_" + name, Application: "application_" + name,
		Queue: a.site.cells[0].queue, GainerQueue: a.site.cells[1].queue, Size: containers(1), Plan: a.plan,
		Reason: api.Reason_REASON_GUARANTEE, StartedAt: timestamppb.Now(), EndedAt: timestamppb.Now(),
	}}
}

// send needs the mutex, which also keeps two goroutines from sending at once.
func (a *agent) send(stream api.AgentService_ConnectClient, report *api.Report) {
	a.sequence++
	a.sentAt[a.sequence] = time.Now()
	delete(a.sentAt, a.sequence-1000)
	report.Sequence, report.AcknowledgedPlan = a.sequence, a.plan
	_ = stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Report{Report: report}}) // Recv has the cause
}

func (a *agent) accept(stream api.AgentService_ConnectClient, targets *api.Targets, first bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	t := &a.tally
	if targets.GetPlan() < a.plan || targets.GetRefusal() != "" {
		t.faults = append(t.faults, fmt.Sprintf("%s: plan %d after %d: %s", a.site.id, targets.GetPlan(), a.plan, targets.GetRefusal()))
	}
	if targets.GetPlan() > a.plan {
		a.plan = targets.GetPlan()
		a.send(stream, &api.Report{})
	}
	now := time.Now()
	if first {
		t.renewedAt = now
	}
	if !t.leaseEnd.IsZero() {
		t.leastLease = min(t.leastLease, t.leaseEnd.Sub(now))
	}
	t.leaseEnd = a.sentAt[targets.GetAnswers()].Add(targets.GetLease().AsDuration())
	for _, target := range targets.GetTargets() {
		if target.GetQueue() != probeQueue {
			continue
		}
		behind := (a.states - target.GetIdeal().GetMemory()) % probeCycle
		for ; int64(len(a.unserved)) > behind; a.unserved = a.unserved[1:] {
			t.latencies = append(t.latencies, now.Sub(a.unserved[0]))
		}
	}
}

func (a *agent) seen() tally {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.tally
}

// forget starts a measurement.
func (a *agent) forget() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.tally.latencies, a.tally.leastLease = nil, time.Hour
}
