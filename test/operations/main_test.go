package operations

import (
	"flag"
	"fmt"
	"testing"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped: these tests run real processes")
		return
	}
	m.Run()
}
