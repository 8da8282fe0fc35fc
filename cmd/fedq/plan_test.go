package main

import (
	"encoding/json"
	"strings"
	"testing"
)

const starvedSnapshot = `queues:
  - {path: root.a, capacity: 50%}
  - {path: root.b, capacity: 50%}
subclusters:
  - id: east
    capacity: {memory: 102400}
    queues:
      - {path: root.a, used: {memory: 51200}}
      - {path: root.b, used: {memory: 51200}, pending: {memory: 51200}}
  - id: west
    capacity: {memory: 102400}
    queues:
      - {path: root.a, used: {memory: 102400}}
`

func TestOfflinePlanForPeople(t *testing.T) {
	path := savedFile(t, starvedSnapshot)
	for want, args := range map[string][]string{
		"root.a 100 GiB 200 GiB 150 GiB 0 100 GiB 50 GiB":       {},
		"east root.a 50 GiB 0 0 50 GiB guarantee root.b":        {},
		"east root.a 50 GiB 0 50 GiB 0 - -":                     {"--rules", "stock"},
		"50 GiB is to be preempted for the guarantee of root.b": {"--explain", "root.a"},
	} {
		output, warnings, err := runForFile(t, append([]string{"plan", path}, args...)...)
		if err != nil || warnings != "" || !strings.Contains(strings.Join(strings.Fields(output), " "), want) {
			t.Errorf("%v: %v, %q; want %q in\n%s", args, err, warnings, want, output)
		}
	}
}

func TestOfflineExplanationAsJSON(t *testing.T) {
	output, _, err := runForFile(t, "plan", savedFile(t, starvedSnapshot), "--explain", "root.a", "-o", "json")
	var got struct {
		Partitions []struct {
			Cells []struct {
				StoppedBy string `json:"stopped_by"`
				Gainers   []string
			}
		}
	}
	if err == nil {
		err = json.Unmarshal([]byte(output), &got)
	}
	if err != nil {
		t.Fatal(err)
	}
	if east := got.Partitions[0].Cells[0]; east.StoppedBy != "full" || east.Gainers[0] != "root.b" {
		t.Errorf("got %s", output)
	}
}

func TestOfflinePlanWarnsOfUnknownNames(t *testing.T) {
	output, warnings, err := runForFile(t, "plan", savedFile(t, starvedSnapshot+"      - {path: root.stray, partition: GPU}\n"), "-o", "json")
	if err != nil || !json.Valid([]byte(output)) || !strings.Contains(warnings, `queue "root.stray" is not in the tree`) ||
		!strings.Contains(warnings, `no sub-cluster has the partition "GPU"`) {
		t.Errorf("%v, %q\n%s", err, warnings, output)
	}
}

func TestOfflinePlanRefusals(t *testing.T) {
	good, bad := savedFile(t, starvedSnapshot), savedFile(t, strings.Replace(starvedSnapshot, "pending", "waiting", 1))
	for want, args := range map[string][]string{
		bad + `: line 9: sub-cluster "east": queue "root.b": waiting: unknown field`: {bad},
		good + ".missing":            {good + ".missing"},
		"use federated or stock":     {good, "--rules", "fair"},
		`"root.z": no such queue`:    {good, "--explain", "root.z"},
		"is for the federated rules": {good, "--explain", "root.a", "--rules", "stock"},
	} {
		if output, _, err := runForFile(t, append([]string{"plan"}, args...)...); err == nil || output != "" || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v and %q, want %q", args, err, output, want)
		}
	}
}
