package hadoop_test

import (
	"flag"
	"testing"
	"time"
)

// requireLongTimeout keeps a plain go test, which allows a package ten minutes, to the main scenarios. On a small
// machine all of them together can take longer.
func requireLongTimeout(t *testing.T) {
	t.Helper()
	timeout := flag.Lookup("test.timeout").Value.(flag.Getter).Get().(time.Duration)
	if timeout != 0 && timeout <= 10*time.Minute {
		t.Skip("skipping a long scenario: give -timeout 30m to run it")
	}
}
