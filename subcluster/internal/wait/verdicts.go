package wait

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
	"fedq/subcluster/internal/model"
	"fedq/subcluster/internal/victims"
	"fedq/subcluster/internal/view"
)

// Verdict words what is done about a claim. No cause means that containers are preempted for it.
func Verdict(v *view.View, claim view.Claim, cause api.Cause, until time.Time) *api.Verdict {
	verdict := &api.Verdict{
		Queue: string(claim.Queue), Partition: string(claim.Partition), Reason: claim.Reason, Fallback: claim.Fallback,
		Decision: api.Decision_DECISION_WAIT, Cause: cause, Lacking: api.NewResources(v.Counted(claim.Level.Sub(claim.Running))),
	}
	switch cause {
	case api.Cause_CAUSE_UNSPECIFIED:
		verdict.Decision = api.Decision_DECISION_PREEMPT
	case api.Cause_CAUSE_NO_NODE, api.Cause_CAUSE_TOO_LARGE, api.Cause_CAUSE_MAXIMUM, api.Cause_CAUSE_NO_REQUEST, api.Cause_CAUSE_LATELY_LOST:
		verdict.Decision = api.Decision_DECISION_CANNOT_RUN
	}
	if !until.IsZero() {
		verdict.Until = timestamppb.New(until)
	}
	return verdict
}

// Verdicts words what came of the claims for which victims were sought. retries has the cells' backed-off requests.
func Verdicts(v *view.View, results []victims.Result, clearings []victims.Clearing, deadlines []time.Time, refill time.Time,
	retries map[model.QueueInPartition]time.Time,
) (verdicts []*api.Verdict) {
	type claimed struct {
		model.QueueInPartition
		api.Reason
		fallback bool
	}
	firstKill := map[claimed]time.Time{}
	for i, clearing := range clearings {
		key, deadline := claimed{clearing.Request.Key(), clearing.Reason, clearing.Fallback}, deadlines[i]
		if first, known := firstKill[key]; !known || deadline.Before(first) {
			firstKill[key] = deadline
		}
	}
	for _, result := range results {
		until, preempts := firstKill[claimed{result.Key(), result.Reason, result.Fallback}]
		cause := result.Obstacle
		switch {
		case preempts:
			cause = api.Cause_CAUSE_UNSPECIFIED
		case result.Free:
			cause = api.Cause_CAUSE_FREE_ROOM
		case cause == api.Cause_CAUSE_BUDGET:
			until = refill
		case cause == api.Cause_CAUSE_MIN_RUN_TIME, cause == api.Cause_CAUSE_LATELY_LOST:
			until = v.Now.Add(result.Within)
		case !retries[result.Key()].IsZero():
			cause, until = api.Cause_CAUSE_BACK_OFF, retries[result.Key()]
		case cause == api.Cause_CAUSE_UNSPECIFIED:
			cause = api.Cause_CAUSE_NO_REQUEST
		}
		verdicts = append(verdicts, Verdict(v, result.Claim, cause, until))
	}
	return verdicts
}
