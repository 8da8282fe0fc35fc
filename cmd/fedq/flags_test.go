package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// probeFlags runs a command that prints its flags, under the real root.
func probeFlags(t *testing.T, file string, args ...string) (string, error) {
	t.Helper()
	probe := &cobra.Command{Use: "probe"}
	name := probe.Flags().String("probe-name", "default", "")
	count := probe.Flags().Int("probe-count", 0, "")
	list := probe.Flags().StringArray("probe-list", nil, "")
	probe.Run = func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), *name, " ", *count, " ", *list) }
	if file != "" {
		path := filepath.Join(t.TempDir(), "flags.yaml")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("FEDQ_FLAGS_FILE", path)
	}
	var out bytes.Buffer
	root := newRootCommand()
	root.AddCommand(probe)
	root.SetOut(&out)
	root.SetArgs(append([]string{"probe"}, args...))
	err := root.Execute()
	return out.String(), err
}

func TestFlagLayers(t *testing.T) {
	for name, c := range map[string]struct {
		file, environment, want string
		args                    []string
	}{
		"default":               {want: "default 0 []"},
		"file":                  {file: "probe-name: file\nprobe-count: 3\nprobe-list: [a, b]", want: "file 3 [a b]"},
		"file from Windows":     {file: "\ufeff\r\nprobe-name: file\r\n\r\n", want: "file 0 []"},
		"only comments":         {file: "# nothing\n", want: "default 0 []"},
		"digits stay as typed":  {file: "probe-name: 007", want: "007 0 []"},
		"own section":           {file: "probe-list: [top]\nfedq probe: {probe-list: [own]}", want: "default 0 [own]"},
		"another's section":     {file: "output: json\nfedq version: {output: table}", want: "default 0 []"},
		"environment over file": {file: "probe-name: file\nprobe-count: 3", environment: "env", want: "env 3 []"},
		"line over both": {
			file: "probe-list: [a]", environment: "env", args: []string{"--probe-name=line", "--probe-list=c"}, want: "line 0 [c]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("FEDQ_PROBE_NAME", c.environment)
			if got, err := probeFlags(t, c.file, c.args...); err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestBadFlagsFileNamesTheCause(t *testing.T) {
	for file, want := range map[string]string{
		"\nprobe-nam: x":                "line 2: fedq has no flag --probe-nam",
		"fedq version: {probe-name: x}": "fedq version has no flag --probe-name",
		"fedq prob: {probe-name: x}":    `no command "fedq prob"`,
		"probe-name: {a: b}":            "named in full",
		"probe-name: [a, b]":            "--probe-name takes one value",
		"probe-count: many":             `line 1: invalid argument "many"`,
		"probe-name: a\nprobe-name: b":  "already defined",
	} {
		if _, err := probeFlags(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestBadEnvironmentNamesTheVariable(t *testing.T) {
	t.Setenv("FEDQ_PROBE_COUNT", "many")
	if _, err := probeFlags(t, ""); err == nil || !strings.Contains(err.Error(), "FEDQ_PROBE_COUNT") {
		t.Errorf("got %v", err)
	}
}
