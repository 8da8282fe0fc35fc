package globalqueue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// pathChecker is checkPath for a list. Most paths follow a sibling, and then only the last name needs a look.
type pathChecker struct {
	prefix QueuePath // of the last valid path, through its last dot
}

func (c *pathChecker) check(path QueuePath) error {
	name, plain := strings.CutPrefix(string(path), string(c.prefix))
	for i := 0; i < len(name) && plain; i++ {
		plain = name[i] > ' ' && name[i] <= '~' && name[i] != '.'
	}
	if plain && name != "" && c.prefix != "" && len(path) <= maxNameLength {
		return nil
	}
	err := checkPath(path)
	if err == nil {
		c.prefix = path[:strings.LastIndexByte(string(path), '.')+1]
	}
	return err
}

func checkPath(path QueuePath) error {
	if path != rootPath && !strings.HasPrefix(string(path), "root.") {
		return errors.New(`path: give the full path, which begins with "root."`)
	}
	depth, plain := 0, true
	for i := range len(path) {
		switch b := path[i]; {
		case b == '.':
			if depth++; i+1 == len(path) || path[i+1] == '.' {
				return errors.New("path: has an empty name")
			}
		case b <= ' ' || b > '~':
			plain = false
		}
	}
	if depth > MaxDepth {
		return fmt.Errorf("path: %d levels are past the limit of %d on depth", depth, MaxDepth)
	}
	if len(path) > maxPathLength {
		return fmt.Errorf("path: past the limit of %d bytes", maxPathLength)
	}
	if !plain {
		for name := range strings.SplitSeq(string(path), ".") {
			if err := checkName(name); err != nil {
				return fmt.Errorf("path: %w", err)
			}
		}
	}
	return nil
}

// checkName keeps out of names whatever would be invisible, or would act on a terminal.
func checkName[Name ~string](name Name) error {
	text := string(name)
	switch {
	case text == "":
		return errors.New("a name is missing")
	case len(text) > maxNameLength:
		return fmt.Errorf("%q is past the limit of %d bytes", clip(text), maxNameLength)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%q has a character that cannot be printed", text)
	case strings.TrimSpace(text) != text:
		return fmt.Errorf("%q begins or ends with a space", text)
	}
	return nil
}

func checkResourceName(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if strings.ContainsAny(name, "[]=, ") {
		return fmt.Errorf("%q is not the name of a resource", name)
	}
	// Planned as a resource of its own, a misspelt one would silently count for nothing.
	for meant, spellings := range map[string][]string{Memory: {Memory, "memory-mb", "memory_mb", "mem"}, VCores: {VCores, "vcore"}} {
		if name != meant && slices.Contains(spellings, strings.ToLower(name)) {
			return fmt.Errorf("%q: write %s", name, meant)
		}
	}
	return nil
}

// clip shortens a user's text for a message.
func clip[Text ~string](text Text) string {
	const longest = 200
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}
