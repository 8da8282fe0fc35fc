package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fedq/globalqueue/format"
)

func TestImportOfTheExamplesGivesTheExampleConfiguration(t *testing.T) {
	t.Chdir("../../examples")
	content, err := os.ReadFile("config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want, err := format.ParseConfig(content)
	if err != nil {
		t.Fatal(err)
	}
	for syntax, start := range map[string]string{"yaml": "queues:", "table": "queues:", "json": "{"} {
		file, remarks, err := runForFile(t, "config", "import", "-o", syntax, "east-scheduler.xml", "west-scheduler.properties")
		if err != nil || !strings.HasPrefix(file, start) {
			t.Fatalf("-o %s: %v\n%s", syntax, err, file)
		}
		got, err := format.ParseConfig([]byte(file))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("-o %s: %v (-want +got):\n%s", syntax, err, diff)
		}
		if !strings.Contains(remarks, "40% in east-scheduler.xml; 60% in west-scheduler.properties") {
			t.Errorf("-o %s: the remarks are:\n%s", syntax, remarks)
		}
	}
}

func TestImportRemarksStayText(t *testing.T) {
	file := savedFile(t, "yarn.scheduler.capacity.root.queues=a\nyarn.scheduler.capacity.root.a.capacity=100\nyarn.scheduler.capacity.root.\x1b[2J.capacity=1")
	if _, remarks, err := runForFile(t, "config", "import", file); err != nil || !strings.Contains(remarks, `root.\x1b[2J`) {
		t.Errorf("got %q, %v", remarks, err)
	}
}
