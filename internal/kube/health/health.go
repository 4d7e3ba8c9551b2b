// Package health reports whether a live object is ready, and if not, why. Start with Of.
package health

import (
	"cmp"
	"fmt"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"opgrade.dev/opgrade/internal/kube"
)

// State is the health of one object.
type State struct {
	Ready bool `json:"ready"`
	// Failed is true if the object cannot become ready, so that waiting is pointless.
	Failed bool   `json:"failed,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// NotReady returns the state of an object that may yet become ready.
func NotReady(format string, args ...any) State { return State{Reason: fmt.Sprintf(format, args...)} }

// IsAwaited reports whether an upgrade waits for objects of this type to become ready. Other types are either ready as
// soon as they exist, or depend on something outside the release, such as a load balancer.
func IsAwaited(t kube.Type) bool {
	return t == kube.APIService || t.IsWorkload() && t != kube.CronJob
}

// Held returns the reason why a workload will not roll out by itself, such as being paused, or "" if it will.
func Held(o *kube.Object) string {
	switch t := kube.TypeOf(o); {
	case t == kube.Deployment && kube.Field[bool](o.Object, "spec", "paused"):
		return "is paused"
	case t == kube.Job && kube.Field[bool](o.Object, "spec", "suspend"):
		return "is suspended"
	case t.IsWorkload() && kube.Field[string](o.Object, "spec", "updateStrategy", "type") == "OnDelete":
		return "has the update strategy OnDelete"
	}
	return ""
}

// Of returns the health of a live object. Pass nil for an object that does not exist. A workload is ready only once its
// current generation has rolled out.
func Of(o *kube.Object) State {
	if o == nil {
		return NotReady("does not exist")
	}
	if _, stopped := kube.StoppedReplicas(o); stopped {
		return NotReady("is stopped for a migration that has not finished; run the command again, or roll back")
	}
	switch kube.TypeOf(o) {
	case kube.APIService:
		return condition(o, "Available")
	case kube.CRD:
		return condition(o, "Established")
	case kube.Job:
		// kstatus reports a Job as current once it has started, but later steps may need the Job to have finished.
		if condition(o, "Failed").Ready {
			return State{Failed: true, Reason: "has failed"}
		}
		return condition(o, "Complete")
	case kube.CSV:
		phase := kube.Field[string](o.Object, "status", "phase")
		if phase != "Succeeded" {
			return NotReady("phase is %s %s",
				cmp.Or(phase, "not set"), kube.Field[string](o.Object, "status", "message"))
		}
		return State{Ready: true}
	}
	result, err := status.Compute(o)
	switch {
	case err != nil:
		return NotReady("%v", err)
	case result.Status == status.CurrentStatus:
		return State{Ready: true}
	}
	return State{Reason: cmp.Or(podsRefused(o), result.Message)} // Even a Deployment past its deadline can recover.
}

// Gone returns the state of an object that is being deleted. The state is ready once the object is nil.
func Gone(o *kube.Object) State {
	if o == nil {
		return State{Ready: true}
	}
	if kube.IsCRD(o) {
		return NotReady("is still being deleted, until the finalizers of its instances let them go; "+
			"see `kubectl get %s -A`", o.GetName())
	}
	return NotReady("is still being deleted, held by the finalizers %v", o.GetFinalizers())
}

// condition returns a ready state if o's status condition of the wanted type is True.
func condition(o *kube.Object, wanted string) State {
	reason := "is not " + wanted
	for _, c := range kube.Maps(o.Object, "status", "conditions") {
		if c["type"] == wanted && c["status"] == "True" {
			return State{Ready: true}
		}
		if message := kube.Field[string](c, "message"); c["status"] == "False" && message != "" {
			reason = fmt.Sprintf("is not %s: %s", wanted, message)
		}
	}
	return State{Reason: reason}
}

// podsRefused returns the message of a workload's ReplicaFailure condition, or "". The condition is set when a quota or
// admission rejects the pods, so there is no pod whose status could explain the failure.
func podsRefused(o *kube.Object) string {
	if c := kube.Condition(o, "ReplicaFailure"); c["status"] == "True" {
		return kube.Field[string](c, "message")
	}
	return ""
}
