package globalqueue

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	errTooManyResources  = fmt.Errorf("past the limit of %d resources", MaxResources)
	errTooManyPartitions = fmt.Errorf("past the limit of %d partitions", MaxPartitions)
	errTooManyCells      = fmt.Errorf("past the limit of %d cells (queues in sub-clusters)", MaxCells)
	errAmountTooLarge    = fmt.Errorf("past the limit of %d on an amount", int64(MaxAmount))
	errListedTwice       = errors.New("listed twice")
)

// Validate returns an error that names the sub-cluster, queue and field at fault, or the limit that is passed.
// It is stricter than Calculate in one way: it refuses a cell on a parent queue.
func (s Snapshot) Validate() error {
	in, err := readSnapshot(s)
	if err != nil {
		return err
	}
	for place, cells := range in.cells {
		for _, c := range cells {
			if in.tree.source[c.queue] != nil && !in.tree.leaf[c.queue] {
				return fmt.Errorf("sub-cluster %q: queue %q: path: a parent queue holds nothing itself; list its leaves",
					in.subClusters[place%len(in.subClusters)].ID, c.Queue)
			}
		}
	}
	return nil
}

// Validate returns an error that names the queue and field at fault, or the limit that is passed. Whether the
// tree has its queues plays no part.
func (s SubCluster) Validate() error {
	_, err := readSnapshot(Snapshot{Config: Config{Settings: DefaultSettings()}, SubClusters: []SubCluster{s}})
	return err
}

// vocabulary gathers the resources and partitions that a snapshot names, while it checks the amounts.
type vocabulary struct {
	resources  []string
	partitions []Partition
}

func (v *vocabulary) addPartition(partition Partition) error {
	if partition == "" || slices.Contains(v.partitions, partition) {
		return nil
	}
	if v.partitions = append(v.partitions, partition); len(v.partitions) > MaxPartitions {
		return errTooManyPartitions
	}
	return checkName(partition)
}

// plain reports whether r is valid, and has only the resources that every vocabulary has.
func (r *Resources) plain() bool {
	return uint64(r.Memory) <= MaxAmount && uint64(r.VCores) <= MaxAmount && r.others == ""
}

func (v *vocabulary) addAmounts(r Resources) error {
	for name, amount := range r.All() {
		if !slices.Contains(v.resources, name) {
			if err := checkResourceName(name); err != nil {
				return err
			}
			if v.resources = append(v.resources, name); len(v.resources) > MaxResources {
				return errTooManyResources
			}
		}
		if amount < 0 {
			return fmt.Errorf("%s: %d is negative", name, amount)
		}
		if amount > MaxAmount {
			return fmt.Errorf("%s: %d is %w", name, amount, errAmountTooLarge)
		}
	}
	return nil
}

func (v *vocabulary) addSubCluster(s *SubCluster) error {
	if err := checkName(s.ID); err != nil {
		return fmt.Errorf("id: %w", err)
	}
	if err := v.addAmounts(s.Capacity); err != nil {
		return fmt.Errorf("capacity: %w", err)
	}
	for _, partition := range slices.Sorted(maps.Keys(s.Partitions)) {
		if partition == "" {
			return errors.New("partitions: the default partition's size belongs in capacity")
		}
		if err := v.addPartition(partition); err != nil {
			return fmt.Errorf("partitions: %w", err)
		}
		if err := v.addAmounts(s.Partitions[partition]); err != nil {
			return fmt.Errorf("%s%w", inPartition(partition), err)
		}
	}
	for i := range s.Cells {
		if err := v.addCell(&s.Cells[i]); err != nil {
			return fmt.Errorf("queue %q: %w", clip(s.Cells[i].Queue), err)
		}
	}
	return nil
}

var cellFields = [...]string{"used", "pending", "reserved", "protected", "next", "largest"}

func (v *vocabulary) addCell(c *Cell) error {
	if err := v.addPartition(c.Partition); err != nil {
		return fmt.Errorf("partition: %w", err)
	}
	for i, amounts := range [...]*Resources{&c.Used, &c.Pending, &c.Reserved, &c.Protected, &c.Next, &c.Largest} {
		if amounts.plain() {
			continue
		}
		if err := v.addAmounts(*amounts); err != nil {
			return fmt.Errorf("%s%s: %w", inPartition(c.Partition), cellFields[i], err)
		}
	}
	if !c.Reserved.IsZero() && !c.Reserved.Fits(c.Used) {
		return fmt.Errorf("%sreserved: %v is more than used, %v, which includes it", inPartition(c.Partition), c.Reserved, c.Used)
	}
	if !c.Protected.IsZero() && !c.Protected.Fits(c.Used) {
		return fmt.Errorf("%sprotected: %v is more than used, %v, which includes it", inPartition(c.Partition), c.Protected, c.Used)
	}
	return nil
}

func checkPath(path QueuePath) error {
	if path != rootPath && !strings.HasPrefix(string(path), "root.") {
		return errors.New(`path: give the full path, which begins with "root."`)
	}
	depth, plain := 0, true
	for i := range len(path) {
		switch b := path[i]; {
		case b == '.':
			if depth++; i+1 == len(path) || path[i+1] == '.' {
				return errors.New("path: has an empty name")
			}
		case b <= ' ' || b > '~':
			plain = false
		}
	}
	if depth > MaxDepth {
		return fmt.Errorf("path: %d levels are past the limit of %d on depth", depth, MaxDepth)
	}
	if len(path) > maxPathLength {
		return fmt.Errorf("path: past the limit of %d bytes", maxPathLength)
	}
	if !plain {
		for name := range strings.SplitSeq(string(path), ".") {
			if err := checkName(name); err != nil {
				return fmt.Errorf("path: %w", err)
			}
		}
	}
	return nil
}

// checkName keeps out of names whatever would be invisible, or would act on a terminal.
func checkName[Name ~string](name Name) error {
	text := string(name)
	switch {
	case text == "":
		return errors.New("a name is missing")
	case len(text) > maxNameLength:
		return fmt.Errorf("%q is past the limit of %d bytes", clip(text), maxNameLength)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%q has a character that cannot be printed", text)
	case strings.TrimSpace(text) != text:
		return fmt.Errorf("%q begins or ends with a space", text)
	}
	return nil
}

func checkResourceName(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if strings.ContainsAny(name, "[]=, ") {
		return fmt.Errorf("%q is not the name of a resource", name)
	}
	// Planned as a resource of its own, a misspelt one would silently count for nothing.
	for meant, spellings := range map[string][]string{Memory: {Memory, "memory-mb", "memory_mb", "mem"}, VCores: {VCores, "vcore"}} {
		if name != meant && slices.Contains(spellings, strings.ToLower(name)) {
			return fmt.Errorf("%q: write %s", name, meant)
		}
	}
	return nil
}

// clip shortens a user's text for a message.
func clip[Text ~string](text Text) string {
	const longest = 200
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}

// inPartition opens a message about a labelled partition.
func inPartition(partition Partition) string {
	if partition == "" {
		return ""
	}
	return fmt.Sprintf("partition %q: ", clip(partition))
}
