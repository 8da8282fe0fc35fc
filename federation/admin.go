package federation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
	"fedq/federation/internal/round"
	"fedq/federation/internal/wire"
	"fedq/globalqueue"
	"fedq/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	// maxHeavyCalls bounds the calls that plan or read much, so that admins cannot starve the rounds.
	maxHeavyCalls = 2
)

type adminService struct {
	api.UnimplementedAdminServiceServer
	*Planner
	heavy chan struct{}
}

func newAdminService(p *Planner) *adminService {
	return &adminService{Planner: p, heavy: make(chan struct{}, maxHeavyCalls)}
}

// inTurn runs heavy work when its turn comes. The work must not wait on the caller, who may never read.
func (s *adminService) inTurn(ctx context.Context, work func() error) error {
	select {
	case s.heavy <- struct{}{}:
		defer func() { <-s.heavy }()
		return s.statusOf(work())
	case <-ctx.Done():
		return s.statusOf(ctx.Err())
	}
}

func (s *adminService) GetStatus(ctx context.Context, _ *api.GetStatusRequest) (*api.Status, error) {
	t, err := s.leading(ctx)
	if err != nil {
		return nil, err
	}
	now, state, progress := time.Now(), s.store.State(), t.currentProgress()
	answer := &api.Status{
		LeaderId: s.node.Status().ID, Leader: s.options.Advertise, Planners: s.planners(), LeaderSince: wire.Timestamp(t.began),
		Version: s.options.Version, Epoch: state.Epoch, ConfigRevision: state.ConfigRevision,
		PlannedAt: wire.Timestamp(progress.plannedAt), PlanningFault: progress.fault, Subclusters: t.countSubClusters(now, state),
	}
	if awaited := t.registry.Awaited(now); awaited > 0 {
		answer.PlanningFault = fmt.Sprintf("the leader is new, and waits for %d of the sub-clusters to report", awaited)
	}
	if outcome := t.outcome(); outcome != nil {
		answer.Plan = wire.Summary(outcome.Header)
	}
	for _, pause := range state.Pauses {
		answer.Pauses = append(answer.Pauses, &api.PauseInForce{
			Subcluster: string(pause.Scope.SubCluster), Queue: string(pause.Scope.Queue), Author: wire.Author(pause.Author),
		})
	}
	return answer, nil
}

func (t *term) countSubClusters(now time.Time, state *store.State) *api.SubClusterCounts {
	counts := &api.SubClusterCounts{}
	byLiveness := map[store.Liveness]*int32{
		store.New: &counts.New, store.Running: &counts.Running, store.Stale: &counts.Stale, store.Lost: &counts.Lost,
	}
	for id, entry := range state.SubClusters {
		if entry.Deregistered {
			counts.Deregistered++
			continue
		}
		*byLiveness[t.registry.Condition(now, state, id).Liveness]++
		if entry.Enforce {
			counts.Enforcing++
		}
	}
	return counts
}

func (s *adminService) ListSubClusters(ctx context.Context, _ *api.ListSubClustersRequest) (*api.SubClusterList, error) {
	t, err := s.leading(ctx)
	if err != nil {
		return nil, err
	}
	return &api.SubClusterList{Subclusters: t.describeSubClusters(time.Now())}, nil
}

func (t *term) describeSubClusters(now time.Time) (all []*api.SubCluster) {
	state := t.store.State()
	for _, id := range slices.Sorted(maps.Keys(state.SubClusters)) {
		all = append(all, t.describeSubCluster(now, state, id))
	}
	return all
}

func (t *term) describeSubCluster(now time.Time, state *store.State, id globalqueue.SubClusterID) *api.SubCluster {
	entry := state.SubClusters[id]
	described := &api.SubCluster{
		Id: string(id), State: api.SubClusterState_SUB_CLUSTER_STATE_DEREGISTERED,
		Mode: api.Mode_MODE_OBSERVE, EffectiveMode: api.Mode_MODE_OBSERVE,
		Registration: entry.Registration, RegisteredAt: wire.Timestamp(entry.Agent.At),
		AgentVersion: entry.Agent.Version, ResourceManager: entry.Agent.ResourceManager,
	}
	if entry.Deregistered {
		return described
	}
	if entry.Enforce {
		described.Mode = api.Mode_MODE_ENFORCE
	}
	site, condition := t.registry.Site(id), t.registry.Condition(now, state, id)
	receipt, connected := t.sessions.receipt(id)
	described.State, described.EffectiveMode = wire.States[condition.Liveness], round.Modes[condition.Mode]
	described.Paused = state.Paused(store.Scope{}) || state.Paused(store.Scope{SubCluster: id})
	described.Stopped, described.Connected, described.DrainDeadline = site.Stopped, connected, wire.Timestamp(entry.DrainDeadline)
	described.Fault = cmp.Or(site.Refusal, receipt.refusal, site.Fault)
	described.AcknowledgedEpoch, described.AcknowledgedPlan = site.AcknowledgedEpoch, site.AcknowledgedPlan
	if reading := site.Reading; reading != nil {
		described.ReadAt, described.Findings = wire.Timestamp(reading.ReadAt), reading.Findings
		described.Partitions = wire.Partitions(reading.SubCluster)
	}
	return described
}

// page is one page of a list that runs from high numbers to low.
type page struct {
	below uint64
	size  int
}

type pageRequest interface {
	GetLimit() int32
	GetPageToken() string
}

func readPage(request pageRequest) (page, error) {
	if request.GetLimit() < 0 {
		return page{}, status.Error(codes.InvalidArgument, "limit: it is negative")
	}
	p := page{below: math.MaxInt64, size: min(cmp.Or(int(request.GetLimit()), defaultPageSize), maxPageSize)}
	if token := request.GetPageToken(); token != "" {
		var err error
		if p.below, err = strconv.ParseUint(token, 10, 63); err != nil {
			return page{}, status.Error(codes.InvalidArgument, "page_token: it is not one that a list has given")
		}
	}
	return p, nil
}

// listPage reads one item more than the page holds, to tell whether another page follows.
func listPage[Item, Message any](
	p page, read func(below uint64, limit int) ([]Item, error), number func(Item) uint64, convert func(Item) Message,
) (messages []Message, nextToken string, err error) {
	items, err := read(p.below, p.size+1)
	if len(items) > p.size {
		items = items[:p.size]
		nextToken = strconv.FormatUint(number(items[p.size-1]), 10)
	}
	for _, item := range items {
		messages = append(messages, convert(item))
	}
	return messages, nextToken, err
}
