package merge

import "testing"

// TestDefaultsThatDependOnTheirPlace covers values that are a default in one place, and a real setting in another.
func TestDefaultsThatDependOnTheirPlace(t *testing.T) {
	t.Parallel()
	const (
		autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: "
		job        = "{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: "
		pod        = "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: "
	)
	for _, test := range []struct {
		name, head, base, live string
		isEdit                 bool
	}{
		{
			name: "scaling up at once", head: autoscaler,
			base: "{}", live: "{behavior: {scaleUp: {stabilizationWindowSeconds: 0}}}",
		},
		{
			name: "scaling down at once", head: autoscaler,
			base: "{}", live: "{behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}", isEdit: true,
		},
		{name: "one completion", head: job, base: "{}", live: "{parallelism: 1, completions: 1}"},
		{
			name: "one completion of a work queue", head: job,
			base: "{parallelism: 3}", live: "{parallelism: 3, completions: 1}", isEdit: true,
		},
		{
			name: "an image volume's pull policy", head: pod,
			base: "{volumes: [{name: a, image: {reference: a}}]}",
			live: "{volumes: [{name: a, image: {reference: a, pullPolicy: Always}}]}",
		},
		{
			name: "another pull policy for an image volume", head: pod,
			base: "{volumes: [{name: a, image: {reference: 'a:1'}}]}",
			live: "{volumes: [{name: a, image: {reference: 'a:1', pullPolicy: Always}}]}", isEdit: true,
		},
		{
			name: "a request that is not the limit", head: pod,
			base: "{containers: [{name: a, resources: {limits: {cpu: 2}}}]}",
			live: "{containers: [{name: a, resources: {limits: {cpu: 2}, requests: {cpu: 1}}}]}", isEdit: true,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			base := parse(t, test.head+test.base+"}")
			edits := Merge(Input{Base: base, Live: parse(t, test.head+test.live+"}"), New: base}).Edits
			if (len(edits) > 0) != test.isEdit {
				t.Errorf("edits = %+v, want an edit: %t", edits, test.isEdit)
			}
		})
	}
}
