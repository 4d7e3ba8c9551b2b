package plan

// Event reports progress in making or carrying out a plan.
type Event struct {
	// Step is what is being done.
	Step string
	// Detail, if set, is how far the step has got. It replaces the previous detail.
	Detail string
}

// Progress receives events. It may be called from any goroutine, and it may be nil.
type Progress func(Event)

// Report sends an event.
func (p Progress) Report(step, detail string) {
	if p != nil {
		p(Event{step, detail})
	}
}
