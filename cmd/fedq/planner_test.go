package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fedq/federation"
)

func TestPlannerNamesTheFlagAtFault(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for flag, want := range map[string]string{
		"--interval=0":                      "--interval",
		"--lease=30":                        "such as 500ms",
		"--election-timeout=1ms":            "--election-timeout",
		"--lost-after=1s":                   "lost-after",
		"--snapshot-entries=0":              "--snapshot-entries",
		"--data=":                           "--data",
		"--listen=":                         "--listen",
		"--listen=7600":                     "--listen",
		"--listen=" + taken.Addr().String(): "--listen",
		"--http=" + taken.Addr().String():   "--http",
		"--peers=localhost":                 "--peers",
		"--advertise=localhost":             "--advertise",
		"--tls-ca=ca.pem":                   "--tls-key",
	} {
		data := filepath.Join(t.TempDir(), "data")
		root := newRootCommand()
		root.SetArgs([]string{"planner", "--data", data, "--listen=127.0.0.1:0", "--http=", flag})
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", flag, err)
		}
		if _, err := os.Stat(data); err == nil {
			t.Errorf("%s left a data folder", flag)
		}
	}
}

// This binds and dials nothing.
func TestPlannerRefusesPlaintextBeyondLoopback(t *testing.T) {
	for _, flags := range []plannerFlags{
		{listen: ":7600"},
		{listen: "127.0.0.1:0", http: "0.0.0.0:7601"},
		{listen: "127.0.0.1:0", options: federation.Options{Peers: []string{"p2.example:7600"}}},
		{listen: "127.0.0.1:0", options: federation.Options{Advertise: "p1.example:7600"}},
	} {
		if err := flags.checkAddresses(federation.Security{}); err == nil || !strings.Contains(err.Error(), "--allow-plaintext") {
			t.Errorf("%+v gave %v", flags, err)
		}
		if err := flags.checkAddresses(federation.Security{AllowPlaintext: true}); err != nil && strings.Contains(err.Error(), "--allow-plaintext") {
			t.Errorf("%+v gave %v although plain text is allowed", flags, err)
		}
	}
}

func TestDefaultAdvertise(t *testing.T) {
	machine, _ := os.Hostname()
	for listen, want := range map[string]string{"localhost:0": "localhost:9", "[::1]:9": "[::1]:9", ":9": machine + ":9", "0.0.0.0:9": machine + ":9"} {
		if got := (&plannerFlags{listen: listen}).defaultAdvertise("127.0.0.1:9"); got != want {
			t.Errorf("--listen %s advertises %s, want %s", listen, got, want)
		}
	}
}
