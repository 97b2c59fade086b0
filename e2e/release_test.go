package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestAQuarantineDuringAReleaseStands(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""))
	s.quarantine(0, "w")
	var once sync.Once
	var again outcome
	releasing, _ := s.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete && changesCluster(r) {
			once.Do(func() { again = s.try("quarantine", "w", "--reason", "again", "--yes") })
		}
		server.ServeHTTP(w, r)
	})
	s.expect(releasing.release(1, "w"), "network", "quarantined", "error", "~quarantined anew")
	if once.Do(func() {}); again.code != 0 {
		t.Errorf("the second quarantine failed: %s", again.stderr)
	}
}

func TestARecordCannotAimAReleaseAtOtherObjects(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	other := demo(t).own(sandbox.Workload{Name: "tool", Tool: peers.Maps(), Registered: true})
	other.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}")
	other.patch(registrations, "tool", `{"spec":{"state":"Disabled"}}`)
	recordLists := func(undo string, args ...any) {
		s.quarantine(0, "w")
		s.patch(kube.NetworkPolicies, "kelpie-w", fmt.Sprintf(`{"metadata":{"annotations":{"kelpie/undo":%q}}}`, fmt.Sprintf(undo, args...)))
	}
	const registration = `"group":"mcp.kuadrant.io","version":"v1alpha1","kind":"MCPServerRegistration","plural":"mcpserverregistrations","namespace":%q`
	for _, undo := range []string{
		`{"adminPolicy":{"version":"v1","kind":"ClusterNetworkPolicy","plural":"configmaps","namespace":%q,"name":"kept"}}`,
		`{"adminPolicy":{"group":"policy.networking.k8s.io","version":"v1alpha1","kind":"AdminNetworkPolicy","plural":"adminnetworkpolicies","name":%q}}`,
		`{"registrations":[{"version":"v1","kind":"ConfigMap","plural":"configmaps","namespace":%q,"name":"new","saved":{"metadata":{"name":"new"}}}]}`,
		`{"registrations":[{` + registration + `,"name":"new","saved":{}}]}`,
	} {
		recordLists(undo, other.namespace)
		s.run(2, "release", "w", "--yes").says("which a quarantine of it never touches")
		s.expect(s.release(0, "w", "--force"), "steps.*.action", "[deny-all event]")
	}
	other.expect(other.object(kube.ConfigMaps, "kept"), "metadata.name", "kept")

	recordLists(`{"registrations":[{`+registration+`,"name":"tool","uid":%q}]}`, other.namespace, other.object(registrations, "tool").at("metadata.uid"))
	s.expect(s.release(0, "w"), "steps.0.result", "skipped")
	other.expect(other.object(registrations, "tool"), "spec.state", "Disabled")
}

func TestAClusterWideDenyThatOutlivedItsRecordIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	s := upstream(t).own(sandbox.Workload{Name: "w", Agent: peers.Weather(), Seal: sandbox.Unreported})
	s.apply(allowAll)
	s.quarantine(0, "w")
	s.remove(kube.NetworkPolicies, "kelpie-w")
	s.expect(s.release(0, "w"), "caveats", "~has outlived its record")
	s.expect(s.quarantine(0, "w"), "steps.*.result", "[done in-place done]")
	s.release(0, "w")
	s.expect(s.json(0, "network", "w"), "policies", "[NetworkPolicy "+s.namespace+"/allow-all]")
}

func TestPodsThatOutliveTheirWorkload(t *testing.T) {
	t.Parallel()
	orphaned := func() *site {
		s := demo(t).own(agent("w"))
		s.apply("{apiVersion: v1, kind: Pod, metadata: {name: left, labels: {app.kubernetes.io/name: w}}, spec: {containers: [{name: a, image: a}]}}")
		s.quarantine(0, "w")
		s.must(s.Delete(t.Context(), s.ref(kube.Deployments, "w"), client.PropagationPolicy("Background")))
		return s
	}
	s := orphaned()
	s.expect(s.release(0, "w"), "network", "open", "pods", "~left", "caveats", "~--replace deletes it", "steps.*.action", "[deny-all event]")

	s = orphaned()
	s.expect(s.release(0, "w", "--replace"), "network", "stopped", "pods", "[]", "steps.*.action", "[replace deny-all event]")
	if pods := s.names(kube.Pods); pods != nil {
		t.Errorf("pods are left: %v", pods)
	}
}

func TestAPodThatLeavesTheSelectorIsALeak(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	s.apply("{apiVersion: v1, kind: Pod, metadata: {name: suspect, labels: {app.kubernetes.io/name: w}}, spec: {containers: [{name: a, image: a}]}}")
	s.quarantine(0, "w")
	term := s.open(140, 30).row(` w .*quarantined`)
	label := func(value string) {
		s.patch(kube.Pods, "suspect", `{"metadata":{"labels":{"app.kubernetes.io/name":"`+value+`"}}}`)
	}
	label("debugging")
	term.row(` w .*leaking`)
	label("w")
	term.row(` w .*quarantined`)
	label("debugging")
	s.expect(s.json(0, "get", "quarantines"), "0.network", "leaking", "0.stillAllowed", "~pod suspect has lost the labels")
	s.expect(s.quarantine(1, "w", "--stop", "--dry-run"), "network", "leaking")
	s.expect(s.quarantine(1, "w", "--stop"), "network", "leaking", "pods", "[suspect]")
	s.release(0, "w", "--replace")
	if slices.Contains(s.names(kube.Pods), "suspect") {
		t.Error("the pod that left the selector was not replaced")
	}
}

func TestWithoutTheOperatorsPolicyTheDenyAllStays(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""))
	s.quarantine(0, "w")
	s.SetOperatorDown(s.namespace, true)
	s.remove(kube.NetworkPolicies, "w-signature-policy")
	s.expect(s.release(1, "w"), "network", "quarantined", "error", "~is missing")
	s.expect(s.release(0, "w", "--force"), "network", "open")
}

func TestAFailedChangeToTheWorkloadIsNoSuccess(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"), fenced("fenced", ""))
	broken, _ := s.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPatch && changesCluster(r) {
			http.Error(w, "the storage is full", http.StatusInternalServerError)
			return
		}
		server.ServeHTTP(w, r)
	})
	s.expect(broken.quarantine(1, "w", "--stop"), "network", "quarantined", "steps.1.result", "failed", "caveats", "~Only new connections are blocked")
	s.quarantine(0, "fenced")
	s.expect(broken.release(1, "fenced", "--force"), "network", "leaking", "error", "~still has a record")
}

func TestTheScriptNamesTheKindOfANamesake(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	s.apply(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: w, labels: {rossoctl.io/type: agent}}
spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}`)
	path := s.namespace + "/deployment/w"
	s.expect(s.quarantine(0, path, "--dry-run"), "command", "~kelpie quarantine "+path+" ")
}
