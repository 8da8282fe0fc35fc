// Package layout_test holds the rules on which folder may import what.
package layout_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"fedq/test/internal/cluster"
)

// mayImport lists, for each folder of the product, the others that it may use.
var mayImport = map[string][]string{
	"globalqueue":    {},
	"raftnode":       {},
	"store":          {"globalqueue"},
	"federation/api": {"globalqueue"},
	"federation":     {"globalqueue", "raftnode", "store"},
	"subcluster":     {"globalqueue", "federation/api"},
	"cmd":            {"globalqueue", "raftnode", "store", "federation", "subcluster"},
}

func imports(t *testing.T, pattern string) []string {
	list := exec.Command("go", "list", "-f", `{{join .Imports "\n"}}`, pattern)
	list.Dir = cluster.Root(t)
	output, err := list.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list %s: %q, %v", pattern, output, err)
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(output))))
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

func TestFoldersImportOnlyThoseBelowThem(t *testing.T) {
	for folder, allowed := range mayImport {
		for _, path := range imports(t, "./"+folder+"/...") {
			if path, own := strings.CutPrefix(path, "fedq/"); own && !within(path, append(allowed, folder)...) {
				t.Errorf("%s imports %s", folder, path)
			}
		}
	}
}

func TestTheCalculatorDoesNoInputOrOutput(t *testing.T) {
	for _, path := range imports(t, "./globalqueue/...") {
		if within(path, "os", "net", "log", "syscall", "math/rand", "crypto/rand") {
			t.Errorf("globalqueue imports %s", path)
		}
	}
}
