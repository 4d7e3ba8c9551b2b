package controller

import (
	"sync"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// topics records which policies to queue when a topic is announced. A subscription lasts until its policy is deleted,
// because an outdated one only causes an unnecessary reconciliation.
type topics struct {
	mu       sync.Mutex
	trackers map[driver.Topic]map[policy.Key]bool
	// enqueue is nil until this replica becomes the leader. No announcement is lost, because every policy is queued
	// then.
	enqueue func(policy.Key)
}

// Track implements driver.Host.
func (t *topics) Track(key policy.Key, topics ...driver.Topic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, topic := range topics {
		if t.trackers[topic] == nil {
			t.trackers[topic] = map[policy.Key]bool{}
		}
		t.trackers[topic][key] = true
	}
}

// Announce implements driver.Host.
func (t *topics) Announce(topic driver.Topic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.trackers[topic] {
		t.wake(key)
	}
}

// changed queues a policy, and every other policy for an operator namespace that the policy has tracked.
func (t *topics) changed(key policy.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wake(key)
	for topic, keys := range t.trackers {
		if keys[key] && topic == driver.Operators(topic.Namespace) {
			for other := range keys {
				t.wake(other)
			}
		}
	}
}

func (t *topics) forget(key policy.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for topic, keys := range t.trackers {
		if delete(keys, key); len(keys) == 0 {
			delete(t.trackers, topic)
		}
	}
}

func (t *topics) deliverTo(enqueue func(policy.Key)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enqueue = enqueue
}

func (t *topics) wake(key policy.Key) {
	if t.enqueue != nil {
		t.enqueue(key)
	}
}
