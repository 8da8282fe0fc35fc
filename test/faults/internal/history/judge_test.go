package history

import (
	"errors"
	"slices"
	"testing"
)

// sound is a short history that breaks no rule. Its second write timed out, and took effect.
func sound() *History {
	first, second := PlanID{7, 1}, PlanID{7, 2}
	early, late := Ideals{"root.a/": 1}, Ideals{"root.a/": 2}
	return &History{
		Calls: []Call{
			{Kind: Write, Start: 1, End: 2, Outcome: Done, Config: Config{2, 20}},
			{Kind: Write, Start: 3, End: 4, Outcome: Unknown, Config: Config{Value: 30}},
			{Kind: Read, Start: 5, End: 6, Outcome: Done, Config: Config{2, 20}},
			{Kind: Read, Start: 7, End: 8, Outcome: Done, Config: Config{3, 30}},
			{Kind: Write, Start: 9, End: 10, Outcome: Conflict, Expected: new(uint64(2)), Config: Config{Value: 40}},
			{Kind: Status, Start: 11, End: 12, Plan: second},
			{Kind: Status, Start: 13, End: 14, Plan: second},
		},
		Eras: []Era{{
			Epoch: 7, First: Config{1, 10}, Trail: []Config{{2, 20}, {3, 30}},
			Plans: map[uint64]map[string]Ideals{1: {"east": early}, 2: {"east": late}}, Recorded: map[string][]string{"east": {"c1"}},
		}},
		Agents: []Agent{{Name: "east-0", SubCluster: "east", Events: []Event{
			{At: 1, Welcome: &Welcome{7, 1}},
			{At: 2, Report: &Report{Sequence: 1}},
			{At: 3, Targets: &Targets{Plan: first, Answers: 1, Lease: 20, Ideals: early}},
			{At: 4, Report: &Report{Sequence: 2, Acknowledged: first}},
			{At: 5, Targets: &Targets{Plan: second, Answers: 2, Lease: 20, Ideals: late}},
			{At: 6, Report: &Report{Sequence: 3, Acknowledged: second}},
		}}, {Name: "east-1", SubCluster: "east", Events: []Event{{At: 9, Welcome: &Welcome{7, 2}}}}},
		Orders: []Order{{Agent: "east-0", SubCluster: "east", ReadAt: 7, At: 8, Lease: 17, Ideals: late, Kills: []Victim{{Container: "c1"}}}},
		Calms:  []Calm{{Current: second, Held: map[string]PlanID{"east": second}}},
	}
}

func TestEachJudgeFindsItsOwnViolation(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*History)
		want  []string
	}{
		"nothing":                   {func(*History) {}, nil},
		"stale read":                {func(h *History) { h.Calls[2].Config = Config{1, 10} }, []string{Linearizable}},
		"read of an unmade write":   {func(h *History) { h.Eras[0].Trail = h.Eras[0].Trail[:1] }, []string{Linearizable}},
		"conflict without cause":    {func(h *History) { *h.Calls[4].Expected = 3 }, []string{Linearizable}},
		"write over the unexpected": {func(h *History) { h.Calls[0].Expected = new(uint64(0)) }, []string{Linearizable}},
		"lost write":                {func(h *History) { h.Eras[0].Trail = h.Eras[0].Trail[1:] }, []string{NothingLost}},
		"write made twice":          {func(h *History) { h.Eras[0].Trail = append([]Config{{9, 20}}, h.Eras[0].Trail...) }, []string{NothingLost}},
		"status goes back":          {func(h *History) { h.Calls[6].Plan.Number = 1 }, []string{PlansRise}},
		"uncommitted plan":          {func(h *History) { delete(h.Eras[0].Plans, 2) }, []string{OnlyCommitted}},
		"overwritten plan":          {func(h *History) { h.Eras[0].Plans[2]["east"] = Ideals{"root.a/": 3} }, []string{OnlyCommitted}},
		"older plan":                {func(h *History) { h.Orders[0].Ideals, h.Orders[0].Lease = Ideals{"root.a/": 1}, 1 }, []string{NeverOlder}},
		"lease from receipt":        {func(h *History) { h.Orders[0].Lease++ }, []string{WithinLease}},
		"kill without a lease":      {func(h *History) { h.Orders[0].Lease = 0 }, []string{WithinLease}},
		"lease when replaced":       {func(h *History) { h.Agents[1].Events[0].At = 3 }, []string{FencedGetNone}},
		"kill without cause":        {func(h *History) { h.Orders[0].Kills[0].Balanced = true }, []string{NoKillByFault}},
		"notice without cause":      {func(h *History) { h.Orders[0].Notices = []Victim{{"c2", true}} }, []string{NoKillByFault}},
		"kill without a record":     {func(h *History) { h.Eras[0].Recorded = nil }, []string{KillsRecorded}},
		"agent left behind":         {func(h *History) { h.Calms[0].Current.Number++ }, []string{CurrentAtLast}},
	} {
		h := sound()
		c.spoil(h)
		var broken []string
		for _, verdict := range h.Judge() {
			if verdict.Err != nil {
				broken = append(broken, verdict.Rule)
			}
		}
		if !slices.Equal(broken, c.want) {
			t.Errorf("%s: broke %q, want %q", name, broken, c.want)
		}
	}
}

func TestEmptyHistoryPassesNoJudge(t *testing.T) {
	for _, verdict := range new(History).Judge() {
		if !errors.Is(verdict.Err, ErrNothingToJudge) {
			t.Errorf("%s: %v", verdict.Rule, verdict.Err)
		}
	}
}
