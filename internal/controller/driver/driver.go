// Package driver is the contract between the controller and a way of installing operators.
//
// A pass over a policy is: Resolve, Observe, approval.Decide, and then the observation's actions.
// A driver writes nothing outside an Action, and never decides on an offer or writes a policy's status.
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

// ErrStale means that the cluster has moved on since it was observed. It is no failure: another pass follows at once.
var ErrStale = errors.New("the cluster has changed")

// Driver is one way of installing operators. It is called for many policies at once, but passes over
// one policy never overlap.
type Driver interface {
	// Resolve fills in the spec's defaults, among them the operator's namespace. It returns a
	// policy.InvalidError if the policy cannot be carried out as written.
	Resolve(ctx context.Context, p *policy.Policy) error
	// Observe compares the cluster with a valid, resolved policy.
	Observe(ctx context.Context, p *policy.Policy) (Observation, error)
}

// Observation is the state of one policy's operator, and what could be done about it.
type Observation struct {
	// Conditions are the verdicts, in the order in which the Compliant condition repeats them. The
	// controller adds ValidPolicySpec unless it is here, and InstallPlanCompliant from its decision.
	Conditions []Condition
	// Installed is the name of the running CSV.
	Installed string
	// Failed is an approved upgrade that did not succeed.
	Failed *v1alpha1.FailedUpgrade
	// Intervention becomes status.subscriptionInterventionTime.
	Intervention *metav1.Time

	// Repairs bring the cluster in line with the policy, in order. They are run only if it is enforced.
	Repairs []Action
	// Offer is the next upgrade or the first install, if any.
	Offer Offer

	// Recheck asks for another pass after this long, for something that cannot be watched.
	// A waiting offer is checked again anyway.
	Recheck time.Duration
}

// Offer is an approval.Offer with what is needed to show it and to carry it out.
type Offer struct {
	approval.Offer
	// Rules, if set, stand in for the policy's own, as when a person has approved this offer.
	Rules *approval.Rules
	// Plan is the object that holds the offer, if there is one.
	Plan *v1alpha1.RelatedObject
	// Digest identifies what was checked.
	Digest string
	// ChannelHead becomes status.pending.channelHead.
	ChannelHead string
	// Note is added to the decision's message.
	Note string
	// Approve carries out a waiting offer, if its content still has that digest.
	Approve func(context.Context) error
}

// Action is one change to the cluster. It may take minutes without delaying any other policy.
// Another pass follows it, whether or not it succeeds.
type Action struct {
	// Description says what is done, for logs and errors: "create Subscription/widgets/widget".
	Description string
	// Run makes the change. The conditions that it returns replace the observed ones of their types.
	Run func(context.Context) ([]Condition, error)
}

// Topic is something in the cluster that a policy can wait for news of. Its meaning is up to the
// driver that tracks and announces it.
type Topic struct{ Kind, Namespace, Name string }

// Operators is the topic for any change to the operators of a namespace, or to their policies.
func Operators(namespace string) Topic { return Topic{Kind: "operators", Namespace: namespace} }

// Host is what the controller offers its drivers.
type Host interface {
	// Track has the policy passed over again at each announcement of a topic. To miss nothing, call it before reading.
	Track(p policy.Key, topics ...Topic)
	// Announce queues the policies that track the topic.
	Announce(Topic)
	// Enforced returns the enforced policies for a package in a namespace, invalid ones too.
	// An empty package stands for all.
	Enforced(ctx context.Context, namespace, pkg string) ([]*policy.Policy, error)
}
