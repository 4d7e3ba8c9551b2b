package plan

import "opgrade.dev/opgrade/internal/kube"

// StoppedWorkloads returns the workloads that the plan stops for a time. If the release has none of the stopped
// ones, it returns those, and as their successors the workloads that the plan creates.
func (p *Plan) StoppedWorkloads() (stopped, successors []kube.Address) {
	addresses := func(step Step) (all []kube.Address) {
		for _, w := range step.Workloads {
			all = append(all, w.At)
		}
		return all
	}
	for _, step := range p.Steps {
		if step.Kind == StepStart {
			return addresses(step), nil
		} else if step.Kind == StepStop {
			stopped = addresses(step)
		}
		for _, c := range step.Changes {
			if c.Action == Create && isOperator(c.Object.Type()) {
				successors = append(successors, c.At)
			}
		}
	}
	return stopped, successors
}
