package simulate

import (
	"flag"
	"fmt"
	"testing"
)

var full = flag.Bool("full", false, "run the simulations at full size, which takes minutes, and print their tables")

// scale picks the size of a check.
func scale(usual, ifFull int) int {
	if *full {
		return ifFull
	}
	return usual
}

func mustLoad(t testing.TB, name string) *Scenario {
	t.Helper()
	scenario, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

var _ = fmt.Sprint

const smallSkewed = `
based_on: skewed
subclusters: [{id: c, copies: 5, nodes: [{count: 8, size: {memory: 32768, vcores: 32}}]}]
bursts: {leaves: 16}
`
