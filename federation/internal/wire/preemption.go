package wire

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"fedq/federation/api"
	"fedq/federation/internal/round"
	"fedq/globalqueue"
	"fedq/store"
)

// maxName leaves room for an id that is made of two queues' paths.
const maxName = 4096

var (
	// Stages gives each stage's stored form.
	Stages = map[api.Stage]store.Stage{
		api.Stage_STAGE_NOTICED:   store.Noticed,
		api.Stage_STAGE_CONDEMNED: store.Condemned,
		api.Stage_STAGE_KILLED:    store.Killed,
		api.Stage_STAGE_RELEASED:  store.Released,
		api.Stage_STAGE_SPARED:    store.Spared,
		api.Stage_STAGE_OBSERVED:  store.Observed,
	}
	uptakes = map[api.Uptake]store.Uptake{
		api.Uptake_UPTAKE_TAKEN:     store.Taken,
		api.Uptake_UPTAKE_UNCLAIMED: store.Unclaimed,
		api.Uptake_UPTAKE_WITHDRAWN: store.Withdrawn,
		api.Uptake_UPTAKE_PASSED_ON: store.PassedOn,
	}
	activities = map[api.Activity]string{
		api.Activity_ACTIVITY_IDLE:         "idle",
		api.Activity_ACTIVITY_HOLDING_DATA: "holding data",
		api.Activity_ACTIVITY_BUSY:         "busy",
	}
	choices = map[api.Choice]string{
		api.Choice_CHOICE_YOUNGEST:    "youngest",
		api.Choice_CHOICE_LEAST_LOSS:  "least loss",
		api.Choice_CHOICE_RESERVATION: "reservation",
		api.Choice_CHOICE_NOT_STARTED: "not started",
		api.Choice_CHOICE_CLEARS_NODE: "clears node",
		api.Choice_CHOICE_ALL:         "all",
		api.Choice_CHOICE_OFFERED:     "offered",
	}
	wireStages, wireUptakes, reasons = invert(Stages), invert(uptakes), invert(round.Reasons)
	wireActivities, wireChoices      = invert(activities), invert(choices)
)

func invert[Key, Value comparable](pairs map[Key]Value) map[Value]Key {
	inverse := make(map[Value]Key, len(pairs))
	for key, value := range pairs {
		inverse[value] = key
	}
	return inverse
}

// Timestamp returns a time's wire form, which is nil for the zero time.
func Timestamp(at time.Time) *timestamppb.Timestamp {
	if at.IsZero() {
		return nil
	}
	return timestamppb.New(at)
}

func timeOf(stamp *timestamppb.Timestamp) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.AsTime()
}

// ReadPreemption checks an agent's record, and returns its stored form without shares.
func ReadPreemption(p *api.Preemption) (store.Preemption, error) {
	if err := checkPreemption(p); err != nil {
		return store.Preemption{}, fmt.Errorf("preemption %.200q in queue %.200q: %w", p.GetId(), p.GetQueue(), err)
	}
	return store.Preemption{
		ID: p.GetId(), Revision: p.GetRevision(), Stage: Stages[p.GetStage()],
		Container: p.GetContainer(), Application: p.GetApplication(), Node: p.GetNode(),
		Queue: globalqueue.QueuePath(p.GetQueue()), Partition: globalqueue.Partition(p.GetPartition()),
		Size: store.Amounts{Resources: p.GetSize().Value()}, Reservation: p.GetReservation(),
		Reason: reasons[p.GetReason()], Strict: p.GetStrict(), Epoch: p.GetEpoch(), Plan: p.GetPlan(),
		GainerQueue: globalqueue.QueuePath(p.GetGainerQueue()), GainerApplication: p.GetGainerApplication(),
		GainerSize: store.Amounts{Resources: p.GetGainerSize().Value()}, Uptake: uptakes[p.GetUptake()],
		StartedAt: timeOf(p.GetStartedAt()), NoticedAt: timeOf(p.GetNoticedAt()),
		Deadline: timeOf(p.GetDeadline()), EndedAt: timeOf(p.GetEndedAt()),
		BackOff: p.GetBackOff().AsDuration(), Unsent: p.GetUnsent(),
		Victim: store.Victim{
			User: p.GetUser(), ApplicationName: p.GetApplicationName(), Master: p.GetMaster(),
			Activity: activities[p.GetActivity()], Choice: choices[p.GetChoice()], InPlaceOf: p.GetInPlaceOf(),
		},
	}, nil
}

type field[Value any] struct {
	name  string
	value Value
}

func checkPreemption(p *api.Preemption) error {
	switch {
	case p.GetId() == "":
		return errors.New("id: it is missing")
	case Stages[p.GetStage()] == "":
		return fmt.Errorf("stage: %v is not one", p.GetStage())
	}
	for _, text := range []field[string]{
		{"id", p.GetId()}, {"container", p.GetContainer()}, {"application", p.GetApplication()}, {"queue", p.GetQueue()},
		{"partition", p.GetPartition()}, {"node", p.GetNode()},
		{"gainer_queue", p.GetGainerQueue()}, {"gainer_application", p.GetGainerApplication()},
		{"user", p.GetUser()}, {"application_name", p.GetApplicationName()}, {"in_place_of", p.GetInPlaceOf()},
	} {
		if len(text.value) > maxName {
			return fmt.Errorf("%s: past the limit of %d bytes", text.name, maxName)
		}
	}
	for _, size := range []field[*api.Resources]{{"size", p.GetSize()}, {"gainer_size", p.GetGainerSize()}} {
		if err := round.CheckAmounts(size.value.Value()); err != nil {
			return fmt.Errorf("%s: %w", size.name, err)
		}
	}
	for _, stamp := range []field[*timestamppb.Timestamp]{
		{"started_at", p.GetStartedAt()}, {"noticed_at", p.GetNoticedAt()}, {"deadline", p.GetDeadline()}, {"ended_at", p.GetEndedAt()},
	} {
		if stamp.value != nil && !stamp.value.IsValid() {
			return fmt.Errorf("%s: it is not a time between the years 1 and 9999", stamp.name)
		}
	}
	return nil
}

// Preemption returns a record as its agent sent it.
func Preemption(p store.Preemption) *api.Preemption {
	message := &api.Preemption{
		Id: p.ID, Revision: p.Revision, Stage: wireStages[p.Stage],
		Container: p.Container, Application: p.Application, Node: p.Node, Queue: string(p.Queue), Partition: string(p.Partition),
		Size: amounts(p.Size), Reservation: p.Reservation,
		Reason: round.Reasons[p.Reason], Strict: p.Strict, Epoch: p.Epoch, Plan: p.Plan,
		GainerQueue: string(p.GainerQueue), GainerApplication: p.GainerApplication,
		GainerSize: amounts(p.GainerSize), Uptake: wireUptakes[p.Uptake],
		StartedAt: Timestamp(p.StartedAt), NoticedAt: Timestamp(p.NoticedAt),
		Deadline: Timestamp(p.Deadline), EndedAt: Timestamp(p.EndedAt), Unsent: p.Unsent,
		User: p.Victim.User, ApplicationName: p.Victim.ApplicationName, Master: p.Victim.Master,
		Activity: wireActivities[p.Victim.Activity], Choice: wireChoices[p.Victim.Choice], InPlaceOf: p.Victim.InPlaceOf,
	}
	if p.BackOff != 0 {
		message.BackOff = durationpb.New(p.BackOff)
	}
	return message
}

// Record returns a record with its explanation.
func Record(p store.Preemption) *api.PreemptionRecord {
	record := &api.PreemptionRecord{
		Subcluster: string(p.SubCluster), Preemption: Preemption(p), SharesPlan: p.Shares.Plan, Victim: standing(p.Shares.Victim),
	}
	if p.GainerQueue != "" {
		record.Gainer = standing(p.Shares.Gainer)
	}
	return record
}

func standing(s store.Standing) *api.QueueStanding {
	return &api.QueueStanding{
		UsedHere: amounts(s.UsedHere), PendingHere: amounts(s.PendingHere), IdealHere: amounts(s.IdealHere),
		Guaranteed: amounts(s.Guaranteed), Used: amounts(s.Used), Pending: amounts(s.Pending), Ideal: amounts(s.Ideal),
	}
}

func amounts(a store.Amounts) *api.Resources { return api.NewResources(a.Resources) }

// Welcome returns what the store recalls of a sub-cluster, for its agent.
func Welcome(records []store.Preemption, spent []store.Loss) *api.Welcome {
	welcome := &api.Welcome{}
	for _, record := range records {
		welcome.Preemptions = append(welcome.Preemptions, Preemption(record))
	}
	for _, loss := range spent {
		welcome.Spent, welcome.SpentQueues = append(welcome.Spent, Timestamp(loss.At)), append(welcome.SpentQueues, string(loss.Queue))
		welcome.SpentGainers = append(welcome.SpentGainers, string(loss.Gainer))
	}
	return welcome
}
