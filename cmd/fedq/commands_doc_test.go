package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var rewriteCommandsDoc = flag.Bool("rewrite-doc", false, "rewrite the reference in docs/commands.md from the command tree")

const (
	commandsDoc     = "../../docs/commands.md"
	referenceMarker = "<!-- The rest is written by: go test ./cmd/fedq -run TestCommandsDoc -rewrite-doc -->\n"
)

func TestCommandsDoc(t *testing.T) {
	content, err := os.ReadFile(commandsDoc)
	if err != nil {
		t.Fatal(err)
	}
	prose, have, found := strings.Cut(string(content), referenceMarker)
	if !found {
		t.Fatalf("%s lacks the line %s", commandsDoc, referenceMarker)
	}
	want := commandReference(newRootCommand())
	if *rewriteCommandsDoc {
		if err := os.WriteFile(commandsDoc, []byte(prose+referenceMarker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(have, want); diff != "" {
		t.Errorf("docs/commands.md is out of date. Run go test ./cmd/fedq -run TestCommandsDoc -rewrite-doc\n%s", diff)
	}
}

func TestEveryCommandIsDescribedAndItsExamplesParse(t *testing.T) {
	for _, cmd := range allCommands(newRootCommand()) {
		if cmd.Short == "" || cmd.Args == nil {
			t.Errorf("%s lacks Short or Args", cmd.CommandPath())
		}
		if cmd.HasParent() && (cmd.PersistentPreRun != nil || cmd.PersistentPreRunE != nil) {
			t.Errorf("%s hides the hook that reads flags from the environment", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			for _, word := range strings.Fields(line) {
				name, _, _ := strings.Cut(word, "=")
				target, _, _ := newRootCommand().Find(strings.Fields(line)[1:])
				if strings.HasPrefix(name, "--") && target.HasParent() && target.Flag(name[2:]) == nil {
					t.Errorf("%s has no flag %s, in the example %s", target.CommandPath(), name, line)
				}
			}
		}
	}
}

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() && child.Name() != "completion" {
			all = append(all, allCommands(child)...)
		}
	}
	return all
}

// sharedFlags are described once, and named by each command that has them all.
type sharedFlags struct {
	name  string
	flags []*pflag.Flag
}

func newSharedFlags() []sharedFlags {
	var sets []sharedFlags
	probe := &cobra.Command{}
	for _, set := range []struct {
		name string
		add  func()
	}{
		{"connection", func() { addConnectFlags(probe) }},
		{"TLS", func() { addTLSFlags(probe) }},
		{"call", func() { online(probe, nil) }},
		{"log", func() { addLogFlags(probe) }},
	} {
		probe = &cobra.Command{}
		set.add()
		sets = append(sets, sharedFlags{set.name, ownFlags(probe)})
	}
	// Each of the first three is made with the help of another, whose flags it does not repeat.
	sets[2].flags = withoutFlags(sets[2].flags, sets[0].flags)
	sets[0].flags = withoutFlags(sets[0].flags, sets[1].flags)
	return sets
}

func ownFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, flag)
		}
	})
	return flags
}

func withoutFlags(flags, others []*pflag.Flag) []*pflag.Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(flag *pflag.Flag) bool {
		return slices.ContainsFunc(others, func(other *pflag.Flag) bool {
			return other.Name == flag.Name && other.Usage == flag.Usage && other.DefValue == flag.DefValue
		})
	})
}

func commandReference(root *cobra.Command) string {
	var doc strings.Builder
	shared := newSharedFlags()
	doc.WriteString("\n## Shared flags\n")
	for _, set := range shared {
		writeFlagTable(&doc, strings.ToUpper(set.name[:1])+set.name[1:]+" flag", set.flags)
	}
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Other"}) {
		fmt.Fprintf(&doc, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range allCommands(root)[1:] {
			top := cmd
			for top.Parent() != root {
				top = top.Parent()
			}
			if top.GroupID == group.ID && (len(ownFlags(cmd)) > 0 || !cmd.HasSubCommands()) {
				writeCommand(&doc, cmd, shared)
			}
		}
	}
	return doc.String()
}

func writeCommand(doc *strings.Builder, cmd *cobra.Command, shared []sharedFlags) {
	description := cmd.Long
	if description == "" {
		description = cmd.Short + "."
	}
	fmt.Fprintf(doc, "\n### `%s %s`\n\n%s\n", cmd.Parent().CommandPath(), cmd.Use, strings.ReplaceAll(description, "<", `\<`))
	flags := ownFlags(cmd)
	var sets []string
	for _, set := range shared {
		if len(withoutFlags(set.flags, flags)) == 0 {
			sets, flags = append(sets, set.name), withoutFlags(flags, set.flags)
		}
	}
	if len(sets) > 0 {
		fmt.Fprintf(doc, "Shared flags: %s.\n", strings.Join(sets, ", "))
	}
	writeFlagTable(doc, "Flag", flags)
}

func writeFlagTable(doc *strings.Builder, title string, flags []*pflag.Flag) {
	if len(flags) == 0 {
		return
	}
	fmt.Fprintf(doc, "\n| %s | Default | Meaning |\n| --- | --- | --- |\n", title)
	for _, flag := range flags {
		argument, usage := pflag.UnquoteUsage(flag)
		name, standard := strings.TrimSpace("--"+flag.Name+" "+strings.ToUpper(argument)), strings.Trim(flag.DefValue, "[]")
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if standard = "`" + standard + "`"; slices.Contains([]string{"``", "`0`", "`0s`", "`false`"}, standard) {
			standard = ""
		}
		fmt.Fprintf(doc, "| `%s` | %s | %s |\n", name, standard, strings.NewReplacer("|", `\|`, "<", `\<`, "\n", " ").Replace(usage))
	}
}
