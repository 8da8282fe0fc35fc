// Package restapi fetches and decodes what fedq needs of a ResourceManager's REST API. It knows the replies'
// layout in each Hadoop release, and draws no conclusions from them.
package restapi

import (
	"fedq/globalqueue"
	"fedq/subcluster/yarn/internal/demand"
	"fedq/subcluster/yarn/internal/document"
)

// Usage is what a queue, a user or an application holds and wants in one partition.
type Usage struct {
	Partition globalqueue.Partition
	Used      globalqueue.Resources
	Reserved  globalqueue.Resources
	Pending   globalqueue.Resources
	// Masters is what counts against the limit on application masters. Unmanaged ones count, too.
	Masters globalqueue.Resources
}

func readUsages(reader *document.Reader) []Usage {
	var usages []Usage
	for range reader.Each("resourceUsagesByPartition", globalqueue.MaxPartitions) {
		var usage Usage
		for field := range reader.Fields() {
			switch field {
			case "partitionName":
				usage.Partition = globalqueue.Partition(reader.Text())
			case "used":
				usage.Used = readResources(reader)
			case "reserved":
				usage.Reserved = readResources(reader)
			case "pending":
				usage.Pending = readResources(reader)
			case "amUsed":
				usage.Masters = readResources(reader)
			}
		}
		if usage != (Usage{Partition: usage.Partition}) {
			usages = append(usages, usage)
		}
	}
	return usages
}

// readResources reads a negative amount as zero: the RM's counters are known to drift below it.
func readResources(reader *document.Reader) globalqueue.Resources {
	var memory, cores int64
	var further map[string]int64
	for field := range reader.Fields() {
		switch field {
		case "memory":
			memory = max(reader.Int(), 0)
		case "vCores":
			cores = max(reader.Int(), 0)
		case "resourceInformations":
			further = map[string]int64{}
			for range reader.Each("resourceInformation", globalqueue.MaxResources) {
				if name, amount := readFurtherResource(reader); amount > 0 {
					further[name] = amount
				}
			}
		}
	}
	return globalqueue.NewResources(further).With(globalqueue.Memory, memory).With(globalqueue.VCores, cores)
}

// readFurtherResource returns no amount for memory and cores, which the list repeats.
func readFurtherResource(reader *document.Reader) (name string, amount int64) {
	var units string
	for field := range reader.Fields() {
		switch field {
		case "name":
			name = reader.Text()
		case "units":
			units = reader.Text()
		case "value":
			amount = max(reader.Int(), 0)
		}
	}
	if name == "memory-mb" || name == globalqueue.Memory || name == globalqueue.VCores {
		return name, 0
	}
	return name, demand.Amount(amount, units)
}
