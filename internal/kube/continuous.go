package kube

// RunsContinuously reports whether a workload of this type keeps its pods running, as an operator's workload does.
func (t Type) RunsContinuously() bool {
	return t == Deployment || t == StatefulSet || t == DaemonSet
}
