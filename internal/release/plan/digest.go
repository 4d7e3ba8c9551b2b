package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// digest hashes what the plan would do. It leaves out whatever depends on the user's permissions, so that a plan made
// with read-only permissions has the same digest as the one that is applied.
func (p *Plan) digest(withoutKeys func(*kube.Object) *kube.Object) string {
	hash := sha256.New()
	add := func(values ...any) { _ = json.NewEncoder(hash).Encode(values) } // The values came from JSON, so they encode.
	add(p.Installation, p.Operation, p.From, p.To, p.Adopted)
	for _, c := range p.Changes {
		add(c.Object, c.Action == Delete)
		sent := c.Result.Desired
		if sent != nil && withoutKeys != nil {
			sent = withoutKeys(sent)
		}
		if c.Action == Create || sent != nil && !reflect.DeepEqual(sent.Object, c.Result.Desired.Object) {
			add(sent.Object)
		} else {
			add(c.Result.Diffs)
		}
	}
	for _, e := range p.Edits {
		add(e.ID, e.Outcome, e.Live)
	}
	for _, s := range inDigestOrder(p.Steps) {
		if s.Kind != StepWrite && s.Kind != StepWait && s.Kind != StepHook { // A hook may have a random name.
			add(s.Kind, s.Title, s.Objects)
		}
		if s.PayloadDigest != "" {
			add(s.PayloadDigest)
		}
	}
	var findings []string
	for _, f := range slices.DeleteFunc(slices.Clone(p.Findings), isPruneFinding) {
		if slices.Contains([]check.Name{check.DataLoss, check.InvalidInstance, check.StaleManifest}, f.Check) {
			findings = append(findings, fmt.Sprint(f.ID, " ", f.Count))
		}
	}
	add(slices.Sorted(slices.Values(findings)))
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// inDigestOrder moves each step that has HashLater set behind the following steps that have the same objects.
func inDigestOrder(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i := 0; i+1 < len(steps); i++ {
		if steps[i].HashLater && slices.Equal(steps[i].Objects, steps[i+1].Objects) {
			steps[i], steps[i+1] = steps[i+1], steps[i]
		}
	}
	return steps
}

// Expect blocks the plan unless it has the digest that was reviewed.
func (p *Plan) Expect(digest string) {
	if digest == "" || digest == p.Digest {
		return
	}
	p.Blocked = true
	p.Findings = slices.Insert(p.Findings, 0, check.Finding{
		ID: check.NewID(check.Rejected, "digest"), Check: check.Rejected, Severity: check.Block, Final: true,
		Objects: []kube.ID{},
		Message: fmt.Sprintf("the plan has changed since it was reviewed: its digest is %s, not %s", p.Digest, digest),
		Fix:     "review this plan, and pass its digest to --expect",
	})
}

// ShareDigest gives every plan the digest of all of them, so that one digest covers plans that are applied together.
func ShareDigest(plans []*Plan) {
	hash := sha256.New()
	for _, p := range plans {
		fmt.Fprintln(hash, p.Digest)
	}
	for _, p := range plans {
		p.Digest = hex.EncodeToString(hash.Sum(nil)[:16])
	}
}

// DigestWithout returns the digest that the plan would have without its changes to some objects. withoutKeys is
// documented in Evidence.
func (p *Plan) DigestWithout(ignore func(kube.ID) bool, withoutKeys func(*kube.Object) *kube.Object) string {
	rest := *p
	rest.Changes = slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return ignore(c.Object) })
	return rest.digest(withoutKeys)
}
