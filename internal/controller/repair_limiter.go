package controller

import (
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"opgrade.dev/opgrade/internal/controller/policy"
)

// repairBurst is how many passes with repairs run without delay. It is more than any install or removal needs.
const repairBurst = 15

// repairLimiter slows down a policy whose repairs are repeatedly undone, for example by a GitOps tool that also
// manages the Subscription. Each write triggers the other side, so the two would otherwise loop as fast as the API
// server allows.
type repairLimiter struct {
	mu       sync.Mutex
	policies map[policy.Key]repairBudget
}

// repairBudget is the token bucket for one generation of one policy.
type repairBudget struct {
	generation int64
	tokens     flowcontrol.PassiveRateLimiter
}

// allow reports whether the policy may run its repairs now. After the first repairBurst passes, it allows one pass for
// each pause. A change to the policy's spec resets the limit.
func (b *repairLimiter) allow(p *policy.Policy, pause time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	own, found := b.policies[p.Key]
	if generation := p.Object.GetGeneration(); !found || own.generation != generation {
		own = repairBudget{generation, flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/pause.Seconds()), repairBurst)}
		b.policies[p.Key] = own
	}
	return own.tokens.TryAccept()
}

func (b *repairLimiter) forget(key policy.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.policies, key)
}
