package format

import (
	"strings"

	"fedq/globalqueue"
)

// ParseSnapshot reads and validates a snapshot.
func ParseSnapshot(data []byte) (globalqueue.Snapshot, error) {
	file := snapshotFile{Config: newConfigFile()}
	if err := Decode(data, &file); err != nil {
		return globalqueue.Snapshot{}, err
	}
	snapshot := globalqueue.Snapshot{
		Config:      file.Config.config(),
		SubClusters: convert(file.SubClusters, (*subClusterRow).subCluster),
		Previous:    file.Previous.plan(),
	}
	if err := snapshot.Validate(); err != nil {
		return globalqueue.Snapshot{}, err
	}
	return snapshot, nil
}

// MarshalSnapshot writes everything that the calculator reads. Of the previous plan, that is the targets.
// A file cannot put usage on a parent, so a sub-cluster's leaf root.a that is a parent in the tree is written as
// root.a(leaf), which the tree lacks and which is therefore planned alike.
func MarshalSnapshot(snapshot globalqueue.Snapshot, syntax Syntax) ([]byte, error) {
	var w writer
	w.config(snapshot.Config)
	rowOf := cellRowsUnder(snapshot.Queues)
	w.open("subclusters", '[')
	for _, s := range snapshot.SubClusters {
		w.open("", '{')
		writeField(&w, "id", s.ID)
		writeField(&w, "capacity", amounts(s.Capacity))
		if len(s.Partitions) > 0 {
			writeField(&w, "partitions", convertValues(s.Partitions, func(r globalqueue.Resources) amounts { return amounts(r) }))
		}
		if s.Draining {
			writeField(&w, "draining", true)
		}
		writeRows(&w, "queues", s.Cells, rowOf)
		w.close('}')
	}
	w.close(']')
	if snapshot.Previous != nil {
		w.open("previous", '{')
		writeRows(&w, "targets", snapshot.Previous.Targets, newTargetRow)
		w.close('}')
	}
	return w.finish(syntax)
}

type snapshotFile struct {
	Config      configFile      `json:",inline"`
	SubClusters []subClusterRow `json:"subclusters"`
	Previous    *planFile       `json:"previous"`
}

type subClusterRow struct {
	ID         word                              `json:"id"`
	Capacity   amounts                           `json:"capacity"`
	Partitions map[globalqueue.Partition]amounts `json:"partitions"`
	Draining   flag                              `json:"draining"`
	Queues     []cellRow                         `json:"queues"`
}

func (r *subClusterRow) subCluster() globalqueue.SubCluster {
	return globalqueue.SubCluster{
		ID:         globalqueue.SubClusterID(r.ID),
		Capacity:   r.Capacity.resources(),
		Partitions: convertValues(r.Partitions, amounts.resources),
		Cells:      convert(r.Queues, (*cellRow).cell),
		Draining:   bool(r.Draining),
	}
}

func (a amounts) resources() globalqueue.Resources { return globalqueue.Resources(a) }

type cellRow struct {
	Path      word    `json:"path"`
	Partition word    `json:"partition,omitzero"`
	Used      amounts `json:"used"`
	Pending   amounts `json:"pending"`
	Reserved  amounts `json:"reserved,omitzero"`
	Protected amounts `json:"protected,omitzero"`
	Next      amounts `json:"next,omitzero"`
	Largest   amounts `json:"largest,omitzero"`
}

func newCellRow(c *globalqueue.Cell) cellRow {
	return cellRow{
		word(c.Queue), word(c.Partition),
		amounts(c.Used), amounts(c.Pending), amounts(c.Reserved), amounts(c.Protected), amounts(c.Next), amounts(c.Largest),
	}
}

// cellRowsUnder returns a newCellRow that keeps cells off the tree's parents.
func cellRowsUnder(tree []globalqueue.Queue) func(*globalqueue.Cell) cellRow {
	parents := map[globalqueue.QueuePath]bool{}
	for _, queue := range tree {
		parents[queue.Path[:max(strings.LastIndexByte(string(queue.Path), '.'), 0)]] = true
		if queue.AutoCreate != nil {
			parents[queue.Path] = true
		}
	}
	return func(c *globalqueue.Cell) cellRow {
		row := newCellRow(c)
		if parents[c.Queue] {
			row.Path += "(leaf)"
		}
		return row
	}
}

func (r *cellRow) cell() globalqueue.Cell {
	return globalqueue.Cell{
		Queue: globalqueue.QueuePath(r.Path), Partition: globalqueue.Partition(r.Partition),
		Used: r.Used.resources(), Pending: r.Pending.resources(), Reserved: r.Reserved.resources(),
		Protected: r.Protected.resources(), Next: r.Next.resources(), Largest: r.Largest.resources(),
	}
}
