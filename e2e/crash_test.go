package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// cutShort runs a command whose writes stop after the first few: it is killed then, or the rest are refused.
// It reports whether the command got to its end without that.
func (s *site) cutShort(writes int, kill bool, args ...string) (whole bool) {
	s.t.Helper()
	var cmd *exec.Cmd
	var seen atomic.Int64
	running := make(chan struct{})
	through, _ := s.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !changesCluster(r) {
			server.ServeHTTP(w, r)
			return
		}
		switch n := int(seen.Add(1)); {
		case n == writes && kill:
			server.ServeHTTP(httptest.NewRecorder(), r)
			<-running
			_ = cmd.Process.Kill()
		case n > writes:
			http.Error(w, "etcd is down", http.StatusInternalServerError)
		default:
			server.ServeHTTP(w, r)
		}
	})
	cmd = through.command(args...)
	s.must(cmd.Start())
	close(running)
	// On a busy machine it may give up by itself, as the stand-in for the operator is late.
	return cmd.Wait() == nil && (int(seen.Load()) < writes || !kill && int(seen.Load()) == writes)
}

// truth works out a workload's state from the raw objects, with none of kelpie's code. It fails if a pod is ever wholly open.
func (s *site) truth() string {
	s.t.Helper()
	var pods corev1.PodList
	var policies networkingv1.NetworkPolicyList
	s.must(s.List(s.t.Context(), &pods, client.InNamespace(s.namespace)))
	s.must(s.List(s.t.Context(), &policies, client.InNamespace(s.namespace)))
	state, ours := "stopped", false
	for _, policy := range policies.Items {
		ours = ours || policy.Name == "kelpie-w"
	}
	for _, pod := range pods.Items {
		selected := false
		if state == "stopped" {
			state = "quarantined"
		}
		for _, policy := range policies.Items {
			if selector, _ := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector); selector.Matches(labels.Set(pod.Labels)) {
				if selected = true; len(policy.Spec.Ingress)+len(policy.Spec.Egress) > 0 {
					state = "leaking"
				}
			}
		}
		if !selected {
			s.t.Errorf("no policy selects pod %s", pod.Name)
		}
	}
	if !ours {
		return "restricted"
	}
	return state
}

func TestARunThatDiesHalfwayIsFinishedByAnother(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"quarantine", "release"} {
		for _, kill := range []bool{true, false} {
			for _, second := range []string{"quarantine", "release"} {
				t.Run(fmt.Sprintf("%s killed=%t then %s", first, kill, second), func(t *testing.T) {
					t.Parallel()
					// A tool behind an operator's policy is not usual, but it needs every step.
					s := demo(t).own(sandbox.Workload{Name: "w", Replicas: 2, Tool: peers.Maps(), Policy: true, Registered: true})
					workloadRestored, registrationRestored := s.asItWas(kube.Deployments, "w"), s.asItWas(registrations, "w")
					args := map[string][]string{"quarantine": {"quarantine", "w", "--stop", "--reason", "x", "--yes"}, "release": {"release", "w", "--yes"}}
					writes := map[bool]int{true: 1}[kill]
					for whole := false; !whole && writes < 20; writes++ {
						if first == "release" {
							s.run(0, args["quarantine"]...)
						}
						whole = s.cutShort(writes, kill, args[first]...)
						fixture.Eventually(t, func() error { return s.json(0, "get", "all").mismatch("0.network", s.truth()) })
						if second == "quarantine" {
							s.eventually(args["quarantine"], "0.network", "stopped")
							s.expect(s.object(registrations, "w"), "spec.state", "Disabled")
						}
						s.run(0, args["release"]...)
						workloadRestored()
						registrationRestored()
						s.becomes("w", "ready", "2")
					}
					if writes < 5 || writes == 20 {
						t.Errorf("the run came to its end after %d tries, so not every step was cut, or none was the last", writes)
					}
				})
			}
		}
	}
}

func TestTwoPeopleAtOnce(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "w", Replicas: 3, Agent: peers.Weather(), Policy: true})
	restored := s.asItWas(kube.Deployments, "w")
	together := func(commands ...[]string) []outcome {
		outcomes := make([]outcome, len(commands))
		var wg sync.WaitGroup
		for i, args := range commands {
			wg.Go(func() { outcomes[i] = s.try(args...) })
		}
		wg.Wait()
		return outcomes
	}
	quarantine, release := []string{"quarantine", "w", "--reason", "x", "--yes"}, []string{"release", "w", "--yes"}
	for range 3 {
		for _, o := range together(quarantine, append(quarantine, "--stop"), append(quarantine, "--stop")) {
			s.must(o.check(0))
		}
		for _, o := range together(release, release) {
			s.must(o.check(0))
		}
		restored()
		s.becomes("w", "ready", "3")

		// Either may win, but what is left must be true and must come undone.
		s.run(0, quarantine...)
		together(release, quarantine, quarantine)
		fixture.Eventually(t, func() error { return s.json(0, "get", "all").mismatch("0.network", s.truth()) })
		s.run(0, release...)
		restored()
	}
}
