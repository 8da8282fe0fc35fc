package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/sim"
	"fedq/subcluster/yarn"
)

// defaultTaskTime is the longest that a replayed task runs. An RM's history does not say.
const defaultTaskTime = 10 * time.Minute

// replay turns the applications that RMs remember into jobs.
type replay struct {
	*Scenario
	leafPaths map[globalqueue.QueuePath]bool
	submitted []time.Time // of each job
	lastEnd   time.Time
	seen      map[string]bool
	tasks     float64
	unusable  int
}

func (s *Scenario) readHistory() error {
	if len(s.History) == 0 {
		return nil
	}
	r := &replay{Scenario: s, leafPaths: s.leaves(), seen: map[string]bool{}}
	for i, row := range s.History {
		if err := inItem("history", i, r.read(row)); err != nil {
			return err
		}
	}
	if len(s.replayed) == 0 {
		return errors.New("history: apps: no application there shows when it started and what it used (memorySeconds)")
	}
	if r.unusable > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%d of %d applications show no start or no use of memory, and are left out.", r.unusable, len(r.seen)))
	}
	first := slices.MinFunc(r.submitted, time.Time.Compare)
	for i, at := range r.submitted {
		s.replayed[i].at = at.Sub(first)
	}
	if span := r.lastEnd.Sub(first); s.Duration == 0 {
		if span > maxDuration {
			return fmt.Errorf("duration: the history spans more than the limit of %v; say how much of it to run", maxDuration)
		}
		// A tenth more lets jobs end that are a little slower than they were.
		s.Duration = duration(max(span+span/10-s.WarmUp.value(), 0).Truncate(time.Second) + time.Minute)
	}
	return nil
}

func (r *replay) read(row historyRow) error {
	home, err := r.home(row.SubCluster)
	if row.Container != nil {
		err = cmp.Or(err, row.Container.check("container"))
	}
	if err := cmp.Or(err, row.check(),
		require(row.Apps != "", "apps", "name a saved reply to /ws/v1/cluster/apps"),
		require(row.TaskTime == 0 || row.TaskTime.value() >= time.Second, "task_time", "must be 1s or more"),
		require(row.OtherQueue == "" || r.leafPaths[row.OtherQueue], "other_queue", fmt.Sprintf("%.200q is not a leaf queue", row.OtherQueue)),
	); err != nil {
		return err
	}
	source, err := os.Open(r.path(row.Apps))
	if err != nil {
		return fmt.Errorf("apps: %w", err)
	}
	defer source.Close()
	applications, err := yarn.ReadApplications(source)
	if err != nil {
		return fmt.Errorf("apps: %q: %w", row.Apps, err)
	}
	for _, application := range applications {
		// Replies saved at different times overlap.
		if key := fmt.Sprint(home, application.ID); !r.seen[key] {
			r.seen[key] = true
			if err := r.add(application, row, home); err != nil {
				return fmt.Errorf("apps: %q: application %.80q: %w", row.Apps, application.ID, err)
			}
		}
	}
	return nil
}

// add replays an application as waves of equal tasks, as wide as it was on average and with the same work in all.
func (r *replay) add(application yarn.Application, row historyRow, home int) error {
	runtime := application.Elapsed
	if application.Launched.After(application.Submitted) {
		runtime -= application.Launched.Sub(application.Submitted)
	}
	work := float64(application.MemorySeconds)
	if work == 0 {
		work = float64(application.Allocated.Memory) * runtime.Seconds()
	}
	if work <= 0 || runtime <= 0 || application.Submitted.IsZero() {
		r.unusable++
		return nil
	}
	queue, err := r.leafFor(application.Queue, row.OtherQueue)
	if err != nil {
		return err
	}
	var largest int64
	for _, n := range r.subClusters[home].nodes {
		if n.Partition == application.Partition {
			largest = max(largest, n.Size.Memory)
		}
	}
	if largest == 0 {
		return fmt.Errorf("it ran in partition %.40q, in which the sub-cluster has no nodes", application.Partition)
	}
	size := containerOf(application, row)
	size.Memory = min(size.Memory, largest)
	width := max(math.Round(work/runtime.Seconds()/float64(size.Memory)), 1)
	waves := math.Ceil(runtime.Seconds() / cmp.Or(row.TaskTime.value(), defaultTaskTime).Seconds())
	if r.tasks += width * waves; r.tasks > maxTasks {
		return fmt.Errorf("past the limit of %d tasks in a run; raise task_time or container, or use less history", maxTasks)
	}
	each := time.Duration(work / float64(size.Memory) / (width * waves) * float64(time.Second))
	replayed := row.apply(sim.Batch(queue, int(width*waves), size, max(each, time.Millisecond)))
	replayed.User, replayed.Priority, replayed.Groups[0].Partition = application.User, application.Priority, application.Partition
	for i := range replayed.Tasks {
		replayed.Tasks[i].Stage, replayed.Tasks[i].Reducer = i/int(width), replayed.Answer == sim.Checkpoint
	}
	r.replayed, r.submitted = append(r.replayed, job{parts: []part{{home, replayed}}}), append(r.submitted, application.Submitted)
	if end := application.Submitted.Add(application.Elapsed); end.After(r.lastEnd) {
		r.lastEnd = end
	}
	return nil
}

// containerOf estimates an application's container: what it holds on average if it still runs, or else its memory
// for one core.
func containerOf(application yarn.Application, row historyRow) globalqueue.Resources {
	const leastMemory = 1024 // YARN's default minimum allocation
	memory := int64(leastMemory)
	switch {
	case row.Container != nil:
		return row.Container.resources()
	case application.Containers > 0 && application.Allocated.Memory > 0:
		memory = application.Allocated.Memory / int64(application.Containers)
	case application.VCoreSeconds > 0:
		memory = application.MemorySeconds / application.VCoreSeconds
	}
	return globalqueue.Resources{Memory: max((memory+leastMemory/2)/leastMemory, 1) * leastMemory, VCores: 1}
}

// leafFor finds a queue by its path or its short name. One that an RM created on the fly is added to the tree.
func (r *replay) leafFor(name string, other globalqueue.QueuePath) (globalqueue.QueuePath, error) {
	path := globalqueue.QueuePath(name)
	if r.leafPaths[path] {
		return path, nil
	}
	matches := slices.DeleteFunc(slices.Sorted(maps.Keys(r.leafPaths)), func(p globalqueue.QueuePath) bool {
		return !strings.HasSuffix(string(p), "."+name)
	})
	if len(matches) == 1 {
		return matches[0], nil
	}
	for _, queue := range r.config.Queues {
		if template := queue.AutoCreate; template != nil && queue.Path == parentOf(path) {
			r.config.Queues = append(r.config.Queues, globalqueue.Queue{
				Path: path, Capacity: cmp.Or(template.Capacity, "1w"), Maximum: template.Maximum, Partitions: template.Partitions,
			})
			r.leafPaths[path] = true
			return path, nil
		}
	}
	switch {
	case other != "":
		return other, nil
	case len(matches) > 1:
		return "", fmt.Errorf("queue %.200q may be %s or %s; set other_queue", name, matches[0], matches[1])
	}
	return "", fmt.Errorf("queue %.200q is not a leaf of the tree; add it, or set other_queue", name)
}
