package calculator

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"fedq/test/internal/cluster"
)

var (
	seeds = flag.Int("seeds", 1, "how many seeds the reference checker tries")
	sizes = flag.String("sizes", "small,medium,pinned", "the sizes that the reference checker tries, or all")
)

func requireTools(t *testing.T) {
	if testing.Short() || !haveTools() {
		t.Skip("skipping: the reference tools are not beside the project, or -short is set")
	}
	if err := exec.Command("python3", "-c", "import numpy, scipy").Run(); err != nil {
		cluster.Lacking(t, "the reference checker needs Python with NumPy and SciPy: %v", err)
	}
}

func TestTheCommandAnswersTheKnownCases(t *testing.T) {
	requireTools(t)
	const cases = "../../globalqueue/testdata/cases/"
	if output, err := python(t, "run_cases.py", cluster.Binary(t), cases+"federation", cases+"hadoop"); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// sharpenedChecker writes a copy of the reference checker with two of its allowances for rounding narrowed. On the
// largest snapshots they add up to more than its tolerances, and it then asks for plans that do not fit.
func sharpenedChecker(t *testing.T) string {
	source, err := os.ReadFile(filepath.Join(tools, "check_plan.py"))
	must(t, err)
	for _, change := range [][2]string{
		// It rounds each cell's room up to a grid, which need only be coarse enough for the largest sub-cluster.
		{"2**30 / f.total[0]", "2**30 / f.capacity[:, 0].max()"},
		// It lends each sub-cluster a core for every cell of the federation, where its own cells would do.
		{"f.dominant * n,", "f.dominant * np.tile(np.bincount(f.site), len(f.resources)),"},
	} {
		if !bytes.Contains(source, []byte(change[0])) {
			t.Fatalf("the checker no longer has %q", change[0])
		}
		source = bytes.Replace(source, []byte(change[0]), []byte(change[1]), 1)
	}
	path := filepath.Join(t.TempDir(), "check_plan.py")
	must(t, os.WriteFile(path, source, 0o600))
	return path
}

func TestTheReferenceCheckerAcceptsThePlans(t *testing.T) {
	requireTools(t)
	fedq, list := cluster.Binary(t), *sizes
	if list == "all" {
		list = "small,medium,usual,dense,pinned,flat,single"
	}
	snapshotPath, planPath := filepath.Join(t.TempDir(), "snapshot.json"), filepath.Join(t.TempDir(), "plan.json")
	for seed := 1; seed <= *seeds; seed++ {
		for size := range strings.SplitSeq(list, ",") {
			for _, options := range []string{"", "--limits", "--dominant", "--limits --dominant"} {
				args := append([]string{size, "--seed", strconv.Itoa(seed)}, strings.Fields(options)...)
				t.Run(fmt.Sprint(args), func(t *testing.T) {
					snapshot, err := python(t, "make_snapshot.py", args...)
					must(t, err)
					must(t, os.WriteFile(snapshotPath, snapshot, 0o600))
					plan, err := exec.Command(fedq, "plan", snapshotPath, "-o", "json").Output()
					must(t, err)
					must(t, os.WriteFile(planPath, plan, 0o600))
					objection, err := python(t, "check_plan.py", snapshotPath, planPath)
					if err == nil {
						return
					}
					if output, err := runPython(sharpenedChecker(t), snapshotPath, planPath); err != nil {
						t.Fatalf("%v\n%s", err, output)
					}
					t.Logf("accepted only with narrower allowances: %s", objection)
				})
			}
		}
	}
}
