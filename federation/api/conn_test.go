package api_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
)

// server has one plain call and one with a stream of replies, and fails both with refusal if that is set.
type server struct {
	health.UnimplementedHealthServer
	address string
	refusal error
	calls   atomic.Int32
	stop    func()
}

var serving = &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}

func (s *server) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	s.calls.Add(1)
	return serving, s.refusal
}

func (s *server) Watch(request *health.HealthCheckRequest, stream health.Health_WatchServer) error {
	if s.refusal != nil || request.GetService() != "asked" {
		return s.refusal
	}
	return stream.Send(serving)
}

func serve(t *testing.T, refusal error) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	rpc := grpc.NewServer()
	s := &server{address: listener.Addr().String(), refusal: refusal, stop: rpc.Stop}
	health.RegisterHealthServer(rpc, s)
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	return s
}

func dial(t *testing.T, addresses ...string) health.HealthClient {
	conn, err := api.Dial(addresses, insecure.NewCredentials())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return health.NewHealthClient(conn)
}

func TestCallsReachTheLeaderPastDeadPlannersAndFollowers(t *testing.T) {
	leader, dead := serve(t, nil), serve(t, nil)
	dead.stop()
	follower := serve(t, api.NotLeaderError(leader.address, nil))
	undecided := serve(t, api.NotLeaderError("", []string{follower.address}))

	if _, err := dial(t, dead.address, undecided.address).Check(t.Context(), &health.HealthCheckRequest{}); err != nil {
		t.Error(err)
	}
	stream, err := dial(t, dead.address, undecided.address).Watch(t.Context(), &health.HealthCheckRequest{Service: "asked"})
	if err != nil {
		t.Fatal(err)
	}
	if reply, err := stream.Recv(); reply.GetStatus() != serving.GetStatus() {
		t.Errorf("got %v, %v", reply, err)
	}
}

func TestACallThatMayHaveHadAnEffectIsNotRepeated(t *testing.T) {
	deposed, next := serve(t, status.Error(codes.Unavailable, "leadership was lost")), serve(t, nil)
	client := dial(t, deposed.address, next.address)
	if _, err := client.Check(t.Context(), &health.HealthCheckRequest{}); status.Code(err) != codes.Unavailable || next.calls.Load() != 0 {
		t.Errorf("got %v, and %d calls to the next planner", err, next.calls.Load())
	}
	if _, err := client.Check(t.Context(), &health.HealthCheckRequest{}); err != nil {
		t.Errorf("the next call stayed with the failed planner: %v", err)
	}
}

func TestAnAddressNeedsHostAndPort(t *testing.T) {
	for _, address := range []string{"planner", "http://planner:7600", "planner:", ""} {
		if _, err := api.Dial([]string{address}, insecure.NewCredentials()); err == nil || !strings.Contains(err.Error(), "HOST:PORT") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
