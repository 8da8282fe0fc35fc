package globalqueue_test

import (
	"flag"
	"testing"
)

// TestMain makes the property tests repeatable. With -rapid.seed 0 they draw new federations each time.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
