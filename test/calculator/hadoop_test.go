package calculator

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gq "fedq/globalqueue"
	"fedq/test/internal/hadoop"
)

// stockCalculator is a JVM that runs Hadoop's calculator.
type stockCalculator struct {
	t   *testing.T
	in  *bufio.Writer
	out *bufio.Reader
}

func startHadoop(t *testing.T) *stockCalculator {
	hadoop.Require(t)
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS("hadoop")))
	build := exec.Command("mvn", "--batch-mode", "--quiet", "compile", "dependency:build-classpath")
	build.Dir, build.Env = folder, append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("mvn: %v\n%s", err, output)
	}
	jars, err := os.ReadFile(filepath.Join(folder, "target", "classpath"))
	must(t, err)
	classes := filepath.Join(folder, "target", "classes")
	java := exec.Command("java", "-Xmx1g", "-cp", classes+string(filepath.ListSeparator)+string(jars),
		"org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.StockCalculator")
	var log bytes.Buffer
	java.Stderr = &log
	in, err := java.StdinPipe()
	must(t, err)
	out, err := java.StdoutPipe()
	must(t, err)
	must(t, java.Start())
	t.Cleanup(func() {
		in.Close()
		_, _ = io.Copy(io.Discard, out)
		if err := java.Wait(); err != nil {
			t.Errorf("java: %v\n%s", err, &log)
		}
	})
	return &stockCalculator{t, bufio.NewWriter(in), bufio.NewReader(out)}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// localQueue is a queue of one sub-cluster, in memory, with what Hadoop makes of it.
type localQueue struct {
	path                        gq.QueuePath
	parent                      *localQueue
	children                    []*localQueue
	guarantee, maximum          int64
	priority                    int
	disabled                    bool
	used, pending, reserved     int64
	ideal, preempt, untouchable int64
}

// localTree is the tree that a sub-cluster's own ResourceManager would have, parents first. It works the shares out
// from the percentages by itself.
func localTree(t *testing.T, config gq.Config, subCluster gq.SubCluster) []*localQueue {
	size := subCluster.Capacity.Memory
	tree := []*localQueue{{path: "root", guarantee: size, maximum: size}}
	byPath := map[gq.QueuePath]*localQueue{"root": tree[0]}
	exact := map[*localQueue][2]float64{tree[0]: {float64(size), float64(size)}}
	percent := func(share gq.Share) float64 {
		value := 100.0
		if share != "" {
			_, err := fmt.Sscan(strings.TrimSuffix(string(share), "%"), &value)
			must(t, err)
		}
		return value / 100
	}
	for _, queue := range config.Queues {
		parent := byPath[queue.Path[:strings.LastIndexByte(string(queue.Path), '.')]]
		shares := [2]float64{exact[parent][0] * percent(queue.Capacity), exact[parent][1] * percent(queue.Maximum)}
		q := &localQueue{
			path: queue.Path, parent: parent, guarantee: int64(shares[0] + 1e-6), maximum: int64(shares[1] + 1e-6),
			priority: queue.Priority, disabled: parent.disabled,
		}
		if queue.PreemptionDisabled != nil {
			q.disabled = *queue.PreemptionDisabled
		}
		tree, parent.children, byPath[q.path], exact[q] = append(tree, q), append(parent.children, q), q, shares
	}
	for _, cell := range subCluster.Cells {
		leaf := byPath[cell.Queue]
		leaf.pending, leaf.reserved = cell.Pending.Memory, cell.Reserved.Memory
		for q := leaf; q != nil; q = q.parent {
			q.used += cell.Used.Memory
		}
	}
	return tree
}

// calculate fills in Hadoop's results, and returns how long its calculator took.
func (c *stockCalculator) calculate(settings gq.Settings, tree []*localQueue) (took time.Duration) {
	fmt.Fprintln(c.in, len(tree), settings.BalanceSurplus, settings.MaxIgnoredOverCapacity,
		settings.NaturalTerminationFactor, settings.TotalPreemptionPerRound)
	for _, q := range tree {
		fmt.Fprintln(c.in, q.path, q.guarantee, q.maximum, q.priority, q.disabled, q.used, q.pending, q.reserved)
	}
	must(c.t, c.in.Flush())
	var ofProcessor time.Duration
	_, err := fmt.Fscanln(c.out, &took, &ofProcessor)
	if must(c.t, err); *processorTime {
		took = ofProcessor
	}
	for _, q := range tree {
		_, err := fmt.Fscanln(c.out, &q.ideal, &q.preempt, &q.untouchable)
		must(c.t, err)
	}
	return took
}
