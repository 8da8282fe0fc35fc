package simulate

import (
	"cmp"
	"slices"
	"time"

	"fedq/globalqueue"
	"fedq/subcluster/sim"
)

type cellName struct {
	subCluster globalqueue.SubClusterID
	leaf
}

// startFair has the jobs of time 0 hold their fair shares from the start, in whole containers. Of all fair states
// it takes the one nearest to what each RM would have reached alone. Each task is at a random point of its run.
func (w *drawing) startFair() error {
	var parts []*part
	for i := range w.jobs {
		if j := &w.jobs[i]; j.at == 0 {
			j.parts = slices.Clone(j.parts)
			for p := range j.parts {
				parts = append(parts, &j.parts[p])
			}
		}
	}
	held := map[cellName]globalqueue.Resources{}
	for _, pass := range []struct {
		rules           globalqueue.Rules
		wholeContainers bool
	}{{globalqueue.Stock, false}, {globalqueue.Federated, false}, {globalqueue.Federated, true}} {
		snapshot := w.snapshotOf(parts, held, pass.wholeContainers)
		snapshot.Settings.BalanceSurplus = true
		plan, err := globalqueue.Calculate(snapshot, pass.rules)
		if err != nil {
			return err
		}
		for _, target := range plan.Targets {
			held[cellName{target.SubCluster, leaf{Queue: target.Queue, Partition: target.Partition}}] = target.Ideal
		}
	}
	for _, p := range parts {
		name, size := w.cellOf(p), p.Groups[0].Size
		p.Started = min(int(held[name].Sub(p.Master).Memory/size.Memory), p.firstWave())
		held[name] = held[name].Sub(p.Master).Sub(size.Times(int64(p.Started)))
		p.Tasks = slices.Clone(p.Tasks)
		for i := range p.Tasks {
			if task := &p.Tasks[i]; task.Duration < sim.Forever {
				task.Elapsed = time.Duration(w.random.Int64N(int64(task.Duration)))
			}
		}
	}
	// Large containers choose nodes first, since small ones fit in what they leave.
	slices.SortStableFunc(w.jobs, func(a, b job) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(b.parts[0].Groups[0].Size.Memory, a.parts[0].Groups[0].Size.Memory))
	})
	return nil
}

func (w *workload) cellOf(p *part) cellName {
	return cellName{w.subClusters[p.subCluster].id, leaf{Queue: p.Queue, Partition: p.Groups[0].Partition}}
}

// firstWave counts the tasks of the first group that are ready at once.
func (p *part) firstWave() int {
	count := 0
	for _, task := range p.Tasks {
		if task.Group == p.Groups[0].Name && task.Stage == p.Tasks[0].Stage && task.Delay == 0 {
			count++
		}
	}
	return count
}

// snapshotOf returns the federation with the parts' demand, of which held is running. In whole containers, the
// plan pools the fractions that a queue would otherwise lack in each of its sub-clusters.
func (w *workload) snapshotOf(parts []*part, held map[cellName]globalqueue.Resources, wholeContainers bool) globalqueue.Snapshot {
	snapshot := w.emptySnapshot(0)
	demand := map[cellName]globalqueue.Resources{}
	for _, p := range parts {
		demand[w.cellOf(p)] = demand[w.cellOf(p)].Add(p.Master).Add(p.Groups[0].Size.Times(int64(p.firstWave())))
	}
	for _, p := range parts {
		name, cluster := w.cellOf(p), &snapshot.SubClusters[p.subCluster]
		if wanted, open := demand[name]; open {
			delete(demand, name)
			cell := globalqueue.Cell{Queue: name.Queue, Partition: name.Partition, Used: held[name]}
			if size := p.Groups[0].Size; wholeContainers {
				cell.Used, cell.Next, cell.Largest = size.Times(cell.Used.Memory/size.Memory), size, size
			}
			cell.Pending = wanted.Sub(cell.Used)
			cluster.Cells = append(cluster.Cells, cell)
		}
	}
	return snapshot
}
