package quarantine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

const (
	// How long a network plugin gets to act on a policy.
	pluginPatience = 15 * time.Second
	// One lost connection may be chance.
	convincing = 3
)

// Prove tests with real packets whether the network plugin on the workload's node enforces policies.
// It uses two scratch pods, and removes them however it ends. The result goes into the workload's record, if it has one.
func Prove(ctx context.Context, c fleet.Cluster, key fleet.Key, image string, progress func(string)) fleet.Proof {
	w, snapshot, err := c.Find(ctx, key.Exact(), fleet.Scope{NoReports: true, Pods: true})
	if err != nil {
		return fleet.Proof{Result: fleet.Unproven, Detail: err.Error(), At: time.Now()}
	}
	var node string
	if i := slices.IndexFunc(w.Pods, func(p *fleet.Pod) bool { return p.Node != "" && !p.Finished }); i >= 0 {
		node = w.Pods[i].Node
	}
	pair := newProbes(c.Client, w.Namespace, node, image)
	proof, err := pair.test(ctx, snapshot.Policies, progress)
	if err != nil {
		if proof = (fleet.Proof{Result: fleet.Unproven, Detail: err.Error()}); ctx.Err() != nil {
			proof.Detail = "the test was interrupted, or ran out of time: " + err.Error()
		}
	}
	proof.At = time.Now().Truncate(time.Second)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := pair.remove(ctx); err != nil {
		proof.Detail += fmt.Sprintf("; delete the objects labelled %s in %s yourself: %v", probeLabel, w.Namespace, err)
	}
	// A test that could not run takes nothing from an earlier one that did.
	if record := w.Record; record != nil && record.Version != "" && record.Damage == nil && proof.Result != fleet.Unproven {
		proven := *record
		proven.Proof = proof
		annotations := kube.Merge{fleet.ProofAnnotation: proven.Annotations()[fleet.ProofAnnotation]}
		if _, err := c.Write().Patch(ctx, policyRef(record), kube.Merge{"metadata": kube.Merge{"annotations": annotations}}); err != nil {
			proof.Detail += "; this could not be recorded: " + err.Error()
		}
	}
	return proof
}

// Proven adds a proof to the result of a quarantine.
func (r *Result) Proven(proof fleet.Proof) {
	if r.Proof = proof.Detail; proof.Result != fleet.Unproven {
		r.Enforcement = proof.Result
	}
	if proof.Result == fleet.Ignored && r.Network == fleet.Quarantined {
		r.Network, r.StillAllowed = fleet.Leaking, []string{"all traffic, as the network plugin ignores policies"}
	}
}

// test shows a connection that works, and then withdraws its allowance in each direction in turn.
// Allowing it again in between shows that the policy, and nothing else, had stopped it.
func (p *probes) test(ctx context.Context, policies *netpol.Set, progress func(string)) (fleet.Proof, error) {
	progress("starting two scratch pods")
	client, server, err := p.start(ctx)
	if err != nil {
		return fleet.Proof{}, err
	}
	for _, d := range netpol.Directions {
		policies.Add(netpol.FromNetworkPolicy(p.policy(d, false)))
		if allowed, by := policies.Admits(d, client.Pod, server.Pod, "TCP", probePort); allowed {
			return fleet.Proof{}, fmt.Errorf("%s allows the scratch pods' %s anyway, so taking kelpie's allowance away would show nothing", by, d)
		}
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reached, err := p.follow(ctx, client.Name)
	if err != nil {
		return fleet.Proof{}, err
	}
	for _, withdrawn := range netpol.Directions {
		progress("checking that one reaches the other")
		if err := p.allow(ctx, netpol.Ingress, true); err != nil {
			return fleet.Proof{}, err
		}
		if err := expect(ctx, reached, true); err != nil {
			return fleet.Proof{}, fmt.Errorf("the scratch pods did not reach each other even when allowed to: %w", err)
		}
		progress("withdrawing the allowance for " + withdrawn.String())
		if err := p.allow(ctx, withdrawn, false); err != nil {
			return fleet.Proof{}, err
		}
		if err := expect(ctx, reached, false); errors.Is(err, errWaited) {
			return fleet.Proof{Result: fleet.Ignored, Detail: fmt.Sprintf("on node %s, connections still passed %s after a policy denied their %s", server.Node, pluginPatience, withdrawn)}, nil
		} else if err != nil {
			return fleet.Proof{}, err
		}
	}
	return fleet.Proof{Result: fleet.Enforced, Detail: fmt.Sprintf("on node %s, a policy stopped a working connection, by ingress and by egress", server.Node)}, nil
}

// follow reports whether each of the client's attempts reached the server.
func (p *probes) follow(ctx context.Context, pod string) (<-chan bool, error) {
	log, err := p.client.Logs(ctx, p.namespace, pod, kube.LogOptions{Container: "probe", Follow: true})
	if err != nil {
		return nil, err
	}
	reached := make(chan bool)
	go func() {
		defer close(reached)
		defer log.Close()
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if line := lines.Text(); line == "open" || line == "shut" {
				select {
				case reached <- line == "open":
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return reached, nil
}

// expect waits for several attempts in a row with the wanted outcome. It returns errWaited only if attempts went on with the other.
func expect(ctx context.Context, reached <-chan bool, want bool) error {
	deadline := time.After(pluginPatience)
	var last time.Time
	for streak := 0; streak < convincing; {
		select {
		case got, open := <-reached:
			if !open {
				return cmp.Or(ctx.Err(), errors.New("the scratch pod stopped reporting"))
			}
			if streak++; got != want {
				streak, last = 0, time.Now()
			}
		case <-deadline:
			if time.Since(last) > pluginPatience/3 {
				return errors.New("the scratch pod gave no steady answer")
			}
			return errWaited
		}
	}
	return nil
}
