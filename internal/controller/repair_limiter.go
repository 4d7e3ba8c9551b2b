package controller

import (
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"opgrade.dev/opgrade/internal/controller/policy"
)

// repairBurst is more passes with repairs than any installation or removal takes.
const repairBurst = 15

// repairLimiter slow a policy whose repairs something else keeps undoing, such as a GitOps tool with its own idea of
// the Subscription. Each write wakes the other side, so the two would go on as fast as the server answers.
type repairLimiter struct {
	mu       sync.Mutex
	policies map[policy.Key]brake
}

type brake struct {
	generation int64
	tokens     flowcontrol.PassiveRateLimiter
}

// allow reports whether the policy may make its repairs now: at first always, and then once in each pause.
// A change to its spec starts afresh.
func (b *repairLimiter) allow(p *policy.Policy, pause time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	own, found := b.policies[p.Key]
	if generation := p.Object.GetGeneration(); !found || own.generation != generation {
		own = brake{generation, flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/pause.Seconds()), repairBurst)}
		b.policies[p.Key] = own
	}
	return own.tokens.TryAccept()
}

func (b *repairLimiter) forget(key policy.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.policies, key)
}
