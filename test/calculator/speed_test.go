package calculator

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	gq "fedq/globalqueue"
	"fedq/globalqueue/format"
	"fedq/test/internal/cluster"
)

var (
	speed         = flag.Bool("speed", false, "measure the calculator beside Hadoop's and print the table")
	processorTime = flag.Bool("processor-time", false, "count processor time, which a busy machine disturbs less than the clock")
)

func spent(t testing.TB) time.Duration {
	var usage syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func either(byClock, ofProcessor time.Duration) time.Duration {
	if *processorTime {
		return ofProcessor
	}
	return byClock
}

// median runs something a few times to warm up, and then returns the middle of some more of its times.
func median(warmUps, runs int, run func() time.Duration) time.Duration {
	times := make([]time.Duration, warmUps+runs)
	for i := range times {
		times[i] = run()
	}
	return slices.Sorted(slices.Values(times[warmUps:]))[runs/2]
}

type cost struct {
	time      time.Duration
	allocated float64 // in MB
}

func parsed(t testing.TB, name string) gq.Snapshot {
	s, err := format.ParseSnapshot(snapshotFile(t, name))
	must(t, err)
	return s
}

// asReported adds what a running planner has besides: container sizes, and its previous plan.
func asReported(t testing.TB, s gq.Snapshot) gq.Snapshot {
	for _, subCluster := range s.SubClusters {
		for i, c := range subCluster.Cells {
			container := gq.Resources{Memory: c.Used.Add(c.Pending).Memory / c.Used.Add(c.Pending).VCores, VCores: 1}
			subCluster.Cells[i].Next, subCluster.Cells[i].Largest = container.Min(c.Pending), container.Min(c.Used)
		}
	}
	var err error
	s.Previous, err = gq.Calculate(s, gq.Federated)
	must(t, err)
	return s
}

// calculateCost times batches of calls, so that each pays its share of garbage collection.
func calculateCost(t *testing.T, s gq.Snapshot, rules gq.Rules) cost {
	const warmUps, runs = 1, 5
	batch := max(1, 30_000/len(s.Queues))
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	took := median(warmUps, runs, func() time.Duration {
		start, spentBefore := time.Now(), spent(t)
		for range batch {
			_, err := gq.Calculate(s, rules)
			must(t, err)
		}
		return either(time.Since(start), spent(t)-spentBefore) / time.Duration(batch)
	})
	runtime.ReadMemStats(&after)
	return cost{took, float64(after.TotalAlloc-before.TotalAlloc) / 1e6 / float64((warmUps+runs)*batch)}
}

func hadoopTime(t *testing.T, hadoop *stockCalculator, name string) time.Duration {
	s := parsed(t, name)
	var local [][]*localQueue
	for _, subCluster := range s.SubClusters {
		local = append(local, localTree(t, s.Config, subCluster))
	}
	return median(2, 3, func() (sum time.Duration) {
		for _, tree := range local {
			sum += hadoop.calculate(s.Settings, tree)
		}
		return sum
	})
}

// processCost runs fedq plan from a file to JSON. Its memory is the peak resident size.
func processCost(t *testing.T, name string, runs int) (c cost) {
	fedq, path := cluster.Binary(t), filepath.Join(t.TempDir(), "snapshot.json")
	must(t, os.WriteFile(path, snapshotFile(t, name), 0o600))
	c.time = median(0, runs, func() time.Duration {
		cmd, start := exec.Command(fedq, "plan", path, "-o", "json"), time.Now()
		must(t, cmd.Run())
		c.allocated = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
		return either(time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	})
	return c
}

func TestSpeed(t *testing.T) {
	if !*speed {
		t.Skip("skipping: give -speed to measure")
	}
	// A child's peak size starts from its parent's, so these go first.
	process, largeProcess := processCost(t, "usual", 7), processCost(t, "large", 1)
	hadoop := startHadoop(t)
	hadoopSingle, hadoopUsual := hadoopTime(t, hadoop, "single"), hadoopTime(t, hadoop, "usual")
	single, usual := calculateCost(t, parsed(t, "single"), gq.Stock), calculateCost(t, parsed(t, "usual"), gq.Federated)
	row := func(work string, c cost, ratio string, args ...any) {
		fmt.Printf("%-28s %7.1f ms %4.0f MB  %s\n", work, c.time.Seconds()*1000, c.allocated, fmt.Sprintf(ratio, args...))
	}
	over := func(a, b time.Duration) float64 { return float64(a) / float64(b) }
	fmt.Printf("%-28s %10s %7s  %s\n", "WORK", "TIME", "MEMORY", "RATIO (TARGET)")
	row("single, stock rules", single, "%.0f times faster than Hadoop's %v (200)", over(hadoopSingle, single.time), hadoopSingle.Round(time.Millisecond))
	row("usual", usual, "%.0f times faster than Hadoop's %v (20)", over(hadoopUsual, usual.time), hadoopUsual.Round(time.Millisecond))
	for _, name := range []string{"pinned", "flat", "usual --dominant"} {
		c := calculateCost(t, parsed(t, name), gq.Federated)
		row(name, c, "%.1f times usual (4)", over(c.time, usual.time))
	}
	live := calculateCost(t, asReported(t, parsed(t, "usual")), gq.Federated)
	row("usual, as agents report it", live, "%.1f times usual", over(live.time, usual.time))
	large := calculateCost(t, parsed(t, "large"), gq.Federated)
	row("large", large, "%.1f times usual (20), and %.1f times its memory (12)", over(large.time, usual.time), large.allocated/usual.allocated)
	row("fedq plan, usual", process, "%.1f times faster than Hadoop (5)", over(hadoopUsual, process.time))
	row("fedq plan, large", largeProcess, "(under 500 MB)")
}

// BenchmarkCalculate is for profiles.
func BenchmarkCalculate(b *testing.B) {
	for _, name := range []string{"single", "usual", "pinned", "flat", "usual --dominant", "large", "reported"} {
		b.Run(name, func(b *testing.B) {
			s, rules := parsed(b, strings.Replace(name, "reported", "usual", 1)), gq.Federated
			switch name {
			case "single":
				rules = gq.Stock
			case "reported":
				s = asReported(b, s)
			}
			b.ReportAllocs()
			start := spent(b)
			for b.Loop() {
				_, err := gq.Calculate(s, rules)
				must(b, err)
			}
			b.ReportMetric((spent(b)-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
