package plan

import "opgrade.dev/opgrade/internal/kube"

func isOperator(t kube.Type) bool { return t.RunsContinuously() }
