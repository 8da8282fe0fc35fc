package federation_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation"
	"fedq/federation/api"
)

const (
	patience = time.Minute
	halves   = "queues: [{path: root.a, capacity: 50%}, {path: root.b, capacity: 50%}]"
)

// rig is a cluster of planners in this process, with real Raft and gRPC between them.
type rig struct {
	*testing.T
	ctx      context.Context
	options  []federation.Options
	planners []*federation.Planner
	conn     *api.Conn
	admin    api.AdminServiceClient
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// newRig has timings under which nothing goes stale, unless adjust changes them.
func newRig(t *testing.T, planners int, adjust ...func(*federation.Timings)) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, options: make([]federation.Options, planners), planners: make([]*federation.Planner, planners)}
	timings := federation.Timings{Interval: 50 * time.Millisecond, Lease: time.Hour, StaleAfter: time.Hour, LostAfter: time.Hour}
	for _, adjust := range adjust {
		adjust(&timings)
	}
	var peers []string
	for i := range r.options {
		r.options[i] = federation.Options{DataDir: t.TempDir(), Listener: listen(), HTTPListener: listen(), Timings: timings, ElectionTimeout: 2 * time.Second}
		peers = append(peers, r.options[i].Listener.Addr().String())
	}
	for i := range r.options {
		r.options[i].Peers = peers
		r.start(i)
	}
	r.dial(peers...)
	r.leader()
	return r
}

func (r *rig) start(i int) {
	planner := must(federation.Start(r.options[i]))
	r.planners[i] = planner
	r.Cleanup(func() { _ = planner.Close() })
}

func (r *rig) dial(addresses ...string) {
	conn := must(api.Dial(addresses, insecure.NewCredentials()))
	r.Cleanup(func() { _ = conn.Close() })
	r.conn, r.admin = conn, api.NewAdminServiceClient(conn)
}

// restart restarts a lone planner. It gets new ports, since another test may take the old ones.
func (r *rig) restart() {
	must(0, r.planners[0].Close())
	r.options[0].Listener, r.options[0].HTTPListener, r.options[0].Peers = listen(), listen(), nil
	r.start(0)
	r.dial(r.options[0].Listener.Addr().String())
	r.leader()
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) leader() (index int) {
	r.until("a planner leads", func() bool {
		for index = range r.planners {
			if r.planners[index].Leading() {
				return true
			}
		}
		return false
	})
	return index
}

func (r *rig) configure(file string) *api.Change {
	return must(r.admin.ApplyConfig(r.ctx, &api.ApplyConfigRequest{File: []byte(file)}))
}

func (r *rig) enforceEast() error {
	_, err := r.admin.SetMode(r.ctx, &api.SetModeRequest{Subcluster: "east", Mode: api.Mode_MODE_ENFORCE})
	return err
}

func (r *rig) status() *api.Status { return must(r.admin.GetStatus(r.ctx, &api.GetStatusRequest{})) }

func (r *rig) east() *api.SubCluster {
	for _, subCluster := range must(r.admin.ListSubClusters(r.ctx, &api.ListSubClustersRequest{})).GetSubclusters() {
		if subCluster.GetId() == "east" {
			return subCluster
		}
	}
	return nil
}

func (r *rig) plan(request *api.GetPlanRequest) (*api.Plan, error) {
	return api.Whole(r.admin.GetPlan(r.ctx, request))
}

func (r *rig) get(planner int, route string) (code int, body string) {
	response, err := http.Get(fmt.Sprint("http://", r.options[planner].HTTPListener.Addr(), route))
	must(0, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func gb(count int64) *api.Resources { return &api.Resources{Memory: count << 10} }

func cell(queue string, used, pending int64) *api.Cell {
	return &api.Cell{Queue: queue, Used: gb(used), Pending: gb(pending)}
}

// state is that of a sub-cluster of 100 GB.
func state(cells ...*api.Cell) *api.Report {
	return &api.Report{StateAge: durationpb.New(0), State: &api.State{Partitions: []*api.PartitionSize{{Capacity: gb(100)}}, Cells: cells}}
}

// starving has root.a fill the sub-cluster while root.b asks for 40 GB.
func starving() *api.Report { return state(cell("root.a", 100, 0), cell("root.b", 0, 40)) }

// agent speaks the protocol by hand.
type agent struct {
	*rig
	stream   api.AgentService_ConnectClient
	hangUp   context.CancelFunc
	welcome  *api.Welcome
	sequence uint64
}

func (r *rig) tryHello(hello *api.Hello) (a *agent, err error) {
	r.until("a leader answers", func() bool {
		ctx, hangUp := context.WithCancel(r.ctx)
		r.Cleanup(hangUp)
		a = &agent{rig: r, hangUp: hangUp}
		if a.stream, err = api.NewAgentServiceClient(r.conn).Connect(ctx); err == nil {
			_ = a.stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Hello{Hello: hello}}) // Recv has the cause
			var message *api.PlannerMessage
			message, err = a.stream.Recv()
			a.welcome = message.GetWelcome()
		}
		if status.Code(err) == codes.Unavailable {
			r.conn.Redirect(err)
		}
		return status.Code(err) != codes.Unavailable
	})
	return a, err
}

func (r *rig) connect(id string) *agent {
	return must(r.tryHello(&api.Hello{Subcluster: id, Instance: id}))
}

// starveEast returns the agent of an enforcing sub-cluster, and its first targets that preempt.
func (r *rig) starveEast() (*agent, *api.Targets) {
	r.configure(halves)
	a := r.connect("east")
	must(0, r.enforceEast())
	a.send(starving())
	return a, a.await(preempting)
}

func (a *agent) send(report *api.Report) {
	a.sequence++
	report.Sequence = a.sequence
	must(0, a.stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Report{Report: report}}))
}

// await returns the first targets that answer the last report and satisfy wanted.
func (a *agent) await(wanted func(*api.Targets) bool) *api.Targets {
	a.Helper()
	for {
		message, err := a.stream.Recv()
		if err != nil {
			a.Fatalf("waiting for targets: %v", err)
		}
		if targets := message.GetTargets(); targets.GetAnswers() == a.sequence && wanted(targets) {
			return targets
		}
	}
}

// record sends records, and waits until they are confirmed.
func (a *agent) record(records ...*api.Preemption) {
	a.Helper()
	a.send(&api.Report{Preemptions: records})
	a.await(func(targets *api.Targets) bool { return targets.GetRecordedThrough() == a.sequence })
}

// ending returns the error that the stream ends with.
func (a *agent) ending() (err error) {
	for err == nil {
		_, err = a.stream.Recv()
	}
	return err
}

func anyTargets(*api.Targets) bool { return true }

func preempting(targets *api.Targets) bool {
	return len(targets.GetTargets()) > 0 && targets.GetTargets()[0].GetReason() != api.Reason_REASON_UNSPECIFIED
}

func inMode(mode api.Mode) func(*api.Targets) bool {
	return func(targets *api.Targets) bool { return targets.GetMode() == mode }
}

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func mentions(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is not in: %s", word, text)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func fails(t testing.TB, err error, code codes.Code, words ...string) {
	t.Helper()
	if status.Code(err) != code || errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want %v", err, code)
	}
	mentions(t, status.Convert(err).Message(), words...)
}
