package exchange

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const secret = "a secret of some length"

func secretFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func listen(t *testing.T) *Listener {
	t.Helper()
	listener, err := Listen("127.0.0.1:0", secretFile(t, secret+"\n"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	return listener
}

func dial(t *testing.T, listener *Listener) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", listener.Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return conn
}

func plugIn(t *testing.T, listener *Listener) *channel {
	t.Helper()
	plugin, err := call(dial(t, listener), []byte(secret), pluginRole)
	if err != nil {
		t.Fatal(err)
	}
	return plugin
}

func report(t *testing.T, plugin *channel, timeout Milliseconds) {
	t.Helper()
	if err := send(plugin, Report{Status: Active, Timeout: timeout}); err != nil {
		t.Fatal(err)
	}
}

// hungUp waits until the listener closes the connection, and returns what it sent.
func hungUp(t *testing.T, conn net.Conn) []byte {
	t.Helper()
	sent, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the listener keeps the connection open")
	}
	return sent
}

func TestWholeExchangeAmongStalledStrangers(t *testing.T) {
	listener := listen(t)
	oldest := dial(t, listener)
	for range maxStrangers {
		dial(t, listener)
	}
	plugin := plugIn(t, listener)
	hungUp(t, oldest)
	report(t, plugin, 60_000)
	go func() {
		if question, _ := receive[command](plugin); question.List != nil {
			_ = send(plugin, Listing{Containers: []Container{{ID: "c1"}}})
		}
		if question, _ := receive[command](plugin); question.Orders != nil {
			_ = send(plugin, Outcome{Refused: map[string]string{question.Orders.Kills[0]: "no"}})
		}
	}()

	taken := <-listener.Calls()
	// An empty list is still a question, and must not end the call.
	listing, err := taken.List(nil)
	if err != nil || len(listing.Containers) != 1 {
		t.Fatalf("listed %v, %v", listing, err)
	}
	if outcome, err := taken.Order(Orders{Kills: []string{"c1"}}); err != nil || outcome.Refused["c1"] != "no" {
		t.Errorf("ordered: %v, %v", outcome, err)
	}
}

func TestStrangerLearnsNothingThatDependsOnTheSecret(t *testing.T) {
	later := greeting(pluginRole)
	later[len(magic)]++
	for name, test := range map[string]struct {
		opening []byte
		trouble error
	}{
		"another protocol": {[]byte(strings.Repeat("GET / HTTP/1.1\r\n", 5)), nil},
		"a wrong proof":    {append(greeting(pluginRole), make([]byte, 32)...), errSecret},
		"the agent's role": {append(greeting(agentRole), make([]byte, 32)...), errVersion},
		"a later version":  {later, errVersion},
	} {
		t.Run(name, func(t *testing.T) {
			listener := listen(t)
			conn := dial(t, listener)
			if _, err := conn.Write(test.opening); err != nil {
				t.Fatal(err)
			}
			if sent := hungUp(t, conn); len(sent) > greetingBytes {
				t.Errorf("the listener sent %d bytes", len(sent))
			}
			if contact := listener.Contact(); !contact.Last.IsZero() || !errors.Is(contact.Trouble, test.trouble) {
				t.Errorf("the listener notes %+v, want the trouble %v", contact, test.trouble)
			}
		})
	}
}

func TestBadReportIsNotDelivered(t *testing.T) {
	for trouble, spoil := range map[string]func(*channel) error{
		"another secret": func(plugin *channel) error {
			plugin.sequence-- // As a repeat of the message before would have it.
			return send(plugin, Report{Timeout: 60_000})
		},
		"over the limit":   func(plugin *channel) error { return binary.Write(plugin, binary.BigEndian, uint32(maxMessageBytes+1)) },
		"cannot unmarshal": func(plugin *channel) error { return send(plugin, "nonsense") },
	} {
		listener := listen(t)
		plugin := plugIn(t, listener)
		if err := spoil(plugin); err != nil {
			t.Fatal(err)
		}
		hungUp(t, plugin)
		if got := listener.Contact().Trouble; got == nil || !strings.Contains(got.Error(), trouble) {
			t.Errorf("the trouble is %v, want %q", got, trouble)
		}
	}
}

func TestCallThatNobodyTakesIsDroppedAtItsDeadline(t *testing.T) {
	listener := listen(t)
	plugin := plugIn(t, listener)
	report(t, plugin, 10)
	if sent := hungUp(t, plugin); len(sent) > 0 {
		t.Errorf("the listener sent %q", sent)
	}
}

func TestCheckNeedsTheSecret(t *testing.T) {
	listener := listen(t)
	listener.Publish(Verdict{Fault: "on standby"})
	if verdict, err := AskAgent(t.Context(), listener.Address(), secretFile(t, secret)); err != nil || verdict.Fault != "on standby" {
		t.Errorf("got %v, %v", verdict, err)
	}
	if _, err := AskAgent(t.Context(), listener.Address(), secretFile(t, "a guess")); !errors.Is(err, errSecret) {
		t.Errorf("got %v for another secret", err)
	}
	if !listener.Contact().Last.IsZero() {
		t.Error("a check counts as a call of the plug-in")
	}
}

func TestSecretFiles(t *testing.T) {
	for _, saved := range []string{secret, secret + "\n", "\ufeff" + secret + "\r\n", "\n " + secret + "\t\n\n"} {
		if got, err := ReadSecret(secretFile(t, saved)); err != nil || string(got) != secret {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
	for _, path := range []string{secretFile(t, "\r\n"), secretFile(t, strings.Repeat("x", maxSecretBytes+1)), t.TempDir(), filepath.Join(t.TempDir(), "none")} {
		if _, err := ReadSecret(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gives the error %v", path, err)
		}
	}
}

func TestAddressMustBeOnLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, ":1": true, "0.0.0.0:1": false, "[::]:1": false, "127.0.0.1": false} {
		if resolved, err := loopback(address); allowed != (err == nil) || allowed && !resolved.IP.IsLoopback() {
			t.Errorf("%s gives %v, %v", address, resolved, err)
		}
	}
}
