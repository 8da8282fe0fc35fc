package subcluster

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"fedq/federation/api"
)

// maxRecordsPerReport keeps a report small when a whole sub-cluster is drained at once.
const maxRecordsPerReport = 2000

// outbox holds the revisions of records that the leader has not confirmed, oldest first.
type outbox struct {
	entries []outboxEntry
}

type outboxEntry struct {
	record   *record
	revision *api.Preemption // a copy, since gRPC may still be reading it when the record changes
	// firstReport is the first report that carried it, or 0. Every later one carries it too.
	firstReport uint64
}

// revise queues the record as it now stands.
func (o *outbox) revise(r *record) {
	r.Revision++
	o.entries = append(o.entries, outboxEntry{record: r, revision: proto.CloneOf(r.Preemption)})
}

func (o *outbox) send(sequence uint64) []*api.Preemption {
	var revisions []*api.Preemption
	for i := range min(len(o.entries), maxRecordsPerReport) {
		entry := &o.entries[i]
		if entry.firstReport == 0 {
			entry.firstReport = sequence
		}
		revisions = append(revisions, entry.revision)
	}
	return revisions
}

func (o *outbox) confirm(through uint64) {
	o.entries = slices.DeleteFunc(o.entries, func(entry outboxEntry) bool {
		if entry.firstReport == 0 || entry.firstReport > through {
			return false
		}
		entry.record.committed = entry.revision.GetRevision()
		return true
	})
}
