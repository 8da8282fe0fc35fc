package simulate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/sim"
)

// The defaults of applications.
const (
	defaultCheckpointTime = 5 * time.Second
	defaultIdleTimeout    = 10 * time.Second
)

// drawing makes a scenario's random choices.
type drawing struct {
	*workload
	random *rand.Rand
	tasks  int
}

func (s *Scenario) draw(seed uint64) (*workload, error) {
	rm := s.ResourceManager
	w := &workload{
		config: s.config, stock: s.stockSettings(), subClusters: s.subClusters, jobs: slices.Clone(s.replayed),
		warmUp: s.WarmUp.value(), measured: s.Duration.value(), globalMaxima: rm.Maxima == "global",
		rm: sim.Config{
			Heartbeat: rm.Heartbeat.value(), AssignmentsPerHeartbeat: rm.AssignmentsPerHeartbeat,
			StrictContracts: rm.Contracts == "strict", Limits: map[globalqueue.QueuePath]sim.Limits{},
		},
	}
	for path, limits := range rm.Limits {
		w.rm.Limits[path] = sim.Limits(limits)
	}
	d := &drawing{workload: w, random: rand.New(rand.NewPCG(seed, 0))}
	if s.Bursts != nil {
		if err := d.bursts(s.Bursts); err != nil {
			return nil, fmt.Errorf("%s: bursts: %w", s.Name, err)
		}
	}
	for i, row := range s.Jobs {
		home, _ := s.home(row.SubCluster) // It has been checked.
		if err := inItem("jobs", i, d.listed(row, home)); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if s.Start == "fair" {
		return w, w.startFair()
	}
	return w, nil
}

// count refuses a workload that would not fit in memory, before it is made.
func (d *drawing) count(tasks float64) error {
	if float64(d.tasks)+tasks > maxTasks {
		return fmt.Errorf("past the limit of %d tasks in a run", maxTasks)
	}
	d.tasks += int(tasks)
	return nil
}

// pause returns the time to the next of some random arrivals.
func (d *drawing) pause(mean float64) time.Duration {
	return time.Duration(min(d.random.ExpFloat64()*mean, float64(sim.Forever)))
}

// around returns a time that is up to spread, as a fraction, away from mean.
func (d *drawing) around(mean time.Duration, spread float64) time.Duration {
	if mean == sim.Forever {
		return mean
	}
	return time.Duration(float64(mean) * (1 + spread*(2*d.random.Float64()-1)))
}

func (d *drawing) listed(row jobRow, home int) error {
	if row.Every == 0 {
		return d.addListed(row, home, job{at: row.At.value(), until: row.Until.value()})
	}
	last := min(cmp.Or(row.Until.value(), d.end()), d.end())
	for at := row.At.value() + d.pause(float64(row.Every)); at < last; at += d.pause(float64(row.Every)) {
		if err := d.addListed(row, home, job{at: at}); err != nil {
			return err
		}
	}
	return nil
}

func (d *drawing) addListed(row jobRow, home int, j job) error {
	application := row.apply(sim.Job{
		Queue: row.Queue, User: row.User, Priority: row.Priority, Master: row.Master.resources(), Repeat: row.Repeat, Started: row.Running,
	})
	for priority, kind := range row.Tasks {
		if err := d.count(float64(kind.Count)); err != nil {
			return err
		}
		group := sim.Group{Name: fmt.Sprint(priority), Priority: priority, Partition: kind.Partition, Size: kind.Size.resources(), Strict: kind.Strict}
		application.Groups = append(application.Groups, group)
		var places []node
		if kind.Prefers != "" {
			places = slices.DeleteFunc(slices.Clone(d.subClusters[home].nodes), func(n node) bool { return n.Partition != kind.Partition })
		}
		for range kind.Count {
			task := sim.Task{
				Group: group.Name, Duration: d.around(kind.Duration.value(), kind.Spread),
				Reducer: kind.Reducer, Stage: kind.Stage, Delay: kind.Delay.value(),
			}
			if places != nil {
				place := places[d.random.IntN(len(places))]
				if task.Rack = place.Rack; kind.Prefers == "host" {
					task.Host = place.ID
				}
			}
			application.Tasks = append(application.Tasks, task)
		}
	}
	j.parts = []part{{home, application}}
	d.jobs = append(d.jobs, j)
	return nil
}

func (b behaviour) apply(j sim.Job) sim.Job {
	if b.Answer != "noop" {
		j.Answer = sim.Answer(b.Answer)
	}
	j.CheckpointTime = b.CheckpointTime.or(defaultCheckpointTime)
	if s := b.Session; s != nil {
		j.Session = &sim.Session{
			LocalityDelay: s.LocalityDelay.value(), NoRackReuse: s.NoRackReuse, NoAnyReuse: s.NoAnyReuse,
			IdleTimeout: s.IdleTimeout.or(defaultIdleTimeout), MinimumHeld: s.MinimumHeld,
		}
	}
	return j
}

// A burst asks for between these multiples of its leaf's guarantee, and its tasks are within taskSpread of the mean.
const (
	smallestBurst, largestBurst = 1.0, 3.0
	taskSpread                  = 0.5
	heaviestWeight              = 10
)

// bursts gives each leaf one container size and a few home sub-clusters, and work in proportion to its guarantee.
func (d *drawing) bursts(b *burstsSection) error {
	if b.Leaves > 0 {
		d.config.Queues = slices.Clone(d.config.Queues)
		for i := range d.config.Queues {
			d.config.Queues[i].Capacity = globalqueue.Share(fmt.Sprintf("%dw", 1+d.random.IntN(heaviestWeight)))
		}
	}
	shares, _, err := d.shares(0)
	if err != nil {
		return err
	}
	meanPause := (smallestBurst + largestBurst) / 2 * float64(b.MeanTask) / b.Load
	for _, share := range shares {
		if share.Partition != "" || share.Guaranteed.Memory == 0 {
			continue
		}
		source := burstSource{b, share, b.Sizes[d.random.IntN(len(b.Sizes))].resources(), d.random.Perm(len(d.subClusters))}
		if b.Constant {
			err = d.addBurst(source, 0, b.Load)
		}
		for at := d.pause(meanPause); !b.Constant && err == nil && at < d.end(); at += d.pause(meanPause) {
			err = d.addBurst(source, at, smallestBurst+(largestBurst-smallestBurst)*d.random.Float64())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type burstSource struct {
	*burstsSection
	share globalqueue.QueueShare
	size  globalqueue.Resources
	homes []int
}

func (d *drawing) addBurst(source burstSource, at time.Duration, guarantees float64) error {
	tasks := max(math.Round(guarantees*float64(source.share.Guaranteed.Memory)/float64(source.size.Memory)), 1)
	if err := d.count(tasks); err != nil {
		return err
	}
	total := 0.0
	for _, share := range source.Homes {
		total += share
	}
	j := job{at: at}
	sofar, given := 0.0, 0
	for i, share := range source.Homes {
		sofar += share
		count := int(math.Round(tasks*sofar/total)) - given
		if given += count; count == 0 {
			continue
		}
		application := source.apply(sim.Batch(source.share.Path, count, source.size, 0))
		application.Repeat = source.Constant
		for t := range application.Tasks {
			application.Tasks[t].Duration = d.around(source.MeanTask.value(), taskSpread)
			application.Tasks[t].Reducer = application.Answer == sim.Checkpoint
		}
		j.parts = append(j.parts, part{source.homes[i], application})
	}
	d.jobs = append(d.jobs, j)
	return nil
}
