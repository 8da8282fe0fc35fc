//go:build linux

package operations

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"fedq/federation/api"
	"fedq/test/internal/cluster"
)

// smallDisk mounts a tmpfs in a namespace of its own, and returns the way in from outside.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	holder := cluster.StartProcess(t, "small disk", "env", "unshare", "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && exec sleep 600`, dir)
	cluster.WaitUntil(t, "the disk is mounted", func() error {
		if holder.Running() && holder.Log() != "mounted\n" {
			return errors.New("not yet")
		}
		return nil
	})
	if !holder.Running() {
		t.Skipf("this machine allows no mount namespace: %s", holder.Log())
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.PID(), dir)
}

func TestFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	planners := cluster.Start(t, cluster.Options{Prepare: func(planner *cluster.Planner) { planner.Data = filepath.Join(disk, "data") }})
	planner, ballast := planners.Planners[0], filepath.Join(disk, "ballast")
	applyConfig(t, planners, 61)
	if err := os.WriteFile(ballast, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	acknowledged := uint64(1)
	for {
		change, err := planners.Admin.RollbackConfig(t.Context(), &api.RollbackConfigRequest{Revision: new(uint64(1)), Why: strings.Repeat("x", 1000)})
		if err != nil {
			break
		}
		acknowledged = change.GetConfigRevision()
	}
	cluster.WaitUntil(t, "the log names the cause", func() error {
		if !strings.Contains(planner.Log(), "no space left") {
			return errors.New("it does not")
		}
		return nil
	})
	planner.Kill()
	must(t, os.Remove(ballast))
	planner.Start(t)
	planners.WaitHealthy(t)
	config, err := planners.Admin.GetConfig(t.Context(), &api.GetConfigRequest{})
	must(t, err)
	if config.GetRevision() < acknowledged {
		t.Errorf("revision %d was acknowledged, and the planner has %d", acknowledged, config.GetRevision())
	}
	applyConfig(t, planners, 72)
}
