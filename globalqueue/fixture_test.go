package globalqueue_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	gq "fedq/globalqueue"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// federation builds a snapshot from short text. Queues are "a 50% [maximum]", separated by semicolons. A
// sub-cluster is "east 100: a used=60 pending=20; b ...". An amount is memory, memory/cores or memory/cores/GPUs.
func federation(queues string, subClusters ...string) gq.Snapshot {
	s := gq.Snapshot{Config: gq.Config{Settings: gq.DefaultSettings()}}
	for _, fields := range entries(queues) {
		fields = append(fields, "", "")
		s.Queues = append(s.Queues, gq.Queue{Path: path(fields[0]), Capacity: gq.Share(fields[1]), Maximum: gq.Share(fields[2])})
	}
	for _, text := range subClusters {
		head, cells, _ := strings.Cut(text, ":")
		id, capacity, _ := strings.Cut(head, " ")
		subCluster := gq.SubCluster{ID: gq.SubClusterID(id), Capacity: amount(capacity)}
		for _, fields := range entries(cells) {
			c := gq.Cell{Queue: path(fields[0])}
			named := map[string][]*gq.Resources{
				"used": {&c.Used}, "pending": {&c.Pending}, "reserved": {&c.Reserved}, "protected": {&c.Protected},
				"next": {&c.Next}, "largest": {&c.Largest}, "size": {&c.Next, &c.Largest},
			}
			for _, field := range fields[1:] {
				name, value, _ := strings.Cut(field, "=")
				if named[name] == nil {
					panic("unknown field " + name)
				}
				for _, target := range named[name] {
					*target = amount(value)
				}
			}
			subCluster.Cells = append(subCluster.Cells, c)
		}
		s.SubClusters = append(s.SubClusters, subCluster)
	}
	return s
}

func entries(text string) (list [][]string) {
	for entry := range strings.SplitSeq(text, ";") {
		if fields := strings.Fields(entry); len(fields) > 0 {
			list = append(list, fields)
		}
	}
	return list
}

func path(name string) gq.QueuePath { return gq.QueuePath("root." + name) }

const gpu = "yarn.io/gpu"

func amount(text string) (r gq.Resources) {
	for i, part := range strings.Split(text, "/") {
		value, err := strconv.ParseInt(part, 10, 64)
		if err != nil {
			panic(err)
		}
		r = r.With([]string{gq.Memory, gq.VCores, gpu}[i], value)
	}
	return r
}

func amountText(r gq.Resources) string {
	text := strconv.FormatInt(r.Memory, 10)
	if r.VCores != 0 || r.Get(gpu) != 0 {
		text += "/" + strconv.FormatInt(r.VCores, 10)
	}
	if r.Get(gpu) != 0 {
		text += "/" + strconv.FormatInt(r.Get(gpu), 10)
	}
	return text
}

type option func(*gq.Snapshot)

func balanced(s *gq.Snapshot) { s.Settings.BalanceSurplus, s.Settings.MaxIgnoredOverCapacity = true, 0 }

func dominant(s *gq.Snapshot) { s.Settings.Calculator = gq.DominantCalculator }

func with(s gq.Snapshot, options ...option) gq.Snapshot {
	for _, option := range options {
		option(&s)
	}
	return s
}

// calculate returns the federated plan, which must pass Check.
func calculate(t failer, s gq.Snapshot) *gq.Plan {
	t.Helper()
	plan, err := gq.Calculate(s, gq.Federated)
	if err == nil {
		err = gq.Check(s, plan)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, strings.Join(describe(plan), "\n"))
	}
	return plan
}

// describe spells each target as "east a 40 preempt=10:guarantee claim=30 surplus=40", without what is zero.
func describe(plan *gq.Plan) (lines []string) {
	if plan == nil {
		return nil
	}
	for _, t := range plan.Targets {
		line := string(t.SubCluster) + " " + strings.TrimPrefix(string(t.Queue), "root.") + " " + amountText(t.Ideal)
		if t.Reason != "" {
			line += " preempt=" + amountText(t.Preempt) + ":" + string(t.Reason)
		}
		if !t.GuaranteeClaim.IsZero() {
			line += " claim=" + amountText(t.GuaranteeClaim)
		}
		if !t.SurplusClaim.IsZero() {
			line += " surplus=" + amountText(t.SurplusClaim)
		}
		lines = append(lines, line)
	}
	return lines
}

// scenario is a snapshot and its targets, as describe spells them, separated by semicolons.
type scenario struct {
	name     string
	snapshot gq.Snapshot
	want     string
}

func runScenarios(t *testing.T, rules gq.Rules, scenarios []scenario) {
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			plan, err := gq.Calculate(sc.snapshot, rules)
			if err == nil && rules == gq.Federated {
				err = gq.Check(sc.snapshot, plan)
			}
			if err != nil {
				t.Fatal(err)
			}
			var want []string
			for _, fields := range entries(sc.want) {
				want = append(want, strings.Join(fields, " "))
			}
			if diff := cmp.Diff(want, describe(plan)); diff != "" {
				t.Errorf("targets (-want +got):\n%s", diff)
			}
		})
	}
}

type cellKey struct {
	subCluster gq.SubClusterID
	queue      gq.QueuePath
	partition  gq.Partition
}

func targetsByCell(plan *gq.Plan) map[cellKey]gq.Target {
	targets := map[cellKey]gq.Target{}
	for _, t := range plan.Targets {
		targets[cellKey{t.SubCluster, t.Queue, t.Partition}] = t
	}
	return targets
}

func sharesByPath(plan *gq.Plan) map[gq.QueuePath]gq.QueueShare {
	shares := map[gq.QueuePath]gq.QueueShare{}
	for _, share := range plan.Queues {
		if share.Partition == "" {
			shares[share.Path] = share
		}
	}
	return shares
}

func totalsByQueue(plan *gq.Plan) map[gq.QueuePath]gq.Resources {
	totals := map[gq.QueuePath]gq.Resources{}
	for _, t := range plan.Targets {
		totals[t.Queue] = totals[t.Queue].Add(t.Ideal)
	}
	return totals
}
