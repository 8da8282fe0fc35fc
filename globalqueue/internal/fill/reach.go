package fill

// Sample is a function's value at a point.
type Sample struct{ At, Value float64 }

// Reach returns a point between two samples at which a rising, continuous function is at most 0 and within
// tolerance of it. The value at over must be positive. If the value at under is too, that point is returned.
func Reach(function func(float64) float64, under, over Sample, tolerance float64) float64 {
	// Secant steps through the last two samples, aimed at the middle of what is accepted. The functions are
	// piecewise linear, so a step is exact once both lie on the right piece; halving gets them there.
	const secantSteps = 8
	latest, earlier := under, over
	for step := 0; step < maxSteps && under.Value < -tolerance; step++ {
		next := latest.At - (latest.Value+tolerance/2)*(latest.At-earlier.At)/(latest.Value-earlier.Value)
		if !(next > under.At && next < over.At) || step > secantSteps && step%2 == 0 {
			if next = under.At + (over.At-under.At)/2; !(next > under.At && next < over.At) {
				break
			}
		}
		if earlier, latest = latest, (Sample{next, function(next)}); latest.Value > 0 {
			over = latest
		} else {
			under = latest
		}
	}
	return under.At
}
