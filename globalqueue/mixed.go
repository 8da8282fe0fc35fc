package globalqueue

func (l *ledger[V]) shareMixedShapes() []float64 {
	amounts := make([]float64, 0, len(l.entries)*len(l.counted))
	for _, e := range l.entries {
		for r := range l.counted {
			amounts = append(amounts, float64(e.used[r]))
		}
	}
	return amounts
}
