package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const flagsFileFlag = "flags-file"

// fillFlags gives each flag that the command line left out its value from the environment, or else from the
// flags file.
func fillFlags(cmd *cobra.Command) error {
	var problems []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := environmentName(flag.Name)
		if value := os.Getenv(name); value != "" && fillable(flag) {
			if err := cmd.Flags().Set(flag.Name, value); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	path := cmd.Flag(flagsFileFlag).Value.String()
	if len(problems) > 0 || path == "" {
		return errors.Join(problems...)
	}
	if err := fillFromFile(cmd, path); err != nil {
		return fmt.Errorf("flags file %s: %w", path, err)
	}
	return nil
}

func environmentName(flag string) string {
	return "FEDQ_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fillable leaves out --help and --version, since FEDQ_VERSION is a likely name in an install script.
func fillable(flag *pflag.Flag) bool {
	return !flag.Changed && flag.Annotations[cobra.FlagSetByCobraAnnotation] == nil
}

func fillFromFile(cmd *cobra.Command, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file flagsSection
	if err := yaml.Unmarshal(data, &file); err != nil {
		return err
	}
	values := map[string]yaml.Node{}
	if err := file.collect(cmd.Root(), cmd, values); err != nil {
		return err
	}
	for name, value := range values {
		if flag := cmd.Flags().Lookup(name); flag != nil && fillable(flag) {
			if err := setFlag(cmd.Flags(), name, value); err != nil {
				return fmt.Errorf("line %d: %w", value.Line, err)
			}
		}
	}
	return nil
}

// flagsSection holds the flags for a command and all below it. A key whose value is a mapping names a
// subcommand, and holds that one's section.
type flagsSection map[string]yaml.Node

// collect checks the whole section of owner, so that a typing mistake is never silent, and adds to values
// what applies to the running command. A deeper section overrides.
func (s flagsSection) collect(owner, running *cobra.Command, values map[string]yaml.Node) error {
	for name, value := range s {
		if value.Kind == yaml.MappingNode {
			continue
		}
		if !hasFlag(owner, name) {
			return fmt.Errorf("line %d: %s has no flag --%s", value.Line, owner.CommandPath(), name)
		}
		if within(running, owner) {
			values[name] = value
		}
	}
	for name, value := range s {
		if value.Kind != yaml.MappingNode {
			continue
		}
		at := slices.IndexFunc(owner.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == name })
		if at < 0 {
			return fmt.Errorf("line %d: %s has no command %q", value.Line, owner.CommandPath(), name)
		}
		var section flagsSection
		if err := value.Decode(&section); err != nil {
			return err
		}
		if err := section.collect(owner.Commands()[at], running, values); err != nil {
			return err
		}
	}
	return nil
}

// hasFlag reports whether cmd or a command below it has the flag.
func hasFlag(cmd *cobra.Command, name string) bool {
	return cmd.Flag(name) != nil ||
		slices.ContainsFunc(cmd.Commands(), func(child *cobra.Command) bool { return hasFlag(child, name) })
}

func within(cmd, ancestor *cobra.Command) bool {
	return cmd != nil && (cmd == ancestor || within(cmd.Parent(), ancestor))
}

// setFlag reads a list as the flag given once for each item.
func setFlag(flags *pflag.FlagSet, name string, value yaml.Node) error {
	items := []*yaml.Node{&value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	if _, repeats := flags.Lookup(name).Value.(pflag.SliceValue); !repeats && len(items) != 1 {
		return fmt.Errorf("--%s takes one value", name)
	}
	for _, item := range items {
		var text string
		if err := item.Decode(&text); err != nil {
			return err
		}
		if err := flags.Set(name, text); err != nil {
			return err
		}
	}
	return nil
}
