package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) trustFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&e.trust.Bundle, "bundle", "", "the trust bundle `file`, PEM or SPIFFE JSON (default: the cluster's)")
	flags.StringVar(&e.trust.JWKS, "jwks", "", "a `file` of public keys that may sign cards")
	flags.StringSliceVar(&e.trust.AllowUncovered, "allow-uncovered", nil, "`fields` that may stay outside a signature, as a comma list")
}

// trustIn returns what is trusted on a cluster, or with none for a nil client.
func (e *env) trustIn(client *kube.Client) (*trust.Source, error) {
	file, err := e.config()
	if err != nil {
		return nil, err
	}
	context := e.kube.Context
	if client != nil {
		context = client.Context
	}
	return trust.NewSource(e.trust.Over(file.TrustIn(context)), client)
}

func (e *env) cluster() (fleet.Cluster, error) {
	client, err := kube.Connect(e.kube)
	if err != nil {
		return fleet.Cluster{}, err
	}
	if e.stderr != nil { // else the console has the screen
		if err := client.SignIn(e.stderr); err != nil {
			return fleet.Cluster{}, err
		}
	}
	source, err := e.trustIn(client)
	if err == nil && e.file.Contexts[client.Context].ReadOnly {
		e.kube.ReadOnly, client.Options.ReadOnly = true, true
	}
	return fleet.Cluster{Client: client, Trust: source}, err
}

// read is Cluster.Read, and says what is missing.
func (e *env) read(ctx context.Context, cluster fleet.Cluster, scope fleet.Scope) (*fleet.Snapshot, error) {
	snapshot, err := cluster.Read(ctx, scope)
	if err == nil && len(snapshot.Faults) > 0 {
		e.note("The list is incomplete: " + snapshot.Trouble() + ".")
	}
	return snapshot, err
}

// workload reads the workload that an argument names. want is "" for either type.
func (e *env) workload(ctx context.Context, arg string, want fleet.Type, scope fleet.Scope) (fleet.Cluster, *fleet.Workload, error) {
	cluster, err := e.cluster()
	if err != nil {
		return cluster, nil, err
	}
	w, err := find(ctx, cluster, arg, want, scope)
	return cluster, w, err
}

func find(ctx context.Context, cluster fleet.Cluster, arg string, want fleet.Type, scope fleet.Scope) (*fleet.Workload, error) {
	if target.IsGateway(arg) {
		return nil, errors.New("the gateway is no agent, and no workload; try `kelpie mcp tools @gateway`")
	}
	name, err := fleet.ParseName(arg)
	if err != nil {
		return nil, err
	}
	w, _, err := cluster.Find(ctx, name, scope)
	if err == nil && want != "" && w.Type != want {
		err = fmt.Errorf("%s is %s", w.Key, map[fleet.Type]string{
			fleet.Tool: "a tool, not an agent; try `kelpie mcp tools`", fleet.Agent: "an agent, not a tool; try `kelpie card` or `kelpie send`",
		}[w.Type])
	}
	return w, err
}

// quick is the scope for a workload that is only to be called.
var quick = fleet.Scope{NoReports: true, NoPolicies: true}

// subject is what an argument names, with the credentials of this run for it.
type subject struct {
	place    target.Place
	workload *fleet.Workload // nil for any other place
	keys     *access.Keyring
	options  target.Options
}

func (s subject) open(ctx context.Context) (*target.Target, error) {
	return s.place.Open(ctx, s.keys.Cluster.Client, s.options)
}

// find reads the URL, the gateway or the workload that an argument names. want is "" for any type.
func (e *env) find(ctx context.Context, arg string, want fleet.Type, scope fleet.Scope) (s subject, err error) {
	var cluster fleet.Cluster
	switch {
	case target.IsURL(arg):
		s.place.URL, err = target.ParseURL(arg)
	case target.IsGateway(arg) && want != fleet.Agent:
		s.place.Gateway = arg
		cluster, err = e.cluster()
	default:
		if cluster, s.workload, err = e.workload(ctx, arg, want, scope); err == nil {
			s.place.Workload = s.workload.Spec
		}
	}
	if err == nil {
		s.keys, s.options, err = e.keyring(cluster, &s.place)
	}
	return s, err
}

// reach returns the way to what an argument names, and says what to bear in mind there.
func (e *env) reach(ctx context.Context, arg string, want fleet.Type) (*target.Target, error) {
	s, err := e.find(ctx, arg, want, quick)
	if err != nil {
		return nil, err
	}
	var caution sync.WaitGroup
	defer caution.Wait()
	caution.Go(func() {
		if s.workload != nil && s.workload.HasRecord(ctx, s.keys.Cluster.Client) {
			e.note(page.Bypass)
		}
	})
	t, err := s.open(ctx)
	if err == nil && t.Caution() != "" {
		e.note("! " + t.Caution())
	}
	return t, err
}

// isFile tells a file from a workload. A name that could be both means the file, if there is one and no flag names a namespace.
func (e *env) isFile(arg string) bool {
	if arg == "-" || !target.IsURL(arg) && (strings.HasSuffix(arg, ".json") || strings.IndexAny(arg, "./~") == 0) {
		return true
	}
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir() && len(e.kube.Namespaces) == 0 && !e.kube.AllNamespaces
}

// input returns the text of a file, or of stdin for "-".
func (e *env) input(path string, limit int) ([]byte, error) {
	if path != "-" {
		return textfile.ReadFile(path, limit)
	}
	text, err := textfile.Read(e.stdin, limit)
	if err != nil {
		return nil, fmt.Errorf("read stdin: %w", err)
	}
	return text, nil
}

// toSend is input for what goes to an agent or a tool, which would get U+FFFD for each letter of another encoding.
func (e *env) toSend(path string) ([]byte, error) {
	text, err := e.input(path, wire.MaxReply)
	if err == nil && !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", map[bool]string{false: path, true: "stdin"}[path == "-"])
	}
	return text, err
}

// jsonArgument returns a flag's JSON: as given, from @FILE, or from stdin for "-". It returns nil for "".
func (e *env) jsonArgument(value string) ([]byte, error) {
	if path, ok := strings.CutPrefix(value, "@"); ok || value == "-" {
		return e.toSend(path)
	} else if value == "" {
		return nil, nil
	}
	return []byte(value), nil
}

// looseCard reads a card that belongs to no workload: from a file, stdin or a URL. If it is to be shown, secrets in it are masked.
func (e *env) looseCard(ctx context.Context, arg string, shown bool) (c *card.Card, source string, err error) {
	if e.isFile(arg) {
		raw, err := e.input(arg, card.MaxSize)
		if err != nil {
			return nil, "", err
		}
		c, _ = card.Parse(raw) // its Problems say what is wrong
		return c, arg, nil
	}
	agent, err := e.reach(ctx, arg, fleet.Agent)
	if err != nil {
		return nil, "", err
	}
	defer agent.Close()
	served, err := a2a.FetchCard(ctx, agent.Client)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", agent.Name, loginAdvice(agent, err))
	}
	if c = served.Card; shown {
		c = served.Shown()
	}
	return c, agent.Log.Mask(served.URL.Redacted()), nil
}

func (e *env) isLoose(arg string) bool { return e.isFile(arg) || target.IsURL(arg) }
