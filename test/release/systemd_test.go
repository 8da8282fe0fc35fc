package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fedq/test/internal/cluster"
)

// unit returns a unit as it would be if fedq were installed where this test has it.
func unit(t *testing.T, role string) string {
	folder := filepath.Join(cluster.Root(t), "deploy/systemd")
	places := strings.NewReplacer("/usr/local/bin/fedq", cluster.Binary(t), "/etc/fedq", folder, "/var/lib/fedq", t.TempDir())
	return places.Replace(readFile(t, folder, "fedq-"+role+".service"))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	requireTool(t, "systemd-analyze")
	for _, role := range []string{"planner", "agent"} {
		name := "fedq-" + role + ".service"
		// It only warns of a setting that it does not know.
		output, err := exec.Command("systemd-analyze", "verify", writeFile(t, name, unit(t, role))).CombinedOutput()
		if err != nil || strings.Contains(string(output), name) {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}

func TestTheUnitsCommandsRun(t *testing.T) {
	start := func(role string, flags ...string) *cluster.Process {
		command := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(unit(t, role))[1]
		return cluster.StartProcess(t, role, append(strings.Fields(command), flags...)...)
	}
	rm := httptest.NewServer(http.NotFoundHandler())
	defer rm.Close()
	address := cluster.FreeAddress(t)
	planner := start("planner", "--listen", address, "--http", cluster.FreeAddress(t))
	agent := start("agent", "--planner", address, "--rm", rm.URL, "--stop-file", filepath.Join(t.TempDir(), "stop"))
	cluster.WaitUntil(t, "the agent has registered", func() error {
		listed, err := cluster.Try(t, "subclusters", "--planner", address)
		if err == nil && !strings.Contains(listed, "east") {
			err = fmt.Errorf("not listed in:\n%s", listed)
		}
		return err
	})
	agent.Stop(t)
	planner.Stop(t)
}

func TestTheFlagsFilesSuggestOnlyRealFlags(t *testing.T) {
	for _, role := range []string{"planner", "agent"} {
		help := cluster.Run(t, role, "--help")
		suggested := regexp.MustCompile(`(?m)^#([a-z-]+):`).FindAllStringSubmatch(readFile(t, cluster.Root(t), "deploy/systemd", role+".yaml"), -1)
		if len(suggested) == 0 {
			t.Errorf("found no suggestions in %s.yaml", role)
		}
		for _, match := range suggested {
			if !strings.Contains(help, "--"+match[1]+" ") {
				t.Errorf("fedq %s has no flag --%s", role, match[1])
			}
		}
	}
}
