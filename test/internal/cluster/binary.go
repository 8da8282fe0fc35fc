package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var moduleRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

var binary = sync.OnceValues(func() (string, error) { return build("./cmd/fedq") })

// Root returns the project's top folder.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Binary returns the path of fedq, built from the working tree.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Build returns the path of another of the project's programs, named as from the top folder.
func Build(t testing.TB, program string) string {
	t.Helper()
	path, err := build(program)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build keeps one binary for each working tree, so that all test packages share one link.
func build(program string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := noteSources(root, program); err != nil {
		return "", err
	}
	tree := sha256.Sum256([]byte(root))
	folder := filepath.Join(os.TempDir(), fmt.Sprintf("fedq-test-%d-%x", os.Getuid(), tree[:6]))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(folder, filepath.Base(program))
	compile := exec.Command("go", "build", "-buildvcs=false", "-o", path, program)
	compile.Dir = root
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", program, err, output)
	}
	return path, nil
}

// noteSources touches the product's files, which is how go test learns that a cached result depends on them.
func noteSources(root, program string) error {
	var failures []error
	for _, folder := range []string{"cmd", "federation", "globalqueue", "raftnode", "store", "subcluster", program} {
		failures = append(failures, filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if entry.Name() == "target" {
				return filepath.SkipDir // Maven's output
			}
			_, err = os.Stat(path)
			return err
		}))
	}
	return errors.Join(failures...)
}

// Try runs fedq to its end and returns its standard output. The error holds its standard error.
func Try(t testing.TB, args ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, Binary(t), args...)
	command.Stdout, command.Stderr, command.Env = &stdout, &stderr, Environment()
	if err := command.Run(); err != nil {
		return stdout.String(), fmt.Errorf("fedq %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return stdout.String(), nil
}

// Run is Try for a command that must succeed.
func Run(t testing.TB, args ...string) string {
	t.Helper()
	output, err := Try(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// Environment is the test's own, without the variables that would point fedq at the user's real planners.
func Environment() []string {
	var kept []string
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "FEDQ_") {
			kept = append(kept, variable)
		}
	}
	return kept
}
