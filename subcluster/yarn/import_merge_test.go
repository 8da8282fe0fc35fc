package yarn

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"fedq/globalqueue"
)

func importSettings(t *testing.T, configurations ...string) Import {
	t.Helper()
	var files []string
	for _, settings := range configurations {
		files = append(files, writeTemporary(t, "scheduler", settingLines(settings)))
	}
	return mustImport(t, files...)
}

func TestMerge(t *testing.T) {
	const even = "root.queues=a,b; root.a.capacity=50; root.b.capacity=50"
	for name, test := range map[string]struct {
		files      []string
		want, note string
	}{
		"equal shares stay": {[]string{even, even, even}, `
			{path: root.a, capacity: 50%}
			{path: root.b, capacity: 50%}`, ""},
		"percentages and weights meet in the mean": {[]string{even, "root.queues=c,a; root.a.capacity=3w; root.c.capacity=1w"}, `
			{path: root.a, capacity: 62.5%}
			{path: root.b, capacity: 25%}
			{path: root.c, capacity: 12.5%}`, ""},
		"weights stay weights": {[]string{"root.queues=a,b; root.a.capacity=1w; root.b.capacity=1w", "root.queues=a; root.a.capacity=6w"}, `
			{path: root.a, capacity: 3w}
			{path: root.b, capacity: 1w}`, ""},
		"amounts add up": {[]string{
			"root.queues=a,b; root.a.capacity=[memory=1Gi,vcores=1w]; root.a.maximum-capacity=[memory=2Gi,vcores=4]; root.b.capacity=[memory=512]",
			"root.queues=a; root.a.capacity=[memory=3Gi,vcores=3w]; root.a.maximum-capacity=[memory=4Gi]",
		}, `
			{path: root.a, capacity: '[memory=4096,vcores=2w]', maximum: '[memory=6144]'}
			{path: root.b, capacity: '[memory=512]'}`, ""},
		"amounts and percentages cannot be combined": {[]string{even, "root.queues=a,c; root.a.capacity=[memory=1Gi]; root.c.capacity=[memory=1Gi]"}, `
			{path: root.a, capacity: 50%}
			{path: root.b, capacity: 50%}
			{path: root.c, capacity: 0%}`, "those of the first"},
		"a label that one sub-cluster lacks is divided as the other says": {[]string{even, even + "; root.b.accessible-node-labels.gpu.capacity=100"}, `
			{path: root.a, capacity: 50%}
			{path: root.b, capacity: 50%, partitions: {gpu: {capacity: 100%}}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			imported := importSettings(t, test.files...)
			expectQueues(t, imported, test.want)
			if notes := strings.Join(imported.Notes, "\n"); !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("notes: got %q, want %q", notes, test.note)
			}
		})
	}
}

func TestMergeShowsEachDisagreementOnce(t *testing.T) {
	const first = "root.queues=a,b; root.a.capacity=60; root.a.maximum-capacity=70; root.b.capacity=40"
	imported := importSettings(t, first, strings.Replace(first, "60", "60.0", 1),
		`root.queues=a,c; root.a.capacity=30; root.a.maximum-capacity=90; root.a.priority=1; root.a.disable_preemption=true;
		 root.c.capacity=70; root.c.queues=d; root.c.d.capacity=100`)
	want := []Disagreement{
		{"root.a", "capacity", []string{"60%", "60%", "30%"}, "50%"},
		{"root.a", "maximum", []string{"70%", "70%", "90%"}, "90%"},
		{"root.a", "priority", []string{"0", "0", "1"}, "1"},
		{"root.a", "preemption_disabled", []string{"false", "false", "true"}, "true"},
		{"root.b", "kind", []string{"leaf", "leaf", "absent"}, "leaf"},
		{"root.c", "kind", []string{"absent", "absent", "parent"}, "parent"},
	}
	if diff := cmp.Diff(want, imported.Disagreements); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// guaranteedMemory returns each queue's guarantee in a federation of the given size.
func guaranteedMemory(t interface{ Fatal(...any) }, queues []globalqueue.Queue, size int64) map[globalqueue.QueuePath]int64 {
	plan, err := globalqueue.Calculate(globalqueue.Snapshot{
		Config:      globalqueue.Config{Settings: globalqueue.DefaultSettings(), Queues: queues},
		SubClusters: []globalqueue.SubCluster{{ID: "all", Capacity: globalqueue.Resources{Memory: size}}},
	}, globalqueue.Federated)
	if err != nil {
		t.Fatal(err)
	}
	guarantees := map[globalqueue.QueuePath]int64{}
	for _, share := range plan.Queues {
		guarantees[share.Path] = share.Guaranteed.Memory
	}
	return guarantees
}

func drawChildren(t *rapid.T, parent string, levels int) string {
	names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3, rapid.ID).Draw(t, "names")
	settings, left := parent+".queues="+strings.Join(names, ","), 100
	weights := rapid.Bool().Draw(t, "weights")
	for i, name := range names {
		capacity := rapid.IntRange(1, 40).Draw(t, "capacity")
		if i == len(names)-1 {
			capacity = left
		}
		left -= capacity
		path := parent + "." + name
		if weights {
			settings += fmt.Sprintf(";%s.capacity=%dw", path, capacity*len(names))
		} else {
			settings += fmt.Sprintf(";%s.capacity=%d", path, capacity)
		}
		settings += fmt.Sprintf(";%s.maximum-capacity=%d", path, rapid.IntRange(capacity, 100).Draw(t, "maximum"))
		if levels > 1 {
			settings += ";" + drawChildren(t, path, levels-1)
		}
	}
	return settings
}

func TestAMergedGuaranteeIsTheSumOfThoseInEqualSubClusters(t *testing.T) {
	const size = 1_000_000
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		guarantees := func(size int64, files ...string) map[globalqueue.QueuePath]int64 {
			imported, err := ImportConfig(files...)
			if err != nil {
				t.Fatal(err)
			}
			return guaranteedMemory(t, imported.Queues, size)
		}
		var files []string
		sums := map[globalqueue.QueuePath]int64{}
		for i := range rapid.IntRange(2, 4).Draw(t, "files") {
			files = append(files, filepath.Join(folder, fmt.Sprint(i)))
			if err := os.WriteFile(files[i], []byte(settingLines(drawChildren(t, "root", 3))), 0o600); err != nil {
				t.Fatal(err)
			}
			for path, guarantee := range guarantees(size, files[i]) {
				sums[path] += guarantee
			}
		}
		merged := guarantees(size*int64(len(files)), files...)
		for path, sum := range sums {
			if math.Abs(float64(merged[path]-sum)) > 5 {
				t.Fatalf("%s is guaranteed %d when merged, and %d in all", path, merged[path], sum)
			}
		}
	})
}
