package globalqueue_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	gq "fedq/globalqueue"
)

func TestShares(t *testing.T) {
	for _, tc := range []struct{ name, queues, want string }{
		{"percentages of the parent's", "a 60%; a.x 25; a.y 75; b 40", "a 6144/60 10240/100; a.x 1536/15 10240/100"},
		{"percentages within a tenth of 100", "a 33.3; b 33.3; c 33.3", "a 3409/33 10240/100"},
		{"never more than there is", "a 50.05; b 50.05", "a 5120/50 10240/100"},
		{"weights", "a 3w; b 1w; c 0w", "a 7680/75 10240/100; c 0 10240/100"},
		{"amounts, then percentages of the rest, then weights", "a [memory=2Gi,vcores=20]; b 50%; c 1w; d 3w",
			"a 2048/20 10240/100; b 4096/40 10240/100; c 1024/10 10240/100"},
		{"a mix in one list", "a [memory=50%,vcores=3w]; b [memory-mb=50%,vcores=1w]", "a 5120/75 10240/100; b 5120/25 10240/100"},
		{"units", "a [memory=1.5Gi]; b [memory=1G]; c [memory=524288Ki]", "a 1536 10240/100; b 953 10240/100; c 512 10240/100"},
		{"a maximum is a part of the parent's, and inherited", "a 20 50%; a.x 50 50; a.y 50; b 80 -1",
			"a.x 1024/10 2560/25; a.y 1024/10 5120/50; b 8192/80 10240/100"},
		{"a maximum of amounts leaves other resources free", "a 10 [memory=2Gi]; b 90", "a 1024/10 2048/100"},
		{"a guarantee stays within a maximum of another kind", "a 50 [memory=1Gi]; b 50", "a 1024/50 1024/100"},
		{"children with no guarantee", "a 100; a.x 0; a.y 0", "a.x 0 10240/100"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			shares := sharesByPath(calculate(t, federation(tc.queues, "east 4096/40:", "west 6144/60:")))
			for _, want := range entries(tc.want) {
				if got := shares[path(want[0])]; amountText(got.Guaranteed) != want[1] || amountText(got.Maximum) != want[2] {
					t.Errorf("got %+v, want %v", got, want)
				}
			}
		})
	}
}

func TestQueuesAreListedInTheOrderOfTheirText(t *testing.T) {
	s := federation("b 1w; a-b 1w; a 1w; a.z 1w; a_b 1w; ab 1w; é 1w", "east 10: a.z; a-b; a.stray; b")
	var got []string
	for _, q := range calculate(t, s).Queues {
		got = append(got, fmt.Sprint(q.Path, " ", q.Leaf, " ", q.Unlisted))
	}
	want := "root false false;root.a false false;root.a-b true false;root.a.stray true true;root.a.z true false;" +
		"root.a_b true false;root.ab true false;root.b true false;root.é true false"
	if strings.Join(got, ";") != want {
		t.Errorf("got %q", got)
	}
}

func TestBadSnapshotsAreRefusedByName(t *testing.T) {
	const good = "east 100: a used=10"
	change := func(option option) gq.Snapshot { return with(federation("a 100", good), option) }
	cell := func(change func(*gq.Cell)) gq.Snapshot {
		return changeCells(federation("a 100", good), func(_ gq.SubClusterID, c *gq.Cell) { change(c) })
	}
	many := map[string]int64{}
	for i := range gq.MaxResources {
		many[fmt.Sprint("r", i)] = 1
	}
	for want, s := range map[string]gq.Snapshot{
		`queue "root": capacity: its children (root.a, root.b) total 90%`:      federation("a 60; b 30"),
		`queue "root.a": capacity: its children (root.a.x) total 50%`:          federation("a 100; a.x 50"),
		`its children (root.a, root.b, root.c) total 120%`:                     federation("a 60; b 60; c 1w"),
		`its children (root.a) total 0%`:                                       federation("a"),
		`queue "root": vcores: capacity`:                                       federation("a [memory=50%,vcores=10%]; b 50"),
		`queue "root.a": capacity "lots": use a percentage`:                    federation("a lots"),
		`queue "root.a": capacity "NaN"`:                                       federation("a NaN"),
		`queue "root.a": capacity "-5": a share cannot be negative`:            federation("a -5; b 100"),
		`queue "root.a": maximum "101": a percentage cannot be over 100`:       federation("a 100 101"),
		`queue "root.a": maximum "2w": a maximum cannot be a weight`:           federation("a 100 2w"),
		`queue "root.a": maximum: less than the queue's capacity`:              federation("a 60 50; b 40"),
		`queue "root.b": maximum: less than`:                                   federation("b [memory=5] [memory=4]"),
		`memory: unknown unit "GB"`:                                            federation("a [memory=1GB]"),
		`vcores: an amount is a whole number`:                                  federation("a [vcores=1.5]"),
		`memory is given twice`:                                                federation("a [memory=1,memory-mb=2]"),
		`no closing ]`:                                                         federation("a [memory=1"),
		`memory: past the limit of 1000000000000 on an amount`:                 federation("a [memory=9999Pi]"),
		`queue "root.a": path: listed twice`:                                   federation("a 50; a 50"),
		`queue "root.a.x": path: its parent "root.a" is not listed`:            federation("a.x 100"),
		`queue "root.a..x": path: has an empty name`:                           federation("a..x 100"),
		`past the limit of 32 on depth`:                                        federation(strings.Repeat("a.", gq.MaxDepth) + "a 100"),
		`has a character that cannot be printed`:                               federation("a\x1b[2J 100"),
		`queue "a": path: give the full path`:                                  change(onQueue("a", func(q *gq.Queue) { q.Path = "a" })),
		`queue "root": capacity, maximum and partitions cannot be set`:         change(onQueue("a", func(q *gq.Queue) { q.Path = "root" })),
		`queue "root.a": priority`:                                             change(priority("a", math.MaxInt64)),
		`queue "root.a": auto_create: capacity "x"`:                            change(autoCreate("a", gq.Template{Capacity: "x"})),
		`queue "root": partition "gpu": capacity: its children (root.a) total`: change(onQueue("a", func(q *gq.Queue) { q.Partitions = map[gq.Partition]gq.PartitionShare{"gpu": {Capacity: "5"}} })),
		`settings: calculator "drf"`:                                           change(func(s *gq.Snapshot) { s.Settings.Calculator = "drf" }),
		`settings: natural_termination_factor NaN`:                             change(func(s *gq.Snapshot) { s.Settings.NaturalTerminationFactor = math.NaN() }),
		`settings: hold_freed_room -1s`:                                        change(func(s *gq.Snapshot) { s.Settings.HoldFreedRoom = -time.Second }),
		`past the limit of 200000 queues`:                                      change(func(s *gq.Snapshot) { s.Queues = make([]gq.Queue, gq.MaxQueues+1) }),
		`past the limit of 1000 sub-clusters`:                                  change(func(s *gq.Snapshot) { s.SubClusters = make([]gq.SubCluster, gq.MaxSubClusters+1) }),
		`sub-cluster "east": id: listed twice`:                                 federation("a 100", good, good),
		`sub-cluster "": id: a name is missing`:                                federation("a 100", " 100:"),
		`sub-cluster "east": capacity: memory: -1 is negative`:                 federation("a 100", "east -1:"),
		`sub-cluster "east": queue "root.a": path: listed twice`:               federation("a 100", "east 100: a; a"),
		`sub-cluster "east": queue "root.a": path: a parent queue`:             federation("a 100; a.x 100", good),
		`queue "root.a": pending: vcores: -2 is negative`:                      federation("a 100", "east 100: a pending=1/-2"),
		`queue "root.a": next: memory: 1000000000001 is past the limit`:        federation("a 100", "east 100: a next=1000000000001"),
		`queue "root.a": reserved: [memory=2] is more than used`:               federation("a 100", "east 100: a used=1 reserved=2"),
		`queue "root.a": protected: [memory=2] is more than used`:              federation("a 100", "east 100: a used=1 protected=2"),
		`sub-cluster "east": queue "default": path: give the full path`:        cell(func(c *gq.Cell) { c.Queue = "default" }),
		`queue "root.a": used: "Memory": write memory`:                         cell(func(c *gq.Cell) { c.Used = c.Used.With("Memory", 1) }),
		`queue "root.a": used: past the limit of 32 resources`:                 cell(func(c *gq.Cell) { c.Used = gq.NewResources(many) }),
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASubClusterIsValidatedWithoutATree(t *testing.T) {
	if err := federation("", "east 100: a used=10; a.x used=10").SubClusters[0].Validate(); err != nil {
		t.Error(err)
	}
	if err := federation("", "east 100: a; a").SubClusters[0].Validate(); err == nil {
		t.Error("a repeated cell passed")
	}
}

func TestTheSmallestSharesDoNotOverflow(t *testing.T) {
	var queues, cells string
	for depth := range gq.MaxDepth {
		parent := strings.Repeat("a.", depth)
		queues += fmt.Sprintf("%sa 1e-12w; %[1]sb 1e12w;", parent)
		cells += fmt.Sprintf("%sb used=10/1 pending=%d/100;", parent, 100+100*depth)
	}
	s := federation(queues, "east 1000/100:"+cells, "west 1000/100:"+cells)
	for _, snapshot := range []gq.Snapshot{s, with(s, dominant)} {
		if got := totalsByQueue(calculate(t, snapshot))[path("b")].Memory; got != 220 && snapshot.Settings.Calculator == gq.MemoryCalculator || got == 0 {
			t.Errorf("b has %d", got)
		}
	}
}

func TestTheLargestInputDoesNotOverflow(t *testing.T) {
	most := fmt.Sprint(int64(gq.MaxAmount))
	var subClusters []string
	for i := range gq.MaxSubClusters {
		subClusters = append(subClusters, fmt.Sprintf("s%d %s/%[2]s: a used=%[2]s/1 pending=%[2]s/%[2]s size=1/1; b pending=%[2]s/%[2]s size=%[2]s/1", i, most))
	}
	s := federation("a 1w; b 3w", subClusters...)
	if got := totalsByQueue(calculate(t, s))[path("b")].Memory; got != gq.MaxAmount*gq.MaxSubClusters/4*3 {
		t.Errorf("b has %d", got)
	}
	calculate(t, with(s, dominant))
}
