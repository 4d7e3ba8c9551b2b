package controller

import (
	"sync"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// topics knows which policies wait for news of what. An interest lasts as long as its policy: one that
// is out of date costs only a needless pass.
type topics struct {
	mu       sync.Mutex
	trackers map[driver.Topic]map[policy.Key]bool
	// enqueue is nil until this controller leads. It then starts with every policy, so nothing is lost.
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

// changed queues a policy, and the others for the namespace that it has been about.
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
