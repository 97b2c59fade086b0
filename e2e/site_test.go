package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
)

// site is a cluster as one test and one user see it.
type site struct {
	*sandbox.Cluster
	t          testing.TB
	kubeconfig string
	namespace  string
	dir        string // where commands run, and keep their history
	env        []string
}

var namespaces atomic.Int64

// own returns the site with a new namespace that holds these workloads. Commands get it as -n.
func (s *site) own(workloads ...sandbox.Workload) *site {
	s.t.Helper()
	own := *s
	own.namespace = fmt.Sprintf("test-%d", namespaces.Add(1))
	own.must(sandbox.Apply(s.t.Context(), s, "", sandbox.Namespace(own.namespace)))
	return own.add(workloads...)
}

func (s *site) add(workloads ...sandbox.Workload) *site {
	s.t.Helper()
	for i := range workloads {
		workloads[i].Namespace = s.namespace
	}
	s.must(s.Add(s.t.Context(), workloads...))
	return s
}

// with returns the site as seen through another kubeconfig.
func (s *site) with(kubeconfig string) *site {
	other := *s
	other.kubeconfig = kubeconfig
	return &other
}

// alone returns the site with a folder and a history of its own, and these variables.
func (s *site) alone(env ...string) *site {
	other := *s
	other.dir, other.env = s.t.TempDir(), append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	return &other
}

// read returns a file in the site's folder, once there is one that matches.
func (s *site) read(pattern string) (text string) {
	s.t.Helper()
	fixture.Eventually(s.t, func() error {
		paths, _ := filepath.Glob(filepath.Join(s.dir, pattern))
		data, err := os.ReadFile(append(paths, pattern)[0])
		if text = string(data); err == nil && text == "" {
			return errors.New(pattern + " is empty")
		}
		return err
	})
	return text
}

// as returns the site as a user who has only these rules, in the site's namespace.
func (s *site) as(rules string) *site {
	s.t.Helper()
	role := fmt.Sprintf("role-%d", namespaces.Add(1))
	s.apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s}, rules: [%s]}`, role, rules))
	return s.bound("Role", role)
}

// bound returns the site as a new user who has that role, in the site's namespace.
func (s *site) bound(kind, role string) *site {
	s.t.Helper()
	user := fmt.Sprintf("user-%d", namespaces.Add(1))
	s.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}
subjects: [{kind: User, name: %[1]s}]`, user, kind, role))
	kubeconfig, err := s.KubeconfigFor(user)
	s.must(err)
	limited := s.with(kubeconfig)
	fixture.Eventually(s.t, func() error { return limited.try("get", "all").check(0) })
	return limited
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) apply(manifests string) {
	s.t.Helper()
	s.must(sandbox.Apply(s.t.Context(), s, s.namespace, manifests))
}

func (s *site) ref(r kube.Resource, name string) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	object.SetAPIVersion(r.APIVersion())
	object.SetKind(r.Kind)
	object.SetNamespace(s.namespace)
	object.SetName(name)
	return object
}

// object returns an object as the server has it, or a nil document if there is none.
func (s *site) object(r kube.Resource, name string) document {
	s.t.Helper()
	object := s.ref(r, name)
	err := s.Get(s.t.Context(), client.ObjectKeyFromObject(object), object)
	if s.must(client.IgnoreNotFound(err)); err != nil {
		return document{}
	}
	return document{object.Object}
}

func (s *site) patch(r kube.Resource, name, patch string) {
	s.t.Helper()
	s.must(s.Patch(s.t.Context(), s.ref(r, name), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *site) remove(r kube.Resource, name string) {
	s.t.Helper()
	s.must(s.Delete(s.t.Context(), s.ref(r, name)))
}

// names lists the objects of a kind in the site's namespace.
func (s *site) names(r kube.Resource) []string {
	s.t.Helper()
	list := new(unstructured.UnstructuredList)
	list.SetAPIVersion(r.APIVersion())
	list.SetKind(r.Kind + "List")
	s.must(s.List(s.t.Context(), list, client.InNamespace(s.namespace)))
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

func (s *site) command(args ...string) *exec.Cmd {
	if s.namespace != "" && !slices.Contains(args, "-n") && !slices.Contains(args, "-A") {
		args = append(slices.Clip(args), "-n", s.namespace)
	}
	cmd := exec.CommandContext(s.t.Context(), binary, args...)
	cmd.Dir = cmp.Or(s.dir, home)
	cmd.Env = append([]string{"KUBECONFIG=" + s.kubeconfig, "HOME=" + cmd.Dir, "GORACE=halt_on_error=1 atexit_sleep_ms=0", "TERM=xterm-256color", "COLORTERM=truecolor", "LC_ALL=C.UTF-8"}, s.env...)
	return cmd
}

// offline is a machine with no kubeconfig.
func offline(t testing.TB) *site { return &site{t: t} }

func (s *site) expect(d document, pairs ...string) {
	s.t.Helper()
	if err := d.mismatch(pairs...); err != nil {
		s.t.Error(err)
	}
}

// becomes waits until a workload's row in `get all` has these values.
func (s *site) becomes(name string, pairs ...string) {
	s.t.Helper()
	s.eventually([]string{"get", "all"}, prefixed("[name="+name+"].", pairs)...)
}

func prefixed(prefix string, pairs []string) []string {
	pairs = slices.Clone(pairs)
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = prefix + pairs[i]
	}
	return pairs
}

// eventually runs a command until it succeeds with these values.
func (s *site) eventually(args []string, pairs ...string) {
	s.t.Helper()
	fixture.Eventually(s.t, func() error {
		o := s.try(append(slices.Clip(args), "-o", "json")...)
		return cmp.Or(o.check(0), o.document().mismatch(pairs...))
	})
}

func writeFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
