package federation_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"fedq/federation/api"
)

// toldRecord is the part of the HTTP API's record that says whose container it was.
type toldRecord struct {
	Preemption struct {
		User, Activity, Choice string
		Name                   string `json:"application_name"`
		Master                 bool
	}
	Facts []struct{ Label, Text string }
}

func (r *rig) told(query string) []toldRecord {
	var list struct{ Records []toldRecord }
	_, body := r.get(0, "/v1/preemptions?"+query)
	must(0, json.Unmarshal([]byte(body), &list))
	return list.Records
}

func (t toldRecord) fact(label string) string {
	for _, fact := range t.Facts {
		if fact.Label == label {
			return fact.Text
		}
	}
	return ""
}

func TestRecordSaysWhoseContainerItWas(t *testing.T) {
	r := newRig(t, 1)
	east, targets := r.starveEast()
	const name = "Nightly \"load\"\x1b[2J\u202e\n"
	idle, master, unknown := notice("1", targets), notice("2", targets), notice("3", targets)
	idle.User, idle.ApplicationName, idle.Activity = "ana", name, api.Activity_ACTIVITY_IDLE
	idle.Choice, idle.InPlaceOf = api.Choice_CHOICE_LEAST_LOSS, "container_9"
	master.User, master.Master, master.Choice = "bo", true, api.Choice_CHOICE_ALL
	east.record(idle, master, unknown)
	r.restart()

	for container, want := range map[string][3]string{
		"container_1": {
			`"Nightly \"load\"\x1b[2J\u202e\n", of user "ana"`, "not a master, and idle by its application's word",
			"its application said that it had less to lose than container_9, which was chosen first",
		},
		"container_2": {`of user "bo"`, "the application's master", "a drain takes every container"},
		// An older agent says nothing, which must not read as "not a master".
		"container_3": {},
	} {
		record := r.told("id=" + container)[0]
		same(t, want, [3]string{record.fact("Job"), record.fact("It was"), record.fact("Why this one")})
	}
	found := r.told("text=ANA+nightly")
	same(t, 1, len(found))
	fields := found[0].Preemption
	same(t, []string{"ana", name, "idle", "least_loss"}, []string{fields.User, fields.Name, fields.Activity, fields.Choice})
	same(t, []bool{false, true}, []bool{fields.Master, r.told("text=bo")[0].Preemption.Master})
}

func TestEveryChoiceAndActivityHasWordsOfItsOwn(t *testing.T) {
	r := newRig(t, 1)
	east, targets := r.starveEast()
	said := map[string]bool{"": true}
	check := func(label string, choice api.Choice, activity api.Activity) {
		record := notice(fmt.Sprint(len(said)), targets)
		record.Choice, record.Activity = choice, activity
		east.record(record)
		text := r.told("id=" + record.GetContainer())[0].fact(label)
		if said[text] {
			t.Fatalf("%v, %v: %s: %q", choice, activity, label, text)
		}
		said[text] = true
	}
	for choice := 1; choice < len(api.Choice_name); choice++ {
		check("Why this one", api.Choice(choice), api.Activity_ACTIVITY_UNSPECIFIED)
	}
	for activity := range api.Activity_name {
		check("It was", api.Choice_CHOICE_YOUNGEST, api.Activity(activity))
	}
}

func TestWelcomeSaysWhichQueueEachKillWasIn(t *testing.T) {
	r := newRig(t, 1)
	east, targets := r.starveEast()
	first, second := ended(notice("1", targets), api.Stage_STAGE_KILLED), ended(notice("2", targets), api.Stage_STAGE_RELEASED)
	second.Queue, second.GainerQueue = "root.c", "root.a"
	east.record(first, second)
	r.restart()

	welcome := r.connect("east").welcome
	same(t, []string{"root.a", "root.c"}, welcome.GetSpentQueues())
	same(t, []string{first.GetGainerQueue(), "root.a"}, welcome.GetSpentGainers())
	same(t, []time.Time{first.GetEndedAt().AsTime(), second.GetEndedAt().AsTime()}, []time.Time{welcome.GetSpent()[0].AsTime(), welcome.GetSpent()[1].AsTime()})
}
