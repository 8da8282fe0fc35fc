package victims

// mostKilled is how much may be killed for each unit that a gainer needs.
const mostKilled = 1.1

// next returns the cheapest option, unless too much is being wasted. A victim of 4 GB leaves 1 beside a container of 3,
// which is of use only if the next victims come from the same node. Those may be older, but must be of no worse a class.
func (f *search) next() option {
	k, cheapest := f.ask, f.cheapest()
	if len(k.opened) == 0 || cheapest.room != nil && len(cheapest.victims) == 0 {
		return cheapest
	}
	class, frugal := cheapest.cost.class, cheapest.newCount > 0 && k.account.wastes()
	if !frugal && !k.size.Fits(k.opened[len(k.opened)-1].Free) {
		return cheapest
	}
	for ; len(k.opened) > 0; k.opened = k.opened[:len(k.opened)-1] {
		r := k.opened[len(k.opened)-1]
		if o := f.clear(r, k); o.room != nil && o.cost.class <= class && r.Free.Memory > 0 {
			return o
		}
	}
	return f.cheapest() // Its victims were overwritten.
}

// wastes reports whether a gainer's victims come to too much, in every resource that they hold.
func (a *account) wastes() bool {
	for name, freed := range a.freed.All() {
		if float64(freed) <= mostKilled*float64(a.placed.Get(name)) {
			return false
		}
	}
	return true
}
