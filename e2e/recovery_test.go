package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// undisturbed checks that nothing but the console has written on the screen.
func (term *terminal) undisturbed() {
	term.t.Helper()
	term.row(`^ kelpie .*\n[^╭]*╭.*╮\n(?:[│├].*[│┤]\n)+╰.*╯\s*$`)
}

// token makes a service account that may read everything, and returns a token that holds until the account is deleted.
func (s *site) token(account string) string {
	s.t.Helper()
	s.apply(fmt.Sprintf(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}],
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`, account))
	request := new(authenticationv1.TokenRequest)
	s.must(s.SubResource("token").Create(s.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: account}}, request))
	bearer := s.signingIn(clientcmdapi.AuthInfo{Token: request.Status.Token})
	fixture.Eventually(s.t, func() error { return bearer.try("get", "all").check(0) })
	return request.Status.Token
}

func (s *site) signingIn(user clientcmdapi.AuthInfo) *site {
	return s.edited(func(config *clientcmdapi.Config) { config.AuthInfos["on-call"] = &user })
}

func TestFaultsOfTheCluster(t *testing.T) {
	t.Parallel()
	cluster := shared(false) // of its own, and so one fault follows the other
	for _, part := range []struct {
		name string
		play func(*site)
	}{{"an outage", outage}, {"an expired watch", expiredWatch}, {"a CRD comes and goes", changingCRD}, {"expired credentials", expiredCredentials}} {
		t.Run(part.name, func(t *testing.T) { part.play(cluster(t).own(agent("alpha"), agent("bravo"))) })
	}
}

func outage(s *site) {
	s.quarantine(0, "alpha")
	term := s.open(100, 24).sees("● live", "AGENTS [2]", "■ quarantined")
	s.must(s.Outage(func() { term.sees("× stale for", "AGENTS [2]").row(`alpha.*\? unknown`).undisturbed() }))
	s.add(agent("charlie"))
	term.sees("● live", "AGENTS [3]", "■ quarantined").undisturbed()
}

// expiredWatch needs a server that has been restarted, and so has forgotten the first versions.
func expiredWatch(direct *site) {
	var first sync.Once
	var lists atomic.Int64
	changed := make(chan struct{})
	s, _ := direct.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if query := r.URL.Query(); strings.HasSuffix(r.URL.Path, direct.namespace+"/deployments") && query.Has("watch") && strings.Contains(query.Get("labelSelector"), "rossoctl") {
			first.Do(func() {
				<-changed
				query.Set("resourceVersion", "2") // older than any that the server still has
				r.URL.RawQuery = query.Encode()
			})
		} else if strings.HasSuffix(r.URL.Path, direct.namespace+"/deployments") && !query.Has("watch") {
			lists.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	term := s.open(100, 24).sees("● live", "bravo")
	before := lists.Load()
	direct.remove(kube.Deployments, "bravo")
	direct.add(agent("charlie"))
	close(changed)
	if term.sees("● live", "charlie").lacks("bravo").undisturbed(); lists.Load() == before {
		s.t.Error("the watch did not expire")
	}
}

func changingCRD(s *site) {
	const name = "sandboxes.agents.x-k8s.io"
	crds, boxed := kube.Resource{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}, sandbox.Workload{Name: "boxed", Kind: "Sandbox", Agent: peers.CodeRunner()}
	term := s.add(boxed).open(100, 24).sees("● live", "AGENTS [3]")
	crd := &unstructured.Unstructured{Object: s.object(crds, name).value.(map[string]any)}
	s.remove(crds, name)
	term.lacks("boxed").sees("● live", "AGENTS [2]")
	crd.SetResourceVersion("")
	fixture.Eventually(s.t, func() error { return s.Create(s.t.Context(), crd.DeepCopy()) })
	boxed.Namespace, boxed.Name = s.namespace, "reboxed"
	fixture.Eventually(s.t, func() error { return s.Add(s.t.Context(), boxed) })
	term.sees("● live", "reboxed").undisturbed()
}

// expiredCredentials has two users whose token stops being good. One's kubeconfig gets another, and the other's plugin asks for it.
func expiredCredentials(s *site) {
	first, second := s.token("first"), s.token("second")
	user := s.signingIn(clientcmdapi.AuthInfo{Token: first})
	renewed, err := os.ReadFile(s.signingIn(clientcmdapi.AuthInfo{Token: second}).kubeconfig)
	s.must(err)
	asked := s.signingIn(clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode, Command: "/bin/sh", Args: []string{"-c", `
printf 'Code: ' >&2; read -r code
case $code in 1) token=$0;; 2) token=$1;; *) echo 'that code is wrong' >&2; exit 1;; esac
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`, first, second},
	}})
	asked.run(2, "get", "all").says("credential plugin", "that code is wrong")
	asked.open(100, 24).sees("Code:").press("9", "enter").exits(2).sees("that code is wrong")

	term, prompting := user.open(100, 24).sees("● live", "AGENTS [2]"), asked.open(100, 24).sees("Code:").press("1", "enter").sees("● live", "AGENTS [2]")
	s.remove(kube.Resource{Version: "v1", Kind: "ServiceAccount"}, "first")
	s.must(s.Outage(func() {})) // a watch is let in once, and goes on
	term.sees("× stale for", "refused the credentials", "AGENTS [2]").undisturbed()
	s.must(os.WriteFile(user.kubeconfig, renewed, 0o600))
	term.sees("● live", "AGENTS [2]").lacks("credentials").undisturbed()
	prompting.sees("The console comes back when it is done. Code:").press("2", "enter").sees("● live", "AGENTS [2]").undisturbed()
}
