package plan

// Event is news of a plan being made or carried out.
type Event struct {
	// Step is what is being done. Detail, if any, is how far it has got, and replaces the last one.
	Step, Detail string
}

// Progress receives events, from any goroutine. It can be nil.
type Progress func(Event)

// Report sends an event.
func (p Progress) Report(step, detail string) {
	if p != nil {
		p(Event{step, detail})
	}
}
