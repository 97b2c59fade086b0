package fleet

import (
	"bytes"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
)

// servedCheck is the verdict on a served card, and the workload as it was then.
type servedCheck struct {
	check  *Check
	of     *Workload
	policy *trust.Policy
	err    error // why the last attempt got no card
}

// validFor returns the check if it still stands. Any change voids a pass, a pod that comes or goes too,
// as each signs its own card. Only a new check clears a failure.
func (c *servedCheck) validFor(w *Workload, policy *trust.Policy) *Check {
	if c.check == nil {
		return nil
	}
	before, now := c.of.Stored(), w.Stored()
	restored := before != nil && now != nil && !bytes.Equal(before.Card, now.Card)
	changed := c.of.Generation != w.Generation || c.of.Ready != w.Ready || restored || c.policy != policy
	if c.of.UID != w.UID || changed && c.check.State == card.Verified {
		c.check = nil
	}
	return c.check
}

// RecordServed remembers the verdict on the card that a workload serves, or why there is none.
func (s *Store) RecordServed(w *Workload, policy *trust.Policy, err error) {
	s.update(func() {
		s.usePolicy(policy)
		e := s.touch(w.Key)
		if err == nil {
			e.served = servedCheck{check: w.Signature.Served, of: w, policy: policy}
		} else if e.served.err = err; e.served.check != nil && e.served.check.State == card.Verified {
			e.served.check = nil
		}
	})
}

func (s *Store) usePolicy(policy *trust.Policy) {
	if s.policy != policy {
		s.policy, s.rejoinAll = policy, true
	}
}

// storedCheck is the verdict on an AgentRuntime's copy, and everything that it depends on.
type storedCheck struct {
	check  *Check
	card   []byte
	want   card.Identity
	policy *trust.Policy
	queued bool
}

// storedVerdict returns the verdict on the workload's stored copy, and has it judged if it is new.
func (s *Store) storedVerdict(e *entry, w *Workload) *Check {
	if w.Runtime == nil || w.Runtime.Card == nil {
		return nil
	}
	same := bytes.Equal(e.stored.card, w.Runtime.Card) && e.stored.want == w.expected(s.policy)
	if (!same || e.stored.policy != s.policy) && !e.stored.queued {
		e.stored.queued, s.queue = true, append(s.queue, e)
		s.judging++
	}
	if !same {
		return nil
	}
	return e.stored.check
}

// keepJudging verifies stored copies in the background. Snapshot wakes it, but not before the rows are on screen.
func (s *Store) keepJudging() {
	var retry <-chan time.Time
	for {
		select {
		case <-retry:
			s.unjudged.Set()
		case <-s.unjudged:
			s.refreshPolicy()
			s.judgeQueued(1)
			if retry = nil; s.trust.Failed() {
				retry = time.After(trust.RetryAfter)
			}
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Store) refreshPolicy() {
	policy := s.trust.Current(s.ctx)
	s.update(func() { s.usePolicy(policy) })
}

func (s *Store) judgeQueued(workers int) {
	s.mu.Lock()
	queue, policy := s.queue, s.policy
	s.queue = nil
	s.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(min(workers, runtime.GOMAXPROCS(0)))
	for batch := range slices.Chunk(queue, 64) {
		group.Go(func() error {
			s.judgeBatch(policy, batch)
			return nil
		})
	}
	_ = group.Wait()
}

func (s *Store) judgeBatch(policy *trust.Policy, batch []*entry) {
	workloads, checks := make([]*Workload, len(batch)), make([]storedCheck, len(batch))
	s.mu.Lock()
	for i, e := range batch {
		workloads[i] = e.workload
	}
	s.mu.Unlock()
	for i, w := range workloads {
		if w != nil && w.Runtime != nil && w.Runtime.Card != nil && s.ctx.Err() == nil {
			stored, _ := card.Parse(w.Runtime.Card) // a card that cannot be read gets a verdict that says so
			checks[i] = storedCheck{check: w.Verify(policy, stored, StoredCopy), card: w.Runtime.Card, want: w.expected(policy), policy: policy}
		}
	}
	s.update(func() {
		s.judging -= len(batch)
		for i, e := range batch {
			if e.stored = checks[i]; e.workload != nil {
				s.mark(e)
			}
		}
	})
}
