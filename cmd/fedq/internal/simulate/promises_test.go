package simulate

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"fedq/federation"
	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/subcluster"
)

var (
	firstWorld = flag.Uint64("first-world", 0, "the seed of the first random federation")
	worlds     = flag.Uint64("worlds", 100, "how many random federations are held against the promises")
	worldScale = flag.Int("world-scale", 1, "multiplies the random federations' nodes and tasks")
	traceWorld = flag.Bool("trace-world", false, "print each change in the random federations' targets, verdicts and records")
)

const (
	// quiet is how long nothing must have changed for a run to be over.
	quiet      = 40 * time.Second
	longestRun = 20 * time.Minute
)

// tappedLoop is the federated policy with a tap on the wire.
type tappedLoop struct {
	planner  *federation.Stepper
	agents   []*subcluster.Controller
	verdicts [][]*api.Verdict
	tamper   func(*api.Targets)
	traced   map[string]string
}

func (c *tappedLoop) control(r *run) control {
	return func(ctx context.Context, elapsed time.Duration) error {
		now := time.Unix(0, 0).Add(elapsed)
		for m, member := range r.members {
			if err := c.agents[m].Step(ctx, now, member.rm); err != nil {
				return err
			}
			report := c.agents[m].Report(now)
			if err := c.planner.Report(now, member.id, report); err != nil {
				return err
			}
			c.verdicts[m] = report.GetState().GetVerdicts()
			trace(c, elapsed, member.id+" cell", report.GetState().GetCells())
			trace(c, elapsed, member.id+" verdict", c.verdicts[m])
			trace(c, elapsed, member.id+" record", report.GetPreemptions())
		}
		targets, err := c.planner.Step(now)
		for m := 0; m < len(r.members) && err == nil; m++ {
			own := targets[r.members[m].id]
			c.tamper(own)
			trace(c, elapsed, r.members[m].id+" target", own.GetTargets())
			trace(c, elapsed, r.members[m].id+" floor", own.GetFloors())
			err = c.agents[m].Accept(now, own)
		}
		return err
	}
}

func trace[Message interface{ GetQueue() string }](c *tappedLoop, at time.Duration, kind globalqueue.SubClusterID, messages []Message) {
	for i := 0; i < len(messages) && *traceWorld; i++ {
		name, text := fmt.Sprint(kind, i, messages[i].GetQueue()), fmt.Sprint(messages[i])
		if c.traced[name] != text {
			c.traced[name] = text
			fmt.Println(at, kind, text)
		}
	}
}

// promisesMore reports whether a verdict says that its wait ends before the longest run does.
func (c *tappedLoop) promisesMore() bool {
	return slices.ContainsFunc(slices.Concat(c.verdicts...), func(verdict *api.Verdict) bool {
		return verdict.GetUntil() != nil && verdict.GetUntil().AsTime().Sub(time.Unix(0, 0)) < longestRun
	})
}

// settle runs until nothing changes any more, or is said to be going to.
func settle(t *testing.T, l loop, promisesMore func() bool) *judge {
	t.Helper()
	j, err := newJudge(l.run)
	if err != nil {
		t.Fatal(err)
	}
	for busy := lastArrival; l.now < max(j.lastChange, busy)+quiet && l.now < longestRun; j.look() {
		if l.to(l.now + time.Second); promisesMore() {
			busy = max(busy, l.now)
		}
	}
	return j
}

// brokenPromises runs one random federation, with the targets changed by tamper.
func brokenPromises(t *testing.T, w *world, seed uint64, tamper func(*api.Targets)) map[string][]string {
	t.Helper()
	l := startText(t, w.text(), seed, None)
	planner, err := federation.NewStepper(w.plannersTree(l.config))
	if err != nil {
		t.Fatal(err)
	}
	tapped := &tappedLoop{planner: planner, verdicts: make([][]*api.Verdict, len(l.members)), tamper: tamper, traced: map[string]string{}}
	for range l.members {
		tapped.agents = append(tapped.agents, subcluster.NewController())
	}
	l.control = tapped.control(l.run)
	j := settle(t, l, tapped.promisesMore)
	var leaves []globalqueue.QueuePath
	for _, leaf := range w.leaves {
		leaves = append(leaves, globalqueue.QueuePath(leaf))
	}

	if clear(tapped.traced); *traceWorld {
		fmt.Println("At the end:")
		for _, member := range l.to(l.now + time.Second).members {
			inventory, _ := member.rm.Inventory(t.Context(), subcluster.Scope{Victims: leaves, Gainers: leaves})
			listing, _ := json.Marshal(inventory)
			fmt.Println(l.now, member.id, "inventory", string(listing))
		}
	}
	if l.lastKill() > lastArrival+10*time.Minute {
		j.fault("steady", "containers are still killed")
	}
	for _, verdict := range slices.Concat(tapped.verdicts...) {
		if verdict.GetDecision() == api.Decision_DECISION_PREEMPT || verdict.GetCause() == api.Cause_CAUSE_FREE_ROOM {
			j.fault("reason", "nothing has come of %v", verdict)
		}
	}
	j.judgeKills()
	if err := j.judgeShortfalls(leaves, w.plain); err != nil {
		t.Fatal(err)
	}
	if len(l.members) == 1 {
		j.judgeAgainst(settle(t, startText(t, w.text(), seed, Stock), func() bool { return false }))
	}
	return j.broken
}

func TestRandomFederationsKeepThePromises(t *testing.T) {
	for seed := *firstWorld; seed < *firstWorld+*worlds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := randomWorld(seed)
			if *traceWorld {
				fmt.Println(strings.ReplaceAll(w.text(), "}, {", "},\n  {"))
			}
			broken := brokenPromises(t, w, seed, func(*api.Targets) {})
			for _, promise := range slices.Sorted(maps.Keys(broken)) {
				t.Errorf("world %d, %s: %s", seed, promise, slices.Min(broken[promise]))
			}
		})
	}
}

// In each of these, queues once took room from each other for ever.
func TestNoQueuesTakeTurns(t *testing.T) {
	for _, seed := range []uint64{1256, 2330, 2962, 2976, 4215, 6783, 6924, 7057, 7092, 11333, 12806, 13204, 14634, 60700, 61925} {
		if broken := brokenPromises(t, randomWorld(seed), seed, func(*api.Targets) {}); broken["steady"] != nil {
			t.Errorf("world %d: %v", seed, broken)
		}
	}
}

// keepsThePromises runs federations that each once showed a fault.
func keepsThePromises(t *testing.T, seeds map[string]uint64) {
	t.Helper()
	for name, seed := range seeds {
		if broken := brokenPromises(t, randomWorld(seed), seed, func(*api.Targets) {}); len(broken) > 0 {
			t.Errorf("%s: %v", name, broken)
		}
	}
}

func TestNoReservationOrNoticeKeepsAGainerFromItsRoom(t *testing.T) {
	keepsThePromises(t, map[string]uint64{
		"a later claim's reservation is in vain":                1901,
		"the gainer has reserved more than it may keep":         732,
		"another of its applications has reserved the headroom": 755,
		"its reservations for larger containers fill its limit": 1817,
		"two gainers share a node, and either needs the notice": 656,
		"it trades the reservation that closed a node":          13107,
	})
}

func TestWhatCannotRunHidesNothingThatCould(t *testing.T) {
	keepsThePromises(t, map[string]uint64{
		"a sibling's container fits no node":                 2025,
		"the leaf's container in another sub-cluster":        2933,
		"a large container, and one with a GPU":              3470,
		"one with a GPU, and a large one that is not owed":   13072,
		"a request for one host uses up the user's limit":    4019,
		"the victim's own claim cannot be served":            3339,
		"the victim has its guarantee in GPUs, elsewhere":    2118,
		"a chain of moves between two sub-clusters":          3238,
		"a queue that goes first blocks the gainer's room":   5411,
		"a small container would spoil a large one's node":   1647,
		"room that a victim has yet to leave is not refused": 12411,
		"a notice changes the order of a node's victims":     768,
		"a sibling asks for all the room under a maximum":    73533,
		"a capped queue has its GPUs, and needs a master":    14358,
		"a capped queue waits for GPUs, and needs a master":  13482,
	})
}

func TestNothingSafeIsTaken(t *testing.T) {
	keepsThePromises(t, map[string]uint64{
		"rounding lists a sliver in the name of a maximum":         43848,
		"only a claim that cannot run would pass a maximum":        61762,
		"a large container crosses the line before small ones die": 13362,
	})
}

func TestNoticesStandLongEnoughToBeSent(t *testing.T) {
	keepsThePromises(t, map[string]uint64{
		"two plans lead to each other":                           13471,
		"a gainer is owed room only while another site preempts": 812,
	})
}

// Each change breaks one rule, and the judge must see it within a few dozen federations.
func TestABrokenRuleBreaksItsPromise(t *testing.T) {
	each := func(change func(*api.Target)) func(*api.Targets) {
		return func(targets *api.Targets) {
			for _, target := range targets.GetTargets() {
				change(target)
			}
		}
	}
	for name, test := range map[string]struct {
		promise string
		tamper  func(*api.Targets)
	}{
		"no node is cleared where room is scattered": {"guarantee", func(targets *api.Targets) { targets.Floors = nil }},
		"a parent's guarantee gives no claim": {"guarantee", each(func(target *api.Target) {
			target.GuaranteeClaim = api.NewResources(target.GetGuaranteeClaim().Value().Min(target.GetGuaranteed().Value()))
		})},
		"nothing is claimed": {"no worse than stock", each(func(target *api.Target) { target.GuaranteeClaim, target.Fallback = nil, nil })},
		"any queue may lose anything": {"safe", func(targets *api.Targets) {
			each(func(target *api.Target) { target.Reason, target.Keep = api.Reason_REASON_GUARANTEE, nil })(targets)
			targets.Floors = nil
		}},
		"freed room goes back to its victim": {"of use", func(targets *api.Targets) {
			each(func(target *api.Target) {
				if target.GetGuaranteeClaim() != nil {
					target.Ideal = nil
				}
			})(targets)
			targets.Settings.HoldFreedRoom = nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(100) {
				if len(brokenPromises(t, randomWorld(seed), seed, test.tamper)[test.promise]) > 0 && len(brokenPromises(t, randomWorld(seed), seed, func(*api.Targets) {})) == 0 {
					return
				}
			}
			t.Errorf("%q still holds", test.promise)
		})
	}
}
