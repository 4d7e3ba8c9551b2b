package driver

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// ErrStale means that the cluster has changed since it was observed. The controller does not report it as a failure,
// and reconciles the policy again shortly.
var ErrStale = errors.New("the cluster has changed")

// Driver is one way of installing operators. It is called concurrently for different policies, but never concurrently
// for the same policy.
type Driver interface {
	// Resolve fills in the spec's defaults, among them the operator's namespace. It returns a
	// policy.InvalidError if the policy cannot be carried out as written.
	Resolve(ctx context.Context, p *policy.Policy) error
	// Observe compares the cluster with a valid, resolved policy.
	Observe(ctx context.Context, p *policy.Policy) (Observation, error)
}

// Observation is the state of one policy's operator, and the actions that are available.
type Observation struct {
	// Conditions are listed in the order in which the Compliant condition's message repeats them. The controller adds
	// InstallPlanCompliant from its decision, and ValidPolicySpec if the driver did not.
	Conditions []Condition
	// Installed is the name of the running CSV.
	Installed string
	// Failed is an approved upgrade that did not succeed.
	Failed *v1alpha1.FailedUpgrade
	// Intervention is when the driver will fix a Subscription that OLM cannot resolve. It becomes
	// status.subscriptionInterventionTime.
	Intervention *metav1.Time

	// Repairs are the actions, in order, that make the cluster match the policy. They run only if the policy is
	// enforced.
	Repairs []Action
	// Offer is the next upgrade or the first install, if any.
	Offer Offer
	// Newer names the channel's CSVs that are newer than the installed one, newest first. They all wait for minAge at
	// the same time, so that a path of several hops does not wait once for each hop.
	Newer []string

	// Recheck requests another pass after this duration, for state that cannot be watched. The controller rechecks a
	// waiting offer regardless.
	Recheck time.Duration
}

// Offer is an approval.Offer with what is needed to show it and to carry it out.
type Offer struct {
	approval.Offer
	// Rules, if set, replace the policy's rules for this offer, for example because a person has approved it.
	Rules *approval.Rules
	// Plan refers to the InstallPlan, if there is one.
	Plan *v1alpha1.RelatedObject
	// Digest is a hash of the content that was checked.
	Digest string
	// ChannelHead names the newest CSV in the channel. It becomes status.pending.channelHead.
	ChannelHead string
	// Note is added to the decision's message.
	Note string
	// Approve approves or applies a waiting offer, provided that its content still matches Digest.
	Approve func(context.Context) error
}

// Action is one change to the cluster. It may take minutes without delaying any other policy.
// Another pass follows it, whether or not it succeeds.
type Action struct {
	// Description says what is done, for logs and errors: "create Subscription/widgets/widget".
	Description string
	// Run makes the change. Each condition that it returns replaces the condition of the same type in
	// Observation.Conditions, so that the policy's status shows the result.
	Run func(context.Context) ([]Condition, error)
}

// Topic identifies objects in the cluster whose changes should trigger another pass over a policy. The driver that
// tracks and announces a topic defines what its fields mean.
type Topic struct{ Kind, Namespace, Name string }

// Operators is the topic for any change to the operators of a namespace, or to their policies.
func Operators(namespace string) Topic { return Topic{Kind: "operators", Namespace: namespace} }

// Host is the part of the controller that drivers can call.
type Host interface {
	// Track subscribes a policy to topics, so that each announcement queues it. Call Track before reading the objects,
	// or a change in between is missed.
	Track(p policy.Key, topics ...Topic)
	// Announce queues the policies that track the topic.
	Announce(Topic)
	// Enforced returns the enforced policies for a package in a namespace, including invalid ones. An empty pkg
	// matches every package.
	Enforced(ctx context.Context, namespace, pkg string) ([]*policy.Policy, error)
}
