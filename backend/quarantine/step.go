// Package quarantine cuts a workload off from the network, and undoes that.
//
// The deny-all policy is also the record. How to undo a step is written there before the step is
// taken, and the policy is removed last, so anyone can finish or undo a run that died halfway.
package quarantine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Action is the kind of a step.
type Action string

// The actions. A release undoes them under the same names.
const (
	DenyAll   Action = "deny-all"
	Fence     Action = "fence"
	AdminDeny Action = "admin-deny"
	Withdraw  Action = "registration"
	Stop      Action = "stop"
	Replace   Action = "replace"
	Announce  Action = "event"
	Evidence  Action = "evidence"
)

// Outcome is how far a step has come.
type Outcome string

// The outcomes.
const (
	Planned Outcome = "planned"  // its dry run passed
	Done    Outcome = "done"     // it was taken
	InPlace Outcome = "in-place" // there was nothing to change
	Skipped Outcome = "skipped"  // it was not tried; Detail says why
	Failed  Outcome = "failed"   // it or its dry run failed; Detail says why
)

// Step is one change to the cluster.
type Step struct {
	Action  Action  `json:"action"`
	Text    string  `json:"description"`
	Outcome Outcome `json:"result"`
	Detail  string  `json:"detail,omitempty"`

	write func(context.Context, kube.Writer) error
	await func(context.Context) error // until the cluster has acted on the write
	err   error
}

func (s *Step) fail(err error) {
	s.Outcome, s.Detail, s.err = Failed, err.Error(), err
}

// rehearse sends the step's write as a dry run.
func (s *Step) rehearse(ctx context.Context, c *kube.Client) {
	if s.Outcome == Planned && s.write != nil {
		if err := s.write(ctx, c.DryRun()); err != nil && !raced(err) {
			s.fail(err)
		}
	}
}

// take carries the step out, if it is still to be done.
func (s *Step) take(ctx context.Context, c *kube.Client) error {
	if s.Outcome != Planned {
		return nil
	}
	var err error
	if s.write != nil {
		err = s.write(ctx, c.Write())
	}
	if err == nil && s.await != nil {
		err = s.await(ctx)
	}
	if s.Outcome = Done; err != nil {
		s.fail(err)
	}
	return err
}

// raced reports whether someone else wrote first, so that reading again may succeed.
func raced(err error) bool { return kube.IsConflict(err) || kube.IsAlreadyExists(err) }

const attempts = 5

// Result is what the live objects show after a run, or what they would after a dry run.
type Result struct {
	Namespace    string             `json:"namespace"`
	Name         string             `json:"name"`
	Kind         string             `json:"kind"`
	Network      fleet.NetworkState `json:"network"`
	Steps        []*Step            `json:"steps"`
	StillAllowed []string           `json:"stillAllowed"`
	Caveats      []string           `json:"caveats"`
	Enforcement  fleet.Enforcement  `json:"enforcement"`
	Proof        string             `json:"proof,omitempty"` // what the test of enforcement saw
	Pods         []string           `json:"pods"`
	Dependents   []string           `json:"dependents"`
	DryRun       bool               `json:"dryRun"`
	Command      string             `json:"command,omitempty"`
	Error        string             `json:"error,omitempty"` // why nothing was done, or the run stopped

	Stray    bool   `json:"-"` // see fleet.Network
	argument string // how a command line names the workload
}

// Key names the workload.
func (r *Result) Key() fleet.Key {
	return fleet.Key{Namespace: r.Namespace, Name: r.Name, Kind: r.Kind}
}

// Holds reports whether the workload is cut off.
func (r *Result) Holds() bool { return r.Network == fleet.Quarantined || r.Network == fleet.Stopped }

// StopFailed reports whether pods that were to be ended may still run.
func (r *Result) StopFailed() bool {
	return slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.Action == Stop && s.Outcome == Failed })
}

func (r *Result) show(n fleet.Network, record *fleet.Record) {
	r.Network, r.StillAllowed, r.Stray, r.Enforcement = n.State, n.StillAllowed(), n.Stray, record.Enforcement()
	if record != nil {
		r.Proof = record.Proof.Detail
	}
	if n.State == fleet.Unknown {
		r.Caveats = append([]string{n.Why(record)}, r.Caveats...)
	}
}

// errWaited is the end of a wait whose condition never came.
var errWaited = errors.New("gave up waiting")

// until asks check again and again, for at most patience. Its last error says what is awaited.
func until(ctx context.Context, patience time.Duration, check func() error) error {
	deadline := time.Now().Add(patience)
	var err error
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, 250*time.Millisecond) {
		latest := check()
		if latest == nil || kube.IsForbidden(latest) {
			return latest
		}
		if err == nil || ctx.Err() == nil { // a check that was cut short says less than the one before it
			err = latest
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w after %s: %w", errWaited, patience, err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", errWaited, err)
		}
	}
}

// sameJSON compares two values as they would be stored.
func sameJSON(a, b any) bool {
	first, _ := json.Marshal(a) // both are plain structs
	second, _ := json.Marshal(b)
	return string(first) == string(second)
}
