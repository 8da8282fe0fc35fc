package explain

import (
	"cmp"
	"fmt"

	"fedq/federation/api"
)

var causes = map[api.Cause]string{
	api.Cause_CAUSE_FREE_ROOM:    "room is free, or about to be, and the ResourceManager has yet to grant it",
	api.Cause_CAUSE_TURNOVER:     "containers are ending fast enough to cover that",
	api.Cause_CAUSE_BUDGET:       "kills_per_hour is spent, in the sub-cluster or in the queues that hold the room",
	api.Cause_CAUSE_MIN_RUN_TIME: "the containers that would go have not had their min_run_time",
	api.Cause_CAUSE_BACK_OFF:     "its application left the room unclaimed that was last freed for it",
	api.Cause_CAUSE_ROUND_LIMIT:  "other queues have used up total_preemption_per_round",
	api.Cause_CAUSE_ROUTING:      "routing may move its requests to a sub-cluster that has room",
	api.Cause_CAUSE_NO_NODE:      "no node that suits its requests can be cleared of containers that their queues can spare",
	api.Cause_CAUSE_TOO_LARGE:    "each of its waiting containers is larger than what it is owed",
	api.Cause_CAUSE_MAXIMUM:      "a queue above it is at its maximum, and nothing below that one can be spared",
	api.Cause_CAUSE_NO_REQUEST:   "its requests here were left by applications that have ended",
	api.Cause_CAUSE_LATELY_LOST:  "it has lately lost room here, and queues do not take room from each other in turn",
}

// verdict says what an agent does about a claim.
func (c Clock) verdict(verdict *api.Verdict) string {
	owed := "its own or a parent's guarantee"
	if verdict.GetReason() == api.Reason_REASON_SURPLUS {
		owed = "its share of the spare capacity"
	}
	if verdict.GetFallback() {
		owed = "a fallback claim, for a guarantee that the plan's own claims leave short"
	}
	lack := "It is short of " + owed + "."
	if lacking := verdict.GetLacking().Value(); !lacking.IsZero() {
		lack = fmt.Sprintf("It lacks %s of %s.", api.AmountText(lacking), owed)
	}
	until := func(words string) string {
		if verdict.GetUntil() == nil {
			return ""
		}
		at := verdict.GetUntil().AsTime()
		return fmt.Sprintf(" %s %s (in %s)", words, c.at(at), api.SpanText(at.Sub(c.Now)))
	}
	cause := cmp.Or(causes[verdict.GetCause()], "the agent gives no cause that this planner knows")
	switch verdict.GetDecision() {
	case api.Decision_DECISION_PREEMPT:
		return fmt.Sprintf("%s Containers are being preempted for it%s.", lack, until("and the first is due at"))
	case api.Decision_DECISION_WAIT:
		return fmt.Sprintf("%s fedq waits%s: %s.", lack, until("until"), cause)
	case api.Decision_DECISION_CANNOT_RUN:
		return fmt.Sprintf("%s That cannot run, so nothing is preempted for it%s: %s.", lack, until("until"), cause)
	}
	return lack + " The agent's decision is not one that this planner knows."
}
