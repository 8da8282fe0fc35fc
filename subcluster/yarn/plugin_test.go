package yarn

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fedq/subcluster"
)

// scriptedREST fails with each of its faults, and then shows an active RM.
type scriptedREST struct {
	subcluster.Driver
	faults []error
}

func (s *scriptedREST) Read(context.Context) (subcluster.State, error) {
	time.Sleep(time.Millisecond)
	if len(s.faults) == 0 {
		return subcluster.State{Findings: (&Observation{}).findings()}, nil
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	return subcluster.State{}, fault
}

func silentPlugin(t *testing.T, secret string, mode os.FileMode, faults ...error) *PluginDriver {
	t.Helper()
	file := filepath.Join(t.TempDir(), "secret")
	if err := errors.Join(os.WriteFile(file, []byte(secret), mode), os.Chmod(file, mode)); err != nil {
		t.Fatal(err)
	}
	driver, err := NewPluginDriver(PluginOptions{Listen: "127.0.0.1:0", SecretFile: file, REST: &scriptedREST{faults: faults}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(driver.Close)
	driver.patience = pluginPatience{}
	return driver
}

func TestPluginOfANewlyActiveRMHasTimeToCall(t *testing.T) {
	driver := silentPlugin(t, "a secret of some length", 0o600, subcluster.ErrStandby)
	driver.patience.first, driver.overdueSince = time.Hour, time.Now().Add(-2*time.Hour)
	if _, err := driver.Read(t.Context()); !errors.Is(err, subcluster.ErrStandby) {
		t.Fatalf("a standby gives %v", err)
	}
	// This REST driver ignores the context, so a fault is what ends the wait.
	driver.options.REST = &scriptedREST{faults: []error{nil, nil, subcluster.ErrRecovering}}
	if state, err := driver.Read(t.Context()); !errors.Is(err, subcluster.ErrRecovering) {
		t.Errorf("got %v and %v before the plug-in was overdue", state.Findings, err)
	}
}

func TestMissingPluginIsOneBlockerThatARunningAgentTellsACheck(t *testing.T) {
	driver := silentPlugin(t, "short", 0o644)
	if _, err := driver.Read(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := driver.Inventory(t.Context(), subcluster.Scope{}); !errors.Is(err, subcluster.ErrNoInventory) {
		t.Errorf("the inventory gives %v", err)
	}
	findings, err := hearPlugin(t.Context(), CheckOptions{Listen: driver.listener.Address(), SecretFile: driver.options.SecretFile})
	if err != nil {
		t.Fatal(err)
	}
	var fixes string
	for i, finding := range findings {
		if (finding.Severity == subcluster.Blocker) != (i == 0) {
			t.Errorf("finding %d is %v", i, finding)
		}
		fixes += finding.Fix + "\n"
	}
	for _, want := range []string{"fedq.agent.address=" + driver.listener.Address(), "chmod o-r", "openssl rand"} {
		if !strings.Contains(fixes, want) {
			t.Errorf("no fix has %q:\n%s", want, fixes)
		}
	}
}
