package admission

import (
	"regexp"
	"strings"
)

// Cause is the part of the API server that refused a pod.
type Cause string

// The causes that ParseRefusal tells apart. Their values are part of the IDs of findings.
const (
	MissingNamespace     Cause = "namespace"
	MissingAccount       Cause = "service-account"
	MissingPriorityClass Cause = "priority-class"
	MissingRuntimeClass  Cause = "runtime-class"
	PodSecurity          Cause = "pod-security"
	SecurityConstraints  Cause = "security-context-constraints"
	LimitRange           Cause = "limit-range"
	Quota                Cause = "quota"
	WebhookDenial        Cause = "webhook"
	WebhookDown          Cause = "webhook-down"
	Policy               Cause = "policy"
	OtherCause           Cause = "other"
)

// Refusal is the API server's reason for refusing a pod.
type Refusal struct {
	Cause Cause
	// Name is the name of the class, quota, webhook or policy, if the message has one.
	Name string
	// Binding is the name of the policy's binding.
	Binding string
	// Message is the server's message without the pod's name.
	Message string
}

var (
	podPrefix = regexp.MustCompile(`^(The )?[Pp]ods? "[^"]*" is (forbidden|invalid): (: )?`)

	// Admission plugins can be told apart only by their messages. Webhooks and policies come first, because the rest
	// of their message is free text.
	refusalPatterns = []struct {
		cause   Cause
		pattern *regexp.Regexp
	}{
		{WebhookDenial, regexp.MustCompile(`^admission webhook "([^"]*)" denied the request`)},
		{Policy, regexp.MustCompile(`^ValidatingAdmissionPolicy '([^']*)'(?: with binding '([^']*)')? denied`)},
		{WebhookDown, regexp.MustCompile(`failed calling webhook "([^"]*)"`)},
		{MissingNamespace, regexp.MustCompile(`^namespaces "([^"]*)" not found`)},
		{MissingAccount, regexp.MustCompile(`serviceaccount "([^"]*)" not found`)},
		{MissingPriorityClass, regexp.MustCompile(`no PriorityClass with name (\S+) was found`)},
		{MissingRuntimeClass, regexp.MustCompile(`RuntimeClass "([^"]*)" not found`)},
		{PodSecurity, regexp.MustCompile(`^violates PodSecurity`)},
		{SecurityConstraints, regexp.MustCompile(`^unable to validate against any security context constraint`)},
		{Quota, regexp.MustCompile(`^(?:exceeded|failed) quota: ([^\s,:]+)|^insufficient quota`)},
		{LimitRange, regexp.MustCompile(`(?:usage|ratio) per (?:Pod|Container) is|\.resources\.requests: Invalid`)},
	}
)

// ParseRefusal interprets the message with which the API server refused to create a pod.
func ParseRefusal(message string) Refusal {
	message = strings.TrimSpace(podPrefix.ReplaceAllString(message, ""))
	for _, p := range refusalPatterns {
		if match := p.pattern.FindStringSubmatch(message); match != nil {
			match = append(match, "", "")
			return Refusal{Cause: p.cause, Name: match[1], Binding: match[2], Message: message}
		}
	}
	return Refusal{Cause: OtherCause, Message: message}
}
