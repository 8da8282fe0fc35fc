package raftnode

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// stoppedFolder holds "first" in a snapshot and "second" in the log.
func stoppedFolder(t *testing.T) string {
	members := startCluster(t, 1)
	if err := members[0].core().Snapshot().Error(); err != nil {
		t.Fatal(err)
	}
	commit(t, members, "second")
	commit(t, members, "third")
	members[0].crash(t)
	return members[0].options.Dir
}

func contents(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// harmedCopy changes one file of a copy of the folder, and removes it if harm returns nil.
func harmedCopy(t *testing.T, original, pattern string, harm func([]byte) []byte) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	content, err := os.ReadFile(paths[0])
	if err == nil {
		err = os.Remove(paths[0])
	}
	if content = harm(content); err == nil && content != nil {
		err = os.WriteFile(paths[0], content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestHarmedFolderIsRefusedAndLeftAlone(t *testing.T) {
	original := stoppedFolder(t)
	replace := func(old, with string) func([]byte) []byte {
		return func(content []byte) []byte { return bytes.ReplaceAll(content, []byte(old), []byte(with)) }
	}
	cut := func(length int) func([]byte) []byte { return func(content []byte) []byte { return content[:length] } }
	remove := func([]byte) []byte { return nil }
	for name, c := range map[string]struct {
		file string
		harm func([]byte) []byte
		want string
	}{
		"newer format":       {identityFile, replace(`"format":1`, `"format":2`), "run a newer version"},
		"cut identity":       {identityFile, cut(9), "node.json is damaged"},
		"missing identity":   {identityFile, remove, "node.json is missing"},
		"missing log":        {logFile, remove, "log.db is damaged"},
		"empty log":          {logFile, cut(0), "log.db is damaged"},
		"log cut in a page":  {logFile, cut(100), "log.db is damaged"},
		"log cut after meta": {logFile, cut(2 * os.Getpagesize()), "log.db is damaged"},
		"changed entry":      {logFile, replace("second", "sEcond"), "fails its checksum"},
		"overlong pages": {logFile, func(content []byte) []byte {
			const topOfOverflowCount = 15
			for page := 2 * os.Getpagesize(); page < len(content); page += os.Getpagesize() {
				content[page+topOfOverflowCount] |= 1
			}
			return content
		}, "runs past the end"},
		"changed snapshot":  {"snapshots/*/state.bin", replace("first", "fIrst"), "fails its checksum"},
		"missing snapshot":  {"snapshots/*/state.bin", remove, "is damaged"},
		"cut snapshot meta": {"snapshots/*/meta.json", cut(20), "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := harmedCopy(t, original, c.file, c.harm)
			before := contents(t, dir)
			_, err := Start(Options{Dir: dir, Listener: listen(t, "127.0.0.1:0")}, &journal{})
			wantError(t, err, c.want)
			if !maps.EqualFunc(before, contents(t, dir), bytes.Equal) {
				t.Error("the folder was changed")
			}
		})
	}
}

// The first two pages are left out: bbolt takes a bad one for a torn write, and goes back one transaction.
func TestNoOverwrittenPageGivesWrongState(t *testing.T) {
	original := stoppedFolder(t)
	size, refusals := os.Getpagesize(), 0
	for page := 2; page < len(contents(t, original)[filepath.Join(original, logFile)])/size; page++ {
		for _, fill := range []byte{0, 0xFF} {
			state := &journal{}
			_, err := Replay(harmedCopy(t, original, logFile, func(content []byte) []byte {
				copy(content[page*size:], bytes.Repeat([]byte{fill}, size))
				return content
			}), state)
			if err != nil && strings.Contains(err.Error(), "is damaged") {
				refusals++
			} else if !slices.Equal(state.read(), []string{"first", "second", "third"}) {
				t.Errorf("page %d filled with %#x gave %q, %v", page, fill, state.read(), err)
			}
		}
	}
	if refusals == 0 {
		t.Error("no page in use was hit")
	}
}
