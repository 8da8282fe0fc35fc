package surplus

import (
	"math/rand/v2"
	"testing"
)

// Each sub-cluster takes all that its level allows, and their containers die in any order.
func TestOnlyTheLastContainerCrossesTheGuarantee(t *testing.T) {
	random, crossed := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		holdings := make([]Holding, 2+random.IntN(2))
		var running, kept int64
		for i := range holdings {
			size := int64(1) << random.IntN(5)
			held := size * (1 + random.Int64N(8))
			keeps := held - random.Int64N(held)*random.Int64N(2)
			holdings[i] = Holding{
				Running: resources{Memory: held}, Kept: resources{Memory: keeps}, Rest: resources{Memory: keeps % size},
				Largest: resources{Memory: size}, Awaited: resources{Memory: 1},
			}
			running, kept = running+held, kept+keeps
		}
		guaranteed := 1 + random.Int64N(kept)
		Divide(resources{Memory: guaranteed}, resources{Memory: kept}, holdings)
		var victims []int64
		for _, h := range holdings {
			size := h.Largest.Memory
			for left := h.Running.Memory; left-size >= h.Level.Memory || !h.Firm && left > h.Level.Memory; left -= size {
				victims, running = append(victims, size), running-size
			}
		}
		if running < guaranteed {
			crossed++
		}
		for _, last := range victims {
			if running < guaranteed && running+last <= guaranteed {
				t.Fatalf("a queue with a guarantee of %d may be left with %d, after a container of %d: %+v", guaranteed, running, last, holdings)
			}
		}
	}
	if crossed < 1000 {
		t.Errorf("the guarantee was crossed only %d times", crossed)
	}
}
