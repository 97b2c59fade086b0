// Package e2e runs the real program against real API servers.
package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
)

var (
	binary  = os.Getenv("KELPIE_BINARY")
	home    string // so that no test reads the developer's own files
	started struct {
		sync.Mutex
		clusters []*sandbox.Cluster
	}
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetLogger(logr.Discard())
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	if home, err = os.MkdirTemp("", "kelpie-e2e-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(home)
	if binary == "" {
		binary = filepath.Join(home, "kelpie")
		build := exec.Command("go", "build", "-o", binary)
		if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			build.Args = append(build.Args, "-race")
		}
		build.Dir = fixture.Root()
		if output, err := build.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%w: %s", err, output)
		}
	}
	defer func() {
		for _, cluster := range started.clusters {
			if stopErr := cluster.Stop(); stopErr != nil {
				err = stopErr
			}
		}
	}()
	return m.Run(), nil
}

// shared returns a cluster that starts when a test first needs it, and serves every later one.
func shared(withDemo bool, crds ...string) func(testing.TB) *site {
	var once sync.Once
	var cluster *sandbox.Cluster
	var err error
	return func(t testing.TB) *site {
		t.Helper()
		var options sandbox.Options
		for _, folder := range crds {
			options.CRDs = append(options.CRDs, fixture.Shared(t, "crds/"+folder))
		}
		once.Do(func() {
			if cluster, err = sandbox.Start(context.Background(), options); err == nil {
				started.Lock()
				started.clusters = append(started.clusters, cluster)
				started.Unlock()
			}
			if err == nil && withDemo {
				err = cluster.InstallDemo(context.Background())
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		return &site{t: t, Cluster: cluster, kubeconfig: cluster.Kubeconfig}
	}
}

var (
	// demo is the fleet of `make demo`. Tests only look at it; they make changes in a namespace of their own.
	demo = shared(true)
	// upstream has the projects' real CRDs, and no operator.
	upstream = shared(false, "rossoctl", "kagenti", "sandbox", "mcp-gateway", "gateway-api", "network-policy")
	// otherVersions has the CRDs of other releases.
	otherVersions = shared(false, "rossoctl", "alt/sandbox-v1beta1", "alt/mcp-gateway-kagenti", "gateway-api",
		"network-policy/policy.networking.k8s.io_adminnetworkpolicies.yaml")
)
