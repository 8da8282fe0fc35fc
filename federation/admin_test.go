package federation_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/globalqueue/format"
)

func TestEnforceIsRefusedWhileABlockerStands(t *testing.T) {
	r := newRig(t, 1)
	fails(t, r.enforceEast(), codes.NotFound, "east")
	east := r.connect("east")
	report := func(severity api.Severity) {
		report := state()
		report.State.Findings = []*api.Finding{{Severity: severity, Problem: "the plug-in is missing", Fix: "install it"}}
		east.send(report)
		east.await(anyTargets)
	}
	report(api.Severity_SEVERITY_BLOCKER)
	fails(t, r.enforceEast(), codes.FailedPrecondition, "the plug-in is missing", "install it")
	same(t, api.Mode_MODE_OBSERVE, r.east().GetMode())

	report(api.Severity_SEVERITY_WARNING)
	must(0, r.enforceEast())
	east.await(inMode(api.Mode_MODE_ENFORCE))
	report(api.Severity_SEVERITY_BLOCKER)
	east.await(inMode(api.Mode_MODE_OBSERVE))
	described := r.east()
	same(t, []api.Mode{api.Mode_MODE_ENFORCE, api.Mode_MODE_OBSERVE}, []api.Mode{described.GetMode(), described.GetEffectiveMode()})
	same(t, "install it", described.GetFindings()[0].GetFix())
}

func TestPauseDrainAndDeregisterReachTheAgentAndTheAuditTrail(t *testing.T) {
	r := newRig(t, 1)
	east, _ := r.starveEast()
	for _, scope := range []*api.PauseRequest{{Why: "incident"}, {Subcluster: "east"}, {Queue: "root.a"}} {
		must(r.admin.Pause(r.ctx, scope))
		east.await(func(targets *api.Targets) bool { return !preempting(targets) })
		pause := r.status().GetPauses()[0]
		same(t, scope, &api.PauseRequest{Subcluster: pause.GetSubcluster(), Queue: pause.GetQueue(), Why: pause.GetAuthor().GetWhy()})
		must(r.admin.Resume(r.ctx, scope))
		east.await(preempting)
	}
	must(r.admin.Drain(r.ctx, &api.DrainRequest{Subcluster: "east", Deadline: durationpb.New(time.Hour)}))
	draining := east.await(func(targets *api.Targets) bool { return targets.GetTargets()[0].GetReason() == api.Reason_REASON_DRAIN })
	same(t, time.Hour, draining.GetDrainLeft().AsDuration().Round(10*time.Minute))
	must(r.admin.CancelDrain(r.ctx, &api.CancelDrainRequest{Subcluster: "east"}))
	east.await(func(targets *api.Targets) bool { return targets.GetDrainLeft() == nil })

	must(r.admin.Deregister(r.ctx, &api.DeregisterRequest{Subcluster: "east", Why: "retired"}))
	fails(t, east.ending(), codes.FailedPrecondition, "deregistered")
	fails(t, errorOf(r.tryHello(&api.Hello{Subcluster: "east", Instance: "east"})), codes.FailedPrecondition, "restart its agent")
	r.until("it has left the plan", func() bool { return r.status().GetPlan().GetSubclusters() == 0 })
	must(r.tryHello(&api.Hello{Subcluster: "east", Instance: "restarted"}))
	same(t, api.SubClusterState_SUB_CLUSTER_STATE_NEW, r.east().GetState())

	var trail []string
	for request := (&api.ListChangesRequest{Limit: 4}); ; {
		page := must(r.admin.ListChanges(r.ctx, request))
		for _, change := range page.GetChanges() {
			mentions(t, change.GetAuthor().GetWho(), "127.0.0.1")
			trail = append(trail, strings.Join(strings.Fields(change.GetAction()+" "+change.GetSubject()+" "+change.GetAuthor().GetWhy()), " "))
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			break
		}
	}
	same(t, []string{
		"deregister east retired", "cancel-drain east", "drain east", "resume root.a", "pause root.a", "resume east", "pause east",
		"resume incident", "pause incident", "enforce east", "apply",
	}, trail)
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	r := newRig(t, 1)
	r.starveEast()
	before := must(r.admin.ListChanges(r.ctx, &api.ListChangesRequest{}))
	admin, ctx, bad := r.admin, r.ctx, []byte("queues: [{path: root.a, capacity: lots}]")
	for _, test := range []struct {
		err   error
		code  codes.Code
		words string
	}{
		{errorOf(admin.ApplyConfig(ctx, &api.ApplyConfigRequest{File: bad})), codes.InvalidArgument, "root.a capacity"},
		{errorOf(admin.ApplyConfig(ctx, &api.ApplyConfigRequest{})), codes.InvalidArgument, ""},
		{errorOf(admin.ApplyConfig(ctx, &api.ApplyConfigRequest{File: []byte(halves), ExpectedRevision: new(uint64(0))})), codes.Aborted, "revision 1"},
		{errorOf(api.Whole(admin.DiffConfig(ctx, &api.DiffConfigRequest{File: bad}))), codes.InvalidArgument, "root.a capacity"},
		{errorOf(admin.RollbackConfig(ctx, &api.RollbackConfigRequest{Revision: new(uint64(7))})), codes.NotFound, "7"},
		{errorOf(admin.GetConfig(ctx, &api.GetConfigRequest{Revision: 7})), codes.NotFound, "7"},
		{errorOf(admin.SetMode(ctx, &api.SetModeRequest{Subcluster: "east", Mode: api.Mode_MODE_PAUSED})), codes.InvalidArgument, "mode"},
		{errorOf(admin.Deregister(ctx, &api.DeregisterRequest{})), codes.NotFound, ""},
		{errorOf(admin.Drain(ctx, &api.DrainRequest{Subcluster: "east"})), codes.InvalidArgument, "deadline"},
		{errorOf(admin.CancelDrain(ctx, &api.CancelDrainRequest{Subcluster: "east"})), codes.FailedPrecondition, "not draining"},
		{errorOf(admin.Pause(ctx, &api.PauseRequest{Queue: "a"})), codes.NotFound, "mean root.a?"},
		{errorOf(admin.Pause(ctx, &api.PauseRequest{Queue: "root.a", Subcluster: "east"})), codes.InvalidArgument, "both"},
		{errorOf(admin.Pause(ctx, &api.PauseRequest{Why: strings.Repeat("x", 1001)})), codes.InvalidArgument, "why limit"},
		{errorOf(admin.Resume(ctx, &api.PauseRequest{Queue: "root.a"})), codes.NotFound, "root.a"},
		{errorOf(r.plan(&api.GetPlanRequest{Number: math.MaxUint64})), codes.NotFound, "newest"},
		{errorOf(r.plan(&api.GetPlanRequest{Queue: "root.c"})), codes.NotFound, "root.c"},
		{errorOf(r.plan(&api.GetPlanRequest{Subcluster: "west"})), codes.NotFound, "west"},
		{errorOf(r.plan(&api.GetPlanRequest{View: 9})), codes.InvalidArgument, "view"},
		{errorOf(admin.ListPlans(ctx, &api.ListPlansRequest{PageToken: "next"})), codes.InvalidArgument, "page_token"},
		{errorOf(admin.ListPreemptions(ctx, &api.ListPreemptionsRequest{Limit: -1})), codes.InvalidArgument, "limit"},
		{errorOf(admin.Explain(ctx, &api.ExplainRequest{Queue: "root.c"})), codes.NotFound, "root.c"},
	} {
		fails(t, test.err, test.code, strings.Fields(test.words)...)
	}
	same(t, before, must(r.admin.ListChanges(r.ctx, &api.ListChangesRequest{})))
}

func TestWithoutAConfigurationTheTreesAreAddedUp(t *testing.T) {
	r := newRig(t, 1)
	for id, guaranteed := range map[string]int64{"east": 100, "west": 30} {
		report := state(cell("root.a", 1, 0), cell("root.stray", 5, 0))
		report.State.Tree = &api.LocalTree{Queues: []*api.LocalQueue{
			{Path: "root.a", Leaf: true, Limits: []*api.LocalLimit{{Guaranteed: gb(guaranteed), Maximum: gb(100)}}},
		}}
		r.connect(id).send(report)
	}
	guaranteedIs := func(want int64) {
		r.until(fmt.Sprint("root.a is guaranteed ", want), func() bool {
			plan, err := r.plan(&api.GetPlanRequest{Queue: "root.a"})
			return err == nil && plan.GetQueues()[0].GetGuaranteed().GetMemory() == want<<10 && len(plan.GetTargets()) == 2
		})
	}
	guaranteedIs(130)
	stray := must(r.plan(&api.GetPlanRequest{Queue: "root.stray", QueuesOnly: true}))
	same(t, true, stray.GetQueues()[0].GetUnlisted())
	same(t, gb(10), stray.GetQueues()[0].GetIdeal())
	same(t, nil, stray.GetTargets())
	summed := must(r.admin.GetConfig(r.ctx, &api.GetConfigRequest{}))
	same(t, true, summed.GetSummed())
	mentions(t, string(summed.GetFile()), "memory=133120")

	r.configure(halves)
	guaranteedIs(100)
	must(r.admin.RollbackConfig(r.ctx, &api.RollbackConfigRequest{}))
	guaranteedIs(130)
	must(r.admin.RollbackConfig(r.ctx, &api.RollbackConfigRequest{Revision: new(uint64(1))}))
	guaranteedIs(100)
	same(t, 3, len(must(r.admin.ListConfigs(r.ctx, &api.ListChangesRequest{})).GetChanges()))
}

func TestPlansByViewNumberAndWatch(t *testing.T) {
	r := newRig(t, 1)
	r.configure(halves)
	watch := must(r.admin.WatchPlans(r.ctx, &api.WatchPlansRequest{}))
	east := r.connect("east")
	var plans []*api.Plan
	for asked := range int64(6) {
		east.send(state(cell("root.a", 100, 0), cell("root.b", 0, asked+1)))
		for must(watch.Recv()).GetPending().GetMemory() != gb(asked+1).GetMemory() {
			continue
		}
		plans = append(plans, must(r.plan(&api.GetPlanRequest{})))
	}
	history := must(r.admin.ListPlans(r.ctx, &api.ListPlansRequest{Limit: int32(len(plans))})).GetPlans()
	for i, plan := range plans {
		number := plan.GetSummary().GetNumber()
		same(t, api.View_VIEW_WHAT_IF, plan.GetView())
		same(t, gb(int64(i)+1), plan.GetTargets()[0].GetPreempt())
		same(t, plan, must(r.plan(&api.GetPlanRequest{Number: number})))
		same(t, plan.GetSummary(), history[len(plans)-1-i])
		same(t, nil, must(r.plan(&api.GetPlanRequest{Number: number, View: api.View_VIEW_ENFORCED})).GetTargets()[0].GetPreempt())
	}
}

func TestDiffAndExportMatchTheNextPlan(t *testing.T) {
	r := newRig(t, 1)
	r.starveEast()
	const changed = "settings: {min_run_time: 1m}\nqueues: [{path: root.a, capacity: 75%}, {path: root.b, capacity: 25%}, {path: root.c, capacity: 0%}]"
	before := must(r.plan(&api.GetPlanRequest{}))
	same(t, &api.ConfigDiff{Revision: 1, View: api.View_VIEW_ENFORCED},
		must(api.Whole(r.admin.DiffConfig(r.ctx, &api.DiffConfigRequest{File: []byte(halves)}))))
	diff := must(api.Whole(r.admin.DiffConfig(r.ctx, &api.DiffConfigRequest{File: []byte(changed)})))
	same(t, []*api.SettingDiff{
		{Name: "min_run_time", Before: "0s", After: "1m"},
		{Queue: "root.a", Name: "capacity", Before: "50%", After: "75%"},
		{Queue: "root.b", Name: "capacity", Before: "50%", After: "25%"},
		{Queue: "root.c", Name: "capacity", After: "0%"},
	}, diff.GetSettings())
	same(t, nil, diff.GetQueues()[len(diff.GetQueues())-1].GetBefore())

	must(r.admin.ApplyConfig(r.ctx, &api.ApplyConfigRequest{File: []byte(changed), ExpectedRevision: new(diff.GetRevision())}))
	r.until("the plan follows", func() bool { return r.status().GetPlan().GetConfigRevision() == 2 })
	after := must(r.plan(&api.GetPlanRequest{Number: before.GetSummary().GetNumber() + 1}))
	same(t, gb(25), after.GetTargets()[0].GetPreempt())
	same(t, 2, len(diff.GetTargets()))
	for i, target := range diff.GetTargets() {
		same(t, &api.TargetDiff{Before: before.GetTargets()[i], After: after.GetTargets()[i]}, target)
	}

	file := must(api.Whole(r.admin.ExportSnapshot(r.ctx, &api.ExportSnapshotRequest{})))
	offline := must(globalqueue.Calculate(must(format.ParseSnapshot(file.GetData())), globalqueue.Federated))
	same(t, gb(25), api.NewResources(offline.Targets[0].Preempt))
}
