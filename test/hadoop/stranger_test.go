package hadoop_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fedq/subcluster"
	"fedq/test/internal/cluster"
	"fedq/test/internal/hadoop"
)

// handshakeBytes is what the agent sends before its first message: a greeting and a tag.
const handshakeBytes = 38 + 32

// The victim is a container that has not been launched, which one message is enough to kill.
func TestOnlyTimelyOrdersWithTheSecretKill(t *testing.T) {
	t.Parallel()
	yarn := hadoop.Start(t, hadoop.Options{Plugin: true, Nodes: hadoop.Nodes(1, 4096), Site: with(quickTicks, "fedq.agent.timeout", "2s")})
	rm := yarn.RMs[0]
	victim := yarn.Submit(t, hadoop.Load{Queue: "a", Containers: 1, NeverLaunch: true})
	victim.WaitToHold(t, 1)
	kill := leased(subcluster.Orders{Kills: []subcluster.ContainerID{subcluster.ContainerID(victim.Status(t).Held()[0].ID)}})
	survives := func(t *testing.T) {
		t.Helper()
		time.Sleep(time.Second)
		if killed := victim.Status(t).Killed(); len(killed) > 0 {
			t.Fatalf("%v was killed", killed)
		}
	}

	t.Run("another secret", func(t *testing.T) {
		guess := filepath.Join(t.TempDir(), "guess")
		if err := os.WriteFile(guess, []byte("not the secret of this ResourceManager"), 0o600); err != nil {
			t.Fatal(err)
		}
		state, err := takeHold(t, rm, rm.AgentAddress, guess).Read(t.Context())
		if err != nil || state.Findings[0].Severity != subcluster.Blocker || !strings.Contains(state.Findings[0].Problem, "another secret") {
			t.Errorf("got %v and the error %v, want a blocker that names the secret", state.Findings, err)
		}
		survives(t)
	})

	var recorded bytes.Buffer
	t.Run("late orders", func(t *testing.T) {
		agent := cluster.FreeAddress(t)
		h := takeHold(t, rm, agent, yarn.SecretFile)
		plugin, upstream := acceptPlugin(t, rm), dial(t, agent)
		hungUp := make(chan struct{})
		go func() { _, _ = io.Copy(upstream, plugin); close(hungUp) }()
		if _, err := io.CopyN(io.MultiWriter(plugin, &recorded), upstream, handshakeBytes); err != nil {
			t.Fatal(err)
		}
		if _, err := h.Read(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := h.Steer(t.Context(), kill); err == nil {
			t.Error("orders that were held up count as delivered")
		}
		<-hungUp
		_, _ = io.Copy(io.MultiWriter(&recorded, plugin), upstream)
		if !strings.Contains(recorded.String(), string(kill.Kills[0])) {
			t.Fatalf("no kill was recorded: %q", recorded.String())
		}
		survives(t)
	})

	t.Run("replayed orders", func(t *testing.T) {
		plugin := acceptPlugin(t, rm)
		if _, err := plugin.Write(recorded.Bytes()); err != nil {
			t.Fatal(err)
		}
		if learnt, _ := io.ReadAll(plugin); len(learnt) > handshakeBytes {
			t.Errorf("the plug-in told a stranger %q", learnt)
		}
		survives(t)
	})

	t.Run("the same orders from the agent, among stalled callers", func(t *testing.T) {
		h := takeHold(t, rm, rm.AgentAddress, yarn.SecretFile)
		for range 300 {
			dial(t, rm.AgentAddress)
		}
		h.give(t, 1, kill)
		until(t, "the container is killed", func() bool { return len(victim.Status(t).Killed()) == 1 })
	})
}

// acceptPlugin takes the agent's place for one call.
func acceptPlugin(t *testing.T, rm *hadoop.RM) net.Conn {
	t.Helper()
	listener, err := net.Listen("tcp", rm.AgentAddress)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	defer time.AfterFunc(cluster.Patience, func() { listener.Close() }).Stop()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}
