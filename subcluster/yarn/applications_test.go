package yarn

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var applicationList = bean{"apps": bean{"app": []bean{
	{
		"id": "application_1_2", "queue": "root.etl", "user": "etl", "applicationType": "TEZ", "priority": 3, "appNodeLabelExpression": "gpu",
		"startedTime": 1_700_000_000_000, "launchTime": 1_700_000_002_000, "finishedTime": 1_700_000_060_000,
		"memorySeconds": 122880, "vcoreSeconds": 120, "allocatedMB": -1, "allocatedVCores": -1, "runningContainers": -1,
	},
	{
		"id": "application_1_1", "queue": "adhoc", "startedTime": 1_700_000_000_000, "launchTime": 0, "finishedTime": 0, "elapsedTime": 5000,
		"allocatedMB": 2048, "allocatedVCores": 2, "runningContainers": 2,
	},
}}}

func TestReadApplications(t *testing.T) {
	start := time.Unix(1_700_000_000, 0)
	want := []Application{
		{
			ID: "application_1_2", Queue: "root.etl", User: "etl", Type: "TEZ", Priority: 3, Partition: "gpu",
			Submitted: start, Launched: start.Add(2 * time.Second), Elapsed: time.Minute, MemorySeconds: 122880, VCoreSeconds: 120,
		},
		{ID: "application_1_1", Queue: "adhoc", Submitted: start, Elapsed: 5 * time.Second, Allocated: gigabytes(2), Containers: 2},
	}
	for name, write := range dialects {
		got, err := ReadApplications(strings.NewReader(write(applicationList)))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
		if got, err := ReadApplications(strings.NewReader(write(bean{"apps": bean{"app": []bean{}}}))); len(got) > 0 || err != nil {
			t.Errorf("%s: an empty list gave %v, %v", name, got, err)
		}
	}
}

func TestReadApplicationsRefuses(t *testing.T) {
	for reply, want := range map[string]string{
		`{"nodes":null}`:                       "not a reply to /ws/v1/cluster/apps",
		`{"apps":{"app":{"id":"a"}}}`:          "lacks its id or its queue",
		`{"apps":{"app":{"priority":"high"}}}`: "field priority",
	} {
		if _, err := ReadApplications(strings.NewReader(reply)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", reply, err, want)
		}
	}
}

func FuzzReadApplications(f *testing.F) {
	for _, write := range dialects {
		f.Add(write(applicationList))
	}
	f.Fuzz(func(t *testing.T, reply string) {
		applications, _ := ReadApplications(strings.NewReader(reply))
		for _, application := range applications {
			if application.ID == "" || application.Elapsed < 0 || application.MemorySeconds < 0 {
				t.Fatalf("unsound application %+v", application)
			}
		}
	})
}
