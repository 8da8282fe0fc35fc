package admit

// taken is each queue's running work. It has only queues under a maximum.
type taken map[*queue]resources

func (t taken) add(leaf *queue, amount resources) {
	for q := leaf; q != nil && q.limited; q = q.parent {
		t[q] = t[q].Add(amount)
	}
}

// underMaxima returns how many times size fits under the maxima of a leaf and of the queues above it, once the leaf
// has extra more. A full parent does not stop a queue below it from asking for its own local guarantee, since its
// siblings then hold what it is owed.
func (t taken) underMaxima(leaf *queue, size, extra resources) float64 {
	count, owed := unlimited, 0.0
	for q := leaf; q != nil && q.limited; q = q.parent {
		held := t[q].Add(extra)
		count = min(count, max(q.underMaximum(size, held), owed))
		owed = max(owed, q.underGuarantee(size, held))
	}
	return count
}

func (q *queue) underMaximum(size, held resources) float64 {
	count, room := unlimited, q.maximum.Sub(held)
	for _, name := range q.bounded {
		if amount := size.Get(name); amount > 0 {
			count = min(count, float64(room.Get(name))/float64(amount))
		}
	}
	return count
}

// underGuarantee looks only at the resources that the guarantee names, which may be GPUs alone.
func (q *queue) underGuarantee(size, held resources) float64 {
	count, named, room := unlimited, false, q.guaranteed.Sub(held)
	for name, amount := range size.All() {
		if q.guaranteed.Get(name) > 0 {
			count, named = min(count, float64(room.Get(name))/float64(amount)), true
		}
	}
	if !named {
		return 0
	}
	return count
}
