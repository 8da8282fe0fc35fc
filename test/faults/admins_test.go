//go:build linux

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
	"fedq/test/faults/internal/history"
	"fedq/test/internal/cluster"
)

const (
	callTimeout = 3 * time.Second
	// valueBase lets a write's value travel as a budget of kills that is too large to matter.
	valueBase = 1_000_000
)

func configFile(value int) []byte {
	return fmt.Appendf(nil, `
settings: {kills_per_hour: %d, max_wait_before_kill: 300ms, hold_freed_room: 1s, wait_for_turnover: 0s, total_preemption_per_round: 1}
queues:
  - {path: root.a, capacity: 50, partitions: {busy: {capacity: 50}}}
  - {path: root.b, capacity: 50, partitions: {busy: {capacity: 50}}}
`, valueBase+value)
}

func readConfig(ctx context.Context, admin api.AdminServiceClient) (history.Config, error) {
	config, err := admin.GetConfig(ctx, &api.GetConfigRequest{})
	if err != nil {
		return history.Config{}, err
	}
	var file struct {
		Settings struct {
			Budget int `json:"kills_per_hour"`
		}
	}
	// A file that does not parse gives a value that was never written, which the judge finds.
	_ = json.Unmarshal(config.GetFile(), &file)
	return history.Config{Revision: config.GetRevision(), Value: file.Settings.Budget - valueBase}, nil
}

func readPlan(ctx context.Context, admin api.AdminServiceClient) (history.PlanID, error) {
	status, err := admin.GetStatus(ctx, &api.GetStatusRequest{})
	return history.PlanID{Epoch: status.GetPlan().GetEpoch(), Number: status.GetPlan().GetNumber()}, err
}

// startAdmins starts one admin for each planner, who reaches it whatever is cut and so asks deposed leaders too,
// and one who follows the leader as the command line does.
func (r *rig) startAdmins(t *testing.T) (stop func()) {
	follower := cluster.Dial(t, r.Addresses()...)
	admins := []api.AdminServiceClient{api.NewAdminServiceClient(follower)}
	var conns []*grpc.ClientConn
	for _, planner := range r.Planners {
		conn, err := grpc.NewClient("passthrough:///"+planner.Listen, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, MaxDelay: 100 * time.Millisecond}, MinConnectTimeout: callTimeout}))
		must(t, err)
		admins, conns = append(admins, api.NewAdminServiceClient(conn)), append(conns, conn)
	}
	running, end := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	for client, admin := range admins {
		random, call := r.fork(), history.Call{Era: r.era, Client: client}
		workers.Go(func() {
			var seen uint64
			for sleep(running, between(random, 10*time.Millisecond, 90*time.Millisecond)) {
				seen = max(seen, r.callOnce(admin, call, random, seen).Revision)
			}
		})
	}
	return func() {
		end()
		workers.Wait()
		follower.Close()
		for _, conn := range conns {
			conn.Close()
		}
	}
}

func (r *rig) callOnce(admin api.AdminServiceClient, call history.Call, random *rand.Rand, seen uint64) history.Config {
	// An admin who often gives up has a recent call waiting when a frozen leader wakes, and leaves writes in doubt.
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout>>random.IntN(5))
	defer cancel()
	var err error
	call.Start, call.Outcome = history.Now(), history.Done
	switch draw := random.IntN(10); {
	case draw < 5:
		call.Kind = history.Read
		call.Config, err = readConfig(ctx, admin)
	case draw < 8:
		call.Kind = history.Status
		call.Plan, err = readPlan(ctx, admin)
	default:
		if draw == 9 {
			call.Expected = &seen
		}
		call.Kind, call.Config.Value = history.Write, int(r.values.Add(1))
		call.Config.Revision, call.Outcome = writeConfig(ctx, admin, call)
	}
	call.End = history.Now()
	if err == nil {
		r.record(func(h *history.History) { h.Calls = append(h.Calls, call) })
	}
	return call.Config
}

func writeConfig(ctx context.Context, admin api.AdminServiceClient, call history.Call) (uint64, history.Outcome) {
	change, err := admin.ApplyConfig(ctx, &api.ApplyConfigRequest{
		File: configFile(call.Config.Value), ExpectedRevision: call.Expected, Why: strconv.Itoa(call.Config.Value),
	})
	switch status.Code(err) {
	case codes.OK:
		return change.GetConfigRevision(), history.Done
	case codes.Aborted:
		return 0, history.Conflict
	default:
		return 0, history.Unknown
	}
}
