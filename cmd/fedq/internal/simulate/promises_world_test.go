package simulate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"fedq/globalqueue"
)

// lastArrival is when demand stops changing. Tasks never end, so all that follows is preemption's doing.
const lastArrival = 90 * time.Second

// world is a random federation.
type world struct {
	setup
	random *rand.Rand
	// plain means that any container can stand in for any other, so a guarantee is a matter of amounts alone.
	plain, gpus, labelled bool
	leaves, limits        []string
	// dynamic is a parent whose leaves the planners know only from reports, or empty.
	dynamic globalqueue.QueuePath
	// delay is added to every job's arrival.
	delay time.Duration
}

func (w *world) oneIn(n int) bool { return !w.plain && w.random.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func randomWorld(seed uint64) *world { return delayedWorld(seed, 0) }

func delayedWorld(seed uint64, delay time.Duration) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 13)), delay: delay}
	w.plain = w.random.IntN(4) == 0
	w.gpus, w.labelled = w.oneIn(3), w.oneIn(5)
	if w.settings = "total_preemption_per_round: " + pick(w, "0.1", "1"); w.gpus {
		w.settings += ", calculator: dominant"
	}
	w.addChildren("root", 3)
	ids := []string{"east", "west", "north"}[:pick(w, 1, 1, 2, 3)]
	for _, id := range ids {
		w.addSubCluster(id)
	}
	for _, leaf := range w.leaves {
		if w.oneIn(10) {
			w.limits = append(w.limits, fmt.Sprintf("%s: {user_limit_factor: %v}", leaf, pick(w, 0.5, 1, 2)))
		}
		busy := w.random.IntN(4) > 0 || globalqueue.QueuePath(leaf).Parent() == w.dynamic
		for i := 0; busy && i <= w.random.IntN(3); i++ {
			w.addJob(leaf, pick(w, ids...))
		}
	}
	if len(w.jobs) == 0 {
		w.addJob(w.leaves[0], ids[0])
	}
	w.more = "resource_manager: {limits: {" + strings.Join(w.limits, ", ") + "}}"
	return w
}

func (w *world) addChildren(parent string, levels int) {
	weights := make([]int, 2+w.random.IntN(2))
	for i := range weights {
		weights[i] = 1 + w.random.IntN(5)
	}
	if parent != "root" && w.dynamic == "" && w.oneIn(4) {
		w.dynamic, levels, weights = globalqueue.QueuePath(parent), 1, slices.Repeat([]int{1}, len(weights))
	}
	total := 0
	for _, weight := range weights {
		total += weight
	}
	for i, weight := range weights {
		path := fmt.Sprintf("%s.%c", parent, 'a'+i)
		row := fmt.Sprintf("path: %s, capacity: %dw", path, weight)
		if w.labelled {
			row += fmt.Sprintf(", partitions: {fast: {capacity: %dw}}", weight)
		}
		if share := 100 * weight / total; globalqueue.QueuePath(parent) != w.dynamic && w.oneIn(5) {
			row += fmt.Sprintf(", maximum: %d%%", share+1+w.random.IntN(100-share))
		}
		if globalqueue.QueuePath(parent) != w.dynamic && w.oneIn(8) {
			row += ", priority: 1"
		}
		if w.queues = append(w.queues, "{"+row+"}"); levels > 1 && w.random.IntN(5) < levels {
			w.addChildren(path, levels-1)
		} else {
			w.leaves = append(w.leaves, path)
		}
	}
}

func (w *world) addSubCluster(id string) {
	row := func(count, gb, gpus int, more string) string {
		return fmt.Sprintf("{count: %d, size: {memory: %d, vcores: %d, yarn.io/gpu: %d}, %s}", count**worldScale, gb*1024, gb, gpus, more)
	}
	rows := []string{row(2+w.random.IntN(5), 16, 0, "racks: 2")}
	if w.oneIn(2) {
		rows = append(rows, row(1+w.random.IntN(3), pick(w, 8, 24, 32), 0, ""))
	}
	if w.gpus {
		rows = append(rows, row(1+w.random.IntN(3), 32, pick(w, 4, 8), ""))
	}
	if w.labelled {
		rows = append(rows, row(2+w.random.IntN(2), 16, 0, "partition: fast"))
	}
	w.clusters = append(w.clusters, fmt.Sprintf("{id: %s, nodes: [%s]}", id, strings.Join(rows, ", ")))
}

func (w *world) addJob(leaf, cluster string) {
	gb, gpus, ofJob, ofTasks := 2, 0, "", ""
	if !w.plain {
		gb = pick(w, 1, 1, 2, 2, 3, 4, 4, 8, 16)
	}
	switch {
	case w.gpus && w.oneIn(2):
		gpus = pick(w, 1, 1, 2, 4)
	case w.labelled && w.oneIn(3):
		ofTasks = "partition: fast"
	case w.oneIn(8):
		ofTasks = "strict: true, prefers: " + pick(w, "host", "rack")
	}
	if w.oneIn(4) {
		ofJob = "master: {memory: 1024, vcores: 1}, "
	}
	w.jobs = append(w.jobs, fmt.Sprintf("{queue: %s, subcluster: %s, at: %v, %stasks: [{count: %d, size: {memory: %d, vcores: 1, yarn.io/gpu: %d}, duration: forever, %s}]}",
		leaf, cluster, pick(w, 0, lastArrival/2, lastArrival)+w.delay, ofJob, (1+w.random.IntN(96)/gb)**worldScale, gb*1024, gpus, ofTasks))
}

// plannersTree leaves the dynamic leaves to be made from reports.
func (w *world) plannersTree(config globalqueue.Config) globalqueue.Config {
	config.Queues = slices.DeleteFunc(slices.Clone(config.Queues), func(q globalqueue.Queue) bool { return q.Path.Parent() == w.dynamic })
	for i, queue := range config.Queues {
		if queue.Path == w.dynamic {
			config.Queues[i].AutoCreate = &globalqueue.Template{Capacity: "1w", Partitions: map[globalqueue.Partition]globalqueue.PartitionShare{"fast": {Capacity: "1w"}}}
		}
	}
	return config
}
