package cluster

import (
	"os"
	"testing"
)

// Lacking ends a test that needs something which is not installed. CI installs everything, so there it fails.
func Lacking(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf("skipping: "+format, args...)
}
